//! Finds weights that separate one unit's pairs, or a proof that there are none.
//!
//! Take `z = x` for a pair whose target is on, and `z = -x` otherwise. Minimise `|Z'a|^2 + (s - 1)^2` over `a >= 0`, where
//! `s` sums `a` over the *strict* pairs, whose net input may not be 0. A minimum of 0 proves that no weights exist.
//! Otherwise `Z'a` is such weights, and of all weights it gives the strict pairs the widest margin. This is non-negative
//! least squares on the points `(z, strict)`.

use faer::{Col, ColRef, Mat};

use super::active_set::{ActiveSet, ZERO_GAIN};
use crate::control::{Cancelled, Progress};
use crate::simd::{Cpu, Simd, dispatch};

/// The number of points chosen each time all gains are computed. Only these may enter until the next round.
const CANDIDATES: usize = 48;
/// A residual below this, relative to the coefficients, is zero.
const ZERO_RESIDUAL: f64 = 1e-9;

/// How good the weights must be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Goal {
    Separate,
    WidestMargin,
}

pub(super) enum Finding {
    /// Weights that were checked, and then a 0.
    Weights(Col<f64>),
    /// No weights get all of these pairs right.
    Conflict(Vec<usize>),
    Undecided,
}

impl Finding {
    pub fn weights(self) -> Option<Col<f64>> {
        if let Self::Weights(weights) = self { Some(weights) } else { None }
    }
}

/// One unit's problem. It can be solved again for more or fewer of its pairs, starting from the last answer.
pub(super) struct Separator {
    /// The points as columns: the pairs, and then constraints that always hold.
    points: Mat<f64>,
    pairs: usize,
    active: ActiveSet,
    /// The columns are the active points at the start of a round, and then the round's candidates.
    basis: Mat<f64>,
}

impl Separator {
    pub fn new(points: Mat<f64>, pairs: usize) -> Self {
        let active = ActiveSet::new(points.nrows().min(points.ncols()));
        Self { basis: Mat::zeros(points.nrows(), active.capacity + CANDIDATES), points, pairs, active }
    }

    /// Solves it for this many `leading` pairs.
    pub fn solve(
        &mut self,
        cpu: Cpu,
        leading: usize,
        goal: Goal,
        progress: &mut Progress,
    ) -> Result<Finding, Cancelled> {
        let is_warm = !self.active.pairs.is_empty();
        match dispatch!(cpu, simd => self.solve_with(simd, leading, goal, progress))? {
            // The rounding errors of earlier solutions may be to blame.
            Finding::Undecided if is_warm => {
                self.active = ActiveSet::new(self.active.capacity);
                self.solve(cpu, leading, goal, progress)
            }
            finding => Ok(finding),
        }
    }

    /// The numbers of the constraints, from 0, that the last weights meet with equality.
    pub fn tight_constraints(&self) -> impl Iterator<Item = usize> {
        self.active.pairs.iter().filter_map(|point| point.checked_sub(self.pairs))
    }

    #[inline(always)]
    fn solve_with<S: Simd>(
        &mut self,
        simd: S,
        leading: usize,
        goal: Goal,
        progress: &mut Progress,
    ) -> Result<Finding, Cancelled> {
        let Self { ref points, pairs, ref mut active, ref mut basis } = *self;
        let (last, count) = (points.nrows() - 1, points.ncols());
        let parts = [0..leading, pairs..count];
        let allowed = || parts.clone().into_iter().flatten();
        let strict = Vec::from_iter(points.row(last).iter().copied());
        let (mut margins, mut is_active) = (Col::<f64>::zeros(count), vec![false; count]);
        active.keep(|point| point < leading || point >= pairs);
        for _ in 0..100 + 4 * count {
            progress.check()?;
            let held = active.pairs.len();
            is_active.fill(false);
            for (slot, &point) in active.pairs.iter().enumerate() {
                basis.col_as_slice_mut(slot).copy_from_slice(points.col_as_slice(point));
                is_active[point] = true;
            }
            let mut residual: Col<f64> = basis.subcols(0, held) * ColRef::from_slice(&active.weights);
            let shortfall = 1.0 - std::mem::take(&mut residual[last]);
            let size = active.weights.iter().sum::<f64>().max(1.0);
            if residual.norm_l2().hypot(shortfall) < ZERO_RESIDUAL * size {
                let weighted = active.pairs.iter().zip(&active.weights);
                let needed =
                    weighted.filter(|&(&point, &weight)| point < pairs && weight > ZERO_RESIDUAL * size);
                return Ok(Finding::Conflict(needed.map(|(&pair, _)| pair).collect()));
            }

            // Each pair's net input under the weights `Z'a`, negated if it is to be off.
            for part in parts.clone() {
                margins.get_mut(part.clone()).copy_from(points.get(.., part).transpose() * &residual);
            }
            let least = |flag: f64| {
                allowed()
                    .filter(|&point| strict[point] == flag)
                    .map(|point| margins[point])
                    .fold(f64::INFINITY, f64::min)
            };
            // A point that is not strict may sit at a net input of exactly 0, which rounding blurs.
            let rounding = 64.0 * f64::EPSILON * size;
            let separates = least(1.0) > 16.0 * rounding && least(0.0) >= -rounding;
            if separates && goal == Goal::Separate {
                return Ok(Finding::Weights(residual));
            }

            let gain = |point: usize| strict[point] * shortfall - margins[point];
            let mut candidates =
                Vec::from_iter(allowed().filter(|&point| gain(point) > ZERO_GAIN && !is_active[point]));
            candidates.sort_unstable_by(|&a, &b| gain(b).total_cmp(&gain(a)));
            candidates.truncate(CANDIDATES);
            for (index, &point) in candidates.iter().enumerate() {
                basis.col_as_slice_mut(held + index).copy_from_slice(points.col_as_slice(point));
            }
            let products =
                basis.subcols(0, held + candidates.len()).transpose() * basis.subcols(held, candidates.len());
            if !active.admit(simd, &candidates, &products, |point| strict[point], progress)? {
                return Ok(if separates { Finding::Weights(residual) } else { Finding::Undecided });
            }
        }
        Ok(Finding::Undecided)
    }
}
