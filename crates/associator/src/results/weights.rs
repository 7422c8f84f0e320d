//! Reads the final weights of a result, for another run to start from.

use std::collections::HashMap;

use super::sources::text_labels;
use super::{ResultFile, StoredVariable};
use crate::Result;
use crate::error::{bad_input, refuse};
use crate::formats::SavedWeights;
use crate::system::check_memory;
use crate::wording::excerpt;

/// Reads `rows` rows of `inputs` weights, and appends a bias to each. `fetch(first, count)` supplies the rows in order,
/// and may return fewer than `count`.
pub(super) fn with_biases(
    rows: u64,
    inputs: u64,
    biases: &[f64],
    fetch: impl Fn(u64, u64) -> Result<Vec<f64>>,
) -> Result<Vec<f64>> {
    check_memory(8.0 * rows as f64 * (inputs + 1) as f64, "use fewer starting weights")?;
    let (mut values, mut row) = (Vec::with_capacity((rows * (inputs + 1)) as usize), 0);
    while row < rows {
        for weights in fetch(row, ((1 << 20) / inputs).clamp(1, rows - row))?.chunks(inputs as usize) {
            values.extend(weights);
            values.push(biases.get(row as usize).copied().unwrap_or(0.0));
            row += 1;
        }
    }
    Ok(values)
}

impl ResultFile {
    /// For a run of this many `replicas`. If both it and the result have `labels` for them, they are matched by those.
    pub(super) fn final_weights(&self, replicas: u64, labels: Option<&[String]>) -> Result<SavedWeights> {
        let Some(weights) = self.optional_variable("network/weights")? else {
            refuse!(
                "holds no replica's weights; run it with `record.weights = \"final\"` and `record.replicas` above 0"
            );
        };
        let Some((sweep, [kept, _, output, input])) = weights.axes.split_last_chunk() else {
            return Err(self.damaged("network/weights has the wrong axes"));
        };
        if let Some(axis) = sweep.iter().find(|axis| axis.length() > 1) {
            refuse!(
                "holds a sweep of `{}`, so not one set of weights; run the condition that you want alone",
                axis.name
            );
        }
        if kept.length() < replicas && self.replicas()? > 1 {
            return Err(SavedWeights::too_few(kept.length(), replicas));
        }
        // Keep two replicas even if one is needed, or a rerun with more would start them all from the same weights.
        let (mut count, outputs, inputs) =
            (kept.length().min(replicas.max(2)), output.length(), input.length());
        let mut places = None;
        if let Some((wanted, own)) = labels.zip(self.replica_labels()?).filter(|_| kept.length() > 1) {
            let own: HashMap<String, usize> = text_labels(&own).into_iter().zip(0..).collect();
            let place = |label: &String| {
                own.get(label).copied().ok_or_else(|| {
                    bad_input!(
                        "holds no weights for the replica `{}`; leave it out with `where_not`",
                        excerpt(label)
                    )
                })
            };
            (places, count) = (Some(wanted.iter().map(place).collect::<Result<Vec<_>>>()?), kept.length());
        }
        let last = self.epochs("network", &vec![0; sweep.len()])?.last();
        let last = last.ok_or_else(|| self.damaged("network/weights has no epoch"))? as u64;
        let read = |variable: &StoredVariable, replicas: [u64; 2], outputs: [u64; 2]| {
            let (mut starts, mut counts) = (vec![0; variable.axes.len()], variable.shape());
            for (axis, [start, count]) in (sweep.len()..).zip([replicas, [last, 1], outputs]) {
                (starts[axis], counts[axis]) = (start, count);
            }
            variable.read_slice(&starts, &counts)
        };
        let biases = self
            .optional_variable("network/bias")?
            .map_or(Ok(Vec::new()), |biases| read(&biases, [0, count], [0, outputs]))?;
        let mut values = with_biases(count * outputs, inputs, &biases, |row, rows| {
            match (row % outputs, rows / outputs) {
                (0, nets @ 1..) => read(&weights, [row / outputs, nets], [0, outputs]),
                (first, _) => read(&weights, [row / outputs, 1], [first, rows.min(outputs - first)]),
            }
        })?;
        if let Some(places) = places {
            let size = (outputs * (inputs + 1)) as usize;
            values = places.iter().flat_map(|place| &values[place * size..][..size]).copied().collect();
        }
        if let Some(place) = values.iter().position(|value| !value.is_finite()) {
            refuse!(
                "replica {} diverged, so it has no weights to go on from",
                place as u64 / (outputs * (inputs + 1))
            );
        }
        Ok(SavedWeights {
            inputs: inputs as usize,
            outputs: outputs as usize,
            values: values.into(),
            labels: [input, output].map(text_labels),
        })
    }
}
