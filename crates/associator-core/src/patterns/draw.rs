//! Draws one replica's copy of a set.

use super::active::ActiveUnits;
use super::{Code, Coding, Events, PatternSet, Source};
use crate::random::{Distribution, Key, NoiseKind, Purpose, Stream, fill_gaussians, fill_units};
use crate::simd::{Cpu, Real, dispatch};

/// The shape of a set's rows, and what else its draws have in common.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub cpu: Cpu,
    pub inputs: usize,
    pub fan_in: usize,
    pub outputs: usize,
    /// The distance between rows.
    pub width: usize,
    /// The key of replica 0, whose draw is used for a shared set.
    pub first_replica: Key,
}

/// Which copy of a set is wanted.
#[derive(Clone, Copy)]
pub(super) struct Version<'a, T> {
    pub replica: Key,
    /// The place of the epoch or the test, which only fresh pairs depend on.
    pub occasion: Key,
    /// `[output][input]`, or empty.
    pub teacher: &'a [T],
}

impl Rows {
    /// The streams of a set's inputs and of its targets.
    fn streams<T>(self, set: &PatternSet, version: Version<T>) -> [(Key, Key); 2] {
        let replica = if set.is_shared() { self.first_replica } else { version.replica };
        let place = if set.options.fresh { set.key.at(version.occasion) } else { set.key };
        [Purpose::Inputs, Purpose::Targets].map(|purpose| (place.to(purpose), replica))
    }

    /// Draws a sparse code as lists of its active units.
    pub fn draw_lists<T>(self, set: &PatternSet, version: Version<T>, events: &mut Events) {
        let (Some(active), [inputs, targets]) = (set.sparse_code(), self.streams(set, version)) else {
            return;
        };
        let sides = [
            (&mut events.cues, inputs, self.inputs),
            (&mut events.outcomes, if set.options.autoassociate { inputs } else { targets }, set.outputs()),
        ];
        for ((lists, streams, units), active) in sides.into_iter().zip(active) {
            let mut chooser = ActiveUnits::new(streams, active, units);
            lists.clear();
            lists.units.reserve_exact(set.count() * active);
            lists.ends.reserve_exact(set.count());
            (0..set.count()).for_each(|_| lists.close_with(chooser.draw()));
        }
    }

    /// Draws `set`, with `offsets` subtracted from its first units.
    pub fn draw<T: Real>(self, set: &PatternSet, offsets: &[f64], version: Version<T>, values: &mut [T]) {
        let Self { inputs, fan_in, width, .. } = self;
        let [input_streams @ (_, replica), target_streams] = self.streams(set, version);
        let draw_targets = |targets, values: &mut [T]| {
            if !set.options.autoassociate {
                self.draw_units(target_streams, targets, &mut values[fan_in..]);
            }
        };

        match *set.source() {
            Source::Table { ref table, ref rows }
                if offsets.is_empty() && table.widths() == [fan_in, self.outputs] =>
            {
                let length = fan_in + self.outputs;
                for (row, &(source, _)) in values.chunks_exact_mut(width).zip(rows) {
                    row.iter_mut()
                        .zip(&table.values[source * length..][..length])
                        .for_each(|(value, &given)| *value = T::of(given));
                }
                return;
            }
            Source::Table { ref table, ref rows } => {
                for (side, place) in [0, fan_in].into_iter().enumerate() {
                    let offsets = offsets.get(side * inputs..).unwrap_or_default();
                    for (row, &(source, _)) in values.chunks_exact_mut(width).zip(rows) {
                        let written_out = table.lists[side].is_some().then(|| table.whole(side, source));
                        let (row, given) =
                            (&mut row[place..], written_out.as_deref().unwrap_or(table.dense(side, source)));
                        if offsets.is_empty() {
                            row.iter_mut().zip(given).for_each(|(value, &given)| *value = T::of(given));
                        }
                        // Centre before rounding to `T`, or a large mean would swamp the pattern.
                        for ((value, given), offset) in row.iter_mut().zip(given).zip(offsets) {
                            *value = T::of(given - offset);
                        }
                    }
                }
                return;
            }
            Source::Events { ref events, .. } => {
                for (event, row) in values.chunks_exact_mut(width).enumerate() {
                    self.units(row).for_each(|value| *value = T::zero());
                    let (input, target) = row.split_at_mut(fan_in);
                    events.spread(event, input, target);
                }
            }
            Source::Random { inputs, targets, teacher: None, .. } => {
                self.draw_units(input_streams, inputs, values);
                draw_targets(targets, values);
            }
            Source::Random {
                inputs: input_code, targets: (outputs, code), teacher: Some(teacher), ..
            } => {
                self.draw_units(input_streams, input_code, values);
                if teacher.noise > 0.0 {
                    let noise = Distribution::Noise(NoiseKind::Gaussian, teacher.noise);
                    fill(self.cpu, target_streams, noise, outputs, &mut values[fan_in..], width);
                }
                let pairs = values.chunks_exact_mut(width).map(|row| row.split_at_mut(fan_in));
                let pairs = pairs.map(|(input, targets)| (&input[..inputs], targets));
                teacher.answer(self.cpu, version.teacher, code.coding, pairs);
            }
            Source::ByReplica(_) => unreachable!("a replica's own pairs are drawn as a set of their own"),
            Source::Orthogonal { targets, .. } => {
                self.draw_orthogonal(input_streams, values);
                draw_targets(targets, values);
            }
            Source::Distortions { ref of, copies, flips } => {
                self.draw(of, &[], version, &mut values[..of.count() * width]);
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
        if set.options.autoassociate {
            values.chunks_exact_mut(width).for_each(|row| row.copy_within(..inputs, fan_in));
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
        input[..self.inputs].iter_mut().chain(&mut target[..self.outputs])
    }

    fn draw_units<T: Real>(self, streams: (Key, Key), (units, code): (usize, Code), values: &mut [T]) {
        if let Some(active) = code.active {
            let (mut chooser, low) =
                (ActiveUnits::new(streams, active, units), T::of(code.unit().levels.low));
            for row in values.chunks_mut(self.width) {
                row[..units].fill(low);
                chooser.draw().iter().for_each(|&unit| row[unit as usize] = T::one());
            }
            return;
        }
        let distribution = match code.coding {
            Coding::Bipolar => Distribution::TwoValued { chance: code.density, low: -1.0, high: 1.0 },
            Coding::Binary => Distribution::TwoValued { chance: code.density, low: 0.0, high: 1.0 },
            Coding::Gaussian => Distribution::Noise(NoiseKind::Gaussian, 1.0),
        };
        fill(self.cpu, streams, distribution, units, values, self.width);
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

/// Draws `values[row * stride + unit]` for `units` units.
#[inline(never)]
pub(super) fn fill<T: Real>(
    cpu: Cpu,
    streams: (Key, Key),
    distribution: Distribution,
    units: usize,
    values: &mut [T],
    stride: usize,
) {
    dispatch!(cpu, simd => match distribution {
        Distribution::Noise(NoiseKind::Gaussian, size) => fill_gaussians(simd, streams, size, units, values, stride),
        _ => fill_units(simd, streams, distribution, units, values, stride),
    });
}
