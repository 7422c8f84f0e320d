//! The measures of the weights themselves. They are read a band of output units at a time, so a large net is never copied.

use std::f64::consts::PI;

use super::recording::read_weights;
use super::schedule::Schedule;
use crate::analysis::Problem;
use crate::control::{Cancelled, Progress};
use crate::kernel::{BAND, Which};
use crate::model::{Measure, Network, Test};
use crate::simd::{MAX_LANES, Real, dispatch};
use crate::trials::Batch;

/// Weights to compare with: `[output][input][lane]`, and then any biases.
#[derive(Clone, Default)]
struct Standard {
    /// The serial of the batch that they belong to.
    serial: u64,
    values: Vec<f64>,
}

impl Standard {
    fn set(&mut self, network: &Network, (lane, lanes): (usize, usize), values: impl Iterator<Item = f64>) {
        self.values.resize(network.size() * lanes, 0.0);
        self.values[lane..].iter_mut().step_by(lanes).zip(values).for_each(|(own, value)| *own = value);
    }
}

#[derive(Default)]
pub(super) struct WeightMeasures<T> {
    /// For each set, its least-squares weights.
    solutions: Vec<Standard>,
    teacher: Standard,
    band: Vec<T>,
}

impl<T: Real> Schedule<'_, T> {
    /// Fills `values`, which is `[measure][lane]`, for the weights that `test` has just used.
    pub(super) fn measure_weights(
        &mut self,
        test: &Test,
        values: &mut [T],
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let Self { simulation, layout, cpu, lanes, .. } = *self;
        let (network, list, set) =
            (&simulation.network, &layout.shape().weight_measures, test.presentation.set);
        self.find_standards(set, batch, progress)?;
        self.kernel.settle_weights(batch, progress)?;
        let WeightMeasures { solutions, teacher, band } = &mut self.weight_measures;
        let (which, width) =
            (if test.damage.is_any() { Which::Damaged } else { Which::Own }, network.inputs * lanes);
        let (mut totals, most) =
            (vec![[0.0; MAX_LANES]; list.len()], if lanes == 1 { BAND } else { network.outputs });
        for first in (0..network.outputs).step_by(most) {
            let units = most.min(network.outputs - first);
            band.resize(units * network.fan_in() * lanes, T::zero());
            read_weights(&mut *self.kernel, network, which, first, &self.weight_scales, band);
            let (weights, biases) = band.split_at(units * width);
            dispatch!(cpu, _simd => {
                let square = |weight: f64, other: f64| (weight - other) * (weight - other);
                for (measure, total) in list.iter().zip(&mut totals) {
                    for (output, row) in (first..).zip(weights.chunks_exact(width)) {
                        let taught = teacher.values.get(output * width..).unwrap_or_default();
                        let mut own = match measure {
                            Measure::WeightDistance => sums(row, &solutions[set].values[output * width..], lanes, square),
                            Measure::TeacherDistance => sums(row, taught, lanes, square),
                            Measure::ZeroWeights => sums(row, row, lanes, |weight, _| f64::from(weight == 0.0)),
                            _ => sums(row, row, lanes, |weight, _| weight * weight),
                        };
                        if *measure == Measure::GeneralizationError {
                            let dots = sums(row, taught, lanes, |weight, other| weight * other);
                            let squares = sums(&taught[..width], taught, lanes, |other, _| other * other);
                            for lane in 0..lanes {
                                let lengths = (own[lane] * squares[lane]).sqrt();
                                own[lane] = if lengths == 0.0 { 0.5 } else { (dots[lane] / lengths).clamp(-1.0, 1.0).acos() / PI };
                            }
                        }
                        total.iter_mut().zip(own).for_each(|(total, own)| *total += own);
                    }
                    if *measure == Measure::WeightDistance && network.bias {
                        let best = &solutions[set].values[network.outputs * width + first * lanes..];
                        total.iter_mut().zip(sums(biases, best, lanes, square)).for_each(|(total, own)| *total += own);
                    }
                }
            });
            if most < network.outputs {
                progress.check()?;
            }
        }
        for ((measure, total), values) in list.iter().zip(totals).zip(values.chunks_exact_mut(lanes)) {
            for (value, total) in values.iter_mut().zip(total) {
                *value = T::of(match measure {
                    Measure::WeightDistance | Measure::WeightNorm => total.sqrt(),
                    Measure::ZeroWeights => total / (network.inputs * network.outputs) as f64,
                    _ => total / network.outputs as f64,
                })
                .recordable();
            }
        }
        Ok(())
    }

    /// Brings up to date whichever of the teacher and the solution of the set at `index` are wanted.
    fn find_standards(
        &mut self,
        index: usize,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let Self { simulation, layout, cpu, lanes, .. } = *self;
        let (network, list, set) =
            (&simulation.network, &layout.shape().weight_measures, &simulation.sets[index]);
        let WeightMeasures { solutions, teacher, .. } = &mut self.weight_measures;
        if let Some(taught) = simulation.sets.iter().position(|set| set.teacher().is_some())
            && std::mem::replace(&mut teacher.serial, batch.serial) != batch.serial
        {
            for lane in 0..batch.live {
                teacher.set(
                    network,
                    (lane, lanes),
                    batch.sets[taught].teacher(lane).iter().map(|weight| weight.wide()),
                );
            }
        }
        solutions.resize(simulation.sets.len(), Standard::default());
        let (solution, is_shared) = (&mut solutions[index], Problem::is_shared(set, simulation.mask()));
        let is_known = solution.serial == batch.serial || (is_shared && solution.serial > 0);
        if list.contains(&Measure::WeightDistance) && !is_known {
            let mut weights = faer::Mat::new();
            for (lane, &replica) in
                batch.replicas[..if is_shared { lanes } else { batch.live }].iter().enumerate()
            {
                if lane == 0 || !is_shared {
                    let problem =
                        Problem::new(cpu, set, (simulation.seed, replica), network.bias, simulation.mask());
                    weights = problem.least_squares_weights(0.0, progress)?;
                }
                let parts = <[_; 2]>::from(weights.as_ref().split_at_col(network.inputs));
                let ordered = parts.iter().flat_map(|part| part.row_iter()).flat_map(|row| row.iter());
                solution.set(
                    network,
                    (lane, lanes),
                    ordered.map(|weight| weight * simulation.phases[0].presentation.target),
                );
            }
            solution.serial = batch.serial;
        }
        Ok(())
    }
}

/// Each lane's sum of `term` over `values`, which is `[value][lane]`, and as many of `others`.
#[inline(always)]
fn sums<A: Real, B: Real>(
    values: &[A],
    others: &[B],
    lanes: usize,
    term: impl Fn(f64, f64) -> f64,
) -> [f64; MAX_LANES] {
    // A lane count divides the widest, so each of these sums belongs to one lane.
    let mut sums = [0.0; MAX_LANES];
    let ((values, last), (others, last_others)) =
        (values.as_chunks::<MAX_LANES>(), others[..values.len()].as_chunks::<MAX_LANES>());
    for (values, others) in values.iter().zip(others) {
        for place in 0..MAX_LANES {
            sums[place] += term(values[place].wide(), others[place].wide());
        }
    }
    for ((sum, value), other) in sums.iter_mut().zip(last).zip(last_others) {
        *sum += term(value.wide(), other.wide());
    }
    for place in lanes..MAX_LANES {
        sums[place & (lanes - 1)] += sums[place];
    }
    sums
}
