//! Things that run, but are probably not what was meant.

use associator_core::model::{Activation, Measure, Phase, Property, Rule, Simulation};
use associator_core::records::{Cadence, OutcomeCounts};
use associator_core::simd::Cpu;
use associator_core::theory;

use super::Plan;
use crate::wording::{count, grouped, significant};

/// Of one kind of warning, a sweep shows this many.
const SHOWN: usize = 5;

impl Plan {
    /// What is doubtful about the experiment, as far as can be told without running it.
    pub fn warnings(&self) -> Vec<String> {
        self.doubts().iter().cloned().chain(self.slow_theory()).collect()
    }

    /// Those of [`Self::warnings`] that hold on any machine.
    pub(crate) fn doubts(&self) -> &[String] {
        self.doubts.get_or_init(|| self.find_doubts())
    }

    fn find_doubts(&self) -> Vec<String> {
        let mut warnings = self
            .each_phase(|_, simulation, phase| unreachable_targets(simulation, &simulation.phases[phase]));
        warnings.extend(self.each_phase(|_, simulation, phase| {
            unstable_rate(simulation, &simulation.phases[phase], self.replicas(), self.cpu)
        }));
        let (model, sweep) = (&self.experiment.model, &self.experiment.sweep);
        let is_swept = |table: &str| {
            sweep.paths().any(|path| path.key() == "noise" && path.to_string().starts_with(table))
        };
        let phases = model
            .phases
            .iter()
            .map(|phase| ("train".into(), phase.noise, phase.input_noise.and(phase.target_noise)));
        let tests = model.tests.iter().map(|(name, test)| {
            (format!("test.{name}"), test.noise, test.input_noise.and(test.target_noise))
        });
        for (table, ..) in phases.chain(tests).filter(|(table, noise, both): &(String, _, _)| {
            both.is_some() && (*noise > 0.0 || is_swept(table))
        }) {
            warnings.push(format!(
                "{table}.noise has no effect where `input_noise` and `target_noise` are both set"
            ));
        }
        warnings.dedup();
        warnings.extend(self.notes.clone());
        warnings.extend(self.missing_theories());
        let (record, last) = (
            &self.experiment.record,
            self.layouts.iter().filter_map(|(layout, _)| layout.shape().phase_ends.last()).max(),
        );
        if let Some(measure) =
            record.measures.iter().find(|measure| measure.is_of_tests() && model.tests.is_empty())
        {
            warnings.push(format!(
                "`{measure}` is measured only in tests, and there is none; add a [test.NAME] table"
            ));
        }
        for (index, (name, test)) in model.tests.iter().enumerate() {
            if test.candidates.is_some() && !record.measures.contains(&Measure::Nearest) {
                warnings.push(format!(
                    "test.{name}.candidates serve only `nearest`, which is not in `record.measures`"
                ));
            }
            if self.conditions.iter().any(|condition| feeds_back_other_levels(&condition.simulation, index)) {
                warnings.push(format!(
                    "test.{name}: its sweeps feed back outputs with another off value than the targets have; use \"threshold\" units for 0 and \"sign\" units for -1"
                ));
            }
        }
        let tests = model.tests.iter().map(|(name, test)| (format!("test.{name}"), test.every.as_ref()));
        for (table, cadence) in tests.chain([("record".into(), Some(&record.every))]) {
            if let Some(Cadence::Listed(epochs)) = cadence
                && let Some(epoch) = epochs.iter().find(|&epoch| Some(epoch) > last)
            {
                warnings.push(format!("{table}.every lists epoch {epoch}, but training ends before it"));
            }
        }
        warnings
    }

    /// Properties that are too low. `shares` has each condition's means of `censored` and `undecided`.
    pub(crate) fn analysis_warnings(&self, shares: &[(Property, f64)]) -> Vec<String> {
        let kinds = [
            (
                Property::Censored,
                "separated the whole set",
                "`critical_load` is too low; give the set more pairs",
            ),
            (Property::Undecided, "came within rounding of being separable", "they count as inseparable"),
        ];
        let warn = |(property, fact, result): (Property, &str, &str)| {
            let own = shares
                .iter()
                .filter(|&&(own, share)| own == property && share > 0.0)
                .map(|&(_, share)| share);
            let most = significant(100.0 * own.clone().reduce(f64::max)?, 3);
            let place = match self.conditions.len() {
                1 => String::new(),
                all => format!("in {} of {}, up to ", own.count(), count(all as u64, "condition")),
            };
            Some(format!("{place}{most}% of the units {fact} (`{property}`), so {result}"))
        };
        kinds.into_iter().filter_map(warn).collect()
    }

    /// Replicas that diverged, or used up their epochs. `outcomes` is `[condition][phase]`.
    pub(crate) fn outcome_warnings(&self, outcomes: &[Vec<OutcomeCounts>]) -> Vec<String> {
        let mut warnings = self.each_phase(|condition, simulation, index| {
            let (diverged, phase) = (
                outcomes[condition][index].count(|outcome| outcome.diverged && outcome.epochs_run > 0),
                &simulation.phases[index],
            );
            (diverged > 0).then(|| {
                let (lrate, fix) = (highest_rate(phase), divergence_fix(simulation, phase));
                format!("{} diverged at {lrate}, and are NaN from then on; {fix}", self.of_all(diverged))
            })
        });
        warnings.extend(self.capped_warnings(outcomes));
        warnings
    }

    /// Those of a report's warnings that are about capped replicas, for a caller that shows them in another way.
    pub fn capped_warnings(&self, outcomes: &[Vec<OutcomeCounts>]) -> Vec<String> {
        self.each_phase(|condition, simulation, index| {
            let Phase { ecrit, epochs, .. } = simulation.phases[index];
            let capped = self.capped(outcomes, condition, index).filter(|&capped| capped > 0)?;
            Some(unmet_criterion(&self.of_all(capped), epochs, ecrit))
        })
    }

    /// The number of replicas that used up a phase's epochs without meeting `ecrit`.
    ///
    /// `None` if the phase has no criterion, or `outcomes` lacks the condition.
    pub fn capped(&self, outcomes: &[Vec<OutcomeCounts>], condition: usize, phase: usize) -> Option<u64> {
        let counts = outcomes.get(condition)?.get(phase)?;
        (self.conditions[condition].simulation.phases[phase].ecrit > 0.0)
            .then(|| counts.count(|outcome| !outcome.reached_ecrit && !outcome.diverged))
    }

    fn of_all(&self, some: u64) -> String {
        format!("{} of {}", grouped(some), count(self.replicas(), "replica"))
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
                    (1, _) if self.experiment.sweep.is_empty() => String::new(),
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

fn feeds_back_other_levels(simulation: &Simulation, test: usize) -> bool {
    let (presentation, low) = (&simulation.tests[test].presentation, simulation.levels.low);
    let lowest = presentation.activation.range().0;
    presentation.readout.feeds_back() && lowest.is_finite() && (lowest < 0.0) != (low < 0.0)
}

pub(crate) fn divergence_fix(simulation: &Simulation, phase: &Phase) -> String {
    if !phase.learning.rule.corrects_errors() {
        "Hebbian weights grow without bound, so lower the learning rate `lrate` or `epochs`, or add `decay`"
            .into()
    } else if phase.learning.highest_lrate() <= simulation.safe_lrate(phase) {
        "this learning rate is stable, so the weights or patterns were already too large".into()
    } else {
        format!("a stable learning rate is {}", safe_rate(simulation, phase))
    }
}

pub(crate) fn unreachable_targets(simulation: &Simulation, phase: &Phase) -> Option<String> {
    let activation = phase.presentation.activation;
    let ((lowest, highest), (low, high)) =
        (simulation.set(&phase.presentation).target_range(), activation.range());
    let highest = highest * phase.presentation.target;
    let target = if lowest < low { lowest } else { highest };
    let other = if lowest < low && low == 0.0 { ", or \"sign\" or \"tanh\" units" } else { "" };
    (lowest < low || highest > high).then(|| {
        format!("{activation} units give outputs from {low} to {high}, and cannot reach a target of {}; use targets in that range{other}", significant(target, 4))
    })
}

fn highest_rate(phase: &Phase) -> String {
    let key = if phase.learning.absent_lrate > phase.learning.lrate { "absent_lrate" } else { "lrate" };
    format!("{key} = {}", significant(phase.learning.highest_lrate(), 6))
}

fn safe_rate(simulation: &Simulation, phase: &Phase) -> String {
    significant(simulation.safe_lrate(phase), 3)
}

pub(crate) fn unstable_rate(
    simulation: &Simulation,
    phase: &Phase,
    replicas: u64,
    cpu: Cpu,
) -> Option<String> {
    let applies = phase.learning.rule == Rule::Delta
        && phase.presentation.activation == Activation::Linear
        && phase.epochs > 0;
    applies.then(|| theory::exceeded_bound(simulation, phase, replicas, cpu))?.map(|bound| {
        let (lrate, bound) = (highest_rate(phase), significant(bound, 4));
        format!(
            "{lrate} is not below the stable bound of {bound}, so the error may grow; try {}",
            safe_rate(simulation, phase)
        )
    })
}

pub(crate) fn unmet_criterion(who: &str, epochs: u64, ecrit: f64) -> String {
    format!("{who} used up {} without meeting ecrit = {ecrit}", count(epochs, "epoch"))
}
