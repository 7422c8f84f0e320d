//! NumPy's `.npy` arrays.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use npyz::{DType, Deserialize, NpyFile, Order, TypeChar};

use super::Array;
use super::text::file_size;
use crate::error::{bad_input, refuse};
use crate::wording::count;
use crate::{Result, system};

type Reader = NpyFile<BufReader<File>>;

fn widened<T: Deserialize>(reader: Reader, widen: impl Fn(T) -> f64) -> Result<Vec<f64>> {
    let mut values = Vec::with_capacity(reader.len() as usize);
    for value in reader.data().map_err(|error| bad_input!("cannot be read: {error}"))? {
        values.push(widen(value.map_err(|error| bad_input!("is truncated or damaged: {error}"))?));
    }
    Ok(values)
}

impl Array {
    /// Reads a `.npy` file. The caller adds the path to any error.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let bytes = file_size(path, system::memory())?;
        let reader = File::open(path).and_then(|file| NpyFile::new(BufReader::new(file)));
        let reader =
            reader.map_err(|error| bad_input!("is not an array that `numpy.save` wrote: {error}"))?;
        let shape: Vec<usize> = reader.shape().iter().map(|&length| length as usize).collect();
        let [rows, columns] = Self::rows_and_columns(&shape)?;
        let size = rows.saturating_mul(columns) as u64;
        if size > bytes {
            refuse!(
                "is truncated: it should hold {rows} x {columns} values, but has {}",
                count(bytes, "byte")
            );
        }
        crate::system::check_memory(20.0 * size as f64, "use a smaller array")?;
        let (order, dtype) = (reader.order(), reader.dtype());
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
        if order == Order::Fortran {
            let (replicas, patterns) =
                if let [replicas, patterns, _] = shape[..] { (replicas, patterns) } else { (1, rows) };
            let stored_row = |row: usize| row % patterns * replicas + row / patterns;
            values = (0..values.len())
                .map(|place| values[place % columns * rows + stored_row(place / columns)])
                .collect();
        }
        Self::new(&shape, values)
    }
}
