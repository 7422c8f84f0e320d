//! Results as Python's values. Arrays change hands without a copy.

use std::path::PathBuf;

use associator::{Attribute, Labels, Node, Values};
use numpy::{IntoPyArray, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyRange};

use crate::call::released;

fn flat_array(py: Python, values: Values) -> Bound<PyAny> {
    match values {
        Values::F32(values) => values.into_pyarray(py).into_any(),
        Values::F64(values) => values.into_pyarray(py).into_any(),
        Values::I64(values) => values.into_pyarray(py).into_any(),
        Values::I8(values) => values.into_pyarray(py).into_any(),
        Values::U32(values) => values.into_pyarray(py).into_any(),
        Values::U8(values) => values.into_pyarray(py).into_any(),
    }
}

/// For each group: its path, attributes, axes and variables.
pub fn groups(py: Python, nodes: Vec<Node>) -> PyResult<Vec<Bound<PyAny>>> {
    let group = |node: Node| {
        let [attributes, axes, variables] = [(); 3].map(|()| PyDict::new(py));
        for (name, value) in node.attributes {
            match value {
                Attribute::Text(text) => attributes.set_item(name, text),
                Attribute::Number(number) => attributes.set_item(name, number),
            }?;
        }
        for axis in node.axes {
            match axis.labels {
                Labels::Range(range) => {
                    axes.set_item(axis.name, PyRange::new(py, range.start as isize, range.end as isize)?)
                }
                Labels::Integers(values) => axes.set_item(axis.name, values.into_pyarray(py)),
                Labels::Numbers(values) => axes.set_item(axis.name, values.into_pyarray(py)),
                Labels::Text(values) => axes.set_item(axis.name, values),
            }?;
        }
        for variable in node.variables {
            variables.set_item(variable.name, (variable.axes, flat_array(py, variable.values)))?;
        }
        (node.path, attributes, axes, variables).into_bound_py_any(py)
    };
    nodes.into_iter().map(group).collect()
}

/// An open result file.
#[pyclass(frozen, module = "_associator.native")]
pub struct ResultFile {
    file: associator::ResultFile,
    /// While this handle is open, Windows lets the file be replaced but not written.
    #[cfg(windows)]
    _guard: Option<std::fs::File>,
}

#[pymethods]
impl ResultFile {
    #[new]
    fn new(py: Python, path: PathBuf) -> PyResult<Self> {
        Ok(Self {
            file: released(py, None, |_| associator::ResultFile::open(&path))?,
            #[cfg(windows)]
            _guard: {
                use std::os::windows::fs::OpenOptionsExt;
                const SHARE_READ_AND_DELETE: u32 = 1 | 4;
                std::fs::File::options().read(true).share_mode(SHARE_READ_AND_DELETE).open(&path).ok()
            },
        })
    }

    /// The groups, with empty arrays that show each variable's type.
    fn outline<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        groups(py, released(py, None, |_| self.file.outline())?)
    }

    fn read<'py>(
        &self,
        py: Python<'py>,
        path: &str,
        chosen: Vec<PyReadonlyArray1<u64>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let chosen: Vec<_> = chosen.iter().map(|indices| indices.as_array().to_vec()).collect();
        Ok(flat_array(py, released(py, None, |_| self.file.gather(path, &chosen))?))
    }
}
