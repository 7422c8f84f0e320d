//! The groups that a test's `by` divides its pairs into.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use associator_core::patterns::{LabelColumn, PatternSet};

use crate::Result;
use crate::error::refuse;
use crate::experiment::{ModelSettings, named_set};
use crate::formats::{LabelGatherer, folded};
use crate::wording::excerpt;

/// For each set, the columns that tests group it or its distortions by.
pub(super) fn group_columns(model: &ModelSettings) -> Vec<Vec<String>> {
    let mut columns = vec![Vec::new(); model.sets.len()];
    for (_, test) in &model.tests {
        let Some(column) = &test.by else { continue };
        let first = named_set(model, test.patterns.as_deref()).ok();
        let prototypes = |&set: &usize| named_set(model, Some(model.sets[set].1.of.as_deref()?)).ok();
        let root = std::iter::successors(first, prototypes).take(model.sets.len()).last();
        if let Some(columns) = root.map(|root| &mut columns[root]).filter(|columns| !columns.contains(column))
        {
            columns.push(column.clone());
        }
    }
    columns
}

/// The one of `columns` that is called `wanted`. The column `name` is the rows' `names`, unless there is another.
pub(super) fn label_column<'a, Names: Iterator<Item = String>>(
    columns: &'a [LabelColumn],
    wanted: &str,
    names: impl FnOnce() -> Names,
) -> Option<Cow<'a, LabelColumn>> {
    let exact = columns.iter().find(|column| column.header == wanted);
    let found = exact.or_else(|| columns.iter().find(|column| folded(&column.header) == folded(wanted)));
    found.map(Cow::Borrowed).or_else(|| {
        let mut gatherer = LabelGatherer::default();
        (wanted == "name").then(names)?.for_each(|name| gatherer.push(&name));
        Some(Cow::Owned(gatherer.column))
    })
}

/// The groups of every test. They are numbered as they first appear in any condition, so that all share one axis.
#[derive(Default)]
pub(super) struct Groupings {
    /// By the test's place.
    names: HashMap<usize, LabelGatherer>,
    built: HashMap<(usize, *const PatternSet, String), Arc<LabelColumn>>,
}

impl Groupings {
    /// The group of each pair of `set` in the test numbered `test`.
    pub fn of(&mut self, test: usize, set: &Arc<PatternSet>, wanted: &str) -> Result<Arc<LabelColumn>> {
        let key = (test, Arc::as_ptr(set), wanted.to_owned());
        if let Some(grouping) = self.built.get(&key) {
            return Ok(grouping.clone());
        }
        let Some(column) =
            label_column(set.label_columns(), wanted, || (0..set.count()).map(|pair| set.name(pair)))
        else {
            refuse!(
                "the set has no column `{}`; only tables have columns, and any set has `name`",
                excerpt(wanted)
            )
        };
        let row = |pair| if matches!(column, Cow::Owned(_)) { pair } else { set.row(pair) };
        let names = self.names.entry(test).or_default();
        (0..set.count()).for_each(|pair| names.push(column.value(row(pair))));
        let codes = std::mem::take(&mut names.column.codes);
        let grouping = LabelColumn { header: wanted.into(), values: names.column.values.clone(), codes };
        Ok(self.built.entry(key).or_insert(grouping.into()).clone())
    }
}
