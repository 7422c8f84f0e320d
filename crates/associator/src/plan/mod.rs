//! Checks a whole experiment, and works out how to run it. Nothing is written here.

mod combinations;
mod connectivity;
mod corpus;
mod estimate;
mod events;
mod fingerprint;
mod groups;
pub(crate) mod passes;
mod replica_sets;
mod resolve;
mod resources;
mod schema;
mod set_source;
mod sets;
mod shard;
mod tasks;
mod theories;
mod units;
mod values;
pub(crate) mod warnings;

use std::path::PathBuf;

use associator_core::control::Serial;
use associator_core::engine::ReplicaRange;
use associator_core::kernel::KernelKind;
use associator_core::model::{Precision, Simulation};
use associator_core::records::{Cadence, Layout, Placement, Shape};
use associator_core::simd::{Cpu, Isa};
use foldhash::HashMap;

pub(crate) use combinations::check_solver;
pub(crate) use fingerprint::Fingerprint;
pub(crate) use resolve::{analyses_of, simulation_of};
use resources::{Budget, SHRINK_RECORDS};
pub(crate) use schema::Schema;
pub use shard::Shard;
pub(crate) use tasks::WorkItem;
pub(crate) use values::check_precision;

use crate::error::{bad_input, refuse};
use crate::experiment::{Kept, Snapshots, word};
use crate::formats::Sources;
use crate::limits;
use crate::system::check_memory;
use crate::wording::{bytes, count, list, significant};
use crate::{Experiment, Result, system};

/// How to run an experiment. `None` chooses the fastest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The most threads to simulate on. It never changes a result.
    pub threads: Option<std::num::NonZeroUsize>,
    /// The kernel.
    pub kernel: Option<KernelKind>,
    /// The instruction set.
    pub isa: Option<Isa>,
}

impl Options {
    /// The options with this kernel and instruction set, each its name or `auto`.
    pub fn named(threads: Option<std::num::NonZeroUsize>, kernel: &str, isa: &str) -> Result<Self> {
        Ok(Self {
            threads,
            kernel: (kernel != "auto")
                .then(|| word(&kernel.into()))
                .transpose()
                .map_err(|error| error.at("kernel"))?,
            isa: (isa != "auto").then(|| word(&isa.into())).transpose().map_err(|error| error.at("isa"))?,
        })
    }
}

/// One point of the sweep's grid.
#[derive(Debug)]
pub(crate) struct Condition {
    pub simulation: Simulation,
    /// The index in [`Plan::layouts`].
    layout: usize,
    pub kernel: KernelKind,
    replica_trials: f64,
    replica_work: f64,
    item_replicas: u64,
    /// The first condition that has its structure, layout and kernel. They can share the lanes of a batch.
    class: usize,
    /// Whether its replicas leave lanes empty, which others of its class then fill.
    is_pooled: bool,
}

/// An experiment that has passed every check, with its files read.
#[derive(Debug)]
pub struct Plan {
    pub(crate) experiment: Experiment,
    pub(crate) conditions: Vec<Condition>,
    /// The distinct layouts, each with a placement for every array of the schema.
    layouts: Vec<(Layout, Vec<Placement>)>,
    pub(crate) schema: Schema,
    /// Replicas that keep their single results.
    pub(crate) kept: u64,
    /// That of the single results: the highest of any condition.
    pub(crate) precision: Precision,
    /// The size of one replica's single results.
    replica_bytes: f64,
    /// The size of the plan itself.
    own_bytes: f64,
    /// Of the whole run, in the units of [`tasks`].
    pub(crate) work: f64,
    pub(crate) budget: Budget,
    pub(crate) cpu: Cpu,
    pub(crate) sources: Sources,
    /// What they say that has no effect.
    notes: Vec<String>,
    doubts: std::sync::OnceLock<Vec<String>>,
    /// Files that the result must not replace.
    pub(crate) inputs: Vec<PathBuf>,
}

/// The sizes of a run.
#[derive(Clone, Debug)]
pub struct Overview {
    /// The distinct numbers of input and output units.
    pub networks: Vec<(usize, usize)>,
    /// The fewest and the most trials in a training epoch.
    pub trials_per_epoch: (usize, usize),
    /// The most training epochs of any condition.
    pub epochs: u64,
    /// Conditions in the sweep; 1 without one.
    pub conditions: usize,
    /// Replicas of each condition.
    pub replicas: u64,
    /// Training and test trials in all, if no replica stops early.
    pub trials: f64,
    /// The kernels in use.
    pub kernels: Vec<KernelKind>,
    /// The precisions in use, each with its number of conditions.
    pub precisions: Vec<(Precision, usize)>,
    /// The instruction set.
    pub isa: Isa,
    /// Threads that simulate.
    pub threads: usize,
    /// An estimate of the peak memory, in bytes.
    pub memory: f64,
    /// An estimate of the result's size before any compression, in bytes.
    pub disk: f64,
}

impl Overview {
    /// Such as `f32`, or `f32 in 3 conditions, f64 in 1 condition`.
    pub fn describe_precision(&self) -> String {
        match &self.precisions[..] {
            [(precision, _)] => precision.to_string(),
            several => list(several.iter().map(|&(precision, conditions)| {
                format!("{precision} in {}", count(conditions as u64, "condition"))
            })),
        }
    }
}

impl Plan {
    /// Reads the pattern files and checks every condition.
    pub fn new(mut experiment: Experiment, options: Options) -> Result<Self> {
        experiment.files.threads = options.threads.map(usize::from);
        let cpu = options.isa.map_or(Ok(Cpu::best()), |isa| {
            Cpu::with(isa).ok_or_else(|| {
                bad_input!("this CPU cannot run {isa}; it has {}", list(Cpu::available().map(Cpu::isa)))
            })
        })?;
        let label = experiment.label.clone();
        let budgeted = |mut plan: Self| {
            plan.budget = plan.budget(system::threads(options.threads.map(usize::from)))?;
            Ok(plan)
        };
        Self::build(experiment, options, cpu).and_then(budgeted).map_err(|error| error.at(label))
    }

    /// A plan whose replicas are computed elsewhere, so they need not fit in this system, nor its CPU run `isa`.
    pub fn for_gathering(experiment: Experiment, options: Options) -> Result<Self> {
        let label = experiment.label.clone();
        let plan = Self::build(experiment, options, Cpu::best()).map_err(|error| error.at(label))?;
        let least = Budget { threads: system::cores(), window: 1, ..Budget::default() };
        Ok(Self { budget: plan.budget(system::cores()).unwrap_or(least), ..plan })
    }

    fn build(mut experiment: Experiment, options: Options, cpu: Cpu) -> Result<Self> {
        let passes = experiment.model.phases.len() + experiment.model.tests.len();
        let condition_bytes = (2e3 + 400.0 * passes as f64) * experiment.sweep.conditions() as f64;
        check_memory(condition_bytes, "sweep fewer values")?;
        let names = experiment
            .model
            .sets
            .iter()
            .map(|(name, _)| name)
            .chain(experiment.model.tests.iter().map(|(name, _)| name));
        if !experiment.sweep.named.is_empty() && names.into_iter().any(|name| name == schema::NAMED_AXIS) {
            refuse!(
                "`condition` is the name of a dimension of the result, so a set or a test cannot have it; choose another"
            );
        }
        let mut library = sets::Library::new(&experiment);
        library.common_labels = resolve::common_labels(&experiment);
        let (mut model, mut shapes) = (experiment.model.clone(), HashMap::default());
        let (mut simulations, mut layout_of) = (Vec::new(), Vec::new());
        for condition in 0..experiment.sweep.conditions() {
            experiment.sweep.apply(condition, &experiment.model, &mut model)?;
            let simulation = resolve::simulation(&experiment, &model, &mut library).map_err(|error| {
                match experiment.sweep.describe(condition) {
                    label if label.is_empty() => error,
                    label => error.at(format_args!("with {label}")),
                }
            })?;
            if let Some((kernel, obstacle)) =
                options.kernel.and_then(|kernel| Some((kernel, kernel.obstacle(&simulation)?)))
            {
                refuse!(
                    "the {kernel} kernel cannot run this, because it does not take {obstacle}; choose another with --kernel"
                );
            }
            let count = shapes.len();
            layout_of.push(*shapes.entry(resolve::shape(&experiment, &model, &simulation)).or_insert(count));
            simulations.push(simulation);
        }
        let sets::Read { sources, notes, paths: mut inputs, memory, replicas: found } = library.finish();
        if let Some(found) = found {
            let replicas = found.labels.len() as u64;
            if experiment.states_replicas && replicas != experiment.run.replicas {
                refuse!(
                    "replicas: the set `{}` has the pairs of {}, not {}; remove `replicas`, or choose among them with `where`",
                    found.set,
                    count(replicas, "replica"),
                    experiment.run.replicas
                );
            }
            let labels = found.are_named.then_some(found.labels);
            let is_news = (replicas, &labels) != (experiment.run.replicas, &experiment.replica_labels);
            (experiment.run.replicas, experiment.replica_labels) = (replicas, labels);
            experiment.states_replicas = true;
            if is_news && !sources.weights.is_empty() {
                // Starting weights are read for the replicas that there are.
                return Self::build(experiment, options, cpu);
            }
        }
        let own_bytes = memory + condition_bytes;
        inputs.extend(experiment.files.origin.clone());

        let replicas = experiment.run.replicas;
        let kept =
            if let Kept::First(count) = experiment.record.replicas { count.min(replicas) } else { replicas };
        let precision =
            simulations.iter().map(|simulation| simulation.precision).fold(Precision::F32, Ord::max);
        let layouts = layouts(&experiment, shapes, &simulations, kept, precision)?;
        events::check_labels(&simulations, &layouts)?;
        let schema = Schema::new(&experiment, &layouts, &simulations);
        let value_bytes = precision.bytes() as f64;
        let replica_bytes = schema.values().0 * value_bytes + 10.0 * model.phases.len() as f64;

        let mut classes = HashMap::default();
        let condition = |(index, (simulation, layout)): (usize, (Simulation, usize))| {
            let kernel = options.kernel.unwrap_or_else(|| KernelKind::choose(&simulation));
            let replica_trials = tasks::trials(&simulation, &layouts[layout]) + 1.0;
            let replica_work =
                kernel.training_work(&simulation) + tasks::other_work(&simulation, &layouts[layout], kernel);
            let item_replicas =
                tasks::item_replicas(replicas, (kernel, &simulation, cpu), replica_work, kept, replica_bytes);
            let class = match kernel {
                KernelKind::ReplicaLanes => *classes.entry((simulation.structure(), layout)).or_insert(index),
                _ => index,
            };
            Condition {
                simulation,
                layout,
                kernel,
                replica_trials,
                replica_work,
                item_replicas,
                class,
                is_pooled: false,
            }
        };
        let mut conditions: Vec<Condition> =
            simulations.into_iter().zip(layout_of).enumerate().map(condition).collect();
        tasks::choose_pooled(&mut conditions, replicas, cpu);
        let layouts = layouts
            .into_iter()
            .map(|layout| {
                let placements = schema.placements(&layout);
                (layout, placements)
            })
            .collect();
        let mut plan = Self {
            experiment,
            conditions,
            layouts,
            schema,
            kept,
            precision,
            replica_bytes,
            own_bytes,
            work: 0.0,
            budget: Budget::default(),
            cpu,
            sources,
            notes,
            doubts: Default::default(),
            inputs,
        };
        if plan.experiment.record.theory {
            plan.find_theories();
        }
        if plan.trials() > limits::TRIALS {
            refuse!(
                "the run has {} trials, and the limit is {:e}; lower `replicas` or `train.epochs`",
                significant(plan.trials(), 3),
                limits::TRIALS
            );
        }
        plan.work = plan.span_work(plan.span(None));
        Ok(plan)
    }

    /// The experiment that the plan runs.
    pub fn experiment(&self) -> &Experiment {
        &self.experiment
    }

    /// The swept settings' values in one condition, such as `train.noise = 0.5`.
    pub fn condition_label(&self, condition: usize) -> String {
        self.experiment.sweep.describe(condition)
    }

    /// The training epochs of one condition, over all its phases.
    pub fn epochs(&self, condition: usize) -> u64 {
        self.conditions[condition].simulation.phases.iter().map(|phase| phase.epochs).sum()
    }

    /// The run's sizes.
    pub fn overview(&self) -> Overview {
        let simulations = || self.conditions.iter().map(|condition| &condition.simulation);
        let mut networks: Vec<_> =
            simulations().map(|simulation| (simulation.network.inputs, simulation.network.outputs)).collect();
        networks.sort();
        networks.dedup();
        let trials = simulations().flat_map(|simulation| {
            simulation.phases.iter().map(|phase| simulation.set(&phase.presentation).trials())
        });
        let mut kernels = Vec::new();
        for condition in &self.conditions {
            if !kernels.contains(&condition.kernel) {
                kernels.push(condition.kernel);
            }
        }
        Overview {
            networks,
            trials_per_epoch: trials
                .fold((usize::MAX, 0), |(fewest, most), trials| (fewest.min(trials), most.max(trials))),
            epochs: (0..self.conditions.len()).map(|condition| self.epochs(condition)).max().unwrap_or(0),
            conditions: self.conditions.len(),
            replicas: self.replicas(),
            trials: self.trials(),
            kernels,
            precisions: [Precision::F32, Precision::F64]
                .into_iter()
                .map(|precision| (precision, simulations().filter(|own| own.precision == precision).count()))
                .filter(|&(_, conditions)| conditions > 0)
                .collect(),
            isa: self.cpu.isa(),
            threads: self.budget.threads,
            memory: self.budget.memory,
            disk: self.disk_bytes(),
        }
    }

    pub(crate) fn replicas(&self) -> u64 {
        self.experiment.run.replicas
    }

    fn trials(&self) -> f64 {
        self.conditions.iter().map(|condition| condition.replica_trials - 1.0).sum::<f64>()
            * self.replicas() as f64
    }

    pub(crate) fn layout(&self, condition: usize) -> &Layout {
        &self.layouts[self.conditions[condition].layout].0
    }

    pub(crate) fn placements(&self, condition: usize) -> &[Placement] {
        &self.layouts[self.conditions[condition].layout].1
    }

    /// The replicas that one work item of a condition writes at once.
    pub(crate) fn item_replicas(&self, condition: usize) -> u64 {
        self.conditions[condition].item_replicas
    }

    pub(crate) fn range(&self, item: &WorkItem) -> ReplicaRange<'_> {
        let Condition { ref simulation, layout, kernel, class, .. } = self.conditions[item.condition];
        let (layout, placements) = &self.layouts[layout];
        ReplicaRange {
            simulation,
            condition: item.condition,
            structure: &self.conditions[class].simulation,
            layout,
            placements,
            kernel,
            cpu: self.cpu,
            pool: &Serial,
            replicas: item.replicas.clone(),
            kept: self.kept,
            stored: self.precision,
        }
    }
}

/// Settles what is kept of the weights, and lays out each of `shapes` in the order of their numbers.
fn layouts(
    experiment: &Experiment,
    shapes: HashMap<Shape, usize>,
    simulations: &[Simulation],
    kept: u64,
    precision: Precision,
) -> Result<Vec<Layout>> {
    // A mean of weights that learned different random patterns means nothing.
    let alike = simulations.iter().all(|simulation| {
        simulation.phases.iter().all(|phase| simulation.set(&phase.presentation).pooled().is_shared())
    });
    let summarise_weights = alike && (experiment.run.replicas, kept) != (1, 1);
    let weights = match experiment.record.weights.clone() {
        Some(Snapshots(cadence)) => cadence,
        None => {
            let largest = |size: fn(&Shape) -> usize| shapes.keys().map(size).max().unwrap_or(0) as f64;
            let nets = kept as f64 * simulations.len() as f64;
            let size = nets
                * largest(|shape| shape.inputs)
                * largest(|shape| shape.outputs)
                * precision.bytes() as f64;
            if nets > 1.0 && size > limits::DEFAULT_WEIGHT_BYTES {
                refuse!(
                    "the final weights would take {}, and more than {} is stored only on request; set `record.weights` to \"none\" or \"final\", or keep fewer replicas with `record.replicas`",
                    bytes(size),
                    bytes(limits::DEFAULT_WEIGHT_BYTES)
                );
            }
            Some(Cadence::Last)
        }
    };
    let weights = weights.filter(|_| kept > 0 || summarise_weights);
    let mut shapes: Vec<(usize, Shape)> = shapes
        .into_iter()
        .map(|(shape, index)| (index, Shape { weights: weights.clone(), summarise_weights, ..shape }))
        .collect();
    shapes.sort_by_key(|&(index, _)| index);
    // A floor on the memory, taken before any list of epochs is made.
    let points = shapes.iter().map(|(_, shape)| shape.most_points()).fold(0.0, f64::max);
    let epochs: f64 = shapes.iter().map(|(_, shape)| shape.most_epochs()).sum();
    check_memory(4.0 * points + 100.0 * epochs, SHRINK_RECORDS)?;
    Ok(shapes.into_iter().map(|(_, shape)| Layout::new(shape)).collect())
}
