//! A table that the calling program holds, such as a pandas DataFrame.

use std::io::Write;

use twox_hash::XxHash3_64;

use crate::Result;
use crate::error::refuse;
use crate::wording::excerpt;

/// The line that tells the reader how the text of a frame or of a workbook is separated.
pub(super) const OPENING: &[u8] = b"sep=,\n";

/// A cell that begins with this character uses it to separate its labels, so the labels may contain `_`.
pub(crate) const LIST_MARK: char = '\u{1f}';

/// The cells of one column.
#[derive(Clone, Debug)]
pub enum Column {
    /// Numbers, with NaN for an empty cell.
    Numbers(Vec<f64>),
    /// Text, spelled as it would be in a file.
    Text(Vec<String>),
    /// The cues or the outcomes of each event.
    Lists(Vec<Vec<String>>),
}

/// Named columns, which are read as a file of them would be.
#[derive(Clone, Debug)]
pub struct Frame {
    pub(crate) text: Vec<u8>,
}

pub(super) fn write_text(text: &mut Vec<u8>, words: &str) -> std::io::Result<()> {
    write!(text, "\"{}\"", words.replace('"', "\"\""))
}

impl Frame {
    /// `rows` has a name for each row.
    pub fn new(rows: &[String], columns: &[(String, Column)]) -> Result<Self> {
        for (name, column) in columns {
            let length = match column {
                Column::Numbers(cells) => cells.len(),
                Column::Text(cells) => cells.len(),
                Column::Lists(cells) => cells.len(),
            };
            if length != rows.len() {
                refuse!(
                    "the column `{}` has {length} cells, but there are {} rows",
                    excerpt(name),
                    rows.len()
                );
            }
        }
        let mut text = OPENING.to_vec();
        Self::write(&mut text, rows, columns).expect("memory can be written to");
        Ok(Self { text })
    }

    fn write(text: &mut Vec<u8>, rows: &[String], columns: &[(String, Column)]) -> std::io::Result<()> {
        for (name, _) in columns {
            text.push(b',');
            write_text(text, name)?;
        }
        for (row, name) in rows.iter().enumerate() {
            text.push(b'\n');
            write_text(text, name)?;
            for (_, column) in columns {
                text.push(b',');
                match column {
                    Column::Numbers(cells) if cells[row].is_nan() => {}
                    // Whole numbers are much quicker to format as integers.
                    Column::Numbers(cells) if cells[row] == f64::from(cells[row] as i32) => {
                        write!(text, "{}", cells[row] as i32)?
                    }
                    Column::Numbers(cells) => write!(text, "{}", cells[row])?,
                    Column::Text(cells) => write_text(text, &cells[row])?,
                    Column::Lists(cells) => {
                        write_text(text, &format!("{LIST_MARK}{}", cells[row].join(&LIST_MARK.to_string())))?
                    }
                }
            }
        }
        Ok(())
    }

    /// The name by which an experiment refers to this frame in `setting`. It includes a checksum of the contents.
    pub fn name(&self, setting: &str) -> String {
        format!("<{setting} {:016x}>", XxHash3_64::oneshot(&self.text))
    }

    pub(crate) fn is_named(name: &str) -> bool {
        name.starts_with('<') && name.ends_with('>') && !name.contains(['\n', '\t'])
    }
}
