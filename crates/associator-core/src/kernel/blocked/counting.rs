//! The Hebb rule on two-valued pairs, as counts of bits. One word holds a unit's values in 32 trials, so a weight learns
//! them all in three steps. The weights are whole numbers, and equal those that the matrix product gives.

use fearless_simd::prelude::*;

use super::products::Rows;
use crate::patterns::Coding;
use crate::simd::{Lanes, Real, Simd, Words, vectorized};

/// A block's inputs as bits, which are set where an input is 1.
pub(super) struct InputBits {
    /// The low value of the inputs, and that of the targets.
    lows: [f32; 2],
    /// `[word][input]`
    words: Vec<u32>,
    /// `[input]`: the sum of its values.
    sums: Vec<f32>,
}

/// The bits and the sum of one vector of units, whose values in each trial `value` gives.
#[inline(always)]
fn pack<S: Simd, T: Real>(
    simd: S,
    trials: usize,
    value: impl Fn(usize) -> Lanes<S, T>,
    mut put: impl FnMut(usize, Words<S>),
) -> S::f32s {
    let mut sum = S::f32s::splat(simd, 0.0);
    for word in 0..trials.div_ceil(32) {
        let mut bits = Words::<S>::splat(simd, 0);
        for trial in 32 * word..trials.min(32 * word + 32) {
            let values = value(trial).into_f32s();
            sum += values;
            bits = values.simd_gt(0.5).select(bits << 1 | 1, bits << 1);
        }
        put(word, bits);
    }
    sum
}

impl InputBits {
    /// For inputs and targets of these `codings`.
    pub fn new(codings: [Coding; 2]) -> Self {
        let lows = codings.map(|coding| if coding == Coding::Bipolar { -1.0 } else { 0.0 });
        Self { lows, words: Vec::new(), sums: Vec::new() }
    }

    /// Takes the first `fan_in` values of the first `trials` of `inputs`.
    #[inline(never)]
    pub fn fill<S: Simd, T: Real>(&mut self, simd: S, inputs: Rows<T>, trials: usize, fan_in: usize) {
        vectorized!(simd, {
            let lanes = Lanes::<S, T>::LEN;
            let stride = fan_in.next_multiple_of(lanes);
            self.words.resize(trials.div_ceil(32) * stride, 0);
            self.sums.resize(stride, 0.0);
            for first in (0..fan_in).step_by(lanes) {
                let sums = pack(
                    simd,
                    trials,
                    #[inline(always)]
                    |trial| Lanes::<S, T>::load(simd, &inputs.row(trial)[first..]),
                    #[inline(always)]
                    |word, bits| bits.store_slice(&mut self.words[word * stride + first..][..lanes]),
                );
                sums.store_slice(&mut self.sums[first..][..lanes]);
            }
        });
    }

    /// Does what `products::update` does, for `targets` that are the steps.
    #[inline(never)]
    pub fn update<S: Simd, T: Real, const WIDTH: usize>(
        &self,
        simd: S,
        columns: &mut [[Lanes<S, T>; WIDTH]],
        targets: &[[Lanes<S, T>; WIDTH]],
    ) {
        vectorized!(simd, {
            let ([input_low, target_low], trials) = (self.lows, targets.len());
            let mut bits = vec![[Words::<S>::splat(simd, 0); WIDTH]; trials.div_ceil(32)];
            // With x = low + span * bit, and t likewise, the sum of x t needs only the bits that both have set.
            let mut by_unit = [S::f32s::splat(simd, 0.0); WIDTH];
            for vector in 0..WIDTH {
                let sums = pack(
                    simd,
                    trials,
                    #[inline(always)]
                    |trial| targets[trial][vector],
                    #[inline(always)]
                    |word, own| bits[word][vector] = own,
                );
                by_unit[vector] = (sums - target_low * trials as f32) * input_low;
            }
            let spans = S::f32s::splat(simd, (1.0 - input_low) * (1.0 - target_low));
            for (input, (column, sum)) in columns.iter_mut().zip(&self.sums).enumerate() {
                let mut counts = [Words::<S>::splat(simd, 0); WIDTH];
                for (word, bits) in bits.iter().enumerate() {
                    let own = Words::<S>::splat(simd, self.words[word * self.sums.len() + input]);
                    for vector in 0..WIDTH {
                        counts[vector] += (own & bits[vector]).count_ones();
                    }
                }
                for vector in 0..WIDTH {
                    let both: S::f32s = counts[vector].cast_signed().to_float();
                    column[vector] +=
                        Lanes::from_f32s(both.mul_add(spans, by_unit[vector] + sum * target_low));
                }
            }
        });
    }
}
