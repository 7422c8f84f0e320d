//! Python's values as the library takes them.

use associator::toml::{Table, Value};
use associator::{Array, Column, Error, Frame};
use numpy::{
    PyArrayDescrMethods, PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyUntypedArray, PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyFloat, PyInt, PyMapping, PyString};

use crate::call::exception;

/// Deeper than any experiment, so only a dictionary that holds itself gets there.
const DEEPEST: usize = 12;

pub fn refusal(key: &str, message: impl std::fmt::Display) -> PyErr {
    exception(Error::Input(format!("{key}: {message}")))
}

/// Anything that holds numbers in up to three axes. `key` is what messages call it.
pub fn array(key: &str, object: &Bound<PyAny>) -> PyResult<Array> {
    let copy = |array: &Bound<PyArrayDyn<f64>>| {
        let array = array.try_readonly()?;
        let (given, mut values) = (array.as_slice().map_err(|error| refusal(key, error))?, Vec::new());
        values
            .try_reserve_exact(given.len())
            .map_err(|_| refusal(key, "there is no memory for a copy of it"))?;
        associator::prefer_huge_pages(values.spare_capacity_mut());
        values.extend_from_slice(given);
        Array::new(array.shape(), values).map_err(|error| refusal(key, error))
    };
    if object.is_exact_instance_of::<PyUntypedArray>()
        && let Ok(array) = object.cast::<PyArrayDyn<f64>>()
        && array.is_c_contiguous()
        && array.is_aligned()
    {
        return copy(array);
    }
    if let Ok(array) = object.cast_exact::<PyUntypedArray>()
        && b"biuf".contains(&array.dtype().kind())
        && array.ndim() > 0
    {
        return copy(object.call_method1("astype", (numpy::dtype::<f64>(object.py()), "C"))?.cast()?);
    }
    let arrays = object.py().import("associator._arrays")?;
    type Indices<'py> = PyReadonlyArray1<'py, usize>;
    let compressed = arrays.call_method1("compressed_rows", (key, object))?;
    if let Some((shape, starts, columns, values)) =
        compressed.extract::<Option<([usize; 2], Indices, Indices, PyReadonlyArray1<f64>)>>()?
    {
        return Array::sparse(shape, starts.as_slice()?, columns.as_slice()?, values.as_slice()?)
            .map_err(|error| refusal(key, error));
    }
    let converted = arrays.call_method1("numbers", (key, object))?;
    let (values, replicas, rows, columns, [along, across]) =
        converted.extract::<(Bound<PyArrayDyn<f64>>, _, _, _, [String; 2])>()?;
    let array = copy(&values)?.with_axes(&along, &across);
    array
        .labelled(rows, columns)
        .and_then(|array| array.with_replica_labels(replicas))
        .map_err(|error| refusal(key, error))
}

/// A DataFrame, or events as pairs of cues and outcomes.
fn frame(key: &str, object: &Bound<PyAny>) -> PyResult<Frame> {
    let converted = object.py().import("associator._frames")?.call_method1("columns", (key, object))?;
    let (rows, given) = converted.extract::<(Vec<String>, Vec<(String, Bound<PyAny>)>)>()?;
    let column = |(name, cells): (String, Bound<PyAny>)| {
        let numbers = cells
            .extract::<PyReadonlyArray1<f64>>()
            .map(|numbers| Column::Numbers(numbers.as_array().to_vec()));
        let column = numbers
            .or_else(|_| cells.extract().map(Column::Text))
            .or_else(|_| cells.extract().map(Column::Lists))?;
        Ok((name, column))
    };
    let columns: Vec<_> = given.into_iter().map(column).collect::<PyResult<_>>()?;
    Frame::new(&rows, &columns).map_err(|error| refusal(key, error))
}

/// Converts settings, and gathers the arrays and tables that stand where a file's name could.
#[derive(Default)]
pub struct Converter {
    pub arrays: Vec<(String, Array)>,
    pub frames: Vec<(String, Frame)>,
    depth: usize,
}

impl Converter {
    /// The value of the setting with this dotted `key`.
    pub fn value(&mut self, key: &str, object: &Bound<PyAny>) -> PyResult<Value> {
        if let Ok(switch) = object.cast::<PyBool>() {
            return Ok(switch.is_true().into());
        }
        if let Ok(number) = object.cast::<PyFloat>() {
            return Ok(number.value().into());
        }
        if object.is_instance_of::<PyInt>() {
            // A seed beyond TOML's integers is text.
            return Ok(object.extract::<i64>().map_or_else(|_| object.to_string().into(), Value::from));
        }
        if let Ok(text) = object.cast::<PyString>() {
            return Ok(text.to_cow()?.as_ref().into());
        }
        if self.depth == DEEPEST {
            return Err(refusal(key, "is nested too deeply"));
        }
        self.depth += 1;
        let value = self.composite(key, object);
        self.depth -= 1;
        value
    }

    fn composite(&mut self, key: &str, object: &Bound<PyAny>) -> PyResult<Value> {
        if object.hasattr("__fspath__")? {
            return self.value(key, &object.py().import("os.path")?.call_method1("expanduser", (object,))?);
        }
        let mut parts: Vec<_> = key.split('.').collect();
        if let ["conditions", _, _, ..] = parts[..] {
            parts.drain(..2);
        }
        if let ["network", "weights"] | ["patterns", _, "input" | "target"] = parts[..] {
            let array = array(key, object)?;
            let name = array.name(key);
            self.arrays.push((name.clone(), array));
            return Ok(name.into());
        }
        if let ["patterns", _, "file" | "pairs" | "events" | "vectors"] = parts[..] {
            let frame = frame(key, object)?;
            let name = frame.name(key);
            self.frames.push((name.clone(), frame));
            return Ok(name.into());
        }
        if let Ok(mapping) = object.cast::<PyMapping>() {
            return self.table(key, mapping).map(Value::Table);
        }
        if object.hasattr("__array__")? {
            let arrays = object.py().import("associator._arrays")?;
            // Where a table belongs, the index of a Series gives its keys.
            if let ["network" | "train" | "record" | "analysis" | "sweep" | "patterns" | "test"]
            | ["patterns" | "test", _]
            | ["patterns", _, "frequency"]
            | [.., "salience"] = parts[..]
                && let Ok(mapping) = arrays.call_method1("by_label", (key, object))?.cast::<PyMapping>()
            {
                return self.table(key, mapping).map(Value::Table);
            }
            return self.value(key, &arrays.call_method1("plain", (object,))?);
        }
        // A set has no order, and a generator may have no end.
        if object.hasattr("__getitem__")? && !object.is_instance_of::<PyBytes>() && object.len()? <= 1 << 26 {
            return object
                .try_iter()?
                .map(|item| self.value(key, &item?))
                .collect::<PyResult<_>>()
                .map(Value::Array);
        }
        let kind = object.get_type().name()?;
        Err(refusal(
            key,
            format_args!("must be a number, text, a switch, a list or a dictionary, not {kind}"),
        ))
    }

    /// A value of `None` leaves its key unset.
    pub fn table(&mut self, prefix: &str, mapping: &Bound<PyMapping>) -> PyResult<Table> {
        let mut table = Table::new();
        for item in mapping.items()? {
            let (key, value): (Bound<PyAny>, Bound<PyAny>) = item.extract()?;
            if !value.is_none() {
                let dotted = if prefix.is_empty() { key.to_string() } else { format!("{prefix}.{key}") };
                table.insert(key.to_string(), self.value(&dotted, &value)?);
            }
        }
        Ok(table)
    }
}
