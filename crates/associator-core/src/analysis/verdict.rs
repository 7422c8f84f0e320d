//! What each rule can learn of a set, and which pairs stand in the way.

use std::collections::HashMap;

use faer::{Mat, MatRef};

use super::least_squares::rank_of;
use super::{LeastSquares, Pairs, Separability};
use crate::pulse::Pulse;

/// Relative differences below this are rounding.
const TOLERANCE: f64 = 1e-9;
/// The pairs whose products with all others are held at once.
const BAND: usize = 256;

/// What linear units recall after one Hebbian epoch.
#[derive(Clone, Debug, PartialEq)]
pub struct HebbianRecall {
    /// The learning rate at which the recall is best.
    pub lrate: f64,
    /// Its tss; exactly 0 if it is perfect.
    pub tss: f64,
    /// The pairs with a unit whose net input is on the wrong side of 0.
    pub wrong_signs: Vec<usize>,
}

/// Questions about one replica's copy of a set. Pairs are named by their places in it.
pub struct Inspection<'a>(pub &'a Pairs);

impl Inspection<'_> {
    /// The normalised dot products of two pairs' inputs and of their targets.
    pub fn similarity(&self, first: usize, second: usize) -> [f64; 2] {
        [&self.0.inputs, &self.0.targets]
            .map(|values| values.col(first).transpose() * values.col(second) / values.nrows() as f64)
    }

    /// How many twosomes of inputs are not orthogonal, and the `most` with the largest cosines in size.
    pub fn overlaps(&self, most: usize) -> (u64, Vec<(usize, usize, f64)>) {
        let inputs = &self.0.inputs;
        let lengths: Vec<f64> = inputs.col_iter().map(|input| input.norm_l2()).collect();
        let (mut count, mut largest) = (0, Vec::<(usize, usize, f64)>::new());
        for start in (0..inputs.ncols()).step_by(BAND) {
            let products =
                inputs.get(.., start..).transpose() * inputs.subcols(start, BAND.min(inputs.ncols() - start));
            for (first, products) in (start..).zip(products.col_iter()) {
                for (second, product) in (start..).zip(products.iter()).skip(first - start + 1) {
                    let cosine = product / (lengths[first] * lengths[second]);
                    if cosine.abs() > TOLERANCE {
                        count += 1;
                        let place =
                            largest.partition_point(|other| other.2.abs() >= cosine.abs() - TOLERANCE);
                        largest.insert(place, (first, second, cosine));
                        largest.truncate(most);
                    }
                }
            }
        }
        (count, largest)
    }

    /// Targets above `cut` are on.
    pub fn hebbian_recall(&self, cut: f64) -> HebbianRecall {
        let Pairs { inputs, targets } = self.0;
        let nets = if inputs.ncols() < inputs.nrows() {
            targets * (inputs.transpose() * inputs)
        } else {
            (targets * inputs.transpose()) * inputs
        };
        let agreement: f64 =
            nets.col_iter().zip(targets.col_iter()).map(|(net, target)| net.transpose() * target).sum();
        let lrate = if agreement > 0.0 { agreement / nets.squared_norm_l2() } else { 0.0 };
        let tss = (targets - &nets * lrate).squared_norm_l2();
        let zero = TOLERANCE * nets.norm_max();
        let is_wrong = |&pair: &usize| {
            nets.col(pair)
                .iter()
                .zip(targets.col(pair).iter())
                .any(|(&net, &target)| (net > zero) != (target > cut))
        };
        HebbianRecall {
            lrate,
            tss: if tss.sqrt() <= TOLERANCE * targets.norm_l2() { 0.0 } else { tss },
            wrong_signs: (0..inputs.ncols()).filter(is_wrong).collect(),
        }
    }

    /// The least-squares fit.
    pub fn least_squares(&self) -> LeastSquares {
        LeastSquares::new(self.0)
    }

    /// Twosomes with the same input, whose targets `differ`.
    fn twins(&self, differ: impl Fn(&[f64], &[f64]) -> bool) -> Vec<Vec<usize>> {
        let mut first_with = HashMap::new();
        let twin = |pair: usize| {
            let (input, target) = self.0.pair(pair);
            let first = *first_with
                .entry(input.iter().map(|value| (value + 0.0).to_bits()).collect::<Vec<_>>())
                .or_insert(pair);
            differ(self.0.pair(first).1, target).then(|| vec![first, pair])
        };
        (0..self.0.count()).filter_map(twin).collect()
    }

    /// Groups of pairs that no linear units fit together, though they fit all but any one. Smallest first.
    pub fn linear_conflicts(&self) -> Vec<Vec<usize>> {
        let Pairs { inputs, targets } = self.0;
        let factors = inputs.col_piv_qr();
        let rank = rank_of(&factors, inputs.as_ref());
        let (basis, others) = factors.P().arrays().0.split_at(rank);
        // Every other input is a blend of the basis; its target must be the same blend of theirs.
        let mut blends: Mat<f64> = factors.thin_R().get(..rank, rank..).to_owned();
        factors.thin_R().get(..rank, ..rank).solve_upper_triangular_in_place(&mut blends);
        let columns = |values: MatRef<f64>, pairs: &[usize]| {
            Mat::from_fn(values.nrows(), pairs.len(), |unit, place| values[(unit, pairs[place])])
        };
        let misfits = columns(targets.as_ref(), others) - columns(targets.as_ref(), basis) * &blends;

        let mut conflicts = self.twins(|first, second| first != second);
        let largest = targets.norm_max();
        for ((&pair, blend), misfit) in others.iter().zip(blends.col_iter()).zip(misfits.col_iter()) {
            if misfit.norm_max() > TOLERANCE * largest * blend.norm_l1().max(1.0) {
                let parts = basis
                    .iter()
                    .zip(blend.iter())
                    .filter(|(_, share)| share.abs() > TOLERANCE * blend.norm_max());
                conflicts.push(parts.map(|(&part, _)| part).chain([pair]).collect());
            }
        }
        conflicts.iter_mut().for_each(|conflict| conflict.sort_unstable());
        conflicts.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        conflicts.dedup();
        conflicts
    }

    /// Whether a threshold unit can produce each output unit's targets. Those above `cut` are on.
    pub fn separability(&self, cut: f64) -> Vec<Separability> {
        let decide = |unit: usize| match Separability::decide(
            self.0,
            unit,
            cut,
            &mut Pulse::new(0, &mut |_| Ok(())),
        ) {
            Ok(Separability::Inseparable(mut pairs)) => {
                pairs.sort_unstable();
                // Twins are the plainest reason, if there are any.
                let twins = self.twins(|first, second| (first[unit] > cut) != (second[unit] > cut));
                Separability::Inseparable(twins.into_iter().next().unwrap_or(pairs))
            }
            answer => answer.unwrap_or(Separability::Undecided),
        };
        (0..self.0.targets.nrows()).map(decide).collect()
    }
}
