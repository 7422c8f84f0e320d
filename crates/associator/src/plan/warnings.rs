//! Things that run, but are probably not what was meant.

use associator_core::model::{Activation, Phase, Rule, Simulation};
use associator_core::records::OutcomeCounts;

use super::Plan;
use crate::wording::{count, grouped, significant};

/// Of one kind of warning, a sweep shows this many.
const SHOWN: usize = 5;

impl Plan {
    /// What is doubtful about the experiment, as far as can be told without running it.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self
            .each_phase(|_, simulation, phase| unreachable_targets(simulation, &simulation.phases[phase]));
        warnings.extend(
            self.each_phase(|_, simulation, phase| unstable_rate(simulation, &simulation.phases[phase])),
        );
        warnings
    }

    /// Replicas that diverged, or used up their epochs. `outcomes` is `[condition][phase]`.
    pub(crate) fn outcome_warnings(&self, outcomes: &[Vec<OutcomeCounts>]) -> Vec<String> {
        let of_all = |some: u64| format!("{} of {}", grouped(some), count(self.replicas(), "replica"));
        let mut warnings = self.each_phase(|condition, simulation, index| {
            let (diverged, phase) = (
                outcomes[condition][index].count(|outcome| outcome.diverged && outcome.epochs_run > 0),
                &simulation.phases[index],
            );
            (diverged > 0).then(|| {
                let fix = match phase.rule {
                    Rule::Delta => format!("a stable learning rate is {}", safe_rate(simulation, phase)),
                    Rule::Hebb => {
                        "Hebbian weights grow without bound, so lower the learning rate `lrate`, or `epochs`"
                            .into()
                    }
                };
                format!(
                    "{} diverged at lrate = {}, and are NaN from then on; {fix}",
                    of_all(diverged),
                    significant(phase.lrate, 6)
                )
            })
        });
        warnings.extend(self.each_phase(|condition, simulation, index| {
            let Phase { ecrit, epochs, .. } = simulation.phases[index];
            let capped =
                outcomes[condition][index].count(|outcome| !outcome.reached_ecrit && !outcome.diverged);
            (ecrit > 0.0 && capped > 0).then(|| {
                format!(
                    "{} used up {} without meeting ecrit = {ecrit}",
                    of_all(capped),
                    count(epochs, "epoch")
                )
            })
        }));
        warnings
    }

    /// Asks `warn` about every phase of every condition, and says where each answer applies.
    fn each_phase(&self, warn: impl Fn(usize, &Simulation, usize) -> Option<String>) -> Vec<String> {
        let (mut warnings, conditions) = (Vec::new(), self.conditions.len());
        let phases = self.experiment.model.phases.len();
        for phase in 0..phases {
            let found: Vec<(usize, String)> = (0..conditions)
                .filter_map(|index| Some((index, warn(index, &self.conditions[index].simulation, phase)?)))
                .collect();
            let everywhere =
                found.len() == conditions && found.iter().all(|(_, message)| *message == found[0].1);
            let in_phase = if phases > 1 { format!("phase {}: ", phase + 1) } else { String::new() };
            for (condition, message) in &found[..found.len().min(if everywhere { 1 } else { SHOWN })] {
                let place = match (conditions, everywhere) {
                    (1, _) if self.experiment.sweep.0.is_empty() => String::new(),
                    (2.., true) => "in every condition: ".into(),
                    _ => format!("with {}: ", self.condition_label(*condition)),
                };
                warnings.push(format!("{place}{in_phase}{message}"));
            }
            if !everywhere && found.len() > SHOWN {
                warnings.push(format!(
                    "{in_phase}the same goes for {}",
                    count((found.len() - SHOWN) as u64, "more condition")
                ));
            }
        }
        warnings
    }
}

fn unreachable_targets(simulation: &Simulation, phase: &Phase) -> Option<String> {
    let activation = phase.presentation.activation;
    let ((lowest, highest), (low, high)) =
        (simulation.set(&phase.presentation).target_range(), activation.range());
    let target = if lowest < low { lowest } else { highest };
    let other = if lowest < low && low == 0.0 { ", or \"sign\" or \"tanh\" units" } else { "" };
    (lowest < low || highest > high).then(|| {
        format!("{activation} units give outputs from {low} to {high}, and cannot reach a target of {}; use targets in that range{other}", significant(target, 4))
    })
}

/// The expected squared length of a noisy input, with the bias unit.
fn input_square(simulation: &Simulation, phase: &Phase) -> f64 {
    let (noise, network) = (phase.presentation.noise, simulation.network);
    simulation.set(&phase.presentation).input_square()
        + f64::from(network.bias)
        + network.inputs as f64 * noise.kind.variance(noise.input)
}

/// Half the bound: the rate at which one trial learns the longest input exactly.
fn safe_rate(simulation: &Simulation, phase: &Phase) -> String {
    significant(1.0 / input_square(simulation, phase), 3)
}

fn unstable_rate(simulation: &Simulation, phase: &Phase) -> Option<String> {
    let bound = 2.0 / input_square(simulation, phase);
    let applies =
        phase.rule == Rule::Delta && phase.presentation.activation == Activation::Linear && phase.epochs > 0;
    (applies && phase.lrate >= bound).then(|| {
        let (lrate, bound) = (significant(phase.lrate, 6), significant(bound, 4));
        format!(
            "lrate = {lrate} is not below the stable bound of {bound}, so the error may grow; try {}",
            safe_rate(simulation, phase)
        )
    })
}
