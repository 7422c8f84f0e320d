//! Settles whether a table of pairs has a header, and in which row.

use std::collections::HashSet;

use crate::Result;
use crate::error::refuse;
use crate::formats::columns::ColumnSettings;
use crate::formats::labels::folded;
use crate::formats::table::{Header, Row, TableReader, counts_up, number};

/// A first column with one of these headers holds names, even if they are numbers.
pub(super) const INDEX_HEADERS: [&str; 6] = ["#", "id", "index", "item", "pattern", "trial"];

pub(super) fn holds_words(body: &[Row], column: usize) -> bool {
    body.iter().all(|row| !row.is_number(column)) && body.iter().any(|row| !row.cell(column).is_empty())
}

/// Whether a column holds words that repeat often enough to be classes.
pub(super) fn holds_classes(body: &[Row], column: usize) -> bool {
    let distinct: HashSet<&str> = body.iter().map(|row| row.cell(column)).collect();
    holds_words(body, column) && 3 * distinct.len() <= 2 * body.len()
}

/// The headers that the settings name, in folded form. Columns given by number are left out.
fn named_headers(settings: &ColumnSettings) -> Vec<String> {
    let units = [&settings.inputs, &settings.targets].into_iter().flatten().flatten();
    let named = units.chain(&settings.categorical).chain(settings.kept().map(|(_, name)| name));
    named.filter(|name| name.parse::<usize>().is_err()).map(|name| folded(name)).collect()
}

/// Whether the first of `rows` is a header. `None` if it could be either.
fn is_header(rows: &[Row], settings: &ColumnSettings) -> Option<bool> {
    let (first, body) = rows.split_first()?;
    let cells: Vec<String> = first.cells().map(folded).collect();
    let recurs = |column: usize| body.iter().any(|row| row.cell(column) == first.cell(column));
    let has_own_name = |column: usize| {
        (["name", "frequency"].contains(&cells[column].as_str())
            || (column == 0 && INDEX_HEADERS.contains(&cells[0].as_str())))
            && !recurs(column)
    };
    if !named_headers(settings).is_empty()
        || (0..cells.len()).any(has_own_name)
        || Header::given(*first, body).cells[0].is_empty() && body.iter().all(|row| !row.cell(0).is_empty())
    {
        return Some(true);
    }
    let is_numeric = |&column: &usize| {
        !first.cell(column).is_empty()
            && first.cell(column) != "|"
            && (body.is_empty() && first.is_number(column) || body.iter().any(|row| row.is_number(column)))
    };
    let numeric: Vec<usize> = (0..first.len()).filter(is_numeric).collect();
    // A header's words do not recur in the rows below it, whereas class names do.
    let worded = (0..first.len()).filter(|&column| !["", "|"].contains(&first.cell(column)));
    let worded: Vec<usize> = worded.filter(|column| !numeric.contains(column)).collect();
    let is_pair = worded.iter().any(|&column| recurs(column));
    let heads_classes =
        !is_pair && body.len() > 3 && worded.iter().any(|&column| holds_classes(body, column));
    if numeric.is_empty() {
        return if body.is_empty() || heads_classes { Some(true) } else { is_pair.then_some(false) };
    }
    let words = numeric.iter().filter(|&&column| !first.is_number(column)).count();
    if words > 0 {
        return (2 * words >= numeric.len()).then_some(true);
    }
    // Years, wavelengths and pandas' default headers are numbers too, but they rise or fall from column to column.
    let rises = |row: &Row| numeric.is_sorted_by(|&a, &b| number(row.raw(a)) < number(row.raw(b)));
    let is_outside =
        |&column: &usize| body.iter().all(|row| number(row.raw(column)) < number(first.raw(column)));
    let falls = numeric.is_sorted_by(|&a, &b| number(first.raw(a)) > number(first.raw(b)));
    let is_beyond = body.len() > 1 && numeric.len() > 1 && numeric.iter().all(is_outside);
    let stands_out = heads_classes
        || counts_up(numeric.iter().take(3).map(|&column| first.raw(column)), 3)
        || (rises(first) && (is_beyond || (numeric.len() > 2 && !body.iter().any(rises))))
        || (falls && is_beyond && numeric.len() > 2);
    (body.is_empty() || !stands_out).then_some(false)
}

/// Finds the header, and leaves `reader` at the first pair.
pub(super) fn take_header(reader: &mut TableReader, settings: &ColumnSettings) -> Result<Header> {
    let sample = reader.sample();
    let named = named_headers(settings);
    let has_named = |row: &Row| named.iter().all(|name| row.cells().any(|cell| folded(cell) == *name));
    let has_few_numbers = |row: &&Row| (0..row.len()).filter(|&column| row.is_number(column)).count() < 2;
    // A row with the headers that the settings name marks the end of any notes, even notes as wide as the table.
    let named_row = sample.iter().take(5).take_while(has_few_numbers).position(has_named);
    let titles = Header::titles(&sample).max(named_row.unwrap_or(0));
    let Some((&first, body)) = sample[titles..].split_first().filter(|(first, _)| first.width() > 1) else {
        refuse!(
            "line 1, column 1: there is no table of values; give at least one pair, with commas, semicolons, tabs or blanks between the cells"
        )
    };
    let Some(has_header) = settings.header.or_else(|| is_header(&sample[titles..], settings)) else {
        refuse!(
            "line {} could be a header or a pair; give the set `header = true` or `header = false`",
            first.line()
        )
    };
    let header = if has_header { Header::given(first, body) } else { Header::numbered(first) };
    reader.skip(titles + usize::from(has_header));
    Ok(header)
}
