//! Least squares by the normal equations: several times faster than QR, but only for inputs that are well conditioned.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, MatRef, Par};

use super::Pairs;
use super::cholesky::Cholesky;
use super::factors::steps;
use crate::control::{Cancelled, Progress, Serial};

const PANEL: usize = 48;
/// A squared pivot below this share of the largest diagonal entry leaves too few digits.
const LEAST_PIVOT: f64 = 1e-7;
/// A solution is trusted if refining it changes it by less than this share.
const MOST_CORRECTION: f64 = 1e-5;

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
    let fill = |columns: Range<usize>, mut panel: MatMut<f64>| {
        matmul(
            &mut panel,
            Accum::Replace,
            rows.get(columns.start.., ..),
            rows.get(columns, ..).transpose(),
            1.0,
            Par::Seq,
        );
        panel.diagonal_mut().column_vector_mut().iter_mut().for_each(|entry| *entry += ridge);
    };
    let Some(factor) = Cholesky::new([rows.nrows(), PANEL], LEAST_PIVOT, &fill, &Serial, progress)? else {
        return Ok(None);
    };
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
