//! The fused pass: weight change, net input, activation and error for one or two trials.
//!
//! Loading and storing a weight costs more than the arithmetic on it, so one sweep serves two trials:
//!
//! - The weight changes of the last two trials are put off, and made on the way.
//! - Both net inputs are summed from the same weights. The second then gains what the first trial's change
//!   adds to it, `step * (x1 . x2)`, which makes this the online rule exactly.
//!
//! Trials are paired from the start of each epoch, so tests and recording cannot change the rounding.
//! Under a mask, what one trial adds to the next differs from unit to unit, so trials come singly.

use crate::kernel::units;
use crate::kernel::units::Response;
use crate::model::Rule;
use crate::simd::{Lanes, Real, Simd};
use crate::trials::replica_lanes::Input;
use crate::trials::replica_lanes::Trials;

/// Some trials of an epoch or a test, and what to do with them.
#[derive(Clone, Copy)]
pub(super) struct Stretch<'a, S: Simd, T: Real, I = Lanes<S, T>> {
    pub trials: Trials<'a, S, T, I>,
    /// `None` to learn by the Hebb rule without computing outputs.
    pub response: Option<Response<T>>,
    /// `None` to answer without learning.
    pub rule: Option<Rule>,
    pub keep_outputs: bool,
}

/// The styles of sweep.
pub(super) const PLAIN: u8 = 0;
pub(super) const MASKED: u8 = 1;
/// A lone output makes few sums, each waiting on its last term. So odd and even inputs have their own.
pub(super) const SPLIT: u8 = 2;

type Tile<S, T, const WIDTH: usize> = [Lanes<S, T>; WIDTH];

/// Neighbouring tiles of `WIDTH` output units each.
pub(super) struct Tiles<'a, S: Simd, T: Real, I, const WIDTH: usize> {
    pub fan_in: usize,
    /// In all the tiles of the net.
    pub units: usize,
    /// The place of the first unit's target in a row of the trial buffer.
    pub first_target: usize,
    /// `[tile][input]`
    pub columns: &'a mut [Tile<S, T, WIDTH>],
    /// `[tile][input]`: 1 where a connection learns, and otherwise 0. It is read only in the [`MASKED`] style.
    pub learns: &'a [[T; WIDTH]],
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
    pub lrate: Lanes<S, T>,
}

impl<'a, S: Simd, T: Real, I: Input<S, T>, const WIDTH: usize> Tiles<'a, S, T, I, WIDTH> {
    /// Takes `TRIALS` trials, whose rows begin at `start`. Returns their squared error.
    #[inline(always)]
    pub fn visit<const TRIALS: usize, const STYLE: u8>(
        &mut self,
        stretch: &Stretch<'a, S, T, I>,
        start: usize,
    ) -> Lanes<S, T> {
        let (Stretch { trials, response, rule, keep_outputs }, tiles, lrate) =
            (stretch, self.steps.len(), self.lrate);
        let units = self.units;
        let (mut inputs, mut targets) = ([&[][..]; TRIALS], [&[][..]; TRIALS]);
        for trial in 0..TRIALS {
            let row = start + trial * trials.width;
            inputs[trial] = &trials.inputs[row * I::PER_VECTOR..][..self.fan_in];
            targets[trial] = &trials.targets[row + self.first_target..].as_chunks::<WIDTH>().0[..tiles];
        }

        let (mut pss, mut columns) = (Lanes::zero(lrate.simd()), &mut *self.columns);
        for tile in 0..tiles {
            let (steps, weights) = (
                &mut self.steps[tile],
                columns.split_off_mut(..self.fan_in).expect("each tile has its columns"),
            );
            let learns = (STYLE == MASKED).then(
                #[inline(always)]
                || &self.learns[tile * self.fan_in..][..self.fan_in],
            );
            let sweep = WeightPass {
                pending: self.pending,
                earlier: self.pending_inputs,
                inputs,
                learns,
                is_split: STYLE == SPLIT,
            };
            let Some(response) = response else {
                sweep.over::<S, false>(weights, steps);
                for trial in 0..TRIALS {
                    units::hebbian_steps(
                        lrate.repeated(),
                        Lanes::<S, T, WIDTH>::bundle(&targets[trial][tile]),
                    )
                    .unbundle(&mut steps[trial]);
                }
                continue;
            };
            let (nets, overlap) = sweep.over::<S, true>(weights, steps);
            // A macro, since a loop this long would not be unrolled. Its value is the steps, if any.
            macro_rules! answer {
                ($trial:expr, $nets:expr) => {{
                    let targets = Lanes::bundle(&targets[$trial][tile]);
                    if *keep_outputs && response.is_curved() {
                        $nets.unbundle(&mut self.nets[self.next_output + $trial * units + tile * WIDTH..]);
                    }
                    let outputs = response.apply(
                        $nets,
                        trials.thresholds,
                        start + $trial * trials.width + self.first_target + tile * WIDTH,
                    );
                    if *keep_outputs {
                        outputs
                            .unbundle(&mut self.outputs[self.next_output + $trial * units + tile * WIDTH..]);
                    }
                    let errors = targets - outputs;
                    pss += errors.dot(errors);
                    match *rule {
                        Some(rule) => {
                            let new_steps = units::steps(rule, lrate.repeated(), targets, errors);
                            new_steps.unbundle(&mut steps[$trial]);
                            Some(new_steps)
                        }
                        None => None,
                    }
                }};
            }
            let first_steps = answer!(0, nets[0]);
            if TRIALS == 2 {
                let mut nets = nets[TRIALS - 1];
                if let Some(first_steps) = first_steps {
                    nets = first_steps.mul_add(overlap.repeated(), nets);
                }
                answer!(TRIALS - 1, nets);
            }
        }
        self.pending = if rule.is_some() { TRIALS } else { 0 };
        self.pending_inputs = [inputs[0], inputs[TRIALS - 1]];
        self.next_output += if *keep_outputs { TRIALS * units } else { 0 };
        pss
    }
}

/// The inputs of the trials whose changes are pending, and of those that are to be answered.
struct WeightPass<'a, T, I, const WIDTH: usize, const TRIALS: usize> {
    learns: Option<&'a [[T; WIDTH]]>,
    is_split: bool,
    pending: usize,
    earlier: [&'a [I]; 2],
    inputs: [&'a [I]; TRIALS],
}

impl<T: Real, I, const WIDTH: usize, const TRIALS: usize> WeightPass<'_, T, I, WIDTH, TRIALS> {
    /// Makes the pending changes to a tile. If `SUM`, returns each trial's net inputs, and `x1 . x2`.
    #[inline(always)]
    fn over<S: Simd, const SUM: bool>(
        &self,
        tile: &mut [Tile<S, T, WIDTH>],
        steps: &[Tile<S, T, WIDTH>; 2],
    ) -> ([Lanes<S, T, WIDTH>; TRIALS], Lanes<S, T>)
    where
        I: Input<S, T>,
    {
        match self.pending {
            2 if self.learns.is_none() => self.with_pending::<S, SUM, 2>(tile, steps),
            1 => self.with_pending::<S, SUM, 1>(tile, steps),
            _ => self.with_pending::<S, SUM, 0>(tile, steps),
        }
    }

    #[inline(always)]
    fn with_pending<S: Simd, const SUM: bool, const PENDING: usize>(
        &self,
        tile: &mut [Tile<S, T, WIDTH>],
        steps: &[Tile<S, T, WIDTH>; 2],
    ) -> ([Lanes<S, T, WIDTH>; TRIALS], Lanes<S, T>)
    where
        I: Input<S, T>,
    {
        let steps = [Lanes::<S, T, WIDTH>::bundle(&steps[0]), Lanes::bundle(&steps[1])];
        let simd = steps[0].simd();
        let (mut nets, mut overlap) = ([Lanes::zero(simd); TRIALS], Lanes::zero(simd));
        let mut others = (nets, overlap);
        let earlier = self.earlier[0].iter().zip(self.earlier[1]);
        let now = self.inputs[0].iter().zip(self.inputs[TRIALS - 1]);
        for (input, (column, (earlier, now))) in tile.iter_mut().zip(earlier.zip(now)).enumerate() {
            let earlier = [earlier.0.spread(simd), earlier.1.spread(simd)];
            let (now, mut weights) = ([now.0.spread(simd), now.1.spread(simd)], Lanes::bundle(column));
            for trial in 0..PENDING {
                let mut steps = steps[trial];
                if let Some(learns) = self.learns {
                    for (unit, &learns) in learns[input].iter().enumerate() {
                        steps.set(unit, steps.get(unit) * Lanes::splat(simd, learns));
                    }
                }
                weights = steps.mul_add(earlier[trial].repeated(), weights);
            }
            if SUM {
                for trial in 0..TRIALS {
                    nets[trial] = weights.mul_add(now[trial].repeated(), nets[trial]);
                }
                overlap = now[0].mul_add(now[1], overlap);
                if self.is_split {
                    ((nets, overlap), others) = (others, (nets, overlap));
                }
            }
            if PENDING > 0 {
                weights.unbundle(column);
            }
        }
        if self.is_split {
            for (nets, others) in nets.iter_mut().zip(others.0) {
                *nets += others;
            }
            overlap += others.1;
        }
        (nets, overlap)
    }
}
