//! Starting weights from a `.npy` array, a table or a pa weight file, transposed and reordered to fit a net.

use std::path::Path;
use std::sync::Arc;

use super::labels::{folded, means_bias};
use super::table::Opened;
use super::units::{LabelIndex, UnitLabels, are_numbers, gather, unmoved};
use super::{Array, Net, has_extension, pa, weights_sheet};
use crate::error::{bad_input, refuse};
use crate::wording::{count, excerpt, grouped};
use crate::{Result, system};

/// One layer of units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Layer {
    Inputs,
    Outputs,
}

impl Layer {
    pub fn other(self) -> Self {
        if self == Self::Inputs { Self::Outputs } else { Self::Inputs }
    }

    /// The layer that a table's corner or an array's axis is named after.
    pub fn named(name: &str) -> Option<Self> {
        match folded(name).trim_end_matches('s') {
            "input" | "cue" => Some(Self::Inputs),
            "output" | "outcome" => Some(Self::Outputs),
            _ => None,
        }
    }
}

/// What is known of the net that some weights are for.
#[derive(Clone, Copy)]
pub(crate) struct WeightsFor<'a> {
    pub labels: &'a UnitLabels,
    /// The numbers of outputs and inputs, or `None` for a net that learns from events, which can take any size.
    pub shape: Option<[usize; 2]>,
    pub has_biases: bool,
    /// The layer that the rows stand for, if the experiment says.
    pub rows: Option<Layer>,
}

/// The weights of one or more nets.
#[derive(Clone, Debug, Default)]
pub(crate) struct SavedWeights {
    pub inputs: usize,
    pub outputs: usize,
    /// `[replica][output][input]`, each row ending in its bias.
    pub values: Arc<Vec<f64>>,
    /// The input labels and the output labels. Either list may be empty.
    pub labels: [Vec<String>; 2],
}

impl SavedWeights {
    pub fn replicas(&self) -> usize {
        self.values.len() / (self.outputs * (self.inputs + 1))
    }

    pub fn too_few(held: u64, replicas: u64) -> crate::Error {
        bad_input!(
            "holds the weights of {}, and the run has {}; lower `replicas`",
            count(held, "replica"),
            grouped(replicas)
        )
    }

    /// Refuses weights of another shape than the net's.
    pub fn check_shape(found: [usize; 2], [outputs, inputs]: [usize; 2]) -> Result<()> {
        if found != [outputs, inputs] {
            let hint = if found == [inputs, outputs] {
                "; transpose them, or set `network.weight_rows = \"inputs\"`"
            } else {
                ""
            };
            refuse!(
                "the weights are {} x {}, but the net needs {outputs} x {inputs}, a row for each output unit{hint}",
                found[0],
                found[1]
            );
        }
        Ok(())
    }

    /// Reads a weight file in any of the formats. The caller adds the path to any error.
    pub fn read(path: &Path, net: WeightsFor, file: Option<&Net>, threads: usize) -> Result<Self> {
        if has_extension(path, &["npy"]) {
            return Self::from_array(Array::read(path)?, net);
        }
        let text = Opened::file(path, system::memory() / 40)?;
        // The 1987 program writes nothing but numbers, one on each line.
        let is_list = text
            .start
            .lines()
            .take(100)
            .all(|line| line.trim().is_empty() || line.trim().parse::<f64>().is_ok());
        let is_table = super::is_table(path) || (!has_extension(path, &["wts"]) && !is_list);
        match net.shape {
            Some([outputs, inputs]) if !is_table => {
                if net.rows.is_some() {
                    refuse!("a 1987 weight file has no rows; remove `network.weight_rows`");
                }
                let values = pa::weights::parse(&text.whole()?, inputs, outputs, file)?;
                Ok(Self { inputs, outputs, values: values.into(), labels: Default::default() })
            }
            _ => Self::from_array(weights_sheet::read(text, threads, net.shape)?, net),
        }
    }

    /// `array` has a row for each unit of one layer, and perhaps one more row or column for the biases.
    pub fn from_array(array: Array, net: WeightsFor) -> Result<Self> {
        array.check_has_no_replicas()?;
        let mut array = array
            .with_columns(net.shape.filter(|&[outputs, _]| outputs == 1).map_or(1, |[_, inputs]| inputs + 1));
        if net.rows.map_or_else(|| rows_by_label(&array, net), Ok)? == Layer::Inputs {
            array = array.transposed();
        }
        let biases = bias_column(&array, net)?;
        let Array { rows, columns, mut values, labels: [outputs, mut inputs], .. } = array;
        match biases {
            Some(column) => {
                values.chunks_mut(columns).for_each(|row| row[column..].rotate_left(1));
                inputs = inputs
                    .into_iter()
                    .enumerate()
                    .filter(|&(place, _)| place != column)
                    .map(|(_, label)| label)
                    .collect();
            }
            None => {
                values = values.chunks(columns).flat_map(|row| row.iter().copied().chain([0.0])).collect()
            }
        }
        Ok(Self {
            inputs: columns - usize::from(biases.is_some()),
            outputs: rows,
            values: values.into(),
            labels: [inputs, outputs],
        })
    }

    /// Returns the weights in the order of the net's units, or `None` if they are already in that order.
    pub fn in_order(&self, net: &UnitLabels) -> Result<Option<Self>> {
        let moves = [net.places(0, &self.labels[0])?, net.places(1, &self.labels[1])?];
        if moves.iter().all(Option::is_none) {
            return Ok(None);
        }
        let mut labels = self.labels.clone();
        let mut places = [unmoved(self.inputs), unmoved(self.outputs)];
        for (side, moves) in moves.into_iter().enumerate() {
            let Some((own, extra)) = moves else { continue };
            if let Some(&place) = extra.first() {
                refuse!("it has the unit `{}`, which the net lacks", excerpt(&self.labels[side][place]));
            }
            (places[side], labels[side]) = (own, net.sides[side].clone());
        }
        let [mut columns, rows] = places;
        let (inputs, width) = (columns.len(), self.inputs + 1);
        columns.push(Some(self.inputs));
        let (mut values, zeros) = (Vec::new(), vec![0.0; width]);
        for weights in self.values.chunks(self.outputs * width) {
            for row in &rows {
                gather(row.map_or(&zeros, |row| &weights[row * width..]), &columns, &mut values);
            }
        }
        Ok(Some(Self { inputs, outputs: rows.len(), values: values.into(), labels }))
    }
}

/// Finds the layer that an array's rows stand for. Only labels that belong to just one layer count as evidence.
fn rows_by_label(array: &Array, net: WeightsFor) -> Result<Layer> {
    let layers = net.labels.sides.each_ref().map(|labels| LabelIndex::new(labels, net.labels.match_case));
    // Counts of the labels that suggest the rows are inputs, that suggest they are outputs, and that fit either.
    let mut votes = [0; 3];
    for (axis, labels) in
        array.labels.iter().enumerate().filter(|(_, labels)| net.shape.is_none() || !are_numbers(labels))
    {
        for label in labels {
            match layers.each_ref().map(|layer| layer.find(label).is_some()) {
                [true, true] => votes[2] += 1,
                [true, false] => votes[axis] += 1,
                [false, true] => votes[1 - axis] += 1,
                [false, false] => {}
            }
        }
    }
    let is_labelled = array.labels.iter().all(|labels| !labels.is_empty());
    match (votes, array.rows_are) {
        ([inputs, outputs, _], _) if inputs > 4 * outputs => Ok(Layer::Inputs),
        ([inputs, outputs, _], _) if outputs > 4 * inputs => Ok(Layer::Outputs),
        (_, Some(layer)) => Ok(layer),
        ([0, 0, 0], None) if net.shape.is_some() || !is_labelled => Ok(Layer::Outputs),
        _ => refuse!(
            "its labels do not show whether the rows are the net's inputs or its outputs; set `network.weight_rows` to \"inputs\" or \"outputs\""
        ),
    }
}

/// The column that holds the biases, in an array with a row for each output unit.
fn bias_column(array: &Array, net: WeightsFor) -> Result<Option<usize>> {
    let header = &array.labels[1];
    let has_spare =
        net.shape.is_some_and(|[outputs, inputs]| [array.rows, array.columns] == [outputs, inputs + 1]);
    if header.is_empty() {
        return Ok(has_spare.then(|| array.columns - 1));
    }
    // A unit may also have such a name. This program writes the biases in the last column headed `bias`.
    let candidates = (0..header.len())
        .filter(|column| means_bias(&header[*column]) && !array.not_biases[1].contains(column));
    let own = candidates.clone().rfind(|&column| header[column] == "bias");
    let inputs = &net.labels.sides[0];
    let is_no_unit = |column: usize| {
        !inputs.is_empty() && !inputs.iter().any(|label| folded(label) == folded(&header[column]))
    };
    let is_own = |column: usize| own == Some(column) && column + 1 == header.len();
    let are_biases = |&column: &usize| match net.shape {
        Some(_) => has_spare || is_no_unit(column),
        None if net.has_biases => is_no_unit(column) || is_own(column),
        None => is_no_unit(column) && is_own(column),
    };
    let column = own.or(candidates.clone().next()).filter(|_| header.len() > 1).filter(are_biases);
    if column.is_none() && has_spare && net.labels.categorical.is_empty() {
        refuse!(
            "there is one column more than the net has inputs; head it `bias`, or leave its header empty if it labels the rows"
        );
    }
    Ok(column)
}
