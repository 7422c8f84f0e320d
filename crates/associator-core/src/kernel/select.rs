//! Which kernel runs a simulation.
//!
//! The choice rests on the network and its training alone. Replicas, threads, tests and recording must never
//! change a replica's bits, so they have no say.

use super::KernelKind;
use super::structure::{gram_bytes, is_hebbian, is_perceptron, training_set};
use crate::model::{Precision, Simulation};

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
            Self::PatternSpace if phases().any(|presentation| presentation.noise.input > 0.0) => {
                Some("it cannot train with input noise")
            }
            Self::PatternSpace => phases()
                .any(|presentation| presentation.set != simulation.phases[0].presentation.set)
                .then_some("it needs the same set in every phase"),
        }
    }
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
