//! Nets whose few outputs would leave many lanes empty: here the lanes are inputs.
//!
//! One sweep of the weights makes the changes of the last four trials, and sums the next four's net inputs.

use std::ops::Range;

use fearless_simd::{SimdFloatElement, prelude::*};

use super::block::TrialBlock;
use super::products::Rows;
use super::tile::{Scratch, Tile};
use crate::kernel::cost::MOST_NARROW_OUTPUTS;
use crate::simd::{Aligned, Lanes, MAX_LANES, Real, Simd, vectorized};

/// The trials in a sweep.
pub(super) const TRIALS: usize = 4;

/// Sums over inputs need not match the lanes of the draws, so they take one register even in f64.
type Register<S, T> = <T as SimdFloatElement>::Native<S>;

/// As many units are swept at once as there are registers for their sums.
const fn group_size<S: Simd>() -> usize {
    Lanes::<S, f32>::REGISTERS / 8
}

impl<S: Simd, T: Real> Tile<S, T> {
    /// Copies the weights into rows of `stride`, or back from them.
    pub fn exchange_narrow(&mut self, stride: usize, back: bool) {
        if self.narrow.is_empty() {
            self.narrow = Aligned::zeroed(self.units * stride);
        }
        let lanes = Lanes::<S, T>::LEN;
        for (unit, row) in self.narrow.chunks_exact_mut(stride).enumerate() {
            // A replica that diverged leaves NaN in the padding too.
            row[self.weights.len() / self.width..].fill(T::zero());
            for (value, column) in row.iter_mut().zip(self.weights.chunks_exact_mut(self.width)) {
                let weight = column[unit / lanes].lane_mut(unit % lanes);
                if back { *weight = *value } else { *value = *weight }
            }
        }
    }

    /// Answers, and may learn, a block whose targets are on the scratch.
    #[inline(never)]
    pub fn take_narrow<const WIDTH: usize>(&mut self, block: &TrialBlock<S, T>, scratch: &mut Scratch<S, T>) {
        if const { WIDTH * Lanes::<S, T>::LEN > MOST_NARROW_OUTPUTS } {
            unreachable!("the net is not narrow");
        }
        let (simd, trials) = (self.simd, block.pairs.len());
        let vectors = (self.weights.len() / WIDTH).div_ceil(Lanes::<S, T>::LEN);
        vectorized!(simd, {
            let (mut earlier, mut changed) = (Inputs::of::<S>(block.inputs, 0, vectors), None);
            for first in (0..trials).step_by(TRIALS) {
                let (now, mut overlaps) =
                    (Inputs::of::<S>(block.inputs, first, vectors), [T::zero(); MAX_LANES]);
                let sweep = WeightPass { earlier, now, stride: block.inputs.stride };
                if block.answers && block.learning.is_some() {
                    now.find_overlaps(simd, &mut overlaps);
                }
                match (changed, block.answers) {
                    (Some(changed), true) => self.sweep::<WIDTH, true, true>(sweep, scratch, changed, first),
                    (Some(changed), false) => {
                        self.sweep::<WIDTH, true, false>(sweep, scratch, changed, first)
                    }
                    (None, true) => self.sweep::<WIDTH, false, true>(sweep, scratch, 0, first),
                    (None, false) => {}
                }
                let overlaps = Rows { values: &overlaps[..], stride: TRIALS };
                self.answer::<WIDTH>(block, scratch, first..trials.min(first + TRIALS), overlaps);
                (earlier, changed) = (now, block.learning.map(|_| first));
            }
            if let Some(changed) = changed {
                scratch.steps[trials * WIDTH..(changed + TRIALS) * WIDTH].fill(Lanes::zero(simd));
                let sweep = WeightPass { earlier, now: earlier, stride: block.inputs.stride };
                self.sweep::<WIDTH, true, false>(sweep, scratch, changed, 0);
            }
        });
    }

    /// If `CHANGE`, learns the trials from `changed` on. If `SUM`, finds the net inputs of those from `summed` on.
    #[inline(always)]
    fn sweep<const WIDTH: usize, const CHANGE: bool, const SUM: bool>(
        &mut self,
        sweep: WeightPass<T>,
        scratch: &mut Scratch<S, T>,
        changed: usize,
        summed: usize,
    ) {
        let (simd, lanes) = (self.simd, Lanes::<S, T>::LEN);
        let steps = &scratch.steps.as_chunks::<WIDTH>().0[changed..][..TRIALS];
        let nets = &mut scratch.outputs.as_chunks_mut::<WIDTH>().0[summed..][..TRIALS];
        for first in (0..self.units).step_by(group_size::<S>()) {
            let (vector, lane, weights) =
                (first / lanes, first % lanes, &mut self.narrow[first * sweep.stride..]);
            macro_rules! by_size {
                ($($size:literal)*) => {$(
                    if const { $size <= group_size::<S>() } && (self.units - first).min(group_size::<S>()) == $size {
                        let mut own = [[Register::<S, T>::splat(simd, T::zero()); TRIALS]; $size];
                        for unit in 0..$size {
                            for trial in 0..TRIALS {
                                own[unit][trial] = Register::<S, T>::splat(simd, steps[trial][vector].lane(lane + unit));
                            }
                        }
                        let sums = sweep.over::<S, $size, CHANGE, SUM>(simd, weights, own);
                        for trial in 0..if SUM { TRIALS } else { 0 } {
                            for unit in 0..$size {
                                *nets[trial][vector].lane_mut(lane + unit) = sums[$size * trial + unit];
                            }
                        }
                    }
                )*};
            }
            by_size!(4 3 2 1);
        }
    }
}

/// The inputs of a sweep's trials, in whole vectors.
#[derive(Clone, Copy)]
struct Inputs<'a, T>([&'a [T]; TRIALS]);

impl<'a, T: Real> Inputs<'a, T> {
    #[inline(always)]
    fn of<S: Simd>(rows: Rows<'a, T>, first: usize, vectors: usize) -> Self {
        let mut inputs = [&[][..]; TRIALS];
        for (trial, input) in inputs.iter_mut().enumerate() {
            *input = &rows.row(first + trial)[..vectors * Lanes::<S, T>::LEN];
        }
        Self(inputs)
    }

    #[inline(always)]
    fn load<S: Simd>(self, simd: S, place: Range<usize>) -> [Register<S, T>; TRIALS] {
        let mut inputs = [Register::<S, T>::splat(simd, T::zero()); TRIALS];
        for (input, row) in inputs.iter_mut().zip(self.0) {
            *input = Register::<S, T>::from_slice(simd, &row[place.clone()]);
        }
        inputs
    }

    /// The places of the registers in a row.
    #[inline(always)]
    fn places<S: Simd>(self) -> impl Iterator<Item = Range<usize>> {
        (0..self.0[0].len() / Register::<S, T>::LEN)
            .map(|index| index * Register::<S, T>::LEN..(index + 1) * Register::<S, T>::LEN)
    }

    /// `overlaps` is `[trial][earlier trial]`.
    #[inline(always)]
    fn find_overlaps<S: Simd>(self, simd: S, overlaps: &mut [T; MAX_LANES]) {
        let mut sums = [Register::<S, T>::splat(simd, T::zero()); MAX_LANES];
        for place in self.places::<S>() {
            let inputs = self.load(simd, place);
            for trial in 1..TRIALS {
                for earlier in 0..trial {
                    let sum = &mut sums[TRIALS * trial + earlier];
                    *sum = inputs[trial].mul_add(inputs[earlier], *sum);
                }
            }
        }
        Lanes::<S, T>::store_register_sums(sums, overlaps);
    }
}

/// The inputs of the trials that are to be learned, and of those that are to be answered.
#[derive(Clone, Copy)]
struct WeightPass<'a, T> {
    earlier: Inputs<'a, T>,
    now: Inputs<'a, T>,
    /// Between two units' weights.
    stride: usize,
}

impl<T: Real> WeightPass<'_, T> {
    /// Returns the net inputs, `[trial][unit]`.
    #[inline(always)]
    fn over<S: Simd, const UNITS: usize, const CHANGE: bool, const SUM: bool>(
        self,
        simd: S,
        mut weights: &mut [T],
        steps: [[Register<S, T>; TRIALS]; UNITS],
    ) -> [T; MAX_LANES] {
        let (mut rows, mut sums) = (
            [(); UNITS].map(|()| <&mut [T]>::default()),
            [Register::<S, T>::splat(simd, T::zero()); MAX_LANES],
        );
        for row in &mut rows {
            *row = &mut weights.split_off_mut(..self.stride).expect("each unit has a row")
                [..self.now.0[0].len()];
        }
        for place in self.now.places::<S>() {
            let (earlier, now) = (self.earlier.load(simd, place.clone()), self.now.load(simd, place.clone()));
            for unit in 0..UNITS {
                let stored = &mut rows[unit][place.clone()];
                let mut weights = Register::<S, T>::from_slice(simd, stored);
                if CHANGE {
                    for (step, input) in steps[unit].into_iter().zip(earlier) {
                        weights = step.mul_add(input, weights);
                    }
                    weights.store_slice(stored);
                }
                for trial in 0..if SUM { TRIALS } else { 0 } {
                    sums[UNITS * trial + unit] = weights.mul_add(now[trial], sums[UNITS * trial + unit]);
                }
            }
        }
        let mut nets = [T::zero(); MAX_LANES];
        if SUM {
            Lanes::<S, T>::store_register_sums(sums, &mut nets);
        }
        nets
    }
}
