//! Arrays of numbers, from a file or from the calling program, and the pairs that two of them make.

use std::collections::HashSet;
use std::hash::Hasher;

use associator_core::patterns::Table;
use twox_hash::XxHash3_64;

use super::Layer;
use super::units::{Places, gather};
use crate::Result;
use crate::error::refuse;
use crate::wording::{excerpt, list};

/// Finite numbers in row-major order, perhaps with names for the rows and columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Array {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) values: Vec<f64>,
    /// Whether the array was given with one axis. It is then stored as one column.
    pub(crate) has_one_axis: bool,
    /// The row labels and the column labels. Either list may be empty.
    pub(crate) labels: [Vec<String>; 2],
    /// The layer that the rows stand for, if these are weights and their axis names say so.
    pub(crate) rows_are: Option<Layer>,
    /// The indices of the rows, and of the columns, that are real units although they have a label such as `bias`.
    pub(crate) not_biases: [Vec<usize>; 2],
}

impl Array {
    /// An array of one or two axes.
    pub fn new(shape: &[usize], values: Vec<f64>) -> Result<Self> {
        let [rows, columns] = Self::rows_and_columns(shape)?;
        if rows.checked_mul(columns) != Some(values.len()) {
            refuse!("has the shape ({}), but {} values", list(shape), values.len());
        }
        if let Some(place) = values.iter().position(|value| !value.is_finite()) {
            refuse!(
                "[{}, {}] is {}; every value must be finite",
                place / columns,
                place % columns,
                values[place]
            );
        }
        Ok(Self { rows, columns, values, has_one_axis: shape.len() == 1, ..Self::default() })
    }

    pub(super) fn rows_and_columns(shape: &[usize]) -> Result<[usize; 2]> {
        match *shape {
            [rows] if rows > 0 => Ok([rows, 1]),
            [rows, columns] if rows > 0 && columns > 0 => Ok([rows, columns]),
            _ => refuse!("has the shape ({}); it needs two axes, and at least one value", list(shape)),
        }
    }

    /// Names its rows and its columns. An empty list names none.
    pub fn labelled(self, rows: Vec<String>, columns: Vec<String>) -> Result<Self> {
        for (labels, length) in [(&rows, self.rows), (&columns, self.columns)] {
            if !labels.is_empty() && labels.len() != length {
                refuse!("has {} labels for an axis of {length}", labels.len());
            }
            labels.iter().try_for_each(|label| super::check_label(label))?;
        }
        Ok(Self { labels: [rows, columns], ..self })
    }

    /// Names the axes. For weights, `input` (or `cues`) and `output` (or `outcomes`) tell which layer the rows are.
    pub fn with_axes(self, rows: &str, columns: &str) -> Self {
        Self { rows_are: Layer::named(rows).or(Layer::named(columns).map(Layer::other)), ..self }
    }

    pub(crate) fn transposed(self) -> Self {
        let Self { rows, columns, labels: [along, across], not_biases: [first, second], .. } = self;
        let values =
            (0..self.values.len()).map(|place| self.values[place % rows * columns + place / rows]).collect();
        let rows_are = self.rows_are.map(Layer::other);
        Self {
            rows: columns,
            columns: rows,
            values,
            has_one_axis: false,
            labels: [across, along],
            rows_are,
            not_biases: [second, first],
        }
    }

    /// Keeps the columns at `places`, in that order, and gives them `labels`.
    pub(crate) fn with_columns_at(self, places: &Places, labels: Vec<String>) -> Self {
        let mut values = Vec::with_capacity(self.rows * places.len());
        self.values.chunks(self.columns).for_each(|row| gather(row, places, &mut values));
        let [names, _] = self.labels;
        Self { columns: places.len(), values, labels: [names, labels], ..self }
    }

    /// Turns an array with one axis into a single row, unless the expected number of `columns` is 1.
    pub(crate) fn with_columns(self, columns: usize) -> Self {
        if !self.has_one_axis || columns == 1 {
            return Self { has_one_axis: false, ..self };
        }
        let [along, _] = self.labels;
        Self { rows: 1, columns: self.rows, has_one_axis: false, labels: [Vec::new(), along], ..self }
    }

    /// The name by which an experiment refers to this array in `setting`. It includes a checksum of the contents.
    pub fn name(&self, setting: &str) -> String {
        let mut checksum = XxHash3_64::with_seed(
            self.columns as u64 + (self.rows_are.map_or(0, |layer| 1 + layer as u64) << 32),
        );
        checksum.write(bytemuck::cast_slice(&self.values));
        self.labels.iter().for_each(|labels| checksum.write((labels.join("\0") + "\n").as_bytes()));
        format!("<{setting} {:016x}>", checksum.finish())
    }
}

/// Makes pairs from two arrays `[pattern, unit]`, each passed with its name for messages. The pairs may be unnamed.
pub(crate) fn pairs((inputs, input): (&Array, &str), (targets, target): (&Array, &str)) -> Result<Table> {
    if inputs.has_one_axis && inputs.rows > 1 {
        refuse!(
            "{input} has one axis, so it could be one pattern or one unit; give it the shape [pattern, unit]"
        );
    }
    if inputs.rows != targets.rows {
        refuse!(
            "{input} is {} x {}, but {target} is {} x {}; both need one row for each pair",
            inputs.rows,
            inputs.columns,
            targets.rows,
            targets.columns
        );
    }
    let [names, target_names] = [inputs, targets].map(|array| &array.labels[0]);
    // If the two lists share no name, they are just different naming schemes, and not rows out of order.
    if let Some(row) = names.iter().zip(target_names).position(|(name, other)| name != other)
        && !HashSet::<&String>::from_iter(names).is_disjoint(&target_names.iter().collect())
    {
        refuse!(
            "row {row} is `{}` in {input}, but `{}` in {target}; give both the same rows in the same order",
            excerpt(&names[row]),
            excerpt(&target_names[row])
        );
    }
    let count = inputs.values.len() + targets.values.len();
    crate::system::check_memory(8.0 * count as f64 + 64.0 * inputs.rows as f64, "give fewer patterns")?;
    let mut values = Vec::with_capacity(count);
    for (input, target) in inputs.values.chunks(inputs.columns).zip(targets.values.chunks(targets.columns)) {
        values.extend(input);
        values.extend(target);
    }
    let mut labels = Vec::new();
    if !(inputs.labels[1].is_empty() && targets.labels[1].is_empty()) {
        for Array { columns, labels: [_, given], .. } in [inputs, targets] {
            labels.extend(
                (0..*columns).map(|unit| given.get(unit).cloned().unwrap_or_else(|| unit.to_string())),
            );
        }
    }
    let names = if names.is_empty() { target_names } else { names }.clone();
    Ok(Table { names, inputs: inputs.columns, outputs: targets.columns, values, labels, ..Table::default() })
}
