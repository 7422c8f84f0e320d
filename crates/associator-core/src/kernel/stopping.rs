//! Tracks which replicas of a batch are learning, have met the criterion, or have diverged.

use crate::records::Outcome;
use crate::simd::{LaneSet, MAX_LANES, set_bits};

/// The state of every lane. Epochs are counted across phases.
pub(crate) struct Stopping {
    /// Epochs finished.
    pub epoch: u64,
    /// Holds a replica that has not diverged.
    pub alive: LaneSet,
    /// Alive, and has not met this phase's criterion.
    pub learning: LaneSet,
    /// Met the criterion in the last epoch, and owes one pass without learning.
    pub resting: LaneSet,
    /// Has met this phase's criterion.
    pub met: LaneSet,
    pub diverged: LaneSet,
    /// Given up, to be run again among other slow replicas. Its records mean nothing.
    pub deferred: LaneSet,
    /// The last epoch in which a lane learned, for those that no longer do.
    pub stopped_at: [u64; MAX_LANES],
    pub diverged_at: [u64; MAX_LANES],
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
        }
    }

    #[inline(always)]
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    pub fn begin_phase(&mut self) {
        (self.learning, self.resting, self.met) = (self.alive, 0, 0);
    }

    /// A kernel calls this after each epoch, and returns at once if the answer is `true`.
    #[inline(always)]
    pub fn end_epoch(&mut self, below_criterion: LaneSet, finite: LaneSet) -> bool {
        self.epoch += 1;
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
