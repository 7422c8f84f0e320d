//! Decay, falling rates and normalisation, as two numbers for each trial.
//!
//! Decay shrinks every weight alike, so the stored weights are left alone and their *worth* shrinks instead. A trial's
//! net inputs are multiplied by the worth, and its steps are divided by it. Before the worth gets too small, the
//! stored values take over a power of two of it. That is exact, so when it is done changes no bit.

use crate::model::Learning;
use crate::simd::Real;

/// A worth below this is handed over before the next trials.
const LEAST_WORTH: f64 = 1.0 / (1 << 16) as f64;
/// The most halvings of the worth that a long run of trials may bring.
const MOST_HALVINGS: f64 = 24.0;

pub(super) struct TrialScales<T> {
    /// What a stored 1 is worth now.
    pub worth: f64,
    /// `[trial]`: the worth before each trial, or nothing if it does not change.
    pub nets: Vec<T>,
    /// `[trial]`: what multiplies the learning rates, or nothing if that is always 1.
    pub steps: Vec<T>,
}

impl<T: Real> TrialScales<T> {
    pub fn new() -> Self {
        Self { worth: 1.0, nets: Vec::new(), steps: Vec::new() }
    }

    /// The most trials that can be prepared at once, if each keeps the share `retention` of the worth.
    pub fn most_trials(retention: f64) -> usize {
        (MOST_HALVINGS / retention.log2().abs()) as usize
    }

    /// If the worth has become small, the power of two by which the stored values must now be multiplied.
    pub fn renormalise(&mut self) -> Option<T> {
        let factor = (self.worth < LEAST_WORTH).then(|| self.worth.log2().ceil().exp2())?;
        self.worth /= factor;
        Some(T::of(factor))
    }

    /// Unless the worth is 1, makes it so, and gives what the stored values must be multiplied by.
    pub fn reset(&mut self) -> Option<T> {
        Some(std::mem::replace(&mut self.worth, 1.0)).filter(|&worth| worth != 1.0).map(T::of)
    }

    /// Makes ready for trials that are not learned. Returns the worth, which then holds for all of them.
    pub fn rest(&mut self) -> f64 {
        self.nets.clear();
        self.steps.clear();
        self.worth
    }

    /// Makes ready to learn `count` trials, from the one numbered `first` in its phase. Each keeps the share
    /// `retention` of the worth. `square` gives `x . x` of one of them.
    pub fn prepare(
        &mut self,
        learning: &Learning,
        retention: f64,
        first: u64,
        count: usize,
        square: impl Fn(usize) -> f64,
    ) {
        self.rest();
        if retention == 1.0 && learning.lrate_halved_after.is_none() && !learning.normalize {
            return;
        }
        for trial in 0..count {
            if retention < 1.0 {
                self.nets.push(T::of(self.worth));
                self.worth *= retention;
            }
            let scale = if learning.normalize { square(trial) } else { 1.0 };
            let factor = if scale > 0.0 {
                learning.rate_factor(first + trial as u64) / (scale * self.worth)
            } else {
                0.0
            };
            self.steps.push(T::of(factor));
        }
    }
}
