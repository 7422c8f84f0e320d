//! Huge pages for large buffers. Filling a new buffer of small pages takes several times as long as copying it.

/// The size of a huge page on x86-64, and on AArch64 with its usual small pages.
const HUGE_PAGE: usize = 2 << 20;

/// Asks the operating system for huge pages behind as much of `memory` as they can cover. It is only a hint.
pub fn prefer_huge_pages<V>(memory: &mut [V]) {
    let start = memory.as_mut_ptr().cast::<u8>();
    let skipped = start.addr().wrapping_neg() % HUGE_PAGE;
    let length = size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        #[cfg(target_os = "linux")]
        #[expect(
            unsafe_code,
            reason = "the range lies within `memory`, and this advice changes none of its contents"
        )]
        let _ = unsafe {
            rustix::mm::madvise(start.wrapping_add(skipped).cast(), length, rustix::mm::Advice::LinuxHugepage)
        };
    }
}

/// An empty list with room for `count` values, which will all be filled.
pub fn with_room<V>(count: usize) -> Vec<V> {
    let mut values = Vec::with_capacity(count);
    prefer_huge_pages(values.spare_capacity_mut());
    values
}
