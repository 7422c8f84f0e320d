//! One tile's pass through a chunk of events.

use super::chunk::{AHEAD, Chunk};
use crate::kernel::blocked::sums::TrialSums;
use crate::kernel::blocked::tile::Tile;
use crate::kernel::measures::Scoring;
use crate::kernel::units::{self, Response};
use crate::model::Needs;
use crate::model::{Activation, Presentation, Rule};
use crate::random::{Distribution, LaneGrid, draw_rows};
use crate::simd::{LaneSet, Lanes, Real, Simd, prefetch_item, vectorized};

/// Trials whose stochastic thresholds are drawn together.
const DRAWN_TOGETHER: usize = 64;

/// The most vectors in a tile: four registers' worth.
pub(super) const fn widest<T: Real>() -> usize {
    4 / T::PARTS
}

/// One thread's working memory.
pub(super) struct Scratch<S: Simd, T: Real> {
    simd: S,
    /// `[trial][vector]`
    thresholds: Vec<Lanes<S, T>>,
    /// `[trial]`, for the last tile.
    sums: Vec<TrialSums<T>>,
}

impl<S: Simd, T: Real> Scratch<S, T> {
    pub fn new(simd: S) -> Self {
        Self { simd, thresholds: vec![Lanes::zero(simd); DRAWN_TOGETHER * widest::<T>()], sums: Vec::new() }
    }

    pub fn add_sums_to(&self, sums: &mut [TrialSums<T>]) {
        vectorized!(
            self.simd,
            for (sums, own) in sums.iter_mut().zip(&self.sums) {
                sums.join(own);
            }
        );
    }
}

/// What is to be done with the events.
pub(super) struct Pass<'a, T> {
    pub presentation: &'a Presentation,
    pub scoring: &'a Scoring<T>,
    /// The rule, and the rates of outcomes that are present and absent, in the weights' unit.
    pub learning: Option<(Rule, [f64; 2])>,
    pub answers: bool,
    pub is_test: bool,
    pub needs: Needs,
    /// Whether each trial's own sums are wanted, and its outputs.
    pub keep_sums: bool,
    pub keep_outputs: bool,
}

impl<T: Real> Pass<'_, T> {
    pub fn take<S: Simd>(
        &self,
        tile: &mut Tile<S, T>,
        chunk: &Chunk,
        index: usize,
        scratch: &mut Scratch<S, T>,
    ) {
        // Most passes have linear units and keep nothing of each trial, and are quicker without the code for the rest.
        if matches!(self.scoring.response, Response::Linear) && !self.keep_sums && !self.keep_outputs {
            self.take_as::<S, true>(tile, chunk, index, scratch);
        } else {
            self.take_as::<S, false>(tile, chunk, index, scratch);
        }
    }

    fn take_as<S: Simd, const PLAIN: bool>(
        &self,
        tile: &mut Tile<S, T>,
        chunk: &Chunk,
        index: usize,
        scratch: &mut Scratch<S, T>,
    ) {
        match tile.width {
            4 if const { widest::<T>() >= 4 } => self.take_at::<S, 4, PLAIN>(tile, chunk, index, scratch),
            3 if const { widest::<T>() >= 3 } => self.take_at::<S, 3, PLAIN>(tile, chunk, index, scratch),
            2 => self.take_at::<S, 2, PLAIN>(tile, chunk, index, scratch),
            _ => self.take_at::<S, 1, PLAIN>(tile, chunk, index, scratch),
        }
    }

    #[inline(never)]
    fn take_at<S: Simd, const WIDTH: usize, const PLAIN: bool>(
        &self,
        tile: &mut Tile<S, T>,
        chunk: &Chunk,
        index: usize,
        scratch: &mut Scratch<S, T>,
    ) {
        let (simd, trials, hits) = (tile.simd, chunk.cues.count(), &chunk.hits[index][..]);
        let (rule, [lrate, absent_lrate]) =
            self.learning.map_or((None, [0.0; 2]), |(rule, rates)| (Some(rule), rates));
        // Until one of its outcomes comes, a tile of zeros answers 0 and learns nothing.
        let rests = tile.is_blank
            && !self.keep_outputs
            && matches!(
                self.presentation.activation,
                Activation::Linear | Activation::Threshold | Activation::Tanh
            );
        let skipped = if rests { hits[0].trial.min(trials) } else { 0 };
        tile.is_blank &= rule.is_none() || skipped == trials;
        let mut weights = std::mem::take(&mut tile.weights);
        scratch.sums.clear();
        tile.outputs.clear();
        vectorized!(simd, {
            let (columns, zero) = (weights.as_chunks_mut::<WIDTH>().0, Lanes::<S, T>::zero(simd));
            let (target, lrate, absent_lrate) = (
                Lanes::of(simd, self.presentation.target),
                Lanes::of(simd, lrate),
                Lanes::of(simd, absent_lrate),
            );
            let response = if PLAIN { Response::Linear } else { self.scoring.response };
            let (mut tss, mut next_hit) = (Lanes::zero(simd), 0);
            if !PLAIN && self.keep_sums && skipped > 0 {
                scratch.sums.resize(
                    skipped,
                    tile.trial_sums([zero.repeated::<WIDTH>(); 4], self.needs, false, self.scoring),
                );
            }
            let (all_cues, ends, answers, keeps) = (
                &chunk.cues.units[..],
                &chunk.cues.ends[..],
                self.answers,
                !PLAIN && (self.keep_sums || self.keep_outputs),
            );
            let mut start = skipped.checked_sub(1).map_or(0, |before| ends[before]);
            for first in (skipped..trials).step_by(DRAWN_TOGETHER) {
                let count = DRAWN_TOGETHER.min(trials - first);
                let grid = LaneGrid { values: &mut scratch.thresholds, stride: WIDTH };
                draw_rows(
                    simd,
                    &mut tile.streams[usize::from(self.is_test)].firing,
                    Distribution::Logistic(self.presentation.temp),
                    count,
                    grid,
                );
                for (trial, &end) in (first..).zip(&ends[first..first + count]) {
                    let (cues, later, hit) =
                        (&all_cues[start..end], &all_cues[start + AHEAD..end + AHEAD], hits[next_hit]);
                    start = end;
                    let present = std::hint::select_unpredictable(hit.trial == trial, hit.outcomes, 0);
                    next_hit += usize::from(hit.trial == trial);
                    let (mut targets, mut rates) = (zero.repeated::<WIDTH>(), zero.repeated::<WIDTH>());
                    for vector in 0..WIDTH {
                        let present = (present >> (vector * Lanes::<S, T>::LEN)) as LaneSet;
                        targets.set(vector, target.in_lanes(present, zero));
                        rates.set(vector, lrate.in_lanes(present, absent_lrate));
                    }
                    let mut errors = targets;
                    if answers {
                        let mut nets = zero.repeated::<WIDTH>();
                        for &cue in cues {
                            nets += Lanes::bundle(&columns[cue as usize]);
                        }
                        let outputs =
                            tile.masked(response.apply(nets, &scratch.thresholds, (trial - first) * WIDTH));
                        errors = targets - outputs;
                        tss += errors.dot(errors).wide();
                        if keeps && self.keep_sums {
                            scratch.sums.push(tile.trial_sums(
                                [
                                    targets,
                                    targets,
                                    outputs,
                                    if response.is_curved() { nets } else { outputs },
                                ],
                                self.needs,
                                self.is_test,
                                self.scoring,
                            ));
                        }
                        if keeps && self.keep_outputs {
                            for vector in 0..WIDTH {
                                tile.outputs.push(outputs.get(vector));
                            }
                        }
                    }
                    let Some(rule) = rule else { continue };
                    let steps = units::steps(rule, rates, targets, errors);
                    for (&cue, &later) in cues.iter().zip(later) {
                        prefetch_item(columns, later as usize);
                        let column = &mut columns[cue as usize];
                        (Lanes::bundle(column) + steps).unbundle(column);
                    }
                }
            }
            tile.tss = tss;
        });
        tile.weights = weights;
    }
}
