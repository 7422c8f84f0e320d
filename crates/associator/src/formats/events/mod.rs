//! A table as events, as pyndl and ndl2 keep them: in each row cues, outcomes, and perhaps a frequency.

mod ngrams;
mod roles;
mod vocabulary;

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use associator_core::patterns::Events;
use foldhash::fast::FixedState;

use ngrams::Ngrams;
use roles::Roles;
pub(crate) use vocabulary::Vocabulary;
use vocabulary::labels;

use super::columns::{ColumnSettings, LabelGatherer, RowFilter};
use super::rows;
use super::table::{Contents, Opened, Row, TableReader};
use crate::error::refuse;
use crate::wording::{bytes, excerpt, grouped};
use crate::{Error, Result, limits, system};

/// How a cue is counted if an event lists it more than once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Duplicates {
    Once,
    Count,
}

/// The settings that decide which events are read from a table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EventSettings {
    /// A file's name, or the events themselves.
    pub source: String,
    pub duplicates: Duplicates,
    /// The length of the n-grams that take the place of the words in the cue column.
    pub ngrams: Option<usize>,
    /// The file whose rows the outcomes stand for.
    pub vectors: Option<String>,
    pub columns: ColumnSettings,
    pub filters: Vec<RowFilter>,
}

impl EventSettings {
    pub fn is_inline(&self) -> bool {
        self.source.contains(['\n', '\t'])
    }
}

/// The outcome of reading a table of events.
pub(crate) struct Reading {
    pub events: Events,
    /// The checksum of the table's text.
    pub checksum: u64,
    /// The cues and the outcomes that were left out because the vocabularies lack them.
    pub unknown: [Vec<String>; 2],
}

/// A row filter, with its column, the values seen in it, and whether each passes.
struct Sieve<'a> {
    filter: &'a RowFilter,
    column: usize,
    seen: LabelGatherer,
    verdicts: Vec<bool>,
}

impl Sieve<'_> {
    fn admits(&mut self, row: Row) -> bool {
        self.seen.push(row.cell(self.column));
        let code = self.seen.column.codes.pop().unwrap_or(0) as usize;
        if code == self.verdicts.len() {
            self.verdicts.push(self.filter.admits(&self.seen.column.values[code]));
        }
        self.verdicts[code]
    }
}

struct Reader<'a> {
    roles: Roles,
    settings: &'a EventSettings,
    vocabularies: &'a mut [Vocabulary; 2],
    ngrams: Ngrams,
    /// Where new labels go if the vocabularies may not grow.
    unknown: Option<[Vocabulary; 2]>,
    sieves: Vec<Sieve<'a>>,
    /// Each column that is kept as text, and its cells.
    kept: Vec<(usize, LabelGatherer)>,
    events: Events,
    trials: u64,
    rows: u64,
    /// The first row's cues and outcomes. They are kept until one appears elsewhere, which shows that it is no header.
    unconfirmed: Option<[Vec<String>; 2]>,
    /// The error to report if the latest row, which looks like totals, turns out to be the last.
    totals: Option<Error>,
}

/// Reads a table of events. New labels are added to `vocabularies` if `grows` is set, and otherwise left out.
/// Outcomes that have vectors need no units of their own, so they are always added.
pub(super) fn read(
    text: Opened,
    settings: &EventSettings,
    vocabularies: &mut [Vocabulary; 2],
    grows: bool,
) -> Result<Reading> {
    let mut table =
        TableReader::new(text, if settings.ngrams.is_some() { Contents::Words } else { Contents::Labels })?;
    let roles = Roles::of(&mut table, settings)?;
    let mut sieves = Vec::new();
    for filter in &settings.filters {
        let column = roles.header.find(filter.key(), &filter.column)?;
        sieves.push(Sieve { filter, column, seen: LabelGatherer::default(), verdicts: Vec::new() });
    }
    let kept = settings
        .columns
        .groups
        .iter()
        .map(|name| Ok((roles.header.find("by", name)?, LabelGatherer::default())));
    let kept = kept.collect::<Result<_>>()?;
    vocabularies[0].begin_file(&settings.source, settings.columns.match_case);
    // Embeddings tell `May` from `may`.
    vocabularies[1].begin_file(&settings.source, settings.columns.match_case || settings.vectors.is_some());
    let mut reader = Reader {
        roles,
        settings,
        vocabularies,
        unknown: (!grows).then(Default::default),
        ngrams: Ngrams::default(),
        sieves,
        kept,
        events: Events::default(),
        trials: 0,
        rows: 0,
        unconfirmed: None,
        totals: None,
    };
    let checksum = table.for_each(|piece| {
        piece.for_each(|row| reader.take(row))?;
        if reader.events.memory() as u64 > system::memory() / 2 {
            refuse!(
                "the events so far need half of this machine's {} of memory; split the file, and go on from `network.weights`",
                bytes(system::memory() as f64)
            );
        }
        Ok(())
    })?;
    reader.finish(checksum)
}

impl Reader<'_> {
    fn take(&mut self, row: Row) -> Result<()> {
        let Roles { sides, separator, width, .. } = self.roles;
        if self.roles.is_header(row) {
            return Ok(());
        }
        if row.len() <= sides[0].max(sides[1]) && separator != b' ' {
            let missing = if separator == b'\t' && row.len() == 1 {
                "there is no tab in"
            } else {
                "the row ends after"
            };
            refuse!(
                "line {}: {missing} `{}`; give each row its cues and its outcomes, with `_` between labels",
                row.line(),
                excerpt(row.cell(row.len() - 1))
            );
        }
        if row.len() > width && row.width() > width {
            let message = if width == 3 {
                "there are more than three columns; give a header, or only cues, outcomes and perhaps a frequency"
            } else {
                "the column has no header; label it, or remove it"
            };
            return Err(row.fault(row.width() - 1, message));
        }
        let missing = self.settings.columns.missing.as_deref();
        let cells = [row.label(sides[0], missing)?, row.label(sides[1], missing)?];
        if separator != b'\t'
            && let Some(side) = cells.iter().position(|cell| cell.contains('\n'))
        {
            return Err(row.fault(sides[side], "the cell runs over several lines; close its quote"));
        }
        self.watch(row, [&cells[0], &cells[1]]);

        let frequency = self.frequency(row)?;
        // Every filter must see every row, so that it knows all the values in its column.
        let refusals = self.sieves.iter_mut().map(|sieve| sieve.admits(row)).filter(|admits| !admits).count();
        if frequency == 0.0 || refusals > 0 {
            return Ok(());
        }
        self.trials += frequency.ceil() as u64;
        if self.trials > limits::EVENTS {
            refuse!(
                "line {}: with their repeats there are more than {} events, the limit",
                row.line(),
                grouped(limits::EVENTS)
            );
        }
        self.kept.iter_mut().for_each(|(column, values)| values.push(row.cell(*column)));
        self.add([&cells[0], &cells[1]], frequency)
            .map_err(|error| error.at(format_args!("line {}", row.line())))
    }

    /// Looks out for a first row that may be a header, and for a last one that may be totals.
    fn watch(&mut self, row: Row, cells: [&str; 2]) {
        self.rows += 1;
        if self.rows == 1 && self.roles.is_first_in_doubt {
            let is_known =
                (0..2).any(|side| labels(cells[side]).any(|label| self.vocabularies[side].has(label)));
            self.unconfirmed =
                (!is_known).then(|| cells.map(|cell| labels(cell).map(String::from).collect()));
        } else if let Some(first) = &self.unconfirmed
            && (0..2).any(|side| labels(cells[side]).any(|label| first[side].iter().any(|own| own == label)))
        {
            self.unconfirmed = None;
        }
        self.totals = None;
        let mut filled = row.cells().enumerate().filter(|(_, cell)| !cell.is_empty());
        if let Some((column, word)) =
            filled.next().filter(|(_, word)| self.rows > 1 && rows::means_total(word))
            && filled.all(|(column, _)| row.is_number(column))
            && (self.settings.ngrams.is_none() || row.width() > 1)
            && !self.vocabularies.iter().any(|vocabulary| vocabulary.has(word))
        {
            let message = format!(
                "the last row, `{word}`, looks like totals; remove it, or write `{word}_` if it is an event"
            );
            self.totals = Some(row.fault(column, message));
        }
    }

    fn frequency(&self, row: Row) -> Result<f64> {
        let Some(column) = self.roles.frequency.filter(|&column| column < row.len()) else { return Ok(1.0) };
        let cell = row.cell(column);
        let is_headed = self.roles.header.is_given
            && self.roles.header.cells.get(column).is_some_and(|name| !name.is_empty());
        if cell.is_empty() && !is_headed {
            return Ok(1.0);
        }
        let hint = if self.rows == 1 && self.roles.is_first_in_doubt {
            "; if this line is a header, give the set `header = true`"
        } else {
            ""
        };
        super::table::frequency(cell, self.roles.separator, limits::EVENTS)
            .map_err(|problem| row.fault(column, problem + hint))
    }

    fn add(&mut self, [cues, outcomes]: [&str; 2], frequency: f64) -> Result<()> {
        let (events, [cue_labels, outcome_labels]) = (&mut self.events, &mut *self.vocabularies);
        if frequency != 1.0 || !events.frequencies.is_empty() {
            events.frequencies.resize(events.cues.count(), 1.0);
            events.frequencies.push(frequency);
        }
        let (unknown_cues, unknown_outcomes) =
            self.unknown.as_mut().map(|[cues, outcomes]| (cues, outcomes)).unzip();
        let counts = self.settings.duplicates == Duplicates::Count;
        let square = match self.settings.ngrams {
            Some(length) => {
                cue_labels.read(self.ngrams.of(labels(cues), length), &mut events.cues, counts, unknown_cues)
            }
            None => cue_labels.read(labels(cues), &mut events.cues, counts, unknown_cues),
        }?;
        events.longest_square = events.longest_square.max(square as f64);
        let known = outcome_labels.read(
            labels(outcomes),
            &mut events.outcomes,
            false,
            unknown_outcomes.filter(|_| self.settings.vectors.is_none()),
        )?;
        if self.unknown.is_some() && self.settings.vectors.is_none() {
            let missing = BTreeSet::from_iter(labels(outcomes).filter(|label| !outcome_labels.has(label)));
            if !missing.is_empty() {
                let event = events.outcomes.count() as u32 - 1;
                events.incomplete.push((event, FixedState::default().hash_one(missing)));
                events.unanswerable.extend((known == 0).then_some(event));
            }
        }
        Ok(())
    }

    fn finish(mut self, checksum: u64) -> Result<Reading> {
        if let Some(totals) = self.totals {
            return Err(totals);
        }
        if self.unconfirmed.is_some() && self.rows > 1 {
            refuse!(
                "line {} could be a header or an event, since none of its labels comes again; give the set `header = true` or `header = false`",
                self.roles.header.line
            );
        }
        self.sieves.iter().try_for_each(|sieve| sieve.filter.check(&sieve.seen.column.values))?;
        if self.trials == 0 {
            let advice = if self.sieves.is_empty() {
                "give at least one line of cues, a tab, and outcomes"
            } else {
                "`where` and `where_not` leave none"
            };
            refuse!("there is no event; {advice}");
        }
        self.events.most_repeated_cue = self.vocabularies[0].most_repeated;
        for (column, values) in self.kept {
            self.events.label_columns.push(values.finish(self.roles.header.label(column))?);
        }
        let unknown = self.unknown.unwrap_or_default().map(|vocabulary| vocabulary.labels);
        Ok(Reading { events: self.events, checksum, unknown })
    }
}
