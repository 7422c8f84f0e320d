//! Pairs that the user gave.

use std::borrow::Cow;
use std::sync::Arc;

use super::unit::UnitSummary;
use super::{Coding, Events, LabelColumn, Lists};

/// Named pairs of input and target patterns. The inputs are *side* 0, and the targets side 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// One name for each pair.
    pub names: Vec<String>,
    /// The number of input units.
    pub inputs: usize,
    /// The number of output units.
    pub outputs: usize,
    /// `[pair][unit]`, the inputs and then the targets. A side that is in `lists` is left out.
    pub values: Vec<f64>,
    /// The inputs and the targets, if they are kept sparse.
    pub lists: [Option<Lists>; 2],
    /// One label for each unit, the inputs and then the outputs. It is empty if the units have no labels.
    pub labels: Vec<String>,
    /// Each pair's frequency. If it is empty, all are 1.
    pub frequencies: Vec<f64>,
    /// The columns that are kept as text.
    pub label_columns: Vec<LabelColumn>,
    /// The headers of the columns that have a unit for each of their values.
    pub categorical: Vec<String>,
}

impl Table {
    /// The number of units on one side.
    pub fn units(&self, side: usize) -> usize {
        [self.inputs, self.outputs][side]
    }

    /// How many of a row's `values` belong to each side.
    #[inline]
    pub(crate) fn widths(&self) -> [usize; 2] {
        [0, 1].map(|side| if self.lists[side].is_some() { 0 } else { self.units(side) })
    }

    /// The number of pairs.
    pub fn rows(&self) -> usize {
        let listed = self.lists.iter().flatten().next().map(Lists::count);
        listed.or(self.values.len().checked_div(self.inputs + self.outputs)).unwrap_or(0)
    }

    /// One side of a row, or nothing if that side is sparse.
    #[inline]
    pub fn dense(&self, side: usize, row: usize) -> &[f64] {
        let widths = self.widths();
        &self.values[row * (widths[0] + widths[1]) + side * widths[0]..][..widths[side]]
    }

    /// The units of one side of a row, with their values. Some or all of the zeros may be left out.
    pub fn entries(&self, side: usize, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let listed = self.lists[side].iter().flat_map(move |lists| lists.row(row));
        self.dense(side, row).iter().copied().enumerate().chain(listed)
    }

    /// One side of a row, with every value written out.
    pub fn whole(&self, side: usize, row: usize) -> Cow<'_, [f64]> {
        let Some(lists) = &self.lists[side] else { return self.dense(side, row).into() };
        let mut values = vec![0.0; self.units(side)];
        lists.row(row).for_each(|(unit, value)| values[unit] = value);
        values.into()
    }

    /// The same inputs, each as its own target.
    pub fn autoassociated(&self) -> Self {
        let labels = self.labels.get(..self.inputs).unwrap_or_default();
        Self {
            outputs: self.inputs,
            values: (0..self.rows()).flat_map(|row| [self.dense(0, row); 2]).flatten().copied().collect(),
            lists: [0, 0].map(|side| self.lists[side].clone()),
            labels: [labels, labels].concat(),
            ..self.clone()
        }
    }

    /// The frequencies, if all are whole numbers.
    pub fn whole_frequencies(&self) -> Option<Vec<u32>> {
        self.frequencies
            .iter()
            .map(|&frequency| (frequency.fract() == 0.0).then_some(frequency as u32))
            .collect()
    }

    /// The bytes that it holds.
    pub fn memory(&self) -> usize {
        8 * self.values.len()
            + self.lists.iter().flatten().map(Lists::memory).sum::<usize>()
            + 48 * self.names.len()
    }

    /// Summarises every unit over some `rows`.
    pub(super) fn summaries(&self, rows: impl Iterator<Item = usize> + Clone) -> Vec<UnitSummary> {
        let side = |side: usize| match &self.lists[side] {
            Some(lists) => UnitSummary::of_lists(rows.clone().map(|row| lists.row(row)), self.units(side)),
            None => UnitSummary::of_columns(rows.clone().map(|row| self.dense(side, row)), self.units(side)),
        };
        let mut units = [side(0), side(1)].concat();
        // Whether flipping swaps 0 and 1 is a matter of the whole table.
        let is_binary_row = |row| self.entries(0, row).all(|(_, value)| value == 0.0 || value == 1.0);
        let is_binary = units[..self.inputs].iter().all(|unit| unit.is_in(Coding::Binary))
            && (rows.count() == self.rows() || (0..self.rows()).all(is_binary_row));
        units.iter_mut().for_each(|unit| unit.mirror = f64::from(is_binary));
        units
    }

    /// The mean number of inputs that are not 0 in some `rows`, if the inputs are sparse or it is at most `most`.
    pub(super) fn active_inputs(&self, rows: &[(usize, f64)], most: f64) -> Option<f64> {
        let total = rows.iter().try_fold(0.0, |total, &(row, _)| {
            let listed = self.lists[0].as_ref().map_or(0, |lists| lists.span(row).len());
            let total =
                total + (listed + self.dense(0, row).iter().filter(|&&value| value != 0.0).count()) as f64;
            (self.lists[0].is_some() || total <= most * rows.len() as f64).then_some(total)
        });
        Some(total? / rows.len() as f64)
    }

    /// Some `rows` as events. With `lists_targets`, which needs targets of 0 and 1, they have no vectors.
    pub(super) fn events(self: &Arc<Self>, rows: &[(usize, f64)], lists_targets: bool) -> Events {
        let side = |side| Lists::of_rows(rows.iter().map(|&(row, _)| self.entries(side, row)));
        if lists_targets {
            return Events { cues: side(0), outcomes: side(1), ..Events::default() };
        }
        let mut vectors = self.clone();
        if self.lists[1].is_some() {
            let values = (0..self.rows()).flat_map(|row| self.whole(1, row).into_owned()).collect();
            vectors = Self { outputs: self.outputs, values, ..Self::default() }.into();
        }
        let outcomes = Lists::of_rows(rows.iter().map(|&(row, _)| [(row, 1.0)]));
        Events { cues: side(0), outcomes, vectors: Some(vectors), ..Events::default() }
    }
}
