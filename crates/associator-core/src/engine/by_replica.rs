//! Runs replicas that have pairs of their own, each as a simulation of its own.
//!
//! The lanes of a batch must have the same number of trials, so here only conditions of one replica share a batch.

use super::ReplicaRange;
use super::schedule::Results;
use crate::control::{Cancelled, Progress};
use crate::model::Simulation;
use crate::records::{Layout, Outcome};
use crate::simd::Real;
use crate::trials::Member;

impl<'a> ReplicaRange<'a> {
    /// Does the work of [`Self::fill_slab`]. What a short replica leaves of its records is NaN.
    pub(super) fn fill_by_replica<T: Real>(
        &self,
        members: &[Member<'a>],
        slab: Results<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (lanes, phases) = (self.kernel.lanes(self.cpu), self.simulation.phases.len());
        let mut places = Vec::from_iter(0..members.len());
        places.sort_by_key(|&place| members[place].replica);
        slab.records[..members.len().next_multiple_of(lanes) * self.layout.points()].fill(T::nan());
        for places in places.chunk_by(|&a, &b| members[a].replica == members[b].replica) {
            let structure = &self.structure.of_replica(members[places[0]].replica);
            let simulations = Vec::from_iter(places.iter().map(|&place| Simulation {
                sets: structure.sets.clone(),
                groupings: structure.groupings.clone(),
                ..members[place].simulation.clone()
            }));
            let layout = &Layout::new(self.layout.shape().with_sets_of(structure));
            let mut records = vec![T::zero(); places.len().next_multiple_of(lanes) * layout.points()];
            let mut outcomes = vec![Outcome::default(); places.len() * phases];
            ReplicaRange { simulation: structure, structure, layout, ..self.clone() }.fill_batches(
                |own| Member { simulation: &simulations[own], ..members[places[own]] },
                places.len(),
                Results { records: &mut records, outcomes: &mut outcomes },
                &mut None,
                progress,
            )?;
            for (own, &place) in places.iter().enumerate() {
                let from = &records[own / lanes * lanes * layout.points() + own % lanes..];
                let to = &mut slab.records[place / lanes * lanes * self.layout.points() + place % lanes..];
                for (points, first) in layout.stretches_within(self.layout) {
                    points.zip(first..).for_each(|(own, point)| to[point * lanes] = from[own * lanes]);
                }
                slab.outcomes[place * phases..][..phases]
                    .copy_from_slice(&outcomes[own * phases..][..phases]);
            }
        }
        Ok(())
    }
}
