//! The text files that users write and read.

mod export;
mod files;
pub(crate) mod pat;

pub(crate) use files::{Files, PatternFile};

use std::path::Path;

use crate::Result;
use crate::error::{bad_input, refuse};
use crate::wording::bytes;

/// The text of a file of at most `limit` bytes. Messages leave the path to the caller.
pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String> {
    let cannot = |error| bad_input!("cannot be read: {error}");
    let metadata = path.metadata().map_err(cannot)?;
    if !metadata.is_file() {
        refuse!("is not a regular file");
    }
    if metadata.len() > limit {
        refuse!("is {}, and the limit is {}", bytes(metadata.len() as f64), bytes(limit as f64));
    }
    let contents = std::fs::read(path).map_err(cannot)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&contents);
    if malformed {
        let line = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(0) + 1;
        refuse!("line {line} is not UTF-8 text; save the file as UTF-8");
    }
    // DOS ends a text file with Ctrl-Z.
    Ok(text.trim_end().trim_end_matches('\u{1a}').into())
}
