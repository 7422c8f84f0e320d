//! Gathers the tiles' sums into measures. Here the lanes are trials.

use super::block::TrialBlock;
use super::sums::TrialSums;
use super::tile::Tile;
use crate::kernel::measures::{self, Products, Totals};
use crate::kernel::scoring::{Counts, Scoring};
use crate::model::{Measure, Needs};
use crate::records::TestRow;
use crate::simd::{Lanes, MAX_LANES, Real, Simd, vectorized};

impl<S: Simd, T: Real> Tile<S, T> {
    /// `answer` is the targets, the clean targets, the outputs, and what is judged of the units: their outputs or net
    /// inputs. The first three are 0 in the lanes that hold no unit.
    #[inline(always)]
    pub fn trial_sums<const WIDTH: usize>(
        &mut self,
        answer: [Lanes<S, T, WIDTH>; 4],
        needs: Needs,
        wants_pss: bool,
        scoring: &Scoring<S, T>,
    ) -> TrialSums<T> {
        let (simd, TrialSums { mut sums, mut leaders }) = (self.simd, TrialSums::none());
        let [mut targets, mut clean, mut outputs] = [[Lanes::zero(simd); WIDTH]; 3];
        answer[0].unbundle(&mut targets);
        answer[1].unbundle(&mut clean);
        answer[2].unbundle(&mut outputs);
        if wants_pss {
            sums[0] = measures::squared_error(simd, &targets, &outputs).sum();
        }
        if needs.vectors {
            let Products([dot, output_square, target_square]) = Products::of(simd, &targets, &outputs);
            (sums[1], sums[2], sums[3]) = (dot.sum(), output_square.sum(), target_square.sum());
        }
        if needs.bits || needs.largest_outputs {
            answer[3].unbundle(&mut outputs);
            for (side, values) in [&mut clean, &mut outputs].into_iter().enumerate() {
                if let Some(shifts) = &scoring.shifts {
                    for (vector, value) in values.iter_mut().enumerate() {
                        *value +=
                            Lanes::load(simd, &shifts[side][self.first + vector * Lanes::<S, T>::LEN..]);
                    }
                }
                // Lanes that hold no unit are off, whatever the cuts.
                values[WIDTH - 1] =
                    values[WIDTH - 1].in_lanes(self.last_lanes, Lanes::of(simd, f64::NEG_INFINITY));
            }
        }
        if needs.bits {
            sums[4] = measures::bit_errors(scoring, &clean, &outputs, &mut self.unit_errors).sum();
        }
        if needs.misses {
            let [misses, on_targets] = measures::misses(scoring, &clean, &outputs);
            (sums[5], sums[6]) = (misses.sum(), on_targets.sum());
        }
        if needs.largest_outputs {
            let [on, off] = measures::largest_outputs(scoring, &clean, &outputs);
            leaders = [on.highest(), off.highest()];
        }
        TrialSums { sums, leaders }
    }
}

fn units_of<S: Simd, T: Real>(tiles: &[Tile<S, T>]) -> usize {
    tiles.last().map_or(0, |tile| tile.first + tile.units)
}

pub(super) struct Measures<'a, S: Simd> {
    simd: S,
    pub list: &'a [Measure],
    pub needs: Needs,
    /// Those of the epoch or test under way.
    pub totals: Totals<S>,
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

    /// Forgets an epoch or a test that was left unfinished.
    pub fn clear<T: Real>(&mut self, tiles: &mut [Tile<S, T>]) {
        self.totals = Totals::zero(self.simd);
        tiles.iter_mut().for_each(|tile| tile.unit_errors.fill(Lanes::zero(self.simd)));
    }

    /// Takes in a block, tile by tile in order. A test also gives its row, and its patterns before these.
    pub fn add<T: Real>(
        &mut self,
        block: &TrialBlock<S, T>,
        tiles: &[Tile<S, T>],
        mut test: Option<(&mut TestRow<T>, usize)>,
    ) {
        self.add_tss(tiles);
        if block.keep_sums {
            let test = test.as_mut().map(|(row, before)| (&mut **row, *before));
            self.add_sums(tiles.iter().map(|tile| &tile.sums[..]), block.scoring, test);
        }
        if let Some((row, before)) = test.filter(|_| block.keep_outputs) {
            self.write_outputs(tiles, row, before);
        }
    }

    pub fn add_tss<T: Real>(&mut self, tiles: &[Tile<S, T>]) {
        vectorized!(
            self.simd,
            for tile in tiles {
                self.totals.tss += tile.tss;
            }
        );
    }

    /// Each of `parts` has the sums of some units, for the same trials.
    pub fn add_sums<'s, T: Real>(
        &mut self,
        parts: impl Iterator<Item = &'s [TrialSums<T>]> + Clone,
        scoring: &Scoring<S, T>,
        mut test: Option<(&mut TestRow<T>, usize)>,
    ) {
        let (simd, trials) = (self.simd, parts.clone().next().map_or(0, <[_]>::len));
        vectorized!(simd, {
            let lanes = Lanes::<S, T>::LEN;
            for first in (0..trials).step_by(lanes) {
                let (count, mut sums) = ((trials - first).min(lanes), [[T::zero(); MAX_LANES]; 9]);
                for lane in 0..count {
                    let mut whole = TrialSums::none();
                    for part in parts.clone() {
                        whole.join(&part[first + lane]);
                    }
                    (0..7).for_each(|kind| sums[kind][lane] = whole.sums[kind]);
                    [sums[7][lane], sums[8][lane]] = whole.leaders;
                }
                let products = Products([
                    Lanes::load(simd, &sums[1]),
                    Lanes::load(simd, &sums[2]),
                    Lanes::load(simd, &sums[3]),
                ]);
                let (errors, largest_outputs) =
                    (Lanes::load(simd, &sums[4]), [Lanes::load(simd, &sums[7]), Lanes::load(simd, &sums[8])]);
                let misses = [Lanes::load(simd, &sums[5]), Lanes::load(simd, &sums[6])];
                self.totals.add_misses(misses);
                self.totals.add_products(scoring, products);
                self.totals.add_bit_errors(errors, (1 << count) - 1);
                self.totals.add_largest_outputs(scoring, largest_outputs);
                if let Some((row, before)) = test.as_mut().filter(|(row, _)| !row.patterns.is_empty()) {
                    let alone = Totals::of_pattern(
                        scoring,
                        Lanes::load(simd, &sums[0]),
                        products,
                        errors,
                        misses,
                        largest_outputs,
                    );
                    let per_pattern = self.list.iter().filter(|measure| measure.is_per_pattern());
                    for (&measure, values) in per_pattern.zip(row.patterns.chunks_exact_mut(scoring.trials)) {
                        alone
                            .measure(measure, &self.one_pattern)
                            .store_up_to(&mut values[*before + first..][..count]);
                    }
                }
            }
        });
    }

    /// Gives the outputs that the tiles have kept to a test's row, after those of `before` patterns.
    pub fn write_outputs<T: Real>(&self, tiles: &[Tile<S, T>], row: &mut TestRow<T>, before: usize) {
        let Some(listener) = &mut row.listener else { return self.copy_outputs(tiles, row.outputs, before) };
        let mut outputs = vec![T::zero(); tiles[0].outputs.len() / tiles[0].width * units_of(tiles)];
        self.copy_outputs(tiles, &mut outputs, 0);
        listener(before, &outputs);
    }

    /// Copies them into `[trial][output]`, after those of `before` trials.
    pub fn copy_outputs<T: Real>(&self, tiles: &[Tile<S, T>], into: &mut [T], before: usize) {
        let (units, into) = (units_of(tiles), &mut into[before * units_of(tiles)..]);
        vectorized!(self.simd, {
            for tile in tiles {
                for (values, outputs) in
                    into.chunks_exact_mut(units).zip(tile.outputs.chunks_exact(tile.width))
                {
                    for (values, outputs) in
                        values[tile.first..][..tile.units].chunks_mut(Lanes::<S, T>::LEN).zip(outputs)
                    {
                        outputs.recordable().store_up_to(values);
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
                totals.correct_units += measures::take_correct_units(simd, &mut tile.unit_errors).wide()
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
