//! Lets one replica's work spread over the caller's threads.

use std::sync::Mutex;

use super::{Cancelled, Progress};

/// Threads that the caller lends. How work falls on them never changes a result.
pub trait ThreadPool: Sync {
    /// The most jobs that can run at once.
    fn size(&self) -> usize;

    /// Calls `job` with each number below `jobs`, and returns when all have ended.
    fn run(&self, jobs: usize, job: &(dyn Fn(usize) + Sync));
}

/// The calling thread alone.
pub struct Serial;

impl ThreadPool for Serial {
    fn size(&self) -> usize {
        1
    }

    fn run(&self, jobs: usize, job: &(dyn Fn(usize) + Sync)) {
        (0..jobs).for_each(job);
    }
}

/// Does `work` on every item, on one thread for each of `scratches`, which is that thread's working memory.
#[inline]
pub(crate) fn share<Item: Send, Scratch: Send>(
    pool: &dyn ThreadPool,
    items: impl Iterator<Item = Item> + Send,
    scratches: &mut [Scratch],
    work: impl Fn(Item, &mut Scratch) + Sync,
) {
    if let [scratch] = scratches {
        return items.for_each(|item| work(item, scratch));
    }
    let (jobs, queue) = (scratches.len(), Mutex::new((items, scratches.iter_mut())));
    let queue = || queue.lock().expect("no job has panicked");
    pool.run(jobs, &|_| {
        let scratch = queue().1.next().expect("each job has its working memory");
        std::iter::from_fn(|| queue().0.next()).for_each(|item| work(item, scratch));
    });
}

/// Does `work` on every item, with a chance to cancel after each thread has had a few.
pub(crate) fn share_in_rounds<Item: Send>(
    pool: &dyn ThreadPool,
    items: impl Iterator<Item = Item> + Send,
    progress: &mut Progress,
    work: impl Fn(Item) + Sync,
) -> Result<(), Cancelled> {
    let round = if pool.size() == 1 { 1 } else { 8 * pool.size() };
    let mut items = items.peekable();
    while items.peek().is_some() {
        share(pool, items.by_ref().take(round), &mut vec![(); pool.size()], |item, ()| work(item));
        progress.check()?;
    }
    Ok(())
}
