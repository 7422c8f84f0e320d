//! Facts about a simulation that open a faster way to compute it.

use super::general::allows_blocks;
use crate::model::{Activation, Phase, Precision, Requirement, Rule, Simulation, Test};
use crate::patterns::Coding;

/// With fewer pairs, stochastic units are quicker in lanes than as perceptrons.
const LEAST_STOCHASTIC_PAIRS: usize = 200;

/// Whether a phase can be taken in blocks of trials, with output units in lanes.
pub(super) fn takes_blocks(simulation: &Simulation, phase: usize) -> bool {
    let allows = |requirement| allows_blocks(requirement) || requirement == Requirement::NoSelfConnections;
    simulation.requirements_in(phase).unmet(allows).is_none()
}

/// Whether every phase can be taken in pairs or blocks of trials, in any layout.
pub(super) fn is_rank_one(simulation: &Simulation) -> bool {
    simulation.requirements().unmet(allows_blocks).is_none()
}

/// The pairs of all the training sets that come before the one numbered `set`. Pattern space has them end to end.
pub(super) fn pairs_before(simulation: &Simulation, set: usize) -> usize {
    simulation.sets[..set].iter().map(|set| set.count()).sum()
}

pub(super) fn training_pairs(simulation: &Simulation) -> usize {
    pairs_before(simulation, simulation.trained_sets().len())
}

/// The most times that training shows one pair.
pub(super) fn most_showings(simulation: &Simulation) -> f64 {
    let showings = |phase: &Phase| phase.epochs as f64 * simulation.set(&phase.presentation).most_frequent();
    simulation.phases.iter().map(showings).sum()
}

pub(super) fn gram_bytes(simulation: &Simulation) -> f64 {
    let value_bytes = if gram_coding(simulation).is_some() { 2 } else { simulation.precision.bytes() };
    (training_pairs(simulation) as f64).powi(2) * value_bytes as f64
}

/// The coding of the training inputs, if their dot products are bit counts that fit 16 bits.
pub(super) fn gram_coding(simulation: &Simulation) -> Option<Coding> {
    let [coding, _] = simulation.sets[0].two_valued_codings();
    let is_common = simulation.trained_sets().iter().all(|set| set.two_valued_codings()[0] == coding);
    coding.filter(|_| is_common && simulation.network.fan_in() <= i16::MAX as usize)
}

/// The rate that every phase has, if it is positive.
pub(super) fn common_lrate(simulation: &Simulation) -> Option<f64> {
    let lrate = simulation.phases[0].learning.lrate;
    simulation.phases.iter().all(|phase| phase.learning.lrate == lrate && lrate > 0.0).then_some(lrate)
}

/// Whether all training is the perceptron's: an error adds or subtracts one pattern, and nothing else happens.
pub(super) fn is_perceptron(simulation: &Simulation) -> bool {
    let pairs = training_pairs(simulation);
    let learns_so = |phase: &Phase| {
        let coding = match phase.presentation.activation {
            Activation::Threshold => Coding::Binary,
            Activation::Sign => Coding::Bipolar,
            Activation::Stochastic
                if pairs >= LEAST_STOCHASTIC_PAIRS
                    && phase.presentation.temp <= 1e5 * phase.learning.lrate =>
            {
                Coding::Binary
            }
            _ => return false,
        };
        simulation.set(&phase.presentation).has_targets_in(coding)
    };
    // Error counts are stored in the run's precision, and summed to make the weights.

    let counts_fit = simulation.precision == Precision::F64
        || most_showings(simulation) * (pairs as f64).sqrt() <= f64::from(1 << 23);
    simulation.phases.iter().all(learns_so)
        && gram_coding(simulation).is_some()
        && common_lrate(simulation).is_some()
        && counts_fit
        && simulation
            .requirements()
            .unmet(|requirement| {
                matches!(
                    requirement,
                    Requirement::Rule(Rule::Delta)
                        | Requirement::Pairs
                        | Requirement::SparseCodes
                        | Requirement::SeveralSets
                        | Requirement::Criterion
                )
            })
            .is_none()
}

/// Whether a test is worth trying in whole numbers: Hebbian weights, and enough two-valued inputs.
pub(super) fn may_be_integer(simulation: &Simulation, test: &Test) -> bool {
    let set = simulation.set(&test.presentation);
    ignores_outputs(simulation)
        && !simulation.phases.iter().any(|phase| phase.learning.has_uneven_steps())
        && test.presentation.noise.input == 0.0
        && set.two_valued_codings()[0].is_some()
        && set.count().min(simulation.network.outputs) >= 32
}

/// Whether no phase's steps depend on the outputs, as under the Hebb rule.
pub(super) fn ignores_outputs(simulation: &Simulation) -> bool {
    simulation.phases.iter().all(|phase| !phase.learning.rule.uses_outputs())
}

/// Whether a test shows the whole net its clean training inputs, which pattern space answers without weights.
pub(super) fn is_recall(simulation: &Simulation, test: &Test) -> bool {
    let presentation = &test.presentation;
    presentation.set < simulation.trained_sets().len()
        && presentation.noise.input == 0.0
        && !test.damage.is_any()
        && simulation.is_plain(presentation)
}

/// The codings of the training inputs and targets, if every trial adds just their products to the stored weights, and
/// the sums stay exact.
pub(super) fn counted_codings(simulation: &Simulation) -> Option<[Coding; 2]> {
    use Requirement::*;
    let is_plain = |requirement| {
        matches!(
            requirement,
            Rule(crate::model::Rule::Hebb) | Pairs | SparseCodes | FreshPairs | NoSelfConnections | Threshold
        )
    };
    let [inputs, targets] = simulation.sets[0].two_valued_codings();
    let counts = common_lrate(simulation) == Some(simulation.weight_scale)
        && simulation.training_trials() <= f64::from(1 << 24)
        && simulation.requirements().unmet(is_plain).is_none();
    counts.then_some([inputs?, targets?])
}
