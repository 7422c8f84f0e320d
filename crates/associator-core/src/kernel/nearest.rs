//! Searches candidate targets for one that correlates with an output at least as well as the output's own target does.
//!
//! A quick, rough score rules out nearly all candidates. The few that are left are compared exactly by the caller.

use std::collections::HashSet;
use std::hash::BuildHasher;

use fearless_simd::prelude::*;
use foldhash::fast::FixedState;

use super::blocked::products::{self, I16Pairs, Rows, Sum};
use crate::patterns::Lists;
use crate::simd::{Cpu, Lanes, MAX_LANES, Simd, dispatch, dot, set_bits, vectorized};

/// The length of a vector of 16-bit values. No dot product of two such vectors overflows 32 bits.
const LENGTH: f64 = 32_000.0;

/// Fills its second argument with the target of the pair that the first numbers.
pub(crate) type Reader<'a> = &'a (dyn Fn(usize, &mut [f64]) + Sync);

/// An output, [standardised](standardise), and the least correlation that a candidate needs to be its rival.
pub(crate) struct Query<'a> {
    pub output: &'a [f64],
    pub floor: f64,
}

/// The different targets of a set.
pub(crate) trait Candidates: Send + Sync {
    /// Calls `is_rival(query, pair)` for every candidate that may reach a query's floor, until it is true for that query.
    fn search(&self, queries: &[Query], is_rival: &mut dyn FnMut(usize, usize) -> bool);
}

/// Gives `values` a mean of 0 and a length of 1, so that dot products are correlations. Returns their length about the
/// mean, unless they are all the same or are not finite.
#[inline(always)]
pub(crate) fn standardise<S: Simd>(simd: S, values: &mut [f64]) -> Option<f64> {
    // Values that are all the same become exactly 0.
    let first = values[0];
    values.iter_mut().for_each(|value| *value -= first);
    let (whole, rest) = values.as_chunks::<MAX_LANES>();
    let sums = whole
        .iter()
        .fold([0.0; MAX_LANES], |sums, part| std::array::from_fn(|place| sums[place] + part[place]));
    let mean = sums.iter().chain(rest).sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
    let length = dot(simd, values, values).sqrt();
    let scale = length.recip();
    values.iter_mut().for_each(|value| *value *= scale);
    length.is_normal().then_some(length)
}

/// Writes standardised `values` as whole numbers.
#[inline(always)]
fn quantise(values: &[f64], into: &mut [i32]) {
    // Adding this rounds to a whole number, which is then in the low bits.
    const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
    for (to, value) in bytemuck::cast_slice_mut::<_, i16>(into).iter_mut().zip(values) {
        *to = (value * LENGTH + ROUNDER).to_bits() as i16;
    }
}

/// The candidates among `count` targets of this many `units`.
pub(crate) fn of_vectors(cpu: Cpu, count: usize, units: usize, read: Reader) -> Box<dyn Candidates> {
    dispatch!(cpu, simd => if cpu.lanes() == MAX_LANES {
        Box::new(Vectors::<_, 4>::new(simd, count, units, read)) as Box<dyn Candidates>
    } else {
        Box::new(Vectors::<_, 2>::new(simd, count, units, read))
    })
}

/// Candidates in 16 bits, in the layout of the blocked kernel's weights.
struct Vectors<S: Simd, const WIDTH: usize> {
    simd: S,
    /// The pair of each candidate.
    pairs: Vec<u32>,
    /// `[tile of candidates][two units]`
    tiles: Vec<[I16Pairs<S>; WIDTH]>,
    units: usize,
}

impl<S: Simd, const WIDTH: usize> Vectors<S, WIDTH> {
    const LANES: usize = Lanes::<S, f32>::LEN;

    #[inline(never)]
    fn new(simd: S, count: usize, units: usize, read: Reader) -> Self {
        let (depth, span) = (units.div_ceil(2), WIDTH * Self::LANES);
        let mut own = Self { simd, pairs: Vec::new(), tiles: Vec::new(), units };
        let (mut values, mut whole, mut seen) = (vec![0.0; units], vec![0; depth], HashSet::new());
        vectorized!(simd, {
            for pair in 0..count {
                read(pair, &mut values);
                let bytes: &[u8] = bytemuck::cast_slice(&values);
                let hash = [0, 1].map(|seed| FixedState::with_seed(seed).hash_one(bytes));
                if !seen.insert(hash) || standardise(simd, &mut values).is_none() {
                    continue;
                }
                quantise(&values, &mut whole);
                let (tile, place) = (own.pairs.len() / span, own.pairs.len() % span);
                own.tiles.resize((tile + 1) * depth, [I16Pairs::nothing(simd); WIDTH]);
                for (column, &both) in own.tiles[tile * depth..].iter_mut().zip(&whole) {
                    column[place / Self::LANES].0[place % Self::LANES] = both;
                }
                own.pairs.push(pair as u32);
            }
        });
        own
    }
}

impl<S: Simd, const WIDTH: usize> Candidates for Vectors<S, WIDTH> {
    fn search(&self, queries: &[Query], is_rival: &mut dyn FnMut(usize, usize) -> bool) {
        let (simd, depth, units) = (self.simd, self.units.div_ceil(2), self.units as f64);
        let most_rounding = LENGTH * units.sqrt() + units / 4.0 + 1.0;
        vectorized!(simd, {
            let (mut rows, mut open) = (vec![0; queries.len() * depth], Vec::new());
            for (index, (query, row)) in queries.iter().zip(rows.chunks_exact_mut(depth)).enumerate() {
                quantise(query.output, row);
                open.push((index, (query.floor * LENGTH * LENGTH - most_rounding) as i32));
            }
            let mut scores = vec![[I16Pairs::nothing(simd); WIDTH]; queries.len()];
            for (tile, pairs) in self.tiles.chunks_exact(depth).zip(self.pairs.chunks(WIDTH * Self::LANES)) {
                products::forward(
                    simd,
                    tile,
                    Rows { values: &rows, stride: depth },
                    &mut scores[..open.len()],
                );
                // Last first, so that the row that takes a finished one's place has been looked at.
                for place in (0..open.len()).rev() {
                    let ((query, floor), mut near) = (open[place], 0u64);
                    for (vector, score) in scores[place].iter().enumerate() {
                        near |= score.0.simd_gt(floor).to_bitmask() << (vector * Self::LANES);
                    }
                    if set_bits(near)
                        .filter_map(|lane| pairs.get(lane))
                        .any(|&pair| is_rival(query, pair as usize))
                    {
                        open.swap_remove(place);
                        rows.copy_within(open.len() * depth..(open.len() + 1) * depth, place * depth);
                    }
                }
            }
        });
    }
}

/// The candidates among targets of this many `units`, each of which lists its ones.
pub(crate) fn of_lists(targets: &Lists, units: usize) -> Box<dyn Candidates> {
    let (mut own, mut seen) = (Ones::default(), HashSet::new());
    for pair in 0..targets.count() {
        let ones = targets.get(pair);
        if (1..units).contains(&ones.len()) && seen.insert(ones) {
            own.lists.close_with(ones);
            own.pairs.push((pair, (ones.len() as f64 * (1.0 - ones.len() as f64 / units as f64)).sqrt()));
        }
    }
    Box::new(own)
}

#[derive(Default)]
struct Ones {
    lists: Lists,
    /// The pair of each candidate, and its length about its mean.
    pairs: Vec<(usize, f64)>,
}

impl Candidates for Ones {
    fn search(&self, queries: &[Query], is_rival: &mut dyn FnMut(usize, usize) -> bool) {
        for (index, query) in queries.iter().enumerate() {
            for (candidate, &(pair, length)) in self.pairs.iter().enumerate() {
                let sum: f64 =
                    self.lists.get(candidate).iter().map(|&unit| query.output[unit as usize]).sum();
                if sum >= (query.floor - 1e-9) * length && is_rival(index, pair) {
                    break;
                }
            }
        }
    }
}
