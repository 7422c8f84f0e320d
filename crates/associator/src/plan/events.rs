//! Checks the settings that go with events: their labels, their `target`, and what is recorded within an epoch.

use associator_core::model::Simulation;
use associator_core::records::{Layout, Quantity, RecordedArray};

use super::schema::unit_labels;
use crate::error::{bad_input, refuse};
use crate::experiment::{ModelSettings, Rate};
use crate::limits;
use crate::wording::{count, excerpt, suggestion};
use crate::{Experiment, Result};

fn has_events(simulation: &Simulation) -> bool {
    simulation.sets.iter().any(|set| set.pooled().events().is_some())
}

pub(super) fn check(experiment: &Experiment, model: &ModelSettings, simulation: &Simulation) -> Result<()> {
    let is_centred = simulation.sets.iter().any(|set| !set.target_means().is_empty());
    for (number, (settings, phase)) in (1..).zip(model.phases.iter().zip(&simulation.phases)) {
        let is_on_events = simulation.set(&phase.presentation).pooled().events().is_some();
        if is_on_events && !matches!(settings.lrate, Rate::Fixed(_)) && phase.solution.is_none() {
            refuse!("train.{number}.lrate: a phase on events needs a number, such as `lrate = 0.01`");
        }
        if phase.presentation.target != 1.0 && is_centred {
            refuse!(
                "train.{number}.target: centred targets cannot be scaled; remove it, or `center` only the inputs"
            );
        }
        if simulation.set(&phase.presentation).is_uneven() && experiment.record.every_events.is_some() {
            refuse!(
                "record.every_events: the replicas differ in their trials, so they have no intervals in common; use `record.trials`"
            );
        }
        if phase.ecrit > 0.0 && experiment.record.every_events.is_some() {
            refuse!(
                "train.{number}.ecrit judges whole epochs, and `record.every_events` divides them; remove one of the two"
            );
        }
    }
    if (has_events(simulation) || simulation.interval.is_some())
        && simulation.training_trials() > limits::TRIALS
    {
        refuse!("the run has more than {:e} trials, the limit; lower `train.epochs`", limits::TRIALS);
    }
    if has_events(simulation) && !simulation.network.self_connections {
        refuse!(
            "network.self_connections: the cues and outcomes of events are different units, so it has no meaning; remove it"
        );
    }
    let mut tests = model.tests.iter().zip(&simulation.tests).filter(|_| has_events(simulation));
    if let Some(((name, _), _)) = tests.find(|(_, test)| test.presentation.readout.feeds_back()) {
        refuse!("test.{name}: the outcomes of events cannot become their cues; remove `steps` and `update`");
    }
    Ok(())
}

/// The output and input of each traced weight. Units without labels go by their numbers from 0.
pub(super) fn traces(experiment: &Experiment, simulation: &Simulation) -> Result<Vec<(usize, usize)>> {
    let labels = simulation.sets.iter().find_map(|set| set.labels()).unwrap_or_default();
    let nouns = if has_events(simulation) { ["cue", "outcome"] } else { ["input", "output"] };
    let unit = |side: usize, label: &String| {
        let (labels, noun, units) =
            (labels[side], nouns[side], [simulation.network.inputs, simulation.network.outputs][side]);
        let number = label.parse().ok().filter(|&unit| labels.is_empty() && unit < units);
        labels.iter().position(|known| known == label).or(number).ok_or_else(|| {
            let hint = match labels {
                [] => format!("the net has {} without labels, numbered from 0", count(units as u64, noun)),
                _ => suggestion(label, labels.iter().map(String::as_str)),
            };
            bad_input!("record.traces: no {noun} is called `{}`; {hint}", excerpt(label))
        })
    };
    experiment
        .record
        .traces
        .iter()
        .flatten()
        .map(|[cue, outcome]| unit(0, cue).and_then(|input| Ok((unit(1, outcome)?, input))))
        .collect()
}

/// Weights and outputs mean nothing without their labels, and a result has one list of them.
pub(super) fn check_labels(simulations: &[Simulation], layouts: &[Layout]) -> Result<()> {
    let is_by_unit = |variable: &RecordedArray| {
        matches!(variable.quantity, Quantity::Weights | Quantity::Activation | Quantity::TrialActivation)
    };
    if simulations.iter().any(has_events)
        && layouts.iter().flat_map(Layout::variables).any(is_by_unit)
        && [0, 1].iter().any(|&side| unit_labels(simulations, side).is_none())
    {
        refuse!(
            "the sweep's conditions differ in their labels or in the order of them, so their weights and outputs cannot share a result; set `record.weights = \"none\"`, no `record.trials` and no test's `detail` to \"unit\", or run them apart"
        );
    }
    Ok(())
}
