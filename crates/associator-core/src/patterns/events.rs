//! Sparse pairs: each event lists its cues and its outcomes.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::{LabelColumn, Lists, Table};
use crate::simd::Real;

/// Events in the order of their file, or the pairs of any set whose inputs are sparse.
#[derive(Clone, Debug, Default)]
pub struct Events {
    /// Each event's cues. A cue that is listed twice is an input of 2.
    pub cues: Lists,
    /// Each event's outcomes, with none listed twice.
    pub outcomes: Lists,
    /// If there is one, each outcome is the number of a row of this table, and stands for that row's targets. An event's
    /// target is their sum. Otherwise each outcome is an output unit with a target of 1.
    pub vectors: Option<Arc<Table>>,
    /// Each event's frequency. If it is empty, all are 1.
    pub frequencies: Vec<f64>,
    /// The largest squared length `x . x` of any event's input.
    pub longest_square: f64,
    /// The most times that an event lists one cue.
    pub most_repeated_cue: u32,
    /// The events, in order, that have outcomes but none with an output unit. They never count as accurate.
    pub unanswerable: Vec<u32>,
    /// The events, in order, that have any outcome without an output unit, each with a hash of all such outcomes.
    pub incomplete: Vec<(u32, u64)>,
    /// The columns that are kept as text.
    pub label_columns: Vec<LabelColumn>,
}

impl Events {
    /// The hash of an event's outcomes that have no unit, if it has any.
    pub(super) fn missing_outcomes(&self, event: usize) -> Option<u64> {
        let place = self.incomplete.binary_search_by_key(&(event as u32), |&(own, _)| own).ok()?;
        Some(self.incomplete[place].1)
    }

    /// The events, in order, that only their outcomes without a unit tell from one of the `candidates`.
    pub(crate) fn confused_with(&self, candidates: &Self) -> Vec<u32> {
        let units = |events: &Self, event| {
            let mut units = events.outcomes.get(event).to_vec();
            units.sort_unstable();
            units
        };
        let mut alike = HashMap::<_, HashSet<_>>::new();
        for event in (0..candidates.outcomes.count()).filter(|_| !self.incomplete.is_empty()) {
            alike.entry(units(candidates, event)).or_default().insert(candidates.missing_outcomes(event));
        }
        let is_confused = |&&(event, own): &&(u32, u64)| {
            alike
                .get(&units(self, event as usize))
                .is_some_and(|all| all.iter().any(|&other| other != Some(own)))
        };
        self.incomplete.iter().filter(is_confused).map(|&(event, _)| event).collect()
    }

    /// Writes one event into `input` and `target`, which must be all 0.
    pub(super) fn spread<T: Real>(&self, event: usize, input: &mut [T], target: &mut [T]) {
        self.cues.row(event).for_each(|(cue, value)| input[cue] += T::of(value));
        self.add_target(event, 0, target);
    }

    /// Adds one event's targets, from the output numbered `first` on, to `sums`.
    #[inline(always)]
    pub(crate) fn add_target<T: Real>(&self, event: usize, first: usize, sums: &mut [T]) {
        for &outcome in self.outcomes.get(event) {
            if let Some(vectors) = &self.vectors {
                let vector = &vectors.dense(1, outcome as usize)[first..];
                sums.iter_mut().zip(vector).for_each(|(sum, &value)| *sum += T::of(value));
            } else if let Some(sum) = sums.get_mut((outcome as usize).wrapping_sub(first)) {
                *sum += T::one();
            }
        }
    }

    /// Every different target among those of the `vectors`, and perhaps some of them again.
    pub(super) fn targets<'a>(&'a self, vectors: &'a Table) -> impl Iterator<Item = Cow<'a, [f64]>> {
        let mut is_seen = vec![false; vectors.rows()];
        (0..self.outcomes.count()).filter_map(move |event| match *self.outcomes.get(event) {
            [row] => (!std::mem::replace(&mut is_seen[row as usize], true))
                .then(|| vectors.dense(1, row as usize).into()),
            _ => {
                let mut sums = vec![0.0; vectors.outputs];
                self.add_target(event, 0, &mut sums);
                Some(sums.into())
            }
        })
    }

    /// `x . x` of one event, without any bias unit.
    pub(crate) fn square(&self, event: usize) -> f64 {
        self.weighted_square(event, |_| 1.0)
    }

    /// The same, with each cue's term multiplied by its `factor`.
    pub(crate) fn weighted_square(&self, event: usize, factor: impl Fn(usize) -> f64) -> f64 {
        let cues = self.cues.get(event);
        let times = |cue: usize| {
            if self.most_repeated_cue > 1 {
                cues.iter().filter(|&&other| other as usize == cue).count()
            } else {
                1
            }
        };
        self.cues.row(event).map(|(cue, value)| times(cue) as f64 * value * value * factor(cue)).sum()
    }

    /// The bytes that it holds, apart from any vectors.
    pub fn memory(&self) -> usize {
        self.cues.memory()
            + self.outcomes.memory()
            + 8 * self.frequencies.len()
            + 4 * self.unanswerable.len()
            + 16 * self.incomplete.len()
    }
}
