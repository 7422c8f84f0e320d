//! Brings each lane's pattern pair into lanes.

use fearless_simd::prelude::*;

use crate::patterns::Drawn;
use crate::simd::{Lanes, MAX_LANES, Real, Simd, Words, vectorized};

/// Two-valued units fetched at once, with their values held in registers.
const GROUP: usize = 4;

/// A unit that takes two values over a set of at most 32 trials.
#[derive(Clone, Copy)]
struct TwoValued<T> {
    usual: T,
    other: T,
    /// One bit for each slot that has the other value.
    slots: u32,
}

impl<T: Real> TwoValued<T> {
    fn of(values: impl Iterator<Item = T>) -> Option<Self> {
        let mut values = values.enumerate().peekable();
        let usual = values.peek()?.1;
        values.try_fold(Self { usual, other: usual, slots: 0 }, |unit, (slot, value)| match value {
            _ if slot >= 32 => None,
            _ if value == usual => Some(unit),
            _ => (unit.slots == 0 || value == unit.other).then_some(Self {
                usual,
                other: value,
                slots: unit.slots | 1 << slot,
            }),
        })
    }
}

/// The quickest way to fetch the pairs of one phase or test.
enum Method<T> {
    /// Every lane has the same pair.
    Broadcast,
    /// A bit test for each unit: no value is loaded lane by lane.
    Bits(Vec<[TwoValued<T>; GROUP]>),
    /// Each lane's row is loaded, and squares of them are transposed.
    Transpose,
}

pub(super) struct Pairs<T> {
    /// The pair in each slot.
    listed: Vec<u32>,
    method: Method<T>,
}

impl<T: Real> Pairs<T> {
    pub fn new(set: &Drawn<T>, listed: Vec<u32>, sequential: bool) -> Self {
        let unit =
            |unit| TwoValued::of(listed.iter().map(|&pair| set.values[pair as usize * set.width + unit]));
        let method = match (set.replica_stride == 0, sequential) {
            (true, true) => Method::Broadcast,
            (true, false) => {
                let units: Option<Vec<_>> = (0..set.width.next_multiple_of(GROUP))
                    .map(|index| unit(index.min(set.width - 1)))
                    .collect();
                units.map_or(Method::Transpose, |units| Method::Bits(units.as_chunks().0.to_vec()))
            }
            (false, _) => Method::Transpose,
        };
        Self { listed, method }
    }

    /// Fills one row of `rows` for each of `slots`, and may spoil the next [`MAX_LANES`] values.
    #[inline(never)]
    pub fn fetch<S: Simd>(&self, simd: S, set: &Drawn<T>, slots: &[Words<S>], rows: &mut [Lanes<S, T>]) {
        let (width, lanes, all) = (set.width, Lanes::<S, T>::LEN, &set.values[..]);
        vectorized!(
            simd,
            match &self.method {
                Method::Broadcast => {
                    for (slot, row) in slots.iter().zip(rows.chunks_exact_mut(width)) {
                        for (unit, &value) in
                            row.iter_mut().zip(&all[self.listed[slot[0] as usize] as usize * width..])
                        {
                            *unit = Lanes::splat(simd, value);
                        }
                    }
                }
                Method::Bits(units) => {
                    // Last first, since the last group may run over into the next row.
                    for (index, units) in units.iter().enumerate().rev() {
                        let units = *units;
                        for (row, &slot) in slots.iter().enumerate() {
                            let bit = Words::<S>::splat(simd, 1) << slot;
                            for (value, unit) in
                                rows[row * width + index * GROUP..][..GROUP].iter_mut().zip(&units)
                            {
                                *value = Lanes::splat(simd, unit.other)
                                    .where_set(bit & unit.slots, Lanes::splat(simd, unit.usual));
                            }
                        }
                    }
                }
                Method::Transpose => {
                    let mut starts = [0; MAX_LANES];
                    for (row, slot) in slots.iter().enumerate() {
                        for lane in 0..lanes {
                            starts[lane] =
                                lane * set.replica_stride + self.listed[slot[lane] as usize] as usize * width;
                        }
                        // The last square runs over into the next row, which is written later.
                        for first in (0..width).step_by(lanes) {
                            let (values, mut square) = (&all[first..], [Lanes::zero(simd); MAX_LANES]);
                            for lane in 0..lanes {
                                square[lane] = Lanes::load(simd, &values[starts[lane]..]);
                            }
                            let (square, row) =
                                (Lanes::transposed(square), &mut rows[row * width + first..][..lanes]);
                            #[expect(
                                clippy::manual_memcpy,
                                reason = "a copy would take the square through the stack"
                            )]
                            for unit in 0..lanes {
                                row[unit] = square[unit];
                            }
                        }
                    }
                }
            }
        );
    }
}
