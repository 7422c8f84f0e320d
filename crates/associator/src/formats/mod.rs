//! The files that users write and read.

pub(crate) mod array;
mod columns;
pub(crate) mod events;
mod files;
mod foreign;
mod labels;
mod npy;
pub(crate) mod pa;
mod pairs;
pub(crate) mod pat;
mod rows;
mod table;
mod text;
pub(crate) mod units;
mod vectors;
mod weights;
mod weights_sheet;

pub use array::Array;
pub(crate) use columns::{ColumnSettings, LabelGatherer, RowFilter, label_value};
pub(crate) use files::{EventFile, Files, Given, PatternFile, Sources};
pub(crate) use labels::{case_clash, folded, to_cell};
pub(crate) use pa::Net;
pub(crate) use rows::Sizes;
pub use table::{Column, Frame};
pub(crate) use text::read_text;
pub(crate) use weights::{Layer, SavedWeights, WeightsFor};

use std::path::Path;

use crate::Result;
use crate::error::refuse;
use crate::wording::excerpt;

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

/// The file's name without any `.gz`.
fn unpacked(path: &Path) -> &Path {
    path.file_stem().filter(|_| has_extension(path, &["gz"])).map_or(path, Path::new)
}

/// Whether a file's name says that it has rows and columns.
fn is_table(path: &Path) -> bool {
    has_extension(unpacked(path), &["csv", "tsv", "xlsx", "xlsm"])
}

/// Refuses a label that a result file cannot hold.
fn check_label(label: &str) -> Result<()> {
    if label.contains('\0') {
        refuse!("`{}` cannot be a label", excerpt(label));
    }
    Ok(())
}
