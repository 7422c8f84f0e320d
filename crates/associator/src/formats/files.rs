//! Finds the pattern files that an experiment names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use associator_core::patterns::Table;

use super::pat::{self, Sizes};
use super::read_text;
use crate::{Result, examples, machine};

/// A pattern file as it was read.
#[derive(Clone, Debug)]
pub(crate) struct PatternFile {
    /// As the experiment gives it.
    pub name: String,
    pub table: Arc<Table>,
}

/// Where an experiment's files are.
#[derive(Clone, Debug, Default)]
pub(crate) struct Files {
    pub folder: PathBuf,
    /// The file that the experiment itself came from.
    pub origin: Option<PathBuf>,
    /// Whether the built-in files come before the folder's.
    pub built_in: bool,
    /// The copies in a result file, by set. They come before the folder's.
    pub stored: Vec<(String, PatternFile)>,
}

impl Files {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self { folder, ..Self::default() }
    }

    /// The pairs in the file `name` of the set `set`, and its path if it was read from disk.
    pub fn read_patterns(
        &self,
        set: &str,
        name: &str,
        sizes: Sizes,
    ) -> Result<(Arc<Table>, Option<PathBuf>)> {
        let fits = |table: &Table| {
            sizes.inputs.is_none_or(|n| n == table.inputs) && sizes.outputs.is_none_or(|m| m == table.outputs)
        };
        let stored = self.stored.iter().filter(|(_, file)| file.name == name && fits(&file.table));
        if let Some((_, file)) = stored.min_by_key(|(owner, _)| owner != set) {
            return Ok((file.table.clone(), None));
        }
        if let Some(text) = examples::file(name).filter(|_| self.built_in) {
            return Ok((pat::parse(text, sizes).map_err(|error| error.at(name))?.into(), None));
        }
        let path = self.folder.join(name);
        Ok((read_pattern_file(&path, sizes)?.into(), Some(path)))
    }
}

pub(crate) fn read_pattern_file(path: &Path, sizes: Sizes) -> Result<Table> {
    // Two bytes of text can become an 8-byte value, which is copied as its list grows.
    let text = read_text(path, machine::memory() / 10);
    text.and_then(|text| pat::parse(&text, sizes)).map_err(|error| error.at(path.display()))
}
