//! Whether a threshold unit can produce given targets: an exact test with a checked certificate.
//!
//! Take `z = x` for a pair whose target is on, and `z = -x` otherwise. Minimise `|Z'a|^2 + (s - 1)^2` over
//! `a >= 0`, where `s` sums `a` over the pairs that are on; a pair that is off is met by a net input of 0. A
//! minimum of 0 proves that no weights exist, and otherwise `Z'a` is such weights. This is non-negative least
//! squares on the points `(z, on)`, solved by Lawson and Hanson's active-set method.

use faer::{Col, ColRef, Mat, MatRef};

use super::{Pairs, Problem};
use crate::control::{Cancelled, Progress};
use crate::simd::{Cpu, Lanes, Simd, dispatch};

/// The answer for one output unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Separability {
    /// Weights were found, and checked.
    Separable,
    /// No weights get all of these pairs right.
    Inseparable(Vec<usize>),
    /// Rounding error prevented a proof either way.
    Undecided,
}

/// The number of points chosen each time all gains are computed. Only these may enter until the next round.
const CANDIDATES: usize = 48;
/// A residual below this, relative to the coefficients, is zero.
const ZERO_RESIDUAL: f64 = 1e-9;
/// A point counts as lying in the span of the active points if its squared distance from that span is below this.
const ZERO_PIVOT: f64 = 1e-13;
const ZERO_GAIN: f64 = 1e-14;

impl Problem {
    /// The answer for each output unit. Targets that were above `cut` before centring are on.
    pub(super) fn separability(
        &self,
        cpu: Cpu,
        cut: f64,
        progress: &mut Progress,
    ) -> Result<Vec<Separability>, Cancelled> {
        let mut answers = vec![Separability::Undecided; self.pairs.targets.nrows()];
        for group in self.groups() {
            for &output in group.outputs {
                let points = self.points(&group.pairs, output, cut);
                answers[output] = dispatch!(cpu, simd => solve(simd, points.as_ref(), progress))?;
                if let Separability::Inseparable(pairs) = &mut answers[output] {
                    pairs.retain(|&pair| pair < self.pairs.count());
                }
            }
        }
        Ok(answers)
    }

    /// The points `(z, on)` of one unit, as columns.
    ///
    /// The net input from fixed connections is one more input, whose weight must be positive. An extra pair, which has
    /// only that input and is on, enforces this.
    fn points(&self, pairs: &Pairs, output: usize, cut: f64) -> Mat<f64> {
        let count = pairs.count();
        let has_fixed = (0..count).any(|pair| self.fixed_net(output, pair) != 0.0);
        let learning = pairs.inputs.nrows();
        let inputs = learning + usize::from(has_fixed);
        let mut points = Mat::<f64>::zeros(inputs + 1, count + usize::from(has_fixed));
        points.get_mut(..learning, ..count).copy_from(&pairs.inputs);
        if has_fixed {
            (0..count).for_each(|pair| points[(learning, pair)] = self.fixed_net(output, pair));
        }

        // Scaling an input unit or a pair changes nothing but the rounding.
        let scale = |norm: f64| if norm > 0.0 { 1.0 / norm } else { 0.0 };
        let mut largest = vec![0f64; inputs];
        for pair in 0..count {
            let sizes = largest.iter_mut().zip(points.col_as_slice(pair));
            sizes.for_each(|(largest, value)| *largest = largest.max(value.abs()));
        }
        let scales: Vec<f64> = largest.into_iter().map(scale).collect();
        for pair in 0..count {
            let (point, is_on) = (points.col_as_slice_mut(pair), self.is_on(output, pair, cut));
            point.iter_mut().zip(&scales).for_each(|(value, scale)| *value *= scale);
            let factor = scale(ColRef::from_slice(point).norm_l2()) * if is_on { 1.0 } else { -1.0 };
            point.iter_mut().for_each(|value| *value *= factor);
            point[inputs] = f64::from(is_on);
        }
        if has_fixed {
            points.col_as_slice_mut(count)[learning..].fill(1.0);
        }
        points
    }
}

#[inline(always)]
fn solve<S: Simd>(simd: S, points: MatRef<f64>, progress: &mut Progress) -> Result<Separability, Cancelled> {
    let (last, count) = (points.nrows() - 1, points.ncols());
    let mut active = ActiveSet::new(points.nrows().min(count));
    // The columns are the active points at the start of a round, and then the round's candidates.
    let mut basis = Mat::<f64>::zeros(last + 1, active.capacity + CANDIDATES);
    for _ in 0..100 + 4 * count {
        progress.check()?;
        let held = active.pairs.len();
        for (slot, &pair) in active.pairs.iter().enumerate() {
            basis.col_mut(slot).copy_from(points.col(pair));
        }
        let mut residual: Col<f64> = basis.subcols(0, held) * ColRef::from_slice(&active.weights);
        let shortfall = 1.0 - std::mem::take(&mut residual[last]);
        let size = active.weights.iter().sum::<f64>().max(1.0);
        if residual.norm_l2().hypot(shortfall) < ZERO_RESIDUAL * size {
            let needed = active
                .pairs
                .iter()
                .zip(&active.weights)
                .filter(|&(_, &weight)| weight > ZERO_RESIDUAL * size);
            return Ok(Separability::Inseparable(needed.map(|(&pair, _)| pair).collect()));
        }

        // Each pair's net input under the weights `Z'a`, negated if it is to be off.
        let margins: Col<f64> = points.transpose() * &residual;
        let least = |on: f64| {
            (0..count)
                .filter(|&pair| points[(last, pair)] == on)
                .map(|pair| margins[pair])
                .fold(f64::INFINITY, f64::min)
        };
        // Pairs that are off may sit at a net input of exactly 0, which rounding blurs.
        let rounding = 64.0 * f64::EPSILON * size;
        if least(1.0) > 16.0 * rounding && least(0.0) >= -rounding {
            return Ok(Separability::Separable);
        }

        let gain = |pair: usize| points[(last, pair)] * shortfall - margins[pair];
        let mut candidates: Vec<usize> = (0..count).filter(|&pair| gain(pair) > ZERO_GAIN).collect();
        candidates.sort_unstable_by(|&a, &b| gain(b).total_cmp(&gain(a)));
        let candidates: Vec<usize> =
            candidates.into_iter().filter(|pair| !active.pairs.contains(pair)).take(CANDIDATES).collect();
        for (index, &pair) in candidates.iter().enumerate() {
            basis.col_mut(held + index).copy_from(points.col(pair));
        }
        let products =
            basis.subcols(0, held + candidates.len()).transpose() * basis.subcols(held, candidates.len());
        if !active.admit(simd, &candidates, &products, |pair| points[(last, pair)], progress)? {
            break;
        }
    }
    Ok(Separability::Undecided)
}

/// The points with positive coefficients, and the Cholesky factor `R` of their Gram matrix.
struct ActiveSet {
    capacity: usize,
    pairs: Vec<usize>,
    /// Each active point's row in this round's products.
    rows: Vec<usize>,
    weights: Vec<f64>,
    /// The columns of `R`, each down to the diagonal.
    factor: Vec<Vec<f64>>,
    /// `R^-T b`, where `b` is 1 for the points that are on.
    reduced: Vec<f64>,
}

impl ActiveSet {
    fn new(capacity: usize) -> Self {
        Self {
            capacity,
            pairs: Vec::new(),
            rows: Vec::new(),
            weights: Vec::new(),
            factor: Vec::new(),
            reduced: Vec::new(),
        }
    }

    /// Adds the best candidates in turn while their gain is large enough. Returns whether any stayed active.
    ///
    /// `products` has a column for each candidate, and a row for each active point and then each candidate.
    #[inline(always)]
    fn admit<S: Simd>(
        &mut self,
        simd: S,
        candidates: &[usize],
        products: &Mat<f64>,
        on: impl Fn(usize) -> f64,
        progress: &mut Progress,
    ) -> Result<bool, Cancelled> {
        let held = self.pairs.len();
        self.rows = (0..held).collect();
        let mut waiting: Vec<usize> = (0..candidates.len()).collect();
        let mut by_row = vec![0.0; products.nrows()];
        let (mut admitted, mut enough) = (false, ZERO_GAIN);
        loop {
            progress.check()?;
            by_row.fill(0.0);
            self.rows.iter().zip(&self.weights).for_each(|(&row, &weight)| by_row[row] = weight);
            let mut best = (enough, None);
            for (place, &index) in waiting.iter().enumerate() {
                let gain = on(candidates[index]) - dot(simd, products.col_as_slice(index), &by_row);
                best = if gain > best.0 { (gain, Some(place)) } else { best };
            }
            let (gain, Some(place)) = best else { return Ok(admitted) };
            let index = waiting.swap_remove(place);
            if self.push(
                simd,
                candidates[index],
                held + index,
                products.col_as_slice(index),
                on(candidates[index]),
            ) {
                self.settle();
                if !admitted && self.pairs.contains(&candidates[index]) {
                    // Once the best gain has shrunk this far, a new round will find better candidates.
                    (admitted, enough) = (true, enough.max(gain / 4.0));
                }
            }
        }
    }

    #[inline(always)]
    fn push<S: Simd>(&mut self, simd: S, pair: usize, row: usize, products: &[f64], on: f64) -> bool {
        let mut column = Vec::with_capacity(self.factor.len() + 1);
        for (earlier, &other) in self.factor.iter().zip(&self.rows) {
            let (diagonal, above) = earlier.split_last().expect("a column ends in its diagonal");
            column.push((products[other] - dot(simd, above, &column)) / diagonal);
        }
        let pivot = products[row] - dot(simd, &column, &column);
        if pivot < ZERO_PIVOT || self.pairs.len() == self.capacity {
            return false;
        }
        self.reduced.push((on - dot(simd, &column, &self.reduced)) / pivot.sqrt());
        column.push(pivot.sqrt());
        self.factor.push(column);
        self.pairs.push(pair);
        self.rows.push(row);
        self.weights.push(0.0);
        true
    }

    /// Moves toward the least-squares coefficients, dropping each point whose coefficient reaches 0 on the way.
    #[inline(always)]
    fn settle(&mut self) {
        loop {
            let mut best = self.reduced.clone();
            for (slot, column) in self.factor.iter().enumerate().rev() {
                let value = best[slot] / column[slot];
                best[slot] = value;
                for (best, entry) in best[..slot].iter_mut().zip(column) {
                    *best -= value * entry;
                }
            }
            let blocked = self.weights.iter().zip(&best).enumerate().filter(|&(_, (_, &best))| best <= 0.0);
            let steps = blocked.map(|(slot, (&weight, &best))| {
                (if weight > 0.0 { weight / (weight - best) } else { 0.0 }, slot)
            });
            let Some((step, slot)) = steps.min_by(|a, b| a.0.total_cmp(&b.0)) else {
                self.weights = best;
                return;
            };
            self.weights
                .iter_mut()
                .zip(best)
                .for_each(|(weight, best)| *weight = (*weight + step * (best - *weight)).max(0.0));
            self.remove(slot);
        }
    }

    /// Drops a column of `R`, and makes the rest triangular again by Givens rotations.
    #[inline(always)]
    fn remove(&mut self, slot: usize) {
        self.pairs.remove(slot);
        self.rows.remove(slot);
        self.weights.remove(slot);
        self.factor.remove(slot);
        let mut rotations: Vec<(f64, f64)> = Vec::with_capacity(self.factor.len() - slot);
        // Rotating a column is one long chain of dependent steps, so several columns are interleaved.
        for group in self.factor[slot..].chunks_mut(8) {
            let shared = rotations.len();
            for (row, &rotation) in (slot..).zip(&rotations) {
                group.iter_mut().for_each(|column| rotate(rotation, &mut column[row..]));
            }
            for column in group {
                (slot + shared..)
                    .zip(&rotations[shared..])
                    .for_each(|(row, &rotation)| rotate(rotation, &mut column[row..]));
                let row = slot + rotations.len();
                let length = (column[row].powi(2) + column[row + 1].powi(2)).sqrt();
                let rotation = (column[row] / length, column[row + 1] / length);
                column.pop();
                column[row] = length;
                rotate(rotation, &mut self.reduced[row..]);
                rotations.push(rotation);
            }
        }
        self.reduced.pop();
    }
}

#[inline(always)]
fn rotate((cosine, sine): (f64, f64), values: &mut [f64]) {
    (values[0], values[1]) = (cosine * values[0] + sine * values[1], cosine * values[1] - sine * values[0]);
}

/// The dot product of `a` with the first `a.len()` values of `b`.
#[inline(always)]
fn dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let lanes = Lanes::<S, f64>::LEN;
    let (a, b, mut sum) =
        (a.chunks_exact(lanes), b[..a.len()].chunks_exact(lanes), Lanes::<S, f64>::zero(simd));
    let rest: f64 = a.remainder().iter().zip(b.remainder()).map(|(a, b)| a * b).sum();
    for (a, b) in a.zip(b) {
        sum = Lanes::load(simd, a).mul_add(Lanes::load(simd, b), sum);
    }
    sum.sum() + rest
}
