//! What to simulate: a network, its pattern sets, its training phases and its tests.

mod analysis;
mod connectivity;
mod cuts;
mod measure;
mod precision;
mod rounding;

use std::sync::Arc;

pub use analysis::{Analysis, Property};
pub use connectivity::{Connectivity, Link};
pub(crate) use cuts::Cuts;
pub use measure::Measure;
pub(crate) use measure::Needs;
pub use precision::Precision;
pub use rounding::Rounding;

use crate::patterns::{LabelColumn, Levels, PatternSet};
pub use crate::random::NoiseKind;
use crate::random::{Distribution, GAUSSIAN_BOUND, Key, Purpose};

/// How a unit's net input becomes its output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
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

    fn has_temp(self) -> bool {
        matches!(self, Self::Sigmoid | Self::Stochastic | Self::Tanh)
    }

    /// The most that the expected output changes for each unit of net input.
    fn steepest_slope(self, temp: f64) -> f64 {
        match self {
            Self::Linear => 1.0,
            Self::Sigmoid | Self::Stochastic => 0.25 / temp,
            Self::Tanh => 1.0 / temp,
            Self::Threshold | Self::Sign => f64::INFINITY,
        }
    }
}

/// The learning rule: `w += lrate * d x'`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Rule {
    /// `d = target - output`
    Delta,
    /// `d = target`
    Hebb,
}

/// The order of an epoch's trials.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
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

    /// All weights and biases.
    pub fn size(&self) -> usize {
        self.fan_in() * self.outputs
    }
}

/// How patterns are shown to the network and answered, in training or in a test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Presentation {
    /// The index of the pattern set in [`Simulation::sets`].
    pub set: usize,
    /// That of the set that the net is being trained on, which in a phase is the same.
    pub training_set: usize,
    /// Noise on inputs and targets.
    pub noise: Noise,
    /// The output units' activation function.
    pub activation: Activation,
    /// Its temperature.
    pub temp: f64,
    /// The target of an event's outcomes. It is 1 for any other set.
    pub target: f64,
}

/// A stretch of training under one set of conditions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Phase {
    /// The place of its draws, from [`Key::phase`].
    pub key: Key,
    /// What is shown, and how.
    pub presentation: Presentation,
    /// The learning rule.
    pub rule: Rule,
    /// The learning rate.
    pub lrate: f64,
    /// That of the outcomes that an event lacks. It is `lrate` for any other set.
    pub absent_lrate: f64,
    /// The most epochs that a replica trains for.
    pub epochs: u64,
    /// The order of trials.
    pub order: Order,
    /// A replica stops learning after an epoch with tss below this.
    pub ecrit: f64,
}

impl Phase {
    /// The higher of its two learning rates.
    pub fn highest_lrate(&self) -> f64 {
        self.lrate.max(self.absent_lrate)
    }

    /// Whether training needs the outputs even when no measure is recorded.
    pub(crate) fn needs_outputs(&self) -> bool {
        self.rule == Rule::Delta || self.ecrit > 0.0
    }
}

/// Harm done to a copy of the net, drawn once for each replica. Biases are spared.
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

    /// The draws that change single weights, in the order in which they do. `unit` is [`Simulation::weight_scale`].
    pub(crate) fn draws(self, unit: f64) -> impl Iterator<Item = (Purpose, Distribution)> {
        let noise = (Purpose::WeightNoise, Distribution::Noise(NoiseKind::Uniform, self.weight_noise / unit));
        let lesions = (Purpose::WeightLesions, Distribution::lesion(self.lesion_weights));
        (self.weight_noise > 0.0)
            .then_some(noise)
            .into_iter()
            .chain((self.lesion_weights > 0.0).then_some(lesions))
    }
}

/// A pass over a pattern set without learning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Test {
    /// The place of its draws, from [`Key::test`].
    pub key: Key,
    /// What is done to the net first.
    pub damage: Damage,
    /// What is shown, and how.
    pub presentation: Presentation,
}

/// Everything that decides a replica's results, apart from its number.
#[derive(Clone, Debug)]
pub struct Simulation {
    /// The seed of all draws.
    pub seed: u64,
    /// The precision of the arithmetic.
    pub precision: Precision,
    /// The network.
    pub network: Network,
    /// Its connections and starting weights, if they are given. Its `init` is then 0.
    pub connectivity: Option<Arc<Connectivity>>,
    /// The pattern sets that phases and tests use, each of the network's sizes.
    pub sets: Vec<Arc<PatternSet>>,
    /// The training phases, in order.
    pub phases: Vec<Phase>,
    /// The tests, as they run in the first phase.
    pub tests: Vec<Test>,
    /// If phases differ in their centring, the tests as they run with each later training set, from the set numbered 1.
    pub recentred_tests: Vec<Vec<Test>>,
    /// The group of each pair, for the tests that are measured by group. Tests beyond its end are not.
    pub groupings: Vec<Option<Arc<LabelColumn>>>,
    /// A set whose exact properties are wanted.
    pub analysis: Option<Analysis>,
    /// The events in a *recording interval*, if an epoch is recorded in several. Kernels and records then count recording intervals as epochs.
    pub interval: Option<usize>,
    /// The output and input of each weight that is recorded on its own.
    pub traces: Vec<(usize, usize)>,
    /// What a weight of 1 in a kernel is worth: 1, or the [counting unit](Self::counting_unit).
    pub weight_scale: f64,
    /// What is known of the starting weights.
    pub starting_rounding: Rounding,
    /// Those of the training targets, which settle what counts as on and off.
    pub levels: Levels,
}

impl Simulation {
    /// The set that `presentation` shows.
    pub fn set(&self, presentation: &Presentation) -> &PatternSet {
        &self.sets[presentation.set]
    }

    /// The test numbered `test`, as it runs in the phase numbered `phase`.
    pub fn test_in(&self, test: usize, phase: usize) -> &Test {
        let later = self.phases[phase].presentation.set.checked_sub(1);
        &later.and_then(|set| self.recentred_tests.get(set)).unwrap_or(&self.tests)[test]
    }

    /// The group of each of a test's pairs, if it is measured by group.
    pub fn grouping(&self, test: usize) -> Option<&LabelColumn> {
        self.groupings.get(test)?.as_deref()
    }

    /// Whether its sets are events. Either all are, or none.
    pub fn is_sparse(&self) -> bool {
        self.sets[0].events().is_some()
    }

    /// The recording intervals in each epoch of `phase`. The last may be short.
    pub fn intervals(&self, phase: &Phase) -> u64 {
        self.interval.map_or(1, |interval| self.set(&phase.presentation).trials().div_ceil(interval) as u64)
    }

    /// Whether every weight starts at 0 and learns.
    pub fn starts_at_zero(&self) -> bool {
        self.network.init == 0.0 && self.connectivity.is_none()
    }

    /// The size of the uniform draw that each weight starts from. Any connectivity then takes the draw's place.
    pub(crate) fn starting_draw(&self) -> f64 {
        self.connectivity.as_ref().map_or(self.network.init, |connectivity| connectivity.is_random().into())
    }

    /// The connectivity, if some connection does not learn.
    pub fn mask(&self) -> Option<&Connectivity> {
        self.connectivity.as_deref().filter(|connectivity| connectivity.is_masked())
    }

    /// A rate at which a linear delta phase is stable in every replica: half the bound for the longest input.
    pub fn safe_lrate(&self, phase: &Phase) -> f64 {
        let presentation = &phase.presentation;
        let noise = self.network.inputs as f64 * presentation.noise.kind.variance(presentation.noise.input);
        1.0 / (self.set(presentation).longest_input_square() + f64::from(self.network.bias) + 2.0 * noise)
    }

    /// Training trials of one replica that never stops early.
    pub fn training_trials(&self) -> f64 {
        self.phases
            .iter()
            .map(|phase| phase.epochs as f64 * self.set(&phase.presentation).trials() as f64)
            .sum()
    }
}
