//! Sparse pairs: each event lists its cues and its outcomes.

use super::LabelColumn;

/// Lists of unit numbers, end to end.
#[derive(Clone, Debug, Default)]
pub struct Lists {
    pub(crate) units: Vec<u32>,
    pub(crate) ends: Vec<usize>,
}

impl Lists {
    /// Adds to the list that is open.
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

    /// The lists that are closed.
    pub fn count(&self) -> usize {
        self.ends.len()
    }

    /// Replaces each unit by its entry in `numbers`.
    pub fn renumber(&mut self, numbers: &[u32]) {
        self.units.iter_mut().for_each(|unit| *unit = numbers[*unit as usize]);
    }

    /// The entries in all lists.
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
    /// For each event. A cue that is listed twice is an input of 2.
    pub cues: Lists,
    /// For each event, each at most once.
    pub outcomes: Lists,
    /// Each event's trials in a training epoch; or none, which means one each.
    pub repeats: Vec<u32>,
    /// The largest `x . x`.
    pub longest_square: f64,
    /// The most times that an event lists one cue.
    pub most_repeated_cue: u32,
    /// In order, the events that have outcomes but none with a unit. No answer to them is accurate.
    pub unanswerable: Vec<u32>,
    /// The columns that are kept as text.
    pub label_columns: Vec<LabelColumn>,
}

impl Events {
    /// The bytes that it holds.
    pub fn memory(&self) -> usize {
        4 * (self.cues.entries() + self.outcomes.entries() + self.repeats.len() + self.unanswerable.len())
            + 16 * self.cues.count()
    }
}
