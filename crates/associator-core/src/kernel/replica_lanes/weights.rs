//! The weights of one batch, and runs of trials through them.

use std::ops::Range;

use super::sweep::{GENERAL, PAIRED, SPLIT, Stretch, Tiles, retention_over};
use crate::control::{Archive, Persist, persist};
use crate::kernel::damage::Links;
use crate::kernel::general::{WeightChange, allows_pairs};
use crate::model::{Network, Simulation};
use crate::simd::{LaneSet, Lanes, Real, Simd, vectorized};
use crate::trials::Batch;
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

pub(super) struct Weights<S: Simd, T: Real, I = Lanes<S, T>> {
    pub simd: S,
    pub fan_in: usize,
    /// The output units in each lane.
    pub units: usize,
    /// Whether sums are [split](SPLIT).
    is_split: bool,
    /// `[tile][input][output in tile]`: column-major within each tile. They lack any pending change.
    pub values: Vec<Lanes<S, T>>,
    /// In the same order.
    pub links: Links,
    /// Whether trials take the general pass.
    pub is_general: bool,
    change: WeightChange<S, T, I>,
    /// The phase and the learning lanes that `change` is for, and the serial of the batch's conditions.
    changing: Option<(usize, LaneSet, u64)>,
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
    pub fn new(simd: S, network: &Network, units: usize) -> Self {
        let (fan_in, zeros) = (network.fan_in(), |count| vec![Lanes::zero(simd); count]);
        Self {
            simd,
            fan_in,
            units,
            links: Links::default(),
            is_general: false,
            change: WeightChange {
                retention: None,
                range: None,
                salience: Vec::new(),
                inputs: network.inputs,
            },
            changing: None,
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

    /// The place of one weight in [`Self::values`].
    #[inline(always)]
    pub fn place(&self, output: usize, input: usize) -> usize {
        let first = output - output % Self::TILE;
        first * self.fan_in + input * Self::TILE.min(self.units - first) + output - first
    }

    /// Takes up the settings of a phase for the batch's conditions. Only the lanes that are `learning` decay.
    #[inline(always)]
    pub fn follow(&mut self, batch: &Batch<T>, phase: usize, learning: LaneSet) {
        let decays = batch.conditions[0].phases[phase].learning.decay > 0.0;
        let changing = (phase, if decays { learning } else { 0 }, batch.conditions_serial);
        if self.changing != Some(changing) {
            self.changing = Some(changing);
            self.take_up(&batch.conditions, phase, learning);
        }
    }

    #[inline(never)]
    fn take_up(&mut self, conditions: &[&Simulation], phase: usize, learning: LaneSet) {
        self.settle();
        self.is_general = conditions[0].requirements_in(phase).unmet(allows_pairs).is_some();
        self.change = WeightChange::new(self.simd, conditions, phase, learning);
    }

    /// Makes the pending changes, with the bits that the next pass would have given them.
    #[inline(never)]
    pub fn settle(&mut self) {
        let (simd, fan_in, pending) = (self.simd, self.fan_in, std::mem::take(&mut self.pending));
        if pending == 0 {
            return;
        }
        let tiles =
            self.values.chunks_mut(Self::TILE * fan_in).zip(self.pending_steps.chunks(2 * Self::TILE));
        vectorized!(
            simd,
            for (tile, (values, steps)) in tiles.enumerate() {
                let width = steps.len() / 2;
                for (input, column) in values.chunks_exact_mut(width).enumerate() {
                    for (unit, weight) in column.iter_mut().enumerate() {
                        if self.is_general {
                            let learns =
                                self.links.learns.get((tile * Self::TILE * fan_in) + input * width + unit);
                            *weight = self.change.apply(
                                *weight,
                                steps[unit],
                                input,
                                self.pending_inputs[input],
                                learns.copied(),
                            );
                            continue;
                        }
                        if let Some(retention) = self.change.retention {
                            *weight = *weight * retention_over(retention, pending);
                        }
                        for trial in 0..pending {
                            let value = self.pending_inputs[trial * fan_in + input].spread(simd);
                            *weight = steps[trial * width + unit].mul_add(value, *weight);
                        }
                    }
                }
            }
        );
    }

    /// Calls `visit(output, input, place)` for every weight.
    #[inline(always)]
    pub fn for_each_place(&self, mut visit: impl FnMut(usize, usize, usize)) {
        for first in (0..self.units).step_by(Self::TILE) {
            let width = Self::TILE.min(self.units - first);
            for input in 0..self.fan_in {
                for unit in 0..width {
                    visit(first + unit, input, first * self.fan_in + input * width + unit);
                }
            }
        }
    }

    /// Runs `stretches` through the net in turn, `repeats` times over.
    #[inline(always)]
    pub fn run(&mut self, stretches: &[Stretch<S, T, I>], repeats: usize) -> Answers<'_, S, T> {
        let kept: usize =
            stretches.iter().filter(|stretch| stretch.keep_outputs).map(|stretch| stretch.trials.count).sum();
        if self.tss.len() < repeats * stretches.len() || self.outputs.len() < repeats * kept * self.units {
            self.tss.resize(self.tss.len().max(repeats * stretches.len()), Lanes::zero(self.simd));
            self.outputs.resize(self.outputs.len().max(repeats * kept * self.units), Lanes::zero(self.simd));
            self.nets.resize(self.outputs.len(), Lanes::zero(self.simd));
        }

        let full = self.units - self.units % Self::TILE;
        let is_plain = self.change.retention.is_none() && stretches.iter().all(Stretch::is_plain);
        macro_rules! run_tiles {
            ($width:literal, $units:expr) => {
                match (self.is_split, is_plain) {
                    _ if self.is_general => {
                        self.run_tiles::<$width, GENERAL, false>($units, stretches, repeats)
                    }
                    (true, true) if $width == 1 => {
                        self.run_tiles::<1, SPLIT, true>($units, stretches, repeats)
                    }
                    (true, false) if $width == 1 => {
                        self.run_tiles::<1, SPLIT, false>($units, stretches, repeats)
                    }
                    (_, true) => self.run_tiles::<$width, PAIRED, true>($units, stretches, repeats),
                    (_, false) => self.run_tiles::<$width, PAIRED, false>($units, stretches, repeats),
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
        let is_pair = !self.is_general && last.trials.count.is_multiple_of(2);
        self.pending = if last.learning.is_some() { 1 + usize::from(is_pair) } else { 0 };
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
    fn run_tiles<const WIDTH: usize, const STYLE: u8, const PLAIN: bool>(
        &mut self,
        units: Range<usize>,
        stretches: &[Stretch<S, T, I>],
        repeats: usize,
    ) {
        let Self { simd, fan_in, pending, .. } = *self;
        vectorized!(simd, {
            let mut tiles = Tiles::<S, T, I, WIDTH> {
                columns: self.values[units.start * fan_in..].as_chunks_mut().0,
                learns: self.links.learns.get(units.start * fan_in..).unwrap_or_default().as_chunks().0,
                change: &self.change,
                first_unit: units.start,
                learned: 0,
                pending_inputs: [&self.pending_inputs[..fan_in], &self.pending_inputs[fan_in..][..fan_in]],
                steps: self.pending_steps[2 * units.start..2 * units.end].as_chunks_mut().0.as_chunks_mut().0,
                outputs: &mut self.outputs,
                nets: &mut self.nets,
                next_output: units.start,
                first_target: fan_in.div_ceil(I::PER_VECTOR) + units.start,
                units: self.units,
                fan_in,
                pending,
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
                            let pss = tiles.visit::<$trials, STYLE, PLAIN>(
                                simd,
                                stretch,
                                repeat * stride + $first * width,
                            );
                            // A single replica's errors lie across the lanes, and it sums them itself.
                            if const { I::PER_VECTOR == 1 } {
                                *tss += pss.wide();
                            }
                        };
                    }
                    let pairs = if STYLE == GENERAL { 0 } else { count / 2 };
                    if const { STYLE != GENERAL } {
                        for pair in 0..pairs {
                            visit!(2, 2 * pair);
                        }
                    }
                    for trial in 2 * pairs..count {
                        visit!(1, trial);
                    }
                }
            }
        });
    }
}

impl<S: Simd, T: Real, I: Input<S, T>> Persist for Weights<S, T, I> {
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        self.settle();
        persist!(archive, self.values[..], self.links)
    }
}
