//! Exact expectations over replicas, for the results that have a closed form.

mod capacity;
mod epochs;
mod forgetting;
mod linear;
mod moments;
mod stability;

pub use stability::exceeded_bound;

use crate::control::{Cancelled, Progress};
use crate::model::{Requirement, Simulation};
use crate::records::{Layout, RecordedArray};
use crate::simd::Cpu;

/// Why a result has no theory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum NoClosedForm {
    /// The measure is not linear or quadratic in the weights.
    #[strum(to_string = "no closed form is known for this measure")]
    Measure,
    /// The activation is not linear.
    #[strum(to_string = "the closed form needs linear units")]
    Activation,
    /// The training has a setting that the theory does not allow for.
    #[strum(to_string = "the closed form does not allow for {0}")]
    Setting(Requirement),
    /// Each replica has its own patterns.
    #[strum(to_string = "the closed form needs the same patterns in every replica (`shared = true`)")]
    OwnPatterns,
    /// Each replica is given its own weights.
    #[strum(to_string = "the closed form needs one set of starting weights for all replicas")]
    Connectivity,
    /// The sum over orders is too long.
    #[strum(to_string = "the closed form for permuted order is limited to 12 trials an epoch")]
    LongPermutation,
    /// Bit errors of anything but a plain Hebbian memory.
    #[strum(
        to_string = "the closed form is for Hebbian recall of each replica's own random bipolar pairs, with no bias, noise or damage"
    )]
    NotHebbianRecall,
    /// Properties of anything but an even random set.
    #[strum(
        to_string = "the closed form needs each replica's own random set, with even targets, and Gaussian inputs or at least 32 even bipolar ones"
    )]
    NotRandom,
}

/// Whether [`predict`] covers a variable.
pub fn covers(simulation: &Simulation, variable: &RecordedArray) -> Result<(), NoClosedForm> {
    if forgetting::covers(simulation, variable) {
        return Ok(());
    }
    capacity::value(simulation, variable)
        .map_or_else(|| linear::covers(simulation, variable), |value| value.map(drop))
}

/// The expected value of every point of the layout, or NaN where there is no closed form.
pub fn predict(
    simulation: &Simulation,
    layout: &Layout,
    cpu: Cpu,
    progress: &mut Progress,
) -> Result<Vec<f64>, Cancelled> {
    let mut points = vec![f64::NAN; layout.points()];
    linear::predict(simulation, layout, cpu, &mut points, progress)?;
    capacity::predict(simulation, layout, &mut points);
    forgetting::predict(simulation, layout, &mut points, progress)?;
    Ok(points)
}

/// About the most bytes that [`predict`] uses.
pub fn memory(simulation: &Simulation, layout: &Layout) -> f64 {
    8.0 * layout.points() as f64 + linear::memory(simulation, layout) + forgetting::memory(simulation)
}

/// The rough nanoseconds that [`predict`] takes.
pub fn work(simulation: &Simulation, layout: &Layout) -> f64 {
    linear::work(simulation, layout)
}
