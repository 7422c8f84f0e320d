//! Tracks which replicas of a batch are learning, have met the criterion, or have diverged.

use std::ops::Range;

use crate::records::Outcome;
use crate::simd::{LaneSet, MAX_LANES, set_bits};

/// The state of every lane. Epochs are counted across phases.
pub(crate) struct Stopping {
    /// Epochs finished.
    pub(super) epoch: u64,
    /// Holds a replica that has not diverged.
    pub(super) alive: LaneSet,
    /// Alive, and has not met this phase's criterion.
    pub learning: LaneSet,
    /// Met the criterion in the last epoch, and owes one pass without learning.
    pub(super) resting: LaneSet,
    /// Has met this phase's criterion.
    pub(super) met: LaneSet,
    pub(super) diverged: LaneSet,
    /// Given up, to be run again among other slow replicas. Its records mean nothing.
    pub(super) deferred: LaneSet,
    /// The last epoch in which a lane learned, for those that no longer do.
    pub(super) stopped_at: [u64; MAX_LANES],
    pub(super) diverged_at: [u64; MAX_LANES],
}

impl Stopping {
    pub(super) fn new(replicas: usize) -> Self {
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

    pub(super) fn begin_phase(&mut self) {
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
    pub(super) fn diverge(&mut self, lanes: LaneSet) {
        let lanes = lanes & self.alive;
        set_bits(lanes).for_each(|lane| self.diverged_at[lane] = self.epoch);
        set_bits(lanes & self.learning).for_each(|lane| self.stopped_at[lane] = self.epoch);
        self.diverged |= lanes;
        self.alive &= !lanes;
        self.learning &= !lanes;
        self.resting &= !lanes;
    }

    /// Defers the replicas that are still learning, once starting them again would cost less than the other
    /// `lanes` have idled since the phase's `start`, and less than they might idle before its `end`.
    pub(super) fn defer_stragglers(&mut self, lanes: usize, Range { start, end }: Range<u64>) {
        let slow = u64::from(self.learning.count_ones());
        let idle = |lane: usize| self.epoch - self.stopped_at[lane].max(start);
        let idled: u64 = set_bits(!self.learning & ((1 << lanes) - 1)).map(idle).sum();
        if slow * self.epoch < idled.min((lanes as u64 - slow) * (end - self.epoch)) {
            set_bits(self.learning).for_each(|lane| self.stopped_at[lane] = self.epoch);
            self.deferred |= self.learning;
            self.alive &= !self.learning;
            self.learning = 0;
        }
    }

    /// How `lane` ended the phase that began after epoch `start`.
    pub(super) fn outcome(&self, lane: usize, start: u64) -> Outcome {
        let has = |lanes: LaneSet| lanes >> lane & 1 == 1;
        let last = if has(self.learning) { self.epoch } else { self.stopped_at[lane] };
        Outcome {
            epochs_run: last.saturating_sub(start),
            reached_ecrit: has(self.met),
            diverged: has(self.diverged),
        }
    }
}
