//! A batch of one replica, turned on its side so that the lanes hold its output units.
//!
//! Output units never interact, so the same [`Weights`] and the same sweep serve: each lane is a net with the
//! replica's inputs and a few of its outputs. Every sum keeps the order that it has in a full batch, so the bits
//! are the same.

use super::sweep::Stretch;
use super::weights::{Answers, Weights};
use crate::kernel::units::Response;
use crate::model::{Activation, Network, Order, Presentation, Rule, Simulation};
use crate::patterns::PatternSet;
use crate::random::{ChangedGrid, Distribution, Key, LaneGrid, LaneStreams, Purpose, Stream, draw_rows};
use crate::simd::{Lanes, Real, Simd, vectorized};
use crate::trials::Batch;
use crate::trials::arrange;
use crate::trials::replica_lanes::{Trials, chunk_trials};

/// Where a phase or a test has got to.
pub(super) struct SingleTrials<'a, S: Simd> {
    presentation: &'a Presentation,
    set: &'a PatternSet,
    /// A test has none, and shows each pair once.
    order: Option<(Order, Stream)>,
    /// The pair of each trial of this epoch, and how many have been taken.
    pairs: Vec<u32>,
    used: usize,
    input_noise: Vec<LaneStreams<S>>,
    target_noise: Vec<LaneStreams<S>>,
    firing: Vec<LaneStreams<S>>,
}

impl<'a, S: Simd> SingleTrials<'a, S> {
    pub fn new(
        simd: S,
        simulation: &'a Simulation,
        presentation: &'a Presentation,
        order: Option<Order>,
        (place, replica): (Key, Key),
    ) -> Self {
        let (Network { inputs, outputs, .. }, set) = (simulation.network, simulation.set(presentation));
        let streams = |wanted: bool, purpose, units| {
            if wanted {
                LaneStreams::for_units(simd, place.to(purpose), replica, 0..units)
            } else {
                Vec::new()
            }
        };
        let pairs: Vec<u32> =
            if order.is_some() { set.trial_pairs().collect() } else { (0..set.count() as u32).collect() };
        Self {
            order: order.map(|order| (order, Stream::new(place.to(Purpose::Order), replica, 0))),
            input_noise: streams(presentation.noise.input > 0.0, Purpose::InputNoise, inputs),
            target_noise: streams(presentation.noise.target > 0.0, Purpose::TargetNoise, outputs),
            firing: streams(presentation.activation == Activation::Stochastic, Purpose::Firing, outputs),
            used: pairs.len(),
            pairs,
            presentation,
            set,
        }
    }

    /// The pairs of the next `count` trials, which lie in one epoch.
    #[inline(always)]
    fn take(&mut self, count: usize) -> &[u32] {
        if self.used == self.pairs.len() {
            self.used = 0;
            if let Some((order @ (Order::Permuted | Order::Sampled), stream)) = &mut self.order {
                arrange(stream, *order, self.set, &mut self.pairs);
            }
        }
        self.used += count;
        &self.pairs[self.used - count..self.used]
    }
}

/// What to do with some trials. See [`Stretch`].
#[derive(Clone, Copy)]
pub(super) struct Request<T> {
    pub response: Option<Response<T>>,
    pub rule: Option<Rule>,
    pub lrate: T,
    pub keep_outputs: bool,
    /// The most epochs to take.
    pub epochs: u64,
}

pub(super) struct SingleReplica<S: Simd, T: Real> {
    simd: S,
    network: Network,
    weights: Weights<S, T, T>,
    /// The trials in a chunk. They are those of a full batch, whose totals are summed chunk by chunk.
    capacity: usize,
    /// `[trial]`: where its pair starts in the set.
    starts: Vec<usize>,
    /// `[trial][vector]`, with units in lanes.
    clean_targets: Vec<Lanes<S, T>>,
    /// `[trial][unit]`, in whole vectors.
    errors: Vec<T>,
    /// `[trial][vector]`: the inputs, and then the targets or their thresholds.
    rows: Vec<Lanes<S, T>>,
    thresholds: Vec<Lanes<S, T>>,
    /// The inputs of `rows` again, for the sweep to load singly.
    inputs: Vec<T>,
    /// What a full batch would give: `[epoch]`, and the targets, clean targets, outputs and net inputs as `[trial][unit]`.
    tss: Vec<Lanes<S, f64>>,
    upright: [Vec<Lanes<S, T>>; 4],
}

impl<S: Simd, T: Real> SingleReplica<S, T> {
    const LANES: usize = Lanes::<S, T>::LEN;

    pub fn new(simd: S, network: Network) -> Self {
        let (fan_in, vectors) = (network.fan_in(), network.outputs.div_ceil(Self::LANES));
        let capacity = chunk_trials((fan_in + network.outputs) * size_of::<Lanes<S, T>>());
        let width = fan_in.div_ceil(Self::LANES) + vectors;
        let buffer = |width: usize| vec![Lanes::zero(simd); capacity * width];
        Self {
            weights: Weights::new(simd, &network, vectors, None),
            inputs: vec![T::zero(); capacity * width * Self::LANES],
            clean_targets: buffer(vectors),
            errors: vec![T::zero(); (capacity * vectors + 1) * Self::LANES],
            rows: buffer(width),
            thresholds: buffer(width),
            starts: Vec::new(),
            tss: Vec::new(),
            upright: Default::default(),
            simd,
            network,
            capacity,
        }
    }

    /// Takes the weights in lane 0 of `batch`.
    pub fn take_weights(&mut self, batch: &mut Weights<S, T>) {
        vectorized!(self.simd, {
            self.weights.clear();
            batch.for_each(
                #[inline(always)]
                |output, input, weight| {
                    *self.weights.get_mut(output / Self::LANES, input).lane_mut(output % Self::LANES) =
                        weight.lane(0);
                },
            );
        });
    }

    /// Puts its own weights in every lane of `batch`.
    pub fn give_weights(&mut self, batch: &mut Weights<S, T>) {
        let Self { simd, network, .. } = *self;
        vectorized!(simd, {
            self.weights.for_each(
                #[inline(always)]
                |vector, input, weights| {
                    for (lane, output) in
                        (vector * Self::LANES..network.outputs).take(Self::LANES).enumerate()
                    {
                        *batch.get_mut(output, input) = Lanes::splat(simd, weights.lane(lane));
                    }
                },
            );
        });
    }

    /// Runs the next chunk. Returns its trials, how many epochs of them there are, and the answers.
    #[inline(never)]
    pub fn run(
        &mut self,
        source: &mut SingleTrials<S>,
        request: Request<T>,
        batch: &Batch<T>,
    ) -> (Trials<'_, S, T>, usize, Answers<'_, S, T>) {
        let Self { simd, network, capacity, .. } = *self;
        let (epoch, units) = (source.pairs.len(), network.outputs);
        let count = capacity.min(epoch - source.used % epoch);
        let repeats = if count == epoch { (capacity / epoch).min(request.epochs as usize) } else { 1 };
        vectorized!(simd, {
            self.prepare(source, count, repeats, batch);
            let (vectors, first_target) =
                (units.div_ceil(Self::LANES), network.fan_in().div_ceil(Self::LANES));
            let (rows, width) = (&self.rows[..], first_target + vectors);
            let trials = Trials {
                count,
                width,
                stride: count * width,
                inputs: &self.inputs[..],
                targets: rows,
                clean_targets: rows,
                thresholds: &self.thresholds,
            };
            let Request { response, rule, lrate, .. } = request;
            let stretch = Stretch { trials, response, rule, keep_outputs: response.is_some() };
            let Answers { outputs, nets, .. } =
                self.weights.run(&[stretch], repeats, Lanes::splat(simd, lrate));

            self.tss.clear();
            self.tss.resize(repeats, Lanes::zero(simd));
            let answered = if response.is_some() { repeats * count } else { 0 };
            let places = &mut self.errors[..];
            for vector in 0..vectors {
                let present = (1 << Self::LANES.min(units - vector * Self::LANES)) - 1;
                for trial in 0..answered {
                    let errors =
                        rows[trial * width + first_target + vector] - outputs[trial * vectors + vector];
                    errors
                        .in_lanes(present, Lanes::zero(simd))
                        .store(&mut places[(trial * vectors + vector) * Self::LANES..][..Self::LANES]);
                }
            }
            square_tiles(simd, &mut self.errors, answered * vectors);
            for repeat in 0..if answered > 0 { repeats } else { 0 } {
                let stride = vectors * Self::LANES;
                let squares = &self.errors[repeat * count * stride..][..count * stride];
                self.tss[repeat] =
                    Lanes::splat(simd, sum_tiles(squares, stride, units, Weights::<S, T>::TILE));
            }
            if request.keep_outputs {
                let sources = [
                    (&rows[first_target..], width),
                    (&self.clean_targets[..], vectors),
                    (outputs, vectors),
                    (nets, vectors),
                ];
                let wanted = 3 + usize::from(response.is_some_and(Response::is_curved));
                for (upright, from) in self.upright.iter_mut().zip(sources).take(wanted) {
                    upright.resize(capacity * units, Lanes::zero(simd));
                    spread(from, (upright, units), answered, units);
                }
            }
        });
        let [targets, clean_targets, outputs, nets] = &self.upright;
        let trials = Trials {
            count,
            width: units,
            stride: count * units,
            inputs: &[],
            targets,
            clean_targets,
            thresholds: &[],
        };
        (trials, repeats, Answers { tss: &self.tss, outputs, nets, units })
    }

    #[inline(always)]
    fn prepare(&mut self, source: &mut SingleTrials<S>, count: usize, repeats: usize, batch: &Batch<T>) {
        let (simd, network, presentation, trials) =
            (self.simd, self.network, source.presentation, repeats * count);
        let (fan_in, set) = (network.fan_in(), &batch.sets[presentation.set]);
        let (input_vectors, vectors) = (fan_in.div_ceil(Self::LANES), network.outputs.div_ceil(Self::LANES));
        let width = input_vectors + vectors;
        self.starts.clear();
        for _ in 0..repeats {
            self.starts.extend(source.take(count).iter().map(|&pair| pair as usize * set.width));
        }
        let (starts, values) = (&self.starts[..], &set.values[..]);
        let (rows, clean) = (&mut self.rows[..], &mut self.clean_targets[..]);
        for vector in 0..input_vectors {
            for (trial, start) in starts.iter().enumerate() {
                rows[trial * width + vector] = Lanes::load(simd, &values[start + vector * Self::LANES..]);
            }
        }
        for vector in 0..vectors {
            for (trial, start) in starts.iter().enumerate() {
                let targets = Lanes::load(simd, &values[start + fan_in + vector * Self::LANES..]);
                (rows[trial * width + input_vectors + vector], clean[trial * vectors + vector]) =
                    (targets, targets);
            }
        }
        for (streams, size, first) in [
            (&mut source.input_noise, presentation.noise.input, 0),
            (&mut source.target_noise, presentation.noise.target, input_vectors),
        ] {
            let noise = Distribution::Noise(presentation.noise.kind, size);
            draw_rows(simd, streams, noise, trials, ChangedGrid::new(&mut rows[first..], width, noise));
        }
        let grid = LaneGrid { values: &mut self.thresholds[input_vectors..], stride: width };
        draw_rows(simd, &mut source.firing, Distribution::Logistic(presentation.temp), trials, grid);
        for (vector, inputs) in rows[..trials * width].iter().zip(self.inputs.chunks_exact_mut(Self::LANES)) {
            vector.store(inputs);
        }
        // A bias unit takes no noise.
        for trial in 0..if network.bias { trials } else { 0 } {
            self.inputs[trial * width * Self::LANES + network.inputs] = T::one();
        }
    }
}

/// In each of `trials` rows, gives this many `units` a whole vector in place of a lane. Each side has its stride.
#[inline(always)]
fn spread<S: Simd, T: Real>(
    (from, from_stride): (&[Lanes<S, T>], usize),
    (to, to_stride): (&mut [Lanes<S, T>], usize),
    trials: usize,
    units: usize,
) {
    let lanes = Lanes::<S, T>::LEN;
    // Fours, and then ones, keep the inner loops long.
    macro_rules! in_groups {
        ($size:literal, $firsts:expr) => {
            for first in $firsts {
                for trial in 0..trials {
                    let vector = &from[trial * from_stride + first / lanes];
                    for (unit, place) in to[trial * to_stride + first..][..$size].iter_mut().enumerate() {
                        *place = Lanes::splat(vector.simd(), vector.lane((first + unit) % lanes));
                    }
                }
            }
        };
    }
    in_groups!(4, (0..units / 4).map(|group| 4 * group));
    in_groups!(1, units - units % 4..units);
}

/// Puts each tile's squared error in the place of its first unit's error, in this many `vectors`.
#[inline(always)]
fn square_tiles<S: Simd, T: Real>(simd: S, errors: &mut [T], vectors: usize) {
    let lanes = Lanes::<S, T>::LEN;
    for vector in 0..vectors {
        let (errors, mut squares) = (&mut errors[vector * lanes..][..2 * lanes], Lanes::<S, T>::zero(simd));
        for unit in 0..Weights::<S, T>::TILE {
            let error = Lanes::load(simd, &errors[unit..]);
            squares = error.mul_add(error, squares);
        }
        squares.store(errors);
    }
}

/// Adds those up as a full batch's sweeps do: the full tiles and then the last one, two trials at a time.
#[inline(always)]
fn sum_tiles<T: Real>(squares: &[T], stride: usize, units: usize, tile: usize) -> f64 {
    let mut tss = 0.0;
    for tiles in [0..units / tile, units / tile..units.div_ceil(tile)] {
        for pair in squares.chunks(2 * stride) {
            let ((first, second), mut pss) = (pair.split_at(stride), T::zero());
            for unit in tiles.clone().map(|index| index * tile) {
                pss = pss + first[unit] + second.get(unit).copied().unwrap_or_else(T::zero);
            }
            tss += pss.wide();
        }
    }
    tss
}
