//! The limits that `ulimit` sets.

/// The current limits of `ulimit -v` and `-d`, in bytes. They are not cached, since a Python program can change them.
#[cfg(target_os = "linux")]
pub(super) fn address_space_and_data() -> [Option<u64>; 2] {
    use rustix::process::{Resource, getrlimit};
    [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn address_space_and_data() -> [Option<u64>; 2] {
    [None; 2]
}
