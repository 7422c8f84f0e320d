//! The expected errors, outputs and weights of linear units that learn one shared set after another.

use super::NoClosedForm;
use super::epochs::{self, Epoch, MOST_PERMUTED};
use super::moments::{Expected, WeightMoments};
use crate::analysis::Pairs;
use crate::control::{Cancelled, Progress};
use crate::model::Measure;
use crate::model::{Activation, Order, Presentation, Readout, Requirement, Rule, Simulation};
use crate::records::{Group, Layout, Quantity, RecordedArray};
use crate::simd::{Cpu, Real};

fn require(holds: bool, otherwise: NoClosedForm) -> Result<(), NoClosedForm> {
    holds.then_some(()).ok_or(otherwise)
}

fn allows(requirement: Requirement) -> bool {
    use Requirement::{
        Decay, FallingRate, FastDecay, InputNoise, Pairs, SeveralSets, StartingWeights, TargetNoise,
    };
    matches!(
        requirement,
        Requirement::Rule(Rule::Delta | Rule::Hebb)
            | Pairs
            | Requirement::SparseCodes
            | SeveralSets
            | InputNoise
            | TargetNoise
            | StartingWeights
            | Decay
            | FastDecay
            | FallingRate
    )
}

pub(super) fn covers(simulation: &Simulation, variable: &RecordedArray) -> Result<(), NoClosedForm> {
    let is_linear = |presentation: &Presentation| {
        require(presentation.activation == Activation::Linear, NoClosedForm::Activation)
    };
    let is_shared = |presentation: &Presentation| {
        require(simulation.set(presentation).is_shared(), NoClosedForm::OwnPatterns)
    };

    match variable.quantity {
        Quantity::Measure(measure) | Quantity::PatternMeasure(measure) | Quantity::GroupMeasure(measure) => {
            require(matches!(measure, Measure::Tss | Measure::Mse | Measure::Ndp), NoClosedForm::Measure)?;
        }
        Quantity::Activation | Quantity::Weights | Quantity::Bias => {}
        Quantity::Property(_) | Quantity::Trace | Quantity::TrialActivation | Quantity::TrialPattern => {
            return Err(NoClosedForm::Measure);
        }
    }
    require(
        simulation.connectivity.as_ref().is_none_or(|connectivity| connectivity.is_shared()),
        NoClosedForm::Connectivity,
    )?;
    simulation.requirements().unmet(allows).map_or(Ok(()), |unmet| Err(NoClosedForm::Setting(unmet)))?;
    for phase in simulation.phases.iter().filter(|phase| phase.epochs > 0) {
        // Hebbian weights do not depend on the outputs.
        if phase.learning.rule.uses_outputs() || variable.group == Group::Train {
            is_linear(&phase.presentation)?;
        }
        is_shared(&phase.presentation)?;

        require(
            phase.order != Order::Permuted || simulation.set(&phase.presentation).trials() <= MOST_PERMUTED,
            NoClosedForm::LongPermutation,
        )?;
    }
    let Group::Test(test) = variable.group else { return Ok(()) };
    require(simulation.tests[test].presentation.readout == Readout::PLAIN, NoClosedForm::Readout)?;
    require(
        simulation.tests[test].presentation.threshold == 0.0,
        NoClosedForm::Setting(Requirement::Threshold),
    )?;
    is_linear(&simulation.tests[test].presentation).and(is_shared(&simulation.tests[test].presentation))
}

fn covered<'a>(simulation: &Simulation, layout: &'a Layout) -> Vec<&'a RecordedArray> {
    layout.variables().iter().filter(|variable| covers(simulation, variable).is_ok()).collect()
}

pub(super) fn memory(simulation: &Simulation, layout: &Layout) -> f64 {
    if covered(simulation, layout).is_empty() {
        return 0.0;
    }
    let (fan_in, outputs) = (simulation.network.fan_in() as f64, simulation.network.outputs as f64);
    let states = simulation
        .phases
        .iter()
        .map(|phase| epochs::states(phase.order, simulation.set(&phase.presentation).trials()));
    let pairs: f64 = simulation.sets.iter().map(|set| 2.0 * set.count() as f64).sum();
    8.0 * (fan_in + outputs) * (fan_in * states.fold(0.0, f64::max) + pairs)
}

pub(super) fn work(simulation: &Simulation, layout: &Layout) -> f64 {
    let variables = covered(simulation, layout);
    if variables.is_empty() {
        return 0.0;
    }
    let mut steps: f64 = (simulation.phases.iter())
        .map(|phase| {
            phase.epochs as f64 * epochs::steps(phase.order, simulation.set(&phase.presentation).trials())
        })
        .sum();
    for (index, test) in simulation.tests.iter().enumerate() {
        if variables.iter().any(|variable| variable.group == Group::Test(index)) {
            steps += 0.3
                * layout.epochs(Group::Test(index)).len() as f64
                * simulation.set(&test.presentation).count() as f64;
        }
    }
    let fan_in = simulation.network.fan_in() as f64;
    steps * (800.0 + 0.6 * fan_in * (fan_in + simulation.network.outputs as f64))
}

pub(super) fn predict(
    simulation: &Simulation,
    layout: &Layout,
    cpu: Cpu,
    points: &mut [f64],
    progress: &mut Progress,
) -> Result<(), Cancelled> {
    let variables = covered(simulation, layout);
    if variables.is_empty() {
        return Ok(());
    }
    let sets = simulation
        .sets
        .iter()
        .map(|set| Pairs::draw(cpu, set, simulation.seed, 0, simulation.network.bias))
        .collect();
    let prediction = Prediction { simulation, layout, variables, sets };
    let (mut moments, mut number) = (WeightMoments::starting(&simulation.network), 0);
    if let Some(connectivity) = &simulation.connectivity {
        moments.wire(connectivity);
    }
    prediction.record((0, 0), &moments, (Expected::default(), 0), points);
    for (index, phase) in simulation.phases.iter().enumerate() {
        let trials = simulation.set(&phase.presentation).trial_pairs().collect();
        let epoch = Epoch { phase, pairs: &prediction.sets[phase.presentation.set], trials };
        for own in 0..phase.epochs {
            let training = epoch.run(own, &mut moments, progress)?;
            number += 1;
            prediction.record((index, number), &moments, (training, epoch.trials.len()), points);
        }
    }
    Ok(())
}

struct Prediction<'a> {
    simulation: &'a Simulation,
    layout: &'a Layout,
    variables: Vec<&'a RecordedArray>,
    sets: Vec<Pairs>,
}

impl Prediction<'_> {
    /// Fills in whatever is recorded after `epoch`, which is in `phase`. `training` is that epoch's sums and number of trials.
    fn record(
        &self,
        (phase, epoch): (usize, u64),
        moments: &WeightMoments,
        training: (Expected, usize),
        points: &mut [f64],
    ) {
        let network = &self.simulation.network;
        for variables in self.variables.chunk_by(|a, b| a.group == b.group) {
            let Ok(row) = self.layout.epochs(variables[0].group).binary_search(&epoch) else { continue };
            let (mut whole, mut each, mut tested) = (training, Vec::new(), None);
            let mut grouping = None;
            if let Group::Test(test) = variables[0].group {
                grouping = self.simulation.grouping(test);
                let test = self.simulation.test_in(test, phase);
                let (damaged, pairs) = (moments.damaged(test.damage), &self.sets[test.presentation.set]);
                each = (0..pairs.count())
                    .map(|pair| damaged.answer(pairs.pair(pair), test.presentation.noise))
                    .collect();
                whole = (Expected::default(), each.len());
                each.iter().for_each(|&pair| whole.0.add(1.0, pair));
                tested = Some((damaged, pairs));
            }
            let measured = |measure: Measure, (sums, trials): (Expected, usize)| match measure {
                Measure::Tss => sums.tss,
                Measure::Mse => sums.tss / (trials * network.outputs) as f64,
                _ => sums.dot / (trials * network.outputs) as f64,
            };
            for variable in variables {
                let values: Vec<f64> = match (variable.quantity, &tested) {
                    (Quantity::Measure(measure), _) => vec![measured(measure, whole)],
                    (Quantity::PatternMeasure(measure), _) => {
                        each.iter().map(|&pair| measured(measure, (pair, 1))).collect()
                    }
                    (Quantity::GroupMeasure(measure), _) => {
                        let mut groups = vec![(Expected::default(), 0); variable.extent[1]];
                        for (&group, &pair) in grouping.iter().flat_map(|grouping| &grouping.codes).zip(&each)
                        {
                            groups[group as usize].0.add(1.0, pair);
                            groups[group as usize].1 += 1;
                        }
                        groups
                            .into_iter()
                            .map(|sums| if sums.1 > 0 { measured(measure, sums) } else { f64::NAN })
                            .collect()
                    }
                    (_, Some((damaged, pairs))) => (0..pairs.count())
                        .flat_map(|pair| {
                            damaged.output(pairs.pair(pair).0).iter().copied().collect::<Vec<_>>()
                        })
                        .collect(),
                    (Quantity::Bias, None) => moments.mean.col_as_slice(network.inputs).to_vec(),
                    (_, None) => moments
                        .mean
                        .subcols(0, network.inputs)
                        .row_iter()
                        .flat_map(|weights| weights.iter().copied())
                        .collect(),
                };
                points[self.layout.point(variable, row)..]
                    .iter_mut()
                    .zip(values)
                    .for_each(|(point, value)| *point = value.recordable());
            }
        }
    }
}
