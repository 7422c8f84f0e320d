//! Terminal output. All text passes through here, so that control characters in users' names are escaped.

use std::io::{self, Write};

use associator::wording::printable;
use associator::{Error, Result};
use unicode_width::UnicodeWidthStr;

/// Writes to standard output. A closed pipe, as `head` leaves, is not an error.
pub fn print(text: &str) -> Result<()> {
    let mut output = io::stdout().lock();
    match output.write_all(printable(text).as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Failure(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn complain(kind: &str, message: &str) {
    // If standard error is closed, there is nowhere left to report it.
    let _ = writeln!(io::stderr(), "{kind}: {}", printable(message));
}

pub fn warn(warnings: &[String]) {
    warnings.iter().for_each(|warning| complain("warning", warning));
}

/// Lines up rows of cells. The first `left` columns are flush left, and the rest flush right.
pub fn table(rows: &[Vec<String>], left: usize) -> String {
    let rows: Vec<Vec<String>> =
        rows.iter().map(|row| row.iter().map(|cell| plain(cell)).collect()).collect();
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widths: Vec<usize> = (0..columns)
        .map(|column| rows.iter().filter_map(|row| Some(row.get(column)?.width())).max().unwrap_or(0))
        .collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            let padding = " ".repeat(width - cell.width());
            if column < left { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// Makes user text safe to show on one line of a terminal.
pub fn plain(text: &str) -> String {
    printable(text).replace('\n', " ")
}
