//! A test's measures over each group of its patterns.

use crate::model::{Measure, Presentation, Rounding, Simulation};
use crate::patterns::LabelColumn;
use crate::simd::Real;
use crate::trials::Batch;

/// For each pair of a set that has groups, how many of its targets are on and how many are off. Only given pairs have
/// groups, so it is the same in every replica.
pub(super) fn count_targets_on<T: Real>(
    simulation: &Simulation,
    presentation: &Presentation,
    batch: &Batch<T>,
) -> Vec<[f64; 2]> {
    let (set, cuts, mut targets) = (
        simulation.set(presentation),
        simulation.cuts(presentation, Rounding::default()),
        vec![0.0; simulation.network.outputs],
    );
    let count = |pair| {
        batch.sets[presentation.set].read_target(set, 0, pair, &mut targets);
        let shifts = cuts.target_shifts.iter().chain(std::iter::repeat(&0.0));
        let on = targets
            .iter()
            .zip(shifts)
            .filter(|&(target, shift)| target * presentation.target + shift > cuts.target)
            .count();
        [on, targets.len() - on].map(|count| count as f64)
    };
    (0..set.count()).map(count).collect()
}

/// Fills `groups`, which is `[measure][group][lane]`, from `patterns`, which is `[measure][pattern][lane]`.
pub(super) fn measure_groups<T: Real>(
    measures: &[Measure],
    grouping: &LabelColumn,
    lanes: usize,
    targets_on: impl Fn() -> Vec<[f64; 2]>,
    patterns: &[T],
    groups: &mut [T],
) {
    let mut counts = vec![0.0; grouping.values.len()];
    let mut sums = vec![0.0; counts.len() * lanes];
    let rows = patterns.chunks_exact(grouping.codes.len() * lanes).zip(groups.chunks_exact_mut(sums.len()));
    for (measure, (patterns, groups)) in measures.iter().filter(|measure| measure.is_per_pattern()).zip(rows)
    {
        // Misses and false alarms are shares of the group's targets, so a pattern counts by how many of them it has.
        let side = [Measure::Misses, Measure::FalseAlarms].iter().position(|own| own == measure);
        let targets = side.map(|side| (targets_on(), side));
        sums.fill(0.0);
        counts.fill(0.0);
        for (pattern, (values, &group)) in patterns.chunks_exact(lanes).zip(&grouping.codes).enumerate() {
            let weight = targets.as_ref().map_or(1.0, |(targets, side)| targets[pattern][*side]);
            let own = &mut sums[group as usize * lanes..];
            own.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value.wide());
            counts[group as usize] += weight;
        }
        if side.is_some() {
            grouping.codes.iter().for_each(|&group| counts[group as usize] = counts[group as usize].max(1.0));
        }
        for (place, (value, &sum)) in groups.iter_mut().zip(&sums).enumerate() {
            *value = T::of(measure.over_patterns(sum, counts[place / lanes] as usize)).recordable();
        }
    }
}
