//! The measures of a trial, an epoch or a test.

/// A measure of how well the outputs match the targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Measure {
    /// Sum of squared errors over units and patterns; `pss` for one pattern.
    Tss,
    /// Squared error per unit and pattern.
    Mse,
    /// Normalised dot product of target and output.
    Ndp,
    /// Normalised vector length of the output.
    Nvl,
    /// Cosine of target and output; 0 if either is zero.
    Vcor,
    /// Share of units on the wrong side of the cut.
    BitError,
    /// Share of patterns with no bit error.
    PatternsCorrect,
    /// Share of output units with no bit error on any pattern.
    UnitsCorrect,
    /// Share of patterns in which a unit that should be on is more active than every unit that should not.
    Accuracy,
    /// In tests only: the Frobenius distance from the minimum-norm least-squares weights for the clean
    /// patterns. It is a measure of the weights, so kernels never take it.
    WeightDistance,
}

impl Measure {
    /// Whether one pattern has a value of its own.
    pub fn is_per_pattern(self) -> bool {
        !matches!(self, Self::UnitsCorrect | Self::WeightDistance)
    }

    /// Its value for some patterns, given the `sum` of their own values. It is NaN for none.
    pub(crate) fn over_patterns(self, sum: f64, patterns: usize) -> f64 {
        if self == Self::Tss && patterns > 0 { sum } else { sum / patterns as f64 }
    }
}

/// Which sums a list of measures calls for, beyond the squared error.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Needs {
    /// Dot products and lengths of target and output.
    pub vectors: bool,
    /// Bit errors.
    pub bits: bool,
    /// The highest outputs.
    pub largest_outputs: bool,
}

impl Needs {
    /// Whether a kernel must keep its outputs for these sums.
    pub fn outputs(self) -> bool {
        self.vectors || self.bits || self.largest_outputs
    }

    pub fn of(measures: &[Measure]) -> Self {
        use Measure::{BitError, Ndp, Nvl, PatternsCorrect, UnitsCorrect, Vcor};
        Self {
            vectors: measures.iter().any(|measure| matches!(measure, Ndp | Nvl | Vcor)),
            largest_outputs: measures.contains(&Measure::Accuracy),
            bits: measures.iter().any(|measure| matches!(measure, BitError | PatternsCorrect | UnitsCorrect)),
        }
    }
}
