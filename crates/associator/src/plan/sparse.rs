//! The settings that only events take, and those that they do not.

use associator_core::model::Simulation;
use associator_core::records::{Layout, Quantity, RecordedArray};

use super::schema::unit_labels;
use crate::error::{bad_input, refuse};
use crate::experiment::{ModelSettings, Rate};
use crate::limits;
use crate::wording::{excerpt, suggestion};
use crate::{Experiment, Result};

pub(super) fn check(experiment: &Experiment, model: &ModelSettings, simulation: &Simulation) -> Result<()> {
    let record = &experiment.record;
    if !simulation.is_sparse() {
        let given = [
            ("train.target", model.phases.iter().any(|phase| phase.target.is_some())),
            ("record.every_events", record.every_events.is_some()),
            ("record.traces", record.traces.is_some()),
        ];
        return given
            .iter()
            .find(|(_, is_given)| *is_given)
            .map_or(Ok(()), |(key, _)| Err(bad_input!("{key} applies only to sets of `events`; remove it")));
    }
    if !simulation.network.self_connections {
        refuse!(
            "network.self_connections: the cues and outcomes of events are different units, so it has no meaning; remove it"
        );
    }
    for (number, (settings, phase)) in (1..).zip(model.phases.iter().zip(&simulation.phases)) {
        if !matches!(settings.lrate, Rate::Fixed(_)) && phase.solution.is_none() {
            refuse!("train.{number}.lrate: a phase on events needs a number, such as `lrate = 0.01`");
        }
        if phase.presentation.noise.bound() > 0.0 {
            refuse!("train.{number}: events take no noise, which would make every cue present; remove it");
        }
        if phase.ecrit > 0.0 && record.every_events.is_some() {
            refuse!(
                "train.{number}.ecrit judges whole epochs, and `record.every_events` divides them; remove one of the two"
            );
        }
    }
    if simulation.training_trials() > limits::TRIALS {
        refuse!("the run has more than {:e} trials, the limit; lower `train.epochs`", limits::TRIALS);
    }
    for ((name, _), test) in model.tests.iter().zip(&simulation.tests) {
        if test.presentation.readout.feeds_back() {
            refuse!(
                "test.{name}: the outcomes of events cannot become their cues; remove `steps` and `update`"
            );
        }
        if test.presentation.noise.bound() > 0.0 || test.damage.is_any() {
            refuse!("test.{name}: a test on events takes no noise or damage; remove it");
        }
    }
    Ok(())
}

/// The output and input of each traced weight.
pub(super) fn traces(experiment: &Experiment, simulation: &Simulation) -> Result<Vec<(usize, usize)>> {
    let labels = simulation.sets[0].labels().unwrap_or_default();
    let unit = |side: usize, label: &String| {
        labels[side].iter().position(|known| known == label).ok_or_else(|| {
            let hint = suggestion(label, labels[side].iter().map(String::as_str));
            bad_input!(
                "record.traces: no {} is called `{}`; {hint}",
                ["cue", "outcome"][side],
                excerpt(label)
            )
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
    let is_by_unit =
        |variable: &RecordedArray| matches!(variable.quantity, Quantity::Weights | Quantity::Activation);
    if simulations.iter().any(Simulation::is_sparse)
        && layouts.iter().flat_map(Layout::variables).any(is_by_unit)
        && [0, 1].iter().any(|&side| unit_labels(simulations, side).is_none())
    {
        refuse!(
            "the sweep's conditions differ in their labels or in the order of them, so their weights and outputs cannot share a result; set `record.weights = \"none\"` and no test's `detail` to \"unit\", or run them apart"
        );
    }
    Ok(())
}
