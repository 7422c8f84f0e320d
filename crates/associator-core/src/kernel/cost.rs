//! The rough nanoseconds of one core that each kernel takes.
//!
//! The terms follow the kernels' loops. Their factors are fitted, in relative error, to timings of
//! forced kernels on random nets with AVX-512.

use super::general::allows_pairs;
use super::{KernelKind, shortcuts};
use crate::model::{Activation, Phase, Presentation, Simulation};

/// No wider net has its inputs in lanes.
pub(super) const MOST_NARROW_OUTPUTS: usize = 32;

/// What the cost of a trial depends on.
struct Trial {
    inputs: f64,
    outputs: f64,
    /// Of 16 outputs each.
    vectors: f64,
    pairs: f64,
    /// In an epoch.
    trials: f64,
    /// The registers that one vector takes: 1 in f32, and 2 in f64.
    parts: f64,
    /// 1 if the inputs are noisy, and if the activation takes an exponential or a draw.
    noisy: f64,
    curved: f64,
}

impl Trial {
    fn of(simulation: &Simulation, presentation: &Presentation) -> Self {
        let (set, outputs) = (simulation.set(presentation), simulation.network.outputs as f64);
        let is_plain =
            matches!(presentation.activation, Activation::Linear | Activation::Threshold | Activation::Sign);
        Self {
            inputs: simulation.network.fan_in() as f64,
            outputs,
            vectors: (outputs / 16.0).ceil(),
            pairs: set.count() as f64,
            trials: set.trials() as f64,
            parts: simulation.precision.bytes() as f64 / 4.0,
            noisy: f64::from(presentation.noise.input > 0.0),
            curved: f64::from(!is_plain),
        }
    }

    fn in_replica_lanes(&self, is_general: bool) -> f64 {
        let Self { inputs, outputs, parts, noisy, curved, .. } = *self;
        // Sixteen replicas' weights outgrow the level-2 cache, and then the next. Their rows outgrow the first.
        let (size, units) = (parts * inputs * outputs, inputs + outputs);
        let per_weight =
            [(8e3, 0.019), (14e3, 0.0215), (1e5, 0.028)].into_iter().find(|&(most, _)| size <= most);
        let per_weight = per_weight.map_or(0.1, |(_, cost)| cost) * if is_general { 2.0 } else { 1.0 };
        let per_unit = parts * if parts * units > 400.0 { 0.082 } else { 0.054 } + 0.08 * noisy;
        // In f64 a tile holds half as many units, so their weights cost more than double.
        0.36 + per_weight * (2.0 * parts - 1.0) * inputs * outputs
            + per_unit * units
            + 0.3 * curved * parts * outputs
    }

    fn alone(&self) -> f64 {
        13.0 + self.parts * (0.25 * (self.inputs + self.outputs) + 0.3 * self.inputs * self.vectors)
    }

    /// With output units in lanes, and sums of this many terms.
    fn by_output(&self, terms: f64) -> f64 {
        12.0 + 60.0 / self.trials + self.parts * self.vectors * (2.7 + 4.7 * self.curved + 0.123 * terms)
    }

    fn wide(&self) -> f64 {
        self.by_output(1.8 * self.inputs)
            + self.inputs * (0.095 + 0.116 * self.parts)
            + self.noisy * (0.036 * self.inputs + 1.6 * self.vectors)
    }

    fn general(&self) -> f64 {
        self.by_output(4.0 * self.inputs) + 10.0 + self.inputs * (0.35 + 0.036 * self.noisy)
    }

    fn narrow(&self) -> f64 {
        12.7 + 60.0 / self.trials
            + 0.018 * (1.3 * self.parts - 0.3) * self.inputs * self.outputs
            + self.parts * (0.8 * self.outputs + 0.062 * self.inputs + 13.0 * self.curved)
            + 0.037 * self.noisy * self.inputs
    }

    /// A perceptron pays for its errors, which dwindle sooner the further it is below capacity.
    fn as_perceptrons(&self, epochs: f64) -> f64 {
        if self.curved > 0.0 {
            // Stochastic units draw on every trial, and never stop erring.
            return 12.0 + self.outputs * (1.7 + self.pairs / 1000.0);
        }
        let load = self.pairs / self.inputs;
        let erring = if load > 1.7 { 1.0 } else { ((0.5 + 3.0 * load).powi(2) / epochs).min(1.0) };
        45.0 / self.trials + 0.06 * self.outputs + erring * (7.0 + self.outputs * (1.8 + self.pairs / 150.0))
    }
}

/// So few outputs would leave most lanes empty, so the blocked kernel puts inputs in lanes instead.
pub(super) fn is_narrow(simulation: &Simulation) -> bool {
    simulation.network.outputs <= MOST_NARROW_OUTPUTS
        && favours_narrow(simulation)
        && shortcuts::is_rank_one(simulation)
}

/// Whether the blocked kernel trains faster with inputs in lanes than with outputs.
fn favours_narrow(simulation: &Simulation) -> bool {
    let trial = Trial::of(simulation, &simulation.phases[0].presentation);
    let turning_weights = 0.4 * trial.inputs * trial.outputs / simulation.training_trials().max(1.0);
    trial.narrow() + turning_weights < trial.wide()
}

impl KernelKind {
    /// One replica's training, setting up included.
    pub fn training_work(self, simulation: &Simulation) -> f64 {
        let training =
            (0..simulation.phases.len()).map(|phase| self.phase_work(simulation, phase)).sum::<f64>();
        let Trial { inputs, outputs, vectors, parts, .. } =
            Trial::of(simulation, &simulation.phases[0].presentation);
        let pairs = shortcuts::training_pairs(simulation) as f64;
        let own = f64::from(simulation.trained_sets().iter().any(|set| !set.is_shared()));
        let overlap = if shortcuts::gram_coding(simulation).is_some() {
            0.1 + inputs / 4e3
        } else {
            0.3 + inputs / 100.0
        };
        training
            + match self {
                Self::ReplicaLanes => {
                    0.03 * parts * inputs * outputs + 0.2 * own * pairs * (inputs + outputs)
                }
                Self::PatternSpace if shortcuts::is_perceptron(simulation) => {
                    730.0 + 25.0 * outputs + own * pairs * (0.2 * inputs + pairs * overlap)
                }
                Self::PatternSpace => 290.0 + own * pairs * (0.1 * inputs + pairs * overlap),
                Self::Reference | Self::Blocked | Self::General | Self::Sparse => {
                    260.0 + 1.9 * parts * inputs * vectors
                }
            }
    }

    /// The work of a replica that is alone in its batch, as a multiple of its work in a full one.
    pub fn single_work(self, simulation: &Simulation) -> f64 {
        let trial = Trial::of(simulation, &simulation.phases[0].presentation);
        match self {
            Self::ReplicaLanes => trial.alone() / trial.in_replica_lanes(false),
            _ => 1.0,
        }
    }

    fn phase_work(self, simulation: &Simulation, index: usize) -> f64 {
        let phase = &simulation.phases[index];
        // Lanes idle until their slowest has stopped or is deferred.
        let idling = if self == Self::ReplicaLanes && phase.ecrit > 0.0 { 1.6 } else { 1.0 };
        let trials = phase.epochs as f64 * simulation.set(&phase.presentation).trials() as f64;
        let set = simulation.set(&phase.presentation);
        // Fresh pairs are drawn for every trial, and replica lanes must turn them on their side as well.
        let drawing = match self {
            _ if !set.is_fresh() => 0.0,
            Self::Sparse => 100.0,
            Self::ReplicaLanes => 0.6 * (set.inputs() + set.outputs()) as f64,
            _ => 0.3 * (set.inputs() + set.outputs()) as f64,
        };
        idling * trials * (drawing + self.trial_work(simulation, index, &phase.presentation))
    }

    /// One trial that is shown as `presentation` says, and learned as in `phase`.
    pub fn trial_work(self, simulation: &Simulation, phase: usize, presentation: &Presentation) -> f64 {
        let mut trial = Trial::of(simulation, presentation);
        if self == Self::PatternSpace {
            trial.pairs = shortcuts::training_pairs(simulation) as f64;
        }
        let Trial { inputs, outputs, vectors, pairs, parts, .. } = trial;
        match self {
            Self::Reference => 60.0 + 2.0 * inputs * outputs + 5.0 * (inputs + outputs),
            Self::ReplicaLanes => {
                trial.in_replica_lanes(simulation.requirements_in(phase).unmet(allows_pairs).is_some())
            }
            Self::Sparse => {
                let set = simulation.set(presentation);
                let cues = set.active_inputs().unwrap_or(inputs);
                if set.sparse_code().is_some() {
                    return 10.0 + vectors * (2.0 + 0.4 * cues);
                }
                20.0 + 300.0 / trial.trials + cues + parts * vectors * (2.0 + 4.7 * trial.curved + 0.7 * cues)
            }
            Self::General => trial.general(),
            Self::Blocked if !shortcuts::takes_blocks(simulation, phase) => trial.general(),
            Self::Blocked if is_narrow(simulation) => trial.narrow(),
            Self::Blocked => trial.wide(),
            Self::PatternSpace if shortcuts::is_perceptron(simulation) => {
                // With a criterion, the epochs without errors are never run.
                let epochs =
                    |phase: &Phase| if phase.ecrit > 0.0 { phase.epochs.min(20) } else { phase.epochs };
                trial.as_perceptrons(simulation.phases.iter().map(|phase| epochs(phase) as f64).sum())
            }
            Self::PatternSpace => trial.by_output(pairs) + 0.05 * parts * pairs,
        }
    }
}
