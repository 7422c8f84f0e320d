//! What a threshold unit can do with a set: whether it separates it, and how much of it.

use faer::{ColRef, Mat};

use super::Problem;
use super::problem::UnitGroup;
use super::separator::{Finding, Goal, Separator};
use crate::control::{Cancelled, Progress};
use crate::simd::Cpu;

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

/// The most leading pairs that a unit is proved to separate.
pub(super) struct CriticalCount {
    pub pairs: usize,
    /// Whether rounding left it open that it separates one more.
    pub is_undecided: bool,
}

/// What was done to one input to condition the problem: `(value - centre) * factor`.
pub(super) struct Scaling {
    pub centre: f64,
    pub factor: f64,
}

pub(super) fn reciprocal(size: f64) -> f64 {
    if size > 0.0 { 1.0 / size } else { 0.0 }
}

/// In all of these, the targets that were above `cut` before centring are on.
impl Problem {
    /// The answer for each output unit.
    pub(super) fn separability(
        &self,
        cpu: Cpu,
        cut: f64,
        progress: &mut Progress,
    ) -> Result<Vec<Separability>, Cancelled> {
        let mut answers = vec![Separability::Undecided; self.pairs.targets.nrows()];
        for group in self.groups() {
            for &output in group.outputs {
                let (mut separator, _) = self.separator(&group, output, cut, false);
                answers[output] = match separator.solve(cpu, self.pairs.count(), Goal::Separate, progress)? {
                    Finding::Weights(..) => Separability::Separable,
                    Finding::Conflict(pairs) => Separability::Inseparable(pairs),
                    Finding::Undecided => Separability::Undecided,
                };
            }
        }
        Ok(answers)
    }

    /// One for each output unit, in no particular order.
    pub(super) fn critical_counts(
        &self,
        cpu: Cpu,
        cut: f64,
        progress: &mut Progress,
    ) -> Result<Vec<CriticalCount>, Cancelled> {
        let (mut counts, all) = (Vec::new(), self.pairs.count());
        for group in self.groups() {
            // Random pairs put the answer near here. From there the search takes doubling strides, and then halves.
            let expected = 2 * group.inputs.len() - self.bounded_inputs(&group);
            for &output in group.outputs {
                let (mut separator, _) = self.separator(&group, output, cut, false);
                let (mut guess, mut stride) = (expected, 1 + expected.isqrt() / 2);
                let (mut separable, mut inseparable, mut undecided) = (0, all + 1, None);
                while separable + 1 < inseparable {
                    let leading = guess.clamp(separable + 1, inseparable - 1);
                    match separator.solve(cpu, leading, Goal::Separate, progress)? {
                        Finding::Weights(..) => separable = leading,
                        Finding::Conflict(pairs) => {
                            inseparable = pairs.into_iter().max().map_or(leading, |last| last + 1)
                        }
                        Finding::Undecided => (inseparable, undecided) = (leading, Some(leading)),
                    }
                    guess = match (separable, inseparable > all) {
                        (_, true) => separable + stride,
                        (0, _) => inseparable.saturating_sub(stride),
                        _ => separable.midpoint(inseparable),
                    };
                    stride = all.min(2 * stride);
                }
                counts.push(CriticalCount { pairs: separable, is_undecided: undecided == Some(inseparable) });
            }
        }
        Ok(counts)
    }

    /// How many of a group's leading inputs must have weights of 0 or more.
    pub(super) fn bounded_inputs(&self, group: &UnitGroup) -> usize {
        group.inputs.partition_point(|&input| input < self.non_negative)
    }

    /// One unit's problem. A net input of 0 is off, so only the pairs that are on are strict, unless `all_strict`.
    ///
    /// The net input from fixed connections is one more input, whose weight must be positive. An extra pair, which has
    /// only that input and is on, enforces this.
    pub(super) fn separator(
        &self,
        group: &UnitGroup,
        output: usize,
        cut: f64,
        all_strict: bool,
    ) -> (Separator, Vec<Scaling>) {
        let (pairs, count) = (&group.pairs, group.pairs.count());
        let has_fixed = (0..count).any(|pair| self.fixed_net(output, pair) != 0.0);
        let (learning, bounded) = (pairs.inputs.nrows(), self.bounded_inputs(group));
        let inputs = learning + usize::from(has_fixed);
        let mut points = with_bounds(inputs, count + usize::from(has_fixed), bounded);
        points.get_mut(..learning, ..count).copy_from(&pairs.inputs);
        if has_fixed {
            (0..count).for_each(|pair| points[(learning, pair)] = self.fixed_net(output, pair));
        }

        // Scaling an input unit or a pair changes nothing but the rounding. Beside a bias, nor does centring an input.
        let mut ranges = pairs.ranges();
        let has_bias = bounded < learning && ranges[learning - 1] == [1.0; 2];
        ranges.extend(has_fixed.then(|| [0.0, points.row(learning).norm_max()]));
        let scale = |[low, high]: [f64; 2]| {
            let is_far = has_bias && low < high && (low + high).abs() > 8.0 * (high - low);
            let centre = if is_far { low.midpoint(high) } else { 0.0 };
            Scaling { centre, factor: reciprocal((high - centre).max(centre - low)) }
        };
        let scaling = Vec::from_iter(ranges.into_iter().map(scale));
        for pair in 0..count {
            let (point, is_on) = (points.col_as_slice_mut(pair), self.is_on(output, pair, cut));
            point
                .iter_mut()
                .zip(&scaling)
                .for_each(|(value, own)| *value = (*value - own.centre) * own.factor);
            let factor = reciprocal(ColRef::from_slice(point).norm_l2()) * if is_on { 1.0 } else { -1.0 };
            point.iter_mut().for_each(|value| *value *= factor);
            point[inputs] = f64::from(is_on || all_strict);
        }
        if has_fixed {
            points.col_as_slice_mut(count)[learning..].fill(1.0);
        }
        (Separator::new(points, count), scaling)
    }
}

/// Room for `count` points, and after those a unit vector for each of the `bounded` inputs, which keeps its weight at 0 or more.
pub(super) fn with_bounds(inputs: usize, count: usize, bounded: usize) -> Mat<f64> {
    let mut points = Mat::zeros(inputs + 1, count + bounded);
    (0..bounded).for_each(|input| points[(input, count + input)] = 1.0);
    points
}
