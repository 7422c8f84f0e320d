//! Conjugate gradients on the normal equations, for a band of output units at once.

use faer::Mat;

use super::equations::Equations;
use super::factor::{Elimination, Factor};
use crate::control::{Cancelled, Progress, ThreadPool};
use crate::simd::{Cpu, dispatch};

/// The share of a diagonal entry that is added to it, so that a singular matrix can be factorised.
const SHIFT: f64 = 1e-9;
/// A shift of up to this share of the least diagonal entry hardly slows the iteration.
const HARMLESS_SHIFT: f64 = 1e-5;
/// The relative size of a step at which an iteration without a factor ends.
const LEAST_PLAIN_STEP: f64 = 1e-13;

/// How the equations are brought near to the identity.
enum Preconditioner {
    Factor(Factor),
    /// What multiplies each input's residual.
    Scales(Vec<f64>),
}

/// Equations that are ready to be solved.
pub(super) struct Solver<'a> {
    pub equations: Equations<'a>,
    preconditioner: Preconditioner,
    /// An iteration ends with a step below this share of the weights.
    tolerance: f64,
    /// Whether all inputs are treated alike. Only then are the weights that it finds the shortest.
    pub is_even: bool,
}

impl<'a> Solver<'a> {
    /// Without an `elimination` there is no factor. It is made even if that is cheap, or if it `must_be_even`.
    pub fn new(
        equations: Equations<'a>,
        elimination: Option<&Elimination>,
        must_be_even: bool,
        pool: &dyn ThreadPool,
        progress: &mut Progress,
    ) -> Result<Self, Cancelled> {
        let diagonal = equations.diagonal();
        let largest =
            diagonal.iter().copied().reduce(f64::max).filter(|&largest| largest > 0.0).unwrap_or(1.0);
        let least = diagonal.iter().copied().filter(|&entry| entry > 0.0).fold(largest, f64::min);
        // Longer sums round more, and the shift must stay well above that.
        let columns = &equations.inputs.columns;
        let longest = (0..columns.count()).map(|unit| columns.get(unit).len()).max().unwrap_or(0);
        let share = SHIFT * (longest as f64 / 1e3).sqrt().max(1.0);
        let ridge = equations.ridge;
        if let Some(elimination) = elimination {
            let is_even = must_be_even || share * largest <= ridge.max(100.0 * HARMLESS_SHIFT * least);
            let shift = |entry: f64| match ridge >= share * largest {
                true => ridge,
                false => ridge + (share * if is_even { largest } else { entry }).max(HARMLESS_SHIFT * least),
            };
            let shifts = Vec::from_iter(diagonal.iter().map(|&entry| shift(entry)));
            if let Some(factor) = Factor::new(&equations, &shifts, elimination, pool, progress)? {
                // Rounding along the inputs' dependencies is divided by the shift, so no smaller step means anything.
                let tolerance = (4.0 * f64::EPSILON * share / SHIFT * largest / shift(largest)).max(1e-12);
                return Ok(Self {
                    equations,
                    preconditioner: Preconditioner::Factor(factor),
                    tolerance,
                    is_even,
                });
            }
        }
        let scale = |&entry: &f64| (ridge + if must_be_even { largest } else { entry.max(least) }).recip();
        let preconditioner = Preconditioner::Scales(diagonal.iter().map(scale).collect());
        Ok(Self { equations, preconditioner, tolerance: LEAST_PLAIN_STEP, is_even: must_be_even })
    }
}

/// The iteration for some output units. Each matrix is `[output][input]`, and each list has a value for each output.
pub(super) struct Iteration {
    pub weights: Mat<f64>,
    residuals: Mat<f64>,
    directions: Mat<f64>,
    scratch: Mat<f64>,
    /// The product of the residual with its preconditioned form, in the last step.
    energies: Vec<f64>,
    /// The squared length of that preconditioned form.
    last_steps: Vec<f64>,
    /// A size that weights would not be surprising to have. It matters where the true weights are all but 0.
    scales: Vec<f64>,
    is_done: Vec<bool>,
}

/// For each output, the sum over the inputs of the products of two matrices' entries.
#[inline(always)]
fn dots(first: &Mat<f64>, second: &Mat<f64>) -> Vec<f64> {
    let mut sums = vec![0.0; first.nrows()];
    for input in 0..first.ncols() {
        for ((sum, first), second) in
            sums.iter_mut().zip(first.col_as_slice(input)).zip(second.col_as_slice(input))
        {
            *sum += first * second;
        }
    }
    sums
}

/// Sets each entry of `sums` to `combine` of itself, its output's factor, and the same entry of `values`.
#[inline(always)]
fn update(sums: &mut Mat<f64>, factors: &[f64], values: &Mat<f64>, combine: impl Fn(f64, f64, f64) -> f64) {
    for input in 0..sums.ncols() {
        for ((sum, &factor), &value) in
            sums.col_as_slice_mut(input).iter_mut().zip(factors).zip(values.col_as_slice(input))
        {
            *sum = combine(*sum, factor, value);
        }
    }
}

impl Iteration {
    /// Starts from weights of 0, for these right-hand `sides`.
    pub fn new(sides: Mat<f64>, scales: Vec<f64>) -> Self {
        let [weights, directions, scratch] = [(); 3].map(|()| Mat::zeros(sides.nrows(), sides.ncols()));
        let (energies, is_done) = (vec![f64::INFINITY; scales.len()], vec![false; scales.len()]);
        Self {
            weights,
            residuals: sides,
            directions,
            scratch,
            energies,
            last_steps: vec![f64::MIN_POSITIVE; scales.len()],
            scales,
            is_done,
        }
    }

    pub fn is_done(&self) -> bool {
        !self.is_done.contains(&false)
    }

    /// Takes one step for every output that is not done.
    pub fn step(&mut self, cpu: Cpu, solver: &Solver) {
        let Self { weights, residuals, directions, scratch, energies, last_steps, scales, is_done } = self;
        scratch.copy_from(&*residuals);
        match &solver.preconditioner {
            Preconditioner::Factor(factor) => factor.solve_in_place(cpu, scratch),
            Preconditioner::Scales(scales) => {
                for (input, scale) in scales.iter().enumerate() {
                    scratch.col_as_slice_mut(input).iter_mut().for_each(|value| *value *= scale);
                }
            }
        }
        let (mut kept, mut rates) = (vec![0.0; scales.len()], vec![0.0; scales.len()]);
        dispatch!(cpu, _simd => {
            let (steps, sizes, new_energies) = (dots(scratch, scratch), dots(weights, weights), dots(residuals, scratch));
            for output in (0..scales.len()).filter(|&output| !is_done[output]).collect::<Vec<_>>() {
                let step = steps[output].sqrt() / (sizes[output].sqrt() + scales[output]).max(f64::MIN_POSITIVE);
                // Where steps shrink fast, the next one need not be found to know that it would be small enough.
                let shrinking = (steps[output] / last_steps[output]).sqrt().max(0.001);
                is_done[output] = step * (10.0 * shrinking).min(1.0) <= solver.tolerance;
                // The last, small step is taken as it is.
                rates[output] = f64::from(is_done[output]);
                kept[output] = if is_done[output] { 0.0 } else { new_energies[output] / energies[output] };
            }
            (*energies, *last_steps) = (new_energies, steps);
            update(directions, &kept, scratch, |direction, kept, step| kept * direction + step);
        });
        if is_done.contains(&false) {
            solver.equations.multiply(cpu, directions, scratch);
            dispatch!(cpu, _simd => {
                for (output, curvature) in dots(directions, scratch).into_iter().enumerate() {
                    let rate = energies[output] / curvature;
                    // A direction along which the error hardly changes is only rounding.
                    is_done[output] |= !(0.0..solver.tolerance.recip()).contains(&rate);
                    rates[output] = if is_done[output] { rates[output] } else { rate };
                }
                update(residuals, &rates, scratch, |residual, rate, change| residual - rate * change);
            });
        }
        dispatch!(cpu, _simd => update(weights, &rates, directions, |weight, rate, direction| weight + rate * direction));
    }
}
