//! Prepares trials a chunk at a time: each lane's pair, its noise, and stochastic units' thresholds.
//!
//! None of this depends on the weights, so it runs in tight loops of its own, ahead of the learning.

mod order;
mod pairs;

use std::ops::{Add, Range};

use fearless_simd::prelude::*;

use super::{Batch, Draws};
use crate::control::{Archive, Persist, persist};
use crate::model::{Activation, Network, Order, Pass, Presentation, Simulation};
use crate::patterns::Shelf;
use crate::random::{Grid, Key, LaneGrid};
use crate::simd::{Lanes, MAX_LANES, Real, Simd, Words, vectorized};
use order::LaneOrder;
use pairs::Pairs;

/// A chunk of about this size stays in the level-1 cache, with its clean copy and a small net's weights.
const CHUNK_BYTES: usize = 18 << 10;
/// The fewest trials that repay loading and storing the generators.
const LEAST_CHUNK: usize = 16;
/// A sequential epoch up to this size is laid out in lanes once, and replayed.
const REPLAY_BYTES: usize = 256 << 10;
/// Room for this many rows is left untouched after each buffer. Draws go down the columns, so the CPU prefetches
/// past the end, where it could take cache lines from another thread and halve the speed of both.
const GUARD_ROWS: usize = 64;

/// The most trials in a chunk, given the bytes of one. It is even.
pub(crate) fn chunk_trials(row_bytes: usize) -> usize {
    (CHUNK_BYTES / row_bytes).max(LEAST_CHUNK) & !1
}

/// About the most memory that one [`TrialBuffer`] takes.
pub(crate) fn memory(row_bytes: usize, trials: usize, lanes: usize) -> f64 {
    (3 * chunk_trials(row_bytes) + 4) as f64 * row_bytes as f64
        + REPLAY_BYTES as f64
        + 4.0 * trials as f64 * (2 * lanes + 1) as f64
        + trials as f64 * (row_bytes / 32 + 4 * lanes) as f64
}

/// The value of an input unit: one for each lane, or one for all.
pub(crate) trait Input<S: Simd, T: Real>: Copy + Add<Output = Self> {
    /// How many take the room of a vector.
    const PER_VECTOR: usize;
    fn blank(simd: S) -> Self;
    fn spread(self, simd: S) -> Lanes<S, T>;
    /// The values of the output units that the vector numbered `vector` holds, given one value for each unit.
    fn of_units(simd: S, values: &[T], vector: usize) -> Lanes<S, T>;
    /// An input with the values of `lanes`, which are all the same if it can hold only one.
    fn from_lanes(lanes: Lanes<S, T>) -> Self;
}

impl<S: Simd, T: Real> Input<S, T> for Lanes<S, T> {
    const PER_VECTOR: usize = 1;

    #[inline(always)]
    fn blank(simd: S) -> Self {
        Self::zero(simd)
    }

    #[inline(always)]
    fn spread(self, _: S) -> Self {
        self
    }

    #[inline(always)]
    fn of_units(simd: S, values: &[T], vector: usize) -> Self {
        Self::splat(simd, values[vector])
    }

    #[inline(always)]
    fn from_lanes(lanes: Self) -> Self {
        lanes
    }
}

impl<S: Simd, T: Real> Input<S, T> for T {
    const PER_VECTOR: usize = Lanes::<S, T>::LEN;

    #[inline(always)]
    fn blank(_: S) -> Self {
        T::zero()
    }

    #[inline(always)]
    fn spread(self, simd: S) -> Lanes<S, T> {
        Lanes::splat(simd, self)
    }

    #[inline(always)]
    fn of_units(simd: S, values: &[T], vector: usize) -> Lanes<S, T> {
        Lanes::load(simd, &values[vector * Lanes::<S, T>::LEN..])
    }

    #[inline(always)]
    fn from_lanes(lanes: Lanes<S, T>) -> Self {
        lanes.lane(0)
    }
}

/// Consecutive trials of one epoch: an even number, unless they end it.
/// Each slice has one row of `width` vectors for each trial, of which only the named part counts.
#[derive(Clone, Copy)]
pub(crate) struct Trials<'a, S: Simd, T: Real, I = Lanes<S, T>> {
    pub count: usize,
    pub width: usize,
    /// How far on the same trials of the next epoch are; 0 if they are the same rows.
    pub stride: usize,
    /// At the start of the rows, with the bias unit.
    pub inputs: &'a [I],
    /// At the end of the rows.
    pub targets: &'a [Lanes<S, T>],
    pub clean_targets: &'a [Lanes<S, T>],
    /// In the places of the targets, for stochastic units.
    pub thresholds: &'a [Lanes<S, T>],
}

impl<'a, S: Simd, T: Real, I: Input<S, T>> Trials<'a, S, T, I> {
    /// The trials that come `epochs` epochs later.
    #[inline(always)]
    pub fn repeat(&self, epochs: usize) -> Self {
        let later = |rows: &'a [Lanes<S, T>]| rows.get(epochs * self.stride..).unwrap_or_default();
        Self {
            inputs: self.inputs.get(epochs * self.stride * I::PER_VECTOR..).unwrap_or_default(),
            targets: later(self.targets),
            clean_targets: later(self.clean_targets),
            thresholds: later(self.thresholds),
            ..*self
        }
    }

    /// One trial's noisy and clean targets.
    #[inline(always)]
    pub fn targets_of(&self, trial: usize, outputs: usize) -> [&'a [Lanes<S, T>]; 2] {
        let end = (trial + 1) * self.width;
        [&self.targets[end - outputs..end], &self.clean_targets[end - outputs..end]]
    }
}

/// Trials are prepared in *rounds* of whole epochs: as many as fit in a chunk, or else one.
pub(crate) struct TrialBuffer<S: Simd, T: Real> {
    simd: S,
    pass: Pass,
    /// The index of the set.
    set: usize,
    network: Network,
    width: usize,
    /// Trials in an epoch, in a round, and at most in a chunk.
    epoch: usize,
    round: usize,
    capacity: usize,
    order: LaneOrder<S>,
    pairs: Pairs<S, T>,
    /// `[trial]` of the round.
    slots: Vec<Words<S>>,
    /// `[trial][unit]`: of the round if it is replayed, and otherwise of the chunk.
    clean: Vec<Lanes<S, T>>,
    replayed: bool,
    /// The batch whose pairs are being replayed.
    replaying: Option<u64>,
    /// What other batches replay, if each replica has given pairs of its own.
    shelf: Option<Shelf<Vec<Lanes<S, T>>>>,
    noisy: Vec<Lanes<S, T>>,
    thresholds: Vec<Lanes<S, T>>,
    draws: Draws<S, T>,
    /// The trials of the round in this chunk.
    chunk: Range<usize>,
    /// Trials of the chunk handed out.
    used: usize,
}

impl<S: Simd, T: Real> TrialBuffer<S, T> {
    /// A buffer for the trials of a phase or a test.
    pub fn new(simd: S, simulation: &Simulation, pass: Pass) -> Self {
        let presentation: &Presentation = simulation.pass(pass).2;
        let set = simulation.set(presentation);
        // The pair of each trial in a sequential epoch.
        let (listed, order, epochs): (Vec<u32>, _, _) = match pass {
            Pass::Phase(phase) => {
                (set.trial_pairs().collect(), simulation.phases[phase].order, simulation.phases[phase].epochs)
            }
            Pass::Test { .. } => ((0..set.count() as u32).collect(), Order::Sequential, 1),
        };
        // Nothing can be prepared beyond an epoch of fresh pairs.
        let epochs = if set.is_fresh() { 1 } else { epochs };
        let network = simulation.network;
        let (epoch, bounds) = if matches!(pass, Pass::Phase(_)) {
            (set.trials(), set.draw_bounds())
        } else {
            (set.count(), &[][..])
        };
        let width = network.fan_in() + network.outputs;
        let row_bytes = width * size_of::<Lanes<S, T>>();
        // Rounds divide the run evenly, so that little is prepared beyond its end.
        let rounds = epochs.max(1).div_ceil((chunk_trials(row_bytes) / epoch).max(1) as u64);
        let round = epochs.max(1).div_ceil(rounds) as usize * epoch;
        let capacity = chunk_trials(row_bytes).min(round);
        let replayed = order == Order::Sequential && epoch * row_bytes <= REPLAY_BYTES && !set.is_fresh();
        let buffer = |wanted: bool, size: usize| {
            let mut values = Vec::new();
            if wanted {
                values.reserve_exact(size + GUARD_ROWS * width);
                values.resize(size, Lanes::of(simd, 1.0));
            }
            values
        };
        Self {
            order: LaneOrder::new(simd, order, epoch, bounds),
            pairs: Pairs::new(
                set,
                network.fan_in(),
                listed,
                order == Order::Sequential,
                replayed || epochs <= 1,
            ),
            slots: vec![Words::<S>::splat(simd, 0); LaneOrder::<S>::room(round)],
            clean: buffer(true, if replayed { round } else { capacity } * width + MAX_LANES),
            replaying: None,
            shelf: set.longest_replica().map(|_| Shelf::new()),
            noisy: buffer(
                presentation.noise.input > 0.0 || presentation.noise.target > 0.0,
                capacity * width,
            ),
            thresholds: buffer(presentation.activation == Activation::Stochastic, capacity * width),
            draws: Draws::none(simd),
            chunk: 0..0,
            used: 0,
            simd,
            pass,
            set: presentation.set,
            network,
            width,
            epoch,
            round,
            capacity,
            replayed,
        }
    }

    #[inline(always)]
    fn has_draws(&self) -> bool {
        !(self.noisy.is_empty() && self.thresholds.is_empty())
    }

    /// Starts a run, which takes its draws from `place`.
    #[inline(always)]
    pub fn restart(&mut self, place: impl Fn() -> Key, batch: &Batch<T>) {
        (self.chunk, self.used) = (0..0, 0);
        if self.replaying != Some(batch.serial) || self.has_draws() {
            self.reseed(place(), batch);
        }
    }

    #[inline(never)]
    fn reseed(&mut self, place: Key, batch: &Batch<T>) {
        let simd = self.simd;
        vectorized!(simd, {
            self.order.restart(simd, place, &batch.keys);
            self.pairs.renew(simd, &batch.sets[self.set]);
        });
        self.draws.restart_across_replicas(&batch.conditions, self.pass, place, &batch.keys);
        if self.replayed {
            let (set, before) = (&batch.sets[self.set], self.replaying.replace(batch.serial));
            let (replicas, bytes) = (&batch.replicas[..batch.live], size_of_val(&self.clean[..]));
            let is_ready = match &mut self.shelf {
                Some(shelf) => shelf.exchange(replicas, &mut self.clean, bytes),
                None => before.is_some() && (set.replica_stride == 0 || before == self.replaying),
            };
            if !is_ready {
                self.order_round();
                self.pairs.fetch(simd, set, &self.slots[..self.round], &mut self.clean);
            }
        }
    }

    fn order_round(&mut self) {
        for first in (0..self.round).step_by(self.epoch) {
            self.order.draw_epoch(self.simd, &mut self.slots[first..]);
        }
    }

    /// Whether one chunk holds the whole run, the same every time.
    pub fn is_fixed(&self) -> bool {
        self.replayed && self.round <= self.capacity && !self.has_draws()
    }

    /// The trials of a trial buffer that [is fixed](Self::is_fixed).
    #[inline(always)]
    pub fn fixed_trials(&self) -> Trials<'_, S, T> {
        let rows = &self.clean[..];
        Trials {
            count: self.epoch,
            width: self.width,
            stride: 0,
            inputs: rows,
            targets: rows,
            clean_targets: rows,
            thresholds: &[],
        }
    }

    /// The next trials, and how many epochs of them are ready: at most `epochs`, and 1 for part of an epoch.
    #[inline(always)]
    pub fn next(&mut self, epochs: u64, batch: &Batch<T>) -> (Trials<'_, S, T>, usize) {
        if self.used == self.chunk.len() {
            self.prepare(batch);
        }
        let (first, width, count) = (self.used, self.width, self.chunk.len().min(self.epoch));
        let repeats = if epochs == 1 { 1 } else { ((self.chunk.len() - first) / count).min(epochs as usize) };
        self.used += repeats * count;
        let clean = &self.clean[(self.first_clean_row() + first) * width..];
        let noisy = self.noisy.get(first * width..).unwrap_or_default();
        let trials = Trials {
            count,
            width,
            stride: count * width,
            inputs: if self.draws.input_noise.columns() == 0 { clean } else { noisy },
            targets: if self.draws.target_noise.columns() == 0 { clean } else { noisy },
            clean_targets: clean,
            thresholds: self.thresholds.get(first * width..).unwrap_or_default(),
        };
        (trials, repeats)
    }

    #[inline(always)]
    fn first_clean_row(&self) -> usize {
        if self.replayed { self.chunk.start } else { 0 }
    }

    #[inline(always)]
    fn prepare(&mut self, batch: &Batch<T>) {
        let start = if self.chunk.end == self.round { 0 } else { self.chunk.end };
        (self.chunk, self.used) = (start..self.round.min(start + self.capacity), 0);
        if !self.replayed {
            if start == 0 {
                self.order_round();
            }
            self.pairs.fetch(
                self.simd,
                &batch.sets[self.set],
                &self.slots[self.chunk.clone()],
                &mut self.clean,
            );
        }
        if self.has_draws() {
            self.draw();
        }
    }

    #[inline(never)]
    fn draw(&mut self) {
        let Self { simd, network, width, .. } = *self;
        let (rows, clean) = (self.chunk.len(), &self.clean[self.first_clean_row() * width..]);
        vectorized!(simd, {
            for (source, first) in
                [(&mut self.draws.input_noise, 0), (&mut self.draws.target_noise, network.fan_in())]
            {
                if source.columns() > 0 {
                    source.draw(
                        simd,
                        rows,
                        NoisyGrid { clean: &clean[first..], noisy: &mut self.noisy[first..], width },
                    );
                }
            }
            if let Some(values) = self.thresholds.get_mut(network.fan_in()..) {
                self.draws.firing.draw(simd, rows, LaneGrid { values, stride: width });
            }
        });
    }
}

/// Trials that have been prepared are saved too, since the streams have already passed them.
impl<S: Simd, T: Real> Persist for TrialBuffer<S, T> {
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        self.slots.iter_mut().try_for_each(|slots| archive.values(slots.as_mut_slice()))?;
        persist!(archive, self.order, self.draws, self.clean[..], self.noisy[..], self.thresholds[..])?;
        persist!(archive, self.chunk.start, self.chunk.end, self.used)
    }
}

/// Adds draws to clean values.
struct NoisyGrid<'a, S: Simd, T: Real> {
    clean: &'a [Lanes<S, T>],
    noisy: &'a mut [Lanes<S, T>],
    width: usize,
}

impl<S: Simd, T: Real> Grid<S, T> for NoisyGrid<'_, S, T> {
    #[inline(always)]
    fn put<const N: usize>(
        &mut self,
        row: usize,
        column: usize,
        scale: Lanes<S, T, N>,
        draws: Lanes<S, T, N>,
    ) {
        let at = row * self.width + column;
        draws.mul_add(scale, Lanes::bundle(&self.clean[at..])).unbundle(&mut self.noisy[at..]);
    }
}
