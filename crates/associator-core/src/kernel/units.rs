//! What an output unit does with its net input: the activations and the rules, over the lane type.

use crate::model::{Activation, Presentation, Rule};
use crate::simd::{Lanes, Real, Simd};

/// An activation function at a temperature.
#[derive(Clone, Copy)]
pub(super) struct Response<T> {
    activation: Activation,
    /// `1 / temp`, negated for the sigmoid.
    gain: T,
}

impl<T: Real> Response<T> {
    pub fn new(how: &Presentation) -> Self {
        let sign = if how.activation == Activation::Sigmoid { -1.0 } else { 1.0 };
        Self { activation: how.activation, gain: T::of(sign / how.temp) }
    }

    /// Turns net inputs into outputs.
    ///
    /// A stochastic unit fires when its net input passes a threshold drawn from the logistic distribution.
    /// That happens with the sigmoid's probability, and the draw need not wait for the net input.
    /// Other units leave `thresholds` alone.
    #[inline(always)]
    pub fn apply<S: Simd, const COUNT: usize>(
        self,
        simd: S,
        mut nets: [Lanes<S, T>; COUNT],
        thresholds: &[Lanes<S, T>],
        first_threshold: usize,
    ) -> [Lanes<S, T>; COUNT] {
        let (zero, one) = (Lanes::zero(simd), Lanes::of(simd, 1.0));
        match self.activation {
            Activation::Linear => {}
            Activation::Threshold | Activation::Sign => {
                let off = Lanes::of(simd, self.activation.range().0);
                for net in &mut nets {
                    *net = net.if_above(zero, one, off);
                }
            }
            Activation::Stochastic => {
                for (net, &threshold) in nets.iter_mut().zip(&thresholds[first_threshold..][..COUNT]) {
                    *net = net.if_above(threshold, one, zero);
                }
            }
            Activation::Sigmoid => {
                for net in &mut nets {
                    *net = (*net * Lanes::splat(simd, self.gain)).falling_logistic();
                }
            }
            Activation::Tanh => {
                for net in &mut nets {
                    *net = (*net * Lanes::splat(simd, self.gain)).tanh();
                }
            }
        }
        nets
    }
}

/// What each unit's weights gain per unit of input: `lrate * d`.
#[inline(always)]
pub(super) fn steps<S: Simd, T: Real, const COUNT: usize>(
    rule: Rule,
    lrate: Lanes<S, T>,
    targets: &[Lanes<S, T>; COUNT],
    errors: [Lanes<S, T>; COUNT],
) -> [Lanes<S, T>; COUNT] {
    let mut steps = match rule {
        Rule::Delta => errors,
        Rule::Hebb => *targets,
    };
    for step in &mut steps {
        *step = *step * lrate;
    }
    steps
}
