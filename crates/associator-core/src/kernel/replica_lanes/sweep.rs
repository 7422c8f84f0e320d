//! The fused pass: weight change, net input, activation and error for one or two trials.
//!
//! Loading and storing a weight costs more than the arithmetic on it, so one pass serves two trials:
//!
//! - The weight changes of the last two trials are put off, and made on the way.
//! - Both net inputs are summed from the same weights. The second then decays, and gains what the first trial's
//!   change adds to it, `step * (x1 . x2)`, which makes this the online rule exactly.
//!
//! Trials are paired from the start of each epoch, so tests and recording cannot change the rounding.
//! Under settings that need the [general pass](crate::kernel::general), trials come singly.

use crate::kernel::general::WeightChange;
use crate::kernel::scoring::Scoring;
use crate::kernel::units::Rates;
use crate::model::falling_rate;
use crate::simd::{LaneSet, Lanes, Real, Simd};
use crate::trials::replica_lanes::{Input, Trials};

/// Some trials of an epoch or a test, and what to do with them.
#[derive(Clone, Copy)]
pub(super) struct Stretch<'a, S: Simd, T: Real, I = Lanes<S, T>> {
    pub trials: Trials<'a, S, T, I>,
    pub scoring: &'a Scoring<S, T>,
    /// Whether to compute the outputs. A rule that does not use them can learn without.
    pub answers: bool,
    /// `None` to answer without learning.
    pub learning: Option<&'a LaneLearning<S, T>>,
    pub keep_outputs: bool,
}

impl<S: Simd, T: Real, I> Stretch<'_, S, T, I> {
    /// Whether every trial and unit has the same learning rate, and nothing is taken from the net inputs.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.scoring.on_cuts.is_empty() && !self.learning.is_some_and(LaneLearning::has_factor)
    }
}

/// What sets the size of each lane's steps.
pub(super) struct LaneLearning<S: Simd, T: Real> {
    pub rates: Rates<S, T>,
    pub halved_after: Option<Lanes<S, f64>>,
    pub normalize: bool,
    /// The number in its phase of the next trial to be run.
    pub next_trial: u64,
}

impl<S: Simd, T: Real> LaneLearning<S, T> {
    #[inline(always)]
    fn has_factor(&self) -> bool {
        self.normalize || self.halved_after.is_some()
    }

    /// What multiplies the rates in the trial numbered `trial`, which has these `inputs`.
    #[inline(always)]
    fn factor<I: Input<S, T>>(&self, simd: S, trial: u64, inputs: &[I]) -> Lanes<S, T> {
        let (zero, mut factor) = (Lanes::zero(simd), Lanes::of(simd, 1.0));
        if let Some(halved_after) = self.halved_after {
            factor = Lanes::from_wide(falling_rate(halved_after, Lanes::of(simd, trial as f64)));
        }
        if self.normalize {
            let (mut square, mut other) = (zero, zero);
            for input in inputs {
                (square, other) = (other, input.spread(simd).mul_add(input.spread(simd), square));
            }
            square += other;
            factor = square.if_above(zero, factor / square, zero);
        }
        factor
    }
}

/// The styles of pass. This one takes trials in pairs.
pub(super) const PAIRED: u8 = 0;
/// The general pass.
pub(super) const GENERAL: u8 = 1;
/// A single output makes few sums, each waiting on its last term. So odd and even inputs have their own.
pub(super) const SPLIT: u8 = 2;

type Tile<S, T, const WIDTH: usize> = [Lanes<S, T>; WIDTH];

/// Neighbouring tiles of `WIDTH` output units each.
pub(super) struct Tiles<'a, S: Simd, T: Real, I, const WIDTH: usize> {
    pub fan_in: usize,
    /// The output units in all the tiles of the net, and the first of those here.
    pub units: usize,
    pub first_unit: usize,
    /// The place of that unit's target in a row of trials.
    pub first_target: usize,
    /// `[tile][input]`
    pub columns: &'a mut [Tile<S, T, WIDTH>],
    /// `[tile][input]`: the lanes whose connection learns. It is empty if all do.
    pub learns: &'a [[LaneSet; WIDTH]],
    pub change: &'a WeightChange<S, T, I>,
    /// How many trials' changes, `steps * input'`, are still to be made.
    pub pending: usize,
    pub pending_inputs: [&'a [I]; 2],
    /// `[tile][trial]`
    pub steps: &'a mut [[Tile<S, T, WIDTH>; 2]],
    /// `[trial][output]`, from the first of these units in the next trial whose outputs are kept.
    pub outputs: &'a mut [Lanes<S, T>],
    /// The net inputs of curved units, in the same places.
    pub nets: &'a mut [Lanes<S, T>],
    pub next_output: usize,
    /// The trials that these tiles have learned in this run.
    pub learned: u64,
}

impl<'a, S: Simd, T: Real, I: Input<S, T>, const WIDTH: usize> Tiles<'a, S, T, I, WIDTH> {
    /// Takes `TRIALS` trials, whose rows begin at `start`. Returns their squared error.
    /// `PLAIN` leaves out the code for what [is not plain](Stretch::is_plain), and for decay.
    #[inline(always)]
    pub fn visit<const TRIALS: usize, const STYLE: u8, const PLAIN: bool>(
        &mut self,
        simd: S,
        stretch: &Stretch<'a, S, T, I>,
        start: usize,
    ) -> Lanes<S, T> {
        let Stretch { ref trials, scoring, answers, learning, keep_outputs } = *stretch;
        let (tiles, units) = (self.steps.len(), self.units);
        let (mut inputs, mut targets) = ([&[][..]; TRIALS], [&[][..]; TRIALS]);
        let mut factors = None;
        for trial in 0..TRIALS {
            let row = start + trial * trials.width;
            inputs[trial] = &trials.inputs[row * I::PER_VECTOR..][..self.fan_in];
            targets[trial] = &trials.targets[row + self.first_target..].as_chunks::<WIDTH>().0[..tiles];
        }
        if !PLAIN
            && let Some(learning) = learning
            && learning.has_factor()
        {
            let mut own = [Lanes::zero(simd); TRIALS];
            for trial in 0..TRIALS {
                own[trial] =
                    learning.factor(simd, learning.next_trial + self.learned + trial as u64, inputs[trial]);
            }
            factors = Some(own);
        }
        let is_adjusted = !PLAIN && !stretch.is_plain();
        let retention =
            if PLAIN { None } else { Some(self.change.retention.unwrap_or(Lanes::of(simd, 1.0))) };

        let (mut pss, mut columns) = (Lanes::zero(simd), &mut *self.columns);
        for tile in 0..tiles {
            let steps = &mut self.steps[tile];
            let weights = columns.split_off_mut(..self.fan_in).expect("each tile has its columns");
            let pass = WeightPass {
                learns: if STYLE == GENERAL {
                    self.learns.get(tile * self.fan_in..).unwrap_or_default()
                } else {
                    &[]
                },
                change: self.change,
                retention,
                pending: self.pending,
                earlier: self.pending_inputs,
                inputs,
            };
            // These are macros, since a loop over the trials would be too long to be unrolled.
            // This one gives a trial's learning rates, and takes any offsets from its net inputs.
            macro_rules! adjust {
                ($trial:expr, $nets:ident) => {{
                    let mut rates = learning
                        .map_or(
                            Lanes::zero(simd),
                            #[inline(always)]
                            |learning| learning.rates.lrate.on,
                        )
                        .repeated();
                    if is_adjusted {
                        if !scoring.on_cuts.is_empty() {
                            let place = start + $trial * trials.width + self.first_target + tile * WIDTH;
                            let mut excess = Lanes::<S, T, WIDTH>::bundle(&trials.clean_targets[place..]);
                            for unit in 0..WIDTH {
                                let cut = I::of_units(
                                    simd,
                                    &scoring.on_cuts,
                                    self.first_unit + tile * WIDTH + unit,
                                );
                                excess.set(unit, excess.get(unit) - cut);
                            }
                            if let Some(offsets) = &scoring.offsets {
                                $nets = $nets - offsets.choose(excess);
                            }
                            if let Some(learning) = learning {
                                rates = learning.rates.lrate.choose(excess);
                            }
                        }
                        if let Some(factors) = &factors {
                            rates = rates * factors[$trial].repeated();
                        }
                    }
                    ($nets, rates)
                }};
            }
            // This one answers a trial. Its value is the steps, if the trial is learned.
            macro_rules! answer {
                ($trial:expr, $nets:expr) => {{
                    let mut nets = $nets;
                    let (nets, rates) = adjust!($trial, nets);
                    let targets = Lanes::bundle(&targets[$trial][tile]);
                    let kept = self.next_output + $trial * units + tile * WIDTH;
                    if keep_outputs && scoring.response.is_curved() {
                        nets.unbundle(&mut self.nets[kept..]);
                    }
                    let first = start + $trial * trials.width + self.first_target + tile * WIDTH;
                    let outputs = scoring.response.apply(nets, trials.thresholds, first);
                    if keep_outputs {
                        outputs.unbundle(&mut self.outputs[kept..]);
                    }
                    let errors = targets - outputs;
                    pss += errors.dot(errors);
                    match learning {
                        Some(learning) => {
                            let new_steps = learning.rates.steps(rates, targets, outputs);
                            new_steps.unbundle(&mut steps[$trial]);
                            Some(new_steps)
                        }
                        None => None,
                    }
                }};
            }
            if answers {
                let (nets, overlap) = pass.over::<STYLE, true>(weights, steps);
                let first_steps = answer!(0, nets[0]);
                if TRIALS == 2 {
                    let mut nets = nets[TRIALS - 1];
                    if let Some(first_steps) = first_steps {
                        if let Some(retention) = retention {
                            nets = nets * retention.repeated();
                        }
                        nets = first_steps.mul_add(overlap.repeated(), nets);
                    }
                    answer!(TRIALS - 1, nets);
                }
            } else if let Some(learning) = learning {
                pass.over::<STYLE, false>(weights, steps);
                for trial in 0..TRIALS {
                    let mut nothing = Lanes::<S, T, WIDTH>::zero(simd);
                    let (outputs, rates) = adjust!(trial, nothing);
                    learning
                        .rates
                        .steps(rates, Lanes::bundle(&targets[trial][tile]), outputs)
                        .unbundle(&mut steps[trial]);
                }
            }
            if TRIALS == 2
                && let Some(retention) = retention
            {
                (Lanes::<S, T, WIDTH>::bundle(&steps[0]) * retention.repeated()).unbundle(&mut steps[0]);
            }
        }
        self.pending = if learning.is_some() { TRIALS } else { 0 };
        self.learned += self.pending as u64;
        self.pending_inputs = [inputs[0], inputs[TRIALS - 1]];
        self.next_output += if keep_outputs { TRIALS * units } else { 0 };
        pss
    }
}

/// The share of a weight that is kept over one or two `trials`.
#[inline(always)]
pub(super) fn retention_over<S: Simd, T: Real>(retention: Lanes<S, T>, trials: usize) -> Lanes<S, T> {
    if trials == 2 { retention * retention } else { retention }
}

/// The inputs of the trials whose changes are pending, and of those that are to be answered.
struct WeightPass<'a, S: Simd, T: Real, I, const WIDTH: usize, const TRIALS: usize> {
    learns: &'a [[LaneSet; WIDTH]],
    change: &'a WeightChange<S, T, I>,
    retention: Option<Lanes<S, T>>,
    pending: usize,
    earlier: [&'a [I]; 2],
    inputs: [&'a [I]; TRIALS],
}

impl<S: Simd, T: Real, I: Input<S, T>, const WIDTH: usize, const TRIALS: usize>
    WeightPass<'_, S, T, I, WIDTH, TRIALS>
{
    /// Makes the pending changes to a tile. If `SUM`, returns each trial's net inputs, and `x1 . x2`.
    #[inline(always)]
    fn over<const STYLE: u8, const SUM: bool>(
        &self,
        tile: &mut [Tile<S, T, WIDTH>],
        steps: &[Tile<S, T, WIDTH>; 2],
    ) -> ([Lanes<S, T, WIDTH>; TRIALS], Lanes<S, T>) {
        if STYLE == GENERAL {
            let (steps, inputs) = (Lanes::bundle(&steps[0]), [self.earlier[0], self.inputs[0]]);
            let nets = match self.pending {
                0 => self.change.pass::<WIDTH, false, SUM>(tile, self.learns, steps, inputs),
                _ => self.change.pass::<WIDTH, true, SUM>(tile, self.learns, steps, inputs),
            };
            return ([nets; TRIALS], Lanes::zero(steps.simd()));
        }
        match self.pending {
            2 => self.with_pending::<STYLE, SUM, 2>(tile, steps),
            1 => self.with_pending::<STYLE, SUM, 1>(tile, steps),
            _ => self.with_pending::<STYLE, SUM, 0>(tile, steps),
        }
    }

    #[inline(always)]
    fn with_pending<const STYLE: u8, const SUM: bool, const PENDING: usize>(
        &self,
        tile: &mut [Tile<S, T, WIDTH>],
        steps: &[Tile<S, T, WIDTH>; 2],
    ) -> ([Lanes<S, T, WIDTH>; TRIALS], Lanes<S, T>) {
        let steps = [Lanes::<S, T, WIDTH>::bundle(&steps[0]), Lanes::bundle(&steps[1])];
        let simd = steps[0].simd();
        let (mut nets, mut overlap) = ([Lanes::zero(simd); TRIALS], Lanes::zero(simd));
        let mut others = (nets, overlap);
        let earlier = self.earlier[0].iter().zip(self.earlier[1]);
        let now = self.inputs[0].iter().zip(self.inputs[TRIALS - 1]);
        for (column, (earlier, now)) in tile.iter_mut().zip(earlier.zip(now)) {
            let earlier = [earlier.0.spread(simd), earlier.1.spread(simd)];
            let (now, mut weights) = ([now.0.spread(simd), now.1.spread(simd)], Lanes::bundle(column));
            if PENDING > 0
                && let Some(retention) = self.retention
            {
                weights = weights * retention_over(retention, PENDING).repeated();
            }
            for trial in 0..PENDING {
                weights = steps[trial].mul_add(earlier[trial].repeated(), weights);
            }
            if SUM {
                for trial in 0..TRIALS {
                    nets[trial] = weights.mul_add(now[trial].repeated(), nets[trial]);
                }
                overlap = now[0].mul_add(now[1], overlap);
                if STYLE == SPLIT {
                    ((nets, overlap), others) = (others, (nets, overlap));
                }
            }
            if PENDING > 0 {
                weights.unbundle(column);
            }
        }
        if STYLE == SPLIT {
            for (nets, others) in nets.iter_mut().zip(others.0) {
                *nets += others;
            }
            overlap += others.1;
        }
        (nets, overlap)
    }
}
