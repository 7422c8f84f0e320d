//! The reference net, half a trial at a time, with settings that may change on the way.

use super::timeline::Timeline;
use crate::control::{Progress, Serial};
use crate::kernel::Divergence;
use crate::kernel::reference::{Net, Streams, Totals, Trial};
use crate::model::{Measure, Noise, Pass, Precision, Presentation, Simulation};
use crate::patterns::PatternMatrix;
use crate::random::Key;
use crate::simd::{Cpu, Real};
use crate::trials::{Batch, TrialOrder};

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

/// How much a step has completed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stride {
    /// A trial was answered, and its weight change is still to come.
    Cycle,
    /// The trial is over.
    Pattern,
    /// So is its epoch.
    Epoch,
    /// And its phase: the epochs are used up, `ecrit` was met, or the net diverged.
    Phase,
}

/// How far a [`Stepper`] has got.
#[derive(Clone, Debug, Default)]
pub struct Position {
    /// The phase, from 0.
    pub phase: usize,
    /// The epoch under way or last ended, from 1. It is 0 before any.
    pub epoch: u64,
    /// The same, counted from the start of the phase.
    pub phase_epochs: u64,
    /// The sum of that epoch's `pss` so far.
    pub tss: f64,
    /// The last training trial, and its pair.
    pub trial: Option<(usize, Shown)>,
    /// What the last step completed.
    pub last: Option<Stride>,
}

/// Replica 0 of a simulation. Stepped through its phases, it gives the values of a run on the reference kernel.
pub trait Stepper {
    /// What it runs now.
    fn simulation(&self) -> &Simulation;

    /// How far it has got.
    fn position(&self) -> &Position;

    /// Answers the next trial, or ends the last one, and then changes the weights if it `learns`.
    /// After the last phase it goes on with that phase's settings and draws.
    fn cycle(&mut self, learns: bool) -> Stride;

    /// Ends the trial and the epoch that are under way, and leaves out the epoch's other trials.
    fn abandon_epoch(&mut self, learns: bool);

    /// Goes on with other settings. The network, the precision and the number of phases must stay the same.
    /// If the set has other trials, the epoch must be abandoned before the next cycle.
    fn change(&mut self, simulation: Simulation);

    /// The same net in f64.
    fn widened(&self) -> Box<dyn Stepper>;

    /// Answers without noise or learning. Training's draws are left alone.
    fn test(&mut self, input: &[f64], target: &[f64]) -> Shown;

    /// The clean input and target of one of the phase's pairs.
    fn pair(&self, pair: usize) -> [Vec<f64>; 2];

    /// Whether the net has diverged, by the test that a run uses.
    fn has_diverged(&self) -> bool;

    /// One weight. The input after the last is the bias unit.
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
    sets: Vec<PatternMatrix<T>>,
    net: Net<T>,
    timeline: Timeline,
    position: Position,
    order: TrialOrder,
    streams: Streams,
    test_streams: Streams,
    /// A trial that has been answered but not learned, and its number in the phase.
    unlearned: Option<(Trial<T>, u64)>,
    /// The trials of the epoch under way that are still to be shown.
    left: usize,
}

fn first_replica_sets<T: Real>(simulation: &Simulation) -> Vec<PatternMatrix<T>> {
    let mut batch = Batch::of_first_replica(simulation, Cpu::best(), false, &Serial);
    (0..batch.sets.len()).for_each(|set| batch.refresh(set, simulation.phases[0].occasion(0)));
    batch.sets
}

fn wide<T: Real>(values: &[T]) -> Vec<f64> {
    values.iter().map(|value| value.wide()).collect()
}

impl<T: Real> State<T> {
    fn new(simulation: Simulation) -> Self {
        let replica = Key::replica(simulation.seed, 0);
        let mut timeline = Timeline::new();
        timeline.restart(&[&simulation], 1);
        let mut state = Self {
            sets: first_replica_sets(&simulation),
            net: Net::start(&simulation, 0),
            position: Position::default(),
            order: TrialOrder::new(&simulation, Pass::Phase(0), replica),
            streams: Streams::new(&simulation, simulation.phases[0].key, replica),
            test_streams: Streams::new(&simulation, Key::test(""), replica),
            unlearned: None,
            left: 0,
            timeline,
            simulation,
        };
        state.begin_phase(0);
        state
    }

    fn presentation(&self) -> Presentation {
        self.simulation.phases[self.timeline.phase].presentation
    }

    fn begin_phase(&mut self, phase: usize) {
        let (simulation, replica) = (&self.simulation, Key::replica(self.simulation.seed, 0));
        if self.timeline.take_damage(&[simulation], phase) {
            self.net.damage(simulation, Pass::Phase(phase), replica);
        }
        self.timeline.begin_phase(&[simulation], phase);
        self.order = TrialOrder::new(simulation, Pass::Phase(phase), replica);
        self.streams = Streams::new(simulation, simulation.phases[phase].key, replica);
    }

    /// Moves on from a phase that is over: to the next that has epochs, or after the last to a repeat of it.
    fn leave_phase(&mut self) {
        let has_next = |state: &Self| state.timeline.phase + 1 < state.simulation.phases.len();
        if has_next(self) {
            // The next phase starts at the same epoch, however early this one ended.
            self.timeline.stopping.epoch =
                self.timeline.stopping.epoch.max(self.timeline.end(&self.simulation));
        }
        self.timeline.settle_rounding(&[&self.simulation]);
        self.timeline.begin_phase(&[&self.simulation], self.timeline.phase);
        while has_next(self) {
            self.begin_phase(self.timeline.phase + 1);
            if self.simulation.phases[self.timeline.phase].epochs > 0 {
                break;
            }
        }
    }

    fn begin_trial(&mut self) -> Stride {
        if self.left == 0 {
            if self.position.last == Some(Stride::Phase)
                || self.simulation.phases[self.timeline.phase].epochs == 0
            {
                self.leave_phase();
            }
            let Timeline { ref stopping, phase, start, .. } = self.timeline;
            let settings = &self.simulation.phases[phase];
            self.order.change(settings.order, self.simulation.set(&settings.presentation));
            self.left = self.order.left();
            let epoch = stopping.epoch + 1;
            self.position = Position { phase, epoch, phase_epochs: epoch - start, ..Position::default() };
        }
        self.prepare_epoch(self.left == self.order.interval_length());
        self.timeline.update_rounding(&[&self.simulation]);
        let (simulation, presentation) = (&self.simulation, self.presentation());
        let (number, pair) =
            (self.order.next_trial(), self.order.take(simulation.set(&presentation), 1)[0] as usize);
        let cuts = simulation.cuts(&presentation, self.timeline.rounding[0]);
        let trial = self.net.present(
            simulation,
            &presentation,
            &cuts,
            self.sets[presentation.set].pair(0, pair),
            &mut self.streams,
        );
        let shown = self.shown(&trial);
        self.position.tss += shown.measures[0];
        self.position.trial = Some((pair, shown));
        self.unlearned = Some((trial, number));
        self.left -= 1;
        Stride::Cycle
    }

    /// Draws the epoch's pairs if they are fresh. Before the first trial of a phase that solves for its weights, does that.
    fn prepare_epoch(&mut self, is_first_trial: bool) {
        let Self { simulation, sets, position, .. } = self;
        let phase = &simulation.phases[self.timeline.phase];
        let (presentation, epoch) = (&phase.presentation, position.phase_epochs.saturating_sub(1));
        let matrix = &mut sets[presentation.set];
        matrix.refresh(
            simulation.set(presentation),
            &[Key::replica(simulation.seed, 0)],
            phase.occasion(epoch),
        );
        if let Some(solution) = phase.solution.filter(|_| is_first_trial) {
            let solve = |progress: &mut Progress| {
                solution.weights((Cpu::best(), &Serial), (simulation, presentation), (matrix, 0, 0), progress)
            };
            let weights = Progress::unwatched(solve);
            self.net.replace_weights(|output, input| weights[(output, input)]);
        }
    }

    fn learn(&mut self, learns: bool) {
        if let Some((trial, number)) = self.unlearned.take().filter(|_| learns) {
            self.net.learn(&self.simulation, self.timeline.phase, &trial, number);
        }
    }

    fn end_trial(&mut self, learns: bool) -> Stride {
        self.learn(learns);
        if self.left > 0 {
            return Stride::Pattern;
        }
        let stopping = &mut self.timeline.stopping;
        stopping.end_epoch(self.position.tss);
        if stopping.divergence == Divergence::Weights && !self.net.has_weights_below(T::infinity()) {
            stopping.diverge(1);
        }
        let is_over = stopping.learning == 0 || stopping.epoch >= self.timeline.end(&self.simulation);
        if is_over { Stride::Phase } else { Stride::Epoch }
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

    fn position(&self) -> &Position {
        &self.position
    }

    fn cycle(&mut self, learns: bool) -> Stride {
        let stride = if self.unlearned.is_some() { self.end_trial(learns) } else { self.begin_trial() };
        *self.position.last.insert(stride)
    }

    fn abandon_epoch(&mut self, learns: bool) {
        self.learn(learns);
        self.timeline.stopping.epoch = self.position.epoch;
        (self.left, self.position.trial) = (0, None);
        self.position.last = self.position.last.map(|last| last.max(Stride::Epoch));
    }

    fn change(&mut self, mut simulation: Simulation) {
        if self.net.weights.iter().flatten().any(|weight| !weight.is_zero()) {
            simulation.weight_scale = self.simulation.weight_scale;
        }
        self.timeline.settle_rounding(&[&self.simulation]);
        self.timeline.stopping.set_criteria(&[&simulation], self.timeline.phase);
        (self.sets, self.simulation) = (first_replica_sets(&simulation), simulation);
    }

    fn widened(&self) -> Box<dyn Stepper> {
        let simulation = Simulation { precision: Precision::F64, ..self.simulation.clone() };
        let widen = |trial: &Trial<T>| Trial {
            input: wide(&trial.input),
            target: wide(&trial.target),
            net: wide(&trial.net),
            output: wide(&trial.output),
            should_be_on: trial.should_be_on.clone(),
            bit_errors: trial.bit_errors.clone(),
            is_accurate: trial.is_accurate,
            is_silent: trial.is_silent,
        };
        let mut timeline = self.timeline.clone();
        timeline.settle_rounding(&[&self.simulation]);
        timeline.inherit_errors(self.simulation.precision.roundoff());
        timeline.stopping.set_criteria(&[&simulation], timeline.phase);
        Box::new(State {
            sets: first_replica_sets(&simulation),
            net: Net {
                weights: self.net.weights.iter().map(|row| wide(row)).collect(),
                removed: self.net.removed.clone(),
            },
            position: self.position.clone(),
            order: self.order.clone(),
            streams: self.streams.clone(),
            test_streams: self.test_streams.clone(),
            unlearned: self.unlearned.as_ref().map(|(trial, number)| (widen(trial), *number)),
            left: self.left,
            timeline,
            simulation,
        })
    }

    fn test(&mut self, input: &[f64], target: &[f64]) -> Shown {
        let own = self.presentation();
        let presentation =
            Presentation { noise: Noise { input: 0.0, target: 0.0, ..own.noise }, margin: 0.0, ..own };
        let bias = self.simulation.network.bias.then_some(&1.0);
        let input: Vec<T> = input.iter().chain(bias).map(|&value| T::of(value)).collect();
        let target: Vec<T> = target.iter().map(|&value| T::of(value)).collect();
        let cuts = self.simulation.cuts(&presentation, self.timeline.rounding[0]);
        let trial = self.net.present(
            &self.simulation,
            &presentation,
            &cuts,
            (&input, &target),
            &mut self.test_streams,
        );
        self.shown(&trial)
    }

    fn pair(&self, pair: usize) -> [Vec<f64>; 2] {
        let (input, target) = self.sets[self.presentation().set].pair(0, pair);
        [wide(&input[..self.simulation.network.inputs]), wide(target)]
    }

    fn has_diverged(&self) -> bool {
        self.timeline.stopping.diverged != 0
    }

    fn weight(&self, output: usize, input: usize) -> f64 {
        (self.net.weights[output][input] * T::of(self.simulation.weight_scale)).wide()
    }
}
