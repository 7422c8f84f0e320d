//! The native half of the Python package. It converts values, and leaves every rule to the `associator` crate.

mod call;
mod inward;
mod network;
mod outward;
mod runs;

use pyo3::prelude::*;

/// The `associator` command, on `sys.argv`.
#[pyfunction]
fn main(py: Python) -> PyResult<u8> {
    // The command deals with Ctrl-C itself, as it does outside Python.
    let signal = py.import("signal")?;
    signal.call_method1("signal", (signal.getattr("SIGINT")?, signal.getattr("SIG_DFL")?))?;
    let arguments: Vec<std::ffi::OsString> = py.import("sys")?.getattr("argv")?.extract()?;
    Ok(py.detach(|| associator_cli::main(arguments)))
}

/// Each built-in experiment's name and text.
#[pyfunction]
fn examples() -> Vec<(&'static str, &'static str)> {
    associator::examples::all().map(|example| (example.name, example.text)).collect()
}

#[pymodule]
mod native {
    #[pymodule_export]
    use super::network::Network;
    #[pymodule_export]
    use super::outward::ResultFile;
    #[pymodule_export]
    use super::runs::{Plan, answer_job, merge};
    #[pymodule_export]
    use super::{examples, main};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
