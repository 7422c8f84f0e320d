//! The numbers in a table's cells, with either decimal mark.

use std::ops::Range;

use super::Row;
use crate::formats::rows;
use crate::wording::{excerpt, grouped};
use crate::{Error, Result};

/// Parses a value that has blanks around it, has a decimal comma, or is `true` or `false`.
#[inline(never)]
fn loosely_spelled(cell: &str) -> Option<f64> {
    match cell.trim() {
        "," => None,
        cell if cell.eq_ignore_ascii_case("true") => Some(1.0),
        cell if cell.eq_ignore_ascii_case("false") => Some(0.0),
        cell if cell.contains(',') => rows::value(&cell.replace(',', ".")),
        cell => rows::value(cell),
    }
}

/// A cell's value.
pub(crate) fn number(cell: &str) -> Option<f64> {
    rows::value(cell).or_else(|| loosely_spelled(cell))
}

/// Whether at least `least` cells count up from 0 or 1.
pub(crate) fn counts_up<'a>(cells: impl Iterator<Item = &'a str>, least: usize) -> bool {
    let values: Vec<f64> = cells.map(|cell| number(cell).unwrap_or(f64::NAN)).collect();
    values.len() >= least.max(1)
        && (values[0] == 0.0 || values[0] == 1.0)
        && values.windows(2).all(|pair| pair[1] == pair[0] + 1.0)
}

/// Whether the one mark in a number could be a thousands separator, as in 1,250.
fn may_be_grouped(cell: &str) -> bool {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = cell.trim_start_matches(['+', '-', '\u{2212}', '\u{2013}']);
    unsigned.split_once([',', '.']).is_some_and(|(high, low)| {
        (1..=3).contains(&high.len())
            && !high.starts_with('0')
            && low.len() == 3
            && digits(high)
            && digits(low)
    })
}

/// The decimal mark that goes with a `separator`, and the other one. Where commas are decimal marks, spreadsheets
/// separate with semicolons.
fn marks(separator: u8) -> [char; 2] {
    if separator == b';' { [',', '.'] } else { ['.', ','] }
}

/// The frequency in a `cell`, or what is wrong with it.
pub(crate) fn frequency(cell: &str, separator: u8, limit: u64) -> Result<f64, String> {
    // Counts often have their thousands set off, so `1,250` is never taken for a fraction unless the file's decimal mark
    // is the comma. Only in a comma-separated file is `2.000` surely two.
    let is_round = cell.ends_with(",000") || (cell.ends_with(".000") && separator != b',');
    let is_grouped = is_round || (may_be_grouped(cell) && cell.contains(marks(separator)[1]));
    number(cell).filter(|number| !is_grouped && (0.0..=limit as f64).contains(number)).ok_or_else(|| {
        format!(
            "a frequency is a number from 0 to {}, in plain digits, not `{}`",
            grouped(limit),
            excerpt(cell)
        )
    })
}

/// Reads numbers, and watches for a decimal mark that could also be a thousands separator.
pub(crate) struct Numbers {
    /// The decimal mark that goes with the separator, and the other one.
    marks: [char; 2],
    has_usual: bool,
    /// Whether the other mark has been seen where it can only be a decimal mark.
    is_settled: bool,
    /// The error for the first cell in which the other mark is ambiguous.
    doubt: Option<Error>,
}

impl Numbers {
    pub fn new(separator: u8) -> Self {
        Self { marks: marks(separator), has_usual: false, is_settled: false, doubt: None }
    }

    #[inline(always)]
    pub fn read(&mut self, row: Row, column: usize) -> Option<f64> {
        let cell = row.raw(column);
        let value = rows::value(cell);
        let is_known = if self.marks[0] == '.' { self.has_usual } else { self.is_settled };
        if value.is_some() && (is_known || cell.len() <= 2) {
            value
        } else {
            self.read_watchfully(row, column, value)
        }
    }

    /// Appends the numbers in some `columns` to `values`.
    pub fn read_all(&mut self, row: Row, columns: Range<usize>, values: &mut Vec<f64>) -> Result<()> {
        for column in columns {
            let no_value =
                || row.fault(column, format!("`{}` is not a finite number", excerpt(row.cell(column))));
            values.push(self.read(row, column).ok_or_else(no_value)?);
        }
        Ok(())
    }

    #[inline(never)]
    fn read_watchfully(&mut self, row: Row, column: usize, value: Option<f64>) -> Option<f64> {
        let (cell, [usual, other]) = (row.cell(column), self.marks);
        let value = value.or_else(|| loosely_spelled(cell))?;
        self.has_usual |= cell.len() > 1 && cell.contains(usual);
        if cell.len() > 1 && cell.contains(other) {
            if !may_be_grouped(cell) {
                self.is_settled = true;
            } else if self.doubt.is_none() {
                let message = format!(
                    "the `{other}` in `{}` could be a decimal mark or set off thousands; write decimals with `{usual}`, and set off no thousands",
                    excerpt(cell)
                );
                self.doubt = Some(row.fault(column, message));
            }
        }
        Some(value)
    }

    /// Merges what another reader saw in later rows.
    pub fn join(&mut self, later: Self) {
        self.has_usual |= later.has_usual;
        self.is_settled |= later.is_settled;
        self.doubt = self.doubt.take().or(later.doubt);
    }

    /// Refuses a table that does not show what its marks mean.
    pub fn finish(self) -> Result<()> {
        self.doubt.filter(|_| self.has_usual || !self.is_settled).map_or(Ok(()), Err)
    }
}
