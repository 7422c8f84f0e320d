//! What the kernel keeps for each phase and test.

use super::recorder::keeps_outputs;
use super::sweep::Stretch;
use crate::kernel::scoring::Scoring;
use crate::model::{Needs, Pass, Rounding, Simulation};
use crate::records::Layout;
use crate::simd::{Real, Simd};
use crate::trials::Batch;
use crate::trials::replica_lanes::{TrialBuffer, Trials};

pub(super) struct PassState<S: Simd, T: Real> {
    simd: S,
    pub pass: Pass,
    pub buffer: TrialBuffer<S, T>,
    pub scoring: Scoring<S, T>,
    /// The rounding that `scoring` allows for, and the serial of the conditions that it is for.
    scored: (Vec<Rounding>, u64),
}

impl<S: Simd, T: Real> PassState<S, T> {
    pub fn new(simd: S, simulation: &Simulation, pass: Pass) -> Self {
        let set = simulation.set(simulation.pass(pass).2);
        let trials = if matches!(pass, Pass::Phase(_)) { set.trials() } else { set.count() };
        Self {
            buffer: TrialBuffer::new(simd, simulation, pass),
            scoring: Scoring::new(simd, &[simulation], pass, trials, &[simulation.starting_rounding]),
            scored: (Vec::new(), 0),
            simd,
            pass,
        }
    }

    /// Brings the scoring up to date with the batch's conditions, and the `rounding` of their weights.
    #[inline]
    pub fn allow_for(&mut self, rounding: &[Rounding], batch: &Batch<T>) {
        if (&self.scored.0[..], self.scored.1) != (rounding, batch.conditions_serial) {
            self.scoring =
                Scoring::new(self.simd, &batch.conditions, self.pass, self.scoring.trials, rounding);
            rounding.clone_into(&mut self.scored.0);
            self.scored.1 = batch.conditions_serial;
        }
    }
}

/// The request to answer some `trials` of the test numbered `test`.
#[inline(always)]
pub(super) fn test_stretch<'a, S: Simd, T: Real>(
    trials: Trials<'a, S, T>,
    scoring: &'a Scoring<S, T>,
    needs: Needs,
    layout: &Layout,
    test: usize,
) -> Stretch<'a, S, T> {
    Stretch {
        trials,
        scoring,
        answers: true,
        learning: None,
        keep_outputs: keeps_outputs(needs, layout, test),
    }
}
