//! A test's measures over each group of its patterns.

use crate::model::Measure;
use crate::patterns::LabelColumn;
use crate::simd::Real;

/// Fills `groups`, which is `[measure][group][lane]`, from `patterns`, which is `[measure][pattern][lane]`.
pub(super) fn measure_groups<T: Real>(
    measures: &[Measure],
    grouping: &LabelColumn,
    lanes: usize,
    patterns: &[T],
    groups: &mut [T],
) {
    let mut counts = vec![0; grouping.values.len()];
    grouping.codes.iter().for_each(|&group| counts[group as usize] += 1);
    let mut sums = vec![0.0; counts.len() * lanes];
    let rows = patterns.chunks_exact(grouping.codes.len() * lanes).zip(groups.chunks_exact_mut(sums.len()));
    for (measure, (patterns, groups)) in measures.iter().filter(|measure| measure.is_per_pattern()).zip(rows)
    {
        sums.fill(0.0);
        for (values, &group) in patterns.chunks_exact(lanes).zip(&grouping.codes) {
            let own = &mut sums[group as usize * lanes..];
            own.iter_mut().zip(values).for_each(|(sum, value)| *sum += value.wide());
        }
        for (place, (value, &sum)) in groups.iter_mut().zip(&sums).enumerate() {
            *value = T::of(measure.over_patterns(sum, counts[place / lanes])).recordable();
        }
    }
}
