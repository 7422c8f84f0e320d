//! The active set of Lawson and Hanson's method for non-negative least squares.

use faer::Mat;

use crate::control::{Cancelled, Progress};
use crate::simd::{Simd, dot};

/// A point counts as lying in the span of the active points if its squared distance from that span is below this.
const ZERO_PIVOT: f64 = 1e-13;
pub(super) const ZERO_GAIN: f64 = 1e-14;

/// The points with positive coefficients, and the Cholesky factor `R` of their Gram matrix.
pub(super) struct ActiveSet {
    pub capacity: usize,
    pub pairs: Vec<usize>,
    /// Each active point's row in this round's products.
    rows: Vec<usize>,
    pub weights: Vec<f64>,
    /// The columns of `R`, each down to the diagonal.
    factor: Vec<Vec<f64>>,
    /// `R^-T b`, where `b` is 1 for the points that are on.
    reduced: Vec<f64>,
}

impl ActiveSet {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            pairs: Vec::new(),
            rows: Vec::new(),
            weights: Vec::new(),
            factor: Vec::new(),
            reduced: Vec::new(),
        }
    }

    /// Drops the points that are not `allowed`.
    #[inline(always)]
    pub fn keep(&mut self, allowed: impl Fn(usize) -> bool) {
        let held = self.pairs.len();
        while let Some(slot) = self.pairs.iter().rposition(|&pair| !allowed(pair)) {
            self.remove(slot);
        }
        if self.pairs.len() < held {
            self.settle();
        }
    }

    /// Adds the best candidates in turn while their gain is large enough. Returns whether any stayed active.
    ///
    /// `products` has a column for each candidate, and a row for each active point and then each candidate.
    #[inline(always)]
    pub fn admit<S: Simd>(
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
