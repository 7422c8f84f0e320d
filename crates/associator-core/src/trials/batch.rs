//! The replicas that are simulated together.

use crate::control::ThreadPool;
use crate::model::Simulation;
use crate::patterns::PatternMatrix;
use crate::random::Key;
use crate::simd::{Cpu, MAX_LANES, Real};

/// The replicas that a kernel is working on, and their patterns.
pub(crate) struct Batch<T> {
    /// Counts the batches, so that what was worked out for one is not taken for the next's.
    pub serial: u64,
    /// `[lane]`: the replica's number.
    pub replicas: [u64; MAX_LANES],
    /// Lanes from this one on hold no replica. They compute along, and are ignored.
    pub live: usize,
    pub keys: [Key; MAX_LANES],
    /// One for each of the simulation's sets, unless the kernel takes them as events.
    pub sets: Vec<PatternMatrix<T>>,
}

impl<T: Real> Batch<T> {
    /// With `is_sparse`, the sets stay lists of events.
    pub fn new(
        simulation: &Simulation,
        cpu: Cpu,
        lanes: usize,
        is_sparse: bool,
        pool: &dyn ThreadPool,
    ) -> Self {
        let draw = |set| PatternMatrix::new(cpu, set, simulation.seed, simulation.network.bias, lanes, pool);
        let sets = simulation.sets.iter().filter(|_| !is_sparse).map(|set| draw(set)).collect();
        Self {
            serial: 0,
            replicas: [0; MAX_LANES],
            live: 0,
            keys: [Key::replica(simulation.seed, 0); MAX_LANES],
            sets,
        }
    }

    pub fn advance(&mut self, simulation: &Simulation, replicas: impl ExactSizeIterator<Item = u64>) {
        (self.serial, self.live) = (self.serial + 1, replicas.len());
        for (lane, replica) in replicas.enumerate() {
            (self.replicas[lane], self.keys[lane]) = (replica, Key::replica(simulation.seed, replica));
        }
        for (drawn, set) in self.sets.iter_mut().zip(&simulation.sets) {
            drawn.redraw(set, &self.keys[..self.live]);
        }
    }
}
