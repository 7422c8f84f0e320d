//! The replicas that are simulated together.

use crate::control::ThreadPool;
use crate::model::Simulation;
use crate::patterns::{PatternMatrix, PatternSet};
use crate::random::Key;
use crate::simd::{Cpu, MAX_LANES, Real};

/// One replica of one condition.
#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub simulation: &'a Simulation,
    pub condition: usize,
    pub replica: u64,
}

/// The replicas that a kernel is working on, and their patterns.
///
/// They may belong to several conditions of one [structure](Simulation::structure). A kernel with several lanes
/// must therefore take every number from [`Self::conditions`].
pub(crate) struct Batch<'a, T> {
    /// Counts the batches, so that what was worked out for one is not taken for the next's.
    pub serial: u64,
    /// The condition of each lane, or just one if all lanes have the same.
    pub conditions: Vec<&'a Simulation>,
    /// The serial of the last batch whose conditions were not those of the batch before it.
    pub conditions_serial: u64,
    /// `[lane]`: the replica's number, and the key of its draws.
    pub replicas: [u64; MAX_LANES],
    pub keys: [Key; MAX_LANES],
    /// Lanes from this one on hold no replica. They compute along, and are ignored.
    pub live: usize,
    /// One for each of the simulation's sets.
    pub sets: Vec<PatternMatrix<T>>,
}

impl<'a, T: Real> Batch<'a, T> {
    /// A batch with room for this many `lanes`. With `is_sparse`, sets are kept as lists if they can be.
    pub fn new(
        simulation: &'a Simulation,
        cpu: Cpu,
        lanes: usize,
        is_sparse: bool,
        pool: &dyn ThreadPool,
    ) -> Self {
        let draw = |set: &PatternSet| {
            let replicas = (!(is_sparse && set.can_be_listed())).then_some(lanes);
            PatternMatrix::new(cpu, set, simulation.seed, simulation.network.bias, replicas, pool)
        };
        Self {
            serial: 0,
            conditions: vec![simulation],
            conditions_serial: 0,
            replicas: [0; MAX_LANES],
            keys: [Key::replica(simulation.seed, 0); MAX_LANES],
            live: 0,
            sets: simulation.sets.iter().map(|set| draw(set)).collect(),
        }
    }

    /// A batch of replica 0 alone.
    pub fn of_first_replica(
        simulation: &'a Simulation,
        cpu: Cpu,
        is_sparse: bool,
        pool: &dyn ThreadPool,
    ) -> Self {
        let mut batch = Self::new(simulation, cpu, 1, is_sparse, pool);
        batch.advance(&[Member { simulation, condition: 0, replica: 0 }]);
        batch
    }

    /// The condition of one lane.
    pub fn condition(&self, lane: usize) -> &'a Simulation {
        self.conditions[lane.min(self.conditions.len() - 1)]
    }

    /// Draws the set at `index` for the epoch or test whose place is `occasion`, if it is fresh.
    pub fn refresh(&mut self, index: usize, occasion: Key) {
        self.sets[index].refresh(&self.conditions[0].sets[index], &self.keys[..self.live], occasion);
    }

    /// Moves on to other replicas, and draws their own patterns.
    pub fn advance(&mut self, members: &[Member<'a>]) {
        (self.serial, self.live) = (self.serial + 1, members.len());
        let simulation = members[0].simulation;
        for (lane, member) in members.iter().enumerate() {
            self.replicas[lane] = member.replica;
            self.keys[lane] = Key::replica(simulation.seed, member.replica);
        }
        let is_uniform = members.iter().all(|member| std::ptr::eq(member.simulation, simulation));
        if !(is_uniform && self.conditions.len() == 1 && std::ptr::eq(self.conditions[0], simulation)) {
            self.conditions.clear();
            self.conditions.extend(
                members.iter().take(if is_uniform { 1 } else { self.live }).map(|member| member.simulation),
            );
            self.conditions_serial = self.serial;
        }
        for (matrix, set) in self.sets.iter_mut().zip(&simulation.sets) {
            matrix.redraw(set, &self.keys[..self.live], &self.replicas[..self.live]);
        }
    }
}
