//! The names of a table's columns, below any title.

use std::collections::HashSet;

use super::Row;
use crate::Result;
use crate::error::refuse;
use crate::formats::labels::{folded, from_cell};
use crate::wording::{excerpt, suggestion};

/// One name for each column.
#[derive(Clone, Debug)]
pub(crate) struct Header {
    /// The names as the file spells them. A column of row names has an empty name.
    pub cells: Vec<String>,
    /// The line of the header, or of the first row if there is no header.
    pub line: usize,
    /// Whether the file has a header. Otherwise the columns are numbered from 1.
    pub is_given: bool,
}

impl Header {
    /// Counts the leading `rows` that are titles or notes: narrower than the table, and not rows of values.
    pub fn titles(rows: &[Row]) -> usize {
        let mut widths: Vec<usize> = rows[rows.len() / 2..].iter().map(|row| row.width()).collect();
        widths.sort_unstable();
        let usual = widths.get(widths.len().saturating_sub(1) / 2).copied().unwrap_or(0);
        let numbers = |row: &Row| (0..row.len()).filter(|&column| row.is_number(column)).count();
        let is_title = |pair: &&[Row]| {
            let [row, next] = [pair[0], pair[1]];
            // R gives its column of row names no header, so a header may be one short.
            let heads_next = next.width() == usual && numbers(&next) > 0 && next.line() == row.line() + 1;
            let is_short_header =
                row.width() + 1 == usual && heads_next && (usual > 2 || row.begins_with_quote());
            row.width() < usual && !is_short_header && numbers(&row) < row.width().min(2)
        };
        rows.windows(2).take_while(is_title).count()
    }

    /// The header in `row`, above the rows of `body`.
    pub fn given(row: Row, body: &[Row]) -> Self {
        let mut cells: Vec<String> = row.cells().map(String::from).collect();
        // NumPy begins a header with `# `.
        if let Some(label) = cells[0].strip_prefix("# ") {
            cells[0] = label.into();
        } else if cells[0] == "#" && cells.len() > 1 && body.iter().all(|other| other.len() + 1 == row.len())
        {
            cells.remove(0);
        }
        // These are pandas' and readr's names for a column that had none.
        for cell in
            cells.iter_mut().filter(|cell| ["Unnamed: 0", "Unnamed: 0.1", "...1"].contains(&cell.as_str()))
        {
            cell.clear();
        }
        let mut names = HashSet::new();
        let is_named = |other: &Row| other.len() == cells.len() + 1 && names.insert(other.cell(0).to_owned());
        if body.iter().all(is_named) && body.iter().any(|other| other.width() > cells.len()) {
            cells.insert(0, String::new());
        }
        Self { cells, line: row.line(), is_given: true }
    }

    /// Numbers for the columns of a table that begins with `first`.
    pub fn numbered(first: Row) -> Self {
        let name =
            |column: usize| if first.cell(column) == "|" { "|".into() } else { (column + 1).to_string() };
        Self { cells: (0..first.width()).map(name).collect(), line: first.line(), is_given: false }
    }

    pub fn label(&self, column: usize) -> String {
        from_cell(&self.cells[column])
    }

    /// The columns that have one of these lower-case `names`, in any case.
    pub fn columns_called(&self, names: &[&str]) -> Vec<usize> {
        (0..self.cells.len())
            .filter(|&column| names.contains(&folded(&self.cells[column]).as_str()))
            .collect()
    }

    /// Finds the column that the setting `key` calls `name`, by its exact spelling or else ignoring case.
    pub fn find(&self, key: &str, name: &str) -> Result<usize> {
        let those = |test: &dyn Fn(&str) -> bool| {
            Vec::from_iter((0..self.cells.len()).filter(|&column| test(&self.label(column))))
        };
        let mut found = those(&|label| label == name.trim());
        if found.is_empty() {
            let name = folded(name);
            found = those(&|label| folded(label) == name);
        }
        match found[..] {
            [column] => Ok(column),
            [] if !self.is_given => refuse!(
                "{key}: the file has no header, so its columns are numbered from 1 to {}, and none is called `{}`",
                self.cells.len(),
                excerpt(name)
            ),
            [] => {
                let hint =
                    suggestion(name, self.cells.iter().map(String::as_str).filter(|cell| !cell.is_empty()));
                refuse!("{key}: line {} heads no column `{}`; {hint}", self.line, excerpt(name))
            }
            _ => refuse!(
                "{key}: line {} heads several columns `{}`; rename all but one",
                self.line,
                excerpt(name)
            ),
        }
    }
}
