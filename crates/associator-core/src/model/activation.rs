//! The output units' activation functions.

/// How a unit's net input becomes its output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Activation {
    /// `net`
    Linear,
    /// 1 if `net > 0`, else 0.
    Threshold,
    /// +1 if `net > 0`, else -1.
    Sign,
    /// `1 / (1 + exp(-net / temp))`
    Sigmoid,
    /// 1 with the sigmoid's probability, else 0.
    Stochastic,
    /// `tanh(net / temp)`
    Tanh,
}

impl Activation {
    /// The lowest and highest output.
    pub fn range(self) -> (f64, f64) {
        match self {
            Self::Linear => (f64::NEG_INFINITY, f64::INFINITY),
            Self::Threshold | Self::Sigmoid | Self::Stochastic => (0.0, 1.0),
            Self::Sign | Self::Tanh => (-1.0, 1.0),
        }
    }

    /// Whether the output changes smoothly with the net input.
    pub fn is_continuous(self) -> bool {
        matches!(self, Self::Linear | Self::Sigmoid | Self::Tanh)
    }

    /// Whether it is continuous, and levels off.
    pub(crate) fn is_curved(self) -> bool {
        matches!(self, Self::Sigmoid | Self::Tanh)
    }

    pub(super) fn has_temp(self) -> bool {
        matches!(self, Self::Sigmoid | Self::Stochastic | Self::Tanh)
    }

    /// The most that the expected output changes for each unit of net input.
    pub(super) fn steepest_slope(self, temp: f64) -> f64 {
        match self {
            Self::Linear => 1.0,
            Self::Sigmoid | Self::Stochastic => 0.25 / temp,
            Self::Tanh => 1.0 / temp,
            Self::Threshold | Self::Sign => f64::INFINITY,
        }
    }
}
