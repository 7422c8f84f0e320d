//! The groups, axes and arrays of a result, which cover every condition's records.

use std::collections::BTreeMap;
use std::sync::Arc;

use associator_core::model::Measure;
use associator_core::model::Simulation;
use associator_core::records::{Group, Layout, Placement, Quantity, RecordedArray};
use associator_core::theory::Validity;

use crate::experiment::as_number;
use crate::wording::shortened;
use crate::{Axis, Experiment, Labels};

/// The most bytes in a name that netCDF reads.
const LONGEST_NAME: usize = 255;

/// The dimension of the named conditions.
pub(super) const NAMED_AXIS: &str = "condition";

/// A group of arrays that share their epochs.
#[derive(Debug)]
pub(crate) struct GroupSchema {
    pub group: Group,
    pub path: String,
    epochs: Vec<u64>,
    /// The axes that its arrays use, such as `epoch` and `pattern`.
    pub axes: Vec<Axis>,
}

impl GroupSchema {
    /// Whether its first axis is that of its epochs.
    pub fn has_epochs(&self) -> bool {
        !matches!(self.group, Group::Trials | Group::Analysis)
    }

    /// For each of its epochs, 1 if a condition with this layout has it.
    pub fn recorded(&self, layout: &Layout) -> Vec<i8> {
        let mut own = layout.marks(self.group).peekable();
        self.epochs.iter().map(|epoch| own.next_if_eq(epoch).is_some().into()).collect()
    }
}

/// One recorded variable, less its sweep and replica axes.
#[derive(Debug)]
pub(crate) struct ArraySchema {
    /// The index in [`Schema::groups`].
    pub group: usize,
    pub quantity: Quantity,
    /// Whether it has a mean and a standard deviation.
    pub summarised: bool,
    /// If any condition has a theory of it, how far they all hold.
    pub theory: Option<Validity>,
    extent: [usize; 2],
    /// Values for one replica in one condition.
    pub size: u64,
}

impl ArraySchema {
    pub fn name(&self) -> String {
        match self.quantity {
            Quantity::Measure(measure) => measure.to_string(),
            Quantity::PatternMeasure(Measure::Tss) => "pattern_pss".into(),
            Quantity::PatternMeasure(measure) => format!("pattern_{measure}"),
            Quantity::GroupMeasure(measure) => format!("group_{measure}"),
            Quantity::Activation | Quantity::TrialActivation => "activation".into(),
            Quantity::TrialPattern => "pattern".into(),
            Quantity::Weights => "weights".into(),
            Quantity::Bias => "bias".into(),
            Quantity::Trace => "weight".into(),
            Quantity::Property(property) => property.to_string(),
        }
    }

    /// Where epochs are divided, the first is called `event` in the result.
    pub fn axes(&self) -> &'static [&'static str] {
        match self.quantity {
            Quantity::Measure(_) => &["epoch"],
            Quantity::PatternMeasure(_) => &["epoch", "pattern"],
            Quantity::GroupMeasure(_) => &["epoch", "group"],
            Quantity::Activation => &["epoch", "pattern", "output"],
            Quantity::TrialActivation => &["trial", "output"],
            Quantity::TrialPattern => &["trial"],
            Quantity::Weights => &["epoch", "output", "input"],
            Quantity::Bias => &["epoch", "output"],
            Quantity::Trace => &["epoch", "connection"],
            Quantity::Property(_) => &[],
        }
    }
}

#[derive(Debug)]
pub(crate) struct Schema {
    pub sweep: Vec<Axis>,
    pub groups: Vec<GroupSchema>,
    /// In the order of their groups.
    pub arrays: Vec<ArraySchema>,
}

impl Schema {
    /// `layouts` are the distinct layouts of `simulations`.
    pub fn new(experiment: &Experiment, layouts: &[Layout], simulations: &[Simulation]) -> Self {
        let mut variables = BTreeMap::<Group, Vec<(Quantity, [usize; 2])>>::new();
        for variable in layouts.iter().flat_map(Layout::variables) {
            let members = variables.entry(variable.group).or_default();
            match members.iter_mut().find(|(quantity, _)| *quantity == variable.quantity) {
                None => members.push((variable.quantity, variable.extent)),
                Some((_, extent)) => *extent = [0, 1].map(|axis| variable.extent[axis].max(extent[axis])),
            }
        }

        let mut schema = Self { sweep: sweep_axes(experiment), groups: Vec::new(), arrays: Vec::new() };
        for (group, mut members) in variables {
            // Summaries and figures take the first measure of each kind, so measures keep the experiment's order.
            let place = |measure| experiment.record.measures.iter().position(|&own| own == measure);
            members.sort_by_key(|&(quantity, _)| match quantity {
                Quantity::Measure(measure) => (0, place(measure)),
                Quantity::PatternMeasure(measure) => (1, place(measure)),
                Quantity::GroupMeasure(measure) => (3, place(measure)),
                _ => (2, None),
            });
            let mut epochs: Vec<u64> = layouts.iter().flat_map(|layout| layout.marks(group)).collect();
            epochs.sort();
            epochs.dedup();
            let summarised = group != Group::Network || layouts[0].shape().summarise_weights;
            let first = schema.arrays.len();
            for (quantity, extent) in members {
                schema.arrays.push(ArraySchema {
                    group: schema.groups.len(),
                    quantity,
                    summarised: summarised && quantity != Quantity::TrialPattern,
                    theory: None,
                    extent,
                    size: 0,
                });
            }
            let mut axes = vec![Axis::new(
                if experiment.record.every_events.is_some() { "event" } else { "epoch" },
                Labels::Integers(epochs.iter().map(|&epoch| epoch as i64).collect()),
            )];
            axes.extend(inner_axes(&mut schema.arrays[first..], epochs.len()));
            for (side, name) in ["input", "output"].into_iter().enumerate() {
                if let Some(axis) = axes.iter_mut().find(|axis| axis.name == name)
                    && let Some(labels) = unit_labels(simulations, side)
                {
                    axis.labels = Labels::Text(labels.to_vec());
                }
            }
            let path = match group {
                Group::Train => "train".into(),
                Group::Network => "network".into(),
                Group::Traces => {
                    let traces = experiment.record.traces.iter().flatten();
                    axes[1].labels =
                        Labels::Text(traces.map(|[cue, outcome]| format!("{cue} -> {outcome}")).collect());
                    "traces".into()
                }
                Group::Trials => {
                    axes.remove(0);
                    "trials".into()
                }
                Group::Analysis => {
                    axes.clear();
                    "analysis".into()
                }
                Group::Test(test) => {
                    if let Some(axis) = axes.iter_mut().find(|axis| axis.name == "pattern") {
                        axis.labels = Labels::Text(pattern_names(simulations, test, axis.length() as usize));
                    }
                    if let Some(axis) = axes.iter_mut().find(|axis| axis.name == "group") {
                        let names = simulations
                            .iter()
                            .filter_map(|simulation| Some(&simulation.grouping(test)?.values));
                        axis.labels =
                            Labels::Text(names.max_by_key(|names| names.len()).cloned().unwrap_or_default());
                    }
                    format!("test/{}", experiment.model.tests[test].0)
                }
            };
            schema.groups.push(GroupSchema { group, path, epochs, axes });
        }
        schema
    }

    /// The array that holds a variable.
    pub fn array_of(&self, variable: &RecordedArray) -> usize {
        let first = self.arrays.partition_point(|array| self.groups[array.group].group < variable.group);
        let within = self.arrays[first..].iter().position(|array| array.quantity == variable.quantity);
        first + within.expect("the schema covers every layout")
    }

    /// Where one layout's points go in each array.
    pub fn placements(&self, layout: &Layout) -> Vec<Placement> {
        let mut variables = vec![None; self.arrays.len()];
        layout.variables().iter().for_each(|variable| variables[self.array_of(variable)] = Some(variable));
        let place = |(array, variable): (&ArraySchema, _)| {
            Placement::new(layout, variable, &self.groups[array.group].epochs, array.extent)
        };
        self.arrays.iter().zip(variables).map(place).collect()
    }

    /// Values for one replica in one condition: in all arrays, and in the summarised ones.
    pub fn values(&self) -> (f64, f64) {
        let total = |all: bool| {
            self.arrays.iter().filter(|array| all || array.summarised).map(|array| array.size as f64).sum()
        };
        (total(true), total(false))
    }
}

/// The axes after `epoch`, each as long as any array needs. Every array is stretched to fit them.
fn inner_axes(arrays: &mut [ArraySchema], epochs: usize) -> Vec<Axis> {
    let mut axes = Vec::new();
    for name in ["trial", "pattern", "group", "connection", "output", "input"] {
        let slot = |array: &ArraySchema| {
            array.axes().iter().rev().position(|&axis| axis == name).map(|from_end| 1 - from_end)
        };
        let Some(length) = arrays.iter().filter_map(|array| Some(array.extent[slot(array)?])).max() else {
            continue;
        };
        for array in &mut *arrays {
            if let Some(slot) = slot(array) {
                array.extent[slot] = length;
            }
        }
        axes.push(Axis::numbered(name, u64::from(name == "trial"), length as u64));
    }
    for array in arrays {
        array.size = (epochs as u64).saturating_mul(array.extent[0] as u64 * array.extent[1] as u64);
    }
    axes
}

/// The labels of the inputs (0) or outputs (1), if every condition has the same ones. The first labelled set counts.
pub(super) fn unit_labels(simulations: &[Simulation], side: usize) -> Option<&[String]> {
    let mut all =
        simulations.iter().map(|simulation| simulation.sets.iter().find_map(|set| Some(set.labels()?[side])));
    let first = all.next()??;
    all.all(|labels| labels.is_some_and(|labels| std::ptr::eq(labels, first) || labels == first))
        .then_some(first)
}

/// The names of a test's pairs, or their numbers if the conditions disagree about them.
fn pattern_names(simulations: &[Simulation], test: usize, count: usize) -> Vec<String> {
    let mut sets: Vec<_> = simulations
        .iter()
        .map(|simulation| &simulation.sets[simulation.tests[test].presentation.set])
        .collect();
    sets.dedup_by(|a, b| Arc::ptr_eq(a, b));
    let mut names: Vec<String> = Vec::with_capacity(count);
    for set in sets {
        for pair in 0..set.count().min(count) {
            match names.get(pair) {
                None => names.push(set.name(pair)),
                Some(name) if *name == set.name(pair) => {}
                Some(_) => return (0..count).map(|pair| pair.to_string()).collect(),
            }
        }
    }
    names
}

/// Dimensions, groups and variables that a sweep dimension must not be named after.
fn is_taken(name: &str, experiment: &Experiment) -> bool {
    const TAKEN: &str = "replica epoch pattern input output phase train test network outcome analysis patterns activation weights bias event traces connection group trials replica_label";
    let model = &experiment.model;
    TAKEN.split(' ').any(|taken| taken == name)
        || (name == "trial" && experiment.record.trials)
        || model.sets.iter().any(|(set, _)| set == name)
        || model.tests.iter().any(|(test, _)| test == name)
}

/// A name that is too long loses its middle.
fn within_limit(name: String) -> String {
    if name.len() <= LONGEST_NAME {
        return name;
    }
    shortened(&name, |cut| cut.len() <= LONGEST_NAME).replace('…', "___")
}

fn sweep_axes(experiment: &Experiment) -> Vec<Axis> {
    let swept = &experiment.sweep.keys;
    let names = Vec::from_iter(experiment.sweep.named.iter().map(|condition| condition.name.clone()));
    let mut axes = Vec::from_iter((!names.is_empty()).then(|| Axis::new(NAMED_AXIS, Labels::Text(names))));
    for key in swept {
        let last = key.path.key();
        let alone = swept.iter().filter(|other| other.path.key() == last).count() == 1;
        // The last part of a frequency's key is a pair's name, which could be anything.
        let plain = key.path.names_setting() && alone && !is_taken(last, experiment);
        let mut name = if plain {
            last.into()
        } else {
            key.path.to_string().replace(|c: char| c == '.' || c == '/' || c.is_control(), "_")
        };
        name = within_limit(name);
        while is_taken(&name, experiment) || axes.iter().any(|axis| axis.name == name) {
            name = within_limit(name + "_");
        }
        let values = || key.values.iter();
        let integers: Option<Vec<i64>> =
            values().map(|value| value.as_integer().or(value.as_bool().map(i64::from))).collect();
        let numbers: Option<Vec<f64>> = values().map(as_number).collect();
        let text =
            || values().map(|value| value.as_str().map_or_else(|| value.to_string(), String::from)).collect();
        let labels = integers
            .map(Labels::Integers)
            .or(numbers.map(Labels::Numbers))
            .unwrap_or_else(|| Labels::Text(text()));
        axes.push(Axis { name, labels });
    }
    axes
}
