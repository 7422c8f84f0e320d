//! The best that linear units can do.

use faer::Mat;

use super::factors::Factors;
use super::{Pairs, Problem};
use crate::pulse::{Cancelled, Pulse};

/// How well linear units can fit a set, with the connections that they have.
#[derive(Clone, Copy, Debug, Default)]
pub struct LeastSquares {
    /// The number of linearly independent inputs. If units differ in the inputs that they learn from, it is the mean.
    pub rank: f64,
    /// The least tss that any weights give.
    pub tss: f64,
}

fn factorise(pairs: &Pairs, pulse: &mut Pulse) -> Result<Factors, Cancelled> {
    Factors::new(pairs.inputs.transpose(), pairs.targets.transpose(), pulse)
}

impl Problem {
    pub(crate) fn least_squares(&self, pulse: &mut Pulse) -> Result<LeastSquares, Cancelled> {
        let mut fit = LeastSquares::default();
        for group in self.groups() {
            let factors = factorise(&group.pairs, pulse)?;
            let tss = factors.residuals().squared_norm_l2();
            // What is left of an exact fit is rounding.
            let is_exact =
                factors.rank() == self.pairs.count() || tss < 1e-24 * group.pairs.targets.squared_norm_l2();
            fit.tss += if is_exact { 0.0 } else { tss };
            fit.rank += (factors.rank() * group.outputs.len()) as f64;
        }
        fit.rank /= self.pairs.targets.nrows() as f64;
        Ok(fit)
    }

    /// The smallest weights that give the least tss, `[output][input]`. Fixed weights keep their values.
    pub(crate) fn least_squares_weights(&self, pulse: &mut Pulse) -> Result<Mat<f64>, Cancelled> {
        let zeros = || Mat::zeros(self.pairs.targets.nrows(), self.pairs.inputs.nrows());
        let mut weights = self.fixed_weights.clone().unwrap_or_else(zeros);
        for group in self.groups() {
            let factors = factorise(&group.pairs, pulse)?;
            if factors.rank() == 0 {
                continue;
            }
            let rows = factors.r().transpose();
            let span = Factors::new(rows, rows.get(.., ..0), pulse)?;
            let solution = span.shortest_solution(factors.projections(), pulse)?;
            for (&output, column) in group.outputs.iter().zip(solution.col_iter()) {
                for (&place, &weight) in factors.order.iter().zip(column.iter()) {
                    weights[(output, group.inputs[place])] = weight;
                }
            }
        }
        Ok(weights)
    }
}
