//! The exact first and second moments of a linear net's weights, carried from trial to trial.
//!
//! With `A = E[W]`, `S = E[W'W]`, input noise of covariance `D` and a clean pair `x`, `t`:
//!
//! ```text
//! R = x x' + D      u = A't      E[pss] = t.t + M var(target noise) - 2 u.x + x'Sx + trace(DS)
//! A <- r A + e (t x' - A R)
//! S <- r^2 S + r e (u x' + x u' - S R - R S) + e^2 (E[pss] R + 2 (g x' + x g') + 2 DSD + k diag(S))
//! ```
//!
//! Here `e` is the trial's learning rate, `r` is 1 less the decay, `g = D (Sx - u)`, and
//! `k` is the noise's fourth cumulant. That is the delta rule. The Hebb rule drops
//! the terms that come from the output.

use faer::linalg::matmul::matmul;
use faer::{Accum, Col, ColRef, Mat, Par};

use crate::model::Connectivity;
use crate::model::{Damage, Learning, Network, Noise, NoiseKind, Rule};

#[derive(Clone)]
pub(super) struct WeightMoments {
    /// `A`, `[output][input]`, with the bias as the last input.
    pub mean: Mat<f64>,
    /// `S`
    pub square: Mat<f64>,
    /// The inputs other than the bias.
    inputs: usize,
}

/// The expected sums of one or more trials.
#[derive(Clone, Copy, Default)]
pub(super) struct Expected {
    pub tss: f64,
    /// `t . out`
    pub dot: f64,
}

impl Expected {
    pub fn add(&mut self, share: f64, other: Self) {
        self.tss += share * other.tss;
        self.dot += share * other.dot;
    }
}

impl WeightMoments {
    pub fn starting(network: &Network) -> Self {
        let (fan_in, spread) =
            (network.fan_in(), network.outputs as f64 * NoiseKind::Uniform.variance(network.init));
        Self {
            mean: Mat::zeros(network.outputs, fan_in),
            square: Mat::<f64>::identity(fan_in, fan_in) * spread,
            inputs: network.inputs,
        }
    }

    /// Starts from the given weights instead.
    pub fn wire(&mut self, connectivity: &Connectivity) {
        let (outputs, fan_in) = self.mean.shape();
        self.mean = Mat::from_fn(outputs, fan_in, |output, input| connectivity.start(0, output, input, 0.0));
        self.square = self.mean.transpose() * &self.mean;
        for input in 0..fan_in {
            self.square[(input, input)] += (0..outputs)
                .map(|output| NoiseKind::Uniform.variance(connectivity.spread(output, input)))
                .sum::<f64>();
        }
    }

    pub fn zeroed(&self) -> Self {
        let zeros = |like: &Mat<f64>| Mat::zeros(like.nrows(), like.ncols());
        Self { mean: zeros(&self.mean), square: zeros(&self.square), inputs: self.inputs }
    }

    /// Mixes in another possibility that has the chance `share`.
    pub fn add(&mut self, share: f64, other: &Self) {
        for (ours, theirs) in [(&mut self.mean, &other.mean), (&mut self.square, &other.square)] {
            faer::zip!(ours, theirs).for_each(|faer::unzip!(ours, theirs)| *ours += share * theirs);
        }
    }

    /// The expected output.
    pub fn output(&self, input: &[f64]) -> Col<f64> {
        &self.mean * ColRef::from_slice(input)
    }

    /// `u`, `Sx`, the expected `t . t`, and the trial's expected sums.
    fn terms(&self, (input, target): (&[f64], &[f64]), noise: Noise) -> (Col<f64>, Col<f64>, f64, Expected) {
        let (x, t) = (ColRef::from_slice(input), ColRef::from_slice(target));
        let (u, sx) = (self.mean.transpose() * t, &self.square * x);
        let target_square = t.squared_norm_l2() + target.len() as f64 * noise.kind.variance(noise.target);
        let trace: f64 = (0..self.inputs).map(|unit| self.square[(unit, unit)]).sum();
        let dot = u.transpose() * x;
        let tss = target_square - 2.0 * dot + x.transpose() * &sx + noise.kind.variance(noise.input) * trace;
        // Rounding can take an error of 0 below it.
        (u, sx, target_square, Expected { tss: if tss < 0.0 { 0.0 } else { tss }, dot })
    }

    pub fn answer(&self, pair: (&[f64], &[f64]), noise: Noise) -> Expected {
        self.terms(pair, noise).3
    }

    /// Learns the trial that has this number in its phase. Returns what was expected before it.
    pub fn learn(
        &mut self,
        pair: (&[f64], &[f64]),
        noise: Noise,
        learning: &Learning,
        trial: u64,
    ) -> Expected {
        let (lrate, kept) = (learning.lrate * learning.rate_factor(trial), learning.retention());
        let ((u, sx, target_square, expected), x) = (self.terms(pair, noise), pair.0);
        let (feedback, step_square) =
            if learning.rule == Rule::Delta { (1.0, expected.tss) } else { (0.0, target_square) };
        let variances: Vec<f64> = (0..x.len())
            .map(|unit| if unit < self.inputs { noise.kind.variance(noise.input) } else { 0.0 })
            .collect();
        let cumulant = if noise.kind == NoiseKind::Uniform { -2.0 / 15.0 * noise.input.powi(4) } else { 0.0 };

        // All that is of rank one gathers in `v x' + x v'`.
        let v: Vec<f64> = (0..x.len())
            .map(|unit| {
                let second_order =
                    step_square * x[unit] / 2.0 + 2.0 * feedback * variances[unit] * (sx[unit] - u[unit]);
                kept * lrate * (u[unit] - feedback * sx[unit]) + lrate * lrate * second_order
            })
            .collect();
        let errors = ColRef::from_slice(pair.1) - self.output(x) * feedback;
        for (unit, &variance) in variances.iter().enumerate() {
            let (column, shrink) = (self.square.col_as_slice_mut(unit), feedback * lrate * variance);
            let extra = if variance > 0.0 {
                lrate * lrate * (step_square * variance + feedback * cumulant * column[unit])
            } else {
                0.0
            };
            for (((value, other_variance), other_v), other_x) in
                column.iter_mut().zip(&variances).zip(&v).zip(x)
            {
                let other_shrink = feedback * lrate * other_variance;
                *value = *value * (kept * (kept - shrink - other_shrink) + 2.0 * shrink * other_shrink)
                    + other_v * x[unit]
                    + other_x * v[unit];
            }
            column[unit] += extra;
            self.mean.col_as_slice_mut(unit).iter_mut().for_each(|weight| *weight *= kept - shrink);
        }
        matmul(
            &mut self.mean,
            Accum::Add,
            errors.as_mat(),
            ColRef::from_slice(x).transpose().as_mat(),
            lrate,
            Par::Seq,
        );
        expected
    }

    /// The moments of a damaged copy. Biases are spared.
    pub fn damaged(&self, damage: Damage) -> Self {
        let survives = (1.0 - damage.lesion_weights) * (1.0 - damage.lesion_inputs);
        let kept = |unit: usize| if unit < self.inputs { survives } else { 1.0 };
        let noise = self.mean.nrows() as f64 * NoiseKind::Uniform.variance(damage.weight_noise);
        let square = |row: usize, column: usize| match self.square[(row, column)] {
            value if row == column && row < self.inputs => survives * (value + noise),
            value => kept(row) * kept(column) * value,
        };
        Self {
            mean: Mat::from_fn(self.mean.nrows(), self.mean.ncols(), |output, input| {
                kept(input) * self.mean[(output, input)]
            }),
            square: Mat::from_fn(self.square.nrows(), self.square.ncols(), square),
            inputs: self.inputs,
        }
    }
}
