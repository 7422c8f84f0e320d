//! A few vectors of output units: their weights, their streams, and what they do with a block of trials.
//!
//! Output units never interact, so tiles are what threads share out.

use std::ops::Range;

use super::block::{NetSource, TrialBlock};
use super::perceptron::{Perceptrons, Units};
use super::products::{self, IntegerProduct, Rows};
use super::sums::TrialSums;
use crate::control::{Archive, Persist, persist};
use crate::kernel::damage::Links;
use crate::model::{Pass, Simulation};
use crate::random::{AddingGrid, Key, LaneGrid};
use crate::simd::{Aligned, LaneSet, Lanes, Real, Simd, vectorized};
use crate::trials::Draws;

/// Fewer trials than this are learned faster by the matrix product than by counting bits.
const LEAST_COUNTED: usize = 16;

/// Calls `$tile.$method::<WIDTH>(...)` with the tile's width as a constant.
macro_rules! at_width {
    ($tile:ident . $method:ident $arguments:tt) => {
        match $tile.width {
            4 if const { Tile::<S, T>::WIDEST >= 4 } => $tile.$method::<4> $arguments,
            3 if const { Tile::<S, T>::WIDEST >= 3 } => $tile.$method::<3> $arguments,
            2 if const { Tile::<S, T>::WIDEST >= 2 } => $tile.$method::<2> $arguments,
            _ => $tile.$method::<1> $arguments,
        }
    };
}
pub(super) use at_width;

/// One thread's working memory. Its lists of lanes are `[trial][vector]`.
pub(super) struct Scratch<S: Simd, T: Real> {
    /// The net inputs, and then the outputs.
    pub outputs: Vec<Lanes<S, T>>,
    /// The net inputs of curved units, if they are to be judged.
    nets: Vec<Lanes<S, T>>,
    pub targets: Vec<Lanes<S, T>>,
    pub thresholds: Vec<Lanes<S, T>>,
    pub steps: Vec<Lanes<S, T>>,
    integers: IntegerProduct<S>,
    pub wrong: Vec<Units>,
    /// The thresholds of stochastic perceptrons, in their whole numbers.
    pub cutoffs: Vec<[i32; Units::BITS as usize]>,
}

impl<S: Simd, T: Real> Scratch<S, T> {
    pub fn new(simd: S, trials: usize, width: usize) -> Self {
        let buffer = || vec![Lanes::zero(simd); trials * width];
        Self {
            outputs: buffer(),
            nets: buffer(),
            targets: buffer(),
            thresholds: buffer(),
            steps: buffer(),
            integers: IntegerProduct::new(),
            wrong: vec![0; trials],
            cutoffs: Vec::new(),
        }
    }
}

pub(super) struct Tile<S: Simd, T: Real> {
    pub simd: S,
    /// Its first output unit, and how many it has.
    pub first: usize,
    pub units: usize,
    /// The vectors that they take.
    pub width: usize,
    /// The lanes of the last vector that hold a unit.
    pub last_lanes: LaneSet,
    /// `[input][vector]`
    pub weights: Vec<Lanes<S, T>>,
    /// The copy that the last test with damage used.
    pub damaged: Vec<Lanes<S, T>>,
    /// In the same order: the lanes whose connection that copy has, or nothing if it has all.
    pub surviving: Vec<LaneSet>,
    /// Whether the sparse kernel knows that every weight is 0.
    pub is_blank: bool,
    /// In the order of the weights. A mask is listed only once something needs it.
    pub links: Links,
    /// `[unit][input]`: a narrow net's weights. Those above are then a copy, made when needed.
    pub narrow: Aligned<T>,
    /// `[pair][vector]`: in pattern space, the weights are the inputs summed with these.
    pub coefficients: Vec<Lanes<S, T>>,
    pub perceptrons: Option<Perceptrons>,
    /// The draws of the phase, and those of the test.
    pub draws: [Draws<S, T>; 2],
    /// `[vector]`: bit errors since the start of the epoch or test.
    pub unit_errors: Vec<Lanes<S, T>>,
    /// What the last block gave. The lanes of `tss` are to be summed.
    pub tss: Lanes<S, f64>,
    pub sums: Vec<TrialSums<T>>,
    /// `[trial][vector]`
    pub outputs: Vec<Lanes<S, T>>,
}

impl<S: Simd, T: Real> Tile<S, T> {
    /// The most vectors in a tile: four registers' worth, which hide the latency of one another's activations. SSE2
    /// has two, which keeps the build shorter.
    pub const WIDEST: usize = if Self::LANES * Lanes::<S, f32>::REGISTERS > 64 { 4 } else { 2 } / T::PARTS;
    const LANES: usize = Lanes::<S, T>::LEN;

    pub fn new(simd: S, first: usize, units: usize) -> Self {
        let width = units.div_ceil(Self::LANES);
        Self {
            simd,
            first,
            units,
            width,
            last_lanes: (1 << (units - (width - 1) * Self::LANES)) - 1,
            weights: Vec::new(),
            damaged: Vec::new(),
            surviving: Vec::new(),
            is_blank: false,
            links: Links::default(),
            narrow: Aligned::default(),
            coefficients: Vec::new(),
            perceptrons: None,
            draws: [Draws::none(simd), Draws::none(simd)],
            unit_errors: vec![Lanes::zero(simd); width],
            tss: Lanes::zero(simd),
            sums: Vec::new(),
            outputs: Vec::new(),
        }
    }

    /// Starts the draws of a phase or a test for its units.
    pub fn restart(&mut self, simulation: &Simulation, pass: Pass, place: Key, replica: Key) {
        let draws = &mut self.draws[usize::from(matches!(pass, Pass::Test { .. }))];
        draws.restart_across_units(
            simulation,
            pass,
            place,
            replica,
            [0..0, self.first..self.first + self.units],
        );
    }

    /// Zeroes the lanes that hold no unit.
    #[inline(always)]
    pub fn masked<const WIDTH: usize>(&self, mut values: Lanes<S, T, WIDTH>) -> Lanes<S, T, WIDTH> {
        values.set(WIDTH - 1, values.get(WIDTH - 1).in_lanes(self.last_lanes, Lanes::zero(self.simd)));
        values
    }

    #[inline(always)]
    fn clean_targets<const WIDTH: usize>(
        &self,
        block: &TrialBlock<S, T>,
        trial: usize,
    ) -> Lanes<S, T, WIDTH> {
        let targets = self.own_values(block.set.targets_onward(block.pairs[trial] as usize));
        self.masked(targets * Lanes::of(self.simd, block.presentation.target))
    }

    /// Its own units' part of `values`, which has one for each output unit and then some spare ones.
    #[inline(always)]
    pub fn own_values<const WIDTH: usize>(&self, values: &[T]) -> Lanes<S, T, WIDTH> {
        let (values, mut own) = (&values[self.first..][..WIDTH * Self::LANES], Lanes::zero(self.simd));
        for vector in 0..WIDTH {
            own.set(vector, Lanes::load(self.simd, &values[vector * Self::LANES..]));
        }
        own
    }

    #[inline(never)]
    pub fn take<const WIDTH: usize>(&mut self, block: &TrialBlock<S, T>, scratch: &mut Scratch<S, T>) {
        vectorized!(self.simd, {
            let wants_outputs = block.keep_sums || block.keep_outputs;
            if let NetSource::Perceptrons { gram, error_worth } = block.source {
                self.take_as_perceptrons::<WIDTH>(block, (gram, error_worth), scratch, wants_outputs);
            } else {
                self.prepare::<WIDTH>(block, scratch);
                if let NetSource::Narrow = block.source {
                    self.take_narrow::<WIDTH>(block, scratch);
                } else if let NetSource::General(change) = block.source {
                    self.take_singly::<WIDTH>(block, change, scratch);
                } else {
                    if block.answers {
                        self.net_inputs::<WIDTH>(block, scratch);
                    }
                    self.answer::<WIDTH>(block, scratch, 0..block.pairs.len(), block.overlaps);
                    if block.learning.is_some() {
                        self.learn::<WIDTH>(block, scratch.steps[..block.pairs.len() * WIDTH].as_chunks().0);
                    }
                }
            }
            if wants_outputs {
                self.keep::<WIDTH>(block, scratch);
            }
        });
    }

    /// Fetches the targets, and makes the block's draws.
    #[inline(always)]
    fn prepare<const WIDTH: usize>(&mut self, block: &TrialBlock<S, T>, scratch: &mut Scratch<S, T>) {
        self.tss = Lanes::zero(self.simd);
        for (trial, targets) in
            scratch.targets.as_chunks_mut::<WIDTH>().0[..block.pairs.len()].iter_mut().enumerate()
        {
            self.clean_targets::<WIDTH>(block, trial).unbundle(targets);
        }
        let draws = &mut self.draws[usize::from(block.is_test)];
        if draws.target_noise.columns() + draws.firing.columns() > 0 {
            draw(self.simd, draws, block.pairs.len(), scratch);
        }
    }

    #[inline(always)]
    fn net_inputs<const WIDTH: usize>(&self, block: &TrialBlock<S, T>, scratch: &mut Scratch<S, T>) {
        let (simd, trials) = (self.simd, block.pairs.len());
        let nets = scratch.outputs[..trials * WIDTH].as_chunks_mut::<WIDTH>().0;
        let columns = match block.source {
            NetSource::Weights { damaged: true } => &self.damaged,
            NetSource::Weights { damaged: false } | NetSource::Narrow | NetSource::General(_) => {
                &self.weights
            }
            NetSource::Coefficients => &self.coefficients,
            NetSource::Tables => return nets.as_flattened_mut().copy_from_slice(&self.outputs),
            NetSource::Perceptrons { .. } | NetSource::PerceptronNets => {
                let perceptrons = self.perceptrons.as_ref().expect("the tile has perceptrons");
                for (nets, &pair) in nets.iter_mut().zip(block.pairs) {
                    for unit in 0..self.units {
                        *nets[unit / Self::LANES].lane_mut(unit % Self::LANES) =
                            T::of(perceptrons.net(unit, pair as usize) as f64);
                    }
                }
                return;
            }
        };
        let columns = columns.as_chunks::<WIDTH>().0;
        if !block.integer_inputs.is_some_and(|inputs| scratch.integers.forward(simd, columns, inputs, nets)) {
            products::forward(simd, columns, block.inputs, nets);
        }
    }

    /// Goes through some trials in order. Each net input gains what the earlier of them add to it.
    #[inline(always)]
    pub fn answer<const WIDTH: usize>(
        &mut self,
        block: &TrialBlock<S, T>,
        scratch: &mut Scratch<S, T>,
        trials: Range<usize>,
        overlaps: Rows<T>,
    ) {
        let (simd, response, first) = (self.simd, &block.scoring.response, trials.start);
        let outputs = &mut scratch.outputs.as_chunks_mut::<WIDTH>().0[trials.clone()];
        let steps = &mut scratch.steps.as_chunks_mut::<WIDTH>().0[trials.clone()];
        let all_targets = &scratch.targets.as_chunks::<WIDTH>().0[trials.clone()];
        let (trials, mut tss, zero) = (trials.len(), self.tss, Lanes::zero(simd));
        if !block.answers {
            let Some(learning) = &block.learning else { return };
            for (trial, (steps, targets)) in (first..).zip(steps.iter_mut().zip(all_targets)) {
                let (_, rates) = self.adjusted::<WIDTH>(block, trial, zero);
                learning.steps(rates, self.masked(Lanes::bundle(targets)), zero).unbundle(steps);
            }
            return;
        }
        let keeps_nets = block.keep_sums && response.is_curved();
        let mut nets = Lanes::<S, T, WIDTH>::bundle(&outputs[0]);
        // What the block's steps so far would have added to the connections that the net lacks.
        let mut diagonal = zero;
        for trial in 0..trials {
            let (own_nets, rates) = self.adjusted(block, first + trial, nets);
            if keeps_nets {
                own_nets.unbundle(&mut scratch.nets[(first + trial) * WIDTH..]);
            }
            let answer = self.masked(response.apply(own_nets, &scratch.thresholds, (first + trial) * WIDTH));
            let targets = self.masked(Lanes::<S, T, WIDTH>::bundle(&all_targets[trial]));
            let (errors, next) = (targets - answer, (trial + 1).min(trials - 1));
            nets = Lanes::bundle(&outputs[next]);
            if let Some(learning) = &block.learning {
                // Each trial waits for the one before it, so all that need not wait is summed meanwhile.
                let (latest, overlaps) =
                    (learning.steps(rates, targets, answer), &overlaps.row(next)[..=trial]);
                for (earlier, &overlap) in steps[..trial].iter().zip(overlaps) {
                    nets = Lanes::bundle(earlier).mul_add(Lanes::splat(simd, overlap), nets);
                }
                nets = latest.mul_add(Lanes::splat(simd, overlaps[trial]), nets);
                if block.lacks_diagonal {
                    diagonal = latest.mul_add(self.own_values(block.inputs.row(first + trial)), diagonal);
                    nets = nets - diagonal * self.own_values(block.inputs.row(first + next));
                }
                latest.unbundle(&mut steps[trial]);
            }
            answer.unbundle(&mut outputs[trial]);
            tss += errors.dot(errors).wide();
        }
        self.tss = tss;
    }

    /// A trial's net inputs at their true worth and less any offsets, and its learning rates.
    #[inline(always)]
    fn adjusted<const WIDTH: usize>(
        &self,
        block: &TrialBlock<S, T>,
        trial: usize,
        mut nets: Lanes<S, T, WIDTH>,
    ) -> (Lanes<S, T, WIDTH>, Lanes<S, T, WIDTH>) {
        let (simd, scoring) = (self.simd, block.scoring);
        let mut rates = match &block.learning {
            Some(learning) => learning.lrate.on.repeated(),
            None => Lanes::zero(simd),
        };
        if block.scale != T::one() {
            nets = nets * Lanes::splat(simd, block.scale);
        }
        if let Some(&worth) = block.scales.nets.get(trial) {
            nets = nets * Lanes::splat(simd, worth);
        }
        if !scoring.on_cuts.is_empty() {
            let excess = self.clean_targets(block, trial) - self.own_values(&scoring.on_cuts);
            if let Some(offsets) = &scoring.offsets {
                nets = nets - offsets.choose(excess);
            }
            if let Some(learning) = &block.learning {
                rates = learning.lrate.choose(excess);
            }
        }
        if let Some(&factor) = block.scales.steps.get(trial) {
            rates = rates * Lanes::splat(simd, factor);
        }
        (nets, rates)
    }

    #[inline(always)]
    fn learn<const WIDTH: usize>(&mut self, block: &TrialBlock<S, T>, steps: &[[Lanes<S, T>; WIDTH]]) {
        let simd = self.simd;
        match block.source {
            NetSource::Weights { .. } => {
                let columns = self.weights.as_chunks_mut().0;
                match block.input_bits {
                    Some(bits) if steps.len() >= LEAST_COUNTED => {
                        bits.update(simd, columns, steps);
                    }
                    _ => products::update(simd, columns, block.inputs, steps),
                }
                if block.lacks_diagonal {
                    self.clear_diagonal();
                }
            }
            _ => {
                for (steps, &pair) in steps.iter().zip(block.pairs) {
                    let coefficients = &mut self.coefficients[pair as usize * WIDTH..];
                    (Lanes::<S, T, WIDTH>::bundle(coefficients) + Lanes::bundle(steps))
                        .unbundle(coefficients);
                }
            }
        }
    }

    #[inline(always)]
    fn keep<const WIDTH: usize>(&mut self, block: &TrialBlock<S, T>, scratch: &Scratch<S, T>) {
        let outputs = &scratch.outputs[..block.pairs.len() * WIDTH];
        self.sums.resize(if block.keep_sums { block.pairs.len() } else { 0 }, TrialSums::none());
        for trial in 0..self.sums.len() {
            let targets = self.masked(Lanes::<S, T, WIDTH>::bundle(&scratch.targets[trial * WIDTH..]));
            let is_noisy =
                block.presentation.noise.target > 0.0 && (block.needs.bits || block.needs.largest_outputs);
            let clean = if is_noisy { self.clean_targets(block, trial) } else { targets };
            let judged = if block.scoring.response.is_curved() { &scratch.nets } else { outputs };
            let answer = [
                targets,
                clean,
                Lanes::bundle(&outputs[trial * WIDTH..]),
                Lanes::bundle(&judged[trial * WIDTH..]),
            ];
            self.sums[trial] = self.trial_sums(answer, block.needs, block.is_test, block.scoring);
        }
        if block.keep_outputs {
            self.outputs.clear();
            self.outputs.extend(outputs);
        }
    }
}

impl<S: Simd, T: Real> Tile<S, T> {
    /// Saves or loads what training has changed. Weights that stand for coefficients are left out.
    pub fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        if self.coefficients.is_empty() {
            self.weights.persist(archive)?;
        }
        persist!(archive, self.coefficients[..], *self.perceptrons.as_mut_slice(), self.links)?;
        persist!(archive, self.is_blank, self.draws[0], self.unit_errors[..])
    }
}

#[inline(never)]
pub(super) fn draw<S: Simd, T: Real>(
    simd: S,
    draws: &mut Draws<S, T>,
    trials: usize,
    scratch: &mut Scratch<S, T>,
) {
    vectorized!(simd, {
        let stride = draws.target_noise.columns();
        draws.target_noise.draw(simd, trials, AddingGrid { values: &mut scratch.targets, stride });
        let stride = draws.firing.columns();
        draws.firing.draw(simd, trials, LaneGrid { values: &mut scratch.thresholds, stride });
    });
}
