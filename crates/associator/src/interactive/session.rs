//! An experiment's replica 0, taken a step at a time by someone who may change it on the way.

use std::path::Path;

use associator_core::engine::{Shown, Stepper, Stride, stepper};
use associator_core::model::{Network, Phase, Simulation};
use associator_core::patterns::PatternSet;
use associator_core::simd::Cpu;

use crate::error::refuse;
use crate::experiment::SetSettings;
use crate::formats::units::UnitLabels;
use crate::formats::{SavedWeights, has_extension, pat};
use crate::plan::simulation_of;
use crate::plan::warnings::{divergence_fix, unreachable_targets, unstable_rate};
use crate::wording::{count, excerpt, list};
use crate::{Destination, Experiment, Result, examples};

/// The most epochs that the curve keeps. Beyond that it keeps every second, then every fourth, and so on.
const CURVE_POINTS: usize = 4096;

/// One net that is stepped through its experiment's phases. Of a sweep it takes the first condition.
pub struct Session {
    experiment: Experiment,
    /// The swept settings' values; empty without a sweep.
    pub condition: String,
    stepper: Box<dyn Stepper>,
    /// Whether trials change the weights.
    pub learns: bool,
    curve: Curve,
}

/// Epochs that have ended, each with its tss.
#[derive(Default)]
struct Curve {
    points: Vec<(f64, f64)>,
    /// It keeps the epochs that are multiples of 2 to this power, and the latest.
    sparseness: u32,
}

impl Curve {
    fn push(&mut self, epoch: u64, tss: f64) {
        let is_full = self.points.len() >= CURVE_POINTS;
        self.sparseness += u32::from(is_full);
        let is_kept = |&(epoch, _): &(f64, f64)| (epoch as u64).trailing_zeros() >= self.sparseness;
        if is_full {
            self.points.retain(is_kept);
        }
        self.points.pop_if(|last| !is_kept(last));
        self.points.push((epoch as f64, tss));
    }
}

impl Session {
    /// Tests, the analysis and what is recorded play no part.
    pub fn new(mut experiment: Experiment) -> Result<Self> {
        experiment.model = experiment.model_in(0)?;
        let (sweep, label) = (std::mem::take(&mut experiment.sweep), experiment.label.clone());
        (experiment.model.tests, experiment.analysis, experiment.record) = Default::default();
        if let [(only, _)] = &experiment.model.sets[..] {
            experiment
                .model
                .phases
                .iter_mut()
                .for_each(|phase| phase.patterns = phase.patterns.take().or(Some(only.clone())));
        }
        let simulation = resolve(&mut experiment).map_err(|error| error.at(label))?;
        Ok(Self {
            experiment,
            condition: sweep.describe(0),
            stepper: stepper(simulation),
            learns: true,
            curve: Curve::default(),
        })
    }

    /// The net's sizes.
    pub fn network(&self) -> Network {
        self.stepper.simulation().network
    }

    /// The settings in force.
    pub fn phase(&self) -> &Phase {
        &self.stepper.simulation().phases[self.stepper.position().phase]
    }

    /// The phase's number, from 1, and the number of phases.
    pub fn phase_number(&self) -> (usize, usize) {
        (self.stepper.position().phase + 1, self.experiment.model.phases.len())
    }

    /// The pairs being trained.
    pub fn set(&self) -> &PatternSet {
        self.stepper.simulation().set(&self.phase().presentation)
    }

    /// Their set's name.
    pub fn set_name(&self) -> &str {
        self.experiment.model.phases[self.stepper.position().phase].patterns.as_deref().unwrap_or_default()
    }

    /// The name of every set.
    pub fn set_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.experiment.model.sets.iter().map(|(name, _)| name.as_str())
    }

    /// The seed of all draws.
    pub fn seed(&self) -> u64 {
        self.experiment.seed()
    }

    /// The epoch under way or last ended, from 1; 0 before any.
    pub fn epoch(&self) -> u64 {
        self.stepper.position().epoch
    }

    /// Those of them that were in this phase.
    pub fn phase_epochs(&self) -> u64 {
        self.stepper.position().phase_epochs
    }

    /// The sum of that epoch's `pss` so far.
    pub fn tss(&self) -> f64 {
        self.stepper.position().tss
    }

    /// Epochs that have ended, each with its tss. Of thousands, evenly spaced ones.
    pub fn curve(&self) -> &[(f64, f64)] {
        &self.curve.points
    }

    /// The last training trial, and its pair.
    pub fn trial(&self) -> Option<(usize, &Shown)> {
        self.stepper.position().trial.as_ref().map(|(pair, shown)| (*pair, shown))
    }

    /// What the last step completed.
    pub fn last_stride(&self) -> Option<Stride> {
        self.stepper.position().last
    }

    /// The input after the last is the bias unit.
    pub fn weight(&self, output: usize, input: usize) -> f64 {
        self.stepper.weight(output, input)
    }

    /// What is doubtful about the settings, or why the net diverged.
    pub fn warning(&self) -> Option<String> {
        let (simulation, phase) = (self.stepper.simulation(), self.phase());
        let diverged =
            self.has_diverged().then(|| format!("the net diverged; {}", divergence_fix(simulation, phase)));
        diverged
            .or_else(|| unreachable_targets(simulation, phase))
            .or_else(|| unstable_rate(simulation, phase, 1, Cpu::best()))
    }

    /// Whether the net has diverged, by the test that a run uses.
    pub fn has_diverged(&self) -> bool {
        self.stepper.has_diverged()
    }

    /// Answers the next trial, or makes the weight change that the last one calls for.
    ///
    /// After the last phase it goes on with that phase's settings and draws.
    pub fn cycle(&mut self) -> Stride {
        let stride = self.stepper.cycle(self.learns);
        if stride >= Stride::Epoch {
            self.curve.push(self.epoch(), self.tss());
        }
        stride
    }

    /// One pair's clean input and target.
    pub fn pair(&self, pair: usize) -> [Vec<f64>; 2] {
        self.stepper.pair(pair)
    }

    /// Answers without noise or learning, and leaves training as it was.
    pub fn test(&mut self, [input, target]: &[Vec<f64>; 2]) -> Shown {
        self.stepper.test(input, target)
    }

    /// Reads values as a pattern file has them: the inputs, and perhaps a `|` and targets other than `target`.
    pub fn read_pair(&self, text: &str, target: &[f64]) -> Result<[Vec<f64>; 2]> {
        let [input, typed] = pat::typed_row(text)?;
        let (target, Network { inputs, outputs, .. }) =
            (if typed.is_empty() { target.into() } else { typed }, self.network());
        for (values, units, name) in [(&input, inputs, "input"), (&target, outputs, "output")] {
            if values.len() != units {
                refuse!(
                    "that is {}, and the net has {}",
                    count(values.len() as u64, "value"),
                    count(units as u64, name)
                );
            }
        }
        Ok([input, target])
    }

    /// Sets each of `keys` as [`Experiment::set`] does, and keeps the weights. A refusal changes nothing.
    pub fn change(&mut self, keys: &[&str], value: &str) -> Result<()> {
        let mut changed = self.experiment.clone();
        keys.iter().try_for_each(|key| changed.set(key, value))?;
        self.adopt(changed)
    }

    /// Trains on another set from now on: one of the experiment's, or a pattern file. The weights stay.
    pub fn load(&mut self, name: &str) -> Result<()> {
        let (mut changed, mut set) = (self.experiment.clone(), name.to_owned());
        if self.set_names().all(|known| known != name) {
            let is_built_in = !Path::new(name).exists() && examples::file(name).is_some();
            if !is_built_in && !Path::new(name).exists() {
                refuse!("`{}` is no file, and none of the sets {}", excerpt(name), list(self.set_names()));
            }
            let path =
                std::path::absolute(name).map_or_else(|_| name.into(), |path| path.to_string_lossy().into());
            let Network { inputs, outputs, .. } = self.network();
            let file = Some(if is_built_in { name.into() } else { path });
            changed.files.built_in |= is_built_in;
            changed.files.stored.patterns.retain(|(_, stored)| Some(&stored.name) != file.as_ref());
            set = Path::new(name).file_name().unwrap_or_default().to_string_lossy().into();
            changed.model.sets.retain(|(known, _)| *known != set);
            changed.model.sets.push((
                set.clone(),
                SetSettings { file, inputs: Some(inputs), outputs: Some(outputs), ..SetSettings::default() },
            ));
        }
        changed.model.phases.iter_mut().for_each(|phase| phase.patterns = Some(set.clone()));
        self.adopt(changed).map_err(|error| error.without(&format!("patterns.{set}: ")))?;
        self.stepper.abandon_epoch(self.learns);
        Ok(())
    }

    fn adopt(&mut self, mut changed: Experiment) -> Result<()> {
        let (mut simulation, own) = (resolve(&mut changed)?, self.network());
        let Network { inputs, outputs, .. } = simulation.network;
        if simulation.network != own && (inputs, outputs) == (own.inputs, own.outputs) {
            refuse!(
                "a net keeps its `bias`, `init`, `weight_range` and `self_connections`; start again to change them"
            );
        }
        if simulation.network != own {
            refuse!(
                "that needs a net of {inputs} inputs and {outputs} outputs, and this one has {} and {}",
                own.inputs,
                own.outputs
            );
        }
        if simulation.sets[0].events().is_some() && simulation.sets[0].labels() != self.set().labels() {
            refuse!("those events have other labels than the net, or have them in another order");
        }
        let precision = self.stepper.simulation().precision;
        if changed.run.precision.0.is_some_and(|asked| asked < precision) {
            refuse!("this net is in {precision}, and would lose digits; start again with that `precision`");
        }
        if simulation.precision > precision {
            self.stepper = self.stepper.widened();
        }
        simulation.precision = simulation.precision.max(precision);
        let names =
            |set: &PatternSet| Vec::from_iter(set.trial_pairs().map(|pair| (pair, set.name(pair as usize))));
        let trials = names(self.set());
        self.experiment = changed;
        self.stepper.change(simulation);
        if names(self.set()) != trials {
            self.stepper.abandon_epoch(self.learns);
        }
        Ok(())
    }

    /// Goes back to the starting weights and the first draws of `seed`. Changed settings stay.
    pub fn restart(&mut self, seed: u64) -> Result<()> {
        self.experiment.run.seed.0 = seed;
        (self.stepper, self.curve) = (stepper(resolve(&mut self.experiment)?), Curve::default());
        Ok(())
    }

    /// Writes the weights to a new `.csv` file that `network.weights` can name.
    pub fn save(&self, path: &Path) -> Result<()> {
        if !has_extension(path, &["csv"]) {
            refuse!("the name must end in .csv");
        }
        if path.symlink_metadata().is_ok() {
            refuse!("{} already exists; choose another name", path.display());
        }
        let Network { inputs, outputs, bias, .. } = self.network();
        let row = |output| {
            (0..=inputs)
                .map(move |input| if input < inputs || bias { self.weight(output, input) } else { 0.0 })
        };
        let values: Vec<f64> = (0..outputs).flat_map(row).collect();
        if self.has_diverged() || values.iter().any(|value| !value.is_finite()) {
            refuse!("the net diverged, so it has no weights to save");
        }
        let labels = self.set().labels().unwrap_or_default().map(<[String]>::to_vec);
        Destination::new(path)
            .write(&[], || SavedWeights { inputs, outputs, values: values.into(), labels }.to_csv(bias))
    }
}

/// The experiment keeps a copy of each file, so that a file that changes later changes nothing here.
fn resolve(experiment: &mut Experiment) -> Result<Simulation> {
    let (simulation, read) = simulation_of(experiment)?;
    experiment.files.stored = read;
    // Sets that are loaded later are matched with these units.
    let labelled = simulation
        .sets
        .iter()
        .filter(|set| set.events().is_none())
        .find_map(|set| Some((set.labels()?, set)));
    if let Some((labels, set)) = labelled.filter(|_| experiment.files.units.is_none()) {
        let (sides, categorical) = (labels.map(<[String]>::to_vec), set.categorical_columns().into());
        experiment.files.units = Some(UnitLabels { sides, categorical, ..UnitLabels::default() });
    }
    Ok(simulation)
}
