//! Nets whose few outputs would leave many lanes empty: here the lanes are inputs.
//!
//! One sweep of the weights makes the changes of the last four trials, and sums the next four's net inputs.

use super::MOST_NARROW_OUTPUTS;
use super::job::Job;
use super::products::Rows;
use super::tile::{Desk, Tile};
use crate::simd::{Aligned, Lanes, MAX_LANES, Real, Simd, vectorized};

/// The trials in a sweep.
pub(super) const TRIALS: usize = 4;

impl<S: Simd, T: Real> Tile<S, T> {
    /// Copies the weights into rows of `stride`, or back from them.
    pub fn exchange_narrow(&mut self, stride: usize, back: bool) {
        if self.narrow.is_empty() {
            self.narrow = Aligned::zeroed(self.units * stride);
        }
        let lanes = Lanes::<S, T>::LEN;
        for (unit, row) in self.narrow.chunks_exact_mut(stride).enumerate() {
            for (value, column) in row.iter_mut().zip(self.weights.chunks_exact_mut(self.width)) {
                let weight = column[unit / lanes].lane_mut(unit % lanes);
                if back { *weight = *value } else { *value = *weight }
            }
        }
    }

    /// Answers, and may learn, a block whose targets are on the desk.
    #[inline(never)]
    pub fn take_narrow<const WIDTH: usize>(&mut self, job: &Job<T>, desk: &mut Desk<S, T>) {
        if const { WIDTH * Lanes::<S, T>::LEN > MOST_NARROW_OUTPUTS } {
            unreachable!("the net is not narrow");
        }
        let (simd, trials) = (self.simd, job.pairs.len());
        let vectors = (self.weights.len() / WIDTH).div_ceil(Lanes::<S, T>::LEN);
        vectorized!(simd, {
            let (mut earlier, mut changed) = (Inputs::of::<S>(job.inputs, 0, vectors), None);
            for first in (0..trials).step_by(TRIALS) {
                let (now, mut overlaps) =
                    (Inputs::of::<S>(job.inputs, first, vectors), [T::zero(); MAX_LANES]);
                let sweep = Sweep { earlier, now, stride: job.inputs.stride };
                if job.answers && job.learning.is_some() {
                    now.find_overlaps(simd, &mut overlaps);
                }
                match (changed, job.answers) {
                    (Some(changed), true) => self.sweep::<WIDTH, true, true>(sweep, desk, changed, first),
                    (Some(changed), false) => self.sweep::<WIDTH, true, false>(sweep, desk, changed, first),
                    (None, true) => self.sweep::<WIDTH, false, true>(sweep, desk, 0, first),
                    (None, false) => {}
                }
                let overlaps = Rows { values: &overlaps[..], stride: TRIALS };
                self.answer::<WIDTH>(job, desk, first..trials.min(first + TRIALS), overlaps);
                (earlier, changed) = (now, job.learning.map(|_| first));
            }
            if let Some(changed) = changed {
                desk.steps[trials * WIDTH..(changed + TRIALS) * WIDTH].fill(Lanes::zero(simd));
                let sweep = Sweep { earlier, now: earlier, stride: job.inputs.stride };
                self.sweep::<WIDTH, true, false>(sweep, desk, changed, 0);
            }
        });
    }

    /// If `CHANGE`, learns the trials from `changed` on. If `SUM`, finds the net inputs of those from `summed` on.
    #[inline(always)]
    fn sweep<const WIDTH: usize, const CHANGE: bool, const SUM: bool>(
        &mut self,
        sweep: Sweep<T>,
        desk: &mut Desk<S, T>,
        changed: usize,
        summed: usize,
    ) {
        let (simd, lanes) = (self.simd, Lanes::<S, T>::LEN);
        let steps = &desk.steps.as_chunks::<WIDTH>().0[changed..][..TRIALS];
        let nets = &mut desk.outputs.as_chunks_mut::<WIDTH>().0[summed..][..TRIALS];
        // As many units at once as there are registers for their sums.
        for first in (0..self.units).step_by(Self::WIDEST) {
            let (vector, lane, weights) =
                (first / lanes, first % lanes, &mut self.narrow[first * sweep.stride..]);
            macro_rules! by_size {
                ($($size:literal)*) => {$(
                    if const { $size <= Self::WIDEST } && (self.units - first).min(Self::WIDEST) == $size {
                        let mut own = [Lanes::<S, T, TRIALS>::zero(simd); $size];
                        for unit in 0..$size {
                            for trial in 0..TRIALS {
                                own[unit].set(trial, Lanes::splat(simd, steps[trial][vector].lane(lane + unit)));
                            }
                        }
                        let sums = sweep.over::<S, $size, CHANGE, SUM>(weights, own);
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
    fn load<S: Simd>(self, simd: S, first: usize) -> Lanes<S, T, TRIALS> {
        let mut inputs = Lanes::zero(simd);
        for trial in 0..TRIALS {
            inputs.set(trial, Lanes::load(simd, &self.0[trial][first..]));
        }
        inputs
    }

    /// `overlaps` is `[trial][earlier trial]`.
    #[inline(always)]
    fn find_overlaps<S: Simd>(self, simd: S, overlaps: &mut [T; MAX_LANES]) {
        let (lanes, mut sums) = (Lanes::<S, T>::LEN, [Lanes::zero(simd); MAX_LANES]);
        for vector in 0..self.0[0].len() / lanes {
            let inputs = self.load(simd, vector * lanes);
            for trial in 1..TRIALS {
                for earlier in 0..trial {
                    let sum = &mut sums[TRIALS * trial + earlier];
                    *sum = inputs.get(trial).mul_add(inputs.get(earlier), *sum);
                }
            }
        }
        Lanes::store_sums(sums, overlaps);
    }
}

/// The inputs of the trials that are to be learned, and of those that are to be answered.
#[derive(Clone, Copy)]
struct Sweep<'a, T> {
    earlier: Inputs<'a, T>,
    now: Inputs<'a, T>,
    /// Between two units' weights.
    stride: usize,
}

impl<T: Real> Sweep<'_, T> {
    /// Returns the net inputs, `[trial][unit]`.
    #[inline(always)]
    fn over<S: Simd, const UNITS: usize, const CHANGE: bool, const SUM: bool>(
        self,
        mut weights: &mut [T],
        steps: [Lanes<S, T, TRIALS>; UNITS],
    ) -> [T; MAX_LANES] {
        let (simd, lanes, length) = (steps[0].simd(), Lanes::<S, T>::LEN, self.now.0[0].len());
        let (mut rows, mut sums) =
            ([(); UNITS].map(|()| <&mut [T]>::default()), [Lanes::zero(simd); MAX_LANES]);
        for row in &mut rows {
            *row = &mut weights.split_off_mut(..self.stride).expect("each unit has a row")[..length];
        }
        for vector in 0..length / lanes {
            let (earlier, now) =
                (self.earlier.load(simd, vector * lanes), self.now.load(simd, vector * lanes));
            for unit in 0..UNITS {
                let place = &mut rows[unit][vector * lanes..];
                let mut weights = Lanes::load(simd, place);
                if CHANGE {
                    for trial in 0..TRIALS {
                        weights = steps[unit].get(trial).mul_add(earlier.get(trial), weights);
                    }
                    weights.store(place);
                }
                for trial in 0..if SUM { TRIALS } else { 0 } {
                    sums[UNITS * trial + unit] = weights.mul_add(now.get(trial), sums[UNITS * trial + unit]);
                }
            }
        }
        let mut nets = [T::zero(); MAX_LANES];
        if SUM {
            Lanes::store_sums(sums, &mut nets);
        }
        nets
    }
}
