//! The limits that `ulimit` sets.

/// Those of `-v` and `-d` in bytes, as they are now: a Python program can change its own.
#[cfg(target_os = "linux")]
pub(super) fn address_space_and_data() -> [Option<u64>; 2] {
    use rustix::process::{Resource, getrlimit};
    [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn address_space_and_data() -> [Option<u64>; 2] {
    [None; 2]
}
