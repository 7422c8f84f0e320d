//! Sorts replicas into batches, and runs them.

use super::ReplicaRange;
use super::schedule::{BatchOptions, Results, Schedule};
use crate::control::{Cancelled, Progress, Serial};
use crate::kernel::KernelKind;
use crate::model::Simulation;
use crate::records::Outcome;
use crate::simd::{LaneSet, MAX_LANES, Real, set_bits};
use crate::trials::{Batch, Member};

/// While records this large are copied, the net and its patterns are given up to make room.
const HUGE_RECORD_BYTES: usize = 64 << 20;

/// A kernel with its schedule and patterns.
pub(super) struct Engine<'a, T> {
    /// It can run any condition that has this one's structure.
    pub structure: &'a Simulation,
    batch: Batch<'a, T>,
    schedule: Schedule<'a, T>,
}

impl<'a> ReplicaRange<'a> {
    /// One of its own replicas.
    pub(super) fn member(&self, replica: u64) -> Member<'a> {
        Member { simulation: self.simulation, condition: self.condition, replica }
    }

    /// Simulates this many `replicas`, which `member` names, into `[batch][point][lane]` and `[replica][phase]`.
    pub(super) fn fill_slab<T: Real>(
        &self,
        member: impl Fn(usize) -> Member<'a>,
        replicas: usize,
        results: Results<T>,
        idle: &mut Option<Engine<'a, T>>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        if self.kernel.runs_by_replica(self.structure) {
            return self.fill_by_replica(&Vec::from_iter((0..replicas).map(member)), results, progress);
        }
        self.fill_batches(member, replicas, results, idle, progress)
    }

    /// Does that for replicas that can share the lanes of a batch.
    ///
    /// A replica's results do not depend on its company. So the few that keep a batch waiting can be dropped
    /// from it, and started again with other slow ones.
    pub(super) fn fill_batches<T: Real>(
        &self,
        member: impl Fn(usize) -> Member<'a>,
        replicas: usize,
        Results { records: slab, outcomes }: Results<T>,
        idle: &mut Option<Engine<'a, T>>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        idle.take_if(|engine| !std::ptr::eq(engine.structure, self.structure));
        let (lanes, phases) = (self.kernel.lanes(self.cpu), self.simulation.phases.len());
        let (batch_size, mut waiting) = (self.layout.points() * lanes, Vec::new());
        let may_defer = self.kernel.has_stragglers(self.simulation) && replicas > lanes;
        for place in (0..replicas).step_by(lanes) {
            let places = place..replicas.min(place + lanes);
            let results = Results {
                records: &mut slab[place / lanes * batch_size..][..batch_size],
                outcomes: &mut outcomes[place * phases..places.end * phases],
            };
            let deferred = self.run_batch(places.map(&member), may_defer, results, idle, progress)?;
            waiting.extend(set_bits(deferred).map(|lane| place + lane));
        }
        while !waiting.is_empty() {
            let mut records = vec![T::zero(); batch_size];
            let mut ends = vec![Outcome::default(); lanes * phases];
            let stragglers = std::mem::take(&mut waiting);
            for places in stragglers.chunks(lanes) {
                let members = places.iter().map(|&place| member(place));
                let results = Results { records: &mut records, outcomes: &mut ends[..places.len() * phases] };
                let deferred = self.run_batch(members, stragglers.len() > lanes, results, idle, progress)?;
                for (lane, &place) in places.iter().enumerate() {
                    if deferred >> lane & 1 == 1 {
                        waiting.push(place);
                        continue;
                    }
                    let home = slab[place / lanes * batch_size..][..batch_size].chunks_exact_mut(lanes);
                    home.zip(records.chunks_exact(lanes))
                        .for_each(|(to, from)| to[place % lanes] = from[lane]);
                    outcomes[place * phases..][..phases].copy_from_slice(&ends[lane * phases..][..phases]);
                }
            }
        }
        Ok(())
    }

    /// Returns the lanes that were deferred.
    fn run_batch<T: Real>(
        &self,
        members: impl ExactSizeIterator<Item = Member<'a>>,
        may_defer: bool,
        mut results: Results<T>,
        idle: &mut Option<Engine<'a, T>>,
        progress: &mut Progress,
    ) -> Result<LaneSet, Cancelled> {
        let (live, mut listed, mut replicas) =
            (members.len(), [self.member(0); MAX_LANES], [[0; 2]; MAX_LANES]);
        for (lane, member) in members.enumerate() {
            (listed[lane], replicas[lane]) = (member, [member.condition as u64, member.replica]);
        }
        let Engine { structure, mut batch, mut schedule } = idle.take().unwrap_or_else(|| self.engine());
        batch.advance(&listed[..live]);
        let weights = self.layout.shape().summarise_weights
            || listed[..live].iter().any(|member| member.replica < self.kept);
        let deferred = schedule.run(
            &mut batch,
            &replicas[..live],
            BatchOptions { weights, may_defer },
            &mut results,
            progress,
        )?;
        let batch = (size_of_val(results.records) < HUGE_RECORD_BYTES).then_some(batch);
        schedule.finish(results.records);
        *idle = batch.map(|batch| Engine { structure, batch, schedule });
        // Starting a batch counts as a trial, so that runs without training can be cancelled too.
        progress.advance(1)?;
        Ok(deferred)
    }

    fn engine<T: Real>(&self) -> Engine<'a, T> {
        let Self { structure, layout, cpu, kernel, pool, .. } = *self;
        let (pool, lanes) = (if kernel.can_share(structure) { pool } else { &Serial }, kernel.lanes(cpu));
        let batch = Batch::new(structure, cpu, lanes, kernel == KernelKind::Sparse, pool);
        let schedule =
            Schedule::new(structure, layout, kernel.build(structure, layout, cpu, pool), (cpu, pool), lanes);
        Engine { structure, batch, schedule }
    }
}
