//! Expectations over replicas, for the results that have a closed form: exact ones, and limits as the net grows.

mod capacity;
mod epochs;
mod forgetting;
mod formula;
mod linear;
mod memory;
mod moments;
mod numerics;
mod stability;
mod student;

use formula::Formula;
pub use formula::Validity;
pub use stability::exceeded_bound;

use crate::control::{Cancelled, Progress};
use crate::model::{Measure, Property, Requirement, Simulation};
use crate::records::{Group, Layout, Quantity, RecordedArray};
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
    /// The test has sweeps or winners.
    #[strum(to_string = "the closed form does not allow for `steps`, `update` or winners")]
    Readout,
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

/// The formula of a study of random pairs that gives this variable, if there is one.
fn formula<'a>(simulation: &'a Simulation, variable: &RecordedArray) -> Option<Formula<'a>> {
    match (variable.group, variable.quantity) {
        (_, Quantity::Property(property)) => capacity::formula(simulation, property),
        // Forgetting makes the pairs differ, and a formula has one value for all of them.
        _ if forgetting::covers(simulation, variable) == Some(Validity::Exact) => None,
        (Group::Test(test), Quantity::Measure(measure) | Quantity::PatternMeasure(measure)) => {
            let (test, is_sum) =
                (&simulation.tests[test], variable.quantity == Quantity::Measure(Measure::Tss));
            let own = if measure == Measure::Tss { Measure::Mse } else { measure };
            let formula =
                memory::formula(simulation, test, own).or_else(|| student::formula(simulation, test, own))?;
            let patterns = if is_sum { simulation.set(&test.presentation).count() } else { 1 };
            let values =
                if measure == Measure::Tss { (patterns * simulation.network.outputs) as f64 } else { 1.0 };
            Some(formula.map(move |value| value * values))
        }
        _ => None,
    }
}

/// Whether [`predict`] covers a variable, and how well.
pub fn covers(simulation: &Simulation, variable: &RecordedArray) -> Result<Validity, NoClosedForm> {
    let validity = formula(simulation, variable).map(|formula| formula.validity);
    if let Some(validity) = validity.or_else(|| forgetting::covers(simulation, variable)) {
        return Ok(validity);
    }
    match (variable.group, variable.quantity) {
        (
            Group::Test(_),
            Quantity::Measure(Measure::BitError) | Quantity::PatternMeasure(Measure::BitError),
        ) => Err(NoClosedForm::NotHebbianRecall),
        (_, Quantity::Property(Property::StableLrate | Property::Undecided)) => Err(NoClosedForm::Measure),
        (_, Quantity::Property(_)) => Err(NoClosedForm::NotRandom),
        _ => linear::covers(simulation, variable).map(|()| Validity::Exact),
    }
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
    forgetting::predict(simulation, layout, &mut points, progress)?;
    for variable in layout.variables() {
        let Some(Formula { mut value, .. }) = formula(simulation, variable) else { continue };
        for (row, &epoch) in layout.epochs(variable.group).iter().enumerate() {
            points[layout.point(variable, row)..][..variable.extent[1]].fill(value(epoch, progress)?);
        }
    }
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
