//! A tile's way through a block under the [general weight change](crate::kernel::general): a trial at a time.

use super::block::TrialBlock;
use super::products::{self, Rows};
use super::tile::{Scratch, Tile};
use crate::kernel::general::WeightChange;
use crate::simd::{Lanes, Real, Simd, vectorized};

impl<S: Simd, T: Real> Tile<S, T> {
    /// Answers, if it is asked to, and learns a block whose targets are in `scratch`.
    #[inline(never)]
    pub fn take_singly<const WIDTH: usize>(
        &mut self,
        block: &TrialBlock<S, T>,
        change: &WeightChange<S, T, T>,
        scratch: &mut Scratch<S, T>,
    ) {
        let (simd, trials) = (self.simd, block.pairs.len());
        let no_overlaps = Rows { values: &[T::zero()][..], stride: 0 };
        vectorized!(simd, {
            // Each trial's change is made in the pass that sums the next one's net inputs.
            macro_rules! pass {
                ($changes:literal, $sums:literal, $learned:expr, $answered:expr) => {
                    change.pass::<WIDTH, $changes, $sums>(
                        self.weights.as_chunks_mut().0,
                        self.links.learns.as_chunks().0,
                        Lanes::bundle(&scratch.steps[$learned * WIDTH..]),
                        [block.inputs.row($learned), block.inputs.row($answered)],
                    )
                };
            }
            // Without outputs, every step is known beforehand.
            let together = if block.answers { 1 } else { trials };
            for trial in (0..trials).step_by(together) {
                if block.answers {
                    let nets = if trial == 0 {
                        pass!(false, true, 0, 0)
                    } else {
                        pass!(true, true, trial - 1, trial)
                    };
                    nets.unbundle(&mut scratch.outputs[trial * WIDTH..]);
                }
                self.answer::<WIDTH>(block, scratch, trial..trial + together, no_overlaps);
            }
            let is_only_bounded =
                change.retention.is_none() && change.salience.is_empty() && self.links.learns.is_empty();
            if let Some(range) = change.range
                && is_only_bounded
                && !block.answers
            {
                let steps = scratch.steps[..trials * WIDTH].as_chunks::<WIDTH>().0;
                let (weights, biases) = self.weights.as_chunks_mut().0.split_at_mut(change.inputs);
                products::update_within(simd, weights, block.inputs, steps, range);
                products::update(
                    simd,
                    biases,
                    Rows { values: &block.inputs.values[change.inputs..], ..block.inputs },
                    steps,
                );
            } else {
                for trial in trials - together..trials {
                    pass!(true, false, trial, trial);
                }
            }
        });
    }
}
