//! What this machine has to offer.

use std::sync::LazyLock;

use sysinfo::System;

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
