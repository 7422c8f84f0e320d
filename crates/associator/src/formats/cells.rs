//! A spreadsheet's text as cells: its separator, its decimal mark, and the header below any title.

use csv::{ReaderBuilder, StringRecord};

use super::rows;
use crate::error::{bad_input, refuse};
use crate::wording::excerpt;
use crate::{Error, Result};

/// The rows that show how a file is laid out.
const SAMPLE_ROWS: usize = 50;

/// Rows of cells.
#[derive(Clone, Copy)]
pub(super) struct Cells<'a> {
    pub text: &'a str,
    pub header_line: usize,
    /// The whole file, for line numbers.
    file: &'a str,
    pub separator: u8,
}

fn is_blank(cell: &str) -> bool {
    cell.trim().is_empty()
}

/// A value with blanks around it, with a decimal comma, or as a truth value.
#[inline(never)]
fn loosely_spelled(cell: &str) -> Option<f64> {
    match cell.trim() {
        "," => None,
        cell if cell.eq_ignore_ascii_case("true") => Some(1.0),
        cell if cell.eq_ignore_ascii_case("false") => Some(0.0),
        cell => rows::value(&cell.replace(',', ".")),
    }
}

/// Whether a column of at least `least` values numbers its rows, from 0 or 1.
pub(super) fn counts_up(column: impl Iterator<Item = f64>, least: usize) -> bool {
    let (mut column, mut rows) = (column.peekable(), 0);
    let first = column.peek().copied().filter(|&first| first == 0.0 || first == 1.0);
    first.is_some_and(|first| {
        column.all(|value| {
            rows += 1;
            value + 1.0 == first + rows as f64
        })
    }) && rows >= least
}

/// Whether a number with one mark could be a whole one with its thousands set off, as 1,250 could.
fn may_be_grouped(cell: &str) -> bool {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    cell.trim_start_matches(['+', '-', '\u{2212}', '\u{2013}']).split_once([',', '.']).is_some_and(
        |(high, low)| {
            (1..=3).contains(&high.len())
                && !high.starts_with('0')
                && low.len() == 3
                && digits(high)
                && digits(low)
        },
    )
}

impl<'a> Cells<'a> {
    /// Every row of a file, cut at the separator that gives the most values.
    pub fn of(file: &'a str) -> Self {
        let with = |separator| Self { text: file, header_line: 0, file, separator };
        let values =
            |cells: &Self| cells.rows().take(SAMPLE_ROWS).map(|row| cells.values(&row)).sum::<usize>();
        // Of equals the last wins, since a comma may be a decimal mark.
        b",;\t".map(with).into_iter().max_by_key(values).unwrap_or(with(b','))
    }

    fn values(self, row: &StringRecord) -> usize {
        row.iter().filter(|cell| self.value(cell).is_some()).count()
    }

    /// The cells up to the last that has something in it.
    pub fn width(row: &StringRecord) -> usize {
        row.len() - row.iter().rev().take_while(|cell| is_blank(cell)).count()
    }

    /// The header, and the rows below it.
    pub fn split(file: &'a str) -> Result<(StringRecord, Self)> {
        let cells = Self::of(file);
        let mut widths: Vec<usize> = cells
            .rows()
            .take(SAMPLE_ROWS)
            .filter(|row| cells.values(row) > 1)
            .map(|row| Self::width(&row))
            .collect();
        widths.sort();
        let usual = widths.get(widths.len() / 2).copied().unwrap_or(2);

        // A title is narrower than the table, and is no row of values.
        let is_title = |row: &StringRecord| {
            let filled = row.iter().filter(|cell| !is_blank(cell)).count();
            (Self::width(row) < usual || filled < 2) && cells.values(row) < 2
        };
        let mut rows = cells.rows().skip_while(is_title);
        let Some(header) = rows.next() else {
            refuse!(
                "line 1, column 1: there is no table of values; give a header and at least one pair, with commas, semicolons or tabs between the cells"
            )
        };
        let text = &file[rows.next().map_or(file.len(), |row| cells.start(&row))..];
        let header_line = cells.line(&header);
        // NumPy begins a header with `# `, and pandas has a name for a column that had none.
        let tidy = |(column, label): (usize, &str)| match label.trim() {
            "Unnamed: 0" => String::new(),
            label if column == 0 => label.strip_prefix("# ").unwrap_or(label).into(),
            label => label.into(),
        };
        Ok((header.iter().enumerate().map(tidy).collect(), Self { text, header_line, ..cells }))
    }

    /// Some of its rows.
    pub fn part<'b>(self, text: &'b str) -> Cells<'b>
    where
        'a: 'b,
    {
        Cells { text, ..self }
    }

    fn reader(self) -> csv::Reader<&'a [u8]> {
        ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(self.separator)
            .from_reader(self.text.as_bytes())
    }

    /// The rows that have something in them. Text in memory with rows of any length cannot fail to be read.
    pub fn rows(self) -> impl Iterator<Item = StringRecord> {
        self.reader().into_records().map_while(Result::ok).filter(|row| Self::width(row) > 0)
    }

    /// The same rows, without a copy of each.
    pub fn try_for_each(self, mut take: impl FnMut(&StringRecord) -> Result<()>) -> Result<()> {
        let (mut reader, mut row) = (self.reader(), StringRecord::new());
        while reader.read_record(&mut row).map_err(|error| bad_input!("{error}"))? {
            if Self::width(&row) > 0 {
                take(&row)?;
            }
        }
        Ok(())
    }

    /// A cell's value, with either decimal mark.
    #[inline(always)]
    pub fn value(self, cell: &str) -> Option<f64> {
        let value = rows::value(cell);
        if value.is_some() { value } else { loosely_spelled(cell) }
    }

    /// Where a row begins in the file.
    fn start(self, row: &StringRecord) -> usize {
        let rest = &self.text[row.position().map_or(0, |position| position.byte() as usize)..];
        rest.trim_start_matches(['\r', '\n']).as_ptr().addr() - self.file.as_ptr().addr()
    }

    fn line(self, row: &StringRecord) -> usize {
        1 + super::line_ends(&self.file[..self.start(row)])
    }

    /// An error at the cell `index` of `row`.
    pub fn fault(self, row: &StringRecord, index: usize, message: String) -> Error {
        bad_input!("line {}, column {}: {message}", self.line(row), index + 1)
    }

    /// Refuses values whose mark might set off thousands. `holds_values` says which columns to look at.
    pub fn check_decimal_marks(self, holds_values: impl Fn(usize) -> bool) -> Result<()> {
        // Where commas are decimal marks, spreadsheets separate with semicolons.
        let (usual, other) = if self.separator == b';' { (',', '.') } else { ('.', ',') };
        if memchr::memchr(if self.separator == b',' { b'"' } else { other as u8 }, self.text.as_bytes())
            .is_none()
        {
            return Ok(());
        }
        let (mut doubt, mut seen_usual, mut is_settled) = (None, false, false);
        self.try_for_each(|row| {
            for (index, cell) in row.iter().map(str::trim).enumerate().filter(|&(index, cell)| holds_values(index) && cell != ".") {
                seen_usual |= cell.contains(usual);
                if !cell.contains(other) {
                } else if !may_be_grouped(cell) {
                    is_settled = true;
                } else if doubt.is_none() {
                    let message = format!("the `{other}` in `{}` could be a decimal mark or set off thousands; write decimals with `{usual}`, and set off no thousands", excerpt(cell));
                    doubt = Some(self.fault(row, index, message));
                }
            }
            Ok(())
        })?;
        doubt.filter(|_| seen_usual || !is_settled).map_or(Ok(()), Err)
    }
}
