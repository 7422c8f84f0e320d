//! Numbers every value that one replica records.
//!
//! A *point* is one such value. Points fall into sections (training, each test, traces, trials, the analysis, the
//! network), and a section has one row for each recorded epoch. A batch of replicas records `[point][lane]`.

use std::ops::Range;

use super::Cadence;
use crate::model::{Measure, Property, Simulation};

/// How much a test records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Detail {
    /// Measures of the whole set.
    Set,
    /// Those of each pattern too.
    Pattern,
    /// And every unit's output.
    Unit,
}

/// What one test records.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TestShape {
    /// When it runs.
    pub cadence: Cadence,
    /// How much it keeps.
    pub detail: Detail,
    /// The number of its patterns.
    pub patterns: usize,
    /// The number of groups that it is measured by, or 0.
    pub groups: usize,
}

/// All that a [`Layout`] depends on. Conditions of the same shape can share one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    /// Input units.
    pub inputs: usize,
    /// Output units.
    pub outputs: usize,
    /// Whether the net has biases.
    pub bias: bool,
    /// The epoch at which each phase ends.
    pub phase_ends: Vec<u64>,
    /// If epochs are recording intervals of this many events, the events in a whole epoch of each phase.
    pub intervals: Option<(u64, Vec<u64>)>,
    /// The weights that are recorded on their own, and when.
    pub traces: Option<(usize, Cadence)>,
    /// The training trials whose outputs are kept, which is all of them or 0.
    pub trials: usize,
    /// The measures of training and of every test, other than those that only tests have.
    pub measures: Vec<Measure>,
    /// The measures of the weights that every test takes too.
    pub weight_measures: Vec<Measure>,
    /// Whether every test takes `nearest` too.
    pub nearest: bool,
    /// What the analysis computes.
    pub properties: Vec<Property>,
    /// The training epochs kept, if any.
    pub train: Option<Cadence>,
    /// One for each of the simulation's tests.
    pub tests: Vec<TestShape>,
    /// The epochs at which weights are kept, if any.
    pub weights: Option<Cadence>,
    /// Whether the weights' moments are wanted.
    pub summarise_weights: bool,
}

/// A section of the records, and a group of the result file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    /// Training measures.
    Train,
    /// The test of this index.
    Test(usize),
    /// Single weights.
    Traces,
    /// Every training trial. They all lie in one row.
    Trials,
    /// Properties of a set. They have no epoch, and take one row.
    Analysis,
    /// Weights and biases.
    Network,
}

/// What a variable holds at each epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// One value.
    Measure(Measure),
    /// `[pattern]`
    PatternMeasure(Measure),
    /// `[group]`
    GroupMeasure(Measure),
    /// `[pattern][output]`
    Activation,
    /// `[trial][output]`
    TrialActivation,
    /// `[trial]`: the number of the pair that was shown.
    TrialPattern,
    /// `[output][input]`
    Weights,
    /// `[output]`
    Bias,
    /// `[connection]`
    Trace,
    /// One value.
    Property(Property),
}

/// One recorded array.
#[derive(Clone, Copy, Debug)]
pub struct RecordedArray {
    /// Its section.
    pub group: Group,
    /// What it holds.
    pub quantity: Quantity,
    /// Its extent within one epoch, with leading 1s for missing axes.
    pub extent: [usize; 2],
    /// Its first point within a row.
    pub(super) column: usize,
}

impl Shape {
    /// The same, with as many trials and test patterns as `simulation` has.
    pub(crate) fn with_sets_of(&self, simulation: &Simulation) -> Self {
        let mut shape =
            Self { trials: self.trials.min(simulation.training_trials() as usize), ..self.clone() };
        for (shape, test) in shape.tests.iter_mut().zip(&simulation.tests) {
            shape.patterns = simulation.set(&test.presentation).count();
        }
        shape
    }

    fn groups(&self) -> impl Iterator<Item = (Group, Option<&Cadence>)> {
        let tests =
            self.tests.iter().enumerate().map(|(index, test)| (Group::Test(index), Some(&test.cadence)));
        [(Group::Train, self.train.as_ref())].into_iter().chain(tests).chain([
            (Group::Traces, self.traces.as_ref().map(|(_, cadence)| cadence)),
            (Group::Trials, (self.trials > 0).then_some(&Cadence::Last)),
            (Group::Analysis, (!self.properties.is_empty()).then_some(&Cadence::Last)),
            (Group::Network, self.weights.as_ref()),
        ])
    }

    /// The contents of one row, in order.
    fn row(&self, group: Group) -> Vec<(Quantity, [usize; 2])> {
        let measures = self.measures.iter().map(|&measure| (Quantity::Measure(measure), [1, 1]));
        match group {
            Group::Train => measures.collect(),
            Group::Test(index) => {
                let TestShape { detail, patterns, groups, .. } = self.tests[index];
                let by_group = self.measures.iter().filter(|measure| groups > 0 && measure.is_per_pattern());
                let per_pattern =
                    self.measures.iter().filter(|measure| detail > Detail::Set && measure.is_per_pattern());
                measures
                    .chain(per_pattern.map(|&measure| (Quantity::PatternMeasure(measure), [1, patterns])))
                    .chain(
                        (detail == Detail::Unit).then_some((Quantity::Activation, [patterns, self.outputs])),
                    )
                    .chain(by_group.map(|&measure| (Quantity::GroupMeasure(measure), [1, groups])))
                    .chain(self.nearest_arrays(index))
                    .chain(self.weight_measures.iter().map(|&measure| (Quantity::Measure(measure), [1, 1])))
                    .collect()
            }
            Group::Traces => {
                Vec::from_iter(self.traces.as_ref().map(|&(count, _)| (Quantity::Trace, [1, count])))
            }
            Group::Trials => vec![
                (Quantity::TrialActivation, [self.trials, self.outputs]),
                (Quantity::TrialPattern, [1, self.trials]),
            ],
            Group::Analysis => {
                self.properties.iter().map(|&property| (Quantity::Property(property), [1, 1])).collect()
            }
            Group::Network => [(Quantity::Weights, [self.outputs, self.inputs])]
                .into_iter()
                .chain(self.bias.then_some((Quantity::Bias, [1, self.outputs])))
                .collect(),
        }
    }

    /// What a test records of `nearest`: its value for the set, for each pattern, and for each group.
    fn nearest_arrays(&self, test: usize) -> impl Iterator<Item = (Quantity, [usize; 2])> {
        let kinds = [Quantity::Measure, Quantity::PatternMeasure, Quantity::GroupMeasure];
        let arrays = kinds.into_iter().zip(self.nearest_lengths(test)).filter(|&(_, length)| length > 0);
        arrays.map(|(kind, length)| (kind(Measure::Nearest), [1, length]))
    }

    /// The number of values in each of those.
    #[inline]
    pub(crate) fn nearest_lengths(&self, test: usize) -> [usize; 3] {
        let TestShape { detail, patterns, groups, .. } = self.tests[test];
        if self.nearest { [1, if detail > Detail::Set { patterns } else { 0 }, groups] } else { [0; 3] }
    }

    /// The values at the end of a test's row that no kernel fills: those of `nearest`, and then the weights' measures.
    #[inline]
    pub(crate) fn tail(&self, test: usize) -> usize {
        self.nearest_lengths(test).iter().sum::<usize>() + self.weight_measures.len()
    }

    /// The events trained by the end of each of `intervals`, which rise; where there are no recording intervals, the epochs themselves.
    fn marks(&self, intervals: &[u64]) -> impl Iterator<Item = u64> {
        let (mut phase, mut start, mut before) = (0, 0, 0);
        intervals.iter().map(move |&interval| {
            let Some((size, epoch_events)) = &self.intervals else { return interval };
            let events = |phase: usize, intervals: u64| {
                let each = epoch_events[phase].div_ceil(*size);
                intervals / each * epoch_events[phase] + intervals % each * size
            };
            while interval > self.phase_ends[phase] {
                before += events(phase, self.phase_ends[phase] - start);
                (phase, start) = (phase + 1, self.phase_ends[phase]);
            }
            before + events(phase, interval - start)
        })
    }

    fn most_rows(&self, cadence: Option<&Cadence>) -> f64 {
        cadence.map_or(0.0, |cadence| cadence.most(&self.phase_ends) as f64)
    }

    /// An upper bound on the epochs that the layout lists, safe to take of any shape.
    pub fn most_epochs(&self) -> f64 {
        self.groups().map(|(_, cadence)| self.most_rows(cadence)).sum()
    }

    /// An upper bound on the layout's points, safe to take of any shape.
    pub fn most_points(&self) -> f64 {
        let width = |group| {
            self.row(group).iter().map(|(_, [rows, columns])| *rows as f64 * *columns as f64).sum::<f64>()
        };
        self.groups().map(|(group, cadence)| self.most_rows(cadence) * width(group)).sum()
    }
}

/// The rows of one [`Group`].
#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub epochs: Vec<u64>,
    pub first: usize,
    /// Points in a row.
    pub width: usize,
}

impl Section {
    /// Where `rows` lie in the records of a batch.
    #[inline]
    pub fn span(&self, rows: Range<usize>, lanes: usize) -> Range<usize> {
        (self.first + rows.start * self.width) * lanes..(self.first + rows.end * self.width) * lanes
    }
}

/// One test's row in the records of a batch, split into its parts. Parts that are not kept are empty.
pub(crate) struct TestRow<'a, T> {
    /// `[measure][lane]`
    pub measures: &'a mut [T],
    /// `[per-pattern measure][pattern][lane]`
    pub patterns: &'a mut [T],
    /// `[pattern][output][lane]`
    pub outputs: &'a mut [T],
    /// `[per-pattern measure][group][lane]`. The schedule fills it from `patterns`.
    pub groups: &'a mut [T],
    /// Hears the outputs of a kernel with one lane, if `outputs` is empty.
    pub listener: Option<Listener<'a, T>>,
}

/// Takes the number of a pattern, and `[pattern][output]` from that one on.
pub(crate) type Listener<'a, T> = &'a mut dyn FnMut(usize, &[T]);

impl<T> TestRow<'_, T> {
    /// Whether the outputs are kept or listened to.
    pub fn wants_outputs(&self) -> bool {
        !self.outputs.is_empty() || self.listener.is_some()
    }
}

/// The points of one replica.
#[derive(Clone, Debug)]
pub struct Layout {
    shape: Shape,
    /// In the order of [`Group`].
    sections: Vec<Section>,
    variables: Vec<RecordedArray>,
    points: usize,
}

impl Layout {
    /// Check [`Shape::most_points`] first: this lists every recorded epoch.
    pub fn new(shape: Shape) -> Self {
        let (mut sections, mut variables, mut points) = (Vec::new(), Vec::new(), 0);
        for (group, cadence) in shape.groups() {
            let mut epochs = cadence.map_or(Vec::new(), |cadence| cadence.epochs(&shape.phase_ends));
            match group {
                Group::Train => epochs.retain(|&epoch| epoch > 0),
                Group::Trials | Group::Analysis => epochs.fill(0),
                Group::Test(_) | Group::Traces | Group::Network => {}
            }
            let mut width = 0;
            if !epochs.is_empty() {
                for (quantity, extent) in shape.row(group) {
                    variables.push(RecordedArray { group, quantity, extent, column: width });
                    width += extent[0] * extent[1];
                }
            }
            let first = points;
            points += epochs.len() * width;
            sections.push(Section { epochs, first, width });
        }
        Self { shape, sections, variables, points }
    }

    /// What the layout was made from.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// Every recorded array.
    pub fn variables(&self) -> &[RecordedArray] {
        &self.variables
    }

    /// The epochs that a group records.
    pub fn epochs(&self, group: Group) -> &[u64] {
        &self.section(group).epochs
    }

    /// Their coordinates in a result: the epochs, or for recording intervals the events trained so far.
    pub fn marks(&self, group: Group) -> impl Iterator<Item = u64> {
        self.shape.marks(self.epochs(group))
    }

    /// A variable's first point in one row of its section.
    pub(crate) fn point(&self, variable: &RecordedArray, row: usize) -> usize {
        self.section(variable.group).span(row..row + 1, 1).start + variable.column
    }

    /// Each stretch of its points, with the point at which that begins in a layout that has more trials and patterns.
    pub(crate) fn stretches_within(&self, wider: &Self) -> impl Iterator<Item = (Range<usize>, usize)> {
        self.variables.iter().zip(&wider.variables).flat_map(move |(own, other)| {
            (0..self.epochs(own.group).len()).map(move |row| {
                let first = self.point(own, row);
                (first..first + own.extent[0] * own.extent[1], wider.point(other, row))
            })
        })
    }

    /// Values recorded for one replica.
    pub fn points(&self) -> usize {
        self.points
    }

    /// The leading points whose moments are taken.
    pub fn summarised_points(&self) -> usize {
        if self.shape.summarise_weights { self.points } else { self.section(Group::Network).first }
    }

    pub(crate) fn sections(&self) -> &[Section] {
        &self.sections
    }

    #[inline]
    pub(crate) fn section(&self, group: Group) -> &Section {
        &self.sections[self.place(group)]
    }

    /// A section's place among [`Self::sections`].
    #[inline]
    pub(crate) fn place(&self, group: Group) -> usize {
        match group {
            Group::Train => 0,
            Group::Test(index) => 1 + index,
            Group::Traces => self.sections.len() - 4,
            Group::Trials => self.sections.len() - 3,
            Group::Analysis => self.sections.len() - 2,
            Group::Network => self.sections.len() - 1,
        }
    }

    #[inline]
    pub(crate) fn test_row<'a, T>(&self, test: usize, row: &'a mut [T], lanes: usize) -> TestRow<'a, T> {
        let TestShape { detail, patterns, groups, .. } = self.shape.tests[test];
        let (row, _) = row.split_at_mut(row.len() - self.shape.tail(test) * lanes);
        let per_pattern = self.shape.measures.iter().filter(|measure| measure.is_per_pattern());
        let (row, groups) =
            row.split_at_mut(row.len() - if groups > 0 { per_pattern.count() * groups * lanes } else { 0 });
        let (measures, rest) = row.split_at_mut(self.shape.measures.len() * lanes);
        let outputs = if detail == Detail::Unit { patterns * self.shape.outputs * lanes } else { 0 };
        let (patterns, outputs) = rest.split_at_mut(rest.len() - outputs);
        TestRow { measures, patterns, outputs, groups, listener: None }
    }
}
