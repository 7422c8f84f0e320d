//! The weights of one batch, and runs of trials through them.

use std::ops::Range;

use super::sweep::{MASKED, PLAIN, SPLIT, Stretch, Tiles};
use crate::model::{Connectivity, Link};
use crate::model::{Network, NoiseKind, Test};
use crate::random::{ChangedGrid, Distribution, Key, LaneGrid, LaneStreams, Purpose, draw_rows};
use crate::simd::{Lanes, MAX_LANES, Real, Simd, vectorized};
use crate::trials::replica_lanes::{Input, Trials};

/// The net's answer to one stretch.
pub(super) struct Answer<'a, S: Simd, T: Real> {
    pub tss: Lanes<S, f64>,
    /// `[trial][output]`, or empty.
    pub outputs: &'a [Lanes<S, T>],
    /// In the same order, if the units are curved.
    pub nets: &'a [Lanes<S, T>],
}

/// The answers of a run, in its order.
pub(super) struct Answers<'a, S: Simd, T: Real> {
    pub tss: &'a [Lanes<S, f64>],
    pub outputs: &'a [Lanes<S, T>],
    pub nets: &'a [Lanes<S, T>],
    pub units: usize,
}

impl<'a, S: Simd, T: Real> Answers<'a, S, T> {
    #[inline(always)]
    pub fn take(&mut self, stretch: &Stretch<S, T>) -> Answer<'a, S, T> {
        let kept = if stretch.keep_outputs { stretch.trials.count * self.units } else { 0 };
        let (outputs, nets) =
            (self.outputs.split_off(..kept), self.nets.split_off(..kept).unwrap_or_default());
        self.tss
            .split_off_first()
            .zip(outputs)
            .map(|(&tss, outputs)| Answer { tss, outputs, nets })
            .expect("the stretch was run")
    }
}

#[derive(Clone)]
pub(super) struct Weights<S: Simd, T: Real, I = Lanes<S, T>> {
    simd: S,
    fan_in: usize,
    units: usize,
    /// Whether sums are [split](SPLIT).
    is_split: bool,
    /// `[tile][input][output in tile]`: column-major within each tile.
    values: Vec<Lanes<S, T>>,
    /// In the same order: each connection's kind, and 1 or 0 for whether it learns. Both are empty if all learn.
    links: Vec<Link>,
    learns: Vec<T>,
    /// How many trials' changes, `steps * input'`, are still to be made.
    pending: usize,
    /// `[trial][input]`
    pending_inputs: Vec<I>,
    /// `[tile][trial][output in tile]`
    pending_steps: Vec<Lanes<S, T>>,
    /// What [`Answers`] lends out.
    tss: Vec<Lanes<S, f64>>,
    outputs: Vec<Lanes<S, T>>,
    nets: Vec<Lanes<S, T>>,
}

impl<S: Simd, T: Real, I: Input<S, T>> Weights<S, T, I> {
    /// The output units in a full tile. Each holds two steps and two net inputs in registers.
    pub const TILE: usize = Lanes::<S, T>::REGISTERS / 8;

    /// Each lane has this many `units` of `network`'s outputs.
    pub fn new(simd: S, network: &Network, units: usize, mask: Option<&Connectivity>) -> Self {
        let (fan_in, zeros) = (network.fan_in(), |count| vec![Lanes::zero(simd); count]);
        let mut links = Vec::new();
        if let Some(connectivity) = mask {
            for first in (0..units).step_by(Self::TILE) {
                for input in 0..fan_in {
                    links.extend(
                        (first..units.min(first + Self::TILE)).map(|output| connectivity.link(output, input)),
                    );
                }
            }
        }
        Self {
            simd,
            fan_in,
            units,
            learns: links.iter().map(|&link| T::of(f64::from(link == Link::Learns))).collect(),
            links,
            is_split: network.outputs == 1,
            values: zeros(fan_in * units),
            pending: 0,
            pending_inputs: vec![I::blank(simd); 2 * fan_in],
            pending_steps: zeros(2 * units),
            tss: Vec::new(),
            outputs: Vec::new(),
            nets: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.pending = 0;
        self.values.fill(Lanes::zero(self.simd));
    }

    /// One weight, without any pending change.
    #[inline(always)]
    pub fn get_mut(&mut self, output: usize, input: usize) -> &mut Lanes<S, T> {
        let first = output - output % Self::TILE;
        &mut self.values[first * self.fan_in + input * Self::TILE.min(self.units - first) + output - first]
    }

    /// Calls `visit(output, input, weight)` on every weight, with the pending changes made.
    #[inline(always)]
    pub fn for_each(&mut self, mut visit: impl FnMut(usize, usize, Lanes<S, T>)) {
        let tiles =
            self.values.chunks_mut(Self::TILE * self.fan_in).zip(self.pending_steps.chunks(2 * Self::TILE));
        for (tile, (values, steps)) in tiles.enumerate() {
            let width = steps.len() / 2;
            for (input, column) in values.chunks_exact_mut(width).enumerate() {
                for (unit, weight) in column.iter_mut().enumerate() {
                    let learns = self
                        .learns
                        .get(tile * Self::TILE * self.fan_in + input * width + unit)
                        .map_or(T::one(), |&learns| learns);
                    for trial in 0..self.pending {
                        *weight = (steps[trial * width + unit] * Lanes::splat(self.simd, learns)).mul_add(
                            self.pending_inputs[trial * self.fan_in + input].spread(self.simd),
                            *weight,
                        );
                    }
                    visit(tile * Self::TILE + unit, input, *weight);
                }
            }
        }
        self.pending = 0;
    }

    /// Runs `stretches` through the net in turn, `repeats` times over.
    #[inline(always)]
    pub fn run(
        &mut self,
        stretches: &[Stretch<S, T, I>],
        repeats: usize,
        lrate: Lanes<S, T>,
    ) -> Answers<'_, S, T> {
        let kept: usize =
            stretches.iter().filter(|stretch| stretch.keep_outputs).map(|stretch| stretch.trials.count).sum();
        if self.tss.len() < repeats * stretches.len() || self.outputs.len() < repeats * kept * self.units {
            self.tss.resize(self.tss.len().max(repeats * stretches.len()), Lanes::zero(self.simd));
            self.outputs.resize(self.outputs.len().max(repeats * kept * self.units), Lanes::zero(self.simd));
            self.nets.resize(self.outputs.len(), Lanes::zero(self.simd));
        }

        let (full, is_masked) = (self.units - self.units % Self::TILE, !self.learns.is_empty());
        macro_rules! run_tiles {
            ($width:literal, $units:expr) => {
                if const { I::PER_VECTOR == 1 } && is_masked {
                    self.run_tiles::<$width, MASKED>($units, stretches, repeats, lrate)
                } else if $width == 1 && self.is_split {
                    self.run_tiles::<1, SPLIT>($units, stretches, repeats, lrate)
                } else {
                    self.run_tiles::<$width, PLAIN>($units, stretches, repeats, lrate)
                }
            };
        }
        macro_rules! by_width {
            ($($width:literal)*) => {$(
                if const { $width == Self::TILE } && full > 0 {
                    run_tiles!($width, 0..full);
                }
                if const { $width < Self::TILE } && self.units - full == $width {
                    run_tiles!($width, full..self.units);
                }
            )*};
        }
        by_width!(4 3 2 1);

        let last = &stretches[stretches.len() - 1];
        let is_pair = !is_masked && last.trials.count.is_multiple_of(2);
        self.pending = if last.rule.is_some() { 1 + usize::from(is_pair) } else { 0 };
        // The trial buffer will overwrite its rows. Adding zero keeps this a loop: a call to copy so little costs more.
        for trial in 0..self.pending {
            let Trials { count, width, inputs, .. } = last.trials.repeat(repeats - 1);
            let input = &inputs[(count - self.pending + trial) * width * I::PER_VECTOR..][..self.fan_in];
            for (saved, &value) in self.pending_inputs[trial * self.fan_in..].iter_mut().zip(input) {
                *saved = value + I::blank(self.simd);
            }
        }
        Answers { tss: &self.tss, outputs: &self.outputs, nets: &self.nets, units: self.units }
    }

    #[inline(never)]
    fn run_tiles<const WIDTH: usize, const STYLE: u8>(
        &mut self,
        units: Range<usize>,
        stretches: &[Stretch<S, T, I>],
        repeats: usize,
        lrate: Lanes<S, T>,
    ) {
        let Self { simd, fan_in, pending, .. } = *self;
        vectorized!(simd, {
            let mut tiles = Tiles::<S, T, I, WIDTH> {
                columns: self.values[units.start * fan_in..].as_chunks_mut().0,
                learns: if STYLE == MASKED { self.learns[units.start * fan_in..].as_chunks().0 } else { &[] },
                pending_inputs: [&self.pending_inputs[..fan_in], &self.pending_inputs[fan_in..][..fan_in]],
                steps: self.pending_steps[2 * units.start..2 * units.end].as_chunks_mut().0.as_chunks_mut().0,
                outputs: &mut self.outputs,
                nets: &mut self.nets,
                next_output: units.start,
                first_target: fan_in.div_ceil(I::PER_VECTOR) + units.start,
                units: self.units,
                fan_in,
                pending,
                lrate,
            };
            let mut sums = self.tss.iter_mut();
            for repeat in 0..repeats {
                for (stretch, tss) in stretches.iter().zip(&mut sums) {
                    let Trials { count, width, stride, .. } = stretch.trials;
                    if units.start == 0 {
                        *tss = Lanes::zero(simd);
                    }
                    macro_rules! visit {
                        ($trials:literal, $first:expr) => {
                            let pss =
                                tiles.visit::<$trials, STYLE>(stretch, repeat * stride + $first * width);
                            // A lone replica's errors lie across the lanes, and it sums them itself.
                            if const { I::PER_VECTOR == 1 } {
                                *tss += pss.wide();
                            }
                        };
                    }
                    let pairs = if STYLE == MASKED { 0 } else { count / 2 };
                    for pair in 0..pairs {
                        visit!(2, 2 * pair);
                    }
                    for trial in 2 * pairs..count {
                        visit!(1, trial);
                    }
                }
            }
        });
    }
}

impl<S: Simd, T: Real> Weights<S, T> {
    /// Draws every weight uniformly from `[-size, size]`.
    #[inline(always)]
    pub fn reset(&mut self, size: f64, replicas: &[Key; MAX_LANES]) {
        self.clear();
        if size > 0.0 {
            let noise = Distribution::Noise(NoiseKind::Uniform, size);
            self.draw_into(Key::NETWORK.to(Purpose::StartingWeights), replicas, noise, self.fan_in);
        }
    }

    /// Turns the draws into the starting weights of `replicas`.
    pub fn wire(&mut self, connectivity: &Connectivity, replicas: &[u64; MAX_LANES]) {
        let (simd, is_alike) = (self.simd, connectivity.is_shared() && !connectivity.is_random());
        vectorized!(simd, {
            for (tile, values) in self.values.chunks_mut(Self::TILE * self.fan_in).enumerate() {
                for (input, column) in values.chunks_exact_mut(values.len() / self.fan_in).enumerate() {
                    for (output, weight) in (tile * Self::TILE..).zip(column) {
                        if is_alike {
                            *weight = Lanes::of(simd, connectivity.start(0, output, input, 0.0));
                            continue;
                        }
                        for (lane, &replica) in replicas[..Lanes::<S, T>::LEN].iter().enumerate() {
                            *weight.lane_mut(lane) =
                                T::of(connectivity.start(replica, output, input, weight.lane(lane).wide()));
                        }
                    }
                }
            }
        });
    }

    /// Becomes `source` as the test harms it. Its first `inputs` columns are weights, not biases.
    pub fn copy_with_damage(
        &mut self,
        source: &mut Self,
        Test { key, damage, .. }: &Test,
        inputs: usize,
        unit: f64,
        replicas: &[Key; MAX_LANES],
    ) {
        let simd = self.simd;
        vectorized!(simd, {
            source.for_each(|_, _, _| {});
            self.values.copy_from_slice(&source.values);
            self.pending = 0;
            for (purpose, distribution) in damage.draws(unit) {
                self.draw_into(key.to(purpose), replicas, distribution, inputs);
            }
            for (weight, _) in
                self.values.iter_mut().zip(&self.links).filter(|(_, link)| **link == Link::Absent)
            {
                *weight = Lanes::zero(simd);
            }
            if damage.lesion_inputs > 0.0 {
                let stream = LaneStreams::across_replicas(simd, key.to(Purpose::InputLesions), replicas, 0);
                // The pending inputs of a copy are free to use. The bias unit survives.
                let survives = &mut self.pending_inputs[..self.fan_in];
                survives.fill(Lanes::of(simd, 1.0));
                draw_rows(
                    simd,
                    &mut [stream],
                    Distribution::lesion(damage.lesion_inputs),
                    inputs,
                    LaneGrid { values: survives, stride: 1 },
                );
                for values in self.values.chunks_mut(Self::TILE * self.fan_in) {
                    for (column, &survives) in
                        values.chunks_exact_mut(values.len() / self.fan_in).zip(&*survives)
                    {
                        for weight in column {
                            *weight = *weight * survives;
                        }
                    }
                }
            }
        });
    }

    /// Takes a draw for each weight in the first `columns` columns, from its output unit's stream.
    #[inline(never)]
    fn draw_into(
        &mut self,
        streams: Key,
        replicas: &[Key; MAX_LANES],
        distribution: Distribution,
        columns: usize,
    ) {
        let simd = self.simd;
        vectorized!(simd, {
            let mut tile_streams = [LaneStreams::across_replicas(simd, streams, replicas, 0); 4];
            for (tile, values) in self.values.chunks_mut(Self::TILE * self.fan_in).enumerate() {
                let stride = values.len() / self.fan_in;
                for (output, stream) in (tile * Self::TILE..).zip(&mut tile_streams[..stride]) {
                    *stream = LaneStreams::across_replicas(simd, streams, replicas, output);
                }
                draw_rows(
                    simd,
                    &mut tile_streams[..stride],
                    distribution,
                    columns,
                    ChangedGrid::new(values, stride, distribution),
                );
            }
        });
    }
}
