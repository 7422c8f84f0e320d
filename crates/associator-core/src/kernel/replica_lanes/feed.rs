//! Prepares trials a chunk at a time: each lane's pair, its noise, and stochastic units' thresholds.
//!
//! None of this depends on the weights, so it runs in tight loops of its own, ahead of the learning.

use std::ops::Range;

use super::order::LaneOrder;
use crate::kernel::Batch;
use crate::model::{Activation, Network, Order, Presentation};
use crate::patterns::Drawn;
use crate::random::{Distribution, Grid, Key, LaneGrid, LaneStreams, Purpose, draw_rows};
use crate::simd::{Lanes, MAX_LANES, Real, Simd, vectorized};

/// A chunk of this size stays in the level-1 cache, with its clean copy and the weights of a small net.
const CHUNK_BYTES: usize = 16 << 10;
/// The fewest trials that repay fetching a tile of weights.
const LEAST_CHUNK: usize = 8;
/// A sequential epoch up to this size is laid out in lanes once, and replayed.
const REPLAY_BYTES: usize = 256 << 10;

/// The trials in a chunk, given the bytes of one.
pub(super) fn chunk_trials(row_bytes: usize) -> usize {
    (CHUNK_BYTES / row_bytes).max(LEAST_CHUNK)
}

/// About the most memory that one [`Feed`] takes.
pub(super) fn memory(row_bytes: usize, trials: usize, lanes: usize) -> f64 {
    (3 * chunk_trials(row_bytes) + 4) as f64 * row_bytes as f64
        + REPLAY_BYTES as f64
        + 4.0 * trials as f64 * (lanes + 1) as f64
}

/// Consecutive trials. Each slice has one row of `width` for each, of which only the named part counts.
pub(super) struct Trials<'a, S: Simd, T: Real> {
    pub count: usize,
    pub width: usize,
    /// At the start of the rows, with the bias unit.
    pub inputs: &'a [Lanes<S, T>],
    /// At the end of the rows.
    pub targets: &'a [Lanes<S, T>],
    pub clean_targets: &'a [Lanes<S, T>],
    /// `[trial][output]`, for stochastic units.
    pub thresholds: &'a [Lanes<S, T>],
}

pub(super) struct Feed<S: Simd, T: Real> {
    simd: S,
    how: Presentation,
    network: Network,
    width: usize,
    order: LaneOrder<S>,
    /// The most trials in a chunk.
    capacity: usize,
    /// `[trial][unit]`: this chunk, or whole epochs if `replayed`. Spare lanes follow.
    clean: Vec<Lanes<S, T>>,
    replayed: Option<Replay>,
    noisy: Vec<Lanes<S, T>>,
    thresholds: Vec<Lanes<S, T>>,
    input_noise: Vec<LaneStreams<S>>,
    target_noise: Vec<LaneStreams<S>>,
    firing: Vec<LaneStreams<S>>,
    /// The rows of `clean` in this chunk.
    chunk: Range<usize>,
    /// Trials of the chunk handed out.
    used: usize,
    /// Trials still to prepare.
    remaining: u64,
}

struct Replay {
    rows: usize,
    /// The batch whose pairs the rows hold.
    batch: Option<u64>,
}

impl<S: Simd, T: Real> Feed<S, T> {
    /// A feed for runs of at most `most` trials.
    pub fn new(simd: S, network: Network, how: Presentation, order: LaneOrder<S>, most: u64) -> Self {
        let (width, epoch) = (network.fan_in() + network.outputs, order.listed.len());
        let row_bytes = width * size_of::<Lanes<S, T>>();
        let capacity = (chunk_trials(row_bytes) as u64).min(most.max(1)) as usize;
        let replayed = (order.order == Order::Sequential && epoch * row_bytes <= REPLAY_BYTES)
            .then(|| Replay { rows: (capacity / epoch).max(1) * epoch, batch: None });
        let buffer = |wanted: bool, size: usize| vec![Lanes::of(simd, 1.0); if wanted { size } else { 0 }];
        Self {
            clean: buffer(true, replayed.as_ref().map_or(capacity, |replay| replay.rows) * width + MAX_LANES),
            noisy: buffer(how.noise.input > 0.0 || how.noise.target > 0.0, capacity * width),
            thresholds: buffer(how.activation == Activation::Stochastic, capacity * network.outputs),
            input_noise: Vec::new(),
            target_noise: Vec::new(),
            firing: Vec::new(),
            chunk: 0..0,
            used: 0,
            remaining: 0,
            simd,
            how,
            network,
            width,
            order,
            capacity,
            replayed,
        }
    }

    /// Starts a run of `trials` trials, which takes its draws from `place`.
    #[inline(always)]
    pub fn restart(&mut self, place: impl Fn() -> Key, trials: u64, batch: &Batch<T>) {
        (self.chunk, self.used, self.remaining) = (0..0, 0, trials);
        let ready = matches!(self.replayed, Some(Replay { batch: Some(first), .. }) if first == batch.first);
        if !(ready && self.noisy.is_empty() && self.thresholds.is_empty()) {
            self.reseed(place(), batch);
        }
    }

    #[inline(never)]
    fn reseed(&mut self, place: Key, batch: &Batch<T>) {
        let Self { simd, how, network, .. } = *self;
        vectorized!(simd, {
            self.order.restart(simd, place, &batch.keys);
            for (streams, purpose, wanted, units) in [
                (&mut self.input_noise, Purpose::InputNoise, how.noise.input > 0.0, network.inputs),
                (&mut self.target_noise, Purpose::TargetNoise, how.noise.target > 0.0, network.outputs),
                (
                    &mut self.firing,
                    Purpose::Firing,
                    how.activation == Activation::Stochastic,
                    network.outputs,
                ),
            ] {
                streams.clear();
                if wanted {
                    let key = place.to(purpose);
                    for unit in 0..units {
                        streams.push(LaneStreams::across_replicas(simd, key, &batch.keys, unit));
                    }
                }
            }
        });
        if let Some(Replay { rows, batch: held }) = &mut self.replayed {
            let (rows, set, before) = (*rows, &batch.sets[how.set], held.replace(batch.first));
            if before.is_none() || (set.replica_stride > 0 && before != Some(batch.first)) {
                self.fetch_pairs(rows, set);
            }
        }
    }

    /// The next trials: at least one, and at most `most`.
    #[inline(always)]
    pub fn next(&mut self, most: u64, batch: &Batch<T>) -> Trials<'_, S, T> {
        if self.used == self.chunk.len() {
            self.prepare(batch);
        }
        let (first, width) = (self.used, self.width);
        let count = ((self.chunk.len() - first) as u64).min(most) as usize;
        self.used += count;
        let clean = &self.clean[(self.chunk.start + first) * width..][..count * width];
        let noisy = self.noisy.get(first * width..).unwrap_or_default();
        Trials {
            count,
            width,
            inputs: if self.input_noise.is_empty() { clean } else { noisy },
            targets: if self.target_noise.is_empty() { clean } else { noisy },
            clean_targets: clean,
            thresholds: self.thresholds.get(first * self.network.outputs..).unwrap_or_default(),
        }
    }

    #[inline(always)]
    fn prepare(&mut self, batch: &Batch<T>) {
        let most = self.remaining.min(self.capacity as u64) as usize;
        self.chunk = match self.replayed {
            Some(Replay { rows, .. }) => {
                let start = if self.chunk.end == rows { 0 } else { self.chunk.end };
                start..rows.min(start + most)
            }
            None => {
                self.fetch_pairs(most, &batch.sets[self.how.set]);
                0..most
            }
        };
        self.used = 0;
        self.remaining -= self.chunk.len() as u64;
        if !(self.noisy.is_empty() && self.thresholds.is_empty()) {
            self.draw();
        }
    }

    /// Fills the first `rows` of `clean` with each lane's next pairs.
    #[inline(never)]
    fn fetch_pairs(&mut self, rows: usize, set: &Drawn<T>) {
        let Self { simd, width, .. } = *self;
        let lanes = Lanes::<S, T>::LEN;
        let same_in_every_lane = set.replica_stride == 0 && self.order.order == Order::Sequential;
        vectorized!(simd, {
            for row in 0..rows {
                let (pairs, clean) = (self.order.next(), &mut self.clean[row * width..]);
                if same_in_every_lane {
                    for (unit, &value) in
                        clean.iter_mut().zip(&set.values[pairs[0] as usize * width..][..width])
                    {
                        *unit = Lanes::splat(simd, value);
                    }
                    continue;
                }
                // The last square runs over into the next row, which is written later.
                for first in (0..width).step_by(lanes) {
                    let mut square = [Lanes::zero(simd); MAX_LANES];
                    for lane in 0..lanes {
                        let start = lane * set.replica_stride + pairs[lane] as usize * width + first;
                        square[lane] = Lanes::load(simd, &set.values[start..]);
                    }
                    clean[first..first + lanes].copy_from_slice(&Lanes::transposed(square)[..lanes]);
                }
            }
        });
    }

    #[inline(never)]
    fn draw(&mut self) {
        let Self { simd, how, network, width, .. } = *self;
        let (rows, clean) = (self.chunk.len(), &self.clean[self.chunk.start * width..]);
        vectorized!(simd, {
            for (streams, size, first) in [
                (&mut self.input_noise, how.noise.input, 0),
                (&mut self.target_noise, how.noise.target, network.fan_in()),
            ] {
                if !streams.is_empty() {
                    let mut grid =
                        NoisyGrid { clean: &clean[first..], noisy: &mut self.noisy[first..], width };
                    draw_rows(simd, streams, Distribution::Noise(how.noise.kind, size), rows, &mut grid);
                }
            }
            let mut grid = LaneGrid { values: &mut self.thresholds, stride: network.outputs };
            draw_rows(simd, &mut self.firing, Distribution::Logistic(how.temp), rows, &mut grid);
        });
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
    fn put<const COLUMNS: usize>(
        &mut self,
        row: usize,
        column: usize,
        scale: Lanes<S, T>,
        draws: [Lanes<S, T>; COLUMNS],
    ) {
        let at = row * self.width + column;
        let (clean, noisy) = (&self.clean[at..at + COLUMNS], &mut self.noisy[at..at + COLUMNS]);
        for index in 0..COLUMNS {
            noisy[index] = draws[index].mul_add(scale, clean[index]);
        }
    }
}
