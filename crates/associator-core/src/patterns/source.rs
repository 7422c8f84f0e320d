//! Where a set's pairs come from: a table, events, or a generator.

use std::sync::Arc;

use super::unit::UnitSummary;
use super::{Code, Coding, Events, LabelColumn, PatternSet, Teacher};

/// Named pairs of input and target patterns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// One name for each pair.
    pub names: Vec<String>,
    /// The number of input units.
    pub inputs: usize,
    /// The number of output units.
    pub outputs: usize,
    /// `[pair][unit]`, the inputs and then the targets.
    pub values: Vec<f64>,
    /// One label for each unit, the inputs and then the outputs. It is empty if the units have no labels.
    pub labels: Vec<String>,
    /// Each pair's number of trials in a training epoch. If it is empty, each pair has one.
    pub frequencies: Vec<u32>,
    /// The columns that are kept as text.
    pub label_columns: Vec<LabelColumn>,
    /// The headers of the columns that have a unit for each of their values.
    pub categorical: Vec<String>,
}

impl Table {
    /// Each pair's input and target.
    pub fn pairs(&self) -> impl Iterator<Item = (&[f64], &[f64])> + Clone {
        self.values.chunks_exact(self.inputs + self.outputs).map(|row| row.split_at(self.inputs))
    }

    /// The same inputs, each as its own target.
    pub fn autoassociated(&self) -> Self {
        let labels = self.labels.get(..self.inputs).unwrap_or_default();
        Self {
            outputs: self.inputs,
            values: self.pairs().flat_map(|(input, _)| [input, input]).flatten().copied().collect(),
            labels: [labels, labels].concat(),
            ..self.clone()
        }
    }

    /// One pair's inputs and then its targets.
    pub(super) fn row(&self, row: usize) -> &[f64] {
        let width = self.inputs + self.outputs;
        &self.values[row * width..][..width]
    }
}

/// Where a set's pairs come from.
#[derive(Clone, Debug)]
pub enum Source {
    /// Pairs that the user gave.
    Table {
        /// The whole table, including rows that are not in the set.
        table: Arc<Table>,
        /// The rows in the set, each with its number of trials in a training epoch.
        rows: Vec<(usize, u32)>,
    },
    /// Inputs and targets of 1 where an event lists them, and otherwise 0.
    Events {
        /// The events.
        events: Arc<Events>,
        /// The cue labels and the outcome labels, one for each unit of the net.
        labels: Arc<[Vec<String>; 2]>,
    },
    /// Independent draws for every unit.
    Random {
        /// The number of pairs.
        count: usize,
        /// The number of input units, and their distribution.
        inputs: (usize, Code),
        /// The number of output units, and their targets' distribution.
        targets: (usize, Code),
        /// What answers the inputs, if the targets are not drawn on their own.
        teacher: Option<Teacher>,
    },
    /// Mutually orthogonal inputs of -1 and +1, with random targets.
    Orthogonal {
        /// The number of pairs, at most `inputs`.
        count: usize,
        /// The number of input units, a power of two.
        inputs: usize,
        /// The number of output units, and their targets' distribution.
        targets: (usize, Code),
    },
    /// Copies of another set's pairs with some input units flipped.
    Distortions {
        /// The prototypes.
        of: Arc<PatternSet>,
        /// The number of copies of each prototype. A prototype's copies are consecutive.
        copies: usize,
        /// The number of input units flipped in each copy.
        flips: usize,
    },
}

impl Source {
    /// The number of inputs, the number of pairs, and a summary of every unit before centring.
    pub(super) fn units(&self) -> (usize, usize, Vec<UnitSummary>) {
        let generated = |count, (inputs, input): (usize, Code), (outputs, target): (usize, Code)| {
            (inputs, count, [vec![input.unit(); inputs], vec![target.unit(); outputs]].concat())
        };
        match *self {
            Self::Random { count, inputs, targets, teacher } => {
                let mut all = generated(count, inputs, targets);
                teacher.inspect(|teacher| all.2[inputs.0..].fill(teacher.unit(inputs.1, targets.1)));
                all
            }
            Self::Events { ref events, ref labels } => {
                let [cues, outcomes] = [0, 1].map(|side| (labels[side].len(), Code::even(Coding::Binary)));
                generated(events.cues.count(), cues, outcomes)
            }
            Self::Orthogonal { count, inputs, targets } => generated(count, (inputs, Code::SIGNS), targets),
            Self::Distortions { ref of, copies, flips } => {
                let mut units = of.units.clone();
                for unit in &mut units[..of.inputs()] {
                    *unit = unit.flipped_with(flips as f64 / of.inputs() as f64);
                }
                (of.inputs(), of.count() * copies, units)
            }
            Self::Table { ref table, ref rows } => {
                let is_binary =
                    table.pairs().all(|(input, _)| input.iter().all(|&value| value == 0.0 || value == 1.0));
                let chosen = rows.iter().map(|&(row, _)| table.row(row));
                let units = UnitSummary::of_columns(chosen, table.inputs + table.outputs, is_binary.into());
                (table.inputs, rows.len(), units)
            }
        }
    }
}
