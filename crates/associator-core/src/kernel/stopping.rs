//! Tracks which replicas of a batch are learning, have met the criterion, or have diverged.

use crate::control::{Archive, Persist, persist};
use crate::model::{Precision, Simulation};
use crate::records::Outcome;
use crate::simd::{LaneSet, Lanes, MAX_LANES, Simd, set_bits};

/// What shows that a replica has diverged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Divergence {
    /// An epoch's tss is not below this, which is the largest number of the run's precision.
    Tss(f64),
    /// A weight is not finite. The tss cannot serve a rule that does without the outputs.
    Weights,
}

impl Divergence {
    pub fn of(simulation: &Simulation, phase: usize) -> Self {
        match simulation.precision {
            _ if !simulation.phases[phase].learning.rule.uses_outputs() => Self::Weights,
            Precision::F32 => Self::Tss(f32::MAX.into()),
            Precision::F64 => Self::Tss(f64::MAX),
        }
    }
}

/// The state of every lane. Epochs are counted across phases.
#[derive(Clone)]
pub(crate) struct Stopping {
    /// The number of epochs that have ended.
    pub epoch: u64,
    /// The lanes that hold a replica that has not diverged.
    pub alive: LaneSet,
    /// Those of them that have not met this phase's criterion.
    pub learning: LaneSet,
    /// The lanes that met the criterion in the last epoch, and owe one pass without learning.
    pub resting: LaneSet,
    /// The lanes that have met this phase's criterion.
    pub met: LaneSet,
    pub diverged: LaneSet,
    /// The lanes that were given up, to be run again among other slow replicas. Their records mean nothing.
    pub deferred: LaneSet,
    /// The last epoch in which a lane learned, for those that no longer do.
    pub stopped_at: [u64; MAX_LANES],
    pub diverged_at: [u64; MAX_LANES],
    /// Each lane's `ecrit` in this phase.
    criteria: [f64; MAX_LANES],
    pub divergence: Divergence,
}

impl Stopping {
    pub fn new(replicas: usize) -> Self {
        let (alive, never) = ((1 << replicas) - 1, [0; MAX_LANES]);
        Self {
            epoch: 0,
            alive,
            learning: 0,
            resting: 0,
            met: 0,
            diverged: 0,
            deferred: 0,
            stopped_at: never,
            diverged_at: never,
            criteria: [0.0; MAX_LANES],
            divergence: Divergence::Weights,
        }
    }

    pub fn begin_phase(&mut self) {
        (self.learning, self.resting, self.met) = (self.alive, 0, 0);
    }

    /// Takes each lane's criterion, and the sign of divergence, from a phase of `conditions`.
    pub fn set_criteria(&mut self, conditions: &[&Simulation], phase: usize) {
        self.criteria =
            std::array::from_fn(|lane| conditions[lane.min(conditions.len() - 1)].phases[phase].ecrit);
        self.divergence = Divergence::of(conditions[0], phase);
    }

    /// A kernel with one replica calls this after each epoch, and returns at once if the answer is `true`.
    pub fn end_epoch(&mut self, tss: f64) -> bool {
        self.judge(|bounds| (tss < bounds[0]).into())
    }

    /// The same for a kernel with a replica in each lane.
    #[inline(always)]
    pub fn end_epoch_in_lanes<S: Simd>(&mut self, tss: Lanes<S, f64>) -> bool {
        self.judge(
            #[inline(always)]
            |bounds| tss.lanes_below(Lanes::load(tss.simd(), bounds)),
        )
    }

    /// `tss_below` gives the lanes whose tss is below their bound.
    #[inline(always)]
    fn judge(&mut self, tss_below: impl Fn(&[f64; MAX_LANES]) -> LaneSet) -> bool {
        self.epoch += 1;
        let below_criterion = tss_below(&self.criteria);
        let finite = match self.divergence {
            Divergence::Tss(largest) => tss_below(&[largest; MAX_LANES]),
            Divergence::Weights => LaneSet::MAX,
        };
        let (met, broken) = (below_criterion & self.learning, !finite & (self.learning | self.resting));
        self.resting = met;
        (met | broken) != 0 && self.stop(met, broken)
    }

    #[cold]
    fn stop(&mut self, met: LaneSet, broken: LaneSet) -> bool {
        set_bits(met).for_each(|lane| self.stopped_at[lane] = self.epoch);
        self.learning &= !met;
        self.met |= met;
        self.diverge(broken);
        met != 0 || self.learning == 0
    }

    /// Marks `lanes` as having diverged in the epoch just finished.
    pub fn diverge(&mut self, lanes: LaneSet) {
        let lanes = lanes & self.alive;
        set_bits(lanes).for_each(|lane| self.diverged_at[lane] = self.epoch);
        set_bits(lanes & self.learning).for_each(|lane| self.stopped_at[lane] = self.epoch);
        self.diverged |= lanes;
        self.alive &= !lanes;
        self.learning &= !lanes;
        self.resting &= !lanes;
    }

    /// Defers the replicas that are still learning, once that would waste less than the others have idled, and less
    /// than they might idle before the phase's `end`. It wastes their epochs so far, and their lanes until the `last`.
    ///
    /// Some replica has met the criterion whenever others are deferred, so every batch finishes at least one.
    pub fn defer_stragglers(&mut self, end: u64, last: u64) {
        let wasted = u64::from(self.learning.count_ones()) * (self.epoch + last - end);
        let idled: u64 = set_bits(self.met).map(|lane| self.epoch - self.stopped_at[lane]).sum();
        if wasted < idled.min(u64::from(self.met.count_ones()) * (end - self.epoch)) {
            set_bits(self.learning).for_each(|lane| self.stopped_at[lane] = self.epoch);
            self.deferred |= self.learning;
            self.alive &= !self.learning;
            self.learning = 0;
        }
    }

    /// How `lane` ended the phase that began after epoch `start`.
    pub fn outcome(&self, lane: usize, start: u64) -> Outcome {
        let has = |lanes: LaneSet| lanes >> lane & 1 == 1;
        let last = if has(self.learning) { self.epoch } else { self.stopped_at[lane] };
        Outcome {
            epochs_run: last.saturating_sub(start),
            reached_ecrit: has(self.met),
            diverged: has(self.diverged),
        }
    }
}

impl Persist for Stopping {
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        persist!(
            archive,
            self.epoch,
            self.alive,
            self.learning,
            self.resting,
            self.met,
            self.diverged,
            self.deferred
        )?;
        persist!(archive, self.stopped_at[..], self.diverged_at[..])
    }
}
