//! A pool of threads, and a way to lend it to one replica.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use associator_core::control::ThreadPool;
use rayon::prelude::*;

use crate::{Error, Result, system};

/// The longest time between calls to an observer.
pub(crate) const POLL: Duration = Duration::from_millis(50);

/// Threads that take jobs in the order given.
pub(crate) struct Pool(pub rayon::ThreadPool);

impl Pool {
    pub fn new(threads: usize) -> Result<Self> {
        system::note_started(threads);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        pool.map(Self).map_err(|error| Error::Failure(format!("cannot start {threads} threads: {error}")))
    }

    pub fn submit<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> mpsc::Receiver<T> {
        let (sender, receiver) = mpsc::sync_channel(1);
        // Sending fails if the run has already failed and dropped the receiver, which is harmless.
        self.0.spawn_fifo(move || drop(sender.send(job())));
        receiver
    }
}

/// A [`ThreadPool`] of this many threads, taken from the rayon pool that the caller is running on.
pub(crate) struct Helpers(pub usize);

impl ThreadPool for Helpers {
    fn size(&self) -> usize {
        self.0
    }

    fn run(&self, jobs: usize, job: &(dyn Fn(usize) + Sync)) {
        (0..jobs).into_par_iter().with_max_len(1).for_each(job);
    }
}

/// Runs `work` on a pool of `threads`, while the calling thread polls `go_on` to see whether to cancel.
pub(crate) fn with_helpers<T: Send>(
    threads: usize,
    go_on: &mut dyn FnMut() -> bool,
    work: impl FnOnce(&dyn ThreadPool, &mut dyn FnMut() -> bool) -> T + Send,
) -> Result<T> {
    let Pool(pool) = Pool::new(threads)?;
    let cancelled = &AtomicBool::new(false);
    let (sender, receiver) = mpsc::sync_channel(1);
    pool.in_place_scope(|scope| {
        scope.spawn(move |_| drop(sender.send(work(&Helpers(threads), &mut || !cancelled.load(Relaxed)))));
        loop {
            match receiver.recv_timeout(POLL) {
                Err(RecvTimeoutError::Timeout) => drop(cancelled.fetch_or(!go_on(), Relaxed)),
                done => return done.map_err(|_| Error::Failure("a simulation thread failed".into())),
            }
        }
    })
}
