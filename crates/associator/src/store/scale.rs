//! Axes, and arrays that are labelled by them.

use std::rc::Rc;

use bytemuck::{Pod, cast_slice};
use rust_hdf5::{H5Dataset, H5Group, H5Type, Result as H5Result, VarLenUnicode};

use super::AXES;
use super::array::ArrayWriter;
use super::compress::Compressor;
use crate::plan::{Axis, Labels};

/// An axis in the file.
pub(super) struct Scale {
    pub name: String,
    pub length: u64,
    dataset: H5Dataset,
}

impl Scale {
    pub fn create(group: &H5Group, axis: &Axis) -> H5Result<Self> {
        let (name, length) = (axis.name.as_str(), axis.length());
        let dataset = match &axis.labels {
            Labels::Integers(values) => write_whole(group, name, &[length], values)?,
            Labels::Numbers(values) => write_whole(group, name, &[length], values)?,
            Labels::Text(values) => {
                group.write_vlen_strings(name, &values.iter().map(String::as_str).collect::<Vec<_>>())?
            }
            Labels::Range(range) => {
                const STRETCH: u64 = 1 << 14;
                let mut array = ArrayWriter::create::<i64>(group, name, &[length], None, STRETCH, None)?;
                for first in range.clone().step_by(STRETCH as usize) {
                    array
                        .append(cast_slice(&(first..range.end.min(first + STRETCH)).collect::<Vec<u64>>()))?;
                }
                Rc::into_inner(array.dataset).expect("no compressor holds it")
            }
        };
        dataset.set_scale(Some(name))?;
        Ok(Self { name: name.into(), length, dataset })
    }
}

fn write_whole<T: H5Type + Pod>(
    group: &H5Group,
    name: &str,
    shape: &[u64],
    values: &[T],
) -> H5Result<H5Dataset> {
    let mut array = ArrayWriter::create::<T>(group, name, shape, None, 0, None)?;
    array.append(cast_slice(values))?;
    Ok(Rc::into_inner(array.dataset).expect("no compressor holds it"))
}

pub(super) fn labelled<T: H5Type>(
    group: &H5Group,
    name: &str,
    scales: &[&Scale],
    fill: Option<T>,
    arrival: u64,
    compressor: Option<Rc<Compressor>>,
) -> H5Result<ArrayWriter> {
    let shape: Vec<u64> = scales.iter().map(|scale| scale.length).collect();
    let array = ArrayWriter::create(group, name, &shape, fill, arrival, compressor)?;
    scales
        .iter()
        .enumerate()
        .try_for_each(|(axis, scale)| array.dataset.attach_scale(axis, &scale.dataset))?;
    let names: Vec<&str> = scales.iter().map(|scale| scale.name.as_str()).collect();
    array.dataset.new_attr::<VarLenUnicode>().shape(()).create(AXES)?.write_string(&names.join("/"))?;
    Ok(array)
}
