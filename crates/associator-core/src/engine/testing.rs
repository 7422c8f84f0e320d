//! Runs one test on any kernel, and adds the measures that no kernel takes.

use super::groups::{count_targets_on, measure_groups};
use super::nearest::{BLOCK, Judge};
use super::schedule::Schedule;
use crate::control::{Cancelled, Progress};
use crate::model::Measure;
use crate::records::TestRow;
use crate::simd::Real;
use crate::trials::Batch;

impl<T: Real> Schedule<'_, T> {
    /// Runs the test numbered `index`, and fills its row of `values`.
    pub(super) fn run_test(
        &mut self,
        index: usize,
        values: &mut [T],
        batch: &mut Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (simulation, shape, epoch) = (self.simulation, self.layout.shape(), self.timeline.stopping.epoch);
        let (test, grouping) = (simulation.test_in(index, self.timeline.phase), simulation.grouping(index));
        let TestRow { measures, mut patterns, outputs, groups, .. } =
            self.layout.test_row(index, values, self.lanes);
        let mut pattern_measures = std::mem::take(&mut self.pattern_measures);
        if let Some(grouping) = grouping.filter(|_| patterns.is_empty()) {
            pattern_measures.resize(groups.len() / grouping.values.len() * grouping.codes.len(), T::zero());
            patterns = &mut pattern_measures;
        }
        let mut hits = Vec::new();
        // Measures of the weights need no answers, but they do need the damage.
        if !(measures.is_empty() && outputs.is_empty()) || shape.nearest || test.damage.is_any() {
            for set in test.candidates.into_iter().chain([test.presentation.set]) {
                batch.refresh(set, test.key.and(epoch));
            }
            let row = TestRow { measures, patterns, outputs, groups: &mut [], listener: None };
            if shape.nearest {
                hits = self.test_with_nearest(index, row, batch, progress)?;
            } else {
                self.kernel.test(index, epoch, &self.timeline.rounding, row, batch, progress)?;
            }
        }
        if let Some(grouping) = grouping {
            let targets_on = || count_targets_on(simulation, &test.presentation, batch);
            measure_groups(&shape.measures, grouping, self.lanes, targets_on, patterns, groups);
        }
        self.pattern_measures = pattern_measures;

        let mut tail = values.split_at_mut(values.len() - shape.tail(index) * self.lanes).1;
        let [whole, by_pattern, by_group] = shape
            .nearest_lengths(index)
            .map(|length| tail.split_off_mut(..length * self.lanes).unwrap_or_default());
        for (lane, value) in whole.iter_mut().enumerate() {
            let sum = hits[lane..].iter().step_by(self.lanes).map(|hit| hit.wide()).sum();
            *value = T::of(Measure::Nearest.over_patterns(sum, hits.len() / self.lanes));
        }
        by_pattern.iter_mut().zip(&hits).for_each(|(value, &hit)| *value = hit);
        if let Some(grouping) = grouping.filter(|_| shape.nearest) {
            measure_groups(&[Measure::Nearest], grouping, self.lanes, Vec::new, &hits, by_group);
        }
        if tail.is_empty() { Ok(()) } else { self.measure_weights(test, tail, batch, progress) }
    }

    /// Has the kernel fill `row`. Returns `[pattern][lane]`: each pattern's value of `nearest`.
    fn test_with_nearest(
        &mut self,
        index: usize,
        row: TestRow<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<Vec<T>, Cancelled> {
        let Self { simulation, cpu, pool, lanes, ref timeline, .. } = *self;
        let (test, epoch, rounding) =
            (simulation.test_in(index, timeline.phase), timeline.stopping.epoch, &timeline.rounding);
        let (judge, cache) = (Judge { cpu, pool, batch, test, rounding }, &mut self.candidates[index]);
        judge.prepare(cache);
        let (count, width) = (simulation.set(&test.presentation).count(), simulation.network.outputs * lanes);
        let mut hits = vec![T::zero(); count * lanes];
        let mut listener = |first: usize, outputs: &[T]| {
            judge.judge(cache, first, outputs, lanes, &mut hits[first * lanes..])
        };
        let TestRow { measures, patterns, mut outputs, groups, .. } = row;
        if lanes == 1 && outputs.is_empty() {
            let row = TestRow { measures, patterns, outputs, groups, listener: Some(&mut listener) };
            self.kernel.test(index, epoch, rounding, row, batch, progress)?;
            return Ok(hits);
        }
        let mut unkept = vec![T::zero(); if outputs.is_empty() { count * width } else { 0 }];
        if outputs.is_empty() {
            outputs = &mut unkept;
        }
        let row = TestRow { measures, patterns, outputs, groups, listener: None };
        self.kernel.test(index, epoch, rounding, row, batch, progress)?;
        let together = BLOCK * pool.size();
        for (first, outputs) in (0..).step_by(together).zip(outputs.chunks(together * width)) {
            listener(first, outputs);
            progress.check()?;
        }
        Ok(hits)
    }
}
