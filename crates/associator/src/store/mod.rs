//! Result files: the one module that knows HDF5. `docs/results.md` describes the format.

mod array;
mod checksum;
mod compress;
mod destination;
mod file;
mod gather;
mod group;
mod journal;
mod outline;
mod part;
mod reader;
mod sources;
mod tree;
mod weights;
mod writer;

pub use destination::Destination;
pub(crate) use destination::folder_of;
pub(crate) use file::Provenance;
pub(crate) use journal::{Journal, Kept};
pub(crate) use part::{Entry, Part, PartWriter};
pub use reader::{ResultFile, StoredVariable};
pub use tree::{Attribute, Node, Values, Variable};
pub(crate) use weights::starting_weights;
pub(crate) use writer::{ResultWriter, with_entries};

/// Raised when a result changes in a way that older readers would misread.
const FORMAT_VERSION: u64 = 1;

/// The attribute that names a variable's axes, with `/` between them. It serves readers that cannot
/// follow dimension scales, as `rust-hdf5` cannot.
const AXES: &str = "axes";
