//! Reads a result file, a slice at a time.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rust_hdf5::format::messages::datatype::DatatypeMessage;
use rust_hdf5::{H5Dataset, H5File};

use super::encoding::Encoding;
use super::file::text_checksum;
use super::gather::gather;
use super::{AXES, FORMAT_VERSION, PART_STREAM, REPLICA_LABEL};
use crate::error::{bad_input, refuse};
use crate::formats::has_extension;
use crate::wording::{bytes, suggestion};
use crate::{Axis, Labels};
use crate::{Error, Experiment, Result, system};

/// An open result file.
pub struct ResultFile {
    pub(crate) file: H5File,
    path: PathBuf,
    /// The experiment, parsed when first needed, or `None` if this version refuses it.
    pub(super) experiment: OnceLock<Option<Experiment>>,
}

/// One variable of a result, such as `train/tss_mean`.
pub struct StoredVariable<'a> {
    /// Its dimensions, the slowest first.
    pub axes: Vec<Axis>,
    dataset: H5Dataset,
    /// The encoding, which is plain unless xarray saved the result again with another.
    encoding: Encoding,
    result: &'a ResultFile,
}

fn has_signature(path: &Path) -> std::io::Result<bool> {
    let mut start = Vec::new();
    if path.metadata()?.is_file() {
        std::fs::File::open(path)?.take(8).read_to_end(&mut start)?;
    }
    Ok(start == b"\x89HDF\r\n\x1a\n")
}

impl ResultFile {
    /// Whether `path` is meant as a result, by its contents or its name.
    pub(crate) fn looks_like(path: &Path) -> bool {
        has_signature(path).unwrap_or(false) || has_extension(path, &["h5"])
    }

    /// Refuses a file that is not a whole result in a format that this version reads.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let result = Self::open_any(path.as_ref())?;
        if result.is_part() {
            refuse!("{} is one shard of a run; join them all with `associator merge`", result.path.display());
        }
        Ok(result)
    }

    pub(crate) fn is_part(&self) -> bool {
        self.file.dataset(PART_STREAM).is_ok() && self.file.attr("end").is_ok()
    }

    /// Opens a result or a checkpoint file, such as a shard.
    pub(crate) fn open_any(path: &Path) -> Result<Self> {
        let shown = path.display();
        if !has_signature(path).map_err(|error| bad_input!("{shown}: cannot be read: {error}"))? {
            refuse!("{shown} is not an HDF5 file, so not an associator result");
        }
        let file = H5File::options().no_locking().open(path);
        let result = Self {
            file: file.map_err(|error| damaged(path, error))?,
            path: path.into(),
            experiment: OnceLock::new(),
        };
        let version =
            result.file.attr("format_version").and_then(|attribute| attribute.read_numeric_as::<i64>());
        match version.as_deref() {
            Ok(&[version]) if version > FORMAT_VERSION as i64 => {
                refuse!(
                    "{shown} has format_version {version}, newer than the {FORMAT_VERSION} that this version reads; upgrade associator"
                )
            }
            Ok([1]) if result.file.attr("experiment").is_ok() => {
                if text_checksum(&result.attribute("experiment")?) != result.number("experiment_checksum")? {
                    return Err(result.damaged("its experiment does not match its checksum"));
                }
                Ok(result)
            }
            _ => refuse!(
                "{shown} is an HDF5 file, but not an associator result: it lacks `format_version` or `experiment`"
            ),
        }
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The number of replicas simulated in each condition, whether or not their own values were kept.
    pub fn replicas(&self) -> Result<u64> {
        self.number("replicas")
    }

    pub(crate) fn number(&self, name: &str) -> Result<u64> {
        self.checked(self.file.attr(name).and_then(|number| number.read_numeric::<i64>()))
            .map(|number| number as u64)
    }

    pub(crate) fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        damaged(&self.path, cause)
    }

    pub(crate) fn checked<T>(&self, result: rust_hdf5::Result<T>) -> Result<T> {
        result.map_err(|error| damaged(&self.path, error))
    }

    /// A text attribute of the root: `experiment`, `seed`, `version`, `kernel`, `isa`, `created` and so on.
    pub fn attribute(&self, name: &str) -> Result<String> {
        self.checked(self.file.attr_string(name))
    }

    /// The path of every variable and axis, in the file's order.
    pub fn paths(&self) -> Result<Vec<String>> {
        self.checked(self.file.dataset_names())
    }

    /// The axis that curves run along: `epoch`, or `event` where `record.every_events` divided the epochs.
    pub fn time_axis(&self) -> Result<&'static str> {
        Ok(if self.paths()?.iter().any(|path| path.ends_with("/event")) { "event" } else { "epoch" })
    }

    /// Reads every variable, which checks its checksums.
    pub(crate) fn verify(&self) -> Result<()> {
        for path in self.paths()? {
            if self.is_variable(&path)? {
                let variable = self.variable(&path)?;
                blocks(variable.shape(), 1 << 20)
                    .try_for_each(|(starts, counts)| variable.read_slice(&starts, &counts).map(drop))?;
            }
        }
        Ok(())
    }

    /// Whether the dataset at `path` holds values, rather than coordinates.
    pub(super) fn is_variable(&self, path: &str) -> Result<bool> {
        Ok(path != REPLICA_LABEL && self.checked(self.file.dataset(path))?.attr(AXES).is_ok())
    }

    /// The variable at `path`, with its axes.
    pub fn variable(&self, path: &str) -> Result<StoredVariable<'_>> {
        let path = path.trim_start_matches('/');
        let dataset = self.file.dataset(path).or_else(|error| {
            let paths = self.paths()?;
            if paths.iter().any(|known| known == path) {
                return self.checked(Err(error));
            }
            refuse!(
                "{} has no variable `{path}`; {}",
                self.path.display(),
                suggestion(path, paths.iter().map(String::as_str))
            )
        })?;
        let Ok(names) = dataset.attr(AXES) else { refuse!("`{path}` is an axis, not a variable") };
        let group = path.rsplit_once('/').map_or("", |(group, _)| group);
        let axes: Vec<Axis> = self
            .checked(names.read_string())?
            .split_terminator('/')
            .map(|name| self.axis(group, name, None))
            .collect::<Result<_>>()?;
        if !axes.iter().map(Axis::length).eq(self.checked(dataset.shape())?) {
            return Err(damaged(&self.path, format_args!("the axes of {path} do not fit it")));
        }
        Ok(StoredVariable { axes, encoding: self.checked(Encoding::of(&dataset))?, dataset, result: self })
    }

    /// `None` if the result has nothing at `path`.
    pub fn optional_variable(&self, path: &str) -> Result<Option<StoredVariable<'_>>> {
        match self.file.dataset(path) {
            Err(rust_hdf5::Hdf5Error::NotFound(_)) => Ok(None),
            _ => self.variable(path).map(Some),
        }
    }

    /// An axis of the variables in `group`: whole, or only its coordinates at some indices.
    pub fn axis(&self, group: &str, name: &str, indices: Option<&[u64]>) -> Result<Axis> {
        let dataset =
            self.checked(self.file.dataset(&format!("{group}/{name}")).or_else(|_| self.file.dataset(name)))?;
        let length = self.checked(dataset.total_elements())?;
        if name == "replica" && indices.is_none() {
            return Ok(Axis::numbered(name, 0, length));
        }
        self.fits_in_memory(16.0 * indices.map_or(length as f64, |indices| indices.len() as f64))?;
        let labels = match (self.checked(dataset.datatype())?, indices) {
            (DatatypeMessage::FixedPoint { .. }, None) => dataset.read_raw().map(Labels::Integers),
            (DatatypeMessage::FixedPoint { .. }, Some(indices)) => {
                gather(&dataset, &[indices]).map(Labels::Integers)
            }
            (DatatypeMessage::FloatingPoint { .. }, None) => dataset.read_raw().map(Labels::Numbers),
            (DatatypeMessage::FloatingPoint { .. }, Some(indices)) => {
                gather(&dataset, &[indices]).map(Labels::Numbers)
            }
            (_, None) => dataset.read_strings().map(Labels::Text),
            (_, Some(indices)) => {
                let text = indices
                    .iter()
                    .map(|&index| dataset.read_strings_slice(&[index], &[1]).map(|text| text.concat()));
                text.collect::<Result<_, _>>().map(Labels::Text)
            }
        };
        Ok(Axis { name: name.into(), labels: self.checked(labels)? })
    }

    pub(crate) fn fits_in_memory(&self, needed: f64) -> Result<()> {
        if needed > system::memory() as f64 {
            refuse!("{}: reading this much at once needs {} of memory", self.path.display(), bytes(needed));
        }
        Ok(())
    }
}

fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    bad_input!("{} is truncated or damaged: {cause}", path.display())
}

/// Divides an array of this shape into slices of at most `most` values. Yields their starts and counts in row-major order.
pub(super) fn blocks(shape: Vec<u64>, most: u64) -> impl Iterator<Item = (Vec<u64>, Vec<u64>)> {
    let (mut counts, mut room) = (shape.clone(), most);
    for count in counts.iter_mut().rev() {
        (*count, room) = (room.clamp(1, (*count).max(1)), room / (*count).max(1));
    }
    let grid: Vec<Axis> = shape
        .iter()
        .zip(&counts)
        .map(|(length, count)| Axis::numbered("", 0, length.div_ceil(*count)))
        .collect();
    (0..grid.iter().map(Axis::length).product()).map(move |block| {
        let starts: Vec<u64> =
            Axis::indices(&grid, block).iter().zip(&counts).map(|(index, count)| index * count).collect();
        let counts = starts
            .iter()
            .zip(&counts)
            .zip(&shape)
            .map(|((start, &count), length)| count.min(length - start))
            .collect();
        (starts, counts)
    })
}

impl StoredVariable<'_> {
    /// The file that holds it.
    pub fn file(&self) -> &ResultFile {
        self.result
    }

    /// The last part of its path.
    pub fn name(&self) -> &str {
        self.dataset.name().rsplit('/').next().unwrap_or_default()
    }

    /// Whether its values are stored in single precision.
    pub(crate) fn is_single_precision(&self) -> bool {
        self.dataset.element_size() == 4 && self.encoding.is_plain
    }

    /// The length of each axis.
    pub fn shape(&self) -> Vec<u64> {
        self.axes.iter().map(Axis::length).collect()
    }

    /// Every value, in row-major order.
    pub fn read(&self) -> Result<Vec<f64>> {
        self.read_slice(&vec![0; self.axes.len()], &self.shape())
    }

    /// The values of a rectangular slice, in row-major order.
    pub fn read_slice(&self, starts: &[u64], counts: &[u64]) -> Result<Vec<f64>> {
        self.result.fits_in_memory(16.0 * counts.iter().map(|&count| count as f64).product::<f64>())?;
        if self.axes.is_empty() {
            return self
                .result
                .checked(self.dataset.read_numeric_as())
                .map(|stored| self.encoding.decode(stored));
        }
        self.result.checked(self.encoding.read(&self.dataset, starts, counts))
    }

    /// The values whose first indices are `leading`.
    pub fn read_at(&self, leading: &[u64]) -> Result<Vec<f64>> {
        let (mut starts, mut counts) = (vec![0; self.axes.len()], self.shape());
        for ((start, count), &index) in starts.iter_mut().zip(&mut counts).zip(leading) {
            (*start, *count) = (index, 1);
        }
        self.read_slice(&starts, &counts)
    }
}
