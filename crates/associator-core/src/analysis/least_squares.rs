//! The best that linear units can do.

use faer::Mat;

use super::factors::Factors;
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

fn factorise(pairs: &Pairs, progress: &mut Progress) -> Result<Factors, Cancelled> {
    Factors::new(pairs.inputs.transpose(), pairs.targets.transpose(), progress)
}

impl Problem {
    pub(crate) fn least_squares(&self, progress: &mut Progress) -> Result<LeastSquares, Cancelled> {
        let mut fit = LeastSquares::default();
        for group in self.groups() {
            let factors = factorise(&group.pairs, progress)?;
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

    /// The smallest weights that give the least tss, `[output][input]`. Fixed weights keep their values.
    pub(crate) fn least_squares_weights(&self, progress: &mut Progress) -> Result<Mat<f64>, Cancelled> {
        let zeros = || Mat::zeros(self.pairs.targets.nrows(), self.pairs.inputs.nrows());
        let mut weights = self.fixed_weights.clone().unwrap_or_else(zeros);
        for group in self.groups() {
            let factors = factorise(&group.pairs, progress)?;
            if factors.rank() == 0 {
                continue;
            }
            let rows = factors.r().transpose();
            let span = Factors::new(rows, rows.get(.., ..0), progress)?;
            let solution = span.shortest_solution(factors.projections(), progress)?;
            for (&output, column) in group.outputs.iter().zip(solution.col_iter()) {
                for (&place, &weight) in factors.order.iter().zip(column.iter()) {
                    weights[(output, group.inputs[place])] = weight;
                }
            }
        }
        Ok(weights)
    }
}
