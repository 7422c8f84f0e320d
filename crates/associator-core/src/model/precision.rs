//! The two precisions, and when the faster one is safe.

use std::ops::RangeInclusive;

use super::rounding::Growth;
use super::{Activation, Learning, Phase, Rounding, Simulation};
use crate::patterns::Coding;

/// The floating-point type of weights, patterns and single results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Precision {
    /// Single precision.
    F32,
    /// Double precision.
    F64,
}

impl Precision {
    /// The size of one value.
    pub fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// The largest relative error of one rounding.
    pub(crate) const fn roundoff(self) -> f64 {
        match self {
            Self::F32 => f32::EPSILON as f64 / 2.0,
            Self::F64 => f64::EPSILON / 2.0,
        }
    }
}

const ROUNDOFF: f64 = Precision::F32.roundoff();
/// The most that f32 may differ from f64, relative to the size of the weights or of the targets.
const ALLOWED_ERROR: f64 = 1e-3;
/// Sums of squares and products of such numbers stay well within the range of f32.
const MAGNITUDES: RangeInclusive<f64> = 1e-10..=1e10;
/// The least that a unit must vary, relative to its size, for f32 to hold the differences.
const LEAST_SPREAD: f64 = 1.0 / 256.0;

fn is_moderate(size: f64) -> bool {
    size == 0.0 || MAGNITUDES.contains(&size)
}

impl Simulation {
    /// f32 if the settings show that it stays close to f64, and otherwise f64.
    pub fn safe_precision(&self) -> Precision {
        let tests_fit = self.tests.iter().all(|test| {
            let presentation = &test.presentation;
            let sizes = [
                self.set(presentation).largest_value(),
                presentation.noise.bound(),
                test.damage.weight_noise,
                presentation.largest_offset(),
            ];
            sizes.into_iter().all(|size| size <= *MAGNITUDES.end())
        });
        let mut rounding = self.starting_rounding;
        // The most that a weight can have drifted, as a multiple of the roundoff.
        let mut drift = rounding.error;
        let phases_fit = self.phases.iter().all(|phase| {
            let before = rounding.after_damage(phase.damage);
            rounding = before.after(self, phase, phase.epochs);
            if rounding.error > before.error {
                drift += rounding.size * self.worst_roundings(phase, rounding);
            }
            phase.solution.is_none()
                && self.has_moderate_sizes(phase, rounding)
                && self.is_accurate(phase, rounding, drift)
        });
        if tests_fit && phases_fit { Precision::F32 } else { Precision::F64 }
    }

    fn has_moderate_sizes(&self, phase: &Phase, rounding: Rounding) -> bool {
        let presentation = &phase.presentation;
        let [_, length] = self.input_sizes(presentation);
        let sizes = [
            length,
            self.signal_size(phase),
            phase.learning.lrate,
            phase.learning.absent_lrate,
            presentation.temp,
            rounding.size,
        ];
        let bounds = self.network.weight_range.into_iter().flatten().filter(|bound| bound.is_finite());
        let others = [presentation.largest_offset(), self.effective_lrate(phase), phase.damage.weight_noise];
        sizes.into_iter().chain(others).chain(bounds.map(f64::abs)).all(is_moderate)
            && is_moderate(rounding.size * length)
            && rounding.fading >= *MAGNITUDES.start()
            && self.set(presentation).relative_spread() >= LEAST_SPREAD
    }

    /// About the rate at which the least salient input learns at the end of a phase.
    fn last_lrate(&self, phase: &Phase) -> f64 {
        let learning = &phase.learning;
        let trials = phase.epochs.saturating_mul(self.set(&phase.presentation).trials() as u64);
        let salient =
            learning.salience.iter().flat_map(|salience| salience.iter()).filter(|&&factor| factor > 0.0);
        let [_, length] = self.input_sizes(&phase.presentation);
        let scale = if learning.normalize && length > 0.0 { length * length } else { 1.0 };
        learning.lrate * learning.rate_factor(trials) * salient.copied().fold(1.0, f64::min) / scale
    }

    /// How many roundings' worth a weight can drift in a phase.
    fn worst_roundings(&self, phase: &Phase, rounding: Rounding) -> f64 {
        let presentation = &phase.presentation;
        let set = self.set(presentation);
        let (epochs, trials) = (phase.epochs as f64, set.trials() as f64);
        let [input, length] = self.input_sizes(presentation);
        // Noise that moves each step by many times the weight's last digit makes the errors independent.
        let feeds_back =
            !phase.learning.rule.corrects_errors() || presentation.activation == Activation::Linear;
        let noise = (presentation.noise.target * input).max(if feeds_back {
            presentation.noise.input * self.signal_size(phase)
        } else {
            0.0
        });
        let is_dithered = self.last_lrate(phase) * noise >= 1024.0 * ROUNDOFF * rounding.size;
        match self.growth(phase) {
            // The share that a trial keeps is rounded alike on every trial, but decay also wipes out old errors.
            _ if phase.learning.decay > 0.0 => (epochs * trials).min(1.0 / phase.learning.decay),
            // An error that rounding leaves is corrected like any other, so only the size of one step matters.
            Growth::ByErrors => 1.0,
            _ if is_dithered
                || (set.is_fresh()
                    && set.has_gaussian_inputs()
                    && self.last_lrate(phase) * length * length >= 1.0 / 16.0) =>
            {
                4.0 * (epochs * trials).sqrt()
            }
            // Random pairs take different steps, so errors repeat only from one epoch to the next.
            Growth::Converging
                if set.is_random() && self.last_lrate(phase) * length * length >= 1.0 / 16.0 =>
            {
                epochs * trials.sqrt()
            }
            _ => epochs * trials,
        }
    }

    fn is_accurate(&self, phase: &Phase, rounding: Rounding, drift: f64) -> bool {
        let presentation = &phase.presentation;
        let [input, length] = self.input_sizes(presentation);
        let growth = self.growth(phase);
        let error = ROUNDOFF * drift;
        // The error of a net input matters in proportion to what the units make of it.
        let net_scale = match presentation.activation {
            Activation::Linear if growth == Growth::Converging => self.signal_size(phase),
            Activation::Sigmoid | Activation::Stochastic => 8.0 * presentation.temp,
            Activation::Tanh => 4.0 * presentation.temp,
            _ => f64::INFINITY,
        };
        let drifts = error > ALLOWED_ERROR * rounding.size || error * length > ALLOWED_ERROR * net_scale;
        if drifts || (presentation.activation.is_continuous() && !self.resolves_errors(phase, rounding)) {
            return false;
        }
        if phase.epochs == 0 {
            return true;
        }
        let last_step =
            if phase.learning.has_uneven_steps() { self.last_lrate(phase) * input } else { rounding.step };
        match growth {
            // An unstable rule amplifies rounding, and f32 overflows sooner.
            Growth::Converging => {
                phase.learning.highest_lrate() * presentation.activation.steepest_slope(presentation.temp)
                    <= 2.0 * self.safe_lrate(phase)
            }
            _ if rounding.error == 0.0 => true,
            Growth::ByErrors if 2.0 * ROUNDOFF * rounding.size > ALLOWED_ERROR * last_step => false,
            Growth::ByErrors if presentation.activation == Activation::Stochastic => true,
            _ => self.keeps_ties(phase, rounding),
        }
    }

    /// Whether the rounding of an output is small beside the noise, and beside the error that `ecrit` asks for.
    fn resolves_errors(&self, phase: &Phase, rounding: Rounding) -> bool {
        let presentation = &phase.presentation;
        let [input, length] = self.input_sizes(presentation);
        let slope = presentation.activation.steepest_slope(presentation.temp);
        let signal = self.signal_size(phase);
        // Learning stalls where a step is lost in the weight's last digit.
        let is_converging = self.growth(phase) == Growth::Converging && self.last_lrate(phase) * input > 0.0;
        let stall = if is_converging { rounding.size / (self.last_lrate(phase) * input) } else { 0.0 };
        let error = ROUNDOFF * stall.max(signal).max(rounding.size * length * slope);
        let values = self.set(presentation).trials() as f64 * self.network.outputs as f64;
        let noise = presentation.noise.target.max(presentation.noise.input * rounding.size * slope);
        [noise, (phase.ecrit / values).sqrt()]
            .iter()
            .all(|&size| size == 0.0 || error <= ALLOWED_ERROR * size)
    }

    /// Whether decay alone makes Hebbian steps uneven, and by more than rounding does. Two steps that would have cancelled
    /// then differ by at least one trial's decay of the older, in each epoch that is still remembered.
    fn decay_parts_ties(&self, phase: &Phase, rounding: Rounding) -> bool {
        let (learning, set) = (&phase.learning, self.set(&phase.presentation));
        let only_decays = !Learning { decay: 0.0, ..learning.clone() }.has_uneven_steps();
        let over_epoch = learning.retention().powf(set.trials() as f64);
        let remembered = (1.0 - over_epoch.powf(phase.epochs as f64)) / (1.0 - over_epoch);
        let [input, _] = self.input_sizes(&phase.presentation);
        let difference = rounding.step * input * learning.decay * over_epoch * remembered;
        only_decays
            && !learning.rule.uses_outputs()
            && set.has_integers()
            && 4.0 * ROUNDOFF * rounding.net_error(self, &phase.presentation) <= difference
    }

    /// Whether ties are either too rare to matter, or can be told from the nearest net inputs that are not ties.
    fn keeps_ties(&self, phase: &Phase, rounding: Rounding) -> bool {
        let presentation = &phase.presentation;
        let set = self.set(presentation);
        let are_rare = set.is_random() && set.inputs() as f64 * set.count() as f64 >= 1e6;
        let are_clear = ROUNDOFF * rounding.net_error(self, presentation)
            <= rounding.largest_tolerance(self, presentation);
        if phase.learning.has_uneven_steps() {
            // Net inputs can then come arbitrarily near a tie, but sums of many signs seldom do.
            let has_signs = set.is_random() && set.two_valued_codings()[0] == Some(Coding::Bipolar);
            return rounding.is_random
                || self.has_random_inputs(presentation)
                || (has_signs && set.inputs() >= 32)
                || self.decay_parts_ties(phase, rounding);
        }
        rounding.is_random || self.has_random_inputs(presentation) || are_rare || are_clear
    }
}
