//! What a threshold unit can do with a set: whether it separates it, how much of it, and by what margin.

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

fn reciprocal(size: f64) -> f64 {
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
                let mut separator = self.separator(&group, output, cut);
                answers[output] = match separator.solve(cpu, self.pairs.count(), Goal::Separate, progress)? {
                    Finding::Weights(..) => Separability::Separable,
                    Finding::Conflict(pairs) => Separability::Inseparable(pairs),
                    Finding::Undecided => Separability::Undecided,
                };
            }
        }
        Ok(answers)
    }

    /// For each output unit, in no particular order, the most leading pairs that it is proved to separate.
    pub(super) fn critical_counts(
        &self,
        cpu: Cpu,
        cut: f64,
        progress: &mut Progress,
    ) -> Result<Vec<usize>, Cancelled> {
        let (mut counts, all) = (Vec::new(), self.pairs.count());
        for group in self.groups() {
            // Random pairs put the answer near here. From there the search takes doubling strides, and then halves.
            let expected = 2 * group.inputs.len() - self.bounded_inputs(&group);
            for &output in group.outputs {
                let mut separator = self.separator(&group, output, cut);
                let (mut guess, mut stride) = (expected, 1 + expected.isqrt() / 2);
                let (mut separable, mut inseparable) = (0, all + 1);
                while separable + 1 < inseparable {
                    let leading = guess.clamp(separable + 1, inseparable - 1);
                    match separator.solve(cpu, leading, Goal::Separate, progress)? {
                        Finding::Weights(..) => separable = leading,
                        Finding::Conflict(pairs) => {
                            inseparable = pairs.into_iter().max().map_or(leading, |last| last + 1)
                        }
                        Finding::Undecided => inseparable = leading,
                    }
                    guess = match (separable, inseparable > all) {
                        (_, true) => separable + stride,
                        (0, _) => inseparable.saturating_sub(stride),
                        _ => separable.midpoint(inseparable),
                    };
                    stride = all.min(2 * stride);
                }
                counts.push(separable);
            }
        }
        Ok(counts)
    }

    /// The weights of length 1 with the widest margins, `[output][input]`, and each unit's margin. Both are 0 for a
    /// unit that cannot put every pair strictly on its side. No connection may be fixed.
    pub(crate) fn widest_margins(
        &self,
        cpu: Cpu,
        cut: f64,
        progress: &mut Progress,
    ) -> Result<(Mat<f64>, Vec<f64>), Cancelled> {
        let (outputs, count) = self.pairs.targets.shape();
        let (mut weights, mut margins) = (Mat::zeros(outputs, self.pairs.inputs.nrows()), vec![0.0; outputs]);
        for group in self.groups() {
            let (inputs, bounded) = (&group.pairs.inputs, self.bounded_inputs(&group));
            let longest = inputs.col_iter().map(|input| input.norm_l2()).fold(0.0, f64::max);
            for &output in group.outputs {
                let mut points = with_bounds(inputs.nrows(), count, bounded);
                for pair in 0..count {
                    let factor = reciprocal(longest) * if self.is_on(output, pair, cut) { 1.0 } else { -1.0 };
                    let point = points.col_as_slice_mut(pair);
                    point
                        .iter_mut()
                        .zip(inputs.col_as_slice(pair))
                        .for_each(|(value, input)| *value = factor * input);
                    point[inputs.nrows()] = 1.0;
                }
                let mut separator = Separator::new(points, count);
                let finding = separator.solve(cpu, count, Goal::WidestMargin, progress)?;
                let Finding::Weights(mut found, least) = finding else { continue };
                separator.tight_constraints().for_each(|input| found[input] = 0.0);
                (0..bounded).for_each(|input| found[input] = found[input].max(0.0));
                let length = found.norm_l2();
                margins[output] = least * longest / length;
                for (&input, weight) in group.inputs.iter().zip(found.iter()) {
                    weights[(output, input)] = weight / length;
                }
            }
        }
        Ok((weights, margins))
    }

    /// How many of a group's leading inputs must have weights of 0 or more.
    fn bounded_inputs(&self, group: &UnitGroup) -> usize {
        group.inputs.partition_point(|&input| input < self.non_negative)
    }

    /// One unit's problem, in which only the pairs that are on are strict, since a net input of 0 is off.
    ///
    /// The net input from fixed connections is one more input, whose weight must be positive. An extra pair, which has
    /// only that input and is on, enforces this.
    fn separator(&self, group: &UnitGroup, output: usize, cut: f64) -> Separator {
        let (pairs, count) = (&group.pairs, group.pairs.count());
        let has_fixed = (0..count).any(|pair| self.fixed_net(output, pair) != 0.0);
        let learning = pairs.inputs.nrows();
        let inputs = learning + usize::from(has_fixed);
        let mut points = with_bounds(inputs, count + usize::from(has_fixed), self.bounded_inputs(group));
        points.get_mut(..learning, ..count).copy_from(&pairs.inputs);
        if has_fixed {
            (0..count).for_each(|pair| points[(learning, pair)] = self.fixed_net(output, pair));
        }

        // Scaling an input unit or a pair changes nothing but the rounding.
        let mut largest = vec![0f64; inputs];
        for pair in 0..count {
            let sizes = largest.iter_mut().zip(points.col_as_slice(pair));
            sizes.for_each(|(largest, value)| *largest = largest.max(value.abs()));
        }
        let scales: Vec<f64> = largest.into_iter().map(reciprocal).collect();
        for pair in 0..count {
            let (point, is_on) = (points.col_as_slice_mut(pair), self.is_on(output, pair, cut));
            point.iter_mut().zip(&scales).for_each(|(value, scale)| *value *= scale);
            let factor = reciprocal(ColRef::from_slice(point).norm_l2()) * if is_on { 1.0 } else { -1.0 };
            point.iter_mut().for_each(|value| *value *= factor);
            point[inputs] = f64::from(is_on);
        }
        if has_fixed {
            points.col_as_slice_mut(count)[learning..].fill(1.0);
        }
        Separator::new(points, count)
    }
}

/// Room for `count` points, and after those a unit vector for each of the `bounded` inputs, which keeps its weight at 0 or more.
fn with_bounds(inputs: usize, count: usize, bounded: usize) -> Mat<f64> {
    let mut points = Mat::zeros(inputs + 1, count + bounded);
    (0..bounded).for_each(|input| points[(input, count + input)] = 1.0);
    points
}
