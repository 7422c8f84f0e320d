//! Finds which of a group's epochs a condition recorded.
//!
//! A sweep pads the other epochs with NaN, but NaN alone does not identify them, since overflow gives NaN too.

use super::{RECORDED, ResultFile};
use crate::{Experiment, Result};

/// For each row of a group's `epoch` axis, whether one condition recorded it.
#[derive(Clone, Debug)]
pub struct Epochs(Vec<bool>);

impl Epochs {
    /// Whether the condition recorded this row.
    pub fn has(&self, row: usize) -> bool {
        self.0.get(row) == Some(&true)
    }

    /// The recorded rows, in order.
    pub fn rows(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|&row| self.0[row]).collect()
    }

    /// The row of the last recorded epoch.
    pub fn last(&self) -> Option<usize> {
        self.0.iter().rposition(|&has| has)
    }
}

impl ResultFile {
    /// The epochs of `group` in a condition, given by its index along each axis of the sweep.
    ///
    /// A group with no epochs, such as `analysis`, has one row.
    pub fn epochs(&self, group: &str, condition: &[u64]) -> Result<Epochs> {
        let dataset = |name: &str| self.file.dataset(&format!("{group}/{name}"));
        let Ok(axis) = dataset("epoch").or_else(|_| dataset("event")) else { return Ok(Epochs(vec![true])) };
        let length = self.checked(axis.total_elements())?;
        self.fits_in_memory(length as f64)?;
        let flags = match dataset(RECORDED) {
            Ok(_) => Some(self.first_cells(&format!("{group}/{RECORDED}"), condition, length)?),
            Err(_) if condition.is_empty() => None,
            Err(rust_hdf5::Hdf5Error::NotFound(_)) => return self.inferred_epochs(group, condition, length),
            Err(error) => return Err(self.damaged(error)),
        };
        let has = |flags: Vec<f64>| flags.into_iter().map(|flag| flag == 1.0).collect();
        Ok(Epochs(flags.map_or_else(|| vec![true; length as usize], has)))
    }

    /// Infers the epochs from the settings and the NaN values, for results of 0.2.0 and before, which do not list them.
    fn inferred_epochs(&self, group: &str, condition: &[u64], length: u64) -> Result<Epochs> {
        let text = self.attribute("experiment")?;
        let experiment = self.experiment.get_or_init(|| Experiment::from_toml(&text, "").ok()).as_ref();
        let in_epochs = experiment.filter(|experiment| experiment.record.every_events.is_none());
        if in_epochs.is_some_and(|experiment| {
            experiment.sweep.keys.iter().all(|swept| !matches!(swept.path.key(), "epochs" | "every"))
        }) {
            return Ok(Epochs(vec![true; length as usize]));
        }

        let names = self.checked(self.file.root_group().group(group).and_then(|own| own.dataset_names()))?;
        let first =
            names.iter().map(String::as_str).find(|name| name.ends_with("_mean")).unwrap_or("weights");
        let values = self.first_cells(&format!("{group}/{first}"), condition, length)?;
        let finite = values.iter().rposition(|value| !value.is_nan()).map_or(0, |last| last + 1);
        let end = match in_epochs {
            Some(experiment) => {
                let lengths = experiment.sweep.keys.iter().map(|swept| swept.values.len());
                let number = lengths
                    .zip(condition)
                    .fold(0, |number, (length, &index)| number * length + index as usize);
                let model = experiment.model_in(number)?;
                let last: u64 = model.phases.iter().map(|phase| phase.epochs).sum();
                self.axis(group, "epoch", None)?.integers().partition_point(|&epoch| epoch as u64 <= last)
            }
            None => {
                let diverged = self.variable("outcome/diverged_mean")?.read_at(condition)?;
                if diverged.iter().any(|&share| share > 0.0) { values.len() } else { finite }
            }
        };
        let has = |(row, value): (usize, &f64)| row < end && (row >= finite || !value.is_nan());
        Ok(Epochs(values.iter().enumerate().map(has).collect()))
    }

    /// A variable's first value at each of a group's `epochs`, in one condition.
    fn first_cells(&self, path: &str, condition: &[u64], epochs: u64) -> Result<Vec<f64>> {
        let indices = |(axis, (name, _)): (usize, &(String, u64))| match condition.get(axis) {
            Some(&index) => vec![index],
            None if name == "epoch" || name == "event" => (0..epochs).collect(),
            None => vec![0],
        };
        let chosen: Vec<Vec<u64>> = self.dimensions(path)?.iter().enumerate().map(indices).collect();
        Ok(self.gather(path, &chosen)?.into_f64())
    }
}
