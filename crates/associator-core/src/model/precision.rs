//! The two precisions, and when the faster one is safe.

use std::ops::RangeInclusive;

use super::rounding::Growth;
use super::{Activation, Phase, Rounding, Rule, Simulation};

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
            ];
            sizes.into_iter().all(|size| size <= *MAGNITUDES.end())
        });
        let mut rounding = self.starting_rounding;
        // The most that a weight can have drifted, as a multiple of the roundoff.
        let mut drift = rounding.error;
        let phases_fit = self.phases.iter().all(|phase| {
            let before = rounding;
            rounding = before.after(self, phase, phase.epochs);
            if rounding.error > before.error {
                drift += rounding.size * self.worst_roundings(phase, rounding);
            }
            self.has_moderate_sizes(phase, rounding) && self.is_accurate(phase, rounding, drift)
        });
        if tests_fit && phases_fit { Precision::F32 } else { Precision::F64 }
    }

    fn has_moderate_sizes(&self, phase: &Phase, rounding: Rounding) -> bool {
        let presentation = &phase.presentation;
        let [_, length] = self.input_sizes(presentation);
        let sizes = [
            length,
            self.signal_size(phase),
            phase.lrate,
            phase.absent_lrate,
            presentation.temp,
            rounding.size,
        ];
        sizes.into_iter().all(is_moderate)
            && is_moderate(rounding.size * length)
            && self.set(presentation).relative_spread() >= LEAST_SPREAD
    }

    /// How many roundings' worth a weight can drift in a phase.
    fn worst_roundings(&self, phase: &Phase, rounding: Rounding) -> f64 {
        let presentation = &phase.presentation;
        let set = self.set(presentation);
        let (epochs, trials) = (phase.epochs as f64, set.trials() as f64);
        let [input, length] = self.input_sizes(presentation);
        // Noise that moves each step by many times the weight's last digit makes the errors independent.
        let feeds_back = phase.rule == Rule::Hebb || presentation.activation == Activation::Linear;
        let noise = (presentation.noise.target * input).max(if feeds_back {
            presentation.noise.input * self.signal_size(phase)
        } else {
            0.0
        });
        let is_dithered = phase.lrate * noise >= 1024.0 * ROUNDOFF * rounding.size;
        match self.growth(phase) {
            // An error that rounding leaves is corrected like any other, so only the size of one step matters.
            Growth::ByErrors => 1.0,
            _ if is_dithered => 4.0 * (epochs * trials).sqrt(),
            // Random pairs take different steps, so errors repeat only from one epoch to the next.
            Growth::Converging if set.is_random() && phase.lrate * length * length >= 1.0 / 16.0 => {
                epochs * trials.sqrt()
            }
            _ => epochs * trials,
        }
    }

    fn is_accurate(&self, phase: &Phase, rounding: Rounding, drift: f64) -> bool {
        let presentation = &phase.presentation;
        let [_, length] = self.input_sizes(presentation);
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
        match growth {
            // An unstable rule amplifies rounding, and f32 overflows sooner.
            Growth::Converging => {
                phase.highest_lrate() * presentation.activation.steepest_slope(presentation.temp)
                    <= 2.0 * self.safe_lrate(phase)
            }
            _ if rounding.error == 0.0 => true,
            Growth::ByErrors if 2.0 * ROUNDOFF * rounding.size > ALLOWED_ERROR * rounding.step => false,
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
        let is_converging = self.growth(phase) == Growth::Converging && phase.lrate * input > 0.0;
        let stall = if is_converging { rounding.size / (phase.lrate * input) } else { 0.0 };
        let error = ROUNDOFF * stall.max(signal).max(rounding.size * length * slope);
        let values = self.set(presentation).trials() as f64 * self.network.outputs as f64;
        let noise = presentation.noise.target.max(presentation.noise.input * rounding.size * slope);
        [noise, (phase.ecrit / values).sqrt()]
            .iter()
            .all(|&size| size == 0.0 || error <= ALLOWED_ERROR * size)
    }

    /// Whether ties are either too rare to matter, or can be told from the nearest net inputs that are not ties.
    fn keeps_ties(&self, phase: &Phase, rounding: Rounding) -> bool {
        let presentation = &phase.presentation;
        let set = self.set(presentation);
        let are_rare = set.is_random() && set.inputs() as f64 * set.count() as f64 >= 1e6;
        let are_clear = ROUNDOFF * rounding.net_error(self, presentation)
            <= rounding.largest_tolerance(self, presentation);
        rounding.is_random || are_rare || are_clear
    }
}
