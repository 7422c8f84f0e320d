//! netCDF's ways of packing numbers and of marking missing ones, undone as xarray undoes them.

use rust_hdf5::format::messages::datatype::DatatypeMessage;
use rust_hdf5::{H5Dataset, Result};

/// What netCDF leaves in a float that was never written, if the variable names no fill value.
const DEFAULT_FILL: f64 = 9.969_209_968_386_869e36;

/// How the numbers of one dataset are stored.
pub(super) struct Encoding {
    /// For integers, their bits and whether they are meant as signed.
    integers: Option<(u32, bool)>,
    /// The stored values that mean a value is missing.
    missing: Vec<f64>,
    scale: f64,
    offset: f64,
    /// Whether xarray unpacks the values in f32.
    is_single: bool,
    /// Whether the stored values need no decoding.
    pub is_plain: bool,
}

impl Encoding {
    pub fn of(dataset: &H5Dataset) -> Result<Self> {
        let (size, bits) = (dataset.element_size(), 8 * dataset.element_size() as u32);
        let unsigned = dataset.attr("_Unsigned").and_then(|flag| flag.read_string()).ok();
        let integers = match (dataset.datatype()?, unsigned.as_deref()) {
            (DatatypeMessage::FixedPoint { .. }, Some("true")) => Some((bits, false)),
            (DatatypeMessage::FixedPoint { .. }, Some("false")) => Some((bits, true)),
            (DatatypeMessage::FixedPoint { signed, .. }, _) => Some((bits, signed)),
            _ => None,
        };

        let mut missing = Vec::new();
        for marks in ["_FillValue", "missing_value"].iter().filter_map(|name| dataset.attr(name).ok()) {
            match (marks.read_numeric_as::<i128>(), integers) {
                (Ok(marks), Some(kind)) => missing.extend(marks.into_iter().map(|mark| recast(mark, kind))),
                (Ok(marks), None) => missing.extend(marks.into_iter().map(|mark| mark as f64)),
                (Err(_), _) => missing.extend(marks.read_numeric_as::<f64>()?),
            }
        }
        missing.retain(|mark| !mark.is_nan());
        if integers.is_none() && size == 4 {
            missing.iter_mut().for_each(|mark| *mark = f64::from(*mark as f32));
        }

        let (scale, offset) = (number(dataset, "scale_factor")?, number(dataset, "add_offset")?);
        let is_single = match (scale, offset) {
            (Some((_, true)), None) => true,
            (Some((_, true)), Some((_, true))) => integers.is_none() || size != 4,
            _ => false,
        };
        Ok(Self {
            integers,
            is_plain: unsigned.is_none() && missing.is_empty() && scale.or(offset).is_none(),
            missing,
            scale: scale.map_or(1.0, |(scale, _)| scale),
            offset: offset.map_or(0.0, |(offset, _)| offset),
            is_single,
        })
    }

    /// Also treats netCDF's default fill as missing, since another program may have left values unwritten.
    pub fn with_default_fill(mut self) -> Self {
        self.missing.push(DEFAULT_FILL);
        Self { is_plain: false, ..self }
    }

    /// Reads a rectangular slice of `dataset`. A missing value becomes NaN.
    pub fn read(&self, dataset: &H5Dataset, starts: &[u64], counts: &[u64]) -> Result<Vec<f64>> {
        let stored = match self.integers {
            Some(kind) => {
                let integers = dataset.read_numeric_slice_as::<i128>(starts, counts)?;
                integers.into_iter().map(|value| recast(value, kind)).collect()
            }
            None => dataset.read_numeric_slice_as(starts, counts)?,
        };
        Ok(if self.is_plain { stored } else { self.decode(stored) })
    }

    /// Converts stored values to the values that they stand for.
    pub fn decode(&self, mut stored: Vec<f64>) -> Vec<f64> {
        for value in &mut stored {
            let own = self
                .integers
                .filter(|&(bits, _)| bits < 64)
                .map_or(*value, |kind| recast(*value as i128, kind));
            *value = match own {
                _ if self.missing.contains(&own) => f64::NAN,
                _ if self.is_single => (own as f32 * self.scale as f32 + self.offset as f32).into(),
                _ => own * self.scale + self.offset,
            };
        }
        stored
    }
}

/// Interprets the low `bits` of `value` as a signed or unsigned integer.
fn recast(value: i128, (bits, is_signed): (u32, bool)) -> f64 {
    let spare = 128 - bits.clamp(1, 128);
    if is_signed { (value << spare >> spare) as f64 } else { ((value << spare) as u128 >> spare) as f64 }
}

/// An attribute's number, and whether it is an f32.
fn number(dataset: &H5Dataset, name: &str) -> Result<Option<(f64, bool)>> {
    let Ok(attribute) = dataset.attr(name) else { return Ok(None) };
    if let Ok(&[whole]) = attribute.read_numeric_as::<i64>().as_deref() {
        return Ok(Some((whole as f64, false)));
    }
    let is_single = attribute.read_numeric_as::<f32>().is_ok();
    Ok(attribute.read_numeric_as::<f64>()?.first().map(|&number| (number, is_single)))
}
