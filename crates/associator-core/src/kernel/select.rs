//! Which kernel runs a simulation.
//!
//! The choice rests on the network and its training alone. Replicas, threads, tests and recording must never
//! change a replica's bits, so they have no say.

use super::KernelKind;
use super::shortcuts::{
    gram_bytes, ignores_outputs, is_perceptron, most_showings, takes_blocks, training_pairs,
};
use crate::model::{Precision, Requirement, Simulation};
use crate::patterns::PatternSet;

/// The largest Gram matrix that is chosen unasked.
const MOST_GRAM_BYTES: f64 = 2.2e9;

/// The most values in a replica's own training set that are held for every lane unasked.
const MOST_OWN_VALUES: f64 = 2e6;

/// The most values of a sparse set that are written out unasked.
const MOST_WRITTEN_OUT: f64 = 2e7;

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

/// Whether a given set is too large to be written out, or is events that are too few or too sparse to gain by it.
fn must_be_listed(set: &PatternSet) -> bool {
    let is_dense =
        set.inputs() >= 64 && set.active_inputs().is_some_and(|active| active > set.inputs() as f64 / 4.0);
    let values = set.count() as f64 * (set.inputs() + set.outputs()) as f64;
    set.is_shared() && (values > MOST_WRITTEN_OUT || (set.events().is_some() && !is_dense))
}

impl KernelKind {
    /// The fastest kernel for a simulation.
    pub fn choose(simulation: &Simulation) -> Self {
        let fastest = Self::fastest(simulation);
        match simulation.sets.iter().find_map(|set| set.longest_replica()) {
            Some(longest) if fastest != Self::ReplicaLanes => Self::fastest(&simulation.of_replica(longest)),
            _ => fastest,
        }
    }

    /// Whether each replica must be run as a simulation of its own, which has only its own pairs.
    pub fn runs_by_replica(self, simulation: &Simulation) -> bool {
        let has_own_pairs = |set: &PatternSet| set.longest_replica().is_some();
        let mut grouped = (0..simulation.tests.len()).filter(|&test| simulation.grouping(test).is_some());
        simulation.sets.iter().any(|set| has_own_pairs(set))
            && (self != Self::ReplicaLanes
                || simulation.sets.iter().any(|set| set.is_uneven())
                || simulation.phases.iter().any(|phase| phase.solution.is_some())
                || grouped.any(|test| has_own_pairs(simulation.set(&simulation.tests[test].presentation))))
    }

    fn fastest(simulation: &Simulation) -> Self {
        let requirements = simulation.requirements();
        if Self::Sparse.obstacle(simulation).is_none()
            && simulation.trained_sets().iter().any(|set| must_be_listed(set))
        {
            return Self::Sparse;
        }
        let has_blocks = (0..simulation.phases.len()).any(|phase| takes_blocks(simulation, phase));
        let by_outputs = if has_blocks { Self::Blocked } else { Self::General };
        let costs = [Self::ReplicaLanes, by_outputs, Self::PatternSpace, Self::Sparse]
            .into_iter()
            .filter(|kernel| {
                requirements.unmet(|requirement| kernel.meets(requirement, simulation)).is_none()
            })
            .filter(|&kernel| kernel != Self::PatternSpace || suits_pattern_space(simulation))
            .filter(|&kernel| kernel != Self::ReplicaLanes || own_values(simulation) <= MOST_OWN_VALUES)
            .map(|kernel| {
                let handicap = if kernel == Self::ReplicaLanes { LANES_HANDICAP } else { 1.0 };
                (handicap * kernel.training_work(simulation), kernel)
            });
        costs.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(by_outputs, |(_, kernel)| kernel)
    }

    /// Something that a simulation needs and this kernel cannot do, if there is any.
    pub fn obstacle(self, simulation: &Simulation) -> Option<Requirement> {
        simulation.requirements().unmet(|requirement| self.meets(requirement, simulation))
    }

    fn meets(self, requirement: Requirement, simulation: &Simulation) -> bool {
        use Requirement::*;
        let is_of_rank_one = matches!(
            requirement,
            Rule(_)
                | DrawnTrials
                | Criterion
                | Threshold
                | Margin
                | AbsentRate
                | FallingRate
                | Normalization
                | Decay
        );
        let is_elementwise = matches!(
            requirement,
            StartingWeights
                | Solution
                | NoSelfConnections
                | WeightRange
                | FastDecay
                | Salience
                | Lesions
                | WeightNoise
        );
        match self {
            Self::Reference => true,
            // A phase that cannot be taken in pairs or blocks takes the general pass.
            Self::ReplicaLanes if matches!(requirement, ScaledTargets | Intervals) => false,
            Self::ReplicaLanes | Self::Blocked | Self::General => {
                is_of_rank_one
                    || is_elementwise
                    || matches!(
                        requirement,
                        Pairs
                            | Events
                            | SparseCodes
                            | FreshPairs
                            | SeveralSets
                            | ScaledTargets
                            | Intervals
                            | InputNoise
                            | TargetNoise
                            | Mask
                    )
            }
            Self::PatternSpace => {
                is_of_rank_one || matches!(requirement, Pairs | SparseCodes | SeveralSets | TargetNoise)
            }
            Self::Sparse if requirement == Pairs => {
                simulation.trained_sets().iter().all(|set| set.can_be_listed())
            }
            Self::Sparse => {
                is_of_rank_one
                    || is_elementwise
                    || matches!(
                        requirement,
                        Events
                            | SparseCodes
                            | FreshPairs
                            | SeveralSets
                            | ScaledTargets
                            | Intervals
                            | TargetNoise
                            | Mask
                    )
            }
        }
    }
}

/// If the inputs are linearly dependent, the delta rule's coefficients can grow with every epoch while the weights do
/// not. That costs precision, unless they are whole numbers. With more pairs than inputs it is sure to happen.
fn suits_pattern_space(simulation: &Simulation) -> bool {
    let stays_accurate = training_pairs(simulation) <= simulation.network.fan_in()
        && (simulation.precision == Precision::F64 || most_showings(simulation) <= MOST_SHOWINGS);
    gram_bytes(simulation) <= MOST_GRAM_BYTES
        && (stays_accurate || is_perceptron(simulation) || ignores_outputs(simulation))
}
