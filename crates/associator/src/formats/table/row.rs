//! A stretch of a table's text, and the cells of one row.

use std::borrow::Cow;

use csv::StringRecord;

use super::dialect::Dialect;
use super::number;
use crate::error::bad_input;
use crate::formats::text::line_ends;
use crate::{Error, Result};

/// How R, spreadsheets and pandas write a value that is missing.
const MISSING: [&str; 4] = ["NA", "#N/A", "NaN", "<NA>"];

/// A stretch of text that consists of complete rows.
pub(crate) struct Piece {
    pub(super) text: String,
    pub(super) first_line: usize,
    pub(super) dialect: Dialect,
}

impl Piece {
    pub(super) fn row<'a>(&'a self, record: &'a StringRecord) -> Row<'a> {
        Row { record, piece: self }
    }

    /// Passes each row that is not blank to `take`.
    #[inline]
    pub fn for_each(&self, mut take: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let (mut reader, mut record) = (self.dialect.reader(&self.text), StringRecord::new());
        while self.dialect.read(&mut reader, &mut record) {
            let row = self.row(&record);
            let runs_on =
                || row.raw(row.len() - 1).contains(['\r', '\n']) && !self.text.trim_end().ends_with('"');
            if reader.position().byte() == self.text.len() as u64 && runs_on() {
                return Err(row.fault(row.len() - 1, "the quote that opens this cell is never closed"));
            }
            take(row)?;
        }
        Ok(())
    }
}

/// One row. Cells beyond its end are empty.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    record: &'a StringRecord,
    piece: &'a Piece,
}

impl<'a> Row<'a> {
    pub fn len(self) -> usize {
        self.record.len()
    }

    /// The number of cells up to and including the last one that is not empty.
    pub fn width(self) -> usize {
        (0..self.len()).rfind(|&column| !self.cell(column).is_empty()).map_or(0, |last| last + 1)
    }

    #[inline(always)]
    pub fn raw(self, column: usize) -> &'a str {
        self.record.get(column).unwrap_or_default()
    }

    /// A cell without the blanks at its ends.
    #[inline]
    pub fn cell(self, column: usize) -> &'a str {
        self.raw(column).trim()
    }

    pub fn cells(self) -> impl Iterator<Item = &'a str> + Clone {
        (0..self.len()).map(move |column| self.cell(column))
    }

    pub fn is_number(self, column: usize) -> bool {
        number(self.raw(column)).is_some()
    }

    /// Returns a cell that holds one or more labels, or an empty string if the cell is a missing value.
    ///
    /// `missing` lists the spellings of a missing value. Without it, a usual spelling such as `NA` is refused unless
    /// the file's quoting shows what it means.
    #[inline]
    pub fn label(self, column: usize, missing: Option<&[String]>) -> Result<Cow<'a, str>> {
        let cell = self.raw(column).trim_ascii();
        match missing {
            Some(spellings) if spellings.iter().any(|spelling| spelling == cell) => return Ok("".into()),
            None if MISSING.contains(&cell) => return self.doubtful_label(column, cell),
            _ => {}
        }
        // Even in a dialect without quoting, pandas and spreadsheets quote a cell that holds a comma or a quote.
        let inner = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let is_quoted = |inner: &&str| {
            !self.piece.dialect.has_quotes
                && inner.contains([',', '"'])
                && !inner.replace("\"\"", "").contains('"')
        };
        Ok(inner.filter(is_quoted).map_or(cell.into(), |inner| inner.replace("\"\"", "\"").into()))
    }

    #[cold]
    fn doubtful_label(self, column: usize, cell: &'a str) -> Result<Cow<'a, str>> {
        let line = self.piece.text[self.start()..].split(['\r', '\n']).next().unwrap_or_default();
        let quoted = line.matches(&format!("\"{cell}\"")).count();
        let quotes_text = self.piece.dialect.quotes_words;
        if quotes_text && quoted == 0 {
            return Ok("".into());
        }
        if quotes_text && quoted == self.cells().filter(|&other| other == cell).count() {
            return Ok(cell.into());
        }
        let message = format!(
            "`{cell}` could be a label or a missing value; give the set `missing = []` if it is a label, and otherwise `missing = \"{cell}\"`"
        );
        Err(self.fault(column, message))
    }

    /// The byte offset at which the row begins in its piece.
    pub(super) fn start(self) -> usize {
        let rest = &self.piece.text[self.record.position().map_or(0, |position| position.byte() as usize)..];
        self.piece.text.len() - rest.trim_start_matches(['\r', '\n']).len()
    }

    pub fn begins_with_quote(self) -> bool {
        self.piece.text[self.start()..].starts_with('"')
    }

    pub fn line(self) -> usize {
        self.piece.first_line + line_ends(&self.piece.text[..self.start()])
    }

    /// An error at one of its cells.
    pub fn fault(self, column: usize, message: impl std::fmt::Display) -> Error {
        bad_input!("line {}, column {}: {message}", self.line(), column + 1)
    }
}
