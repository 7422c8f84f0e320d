//! The best that linear units can do.

use faer::Mat;

use super::factors::{Factors, steps};
use super::normal;
use super::{Pairs, Problem};
use crate::control::{Cancelled, Progress};

/// How well linear units can fit a set, with the connections that they have.
#[derive(Clone, Copy, Debug, Default)]
pub struct LeastSquares {
    /// The number of linearly independent inputs, averaged over the output units if they learn from different inputs.
    pub rank: f64,
    /// The least tss that any weights give.
    pub tss: f64,
}

/// Inputs larger than this are scaled down, or the others would pass for rounding beside them.
const LARGEST_UNSCALED: f64 = 16.0;

/// Factorises the inputs, each divided by a power of two. It gives those too.
fn factorise(pairs: &Pairs, progress: &mut Progress) -> Result<(Factors, Vec<f64>), Cancelled> {
    let sizes = pairs.ranges().into_iter().map(|[low, high]| high.max(-low));
    let scales = Vec::from_iter(
        sizes.map(|size| if size > LARGEST_UNSCALED { size.log2().floor().exp2() } else { 1.0 }),
    );
    let scaled = scales.iter().any(|&scale| scale > 1.0).then(|| {
        Mat::from_fn(scales.len(), pairs.count(), |input, pair| pairs.inputs[(input, pair)] / scales[input])
    });
    let inputs = scaled.as_ref().unwrap_or(&pairs.inputs);
    Ok((Factors::new(inputs.transpose(), pairs.targets.transpose(), progress)?, scales))
}

impl Problem {
    pub(crate) fn least_squares(&self, progress: &mut Progress) -> Result<LeastSquares, Cancelled> {
        let mut fit = LeastSquares::default();
        for group in self.groups() {
            let (factors, _) = factorise(&group.pairs, progress)?;
            let tss = factors.residuals().squared_norm_l2();
            // The residual of an exact fit is only rounding error, so it counts as 0.
            let is_exact =
                factors.rank() == self.pairs.count() || tss < 1e-24 * group.pairs.targets.squared_norm_l2();
            fit.tss += if is_exact { 0.0 } else { tss };
            fit.rank += (factors.rank() * group.outputs.len()) as f64;
        }
        fit.rank /= self.pairs.targets.nrows() as f64;
        Ok(fit)
    }

    /// The shortest weights that minimise the tss plus `ridge` times their squares, `[output][input]`.
    /// Fixed weights keep their values.
    pub(crate) fn least_squares_weights(
        &self,
        ridge: f64,
        progress: &mut Progress,
    ) -> Result<Mat<f64>, Cancelled> {
        if self.lacks_only_diagonal
            && let Some(weights) = normal::solve(&self.pairs, ridge, true, progress)?
        {
            return Ok(weights.transpose().to_owned());
        }
        let zeros = || Mat::zeros(self.pairs.targets.nrows(), self.pairs.inputs.nrows());
        let mut weights = self.fixed_weights.clone().unwrap_or_else(zeros);
        for group in self.groups().filter(|group| !group.inputs.is_empty()) {
            let solution = match normal::solve(&group.pairs, ridge, false, progress)? {
                Some(solution) => solution,
                None if ridge > 0.0 => shortest(&group.pairs.with_ridge(ridge), progress)?,
                None => shortest(&group.pairs, progress)?,
            };
            for (&output, column) in group.outputs.iter().zip(solution.col_iter()) {
                group
                    .inputs
                    .iter()
                    .zip(column.iter())
                    .for_each(|(&input, &weight)| weights[(output, input)] = weight);
            }
        }
        Ok(weights)
    }
}

/// The shortest weights that give the least tss, `[input][output]`, whatever the inputs' rank.
fn shortest(pairs: &Pairs, progress: &mut Progress) -> Result<Mat<f64>, Cancelled> {
    let ((factors, scales), mut weights) =
        (factorise(pairs, progress)?, Mat::zeros(pairs.inputs.nrows(), pairs.targets.nrows()));
    if factors.rank() > 0 {
        let (r, rank) = (factors.r(), factors.rank());
        let rows = Mat::from_fn(r.ncols(), rank, |place, row| r[(row, place)] * scales[factors.order[place]]);
        let solution = if rank == r.ncols() {
            let mut solution = factors.projections().to_owned();
            for part in steps(0..solution.ncols(), rank * rank / 16) {
                rows.transpose().solve_upper_triangular_in_place(solution.get_mut(.., part));
                progress.check()?;
            }
            solution
        } else {
            Factors::of_independent(rows.as_ref(), progress)?
                .shortest_solution(factors.projections(), progress)?
        };
        factors
            .order
            .iter()
            .zip(solution.row_iter())
            .for_each(|(&input, row)| weights.row_mut(input).copy_from(row));
    }
    Ok(weights)
}
