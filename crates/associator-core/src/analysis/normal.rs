//! Least squares by the normal equations: several times faster than QR, but only for inputs that are well conditioned.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par, Side};

use super::Pairs;
use super::factors::steps;
use crate::control::{Cancelled, Progress};

const PANEL: usize = 48;
/// A squared pivot below this share of the largest diagonal entry leaves too few digits.
const LEAST_PIVOT: f64 = 1e-7;
/// A solution is trusted if refining it changes it by less than this share.
const MOST_CORRECTION: f64 = 1e-5;

/// A Cholesky factorisation that, unlike a library's, can be cancelled.
pub(super) struct Cholesky(Mat<f64>);

impl Cholesky {
    /// Factorises a symmetric matrix plus `ridge` on its diagonal, unless that is nearly singular.
    /// `fill` writes some of the matrix's columns, from the diagonal down.
    pub fn new(
        size: usize,
        ridge: f64,
        fill: &dyn Fn(Range<usize>, MatMut<f64>),
        progress: &mut Progress,
    ) -> Result<Option<Self>, Cancelled> {
        let (mut factor, mut largest, mut least) = (Mat::<f64>::zeros(size, size), 0f64, f64::INFINITY);
        for first in (0..size).step_by(PANEL) {
            let width = PANEL.min(size - first);
            let (earlier, later) = factor.get_mut(first.., ..).split_at_col_mut(first);
            let (earlier, mut panel) = (earlier.as_ref(), later.get_mut(.., ..width));
            fill(first..first + width, panel.as_mut());
            for place in 0..width {
                panel[(place, place)] += ridge;
                largest = largest.max(panel[(place, place)]);
            }
            matmul(&mut panel, Accum::Add, earlier, earlier.get(..width, ..).transpose(), -1.0, Par::Seq);
            let (mut square, below) = panel.split_at_row_mut(width);
            let Ok(own) = square.llt(Side::Lower) else { return Ok(None) };
            least = (0..width).fold(least, |least, place| least.min(own.L()[(place, place)].powi(2)));
            if least < LEAST_PIVOT * largest {
                return Ok(None);
            }
            square.copy_from(own.L());
            own.L().solve_lower_triangular_in_place(below.transpose_mut());
            progress.check()?;
        }
        Ok(Some(Self(factor)))
    }

    /// Multiplies `sides` by the inverse of the matrix.
    pub fn solve(&self, mut sides: Mat<f64>, progress: &mut Progress) -> Result<Mat<f64>, Cancelled> {
        for part in steps(0..sides.ncols(), self.0.nrows().pow(2) / 16) {
            self.0.solve_lower_triangular_in_place(sides.get_mut(.., part.clone()));
            self.0.transpose().solve_upper_triangular_in_place(sides.get_mut(.., part));
            progress.check()?;
        }
        Ok(sides)
    }
}

/// A matrix product that can be cancelled.
fn product(left: MatRef<f64>, right: MatRef<f64>, progress: &mut Progress) -> Result<Mat<f64>, Cancelled> {
    let mut product = Mat::zeros(left.nrows(), right.ncols());
    for part in steps(0..right.ncols(), left.nrows() * left.ncols() / 16) {
        matmul(product.get_mut(.., part.clone()), Accum::Replace, left, right.get(.., part), 1.0, Par::Seq);
        progress.check()?;
    }
    Ok(product)
}

/// The weights, `[input][output]`, unless the inputs are badly conditioned. With `lacks_diagonal`, no unit has a weight
/// from the input of its own number.
pub(super) fn solve(
    pairs: &Pairs,
    ridge: f64,
    lacks_diagonal: bool,
    progress: &mut Progress,
) -> Result<Option<Mat<f64>>, Cancelled> {
    let (inputs, targets) = (pairs.inputs.as_ref(), pairs.targets.transpose());
    // With few pairs the unknowns are each pair's share in the weights, and otherwise the weights themselves.
    let by_pair = inputs.ncols() < inputs.nrows();
    let rows = if by_pair { inputs.transpose() } else { inputs };
    let fill = |columns: Range<usize>, panel: MatMut<f64>| {
        matmul(
            panel,
            Accum::Replace,
            rows.get(columns.start.., ..),
            rows.get(columns, ..).transpose(),
            1.0,
            Par::Seq,
        );
    };
    let Some(factor) = Cholesky::new(rows.nrows(), ridge, &fill, progress)? else { return Ok(None) };
    let sides = |errors: MatRef<f64>, progress: &mut Progress| {
        if by_pair { Ok(errors.to_owned()) } else { product(inputs, errors, progress) }
    };
    let weights_of = |unknowns: &Mat<f64>, progress: &mut Progress| {
        if by_pair { product(inputs, unknowns.as_ref(), progress) } else { Ok(unknowns.clone()) }
    };

    // One step of refinement makes up for squaring the condition number.
    let rough = factor.solve(sides(targets, progress)?, progress)?;
    let errors = targets - product(inputs.transpose(), weights_of(&rough, progress)?.as_ref(), progress)?;
    let correction = factor.solve(sides(errors.as_ref(), progress)? - &rough * ridge, progress)?;
    if correction.norm_l2() > MOST_CORRECTION * rough.norm_l2() {
        return Ok(None);
    }
    let mut weights = weights_of(&(rough + correction), progress)?;
    if !lacks_diagonal {
        return Ok(Some(weights));
    }

    // Column i is the direction in which unit i's weights give up their own input at the least cost.
    let mut directions = Mat::identity(inputs.nrows(), weights.ncols());
    if by_pair {
        let shares = factor.solve(rows.get(.., ..weights.ncols()).to_owned(), progress)?;
        directions -= product(inputs, shares.as_ref(), progress)?;
    } else {
        directions = factor.solve(directions, progress)?;
    }
    for unit in 0..weights.ncols() {
        if by_pair && directions[(unit, unit)] < 1e-4 {
            return Ok(None);
        }
        let step = weights[(unit, unit)] / directions[(unit, unit)];
        let moves = weights.col_as_slice_mut(unit).iter_mut().zip(directions.col_as_slice(unit));
        moves.for_each(|(weight, direction)| *weight -= step * direction);
        weights[(unit, unit)] = 0.0;
    }
    Ok(Some(weights))
}
