//! How close a student comes to its teacher, on Gaussian inputs and from weights of 0.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use super::formula::{Formula, Validity, as_gaussian, is_clean, needs_only};
use super::numerics::{boundary, gardner_integral, integral, normal_density, peak};
use crate::control::Progress;
use crate::model::{
    Activation, Learning, Measure, Order, Phase, Readout, Requirement, Rule, Simulation, Solver, Test,
};
use crate::patterns::{Coding, PatternSet, Source, Teacher, TeacherKind};

/// The teacher of a set that each replica draws for itself, and how far the theory of Gaussian inputs holds for it.
fn lesson(set: &PatternSet) -> Option<(Teacher, Validity)> {
    let &Source::Random { inputs: (inputs, code), teacher: Some(teacher), .. } = set.source() else {
        return None;
    };
    as_gaussian(code, inputs)
        .filter(|_| !set.is_shared() && !set.is_centred())
        .map(|validity| (teacher, validity))
}

pub(super) fn formula<'a>(simulation: &'a Simulation, test: &Test, measure: Measure) -> Option<Formula<'a>> {
    let ([phase], network) = (&simulation.phases[..], &simulation.network) else { return None };
    let set = simulation.set(&phase.presentation);
    let (teacher, validity) =
        lesson(set).filter(|_| !network.bias && !test.damage.is_any() && simulation.starts_at_zero())?;
    let student = Student { simulation, phase, set, teacher, validity };

    // On new pairs, the errors of the answers follow from those of the weights.
    let (shown, presentation) = (simulation.set(&test.presentation), &test.presentation);
    let is_new = (shown.is_fresh() || !std::ptr::eq(shown, set))
        && is_clean(simulation, test)
        && presentation.readout == Readout::PLAIN;
    let examiner = lesson(shown).filter(|_| is_new).map(|(examiner, _)| examiner);
    match (measure, examiner) {
        (Measure::TeacherDistance, _) => student.distance(),
        (Measure::GeneralizationError, _) => student.angle(),
        (Measure::Mse, Some(Teacher { kind: TeacherKind::Linear, noise }))
            if presentation.activation == Activation::Linear =>
        {
            let floor = noise * noise + presentation.noise.kind.variance(presentation.noise.target);
            Some(student.distance()?.map(move |distance| distance + floor))
        }
        (Measure::BitError, Some(Teacher { kind: TeacherKind::Sign, noise: 0.0 })) => student
            .angle()
            .filter(|_| matches!(presentation.activation, Activation::Sign | Activation::Threshold)),
        _ => None,
    }
}

#[derive(Clone, Copy)]
struct Student<'a> {
    simulation: &'a Simulation,
    phase: &'a Phase,
    set: &'a PatternSet,
    teacher: Teacher,
    validity: Validity,
}

impl<'a> Student<'a> {
    /// Whether no pair is shown twice.
    fn is_online(self) -> bool {
        self.phase.order != Order::Sampled && (self.set.is_fresh() || self.phase.epochs <= 1)
    }

    /// The number of different examples for each input, after some epochs.
    fn load(self, epochs: u64) -> f64 {
        let epochs = if self.set.is_fresh() { epochs } else { epochs.min(1) };
        epochs as f64 * self.set.count() as f64 / self.set.inputs() as f64
    }

    fn learns_by(self, rule: Rule, settings: &[Requirement]) -> bool {
        let always = [Requirement::Rule(rule), Requirement::Pairs, Requirement::FreshPairs];
        self.phase.learning.lrate > 0.0 && needs_only(self.simulation, &[&always, settings].concat())
    }

    fn solves_by(self, solver: Solver) -> Option<f64> {
        let is_free = self.simulation.mask().is_none() && self.simulation.network.weight_range.is_none();
        self.phase
            .solution
            .filter(|solution| solution.solver == solver && is_free)
            .map(|solution| solution.ridge)
    }

    /// The `generalization_error` under a teacher of signs without noise.
    fn angle(self) -> Option<Formula<'a>> {
        let (set, activation) = (self.set, self.phase.presentation.activation);
        let has_signs = set.has_targets_in(Coding::Bipolar);
        let error: fn(f64) -> f64 = match self.teacher {
            Teacher { kind: TeacherKind::Linear, .. } => return None,
            Teacher { noise, .. } if noise > 0.0 => return None,
            _ if self.solves_by(Solver::MaxMargin).is_some() => widest_margin_error,
            _ if self.learns_by(Rule::Hebb, &[]) && has_signs && self.phase.order != Order::Sampled => {
                |load| (FRAC_PI_2 / load).sqrt().atan() / PI
            }
            _ if self.learns_by(Rule::Delta, &[]) && self.is_online() => (activation
                == if has_signs { Activation::Sign } else { Activation::Threshold })
            .then_some(perceptron_error)?,
            _ => return None,
        };
        Some(Formula::new(
            Validity::Limit,
            move |epoch| if epoch == 0 { 0.5 } else { error(self.load(epoch)) },
        ))
    }

    /// The `teacher_distance` under a linear teacher.
    fn distance(self) -> Option<Formula<'a>> {
        let Self { set, phase, teacher, validity, .. } = self;
        let (inputs, pairs, noise) = (set.inputs() as f64, set.count() as f64, teacher.noise * teacher.noise);
        if teacher.kind != TeacherKind::Linear {
            return None;
        }
        match self.solves_by(Solver::LeastSquares) {
            Some(0.0) => {
                // Within one pair of as many pairs as inputs, noise has an infinite mean effect.
                let room = (inputs - pairs).abs() - 1.0;
                let fitted = if noise == 0.0 {
                    0.0
                } else if room > 0.0 {
                    noise * inputs.min(pairs) / room
                } else {
                    f64::NAN
                };
                Some(Formula::once_trained(validity, 1.0, move || (1.0 - pairs / inputs).max(0.0) + fitted))
            }
            Some(ridge) => Some(Formula::once_trained(Validity::Limit, 1.0, move || {
                ridge_distance(pairs / inputs, ridge / inputs, noise)
            })),
            None => {
                use Requirement::{Decay, FallingRate, FastDecay, Normalization, TargetNoise};
                let settings: &[_] = match phase.learning.normalize {
                    true if inputs > 2.0 => &[TargetNoise, FallingRate, Normalization],
                    _ => &[TargetNoise, FallingRate, Decay, FastDecay],
                };
                let applies = self.learns_by(Rule::Delta, settings)
                    && self.is_online()
                    && phase.presentation.activation == Activation::Linear;
                let noise = noise + phase.presentation.noise.kind.variance(phase.presentation.noise.target);
                applies.then(|| self.online_distance(noise))
            }
        }
    }

    /// The delta rule of linear units on new examples, whose targets have noise of this variance.
    fn online_distance(self, noise: f64) -> Formula<'a> {
        let (learning, inputs) = (&self.phase.learning, self.set.inputs() as f64);
        let Learning { lrate, decay, normalize, .. } = *learning;
        // The means of `|w - B|^2` and of `(w - B) . B`.
        let (mut distance, mut along, mut trial) = (1f64, -1.0, 0);
        let value = move |epoch: u64, progress: &mut Progress| {
            while trial < epoch * self.set.count() as u64 {
                let rate = lrate * learning.rate_factor(trial);
                let kept = 1.0 - decay - rate;
                distance = if normalize {
                    (1.0 - rate * (2.0 - rate) / inputs) * distance + rate * rate * noise / (inputs - 2.0)
                } else {
                    (kept * kept + (inputs + 1.0) * rate * rate) * distance + inputs * rate * rate * noise
                        - 2.0 * decay * kept * along
                        + decay * decay
                };
                (along, trial) = (kept * along - decay, trial + 1);
                if trial % (1 << 20) == 0 {
                    progress.check()?;
                }
            }
            Ok(if distance.is_finite() { distance } else { f64::NAN })
        };
        Formula { validity: self.validity, value: Box::new(value) }
    }
}

/// The error of the perceptron rule after this many new examples for each input.
fn perceptron_error(load: f64) -> f64 {
    // The state is `w . B` and `|w|^2`. It moves by midpoint steps in the logarithm of the load.
    const STEPS: u32 = 1000;
    let cosine = |[overlap, square]: [f64; 2]| (overlap / square.sqrt()).min(1.0);
    let slope = |load: f64, state: [f64; 2]| {
        let gain = (1.0 - cosine(state)) / TAU.sqrt();
        [gain, cosine(state).acos() / PI - 2.0 * state[1].sqrt() * gain].map(|rate| rate * load)
    };
    let mut now = 1e-6 * load.min(1.0);
    let (step, mut state) = ((load / now).ln() / f64::from(STEPS), [now / TAU.sqrt(), now / 2.0]);
    for _ in 0..STEPS {
        let moved = |slope: [f64; 2], by: f64| [0, 1].map(|part| state[part] + by * slope[part]);
        state = moved(slope(now * (step / 2.0).exp(), moved(slope(now, state), step / 2.0)), step);
        now *= step.exp();
    }
    cosine(state).acos() / PI
}

/// The error of the weights with the widest margin: the angle from the teacher at which the margin is widest.
fn widest_margin_error(load: f64) -> f64 {
    let margin = |log_angle: f64| {
        let (sine, cosine) = log_angle.exp().sin_cos();
        let is_reached = |margin: f64| {
            let demand =
                |field: f64| 2.0 * normal_density(field) * gardner_integral((margin - cosine * field) / sine);
            load * integral(((margin + 6.0 * sine) / cosine).clamp(0.0, 6.0), demand) < 1.0
        };
        boundary([-6.0, 6.0 + load.sqrt().recip()], is_reached)
    };
    peak([(0.1 / (1.0 + load)).ln(), (FRAC_PI_2 - 1e-3).ln()], margin).exp() / PI
}

/// The distance of ridge regression from the teacher, with the `ridge` taken over the number of inputs.
fn ridge_distance(load: f64, ridge: f64, noise: f64) -> f64 {
    // The means of `1 / (e + ridge)` and of its square over the eigenvalues `e` of Marchenko and Pastur's law.
    let middle = ridge + load - 1.0;
    let root = (middle * middle + 4.0 * ridge).sqrt();
    let first = if middle > 0.0 { 2.0 / (root + middle) } else { (root - middle) / (2.0 * ridge) };
    let second = (first * first + first) / root;
    ridge * ridge * second + noise * (first - ridge * second)
}
