//! What a simulation asks of whatever computes it.
//!
//! Each kernel and each theory lists the requirements that it meets, so one that is new is refused until someone
//! lists it. The settings are taken apart without `..`, so a new field does not compile until it is classed here.

use super::{Damage, Learning, Network, Noise, Phase, Presentation, Rule, Simulation};

/// Weights that lose more than this on a trial shrink too fast to be kept under one running scale.
const FASTEST_SCALED_DECAY: f64 = 0.2;

/// One thing that a simulation's training needs. It is displayed as messages name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::Display, strum::EnumIter)]
#[expect(missing_docs, reason = "the messages say what each is")]
pub enum Requirement {
    #[strum(to_string = "the {0} rule")]
    Rule(Rule),
    #[strum(to_string = "a table of pairs")]
    Pairs,
    #[strum(to_string = "events")]
    Events,
    #[strum(to_string = "sparse codes")]
    SparseCodes,
    #[strum(to_string = "a `target` other than 1")]
    ScaledTargets,
    #[strum(to_string = "`every_events`")]
    Intervals,
    #[strum(to_string = "fresh pairs")]
    FreshPairs,
    #[strum(to_string = "`trials`")]
    DrawnTrials,
    #[strum(to_string = "weights that are solved for")]
    Solution,
    #[strum(to_string = "different sets in different phases")]
    SeveralSets,
    #[strum(to_string = "input noise")]
    InputNoise,
    #[strum(to_string = "target noise")]
    TargetNoise,
    #[strum(to_string = "`ecrit`")]
    Criterion,
    #[strum(to_string = "weights that do not start at 0")]
    StartingWeights,
    #[strum(to_string = "absent or fixed connections")]
    Mask,
    #[strum(to_string = "`self_connections = false`")]
    NoSelfConnections,
    #[strum(to_string = "`weight_range`")]
    WeightRange,
    #[strum(to_string = "`threshold`")]
    Threshold,
    #[strum(to_string = "`margin`")]
    Margin,
    #[strum(to_string = "`absent_lrate`")]
    AbsentRate,
    #[strum(to_string = "`lrate_halved_after`")]
    FallingRate,
    #[strum(to_string = "`normalize`")]
    Normalization,
    #[strum(to_string = "`decay`")]
    Decay,
    #[strum(to_string = "a `decay` above 0.2")]
    FastDecay,
    #[strum(to_string = "`salience`")]
    Salience,
    #[strum(to_string = "lasting lesions")]
    Lesions,
    #[strum(to_string = "lasting `weight_noise`")]
    WeightNoise,
}

/// The requirements of a simulation, or of one of its phases.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Requirements(Vec<Requirement>);

impl Requirements {
    /// The first one that is not met, according to `meets`.
    pub fn unmet(&self, meets: impl Fn(Requirement) -> bool) -> Option<Requirement> {
        self.0.iter().copied().find(|&requirement| !meets(requirement))
    }

    /// Whether `requirement` is among them.
    pub fn has(&self, requirement: Requirement) -> bool {
        self.0.contains(&requirement)
    }

    fn add(&mut self, is_required: bool, requirement: Requirement) {
        if is_required && !self.has(requirement) {
            self.0.push(requirement);
        }
    }

    fn add_network(&mut self, simulation: &Simulation) {
        let Network { inputs: _, outputs: _, bias: _, init: _, weight_range, self_connections } =
            simulation.network;
        let trained = || simulation.phases.iter().map(|phase| simulation.set(&phase.presentation));
        let pairs = match trained().all(|set| set.sparse_code().is_some()) {
            true => Requirement::SparseCodes,
            false => Requirement::Pairs,
        };
        self.add(trained().any(|set| set.events().is_none()), pairs);
        self.add(trained().any(|set| set.events().is_some()), Requirement::Events);
        self.add(simulation.interval.is_some(), Requirement::Intervals);
        self.add(trained().any(|set| set.is_fresh()), Requirement::FreshPairs);
        self.add(trained().any(|set| !set.pooled().draw_bounds().is_empty()), Requirement::DrawnTrials);
        self.add(simulation.mask().is_some_and(|mask| mask.given().is_some()), Requirement::Mask);
        self.add(!self_connections, Requirement::NoSelfConnections);
        self.add(weight_range.is_some(), Requirement::WeightRange);
        self.add(!simulation.starts_at_zero(), Requirement::StartingWeights);
    }

    fn add_phase(&mut self, phase: &Phase) {
        let Phase { key: _, damage, presentation, solution, learning, epochs: _, order: _, ecrit } = phase;
        let Damage { lesion_weights, lesion_inputs, weight_noise } = *damage;
        let Presentation {
            set,
            training_set: _,
            noise,
            activation: _,
            temp: _,
            threshold,
            margin,
            target: target_scale,
            readout: _,
        } = *presentation;
        let Noise { kind: _, input, target } = noise;
        let Learning { rule, lrate, absent_lrate, lrate_halved_after, normalize, decay, ref salience } =
            *learning;
        self.add(true, Requirement::Rule(rule));
        self.add(solution.is_some(), Requirement::Solution);
        self.add(set != 0, Requirement::SeveralSets);
        self.add(target_scale != 1.0, Requirement::ScaledTargets);
        self.add(input > 0.0, Requirement::InputNoise);
        self.add(target > 0.0, Requirement::TargetNoise);
        self.add(*ecrit > 0.0, Requirement::Criterion);
        self.add(threshold != 0.0, Requirement::Threshold);
        self.add(margin > 0.0, Requirement::Margin);
        self.add(absent_lrate != lrate, Requirement::AbsentRate);
        self.add(lrate_halved_after.is_some(), Requirement::FallingRate);
        self.add(normalize, Requirement::Normalization);
        self.add(decay > 0.0, Requirement::Decay);
        self.add(decay > FASTEST_SCALED_DECAY, Requirement::FastDecay);
        self.add(salience.is_some(), Requirement::Salience);
        self.add(lesion_weights > 0.0 || lesion_inputs > 0.0, Requirement::Lesions);
        self.add(weight_noise > 0.0, Requirement::WeightNoise);
    }
}

impl Simulation {
    /// What all of its training needs.
    pub fn requirements(&self) -> Requirements {
        let mut requirements = Requirements(Vec::with_capacity(16));
        requirements.add_network(self);
        self.phases.iter().for_each(|phase| requirements.add_phase(phase));
        requirements
    }

    /// What the phase numbered `phase` needs, with the lesions that earlier phases have left.
    pub(crate) fn requirements_in(&self, phase: usize) -> Requirements {
        let mut requirements = Requirements(Vec::with_capacity(16));
        requirements.add_network(self);
        requirements.add_phase(&self.phases[phase]);
        requirements
            .add(self.phases[..phase].iter().any(|phase| phase.damage.has_lesions()), Requirement::Lesions);
        requirements
    }
}
