//! Prepares what every tile needs of a block: its inputs, and their dot products with one another.

use std::slice::ChunksExactMut;

use fearless_simd::{SimdNarrow, prelude::*};

use super::gram::Gram;
use super::products::{self, Rows};
use crate::control::{ThreadPool, share};
use crate::model::Network;
use crate::patterns::PatternMatrix;
use crate::random::Grid;
use crate::simd::{Aligned, Lanes, MAX_LANES, Real, Simd, vectorized};
use crate::trials::Source;

pub(super) struct Inputs<T> {
    network: Network,
    /// The most trials in a block, rounded up to four.
    trials: usize,
    /// `[trial][input]`, with zeros up to a whole vector.
    values: Aligned<T>,
    /// `[trial][pair]`: rows of the Gram matrix.
    gram_rows: Aligned<T>,
    /// Either of those as whole numbers.
    integer_rows: Aligned<i16>,
    integer_stride: usize,
    pairs: usize,
    /// `[trial][earlier trial]`
    overlaps: Vec<T>,
    overlap_stride: usize,
}

impl<T: Real> Inputs<T> {
    /// For blocks of `trials`, of which `learning` at most are learned together.
    /// `pairs` is the size of the Gram matrix, or 0 if there is none.
    pub fn new(network: Network, trials: usize, learning: usize, pairs: usize) -> Self {
        let (trials, overlap_stride) = (trials.next_multiple_of(4), learning.next_multiple_of(4));
        let (values, gram_rows, integer_rows) = Default::default();
        Self {
            network,
            trials,
            values,
            gram_rows,
            integer_rows,
            integer_stride: Aligned::<i16>::stride(pairs.max(network.fan_in())),
            pairs,
            overlaps: vec![T::zero(); overlap_stride.pow(2)],
            overlap_stride,
        }
    }

    pub fn stride(&self) -> usize {
        Aligned::<T>::stride(self.network.fan_in())
    }

    pub fn rows(&self) -> Rows<'_, T> {
        Rows { values: &self.values, stride: self.stride() }
    }

    pub fn gram_rows(&self) -> Rows<'_, T> {
        Rows { values: &self.gram_rows, stride: Aligned::<T>::stride(self.pairs) }
    }

    pub fn integer_rows(&self) -> Rows<'_, i32> {
        Rows { values: bytemuck::cast_slice(&self.integer_rows), stride: self.integer_stride / 2 }
    }

    pub fn overlaps(&self) -> Rows<'_, T> {
        Rows { values: &self.overlaps, stride: self.overlap_stride }
    }

    /// Copies the inputs of `pairs`, and adds any `noise`.
    #[inline(never)]
    pub fn fetch<S: Simd>(
        &mut self,
        simd: S,
        set: &PatternMatrix<T>,
        pairs: &[u32],
        noise: &mut Source<S, T>,
    ) {
        let (stride, fan_in) = (self.stride(), self.network.fan_in());
        if self.values.is_empty() {
            self.values = Aligned::zeroed(self.trials * stride + MAX_LANES);
        }
        vectorized!(simd, {
            let lanes = Lanes::<S, T>::LEN;
            let (length, values) = (fan_in.next_multiple_of(lanes), &mut self.values[..]);
            // The draws bring their own vectors' clean values with them, except those past the last input.
            let start = (noise.columns() * lanes).min((fan_in - 1) / lanes * lanes);
            let is_covered = noise.columns() * lanes == fan_in && fan_in == self.network.inputs;
            for (row, &pair) in values.chunks_exact_mut(stride).zip(if is_covered { &[] } else { pairs }) {
                let input = set.values[pair as usize * set.width..][start..length].chunks_exact(lanes);
                let mut last = Lanes::zero(simd);
                for (to, from) in row[start..].chunks_exact_mut(lanes).zip(input) {
                    // Adding zero keeps this a loop: a call to copy so little costs more.
                    last = Lanes::load(simd, from) + Lanes::zero(simd);
                    last.store(to);
                }
                last.in_lanes((1 << (fan_in + lanes - length)) - 1, Lanes::zero(simd))
                    .store(&mut row[length - lanes..]);
            }
            let grid = NoisyRows {
                clean: Rows { values: &set.values, stride: set.width },
                pairs,
                values,
                stride,
                units: self.network.inputs,
            };
            noise.draw(simd, pairs.len(), grid);
        });
    }

    /// `x . x` of a trial that has been fetched.
    pub fn square<S: Simd>(&self, simd: S, trial: usize) -> f64 {
        vectorized!(simd, {
            let (lanes, mut sum) = (Lanes::<S, T>::LEN, Lanes::<S, T>::zero(simd));
            for values in
                self.rows().row(trial)[..self.network.fan_in().next_multiple_of(lanes)].chunks_exact(lanes)
            {
                sum = Lanes::load(simd, values).mul_add(Lanes::load(simd, values), sum);
            }
            sum.sum().wide()
        })
    }

    /// Copies the inputs of this many trials as the whole numbers that they are.
    pub fn copy_as_integer<S: Simd>(&mut self, simd: S, trials: usize) {
        let (stride, fan_in) = (self.stride(), self.network.fan_in());
        let rows = Self::lend(&mut self.integer_rows, self.trials, self.integer_stride);
        vectorized!(simd, {
            let lanes = Lanes::<S, T>::LEN;
            for (trial, row) in rows.enumerate().take(trials) {
                let from = &self.values[trial * stride..][..fan_in.next_multiple_of(2 * lanes)];
                for (to, from) in row.chunks_exact_mut(2 * lanes).zip(from.chunks_exact(2 * lanes)) {
                    let (low, high) =
                        (Lanes::<S, T>::load(simd, from), Lanes::<S, T>::load(simd, &from[lanes..]));
                    let both: S::i16s = low.truncated().narrow(high.truncated());
                    both.store_slice(to);
                }
            }
        });
    }

    fn lend(integer_rows: &mut Aligned<i16>, trials: usize, stride: usize) -> ChunksExactMut<'_, i16> {
        if integer_rows.is_empty() {
            *integer_rows = Aligned::zeroed(trials * stride);
        }
        integer_rows.chunks_exact_mut(stride)
    }

    pub fn find_overlaps<S: Simd>(&mut self, simd: S, trials: usize, pool: &dyn ThreadPool) {
        let (rows, length) = (
            Rows { values: &self.values[..], stride: self.stride() },
            self.network.fan_in().next_multiple_of(Lanes::<S, T>::LEN),
        );
        let (stride, band) = (self.overlap_stride, if pool.size() > 1 { 4 } else { self.overlap_stride });
        // The longest rows first, so that the threads end together.
        let bands = self.overlaps.chunks_mut(band * stride).take(trials.div_ceil(band)).enumerate().rev();
        share(pool, bands, &mut vec![(); pool.size()], |(index, overlaps), ()| {
            products::gram(
                simd,
                rows,
                length,
                index * band..trials.min((index + 1) * band),
                overlaps,
                stride,
            );
        });
    }

    /// Copies the Gram matrix's rows for `pairs`, as whole numbers too if `integer`, and picks out their overlaps.
    pub fn fetch_gram_rows<S: Simd>(
        &mut self,
        simd: S,
        gram: &Gram<T>,
        pairs: &[u32],
        integer: bool,
        overlaps: bool,
    ) {
        let stride = Aligned::<T>::stride(self.pairs);
        if self.gram_rows.is_empty() {
            self.gram_rows = Aligned::zeroed(self.trials * stride);
        }
        vectorized!(simd, {
            for (trial, (row, &pair)) in self.gram_rows.chunks_exact_mut(stride).zip(pairs).enumerate() {
                gram.read(pair as usize, &mut row[..self.pairs]);
                if overlaps {
                    self.overlaps[trial * self.overlap_stride..]
                        .iter_mut()
                        .zip(&pairs[..trial])
                        .for_each(|(overlap, &other)| *overlap = row[other as usize]);
                }
            }
        });
        if let Some((rows, _)) = gram.integer().filter(|_| integer) {
            for (row, &pair) in
                Self::lend(&mut self.integer_rows, self.trials, self.integer_stride).zip(pairs)
            {
                row[..rows.stride].copy_from_slice(&rows.row(pair as usize)[..rows.stride]);
            }
        }
    }
}

/// Sets the first `units` of each row to its pair's inputs plus draws.
struct NoisyRows<'a, T> {
    clean: Rows<'a, T>,
    pairs: &'a [u32],
    values: &'a mut [T],
    stride: usize,
    units: usize,
}

impl<S: Simd, T: Real> Grid<S, T> for NoisyRows<'_, T> {
    #[inline(always)]
    fn put<const N: usize>(
        &mut self,
        row: usize,
        column: usize,
        scale: Lanes<S, T, N>,
        draws: Lanes<S, T, N>,
    ) {
        let (simd, lanes) = (scale.simd(), Lanes::<S, T>::LEN);
        let clean = &self.clean.row(self.pairs[row] as usize)[column * lanes..][..N * lanes];
        let values = &mut self.values[row * self.stride + column * lanes..][..N * lanes];
        let in_last = self.units - (column + N - 1) * lanes;
        for index in 0..N {
            let mut noisy =
                draws.get(index).mul_add(scale.get(index), Lanes::load(simd, &clean[index * lanes..]));
            if index + 1 == N && in_last < lanes {
                noisy = noisy.in_lanes((1 << in_last) - 1, Lanes::load(simd, &values[index * lanes..]));
            }
            noisy.store(&mut values[index * lanes..]);
        }
    }
}
