//! The best that linear units can do, by a rank-revealing QR factorisation.

use faer::linalg::solvers::ColPivQr;
use faer::{Mat, MatRef};

use super::Pairs;

/// The least-squares fit of a set's targets to its inputs.
pub struct LeastSquares {
    /// Of the inputs, `[pair][input]`.
    factors: ColPivQr<f64>,
    rank: usize,
    /// The targets in the first `rank` columns of Q.
    projected: Mat<f64>,
    tss: f64,
}

/// The number of columns that are independent by more than rounding.
pub(super) fn rank_of(factors: &ColPivQr<f64>, matrix: MatRef<f64>) -> usize {
    let diagonal = factors.thin_R().diagonal().column_vector();
    let noise = 8.0 * f64::EPSILON * matrix.nrows().max(matrix.ncols()) as f64 * diagonal[0].abs();
    diagonal.iter().take_while(|pivot| pivot.abs() > noise).count()
}

impl LeastSquares {
    /// Fits every output unit.
    pub fn new(pairs: &Pairs) -> Self {
        let (inputs, targets) = (pairs.inputs.transpose(), pairs.targets.transpose());
        let factors = inputs.col_piv_qr();
        let (rank, q) = (rank_of(&factors, inputs), factors.compute_thin_Q());
        let projected = q.subcols(0, rank).transpose() * targets;
        let tss = (targets - q.subcols(0, rank) * &projected).squared_norm_l2();
        // What is left of an exact fit is rounding.
        let tss = if rank == pairs.count() || tss < 1e-24 * targets.squared_norm_l2() { 0.0 } else { tss };
        Self { factors, rank, projected, tss }
    }

    /// The number of linearly independent inputs.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The least tss that any weights give.
    pub fn tss(&self) -> f64 {
        self.tss
    }

    /// The smallest weights that give it, `[output][input]`.
    pub fn weights(&self) -> Vec<f64> {
        let rows = self.factors.thin_R().subrows(0, self.rank);
        let (inputs, outputs) = (rows.ncols(), self.projected.ncols());
        let mut weights = vec![0.0; inputs * outputs];
        if self.rank > 0 {
            // The smallest solution of `rows * w = projected` lies in the span of the rows.
            let (span, mut solution) = (rows.transpose().qr(), self.projected.clone());
            span.thin_R().transpose().solve_lower_triangular_in_place(&mut solution);
            let pivoted = span.compute_thin_Q() * solution;
            for (place, &input) in self.factors.P().arrays().0.iter().enumerate() {
                (0..outputs).for_each(|output| weights[output * inputs + input] = pivoted[(place, output)]);
            }
        }
        weights
    }
}
