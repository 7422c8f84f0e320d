//! One tile's pass through a chunk of events.

use super::chunk::{AHEAD, Chunk};
use super::vectors::TileVectors;
use crate::kernel::blocked::scales::TrialScales;
use crate::kernel::blocked::sums::TrialSums;
use crate::kernel::blocked::tile::Tile;
use crate::kernel::general::{WeightChange, changed};
use crate::kernel::scoring::Scoring;
use crate::kernel::units::{Function, Rates};
use crate::model::{Activation, Needs, Presentation};
use crate::random::LaneGrid;
use crate::simd::{LaneSet, Lanes, Real, Simd, prefetch_item, vectorized};
use crate::trials::Draws;

/// Trials whose draws are made together.
const DRAWN_TOGETHER: usize = 64;

/// The most vectors in a tile.
pub(super) const WIDEST: usize = 4;

/// One thread's working memory.
pub(super) struct Scratch<S: Simd, T: Real> {
    simd: S,
    /// `[trial][vector]`
    thresholds: Vec<Lanes<S, T>>,
    target_noise: Vec<Lanes<S, T>>,
    /// `[trial]`, for the last tile.
    sums: Vec<TrialSums<T>>,
}

impl<S: Simd, T: Real> Scratch<S, T> {
    pub fn new(simd: S) -> Self {
        let draws = vec![Lanes::zero(simd); DRAWN_TOGETHER * WIDEST];
        Self { simd, thresholds: draws.clone(), target_noise: draws, sums: Vec::new() }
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
pub(super) struct EventPass<'a, S: Simd, T: Real> {
    pub presentation: &'a Presentation,
    pub scoring: &'a Scoring<S, T>,
    /// The rule and its rates, if the events are learned.
    pub learning: Option<Rates<S, T>>,
    /// What else learning does to the weights, if anything.
    pub change: Option<&'a WeightChange<S, T, T>>,
    pub answers: bool,
    pub is_test: bool,
    /// Whether the tiles' damaged copies answer.
    pub damaged: bool,
    pub needs: Needs,
    /// Whether each trial's own sums are wanted, and its outputs.
    pub keep_sums: bool,
    pub keep_outputs: bool,
}

/// A chunk of events, as one tile takes it.
#[derive(Clone, Copy)]
pub(super) struct TileChunk<'a, T> {
    pub chunk: &'a Chunk,
    pub scales: &'a TrialScales<T>,
    /// The tile's place among the net's.
    pub index: usize,
}

impl<S: Simd, T: Real> EventPass<'_, S, T> {
    pub fn take(&self, tile: &mut Tile<S, T>, events: TileChunk<T>, scratch: &mut Scratch<S, T>) {
        if let Some(learning) = self.learning.filter(|learning| self.learns_only_hits(learning, events.chunk))
        {
            return self.learn_hits(learning, tile, events);
        }
        // Most passes have linear units, plain steps and keep nothing of each trial. They are quicker without the rest.
        let is_plain = self.scoring.response.function == Function::Linear
            && self.scoring.offsets.is_none()
            && self.change.is_none()
            && self.presentation.noise.target == 0.0
            && events.chunk.cues.values.is_empty()
            && !(self.keep_sums || self.keep_outputs);
        let is_scaled = !events.scales.steps.is_empty() || events.scales.worth != 1.0;
        macro_rules! take_at {
            ($width:literal) => {
                match (is_plain, is_scaled, events.chunk.vectors.is_some()) {
                    (true, false, false) => self.take_at::<$width, true, false, false>(tile, events, scratch),
                    (true, false, true) => self.take_at::<$width, true, false, true>(tile, events, scratch),
                    (true, true, false) => self.take_at::<$width, true, true, false>(tile, events, scratch),
                    _ => self.take_at::<$width, false, true, true>(tile, events, scratch),
                }
            };
        }
        match tile.width {
            4 => take_at!(4),
            3 => take_at!(3),
            2 => take_at!(2),
            _ => take_at!(1),
        }
    }

    /// Whether a unit's target is 0 but for its hits, and is on in just those.
    pub fn has_plain_targets(&self, chunk: &Chunk) -> bool {
        let cut = self.scoring.target_cut.lane(0).wide();
        chunk.vectors.is_none()
            && self.presentation.noise.target == 0.0
            && (0.0..self.presentation.target).contains(&cut)
    }

    /// The trials at the start of a chunk that a tile can pass over. Until one of its outcomes comes, a tile of zeros
    /// answers 0 and learns nothing.
    fn idle_trials(&self, tile: &Tile<S, T>, events: TileChunk<T>) -> usize {
        let answers_zero = self.scoring.offsets.is_none()
            && matches!(
                self.presentation.activation,
                Activation::Linear | Activation::Threshold | Activation::Tanh
            );
        let stays_zero = self.learning.is_none_or(|learning| learning.rule.signal(0.0, 0.0) == 0.0);
        let is_idle = tile.is_blank
            && !(self.keep_outputs || self.damaged)
            && answers_zero
            && stays_zero
            && self.has_plain_targets(events.chunk);
        if is_idle { events.chunk.hits[events.index][0].trial.min(events.chunk.cues.count()) } else { 0 }
    }

    /// Only with `SCALED` may trials have scales, and only with `VECTORS` may events have vectors.
    #[inline(never)]
    fn take_at<const WIDTH: usize, const PLAIN: bool, const SCALED: bool, const VECTORS: bool>(
        &self,
        tile: &mut Tile<S, T>,
        events: TileChunk<T>,
        scratch: &mut Scratch<S, T>,
    ) {
        let TileChunk { chunk, scales, index } = events;
        let (simd, trials, hits) = (tile.simd, chunk.cues.count(), &chunk.hits[index][..]);
        let skipped = self.idle_trials(tile, events);
        tile.is_blank &= self.learning.is_none() || skipped == trials;
        let mut weights = std::mem::take(if self.damaged { &mut tile.damaged } else { &mut tile.weights });
        let (vectors, is_noisy) = (TileVectors::of(chunk, tile.first), self.presentation.noise.target > 0.0);
        scratch.sums.clear();
        tile.outputs.clear();
        vectorized!(simd, {
            let (columns, zero) = (weights.as_chunks_mut::<WIDTH>().0, Lanes::<S, T>::zero(simd));
            let (target, learning, response) =
                (Lanes::of(simd, self.presentation.target), self.learning, &self.scoring.response);
            let cut = self.scoring.target_cut.repeated();
            let (mut tss, mut next_hit) = (Lanes::zero(simd), 0);
            if !PLAIN && self.keep_sums && skipped > 0 {
                let idle = tile.trial_sums([zero.repeated::<WIDTH>(); 4], self.needs, false, self.scoring);
                scratch.sums.resize(skipped, idle);
            }
            let (all_cues, ends) = (&chunk.cues.units[..], &chunk.cues.ends[..]);
            let (answers, last_worth) = (self.answers, T::of(scales.worth));
            let worth = |trial: usize| scales.nets.get(trial).copied().unwrap_or(last_worth);
            let mut start = skipped.checked_sub(1).map_or(0, |before| ends[before]);
            for first in (skipped..trials).step_by(DRAWN_TOGETHER) {
                let count = DRAWN_TOGETHER.min(trials - first);
                if !PLAIN {
                    draw(simd, &mut tile.draws[usize::from(self.is_test)], count, scratch);
                }
                for (trial, &end) in (first..).zip(&ends[first..first + count]) {
                    let (cues, later) = (&all_cues[start..end], &all_cues[start + AHEAD..end + AHEAD]);
                    let values =
                        if PLAIN { &[] } else { chunk.cues.values.get(start..end).unwrap_or_default() };
                    start = end;
                    let [mut clean, mut outputs] = [zero.repeated::<WIDTH>(); 2];
                    if VECTORS && let Some(vectors) = vectors {
                        clean = tile.masked(vectors.targets(simd, trial) * target.repeated());
                    } else {
                        let hit = hits[next_hit];
                        let present = std::hint::select_unpredictable(hit.trial == trial, hit.outcomes, 0);
                        next_hit += usize::from(hit.trial == trial);
                        for vector in 0..WIDTH {
                            clean.set(
                                vector,
                                target.in_lanes((present >> (vector * Lanes::<S, T>::LEN)) as LaneSet, zero),
                            );
                        }
                    }
                    let mut targets = clean;
                    if !PLAIN && is_noisy {
                        targets = tile
                            .masked(clean + Lanes::bundle(&scratch.target_noise[(trial - first) * WIDTH..]));
                    }
                    if answers {
                        let mut nets = zero.repeated::<WIDTH>();
                        if values.is_empty() {
                            for &cue in cues {
                                nets += Lanes::bundle(&columns[cue as usize]);
                            }
                        }
                        for (&cue, &value) in cues.iter().zip(values) {
                            nets =
                                Lanes::bundle(&columns[cue as usize]).mul_add(Lanes::of(simd, value), nets);
                        }
                        if SCALED {
                            nets = nets * Lanes::splat(simd, worth(trial));
                        }
                        if !PLAIN && let Some(offsets) = &self.scoring.offsets {
                            nets = nets - offsets.choose(clean - cut);
                        }
                        outputs = tile.masked(if PLAIN {
                            nets
                        } else {
                            response.apply(nets, &scratch.thresholds, (trial - first) * WIDTH)
                        });
                        let errors = targets - outputs;
                        tss += errors.dot(errors).wide();
                        if !PLAIN && self.keep_sums {
                            let answer =
                                [targets, clean, outputs, if response.is_curved() { nets } else { outputs }];
                            scratch.sums.push(tile.trial_sums(
                                answer,
                                self.needs,
                                self.is_test,
                                self.scoring,
                            ));
                        }
                        if !PLAIN && self.keep_outputs {
                            for vector in 0..WIDTH {
                                tile.outputs.push(outputs.get(vector));
                            }
                        }
                    }
                    let Some(learning) = learning else { continue };
                    let mut rates =
                        clean.if_above(cut, learning.lrate.on.repeated(), learning.lrate.off.repeated());
                    if SCALED && let Some(&factor) = scales.steps.get(trial) {
                        rates = rates * Lanes::splat(simd, factor);
                    }
                    let steps = learning.steps(rates, targets, outputs);
                    if !PLAIN && let Some(change) = self.change {
                        learn(
                            change,
                            columns,
                            tile.links.learns.as_chunks().0,
                            steps,
                            (cues, values, later),
                            worth(trial + 1),
                        );
                        continue;
                    }
                    if !values.is_empty() {
                        for (&cue, &value) in cues.iter().zip(values) {
                            let column = &mut columns[cue as usize];
                            steps.mul_add(Lanes::of(simd, value), Lanes::bundle(column)).unbundle(column);
                        }
                        continue;
                    }
                    for (&cue, &later) in cues.iter().zip(later) {
                        prefetch_item(columns, later as usize);
                        let column = &mut columns[cue as usize];
                        (Lanes::bundle(column) + steps).unbundle(column);
                    }
                }
            }
            tile.tss = tss;
        });
        *if self.damaged { &mut tile.damaged } else { &mut tile.weights } = weights;
    }
}

/// Makes the draws of the next `trials`.
#[inline(never)]
fn draw<S: Simd, T: Real>(simd: S, draws: &mut Draws<S, T>, trials: usize, scratch: &mut Scratch<S, T>) {
    vectorized!(simd, {
        for (source, values) in [
            (&mut draws.firing, &mut scratch.thresholds),
            (&mut draws.target_noise, &mut scratch.target_noise),
        ] {
            let stride = source.columns();
            source.draw(simd, trials, LaneGrid { values, stride });
        }
    });
}

/// The bounds of stored weights that are of this `worth`.
#[inline(always)]
pub(super) fn stored_range<S: Simd, T: Real>(
    range: Option<[Lanes<S, T>; 2]>,
    worth: T,
) -> Option<[Lanes<S, T>; 2]> {
    let [low, high] = range?;
    let stored = Lanes::splat(low.simd(), worth.recip());
    Some([low * stored, high * stored])
}

/// Makes one event's general `change` to weights that are then of this `worth`. `values` are those of its
/// cues, or empty if all are 1. `later` are cues that will come soon.
#[inline(always)]
fn learn<S: Simd, T: Real, const WIDTH: usize>(
    change: &WeightChange<S, T, T>,
    columns: &mut [[Lanes<S, T>; WIDTH]],
    learns: &[[LaneSet; WIDTH]],
    steps: Lanes<S, T, WIDTH>,
    (cues, values, later): (&[u32], &[f64], &[u32]),
    worth: T,
) {
    let simd = steps.simd();
    let zero = Lanes::zero(simd);
    let mut range = change.range;
    if change.retention.is_some() {
        for (cue, column) in columns.iter_mut().enumerate() {
            changed(Lanes::bundle(column), zero.repeated(), zero, change.retention, None, learns.get(cue))
                .unbundle(column);
        }
        range = None;
    } else {
        range = stored_range(range, worth);
    }
    for (place, (&cue, &later)) in cues.iter().zip(later).enumerate() {
        prefetch_item(columns, later as usize);
        let (cue, column) = (cue as usize, &mut columns[cue as usize]);
        let value = T::of(values.get(place).copied().unwrap_or(1.0));
        let input = Lanes::splat(simd, value * change.salience.get(cue).copied().unwrap_or(T::one()));
        let range = if cue < change.inputs { range } else { None };
        changed(Lanes::bundle(column), steps, input, None, range, learns.get(cue)).unbundle(column);
    }
    // Decay can take any weight out of a range that leaves out 0.
    if change.retention.is_some() && change.range.is_some() {
        for (cue, column) in columns[..change.inputs].iter_mut().enumerate() {
            changed(Lanes::bundle(column), zero.repeated(), zero, None, change.range, learns.get(cue))
                .unbundle(column);
        }
    }
}
