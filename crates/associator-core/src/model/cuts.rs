//! What counts as on and off, and when two outputs are a tie.

use super::{Activation, Presentation, Rounding, Simulation};
use crate::patterns::Levels;

/// How the outputs and targets of one phase or test are judged.
///
/// On and off are settled before centring, so a unit's mean is added back before it is compared with a cut.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cuts<'a> {
    /// A clean target is on above this.
    pub target: f64,
    /// What is added to each target. It is empty if nothing is.
    pub target_means: &'a [f64],
    /// An output is on above this.
    pub output: f64,
    /// What is added to each output. It is empty if nothing is.
    pub output_means: &'a [f64],
    /// A net input no larger than this is a tie with 0.
    pub net_tolerance: f64,
    /// An output is a tie with a lower one, `y`, within `a + b y + c y^2` of it.
    pub output_tolerance: [f64; 3],
    /// A vector of outputs that is shorter than this is zero but for rounding.
    pub least_length: f64,
}

impl Levels {
    /// The target that separates on from off, for a net of these units that is trained on these levels.
    pub fn cut(self, activation: Activation) -> f64 {
        let is_signed = match activation {
            _ if self.graded => self.low < 0.0,
            Activation::Linear => self.low < 0.0,
            _ => activation.range().0 < 0.0,
        };
        self.midpoint().unwrap_or(if is_signed { 0.0 } else { 0.5 })
    }
}

impl Simulation {
    /// The target that separates on from off in every phase and test, before centring.
    pub fn cut(&self) -> f64 {
        self.levels.cut(self.phases[0].presentation.activation)
    }

    /// The cuts of `how`, for weights with this `rounding`.
    pub(crate) fn cuts(&self, how: &Presentation, rounding: Rounding) -> Cuts<'_> {
        let cut = self.cut() * how.target;
        let target_means = self.set(how).target_means();
        // Outputs learn the centred targets of the training set, however a test's own are centred.
        let is_trained = self.sets.iter().all(|set| set.target_means().is_empty())
            || self.phases.iter().any(|phase| phase.presentation.set == how.set);
        let training = &self.phases[0].presentation;
        let trained_means = self.set(if is_trained { how } else { training }).target_means();

        let (lowest, highest) = how.activation.range();
        let is_own = how.activation == training.activation && lowest < cut && cut < highest;
        let (output, output_means) = match how.activation {
            Activation::Linear => (cut, trained_means),
            Activation::Tanh if is_own => (cut, trained_means),
            Activation::Sigmoid if is_own && trained_means.is_empty() => (cut, &[][..]),
            _ => (lowest.midpoint(highest), &[][..]),
        };

        let net_tolerance = rounding.tolerance(self, how);
        let slope = net_tolerance / how.temp;
        // A curved unit also rounds its own output.
        let own = if net_tolerance > 0.0 { 4.0 * self.precision.roundoff() } else { 0.0 };
        let [a, b, c] = match how.activation {
            Activation::Linear => [net_tolerance, 0.0, 0.0],
            Activation::Sigmoid => [0.0, slope.min(0.01) + own, -slope.min(0.01)],
            Activation::Tanh => [slope.min(0.01), 0.0, own - slope.min(0.01)],
            Activation::Threshold | Activation::Sign | Activation::Stochastic => [0.0; 3],
        };
        // Subtracting a mean and adding it back rounds too.
        let centring = |means: &[f64]| {
            let largest = means.iter().map(|mean| mean.abs() + cut.abs()).fold(0.0, f64::max);
            4.0 * self.precision.roundoff() * largest
        };
        let least_length = a * (self.network.outputs as f64).sqrt();
        let a = a + centring(output_means);
        Cuts {
            target: cut + centring(target_means),
            target_means,
            output: output + a + output * (b + output * c),
            output_means,
            net_tolerance,
            output_tolerance: [a, b, c],
            least_length,
        }
    }
}
