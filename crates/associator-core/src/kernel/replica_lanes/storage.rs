//! A batch's weights between trials: starting them, harming them and reading them out.

use super::weights::Weights;
use crate::kernel::damage::{LaneDamage, Links, add_noise, constrain};
use crate::kernel::general::weight_range;
use crate::model::{Connectivity, NoiseKind, Pass, Simulation};
use crate::random::{Distribution, Key, LaneDistribution, LaneStreams, Purpose};
use crate::simd::{LaneSet, Lanes, Real, Simd, vectorized};
use crate::trials::Batch;

impl<S: Simd, T: Real> Weights<S, T> {
    /// Gives every lane its starting weights and its connections.
    pub fn start(&mut self, batch: &Batch<T>) {
        let (simd, simulation) = (self.simd, batch.conditions[0]);
        let size = |own: &Simulation| Connectivity::starting_draw(&own.network, own.connectivity.as_deref());
        vectorized!(simd, self.clear());
        if size(simulation) > 0.0 {
            let noise = LaneDistribution::of_each(simd, &batch.conditions, |own| {
                Distribution::Noise(NoiseKind::Uniform, size(own))
            });
            for (tile, values) in self.values.chunks_mut(Self::TILE * self.fan_in).enumerate() {
                let units = tile * Self::TILE..self.units.min((tile + 1) * Self::TILE);
                let mut streams = streams(simd, Key::NETWORK.to(Purpose::StartingWeights), batch, units);
                add_noise(simd, &mut streams, noise, self.fan_in, values);
            }
        }
        if let Some(given) = &simulation.connectivity {
            self.take_given(given, batch);
        }
        // Without lesions, the connections of the last batch still hold.
        if self.links.learns.is_empty() || simulation.phases.iter().any(|phase| phase.damage.has_lesions()) {
            let mut links = Links::default();
            if let Some(mask) = simulation.mask() {
                links.list(self.values.len());
                self.for_each_place(|output, input, place| {
                    links.set(place, LaneSet::MAX, mask.link(output, input))
                });
            }
            self.links = links;
        }
        if simulation.network.weight_range.is_some() || !simulation.network.self_connections {
            self.constrain(batch);
        }
    }

    /// Turns the draws into the starting weights that a file gives.
    fn take_given(&mut self, given: &Connectivity, batch: &Batch<T>) {
        let (simd, is_alike) = (self.simd, given.is_shared() && !given.is_random());
        let mut values = std::mem::take(&mut self.values);
        vectorized!(
            simd,
            self.for_each_place(
                #[inline(always)]
                |output, input, place| {
                    let draws = values[place];
                    values[place] = if is_alike {
                        Lanes::of(simd, given.start(0, output, input, 0.0))
                    } else {
                        Lanes::from_fn(simd, |lane| {
                            given.start(batch.replicas[lane], output, input, draws.lane(lane).wide())
                        })
                    };
                }
            )
        );
        self.values = values;
    }

    fn constrain(&mut self, batch: &Batch<T>) {
        let (range, inputs) =
            (weight_range(self.simd, &batch.conditions), batch.conditions[0].network.inputs);
        let size = Self::TILE * self.fan_in;
        for (tile, values) in self.values.chunks_mut(size).enumerate() {
            let present = self.links.present.get(tile * size..).unwrap_or_default();
            constrain(self.simd, values, inputs * values.len() / self.fan_in, range, present);
        }
    }

    /// Becomes a copy of `source`, which answers as it does.
    pub fn copy(&mut self, source: &mut Self) {
        source.settle();
        self.values.copy_from_slice(&source.values);
        self.links.present.clone_from(&source.links.present);
        self.is_general = source.is_general;
    }

    /// Does the damage of a phase or a test.
    pub fn damage(&mut self, pass: Pass, batch: &Batch<T>) {
        let (simd, simulation) = (self.simd, batch.conditions[0]);
        let (place, own_damage, _) = simulation.pass(pass);
        let lanes = Vec::from_iter(batch.conditions.iter().map(|own| (*own.pass(pass).1, own.weight_scale)));
        let input_stream = streams(simd, place.to(Purpose::InputLesions), batch, 0..1)[0];
        let damage = LaneDamage::new(simd, &lanes, simulation.network.inputs, input_stream);
        self.settle();
        if own_damage.has_lesions() {
            self.links.list(self.values.len());
        }
        let size = Self::TILE * self.fan_in;
        for (tile, values) in self.values.chunks_mut(size).enumerate() {
            let units = tile * Self::TILE..self.units.min((tile + 1) * Self::TILE);
            let present = self.links.present.get_mut(tile * size..).unwrap_or_default();
            damage.apply(values, present, units.len(), |purpose| {
                streams(simd, place.to(purpose), batch, units.clone())
            });
        }
        self.links.settle();
        self.constrain(batch);
    }

    /// Gives every weight the value `weight(lane, output, input)`.
    pub fn write(&mut self, weight: &dyn Fn(usize, usize, usize) -> f64) {
        self.clear();
        let mut values = std::mem::take(&mut self.values);
        self.for_each_place(|output, input, place| {
            for lane in 0..Lanes::<S, T>::LEN {
                *values[place].lane_mut(lane) = T::of(weight(lane, output, input));
            }
        });
        self.values = values;
    }

    /// Fills the `weights`, `[output][input][lane]`, and the `biases`, `[output][lane]` or empty.
    pub fn read(&mut self, inputs: usize, (weights, biases): (&mut [T], &mut [T])) {
        self.settle();
        vectorized!(
            self.simd,
            self.for_each_place(
                #[inline(always)]
                |output, input, place| {
                    let lanes = Lanes::<S, T>::LEN;
                    let into = if input < inputs {
                        &mut weights[(output * inputs + input) * lanes..]
                    } else {
                        &mut biases[output * lanes..]
                    };
                    self.values[place].recordable().store(into);
                }
            )
        );
    }

    /// The lanes in which every weight and bias is smaller than `limit` in size.
    pub fn lanes_below(&mut self, limit: T) -> LaneSet {
        self.settle();
        let (simd, mut lanes) = (self.simd, LaneSet::MAX);
        vectorized!(
            simd,
            for weight in &self.values {
                lanes &= weight.abs().lanes_below(Lanes::splat(simd, limit));
            }
        );
        lanes
    }
}

/// The stream of each of `units` in every replica of the batch.
#[inline(never)]
fn streams<S: Simd, T>(
    simd: S,
    key: Key,
    batch: &Batch<T>,
    units: std::ops::Range<usize>,
) -> Vec<LaneStreams<S>> {
    let mut streams = Vec::with_capacity(units.len());
    vectorized!(
        simd,
        for unit in units {
            streams.push(LaneStreams::across_replicas(simd, key, &batch.keys, unit));
        }
    );
    streams
}
