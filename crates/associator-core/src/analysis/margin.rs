//! The weights with the widest margin.

use faer::{Col, Mat, MatRef};

use super::problem::UnitGroup;
use super::separable::{reciprocal, with_bounds};
use super::separator::{Finding, Goal, Separator};
use super::{Problem, descent};
use crate::control::{Cancelled, Progress};
use crate::simd::Cpu;

/// Inputs are badly scaled if the longest is this many times longer than the range of some unit.
const MOST_SCALE_RATIO: f64 = 100.0;

/// One unit's weights, of any length, and the inputs whose weights are held at 0.
type UnitWeights = (Col<f64>, Vec<usize>);

impl Problem {
    /// The weights of length 1 with the widest margins, `[output][input]`, and each unit's margin. Both are 0 for a
    /// unit that cannot put every pair strictly on its side. Targets above `cut` are on, and no connection may be fixed.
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
            let ranges = group
                .pairs
                .ranges()
                .into_iter()
                .map(|[low, high]| if low < high { high - low } else { high.abs() });
            let is_badly_scaled =
                ranges.filter(|&range| range > 0.0).any(|range| longest > MOST_SCALE_RATIO * range);
            for &output in group.outputs {
                let side = |pair| if self.is_on(output, pair, cut) { 1.0 } else { -1.0 };
                let mut points = with_bounds(inputs.nrows(), count, bounded);
                for pair in 0..count {
                    let (point, factor) = (points.col_as_slice_mut(pair), reciprocal(longest) * side(pair));
                    point
                        .iter_mut()
                        .zip(inputs.col_as_slice(pair))
                        .for_each(|(value, input)| *value = factor * input);
                    point[inputs.nrows()] = 1.0;
                }
                let found = if is_badly_scaled {
                    self.descend(cpu, (&group, output, cut), points.as_ref(), progress)?
                } else {
                    let mut separator = Separator::new(points, count);
                    let finding = separator.solve(cpu, count, Goal::WidestMargin, progress)?;
                    finding.weights().map(|found| (found, separator.tight_constraints().collect()))
                };
                let Some((mut found, at_zero)) = found else { continue };
                at_zero.into_iter().for_each(|input| found[input] = 0.0);
                (0..bounded).for_each(|input| found[input] = found[input].max(0.0));
                let own = found.get(..inputs.nrows()) / found.norm_l2();
                let nets = inputs.transpose() * &own;
                margins[output] =
                    (0..count).map(|pair| side(pair) * nets[pair]).fold(f64::INFINITY, f64::min);
                group
                    .inputs
                    .iter()
                    .zip(own.iter())
                    .for_each(|(&input, &weight)| weights[(output, input)] = weight);
            }
        }
        Ok((weights, margins))
    }

    /// One unit's weights by [`descent`]. The last row of `points` is their levels.
    fn descend(
        &self,
        cpu: Cpu,
        (group, output, cut): (&UnitGroup, usize, f64),
        points: MatRef<f64>,
        progress: &mut Progress,
    ) -> Result<Option<UnitWeights>, Cancelled> {
        let (inputs, count) = group.pairs.inputs.shape();
        let (mut separator, scaling) = self.separator(group, output, cut, true);
        let Finding::Weights(found) = separator.solve(cpu, count, Goal::Separate, progress)? else {
            return Ok(None);
        };
        let mut start = Col::from_fn(inputs, |input| found[input] * scaling[input].factor);
        start[inputs - 1] -= start.iter().zip(&scaling).map(|(weight, own)| weight * own.centre).sum::<f64>();
        let (normals, levels) =
            (points.get(..inputs, ..), Vec::from_iter(points.row(inputs).iter().copied()));
        let least =
            (normals.get(.., ..count).transpose() * &start).iter().copied().fold(f64::INFINITY, f64::min);
        let (weights, tight) = descent::shortest_weights(normals, &levels, start / least, progress)?;
        Ok(Some((weights, tight.into_iter().filter_map(|point| point.checked_sub(count)).collect())))
    }
}
