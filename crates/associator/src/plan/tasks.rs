//! Divides the replicas of every condition into tasks of about equal work.
//!
//! Work is counted in rough nanoseconds of one core. The division does not depend on the thread count,
//! so that cannot change even a summary's last bit.

use std::ops::Range;

use associator_core::kernel::KernelKind;
use associator_core::model::Simulation;
use associator_core::model::{Analysis, Measure, Property, Solver};
use associator_core::patterns::PatternSet;
use associator_core::records::{Group, Layout};
use associator_core::simd::Cpu;
use foldhash::HashMap;

use super::{Condition, Plan};

/// Shorter tasks would be dominated by handing them over; longer ones balance badly.
const TASK_WORK: Range<f64> = 2e5..4e6;
/// How many tasks a short run is cut into.
const TASKS: f64 = 128.0;
/// Enough that the slow ones among them fill batches of their own.
const STRAGGLING_REPLICAS: f64 = 512.0;
/// A condition with more batches than this wastes too few lanes to be worth pooling.
const MOST_POOLED_BATCHES: u64 = 4;
/// A task of pooled replicas grows until no more than one lane in this many is empty.
const LANES_PER_EMPTY: u64 = 32;
/// The results of one task, unless a single batch has more.
pub(super) const TASK_BYTES: f64 = (4 << 20) as f64;

/// The work of setting up a replica that runs as a simulation of its own.
const BY_REPLICA_WORK: f64 = 5e3;

/// About the most sweeps that recall takes to settle.
const USUAL_SWEEPS: u64 = 10;

/// Some replicas of one condition.
#[derive(Clone, Debug)]
pub(crate) struct WorkItem {
    pub condition: usize,
    pub replicas: Range<u64>,
}

/// One replica's trials in training and tests, if it never stops early.
pub(super) fn trials(simulation: &Simulation, layout: &Layout) -> f64 {
    let tests = layout.shape().tests.iter().enumerate();
    simulation.training_trials()
        + tests
            .map(|(index, test)| layout.epochs(Group::Test(index)).len() as f64 * test.patterns as f64)
            .sum::<f64>()
}

/// The work of one replica apart from its training.
pub(super) fn other_work(simulation: &Simulation, layout: &Layout, kernel: KernelKind) -> f64 {
    let own = |set: &PatternSet, work: f64| if set.is_shared() { 0.0 } else { work };
    let mut work = if kernel.runs_by_replica(simulation) { BY_REPLICA_WORK } else { 30.0 }
        + (layout.shape().trials * (simulation.network.outputs + 1)) as f64 / 2.0
        + simulation
            .sets
            .iter()
            .map(|set| {
                own(
                    set,
                    50.0 + if kernel == KernelKind::Sparse {
                        100.0 * set.count() as f64
                    } else {
                        values(set) / 4.0
                    },
                )
            })
            .sum::<f64>();
    for (index, presentation) in simulation.tests.iter().map(|test| &test.presentation).enumerate() {
        work += layout.epochs(Group::Test(index)).len() as f64
            * simulation.set(presentation).count() as f64
            * kernel.trial_work(simulation, 0, presentation)
            * presentation.readout.steps.min(USUAL_SWEEPS) as f64
            / 2.0;
    }
    for (index, test) in simulation.tests.iter().enumerate().filter(|_| layout.shape().nearest) {
        let [own, candidates] = [None, test.candidates]
            .map(|set| simulation.sets[set.unwrap_or(test.presentation.set)].count() as f64);
        let values =
            layout.epochs(Group::Test(index)).len() as f64 * own * (simulation.network.outputs + 16) as f64;
        work += values * (2.0 + candidates / 200.0);
    }
    work + factorising_work(simulation, layout, false)
}

fn values(set: &PatternSet) -> f64 {
    set.count() as f64 * (set.inputs() + set.outputs()) as f64
}

/// The work of the analysis, of solved weights and of `weight_distance`, on the sets that are `shared` or on each replica's own.
pub(super) fn factorising_work(simulation: &Simulation, layout: &Layout, shared: bool) -> f64 {
    let factorising = |set: &PatternSet| {
        f64::from(set.is_shared() == shared)
            * (3e3 + values(set) * set.count().min(set.inputs()) as f64 / 4.0)
    };
    let mut work = 0.0;
    if let Some(set) = simulation.analysis.as_ref().map(Analysis::set) {
        work += factorising(set)
            * if layout.shape().properties.iter().any(|property| {
                matches!(property, Property::Separable | Property::CriticalLoad | Property::Margin)
            }) {
                set.outputs() as f64
            } else {
                1.0
            };
    }
    for phase in &simulation.phases {
        let set = simulation.set(&phase.presentation);
        work += match phase.solution.map(|solution| solution.solver) {
            _ if phase.solution.is_some_and(|solution| solution.is_sparse(simulation, set)) => {
                let core = (set.inputs() as f64 / 2.0).min(2e4);
                f64::from(set.is_shared() == shared)
                    * core
                    * core
                    * (core / 200.0 + set.outputs() as f64 / 10.0)
            }
            Some(Solver::LeastSquares) => factorising(set) / 4.0,
            Some(Solver::MaxMargin) => factorising(set) * set.outputs() as f64,
            None => 0.0,
        };
    }
    if layout.shape().weight_measures.contains(&Measure::WeightDistance) {
        work +=
            simulation.tests.iter().map(|test| factorising(simulation.set(&test.presentation))).sum::<f64>();
    }
    work
}

fn task_work(total: f64) -> f64 {
    (total / TASKS).clamp(TASK_WORK.start, TASK_WORK.end)
}

/// Whether a few long replicas should run apart, on as many threads: if together they take little more than one batch.
fn run_apart(
    replicas: u64,
    (kernel, simulation, cpu): (KernelKind, &Simulation, Cpu),
    replica_work: f64,
) -> bool {
    replica_work > TASK_WORK.start
        && replicas as f64 * kernel.single_work(simulation) < 1.5 * kernel.lanes(cpu) as f64
}

/// Decides which conditions share batches with the others of their class.
pub(super) fn choose_pooled(conditions: &mut [Condition], replicas: u64, cpu: Cpu) {
    let mut sizes = vec![0; conditions.len()];
    conditions.iter().for_each(|condition| sizes[condition.class] += 1);
    for condition in conditions {
        let (lanes, size) = (condition.kernel.lanes(cpu) as u64, sizes[condition.class]);
        let leaves_lanes = (!replicas.is_multiple_of(lanes) && replicas < MOST_POOLED_BATCHES * lanes)
            || condition.kernel.runs_by_replica(&condition.simulation);
        let engine = (condition.kernel, &condition.simulation, cpu);
        condition.is_pooled =
            size > 1 && leaves_lanes && !run_apart(size * replicas, engine, condition.replica_work);
    }
}

/// The replicas in a work item: a power of two, and as a rule at least one batch. `kept` of them store `replica_bytes` each.
pub(super) fn item_replicas(
    replicas: u64,
    (kernel, simulation, cpu): (KernelKind, &Simulation, Cpu),
    replica_work: f64,
    kept: u64,
    replica_bytes: f64,
) -> u64 {
    if run_apart(replicas, (kernel, simulation, cpu), replica_work) {
        return 1;
    }
    let mut most = task_work(replicas as f64 * replica_work) / replica_work;
    let filled_tasks = kept as f64 * replica_bytes / TASK_BYTES;
    if filled_tasks > TASKS / 8.0 {
        // Long writes are the cheapest.
        most = TASK_WORK.end / replica_work;
    }
    if kernel.has_stragglers(simulation) {
        most = most.max(STRAGGLING_REPLICAS.min(replicas as f64 / (TASKS / 4.0)));
    }
    if filled_tasks > 1.0 {
        most = most.min(TASK_BYTES / replica_bytes);
    }
    (1 << (most as u64).max(1).ilog2()).max(kernel.lanes(cpu) as u64)
}

impl Plan {
    pub(super) fn tasks(&self) -> impl Iterator<Item = Vec<WorkItem>> {
        self.tasks_in(self.span(None))
    }

    /// Every work item within `span`, in the order of the result file, packed into tasks.
    pub(crate) fn tasks_in(&self, span: Range<u64>) -> impl Iterator<Item = Vec<WorkItem>> {
        let (budget, lanes) = (task_work(self.work), self.cpu.lanes() as u64);
        let items =
            self.stretches(span).flat_map(|WorkItem { condition, replicas: Range { start, end } }| {
                let size = self.conditions[condition].item_replicas;
                (start / size..end.div_ceil(size)).map(move |item| WorkItem {
                    condition,
                    replicas: start.max(item * size)..end.min((item + 1) * size),
                })
            });
        let mut items = items.peekable();
        std::iter::from_fn(move || {
            let (mut task, mut work, mut bytes) = (Vec::new(), 0.0, 0.0);
            // The pooled replicas of each class, their sum, and the lanes that their batches leave empty.
            let (mut classes, mut pooled, mut empty) = (HashMap::<usize, u64>::default(), 0, 0);
            while let Some(item) = items.next_if(|item| {
                work += self.item_work(item);
                bytes += self.item_bytes(item);
                let is_pooled = self.pooled_class(item).is_some();
                let Condition { kernel, simulation, .. } = &self.conditions[item.condition];
                // Where only the conditions of one replica share a batch, it takes as many conditions as there are lanes.
                let wants_conditions =
                    || kernel.runs_by_replica(simulation) && pooled < lanes * self.replicas();
                let fills_lanes = is_pooled && (empty * LANES_PER_EMPTY > pooled || wants_conditions());
                let is_in_first_batch =
                    fills_lanes && pooled + item.replicas.end - item.replicas.start <= lanes;
                task.is_empty()
                    || ((work <= budget || fills_lanes) && (bytes <= TASK_BYTES || is_in_first_batch))
            }) {
                if let Some(class) = self.pooled_class(&item) {
                    let (count, more) =
                        (classes.entry(class).or_default(), item.replicas.end - item.replicas.start);
                    empty -= count.next_multiple_of(lanes) - *count;
                    (*count, pooled) = (*count + more, pooled + more);
                    empty += count.next_multiple_of(lanes) - *count;
                }
                task.push(item);
            }
            (!task.is_empty()).then_some(task)
        })
    }

    /// An item's share of [`Plan::work`]. Unless it is pooled, a batch of several replicas costs as much as a full one.
    pub(crate) fn item_work(&self, item: &WorkItem) -> f64 {
        let condition = &self.conditions[item.condition];
        if condition.is_pooled {
            return condition.replica_work * (item.replicas.end - item.replicas.start) as f64;
        }
        self.unpooled_work(item)
    }

    /// The work of an item that has its batches to itself.
    pub(super) fn unpooled_work(&self, item: &WorkItem) -> f64 {
        let condition = &self.conditions[item.condition];
        let batches = (item.replicas.end - item.replicas.start)
            .next_multiple_of(condition.kernel.lanes(self.cpu) as u64) as f64;
        let is_alone = item.replicas.end == item.replicas.start + 1;
        condition.replica_work
            * if is_alone {
                condition.kernel.single_work(&condition.simulation).min(batches)
            } else {
                batches
            }
    }

    /// The class whose batches an item shares, if it is pooled.
    pub(crate) fn pooled_class(&self, item: &WorkItem) -> Option<usize> {
        let Condition { class, is_pooled, .. } = self.conditions[item.condition];
        is_pooled.then_some(class)
    }

    pub(crate) fn kept_in(&self, item: &WorkItem) -> u64 {
        self.kept.clamp(item.replicas.start, item.replicas.end) - item.replicas.start
    }

    /// The size of an item's results.
    pub(super) fn item_bytes(&self, item: &WorkItem) -> f64 {
        let layout = self.layout(item.condition);
        let pooled =
            if self.pooled_class(item).is_some() { item.replicas.end - item.replicas.start } else { 0 };
        self.kept_in(item) as f64 * self.replica_bytes
            + 16.0 * layout.summarised_points() as f64
            + pooled as f64 * (layout.points() * self.precision.bytes()) as f64
    }
}
