//! The general weight change, for settings that treat each weight on its own: bounds, masks, salience and any decay.
//!
//! What one trial adds to the next one's net input is then no dot product of their inputs, so trials cannot be taken
//! together. One pass over the weights learns a trial and sums the next one's net inputs. It serves both layouts: the
//! lanes may be replicas or output units.

use crate::model::{Requirement, Simulation};
use crate::simd::{LaneSet, Lanes, Real, Simd, vectorized};
use crate::trials::replica_lanes::Input;

/// Whether trials can still be taken in blocks under this requirement. Any other needs the general pass.
pub(super) fn allows_blocks(requirement: Requirement) -> bool {
    use Requirement::*;
    matches!(
        requirement,
        Rule(_)
            | Pairs
            | Events
            | SparseCodes
            | FreshPairs
            | DrawnTrials
            | ScaledTargets
            | Intervals
            | Solution
            | SeveralSets
            | InputNoise
            | TargetNoise
            | Criterion
            | StartingWeights
            | Threshold
            | Margin
            | AbsentRate
            | FallingRate
            | Normalization
            | Decay
            | WeightNoise
    )
}

/// The same for pairs of trials alone. They multiply decay into the weights, so it may be of any size.
pub(super) fn allows_pairs(requirement: Requirement) -> bool {
    allows_blocks(requirement) || requirement == Requirement::FastDecay
}

/// What a phase does to each weight, apart from adding its step.
#[derive(Clone)]
pub(super) struct WeightChange<S: Simd, T: Real, I> {
    /// The share of a weight that a trial keeps, if the weights decay.
    pub retention: Option<Lanes<S, T>>,
    /// The lowest and highest weight.
    pub range: Option<[Lanes<S, T>; 2]>,
    /// `[input]`, or empty.
    pub salience: Vec<I>,
    /// The inputs other than the bias unit, whose weight has no bounds.
    pub inputs: usize,
}

impl<S: Simd, T: Real, I: Input<S, T>> WeightChange<S, T, I> {
    /// That of each of `conditions` in a phase. Only the lanes that are `learning` decay.
    pub fn new(simd: S, conditions: &[&Simulation], phase: usize, learning: LaneSet) -> Self {
        let first = &conditions[0].phases[phase].learning;
        let salient_inputs = first.salience.as_ref().map_or(0, |salience| salience.len());
        let mut change = Self {
            retention: None,
            range: weight_range(simd, conditions),
            salience: Vec::new(),
            inputs: conditions[0].network.inputs,
        };
        vectorized!(simd, {
            if first.decay > 0.0 {
                let retention =
                    Lanes::of_each(simd, conditions, |own| own.phases[phase].learning.retention());
                change.retention = Some(retention.in_lanes(learning, Lanes::of(simd, 1.0)));
            }
            for input in 0..salient_inputs {
                let salience = |own: &&Simulation| {
                    own.phases[phase].learning.salience.as_ref().map_or(1.0, |salience| salience[input])
                };
                change.salience.push(I::from_lanes(Lanes::of_each(simd, conditions, salience)));
            }
        });
        change
    }

    /// Makes the changes of one trial, `steps * earlier'`, to a tile of weights, if `CHANGE`. Then, if `SUM`, it
    /// returns the net inputs for the inputs `now`. `learns` has the lanes that learn, or is empty if all do.
    #[inline(always)]
    pub fn pass<const WIDTH: usize, const CHANGE: bool, const SUM: bool>(
        &self,
        columns: &mut [[Lanes<S, T>; WIDTH]],
        learns: &[[LaneSet; WIDTH]],
        steps: Lanes<S, T, WIDTH>,
        [earlier, now]: [&[I]; 2],
    ) -> Lanes<S, T, WIDTH> {
        let (simd, inputs) = (steps.simd(), self.inputs);
        let (earlier, now) = (&earlier[..columns.len()], &now[..columns.len()]);
        // Each sum waits for its last term, so odd and even inputs have one each.
        let (mut sums, mut other_sums) = (Lanes::zero(simd), Lanes::zero(simd));
        macro_rules! over {
            ($inputs:expr, $retention:expr, $range:expr, $salience:expr, $learns:expr) => {
                for input in $inputs {
                    let mut weights = Lanes::bundle(&columns[input]);
                    if CHANGE {
                        let value = salient(simd, earlier[input], $salience, input);
                        weights = changed(weights, steps, value, $retention, $range, $learns.get(input));
                        weights.unbundle(&mut columns[input]);
                    }
                    if SUM {
                        (sums, other_sums) =
                            (other_sums, weights.mul_add(now[input].spread(simd).repeated(), sums));
                    }
                }
            };
        }
        let (retention, range, salience) = (self.retention, self.range, &self.salience[..]);
        let (all_learn, is_plain): (&[[LaneSet; WIDTH]], _) =
            (&[], retention.is_none() && salience.is_empty());
        let weighted = 0..inputs.min(columns.len());
        // The commonest cases have loops without the others' branches.
        match range {
            Some(range) if CHANGE && is_plain && learns.is_empty() => {
                over!(weighted, None, Some(range), &[], all_learn)
            }
            None if CHANGE && is_plain => over!(weighted, None, None, &[], learns),
            _ => over!(weighted, retention, range, salience, learns),
        }
        over!(inputs..columns.len(), retention, None, salience, learns);
        sums + other_sums
    }

    /// One vector of weights from `input` after a trial, with the same bits as [`Self::pass`] gives.
    #[inline(always)]
    pub fn apply(
        &self,
        weights: Lanes<S, T>,
        steps: Lanes<S, T>,
        input: usize,
        value: I,
        learns: Option<LaneSet>,
    ) -> Lanes<S, T> {
        let value = salient(weights.simd(), value, &self.salience, input);
        let range = if input < self.inputs { self.range } else { None };
        changed(weights, steps, value, self.retention, range, learns.as_ref().map(std::array::from_ref))
    }
}

/// The bounds of each of `conditions`, if they have any.
pub(super) fn weight_range<S: Simd, T: Real>(
    simd: S,
    conditions: &[&Simulation],
) -> Option<[Lanes<S, T>; 2]> {
    conditions[0].network.weight_range?;
    Some([0, 1].map(|side| {
        Lanes::of_each(simd, conditions, |own| own.network.weight_range.map_or(0.0, |range| range[side]))
    }))
}

#[inline(always)]
fn salient<S: Simd, T: Real, I: Input<S, T>>(simd: S, value: I, salience: &[I], input: usize) -> Lanes<S, T> {
    match salience.get(input) {
        Some(salience) => value.spread(simd) * salience.spread(simd),
        None => value.spread(simd),
    }
}

/// The weights from one input after a trial.
#[inline(always)]
pub(super) fn changed<S: Simd, T: Real, const WIDTH: usize>(
    weights: Lanes<S, T, WIDTH>,
    steps: Lanes<S, T, WIDTH>,
    input: Lanes<S, T>,
    retention: Option<Lanes<S, T>>,
    range: Option<[Lanes<S, T>; 2]>,
    learns: Option<&[LaneSet; WIDTH]>,
) -> Lanes<S, T, WIDTH> {
    let mut new = weights;
    if let Some(retention) = retention {
        new = new * retention.repeated();
    }
    new = steps.mul_add(input.repeated(), new);
    if let Some([low, high]) = range {
        new = new.clamp(low.repeated(), high.repeated());
    }
    if let Some(learns) = learns {
        for (vector, &learns) in learns.iter().enumerate() {
            new.set(vector, new.get(vector).in_lanes(learns, weights.get(vector)));
        }
    }
    new
}
