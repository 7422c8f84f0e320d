//! Settles which columns of a table hold the cues, the outcomes and the frequency.

use super::EventSettings;
use crate::Result;
use crate::error::refuse;
use crate::formats::columns::ColumnSettings;
use crate::formats::labels::folded;
use crate::formats::table::{Header, Row, TableReader};
use crate::wording::excerpt;

const USUAL_NAMES: [[&str; 2]; 2] = [["cues", "cue"], ["outcomes", "outcome"]];
const WORD_NAMES: [&str; 2] = ["word", "words"];
/// Headers that suggest a count of repeats. Such a column is never ignored silently.
const COUNT_NAMES: [&str; 4] = ["freq", "frequencies", "count", "counts"];
const NAME_COLUMNS: &str = "name them with `cue_column` and `outcome_column`";

pub(super) struct Roles {
    pub header: Header,
    pub separator: u8,
    /// The columns of the cues and of the outcomes.
    pub sides: [usize; 2],
    pub frequency: Option<usize>,
    /// The number of columns in use. Any later cell must be empty.
    pub width: usize,
    /// Whether it is only assumed that the first row is an event.
    pub is_first_in_doubt: bool,
}

/// Whether a row has the names of both the cues' and the outcomes' columns.
fn names_both(row: Row, settings: &ColumnSettings) -> bool {
    let cells: Vec<String> =
        row.cells().map(|cell| folded(cell.strip_prefix("# ").unwrap_or(cell))).collect();
    [&settings.cues, &settings.outcomes].into_iter().zip(USUAL_NAMES).all(|(named, usual)| match named {
        Some(name) => name.parse::<usize>().is_err() && cells.contains(&folded(name)),
        None => cells.iter().any(|cell| usual.contains(&cell.as_str())),
    })
}

impl Roles {
    /// Works out the roles, and leaves `reader` at the first event. Inline text needs no tabs.
    pub fn of(reader: &mut TableReader, events: &EventSettings) -> Result<Self> {
        let (sample, is_typed, has_words) = (reader.sample(), events.is_inline(), events.ngrams.is_some());
        if sample.is_empty() {
            refuse!("there is no event; give at least one line of cues, a tab, and outcomes");
        }
        let mut settings = events.columns.clone();
        if has_words
            && settings.cues.is_none()
            && settings.header != Some(false)
            && !names_both(sample[0], &settings)
        {
            settings.cues =
                sample[0].cells().find(|cell| WORD_NAMES.contains(&folded(cell).as_str())).map(String::from);
        }
        let settings = &settings;
        // A title has one cell, or a blank line after it. Other rows above a header are the events of a joined file.
        let are_titles = |end: usize| {
            let last_event =
                sample[..end].iter().rposition(|row| row.cells().filter(|cell| !cell.is_empty()).count() > 1);
            last_event.is_none_or(|last| last < 5 && sample[end].line() - sample[last].line() > end - last)
                || reader.separator() == b' '
        };
        let named = [&settings.cues, &settings.outcomes]
            .into_iter()
            .flatten()
            .chain(settings.kept().map(|(_, name)| name));
        let wants_header =
            settings.header.unwrap_or_else(|| { named }.any(|name| name.parse::<usize>().is_err()));
        let known = sample
            .iter()
            .position(|&row| names_both(row, settings))
            .filter(|&place| wants_header || are_titles(place));
        let place = match settings.header {
            Some(false) => None,
            _ => known
                .or_else(|| wants_header.then(|| sample.iter().position(|row| row.width() > 1).unwrap_or(0))),
        };

        let separator = reader.separator();
        let roles = match place {
            Some(place) => Self::headed(sample[place], &sample[place + 1..], settings, separator, has_words)?,
            None if separator != b'\t' && settings.header.is_none() && !is_typed => {
                let row = sample[0];
                let advice = "write the cues, a tab, and the outcomes, with `_` between labels, or begin with the header `cues,outcomes`";
                let line = Vec::from_iter(row.cells()).join(&char::from(separator).to_string());
                refuse!(
                    "line {}: there is no tab in `{}`; {advice}, or give the set `header`",
                    row.line(),
                    excerpt(&line)
                );
            }
            None => {
                let width = sample.iter().map(|row| row.len()).max().unwrap_or(0);
                let header = Header {
                    cells: (1..=width).map(|number| number.to_string()).collect(),
                    line: sample[0].line(),
                    is_given: false,
                };
                let is_named = settings.cues.is_some() || settings.outcomes.is_some();
                let find = |key, name: &Option<String>, usual| {
                    name.as_ref().map_or(Ok(usual), |name| header.find(key, name))
                };
                let is_counted = |row: &Row| row.width() == 2 && row.is_number(1);
                if has_words && !is_named && sample.iter().all(is_counted) {
                    refuse!(
                        "the second column could be outcomes or frequencies; begin with a header, such as `word` and `frequency`"
                    );
                }
                let is_word_list = has_words && sample.iter().all(|row| row.width() == 1);
                Self {
                    sides: [
                        find("cue_column", &settings.cues, 0)?,
                        find("outcome_column", &settings.outcomes, usize::from(!is_word_list))?,
                    ],
                    frequency: (!is_named && !is_word_list).then_some(2),
                    width: if is_named {
                        usize::MAX
                    } else if is_word_list {
                        1
                    } else {
                        3
                    },
                    is_first_in_doubt: settings.header.is_none() && !is_word_list,
                    header,
                    separator,
                }
            }
        };
        if roles.sides[0] == roles.sides[1]
            && !has_words
            && (settings.cues.is_none() || settings.outcomes.is_none())
        {
            refuse!(
                "line {}: the cues and the outcomes would be one column; {NAME_COLUMNS}",
                roles.header.line
            );
        }
        let is_printed_list =
            |cell: &str| cell.contains("['") && cell.contains("']") || cell.starts_with("c(\"");
        let cells = sample.iter().flat_map(|row| roles.sides.map(|column| (row, column)));
        if let Some((row, column)) = { cells }.find(|(row, column)| is_printed_list(row.cell(*column))) {
            let advice = "is a list as Python or R prints it; join its labels with `_` before saving";
            return Err(row.fault(column, format!("`{}` {advice}", excerpt(row.cell(column)))));
        }
        reader.skip(place.map_or(0, |place| place + 1));
        Ok(roles)
    }

    /// With `has_words`, a word is its own outcome if no other column could be.
    fn headed(
        row: Row,
        body: &[Row],
        settings: &ColumnSettings,
        separator: u8,
        has_words: bool,
    ) -> Result<Self> {
        // pyndl's third column needs no header, so rows one cell longer than the header need not have R's row names.
        let is_numbered = |row: &Row| row.is_number(0) && (row.begins_with_quote() || !row.is_number(1));
        let has_counts =
            row.width() == 2 && body.iter().all(|row| row.is_number(2)) && !body.iter().all(is_numbered);
        let header = Header::given(row, if has_counts { &[] } else { body });
        let line = header.line;
        let kept: Vec<usize> =
            settings.kept().map(|(key, name)| header.find(key, name)).collect::<Result<_>>()?;
        let mut sides = [None; 2];
        for (side, (key, named)) in
            [("cue_column", &settings.cues), ("outcome_column", &settings.outcomes)].into_iter().enumerate()
        {
            let usual = USUAL_NAMES[side]
                .iter()
                .map(|name| header.columns_called(&[name]))
                .find(|found| !found.is_empty());
            sides[side] = match (named, usual.as_deref()) {
                (Some(name), _) => Some(header.find(key, name)?),
                (None, Some([_, _, ..])) => refuse!(
                    "line {line}: several columns are headed `{}`; rename all but one",
                    USUAL_NAMES[side][0]
                ),
                (None, usual) => usual.map(|found| found[0]),
            };
        }
        let is_free = |column: &usize| {
            !sides.contains(&Some(*column)) && !kept[..settings.labels.len()].contains(column)
        };
        let frequency = header.columns_called(&["frequency"]).into_iter().find(is_free);
        if let Some(column) =
            header.columns_called(&COUNT_NAMES).into_iter().find(is_free).filter(|_| frequency.is_none())
        {
            refuse!(
                "line {line}, column {}: head `{}` as `frequency` if it counts each event's repeats, and otherwise list it in `labels`",
                column + 1,
                header.cells[column]
            );
        }
        let others: Vec<usize> = (0..header.cells.len())
            .filter(|column| {
                is_free(column) && Some(*column) != frequency && !header.cells[*column].is_empty()
            })
            .collect();
        let is_doubtful =
            |column: usize| kept.contains(&column) || body.iter().all(|row| row.is_number(column));
        let sides = match (sides, &others[..]) {
            ([Some(_), None], &[other]) if has_words && is_doubtful(other) => refuse!(
                "line {line}: the column `{}` could hold the outcomes; name it as `outcome_column`, or list it in `labels` if each word is its own outcome",
                excerpt(&header.cells[other])
            ),
            ([Some(cues), Some(outcomes)], _)
            | ([None, None], &[cues, outcomes])
            | ([Some(cues), None], &[outcomes])
            | ([None, Some(outcomes)], &[cues]) => [cues, outcomes],
            ([Some(words), None], &[]) | ([None, None], &[words]) if has_words => [words; 2],
            ([Some(_), None], _) => {
                refuse!("line {line}: the header has no column `outcomes`; name it with `outcome_column`")
            }
            _ => refuse!("line {line}: the header has no columns `cues` and `outcomes`; {NAME_COLUMNS}"),
        };
        let headed = header.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let frequency = frequency.or((headed == 2).then_some(2));
        Ok(Self {
            width: headed.max(3 * usize::from(headed == 2)),
            header,
            separator,
            sides,
            frequency,
            is_first_in_doubt: false,
        })
    }

    /// Whether a row repeats the header, as in files that were joined end to end. A word list may have the word `word`.
    pub fn is_header(&self, row: Row) -> bool {
        self.sides[0] != self.sides[1]
            && (0..2).all(|side| {
                let own = if self.header.is_given {
                    &self.header.cells[self.sides[side]]
                } else {
                    USUAL_NAMES[side][0]
                };
                row.raw(self.sides[side]).trim_ascii().eq_ignore_ascii_case(own)
            })
    }
}
