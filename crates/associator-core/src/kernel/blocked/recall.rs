//! Hebbian recall in pattern space, by [tables of sums](super::tables) of the Gram matrix's rows.
//!
//! After whole passes over two-valued targets, each unit's coefficients take only two values. Every number is whole, so
//! the answers are those of the matrix product.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::products::Rows;
use super::tables::{Tables, WORD_ROWS};
use super::tile::Tile;
use crate::control::{ThreadPool, share};
use crate::simd::{Aligned, Lanes, MAX_LANES, Real, Simd, Words, vectorized};

/// With fewer output units, making the tables takes longer than they save.
pub(super) const LEAST_UNITS: usize = 64;
/// The units that look up one set of tables.
const UNITS_TOGETHER: usize = 256;
/// The vectors in a table's entry. They hold a *strip* of the tested pairs.
const STRIP: usize = 4;
const WIDEST_STRIP: usize = STRIP * 2 * MAX_LANES;

/// A tile's coefficients, each unit having two.
pub(super) struct CoefficientBits<S: Simd, T: Real> {
    /// `[vector]`: the lower value, and how far the higher lies above it.
    levels: Vec<[Lanes<S, T>; 2]>,
    /// `[word][unit]`: a bit for each pair, set where it has the higher value.
    words: Vec<u32>,
}

impl<S: Simd, T: Real> CoefficientBits<S, T> {
    /// Those of every tile, if they are whole numbers so small that no net input is rounded.
    pub fn of_all(tiles: &[Tile<S, T>], heaviest_row: f64, pool: &dyn ThreadPool) -> Option<Vec<Self>> {
        let mut all = Vec::from_iter(tiles.iter().map(|_| None));
        share(pool, all.iter_mut().zip(tiles), &mut vec![(); pool.size()], |(own, tile), ()| {
            *own = Self::of(tile, f64::from(1 << 22) / heaviest_row);
        });
        all.into_iter().collect()
    }

    fn of(tile: &Tile<S, T>, limit: f64) -> Option<Self> {
        let (simd, width, lanes) = (tile.simd, tile.width, Lanes::<S, T>::LEN);
        let words = (tile.coefficients.len() / width).div_ceil(WORD_ROWS);
        let mut bits = Self { levels: Vec::new(), words: vec![0; words * width * lanes] };
        vectorized!(simd, {
            let (zero, mut misfit) = (Lanes::<S, T>::zero(simd), Lanes::<S, T>::zero(simd));
            for vector in 0..width {
                let [mut low, mut high] = [tile.coefficients[vector]; 2];
                for values in tile.coefficients.chunks_exact(width) {
                    low = low.if_above(values[vector], values[vector], low);
                    high = values[vector].if_above(high, values[vector], high);
                }
                for level in [low, high] {
                    let fraction = (level - Lanes::from_f32s(level.truncated().to_float())).abs();
                    misfit += Lanes::of(simd, limit).if_above(level.abs(), fraction, Lanes::of(simd, 1.0));
                }
                for (word, rows) in tile.coefficients.chunks(WORD_ROWS * width).enumerate() {
                    let (mut own, mut between) = (Words::<S>::splat(simd, 0), zero);
                    for values in rows.chunks_exact(width).rev() {
                        let excess = values[vector] - low;
                        between += excess * (high - values[vector]);
                        own = excess.into_f32s().simd_gt(0.0).select(own << 1 | 1, own << 1);
                    }
                    misfit += between;
                    own.store_slice(
                        &mut bits.words[(word * width + vector) * Lanes::<S, T>::LEN..][..Lanes::<S, T>::LEN],
                    );
                }
                bits.levels.push([low, high - low]);
            }
            misfit.sum() == T::zero()
        })
        .then_some(bits)
    }
}

/// Some of the tested pairs, as many as an entry holds.
struct Strip {
    pairs: Range<usize>,
    /// `[word]`: whether 16-bit sums must be put away after it, since the next word could make them overflow.
    is_full: Vec<bool>,
    /// `[pair]`: the sum of its row.
    totals: Vec<i32>,
}

impl Strip {
    /// It is `None` if the rows of one word could overflow.
    #[inline(always)]
    fn new(gram: Rows<i16>, words: usize, pairs: Range<usize>) -> Option<Self> {
        let (mut is_full, mut totals) = (vec![false; words], vec![0; pairs.len()]);
        let mut room = vec![i32::from(i16::MAX); pairs.len()];
        let mut sizes = room.clone();
        for word in 0..words {
            // The matrix is symmetric, so a pair's row stands for its column.
            for ((size, total), pair) in sizes.iter_mut().zip(&mut totals).zip(pairs.clone()) {
                let values = &gram.row(pair).as_chunks::<WORD_ROWS>().0[word];
                *size = values.iter().map(|&value| i32::from(value).abs()).sum();
                *total += values.iter().map(|&value| i32::from(value)).sum::<i32>();
            }
            if sizes.iter().any(|&size| size > i32::from(i16::MAX)) {
                return None;
            }
            if sizes.iter().zip(&room).any(|(size, room)| size > room) {
                is_full[word - 1] = true;
                room.fill(i32::from(i16::MAX));
            }
            room.iter_mut().zip(&sizes).for_each(|(room, size)| *room -= size);
        }
        is_full[words - 1] = true;
        Some(Self { pairs, is_full, totals })
    }

    /// Fills the `tables` of one word's rows.
    #[inline(always)]
    fn tabulate<S: Simd>(&self, simd: S, gram: Rows<i16>, word: usize, tables: &mut Tables<S::i16s, STRIP>) {
        let (mut values, mut row) = ([0; WIDEST_STRIP], [S::i16s::splat(simd, 0); STRIP]);
        for place in 0..WORD_ROWS {
            values[..self.pairs.len()]
                .copy_from_slice(&gram.row(word * WORD_ROWS + place)[self.pairs.clone()]);
            for (vector, values) in row.iter_mut().zip(values.chunks_exact(S::i16s::LEN)) {
                *vector = S::i16s::from_slice(simd, values);
            }
            tables.put(place, row);
        }
    }

    /// Leaves its pairs' net inputs in the outputs of some `tiles`, from the trial numbered `first` on.
    #[inline(never)]
    fn recall<S: Simd, T: Real>(
        &self,
        gram: Rows<i16>,
        tiles: &mut [Tile<S, T>],
        bits: &[CoefficientBits<S, T>],
        first: usize,
        wide: &mut [T],
    ) {
        let simd = tiles[0].simd;
        vectorized!(simd, {
            let (lanes, length, zeros) =
                (Lanes::<S, T>::LEN, STRIP * S::i16s::LEN, [S::i16s::splat(simd, 0); STRIP]);
            let (mut tables, mut sums) = (Tables::new(zeros[0]), [zeros; UNITS_TOGETHER]);
            wide[..UNITS_TOGETHER * length].fill(T::zero());
            for (word, &is_full) in self.is_full.iter().enumerate() {
                self.tabulate(simd, gram, word, &mut tables);
                let mut unit_sums = sums.iter_mut();
                for own in bits {
                    let units = own.levels.len() * lanes;
                    for (&chosen, stored) in own.words[word * units..][..units].iter().zip(&mut unit_sums) {
                        tables.add_chosen(chosen, stored);
                    }
                }
                for (sums, wide) in sums.iter_mut().zip(wide.chunks_exact_mut(length)).filter(|_| is_full) {
                    for (sum, wide) in
                        std::mem::replace(sums, zeros).iter().zip(wide.chunks_exact_mut(S::i16s::LEN))
                    {
                        wide.iter_mut()
                            .zip(sum.as_slice())
                            .for_each(|(wide, &sum)| *wide += T::of_integer(sum));
                    }
                }
            }

            let mut vectors = wide.chunks_exact(lanes * length);
            for (tile, own) in tiles.iter_mut().zip(bits) {
                for (vector, (&[low, span], sums)) in own.levels.iter().zip(&mut vectors).enumerate() {
                    for (start, totals) in (0..).step_by(lanes).zip(self.totals.chunks(lanes)) {
                        let mut square = [low; MAX_LANES];
                        for unit in 0..lanes {
                            square[unit] = Lanes::load(simd, &sums[unit * length + start..]);
                        }
                        for ((trial, &total), sum) in
                            (first + start..).zip(totals).zip(Lanes::transposed(square))
                        {
                            tile.outputs[trial * tile.width + vector] =
                                sum.mul_add(span, low * Lanes::of(simd, total.into()));
                        }
                    }
                }
            }
        });
    }
}

/// Leaves the net inputs of some `pairs` in the tiles' outputs. Returns `false`, and does nothing, if the dot products
/// are too large for the tables.
pub(super) fn net_inputs<S: Simd, T: Real>(
    gram: Rows<i16>,
    pairs: Range<usize>,
    tiles: &mut [Tile<S, T>],
    bits: &[CoefficientBits<S, T>],
    pool: &dyn ThreadPool,
) -> bool {
    let (simd, length, span) = (tiles[0].simd, STRIP * S::i16s::LEN, tiles[0].width * Lanes::<S, T>::LEN);
    let mut strips = Vec::new();
    for first in pairs.clone().step_by(length) {
        let own = first..pairs.end.min(first + length);
        let Some(strip) = vectorized!(simd, Strip::new(gram, bits[0].words.len() / span, own)) else {
            return false;
        };
        strips.push(strip);
    }
    let mut scratches = Vec::from_iter((0..pool.size()).map(|_| Aligned::zeroed(UNITS_TOGETHER * length)));
    let jobs = tiles.chunks_mut(UNITS_TOGETHER / span).zip(bits.chunks(UNITS_TOGETHER / span));
    share(pool, jobs, &mut scratches, |(tiles, bits), wide| {
        tiles.iter_mut().for_each(|tile| tile.outputs.resize(pairs.len() * tile.width, Lanes::zero(simd)));
        for strip in &strips {
            strip.recall(gram, tiles, bits, strip.pairs.start - pairs.start, wide);
        }
    });
    true
}
