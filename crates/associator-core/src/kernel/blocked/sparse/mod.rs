//! The kernel for sparse inputs, which it takes as events. A cue's weights to a tile's outputs are contiguous, so an event sums and changes one
//! short run of vectors for each of its cues. Each tile goes through a whole chunk of events while it is in cache.

mod binary;
mod chunk;
mod hits;
mod pass;
mod vectors;

use std::sync::{Condvar, Mutex};

use binary::BinaryWeights;
use chunk::Chunk;
use pass::{EventPass, Scratch, TileChunk};

use super::measures::Measures;
use super::readout::ReadoutTest;
use super::scales::TrialScales;
use super::storage::{self, Harm};
use super::sums::TrialSums;
use super::tile::Tile;
use crate::control::{Archive, Cancelled, Progress, ThreadPool, persist, share};
use crate::kernel::general::WeightChange;
use crate::kernel::scoring::Scoring;
use crate::kernel::units::Rates;
use crate::kernel::{Kernel, Training, Which};
use crate::model::{Measure, Needs, Pass, Readout, Requirement, Rounding, Simulation};
use crate::records::TestRow;
use crate::simd::{LaneSet, Lanes, Real, Simd, vectorized};
use crate::trials::{Batch, TrialOrder};

/// The most events in a chunk: with nothing kept of each, with its sums, and with its outputs.
const CHUNK_EVENTS: [usize; 3] = [1 << 18, 1 << 15, 1 << 10];
/// Tiles for each thread between chances to cancel.
const TILES_IN_A_ROUND: usize = 32;

pub(in crate::kernel) fn buffer_bytes(simulation: &Simulation) -> f64 {
    let longest = simulation.sets.iter().map(|set| set.trials().max(set.count())).max().unwrap_or(0);
    let active = simulation.sets.iter().filter_map(|set| set.sparse_code()).flatten().max().unwrap_or(0);
    let binary_weights = if active > 0 { simulation.network.size() / 8 } else { 0 };
    (4 * longest + (200 + 20 * active) * longest.min(CHUNK_EVENTS[0]) + binary_weights) as f64
}

/// A phase's order, and its general change if it needs one.
type PhaseState<S, T> = (TrialOrder, Option<WeightChange<S, T, T>>);

pub(in crate::kernel) struct Sparse<'a, S: Simd, T: Real> {
    simd: S,
    simulation: &'a Simulation,
    pool: &'a dyn ThreadPool,
    tiles: Vec<Tile<S, T>>,
    scratches: Vec<Scratch<S, T>>,
    /// The weights as bits, while they are kept so, and whether the tiles then have a copy that is up to date.
    binary: Option<BinaryWeights>,
    has_copy: bool,
    chunk: Chunk,
    scales: TrialScales<T>,
    /// `[event of the chunk]`, over the tiles so far.
    sums: Vec<TrialSums<T>>,
    measures: Measures<'a, S>,
    phase: usize,
    training: Option<PhaseState<S, T>>,
    /// Where the tiles came from and go back to, if they outlive the kernel.
    home: Option<&'a mut Vec<Tile<S, T>>>,
}

impl<'a, S: Simd, T: Real> Sparse<'a, S, T> {
    pub fn new(
        simd: S,
        simulation: &'a Simulation,
        measures: &'a [Measure],
        pool: &'a dyn ThreadPool,
    ) -> Self {
        Self::with_home(simd, simulation, measures, pool, None)
    }

    /// The same, going on from the tiles in `home` if it is given any.
    pub(super) fn with_home(
        simd: S,
        simulation: &'a Simulation,
        measures: &'a [Measure],
        pool: &'a dyn ThreadPool,
        mut home: Option<&'a mut Vec<Tile<S, T>>>,
    ) -> Self {
        let outputs = simulation.network.outputs;
        let tiles =
            home.as_deref_mut().map_or_else(|| storage::tiles(simd, outputs, pass::WIDEST), std::mem::take);
        Self {
            scratches: (0..pool.size().min(tiles.len())).map(|_| Scratch::new(simd)).collect(),
            chunk: Chunk::new(simulation.network, tiles[0].width.next_power_of_two() * Lanes::<S, T>::LEN),
            home,
            binary: None,
            has_copy: false,
            scales: TrialScales::new(),
            sums: Vec::new(),
            measures: Measures::new(simd, measures, outputs),
            phase: 0,
            training: None,
            simd,
            simulation,
            pool,
            tiles,
        }
    }

    fn each_tile(&mut self, work: impl Fn(&mut Tile<S, T>) + Sync) {
        share(self.pool, self.tiles.iter_mut(), &mut self.scratches, |tile, _| work(tile));
    }

    /// Gives the tiles the weights, if they are kept as bits.
    fn need_weights(&mut self, progress: &mut Progress) -> Result<(), Cancelled> {
        let Some(binary) = self.binary.as_ref().filter(|_| !self.has_copy) else { return Ok(()) };
        for tiles in self.tiles.chunks_mut(TILES_IN_A_ROUND * self.scratches.len()) {
            share(self.pool, tiles.iter_mut(), &mut self.scratches, |tile, _| {
                binary.expand(tile, &self.simulation.network)
            });
            progress.check()?;
        }
        self.has_copy = true;
        Ok(())
    }

    /// Gives the stored weights their true worth, after decay.
    fn reset_worth(&mut self) {
        let network = &self.simulation.network;
        if let Some(worth) = self.scales.reset() {
            self.each_tile(|tile| {
                tile.scale_weights(worth);
                tile.constrain(network);
            });
        }
    }

    /// How a phase changes the weights, unless adding its steps and scaling their worth is all.
    fn general_change(&self, phase: usize) -> Option<WeightChange<S, T, T>> {
        let requirements = self.simulation.requirements_in(phase);
        requirements.unmet(crate::kernel::general::allows_blocks)?;
        let mut change = WeightChange::new(self.simd, &[self.simulation], phase, LaneSet::MAX);
        // Where every weight decays and stays in range by that, the cues that are absent need not be visited.
        let has_fixed = self.simulation.mask().is_some_and(|mask| mask.has_fixed());
        if self.simulation.network.allows_zero() && !requirements.has(Requirement::FastDecay) && !has_fixed {
            change.retention = None;
        }
        Some(change)
    }

    /// Takes the next chunk of `order` through every tile, and adds up its measures. A test gives its row.
    /// Returns whether that ended the test or the recording interval.
    fn run_chunk(
        &mut self,
        pass: &EventPass<S, T>,
        order: &mut TrialOrder,
        batch: &Batch<T>,
        test: Option<&mut TestRow<T>>,
        progress: &mut Progress,
    ) -> Result<bool, Cancelled> {
        let (set, learning) =
            (self.simulation.set(pass.presentation), &self.simulation.phases[self.phase].learning);
        let events = batch.sets[pass.presentation.set].events(set).expect("the set is kept as lists");
        if let Some(binary) = self.binary.as_mut().filter(|_| !pass.is_test) {
            let left = order.left();
            let pairs = order.take(set, CHUNK_EVENTS[1]);
            binary.learn(self.simd, events, pairs);
            self.has_copy = false;
            return progress.advance(pairs.len()).map(|()| pairs.len() == left);
        }
        let decays_by_worth =
            pass.learning.is_some() && pass.change.is_none_or(|change| change.retention.is_none());
        let retention = if decays_by_worth { learning.retention() } else { 1.0 };
        let most = CHUNK_EVENTS[if pass.keep_outputs { 2 } else { usize::from(pass.keep_sums) }];
        let (first, left) = (order.next_trial(), order.peek(set));
        let count = self
            .chunk
            .fill(events, &left[..left.len().min(most).min(TrialScales::<T>::most_trials(retention))]);
        if pass.learning.is_some() {
            if let Some(factor) = self.scales.renormalise() {
                self.each_tile(|tile| tile.scale_weights(factor));
            }
            let bias = f64::from(self.simulation.network.bias);
            self.scales.prepare(learning, retention, first, count, |trial| {
                events.square(left[trial] as usize) + bias
            });
        } else {
            self.scales.rest();
        }
        self.take_through_tiles(pass, progress)?;
        for (sums, event) in self.sums.iter_mut().zip(left) {
            if events.unanswerable.binary_search(event).is_ok() {
                sums.miss_target();
            }
        }
        let mut test = test.map(|row| (row, first as usize));
        self.measures.add_tss(&self.tiles);
        self.measures.add_sums(
            std::iter::once(&self.sums[..]),
            pass.scoring,
            test.as_mut().map(|(row, before)| (&mut **row, *before)),
        );
        if let Some((row, before)) = test.filter(|_| pass.keep_outputs) {
            self.measures.write_outputs(&self.tiles, row, before);
        }
        let is_last = count == left.len();
        order.skip(count);
        Ok(is_last)
    }

    fn take_through_tiles(
        &mut self,
        pass: &EventPass<S, T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (chunk, scales, count) = (&self.chunk, &self.scales, self.chunk.cues.count());
        self.sums.clear();
        self.sums.resize(if pass.keep_sums { count } else { 0 }, TrialSums::none());
        let (all, mut reported) = (self.tiles.len(), 0);
        // The next tile whose sums are due. They are added in order, so that threads change no bit.
        let (due, turn) = (Mutex::new((0, &mut self.sums)), Condvar::new());
        let size = TILES_IN_A_ROUND * self.scratches.len();
        for (round, tiles) in self.tiles.chunks_mut(size).enumerate() {
            share(self.pool, (round * size..).zip(tiles), &mut self.scratches, |(index, tile), scratch| {
                pass.take(tile, TileChunk { chunk, scales, index }, scratch);
                if pass.keep_sums {
                    let locked = due.lock().and_then(|due| turn.wait_while(due, |(next, _)| *next != index));
                    let (next, sums) = &mut *locked.expect("no job has panicked");
                    scratch.add_sums_to(sums);
                    *next += 1;
                    turn.notify_all();
                }
            });
            let share = count * all.min((round + 1) * size) / all;
            progress.advance(share - std::mem::replace(&mut reported, share))?;
            if all > size {
                progress.check()?;
            }
        }
        Ok(())
    }
}

impl<S: Simd, T: Real> Drop for Sparse<'_, S, T> {
    fn drop(&mut self) {
        if let Some(home) = self.home.take() {
            self.reset_worth();
            *home = std::mem::take(&mut self.tiles);
        }
    }
}

impl<S: Simd, T: Real> Kernel<T> for Sparse<'_, S, T> {
    fn start(&mut self, batch: &Batch<T>) {
        let simulation = self.simulation;
        (self.phase, self.scales.worth) = (0, 1.0);
        self.measures.clear(&mut self.tiles);
        (self.binary, self.has_copy) = (BinaryWeights::new(simulation), false);
        if self.binary.is_none() && self.home.is_none() {
            self.each_tile(|tile| tile.start(simulation, batch));
        }
    }

    fn damage(&mut self, phase: usize, batch: &Batch<T>) {
        self.reset_worth();
        Harm::of(self.simulation, Pass::Phase(phase), batch.keys[0], 1.0).apply(self.pool, &mut self.tiles);
    }

    fn begin_phase(&mut self, phase: usize, batch: &Batch<T>) {
        let (simulation, pass, replica) = (self.simulation, Pass::Phase(phase), batch.keys[0]);
        if simulation.phases[phase].epochs > 0 {
            self.reset_worth();
        }
        self.each_tile(|tile| tile.list_links(simulation.mask()));
        self.phase = phase;
        self.training = Some((TrialOrder::new(simulation, pass, replica), self.general_change(phase)));
        self.tiles
            .iter_mut()
            .for_each(|tile| tile.restart(simulation, pass, simulation.phases[phase].key, replica));
    }

    fn train(
        &mut self,
        training: Training<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (simd, simulation, index) = (self.simd, self.simulation, self.phase);
        let (phase, measured) = (&simulation.phases[index], !training.measures.is_empty());
        let keep_outputs = !training.outputs.is_empty();
        if measured || keep_outputs {
            self.need_weights(progress)?;
            self.binary = None;
        }
        let (mut order, change) = self.training.take().expect("a phase has begun");
        let rates = vectorized!(simd, Rates::new(simd, &[simulation], index, 1.0));
        let needs = if measured { self.measures.needs } else { Needs::default() };
        let mut rows = training.measures.chunks_exact_mut(self.measures.list.len().max(1));
        'epochs: for _ in 0..training.epochs {
            let scoring = Scoring::new(
                simd,
                &[simulation],
                Pass::Phase(index),
                order.interval_length(),
                training.rounding,
            );
            let pass = EventPass {
                presentation: &phase.presentation,
                scoring: &scoring,
                learning: (training.stopping.learning != 0).then_some(rates),
                change: change.as_ref(),
                answers: measured || keep_outputs || phase.needs_outputs(),
                is_test: false,
                damaged: false,
                keep_sums: needs.outputs(),
                keep_outputs,
                needs,
            };
            loop {
                if progress.is_save_due() {
                    break 'epochs;
                }
                let first = order.next_trial() as usize;
                let is_last = self.run_chunk(&pass, &mut order, batch, None, progress)?;
                if keep_outputs {
                    self.measures.copy_outputs(&self.tiles, training.outputs, first);
                }
                if is_last {
                    break;
                }
            }
            let tss = self.measures.finish(&scoring.counts, &mut self.tiles, rows.next().unwrap_or_default());
            if training.stopping.end_epoch(tss) {
                break;
            }
        }
        self.training = Some((order, change));
        Ok(())
    }

    fn test(
        &mut self,
        test: usize,
        epoch: u64,
        rounding: &[Rounding],
        mut row: TestRow<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (simulation, needs, replica) = (self.simulation, self.measures.needs, batch.keys[0]);
        let test = Pass::Test { test, phase: self.phase };
        let (place, damage, presentation) = simulation.pass(test);
        let (set, damaged) = (simulation.set(presentation), damage.is_any());
        let is_plain = presentation.readout == Readout::PLAIN && presentation.noise.input == 0.0;
        let worth = self.scales.rest();
        if damaged {
            self.need_weights(progress)?;
            Harm::of(simulation, test, replica, worth).apply(self.pool, &mut self.tiles);
        }
        let Some(events) = batch.sets[presentation.set].only_lists(set).filter(|_| is_plain) else {
            self.need_weights(progress)?;
            let test = ReadoutTest { pass: test, epoch, rounding, batch, lane: 0, worth, damaged };
            return test.run(&mut self.tiles, &mut self.measures, row, self.pool, progress);
        };
        self.tiles.iter_mut().for_each(|tile| tile.restart(simulation, test, place.and(epoch), replica));
        let mut order = TrialOrder::new(simulation, test, replica);
        let scoring = Scoring::new(self.simd, &[simulation], test, order.left(), rounding);
        if let Some(weights) = self.binary.as_ref().filter(|binary| {
            !row.wants_outputs()
                && !damaged
                && presentation.noise.target == 0.0
                && binary.can_answer(set, presentation)
        }) {
            let measures = (&mut self.measures, &mut self.tiles[..]);
            return weights.test(events, &scoring, measures, row, self.pool, progress);
        }
        self.need_weights(progress)?;
        let pass = EventPass {
            scoring: &scoring,
            learning: None,
            change: None,
            answers: true,
            is_test: true,
            damaged,
            keep_sums: needs.outputs() || !row.patterns.is_empty(),
            keep_outputs: row.wants_outputs(),
            presentation,
            needs,
        };
        while !self.run_chunk(&pass, &mut order, batch, Some(&mut row), progress)? {}
        self.measures.finish(&scoring.counts, &mut self.tiles, row.measures);
        Ok(())
    }

    fn settle_weights(&mut self, _: &Batch<T>, progress: &mut Progress) -> Result<(), Cancelled> {
        self.need_weights(progress)
    }

    fn write_weights(&mut self, weight: &(dyn Fn(usize, usize, usize) -> f64 + Sync)) {
        self.reset_worth();
        self.each_tile(|tile| tile.replace_weights(|output, input, _| weight(0, output, input)));
    }

    fn read_weights(&mut self, which: Which, first: usize, (weights, biases): (&mut [T], &mut [T])) {
        let network = &self.simulation.network;
        storage::read_out(self.pool, &mut self.tiles, (first, network.inputs), which, (weights, biases));
        storage::rescale((weights, biases), self.scales.worth, network.weight_range);
    }

    fn read_weight(&mut self, output: usize, input: usize, lanes: &mut [T]) {
        lanes[0] = Tile::weight_among(&self.tiles, output, input);
        storage::rescale((lanes, &mut []), self.scales.worth, self.simulation.network.weight_range);
    }

    fn lanes_with_weights_below(
        &mut self,
        limit: T,
        _: &Batch<T>,
        _: &mut Progress,
    ) -> Result<LaneSet, Cancelled> {
        if let Some(binary) = &self.binary {
            return Ok((T::of(binary.bound) < limit).into());
        }
        let limit = limit / T::of(self.scales.worth);
        Ok(self.tiles.iter().all(|tile| tile.all_below(&tile.weights, limit)).into())
    }

    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        let mut is_binary = self.binary.is_some();
        persist!(archive, is_binary)?;
        if self.binary.take_if(|_| !is_binary).is_some() {
            self.tiles.iter_mut().for_each(|tile| tile.clear_weights(&self.simulation.network));
        }
        match &mut self.binary {
            Some(binary) => persist!(archive, *binary)?,
            None => self.tiles.iter_mut().try_for_each(|tile| tile.persist(archive))?,
        }
        let (order, _) = self.training.as_mut().expect("a phase has begun");
        persist!(archive, self.scales.worth, self.measures.totals, *order)
    }
}
