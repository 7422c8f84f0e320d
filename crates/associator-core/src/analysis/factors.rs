//! A rank-revealing QR factorisation that, unlike a library's, can be cancelled.
//!
//! It is modified Gram-Schmidt by panels. Each panel holds the longest of the remaining columns. The library factorises
//! the panel, and matrix products remove its directions from the other columns.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};

use crate::control::{Cancelled, Progress};

/// Roughly the most multiply-adds done between checks for cancellation.
const STEP_WORK: usize = 1 << 27;
const WIDEST_PANEL: usize = 64;
/// A panel ends at a pivot shorter than this fraction of the longest column outside it.
const PIVOT_RATIO: f64 = 0.1;

/// `A P = Q R`, with as many columns in `Q` as `A` has independent ones.
pub(super) struct Factors {
    /// `Q`, and then what is left of the other columns of `A P` and of the right-hand sides.
    columns: Mat<f64>,
    /// `R`, and then the coordinates of the right-hand sides along the columns of `Q`.
    coefficients: Mat<f64>,
    /// The column of `A` at each place of `A P`.
    pub order: Vec<usize>,
    panels: Vec<Range<usize>>,
}

impl Factors {
    /// Factorises `matrix`, and projects the right-hand `sides` at the same time.
    pub fn new(matrix: MatRef<f64>, sides: MatRef<f64>, progress: &mut Progress) -> Result<Self, Cancelled> {
        Self::with_tolerance(
            matrix,
            sides,
            8.0 * f64::EPSILON * matrix.nrows().max(matrix.ncols()) as f64,
            progress,
        )
    }

    /// Factorises a `matrix` whose columns are known to be independent.
    pub fn of_independent(matrix: MatRef<f64>, progress: &mut Progress) -> Result<Self, Cancelled> {
        Self::with_tolerance(matrix, matrix.get(.., ..0), 0.0, progress)
    }

    /// What is left of a column is rounding if it is shorter than this share of the longest.
    fn with_tolerance(
        matrix: MatRef<f64>,
        sides: MatRef<f64>,
        tolerance: f64,
        progress: &mut Progress,
    ) -> Result<Self, Cancelled> {
        let (height, width) = matrix.shape();
        let most = height.min(width);
        let mut factors = Self {
            columns: Mat::zeros(height, width + sides.ncols()),
            coefficients: Mat::zeros(most, width + sides.ncols()),
            order: (0..width).collect(),
            panels: Vec::new(),
        };
        for part in steps(0..width, 16 * height) {
            factors.columns.get_mut(.., part.clone()).copy_from(matrix.get(.., part));
            progress.check()?;
        }
        factors.columns.get_mut(.., width..).copy_from(sides);
        let mut lengths: Vec<f64> = factors.columns.col_iter().map(|column| column.norm_l2()).collect();
        let longest = |lengths: &[f64]| lengths.iter().copied().fold(0.0, f64::max);
        let noise = tolerance * longest(&lengths[..width]);
        let panel_width = (STEP_WORK / (4 * height.max(1))).isqrt().clamp(1, WIDEST_PANEL);

        while factors.rank() < most {
            let first = factors.rank();
            let end = width.min(first + panel_width);
            for place in first..end {
                let by_length = |&a: &usize, &b: &usize| lengths[b].total_cmp(&lengths[a]);
                let best = (place..width).min_by(by_length).unwrap_or(place);
                factors.swap(place, best);
                lengths.swap(place, best);
            }
            let least_pivot = noise.max(PIVOT_RATIO * longest(&lengths[end..width]));
            let panel = factors.take_panel(first..end, least_pivot);
            if panel.is_empty() {
                break;
            }
            for part in steps(panel.end..lengths.len(), 2 * height * panel.len().max(8)) {
                factors.project_out(panel.clone(), part.clone());
                part.for_each(|place| lengths[place] = factors.columns.col(place).norm_l2());
                progress.check()?;
            }
            factors.panels.push(panel);
        }
        Ok(factors)
    }

    fn swap(&mut self, a: usize, b: usize) {
        if a != b {
            faer::perm::swap_cols_idx(self.columns.as_mut(), a, b);
            faer::perm::swap_cols_idx(self.coefficients.as_mut(), a, b);
            self.order.swap(a, b);
        }
    }

    /// Turns the `candidates` whose pivots exceed `least_pivot` into columns of `Q`. Returns their places.
    fn take_panel(&mut self, candidates: Range<usize>, least_pivot: f64) -> Range<usize> {
        let first = candidates.start;
        let qr = self.columns.get(.., candidates.clone()).col_piv_qr();
        let pivots = qr.thin_R().diagonal().column_vector();
        let passed = pivots.iter().take_while(|pivot| pivot.abs() > least_pivot).count();
        let count = passed.min(self.coefficients.nrows() - first);
        let chosen: Vec<usize> =
            qr.P().arrays().0[..count].iter().map(|&place| self.order[first + place]).collect();
        for (place, column) in (first..).zip(chosen) {
            let current = candidates.clone().find(|&other| self.order[other] == column);
            self.swap(place, current.expect("it is a candidate"));
        }
        let panel = first..first + count;
        self.columns.get_mut(.., panel.clone()).copy_from(qr.compute_thin_Q().get(.., ..count));
        self.coefficients.get_mut(panel.clone(), panel.clone()).copy_from(qr.thin_R().get(..count, ..count));
        panel
    }

    /// Takes the directions of a `panel` out of some later columns.
    fn project_out(&mut self, panel: Range<usize>, part: Range<usize>) {
        let (earlier, later) = self.columns.as_mut().split_at_col_mut(part.start);
        let q = earlier.as_ref().get(.., panel.clone());
        let mut columns = later.get_mut(.., ..part.len());
        let mut coefficients = self.coefficients.get_mut(panel, part);
        matmul(&mut coefficients, Accum::Replace, q.transpose(), &columns, 1.0, Par::Seq);
        matmul(&mut columns, Accum::Add, q, &coefficients, -1.0, Par::Seq);
    }

    /// The number of columns that are independent by more than rounding.
    pub fn rank(&self) -> usize {
        self.panels.last().map_or(0, |panel| panel.end)
    }

    pub fn r(&self) -> MatRef<'_, f64> {
        self.coefficients.get(..self.rank(), ..self.order.len())
    }

    /// `Q'` times the right-hand sides.
    pub fn projections(&self) -> MatRef<'_, f64> {
        self.coefficients.get(..self.rank(), self.order.len()..)
    }

    /// The parts of the right-hand sides that lie outside the span of `Q`.
    pub fn residuals(&self) -> MatRef<'_, f64> {
        self.columns.get(.., self.order.len()..)
    }

    /// The shortest `X` with `A' X = sides`.
    pub fn shortest_solution(
        &self,
        sides: MatRef<f64>,
        progress: &mut Progress,
    ) -> Result<Mat<f64>, Cancelled> {
        let (height, rank) = (self.columns.nrows(), self.rank());
        let mut solution = Mat::zeros(height, sides.ncols());
        for part in steps(0..sides.ncols(), height * rank / 4) {
            let mut in_q =
                Mat::from_fn(rank, part.len(), |row, side| sides[(self.order[row], part.start + side)]);
            self.r().get(.., ..rank).transpose().solve_lower_triangular_in_place(&mut in_q);
            // Going backward makes up for the orthogonality that Gram-Schmidt loses.
            let mut solution = solution.get_mut(.., part);
            for panel in self.panels.iter().rev() {
                let q = self.columns.get(.., panel.clone());
                let missing = in_q.get(panel.clone(), ..) - q.transpose() * &solution;
                matmul(&mut solution, Accum::Add, q, missing, 1.0, Par::Seq);
                progress.check()?;
            }
        }
        Ok(solution)
    }
}

/// Splits `columns`, each of which costs `work` multiply-adds, into ranges that cost about `STEP_WORK`.
pub(super) fn steps(columns: Range<usize>, work: usize) -> impl Iterator<Item = Range<usize>> {
    let width = (STEP_WORK / work.max(1)).max(1);
    columns.clone().step_by(width).map(move |first| first..columns.end.min(first + width))
}
