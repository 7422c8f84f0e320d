//! The learning rules, and the settings that shape their steps.
//!
//! A trial with the input `x` changes each weight by
//!
//! ```text
//! w <- clip((1 - decay) w + rate * salience * d * x / scale)
//! ```
//!
//! Every rule is of rank one: it differs from the others only in the signal `d` of each output unit.

use std::ops::{Add, Div, Sub};
use std::sync::Arc;

/// A learning rule.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum Rule {
    /// `d = target - output`
    #[default]
    Delta,
    /// `d = target`
    Hebb,
}

impl Rule {
    /// The signal `d`, for single values or for vectors of them.
    #[inline(always)]
    pub(crate) fn signal<V: Sub<Output = V>>(self, target: V, output: V) -> V {
        match self {
            Self::Delta => target - output,
            Self::Hebb => target,
        }
    }

    /// Whether the signal depends on the output. If it does not, kernels may leave the outputs uncomputed.
    pub fn uses_outputs(self) -> bool {
        match self {
            Self::Delta => true,
            Self::Hebb => false,
        }
    }

    /// Whether the signal vanishes with the error, which keeps the weights from growing without bound.
    pub fn corrects_errors(self) -> bool {
        match self {
            Self::Delta => true,
            Self::Hebb => false,
        }
    }
}

/// How a phase changes the weights.
#[derive(Clone, Debug, PartialEq)]
pub struct Learning {
    /// The rule.
    pub rule: Rule,
    /// The learning rate of an output unit whose target is on.
    pub lrate: f64,
    /// The learning rate of one whose target is off.
    pub absent_lrate: f64,
    /// The number of trials after which both rates have fallen to half, if they fall.
    pub lrate_halved_after: Option<f64>,
    /// Whether each step is divided by `x . x`.
    pub normalize: bool,
    /// The share of each weight and bias that is lost on every trial.
    pub decay: f64,
    /// The factor of each input's steps, with a last 1 for any bias. It is `None` if all are 1.
    pub salience: Option<Arc<[f64]>>,
}

impl Learning {
    /// The higher of the two learning rates.
    pub fn highest_lrate(&self) -> f64 {
        self.lrate.max(self.absent_lrate)
    }

    /// The highest salience of any input.
    pub(crate) fn highest_salience(&self) -> f64 {
        self.salience.as_ref().map_or(1.0, |salience| salience.iter().copied().fold(0.0, f64::max))
    }

    /// The share of each weight that a trial keeps.
    pub(crate) fn retention(&self) -> f64 {
        1.0 - self.decay
    }

    /// What the rates are multiplied by in the trial numbered `trial`, from 0.
    pub(crate) fn rate_factor(&self, trial: u64) -> f64 {
        self.lrate_halved_after.map_or(1.0, |halved_after| falling_rate(halved_after, trial as f64))
    }

    /// Whether the steps of a pair can differ in size by more than the ratio of the two rates, or fade.
    pub(crate) fn has_uneven_steps(&self) -> bool {
        self.lrate_halved_after.is_some() || self.normalize || self.decay > 0.0 || self.salience.is_some()
    }
}

/// `1 / (1 + trial / halved_after)`, for single values or for vectors of them.
#[inline(always)]
pub(crate) fn falling_rate<V: Copy + Add<Output = V> + Div<Output = V>>(halved_after: V, trial: V) -> V {
    halved_after / (halved_after + trial)
}
