//! The layer of weights, and the limits that hold for it in every phase.

use super::{Connectivity, Mask};
use crate::patterns::PatternSet;

/// The layer of weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Network {
    /// The number of input units.
    pub inputs: usize,
    /// The number of output units.
    pub outputs: usize,
    /// Whether each output unit has a bias.
    pub bias: bool,
    /// Weights and biases start uniform in `[-init, init]`.
    pub init: f64,
    /// The lowest and highest weight, of which either may be infinite. Biases have no bounds.
    pub weight_range: Option<[f64; 2]>,
    /// Whether each input is connected to the output unit of its own number.
    pub self_connections: bool,
}

impl Network {
    /// Weights into one output unit, with the bias as the last.
    pub fn fan_in(&self) -> usize {
        self.inputs + usize::from(self.bias)
    }

    /// Whether `set` has its numbers of units.
    pub fn fits(&self, set: &PatternSet) -> bool {
        (set.inputs(), set.outputs()) == (self.inputs, self.outputs)
    }

    /// Whether a weight of 0 is within the range.
    pub fn allows_zero(&self) -> bool {
        self.weight_range.is_none_or(|[low, high]| low <= 0.0 && 0.0 <= high)
    }

    /// Whether its only bound is that no weight is negative.
    pub fn is_non_negative(&self) -> bool {
        self.weight_range == Some([0.0, f64::INFINITY])
    }

    /// The connections that do not learn, if there are any. `given` is what a network file says of them.
    pub fn mask<'a>(&self, given: Option<&'a Connectivity>) -> Option<Mask<'a>> {
        Mask::new(self, given)
    }

    /// The number of weights and biases.
    pub fn size(&self) -> usize {
        self.fan_in() * self.outputs
    }
}
