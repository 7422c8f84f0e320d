//! Where a set's pairs come from: a table, events, or a generator.

use std::sync::Arc;

use super::unit::UnitSummary;
use super::{ByReplica, Code, Coding, Events, PatternSet, Table, Teacher};

/// Where a set's pairs come from.
#[derive(Clone, Debug)]
pub enum Source {
    /// Pairs that the user gave.
    Table {
        /// The whole table, including rows that are not in the set.
        table: Arc<Table>,
        /// The rows in the set, each with its frequency.
        rows: Vec<(usize, f64)>,
    },
    /// Inputs of 1 where an event lists them, and otherwise 0. The targets are likewise, or are sums of vectors.
    Events {
        /// The events.
        events: Arc<Events>,
        /// The labels of the input units and of the output units.
        labels: Arc<[Vec<String>; 2]>,
    },
    /// Given pairs, of which each replica has its own.
    ByReplica(Arc<ByReplica>),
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
                let mut all = generated(events.cues.count(), cues, outcomes);
                if let Some(vectors) = &events.vectors {
                    all.2.splice(cues.0.., UnitSummary::of_columns(events.targets(vectors), vectors.outputs));
                }
                all
            }
            Self::ByReplica(ref division) => division.pooled.source().units(),
            Self::Orthogonal { count, inputs, targets } => generated(count, (inputs, Code::SIGNS), targets),
            Self::Distortions { ref of, copies, flips } => {
                let mut units = of.units.clone();
                for unit in &mut units[..of.inputs()] {
                    *unit = unit.flipped_with(flips as f64 / of.inputs() as f64);
                }
                (of.inputs(), of.count() * copies, units)
            }
            Self::Table { ref table, ref rows } => {
                (table.inputs, rows.len(), table.summaries(rows.iter().map(|&(row, _)| row)))
            }
        }
    }
}
