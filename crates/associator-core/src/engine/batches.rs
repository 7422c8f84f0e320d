//! Sorts a block's replicas into batches, and runs them.

use super::ReplicaRange;
use super::schedule::{BatchOptions, Schedule};
use crate::control::Serial;
use crate::control::{Cancelled, Progress};
use crate::kernel::KernelKind;
use crate::model::Simulation;
use crate::records::Outcome;
use crate::simd::{LaneSet, Real, set_bits};
use crate::trials::Batch;

/// While records this large are copied, the net and its patterns are given up to make room.
const HUGE_RECORD_BYTES: usize = 64 << 20;

/// A kernel with its schedule and patterns.
pub(super) struct Engine<'a, T> {
    pub simulation: &'a Simulation,
    batch: Batch<T>,
    schedule: Schedule<'a, T>,
}

impl<'a> ReplicaRange<'a> {
    /// Simulates this many `replicas` from `first` on, into `[batch][point][lane]` and `[replica][phase]`.
    ///
    /// A replica's results do not depend on its company. So the few that keep a batch waiting can be dropped
    /// from it, and started again with their like.
    pub(super) fn fill_slab<T: Real>(
        &self,
        first: u64,
        replicas: usize,
        (slab, outcomes): (&mut [T], &mut [Outcome]),
        idle: &mut Option<Engine<'a, T>>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (lanes, phases) = (self.kernel.lanes(self.cpu), self.simulation.phases.len());
        let (batch_size, mut waiting) = (self.layout.points() * lanes, Vec::new());
        let may_defer = self.kernel.has_stragglers(self.simulation) && replicas > lanes;
        for place in (0..replicas).step_by(lanes) {
            let places = place..replicas.min(place + lanes);
            let into = (
                &mut slab[place / lanes * batch_size..][..batch_size],
                &mut outcomes[place * phases..places.end * phases],
            );
            let deferred =
                self.run_batch(places.map(|place| first + place as u64), may_defer, into, idle, progress)?;
            waiting.extend(set_bits(deferred).map(|lane| place + lane));
        }
        while !waiting.is_empty() {
            let (mut records, mut ends) =
                (vec![T::zero(); batch_size], vec![Outcome::default(); lanes * phases]);
            let stragglers = std::mem::take(&mut waiting);
            for places in stragglers.chunks(lanes) {
                let (numbers, into) = (
                    places.iter().map(|&place| first + place as u64),
                    (&mut records[..], &mut ends[..places.len() * phases]),
                );
                let deferred = self.run_batch(numbers, stragglers.len() > lanes, into, idle, progress)?;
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

    /// Returns the lanes that were deferred. `replicas` rise.
    fn run_batch<T: Real>(
        &self,
        replicas: impl ExactSizeIterator<Item = u64>,
        may_defer: bool,
        (records, outcomes): (&mut [T], &mut [Outcome]),
        idle: &mut Option<Engine<'a, T>>,
        progress: &mut Progress,
    ) -> Result<LaneSet, Cancelled> {
        let Engine { simulation, mut batch, mut schedule } = idle.take().unwrap_or_else(|| self.engine());
        batch.advance(simulation, replicas);
        progress.replicas = batch.live as u64;
        let weights = batch.replicas[0] < self.kept || self.layout.shape().summarise_weights;
        let deferred =
            schedule.run(&batch, BatchOptions { weights, may_defer }, records, outcomes, progress)?;
        let batch = Some(batch).filter(|_| size_of_val(records) < HUGE_RECORD_BYTES);
        schedule.finish(records);
        *idle = batch.map(|batch| Engine { simulation, batch, schedule });
        // Starting a batch counts as a trial, so that runs without training can be cancelled too.
        progress.advance(1)?;
        Ok(deferred)
    }

    fn engine<T: Real>(&self) -> Engine<'a, T> {
        let Self { simulation, layout, cpu, kernel, pool, .. } = *self;
        let pool = if kernel.can_share(simulation) { pool } else { &Serial };
        let batch = Batch::new(simulation, cpu, kernel.lanes(cpu), kernel == KernelKind::Sparse, pool);
        let schedule = Schedule::new(
            simulation,
            layout,
            kernel.build(simulation, layout, cpu, pool),
            cpu,
            kernel.lanes(cpu),
        );
        Engine { simulation, batch, schedule }
    }
}
