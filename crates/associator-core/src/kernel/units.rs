//! What an output unit does with its net input and its target, over the lane type.

use crate::model::{Activation, Rule, Simulation};
use crate::simd::{LaneSet, Lanes, Real, Simd};

/// An activation function at each lane's temperature. It takes net inputs in units of `Simulation::weight_scale`.
#[derive(Clone, Copy)]
pub(super) struct Response<S: Simd, T: Real> {
    pub function: Function,
    /// For threshold and sign units, the largest net input that ties with 0. For the others, what net inputs are
    /// first multiplied by.
    parameter: Lanes<S, T>,
}

/// The activation functions, with a quicker form of two of them for weights that are kept at their true worth.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Function {
    Linear,
    ScaledLinear,
    Threshold,
    Sign,
    Stochastic,
    ScaledStochastic,
    Sigmoid,
    Tanh,
}

/// What one lane's [`Response`] depends on.
#[derive(Clone, Copy)]
pub(super) struct ResponseSettings {
    pub temp: f64,
    pub weight_scale: f64,
    pub net_tolerance: f64,
}

impl<S: Simd, T: Real> Response<S, T> {
    #[inline(always)]
    pub fn new<Lane>(
        simd: S,
        activation: Activation,
        lanes: &[Lane],
        settings: impl Fn(&Lane) -> ResponseSettings,
    ) -> Self {
        let is_scaled = lanes.iter().any(|lane| settings(lane).weight_scale != 1.0);
        let function = match activation {
            Activation::Linear if is_scaled => Function::ScaledLinear,
            Activation::Linear => Function::Linear,
            Activation::Threshold => Function::Threshold,
            Activation::Sign => Function::Sign,
            Activation::Stochastic if is_scaled => Function::ScaledStochastic,
            Activation::Stochastic => Function::Stochastic,
            Activation::Sigmoid => Function::Sigmoid,
            Activation::Tanh => Function::Tanh,
        };
        let parameter = Lanes::of_each(simd, lanes, |lane| {
            let ResponseSettings { temp, weight_scale, net_tolerance } = settings(lane);
            match activation {
                Activation::Linear | Activation::Stochastic => weight_scale,
                Activation::Threshold | Activation::Sign => net_tolerance / weight_scale,
                Activation::Sigmoid => -weight_scale / temp,
                Activation::Tanh => weight_scale / temp,
            }
        });
        Self { function, parameter }
    }

    /// Whether its units are judged by their net inputs.
    #[inline(always)]
    pub fn is_curved(&self) -> bool {
        matches!(self.function, Function::Sigmoid | Function::Tanh)
    }

    /// Turns net inputs into outputs.
    ///
    /// A stochastic unit fires when its net input passes a threshold drawn from the logistic distribution.
    /// That happens with the sigmoid's probability, and the draw need not wait for the net input.
    /// Their thresholds begin at `thresholds[first]`, which other units never read.
    #[inline(always)]
    pub fn apply<const N: usize>(
        &self,
        nets: Lanes<S, T, N>,
        thresholds: &[Lanes<S, T>],
        first: usize,
    ) -> Lanes<S, T, N> {
        let simd = nets.simd();
        let (zero, one) = (Lanes::zero(simd), Lanes::of(simd, 1.0));
        let parameter = self.parameter.repeated();
        match self.function {
            Function::Linear => nets,
            Function::ScaledLinear => nets * parameter,
            Function::Threshold => nets.if_above(parameter, one, zero),
            Function::Sign => nets.if_above(parameter, one, Lanes::of(simd, -1.0)),
            Function::Stochastic => nets.if_above(Lanes::bundle(&thresholds[first..]), one, zero),
            Function::ScaledStochastic => {
                (nets * parameter).if_above(Lanes::bundle(&thresholds[first..]), one, zero)
            }
            Function::Sigmoid => (nets * parameter).falling_logistic(),
            Function::Tanh => (nets * parameter).tanh(),
        }
    }

    /// `on` where a two-valued unit fires, and otherwise `off`. Other units get either.
    #[inline(always)]
    pub fn choose<const N: usize>(
        &self,
        nets: Lanes<S, T, N>,
        thresholds: &[Lanes<S, T>],
        first: usize,
        [on, off]: [Lanes<S, T, N>; 2],
    ) -> Lanes<S, T, N> {
        match self.function {
            Function::Threshold | Function::Sign => nets.if_above(self.parameter.repeated(), on, off),
            Function::Stochastic | Function::ScaledStochastic => {
                self.apply(nets, thresholds, first).if_above(Lanes::zero(nets.simd()), on, off)
            }
            _ => on,
        }
    }
}

/// A value that depends on whether a unit's clean target is on.
#[derive(Clone, Copy)]
pub(super) struct ByTarget<S: Simd, T: Real> {
    pub on: Lanes<S, T>,
    pub off: Lanes<S, T>,
}

impl<S: Simd, T: Real> ByTarget<S, T> {
    /// `excess` is how far each clean target lies above its cut.
    #[inline(always)]
    pub fn choose<const N: usize>(&self, excess: Lanes<S, T, N>) -> Lanes<S, T, N> {
        excess.if_above(Lanes::zero(excess.simd()), self.on.repeated(), self.off.repeated())
    }
}

/// A rule with each lane's learning rates, in the units in which the weights are kept.
#[derive(Clone, Copy)]
pub(super) struct Rates<S: Simd, T: Real> {
    pub rule: Rule,
    pub lrate: ByTarget<S, T>,
}

impl<S: Simd, T: Real> Rates<S, T> {
    /// The rates of each of `conditions` in a phase. `scale` is what a stored 1 is worth, apart from `weight_scale`.
    #[inline(always)]
    pub fn new(simd: S, conditions: &[&Simulation], phase: usize, scale: f64) -> Self {
        let learning = &conditions[0].phases[phase].learning;
        let rate = |own: &Simulation, lrate: f64| lrate / own.weight_scale / scale;
        let lrate = ByTarget {
            on: Lanes::of_each(simd, conditions, |own| rate(own, own.phases[phase].learning.lrate)),
            off: Lanes::of_each(simd, conditions, |own| rate(own, own.phases[phase].learning.absent_lrate)),
        };
        Self { rule: learning.rule, lrate }
    }

    /// The same, with rates of 0 outside `lanes`.
    #[inline(always)]
    pub fn only_in(self, lanes: LaneSet) -> Self {
        let (ByTarget { on, off }, zero) = (self.lrate, Lanes::zero(self.lrate.on.simd()));
        Self { lrate: ByTarget { on: on.in_lanes(lanes, zero), off: off.in_lanes(lanes, zero) }, ..self }
    }

    /// What each unit's weights gain per unit of input, at the `rates` that this trial gives the units.
    #[inline(always)]
    pub fn steps<const N: usize>(
        &self,
        rates: Lanes<S, T, N>,
        targets: Lanes<S, T, N>,
        outputs: Lanes<S, T, N>,
    ) -> Lanes<S, T, N> {
        rates * self.rule.signal(targets, outputs)
    }
}
