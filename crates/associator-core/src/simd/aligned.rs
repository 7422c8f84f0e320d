//! A buffer that starts on a cache line. A vector that straddles two lines takes twice as long to move.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

const LINE: usize = 64;

#[derive(Debug, Default)]
pub(crate) struct Aligned<P> {
    memory: Vec<P>,
    start: usize,
    length: usize,
}

impl<P: Pod + Default> Aligned<P> {
    /// Allocates a buffer of zeros. The operating system clears a large one page by page, as it is first used.
    pub fn zeroed(length: usize) -> Self {
        let mut memory = vec![P::default(); length + LINE / size_of::<P>()];
        super::prefer_huge_pages(&mut memory);
        Self { start: memory.as_ptr().addr().wrapping_neg() % LINE / size_of::<P>(), memory, length }
    }

    /// A stride of at least `length` values that is an odd number of lines, so that rows use every cache set.
    pub fn stride(length: usize) -> usize {
        let per_line = LINE / size_of::<P>();
        (length.next_multiple_of(super::MAX_LANES).div_ceil(per_line) | 1) * per_line
    }
}

impl<P: Pod + Default> Clone for Aligned<P> {
    fn clone(&self) -> Self {
        let mut copy = Self::zeroed(self.length);
        copy.copy_from_slice(self);
        copy
    }
}

impl<P> Deref for Aligned<P> {
    type Target = [P];

    #[inline(always)]
    fn deref(&self) -> &[P] {
        &self.memory[self.start..self.start + self.length]
    }
}

impl<P> DerefMut for Aligned<P> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [P] {
        &mut self.memory[self.start..self.start + self.length]
    }
}
