//! Sparse pairs: each event lists its cues and its outcomes.

use super::LabelColumn;
use crate::simd::Real;

/// Lists of unit numbers, end to end.
#[derive(Clone, Debug, Default)]
pub struct Lists {
    pub(crate) units: Vec<u32>,
    pub(crate) ends: Vec<usize>,
}

impl Lists {
    /// Adds `unit` to the open list.
    #[inline]
    pub fn push(&mut self, unit: u32) {
        self.units.push(unit);
    }

    /// Adds `units` to the list that is open, and begins the next.
    #[inline]
    pub fn close_with(&mut self, units: &[u32]) {
        self.units.extend(units);
        self.ends.push(self.units.len());
    }

    /// The number of closed lists.
    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// Replaces each unit by its entry in `numbers`.
    pub fn renumber(&mut self, numbers: &[u32]) {
        self.units.iter_mut().for_each(|unit| *unit = numbers[*unit as usize]);
    }

    /// The total number of entries in all lists.
    pub fn entries(&self) -> usize {
        self.units.len()
    }

    #[inline]
    pub(crate) fn get(&self, list: usize) -> &[u32] {
        &self.units[list.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[list]]
    }

    pub(crate) fn clear(&mut self) {
        self.units.clear();
        self.ends.clear();
    }
}

/// Events in the order of their file.
#[derive(Clone, Debug, Default)]
pub struct Events {
    /// Each event's cues. A cue that is listed twice is an input of 2.
    pub cues: Lists,
    /// Each event's outcomes, with none listed twice.
    pub outcomes: Lists,
    /// Each event's number of trials in a training epoch. If it is empty, each event has one.
    pub repeats: Vec<u32>,
    /// The largest squared length `x . x` of any event's input.
    pub longest_square: f64,
    /// The most times that an event lists one cue.
    pub most_repeated_cue: u32,
    /// The events, in order, that have outcomes but none with an output unit. They never count as accurate.
    pub unanswerable: Vec<u32>,
    /// The columns that are kept as text.
    pub label_columns: Vec<LabelColumn>,
}

impl Events {
    /// Writes one event into `input` and `target`, which must be all 0.
    pub(super) fn spread<T: Real>(&self, event: usize, input: &mut [T], target: &mut [T]) {
        self.cues.get(event).iter().for_each(|&cue| input[cue as usize] += T::one());
        self.outcomes.get(event).iter().for_each(|&outcome| target[outcome as usize] = T::one());
    }

    /// `x . x` of one event, without any bias unit.
    pub(crate) fn square(&self, event: usize) -> f64 {
        self.weighted_square(event, |_| 1.0)
    }

    /// The same, with each cue's term multiplied by its `factor`.
    pub(crate) fn weighted_square(&self, event: usize, factor: impl Fn(usize) -> f64) -> f64 {
        let cues = self.cues.get(event);
        let times = |cue: &u32| {
            if self.most_repeated_cue > 1 { cues.iter().filter(|&other| other == cue).count() } else { 1 }
        };
        cues.iter().map(|cue| times(cue) as f64 * factor(*cue as usize)).sum()
    }

    /// The bytes that it holds.
    pub fn memory(&self) -> usize {
        4 * (self.cues.entries() + self.outcomes.entries() + self.repeats.len() + self.unanswerable.len())
            + 16 * self.cues.count()
    }
}
