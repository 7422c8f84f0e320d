//! Divides a set's pairs among the replicas, by its `replica_column` or by the first axis of its arrays.

use std::collections::HashMap;
use std::sync::Arc;

use associator_core::patterns::{LabelColumn, PatternSet, Source};

use super::groups::label_column;
use crate::Result;
use crate::error::refuse;
use crate::experiment::SetSettings;
use crate::formats::{array, case_clash};
use crate::wording::{count, excerpt};

/// The replicas that an experiment's data have.
#[derive(Clone, Debug)]
pub(crate) struct ReplicaLabels {
    /// The set that had them first, and so decides their order.
    pub set: String,
    pub labels: Vec<String>,
    /// Whether they are more than the numbers along an axis.
    pub are_named: bool,
}

/// The sets that have been divided. All of them have the same replicas.
#[derive(Default)]
pub(super) struct ReplicaSets {
    pub replicas: Option<ReplicaLabels>,
    built: HashMap<*const PatternSet, Arc<PatternSet>>,
}

/// Whether the set gives each replica pairs of its own.
pub(super) fn has_replicas(set: &PatternSet, settings: &SetSettings) -> bool {
    settings.replica_column.is_some()
        || matches!(set.source(), Source::Table { table, .. } if array::replica_axis(table).is_some())
}

impl ReplicaSets {
    /// The `set` called `name` with each replica's own pairs, or as it is if it has none.
    pub fn of(
        &mut self,
        set: &Arc<PatternSet>,
        name: &str,
        settings: &SetSettings,
    ) -> Result<Arc<PatternSet>> {
        if !has_replicas(set, settings) {
            return Ok(set.clone());
        }
        if !self.built.contains_key(&Arc::as_ptr(set)) {
            let pairs = self
                .divide(set, name, settings)
                .map_err(|error| error.at(format_args!("patterns.{name}")))?;
            self.built.insert(Arc::as_ptr(set), PatternSet::by_replica(set.clone(), pairs).into());
        }
        Ok(self.built[&Arc::as_ptr(set)].clone())
    }

    /// Each replica's pairs.
    fn divide(&mut self, set: &PatternSet, name: &str, settings: &SetSettings) -> Result<Vec<Vec<u32>>> {
        if set.is_centred() {
            refuse!(
                "each replica has its own pairs, so `center` cannot be used in this set or in training; centre the values beforehand"
            );
        }
        let column = match (&settings.replica_column, set.source()) {
            (Some(wanted), Source::Table { table, .. }) => {
                label_column(set.label_columns(), wanted, || table.names.iter().cloned())
            }
            (Some(wanted), _) => label_column(set.label_columns(), wanted, std::iter::empty),
            (None, _) => set.label_columns().first().map(std::borrow::Cow::Borrowed),
        };
        let Some(LabelColumn { header, values, codes }) = column.as_deref() else {
            refuse!("replica_column: the pairs have no such column")
        };
        let (mut pairs, mut order) = (vec![Vec::new(); values.len()], Vec::new());
        for pair in 0..set.count() {
            let code = codes[set.row(pair)] as usize;
            order.extend(pairs[code].is_empty().then_some(code));
            pairs[code].push(pair as u32);
        }
        let labels = Vec::from_iter(order.iter().map(|&code| values[code].clone()));
        if labels.iter().any(String::is_empty) {
            refuse!(
                "replica_column: the column `{}` has an empty cell; give every row its replica",
                excerpt(header)
            );
        }
        if let Some([first, second]) = case_clash(&labels).filter(|_| settings.match_case != Some(true)) {
            refuse!(
                "replica_column: the column `{}` has both `{}` and `{}`; spell them alike, or give the set `match_case = true`",
                excerpt(header),
                excerpt(first),
                excerpt(second)
            );
        }
        if let Some(&code) =
            order.iter().find(|&&code| pairs[code].iter().all(|&pair| set.frequency(pair as usize) == 0.0))
        {
            refuse!(
                "every pair of the replica `{}` has a frequency of 0; leave it out with `where_not`",
                excerpt(&values[code])
            );
        }
        let are_named = settings.replica_column.is_some()
            || (0..).zip(&labels).any(|(number, label): (u32, _)| *label != number.to_string());
        let first =
            self.replicas.get_or_insert_with(|| ReplicaLabels { set: name.into(), labels, are_named });
        let mut own: HashMap<&String, _> =
            values.iter().zip(pairs).filter(|(_, pairs)| !pairs.is_empty()).collect();
        let other =
            if first.set == name { "another condition".into() } else { format!("the set `{}`", first.set) };
        let replicas = [own.len(), first.labels.len()].map(|replicas| count(replicas as u64, "replica"));
        let matched: Result<_, &String> =
            first.labels.iter().map(|label| own.remove(label).ok_or(label)).collect();
        match (matched, order.iter().map(|&code| &values[code]).find(|label| own.contains_key(label))) {
            (Ok(pairs), None) => Ok(pairs),
            (Err(label), _) | (_, Some(label)) => refuse!(
                "it has {} and {other} has {}, and only one of the two has `{}`; all need the same replicas",
                replicas[0],
                replicas[1],
                excerpt(label)
            ),
        }
    }
}
