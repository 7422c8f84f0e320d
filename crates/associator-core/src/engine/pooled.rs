//! Fills the lanes of a batch from several conditions that have few replicas each.

use super::batches::Engine;
use super::schedule::Results;
use super::{ReplicaRange, Workspace};
use crate::control::{Cancelled, Progress};
use crate::model::Precision;
use crate::records::{Outcome, Values};
use crate::simd::Real;

/// The records of some ranges that were simulated together. [`ReplicaRange::collect`] takes one range's.
pub struct Pooled {
    lanes: usize,
    /// `[batch][point][lane]`
    records: Values,
    /// `[replica][phase]`
    outcomes: Vec<Outcome>,
}

impl Pooled {
    /// Simulates the replicas of `ranges`, one after another. They must have one structure, layout and kernel.
    pub fn simulate<'a>(
        ranges: &[ReplicaRange<'a>],
        workspace: &mut Workspace<'a>,
        progress: &mut Progress,
    ) -> Result<Self, Cancelled> {
        match ranges[0].simulation.precision {
            Precision::F32 => Self::simulate_in(ranges, &mut workspace.single, progress),
            Precision::F64 => Self::simulate_in(ranges, &mut workspace.double, progress),
        }
    }

    fn simulate_in<'a, T: Real>(
        ranges: &[ReplicaRange<'a>],
        idle: &mut Option<Engine<'a, T>>,
        progress: &mut Progress,
    ) -> Result<Self, Cancelled> {
        let members = Vec::from_iter(
            ranges.iter().flat_map(|range| range.replicas.clone().map(|replica| range.member(replica))),
        );
        let (first, mut records) = (&ranges[0], Values::default());
        let lanes = first.kernel.lanes(first.cpu);
        let size = members.len().next_multiple_of(lanes) * first.layout.points();
        let mut outcomes = vec![Outcome::default(); members.len() * first.simulation.phases.len()];
        records.reset(size * size_of::<T>());
        let results = Results { records: records.grow(size), outcomes: &mut outcomes };
        first.fill_slab(|place| members[place], members.len(), results, idle, progress)?;
        Ok(Self { lanes, records, outcomes })
    }

    /// Copies the replicas at `places` into `results`, which has this many `lanes` and `points` for each.
    pub(super) fn copy<T: Real>(
        &self,
        places: std::ops::Range<usize>,
        [lanes, points, phases]: [usize; 3],
        results: Results<T>,
    ) {
        let records: &[T] = bytemuck::cast_slice(self.records.bytes());
        results.outcomes[..places.len() * phases]
            .copy_from_slice(&self.outcomes[places.start * phases..places.end * phases]);
        for (own, place) in places.enumerate() {
            let from = records[place / self.lanes * self.lanes * points..].chunks_exact(self.lanes);
            let to = results.records[own / lanes * lanes * points..].chunks_exact_mut(lanes);
            let (own_lane, lane) = (own % lanes, place % self.lanes);
            to.zip(from).take(points).for_each(|(to, from)| to[own_lane] = from[lane]);
        }
    }
}
