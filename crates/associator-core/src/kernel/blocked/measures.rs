//! Gathers the tiles' sums into measures. Here the lanes are trials.

use super::job::Job;
use super::tile::Tile;
use crate::kernel::tally::{self, Counts, Products, Totals};
use crate::measure::{Measure, Needs};
use crate::records::TestRow;
use crate::simd::{Lanes, MAX_LANES, Real, Simd, vectorized};

pub(super) struct Measures<'a, S: Simd> {
    simd: S,
    pub list: &'a [Measure],
    pub needs: Needs,
    totals: Totals<S>,
    one_pattern: Counts,
}

impl<'a, S: Simd> Measures<'a, S> {
    pub fn new(simd: S, list: &'a [Measure], units: usize) -> Self {
        Self {
            simd,
            list,
            needs: Needs::of(list),
            totals: Totals::zero(simd),
            one_pattern: Counts::new(1, units),
        }
    }

    /// Takes in a block, tile by tile in order. A test also gives its row, and its patterns before these.
    pub fn add<T: Real>(
        &mut self,
        job: &Job<T>,
        tiles: &[Tile<S, T>],
        mut test: Option<(&mut TestRow<T>, usize)>,
    ) {
        let (simd, lanes, trials) = (self.simd, Lanes::<S, T>::LEN, job.pairs.len());
        vectorized!(simd, {
            for tile in tiles {
                self.totals.tss += tile.tss;
            }
            for first in (0..if job.keep_sums { trials } else { 0 }).step_by(lanes) {
                let (count, mut sums) = ((trials - first).min(lanes), [[T::zero(); MAX_LANES]; 5]);
                for tile in tiles {
                    for (lane, parts) in tile.sums[first..first + count].iter().enumerate() {
                        for kind in 0..5 {
                            sums[kind][lane] += parts[kind];
                        }
                    }
                }
                let products = Products([
                    Lanes::load(simd, &sums[1]),
                    Lanes::load(simd, &sums[2]),
                    Lanes::load(simd, &sums[3]),
                ]);
                let (errors, live) = (Lanes::load(simd, &sums[4]), (1 << count) - 1);
                self.totals.add_products(products);
                self.totals.add_bit_errors(errors, live);
                if let Some((row, before)) = test.as_mut().filter(|(row, _)| !row.patterns.is_empty()) {
                    let alone = Totals::of_pattern(Lanes::load(simd, &sums[0]), products, errors);
                    let per_pattern = self.list.iter().filter(|measure| measure.is_per_pattern());
                    for (&measure, values) in
                        per_pattern.zip(row.patterns.chunks_exact_mut(job.scoring.trials))
                    {
                        alone
                            .measure(measure, &self.one_pattern)
                            .store_up_to(&mut values[*before + first..][..count]);
                    }
                }
            }
            if let Some((row, before)) = test.filter(|_| job.keep_outputs) {
                let units = row.outputs.len() / job.scoring.trials;
                for (trial, values) in
                    row.outputs.chunks_exact_mut(units).skip(before).take(trials).enumerate()
                {
                    for tile in tiles {
                        for (values, outputs) in values[tile.first..][..tile.units]
                            .chunks_mut(lanes)
                            .zip(&tile.outputs[trial * tile.width..])
                        {
                            outputs.recordable().store_up_to(values);
                        }
                    }
                }
            }
        });
    }

    /// Ends an epoch or a test: writes `row`, which may be empty, and returns the tss.
    pub fn finish<T: Real>(&mut self, counts: &Counts, tiles: &mut [Tile<S, T>], row: &mut [T]) -> f64 {
        let simd = self.simd;
        vectorized!(simd, {
            let mut totals = std::mem::replace(&mut self.totals, Totals::zero(simd));
            if row.is_empty() {
                return totals.tss.sum();
            }
            for tile in tiles.iter_mut().filter(|_| self.needs.bits) {
                // Lanes that hold no unit never err.
                let empty = (tile.width * Lanes::<S, T>::LEN - tile.units) as f64;
                totals.correct_units += tally::take_correct_units(simd, &mut tile.unit_errors).wide()
                    - Lanes::of(simd, empty).in_lanes(1, Lanes::zero(simd));
            }
            let totals = totals.over_all_lanes();
            for (value, &measure) in row.iter_mut().zip(self.list) {
                *value = totals.measure::<T>(measure, counts).lane(0);
            }
            totals.tss.lane(0)
        })
    }
}
