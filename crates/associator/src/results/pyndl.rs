//! Reads and writes weights as pyndl keeps them, in netCDF.

use std::path::Path;

use bytemuck::cast_slice;
use rust_hdf5::{H5Dataset, H5File, Result as H5Result};

use super::encoding::Encoding;
use super::weights::with_biases;
use super::{OpenFile, StoredVariable};
use crate::error::{bad_input, refuse};
use crate::formats::{Array, SavedWeights};
use crate::wording::{excerpt, list};
use crate::{Axis, Destination, Labels, Result};

/// The names of pyndl's dimensions: the rows, and then the columns.
const PYNDL: [&str; 2] = ["outcomes", "cues"];

/// Opens the file, if it is in pyndl's format.
pub(super) fn open(path: &Path) -> Option<H5File> {
    let file = H5File::options().no_locking().open(path).ok()?;
    (PYNDL.iter().all(|name| file.dataset(name).is_ok()) && file.attr("format_version").is_err())
        .then_some(file)
}

pub(super) fn read(file: &H5File) -> Result<SavedWeights> {
    let failed = |error| bad_input!("cannot be read as pyndl's weights: {error}");
    let [outcomes, cues] =
        PYNDL.map(|name| file.dataset(name).and_then(|labels| labels.read_strings()).map_err(failed));
    let (outcomes, cues) = (outcomes?, cues?);
    let names = file.dataset_names().map_err(failed)?;
    let matrices: Vec<H5Dataset> = names
        .iter()
        .filter_map(|name| file.dataset(name).ok())
        .filter(|dataset| dataset.shape().is_ok_and(|shape| shape.len() == 2))
        .collect();
    let [matrix] = &matrices[..] else {
        refuse!("holds {} matrices, and pyndl's weights are one", matrices.len())
    };
    let [rows, columns] = [outcomes.len() as u64, cues.len() as u64];
    // netCDF numbers its dimensions, which tells the rows from the columns even in a square matrix.
    let numbers = |dataset: &H5Dataset, name| {
        dataset.attr(name).and_then(|numbers| numbers.read_numeric_as::<i64>()).ok()?.first().copied()
    };
    let first = numbers(matrix, "_Netcdf4Coordinates");
    let shape = matrix.shape().map_err(failed)?;
    let is_cues_first =
        first.is_some() && first == numbers(&file.dataset(PYNDL[1]).map_err(failed)?, "_Netcdf4Dimid");
    let is_transposed = is_cues_first || shape != [rows, columns];
    if shape != if is_transposed { [columns, rows] } else { [rows, columns] } || rows * columns == 0 {
        refuse!("the weights must have the dimensions `outcomes` and `cues`");
    }
    let encoding = Encoding::of(matrix).map_err(failed)?.with_default_fill();
    let values = with_biases(rows, columns, &[], |row, count| {
        if !is_transposed {
            return encoding.read(matrix, &[row, 0], &[count, columns]).map_err(failed);
        }
        let values = encoding.read(matrix, &[0, row], &[columns, count]).map_err(failed)?;
        Ok(Array { rows: columns as usize, columns: count as usize, values, ..Array::default() }
            .transposed()
            .values)
    })?;
    if let Some(place) = values.iter().position(|value| !value.is_finite()) {
        refuse!(
            "the weight from `{}` to `{}` is missing or not finite; give every weight a value, as with fillna(0)",
            excerpt(&cues[place % (cues.len() + 1)]),
            excerpt(&outcomes[place / (cues.len() + 1)])
        );
    }
    Ok(SavedWeights {
        inputs: cues.len(),
        outputs: outcomes.len(),
        values: values.into(),
        labels: [cues, outcomes],
    })
}

impl StoredVariable<'_> {
    /// Writes one matrix of these weights in pyndl's format. `at` must choose a value for each dimension before
    /// `output` that has several, except that the epoch defaults to the last.
    pub fn export_for_pyndl(
        &self,
        at: &[(&str, &str)],
        destination: Destination,
        go_on: impl Fn() -> bool,
    ) -> Result<()> {
        let Some((leading, [output, input])) = self
            .axes
            .split_last_chunk()
            .filter(|(_, [_, input])| input.name == "input" && self.name().starts_with("weights"))
        else {
            refuse!(
                "only `network/weights` and `network/weights_mean` are written for pyndl; end the name in .csv"
            );
        };
        if self.file().paths()?.iter().any(|path| path.starts_with("network/bias")) {
            refuse!(
                "the net has biases, which pyndl's weights cannot hold; give every event a cue of its own in their place"
            );
        }
        if let Some((name, _)) = at.iter().find(|(name, _)| leading.iter().all(|axis| axis.name != *name)) {
            refuse!(
                "--at {name}: the dimensions to choose from are {}",
                list(leading.iter().map(|axis| &axis.name))
            );
        }
        let named = |axis: &Axis| {
            let (name, value) = at.iter().rfind(|(name, _)| *name == axis.name)?;
            Some(axis.find(value).map_err(|error| error.at(format_args!("--at {name}={value}"))))
        };
        let place = |axis: &Axis| match named(axis) {
            Some(place) => place,
            None if axis.length() == 1 => Ok(0),
            None => refuse!("pyndl takes one matrix; choose one with --at {}={}", axis.name, axis.label(0)),
        };
        let Some((time, others)) = leading.split_last() else {
            return Err(self.file().damaged("the weights have no epoch"));
        };
        let mut places = others.iter().map(place).collect::<Result<Vec<_>>>()?;
        let sweep = others.iter().take_while(|axis| axis.name != "replica").count();
        let epochs = self.file().epochs("network", &places[..sweep])?;
        let row = named(time).transpose()?.map(|row| row as usize).or(epochs.last());
        let Some(row) = row.filter(|&row| epochs.has(row)) else {
            refuse!("there are no weights there: only other conditions have that {}", time.name);
        };
        places.push(row as u64);

        let draft = destination.open(&[self.file().path().into()])?;
        let written = |result: H5Result<()>| result.map_err(|error| draft.failure(error));
        let (mut file, root) = OpenFile::create(&draft)?;
        let scale = |name, axis: &Axis| {
            root.scale(&Axis::new(
                name,
                Labels::Text((0..axis.length()).map(|unit| axis.label(unit)).collect()),
            ))
        };
        let matrix = scale(PYNDL[0], output).and_then(|rows| {
            root.array::<f64>("weights", &[&rows, &scale(PYNDL[1], input)?], None, u64::MAX, None)
        });
        let mut matrix = matrix.map_err(|error| draft.failure(error))?;
        let rows = ((1 << 20) / input.length()).max(1);
        for row in (0..output.length()).step_by(rows as usize) {
            if !go_on() {
                return Err(crate::Error::Interrupted);
            }
            let counts =
                [vec![1; places.len()], vec![rows.min(output.length() - row), input.length()]].concat();
            let weights = self.read_slice(&[&places[..], &[row, 0]].concat(), &counts)?;
            if weights.iter().any(|weight| weight.is_nan()) {
                refuse!(
                    "there are no weights there: the net diverged, or it is smaller than the sweep's largest"
                );
            }
            written(matrix.append(cast_slice(&weights)))?;
        }
        drop((matrix, root));
        written(file.close())?;
        draft.publish()
    }
}
