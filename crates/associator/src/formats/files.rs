//! Finds the files that an experiment names.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::Hasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use associator_core::patterns::Table;
use bytemuck::cast_slice;
use twox_hash::XxHash3_64;

use super::events::{self, EventSettings, Reading, Vocabulary};
use super::rows::Parsing;
use super::table::Opened;
use super::units::UnitLabels;
use super::{
    Array, ColumnSettings, Frame, SavedWeights, Sizes, array, foreign, has_extension, pairs, pat, rows,
    vectors,
};
use crate::error::refuse;
use crate::{Result, examples, system};

/// Where a set's pairs are, as the experiment gives it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Given {
    Inline(String),
    File(String),
    /// The file of inputs and the file of targets.
    Arrays([String; 2]),
}

/// A pattern file as it was read.
#[derive(Clone, Debug)]
pub(crate) struct PatternFile {
    /// The file's name, as the experiment gives it.
    pub name: String,
    /// The settings that it was read with, as [`ColumnSettings::describe`] gives them.
    pub columns: String,
    pub table: Arc<Table>,
    /// The checksum of the table. A table that several sets share is stored only once.
    pub checksum: u64,
}

impl PatternFile {
    pub fn new(name: String, columns: String, table: Table) -> Self {
        let mut checksum = XxHash3_64::new();
        checksum.write(cast_slice(&[table.inputs, table.outputs, table.names.len(), table.labels.len()]));
        checksum.write(cast_slice(&table.values));
        table.lists.iter().flatten().for_each(|lists| array::add_lists(&mut checksum, lists));
        for word in table.names.iter().chain(&table.labels) {
            checksum.write(word.as_bytes());
            checksum.write(&[0]);
        }
        match table.whole_frequencies() {
            Some(whole) => checksum.write(cast_slice(&whole)),
            None => checksum.write(cast_slice(&table.frequencies)),
        }
        for column in &table.label_columns {
            checksum.write(
                [&column.header]
                    .into_iter()
                    .chain(&column.values)
                    .fold(String::new(), |all, word| all + word + "\0")
                    .as_bytes(),
            );
            checksum.write(cast_slice(&column.codes));
        }
        checksum.write(table.categorical.join("\0").as_bytes());
        Self { name, columns, table: table.into(), checksum: checksum.finish() }
    }
}

/// A file of events or of vectors. It is too large to be copied into every result.
#[derive(Clone, Debug)]
pub(crate) struct EventFile {
    /// The file's name, as the experiment gives it.
    pub name: String,
    pub checksum: u64,
    /// The path that the file was read from, unless it is built in.
    pub path: Option<PathBuf>,
    /// The file's bytes, if they came with the program or in a shard.
    pub contents: Option<Arc<[u8]>>,
}

/// The files that a run read, each by the name that its experiment gives.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sources {
    /// The pattern files, each with the name of its set.
    pub patterns: Vec<(String, PatternFile)>,
    /// The files of events and of vectors, each with the name of its set.
    pub events: Vec<(String, EventFile)>,
    /// The text of each network file.
    pub nets: Vec<(String, String)>,
    pub weights: Vec<(String, Arc<SavedWeights>)>,
}

impl Sources {
    /// Lists each table of pairs once, however many sets use it.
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
    /// Whether built-in files take precedence over the files in `folder`.
    pub built_in: bool,
    /// The copies stored in a result file, which take precedence over the files in `folder`.
    pub stored: Sources,
    /// Arrays that stand in for files, by name.
    pub arrays: Vec<(String, Arc<Array>)>,
    /// Data frames that stand in for files, by name, each written as text.
    pub frames: Vec<(String, Arc<[u8]>)>,
    /// The unit labels of an existing net, which every set must then match.
    pub units: Option<UnitLabels>,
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

    /// The most threads that read one file.
    pub fn reading_threads(&self) -> usize {
        system::threads(self.threads).min(system::cores())
    }

    /// The contents of a file that is built in, or of a table that stands in for one.
    fn in_memory(&self, name: &str) -> Option<Arc<[u8]>> {
        let frame = self.frames.iter().find(|(known, _)| known == name).map(|(_, text)| text.clone());
        frame.or_else(|| examples::file(name).filter(|_| self.built_in).map(|text| text.as_bytes().into()))
    }

    /// Reads events, as [`events::read`] does. A file read from disk is added to `paths`. Inline events have no file.
    pub fn read_events(
        &self,
        settings: &EventSettings,
        vocabularies: &mut [Vocabulary; 2],
        grows: bool,
        paths: &mut Vec<PathBuf>,
    ) -> Result<(Option<EventFile>, Reading)> {
        let name = &settings.source;
        let settings = &EventSettings { columns: for_source(name, &settings.columns), ..settings.clone() };
        let mut read = |text: Result<Opened>| events::read(text?, settings, vocabularies, grows);
        if settings.is_inline() {
            return Ok((
                None,
                read(Opened::bytes("", name.as_bytes(), u64::MAX)).map_err(|error| error.at("events"))?,
            ));
        }
        let (file, reading) =
            self.stream(name, paths, |text| read(Ok(text)).map(|reading| (reading.checksum, reading)))?;
        Ok((Some(file), reading))
    }

    /// Reads the vectors of the `wanted` labels, as [`vectors::read`] does. A file read from disk is added to `paths`.
    pub fn read_vectors(
        &self,
        name: &str,
        wanted: &[String],
        paths: &mut Vec<PathBuf>,
    ) -> Result<(EventFile, Table)> {
        self.stream(name, paths, |text| vectors::read(text, wanted, self.reading_threads()))
    }

    /// Finds a file that results do not copy, and passes it to `read`, which also gives the checksum of its text.
    fn stream<R>(
        &self,
        name: &str,
        paths: &mut Vec<PathBuf>,
        read: impl FnOnce(Opened) -> Result<(u64, R)>,
    ) -> Result<(EventFile, R)> {
        let stored = self.stored.events.iter().map(|(_, file)| file).find(|file| file.name == *name);
        let contents = stored.and_then(|file| file.contents.clone()).or_else(|| self.in_memory(name));
        let mut path = stored.and_then(|file| file.path.clone());
        let (checksum, reading) = match &contents {
            Some(bytes) => {
                Opened::bytes(name, bytes, u64::MAX).and_then(read).map_err(|error| error.at(name))?
            }
            None => {
                // A result may have been moved together with its events, or without them.
                let found = path.filter(|path| path.exists()).unwrap_or_else(|| self.folder.join(name));
                let reading = Opened::file(&found, u64::MAX)
                    .and_then(read)
                    .map_err(|error| error.at(found.display()))?;
                path = std::path::absolute(&found).ok();
                paths.push(found);
                reading
            }
        };
        if stored.is_some_and(|file| file.checksum != checksum) {
            let shown = path.as_deref().unwrap_or(Path::new(name)).display();
            refuse!(
                "{shown} has changed since the result was made; restore it, or run the experiment's own file"
            );
        }
        Ok((EventFile { name: name.into(), checksum, path, contents }, reading))
    }

    /// One of the two arrays that a stored set was made from.
    fn stored_array(&self, name: &str) -> Option<Array> {
        self.stored.patterns.iter().find_map(|(_, PatternFile { name: names, table, .. })| {
            let side = names.split(" | ").position(|own| own == name).filter(|_| names != name)?;
            let units = if side == 0 { 0..table.inputs } else { table.inputs..table.inputs + table.outputs };
            Some(Array {
                rows: table.names.len(),
                columns: units.len(),
                values: (0..table.rows()).flat_map(|row| table.dense(side, row)).copied().collect(),
                lists: table.lists[side].clone(),
                labels: [table.names.clone(), table.labels.get(units).unwrap_or_default().into()],
                replicas: array::replica_axis(table).map(|column| column.values.len()),
                ..Array::default()
            })
        })
    }

    /// Reads the pairs of the set `set`. Files read from disk are added to `paths`. Inline pairs have an empty name.
    pub fn read_patterns(
        &self,
        set: &str,
        given: &Given,
        sizes: Sizes,
        columns: &ColumnSettings,
        paths: &mut Vec<PathBuf>,
    ) -> Result<PatternFile> {
        let name = match given {
            Given::Inline(_) => String::new(),
            Given::File(name) => name.clone(),
            Given::Arrays(names) => names.join(" | "),
        };
        let described = columns.describe();
        let is_copy =
            |file: &PatternFile| file.name == name && file.columns == described && fits(sizes, &file.table);
        let stored = self.stored.patterns.iter().filter(|(_, file)| is_copy(file));
        if let Some((_, file)) = stored.min_by_key(|(owner, _)| owner != set) {
            return Ok(file.clone());
        }
        let mut on_disk = |name: &String| {
            paths.push(self.folder.join(name));
            self.folder.join(name)
        };
        let parsing = Parsing { sizes, threads: self.reading_threads() };
        // Two bytes of text can become an 8-byte value, which is copied once.
        let limit = system::memory() / 10;
        let parse =
            |name: &str, text: Result<Opened>| read_pairs(name, text?, parsing, &for_source(name, columns));
        let table = match given {
            Given::Inline(text) => {
                parse("", Opened::bytes("", text.as_bytes(), limit)).map_err(|error| error.at("pairs"))?
            }
            Given::File(name) => match self.in_memory(name) {
                Some(bytes) => {
                    parse(name, Opened::bytes(name, &bytes, limit)).map_err(|error| error.at(name))?
                }
                None => {
                    let path = on_disk(name);
                    parse(name, Opened::file(&path, limit)).map_err(|error| error.at(path.display()))?
                }
            },
            Given::Arrays(_) if columns.are_for_table() => {
                refuse!("arrays have no columns to choose from; give the whole table as `file`")
            }
            Given::Arrays([input, target]) => {
                let mut read = |name: &String| match self.array(name) {
                    Some(array) => Ok(Cow::Borrowed(array)),
                    None if let Some(array) = self.stored_array(name) => Ok(Cow::Owned(array)),
                    None => {
                        let path = on_disk(name);
                        Array::read(&path).map(Cow::Owned).map_err(|error| error.at(path.display()))
                    }
                };
                rows::numbered(array::pairs((read(input)?, input), (read(target)?, target))?)
            }
        };
        let table = if table.outputs == 0 { table.autoassociated() } else { table };
        if !fits(sizes, &table) {
            refuse!(
                "{name}: the pairs have {} inputs and {} outputs, which the set's `inputs` or `outputs` contradicts",
                table.inputs,
                table.outputs
            );
        }
        Ok(PatternFile::new(name, described, table))
    }
}

/// Whether a table has the stated sizes. A side with classes is left to the table's reader to check, because its stated
/// size may count a categorical column only once.
fn fits(sizes: Sizes, table: &Table) -> bool {
    let has_classes = |mut labels: std::slice::Iter<String>| {
        labels.any(|label| table.categorical.iter().any(|column| label.starts_with(&format!("{column}="))))
    };
    let (inputs, outputs) = table.labels.split_at_checked(table.inputs).unwrap_or_default();
    Sizes {
        inputs: sizes.inputs.filter(|_| !has_classes(inputs.iter())),
        outputs: sizes.outputs.filter(|_| !has_classes(outputs.iter())),
        ..sizes
    }
    .fit(table)
}

/// Completes the column settings for a source. A data frame always has a header, and marks its own missing values.
fn for_source(name: &str, columns: &ColumnSettings) -> ColumnSettings {
    let mut columns = columns.clone();
    if Frame::is_named(name) {
        columns.header.get_or_insert(true);
        columns.missing.get_or_insert_default();
    }
    columns
}

/// Reads the file called `name`, which is empty for inline pairs, as a table or in the `.pat` format.
fn read_pairs(name: &str, text: Opened, parsing: Parsing, columns: &ColumnSettings) -> Result<Table> {
    foreign::check_patterns(&text.start)?;
    let path = Path::new(name);
    let is_pat = name.is_empty() || has_extension(super::unpacked(path), &["pat"]);
    if super::is_table(path) || columns.are_for_table() || !(is_pat || pat::is_format_of(&text.start)) {
        return pairs::read(text, parsing, columns);
    }
    let text = text.whole()?;
    system::check_memory(160.0 * super::text::line_ends(&text) as f64, "use fewer pairs")?;
    pat::parse(&text, parsing)
}
