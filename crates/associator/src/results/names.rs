//! Words for coordinates that are stored as numbers: swept switches, and labelled replicas.

use super::{REPLICA_LABEL, ResultFile};
use crate::{Axis, Labels, Result};

/// The names of the sweep's dimensions that are switches.
#[derive(Clone, Debug)]
pub struct Switches(Vec<String>);

impl Switches {
    /// Gives a switch's axis the labels `false` and `true`, and leaves any other as it is.
    pub fn spell(&self, mut axis: Axis) -> Axis {
        if self.0.contains(&axis.name) {
            let word = |index| (axis.number(index) != Some(0.0)).to_string();
            axis.labels = Labels::Text((0..axis.length()).map(word).collect());
        }
        axis
    }
}

impl ResultFile {
    /// Finds the switches among the axes of the result's `sweep`. Only the stored experiment tells them from counts.
    pub fn switches(&self, sweep: &[Axis]) -> Result<Switches> {
        let experiment: toml::Table = self.attribute("experiment")?.parse().unwrap_or_default();
        let swept = experiment.get("sweep").and_then(toml::Value::as_table).into_iter().flatten();
        // The swept keys are the last axes, since `condition` may come before them.
        let keys = swept.rev().zip(sweep.iter().rev());
        let switches = keys.filter(|((_, values), _)| values.get(0).is_some_and(toml::Value::is_bool));
        Ok(Switches(switches.map(|(_, axis)| axis.name.clone()).collect()))
    }

    /// The label of each kept replica, if they have any.
    pub fn replica_labels(&self) -> Result<Option<Axis>> {
        if matches!(self.file.dataset(REPLICA_LABEL), Err(rust_hdf5::Hdf5Error::NotFound(_))) {
            return Ok(None);
        }
        let labels = self.axis("", REPLICA_LABEL, None)?;
        if self.axis("", "replica", None).is_ok_and(|replicas| replicas.length() != labels.length()) {
            return Err(self.damaged("its replicas and their labels differ in number"));
        }
        Ok(Some(labels))
    }
}
