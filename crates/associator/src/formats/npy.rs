//! NumPy's `.npy` arrays.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use associator_core::patterns::Table;
use npyz::{DType, Deserialize, NpyFile, Order, TypeChar};

use super::{file_size, rows};
use crate::error::{bad_input, refuse};
use crate::wording::{count, list};
use crate::{Result, machine};

type Reader = NpyFile<BufReader<File>>;

/// Finite numbers in row-major order. An array with one axis is one column.
pub(crate) struct Matrix {
    pub rows: usize,
    pub columns: usize,
    pub values: Vec<f64>,
    pub has_one_axis: bool,
}

fn widened<T: Deserialize>(reader: Reader, widen: impl Fn(T) -> f64) -> Result<Vec<f64>> {
    let mut values = Vec::with_capacity(reader.len() as usize);
    for value in reader.data().map_err(|error| bad_input!("cannot be read: {error}"))? {
        values.push(widen(value.map_err(|error| bad_input!("is truncated or damaged: {error}"))?));
    }
    Ok(values)
}

impl Matrix {
    /// Messages leave the path to the caller.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = file_size(path, machine::memory())?;
        let reader = File::open(path).and_then(|file| NpyFile::new(BufReader::new(file)));
        let reader =
            reader.map_err(|error| bad_input!("is not an array that `numpy.save` wrote: {error}"))?;
        let (rows, columns) = match *reader.shape() {
            [rows] if rows > 0 => (rows, 1),
            [rows, columns] if rows > 0 && columns > 0 => (rows, columns),
            ref shape => {
                refuse!("has the shape ({}); it needs two axes, and at least one value", list(shape))
            }
        };
        let size = rows.saturating_mul(columns);
        if size > bytes {
            refuse!(
                "is truncated: it should hold {rows} x {columns} values, but has {}",
                count(bytes, "byte")
            );
        }
        crate::plan::check_memory(20.0 * size as f64, "use a smaller array")?;
        let (has_one_axis, order, dtype) = (reader.shape().len() == 1, reader.order(), reader.dtype());
        let kind =
            if let DType::Plain(kind) = &dtype { Some((kind.type_char(), kind.size_field())) } else { None };
        let mut values = match kind {
            Some((TypeChar::Bool, 1)) => widened::<bool>(reader, f64::from),
            Some((TypeChar::Int, 1)) => widened::<i8>(reader, f64::from),
            Some((TypeChar::Int, 2)) => widened::<i16>(reader, f64::from),
            Some((TypeChar::Int, 4)) => widened::<i32>(reader, f64::from),
            Some((TypeChar::Int, 8)) => widened(reader, |value: i64| value as f64),
            Some((TypeChar::Uint, 1)) => widened::<u8>(reader, f64::from),
            Some((TypeChar::Uint, 2)) => widened::<u16>(reader, f64::from),
            Some((TypeChar::Uint, 4)) => widened::<u32>(reader, f64::from),
            Some((TypeChar::Uint, 8)) => widened(reader, |value: u64| value as f64),
            Some((TypeChar::Float, 2)) => widened::<npyz::half::f16>(reader, f64::from),
            Some((TypeChar::Float, 4)) => widened::<f32>(reader, f64::from),
            Some((TypeChar::Float, 8)) => widened::<f64>(reader, f64::from),
            _ => refuse!(
                "holds values of type {}, not real numbers; save `array.astype(float)`",
                dtype.descr()
            ),
        }?;
        let (rows, columns) = (rows as usize, columns as usize);
        if order == Order::Fortran {
            values =
                (0..values.len()).map(|place| values[place % columns * rows + place / columns]).collect();
        }
        if let Some(place) = values.iter().position(|value| !value.is_finite()) {
            refuse!(
                "[{}, {}] is {}; every value must be finite",
                place / columns,
                place % columns,
                values[place]
            );
        }
        Ok(Self { rows, columns, values, has_one_axis })
    }
}

/// The pairs in two arrays `[pattern, unit]`.
pub(super) fn read_pairs(input: &Path, target: &Path) -> Result<Table> {
    let read = |path: &Path| Matrix::read(path).map_err(|error| error.at(path.display()));
    let (inputs, targets) = (read(input)?, read(target)?);
    if inputs.has_one_axis && inputs.rows > 1 {
        refuse!(
            "{} has one axis, so it could be one pattern or one unit; save it with the shape [pattern, unit]",
            input.display()
        );
    }
    if inputs.rows != targets.rows {
        refuse!(
            "{} is {} x {}, but {} is {} x {}; both need one row for each pair",
            input.display(),
            inputs.rows,
            inputs.columns,
            target.display(),
            targets.rows,
            targets.columns
        );
    }
    let mut values = Vec::with_capacity(inputs.values.len() + targets.values.len());
    for (input, target) in inputs.values.chunks(inputs.columns).zip(targets.values.chunks(targets.columns)) {
        values.extend(input);
        values.extend(target);
    }
    Ok(rows::numbered(Table { inputs: inputs.columns, outputs: targets.columns, values, ..Table::default() }))
}
