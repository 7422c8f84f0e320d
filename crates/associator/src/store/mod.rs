//! Result files: the one module that knows HDF5. `docs/results.md` describes the format.

mod array;
mod compress;
mod destination;
mod reader;
mod writer;

pub use destination::Destination;
pub use reader::{ResultFile, StoredVariable};
pub(crate) use writer::ResultWriter;

/// Raised when a result changes in a way that older readers would misread.
const FORMAT_VERSION: i32 = 1;

/// The attribute that names a variable's axes, with `/` between them. It serves readers that cannot
/// follow dimension scales, as `rust-hdf5` cannot.
const AXES: &str = "axes";
