//! Turns one condition's settings into a simulation, and the shape of its records.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use associator_core::model::Connectivity;
use associator_core::model::Measure;
use associator_core::model::{Analysis, Property};
use associator_core::model::{Precision, Rounding, Simulation, Test};
use associator_core::patterns::{Levels, PatternSet};
use associator_core::random::Key;
use associator_core::records::{Cadence, Shape, TestShape};

use super::sets::Library;
use super::units::Usage;
use super::{combinations, passes};
use crate::Result;
use crate::error::refuse;
use crate::experiment::named_set;
use crate::experiment::{Experiment, ModelSettings, PhaseSettings, TestSettings};
use crate::formats::Sources;
use crate::system::check_memory;

/// Refuses sets that one net cannot take. `used` has their places in the experiment.
fn check_fit(model: &ModelSettings, all: &[Arc<PatternSet>], used: &[usize]) -> Result<()> {
    let (sets, first) = (&model.sets, used[0]);
    let shape = |index: usize| (all[index].inputs(), all[index].outputs());
    for &index in used {
        if shape(index) != shape(first) {
            let describe = |index: usize| {
                format!("`{}` has {} inputs and {} outputs", sets[index].0, shape(index).0, shape(index).1)
            };
            refuse!("the set {}, but {}; one network needs one size", describe(index), describe(first));
        }
    }
    Ok(())
}

pub(super) fn simulation(
    experiment: &Experiment,
    model: &ModelSettings,
    library: &mut Library,
) -> Result<Simulation> {
    let wanted = experiment.analysis.as_ref().filter(|settings| !settings.compute.is_empty());
    let analysed = wanted.map(|settings| named_set(model, settings.patterns.as_deref())).transpose();
    let analysed = analysed.map_err(|error| error.at("analysis.patterns"))?;
    let (simulation, mut analyses) = resolve(experiment, model, library, analysed)?;
    let analysis = analyses.pop();
    if let Some(set) = analysis
        .as_ref()
        .map(Analysis::set)
        .filter(|set| simulation.mask().is_some() && !simulation.network.fits(set))
    {
        refuse!(
            "analysis.patterns: the set has {} inputs and {} outputs, but the net has {} and {}",
            set.inputs(),
            set.outputs(),
            simulation.network.inputs,
            simulation.network.outputs
        );
    }
    let simulation = Simulation { analysis, ..simulation };
    combinations::check(experiment, &simulation)?;
    Ok(simulation)
}

/// The simulation without its analysis, and an analysis of each of the sets numbered `analysed`.
fn resolve(
    experiment: &Experiment,
    model: &ModelSettings,
    library: &mut Library,
    analysed: impl IntoIterator<Item = usize>,
) -> Result<(Simulation, Vec<Analysis>)> {
    // A set that nothing uses is checked all the same.
    let usage = Usage::of(model)?;
    let (all, units) = library.sets(model, &usage)?;
    // A set is trained on once for each number of `trials` that phases draw from it.
    let phase_sets =
        model.phases.iter().map(|phase| Ok((named_set(model, phase.patterns.as_deref())?, phase.trials)));
    let (phase_sets, mut training) = (phase_sets.collect::<Result<Vec<_>>>()?, Vec::new());
    for set in &phase_sets {
        training.extend((!training.contains(set)).then_some(*set));
    }
    let mut used =
        Vec::from_iter(training.iter().map(|&(index, _)| index).chain(usage.tested.iter().copied()));
    let trained = training.len();
    check_fit(model, &all, &used)?;
    let place = |name: &Option<String>| {
        let index = named_set(model, name.as_deref()).ok();
        used.iter().position(|&used| Some(used) == index).expect("the usage lists every set that is named")
    };

    let mut shown = training
        .iter()
        .map(|&(index, trials)| library.for_training(&all[index], trials))
        .collect::<Result<Vec<_>>>()?;
    shown.extend(usage.tested.iter().map(|&index| all[index].clone()));
    let mut layer = Cow::Borrowed(&model.network);
    if shown[..trained].iter().any(|set| set.is_autoassociative()) {
        // A unit that is given its own target can copy it, which hides what the others have stored.
        layer.to_mut().self_connections.get_or_insert(false);
    }
    let (network, connectivity) = library.connectivities.network(&layer, (&shown, trained), &units)?;
    let labels = shown.iter().find_map(|set| set.labels()).map_or(&[][..], |[inputs, _]| inputs);
    let phase = |(index, settings): (usize, &PhaseSettings)| {
        let set =
            training.iter().position(|set| *set == phase_sets[index]).expect("every phase's set is listed");
        passes::check_frequencies(settings, &shown[set])
            .and_then(|()| passes::phase(settings, index, set, (&model.network, &network), labels))
            .map_err(|error| error.in_table(format_args!("train.{}", index + 1)))
    };
    let phases: Vec<_> = model.phases.iter().enumerate().map(phase).collect::<Result<_>>()?;
    let levels = usage
        .trained
        .iter()
        .fold(Levels::default(), |levels, &index| levels.then(all[index].source_levels()));
    let (mut tests, mut groupings) = (Vec::new(), Vec::new());
    for (index, (name, settings)) in model.tests.iter().enumerate() {
        let set = place(&settings.patterns);
        let targets = (phases[0].presentation.target, levels);
        let test = passes::test(settings, Key::test(name), (&model.network, &network), set, targets);
        let test = test.map_err(|error| error.in_table(format_args!("test.{name}")))?;
        tests.push(Test {
            candidates: settings.candidates.is_some().then(|| place(&settings.candidates)),
            ..test
        });
        let grouping =
            settings.by.as_ref().map(|column| library.groupings.of(index, &all[used[set]], column));
        groupings.push(grouping.transpose().map_err(|error| error.at(format_args!("test.{name}.by")))?);
    }

    let mut sets = shown;
    // A test is centred on the means of the set that is being trained.
    let centrings = if sets.iter().any(|set| set.is_centred()) { trained } else { 1 };
    let own_sets: Vec<usize> = tests.iter().map(|test| used[test.presentation.set]).collect();
    let mut recentred_tests = vec![tests; centrings];
    for (training_set, tests) in recentred_tests.iter_mut().enumerate() {
        for (test, &index) in tests.iter_mut().zip(&own_sets) {
            let set = library.for_testing(&all[index], model.sets[index].1.center, &sets[training_set]);
            let presentation = &mut test.presentation;
            presentation.training_set = training_set;
            if training_set == 0 && presentation.set >= trained {
                sets[presentation.set] = set;
            } else if let Some(place) = sets.iter().position(|other| Arc::ptr_eq(other, &set)) {
                presentation.set = place;
            } else {
                presentation.set = sets.len();
                sets.push(set);
                used.push(index);
            }
        }
    }
    let tests = recentred_tests.remove(0);

    // A set that the net is not shown keeps its own centring, and its own meaning of on and off.
    let judged = |index: usize| {
        let own: &Arc<PatternSet> = &all[index];
        let shown = used.iter().position(|&used| used == index).map(|place| (sets[place].clone(), levels));
        let (set, levels) = shown.unwrap_or_else(|| (own.clone(), own.source_levels()));
        let (name, settings) = &model.sets[index];
        Ok(Analysis::new(
            library.replica_sets.of(&set, name, settings)?,
            levels.cut(model.network.activation),
        ))
    };
    let analyses = analysed.into_iter().map(judged).collect::<Result<_>>()?;
    for (set, &index) in sets.iter_mut().zip(&used) {
        *set = library.replica_sets.of(set, &model.sets[index].0, &model.sets[index].1)?;
    }

    let starting_rounding = connectivity
        .as_ref()
        .map_or(Rounding::of_weights(network.init, network.init > 0.0), |connectivity| {
            library.connectivities.rounding(connectivity)
        });
    let mut simulation = Simulation {
        seed: experiment.run.seed.0,
        precision: Precision::F64,
        network,
        connectivity,
        sets,
        phases,
        tests,
        recentred_tests,
        groupings,
        analysis: None,
        interval: experiment.record.every_events.map(|events| events as usize),
        traces: Vec::new(),
        weight_scale: 1.0,
        starting_rounding: passes::clipped(starting_rounding, &network),
        levels,
    };
    if simulation.groupings.iter().any(Option::is_some)
        && !experiment.record.measures.iter().any(|measure| measure.is_per_pattern())
    {
        refuse!(
            "record.measures: a test's `by` needs a measure that each pattern has, such as `tss` or `accuracy`"
        );
    }
    super::events::check(experiment, model, &simulation)?;
    simulation.traces = super::events::traces(experiment, &simulation)?;
    if simulation.connectivity.as_deref().map_or(network.init == 0.0, Connectivity::starts_at_zero) {
        simulation.weight_scale = simulation.counting_scale().unwrap_or(1.0);
    }
    simulation.precision = experiment.run.precision.0.unwrap_or_else(|| simulation.safe_precision());
    let is_inexact = |set: &Arc<PatternSet>| set.count() > 1 << f32::MANTISSA_DIGITS;
    if experiment.record.trials
        && simulation.precision == Precision::F32
        && simulation.trained_sets().iter().any(is_inexact)
    {
        refuse!("record.trials: f32 cannot hold the numbers of so many pairs; set `precision = \"f64\"`");
    }
    check_accuracy(experiment, &simulation, |place| &model.sets[used[place]].0)?;
    Ok((simulation, analyses))
}

/// `accuracy` asks which units should be on, so every set that it is measured on must have two-valued targets.
fn check_accuracy<'a>(
    experiment: &Experiment,
    simulation: &Simulation,
    name: impl Fn(usize) -> &'a String,
) -> Result<()> {
    let record = &experiment.record;
    let phases = simulation.phases.iter().filter(|_| record.train).map(|phase| phase.presentation.set);
    let mut measured = phases.chain(simulation.tests.iter().map(|test| test.presentation.set));
    if record.measures.contains(&Measure::Accuracy)
        && let Some(place) = measured.find(|&place| simulation.sets[place].target_levels().graded)
    {
        refuse!(
            "record.measures: `accuracy` needs targets that are either on or off, and those of the set `{}` take more than two values; measure `vcor` or `mse` instead",
            name(place)
        );
    }
    Ok(())
}

/// The weights' part of the shape depends on every condition, and is left for the caller.
pub(super) fn shape(experiment: &Experiment, model: &ModelSettings, simulation: &Simulation) -> Shape {
    let test = |(index, (_, settings)): (usize, &(String, TestSettings))| TestShape {
        cadence: settings.every.clone().unwrap_or(Cadence::PhaseEnds),
        detail: settings.detail,
        patterns: simulation.set(&simulation.tests[index].presentation).count(),
        groups: simulation.grouping(index).map_or(0, |grouping| grouping.values.len()),
    };
    let ends = simulation.phases.iter().scan(0, |epoch, phase| {
        *epoch += phase.epochs * simulation.intervals(phase);
        Some(*epoch)
    });
    let record = &experiment.record;
    let those = |test: fn(&Measure) -> bool| Vec::from_iter(record.measures.iter().copied().filter(test));
    let (weight_measures, measures) = (those(|own| own.is_of_weights()), those(|own| !own.is_of_tests()));
    let mut properties = experiment.analysis.as_ref().map_or(Vec::new(), |settings| settings.compute.clone());
    // The first of each of these is only as good as the second is small.
    for both in [[Property::Separable, Property::Undecided], [Property::CriticalLoad, Property::Censored]] {
        if properties.iter().any(|property| both.contains(property)) {
            properties.retain(|property| !both.contains(property));
            properties.extend(both);
        }
    }
    if properties.contains(&Property::CriticalLoad) && !properties.contains(&Property::Undecided) {
        properties.push(Property::Undecided);
    }
    Shape {
        inputs: simulation.network.inputs,
        outputs: simulation.network.outputs,
        bias: simulation.network.bias,
        phase_ends: ends.collect(),
        intervals: record.every_events.map(|events| {
            (
                events,
                simulation
                    .phases
                    .iter()
                    .map(|phase| simulation.set(&phase.presentation).trials() as u64)
                    .collect(),
            )
        }),
        traces: (!simulation.traces.is_empty()).then(|| (simulation.traces.len(), record.every.clone())),
        trials: if record.trials { simulation.training_trials() as usize } else { 0 },
        weight_measures: if simulation.tests.is_empty() { Vec::new() } else { weight_measures },
        nearest: record.measures.contains(&Measure::Nearest),
        train: (record.train && !measures.is_empty()).then(|| record.every.clone()),
        measures,
        properties,
        tests: model.tests.iter().enumerate().map(test).collect(),
        weights: None,
        summarise_weights: false,
    }
}

/// Replica 0 of an experiment without a sweep, with no thought of what a run would record. Also gives the files that it read.
pub(crate) fn simulation_of(experiment: &Experiment) -> Result<(Simulation, Sources)> {
    let mut library = Library::new(experiment);
    let simulation = simulation(experiment, &experiment.model, &mut library)?.of_replica(0);
    let values = |set: &Arc<PatternSet>| set.count() as f64 * (set.inputs() + set.outputs()) as f64;
    check_memory(
        16.0 * (simulation.network.size() as f64 + simulation.sets.iter().map(values).sum::<f64>()),
        "use fewer `inputs`, `outputs` or patterns",
    )?;
    Ok((simulation, library.finish().sources))
}

/// The first condition, and every set as its `[analysis]` would take it.
pub(crate) fn analyses_of(experiment: &Experiment) -> Result<(Simulation, Vec<Analysis>)> {
    resolve(
        experiment,
        &experiment.model_in(0)?,
        &mut Library::new(experiment),
        0..experiment.model.sets.len(),
    )
}

/// The cues and outcomes that any of the named conditions is trained on, if they differ in their events. With all of
/// them in each condition's net, the conditions can share a result.
pub(super) fn common_labels(experiment: &Experiment) -> [Vec<String>; 2] {
    let (sweep, mut library, mut all) = (&experiment.sweep, Library::new(experiment), Vec::new());
    let has_events =
        experiment.model.sets.iter().any(|(_, set)| set.events.is_some()) || sweep.varies("events");
    for named in 0..if has_events && sweep.named.len() > 1 { sweep.named.len() } else { 0 } {
        let mut labels = || -> Result<_> {
            let model = experiment.model_in(named * sweep.grid_size())?;
            let usage = Usage::of(&model)?;
            let (sets, _) = library.sets(&model, &usage)?;
            let events = usage.trained.iter().map(|&index| &sets[index]).find(|set| set.events().is_some());
            Ok(events.and_then(|set| set.labels()).map(|labels| labels.map(<[String]>::to_vec)))
        };
        // Any fault is reported when the condition itself is planned.
        all.extend(labels().ok().flatten());
    }
    if all.iter().all(|labels| *labels == all[0]) {
        return Default::default();
    }
    [0, 1].map(|side| {
        let mut seen = HashSet::new();
        all.iter().flat_map(|labels| &labels[side]).filter(|label| seen.insert(*label)).cloned().collect()
    })
}
