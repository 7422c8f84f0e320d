//! Keeps what was made from some replicas' own pairs, since the next condition will want it again.

use std::collections::HashMap;

/// No more is kept than about this.
pub(crate) const SHELF_BYTES: usize = 32 << 20;

/// Buffers, each for a list of replicas. Their owner holds one more, which is in use.
pub(crate) struct Shelf<B> {
    /// The replicas of the buffer in use.
    in_use: Vec<u64>,
    stored: HashMap<Vec<u64>, B>,
}

impl<B: Clone> Shelf<B> {
    pub fn new() -> Self {
        Self { in_use: Vec::new(), stored: HashMap::new() }
    }

    /// Makes `buffer`, which has this many `bytes`, the one for `replicas`. Returns whether it is filled already.
    pub fn exchange(&mut self, replicas: &[u64], buffer: &mut B, bytes: usize) -> bool {
        if self.in_use == replicas {
            return true;
        }
        let (before, found) =
            (std::mem::replace(&mut self.in_use, replicas.into()), self.stored.remove(replicas));
        let is_found = found.is_some();
        let has_room = !before.is_empty() && (self.stored.len() + 1) * bytes <= SHELF_BYTES;
        if let Some(next) = found.or_else(|| has_room.then(|| buffer.clone())) {
            self.stored.insert(before, std::mem::replace(buffer, next));
        }
        is_found
    }
}
