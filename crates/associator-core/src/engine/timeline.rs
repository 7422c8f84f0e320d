//! Where a batch is in its phases: which one is under way, who still learns, and what rounding is allowed for.

use crate::control::{Archive, Persist, persist};
use crate::kernel::Stopping;
use crate::model::{Rounding, Simulation};

/// Epochs are counted across phases. Each `conditions` has an entry for each lane, or one for all.
#[derive(Clone)]
pub(super) struct Timeline {
    pub stopping: Stopping,
    /// The last phase to have begun, and the epoch after which it did.
    pub phase: usize,
    pub start: u64,
    /// `[condition]`: what is allowed for in the epochs under way, and in the tests that follow them.
    pub rounding: Vec<Rounding>,
    /// The last epoch for which that holds.
    pub rounding_until: u64,
    /// `[condition]`: the rounding when the settings in force began, and the epoch after which they did.
    base: Vec<Rounding>,
    base_epoch: u64,
    /// The phases whose lasting damage has been done.
    damaged: usize,
}

impl Timeline {
    pub fn new() -> Self {
        let (rounding, base) = Default::default();
        Self {
            stopping: Stopping::new(0),
            phase: 0,
            start: 0,
            rounding,
            rounding_until: 0,
            base,
            base_epoch: 0,
            damaged: 0,
        }
    }

    /// Goes back to before the first phase, with this many `replicas`.
    pub fn restart(&mut self, conditions: &[&Simulation], replicas: usize) {
        self.stopping = Stopping::new(replicas);
        (self.phase, self.start, self.base_epoch, self.damaged) = (0, 0, 0, 0);
        self.base.clear();
        self.base.extend(conditions.iter().map(|condition| condition.starting_rounding));
        self.rounding.clone_from(&self.base);
    }

    /// The epoch at which the phase ends, however early its replicas stop.
    pub fn end(&self, simulation: &Simulation) -> u64 {
        let phase = &simulation.phases[self.phase];
        self.start + phase.epochs * simulation.intervals(phase)
    }

    /// Begins `phase` after the epoch that has last ended.
    pub fn begin_phase(&mut self, conditions: &[&Simulation], phase: usize) {
        let epoch = self.stopping.epoch;
        (self.phase, self.start, self.base_epoch, self.rounding_until) = (phase, epoch, epoch, epoch);
        self.stopping.begin_phase();
        self.stopping.set_criteria(conditions, phase);
    }

    /// Takes in the rounding of all epochs so far, which must be done before the settings change or a phase begins.
    pub fn settle_rounding(&mut self, conditions: &[&Simulation]) {
        let epoch = self.stopping.epoch;
        for (base, own) in self.base.iter_mut().zip(conditions) {
            let phase = &own.phases[self.phase];
            *base = base.after(own, phase, (epoch - self.base_epoch) / own.intervals(phase));
        }
        (self.base_epoch, self.rounding_until) = (epoch, epoch);
    }

    /// Brings [`Self::rounding`] up to date for the next epoch.
    pub fn update_rounding(&mut self, conditions: &[&Simulation]) {
        if self.stopping.epoch < self.rounding_until {
            return;
        }
        let intervals = conditions[0].intervals(&conditions[0].phases[self.phase]);
        let (epoch, mut last) = ((self.stopping.epoch - self.base_epoch) / intervals + 1, u64::MAX);
        for ((rounding, &base), own) in self.rounding.iter_mut().zip(&self.base).zip(conditions) {
            let (allowed, own_last) = own.rounding_in(&own.phases[self.phase], base, epoch);
            (*rounding, last) = (allowed, last.min(own_last));
        }
        self.rounding_until = last.saturating_mul(intervals).saturating_add(self.base_epoch);
    }

    /// Counts the lasting damage of `phase` as done. Returns whether the caller must now do it.
    pub fn take_damage(&mut self, conditions: &[&Simulation], phase: usize) -> bool {
        if phase < self.damaged || !conditions[0].phases[phase].damage.is_any() {
            return false;
        }
        self.damaged = phase + 1;
        for roundings in [&mut self.base, &mut self.rounding] {
            for (rounding, own) in roundings.iter_mut().zip(conditions) {
                *rounding = rounding.after_damage(own.phases[phase].damage);
            }
        }
        true
    }

    /// Notes that weights which were kept with this `roundoff` keep their errors in a higher precision.
    pub fn inherit_errors(&mut self, roundoff: f64) {
        self.base.iter_mut().for_each(|base| base.inherited = base.error * roundoff);
    }
}

impl Persist for Timeline {
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        for Rounding { size, error, inherited, step, fading, is_random } in
            self.rounding.iter_mut().chain(&mut self.base)
        {
            persist!(archive, *size, *error, *inherited, *step, *fading, *is_random)?;
        }
        persist!(
            archive,
            self.stopping,
            self.phase,
            self.start,
            self.rounding_until,
            self.base_epoch,
            self.damaged
        )
    }
}
