//! Training phases and tests.

use super::{Activation, Learning, Readout, Solution};
use crate::random::{GAUSSIAN_BOUND, Key, NoiseKind};

/// The order of an epoch's trials.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Order {
    /// As the set lists them.
    Sequential,
    /// A new permutation each epoch.
    Permuted,
    /// Drawn with replacement.
    Sampled,
}

/// Noise added afresh to every unit on every trial.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Noise {
    /// The distribution.
    pub kind: NoiseKind,
    /// Its size on inputs.
    pub input: f64,
    /// Its size on targets.
    pub target: f64,
}

impl Noise {
    /// No draw is larger than this.
    pub fn bound(self) -> f64 {
        self.input.max(self.target) * GAUSSIAN_BOUND
    }
}

/// How patterns are shown to the network and answered, in training or in a test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Presentation {
    /// The index of the pattern set in [`Simulation::sets`](super::Simulation::sets).
    pub set: usize,
    /// The index of the set that the net is being trained on. In a phase it is the same.
    pub training_set: usize,
    /// Noise on inputs and targets.
    pub noise: Noise,
    /// The output units' activation function.
    pub activation: Activation,
    /// Its temperature.
    pub temp: f64,
    /// What is subtracted from every net input.
    pub threshold: f64,
    /// The net input is lowered by this where the target is on, and raised where it is off. It is 0 in tests.
    pub margin: f64,
    /// The target of an event's outcomes. It is 1 for any other set.
    pub target: f64,
    /// How the answer is reached. It is plain in training.
    pub readout: Readout,
}

impl Presentation {
    /// The most that the threshold and the margin move a net input.
    pub(crate) fn largest_offset(&self) -> f64 {
        self.threshold.abs() + self.margin
    }
}

/// A stretch of training under one set of conditions.
#[derive(Clone, Debug, PartialEq)]
pub struct Phase {
    /// The place of its draws, from [`Key::phase`].
    pub key: Key,
    /// What is done to the net as the phase begins. It lasts.
    pub damage: Damage,
    /// What is shown, and how.
    pub presentation: Presentation,
    /// The weights that it starts from, if it solves for them. Its learning rate is then 0.
    pub solution: Option<Solution>,
    /// How the weights change.
    pub learning: Learning,
    /// The most epochs that a replica trains for.
    pub epochs: u64,
    /// The order of trials.
    pub order: Order,
    /// A replica stops learning after an epoch with tss below this.
    pub ecrit: f64,
}

impl Phase {
    /// The name of its rule, as an experiment gives it.
    pub fn rule_name(&self) -> String {
        self.solution.map_or_else(|| self.learning.rule.to_string(), |solution| solution.solver.to_string())
    }

    /// The place of the fresh pairs of an epoch, which is counted from 0 within the phase.
    pub(crate) fn occasion(&self, epoch: u64) -> Key {
        self.key.and(epoch)
    }

    /// Whether training needs the outputs even when no measure is recorded.
    pub(crate) fn needs_outputs(&self) -> bool {
        self.learning.rule.uses_outputs() || self.ecrit > 0.0
    }
}

/// Harm done to a net, drawn once for each replica. Biases are spared.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Damage {
    /// The chance that a weight is removed.
    pub lesion_weights: f64,
    /// The chance that an input unit is removed.
    pub lesion_inputs: f64,
    /// The size of uniform noise on each weight that is left.
    pub weight_noise: f64,
}

impl Damage {
    /// Whether it can change anything.
    pub fn is_any(self) -> bool {
        self != Self::default()
    }

    /// Whether it can remove a connection.
    pub fn has_lesions(self) -> bool {
        self.lesion_weights > 0.0 || self.lesion_inputs > 0.0
    }
}

/// A pass over a pattern set without learning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Test {
    /// The place of its draws, from [`Key::test`].
    pub key: Key,
    /// What is done to a copy of the net first.
    pub damage: Damage,
    /// What is shown, and how.
    pub presentation: Presentation,
    /// The place among the simulation's sets of the one whose targets `nearest` chooses among, if it is not the test's own.
    pub candidates: Option<usize>,
}

/// Names one of a simulation's phases or tests.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pass {
    Phase(usize),
    /// A test as it runs during a phase, whose centring it takes.
    Test {
        test: usize,
        phase: usize,
    },
}
