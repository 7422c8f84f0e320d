//! What a run needs of memory and disk, and whether the machine has it.

use associator_core::theory;

use super::tasks::{TASK_BYTES, WorkItem};
use super::{Plan, Shard};
use crate::error::refuse;
use crate::system::Room;
use crate::wording::bytes;
use crate::{Result, system};

/// The program itself, and the result file's buffers.
const BASE_BYTES: f64 = 16e6;
/// The results that may wait for the writer. Small ones wait in number, so that a slow task holds up no others.
const WAITING_BYTES: f64 = 2e6;
pub(super) const SHRINK_RECORDS: &str = "record less with `record.every`, `record.replicas`, `record.weights` or a test's `every` and `detail`, or lower `train.epochs`";

/// How a run uses the machine.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Budget {
    pub threads: usize,
    /// Tasks that are running or waiting to be written.
    pub window: usize,
    /// Whether idle threads help with the replicas that are running.
    pub shares_replicas: bool,
    pub memory: f64,
}

impl Plan {
    pub(super) fn first_item(&self, condition: usize) -> WorkItem {
        WorkItem { condition, replicas: 0..self.replicas().min(self.conditions[condition].item_replicas) }
    }

    /// As many of `threads` as have work to do and fit in memory.
    pub(super) fn budget(&self, threads: usize) -> Result<Budget> {
        let (mut working, mut results) = (0f64, 0f64);
        for item in (0..self.conditions.len()).map(|condition| self.first_item(condition)) {
            let range = self.range(&item);
            let predicting = if self.experiment.record.theory {
                theory::memory(range.simulation, range.layout)
            } else {
                0.0
            };
            working = working.max(range.memory() + predicting);
            // A task may hold a whole batch of pooled items, however large their results.
            let together =
                self.pooled_class(&item).map_or(1, |_| (self.cpu.lanes() as u64 / item.replicas.end).max(1));
            results = results.max(together as f64 * self.item_bytes(&item));
        }
        let writing = BASE_BYTES + self.own_bytes + 56.0 * self.schema.values().1;
        // Replicas worth sharing are long, so none need wait in line: a thread that is done helps another.
        let heaviest = self.conditions.iter().max_by(|a, b| a.replica_work.total_cmp(&b.replica_work));
        let shares_replicas =
            heaviest.is_some_and(|condition| condition.kernel.can_share(&condition.simulation));
        let with = |at_once: usize| {
            let least = if results <= TASK_BYTES { 4 } else { 1 };
            let spare = ((WAITING_BYTES / results) as usize).clamp(least, 32 * at_once);
            let plentiful = self.tasks().nth(16 * threads).is_some() && at_once == threads;
            let shares_replicas = shares_replicas && !plentiful && threads > 1;
            let window = self.tasks().take(at_once + if shares_replicas { 0 } else { spare }).count();
            let waiting = if self.conditions.len() > 1 { results.max(TASK_BYTES) } else { results };
            // A task that is running has no results yet, if it hands over its records at the end.
            let copies = window
                - if self.range(&self.first_item(0)).handed_over().is_some() && self.conditions.len() == 1 {
                    at_once.min(window)
                } else {
                    0
                };
            let memory = writing + at_once as f64 * working + copies as f64 * waiting;
            Budget {
                threads: if shares_replicas { threads } else { at_once },
                window,
                shares_replicas,
                memory,
            }
        };
        let records_dominate = working < 2.0 * results
            || (self.layouts.iter()).any(|(layout, _)| 8.0 * layout.points() as f64 > working / 32.0);
        let smaller = "use fewer `inputs`, `outputs` or patterns";
        let room = Room::now();
        self.room_for(&with(1), room).check(
            with(1).memory,
            &if records_dominate { format!("{SHRINK_RECORDS}, or {smaller}") } else { smaller.into() },
        )?;
        let busy = self.tasks().take(threads).count();
        Ok((2..=busy)
            .rev()
            .map(with)
            .find(|budget| budget.memory <= 0.8 * self.room_for(budget, room).bytes() as f64)
            .unwrap_or_else(|| with(1)))
    }

    /// What `room` has for [`Budget::memory`], which counts the plan itself but not the threads.
    fn room_for(&self, budget: &Budget, room: Room) -> Room {
        let pools = if self.experiment.record.compress { 2 } else { 1 };
        room.beside_threads(pools * budget.threads).counting(self.own_bytes)
    }

    /// The size of all single results.
    pub(crate) fn single_bytes(&self) -> f64 {
        self.conditions.len() as f64 * self.kept as f64 * self.replica_bytes
    }

    /// The size of the result file, before any compression.
    pub(super) fn disk_bytes(&self) -> f64 {
        let phases = self.experiment.model.phases.len() as f64;
        let summaries = 16.0 * (self.schema.values().1 + 3.0 * phases)
            + self
                .schema
                .arrays
                .iter()
                .filter(|array| array.theory.is_some())
                .map(|array| 8.0 * array.size as f64)
                .sum::<f64>();
        let patterns = self.sources.tables().map(|table| table.memory() / 8);
        let sources: usize =
            patterns.chain(self.sources.weights.iter().map(|(_, saved)| saved.values.len())).sum();
        self.single_bytes()
            + self.conditions.len() as f64 * summaries
            + 8.0 * (self.kept as f64 + sources as f64)
            + 3e3 * (self.schema.arrays.len() + 6) as f64
    }

    /// About the size of a file that holds `span`.
    pub(crate) fn span_disk_bytes(&self, span: std::ops::Range<u64>) -> f64 {
        let kept: f64 = self.stretches(span).map(|item| self.kept_in(&item) as f64).sum();
        self.disk_bytes() - self.single_bytes() + kept * self.replica_bytes
    }

    /// Refuses a result that would not fit in memory beside the run.
    pub fn check_fits_in_memory(&self) -> Result<()> {
        let fix = format!("write the result to a file, lower `replicas`, or {SHRINK_RECORDS}");
        self.room_for(&self.budget, Room::now()).check(self.budget.memory + self.disk_bytes(), &fix)
    }

    /// Refuses a result, or a shard of it, that would not fit on the disk that holds `folder`.
    pub fn check_space(&self, shard: Option<Shard>, folder: &std::path::Path) -> Result<()> {
        let needed = self.span_disk_bytes(self.span(shard));
        if let Some(free) = system::free_disk(folder).filter(|&free| needed > free) {
            refuse!(
                "the result needs {} of disk, and the folder {} has {} free; lower `replicas`, or {SHRINK_RECORDS}",
                bytes(needed),
                folder.display(),
                bytes(free)
            );
        }
        Ok(())
    }
}
