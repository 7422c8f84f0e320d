//! What a Hebbian net remembers of each of its random pairs, when weights decay or are bounded.
//!
//! The pairs are fair signs, so every step of a weight is as likely to go up as down. A pair's `ndp` is N times the
//! mean of `w t x`, which is what is left of that pair's own steps.

use std::collections::HashMap;

use super::formula::{Validity, has_own_fair_pairs, is_clean};
use super::numerics::normal_tail;
use crate::control::{Cancelled, Progress};
use crate::model::{Activation, Measure, Order, Readout, Requirement, Rule, Simulation};
use crate::records::{Group, Layout, Quantity, RecordedArray};
use crate::simd::Real;

/// The most pairs times values of a bounded weight for which the theory is computed.
const LARGEST_CHAIN: f64 = 2e7;

pub(super) fn covers(simulation: &Simulation, array: &RecordedArray) -> Option<Validity> {
    let (Group::Test(test), Quantity::Measure(measure) | Quantity::PatternMeasure(measure)) =
        (array.group, array.quantity)
    else {
        return None;
    };
    let (test, trained) = (&simulation.tests[test], &simulation.phases[0].presentation);
    let is_bounded = binding_range(simulation).is_some();
    let allows = |requirement| match requirement {
        Requirement::Rule(Rule::Hebb) | Requirement::Pairs | Requirement::WeightRange => true,
        Requirement::Decay | Requirement::FastDecay | Requirement::FallingRate => !is_bounded,
        _ => false,
    };
    let is_one_short_pass = simulation.training_trials() == simulation.set(trained).count() as f64
        && chain_size(simulation) <= LARGEST_CHAIN;
    let activation = test.presentation.activation;
    let is_covered = has_own_fair_pairs(simulation.set(trained))
        && std::ptr::eq(simulation.set(&test.presentation), simulation.set(trained))
        && (activation == Activation::Linear
            || (measure == Measure::BitError && activation != Activation::Stochastic))
        && test.presentation.readout == Readout::PLAIN
        && test.presentation.noise.target == 0.0
        && is_clean(simulation, test)
        && simulation.phases.iter().all(|phase| phase.order == Order::Sequential)
        && simulation.requirements().unmet(allows).is_none()
        && match measure {
            Measure::Ndp => !is_bounded || is_one_short_pass,
            Measure::Mse | Measure::Tss | Measure::BitError => !is_bounded,
            _ => false,
        };
    is_covered.then_some(if measure == Measure::BitError { Validity::Limit } else { Validity::Exact })
}

/// The bounds of the weights, unless decay keeps every weight within them anyway.
fn binding_range(simulation: &Simulation) -> Option<[f64; 2]> {
    let limits = simulation.phases.iter().map(|phase| phase.learning.lrate / phase.learning.decay);
    let largest = limits.fold(0.0, f64::max) * (1.0 - f64::EPSILON);
    simulation.network.weight_range.filter(|[low, high]| largest > high.min(-low))
}

/// At least the pairs times the values that a bounded weight can take.
fn chain_size(simulation: &Simulation) -> f64 {
    let phase = simulation.phases.iter().find(|phase| phase.epochs > 0);
    let (Some([low, high]), Some(phase)) = (binding_range(simulation), phase) else { return 0.0 };
    let pairs = simulation.set(&phase.presentation).count() as f64;
    3.0 * pairs * (1.0 + (2.0 * pairs).min((high - low) / phase.learning.lrate))
}

pub(super) fn memory(simulation: &Simulation) -> f64 {
    8.0 * chain_size(simulation).min(LARGEST_CHAIN)
}

pub(super) fn predict(
    simulation: &Simulation,
    layout: &Layout,
    points: &mut [f64],
    progress: &mut Progress,
) -> Result<(), Cancelled> {
    let arrays =
        Vec::from_iter(layout.variables().iter().filter(|array| covers(simulation, array).is_some()));
    if arrays.is_empty() {
        return Ok(());
    }
    // `[pair]`: the mean of `w t x`.
    let mut traces = vec![0.0; simulation.set(&simulation.phases[0].presentation).count()];
    let mut epoch = 0;
    record(simulation, layout, &arrays, epoch, &traces, points);
    for phase in &simulation.phases {
        let (learning, pairs) = (&phase.learning, traces.len());
        for own in 0..phase.epochs {
            if let Some(range) = binding_range(simulation) {
                traces = bounded_traces(pairs, learning.lrate, range);
            } else {
                let (mut left, over_epoch) = (1.0, learning.retention().powf(pairs as f64));
                for (pair, trace) in traces.iter_mut().enumerate().rev() {
                    *trace = *trace * over_epoch
                        + left * learning.lrate * learning.rate_factor(own * pairs as u64 + pair as u64);
                    left *= learning.retention();
                }
            }
            epoch += 1;
            record(simulation, layout, &arrays, epoch, &traces, points);
            progress.check()?;
        }
    }
    Ok(())
}

/// Fills in whatever `arrays` record after `epoch`.
fn record(
    simulation: &Simulation,
    layout: &Layout,
    arrays: &[&RecordedArray],
    epoch: u64,
    traces: &[f64],
    points: &mut [f64],
) {
    let (inputs, outputs) = (simulation.network.inputs as f64, simulation.network.outputs as f64);
    for array in arrays {
        let Ok(row) = layout.epochs(array.group).binary_search(&epoch) else { continue };
        let (Quantity::Measure(measure) | Quantity::PatternMeasure(measure)) = array.quantity else {
            continue;
        };
        let squares: f64 = traces.iter().map(|trace| trace * trace).sum();
        let values = traces.iter().map(|trace| {
            // Each other pair adds cross-talk of the variance N times its own trace squared.
            let cross_talk = inputs * (squares - trace * trace).max(0.0);
            let mse = (1.0 - inputs * trace).powi(2) + cross_talk;
            match measure {
                Measure::Ndp => inputs * trace,
                Measure::Mse => mse,
                Measure::BitError if *trace == 0.0 => 0.5,
                Measure::BitError => normal_tail(inputs * trace / cross_talk.sqrt()),
                _ => mse * outputs,
            }
        });
        let points = &mut points[layout.point(array, row)..];
        if array.quantity == Quantity::Measure(measure) {
            points[0] = measure.over_patterns(values.sum(), traces.len()).recordable();
        } else {
            points.iter_mut().zip(values).for_each(|(point, value)| *point = value.recordable());
        }
    }
}

/// The mean of `w t x` for each of `pairs` after one pass, for a weight that starts at 0 and moves in steps of `lrate`.
fn bounded_traces(pairs: usize, lrate: f64, [low, high]: [f64; 2]) -> Vec<f64> {
    // Each value that the weight can reach, with the steps that takes, and where a step down and a step up lead.
    let (mut values, mut moves) = (vec![(0.0, 0)], Vec::<[usize; 2]>::new());
    let mut places = HashMap::from([(0, 0)]);
    while let Some(&(value, steps)) = values.get(moves.len()) {
        let here = moves.len();
        moves.push([-lrate, lrate].map(|step| {
            if steps == pairs {
                return here;
            }
            let next = f64::clamp(value + step, low, high);
            *places.entry((next / lrate * 1e6).round() as i64).or_insert_with(|| {
                values.push((next, steps + 1));
                values.len() - 1
            })
        }));
    }
    // `[pair][value]`: the chance of each value before the pair is learned.
    let mut chances = vec![vec![0.0; values.len()]; pairs];
    chances[0][0] = 1.0;
    for pair in 1..pairs {
        for (from, moves) in moves.iter().enumerate() {
            moves.iter().for_each(|&to| chances[pair][to] += chances[pair - 1][from] / 2.0);
        }
    }
    // `[value]`: the mean of the final weight, given the value after a pair. It is worked out from the last pair back.
    let mut finals = Vec::from_iter(values.iter().map(|&(value, _)| value));
    let mut traces = vec![0.0; pairs];
    for (trace, chances) in traces.iter_mut().zip(&chances).rev() {
        *trace = chances
            .iter()
            .zip(&moves)
            .map(|(chance, &[down, up])| chance * (finals[up] - finals[down]) / 2.0)
            .sum();
        finals = moves.iter().map(|&[down, up]| finals[down].midpoint(finals[up])).collect();
    }
    traces
}
