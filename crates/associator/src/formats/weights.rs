//! Starting weights from a `.npy` array, a spreadsheet or a pa weight file.

use std::path::Path;
use std::sync::Arc;

use super::cells::{Cells, counts_up};
use super::labels::{from_cell, means_bias, to_heading};
use super::{Array, Net, has_extension, pa, read_text};
use crate::error::{bad_input, refuse};
use crate::wording::{count, excerpt, grouped};
use crate::{Result, machine};

/// The weights of one or more nets.
#[derive(Clone, Debug, Default)]
pub(crate) struct SavedWeights {
    pub inputs: usize,
    pub outputs: usize,
    /// `[replica][output][input]`, each row ending in its bias.
    pub values: Arc<Vec<f64>>,
    /// Of the inputs and of the outputs, or empty.
    pub labels: [Vec<String>; 2],
}

impl SavedWeights {
    pub fn replicas(&self) -> usize {
        self.values.len() / (self.outputs * (self.inputs + 1))
    }

    pub fn too_few(held: u64, replicas: u64) -> crate::Error {
        bad_input!(
            "holds the weights of {}, and the run has {}; lower `replicas`",
            count(held, "replica"),
            grouped(replicas)
        )
    }

    /// Refuses weights of another shape than the net's.
    pub fn check_shape(found: [usize; 2], [outputs, inputs]: [usize; 2]) -> Result<()> {
        if found != [outputs, inputs] {
            let hint = if found == [inputs, outputs] { "; transpose them" } else { "" };
            refuse!(
                "the weights are {} x {}, but the net needs {outputs} x {inputs}, a row for each output unit{hint}",
                found[0],
                found[1]
            );
        }
        Ok(())
    }

    /// Messages leave the path to the caller.
    pub fn read(path: &Path, inputs: usize, outputs: usize, net: Option<&Net>) -> Result<Self> {
        let limit = machine::memory() / 40;
        if has_extension(path, &["npy"]) {
            Self::from_array(Array::read(path)?, inputs, outputs)
        } else if has_extension(path, &["csv", "tsv"]) {
            let mut array = read_text(path, limit, parse_sheet)?;
            if array.labels[1].is_empty()
                && (array.rows, array.columns) == (outputs, inputs + 1)
                && counts_up(array.values.iter().step_by(array.columns).copied(), 2)
            {
                refuse!(
                    "the first column could be the rows' numbers, or the last one biases; remove the numbers, or add a header that ends in `bias`"
                );
            }
            array.labels[1].truncate(array.columns);
            Self::from_sheet(array, inputs, outputs)
        } else {
            let values = read_text(path, limit, |text| pa::weights::parse(text, inputs, outputs, net))?;
            Ok(Self { inputs, outputs, values: values.into(), labels: Default::default() })
        }
    }

    /// A sheet with labels on both sides, whatever its size. A last column `bias` is a cue unless the net `has_biases`.
    pub fn read_labelled(path: &Path, has_biases: bool) -> Result<Self> {
        let mut array = if has_extension(path, &["csv", "tsv"]) {
            read_text(path, machine::memory() / 40, parse_sheet)?
        } else {
            Array::default()
        };
        array.labels[1].truncate(array.columns);
        let biases = usize::from(has_biases && array.labels[1].last().is_some_and(|label| label == "bias"));
        let (inputs, outputs) = (array.columns - biases, array.rows);
        if inputs == 0 { Ok(Self::default()) } else { Self::from_sheet(array, inputs, outputs) }
    }

    /// The headings are read last, since a unit called `bias` differs from the biases only by its spelling.
    fn from_sheet(array: Array, inputs: usize, outputs: usize) -> Result<Self> {
        let mut weights = Self::from_array(array, inputs, outputs)?;
        weights.labels.iter_mut().flatten().for_each(|label| *label = from_cell(label));
        Ok(weights)
    }

    /// The first net's weights as a sheet that [`Self::read`] takes, with or without the biases.
    pub fn to_csv(&self, has_biases: bool) -> Result<Vec<u8>> {
        let label = |side: usize, unit: usize| {
            self.labels[side]
                .get(unit)
                .map_or_else(|| format!("{} {unit}", ["in", "out"][side]), |label| to_heading(label))
        };
        let columns = self.inputs + usize::from(has_biases);
        // A header with one filled cell would be taken for a title.
        let corner = if columns == 1 { "output" } else { "" }.into();
        let header = [corner]
            .into_iter()
            .chain((0..self.inputs).map(|unit| label(0, unit)))
            .chain(has_biases.then(|| "bias".into()));
        let rows = self.values.chunks(self.inputs + 1).take(self.outputs).enumerate();
        let rows = rows.map(|(unit, row)| {
            [label(1, unit)].into_iter().chain(row[..columns].iter().map(f64::to_string)).collect()
        });
        let mut writer = csv::Writer::from_writer(Vec::new());
        let written =
            [header.collect::<Vec<_>>()].into_iter().chain(rows).try_for_each(|row| writer.write_record(row));
        written
            .ok()
            .and_then(|()| writer.into_inner().ok())
            .ok_or_else(|| crate::Error::Failure("cannot make the CSV".into()))
    }

    /// `array` has a row for each output unit, and perhaps a column of biases.
    pub fn from_array(array: Array, inputs: usize, outputs: usize) -> Result<Self> {
        let mut array = array.with_columns(if outputs == 1 { inputs + 1 } else { 1 });
        if (array.rows, array.columns) == (outputs, inputs + 1) {
            put_biases_last(&mut array)?;
        } else {
            Self::check_shape([array.rows, array.columns], [outputs, inputs])?;
            array.values =
                array.values.chunks(inputs).flat_map(|row| row.iter().copied().chain([0.0])).collect();
        }
        let Array { values, labels: [rows, columns], .. } = array;
        Ok(Self { inputs, outputs, values: values.into(), labels: [columns, rows] })
    }
}

/// A labelled column too many must show that it holds biases, and not the rows' numbers.
fn put_biases_last(array: &mut Array) -> Result<()> {
    let header = &mut array.labels[1];
    if header.is_empty() {
        return Ok(());
    }
    // A unit may have such a name too. The last `bias` is where this program puts them.
    let own = header.iter().rposition(|label| label == "bias");
    let Some(column) = own.or_else(|| header.iter().position(|label| means_bias(label))) else {
        refuse!(
            "there is one column more than the net has inputs; head it `bias`, or leave its header empty if it labels the rows"
        );
    };
    header.remove(column);
    array.values.chunks_mut(array.columns).for_each(|row| row[column..].rotate_left(1));
    Ok(())
}

/// Rows of values, which may have labels above them and before them.
fn parse_sheet(text: &str) -> Result<Array> {
    let (mut rows, mut columns) = (Vec::new(), Vec::<String>::new());
    let all = Cells::of(text);
    let is_label = |cell: &str| all.value(cell).is_none();
    let is_corner = |cell: &str| ["", "outcomes", "output"].contains(&cell.trim());
    let mut cells = all;
    if all.rows().next().is_some_and(|first| first.iter().all(is_label) || is_corner(&first[0])) {
        let header;
        (header, cells) = Cells::split(text)?;
        columns = header.iter().map(|label| label.trim().into()).collect();
    }
    let first = usize::from(
        columns.first().is_some_and(|label| is_corner(label)) || cells.rows().all(|row| is_label(&row[0])),
    );
    columns.drain(..first.min(columns.len()));
    let mut array = Array::default();
    cells.try_for_each(|row| {
        let width = Cells::width(row).saturating_sub(first);
        if array.rows > 0 && width != array.columns {
            let message =
                format!("the row has {}, but the first has {}", count(width as u64, "weight"), array.columns);
            return Err(cells.fault(row, first + width.min(array.columns), message));
        }
        rows.extend(row.iter().take(first).map(|label| label.trim().into()));
        for (index, cell) in row.iter().enumerate().skip(first).take(width) {
            let no_value = || cells.fault(row, index, format!("`{}` is not a finite number", excerpt(cell)));
            array.values.push(cells.value(cell).ok_or_else(no_value)?);
        }
        (array.rows, array.columns) = (array.rows + 1, width);
        Ok(())
    })?;
    cells.check_decimal_marks(|column| column >= first)?;
    Ok(Array { labels: [rows, columns], ..array })
}
