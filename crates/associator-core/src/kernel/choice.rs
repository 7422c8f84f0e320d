//! Which kernel runs a simulation.
//!
//! The choice rests on the network and its training alone. Replicas, threads, tests and recording must never
//! change a replica's bits, so they have no say.

use super::KernelKind;
use crate::model::{Activation, Phase, Precision, Rule, Simulation, Test};
use crate::patterns::{Coding, PatternSet};

/// The largest Gram matrix that is chosen unasked.
const MOST_GRAM_BYTES: f64 = 2.2e9;

/// The most values in a replica's own training set that are held for every lane unasked.
const MOST_OWN_VALUES: f64 = 2e6;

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
            .map(|kernel| (kernel.training_work(simulation), kernel));
        costs.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(Self::Blocked, |(_, kernel)| kernel)
    }

    /// Why this kernel cannot run a simulation, if it cannot.
    pub fn obstacle(self, simulation: &Simulation) -> Option<&'static str> {
        let phases = || simulation.phases.iter().map(|phase| &phase.presentation);
        match self {
            Self::Reference => None,
            Self::Sparse => (!simulation.is_sparse()).then_some("it needs events"),
            _ if simulation.is_sparse() => Some("it does not take events"),
            Self::ReplicaLanes | Self::PatternSpace if simulation.mask().is_some() => {
                Some("it needs every connection to learn")
            }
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

    /// The rough nanoseconds of one core that a replica's training takes, setting up included.
    pub fn training_work(self, simulation: &Simulation) -> f64 {
        let trials =
            |phase: &Phase| phase.epochs as f64 * simulation.set(&phase.presentation).trials() as f64;
        let training: f64 = simulation
            .phases
            .iter()
            .map(|phase| {
                (trials(phase) + 1.0) * self.trial_work(simulation, simulation.set(&phase.presentation))
            })
            .sum();
        if self != Self::PatternSpace {
            return training;
        }
        let (set, inputs) = (training_set(simulation), simulation.network.fan_in() as f64);
        training
            + 1e3
            + (set.count() as f64).powi(2)
                * if gram_coding(simulation).is_some() {
                    0.03 + inputs / 2500.0
                } else {
                    0.3 + inputs / 100.0
                }
    }

    /// The rough nanoseconds of one trial on `set`, as measured with AVX-512.
    pub fn trial_work(self, simulation: &Simulation, set: &PatternSet) -> f64 {
        let (inputs, outputs, pairs) =
            (simulation.network.fan_in() as f64, simulation.network.outputs as f64, set.count() as f64);
        let vectors = (outputs / 16.0).ceil();
        let by_output = |depth: f64| 16.0 + 2.5 * vectors + depth * (vectors + 0.35) / 8.4;
        match self {
            Self::Reference => 60.0 + 2.0 * inputs * outputs + 5.0 * (inputs + outputs),
            Self::ReplicaLanes => {
                // Sixteen replicas' weights, and their sets if they differ, must fit in a cache together.
                let slowing = [(6e2, 1.0), (8e3, 1.3), (1e5, 2.2)]
                    .into_iter()
                    .find(|&(most, _)| inputs * outputs <= most)
                    .map_or(6.0, |(_, slowing)| slowing);
                let values = if set.is_shared() { 0.0 } else { pairs * (inputs + outputs) };
                let fetching = if values > 2e5 {
                    0.3
                } else if values > 1e4 {
                    0.12
                } else {
                    0.06
                };
                0.5 + slowing * inputs * outputs.max(2.0) / 56.0 + fetching * (inputs + outputs)
            }
            Self::Sparse => {
                let cues = set.events().map_or(inputs, |events| events.cues.entries() as f64 / pairs);
                10.0 + vectors * (2.0 + 0.4 * cues)
            }
            Self::Blocked if simulation.mask().is_some() => 60.0 + inputs * vectors,
            Self::Blocked if is_narrow(simulation) => 22.0 + inputs * (7.0 + outputs) / 90.0,
            Self::Blocked => by_output(2.0 * inputs),
            Self::PatternSpace if is_perceptron(simulation) => 3.0 + outputs * (0.9 + pairs / 600.0),
            Self::PatternSpace => by_output(pairs) + pairs / 30.0,
        }
    }
}

pub(super) fn training_set(simulation: &Simulation) -> &PatternSet {
    simulation.set(&simulation.phases[0].presentation)
}

/// With more pairs than inputs, a pair's coefficient grows without bound while the weights do not. That costs
/// precision, unless the coefficients are whole numbers.
fn suits_pattern_space(simulation: &Simulation) -> bool {
    let pairs = training_set(simulation).count();
    gram_bytes(simulation) <= MOST_GRAM_BYTES
        && (pairs <= simulation.network.fan_in() || is_perceptron(simulation))
}

pub(super) fn gram_bytes(simulation: &Simulation) -> f64 {
    let value_bytes = if gram_coding(simulation).is_some() { 2 } else { simulation.precision.bytes() };
    (training_set(simulation).count() as f64).powi(2) * value_bytes as f64
}

/// The coding of the training inputs, if their dot products are bit counts that fit 16 bits.
pub(super) fn gram_coding(simulation: &Simulation) -> Option<Coding> {
    let fits = simulation.network.fan_in() <= i16::MAX as usize;
    [Coding::Bipolar, Coding::Binary]
        .into_iter()
        .find(|&coding| fits && training_set(simulation).has_inputs_in(coding))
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
    simulation.network.outputs <= 4 && simulation.mask().is_none()
}

/// Whether a test shows the whole net its clean training inputs, which pattern space answers without weights.
pub(super) fn is_recall(simulation: &Simulation, test: &Test) -> bool {
    let how = &test.presentation;
    how.set == simulation.phases[0].presentation.set && how.noise.input == 0.0 && !test.damage.is_any()
}
