//! Finds the files that an experiment names.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fs::File;
use std::hash::Hasher;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use associator_core::patterns::Table;
use bytemuck::cast_slice;
use twox_hash::XxHash3_64;

use super::events::{self, Duplicates, Reading, Vocabulary};
use super::{
    Array, Parsing, SavedWeights, Sizes, array, file_size, has_extension, pat, read_text, rows, sheet,
};
use crate::error::{bad_input, refuse};
use crate::{Result, examples, machine};

/// Where a set's pairs are, as the experiment gives it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Given {
    Inline(String),
    File(String),
    /// The inputs' file and the targets'.
    Arrays([String; 2]),
}

/// A pattern file as it was read.
#[derive(Clone, Debug)]
pub(crate) struct PatternFile {
    /// As the experiment gives it.
    pub name: String,
    pub table: Arc<Table>,
    /// Of the table. Sets that share one are stored once.
    pub checksum: u64,
}

impl PatternFile {
    pub fn new(name: String, table: Table) -> Self {
        let mut checksum = XxHash3_64::new();
        checksum.write(cast_slice(&[table.inputs, table.outputs, table.names.len(), table.labels.len()]));
        checksum.write(cast_slice(&table.values));
        for word in table.names.iter().chain(&table.labels) {
            checksum.write(word.as_bytes());
            checksum.write(&[0]);
        }
        checksum.write(cast_slice(&table.frequencies));
        Self { name, table: table.into(), checksum: checksum.finish() }
    }
}

/// An event file. It is too large to be copied into every result.
#[derive(Clone, Debug)]
pub(crate) struct EventFile {
    /// As the experiment gives it.
    pub name: String,
    pub checksum: u64,
    /// Where it was read, unless it is built in.
    pub path: Option<PathBuf>,
    /// Its bytes, if they came with the program or in a shard.
    pub contents: Option<Arc<[u8]>>,
}

/// The files that a run read, each by the name that its experiment gives.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sources {
    /// Each with the name of its set.
    pub patterns: Vec<(String, PatternFile)>,
    /// Likewise.
    pub events: Vec<(String, EventFile)>,
    /// The text of each network file.
    pub nets: Vec<(String, String)>,
    pub weights: Vec<(String, Arc<SavedWeights>)>,
}

impl Sources {
    /// Each table of pairs, once however many sets use it.
    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        let mut seen = HashSet::new();
        self.patterns.iter().filter(move |(_, file)| seen.insert(file.checksum)).map(|(_, file)| &*file.table)
    }
}

/// Where an experiment's files are.
#[derive(Clone, Debug, Default)]
pub(crate) struct Files {
    pub folder: PathBuf,
    /// The file that the experiment itself came from.
    pub origin: Option<PathBuf>,
    /// Whether the built-in files come before the folder's.
    pub built_in: bool,
    /// The copies in a result file. They come before the folder's.
    pub stored: Sources,
    /// Arrays that stand in for files, by name.
    pub arrays: Vec<(String, Arc<Array>)>,
    /// The most threads that read a file, if a number was asked for.
    pub threads: Option<usize>,
}

impl Files {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self { folder, ..Self::default() }
    }

    pub fn array(&self, name: &str) -> Option<&Array> {
        self.arrays.iter().find(|(known, _)| known == name).map(|(_, array)| &**array)
    }

    /// Reads the event file called `name`, as [`events::read`] does. If it is on disk it joins `paths`.
    pub fn read_events(
        &self,
        name: &str,
        (vocabularies, duplicates, grows): (&mut [Vocabulary; 2], Duplicates, bool),
        paths: &mut Vec<PathBuf>,
    ) -> Result<(EventFile, Reading)> {
        let stored = self.stored.events.iter().map(|(_, file)| file).find(|file| file.name == name);
        let built_in = examples::file(name).filter(|_| self.built_in).map(|text| text.as_bytes().into());
        let contents: Option<Arc<[u8]>> = stored.and_then(|file| file.contents.clone()).or(built_in);
        let mut path = stored.and_then(|file| file.path.clone());
        let reading = match &contents {
            Some(bytes) => events::read(&bytes[..], bytes.len() as u64, vocabularies, duplicates, grows)
                .map_err(|error| error.at(name))?,
            None => {
                // A result may have been moved together with its events, or without them.
                let found = path.filter(|path| path.exists()).unwrap_or_else(|| self.folder.join(name));
                let mut read = || {
                    let (size, file) = (
                        file_size(&found, u64::MAX)?,
                        File::open(&found).map_err(|error| bad_input!("cannot be read: {error}"))?,
                    );
                    events::read(
                        BufReader::with_capacity(1 << 16, file),
                        size,
                        vocabularies,
                        duplicates,
                        grows,
                    )
                };
                let reading = read().map_err(|error| error.at(found.display()))?;
                path = std::path::absolute(&found).ok();
                paths.push(found);
                reading
            }
        };
        if stored.is_some_and(|file| file.checksum != reading.checksum) {
            let shown = path.as_deref().unwrap_or(Path::new(name)).display();
            refuse!(
                "{shown} has changed since the result was made; restore it, or run the experiment's own file"
            );
        }
        Ok((EventFile { name: name.into(), checksum: reading.checksum, path, contents }, reading))
    }

    /// One of the two arrays that a stored set was made from.
    fn stored_array(&self, name: &str) -> Option<Array> {
        self.stored.patterns.iter().find_map(|(_, PatternFile { name: names, table, .. })| {
            let side = names.split(" | ").position(|own| own == name).filter(|_| names != name)?;
            let units = if side == 0 { 0..table.inputs } else { table.inputs..table.inputs + table.outputs };
            Some(Array {
                rows: table.names.len(),
                columns: units.len(),
                values: table
                    .values
                    .chunks(table.inputs + table.outputs)
                    .flat_map(|row| &row[units.clone()])
                    .copied()
                    .collect(),
                has_one_axis: false,
                labels: [table.names.clone(), table.labels.get(units).unwrap_or_default().into()],
            })
        })
    }

    /// The pairs of the set `set`. Files on disk that are read join `paths`. Inline pairs have an empty name.
    pub fn read_patterns(
        &self,
        set: &str,
        given: &Given,
        sizes: Sizes,
        paths: &mut Vec<PathBuf>,
    ) -> Result<PatternFile> {
        let name = match given {
            Given::Inline(_) => String::new(),
            Given::File(name) => name.clone(),
            Given::Arrays(names) => names.join(" | "),
        };
        let stored =
            self.stored.patterns.iter().filter(|(_, file)| file.name == name && sizes.fit(&file.table));
        if let Some((_, file)) = stored.min_by_key(|(owner, _)| owner != set) {
            return Ok(file.clone());
        }
        let mut on_disk = |name: &String| {
            paths.push(self.folder.join(name));
            self.folder.join(name)
        };
        let parsing = Parsing { sizes, threads: machine::threads(self.threads).min(machine::cores()) };
        let table = match given {
            Given::Inline(text) => pat::parse(text, parsing).map_err(|error| error.at("pairs"))?,
            Given::File(name) => match examples::file(name).filter(|_| self.built_in) {
                Some(text) => pat::parse(text, parsing).map_err(|error| error.at(name))?,
                None => read_pattern_file(&on_disk(name), parsing)?,
            },
            Given::Arrays([input, target]) => {
                let mut read = |name: &String| match self.array(name) {
                    Some(array) => Ok(Cow::Borrowed(array)),
                    None if let Some(array) = self.stored_array(name) => Ok(Cow::Owned(array)),
                    None => {
                        let path = on_disk(name);
                        Array::read(&path).map(Cow::Owned).map_err(|error| error.at(path.display()))
                    }
                };
                rows::numbered(array::pairs((&*read(input)?, input), (&*read(target)?, target))?)
            }
        };
        if !sizes.fit(&table) {
            refuse!(
                "{name}: the pairs have {} inputs and {} outputs, which the set's `inputs` or `outputs` contradicts",
                table.inputs,
                table.outputs
            );
        }
        Ok(PatternFile::new(name, table))
    }
}

fn read_pattern_file(path: &Path, parsing: Parsing) -> Result<Table> {
    if has_extension(path, &["npy", "npz"]) {
        refuse!(
            "{}: a set of arrays is two .npy files; name them with `input` and `target` in place of `file`",
            path.display()
        );
    }
    if has_extension(path, &["gz"]) {
        refuse!(
            "{}: only events are read gzipped; name them with `events` in place of `file`",
            path.display()
        );
    }
    if has_extension(path, &["xlsx", "xls", "ods"]) {
        refuse!("{}: workbooks are not read; save the sheet as CSV", path.display());
    }
    let parse = if has_extension(path, &["csv", "tsv"]) { sheet::parse } else { pat::parse };
    // Two bytes of text can become an 8-byte value, which is copied once.
    read_text(path, machine::memory() / 10, |text| {
        machine::check_memory(160.0 * text.lines().count() as f64, "use fewer pairs")?;
        parse(text, parsing)
    })
    .map_err(|error| error.at(path.display()))
}
