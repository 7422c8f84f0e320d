//! Tests of Willshaw's net, in which every weight is 0 or at its bound, and a unit fires only if all the active inputs
//! reach it. The answer is then the bitwise AND of their weights.

use crate::control::{Cancelled, Progress, ThreadPool, share};
use crate::kernel::blocked::measures::Measures;
use crate::kernel::blocked::sums::TrialSums;
use crate::kernel::blocked::tile::Tile;
use crate::kernel::scoring::Scoring;
use crate::model::{Activation, Presentation, Simulation};
use crate::patterns::Events;
use crate::records::TestRow;
use crate::simd::{Lanes, Real, Simd, set_bits, vectorized};

/// The pairs that a thread takes at a time, and those that all threads take between chances to cancel.
const PART: usize = 256;
const ROUND: usize = 1 << 14;
/// Rows are whole numbers of this many words, which fill the widest vector.
const WORDS: usize = 8;

pub(super) struct BinaryWeights {
    /// `[input][group of words]`, with a bit for each output unit.
    rows: Vec<[u64; WORDS]>,
    stride: usize,
}

impl BinaryWeights {
    /// The weights of `tiles` as bits, if the net and the test are of this kind.
    pub fn of<S: Simd, T: Real>(
        simulation: &Simulation,
        presentation: &Presentation,
        tiles: &[Tile<S, T>],
        progress: &mut Progress,
    ) -> Result<Option<Self>, Cancelled> {
        let (network, code) = (&simulation.network, simulation.set(presentation).sparse_code());
        let (Some([0.0, bound]), Some([active, _])) = (network.weight_range, code) else { return Ok(None) };
        // With a whole bound and a threshold in halves, every kernel's sums are exact too.
        let is_exact = bound.fract() == 0.0
            && bound * active as f64 <= 1e5
            && (2.0 * presentation.threshold).fract() == 0.0;
        let needs_all = (presentation.threshold / bound).floor() + 1.0 == active as f64;
        if network.bias || presentation.activation != Activation::Threshold || !(is_exact && needs_all) {
            return Ok(None);
        }
        let stride = network.outputs.div_ceil(64 * WORDS);
        let mut rows = vec![[0; WORDS]; network.inputs * stride];
        for tile in tiles {
            let simd = tile.simd;
            let is_binary = vectorized!(simd, {
                let (zero, bound) = (Lanes::<S, T>::zero(simd), Lanes::of(simd, bound));
                let mut between = 0;
                for (column, row) in tile.weights.chunks_exact(tile.width).zip(rows.chunks_exact_mut(stride))
                {
                    let mut bits = 0;
                    for (vector, &weights) in column.iter().enumerate() {
                        let positive = zero.lanes_below(weights);
                        between |= positive & weights.lanes_below(bound);
                        bits |= u64::from(positive) << (vector * Lanes::<S, T>::LEN);
                    }
                    row.as_flattened_mut()[tile.first / 64] |=
                        (bits & (u64::MAX >> (64 - tile.units))) << (tile.first % 64);
                }
                between == 0
            });
            if !is_binary {
                return Ok(None);
            }
            progress.check()?;
        }
        Ok(Some(Self { rows, stride }))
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
