//! Brings each lane's pattern pair into lanes.

use fearless_simd::prelude::*;

use crate::patterns::{Coding, PatternMatrix, PatternSet};
use crate::simd::{Lanes, MAX_LANES, Real, Simd, Words, vectorized};

/// Two-valued units fetched at once, with their bits held in registers.
const GROUP: usize = 4;

const BITS: [u32; 32] = {
    let (mut bits, mut place) = ([1; 32], 0);
    while place < 32 {
        bits[place] <<= place;
        place += 1;
    }
    bits
};

/// The quickest way to fetch the pairs of one phase or test.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// Every lane has the same pair.
    Broadcast,
    /// For at most 32 two-valued pairs: a bit test for each unit, and nothing is loaded lane by lane.
    BitsByUnit,
    /// For more of them: each lane's row is loaded as bits.
    BitsByPair,
    /// Each lane's row is loaded, and squares of them are transposed.
    Transpose,
}

pub(crate) struct Pairs<S: Simd, T> {
    /// The pair in each slot.
    listed: Vec<u32>,
    method: Method,
    /// `[unit]`: its value where its bit is 0. Otherwise it is 1.
    lows: Vec<T>,
    /// `[replica][slot][word]`: one bit for each unit.
    by_pair: Vec<u32>,
    /// `[unit]`: one bit for each slot.
    by_unit: Vec<Words<S>>,
}

impl<S: Simd, T: Real> Pairs<S, T> {
    /// `alike` says that all lanes take the pairs in one order, and `once` that each is fetched only once.
    pub fn new(set: &PatternSet, fan_in: usize, listed: Vec<u32>, alike: bool, once: bool) -> Self {
        let mut lows = Vec::new();
        let method = match set.two_valued_codings() {
            _ if set.is_shared() && alike => Method::Broadcast,
            [Some(inputs), Some(targets)] if set.is_shared() || !once => {
                let low = |coding| if coding == Coding::Bipolar { -T::one() } else { T::zero() };
                lows.resize(fan_in, low(inputs));
                lows.resize((fan_in + set.outputs()).next_multiple_of(GROUP), low(targets));
                if listed.len() <= BITS.len() { Method::BitsByUnit } else { Method::BitsByPair }
            }
            _ => Method::Transpose,
        };
        Self { listed, method, lows, by_pair: Vec::new(), by_unit: Vec::new() }
    }

    /// Takes in a new batch's pairs.
    #[inline(always)]
    pub fn renew(&mut self, simd: S, set: &PatternMatrix<T>) {
        let is_shared = set.replica_stride == 0;
        if self.lows.is_empty() || (is_shared && !self.by_pair.is_empty()) {
            return;
        }
        let (replicas, words) = (if is_shared { 1 } else { Lanes::<S, T>::LEN }, set.width.div_ceil(32));
        self.by_pair.resize(replicas * self.listed.len() * words, 0);
        for (replica, rows) in self.by_pair.chunks_exact_mut(self.listed.len() * words).enumerate() {
            for (row, &pair) in rows.chunks_exact_mut(words).zip(&self.listed) {
                for (word, bits) in row.iter_mut().enumerate() {
                    *bits = set.bits(simd, replica, pair as usize, 32 * word..set.width.min(32 * word + 32));
                }
            }
        }
        if self.method == Method::BitsByUnit {
            self.by_unit.clear();
            self.by_unit.resize(self.lows.len(), Words::<S>::splat(simd, 0));
            for slot in 0..self.listed.len() as u32 {
                for word in 0..words {
                    let mut bits = self.word(set, Words::<S>::splat(simd, slot), word);
                    for unit in self.by_unit[32 * word..].iter_mut().take(32) {
                        *unit |= (bits & 1) << slot;
                        bits >>= 1;
                    }
                }
            }
        }
    }

    /// One word of each lane's pair.
    #[inline(always)]
    fn word(&self, set: &PatternMatrix<T>, slots: Words<S>, word: usize) -> Words<S> {
        let (lanes, mut bits) = (Lanes::<S, T>::LEN, slots);
        let (words, stride) =
            (set.width.div_ceil(32), if set.replica_stride == 0 { 0 } else { self.by_pair.len() / lanes });
        for lane in 0..lanes {
            bits[lane] = self.by_pair[lane * stride + slots[lane] as usize * words + word];
        }
        bits
    }

    /// Fills one row of `rows` for each of `slots`, and may spoil the next [`MAX_LANES`] values.
    #[inline(never)]
    pub fn fetch(&self, simd: S, set: &PatternMatrix<T>, slots: &[Words<S>], rows: &mut [Lanes<S, T>]) {
        let (width, all) = (set.width, &set.values[..]);
        vectorized!(
            simd,
            match self.method {
                Method::Broadcast => {
                    for (slot, row) in slots.iter().zip(rows.chunks_exact_mut(width)) {
                        for (unit, &value) in
                            row.iter_mut().zip(&all[self.listed[slot[0] as usize] as usize * width..])
                        {
                            *unit = Lanes::splat(simd, value);
                        }
                    }
                }
                Method::BitsByUnit => {
                    let groups =
                        self.by_unit.as_chunks::<GROUP>().0.iter().zip(self.lows.as_chunks::<GROUP>().0);
                    // Last first, since the last group may run over into the next row.
                    for (index, (&units, &lows)) in groups.enumerate().rev() {
                        for (row, &slot) in slots.iter().enumerate() {
                            let (bit, values) = (
                                Words::<S>::splat(simd, 1) << slot,
                                &mut rows[row * width + index * GROUP..][..GROUP],
                            );
                            for unit in 0..GROUP {
                                values[unit] = Lanes::of(simd, 1.0)
                                    .where_set(bit & units[unit], Lanes::splat(simd, lows[unit]));
                            }
                        }
                    }
                }
                Method::BitsByPair => {
                    for (&slot, row) in slots.iter().zip(rows.chunks_exact_mut(width)) {
                        for (word, (units, lows)) in row.chunks_mut(32).zip(self.lows.chunks(32)).enumerate()
                        {
                            let bits = self.word(set, slot, word);
                            for ((unit, &low), &bit) in units.iter_mut().zip(lows).zip(&BITS) {
                                *unit = Lanes::of(simd, 1.0).where_set(bits & bit, Lanes::splat(simd, low));
                            }
                        }
                    }
                }
                Method::Transpose => {
                    let (lanes, mut starts) = (Lanes::<S, T>::LEN, [0; MAX_LANES]);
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
