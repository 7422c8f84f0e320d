//! What each rule can learn of a set, and which pairs stand in the way.

use std::collections::HashMap;

use faer::{Mat, MatRef};

use super::factors::Factors;
use super::{LeastSquares, Pairs, Problem, Separability};
use crate::control::Progress;
use crate::simd::Cpu;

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
pub struct Inspection<'a>(pub &'a Problem);

impl Inspection<'_> {
    /// The normalised dot products of two pairs' inputs and of their targets.
    pub fn similarity(&self, first: usize, second: usize) -> [f64; 2] {
        [&self.0.pairs.inputs, &self.0.pairs.targets]
            .map(|values| values.col(first).transpose() * values.col(second) / values.nrows() as f64)
    }

    /// How many twosomes of inputs are not orthogonal, and the `most` with the largest cosines in size.
    pub fn overlaps(&self, most: usize) -> (u64, Vec<(usize, usize, f64)>) {
        let inputs = &self.0.pairs.inputs;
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
        let problem = self.0;
        let (outputs, count) = problem.pairs.targets.shape();
        // The net inputs that the learned weights give at a rate of 1.
        let mut nets = Mat::<f64>::zeros(outputs, count);
        for group in problem.groups() {
            let inputs = &group.pairs.inputs;
            let targets = Mat::from_fn(group.outputs.len(), count, |row, pair| {
                problem.pairs.targets[(group.outputs[row], pair)]
            });
            let own = if count < inputs.nrows() {
                targets * (inputs.transpose() * inputs)
            } else {
                (targets * inputs.transpose()) * inputs
            };
            group
                .outputs
                .iter()
                .zip(own.row_iter())
                .for_each(|(&output, row)| nets.row_mut(output).copy_from(row));
        }
        let wanted = Mat::from_fn(outputs, count, |output, pair| {
            problem.pairs.targets[(output, pair)] - problem.fixed_net(output, pair)
        });
        let agreement: f64 =
            nets.col_iter().zip(wanted.col_iter()).map(|(net, target)| net.transpose() * target).sum();
        let lrate = if agreement > 0.0 { agreement / nets.squared_norm_l2() } else { 0.0 };
        let tss = (&wanted - &nets * lrate).squared_norm_l2();
        let zero = TOLERANCE * lrate * nets.norm_max();
        let is_wrong = |&pair: &usize| {
            let fires = |output| problem.fixed_net(output, pair) + lrate * nets[(output, pair)] > zero;
            (0..outputs).any(|output| fires(output) != problem.is_on(output, pair, cut))
        };
        HebbianRecall {
            lrate,
            tss: if tss.sqrt() <= TOLERANCE * problem.pairs.targets.norm_l2() { 0.0 } else { tss },
            wrong_signs: (0..count).filter(is_wrong).collect(),
        }
    }

    /// The least-squares fit.
    pub fn least_squares(&self) -> LeastSquares {
        Progress::unwatched(|progress| self.0.least_squares(progress))
    }

    /// Groups of pairs that no linear units fit together, though they fit all but any one. Smallest first.
    pub fn linear_conflicts(&self) -> Vec<Vec<usize>> {
        let mut conflicts: Vec<_> =
            self.0.groups().flat_map(|group| linear_conflicts(&group.pairs)).collect();
        conflicts.iter_mut().for_each(|conflict| conflict.sort_unstable());
        conflicts.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        conflicts.dedup();
        conflicts
    }

    /// Whether a threshold unit can produce each output unit's targets. Those above `cut` are on.
    pub fn separability(&self, cut: f64) -> Vec<Separability> {
        let mut answers = Progress::unwatched(|progress| self.0.separability(Cpu::best(), cut, progress));
        for (unit, answer) in answers.iter_mut().enumerate() {
            let Separability::Inseparable(pairs) = answer else { continue };
            pairs.sort_unstable();
            // Prefer to report identical inputs with different targets.
            let differ = |first, second| self.0.is_on(unit, first, cut) != self.0.is_on(unit, second, cut);
            if let Some(identical) = identical_inputs(&self.0.pairs, differ).into_iter().next() {
                *pairs = identical;
            }
        }
        answers
    }
}

/// Each two pairs that have the same input, and that `differ`.
fn identical_inputs(pairs: &Pairs, differ: impl Fn(usize, usize) -> bool) -> Vec<Vec<usize>> {
    let mut first_with = HashMap::new();
    let with_earlier = |pair: usize| {
        let bits: Vec<u64> = pairs.pair(pair).0.iter().map(|value| (value + 0.0).to_bits()).collect();
        let first = *first_with.entry(bits).or_insert(pair);
        differ(first, pair).then(|| vec![first, pair])
    };
    (0..pairs.count()).filter_map(with_earlier).collect()
}

fn linear_conflicts(pairs: &Pairs) -> Vec<Vec<usize>> {
    let Pairs { inputs, targets } = pairs;
    let factors =
        Progress::unwatched(|progress| Factors::new(inputs.as_ref(), inputs.get(.., ..0), progress));
    let rank = factors.rank();
    let (basis, others) = factors.order.split_at(rank);
    // Every other input is a blend of the basis; its target must be the same blend of theirs.
    let mut blends: Mat<f64> = factors.r().get(.., rank..).to_owned();
    factors.r().get(.., ..rank).solve_upper_triangular_in_place(&mut blends);
    let columns = |values: MatRef<f64>, pairs: &[usize]| {
        Mat::from_fn(values.nrows(), pairs.len(), |unit, place| values[(unit, pairs[place])])
    };
    let misfits = columns(targets.as_ref(), others) - columns(targets.as_ref(), basis) * &blends;

    let mut conflicts = identical_inputs(pairs, |first, second| pairs.pair(first).1 != pairs.pair(second).1);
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
    conflicts
}
