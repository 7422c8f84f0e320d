//! The files that users write and read.

pub(crate) mod array;
mod cells;
pub(crate) mod events;
mod files;
mod labels;
mod npy;
pub(crate) mod pa;
pub(crate) mod pat;
mod rows;
mod sheet;
mod weights;

pub use array::Array;
pub(crate) use files::{EventFile, Files, Given, PatternFile, Sources};
pub(crate) use labels::to_cell;
pub(crate) use pa::Net;
use rows::Parsing;
pub(crate) use rows::Sizes;
pub(crate) use weights::SavedWeights;

use std::path::Path;

use crate::Result;
use crate::error::{bad_input, refuse};
use crate::wording::{bytes, excerpt};

/// Line ends of any system.
fn line_ends(text: &str) -> usize {
    text.matches(['\r', '\n']).count() - text.matches("\r\n").count()
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// Refuses a label that a result file cannot hold.
fn check_label(label: &str) -> Result<()> {
    if label.contains('\0') {
        refuse!("`{}` cannot be a label", excerpt(label));
    }
    Ok(())
}

/// The size of a regular file of at most `limit` bytes. Messages leave the path to the caller.
fn file_size(path: &Path, limit: u64) -> Result<u64> {
    let metadata = path.metadata().map_err(|error| bad_input!("cannot be read: {error}"))?;
    if !metadata.is_file() {
        refuse!("is not a regular file");
    }
    if metadata.len() > limit {
        refuse!("is {}, and the limit is {}", bytes(metadata.len() as f64), bytes(limit as f64));
    }
    Ok(metadata.len())
}

/// Parses the text of a file of at most `limit` bytes. Messages leave the path to the caller.
pub(crate) fn read_text<T>(path: &Path, limit: u64, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    file_size(path, limit)?;
    let contents = std::fs::read(path).map_err(|error| bad_input!("cannot be read: {error}"))?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&contents);
    if malformed {
        let line = line_ends(&text[..text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0)]) + 1;
        refuse!("line {line} is not UTF-8 text; save the file as UTF-8");
    }
    // DOS ends a text file with Ctrl-Z.
    parse(text.trim_end().trim_end_matches('\u{1a}'))
}
