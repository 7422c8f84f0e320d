//! Gives a batch the weights that a phase solves for.

use super::schedule::Schedule;
use crate::analysis::Problem;
use crate::control::{Cancelled, Progress};
use crate::simd::Real;
use crate::trials::Batch;

impl<T: Real> Schedule<'_, T> {
    /// Does nothing for a phase that learns trial by trial, or that has no epoch.
    pub(super) fn solve(
        &mut self,
        index: usize,
        batch: &mut Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let phase = &self.simulation.phases[index];
        let Some(solution) = phase.solution.filter(|_| phase.epochs > 0) else { return Ok(()) };
        let set = phase.presentation.set;
        batch.refresh(set, phase.occasion(0));
        let is_shared = batch.conditions.len() == 1
            && Problem::is_shared(&self.simulation.sets[set], self.simulation.mask());
        let key = (index, batch.conditions_serial);
        if !(is_shared && self.solved.0 == key) {
            let weights = |lane| {
                let own = batch.condition(lane);
                let pairs = (&batch.sets[set], lane, batch.replicas[lane]);
                solution.weights(
                    (self.cpu, self.pool),
                    (own, &own.phases[index].presentation),
                    pairs,
                    progress,
                )
            };
            self.solved =
                (key, (0..if is_shared { 1 } else { batch.live }).map(weights).collect::<Result<_, _>>()?);
        }
        let lanes = &self.solved.1;
        self.kernel.write_weights(&|lane, output, input| lanes[lane.min(lanes.len() - 1)][(output, input)]);
        Ok(())
    }
}
