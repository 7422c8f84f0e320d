//! The measure `nearest`: whether each output is most like its own target. Outputs are judged a block at a time.

use crate::control::{ThreadPool, share};
use crate::kernel::nearest::{self, Candidates, Query, standardise};
use crate::model::{Rounding, Test};
use crate::simd::{Cpu, Real, dispatch, dot};
use crate::trials::Batch;

/// The most outputs that go through the candidates together.
pub(super) const BLOCK: usize = 256;
/// Correlations that differ by less than this are a tie, however exact the outputs are.
const LEAST_DIFFERENCE: f64 = 1e-12;

/// A test's candidates, which are kept for as long as they stay the same.
#[derive(Default)]
pub(super) struct CandidateCache {
    /// The test's set, the candidates' set, and the serial of the batch unless they are shared.
    key: Option<(usize, usize, u64)>,
    /// One for each lane, or one for all.
    lanes: Vec<Box<dyn Candidates>>,
    /// The test's patterns, in order, that no output can tell from another candidate.
    confused: Vec<u32>,
}

/// Judges the outputs of one test.
pub(super) struct Judge<'a, 'b, T> {
    pub cpu: Cpu,
    pub pool: &'a dyn ThreadPool,
    pub batch: &'a Batch<'b, T>,
    pub test: &'a Test,
    /// For each of the batch's conditions.
    pub rounding: &'a [Rounding],
}

impl<T: Real> Judge<'_, '_, T> {
    /// The numbers of the test's set and of the candidates' set.
    fn sets(&self) -> [usize; 2] {
        [self.test.presentation.set, self.test.candidates.unwrap_or(self.test.presentation.set)]
    }

    /// Fills `values` with a target of the set numbered `index`, centred as the test's own targets are.
    fn read_target(&self, index: usize, lane: usize, pair: usize, values: &mut [f64]) {
        let sets = &self.batch.conditions[0].sets;
        self.batch.sets[index].read_target(&sets[index], lane, pair, values);
        if index != self.test.presentation.set {
            values.iter_mut().zip(sets[index].target_means()).for_each(|(value, mean)| *value += mean);
            let means = sets[self.test.presentation.set].target_means();
            values.iter_mut().zip(means).for_each(|(value, mean)| *value -= mean);
        }
    }

    /// Brings `cache` up to date.
    pub fn prepare(&self, cache: &mut CandidateCache) {
        let ([own, index], sets) = (self.sets(), &self.batch.conditions[0].sets);
        let set = &sets[index];
        let key = Some((own, index, if set.is_shared() { 0 } else { self.batch.serial }));
        if std::mem::replace(&mut cache.key, key) == key && !set.is_fresh() {
            return;
        }
        let events = sets[own].events().zip(set.events());
        cache.confused = events.map(|(own, candidates)| own.confused_with(candidates)).unwrap_or_default();
        let lists = self.batch.sets[index].only_lists(set).filter(|_| sets[own].target_means().is_empty());
        let of_lane = |lane| match lists.filter(|events| events.vectors.is_none()) {
            Some(events) => nearest::of_lists(&events.outcomes, set.outputs()),
            None => nearest::of_vectors(self.cpu, set.count(), set.outputs(), &|pair, values| {
                self.read_target(index, lane, pair, values)
            }),
        };
        cache.lanes = (0..if set.is_shared() { 1 } else { self.batch.live }).map(of_lane).collect();
    }

    /// Fills `hits`, which is `[pattern][lane]`, from `outputs`, which is `[pattern][output][lane]`. Both begin with the
    /// pattern numbered `first`.
    pub fn judge(&self, cache: &CandidateCache, first: usize, outputs: &[T], lanes: usize, hits: &mut [T]) {
        let width = self.batch.conditions[0].network.outputs * lanes;
        let together = (outputs.len() / width).div_ceil(self.pool.size()).clamp(1, BLOCK);
        let blocks = (first..)
            .step_by(together)
            .zip(outputs.chunks(together * width))
            .zip(hits.chunks_mut(together * lanes));
        share(self.pool, blocks, &mut vec![(); self.pool.size()], |((first, outputs), hits), ()| {
            for lane in 0..self.batch.live {
                let mut own =
                    Vec::from_iter(outputs[lane..].iter().step_by(lanes).map(|output| output.wide()));
                let verdicts =
                    self.judge_lane(&*cache.lanes[lane.min(cache.lanes.len() - 1)], lane, first, &mut own);
                for ((pattern, hit), verdict) in
                    (first as u32..).zip(hits[lane..].iter_mut().step_by(lanes)).zip(verdicts)
                {
                    *hit = T::of(verdict * f64::from(cache.confused.binary_search(&pattern).is_err()));
                }
            }
        });
    }

    /// For each of one lane's `outputs`, 1 if its own target is nearest, NaN if it is not finite, and otherwise 0.
    fn judge_lane(
        &self,
        candidates: &dyn Candidates,
        lane: usize,
        first: usize,
        outputs: &mut [f64],
    ) -> Vec<f64> {
        let (simulation, [own, others]) = (self.batch.condition(lane), self.sets());
        let units = simulation.network.outputs;
        let cuts = simulation.cuts(&self.test.presentation, self.rounding[lane.min(self.rounding.len() - 1)]);
        let rounding = 2.0 * cuts.least_length / (units as f64).sqrt();
        let (mut target, mut other) = (vec![0.0; units], vec![0.0; units]);
        let (mut verdicts, mut queries, mut patterns) = (Vec::new(), Vec::new(), Vec::new());
        dispatch!(self.cpu, simd => {
            for (pattern, output) in outputs.chunks_exact_mut(units).enumerate() {
                verdicts.push(if output.iter().fold(true, |all, value| all & value.is_finite()) { 0.0 } else { f64::NAN });
                self.read_target(own, lane, first + pattern, &mut target);
                // A vector whose values are all the same has no correlation with anything.
                let length = standardise(simd, output).filter(|&length| length > cuts.least_length);
                if let Some(length) = length.filter(|_| standardise(simd, &mut target).is_some()) {
                    let floor = dot(simd, output, &target) - LEAST_DIFFERENCE - rounding / length;
                    queries.push(Query { output, floor });
                    patterns.push(pattern);
                    verdicts[pattern] = 1.0;
                }
            }
        });
        candidates.search(&queries, &mut |query, pair| {
            self.read_target(own, lane, first + patterns[query], &mut target);
            self.read_target(others, lane, pair, &mut other);
            let is_rival = !are_same::<T>(&target, &other) && dispatch!(self.cpu, simd => {
                standardise(simd, &mut other).is_some() && dot(simd, queries[query].output, &other) >= queries[query].floor
            });
            verdicts[patterns[query]] = f64::from(!is_rival);
            is_rival
        });
        verdicts
    }
}

/// Whether two targets differ only by the rounding of `T`, as sums in another order do.
fn are_same<T: Real>(first: &[f64], second: &[f64]) -> bool {
    first == second || {
        let allowed = 8.0 * T::epsilon().wide() * first.iter().fold(0.0, |most, value| value.abs().max(most));
        first.iter().zip(second).all(|(first, second)| (first - second).abs() <= allowed)
    }
}
