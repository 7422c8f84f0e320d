//! Patterns with an exact number of active units.

use crate::random::{Key, Stream};

/// Chooses the active units of one pattern after another, by Floyd's method.
pub(super) struct ActiveUnits {
    stream: Stream,
    count: usize,
    is_chosen: Vec<bool>,
    chosen: Vec<u32>,
}

impl ActiveUnits {
    /// Each pattern has `count` of its `units` active.
    pub fn new((streams, replica): (Key, Key), count: usize, units: usize) -> Self {
        let stream = Stream::new(streams, replica, 0);
        Self { stream, count, is_chosen: vec![false; units], chosen: Vec::new() }
    }

    /// Those of the next pattern, in no particular order.
    pub fn draw(&mut self) -> &[u32] {
        let Self { stream, count, is_chosen, chosen } = self;
        chosen.clear();
        chosen.extend((is_chosen.len() - *count..is_chosen.len()).map(|last| {
            let drawn = stream.below(last + 1);
            let unit = if is_chosen[drawn] { last } else { drawn };
            is_chosen[unit] = true;
            unit as u32
        }));
        chosen.iter().for_each(|&unit| is_chosen[unit as usize] = false);
        chosen
    }
}
