//! Teachers: nets of random weights whose answers are a set's targets.

use super::unit::UnitSummary;
use super::{Code, Coding, Levels};
use crate::random::{Distribution, GAUSSIAN_BOUND, Key, NoiseKind, Purpose};
use crate::simd::{Cpu, Real, dispatch, dot};

/// What a teacher makes of its net input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum TeacherKind {
    /// The target is the net input.
    Linear,
    /// The target is high if the net input is positive, and otherwise low.
    Sign,
}

/// How a set takes its targets from the replica's teacher.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Teacher {
    /// What it makes of its net input.
    pub kind: TeacherKind,
    /// The standard deviation of Gaussian noise on that net input.
    pub noise: f64,
}

impl Teacher {
    /// What is known of its targets, over all teachers, given the codes of the inputs and of a sign teacher's answers.
    pub(super) fn unit(self, inputs: Code, targets: Code) -> UnitSummary {
        if self.kind == TeacherKind::Sign {
            return targets.unit();
        }
        let variance = inputs.unit().mean_square() + self.noise * self.noise;
        let bound = GAUSSIAN_BOUND * variance.sqrt();
        UnitSummary {
            mean: 0.0,
            variance,
            levels: Levels { low: -bound, high: bound, graded: true },
            mirror: 0.0,
        }
    }

    /// Sets the `targets` to the answers of the teacher's `weights`. If it has noise, they must hold that already.
    pub(super) fn answer<'a, T: Real>(
        self,
        cpu: Cpu,
        weights: &[T],
        coding: Coding,
        pairs: impl Iterator<Item = (&'a [T], &'a mut [T])>,
    ) {
        let low = T::of(Code::even(coding).unit().levels.low);
        dispatch!(cpu, simd => {
            for (input, targets) in pairs {
                for (target, row) in targets.iter_mut().zip(weights.chunks_exact(input.len())) {
                    let net = dot(simd, row, input) + if self.noise > 0.0 { *target } else { T::zero() };
                    *target = match self.kind {
                        TeacherKind::Linear => net,
                        TeacherKind::Sign => std::hint::select_unpredictable(net > T::zero(), T::one(), low),
                    };
                }
            }
        });
    }
}

/// Fills `weights`, which is `[output][input]`, with the teacher of `replica`. Each row is a random direction.
pub(super) fn draw_teacher<T: Real>(cpu: Cpu, replica: Key, inputs: usize, weights: &mut [T]) {
    let (streams, gaussian) =
        (Key::NETWORK.to(Purpose::Teacher), Distribution::Noise(NoiseKind::Gaussian, 1.0));
    super::draw::fill(cpu, (streams, replica), gaussian, inputs, weights, inputs);
    for row in weights.chunks_exact_mut(inputs) {
        let scale = T::of(row.iter().map(|weight| weight.wide().powi(2)).sum::<f64>().sqrt().recip());
        row.iter_mut().for_each(|weight| *weight *= scale);
    }
}
