//! Tests that take the whole layer at once: sweeps and winners in every vectorised kernel, and whatever the sparse kernel
//! cannot take as lists. They work on tiles of weights, a block of patterns at a time.

mod layer;

use layer::{Layer, Probe};

use super::measures::Measures;
use super::products::{self, Rows};
use super::sums::TrialSums;
use super::tile::Tile;
use super::{storage, tables};
use crate::control::{Cancelled, Progress, Serial, ThreadPool, share};
use crate::kernel::scoring::Scoring;
use crate::model::{Measure, Needs, Pass, Rounding, Simulation, Update};
use crate::patterns::Coding;
use crate::records::TestRow;
use crate::simd::{Aligned, Lanes, MAX_LANES, Real, Simd, vectorized};
use crate::trials::{Batch, Draws};

/// The patterns in a block.
const BLOCK: usize = 72;
/// With fewer patterns, making tables of sums takes longer than they save.
const LEAST_TABULATED: usize = 24;
/// Asynchronous sweeps over about this many weights are made between chances to cancel.
const SWEPT_WEIGHTS: usize = 1 << 27;

/// Calls `$function::<S, T, WIDTH>(...)` with the width of any kernel's tile as a constant.
macro_rules! at_any_width {
    ($width:expr, $function:ident $arguments:tt) => {
        match $width {
            4 => $function::<S, T, 4> $arguments,
            3 => $function::<S, T, 3> $arguments,
            2 => $function::<S, T, 2> $arguments,
            _ => $function::<S, T, 1> $arguments,
        }
    };
}

/// About the bytes that such a test takes, if the simulation has one.
pub(in crate::kernel) fn buffer_bytes(simulation: &Simulation) -> f64 {
    let has_any = simulation.tests.iter().any(|test| !simulation.is_plain(&test.presentation));
    let (network, bytes) = (&simulation.network, simulation.precision.bytes());
    f64::from(has_any) * (BLOCK * (2 * network.fan_in() + 9 * network.outputs) * bytes) as f64
}

/// One replica's test.
#[derive(Clone, Copy)]
pub(in crate::kernel) struct ReadoutTest<'a, 'b, T> {
    pub pass: Pass,
    pub epoch: u64,
    /// For each of the batch's conditions.
    pub rounding: &'a [Rounding],
    pub batch: &'a Batch<'b, T>,
    /// The replica's place in the batch.
    pub lane: usize,
    /// What a stored weight of 1 is worth, apart from the weight scale.
    pub worth: f64,
    /// Whether the tiles' damaged copies answer.
    pub damaged: bool,
}

impl<T: Real> ReadoutTest<'_, '_, T> {
    /// Tests every replica of a batch that has one in each lane, given `weight(lane, output, input)`.
    pub fn run_in_lanes<S: Simd>(
        self,
        simd: S,
        weight: &dyn Fn(usize, usize, usize) -> f64,
        list: &[Measure],
        row: TestRow<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (network, lanes) = (&self.batch.conditions[0].network, Lanes::<S, T>::LEN);
        let mut tiles = storage::tiles(simd, network.outputs, Tile::<S, T>::WIDEST);
        let mut measures = Measures::new(simd, list, network.outputs);
        let mut parts = [row.measures, row.patterns, row.outputs];
        let mut own = parts.each_ref().map(|part| vec![T::zero(); part.len() / lanes]);
        tiles.iter_mut().for_each(|tile| tile.clear_weights(network));
        for lane in 0..self.batch.live {
            tiles
                .iter_mut()
                .for_each(|tile| tile.replace_weights(|output, input, _| weight(lane, output, input)));
            let [values, patterns, outputs] = &mut own;
            let row = TestRow { measures: values, patterns, outputs, groups: &mut [], listener: None };
            Self { lane, ..self }.run(&mut tiles, &mut measures, row, &Serial, progress)?;
            for (part, own) in parts.iter_mut().zip(&own) {
                part.iter_mut().skip(lane).step_by(lanes).zip(own).for_each(|(value, &own)| *value = own);
            }
        }
        Ok(())
    }

    /// Answers every pattern, and fills the test's `row`.
    #[inline(never)]
    pub(super) fn run<S: Simd>(
        self,
        tiles: &mut [Tile<S, T>],
        measures: &mut Measures<S>,
        mut row: TestRow<T>,
        pool: &dyn ThreadPool,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (simd, simulation) = (tiles[0].simd, self.batch.condition(self.lane));
        let (place, _, presentation) = simulation.pass(self.pass);
        let (set, matrix) = (simulation.set(presentation), &self.batch.sets[presentation.set]);
        let rounding = self.rounding[self.lane.min(self.rounding.len() - 1)];
        let scoring = Scoring::new(simd, &[simulation], self.pass, set.count(), &[rounding]);
        let layer = Layer::new(simd, &self, &scoring, rounding);
        let mut draws = Draws::none(simd);
        let units = [0..simulation.network.inputs, 0..simulation.network.outputs];
        draws.restart_across_units(
            simulation,
            self.pass,
            place.and(self.epoch),
            self.batch.keys[self.lane],
            units,
        );
        let mut probes = vec![Probe::new(simd, &simulation.network); BLOCK.min(set.count())];
        let stride = Aligned::<T>::stride(simulation.network.fan_in());
        let (mut inputs, mut scratch) = (Aligned::zeroed(probes.len() * stride + MAX_LANES), Vec::new());
        let mut threads = vec![(); pool.size()];
        // Tables of sums round no worse than the product where the weights are whole numbers.
        let coding =
            set.two_valued_codings()[0].filter(|_| presentation.noise.input == 0.0 && rounding.error == 0.0);
        let first_low = coding.map(|coding| if coding == Coding::Bipolar { -1.0 } else { 0.0 });
        let stays_two_valued =
            coding.is_some() && !(presentation.activation.is_continuous() || set.is_centred());
        let later_low = stays_two_valued.then(|| presentation.activation.range().0);
        for first in (0..set.count()).step_by(BLOCK) {
            let probes = &mut probes[..BLOCK.min(set.count() - first)];
            for (pair, probe) in (first..).zip(&mut *probes) {
                layer.show(probe, pair, matrix.whole_pair(set, self.lane, pair, &mut scratch), &mut draws);
            }
            if set.can_be_listed() && presentation.noise.input == 0.0 {
                share(pool, probes.iter_mut(), &mut threads, |probe, ()| layer.sum_sparsely(probe, tiles));
            } else {
                self.sum_densely(
                    &mut Vec::from_iter(&mut *probes),
                    (&mut inputs, stride),
                    first_low,
                    tiles,
                    pool,
                );
            }
            // Asynchronous sweeps keep their own sums, so one thread can settle each pattern while it is in the cache.
            let is_parallel = presentation.readout.update == Update::Parallel;
            for probes in probes.chunks_mut(if is_parallel || pool.size() > 1 { BLOCK } else { 1 }) {
                let mut unsettled = Vec::from_iter(probes);
                for sweep in 0..presentation.readout.steps {
                    if sweep > 0 && is_parallel {
                        self.sum_densely(&mut unsettled, (&mut inputs, stride), later_low, tiles, pool);
                    }
                    let together = (SWEPT_WEIGHTS / simulation.network.size()).max(pool.size());
                    for probes in unsettled.chunks_mut(together) {
                        share(pool, probes.iter_mut(), &mut threads, |probe, ()| {
                            layer.sweep(probe, sweep, tiles)
                        });
                        progress.check()?;
                    }
                    unsettled.retain(|probe| !probe.is_settled);
                    if unsettled.is_empty() {
                        break;
                    }
                }
            }
            let (probes, needs) = (&*probes, measures.needs);
            share(pool, tiles.iter_mut(), &mut threads, |tile, ()| {
                at_any_width!(tile.width, score(tile, probes, needs, &scoring));
            });
            for (pair, sums) in (first as u32..).zip(&mut tiles[0].sums) {
                if set.unanswerable().binary_search(&pair).is_ok() {
                    sums.miss_target();
                }
            }
            measures.add_tss(tiles);
            measures.add_sums(tiles.iter().map(|tile| &tile.sums[..]), &scoring, Some((&mut row, first)));
            if row.wants_outputs() {
                measures.write_outputs(tiles, &mut row, first);
            }
            // Progress counts a trial for all the batch's replicas at once.
            progress.advance(if self.lane == 0 { probes.len() } else { 0 })?;
        }
        measures.finish(&scoring.counts, tiles, row.measures);
        Ok(())
    }

    /// Gives every probe its weighted sums, by one matrix product for each tile. `low` is given if every input is
    /// either that or 1.
    fn sum_densely<S: Simd>(
        self,
        probes: &mut [&mut Probe<S, T>],
        (inputs, stride): (&mut [T], usize),
        low: Option<f64>,
        tiles: &mut [Tile<S, T>],
        pool: &dyn ThreadPool,
    ) {
        let (simd, network, lanes) = (tiles[0].simd, &self.batch.conditions[0].network, Lanes::<S, T>::LEN);
        for (place, probe) in probes.iter().enumerate() {
            let row = &mut inputs[place * stride..];
            layer::store(simd, &probe.state[..network.inputs.div_ceil(lanes)], row);
            row[network.inputs] = T::one();
        }
        let (rows, count) = (Rows { values: &*inputs, stride }, probes.len());
        let bits = low
            .filter(|_| count >= LEAST_TABULATED)
            .map(|low| (tables::bits(simd, rows, count, network.fan_in()), low));
        let bits = bits.as_ref().map(|(bits, low)| (&bits[..], *low));
        share(pool, tiles.iter_mut(), &mut vec![(); pool.size()], |tile, ()| {
            at_any_width!(tile.width, forward(tile, (rows, bits), count, self.damaged));
        });
        for tile in tiles {
            for (probe, sums) in probes.iter_mut().zip(tile.outputs.chunks_exact(tile.width)) {
                probe.sums[tile.first / lanes..][..tile.width].copy_from_slice(sums);
            }
        }
    }
}

/// Leaves the weighted sums of `count` patterns in the tile's outputs.
fn forward<S: Simd, T: Real, const WIDTH: usize>(
    tile: &mut Tile<S, T>,
    (rows, bits): (Rows<T>, Option<(&[u32], f64)>),
    count: usize,
    damaged: bool,
) {
    tile.outputs.resize(count * WIDTH, Lanes::zero(tile.simd));
    let columns = if damaged { &tile.damaged } else { &tile.weights };
    let (columns, nets) = (columns.as_chunks::<WIDTH>().0, tile.outputs.as_chunks_mut().0);
    match bits {
        Some(bits) => tables::forward(tile.simd, columns, bits, nets),
        None => products::forward(tile.simd, columns, rows, nets),
    }
}

/// Leaves the tile's part of the answers, and of their sums, where the measures look for them.
#[inline(never)]
fn score<S: Simd, T: Real, const WIDTH: usize>(
    tile: &mut Tile<S, T>,
    probes: &[Probe<S, T>],
    needs: Needs,
    scoring: &Scoring<S, T>,
) {
    let (simd, first) = (tile.simd, tile.first / Lanes::<S, T>::LEN);
    tile.sums.resize(probes.len(), TrialSums::none());
    tile.outputs.clear();
    vectorized!(simd, {
        tile.tss = Lanes::zero(simd);
        for (trial, probe) in probes.iter().enumerate() {
            let targets = tile.masked(Lanes::<S, T, WIDTH>::bundle(&probe.targets[first..]));
            let outputs = tile.masked(Lanes::bundle(&probe.outputs[first..]));
            let judged =
                if scoring.response.is_curved() { Lanes::bundle(&probe.nets[first..]) } else { outputs };
            let answer = [targets, Lanes::bundle(&probe.clean_targets[first..]), outputs, judged];
            tile.sums[trial] = tile.trial_sums(answer, needs, true, scoring);
            tile.tss += (targets - outputs).dot(targets - outputs).wide();
            tile.outputs.extend(&probe.outputs[first..first + WIDTH]);
        }
    });
}
