//! Turns one condition's settings into a simulation, and the shape of its records.

use std::sync::Arc;

use associator_core::analysis::{Analysis, Property};
use associator_core::measure::Measure;
use associator_core::model::{Activation, Damage, Noise, Phase, Presentation, Simulation, Test};
use associator_core::patterns::PatternSet;
use associator_core::random::Key;
use associator_core::records::{Cadence, Shape, TestShape};

use super::sets::Library;
use super::values::moved_label;
use crate::Result;
use crate::error::refuse;
use crate::experiment::named_set;
use crate::experiment::{Experiment, ModelSettings, NetworkSettings, PhaseSettings, Rate, TestSettings};
use crate::formats::Sources;
use crate::machine::check_memory;
use crate::wording::excerpt;

/// The sets that a condition uses, in order of first use.
struct UsedSets<'a> {
    model: &'a ModelSettings,
    all: Vec<Arc<PatternSet>>,
    used: Vec<usize>,
}

impl UsedSets<'_> {
    /// The place in [`Simulation::sets`] of the set that a `patterns` key names.
    fn place(&mut self, name: Option<&str>) -> Result<usize> {
        let sets = &self.model.sets;
        let index = named_set(self.model, name)?;
        let shape = |index: usize| (self.all[index].inputs(), self.all[index].outputs());
        let first = *self.used.first().unwrap_or(&index);
        if self.all[index].events().is_some() != self.all[first].events().is_some() {
            refuse!(
                "only one of the sets `{}` and `{}` is events; a net takes events in all phases and tests, or in none",
                sets[index].0,
                sets[first].0
            );
        }
        if shape(index) != shape(first) {
            let describe = |index: usize| {
                format!("`{}` has {} inputs and {} outputs", sets[index].0, shape(index).0, shape(index).1)
            };
            refuse!("the set {}, but {}; one network needs one size", describe(index), describe(first));
        }
        for &other in self.used.iter().filter(|&&other| other != index) {
            if let Some(label) = self.all[index]
                .labels()
                .zip(self.all[other].labels())
                .and_then(|(own, others)| moved_label(own, others))
            {
                refuse!(
                    "the sets `{}` and `{}` have the unit `{}` in different places; give their columns one order",
                    sets[index].0,
                    sets[other].0,
                    excerpt(label)
                );
            }
        }
        Ok(self.used.iter().position(|&used| used == index).unwrap_or_else(|| {
            self.used.push(index);
            self.used.len() - 1
        }))
    }
}

macro_rules! noise {
    ($settings:expr) => {
        Noise {
            kind: $settings.noise_kind,
            input: $settings.input_noise.unwrap_or($settings.noise),
            target: $settings.target_noise.unwrap_or($settings.noise),
        }
    };
}

/// The phase numbered `index`, from 0, on the set at `set`, which has this many `inputs`.
pub(crate) fn phase(
    settings: &PhaseSettings,
    index: usize,
    network: &NetworkSettings,
    set: usize,
    inputs: usize,
) -> Phase {
    let PhaseSettings { rule, lrate, epochs, order, ecrit, .. } = *settings;
    let lrate = match lrate {
        Rate::Fixed(lrate) => lrate,
        Rate::OverInputs(factor) => factor / inputs as f64,
    };
    let presentation = Presentation {
        set,
        noise: noise!(settings),
        activation: network.activation,
        temp: network.temp,
        target: settings.target.unwrap_or(1.0),
    };
    Phase {
        key: Key::phase(index),
        presentation,
        rule,
        lrate,
        absent_lrate: settings.absent_lrate.unwrap_or(lrate),
        epochs,
        order,
        ecrit,
    }
}

pub(crate) fn test(
    settings: &TestSettings,
    key: Key,
    network: &NetworkSettings,
    set: usize,
    target: f64,
) -> Test {
    let TestSettings { lesion_weights, lesion_inputs, weight_noise, .. } = *settings;
    let (activation, temp) =
        (settings.activation.unwrap_or(network.activation), settings.temp.unwrap_or(network.temp));
    Test {
        key,
        damage: Damage { lesion_weights, lesion_inputs, weight_noise },
        presentation: Presentation { set, noise: noise!(settings), activation, temp, target },
    }
}

pub(super) fn simulation(
    experiment: &Experiment,
    model: &ModelSettings,
    library: &mut Library,
) -> Result<Simulation> {
    // A set that nothing uses is checked all the same.
    let all = (0..model.sets.len()).map(|index| library.set(model, index)).collect::<Result<_>>()?;
    let mut sets = UsedSets { model, all, used: Vec::new() };

    let mut phases = Vec::with_capacity(model.phases.len());
    for (index, settings) in model.phases.iter().enumerate() {
        let set = sets
            .place(settings.patterns.as_deref())
            .map_err(|error| error.at(format_args!("train.{}.patterns", index + 1)))?;
        phases.push(phase(settings, index, &model.network, set, sets.all[sets.used[set]].inputs()));
    }

    let mut tests = Vec::with_capacity(model.tests.len());
    for (name, settings) in &model.tests {
        let set = sets
            .place(settings.patterns.as_deref())
            .map_err(|error| error.at(format_args!("test.{name}.patterns")))?;
        tests.push(test(settings, Key::test(name), &model.network, set, phases[0].presentation.target));
    }

    let mut analysis = None;
    if let Some(settings) = experiment.analysis.as_ref().filter(|settings| !settings.compute.is_empty()) {
        let set = &sets.all[named_set(model, settings.patterns.as_deref())
            .map_err(|error| error.at("analysis.patterns"))?];
        analysis = Some(Analysis::new(set.clone(), model.network.activation.cut(set)));
    }

    let sets: Vec<_> = sets.used.iter().map(|&index| sets.all[index].clone()).collect();
    let (network, wiring) = library.wirings.network(&model.network, &sets)?;
    let mut simulation = Simulation {
        seed: experiment.run.seed.0,
        precision: experiment.run.precision,
        network,
        wiring,
        sets,
        phases,
        tests,
        analysis,
        lap: experiment.record.every_events.map(|events| events as usize),
        traces: Vec::new(),
        weight_unit: 1.0,
    };
    super::sparse::check(experiment, model, &simulation)?;
    simulation.traces = super::sparse::traces(experiment, &simulation)?;
    simulation.weight_unit =
        simulation.counting_rate().filter(|_| simulation.starts_at_zero()).unwrap_or(1.0);
    Ok(simulation)
}

/// The weights' part of the shape depends on every condition, and is left for the caller.
pub(super) fn shape(experiment: &Experiment, model: &ModelSettings, simulation: &Simulation) -> Shape {
    let test = |((_, settings), test): (&(String, TestSettings), &Test)| TestShape {
        cadence: settings.every.unwrap_or(Cadence::PhaseEnds),
        detail: settings.detail,
        patterns: simulation.set(&test.presentation).count(),
    };
    let ends = simulation.phases.iter().scan(0, |epoch, phase| {
        *epoch += phase.epochs * simulation.laps(phase);
        Some(*epoch)
    });
    let record = &experiment.record;
    let measures: Vec<Measure> =
        record.measures.iter().copied().filter(|&measure| measure != Measure::WeightDistance).collect();
    let mut properties = experiment.analysis.as_ref().map_or(Vec::new(), |settings| settings.compute.clone());
    // A share of separable units is only as good as the share left open is small.
    if properties.iter().any(|property| matches!(property, Property::Separable | Property::Undecided)) {
        properties.retain(|property| !matches!(property, Property::Separable | Property::Undecided));
        properties.extend([Property::Separable, Property::Undecided]);
    }
    Shape {
        inputs: simulation.network.inputs,
        outputs: simulation.network.outputs,
        bias: simulation.network.bias,
        phase_ends: ends.collect(),
        laps: record.every_events.map(|events| {
            (
                events,
                simulation
                    .phases
                    .iter()
                    .map(|phase| simulation.set(&phase.presentation).trials() as u64)
                    .collect(),
            )
        }),
        traces: (!simulation.traces.is_empty()).then_some((simulation.traces.len(), record.every)),
        weight_distance: measures.len() < record.measures.len() && !simulation.tests.is_empty(),
        train: (record.train && !measures.is_empty()).then_some(record.every),
        measures,
        properties,
        tests: model.tests.iter().zip(&simulation.tests).map(test).collect(),
        weights: None,
        summarise_weights: false,
    }
}

/// An experiment without a sweep, with no thought of what a run would record. Also gives the files that it read.
pub(crate) fn simulation_of(experiment: &Experiment) -> Result<(Simulation, Sources)> {
    let mut library = Library::new(experiment);
    let simulation = simulation(experiment, &experiment.model, &mut library)?;
    let values = |set: &Arc<PatternSet>| set.count() as f64 * (set.inputs() + set.outputs()) as f64;
    check_memory(
        16.0 * (simulation.network.size() as f64 + simulation.sets.iter().map(values).sum::<f64>()),
        "use fewer `inputs`, `outputs` or patterns",
    )?;
    Ok((simulation, library.finish().sources))
}

/// The network's activation and every set, in the first condition.
pub(crate) fn sets_of(experiment: &Experiment) -> Result<(Activation, Vec<Arc<PatternSet>>)> {
    let (mut library, mut model) = (Library::new(experiment), experiment.model.clone());
    experiment.sweep.apply(0, &mut model)?;
    Ok((
        model.network.activation,
        (0..model.sets.len()).map(|index| library.set(&model, index)).collect::<Result<_>>()?,
    ))
}
