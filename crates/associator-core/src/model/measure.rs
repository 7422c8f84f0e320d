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
    /// Of all targets that are on, the share that is answered off; 0 if there are none.
    Misses,
    /// Of all targets that are off, the share that is answered on; 0 if there are none.
    FalseAlarms,
    /// Share of patterns whose output has a higher Pearson correlation with their target than with any different candidate.
    Nearest,
    /// The Frobenius distance from the minimum-norm least-squares weights for the test's clean patterns.
    WeightDistance,
    /// The squared distance of a unit's weights from its teacher's, averaged over the output units.
    TeacherDistance,
    /// The angle between them over pi, averaged likewise; 0.5 for weights of 0.
    GeneralizationError,
    /// The Frobenius norm of the weights, without biases.
    WeightNorm,
    /// The share of the weights, without biases, that are exactly 0.
    ZeroWeights,
}

impl Measure {
    /// Whether it measures the weights and not the outputs. Only tests take such measures, and kernels never do.
    pub fn is_of_weights(self) -> bool {
        self.needs_teacher() || matches!(self, Self::WeightDistance | Self::WeightNorm | Self::ZeroWeights)
    }

    /// Whether training has no value of it.
    pub fn is_of_tests(self) -> bool {
        self.is_of_weights() || self == Self::Nearest
    }

    /// Whether it compares the weights with a teacher's.
    pub fn needs_teacher(self) -> bool {
        matches!(self, Self::TeacherDistance | Self::GeneralizationError)
    }

    /// Whether one pattern has a value of its own.
    pub fn is_per_pattern(self) -> bool {
        self != Self::UnitsCorrect && !self.is_of_weights()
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
    /// The bit errors among the targets that are on, and the number of those targets.
    pub misses: bool,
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
        let misses = measures.iter().any(|measure| matches!(measure, Measure::Misses | Measure::FalseAlarms));
        Self {
            misses,
            vectors: measures.iter().any(|measure| matches!(measure, Ndp | Nvl | Vcor)),
            largest_outputs: measures.contains(&Measure::Accuracy),
            bits: misses
                || measures
                    .iter()
                    .any(|measure| matches!(measure, BitError | PatternsCorrect | UnitsCorrect)),
        }
    }
}
