//! What this machine has to offer.

use std::sync::LazyLock;

use sysinfo::System;

use crate::error::refuse;
use crate::wording::bytes;
use crate::{Result, limits};

/// The bytes of memory that a run may use: the machine's, or its container's if that is less.
pub(crate) fn memory() -> u64 {
    static MEMORY: LazyLock<u64> = LazyLock::new(|| {
        let Ok(mut system) = System::new() else { return u64::MAX };
        system.refresh_memory();
        system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory).min(system.total_memory())
    });
    *MEMORY
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The threads to simulate on, given any number that was asked for.
pub(crate) fn threads(wanted: Option<usize>) -> usize {
    wanted.unwrap_or_else(cores).min(limits::THREADS)
}

pub(crate) fn check_memory(needed: f64, fix: &str) -> Result<()> {
    if needed > memory() as f64 {
        refuse!(
            "the run needs {} of memory, and this machine has {}; {fix}",
            bytes(needed),
            bytes(memory() as f64)
        );
    }
    Ok(())
}
