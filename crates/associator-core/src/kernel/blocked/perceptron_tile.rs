//! A tile's way through a block when its units are [perceptrons](super::perceptron).

use fearless_simd::prelude::*;

use super::block::TrialBlock;
use super::perceptron::{Run, Units};
use super::products::Rows;
use super::tile::{Scratch, Tile, draw};
use crate::simd::{LaneSet, Lanes, Real, Simd, prefetch};

impl<S: Simd, T: Real> Tile<S, T> {
    #[inline(always)]
    pub fn take_as_perceptrons<const WIDTH: usize>(
        &mut self,
        block: &TrialBlock<S, T>,
        (gram, error_worth): (Rows<i16>, f64),
        scratch: &mut Scratch<S, T>,
        wants_outputs: bool,
    ) {
        let (simd, off) = (self.simd, block.presentation.activation.range().0);
        self.draw_cutoffs::<WIDTH>(block.pairs.len(), error_worth, scratch);
        let (perceptrons, wrong) = (
            self.perceptrons.as_mut().expect("the tile has perceptrons"),
            &mut scratch.wrong[..block.pairs.len()],
        );
        perceptrons.run(
            simd,
            Run {
                pairs: block.pairs,
                gram,
                cutoffs: &scratch.cutoffs,
                learn: block.learning.is_some(),
                wrong,
            },
        );
        let (up, down, zero) = (Lanes::of(simd, 1.0 - off), Lanes::of(simd, off - 1.0), Lanes::zero(simd));
        let changes =
            block.pairs.iter().zip(&*wrong).filter(|&(_, &wrong)| wrong != 0 && block.learning.is_some());
        for (&pair, &wrong) in changes {
            let targets = perceptrons.targets(pair as usize);
            for (vector, coefficients) in
                self.coefficients[pair as usize * WIDTH..][..WIDTH].iter_mut().enumerate()
            {
                let lanes = |units: Units| (units >> (vector * Lanes::<S, T>::LEN)) as LaneSet;
                *coefficients += up.in_lanes(lanes(targets), down).in_lanes(lanes(wrong), zero);
            }
        }

        let errors: u32 = wrong.iter().map(|units| units.count_ones()).sum();
        self.tss = Lanes::of(simd, f64::from(errors) * (1.0 - off).powi(2)).in_lanes(1, Lanes::zero(simd));
        for trial in 0..if wants_outputs { block.pairs.len() } else { 0 } {
            let targets = self
                .perceptrons
                .as_ref()
                .map_or(0, |perceptrons| perceptrons.targets(block.pairs[trial] as usize));
            for (into, on) in
                [(&mut scratch.targets, targets), (&mut scratch.outputs, targets ^ wrong[trial])]
            {
                let mut values = Lanes::<S, T, WIDTH>::zero(simd);
                for vector in 0..WIDTH {
                    values.set(
                        vector,
                        Lanes::of(simd, 1.0)
                            .in_lanes((on >> (vector * Lanes::<S, T>::LEN)) as LaneSet, Lanes::of(simd, off)),
                    );
                }
                self.masked(values).unbundle(&mut into[trial * WIDTH..]);
            }
        }
    }

    /// Draws the net input that each perceptron must pass in each trial, if the units are stochastic.
    #[inline(always)]
    fn draw_cutoffs<const WIDTH: usize>(
        &mut self,
        trials: usize,
        error_worth: f64,
        scratch: &mut Scratch<S, T>,
    ) {
        let simd = self.simd;
        if self.draws[0].firing.columns() == 0 {
            return;
        }
        draw(simd, &mut self.draws[0], trials, scratch);
        // Such units err on most trials, so most coefficients are about to change.
        for line in 0..(size_of_val(&self.coefficients[..]) / 64).min(4 * trials) {
            prefetch(&self.coefficients[..0], line);
        }
        scratch.cutoffs.resize(trials, [0; _]);
        let per_error = Lanes::of(simd, error_worth.recip());
        for (cutoffs, thresholds) in scratch.cutoffs.iter_mut().zip(scratch.thresholds.as_chunks::<WIDTH>().0)
        {
            for (cutoffs, &thresholds) in cutoffs.chunks_exact_mut(Lanes::<S, T>::LEN).zip(thresholds) {
                let exact = thresholds * per_error;
                let whole = Lanes::from_f32s(exact.truncated().to_float());
                whole.if_above(exact, whole - Lanes::of(simd, 1.0), whole).truncated().store_slice(cutoffs);
            }
        }
    }
}
