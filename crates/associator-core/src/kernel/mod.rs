//! The kernels, and the contract between them and the schedule.
//!
//! A kernel holds the weights of one batch of replicas. It trains a range of epochs or answers a test;
//! when to do either is not its business.

mod blocked;
mod contract;
mod cost;
mod damage;
mod general;
mod kind;
mod measures;
pub(crate) mod nearest;
pub(crate) mod reference;
mod replica_lanes;
mod scoring;
mod select;
mod shortcuts;
mod stopping;
mod units;

pub(crate) use blocked::HeldWeights;
pub(crate) use contract::{BAND, Kernel, MOST_FUSED_TESTS, Training, Which};
pub use kind::KernelKind;
pub(crate) use stopping::{Divergence, Stopping};

use crate::control::ThreadPool;
use crate::model::Simulation;
use crate::records::Layout;
use crate::simd::{Cpu, MAX_LANES, Real, dispatch};

impl KernelKind {
    /// Whether one replica is worth spreading over a [`ThreadPool`].
    pub fn can_share(self, simulation: &Simulation) -> bool {
        !matches!(self, Self::Reference | Self::ReplicaLanes) && blocked::can_share(simulation)
    }

    /// Whether replicas that share a batch may stop at different times.
    pub fn has_stragglers(self, simulation: &Simulation) -> bool {
        self == Self::ReplicaLanes && simulation.phases.iter().any(|phase| phase.ecrit > 0.0)
    }

    /// About the bytes that one batch's weights and buffers take.
    pub(crate) fn memory(self, simulation: &Simulation, layout: &Layout, cpu: Cpu) -> f64 {
        let wants_weights = layout.shape().weights.is_some()
            || !layout.shape().weight_measures.is_empty()
            || !simulation.traces.is_empty()
            || !simulation.tests.iter().all(|test| shortcuts::is_recall(simulation, test));
        let copies = usize::from(self != Self::PatternSpace || wants_weights)
            + usize::from(simulation.tests.iter().any(|test| test.damage.is_any()));
        let weights = (copies
            * simulation.network.fan_in()
            * simulation.network.outputs.next_multiple_of(if self.lanes(cpu) == 1 { MAX_LANES } else { 1 }))
            as f64
            * (self.lanes(cpu) * simulation.precision.bytes()) as f64;
        // Three words for each vector of weights say which connections learn, which exist, and which a test has left.
        let lacks_only_diagonal = self == Self::Blocked
            && (0..simulation.phases.len()).all(|phase| shortcuts::takes_blocks(simulation, phase));
        let has_links = (simulation.mask().is_some() && !lacks_only_diagonal)
            || copies > 1
            || simulation.phases.iter().any(|phase| phase.damage.is_any());
        let links = if has_links {
            12.0 * weights / (copies * cpu.lanes() * simulation.precision.bytes()).max(1) as f64
        } else {
            0.0
        };
        weights
            + links
            + blocked::readout::buffer_bytes(simulation)
            + match self {
                Self::Reference => 0.0,
                Self::Sparse => blocked::sparse::buffer_bytes(simulation),
                Self::Blocked | Self::General | Self::PatternSpace => {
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
            Self::Blocked | Self::General | Self::PatternSpace => dispatch!(cpu, simd => {
                let measures = &layout.shape().measures;
                Box::new(blocked::Blocked::new(simd, simulation, measures, self, pool)) as Box<dyn Kernel<T>>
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
