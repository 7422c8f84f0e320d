//! Which kernel runs a simulation.
//!
//! The choice rests on the network and its training alone. Replicas, threads, tests and recording must never
//! change a replica's bits, so they have no say.

use super::blocked::MOST_NARROW_OUTPUTS;
use super::{KernelKind, cost};
use crate::model::{Activation, Phase, Precision, Rule, Simulation, Test};
use crate::patterns::{Coding, PatternSet};

/// The largest Gram matrix that is chosen unasked.
const MOST_GRAM_BYTES: f64 = 2.2e9;

/// The most values in a replica's own training set that are held for every lane unasked.
const MOST_OWN_VALUES: f64 = 2e6;

/// The most times that one pair's coefficient is changed in f32, unless it is a whole number.
const MOST_SHOWINGS: f64 = 500.0;

/// Replica lanes must win clearly, since a few replicas leave some of them empty.
const LANES_HANDICAP: f64 = 1.08;

fn own_values(simulation: &Simulation) -> f64 {
    let own = simulation
        .phases
        .iter()
        .map(|phase| simulation.set(&phase.presentation))
        .filter(|set| !set.is_shared());
    own.map(|set| set.count() as f64 * (set.inputs() + set.outputs()) as f64).fold(0.0, f64::max)
}

impl KernelKind {
    /// The fastest kernel for a simulation.
    pub fn choose(simulation: &Simulation) -> Self {
        let usable = [Self::ReplicaLanes, Self::Blocked, Self::PatternSpace, Self::Sparse]
            .into_iter()
            .filter(|kernel| kernel.obstacle(simulation).is_none());
        let costs = usable
            .filter(|&kernel| kernel != Self::PatternSpace || suits_pattern_space(simulation))
            .filter(|&kernel| kernel != Self::ReplicaLanes || own_values(simulation) <= MOST_OWN_VALUES)
            .map(|kernel| {
                let handicap = if kernel == Self::ReplicaLanes { LANES_HANDICAP } else { 1.0 };
                (handicap * kernel.training_work(simulation), kernel)
            });
        costs.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(Self::Blocked, |(_, kernel)| kernel)
    }

    /// Why this kernel cannot run a simulation, if it cannot.
    pub fn obstacle(self, simulation: &Simulation) -> Option<&'static str> {
        let phases = || simulation.phases.iter().map(|phase| &phase.presentation);
        match self {
            Self::Reference => None,
            Self::Sparse => (!simulation.is_sparse()).then_some("it needs events"),
            _ if simulation.is_sparse() => Some("it does not take events"),
            Self::PatternSpace if simulation.mask().is_some() => Some("it needs every connection to learn"),
            Self::ReplicaLanes | Self::Blocked => None,
            Self::PatternSpace if !simulation.starts_at_zero() => Some("it needs weights that start at 0"),
            Self::PatternSpace if phases().any(|how| how.noise.input > 0.0) => {
                Some("it cannot train with input noise")
            }
            Self::PatternSpace => phases()
                .any(|how| how.set != simulation.phases[0].presentation.set)
                .then_some("it needs the same set in every phase"),
        }
    }
}

pub(super) fn training_set(simulation: &Simulation) -> &PatternSet {
    simulation.set(&simulation.phases[0].presentation)
}

/// If the inputs are linearly dependent, the delta rule's coefficients can grow with every epoch while the weights do
/// not. That costs precision, unless they are whole numbers. With more pairs than inputs it is sure to happen.
fn suits_pattern_space(simulation: &Simulation) -> bool {
    let set = training_set(simulation);
    let showings = simulation.training_trials() / set.trials() as f64 * f64::from(set.most_frequent());
    let stays_accurate = set.count() <= simulation.network.fan_in()
        && (simulation.precision == Precision::F64 || showings <= MOST_SHOWINGS);
    gram_bytes(simulation) <= MOST_GRAM_BYTES
        && (stays_accurate || is_perceptron(simulation) || is_hebbian(simulation))
}

pub(super) fn gram_bytes(simulation: &Simulation) -> f64 {
    let value_bytes = if gram_coding(simulation).is_some() { 2 } else { simulation.precision.bytes() };
    (training_set(simulation).count() as f64).powi(2) * value_bytes as f64
}

/// The coding of the training inputs, if their dot products are bit counts that fit 16 bits.
pub(super) fn gram_coding(simulation: &Simulation) -> Option<Coding> {
    let fits = simulation.network.fan_in() <= i16::MAX as usize;
    training_set(simulation).two_valued_codings()[0].filter(|_| fits)
}

/// The rate that every phase has, if it is positive.
pub(super) fn common_lrate(simulation: &Simulation) -> Option<f64> {
    let lrate = simulation.phases[0].lrate;
    simulation.phases.iter().all(|phase| phase.lrate == lrate && lrate > 0.0).then_some(lrate)
}

/// Whether all training is the perceptron's: an error adds or subtracts one pattern, and nothing else happens.
pub(super) fn is_perceptron(simulation: &Simulation) -> bool {
    let set = training_set(simulation);
    let learns_so = |phase: &Phase| {
        let coding = match phase.presentation.activation {
            Activation::Threshold => Coding::Binary,
            Activation::Sign => Coding::Bipolar,
            _ => return false,
        };
        phase.rule == Rule::Delta && phase.presentation.noise.target == 0.0 && set.has_targets_in(coding)
    };
    // Error counts are stored in the run's precision, and summed to make the weights.
    let most_errors = simulation.training_trials() / set.trials() as f64 * set.most_frequent() as f64;
    let counts_fit = simulation.precision == Precision::F64
        || most_errors * (set.count() as f64).sqrt() <= f64::from(1 << 23);
    simulation.phases.iter().all(learns_so)
        && gram_coding(simulation).is_some()
        && common_lrate(simulation).is_some()
        && counts_fit
}

/// So few outputs would leave most lanes empty, so the blocked kernel puts inputs in lanes instead.
pub(super) fn is_narrow(simulation: &Simulation) -> bool {
    simulation.network.outputs <= MOST_NARROW_OUTPUTS
        && simulation.mask().is_none()
        && cost::favours_narrow(simulation)
}

/// Whether a test is worth trying in whole numbers: Hebbian weights, and enough two-valued inputs.
pub(super) fn may_be_whole(simulation: &Simulation, test: &Test) -> bool {
    let set = simulation.set(&test.presentation);
    is_hebbian(simulation)
        && test.presentation.noise.input == 0.0
        && set.two_valued_codings()[0].is_some()
        && set.count().min(simulation.network.outputs) >= 32
}

fn is_hebbian(simulation: &Simulation) -> bool {
    simulation.phases.iter().all(|phase| phase.rule == Rule::Hebb)
}

/// Whether a test shows the whole net its clean training inputs, which pattern space answers without weights.
pub(super) fn is_recall(simulation: &Simulation, test: &Test) -> bool {
    let how = &test.presentation;
    how.set == simulation.phases[0].presentation.set && how.noise.input == 0.0 && !test.damage.is_any()
}
