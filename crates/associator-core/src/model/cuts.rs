//! What counts as on and off, and when two outputs are a tie.

use super::{Activation, Presentation, Rounding, Simulation};
use crate::patterns::Levels;

/// How the outputs and targets of one phase or test are judged.
///
/// On and off are settled before centring, so a unit's shift is added before it is compared with a cut. A curved
/// unit is judged by its net input in the kernel's weight unit, because its output rounds to a limit or to the middle.
#[derive(Clone, Debug)]
pub(crate) struct Cuts<'a> {
    /// A clean target is on above this.
    pub target: f64,
    /// What is added to each target. It is empty if nothing is.
    pub target_shifts: &'a [f64],
    /// A unit is on above this.
    pub output: f64,
    /// What is added to each unit's output or net input. It is empty if nothing is.
    pub output_shifts: Vec<f64>,
    /// Two units that differ by no more than this are a tie.
    pub tolerance: f64,
    /// A true net input no larger than this is a tie with 0.
    pub net_tolerance: f64,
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

    /// The cuts of `presentation`, for weights with this `rounding`.
    pub(crate) fn cuts(&self, presentation: &Presentation, rounding: Rounding) -> Cuts<'_> {
        let cut = self.cut() * presentation.target;
        let target_means = self.set(presentation).target_means();
        // Outputs learn the centred targets of the training set, however a test's own are centred.
        let trained_means = self.sets[presentation.training_set].target_means();
        let net_tolerance = rounding.tolerance(self, presentation);

        let (lowest, highest) = presentation.activation.range();
        let is_own = presentation.activation == self.phases[0].presentation.activation;
        // The net input, in the kernel's unit, at which a curved unit has the output `cut`.
        let net_at = |cut: f64| match presentation.activation {
            _ if !(is_own && lowest < cut && cut < highest) => 0.0,
            Activation::Sigmoid => (cut / (1.0 - cut)).ln() * presentation.temp / self.weight_scale,
            _ => cut.atanh() * presentation.temp / self.weight_scale,
        };
        let curved_tolerance = net_tolerance / self.weight_scale;
        let (output, output_shifts, tolerance) = match presentation.activation {
            Activation::Linear => (cut, trained_means.to_vec(), net_tolerance),
            Activation::Sigmoid | Activation::Tanh if trained_means.is_empty() => {
                (net_at(cut), Vec::new(), curved_tolerance)
            }
            Activation::Sigmoid => (0.0, Vec::new(), curved_tolerance),
            Activation::Tanh => {
                (0.0, trained_means.iter().map(|mean| -net_at(cut - mean)).collect(), curved_tolerance)
            }
            Activation::Threshold | Activation::Sign | Activation::Stochastic => {
                (lowest.midpoint(highest), Vec::new(), 0.0)
            }
        };
        // Subtracting a mean and adding it back rounds too.
        let shifting = |shifts: &[f64], cut: f64| {
            let largest = shifts.iter().map(|shift| shift.abs() + cut.abs()).fold(0.0, f64::max);
            4.0 * self.precision.roundoff() * largest
        };
        let tolerance = tolerance + shifting(&output_shifts, output);
        let least_output = match presentation.activation {
            Activation::Linear => net_tolerance,
            Activation::Tanh => (net_tolerance / presentation.temp).min(1e-3),
            _ => 0.0,
        };
        Cuts {
            target: cut + shifting(target_means, cut),
            target_shifts: target_means,
            output: output + tolerance,
            output_shifts,
            tolerance,
            net_tolerance,
            least_length: least_output * (self.network.outputs as f64).sqrt(),
        }
    }
}
