//! What an output unit does with its net input: the activations and the rules, over the lane type.

use crate::model::{Activation, Presentation, Rule};
use crate::simd::{Lanes, Real, Simd};

/// An activation function at a temperature. It takes net inputs in units of `Simulation::weight_scale`. The `T` of
/// `Threshold` and `Sign` is the largest net input that ties with 0, and any other is what they are first multiplied by.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum Response<T> {
    Linear,
    ScaledLinear(T),
    Threshold(T),
    Sign(T),
    Stochastic,
    ScaledStochastic(T),
    Sigmoid(T),
    Tanh(T),
}

impl<T: Real> Response<T> {
    pub fn new(presentation: &Presentation, unit: f64, tolerance: f64) -> Self {
        match presentation.activation {
            Activation::Linear if unit == 1.0 => Self::Linear,
            Activation::Linear => Self::ScaledLinear(T::of(unit)),
            Activation::Threshold => Self::Threshold(T::of(tolerance / unit)),
            Activation::Sign => Self::Sign(T::of(tolerance / unit)),
            Activation::Stochastic if unit == 1.0 => Self::Stochastic,
            Activation::Stochastic => Self::ScaledStochastic(T::of(unit)),
            Activation::Sigmoid => Self::Sigmoid(T::of(-unit / presentation.temp)),
            Activation::Tanh => Self::Tanh(T::of(unit / presentation.temp)),
        }
    }

    /// Whether its units are judged by their net inputs.
    #[inline(always)]
    pub fn is_curved(self) -> bool {
        matches!(self, Self::Sigmoid(_) | Self::Tanh(_))
    }

    /// Turns net inputs into outputs.
    ///
    /// A stochastic unit fires when its net input passes a threshold drawn from the logistic distribution.
    /// That happens with the sigmoid's probability, and the draw need not wait for the net input.
    /// Their thresholds begin at `thresholds[first]`, which other units never read.
    #[inline(always)]
    pub fn apply<S: Simd, const N: usize>(
        self,
        nets: Lanes<S, T, N>,
        thresholds: &[Lanes<S, T>],
        first: usize,
    ) -> Lanes<S, T, N> {
        let simd = nets.simd();
        let (zero, one) = (Lanes::zero(simd), Lanes::of(simd, 1.0));
        match self {
            Self::Linear => nets,
            Self::ScaledLinear(gain) => nets * Lanes::splat(simd, gain),
            Self::Threshold(tie) => nets.if_above(Lanes::splat(simd, tie), one, zero),
            Self::Sign(tie) => nets.if_above(Lanes::splat(simd, tie), one, Lanes::of(simd, -1.0)),
            Self::Stochastic => nets.if_above(Lanes::bundle(&thresholds[first..]), one, zero),
            Self::ScaledStochastic(gain) => {
                (nets * Lanes::splat(simd, gain)).if_above(Lanes::bundle(&thresholds[first..]), one, zero)
            }
            Self::Sigmoid(gain) => (nets * Lanes::splat(simd, gain)).falling_logistic(),
            Self::Tanh(gain) => (nets * Lanes::splat(simd, gain)).tanh(),
        }
    }
}

/// What each unit's weights gain per unit of input: `lrate * d`.
#[inline(always)]
pub(super) fn steps<S: Simd, T: Real, const N: usize>(
    rule: Rule,
    lrate: Lanes<S, T, N>,
    targets: Lanes<S, T, N>,
    errors: Lanes<S, T, N>,
) -> Lanes<S, T, N> {
    match rule {
        Rule::Delta => lrate * errors,
        Rule::Hebb => hebbian_steps(lrate, targets),
    }
}

/// The Hebb rule has no use for the outputs.
#[inline(always)]
pub(super) fn hebbian_steps<S: Simd, T: Real, const N: usize>(
    lrate: Lanes<S, T, N>,
    targets: Lanes<S, T, N>,
) -> Lanes<S, T, N> {
    lrate * targets
}
