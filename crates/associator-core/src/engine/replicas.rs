//! Simulates a range of replicas, and gathers their records.

use std::ops::Range;

use super::Pooled;
use super::batches::Engine;
use super::schedule::Results;

use crate::control::ThreadPool;
use crate::control::{Cancelled, Progress};
use crate::kernel::KernelKind;
use crate::model::{Measure, Precision, Simulation};
use crate::patterns::{Coding, PatternSet, SHELF_BYTES};
use crate::records::{Group, Layout, Moments, Outcome, OutcomeCounts, Placement, Values};
use crate::simd::{Cpu, Real};

/// Records are summarised in slabs of about this size, while they are still in the level-2 cache.
const SLAB_BYTES: usize = 256 << 10;

/// Where replicas stop apart, a slab holds more, so that its slow ones fill batches of their own.
const STRAGGLING_SLAB_BYTES: usize = 8 << 20;

const LEAST_HANDED_BYTES: usize = 8 << 20;

/// A range of replicas of one simulation, and what to keep of them.
#[derive(Clone)]
pub struct ReplicaRange<'a> {
    /// What to simulate.
    pub simulation: &'a Simulation,
    /// The number of that condition, by which a saved state knows it.
    pub condition: usize,
    /// The simulation that stands for all that have its structure, so that one kernel serves them. It is
    /// `simulation` itself unless the kernel has a replica in each lane.
    pub structure: &'a Simulation,
    /// What to record. Its shape must be the simulation's.
    pub layout: &'a Layout,
    /// One for each array of single results.
    pub placements: &'a [Placement],
    /// The kernel.
    pub kernel: KernelKind,
    /// The instruction set.
    pub cpu: Cpu,
    /// Threads that may help with one replica.
    pub pool: &'a dyn ThreadPool,
    /// The replicas' numbers.
    pub replicas: Range<u64>,
    /// Single results are kept for the replicas numbered below this.
    pub kept: u64,
    /// The precision of single results, which is no lower than the simulation's.
    pub stored: Precision,
}

/// Single results, to which each range appends its kept replicas.
#[derive(Debug, Default)]
pub struct Singles {
    /// For each placement, `[replica][value]`.
    pub arrays: Vec<Values>,
    /// `[replica][phase]`
    pub outcomes: Vec<Outcome>,
}

impl Singles {
    /// Empties it, and makes room for arrays of these sizes in bytes.
    pub fn reset(&mut self, sizes: impl ExactSizeIterator<Item = usize>) {
        self.outcomes.clear();
        self.arrays.resize_with(sizes.len(), Values::default);
        self.arrays.iter_mut().zip(sizes).for_each(|(array, bytes)| array.reset(bytes));
    }
}

/// Memory to work in, which saves setting up when ranges of one structure follow one another.
/// What it holds never changes a result.
#[derive(Default)]
pub struct Workspace<'a> {
    slab: Values,
    pub(super) single: Option<Engine<'a, f32>>,
    pub(super) double: Option<Engine<'a, f64>>,
}

/// A summary of some replicas.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// Of the layout's summarised points.
    pub moments: Moments,
    /// For each phase.
    pub outcomes: Vec<OutcomeCounts>,
}

impl Summary {
    /// Adds the replicas of `other`.
    pub fn merge(&mut self, other: Self) {
        if self.moments.replicas() == 0 {
            *self = other;
            return;
        }
        self.moments.merge(&other.moments);
        self.outcomes.iter_mut().zip(&other.outcomes).for_each(|(counts, more)| counts.merge(more));
    }
}

impl<'a> ReplicaRange<'a> {
    /// Simulates the replicas. `singles` must have room for them.
    pub fn run(
        &self,
        singles: &mut Singles,
        workspace: &mut Workspace<'a>,
        progress: &mut Progress,
    ) -> Result<Summary, Cancelled> {
        self.gather(None, singles, workspace, progress)
    }

    /// Like [`Self::run`], for replicas that have been simulated with others. They begin at `place` in `pooled`.
    pub fn collect(
        &self,
        pooled: &Pooled,
        place: usize,
        singles: &mut Singles,
        workspace: &mut Workspace<'a>,
        progress: &mut Progress,
    ) -> Result<Summary, Cancelled> {
        self.gather(Some((pooled, place)), singles, workspace, progress)
    }

    fn gather(
        &self,
        pooled: Option<(&Pooled, usize)>,
        singles: &mut Singles,
        workspace: &mut Workspace<'a>,
        progress: &mut Progress,
    ) -> Result<Summary, Cancelled> {
        let Workspace { slab, single, double } = workspace;
        match self.simulation.precision {
            Precision::F32 => self.run_in(pooled, singles, slab, single, progress),
            Precision::F64 => self.run_in(pooled, singles, slab, double, progress),
        }
    }

    /// About the most memory that [`Self::run`] uses, apart from its [`Singles`].
    pub fn memory(&self) -> f64 {
        let (simulation, lanes) = (self.simulation, self.kernel.lanes(self.cpu) as f64);
        let width = (simulation.network.fan_in() + simulation.network.outputs) as f64;
        let is_listed = |set: &PatternSet| self.kernel == KernelKind::Sparse && set.can_be_listed();
        let copies = |set: &PatternSet| if set.is_shared() { 1.0 } else { lanes };
        let pairs: f64 = simulation
            .sets
            .iter()
            .filter(|set| !is_listed(set))
            .map(|set| set.count() as f64 * copies(set))
            .sum();
        // The sparse kernel's last weights take the place of the memory that it gives up.
        let is_replaced = self.kernel == KernelKind::Sparse
            && self.layout.shape().weights.is_some()
            && self.handed_over().is_some();
        let grouped =
            self.layout.shape().tests.iter().filter(|test| test.groups > 0).map(|test| test.patterns);
        let values = pairs * width
            + (grouped.max().unwrap_or(0) * self.layout.shape().measures.len()) as f64 * lanes
            + (self.layout.points() - if is_replaced { simulation.network.size() } else { 0 }) as f64 * lanes;
        // A factorisation holds a few copies of its set, in f64.
        let factorised = |set: &PatternSet| 32.0 * set.count() as f64 * (set.inputs() + set.outputs()) as f64;
        let mut wide = 16.0 * self.layout.summarised_points() as f64
            + simulation.analysis.as_ref().map_or(0.0, |analysis| factorised(analysis.set()));
        if self.kernel.runs_by_replica(simulation) {
            wide += (self.layout.points() * simulation.precision.bytes()) as f64 * lanes;
        } else {
            let own = simulation.sets.iter().filter(|set| set.longest_replica().is_some());
            wide += own.count() as f64 * (2 * SHELF_BYTES) as f64;
        }
        if self.widens() {
            wide += 8.0 * self.layout.points() as f64 * lanes;
        }
        let all_weights = 16.0 * lanes * simulation.network.size() as f64;
        for set in &simulation.sets {
            let code = set.sparse_code().filter(|_| is_listed(set));
            wide += code.map_or(0, |[inputs, targets]| set.count() * (4 * (inputs + targets) + 16)) as f64;
            wide += f64::from(set.teacher().is_some()) * all_weights;
        }
        if self.layout.shape().weight_measures.contains(&Measure::WeightDistance) {
            let sets = simulation.tests.iter().map(|test| simulation.set(&test.presentation));
            wide += sets.map(|set| factorised(set) + all_weights).sum::<f64>();
        }
        for test in simulation.tests.iter().filter(|_| self.layout.shape().nearest) {
            let [own, candidates] =
                [None, test.candidates].map(|set| &simulation.sets[set.unwrap_or(test.presentation.set)]);
            let (units, held) = (
                simulation.network.outputs as f64,
                if lanes > 1.0 { own.count() } else { own.count().min(1024) },
            );
            let is_of_ones = is_listed(candidates) && candidates.has_targets_in(Coding::Binary);
            wide += 24.0 * lanes * held as f64 * units
                + copies(candidates)
                    * candidates.count() as f64
                    * (64.0 + if is_of_ones { 0.0 } else { 4.0 * units });
        }
        let solving = simulation.phases.iter().filter_map(|phase| {
            let set = simulation.set(&phase.presentation);
            Some(phase.solution?.memory(simulation, set) + all_weights / 2.0)
        });
        wide += solving.fold(0.0, f64::max);
        values * simulation.precision.bytes() as f64
            + 2.0 * self.slab_bytes() as f64
            + wide
            + self.kernel.memory(simulation, self.layout, self.cpu)
    }

    fn widens(&self) -> bool {
        self.stored != self.simulation.precision
    }

    fn slab_bytes(&self) -> usize {
        if self.kernel.has_stragglers(self.simulation) { STRAGGLING_SLAB_BYTES } else { SLAB_BYTES }
    }

    fn analyse<T: Real>(
        &self,
        replicas: Range<u64>,
        lanes: usize,
        records: &mut [T],
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let Self { simulation, layout, cpu, .. } = *self;
        let Some(analysis) = &simulation.analysis else { return Ok(()) };
        let row = &mut records[layout.section(Group::Analysis).span(0..1, lanes)];
        for (lane, replica) in replicas.enumerate() {
            let values = analysis.values(&layout.shape().properties, cpu, simulation, replica, progress)?;
            for (index, value) in values.into_iter().enumerate() {
                row[index * lanes + lane] = T::of(value).recordable();
            }
        }
        Ok(())
    }

    fn run_in<T: Real>(
        &self,
        pooled: Option<(&Pooled, usize)>,
        singles: &mut Singles,
        scratch: &mut Values,
        idle: &mut Option<Engine<'a, T>>,
        progress: &mut Progress,
    ) -> Result<Summary, Cancelled> {
        let Self { simulation, layout, cpu, .. } = *self;
        let phases = simulation.phases.len();
        // One replica that has left its batch is quicker to record without empty lanes around it.
        let is_single = pooled.is_some() && self.replicas.end == self.replicas.start + 1;
        let lanes = if is_single { 1 } else { self.kernel.lanes(cpu) };
        let mut summary =
            Summary { moments: Moments::default(), outcomes: vec![OutcomeCounts::default(); phases] };
        let mut staging = Values::default();

        let batch_size = layout.points() * lanes;
        let batches = (self.replicas.end - self.replicas.start).div_ceil(lanes as u64) as usize;
        let slab_batches =
            (self.slab_bytes() / (batch_size * size_of::<T>()).max(1)).clamp(1, batches.max(1));
        scratch.reset(slab_batches * batch_size * size_of::<T>());
        let slab = scratch.grow::<T>(slab_batches * batch_size);

        let mut outcomes = vec![Outcome::default(); slab_batches * lanes * phases];

        let handed = self.handed_over().filter(|(index, bytes)| singles.arrays[*index].room() == bytes.len());
        let mut first = self.replicas.start;
        while first < self.replicas.end {
            let replicas = (self.replicas.end - first).min((slab_batches * lanes) as u64) as usize;
            let results = Results { records: slab, outcomes: &mut outcomes };
            match pooled {
                Some((pooled, place)) => {
                    let place = place + (first - self.replicas.start) as usize;
                    pooled.copy(place..place + replicas, [lanes, layout.points(), phases], results);
                }
                None => self.fill_slab(
                    |place| self.member(first + place as u64),
                    replicas,
                    results,
                    idle,
                    progress,
                )?,
            }
            for index in 0..replicas.div_ceil(lanes) {
                let live = (replicas - index * lanes).min(lanes);
                let kept = self.kept.saturating_sub(first).min(live as u64) as usize;
                let (records, outcomes) = (
                    &mut slab[index * batch_size..][..batch_size],
                    &outcomes[index * lanes * phases..][..live * phases],
                );
                self.analyse(first..first + live as u64, lanes, records, progress)?;
                count_outcomes(&mut summary.outcomes, outcomes);
                if kept > 0 {
                    singles.outcomes.extend(&outcomes[..kept * phases]);
                    let wide: Option<Vec<f64>> =
                        self.widens().then(|| records.iter().map(|value| value.wide()).collect());
                    for (index, (placement, array)) in
                        self.placements.iter().zip(&mut singles.arrays).enumerate()
                    {
                        if let Some(wide) = &wide {
                            placement.append_batch(cpu, wide, lanes, kept, &mut staging, array);
                        } else if handed.as_ref().is_none_or(|(handed, _)| *handed != index) {
                            placement.append_batch(cpu, records, lanes, kept, &mut staging, array);
                        }
                    }
                }
                first += live as u64;
            }
            let filled = &slab[..replicas.div_ceil(lanes) * batch_size];
            summary.moments.add(cpu, filled, lanes, replicas, layout.summarised_points());
        }
        if let Some((index, bytes)) = handed {
            singles.arrays[index].adopt(scratch, bytes);
        }
        Ok(summary)
    }

    /// A large array of a single replica, and its bytes in the records. It takes their memory in place of a copy.
    pub fn handed_over(&self) -> Option<(usize, Range<usize>)> {
        let is_single = self.kernel.lanes(self.cpu) == 1
            && self.replicas.end == self.replicas.start + 1
            && self.replicas.start < self.kept
            && !self.widens();
        let stretches = self
            .placements
            .iter()
            .enumerate()
            .filter(|_| is_single)
            .filter_map(|(index, placement)| Some((index, placement.as_stretch()?)));
        let (size, (index, points)) =
            (self.simulation.precision.bytes(), stretches.max_by_key(|(_, points)| points.len())?);
        (points.len() * size >= LEAST_HANDED_BYTES).then_some((index, points.start * size..points.end * size))
    }
}

fn count_outcomes(counts: &mut [OutcomeCounts], outcomes: &[Outcome]) {
    let phases = counts.len();
    for (phase, counts) in counts.iter_mut().enumerate() {
        let mut lanes = outcomes[phase..].iter().step_by(phases).peekable();
        while let Some(outcome) = lanes.next() {
            let alike = std::iter::from_fn(|| lanes.next_if_eq(&outcome)).count();
            counts.add(*outcome, 1 + alike as u64);
        }
    }
}
