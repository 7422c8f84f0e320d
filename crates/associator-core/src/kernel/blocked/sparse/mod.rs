//! The kernel for events. A cue's weights to a tile's outputs are contiguous, so an event sums and changes one
//! short run of vectors for each of its cues. Each tile goes through a whole chunk of events while it is in cache.

mod chunk;
mod pass;

use std::sync::{Condvar, Mutex};

use chunk::Chunk;
use pass::{Pass, Scratch};

use super::measures::Measures;
use super::storage;
use super::sums::TrialSums;
use super::tile::Tile;
use crate::control::{Cancelled, Progress};
use crate::control::{ThreadPool, share};
use crate::kernel::measures::Scoring;
use crate::kernel::{Kernel, Training, Which};
use crate::model::{Measure, Needs};
use crate::model::{Rounding, Rule, Simulation};
use crate::random::Key;
use crate::records::TestRow;
use crate::simd::{LaneSet, Lanes, Real, Simd};
use crate::trials::Batch;
use crate::trials::TrialOrder;

/// The most events in a chunk: with nothing kept of each, with its sums, and with its outputs.
const CHUNK_EVENTS: [usize; 3] = [1 << 18, 1 << 15, 1 << 10];
/// Tiles for each thread between chances to cancel.
const TILES_IN_A_ROUND: usize = 32;

pub(in crate::kernel) fn buffer_bytes(simulation: &Simulation) -> f64 {
    let longest = simulation.sets.iter().map(|set| set.trials()).max().unwrap_or(0);
    4.0 * longest as f64 + 200.0 * longest.min(CHUNK_EVENTS[0]) as f64
}

pub(in crate::kernel) struct Sparse<'a, S: Simd, T: Real> {
    simulation: &'a Simulation,
    pool: &'a dyn ThreadPool,
    tiles: Vec<Tile<S, T>>,
    scratches: Vec<Scratch<S, T>>,
    chunk: Chunk,
    /// `[event of the chunk]`, over the tiles so far.
    sums: Vec<TrialSums<T>>,
    measures: Measures<'a, S>,
    phase: usize,
    intervals: Option<TrialOrder>,
}

impl<'a, S: Simd, T: Real> Sparse<'a, S, T> {
    pub fn new(
        simd: S,
        simulation: &'a Simulation,
        measures: &'a [Measure],
        pool: &'a dyn ThreadPool,
    ) -> Self {
        let (outputs, span) = (simulation.network.outputs, pass::widest::<T>() * Lanes::<S, T>::LEN);
        let tiles: Vec<_> = (0..outputs)
            .step_by(span)
            .map(|first| Tile::new(simd, first, span.min(outputs - first)))
            .collect();
        Self {
            scratches: (0..pool.size().min(tiles.len())).map(|_| Scratch::new(simd)).collect(),
            chunk: Chunk::new(simulation.network, span),
            sums: Vec::new(),
            measures: Measures::new(simd, measures, outputs),
            phase: 0,
            intervals: None,
            simulation,
            pool,
            tiles,
        }
    }

    /// Takes `events` through every tile, and adds up their measures.
    fn run(
        &mut self,
        pass: &Pass<T>,
        events: &[u32],
        mut test: Option<&mut TestRow<T>>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let set = self.simulation.set(pass.presentation).events().expect("the sets are events");
        let (most, mut done) =
            (CHUNK_EVENTS[if pass.keep_outputs { 2 } else { usize::from(pass.keep_sums) }], 0);
        while done < events.len() {
            let count = self.chunk.fill(set, &events[done..events.len().min(done + most)]);
            self.sums.clear();
            self.sums.resize(if pass.keep_sums { count } else { 0 }, TrialSums::none());
            let (chunk, all, mut reported) = (&self.chunk, self.tiles.len(), 0);
            // The next tile whose sums are due. They are added in order, so that threads change no bit.
            let (due, turn) = (Mutex::new((0, &mut self.sums)), Condvar::new());
            let size = TILES_IN_A_ROUND * self.scratches.len();
            for (round, tiles) in self.tiles.chunks_mut(size).enumerate() {
                share(
                    self.pool,
                    (round * size..).zip(tiles),
                    &mut self.scratches,
                    |(index, tile), scratch| {
                        pass.take(tile, chunk, index, scratch);
                        if pass.keep_sums {
                            let locked =
                                due.lock().and_then(|due| turn.wait_while(due, |(next, _)| *next != index));
                            let (next, sums) = &mut *locked.expect("no job has panicked");
                            scratch.add_sums_to(sums);
                            *next += 1;
                            turn.notify_all();
                        }
                    },
                );
                let share = count * all.min((round + 1) * size) / all;
                progress.advance(share - std::mem::replace(&mut reported, share))?;
                if all > size {
                    progress.check()?;
                }
            }
            for (sums, event) in self.sums.iter_mut().zip(&events[done..]) {
                if set.unanswerable.binary_search(event).is_ok() {
                    sums.miss_target();
                }
            }
            self.measures.add_tss(&self.tiles);
            self.measures.add_sums(
                std::iter::once(&self.sums[..]),
                pass.scoring,
                test.as_deref_mut().map(|row| (row, done)),
            );
            if let Some(row) = test.as_deref_mut().filter(|_| pass.keep_outputs) {
                self.measures.write_outputs(&self.tiles, row, done);
            }
            done += count;
        }
        Ok(())
    }
}

impl<S: Simd, T: Real> Kernel<T> for Sparse<'_, S, T> {
    fn start(&mut self, batch: &Batch<T>) {
        let simulation = self.simulation;
        share(self.pool, self.tiles.iter_mut(), &mut self.scratches, |tile, _| {
            tile.start_weights(simulation, batch)
        });
    }

    fn begin_phase(&mut self, phase: usize, batch: &Batch<T>) {
        let (settings, replica) = (&self.simulation.phases[phase], batch.keys[0]);
        (self.phase, self.intervals) = (phase, Some(TrialOrder::new(settings.key, replica)));
        self.tiles
            .iter_mut()
            .for_each(|tile| tile.reseed(false, &settings.presentation, settings.key, replica));
    }

    fn train(
        &mut self,
        training: Training<T>,
        _: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (simulation, measured) = (self.simulation, !training.measures.is_empty());
        let (phase, mut intervals) =
            (&simulation.phases[self.phase], self.intervals.take().expect("a phase has begun"));
        let needs = if measured { self.measures.needs } else { Needs::default() };
        let mut rows = training.measures.chunks_exact_mut(self.measures.list.len().max(1));
        for _ in 0..training.epochs {
            let events = intervals.next(simulation, phase);
            let scoring = Scoring::new(simulation, &phase.presentation, events.len(), training.rounding);
            let rates = [phase.lrate, phase.absent_lrate].map(|lrate| lrate / simulation.weight_scale);
            let pass = Pass {
                presentation: &phase.presentation,
                scoring: &scoring,
                learning: (training.stopping.learning != 0).then_some((phase.rule, rates)),
                answers: measured || phase.needs_outputs(),
                is_test: false,
                keep_sums: needs.outputs(),
                keep_outputs: false,
                needs,
            };
            self.run(&pass, events, None, progress)?;
            let tss = self.measures.finish(&scoring.counts, &mut self.tiles, rows.next().unwrap_or_default());
            if training.stopping.end_epoch(
                (tss < phase.ecrit).into(),
                (T::of(tss).is_finite() || phase.rule == Rule::Hebb).into(),
            ) {
                break;
            }
        }
        self.intervals = Some(intervals);
        Ok(())
    }

    fn test(
        &mut self,
        test: usize,
        epoch: u64,
        rounding: Rounding,
        mut row: TestRow<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (test, needs) = (&self.simulation.tests[test], self.measures.needs);
        let (presentation, place): (_, Key) = (&test.presentation, test.key.and(epoch));
        self.tiles.iter_mut().for_each(|tile| tile.reseed(true, presentation, place, batch.keys[0]));
        let events: Vec<u32> = (0..self.simulation.set(presentation).count() as u32).collect();
        let scoring = Scoring::new(self.simulation, presentation, events.len(), rounding);
        let pass = Pass {
            scoring: &scoring,
            learning: None,
            answers: true,
            is_test: true,
            keep_sums: needs.outputs() || !row.patterns.is_empty(),
            keep_outputs: !row.outputs.is_empty(),
            presentation,
            needs,
        };
        self.run(&pass, &events, Some(&mut row), progress)?;
        self.measures.finish(&scoring.counts, &mut self.tiles, row.measures);
        Ok(())
    }

    fn read_weights(&mut self, which: Which, into: (&mut [T], &mut [T])) {
        storage::read_out(self.pool, &mut self.tiles, self.simulation.network.inputs, which, into);
    }

    fn weight(&self, output: usize, input: usize) -> T {
        let (tile, lanes) = (&self.tiles[output / self.tiles[0].units], Lanes::<S, T>::LEN);
        tile.weights[input * tile.width + (output - tile.first) / lanes].lane(output % lanes)
    }

    fn lanes_with_weights_below(
        &mut self,
        limit: T,
        _: &Batch<T>,
        _: &mut Progress,
    ) -> Result<LaneSet, Cancelled> {
        Ok(self.tiles.iter().all(|tile| tile.all_below(&tile.weights, limit)).into())
    }
}
