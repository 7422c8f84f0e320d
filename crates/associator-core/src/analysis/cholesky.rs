//! A dense Cholesky factorisation that, unlike a library's, can be cancelled and gives the same bits on any threads.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatMut, Par, Side};

use super::factors::steps;
use crate::control::{Cancelled, Progress, ThreadPool, share_in_rounds};

/// The rows of a panel that one thread divides by the panel's diagonal block.
const ROWS_IN_A_JOB: usize = 512;

/// The lower triangle, in panels of columns. Each panel begins at the diagonal.
pub(super) struct Cholesky(Vec<Mat<f64>>);

/// Writes some columns of a symmetric matrix, from the row of the first on, into zeros.
pub(super) type Fill<'a> = &'a (dyn Fn(Range<usize>, MatMut<f64>) + Sync);

impl Cholesky {
    /// Factorises a matrix of this `size` in panels of this `width`, unless a squared pivot is not above the share
    /// `least_pivot` of the largest diagonal entry.
    pub fn new(
        [size, width]: [usize; 2],
        least_pivot: f64,
        fill: Fill,
        pool: &dyn ThreadPool,
        progress: &mut Progress,
    ) -> Result<Option<Self>, Cancelled> {
        let mut panels = vec![Mat::<f64>::new(); size.div_ceil(width)];
        share_in_rounds(pool, (0..size).step_by(width).zip(&mut panels), progress, |(first, panel)| {
            *panel = Mat::zeros(size - first, width.min(size - first));
            fill(first..first + panel.ncols(), panel.as_mut());
        })?;
        let largest =
            panels.iter().map(|panel| panel.diagonal().column_vector().norm_max()).fold(0.0, f64::max);
        let mut later = &mut panels[..];
        while let Some(panel) = later.split_off_first_mut() {
            let columns = panel.ncols();
            let (mut square, mut below) = panel.as_mut().split_at_row_mut(columns);
            let Ok(own) = square.llt(Side::Lower) else { return Ok(None) };
            if own.L().diagonal().column_vector().iter().any(|pivot| pivot * pivot <= least_pivot * largest) {
                return Ok(None);
            }
            square.copy_from(own.L());
            let mut parts = Vec::new();
            while below.nrows() > 0 {
                let (rows, part);
                rows = below.nrows().min(ROWS_IN_A_JOB);
                (part, below) = below.split_at_row_mut(rows);
                parts.push(part);
            }
            share_in_rounds(pool, parts.into_iter(), progress, |part| {
                own.L().solve_lower_triangular_in_place(part.transpose_mut());
            })?;
            share_in_rounds(pool, later.iter_mut(), progress, |other| {
                let rows = panel.get(panel.nrows() - other.nrows().., ..);
                let top = rows.get(..other.ncols(), ..);
                matmul(other, Accum::Add, rows, top.transpose(), -1.0, Par::Seq);
            })?;
        }
        Ok(Some(Self(panels)))
    }

    /// Multiplies `sides` by the inverse of the matrix.
    pub fn solve_in_place(&self, mut sides: MatMut<f64>) {
        let size = sides.nrows();
        for panel in &self.0 {
            let (square, below) = panel.split_at_row(panel.ncols());
            let (mut own, later) =
                sides.as_mut().get_mut(size - panel.nrows().., ..).split_at_row_mut(panel.ncols());
            square.solve_lower_triangular_in_place(&mut own);
            matmul(later, Accum::Add, below, &own, -1.0, Par::Seq);
        }
        for panel in self.0.iter().rev() {
            let (square, below) = panel.split_at_row(panel.ncols());
            let (mut own, later) =
                sides.as_mut().get_mut(size - panel.nrows().., ..).split_at_row_mut(panel.ncols());
            matmul(&mut own, Accum::Add, below.transpose(), &later, -1.0, Par::Seq);
            square.transpose().solve_upper_triangular_in_place(own);
        }
    }

    /// The same, a few columns at a time.
    pub fn solve(&self, mut sides: Mat<f64>, progress: &mut Progress) -> Result<Mat<f64>, Cancelled> {
        for part in steps(0..sides.ncols(), sides.nrows().pow(2) / 16) {
            self.solve_in_place(sides.get_mut(.., part));
            progress.check()?;
        }
        Ok(sides)
    }
}
