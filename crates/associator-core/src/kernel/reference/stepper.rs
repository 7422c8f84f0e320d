//! The reference kernel, half a trial at a time, with settings that may change on the way.

use super::{Draws, Reference, Totals, Trial};
use crate::control::Serial;
use crate::kernel::Kernel;
use crate::model::Measure;
use crate::model::{Noise, Precision, Presentation, Rounding, Simulation};
use crate::random::Key;
use crate::simd::{Cpu, Real};
use crate::trials::Batch;

/// What one trial showed, and how the net answered.
#[derive(Clone, Debug, Default)]
pub struct Shown {
    /// With any noise, and without the bias unit.
    pub input: Vec<f64>,
    /// Each output unit's net input.
    pub net: Vec<f64>,
    /// Its output.
    pub output: Vec<f64>,
    /// Its target, with any noise.
    pub target: Vec<f64>,
    /// `pss`, `ndp`, `nvl` and `vcor`.
    pub measures: [f64; 4],
}

/// Replica 0 of a simulation. Called as a run would call it, it gives a run's values.
pub trait Stepper {
    /// What it runs now.
    fn simulation(&self) -> &Simulation;

    /// Goes on with other settings. The network, the precision and the number of phases must stay the same.
    fn change(&mut self, simulation: Simulation);

    /// The same net in f64.
    fn widened(&self) -> Box<dyn Stepper>;

    /// Takes up a phase's settings, and starts its draws.
    fn begin_phase(&mut self, phase: usize);

    /// The pair of each trial of the next epoch.
    fn arrange(&mut self) -> Vec<u32>;

    /// Answers a training trial.
    fn present(&mut self, pair: usize) -> Shown;

    /// Changes the weights as the last training trial calls for.
    fn learn(&mut self);

    /// Answers without noise or learning. Training's draws are left alone.
    fn test(&mut self, input: &[f64], target: &[f64]) -> Shown;

    /// The clean input and target of one of the phase's pairs.
    fn pair(&self, pair: usize) -> [Vec<f64>; 2];

    /// Whether no weight has overflowed.
    fn has_finite_weights(&self) -> bool;

    /// The input after the last is the bias unit.
    fn weight(&self, output: usize, input: usize) -> f64;
}

/// A net with its starting weights, at the start of the first phase.
pub fn stepper(simulation: Simulation) -> Box<dyn Stepper> {
    match simulation.precision {
        Precision::F32 => Box::new(State::<f32>::new(simulation)),
        Precision::F64 => Box::new(State::<f64>::new(simulation)),
    }
}

struct State<T> {
    simulation: Simulation,
    batch: Batch<T>,
    weights: Vec<Vec<T>>,
    phase: usize,
    draws: Draws,
    test_draws: Draws,
    unlearned: Option<Trial<T>>,
    /// As it was when the settings in force began, and the epochs begun since.
    rounding: Rounding,
    epochs: u64,
}

fn first_replica<T: Real>(simulation: &Simulation) -> Batch<T> {
    let mut batch = Batch::new(simulation, Cpu::best(), 1, false, &Serial);
    batch.advance(simulation, [0].into_iter());
    batch
}

fn wide<T: Real>(values: &[T]) -> Vec<f64> {
    values.iter().map(|value| value.wide()).collect()
}

impl<T: Real> State<T> {
    fn new(simulation: Simulation) -> Self {
        let (batch, mut kernel) = (first_replica(&simulation), Reference::<T>::new(&simulation, &[]));
        kernel.start(&batch);
        let [draws, test_draws] =
            [simulation.phases[0].key, Key::test("")].map(|place| kernel.draws(place, batch.keys[0]));
        let (weights, rounding) = (kernel.weights, simulation.starting_rounding);
        Self { weights, phase: 0, unlearned: None, rounding, epochs: 0, batch, draws, test_draws, simulation }
    }

    fn presentation(&self) -> Presentation {
        self.simulation.phases[self.phase].presentation
    }

    fn rounding_after(&self, epochs: u64) -> Rounding {
        self.rounding.after(&self.simulation, &self.simulation.phases[self.phase], epochs)
    }

    /// What a run would allow for in this epoch.
    fn current_rounding(&self) -> Rounding {
        let phase = &self.simulation.phases[self.phase];
        if self.epochs == 0 {
            self.rounding
        } else {
            self.simulation.rounding_in(phase, self.rounding, self.epochs).0
        }
    }

    fn shown(&self, trial: &Trial<T>) -> Shown {
        let mut totals = Totals::default();
        totals.add(trial);
        Shown {
            input: wide(&trial.input[..self.simulation.network.inputs]),
            net: wide(&trial.net),
            output: wide(&trial.output),
            target: wide(&trial.target),
            measures: [Measure::Tss, Measure::Ndp, Measure::Nvl, Measure::Vcor]
                .map(|measure| totals.measure(measure)),
        }
    }
}

impl<T: Real> Stepper for State<T> {
    fn simulation(&self) -> &Simulation {
        &self.simulation
    }

    fn change(&mut self, mut simulation: Simulation) {
        if self.weights.iter().flatten().any(|weight| !weight.is_zero()) {
            simulation.weight_scale = self.simulation.weight_scale;
        }
        // An epoch that is under way goes on under the new settings.
        (self.rounding, self.epochs) = (self.rounding_after(self.epochs), self.epochs.min(1));
        (self.batch, self.simulation) = (first_replica(&simulation), simulation);
    }

    fn widened(&self) -> Box<dyn Stepper> {
        let simulation = Simulation { precision: Precision::F64, ..self.simulation.clone() };
        let unlearned = self.unlearned.as_ref().map(|trial| Trial {
            input: wide(&trial.input),
            target: wide(&trial.target),
            net: wide(&trial.net),
            output: wide(&trial.output),
            bit_errors: trial.bit_errors.clone(),
            is_accurate: trial.is_accurate,
            is_silent: trial.is_silent,
        });
        // The weights keep the errors that they have.
        let inherited = self.rounding_after(self.epochs).error * self.simulation.precision.roundoff();
        Box::new(State {
            batch: first_replica(&simulation),
            weights: self.weights.iter().map(|row| wide(row)).collect(),
            phase: self.phase,
            draws: self.draws.clone(),
            test_draws: self.test_draws.clone(),
            rounding: Rounding { inherited, ..self.rounding },
            epochs: self.epochs,
            unlearned,
            simulation,
        })
    }

    fn begin_phase(&mut self, phase: usize) {
        let epochs = self.epochs.max(self.simulation.phases[self.phase].epochs);
        (self.rounding, self.epochs, self.phase) = (self.rounding_after(epochs), 0, phase);
        self.draws = Reference::<T>::new(&self.simulation, &[])
            .draws(self.simulation.phases[phase].key, self.batch.keys[0]);
    }

    fn arrange(&mut self) -> Vec<u32> {
        self.epochs += 1;
        self.draws.order.next(&self.simulation, &self.simulation.phases[self.phase]).to_vec()
    }

    fn present(&mut self, pair: usize) -> Shown {
        let (presentation, kernel) = (self.presentation(), Reference::new(&self.simulation, &[]));
        let cuts = self.simulation.cuts(&presentation, self.current_rounding());
        let trial = kernel.present(
            &self.weights,
            &presentation,
            &cuts,
            self.batch.sets[presentation.set].pair(0, pair),
            &mut self.draws,
        );
        let shown = self.shown(&trial);
        self.unlearned = Some(trial);
        shown
    }

    fn learn(&mut self) {
        let Some(trial) = self.unlearned.take() else { return };
        let phase = &self.simulation.phases[self.phase];
        let mut kernel =
            Reference { weights: std::mem::take(&mut self.weights), ..Reference::new(&self.simulation, &[]) };
        kernel.learn(&trial, phase);
        self.weights = kernel.weights;
    }

    fn test(&mut self, input: &[f64], target: &[f64]) -> Shown {
        let presentation = Presentation {
            noise: Noise { input: 0.0, target: 0.0, ..self.presentation().noise },
            ..self.presentation()
        };
        let bias = self.simulation.network.bias.then_some(&1.0);
        let input: Vec<T> = input.iter().chain(bias).map(|&value| T::of(value)).collect();
        let target: Vec<T> = target.iter().map(|&value| T::of(value)).collect();
        let cuts = self.simulation.cuts(&presentation, self.current_rounding());
        let trial = Reference::new(&self.simulation, &[]).present(
            &self.weights,
            &presentation,
            &cuts,
            (&input, &target),
            &mut self.test_draws,
        );
        self.shown(&trial)
    }

    fn pair(&self, pair: usize) -> [Vec<f64>; 2] {
        let (input, target) = self.batch.sets[self.presentation().set].pair(0, pair);
        [wide(&input[..self.simulation.network.inputs]), wide(target)]
    }

    fn has_finite_weights(&self) -> bool {
        self.weights.iter().flatten().all(|weight| weight.is_finite())
    }

    fn weight(&self, output: usize, input: usize) -> f64 {
        (self.weights[output][input] * T::of(self.simulation.weight_scale)).wide()
    }
}
