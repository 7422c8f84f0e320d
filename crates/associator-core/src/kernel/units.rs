//! What an output unit does with its net input: the activations and the rules, over the lane type.

use crate::model::{Activation, Presentation, Rule};
use crate::simd::{Lanes, Real, Simd};

/// An activation function at a temperature.
#[derive(Clone, Copy)]
pub(super) struct Response<T> {
    activation: Activation,
    /// `1 / temp`, negated for the sigmoid.
    gain: T,
    /// What a net input of 1 is worth, unless that is 1.
    unit: Option<T>,
}

impl<T: Real> Response<T> {
    pub fn new(how: &Presentation, unit: f64) -> Self {
        let sign = if how.activation == Activation::Sigmoid { -1.0 } else { 1.0 };
        Self {
            activation: how.activation,
            gain: T::of(sign / how.temp),
            unit: (unit != 1.0).then(|| T::of(unit)),
        }
    }

    /// Turns net inputs into outputs.
    ///
    /// A stochastic unit fires when its net input passes a threshold drawn from the logistic distribution.
    /// That happens with the sigmoid's probability, and the draw need not wait for the net input.
    /// Their thresholds begin at `thresholds[first]`, which other units never read.
    #[inline(always)]
    pub fn apply<S: Simd, const N: usize>(
        self,
        mut nets: Lanes<S, T, N>,
        thresholds: &[Lanes<S, T>],
        first: usize,
    ) -> Lanes<S, T, N> {
        let simd = nets.simd();
        let (zero, one) = (Lanes::zero(simd), Lanes::of(simd, 1.0));
        if let Some(unit) = self.unit {
            nets = nets * Lanes::splat(simd, unit);
        }
        match self.activation {
            Activation::Linear => nets,
            Activation::Threshold => nets.if_above(zero, one, zero),
            Activation::Sign => nets.if_above(zero, one, Lanes::of(simd, -1.0)),
            Activation::Stochastic => nets.if_above(Lanes::bundle(&thresholds[first..]), one, zero),
            Activation::Sigmoid => (nets * Lanes::splat(simd, self.gain)).falling_logistic(),
            Activation::Tanh => (nets * Lanes::splat(simd, self.gain)).tanh(),
        }
    }
}

/// What each unit's weights gain per unit of input: `lrate * d`.
#[inline(always)]
pub(super) fn steps<S: Simd, T: Real, const N: usize>(
    rule: Rule,
    lrate: Lanes<S, T>,
    targets: Lanes<S, T, N>,
    errors: Lanes<S, T, N>,
) -> Lanes<S, T, N> {
    match rule {
        Rule::Delta => lrate.repeated() * errors,
        Rule::Hebb => hebbian_steps(lrate, targets),
    }
}

/// The Hebb rule has no use for the outputs.
#[inline(always)]
pub(super) fn hebbian_steps<S: Simd, T: Real, const N: usize>(
    lrate: Lanes<S, T>,
    targets: Lanes<S, T, N>,
) -> Lanes<S, T, N> {
    lrate.repeated() * targets
}
