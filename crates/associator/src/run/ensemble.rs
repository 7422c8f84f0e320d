//! Runs a plan's tasks on a pool of threads, and hands their results over in order.
//!
//! The calling thread is the one writer. It starts a new task only when it has taken an old one's results,
//! so memory is bounded by the plan's window however many replicas there are.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};

use associator_core::control::ThreadPool;
use associator_core::control::{Cancelled, Progress};
use associator_core::engine::{Pooled, ReplicaRange, Singles, Summary, Workspace};
use associator_core::theory;

use super::states::States;
use crate::plan::{Plan, WorkItem};
use crate::system::threads::{Helpers, POLL, Pool};
use crate::{Error, Result};

/// The whole run, on the scale of [`Shared::work_done`].
const WHOLE: f64 = (1u64 << 62) as f64;

/// Less work than this, in rough nanoseconds, is over too soon to need saving.
const LEAST_SAVED_WORK: f64 = 2e7;

/// What one task produced.
#[derive(Default)]
pub(crate) struct Piece {
    pub singles: Singles,
    pub summaries: Vec<(WorkItem, Summary)>,
    /// The expected value of every point, for each condition that this task began, if theory is recorded.
    pub theories: Vec<(usize, Vec<f64>)>,
}

impl Piece {
    /// The places of its replicas.
    pub fn span(&self, plan: &Plan) -> Range<u64> {
        let (first, last) = (&self.summaries[0].0, &self.summaries[self.summaries.len() - 1].0);
        plan.place(first.condition, first.replicas.start)..plan.place(last.condition, last.replicas.end)
    }
}

struct Shared<'a> {
    plan: &'a Plan,
    cancelled: AtomicBool,
    work_done: AtomicU64,
    pool: &'a dyn ThreadPool,
    states: Option<&'a States<'a>>,
    /// The workspaces that are not in use, each with the thread that last had it in its cache.
    workspaces: Mutex<Vec<(Option<usize>, Workspace<'a>)>>,
}

/// Gives the piece of every task in `span` to `take`. `observe` hears the share of the whole plan that this call has done.
/// Long replicas are saved in `states`, and go on from there.
pub(crate) fn run(
    plan: &Plan,
    span: Range<u64>,
    states: Option<&States>,
    observe: &mut dyn FnMut(f64) -> Result<()>,
    take: &mut dyn FnMut(&mut Piece) -> Result<()>,
) -> Result<()> {
    let Pool(pool) = Pool::new(plan.budget.threads)?;
    let helpers = Helpers(if plan.budget.shares_replicas { plan.budget.threads } else { 1 });
    let shared = &Shared {
        plan,
        cancelled: false.into(),
        work_done: 0.into(),
        pool: &helpers,
        states,
        workspaces: Mutex::default(),
    };

    pool.in_place_scope_fifo(|scope| {
        let mut tasks = plan.tasks_in(span);
        let mut start = |mut piece: Piece| {
            let (items, (sender, receiver)) = (tasks.next()?, mpsc::sync_channel(1));
            scope.spawn_fifo(move |_| {
                if shared.simulate(items, &mut piece).is_ok() {
                    // Nobody listens once the run has failed.
                    let _ = sender.send(piece);
                }
            });
            Some(receiver)
        };
        let mut running: VecDeque<_> =
            (0..plan.budget.window).map_while(|_| start(Piece::default())).collect();
        let mut collect = || {
            while let Some(oldest) = running.front() {
                let received = oldest.recv_timeout(POLL);
                observe(shared.work_done.load(Relaxed) as f64 / WHOLE)?;
                match received {
                    Ok(mut piece) => {
                        take(&mut piece)?;
                        running.pop_front();
                        running.extend(start(piece));
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => {
                        return Err(Error::Failure("a simulation thread failed".into()));
                    }
                }
            }
            Ok(())
        };
        let result = collect();
        shared.cancelled.store(true, Relaxed);
        result
    })
}

impl Shared<'_> {
    fn go_on(&self) -> Result<(), Cancelled> {
        if self.cancelled.load(Relaxed) { Err(Cancelled) } else { Ok(()) }
    }

    /// Does this much `work` on replicas like those of `item`, with its progress counted and its state saved.
    fn watched<R>(
        &self,
        item: &WorkItem,
        work: f64,
        job: impl FnOnce(&mut Progress) -> Result<R, Cancelled>,
    ) -> Result<R, Cancelled> {
        let plan = self.plan;
        let (per_trial, mut unreported) = (plan.work_per_trial(item), (work / plan.work * WHOLE) as u64);
        let mut report = |trials: u64| {
            let done = unreported.min((trials as f64 * per_trial / plan.work * WHOLE) as u64);
            unreported -= done;
            self.work_done.fetch_add(done, Relaxed);
            self.go_on()
        };
        let mut store = self
            .states
            .filter(|_| work >= LEAST_SAVED_WORK)
            .map(|states| states.store(per_trial, &self.cancelled));
        let mut progress =
            Progress::new(plan.conditions[item.condition].simulation.network.size(), &mut report);
        if let Some(store) = &mut store {
            progress = progress.with_store(store);
        }
        let result = job(&mut progress)?;
        self.work_done.fetch_add(unreported, Relaxed);
        Ok(result)
    }

    fn simulate(&self, items: Vec<WorkItem>, piece: &mut Piece) -> Result<(), Cancelled> {
        let plan = self.plan;
        self.go_on()?;
        let (thread, workspaces) =
            (rayon::current_thread_index(), || self.workspaces.lock().map_err(|_| Cancelled));
        let mut workspace = {
            let mut idle = workspaces()?;
            let place = idle.iter().position(|(owner, _)| *owner == thread).or(idle.len().checked_sub(1));
            place.map(|place| idle.swap_remove(place).1).unwrap_or_default()
        };
        let kept: u64 = items.iter().map(|item| plan.kept_in(item)).sum();
        let value_bytes = plan.precision.bytes();
        piece.summaries.clear();
        piece.theories.clear();
        piece
            .singles
            .reset(plan.schema.arrays.iter().map(|array| (kept * array.size) as usize * value_bytes));

        let range = |item: &WorkItem| ReplicaRange { pool: self.pool, ..plan.range(item) };
        // Pooled items are simulated first, a class at a time. Each then takes its records from its place in the pool.
        let mut classes = BTreeMap::<usize, Vec<&WorkItem>>::new();
        for item in &items {
            plan.pooled_class(item)
                .into_iter()
                .for_each(|class| classes.entry(class).or_default().push(item));
        }
        let mut pools = BTreeMap::new();
        for (class, members) in classes.into_iter().filter(|(_, members)| members.len() > 1) {
            let ranges = Vec::from_iter(members.iter().map(|item| range(item)));
            let work = members.iter().map(|item| plan.item_work(item)).sum();
            let pooled = self
                .watched(members[0], work, |progress| Pooled::simulate(&ranges, &mut workspace, progress))?;
            pools.insert(class, (pooled, 0));
        }

        for item in items {
            let (range, pool) =
                (range(&item), plan.pooled_class(&item).and_then(|class| pools.get_mut(&class)));
            let work = if pool.is_some() { 0.0 } else { plan.item_work(&item) };
            let summary = self.watched(&item, work, |progress| {
                if plan.experiment.record.theory && item.replicas.start == 0 {
                    piece.theories.push((
                        item.condition,
                        theory::predict(range.simulation, range.layout, range.cpu, progress)?,
                    ));
                }
                let Some((pooled, next)) = pool else {
                    return range.run(&mut piece.singles, &mut workspace, progress);
                };
                let place =
                    std::mem::replace(next, *next + (item.replicas.end - item.replicas.start) as usize);
                range.collect(pooled, place, &mut piece.singles, &mut workspace, progress)
            })?;
            piece.summaries.push((item, summary));
        }
        workspaces()?.push((thread, workspace));
        Ok(())
    }
}
