//! How long computations report their progress, and learn that they should stop or save their state.

use std::io::{self, Read, Write};

use super::Archive;

/// The caller asked for the work to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

/// Keeps the states of batches that take long, so that a later run can go on from them.
pub trait StateStore {
    /// Hears that a batch begins, with the condition and the number of each of its replicas.
    /// If it has a state of that batch, it calls `load` and says whether all went well.
    fn begin(
        &mut self,
        replicas: &[[u64; 2]],
        load: &mut dyn FnMut(&mut dyn Read) -> io::Result<()>,
    ) -> Option<bool>;

    /// Whether the batch under way should be saved now.
    fn is_due(&self) -> bool;

    /// Replaces the state of the batch under way by what `save` writes.
    fn save(&mut self, save: &mut dyn FnMut(&mut dyn Write) -> io::Result<()>);

    /// Hears how many trials a loaded state had behind it.
    fn note_resumed(&mut self, trials: u64);
}

/// Counts trials, and calls back about once a millisecond.
pub struct Progress<'a> {
    report: &'a mut dyn FnMut(u64) -> Result<(), Cancelled>,
    /// The trials between calls.
    interval: u64,
    /// The trials since the last call, and those of the batch under way before that.
    pending: u64,
    reported: u64,
    /// The replicas that each trial stands for.
    replicas: u64,
    store: Option<&'a mut dyn StateStore>,
    is_save_due: bool,
}

impl<'a> Progress<'a> {
    /// `report` gets the trials done since its last call, on a net of this many weights.
    pub fn new(weights: usize, report: &'a mut dyn FnMut(u64) -> Result<(), Cancelled>) -> Self {
        let interval = (1 << 25) / (weights as u64 + 64);
        Self { report, interval, pending: 0, reported: 0, replicas: 1, store: None, is_save_due: false }
    }

    /// Lets batches be saved in `store`, and go on from it.
    pub fn with_store(self, store: &'a mut dyn StateStore) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Does `work` that nobody watches or cancels.
    pub(crate) fn unwatched<R>(work: impl FnOnce(&mut Progress) -> Result<R, Cancelled>) -> R {
        work(&mut Progress::new(0, &mut |_| Ok(()))).expect("nothing cancels it")
    }

    /// Reports the trials so far, and asks whether to go on.
    pub(crate) fn check(&mut self) -> Result<(), Cancelled> {
        self.is_save_due = self.store.as_ref().is_some_and(|store| store.is_due());
        self.reported += self.pending;
        (self.report)(std::mem::take(&mut self.pending))
    }

    /// Counts some more trials of each replica.
    #[inline(always)]
    pub(crate) fn advance(&mut self, trials: usize) -> Result<(), Cancelled> {
        self.pending += trials as u64 * self.replicas;
        if self.pending < self.interval { Ok(()) } else { self.check() }
    }

    /// Whether a kernel should return from training at its next chance, so that its state can be saved.
    #[inline(always)]
    pub(crate) fn is_save_due(&self) -> bool {
        self.is_save_due
    }

    /// Begins a batch of `replicas`, and loads any saved state of it. Returns `None` if there is none, and otherwise
    /// whether it was loaded whole.
    pub(crate) fn begin_batch(
        &mut self,
        replicas: &[[u64; 2]],
        mut persist: impl FnMut(&mut Archive) -> io::Result<()>,
    ) -> Option<bool> {
        (self.replicas, self.reported, self.is_save_due) = (replicas.len() as u64, 0, false);
        let (store, mut trials) = (self.store.as_mut()?, [0u64]);
        let is_loaded = store.begin(replicas, &mut |reader| {
            let mut archive = Archive::Loading(reader);
            archive.values(&mut trials).and_then(|()| persist(&mut archive))
        })?;
        if is_loaded {
            store.note_resumed(trials[0]);
            self.pending += trials[0];
        }
        Some(is_loaded)
    }

    /// Saves the state of the batch under way.
    pub(crate) fn save(&mut self, mut persist: impl FnMut(&mut Archive) -> io::Result<()>) {
        self.is_save_due = false;
        let Some(store) = &mut self.store else { return };
        store.save(&mut |writer| {
            let mut archive = Archive::Saving(writer);
            archive.values(&mut [self.reported + self.pending]).and_then(|()| persist(&mut archive))
        });
    }
}
