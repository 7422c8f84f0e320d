//! Matrix products in which one factor has only two values, by tables of sums.
//!
//! Such a product needs only the sum of those rows of the other factor that go with the higher value. Four rows have 16
//! such sums, which are tabulated once and looked up many times. One addition then does the work of four multiplications.

use std::ops::Add;

use super::products::Rows;
use crate::simd::{Lanes, Real, Simd, vectorized};

/// The rows that one word of bits chooses among, and those that one table has the sums of.
pub(super) const WORD_ROWS: usize = 32;
const TABLE_ROWS: usize = 4;

/// The sums of one word's rows, each of which is `WIDTH` vectors long.
pub(super) struct Tables<V, const WIDTH: usize>([[[V; WIDTH]; 1 << TABLE_ROWS]; WORD_ROWS / TABLE_ROWS]);

impl<V: Copy + Add<Output = V>, const WIDTH: usize> Tables<V, WIDTH> {
    #[inline(always)]
    pub fn new(zero: V) -> Self {
        Self([[[zero; _]; _]; _])
    }

    /// Takes the row numbered `place` in its word. The rows must come in order.
    #[inline(always)]
    pub fn put(&mut self, place: usize, row: [V; WIDTH]) {
        let (without, with) = self.0[place / TABLE_ROWS].split_at_mut(1 << (place % TABLE_ROWS));
        for (with, without) in with.iter_mut().zip(without) {
            for vector in 0..WIDTH {
                with[vector] = without[vector] + row[vector];
            }
        }
    }

    /// Adds to `sum` the rows whose bits are set in `chosen`.
    #[inline(always)]
    pub fn add_chosen(&self, chosen: u32, sum: &mut [V; WIDTH]) {
        let mut total = *sum;
        for (index, table) in self.0.iter().enumerate() {
            let entry = &table[(chosen >> (index * TABLE_ROWS)) as usize % table.len()];
            for vector in 0..WIDTH {
                total[vector] = total[vector] + entry[vector];
            }
        }
        *sum = total;
    }
}

/// The first `fan_in` of the `inputs` of some `trials` as bits, `[word][trial]`, which are set where an input is 1.
#[inline(never)]
pub(super) fn bits<S: Simd, T: Real>(simd: S, inputs: Rows<T>, trials: usize, fan_in: usize) -> Vec<u32> {
    let mut bits = Vec::with_capacity(fan_in.div_ceil(WORD_ROWS) * trials);
    vectorized!(
        simd,
        for first in (0..fan_in).step_by(WORD_ROWS) {
            for trial in 0..trials {
                bits.push(Lanes::<S, T>::ones(
                    simd,
                    &inputs.row(trial)[first..],
                    WORD_ROWS.min(fan_in - first),
                ));
            }
        }
    );
    bits
}

/// Does what `products::forward` does, for inputs that are either 1 or `low`. They are given as `bits`, `[word][trial]`.
#[inline(never)]
pub(super) fn forward<S: Simd, T: Real, const WIDTH: usize>(
    simd: S,
    columns: &[[Lanes<S, T>; WIDTH]],
    (bits, low): (&[u32], f64),
    nets: &mut [[Lanes<S, T>; WIDTH]],
) {
    vectorized!(simd, {
        let zero = Lanes::zero(simd);
        let (mut tables, mut totals) = (Tables::new(zero), [zero; WIDTH]);
        nets.fill(totals);
        for (columns, words) in columns.chunks(WORD_ROWS).zip(bits.chunks_exact(nets.len())) {
            for (place, &column) in columns.iter().enumerate() {
                tables.put(place, column);
            }
            tables.add_chosen(u32::MAX >> (WORD_ROWS - columns.len()), &mut totals);
            for (&chosen, sum) in words.iter().zip(&mut *nets) {
                tables.add_chosen(chosen, sum);
            }
        }
        for sums in nets {
            for (sum, &total) in sums.iter_mut().zip(&totals) {
                *sum = (total - *sum).mul_add(Lanes::of(simd, low), *sum);
            }
        }
    });
}
