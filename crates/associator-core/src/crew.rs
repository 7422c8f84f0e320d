//! Lets one replica's work spread over the caller's threads.

use std::sync::Mutex;

/// Threads that the caller lends. How work falls on them never changes a result.
pub trait Crew: Sync {
    /// The most jobs that can run at once.
    fn size(&self) -> usize;

    /// Calls `job` with each number below `jobs`, and returns when all have ended.
    fn run(&self, jobs: usize, job: &(dyn Fn(usize) + Sync));
}

/// The calling thread alone.
pub struct Alone;

impl Crew for Alone {
    fn size(&self) -> usize {
        1
    }

    fn run(&self, jobs: usize, job: &(dyn Fn(usize) + Sync)) {
        (0..jobs).for_each(job);
    }
}

/// Does `work` on every item. Each thread has one of `desks` to itself, so there are as many as desks.
#[inline]
pub(crate) fn share<Item: Send, Desk: Send>(
    crew: &dyn Crew,
    items: impl Iterator<Item = Item> + Send,
    desks: &mut [Desk],
    work: impl Fn(Item, &mut Desk) + Sync,
) {
    if let [desk] = desks {
        return items.for_each(|item| work(item, desk));
    }
    let (jobs, queue) = (desks.len(), Mutex::new((items, desks.iter_mut())));
    let queue = || queue.lock().expect("no job has panicked");
    crew.run(jobs, &|_| {
        let desk = queue().1.next().expect("each job has a desk");
        std::iter::from_fn(|| queue().0.next()).for_each(|item| work(item, desk));
    });
}
