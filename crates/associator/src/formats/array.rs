//! Arrays of numbers, from a file or from the calling program, and the pairs that two of them make.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::Hasher;

use associator_core::patterns::{LabelColumn, Lists, Table};
use associator_core::simd::with_room;
use twox_hash::XxHash3_64;

use super::Layer;
use super::units::{Places, gather};
use crate::error::refuse;
use crate::wording::{excerpt, grouped, list};
use crate::{Result, limits};

/// The header of the label column that holds the first axis of arrays `[replica, pattern, unit]`.
const REPLICA_AXIS: &str = "<replica>";

/// Finite numbers in row-major order, perhaps with names for the rows and columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Array {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    /// It is empty if the array is sparse.
    pub(crate) values: Vec<f64>,
    /// The rows of a sparse array.
    pub(crate) lists: Option<Lists>,
    /// Whether the array was given with one axis. It is then stored as one column.
    pub(crate) has_one_axis: bool,
    /// The length of its first axis, if it was given with three. The rows then run through the first two.
    pub(crate) replicas: Option<usize>,
    /// The labels along that axis, if it has any.
    pub(crate) replica_labels: Vec<String>,
    /// The row labels and the column labels. Either list may be empty.
    pub(crate) labels: [Vec<String>; 2],
    /// The layer that the rows stand for, if these are weights and their axis names say so.
    pub(crate) rows_are: Option<Layer>,
    /// The indices of the rows, and of the columns, that are real units although they have a label such as `bias`.
    pub(crate) not_biases: [Vec<usize>; 2],
}

impl Array {
    /// An array of one or two axes, or patterns `[replica, pattern, unit]`.
    pub fn new(shape: &[usize], values: Vec<f64>) -> Result<Self> {
        let [rows, columns] = Self::rows_and_columns(shape)?;
        if rows.checked_mul(columns) != Some(values.len()) {
            refuse!("has the shape ({}), but {} values", list(shape), values.len());
        }
        // The first test has no early exit, so that it is vectorised.
        if !values.iter().fold(true, |all, value| all & value.is_finite())
            && let Some(place) = values.iter().position(|value| !value.is_finite())
        {
            let (row, mut indices) = (place / columns, vec![place % columns]);
            indices.splice(
                ..0,
                if let [_, patterns, _] = *shape { vec![row / patterns, row % patterns] } else { vec![row] },
            );
            refuse!(
                "[{}] is {}; every value must be finite",
                Vec::from_iter(indices.iter().map(usize::to_string)).join(", "),
                values[place]
            );
        }
        Ok(Self {
            rows,
            columns,
            values,
            has_one_axis: shape.len() == 1,
            replicas: (shape.len() == 3).then(|| shape[0]),
            ..Self::default()
        })
    }

    /// Refuses an array of three axes, which only an experiment's patterns may have.
    pub(crate) fn check_has_no_replicas(&self) -> Result<()> {
        self.replicas.map_or(Ok(()), |replicas| {
            refuse!(
                "has the shape ({}); it needs two axes, and at least one value",
                list([replicas, self.rows / replicas, self.columns])
            )
        })
    }

    /// The same patterns for each of this many `replicas`.
    fn repeated(&self, replicas: usize) -> Result<Self> {
        let array = self.clone().written_out()?;
        let [names, units] = array.labels;
        let names = names.iter().cycle().take(replicas * names.len()).cloned().collect();
        Ok(Self {
            rows: replicas * array.rows,
            values: array.values.repeat(replicas),
            replicas: Some(replicas),
            labels: [names, units],
            ..array
        })
    }

    /// A sparse array in compressed rows. Row `r` has the entries from `starts[r]` up to `starts[r + 1]`, and each entry has
    /// one of `columns`, which rise within a row, and one of `values`.
    pub fn sparse(shape: [usize; 2], starts: &[usize], columns: &[usize], values: &[f64]) -> Result<Self> {
        let [rows, width] = Self::rows_and_columns(&shape)?;
        if width as u64 > limits::UNITS {
            refuse!(
                "has {} columns, and a layer has at most {} units",
                grouped(width as u64),
                grouped(limits::UNITS)
            );
        }
        let spans = starts.windows(2).map(|ends| ends[0]..ends[1]);
        let is_row =
            |own: &[usize]| own.is_sorted_by(|a, b| a < b) && own.last().is_none_or(|&last| last < width);
        if starts.len() != rows + 1
            || columns.len() != values.len()
            || !spans.clone().all(|span| columns.get(span).is_some_and(is_row))
        {
            refuse!("is not a sparse array of the shape ({}), with rising columns in each row", list(shape));
        }
        let lists = Lists::of_rows(spans.map(|span| span.map(|place| (columns[place], values[place]))));
        for row in 0..rows {
            if let Some((column, value)) = lists.row(row).find(|(_, value)| !value.is_finite()) {
                refuse!("[{row}, {column}] is {value}; every value must be finite");
            }
        }
        let has_entries = lists.entries() > 0;
        let array = Self { rows, columns: width, lists: Some(lists), ..Self::default() };
        if has_entries { Ok(array) } else { array.written_out() }
    }

    /// The same array with every value stored.
    pub(crate) fn written_out(mut self) -> Result<Self> {
        if let Some(lists) = self.lists.take() {
            crate::system::check_memory(
                8.0 * self.rows as f64 * self.columns as f64,
                "give a smaller array",
            )?;
            self.values = vec![0.0; self.rows * self.columns];
            for (row, values) in self.values.chunks_exact_mut(self.columns).enumerate() {
                lists.row(row).for_each(|(column, value)| values[column] = value);
            }
        }
        Ok(self)
    }

    pub(super) fn rows_and_columns(shape: &[usize]) -> Result<[usize; 2]> {
        match *shape {
            [rows] if rows > 0 => Ok([rows, 1]),
            [rows, columns] if rows > 0 && columns > 0 => Ok([rows, columns]),
            [replicas, rows, columns] if !shape.contains(&0) => Ok([replicas.saturating_mul(rows), columns]),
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
        // Columns that have labels may have to be put in another order.
        let array = if columns.is_empty() { self } else { self.written_out()? };
        Ok(Self { labels: [rows, columns], ..array })
    }

    /// Names the replicas of an array of three axes. An empty list names none.
    pub fn with_replica_labels(self, labels: Vec<String>) -> Result<Self> {
        labels.iter().try_for_each(|label| super::check_label(label))?;
        if !labels.is_empty() && Some(HashSet::<&String>::from_iter(&labels).len()) != self.replicas {
            refuse!("needs a label of its own for each replica");
        }
        Ok(Self { replica_labels: labels, ..self })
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
            lists: None,
            replicas: None,
            replica_labels: Vec::new(),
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
        self.replicas.inspect(|replicas| checksum.write(&replicas.to_le_bytes()));
        checksum.write(self.replica_labels.join("\0").as_bytes());
        self.lists.iter().for_each(|lists| add_lists(&mut checksum, lists));
        self.labels.iter().for_each(|labels| checksum.write((labels.join("\0") + "\n").as_bytes()));
        format!("<{setting} {:016x}>", checksum.finish())
    }
}

/// Adds sparse rows to a `checksum`.
pub(super) fn add_lists(checksum: &mut XxHash3_64, lists: &Lists) {
    let (ends, units, values) = lists.parts();
    for bytes in [bytemuck::cast_slice(ends), bytemuck::cast_slice(units), bytemuck::cast_slice(values)] {
        checksum.write(bytes);
    }
}

/// Joins each of the `rows` of two `sides`, which are values with their numbers of columns. A sparse side has no values.
pub(crate) fn side_by_side(sides: [(&[f64], usize); 2], rows: usize) -> Vec<f64> {
    let mut values = with_room(sides[0].0.len() + sides[1].0.len());
    let widths = sides.map(|(values, columns)| if values.is_empty() { 0 } else { columns });
    let width = widths[0] + widths[1];
    // Short rows are quicker to copy a column at a time.
    if width <= 16 {
        values.resize(rows * width, 0.0);
        for (side, (from, _)) in sides.into_iter().enumerate() {
            for column in 0..widths[side] {
                let to = values[side * widths[0] + column..].iter_mut().step_by(width);
                to.zip(from[column..].iter().step_by(widths[side])).for_each(|(to, &from)| *to = from);
            }
        }
        return values;
    }
    let mut sides = sides.map(|(values, columns)| values.chunks(columns));
    for _ in 0..rows {
        sides.iter_mut().filter_map(Iterator::next).for_each(|row| values.extend(row));
    }
    values
}

/// The replica of each pair, if the table was made from arrays `[replica, pattern, unit]`.
pub(crate) fn replica_axis(table: &Table) -> Option<&LabelColumn> {
    table.label_columns.iter().find(|column| column.header == REPLICA_AXIS)
}

/// Makes pairs from two arrays `[pattern, unit]` or `[replica, pattern, unit]`, each passed with its name for messages. The pairs may be unnamed.
pub(crate) fn pairs(
    (mut inputs, input): (Cow<Array>, &str),
    (mut targets, target): (Cow<Array>, &str),
) -> Result<Table> {
    if inputs.has_one_axis && inputs.rows > 1 {
        refuse!(
            "{input} has one axis, so it could be one pattern or one unit; give it the shape [pattern, unit]"
        );
    }
    let replicas = inputs.replicas.or(targets.replicas);
    if let Some(replicas) = replicas {
        let shapes = [&inputs, &targets]
            .map(|array| [array.replicas.unwrap_or(replicas), array.rows / array.replicas.unwrap_or(1)]);
        if let [[first, rows], [second, others]] = shapes
            && shapes[0] != shapes[1]
        {
            refuse!(
                "{input} has {first} x {rows} patterns, but {target} has {second} x {others}; give both as [replica, pattern, unit], or one as [pattern, unit] for all replicas"
            );
        }
        for array in [&mut inputs, &mut targets].into_iter().filter(|array| array.replicas.is_none()) {
            crate::system::check_memory(
                16.0 * (replicas * array.rows) as f64 * array.columns as f64,
                "give fewer patterns",
            )?;
            *array = Cow::Owned(array.repeated(replicas)?);
        }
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
    let [replica_labels, others] = [&inputs, &targets].map(|array| &array.replica_labels);
    if let Some((own, other)) = replica_labels.iter().zip(others).find(|(own, other)| own != other) {
        refuse!(
            "{input} has the replica `{}` where {target} has `{}`; give both the same replicas in the same order",
            excerpt(own),
            excerpt(other)
        );
    }
    let replica_labels = if replica_labels.is_empty() { others } else { replica_labels }.clone();
    let [names, target_names] = [&inputs, &targets].map(|array| &array.labels[0]);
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
    let names = if names.is_empty() { target_names } else { names }.clone();
    let values = match &mut targets {
        Cow::Owned(targets) if inputs.values.is_empty() => std::mem::take(&mut targets.values),
        _ => side_by_side([&inputs, &targets].map(|array| (&array.values[..], array.columns)), inputs.rows),
    };
    let lists = [&inputs, &targets].map(|array| array.lists.clone());
    let mut labels = Vec::new();
    if !(inputs.labels[1].is_empty() && targets.labels[1].is_empty()) {
        for Array { columns, labels: [_, given], .. } in [&*inputs, &*targets] {
            labels.extend(
                (0..*columns).map(|unit| given.get(unit).cloned().unwrap_or_else(|| unit.to_string())),
            );
        }
    }
    let replica_axis = replicas.map(|replicas| LabelColumn {
        header: REPLICA_AXIS.into(),
        values: (0..replicas)
            .map(|replica| replica_labels.get(replica).cloned().unwrap_or_else(|| replica.to_string()))
            .collect(),
        codes: (0..replicas as u32)
            .flat_map(|replica| std::iter::repeat_n(replica, inputs.rows / replicas))
            .collect(),
    });
    Ok(Table {
        label_columns: Vec::from_iter(replica_axis),
        names,
        inputs: inputs.columns,
        outputs: targets.columns,
        values,
        lists,
        labels,
        ..Table::default()
    })
}
