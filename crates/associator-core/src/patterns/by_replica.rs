//! Sets in which each replica has pairs of its own, such as a participant's trials.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::frequency::Showings;
use super::{Events, Lists, PatternSet, Source};

/// Given pairs, divided among the replicas.
#[derive(Debug)]
pub struct ByReplica {
    /// The pairs of all replicas together.
    pub(super) pooled: Arc<PatternSet>,
    /// `[replica]`: the numbers of its pairs among those.
    pub(super) pairs: Vec<Vec<u32>>,
    /// The replica that has the most trials.
    longest: u64,
    /// Whether the replicas differ only in the values of their pairs.
    is_even: bool,
}

impl PatternSet {
    /// A table or events that are not centred, with `pairs[replica]` listing each replica's own.
    ///
    /// The set has as many pairs and trials as the replica that has most, and what is known of its values holds for all.
    pub fn by_replica(pooled: Arc<Self>, pairs: Vec<Vec<u32>>) -> Self {
        let trials = |own: &Vec<u32>| match pooled.showings {
            Showings::Once => own.len(),
            Showings::Listed(_) => {
                own.iter().map(|&pair| pooled.frequency(pair as usize).ceil() as usize).sum()
            }
            Showings::Drawn { .. } => pooled.trials,
        };
        let (trials, longest) = pairs.iter().map(trials).zip(0..).max().unwrap_or_default();
        let count = pairs.iter().map(Vec::len).max().unwrap_or(0);
        let is_even = matches!(pooled.showings, Showings::Once)
            && pooled.events().is_none_or(|events| events.incomplete.is_empty())
            && pairs.iter().all(|own| own.len() == count);
        let source = Source::ByReplica(ByReplica { pooled: pooled.clone(), pairs, longest, is_even }.into());
        Self { trials, ..pooled.with_source(source, count) }
    }

    /// A set of `count` other pairs, of which all that is known of this set's values is true.
    fn with_source(&self, source: Source, count: usize) -> Self {
        let mut options = self.options;
        options.shared = !matches!(source, Source::ByReplica(_));
        Self {
            source,
            count,
            options,
            trials: count,
            showings: Showings::Once,
            lists: OnceLock::new(),
            units: self.units.clone(),
            offsets: Vec::new(),
            ..*self
        }
    }

    fn division(&self) -> Option<&ByReplica> {
        if let Source::ByReplica(division) = &self.source { Some(division) } else { None }
    }

    /// The pairs of all replicas together if each has its own, and otherwise the set itself.
    pub fn pooled(&self) -> &Self {
        self.division().map_or(self, |division| &division.pooled)
    }

    /// The numbers of a replica's own pairs in the [pooled](Self::pooled) set, if each replica has its own.
    pub(crate) fn own_pairs(&self, replica: u64) -> Option<&[u32]> {
        Some(&self.division()?.pairs[replica as usize])
    }

    /// The replica that has the most trials, if each has pairs of its own.
    pub fn longest_replica(&self) -> Option<u64> {
        Some(self.division()?.longest)
    }

    /// Whether replicas differ in their numbers of pairs or trials, or in anything else but the pairs' values.
    pub fn is_uneven(&self) -> bool {
        self.division().is_some_and(|division| !division.is_even)
    }

    /// A replica's own pairs as an ordinary set if it has any, and otherwise the set itself.
    pub fn of_replica(&self, replica: u64) -> Cow<'_, Self> {
        let Some(pairs) = self.own_pairs(replica) else { return Cow::Borrowed(self) };
        let pooled = self.pooled();
        let source = match &pooled.source {
            Source::Table { table, rows } => Source::Table {
                table: table.clone(),
                rows: pairs.iter().map(|&pair| rows[pair as usize]).collect(),
            },
            Source::Events { events, labels } => {
                Source::Events { events: events.among(pairs).into(), labels: labels.clone() }
            }
            _ => unreachable!("only given pairs are divided"),
        };
        let mut own = self.with_source(source, pairs.len());
        own.list_trials();
        Cow::Owned(if pooled.draw_bounds().is_empty() { own } else { own.sampled(pooled.trials) })
    }
}

impl Events {
    /// The `chosen` events alone, without their label columns.
    fn among(&self, chosen: &[u32]) -> Self {
        let lists = |all: &Lists| Lists::of_rows(chosen.iter().map(|&event| all.row(event as usize)));
        Self {
            cues: lists(&self.cues),
            outcomes: lists(&self.outcomes),
            vectors: self.vectors.clone(),
            frequencies: chosen
                .iter()
                .filter_map(|&event| self.frequencies.get(event as usize))
                .copied()
                .collect(),
            unanswerable: (0..)
                .zip(chosen)
                .filter(|(_, event)| self.unanswerable.binary_search(event).is_ok())
                .map(|(own, _)| own)
                .collect(),
            incomplete: (0..)
                .zip(chosen)
                .filter_map(|(own, &event)| Some((own, self.missing_outcomes(event as usize)?)))
                .collect(),
            label_columns: Vec::new(),
            ..*self
        }
    }
}
