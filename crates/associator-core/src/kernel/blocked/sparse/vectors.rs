//! One tile's part of the targets of events that have vectors.

use super::chunk::Chunk;
use crate::patterns::Lists;
use crate::simd::{Lanes, MAX_LANES, Real, Simd, prefetch_item};

/// How many rows ahead their values are asked for.
const ROWS_AHEAD: usize = 6;

#[derive(Clone, Copy)]
pub(super) struct TileVectors<'a> {
    /// From the tile's first unit in the first row on.
    values: &'a [f64],
    stride: usize,
    rows: &'a Lists,
}

impl<'a> TileVectors<'a> {
    /// For the tile that begins with the output numbered `first`, if the chunk has vectors.
    pub fn of(chunk: &'a Chunk, first: usize) -> Option<Self> {
        let table = chunk.vectors.as_deref()?;
        let [inputs, outputs] = table.widths();
        Some(Self { values: &table.values[inputs + first..], stride: inputs + outputs, rows: &chunk.rows })
    }

    /// A trial's targets. Lanes that hold no unit get anything.
    #[inline(always)]
    pub fn targets<S: Simd, T: Real, const WIDTH: usize>(self, simd: S, trial: usize) -> Lanes<S, T, WIDTH> {
        let (lanes, mut sums) = (Lanes::<S, T>::LEN, Lanes::<S, T, WIDTH>::zero(simd));
        for place in self.rows.span(trial) {
            let later = self.rows.units[place + ROWS_AHEAD] as usize * self.stride;
            for line in 0..=WIDTH * lanes / 8 {
                prefetch_item(self.values, later + 8 * line);
            }
            let row = &self.values[self.rows.units[place] as usize * self.stride..];
            sums += match row.get(..WIDTH * lanes) {
                Some(row) => load(simd, row),
                None => load(simd, &padded(row)),
            };
        }
        sums
    }
}

#[inline(always)]
fn load<S: Simd, T: Real, const WIDTH: usize>(simd: S, values: &[f64]) -> Lanes<S, T, WIDTH> {
    let mut vectors = Lanes::zero(simd);
    for vector in 0..WIDTH {
        vectors.set(vector, Lanes::from_wide(Lanes::load(simd, &values[vector * Lanes::<S, T>::LEN..])));
    }
    vectors
}

/// The last few `values` of a table, with zeros up to the width of any tile.
#[cold]
fn padded(values: &[f64]) -> [f64; 4 * MAX_LANES] {
    std::array::from_fn(|place| values.get(place).copied().unwrap_or(0.0))
}
