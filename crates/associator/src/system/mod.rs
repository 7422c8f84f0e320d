//! The memory, cores and disk space that are available, within the limits that are set for the process.

mod cgroup;
pub(crate) mod destination;
pub(crate) mod lock;
pub(crate) mod threads;
mod ulimit;

use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use sysinfo::System;

use crate::error::refuse;
use crate::wording::bytes;
use crate::{Result, limits};

/// A thread's stack, with its guard page and its own variables.
const STACK_BYTES: u64 = 9 << 18;
/// The address space that glibc's `malloc` sets aside for each thread, if there is that much.
const ARENA_BYTES: u64 = if cfg!(target_env = "gnu") { 64 << 20 } else { 0 };
/// A request below this size is not checked, since the check would take longer than filling the memory.
pub(crate) const TRIFLING_BYTES: f64 = 1e6;

/// The most threads that any pool has had. Their `malloc` arenas remain, and later threads reuse them.
static ARENAS: AtomicUsize = AtomicUsize::new(0);

/// The memory that is available for new work, at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    machine: u64,
    /// The bytes left under each limit, after subtracting what the process already uses.
    cgroup: Option<u64>,
    address_space: Option<u64>,
    data: Option<u64>,
}

impl Room {
    pub fn now() -> Self {
        static FIXED: LazyLock<(u64, Option<u64>)> = LazyLock::new(|| {
            let machine = System::new().map_or(u64::MAX, |mut system| {
                system.refresh_memory();
                system.total_memory()
            });
            (machine, cgroup::memory_limit(Path::new("/")).filter(|&limit| limit < machine))
        });
        let ((machine, cgroup), [address_space, data]) = (*FIXED, ulimit::address_space_and_data());
        let status = LazyLock::new(|| std::fs::read_to_string("/proc/self/status").unwrap_or_default());
        let left = |limit: Option<u64>, used: &str| {
            limit.map(|limit| limit.saturating_sub(1024 * figure(&status, used).unwrap_or(0)))
        };
        Self {
            machine,
            cgroup: left(cgroup, "RssAnon:"),
            address_space: left(address_space, "VmSize:"),
            data: left(data, "VmData:"),
        }
    }

    /// The memory that remains once this many threads have started.
    pub fn beside_threads(self, threads: usize) -> Self {
        let stacks = threads as u64 * STACK_BYTES;
        // An arena takes twice its size for a moment, which matters when other threads are at work.
        let arenas = match threads.saturating_sub(ARENAS.load(Relaxed)) as u64 {
            0 => 0,
            new if threads > 1 => new + 1,
            _ => self.address_space.is_some_and(|left| left >= ARENA_BYTES).into(),
        };
        Self {
            address_space: self.address_space.map(|left| left.saturating_sub(stacks + arenas * ARENA_BYTES)),
            data: self.data.map(|left| left.saturating_sub(stacks)),
            ..self
        }
    }

    /// Adds back `held` bytes that the process already uses, for work whose stated needs include them.
    pub fn counting(self, held: f64) -> Self {
        let [cgroup, address_space, data] = [self.cgroup, self.address_space, self.data]
            .map(|left| left.map(|left| left.saturating_add(held as u64)));
        Self { cgroup, address_space, data, ..self }
    }

    /// The bytes left under the tightest limit, and the words that describe that limit in a message.
    fn tightest(self) -> (u64, &'static str) {
        [
            (self.cgroup, "the memory limit of this job or container leaves"),
            (self.address_space, "the limit of `ulimit -v` leaves"),
            (self.data, "the limit of `ulimit -d` leaves"),
        ]
        .into_iter()
        .filter_map(|(left, words)| Some((left?, words)))
        .fold((self.machine, "this machine has"), Ord::min)
    }

    pub fn bytes(self) -> u64 {
        self.tightest().0
    }

    pub fn check(self, needed: f64, fix: &str) -> Result<()> {
        let (room, words) = self.tightest();
        if needed > room as f64 {
            refuse!("the run needs {} of memory, and {words} {}; {fix}", bytes(needed), bytes(room as f64));
        }
        Ok(())
    }
}

/// The number after `name` in a text file of the operating system, such as `/proc/self/status`.
fn figure(table: &str, name: &str) -> Option<u64> {
    table.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
}

/// The bytes of memory that new work may use.
pub(crate) fn memory() -> u64 {
    Room::now().bytes()
}

pub(crate) fn check_memory(needed: f64, fix: &str) -> Result<()> {
    if needed < TRIFLING_BYTES { Ok(()) } else { Room::now().check(needed, fix) }
}

/// The threads that can run at once. The count obeys the process's affinity and its cgroup's quota.
pub(crate) fn cores() -> usize {
    threads(None)
}

/// The number of threads to use: `wanted` or one for each core, reduced until they leave half of the memory free.
pub(crate) fn threads(wanted: Option<usize>) -> usize {
    let wanted = wanted.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    let room = Room::now();
    let fits = |&threads: &usize| room.beside_threads(threads).bytes() > room.bytes() / 2;
    (2..=wanted.min(limits::THREADS)).rev().find(fits).unwrap_or(1)
}

pub(crate) fn note_started(threads: usize) {
    ARENAS.fetch_max(threads, Relaxed);
}

/// The bytes that can be written in `folder`. Many FUSE file systems do not know, and give a size of 0.
pub(crate) fn free_disk(folder: &Path) -> Option<f64> {
    let disk = fs4::statvfs(folder).ok()?;
    (disk.total_space() > 0).then_some(disk.available_space() as f64)
}
