//! How a test turns net inputs into its answer, if the output units affect one another.

use super::{Activation, Presentation, Simulation};

/// The order in which units answer within a sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Update {
    /// All at once.
    Parallel,
    /// One at a time, in a new random order for each sweep.
    Async,
}

/// What happens between a pattern's input and its answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Readout {
    /// The most sweeps. The outputs of each are the inputs of the next.
    pub steps: u64,
    /// The order within a sweep.
    pub update: Update,
    /// Whether the units with the highest net inputs are on, as many as the target has on. The activation function
    /// then gives only the output of the others.
    pub winners: bool,
}

impl Readout {
    /// Each unit answers once, on its own.
    pub const PLAIN: Self = Self { steps: 1, update: Update::Parallel, winners: false };

    /// Whether outputs become inputs.
    pub fn feeds_back(self) -> bool {
        self.steps > 1 || self.update == Update::Async
    }
}

impl Simulation {
    /// Whether each unit answers once and on its own, and every pair can be answered.
    pub(crate) fn is_plain(&self, presentation: &Presentation) -> bool {
        presentation.readout == Readout::PLAIN && self.set(presentation).unanswerable().is_empty()
    }

    /// What is added to an output as it becomes an input, so that it is centred as the inputs are.
    pub(crate) fn feedback_shift(&self, presentation: &Presentation, unit: usize) -> f64 {
        let is_centred = matches!(presentation.activation, Activation::Linear | Activation::Tanh);
        let mean = self.sets[presentation.training_set].offset(self.network.inputs + unit);
        f64::from(is_centred) * mean - self.set(presentation).offset(unit)
    }
}
