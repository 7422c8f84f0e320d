//! Sparse rows: for each, the units that are not 0.

use std::ops::Range;

/// Lists of unit numbers, end to end, perhaps with a value for each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lists {
    pub(crate) units: Vec<u32>,
    pub(crate) ends: Vec<usize>,
    /// One for each of the units. If it is empty, all are 1.
    pub(crate) values: Vec<f64>,
}

impl Lists {
    /// Lists each of `rows`, which gives units with their values. Values of 0 are left out.
    pub fn of_rows<Row: IntoIterator<Item = (usize, f64)>>(rows: impl IntoIterator<Item = Row>) -> Self {
        let mut lists = Self::default();
        for row in rows {
            for (unit, value) in row.into_iter().filter(|&(_, value)| value != 0.0) {
                lists.units.push(unit as u32);
                lists.values.push(value);
            }
            lists.close_with(&[]);
        }
        if lists.values.iter().all(|&value| value == 1.0) {
            lists.values = Vec::new();
        }
        lists
    }

    /// The units of one list, each with its value.
    #[inline]
    pub fn row(&self, list: usize) -> impl Iterator<Item = (usize, f64)> + Clone {
        let value = |place: usize| self.values.get(place).copied().unwrap_or(1.0);
        self.span(list).map(move |place| (self.units[place] as usize, value(place)))
    }

    /// For each of this many `units`, the lists that have it.
    pub(crate) fn transposed(&self, units: usize) -> Self {
        let mut rows = vec![Vec::new(); units];
        for list in 0..self.count() {
            self.row(list).for_each(|(unit, value)| rows[unit].push((list, value)));
        }
        Self::of_rows(rows)
    }

    /// Where each list ends, the units of all lists, and their values unless all are 1.
    pub fn parts(&self) -> (&[usize], &[u32], &[f64]) {
        (&self.ends, &self.units, &self.values)
    }

    /// The bytes that it holds.
    pub fn memory(&self) -> usize {
        4 * self.units.len() + 8 * (self.ends.len() + self.values.len())
    }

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
        &self.units[self.span(list)]
    }

    /// The places of one list's entries.
    #[inline]
    pub(crate) fn span(&self, list: usize) -> Range<usize> {
        list.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[list]
    }

    pub(crate) fn clear(&mut self) {
        self.units.clear();
        self.ends.clear();
        self.values.clear();
    }
}
