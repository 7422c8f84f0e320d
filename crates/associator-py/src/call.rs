//! Calls into Rust: the GIL is released, Ctrl-C is heard, and errors and warnings become Python's.

use std::time::{Duration, Instant};

use associator::Error;
use associator::wording::printable;
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError};
use pyo3::prelude::*;

pyo3::import_exception!(associator._errors, InputError);

/// Taking the GIL can wait for another thread's turn, so it is taken no more often than this.
const PERIOD: Duration = Duration::from_millis(100);

/// The command's flags as messages name them, and the arguments that stand for them here.
const FLAGS: [(&str, &str); 5] = [
    (" with --force", " with force=True"),
    (" add --force", " add force=True"),
    (" with --resume", " with resume=True"),
    (" with -o", " with output="),
    (" with --kernel", " with kernel="),
];

pub fn exception(error: Error) -> PyErr {
    let message =
        FLAGS.iter().fold(printable(&error.to_string()), |text, (flag, ours)| text.replace(flag, ours));
    match error {
        Error::Input(_) => InputError::new_err(message),
        Error::Failure(_) => PyOSError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(message),
    }
}

pub fn warn(py: Python, warnings: &[String]) -> PyResult<()> {
    warnings.iter().try_for_each(|warning| {
        py.import("associator._errors")?.call_method1("warn", (printable(warning),)).map(drop)
    })
}

/// Watches a call on Python's behalf.
pub struct Watch<'a> {
    /// Is called with the share of the work done. It stops the work by raising.
    observer: Option<&'a Py<PyAny>>,
    last: Option<Instant>,
    raised: Option<PyErr>,
}

impl Watch<'_> {
    /// Whether to go on.
    pub fn observe(&mut self, done: f64) -> bool {
        if self.raised.is_none() && self.last.get_or_insert_with(Instant::now).elapsed() >= PERIOD {
            self.raised = Python::attach(|py| {
                py.check_signals()?;
                self.observer.map_or(Ok(()), |observer| observer.call1(py, (done,)).map(drop))
            })
            .err();
            self.last = Some(Instant::now());
        }
        self.raised.is_none()
    }
}

/// Does `work` without the GIL.
pub fn released<T: Send>(
    py: Python,
    observer: Option<&Py<PyAny>>,
    work: impl FnOnce(&mut Watch) -> associator::Result<T> + Send,
) -> PyResult<T> {
    let mut watch = Watch { observer, last: None, raised: None };
    let result = py.detach(|| work(&mut watch));
    watch.raised.map_or_else(|| result.map_err(exception), Err)
}
