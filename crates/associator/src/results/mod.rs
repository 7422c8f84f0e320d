//! HDF5 files: reading results, and the groups and arrays that a run writes. `docs/results.md` has the format.

mod array;
mod axis;
mod checksum;
pub(crate) mod compress;
mod encoding;
mod epochs;
mod export;
mod file;
mod gather;
pub(crate) mod group;
mod names;
mod outline;
mod pyndl;
mod reader;
pub(crate) mod sources;
mod statistics;
mod table;
pub(crate) mod tree;
mod weights;

use std::path::Path;

pub use axis::{Axis, Labels};
pub use epochs::Epochs;
pub(crate) use file::{OpenFile, text_checksum};
pub(crate) use group::Group;
pub use names::Switches;
pub use reader::{ResultFile, StoredVariable};
pub use statistics::quantile;
pub use table::{Table, TableRequest};
pub use tree::{Attribute, Node, Values, Variable};

use crate::Result;
use crate::formats::SavedWeights;

/// The version of the result format. Raise it for any change that older readers would misread.
pub(crate) const FORMAT_VERSION: u64 = 1;

/// The dataset that marks a file as a checkpoint file, such as a shard.
pub(crate) const PART_STREAM: &str = "part";

/// The variable that says, in each group of a sweep, which epochs each condition has.
pub(crate) const RECORDED: &str = "recorded";

/// The root's coordinate that gives each replica a name.
pub const REPLICA_LABEL: &str = "replica_label";

/// The attribute that names a variable's axes, with `/` between them. It serves readers that cannot
/// follow dimension scales, as `rust-hdf5` cannot.
const AXES: &str = "axes";

/// The weights that a run of `replicas` starts from. Messages leave the path to the caller.
pub(crate) fn starting_weights(
    path: &Path,
    replicas: u64,
    labels: Option<&[String]>,
) -> Result<SavedWeights> {
    pyndl::open(path)
        .map_or_else(|| ResultFile::open(path)?.final_weights(replicas, labels), |file| pyndl::read(&file))
}
