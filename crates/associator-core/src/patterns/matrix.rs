//! Turns a pattern set into numbers, for each replica of a batch.

use std::ops::Range;

use super::{Code, Coding, PatternSet, Source};
use crate::control::{ThreadPool, share};
use crate::random::{Distribution, Key, NoiseKind, Purpose, Stream, fill_units};
use crate::simd::{Aligned, Cpu, Lanes, MAX_LANES, Real, Simd, dispatch};

/// The pairs of one set, as rows of inputs, a constant 1 if the net has biases, and targets.
pub(crate) struct PatternMatrix<T> {
    /// `[replica][pair][unit]`, with one replica for a shared set. Spare values follow, so that a full
    /// vector can be read from anywhere.
    pub values: Aligned<T>,
    /// The distance between replicas: 0 for a shared set.
    pub replica_stride: usize,
    pub width: usize,
    rows: Rows,
}

/// What every draw of one [`PatternMatrix`] has in common.
#[derive(Clone, Copy)]
struct Rows {
    cpu: Cpu,
    inputs: usize,
    fan_in: usize,
    width: usize,
    /// The key of replica 0, whose draw is used for a shared set.
    first_replica: Key,
}

impl<T: Real> PatternMatrix<T> {
    /// Allocates room for `replicas` replicas. A shared set is drawn immediately.
    pub fn new(
        cpu: Cpu,
        set: &PatternSet,
        seed: u64,
        bias: bool,
        replicas: usize,
        pool: &dyn ThreadPool,
    ) -> Self {
        let fan_in = set.inputs() + usize::from(bias);
        let width = fan_in + set.outputs();
        let rows = Rows { cpu, inputs: set.inputs(), fan_in, width, first_replica: Key::replica(seed, 0) };
        let size = set.count() * width;
        let replica_stride = if set.is_shared() { 0 } else { size };
        let mut values = Aligned::zeroed(size + (replicas - 1) * replica_stride + MAX_LANES);
        // This sets the bias units. For a large set, the first touch of its pages is the slow part.
        share(pool, values.chunks_mut(1 << 18), &mut vec![(); pool.size()], |values, ()| {
            values.fill(T::one())
        });
        if set.is_shared() {
            rows.draw(set, &set.offsets, rows.first_replica, &mut values[..size]);
        }
        Self { values, replica_stride, width, rows }
    }

    /// Draws new pairs for each of `replicas`, unless the set is shared.
    pub fn redraw(&mut self, set: &PatternSet, replicas: &[Key]) {
        if self.replica_stride > 0 {
            for (&replica, values) in replicas.iter().zip(self.values.chunks_exact_mut(self.replica_stride)) {
                self.rows.draw(set, &set.offsets, replica, values);
            }
        }
    }

    /// The first replica's values, from a pair's targets to the end.
    #[inline(always)]
    pub fn targets_onward(&self, pair: usize) -> &[T] {
        &self.values[pair * self.width + self.rows.fan_in..]
    }

    /// One bit for each of at most 32 `units` of a two-valued pair, set where the unit is 1.
    #[inline(always)]
    pub fn bits<S: Simd>(&self, simd: S, replica: usize, pair: usize, units: Range<usize>) -> u32 {
        let values = &self.values[replica * self.replica_stride + pair * self.width + units.start..];
        let mut bits = 0;
        for first in (0..units.len()).step_by(Lanes::<S, T>::LEN) {
            bits |= Lanes::of(simd, 0.5).lanes_below(Lanes::<S, T>::load(simd, &values[first..])) << first;
        }
        bits & (u32::MAX >> (32 - units.len()))
    }

    /// A pair's input, with the bias unit, and its target.
    pub fn pair(&self, replica: usize, pair: usize) -> (&[T], &[T]) {
        self.values[replica * self.replica_stride + pair * self.width..][..self.width]
            .split_at(self.rows.fan_in)
    }
}

impl Rows {
    /// Draws `set`, with `offsets` subtracted from its first units.
    fn draw<T: Real>(self, set: &PatternSet, offsets: &[f64], replica: Key, values: &mut [T]) {
        let Self { inputs, fan_in, width, .. } = self;
        let replica = if set.is_shared() { self.first_replica } else { replica };
        let (input_streams, target_streams) =
            ((set.key.to(Purpose::Inputs), replica), (set.key.to(Purpose::Targets), replica));
        let offset = |unit: usize| offsets.get(unit).copied().unwrap_or(0.0);
        match *set.source() {
            Source::Table { ref table, ref rows } => {
                // Centre before rounding to `T`, or a large mean would swamp the pattern.
                for (row, &(source, _)) in values.chunks_exact_mut(width).zip(rows) {
                    for (unit, (value, given)) in self.units(row).zip(table.row(source)).enumerate() {
                        *value = T::of(given - offset(unit));
                    }
                }
                return;
            }
            Source::Events { ref events, .. } => {
                for (event, row) in values.chunks_exact_mut(width).enumerate() {
                    self.units(row).for_each(|value| *value = T::zero());
                    events.cues.get(event).iter().for_each(|&cue| row[cue as usize] += T::one());
                    events
                        .outcomes
                        .get(event)
                        .iter()
                        .for_each(|&outcome| row[fan_in + outcome as usize] = T::one());
                }
            }
            Source::Random { inputs, targets, .. } => {
                self.draw_units(input_streams, inputs, values);
                self.draw_units(target_streams, targets, &mut values[fan_in..]);
            }
            Source::Orthogonal { targets, .. } => {
                self.draw_orthogonal(input_streams, values);
                self.draw_units(target_streams, targets, &mut values[fan_in..]);
            }
            Source::Distortions { ref of, copies, flips } => {
                self.draw(of, &[], replica, &mut values[..of.count() * width]);
                let mut units = Vec::with_capacity(inputs);
                // Last first, so that each prototype is copied before a copy overwrites it.
                for pair in (0..set.count()).rev() {
                    let prototype = pair / copies * width;
                    values.copy_within(prototype..prototype + width, pair * width);
                    let streams = input_streams.0.and((pair / copies) as u64);
                    let mut stream = Stream::new(streams, replica, pair % copies);
                    for &unit in choose(&mut stream, flips, inputs, &mut units) {
                        let value = &mut values[pair * width + unit];
                        *value = T::of(of.units[unit].mirror) - *value;
                    }
                }
            }
        }
        if !offsets.is_empty() {
            for row in values.chunks_exact_mut(width) {
                self.units(row).zip(offsets).for_each(|(value, &offset)| *value -= T::of(offset));
            }
        }
    }

    /// A row without its bias unit.
    fn units<T>(self, row: &mut [T]) -> impl Iterator<Item = &mut T> {
        let (input, target) = row.split_at_mut(self.fan_in);
        input[..self.inputs].iter_mut().chain(target)
    }

    fn draw_units<T: Real>(self, streams: (Key, Key), (units, code): (usize, Code), values: &mut [T]) {
        let distribution = match code.coding {
            Coding::Bipolar => Distribution::TwoValued { chance: code.density, low: -1.0, high: 1.0 },
            Coding::Binary => Distribution::TwoValued { chance: code.density, low: 0.0, high: 1.0 },
            Coding::Gaussian => Distribution::Noise(NoiseKind::Gaussian, 1.0),
        };
        dispatch!(self.cpu, simd => fill_units(simd, streams, distribution, units, values, self.width));
    }

    /// Random rows of a Hadamard matrix whose columns are shuffled and given random signs.
    fn draw_orthogonal<T: Real>(self, (streams, replica): (Key, Key), values: &mut [T]) {
        let (mut rows, mut columns) = (Vec::new(), Vec::new());
        let mut stream = Stream::new(streams, replica, 0);
        choose(&mut stream, self.inputs, self.inputs, &mut columns);
        // A column's sign is stored in the bit above its index. That bit is set in every row's index below.
        columns.iter_mut().for_each(|column| *column |= stream.below(2) * self.inputs);
        let rows = choose(&mut stream, values.len() / self.width, self.inputs, &mut rows);
        dispatch!(self.cpu, _simd => {
            for (&row, values) in rows.iter().zip(values.chunks_exact_mut(self.width)) {
                for (value, column) in values.iter_mut().zip(&columns) {
                    *value = if ((row | self.inputs) & column).count_ones().is_multiple_of(2) { T::one() } else { -T::one() };
                }
            }
        });
    }
}

/// `count` different numbers below `bound`. A larger count extends the choice of a smaller one.
fn choose<'a>(stream: &mut Stream, count: usize, bound: usize, scratch: &'a mut Vec<usize>) -> &'a [usize] {
    scratch.clear();
    scratch.extend(0..bound);
    for place in 0..count {
        scratch.swap(place, place + stream.below(bound - place));
    }
    &scratch[..count]
}
