//! The dot products of every two training inputs: the whole of what pattern space knows about them.

use fearless_simd::{SimdNarrow, prelude::*};

use super::products::{self, Rows};
use crate::control::{Cancelled, Progress};
use crate::control::{ThreadPool, share};
use crate::patterns::{Coding, PatternMatrix};
use crate::simd::{Aligned, Lanes, Real, Simd, Words, vectorized};

/// Rows computed as one job, and jobs between chances to cancel.
const BAND: usize = 32;
const BANDS_IN_A_ROUND: usize = 32;
/// Rows of whole numbers are padded with zeros to a multiple of this.
pub(super) const LINE: usize = 32;

pub(super) enum Gram<T> {
    /// For two-valued inputs: bit counts.
    Integer {
        coding: Coding,
        values: Aligned<i16>,
        stride: usize,
        /// The largest sum of sizes in a row.
        heaviest_row: f64,
    },
    Real {
        values: Aligned<T>,
        stride: usize,
    },
}

impl<T: Real> Gram<T> {
    pub fn new(pairs: usize, coding: Option<Coding>) -> Self {
        let rows = pairs.next_multiple_of(BAND);
        match coding {
            Some(coding) => {
                let stride = Aligned::<i16>::stride(pairs);
                Self::Integer { coding, values: Aligned::zeroed(rows * stride), stride, heaviest_row: 0.0 }
            }
            None => {
                let stride = Aligned::<T>::stride(rows);
                Self::Real { values: Aligned::zeroed(rows * stride), stride }
            }
        }
    }

    pub fn compute<S: Simd>(
        &mut self,
        simd: S,
        set: &PatternMatrix<T>,
        pairs: usize,
        pool: &dyn ThreadPool,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let fan_in = set.pair(0, 0).0.len();

        match self {
            Self::Integer { coding, values, stride, heaviest_row } => {
                let (bits, coding, stride) = (Bits::pack(simd, set, pairs, pool), *coding, *stride);
                // With few inputs, a product is quicker to compute again than to copy.
                let is_halved = bits.words >= 2 * Words::<S>::LEN;
                in_bands(values, stride, pool, progress, |first, band| {
                    let columns = if is_halved { pairs.min(first + BAND) } else { pairs };
                    bits.products(simd, (coding, fan_in), [first, columns], band, stride);
                })?;
                if is_halved {
                    mirror(values, stride, pairs);
                }
                *heaviest_row = 0.0;
                vectorized!(
                    simd,
                    for row in values.chunks_exact_mut(stride).take(pairs) {
                        row[pairs..].fill(0);
                        let mut sizes = 0.0;
                        for part in row.chunks(1 << 15) {
                            sizes += f64::from(
                                part.iter().map(|&value| u32::from(value.unsigned_abs())).sum::<u32>(),
                            );
                        }
                        *heaviest_row = heaviest_row.max(sizes);
                    }
                );
            }
            Self::Real { values, stride } => {
                let (stride, input_stride) = (*stride, Aligned::<T>::stride(fan_in));
                let mut inputs = Aligned::<T>::zeroed(pairs.next_multiple_of(BAND) * input_stride);
                (0..pairs)
                    .zip(inputs.chunks_exact_mut(input_stride))
                    .for_each(|(pair, row)| row[..fan_in].copy_from_slice(set.pair(0, pair).0));
                let (rows, length) = (
                    Rows { values: &inputs[..], stride: input_stride },
                    fan_in.next_multiple_of(Lanes::<S, T>::LEN),
                );
                in_bands(values, stride, pool, progress, |first, band| {
                    products::gram(simd, rows, length, first..first + BAND, band, stride)
                })?;
                mirror(values, stride, pairs);
            }
        }
        Ok(())
    }

    /// Copies one pair's products with the first `into.len()` pairs.
    #[inline(always)]
    pub fn read(&self, pair: usize, into: &mut [T]) {
        match self {
            Self::Integer { values, stride, .. } => into
                .iter_mut()
                .zip(&values[pair * stride..])
                .for_each(|(to, &from)| *to = T::of_integer(from)),
            Self::Real { values, stride } => into.copy_from_slice(&values[pair * stride..][..into.len()]),
        }
    }

    /// The rows, if they are whole numbers.
    pub fn integer(&self) -> Option<(Rows<'_, i16>, f64)> {
        let Self::Integer { values, stride, heaviest_row, .. } = self else { return None };
        Some((Rows { values, stride: *stride }, *heaviest_row))
    }
}

/// Copies the products below the diagonal to their places above it.
fn mirror<P: Copy>(values: &mut [P], stride: usize, pairs: usize) {
    for band in (0..pairs).step_by(BAND) {
        for row in 0..pairs.min(band + BAND) {
            (band.max(row + 1)..pairs.min(band + BAND))
                .for_each(|other| values[row * stride + other] = values[other * stride + row]);
        }
    }
}

fn in_bands<P: Send>(
    values: &mut [P],
    stride: usize,
    pool: &dyn ThreadPool,
    progress: &mut Progress,
    fill: impl Fn(usize, &mut [P]) + Sync,
) -> Result<(), Cancelled> {
    for (round, values) in values.chunks_mut(BANDS_IN_A_ROUND * BAND * stride).enumerate() {
        let bands = (round * BANDS_IN_A_ROUND..).zip(values.chunks_exact_mut(BAND * stride));
        share(pool, bands, &mut vec![(); pool.size()], |(band, values), ()| fill(band * BAND, values));
        progress.check()?;
    }
    Ok(())
}

/// One bit for each input, set where it is 1.
struct Bits {
    words: usize,
    /// `[group of LINE pairs][word][pair in group]`
    values: Aligned<u32>,
}

impl Bits {
    fn pack<S: Simd, T: Real>(simd: S, set: &PatternMatrix<T>, pairs: usize, pool: &dyn ThreadPool) -> Self {
        let fan_in = set.pair(0, 0).0.len();
        let words = fan_in.div_ceil(32);
        let mut values = Aligned::<u32>::zeroed(pairs.next_multiple_of(LINE) * words);
        let groups = values.chunks_exact_mut(words * LINE).enumerate();
        share(pool, groups, &mut vec![(); pool.size()], |(group, values), ()| {
            vectorized!(simd, {
                for pair in group * LINE..pairs.min((group + 1) * LINE) {
                    for word in 0..words {
                        values[word * LINE + pair % LINE] =
                            set.bits(simd, 0, pair, 32 * word..fan_in.min(32 * word + 32));
                    }
                }
            })
        });
        Self { words, values }
    }

    /// Fills the rows of the [`BAND`] pairs from `first`, in at least this many `columns`.
    fn products<S: Simd>(
        &self,
        simd: S,
        (coding, fan_in): (Coding, usize),
        [first, columns]: [usize; 2],
        band: &mut [i16],
        stride: usize,
    ) {
        const TOGETHER: usize = 4;
        let groups = self.values.as_chunks::<LINE>().0;
        let ours = &groups[first / LINE * self.words..][..self.words];
        // Bipolar inputs agree wherever their bits do not differ. Binary ones count where both are set.
        let (base, factor) = if coding == Coding::Bipolar { (fan_in as i32, -2) } else { (0, 1) };
        vectorized!(simd, {
            let lanes = Words::<S>::LEN;
            for column in (0..columns).step_by(2 * lanes) {
                let (theirs, place) = (
                    &groups[column / LINE * self.words..][..self.words],
                    column % LINE / (2 * lanes) * (2 * lanes),
                );
                for row in (0..BAND / TOGETHER).map(|group| group * TOGETHER) {
                    let mut counts = [[Words::<S>::splat(simd, 0); 2]; TOGETHER];
                    for (ours, theirs) in ours.iter().zip(theirs) {
                        for offset in 0..TOGETHER {
                            for half in 0..2 {
                                let (a, b) = (
                                    Words::<S>::splat(simd, ours[row + offset]),
                                    Words::<S>::from_slice(simd, &theirs[place + half * lanes..][..lanes]),
                                );
                                counts[offset][half] +=
                                    if coding == Coding::Bipolar { a ^ b } else { a & b }.count_ones();
                            }
                        }
                    }
                    for (offset, [low, high]) in counts.into_iter().enumerate() {
                        let products: S::i16s =
                            (low.cast_signed() * factor + base).narrow(high.cast_signed() * factor + base);
                        products.store_slice(&mut band[(row + offset) * stride + column..][..2 * lanes]);
                    }
                }
            }
        });
    }
}
