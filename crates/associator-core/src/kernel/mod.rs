//! The kernels, and the contract between them and the schedule.
//!
//! A kernel holds the weights of one batch of replicas. It trains a range of epochs or answers a test;
//! when to do either is not its business.

mod blocked;
mod cost;
mod select;
mod stopping;
mod structure;

mod measures;
mod reference;
mod replica_lanes;
mod units;

use std::any::Any;

pub use reference::{Shown, Stepper, stepper};
pub(crate) use stopping::Stopping;

use crate::control::ThreadPool;
use crate::control::{Cancelled, Progress};
use crate::model::{Rounding, Simulation};
use crate::records::{Layout, TestRow};
use crate::simd::{Cpu, LaneSet, MAX_LANES, Real, dispatch};
use crate::trials::Batch;

/// A way of computing the model. All take the same draws and agree to rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum KernelKind {
    /// Plain scalar code that reads like the equations.
    Reference,
    /// The fused kernel, with one replica in each vector lane.
    ReplicaLanes,
    /// Output units in lanes, and blocks of trials as matrix products.
    Blocked,
    /// The same on the training pairs' dot products, with no weights formed.
    PatternSpace,
    /// For events: only the weights of the cues that are present, with output units in lanes.
    Sparse,
}

impl KernelKind {
    /// Whether one replica is worth spreading over a [`ThreadPool`].
    pub fn can_share(self, simulation: &Simulation) -> bool {
        matches!(self, Self::Blocked | Self::PatternSpace | Self::Sparse) && blocked::can_share(simulation)
    }

    /// Whether replicas that share a batch may stop at different times.
    pub fn has_stragglers(self, simulation: &Simulation) -> bool {
        self == Self::ReplicaLanes && simulation.phases.iter().any(|phase| phase.ecrit > 0.0)
    }

    /// The replicas in one batch.
    pub fn lanes(self, cpu: Cpu) -> usize {
        match self {
            Self::Reference | Self::Blocked | Self::PatternSpace | Self::Sparse => 1,
            Self::ReplicaLanes => cpu.lanes(),
        }
    }

    /// About the bytes that one batch's weights and buffers take.
    pub(crate) fn memory(self, simulation: &Simulation, layout: &Layout, cpu: Cpu) -> f64 {
        let wants_weights = layout.shape().weights.is_some()
            || layout.shape().weight_distance
            || !simulation.tests.iter().all(|test| structure::is_recall(simulation, test));
        let copies = usize::from(self != Self::PatternSpace || wants_weights)
            + usize::from(simulation.tests.iter().any(|test| test.damage.is_any()));
        let weights = (copies
            * simulation.network.fan_in()
            * simulation.network.outputs.next_multiple_of(if self.lanes(cpu) == 1 { MAX_LANES } else { 1 }))
            as f64
            * (self.lanes(cpu) * simulation.precision.bytes()) as f64;
        weights
            + match self {
                Self::Reference => 0.0,
                Self::Sparse => blocked::sparse::buffer_bytes(simulation),
                Self::Blocked | Self::PatternSpace => {
                    blocked::buffer_bytes(simulation, self == Self::PatternSpace)
                }
                Self::ReplicaLanes => replica_lanes::buffer_bytes(simulation, cpu.lanes()),
            }
    }

    pub(crate) fn build<'a, T: Real>(
        self,
        simulation: &'a Simulation,
        layout: &'a Layout,
        cpu: Cpu,
        pool: &'a dyn ThreadPool,
    ) -> Box<dyn Kernel<T> + 'a> {
        match self {
            Self::Reference => Box::new(reference::Reference::new(simulation, &layout.shape().measures)),
            Self::Blocked | Self::PatternSpace => dispatch!(cpu, simd => {
                let (measures, pattern_space) = (&layout.shape().measures, self == Self::PatternSpace);
                Box::new(blocked::Blocked::new(simd, simulation, measures, pattern_space, pool)) as Box<dyn Kernel<T>>
            }),
            Self::Sparse => dispatch!(cpu, simd => {
                Box::new(blocked::sparse::Sparse::new(simd, simulation, &layout.shape().measures, pool)) as Box<dyn Kernel<T>>
            }),
            Self::ReplicaLanes => dispatch!(cpu, simd => {
                Box::new(replica_lanes::ReplicaLanes::new(simd, simulation, layout)) as Box<dyn Kernel<T>>
            }),
        }
    }
}

/// One net's weights between simulations, laid out as the blocked kernel works on them.
#[derive(Default)]
pub(crate) struct HeldWeights(Option<Box<dyn Any + Send + Sync>>);

impl HeldWeights {
    /// A kernel that starts from these weights, or the simulation's if there are none yet, and changes them.
    pub fn kernel<'a, T: Real>(
        &'a mut self,
        simulation: &'a Simulation,
        layout: &'a Layout,
        cpu: Cpu,
        pool: &'a dyn ThreadPool,
    ) -> Box<dyn Kernel<T> + 'a> {
        dispatch!(cpu, simd => {
            let kernel = blocked::Blocked::new(simd, simulation, &layout.shape().measures, false, pool);
            Box::new(kernel.living_in(self)) as Box<dyn Kernel<T>>
        })
    }
}

/// The most tests that ride along with training.
pub(crate) const MOST_FUSED_TESTS: usize = 3;

/// A request to train.
pub(crate) struct Training<'a, T> {
    pub epochs: u64,
    /// What to allow for in all of them.
    pub rounding: Rounding,
    /// `[epoch][measure][lane]`, or empty if no measure is wanted.
    pub measures: &'a mut [T],
    /// Says which lanes learn, and hears of every epoch's end.
    pub stopping: &'a mut Stopping,
    /// Tests to run after every one of these epochs. Their rows are numbered by epoch.
    pub fused_tests: &'a [usize],
    /// The batch's records, from the first test's section on.
    pub test_records: &'a mut [T],
}

/// Weights that can be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Which {
    Own,
    /// The copy that the last test used.
    Damaged,
    /// Its own, of which nothing more is asked until the next batch starts.
    Last,
}

pub(crate) trait Kernel<T>: Send {
    /// Gives a new batch its starting weights.
    fn start(&mut self, batch: &Batch<T>);

    fn begin_phase(&mut self, phase: usize, batch: &Batch<T>);

    /// Whether [`Self::train`] can run this test itself, which is quicker than a call after each epoch.
    fn can_fuse(&self, _test: usize) -> bool {
        false
    }

    /// Continues the phase. If it has a criterion, no trial may run before [`Stopping::end_epoch`] has
    /// heard of the epochs before it.
    fn train(
        &mut self,
        training: Training<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled>;

    fn test(
        &mut self,
        test: usize,
        epoch: u64,
        rounding: Rounding,
        row: TestRow<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled>;

    /// Makes the weights ready to be read, if the kernel keeps them in another form.
    fn settle_weights(&mut self, _batch: &Batch<T>, _progress: &mut Progress) -> Result<(), Cancelled> {
        Ok(())
    }

    /// Fills the weights, `[output][input][lane]`, and the biases, `[output][lane]` or empty, in units of [`Simulation::weight_scale`].
    fn read_weights(&mut self, which: Which, into: (&mut [T], &mut [T]));

    /// One weight, in the same units. Only the kernels that run events are asked.
    fn weight(&self, _output: usize, _input: usize) -> T {
        unreachable!("only events are traced")
    }

    /// The lanes in which every weight and bias is smaller than `limit` in size.
    fn lanes_with_weights_below(
        &mut self,
        limit: T,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<LaneSet, Cancelled>;
}
