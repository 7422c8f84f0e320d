//! One net for step-by-step work: it trains, answers and is tested a call at a time.

use std::borrow::Cow;
use std::sync::Arc;

use associator_core::control::{Cancelled, Progress};
use associator_core::control::{Serial, ThreadPool};
use associator_core::engine::Learner;
use associator_core::kernel::KernelKind;

use associator_core::model::Measure;
use associator_core::model::{self, Damage, Precision, Rounding, Simulation};
use associator_core::patterns::{Levels, PatternSet, SetOptions, Source, Table};
use associator_core::random::Key;
use associator_core::records::{Cadence, Detail, Layout, Outcome, Shape, TestShape};
use associator_core::simd::Cpu;
use strum::VariantArray;
use toml::Value;

use crate::error::refuse;
use crate::experiment::{
    NetworkSettings, PhaseSettings, SingleNetSettings, TestActivation, TestSettings, section_of,
};
use crate::formats::units::{UnitLabels, are_numbers};
use crate::formats::{SavedWeights, WeightsFor, array};
use crate::limits;
use crate::plan::warnings::{divergence_fix, unmet_criterion, unreachable_targets, unstable_rate};
use crate::plan::{check_precision, check_solver, passes};
use crate::system::check_memory;
use crate::system::threads;
use crate::wording::{count, grouped, significant};
use crate::{Array, Error, Result, system};

/// Less work than this, in rough nanoseconds, does not repay starting threads.
const LEAST_SHARED_WORK: f64 = 2e6;

/// Settings by the names and with the values that an experiment file gives them.
pub type Settings<'a> = &'a [(&'a str, Value)];

/// One pattern associator. Its calls to [`Self::train`] are the phases of replica 0 of an experiment with its seed.
///
/// Patterns are arrays `[pattern, unit]`. One with a single axis is one pattern, unless the layer has one unit.
/// Each `go_on` is asked now and then whether to continue.
///
/// ```
/// use associator::{Array, Network};
///
/// let mut net = Network::new(&[("inputs", 2.into()), ("outputs", 1.into())])?;
/// let inputs = Array::new(&[2, 2], vec![1.0, 1.0, 1.0, -1.0])?;
/// let targets = Array::new(&[2], vec![1.0, -1.0])?;
/// let training = net.train(inputs, targets, &[("epochs", 2.into())], || true)?;
/// assert_eq!(training.tss, [2.0, 0.0]);
/// assert_eq!(net.weights()?.0, [0.0, 1.0]);
/// # Ok::<(), associator::Error>(())
/// ```
pub struct Network {
    settings: SingleNetSettings,
    /// Those of its settings that an experiment has under `[network]`.
    units: NetworkSettings,
    shape: model::Network,
    learner: Learner,
    history: History,
}

/// What a net remembers apart from its weights.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    /// Calls to [`Network::train`].
    pub phases: usize,
    /// Calls to [`Network::predict`] and [`Network::test`].
    pub tests: u64,
    /// What a stored weight of 1 is worth. `None` while every weight is 0.
    pub weight_scale: Option<f64>,
    /// Of the inputs and of the outputs, from the first array that had any.
    pub labels: [Vec<String>; 2],
    /// Those of the training targets, which settle what counts as on and off.
    pub levels: Levels,
    /// How far rounding can have moved the weights.
    pub rounding: Rounding,
    /// The calls to [`Network::train`] that removed connections, each with its number from 0.
    pub lesions: Vec<(usize, Damage)>,
}

/// How a call to [`Network::train`] went.
#[derive(Clone, Debug)]
pub struct Training {
    /// Of each epoch, up to the one that met `ecrit`. It is NaN from a divergence on.
    pub tss: Vec<f64>,
    /// `[trial][output]` for those epochs, if they were asked for in the place of `tss`.
    pub outputs: Vec<f64>,
    /// A divergence, an unstable rate, a criterion not met, or targets out of the units' reach.
    pub warnings: Vec<String>,
}

impl Network {
    /// Takes `inputs` and `outputs`; `activation`, `temp`, `threshold`, `bias`, `init`, `weight_range` and
    /// `self_connections`; `seed`, `precision` (f64 by default) and `threads`.
    pub fn new(settings: Settings) -> Result<Self> {
        let settings: SingleNetSettings = section_of(settings, &[])?;
        let SingleNetSettings { inputs: Some(inputs), outputs: Some(outputs), bias, init, .. } = settings
        else {
            refuse!("a network needs `inputs` and `outputs`");
        };
        let SingleNetSettings { activation, temp, threshold, weight_range, self_connections, .. } = settings;
        let units = NetworkSettings {
            activation,
            temp,
            threshold,
            init,
            weight_range,
            self_connections,
            ..NetworkSettings::default()
        };
        let shape = passes::network(&units, inputs, outputs, bias)?;
        check_memory(24.0 * shape.fan_in() as f64 * outputs.max(16) as f64, "lower `inputs` or `outputs`")?;
        let rounding = passes::clipped(Rounding::of_weights(init, init > 0.0), &shape);
        let history = History { weight_scale: (init > 0.0).then_some(1.0), rounding, ..History::default() };
        let learner = Learner::new(shape, settings.precision.0.unwrap_or(Precision::F64), settings.seed.0);
        Ok(Self { settings, units, shape, learner, history })
    }

    /// The numbers of input and output units.
    pub fn units(&self) -> (usize, usize) {
        (self.shape.inputs, self.shape.outputs)
    }

    /// Trains for one phase. It takes the settings of `[[train]]`. If it is stopped, what it has learned may stay.
    pub fn train(
        &mut self,
        inputs: Array,
        targets: Array,
        settings: Settings,
        mut go_on: impl FnMut() -> bool,
    ) -> Result<Training> {
        self.run_phase(inputs, targets, settings, false, &mut go_on)
    }

    /// Like [`Self::train`], but gives each trial's outputs, as they were before it was learned, and no tss.
    pub fn train_by_trial(
        &mut self,
        inputs: Array,
        targets: Array,
        settings: Settings,
        mut go_on: impl FnMut() -> bool,
    ) -> Result<Training> {
        self.run_phase(inputs, targets, settings, true, &mut go_on)
    }

    fn run_phase(
        &mut self,
        inputs: Array,
        targets: Array,
        settings: Settings,
        by_trial: bool,
        go_on: &mut dyn FnMut() -> bool,
    ) -> Result<Training> {
        let settings: PhaseSettings = section_of(settings, &["patterns", "target", "trials"])?;
        let epoch_bytes =
            if by_trial { 16.0 * inputs.rows as f64 * (self.shape.outputs + 1) as f64 } else { 40.0 };
        check_memory(epoch_bytes * settings.epochs as f64, "lower `epochs`")?;
        let set = self.set(inputs, Some(targets))?;
        let mut simulation = self.simulation(set, &settings)?;
        let damage = simulation.phases[0].damage;
        let solution = simulation.phases[0].solution;
        solution.map_or(Ok(()), |solution| {
            check_solver(&simulation, solution.solver, !self.history.lesions.is_empty(), by_trial)
        })?;
        if let Some(solution) = solution {
            check_memory(solution.memory(&simulation, &simulation.sets[0]), "give fewer patterns")?;
        }
        if damage.weight_noise > 0.0 || solution.is_some() {
            self.history.weight_scale.get_or_insert(1.0);
        }
        self.history.lesions.extend(damage.has_lesions().then_some((self.history.phases, damage)));
        self.history.weight_scale = self.history.weight_scale.or_else(|| simulation.counting_scale());
        simulation.weight_scale = self.history.weight_scale.unwrap_or(1.0);
        self.history.levels = simulation.levels;
        self.history.rounding = self.history.rounding.after_damage(damage).after(
            &simulation,
            &simulation.phases[0],
            settings.epochs,
        );
        self.history.phases += 1;

        let (shape, trials) = (self.bare(settings.epochs), simulation.sets[0].trials());
        let (shape, per_epoch) = match by_trial {
            true => {
                (Shape { trials: trials * settings.epochs as usize, ..shape }, trials * self.shape.outputs)
            }
            false => (Shape { measures: vec![Measure::Tss], train: Some(Cadence::Every(1)), ..shape }, 1),
        };
        let (mut values, outcome) = self.run(&simulation, shape, go_on)?;
        values.truncate(
            per_epoch * if outcome.diverged { settings.epochs } else { outcome.epochs_run } as usize,
        );
        let phase = &simulation.phases[0];
        let mut warnings = Vec::from_iter(unreachable_targets(&simulation, phase));
        if outcome.diverged {
            let (lrate, fix) = (significant(phase.learning.lrate, 6), divergence_fix(&simulation, phase));
            warnings.push(format!("the net diverged at lrate = {lrate}; {fix}"));
        } else {
            warnings.extend(unstable_rate(&simulation, phase, 1, Cpu::best()));

            if phase.ecrit > 0.0 && !outcome.reached_ecrit {
                warnings.push(unmet_criterion("the net", phase.epochs, phase.ecrit));
            }
        }
        let (tss, outputs) = if by_trial { (Vec::new(), values) } else { (values, Vec::new()) };
        Ok(Training { tss, outputs, warnings })
    }

    /// The outputs, `[pattern][output]`. It takes the settings of a test.
    pub fn predict(
        &mut self,
        inputs: Array,
        settings: Settings,
        go_on: impl FnMut() -> bool,
    ) -> Result<Vec<f64>> {
        let settings = test_settings(settings)?;
        if settings.activation == Some(TestActivation::Winners) {
            refuse!(
                "activation: as many winners are on as a target has on, so they need `test` and its targets"
            );
        }
        let set = self.set(inputs, None)?;
        self.answer(set, &settings, &[], go_on)
    }

    /// Every measure of the outputs, without learning. It takes the settings of a test. `accuracy` is left out
    /// if the targets take more than two values.
    pub fn test(
        &mut self,
        inputs: Array,
        targets: Array,
        settings: Settings,
        go_on: impl FnMut() -> bool,
    ) -> Result<Vec<(Measure, f64)>> {
        let settings = test_settings(settings)?;
        let set = self.set(inputs, Some(targets))?;
        let is_graded = set.target_levels().graded;
        let measures = Measure::VARIANTS.iter().copied().filter(|&measure| {
            measure != Measure::WeightDistance
                && !measure.needs_teacher()
                && !(is_graded && measure == Measure::Accuracy)
        });
        let values = self.answer(set, &settings, &Vec::from_iter(measures.clone()), go_on)?;
        Ok(measures.zip(values).collect())
    }

    /// The weights, `[output][input]`, and the biases, which are empty if it has none.
    pub fn weights(&mut self) -> Result<(Vec<f64>, Vec<f64>)> {
        Ok(self.learner.weights(self.history.weight_scale.unwrap_or(1.0)))
    }

    /// Replaces the weights, `[output, input]`, or the biases, or both. Like starting weights, they are clipped to
    /// `weight_range`, and a connection that the net lacks stays 0.
    pub fn set_weights(&mut self, weights: Option<Array>, biases: Option<Array>) -> Result<()> {
        let model::Network { inputs, outputs, bias, .. } = self.shape;
        let [weights, biases] = [weights, biases].map(|array| array.map(Array::written_out).transpose());
        let (weights, biases, mut parts) = (weights?, biases?, self.weights()?);
        weights.iter().chain(&biases).try_for_each(Array::check_has_no_replicas)?;
        let mut history = History { weight_scale: Some(1.0), ..self.history.clone() };
        if let Some(weights) =
            weights.map(|weights| weights.with_columns(if outputs == 1 { inputs } else { 1 }))
        {
            if [weights.rows, weights.columns] != [inputs, outputs] {
                SavedWeights::check_shape([weights.rows, weights.columns], [outputs, inputs])?;
            }
            let mut units = UnitLabels { sides: history.labels, ..UnitLabels::default() };
            let net =
                WeightsFor { labels: &units, shape: Some([outputs, inputs]), has_biases: false, rows: None };
            let saved = SavedWeights::from_array(weights, net)?;
            let saved = saved.in_order(&units).map_err(|error| error.at("the weights"))?.unwrap_or(saved);
            SavedWeights::check_shape([saved.outputs, saved.inputs], [outputs, inputs])?;
            (0..2).for_each(|side| units.extend(side, &saved.labels[side], false));
            history.labels = units.sides;
            parts.0 = saved.values.chunks(inputs + 1).flat_map(|row| &row[..inputs]).copied().collect();
        }
        if let Some(biases) = biases {
            if !bias {
                refuse!("the net has no biases; make it with `bias` true");
            }
            if biases.values.len() != outputs {
                refuse!(
                    "there are {} biases, but the net has {}",
                    biases.values.len(),
                    count(outputs as u64, "output")
                );
            }
            let biases = if biases.columns == 1 { biases.transposed() } else { biases };
            parts.1 =
                in_order(biases, &mut history.labels, 1).map_err(|error| error.at("the biases"))?.values;
        }
        parts.0.iter().chain(&parts.1).try_for_each(|&weight| check_precision(weight, self.precision()))?;
        history.rounding =
            passes::clipped(Rounding::of_given(parts.0.iter().chain(&parts.1), 0.0), &self.shape);
        self.restore(history, self.joined(parts))
    }

    /// All that [`Self::restore`] needs to make a net of the same settings into this one.
    pub fn state(&mut self) -> Result<(History, Vec<f64>)> {
        let stored = self.learner.weights(1.0);
        Ok((self.history.clone(), self.joined(stored)))
    }

    /// Takes up a [`Self::state`].
    pub fn restore(&mut self, history: History, weights: Vec<f64>) -> Result<()> {
        if weights.len() != self.shape.size() {
            refuse!("the state has {} weights, but the net has {}", weights.len(), self.shape.size());
        }
        self.learner = Learner::new(self.shape, self.precision(), self.settings.seed.0);
        history.lesions.iter().for_each(|&(phase, damage)| self.learner.repeat_lesions(phase, damage));
        self.learner.set_weights(&weights);
        self.history = history;
        Ok(())
    }

    fn precision(&self) -> Precision {
        self.settings.precision.0.unwrap_or(Precision::F64)
    }

    /// The `measures`, or with none the outputs.
    fn answer(
        &mut self,
        set: PatternSet,
        settings: &TestSettings,
        measures: &[Measure],
        mut go_on: impl FnMut() -> bool,
    ) -> Result<Vec<f64>> {
        let detail = if measures.is_empty() { Detail::Unit } else { Detail::Set };
        let test = TestShape { cadence: Cadence::Last, detail, patterns: set.count(), groups: 0 };
        let mut simulation =
            self.simulation(set, &PhaseSettings { epochs: 0, ..PhaseSettings::default() })?;
        if self.history.levels != Levels::default() {
            simulation.levels = self.history.levels;
        }
        let key = Key::test("").and(self.history.tests);
        simulation.tests.push(passes::test(
            settings,
            key,
            (&self.units, &self.shape),
            0,
            (1.0, simulation.levels),
        )?);
        self.history.tests += 1;
        let nearest = measures.contains(&Measure::Nearest);
        let (weight_measures, measures) = measures
            .iter()
            .filter(|&&own| own != Measure::Nearest)
            .partition(|measure| measure.is_of_weights());
        let shape = Shape { measures, nearest, weight_measures, tests: vec![test], ..self.bare(0) };
        Ok(self.run(&simulation, shape, &mut go_on)?.0)
    }

    fn joined(&self, (weights, biases): (Vec<f64>, Vec<f64>)) -> Vec<f64> {
        let rows = weights.chunks(self.shape.inputs).enumerate();
        rows.flat_map(|(output, row)| row.iter().chain(biases.get(output))).copied().collect()
    }

    /// Checks the patterns against the net. Without `targets` they are 0.
    fn set(&mut self, inputs: Array, targets: Option<Array>) -> Result<PatternSet> {
        inputs.check_has_no_replicas().map_err(|error| error.at("the input"))?;
        targets.iter().try_for_each(Array::check_has_no_replicas).map_err(|error| error.at("the target"))?;
        let inputs = inputs.with_columns(self.shape.inputs);
        let (rows, columns) = (inputs.rows, self.shape.outputs);
        check_memory(
            40.0 * (inputs.values.len()
                + targets.as_ref().map_or(rows * columns, |targets| targets.values.len()))
                as f64,
            "give fewer patterns at a time",
        )?;
        let targets = targets.map_or_else(
            || Array { rows, columns, values: vec![0.0; rows * columns], ..Array::default() },
            |targets| targets.with_columns(columns),
        );
        for (name, array, units) in [("input", &inputs, self.shape.inputs), ("output", &targets, columns)] {
            if array.columns != units {
                let side = if name == "input" { "inputs" } else { "targets" };
                refuse!(
                    "the {side} are {} x {}, but the net has {}; give a row for each pattern and a column for each unit",
                    array.rows,
                    array.columns,
                    count(units as u64, name)
                );
            }
        }
        if rows as u64 > limits::TRIALS_IN_EPOCH {
            refuse!(
                "there are {} patterns, and the limit is {}",
                grouped(rows as u64),
                grouped(limits::TRIALS_IN_EPOCH)
            );
        }
        let mut labels = (!(inputs.labels[1].is_empty() && targets.labels[1].is_empty()))
            .then(|| self.history.labels.clone());
        let [inputs, targets] = match &mut labels {
            Some(labels) => [
                in_order(inputs, labels, 0).map_err(|error| error.at("the input"))?,
                in_order(targets, labels, 1).map_err(|error| error.at("the target"))?,
            ],
            None => [inputs, targets],
        };
        let set =
            whole(array::pairs((Cow::Owned(inputs), "the input"), (Cow::Owned(targets), "the target"))?);
        check_precision(set.largest_value(), self.precision())?;
        if let Some(labels) = labels {
            self.history.labels = labels;
        }
        Ok(set)
    }

    fn simulation(&self, set: PatternSet, phase: &PhaseSettings) -> Result<Simulation> {
        let phase = passes::phase(
            phase,
            self.history.phases,
            0,
            (&self.units, &self.shape),
            &self.history.labels[0],
        )?;
        Ok(Simulation {
            seed: self.settings.seed.0,
            precision: self.precision(),
            network: self.shape,
            connectivity: None,
            levels: self.history.levels.then(set.target_levels()),
            starting_rounding: self.history.rounding,
            sets: vec![Arc::new(set)],
            phases: vec![phase],
            tests: Vec::new(),
            recentred_tests: Vec::new(),
            groupings: Vec::new(),
            analysis: None,
            interval: None,
            traces: Vec::new(),
            weight_scale: self.history.weight_scale.unwrap_or(1.0),
        })
    }

    /// The shape that records nothing.
    fn bare(&self, epochs: u64) -> Shape {
        let model::Network { inputs, outputs, bias, .. } = self.shape;
        Shape { inputs, outputs, bias, phase_ends: vec![epochs], ..Shape::default() }
    }

    fn run(
        &mut self,
        simulation: &Simulation,
        shape: Shape,
        go_on: &mut dyn FnMut() -> bool,
    ) -> Result<(Vec<f64>, Outcome)> {
        if simulation.sets[0].can_be_listed() && self.learner.kernel_for(simulation) != KernelKind::Sparse {
            let values =
                simulation.sets[0].count() as f64 * (self.shape.fan_in() + self.shape.outputs) as f64;
            check_memory(8.0 * values, "give fewer patterns at a time")?;
        }
        let (layout, learner, set) = (Layout::new(shape), &mut self.learner, &simulation.sets[0]);
        let mut work = |pool: &dyn ThreadPool, go_on: &mut dyn FnMut() -> bool| {
            let mut report = |_| if go_on() { Ok(()) } else { Err(Cancelled) };
            learner.run(simulation, &layout, pool, &mut Progress::new(simulation.network.size(), &mut report))
        };
        let trials = simulation.training_trials() + (simulation.tests.len() * set.count()) as f64;
        let is_shared = KernelKind::Blocked.can_share(simulation)
            && trials * KernelKind::Blocked.trial_work(simulation, 0, &simulation.phases[0].presentation)
                > LEAST_SHARED_WORK;
        let outcome = match is_shared.then(|| system::threads(self.settings.threads)) {
            Some(threads @ 2..) => threads::with_helpers(threads, go_on, work)?,
            _ => work(&Serial, go_on),
        };
        outcome.map_err(|Cancelled| Error::Interrupted)
    }
}

fn test_settings(settings: Settings) -> Result<TestSettings> {
    section_of(settings, &["patterns", "every", "detail", "by", "candidates"])
}

fn whole(table: Table) -> PatternSet {
    let rows = (0..table.rows()).map(|row| (row, 1.0)).collect();
    PatternSet::new("", Source::Table { table: table.into(), rows }, SetOptions::default())
}

/// `array` with its columns in the order of the `known` labels of one `side`. If there are none yet, its own become them.
fn in_order(array: Array, known: &mut [Vec<String>; 2], side: usize) -> Result<Array> {
    let own = &array.labels[1];
    let mut units = UnitLabels { sides: known.clone(), ..UnitLabels::default() };
    // Units that have no labels go by their numbers.
    if known[side].is_empty()
        && !are_numbers(own)
        && own.iter().all(|label| label.parse().is_ok_and(|unit: usize| unit < own.len()))
    {
        units.sides[side] = (0..own.len()).map(|unit| unit.to_string()).collect();
    }
    let places = units.places(side, own)?;
    units.extend(side, own, false);
    *known = units.sides;
    Ok(match places {
        Some((places, _)) => array.with_columns_at(&places, known[side].clone()),
        None => array,
    })
}
