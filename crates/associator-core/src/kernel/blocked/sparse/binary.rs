//! Willshaw's net, in which one coincidence takes a weight from 0 to its bound. Its weights are kept as bits for as long as
//! nothing asks for more. If a unit fires only when all the active inputs reach it, its answer is their bitwise AND.

use crate::control::{Archive, Cancelled, Persist, Progress, ThreadPool, share};
use crate::kernel::blocked::measures::Measures;
use crate::kernel::blocked::sums::TrialSums;
use crate::kernel::blocked::tile::Tile;
use crate::kernel::scoring::Scoring;
use crate::model::{Activation, Network, Phase, Presentation, Requirement, Rule, Simulation};
use crate::patterns::{Events, PatternSet};
use crate::records::TestRow;
use crate::simd::{LaneSet, Lanes, Real, Simd, set_bits, vectorized};

/// The pairs that a thread takes at a time, and those that all threads take between chances to cancel.
const PART: usize = 256;
const ROUND: usize = 1 << 14;
/// Rows are whole numbers of this many words, which fill the widest vector.
const WORDS: usize = 8;

pub(super) struct BinaryWeights {
    /// `[input][group of words]`, with a bit for each output unit.
    rows: Vec<[u64; WORDS]>,
    stride: usize,
    /// The weight that a set bit stands for.
    pub bound: f64,
}

impl BinaryWeights {
    /// Weights of 0, if the simulation's training is of this kind.
    pub fn new(simulation: &Simulation) -> Option<Self> {
        use Requirement::{FreshPairs, SeveralSets, SparseCodes, Threshold, WeightRange};
        let (network, Some([0.0, bound])) = (&simulation.network, simulation.network.weight_range) else {
            return None;
        };
        let allowed =
            [Requirement::Rule(Rule::Hebb), SparseCodes, FreshPairs, SeveralSets, WeightRange, Threshold];
        let saturates = |phase: &Phase| {
            phase.learning.lrate >= bound && phase.presentation.activation != Activation::Stochastic
        };
        let applies = simulation.requirements().unmet(|requirement| allowed.contains(&requirement)).is_none()
            && simulation.phases.iter().all(saturates)
            && !network.bias;
        let stride = network.outputs.div_ceil(64 * WORDS);
        applies.then(|| Self { rows: vec![[0; WORDS]; network.inputs * stride], stride, bound })
    }

    /// Learns the `events` that `order` names.
    pub fn learn<S: Simd>(&mut self, simd: S, events: &Events, order: &[u32]) {
        let Self { ref mut rows, stride, .. } = *self;
        let mut targets = vec![[0; WORDS]; stride];
        vectorized!(
            simd,
            for &event in order {
                let outcomes = events.outcomes.get(event as usize);
                set_units(&mut targets, outcomes);
                for &cue in events.cues.get(event as usize) {
                    let row = &mut rows[cue as usize * stride..][..stride];
                    if stride > outcomes.len() {
                        set_units(row, outcomes);
                        continue;
                    }
                    for (own, targets) in row.iter_mut().zip(&targets) {
                        *own = std::array::from_fn(|word| own[word] | targets[word]);
                    }
                }
                outcomes.iter().for_each(|&unit| targets.as_flattened_mut()[unit as usize / 64] = 0);
            }
        );
    }

    /// Gives a tile these weights as numbers.
    pub fn expand<S: Simd, T: Real>(&self, tile: &mut Tile<S, T>, network: &Network) {
        let (simd, first) = (tile.simd, tile.first);
        tile.clear_weights(network);
        tile.is_blank = false;
        vectorized!(simd, {
            for (column, row) in
                tile.weights.chunks_exact_mut(tile.width).zip(self.rows.chunks_exact(self.stride))
            {
                let bits = row.as_flattened()[first / 64] >> (first % 64);
                for (vector, weights) in column.iter_mut().enumerate() {
                    let lanes = (bits >> (vector * Lanes::<S, T>::LEN)) as LaneSet;
                    *weights = Lanes::of(simd, self.bound).in_lanes(lanes, Lanes::zero(simd));
                }
            }
        });
    }

    /// Whether a plain test of `set` fires just the units that all the active inputs reach.
    pub fn can_answer(&self, set: &PatternSet, presentation: &Presentation) -> bool {
        let (Some([active, _]), threshold) = (set.sparse_code(), presentation.threshold) else {
            return false;
        };
        // With a whole bound and a threshold in halves, the sums of numbers would be exact too.
        let is_exact = self.bound.fract() == 0.0
            && self.bound * active as f64 <= 1e5
            && (2.0 * threshold).fract() == 0.0;
        presentation.activation == Activation::Threshold
            && is_exact
            && (threshold / self.bound).floor() + 1.0 == active as f64
    }

    /// Answers every one of `events`, and fills the test's `row`.
    pub fn test<S: Simd, T: Real>(
        &self,
        events: &Events,
        scoring: &Scoring<S, T>,
        (measures, tiles): (&mut Measures<S>, &mut [Tile<S, T>]),
        mut row: TestRow<T>,
        pool: &dyn ThreadPool,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let simd = tiles[0].simd;
        // Each thread has the units that fire, and those that have ever erred.
        let mut scratches = vec![[vec![[0; WORDS]; self.stride], vec![[0; WORDS]; self.stride]]; pool.size()];
        let mut sums = Vec::new();
        for first in (0..scoring.trials).step_by(ROUND) {
            sums.resize(ROUND.min(scoring.trials - first), TrialSums::none());
            share(
                pool,
                (first..).step_by(PART).zip(sums.chunks_mut(PART)),
                &mut scratches,
                |(first, sums), scratch| {
                    vectorized!(
                        simd,
                        for (event, sums) in (first..).zip(sums) {
                            *sums = self.answer(events.cues.get(event), events.outcomes.get(event), scratch);
                        }
                    );
                },
            );
            *measures.totals.tss.lane_mut(0) +=
                sums.iter().map(|own: &TrialSums<T>| own.sums[0].wide()).sum::<f64>();
            measures.add_sums(std::iter::once(&sums[..]), scoring, Some((&mut row, first)));
            progress.advance(sums.len())?;
        }
        let (span, lanes) = (tiles[0].units, Lanes::<S, T>::LEN);
        for [_, erred] in scratches.iter().filter(|_| measures.needs.bits) {
            for (word, &bits) in erred.as_flattened().iter().enumerate() {
                for unit in set_bits(bits).map(|bit| 64 * word + bit) {
                    *tiles[unit / span].unit_errors[unit % span / lanes].lane_mut(unit % lanes) = T::one();
                }
            }
        }
        measures.finish(&scoring.counts, tiles, row.measures);
        Ok(())
    }

    #[inline(always)]
    fn answer<T: Real>(
        &self,
        cues: &[u32],
        targets: &[u32],
        [fired, erred]: &mut [Vec<[u64; WORDS]>; 2],
    ) -> TrialSums<T> {
        let mut count = 0;
        for (group, fired) in fired.iter_mut().enumerate() {
            let mut words = [u64::MAX; WORDS];
            for &cue in cues {
                words
                    .iter_mut()
                    .zip(&self.rows[cue as usize * self.stride + group])
                    .for_each(|(own, row)| *own &= row);
            }
            count += words.iter().map(|word| word.count_ones()).sum::<u32>();
            *fired = words;
        }
        let (wrong, mut hits) = (fired.as_flattened_mut(), 0);
        for &target in targets {
            let word = &mut wrong[target as usize / 64];
            hits += (*word >> (target % 64)) as u32 & 1;
            *word ^= 1 << (target % 64);
        }
        erred.as_flattened_mut().iter_mut().zip(&*wrong).for_each(|(erred, wrong)| *erred |= wrong);
        let on = targets.len() as u32;
        let errors = count + on - 2 * hits;
        TrialSums {
            sums: [errors, hits, count, on, errors, on - hits, on, 0].map(|sum| T::of(sum.into())),
            leaders: [hits > 0, count > hits].map(|any| T::of(any.into())),
        }
    }
}

#[inline(always)]
fn set_units(row: &mut [[u64; WORDS]], units: &[u32]) {
    units.iter().for_each(|&unit| row.as_flattened_mut()[unit as usize / 64] |= 1 << (unit % 64));
}

impl Persist for BinaryWeights {
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        archive.values(self.rows.as_flattened_mut())
    }
}
