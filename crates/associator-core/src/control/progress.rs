//! How long computations report progress and learn that they are no longer wanted.

/// The caller asked for the work to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

/// Counts trials, and calls back about once a millisecond.
pub struct Progress<'a> {
    report: &'a mut dyn FnMut(u64) -> Result<(), Cancelled>,
    /// Trials between calls.
    interval: u64,
    pending: u64,
    /// Replicas that each beat stands for.
    pub(crate) replicas: u64,
}

impl<'a> Progress<'a> {
    /// `report` gets the trials done since its last call, on a net of this many weights.
    pub fn new(weights: usize, report: &'a mut dyn FnMut(u64) -> Result<(), Cancelled>) -> Self {
        Self { report, interval: (1 << 25) / (weights as u64 + 64), pending: 0, replicas: 1 }
    }

    /// Does `work` that nobody watches or cancels.
    pub(crate) fn unwatched<R>(work: impl FnOnce(&mut Progress) -> Result<R, Cancelled>) -> R {
        work(&mut Progress::new(0, &mut |_| Ok(()))).expect("nothing cancels it")
    }

    /// For work that is not trials: only asks whether to go on.
    pub(crate) fn check(&mut self) -> Result<(), Cancelled> {
        (self.report)(std::mem::take(&mut self.pending))
    }

    #[inline(always)]
    pub(crate) fn advance(&mut self, trials: usize) -> Result<(), Cancelled> {
        self.pending += trials as u64 * self.replicas;
        if self.pending < self.interval { Ok(()) } else { (self.report)(std::mem::take(&mut self.pending)) }
    }
}
