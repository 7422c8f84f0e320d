//! What the whole layer does with one pattern. The lanes are units.

use super::ReadoutTest;
use crate::kernel::blocked::tile::Tile;
use crate::kernel::scoring::Scoring;
use crate::model::{Activation, Network, NoiseKind, Presentation, Rounding, Update};
use crate::random::{AddingGrid, Distribution, Key, LaneGrid, Purpose, SWEEP_STREAMS, fill_units};
use crate::simd::{LaneSet, Lanes, MAX_LANES, Real, Simd, prefetch_item, set_bits, vectorized};
use crate::trials::Draws;

/// The vectors in a bundle that is searched for the next turn.
const SEARCHED: usize = 4;

/// One pattern on its way to an answer. Each list has whole bundles of vectors.
#[derive(Clone)]
pub(super) struct Probe<S: Simd, T: Real> {
    pair: usize,
    /// The inputs as they now stand, without the bias unit. Lanes that hold no unit are 0.
    pub state: Vec<Lanes<S, T>>,
    /// The stored weights times that state.
    pub sums: Vec<Lanes<S, T>>,
    /// Each unit's latest output, and the net input that gave it.
    pub outputs: Vec<Lanes<S, T>>,
    pub nets: Vec<Lanes<S, T>>,
    pub targets: Vec<Lanes<S, T>>,
    pub clean_targets: Vec<Lanes<S, T>>,
    thresholds: Vec<Lanes<S, T>>,
    /// When each unit has its turn in an asynchronous sweep if it would then be on, and if it would be off. A turn that
    /// is over, or would change nothing, is at infinity.
    times: [Vec<Lanes<S, T>>; 2],
    /// Room for one value of each unit.
    scalars: Vec<T>,
    /// Whether a further sweep would change nothing.
    pub is_settled: bool,
}

impl<S: Simd, T: Real> Probe<S, T> {
    pub fn new(simd: S, network: &Network) -> Self {
        let zeros = |units: usize| {
            vec![Lanes::zero(simd); units.div_ceil(Lanes::<S, T>::LEN).next_multiple_of(SEARCHED)]
        };
        let [sums, outputs, nets, targets, clean_targets, thresholds, if_on, if_off] =
            [network.outputs; 8].map(zeros);
        let (state, scalars) =
            (zeros(network.inputs), vec![T::zero(); network.outputs.next_multiple_of(SEARCHED * MAX_LANES)]);
        Self {
            pair: 0,
            state,
            sums,
            outputs,
            nets,
            targets,
            clean_targets,
            thresholds,
            times: [if_on, if_off],
            scalars,
            is_settled: false,
        }
    }
}

/// Fills `vectors` with `values`, and any lanes after those with `rest`.
#[inline(never)]
fn load<S: Simd, T: Real>(simd: S, values: &[T], rest: T, vectors: &mut [Lanes<S, T>]) {
    vectorized!(simd, {
        let (whole, mut last) = (values.chunks_exact(Lanes::<S, T>::LEN), [rest; MAX_LANES]);
        last[..whole.remainder().len()].copy_from_slice(whole.remainder());
        let (first, later) = vectors.split_at_mut(whole.len());
        for (vector, values) in first.iter_mut().zip(whole) {
            *vector = Lanes::load(simd, values);
        }
        for vector in later {
            *vector = Lanes::load(simd, &std::mem::replace(&mut last, [rest; MAX_LANES]));
        }
    });
}

/// Writes all the lanes of `vectors` into `values`.
#[inline(never)]
pub(super) fn store<S: Simd, T: Real>(simd: S, vectors: &[Lanes<S, T>], values: &mut [T]) {
    vectorized!(
        simd,
        for (vector, values) in vectors.iter().zip(values.chunks_exact_mut(Lanes::<S, T>::LEN)) {
            vector.store(values);
        }
    );
}

/// What all the patterns of a test have in common.
pub(super) struct Layer<'a, S: Simd, T: Real> {
    simd: S,
    network: Network,
    presentation: &'a Presentation,
    scoring: &'a Scoring<S, T>,
    /// The place and the replica of the draws.
    streams: (Key, Key),
    damaged: bool,
    /// A net input is a weighted sum times the worth, less the offset.
    worth: Lanes<S, T>,
    offset: Lanes<S, T>,
    /// Net inputs that differ by no more than this are a tie.
    tolerance: T,
    /// What is added to each output as it becomes an input.
    shifts: Vec<Lanes<S, T>>,
    /// The lanes of the last vector of inputs that hold a unit.
    last_lanes: LaneSet,
}

impl<'a, S: Simd, T: Real> Layer<'a, S, T> {
    const LANES: usize = Lanes::<S, T>::LEN;

    pub fn new(
        simd: S,
        test: &ReadoutTest<'a, '_, T>,
        scoring: &'a Scoring<S, T>,
        rounding: Rounding,
    ) -> Self {
        let simulation = test.batch.condition(test.lane);
        let (network, (place, _, presentation)) = (simulation.network, simulation.pass(test.pass));
        let mut shifts =
            vec![Lanes::zero(simd); network.outputs.div_ceil(Self::LANES).next_multiple_of(SEARCHED)];
        if presentation.readout.feeds_back() {
            let shift = |unit| T::of(simulation.feedback_shift(presentation, unit));
            load(simd, &Vec::from_iter((0..network.outputs).map(shift)), T::zero(), &mut shifts);
        }
        Self {
            streams: (place.and(test.epoch), test.batch.keys[test.lane]),
            damaged: test.damaged,
            worth: Lanes::of(simd, test.worth),
            offset: Lanes::of(simd, presentation.threshold / simulation.weight_scale),
            tolerance: T::of(simulation.cuts(presentation, rounding).net_tolerance / simulation.weight_scale),
            last_lanes: (2 << ((network.inputs - 1) % Self::LANES)) - 1,
            simd,
            network,
            presentation,
            scoring,
            shifts,
        }
    }

    /// Starts `probe` on a `pair`, with the next of the test's `draws`.
    #[inline(never)]
    pub fn show(
        &self,
        probe: &mut Probe<S, T>,
        pair: usize,
        (input, target): (&[T], &[T]),
        draws: &mut Draws<S, T>,
    ) {
        let simd = self.simd;
        (probe.pair, probe.is_settled) = (pair, false);
        load(simd, &input[..self.network.inputs], T::zero(), &mut probe.state);
        load(simd, target, T::zero(), &mut probe.clean_targets);
        vectorized!(simd, {
            for (clean, target) in probe.clean_targets.iter_mut().zip(&mut probe.targets) {
                *clean = *clean * Lanes::of(simd, self.presentation.target);
                *target = *clean;
            }
            for (source, values) in
                [(&mut draws.input_noise, &mut probe.state), (&mut draws.target_noise, &mut probe.targets)]
            {
                source.draw(simd, 1, AddingGrid { values, stride: 0 });
            }
            draws.firing.draw(simd, 1, LaneGrid { values: &mut probe.thresholds, stride: 0 });
            let last = (self.network.inputs - 1) / Self::LANES;
            probe.state[last] = probe.state[last].in_lanes(self.last_lanes, Lanes::zero(simd));
        });
    }

    /// Adds the weights from one `input`, times `value`, to `sums`.
    #[inline(always)]
    fn add_column(&self, sums: &mut [Lanes<S, T>], input: usize, value: T, tiles: &[Tile<S, T>]) {
        let value = Lanes::splat(self.simd, value);
        for (tile, sums) in tiles.iter().zip(sums.chunks_mut(tiles[0].width)) {
            let weights = if self.damaged { &tile.damaged } else { &tile.weights };
            let column = &weights[input * tile.width..];
            if tile.width == 4 {
                Lanes::<S, T, 4>::bundle(column)
                    .mul_add(value.repeated(), Lanes::bundle(sums))
                    .unbundle(sums);
                continue;
            }
            for (sum, weight) in sums.iter_mut().zip(&column[..tile.width]) {
                *sum = weight.mul_add(value, *sum);
            }
        }
    }

    /// Gives `probe` its weighted sums, from the inputs that are not 0.
    #[inline(never)]
    pub fn sum_sparsely(&self, probe: &mut Probe<S, T>, tiles: &[Tile<S, T>]) {
        vectorized!(self.simd, {
            probe.sums.fill(Lanes::zero(self.simd));
            for (vector, inputs) in probe.state.iter().enumerate() {
                for lane in set_bits(Lanes::zero(self.simd).lanes_below(inputs.abs())) {
                    self.add_column(&mut probe.sums, vector * Self::LANES + lane, inputs.lane(lane), tiles);
                }
            }
            if self.network.bias {
                self.add_column(&mut probe.sums, self.network.inputs, T::one(), tiles);
            }
        });
    }

    /// Lets every unit answer once. The sums must be those of the probe's state.
    pub fn sweep(&self, probe: &mut Probe<S, T>, sweep: u64, tiles: &[Tile<S, T>]) {
        let (readout, is_stochastic) =
            (self.presentation.readout, self.presentation.activation == Activation::Stochastic);
        let is_async = readout.update == Update::Async;
        if is_stochastic && (sweep > 0 || is_async) {
            self.draw(probe, Purpose::Firing, sweep, Distribution::Logistic(self.presentation.temp));
            load(self.simd, &probe.scalars[..self.network.outputs], T::zero(), &mut probe.thresholds);
        }
        let has_changed = if is_async {
            self.draw(probe, Purpose::Order, sweep, Distribution::Noise(NoiseKind::Uniform, 1.0));
            load(self.simd, &probe.scalars[..self.network.outputs], T::infinity(), &mut probe.times[0]);
            self.take_turns(probe, tiles)
        } else {
            self.answer_at_once(probe)
        };
        probe.is_settled = !(has_changed || is_stochastic);
    }

    /// Leaves one draw for each unit in the probe's scalars.
    #[inline(never)]
    fn draw(&self, probe: &mut Probe<S, T>, purpose: Purpose, sweep: u64, distribution: Distribution) {
        let streams = (self.streams.0.sweep(purpose, probe.pair, sweep), self.streams.1);
        fill_units(self.simd, streams, distribution, SWEEP_STREAMS, &mut probe.scalars, SWEEP_STREAMS);
    }

    /// The net inputs of one vector of units, and the outputs that they give.
    #[inline(always)]
    fn respond(&self, probe: &Probe<S, T>, vector: usize) -> [Lanes<S, T>; 2] {
        let nets = probe.sums[vector] * self.worth - self.offset;
        [nets, self.scoring.response.apply(nets, &probe.thresholds, vector)]
    }

    /// A parallel sweep. Returns whether the state has changed.
    #[inline(never)]
    fn answer_at_once(&self, probe: &mut Probe<S, T>) -> bool {
        let (simd, vectors) = (self.simd, self.network.outputs.div_ceil(Self::LANES));
        vectorized!(simd, {
            for vector in 0..vectors {
                [probe.nets[vector], probe.outputs[vector]] = self.respond(probe, vector);
            }
            if self.presentation.readout.winners {
                self.choose_winners(probe);
            }
            let (zero, mut changed) = (Lanes::zero(simd), 0);
            for vector in 0..if self.presentation.readout.feeds_back() { vectors } else { 0 } {
                let lanes = if vector + 1 == vectors { self.last_lanes } else { LaneSet::MAX };
                let next = (probe.outputs[vector] + self.shifts[vector]).in_lanes(lanes, zero);
                changed |= zero.lanes_below((next - probe.state[vector]).abs());
                probe.state[vector] = next;
            }
            changed != 0
        })
    }

    #[inline(always)]
    fn choose_winners(&self, probe: &mut Probe<S, T>) {
        let (simd, units) = (self.simd, self.network.outputs);
        let mut winners = 0;
        for (vector, &targets) in probe.clean_targets[..units.div_ceil(Self::LANES)].iter().enumerate() {
            let mut targets = targets;
            if let Some([shifts, _]) = &self.scoring.shifts {
                targets += Lanes::load(simd, &shifts[vector * Self::LANES..]);
            }
            let on = self.scoring.target_cut.lanes_below(targets);
            winners += set_bits(on).filter(|lane| vector * Self::LANES + lane < units).count();
        }
        store(simd, &probe.nets, &mut probe.scalars);
        let lowest = Lanes::splat(simd, highest(&mut probe.scalars[..units], winners) - self.tolerance);
        let (off, on) = (Lanes::of(simd, self.presentation.activation.range().0), Lanes::of(simd, 1.0));
        for (outputs, &nets) in probe.outputs.iter_mut().zip(&probe.nets) {
            *outputs = lowest.if_above(nets, off, on);
        }
    }

    /// The times of the units in one `bundle` whose turn is not before `now` and would change them. The others' are infinite.
    #[inline(always)]
    fn due(&self, probe: &Probe<S, T>, bundle: usize, now: Lanes<S, T>) -> Lanes<S, T, SEARCHED> {
        let (first, [if_on, if_off]) = (bundle * SEARCHED, &probe.times);
        let nets = Lanes::bundle(&probe.sums[first..]) * self.worth.repeated() - self.offset.repeated();
        let choices = [Lanes::bundle(&if_on[first..]), Lanes::bundle(&if_off[first..])];
        let times = self.scoring.response.choose(nets, &probe.thresholds, first, choices);
        now.repeated().if_above(times, Lanes::of(self.simd, f64::INFINITY), times)
    }

    /// Spares each two-valued unit the turn that would leave it as it is. Other units take every turn.
    #[inline(always)]
    fn spare_turns(&self, probe: &mut Probe<S, T>) {
        let (simd, activation, [if_on, if_off]) = (self.simd, self.presentation.activation, &mut probe.times);
        if_off.copy_from_slice(if_on);
        if activation.is_continuous() {
            return;
        }
        for (times, output) in [(if_on, 1.0), (if_off, activation.range().0)] {
            for ((time, &state), &shift) in times.iter_mut().zip(&probe.state).zip(&self.shifts) {
                let change = (Lanes::of(simd, output) + shift - state).abs();
                // A sum, since a choice would become a masked store, which is slow on AMD's CPUs.
                *time +=
                    change.if_above(Lanes::zero(simd), Lanes::zero(simd), Lanes::of(simd, f64::INFINITY));
            }
        }
    }

    /// The least of `times` and its unit, if it is finite. `bundles` has the bundle that each lane's time comes from.
    /// Of two turns at one time, the unit with the lower number has the first.
    #[inline(always)]
    fn earliest(
        &self,
        probe: &Probe<S, T>,
        [times, bundles]: [Lanes<S, T>; 2],
    ) -> Option<(Lanes<S, T>, usize)> {
        let (simd, zero) = (self.simd, Lanes::zero(self.simd));
        let time = Lanes::splat(simd, Some(-(zero - times).highest()).filter(|time| time.is_finite())?);
        let bundles = times.if_above(time, Lanes::of(simd, f64::INFINITY), bundles);
        let bundle = (-(zero - bundles).highest()).wide() as usize;
        let (due, mut later) = (self.due(probe, bundle, time), 0u64);
        for vector in 0..SEARCHED {
            later |= u64::from(time.lanes_below(due.get(vector))) << (vector * Self::LANES);
        }
        Some((time, bundle * SEARCHED * Self::LANES + later.trailing_ones() as usize))
    }

    /// An asynchronous sweep, in the order of the probe's times. Returns whether the state has changed.
    ///
    /// A turn that would change nothing is skipped, so each step is a search for the next turn that does.
    #[inline(never)]
    fn take_turns(&self, probe: &mut Probe<S, T>, tiles: &[Tile<S, T>]) -> bool {
        let simd = self.simd;
        vectorized!(simd, {
            let (never, zero) = (Lanes::of(simd, f64::INFINITY), Lanes::<S, T>::zero(simd));
            let (mut now, mut has_changed) = (zero - never, false);
            self.spare_turns(probe);
            loop {
                // Each lane finds its own earliest turn, and the bundle that has it.
                let (mut times, mut bundles, mut place) = (never, zero, zero);
                for bundle in 0..probe.sums.len() / SEARCHED {
                    let due = self.due(probe, bundle, now);
                    let due = due.get(0).min(due.get(1)).min(due.get(2).min(due.get(3)));
                    (times, bundles) = (times.min(due), times.if_above(due, place, bundles));
                    place += Lanes::of(simd, 1.0);
                }
                let Some((time, unit)) = self.earliest(probe, [times, bundles]) else { break };
                now = time;
                // The earliest turn in the other lanes will most likely come next, so its weights are asked for now.
                let likely =
                    self.earliest(probe, [times.if_above(now, times, never), bundles]).map(|(_, unit)| unit);
                let (vector, lane) = (unit / Self::LANES, unit % Self::LANES);
                let [nets, outputs] = self.respond(probe, vector);
                let next = (outputs + self.shifts[vector]).lane(lane);
                let change = next - std::mem::replace(probe.state[vector].lane_mut(lane), next);
                *probe.nets[vector].lane_mut(lane) = nets.lane(lane);
                for times in &mut probe.times {
                    *times[vector].lane_mut(lane) = T::infinity();
                }
                if change != T::zero() {
                    has_changed = true;
                    self.add_column(&mut probe.sums, unit, change, tiles);
                }
                for (tile, likely) in tiles.iter().zip(likely.into_iter().cycle()) {
                    let weights = if self.damaged { &tile.damaged } else { &tile.weights };
                    prefetch_item(weights[likely * tile.width..].as_chunks::<4>().0, 0);
                }
            }
            for vector in 0..probe.sums.len() {
                probe.outputs[vector] = probe.state[vector] - self.shifts[vector];
            }
            has_changed
        })
    }
}

/// The highest of `values` if `rank` is 1, the second highest if it is 2, and so on. It is infinity for 0.
#[inline(never)]
fn highest<T: Real>(values: &mut [T], rank: usize) -> T {
    let by_size = |a: &T, b: &T| b.wide().total_cmp(&a.wide());
    rank.checked_sub(1).map_or(T::infinity(), |place| *values.select_nth_unstable_by(place, by_size).1)
}
