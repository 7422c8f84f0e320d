//! The shortest least-squares weights for sparse inputs, which are nearly always linearly dependent.
//!
//! The normal equations are solved by conjugate gradients. Where it fits in memory, a factor of the equations with a small
//! shift of their diagonal preconditions them, and a few steps are enough. A shift that is the same for every input keeps
//! each step within the span of the inputs, so the weights are the shortest. If the inputs' frequencies differ too much
//! for that, a first solution finds the best outputs, and a second finds the shortest weights that give those outputs.

mod equations;
mod factor;
mod gradients;

use std::ops::Range;

use faer::Mat;

use equations::{Equations, Inputs};
use factor::Elimination;
use gradients::{Iteration, Solver};

use crate::control::{Cancelled, Progress, ThreadPool, share};
use crate::model::Network;
use crate::patterns::{Events, PatternSet};
use crate::simd::Cpu;

/// The most output units that are solved for together.
const WIDEST_BAND: usize = 80;

/// About the most bytes that [`least_squares`] takes on a few threads.
pub(super) fn memory(network: &Network, set: &PatternSet) -> f64 {
    let entries = set.count() as f64 * (4.0 + set.active_inputs().unwrap_or(0.0));
    let bands = 32.0 * network.fan_in() as f64 * network.outputs.min(4 * WIDEST_BAND) as f64;
    factor::memory(network.fan_in()) + 48.0 * entries + bands + 16.0 * network.size() as f64
}

/// The weights, `[output][input]`, for the `events` that are the pairs of `set`.
pub(super) fn least_squares(
    (cpu, pool): (Cpu, &dyn ThreadPool),
    (events, set): (&Events, &PatternSet),
    network: &Network,
    ridge: f64,
    progress: &mut Progress,
) -> Result<Mat<f64>, Cancelled> {
    let mut inputs = Inputs::new(events, network, |event| set.frequency(event));
    let elimination = Elimination::new(cpu, &inputs, progress)?;
    elimination.iter().for_each(|elimination| inputs.renumber(&elimination.places));
    let (inputs, mut weights) = (&inputs, Mat::zeros(network.outputs, network.fan_in()));

    let equations = Equations { inputs, frequencies: inputs.frequencies(), ridge };
    let solver = Solver::new(equations, elimination.as_ref(), false, pool, progress)?;
    let (is_shortest, largest_input) = (solver.is_even, set.largest_input().max(1.0));
    solve((cpu, pool), solver, &mut weights, progress, |_, outputs, _| {
        let (sides, largest) = inputs.correlations(cpu, events, outputs);
        Iteration::new(sides, largest.into_iter().map(|target| target / largest_input).collect())
    })?;
    if !is_shortest {
        let equations = Equations { inputs, frequencies: vec![1.0; inputs.rows.count()], ridge: 0.0 };
        let solver = Solver::new(equations, elimination.as_ref(), true, pool, progress)?;
        solve((cpu, pool), solver, &mut weights, progress, |equations, outputs, weights| {
            let best = weights.get(outputs, ..).to_owned();
            let mut sides = best.clone();
            equations.multiply(cpu, &best, &mut sides);
            Iteration::new(sides, best.row_iter().map(|row| row.norm_max()).collect())
        })?;
    }
    Ok(match elimination {
        Some(Elimination { places, .. }) => {
            Mat::from_fn(weights.nrows(), weights.ncols(), |output, input| {
                weights[(output, places[input] as usize)]
            })
        }
        None => weights,
    })
}

/// Replaces the `weights`, a band of outputs at a time, by the end of the iteration that `start` gives for them.
fn solve(
    (cpu, pool): (Cpu, &dyn ThreadPool),
    solver: Solver,
    weights: &mut Mat<f64>,
    progress: &mut Progress,
    start: impl Fn(&Equations, Range<usize>, &Mat<f64>) -> Iteration + Sync,
) -> Result<(), Cancelled> {
    // The bands do not depend on the threads, so neither do the bits.
    let outputs = weights.nrows();
    let width = outputs.div_ceil(outputs.div_ceil(WIDEST_BAND).next_multiple_of(2)).next_multiple_of(8);
    let bands = Vec::from_iter((0..outputs).step_by(width).map(|first| first..outputs.min(first + width)));
    let mut threads = vec![(); pool.size()];
    for bands in bands.chunks(pool.size()) {
        let mut iterations = Vec::from_iter(bands.iter().map(|band| (band.clone(), None::<Iteration>)));
        while iterations.iter().any(|(_, own)| own.as_ref().is_none_or(|own| !own.is_done())) {
            share(pool, iterations.iter_mut(), &mut threads, |(band, own), ()| {
                let own = own.get_or_insert_with(|| start(&solver.equations, band.clone(), weights));
                if !own.is_done() {
                    own.step(cpu, &solver);
                }
            });
            progress.check()?;
        }
        for (band, own) in iterations {
            own.iter().for_each(|own| weights.get_mut(band.clone(), ..).copy_from(&own.weights));
        }
    }
    Ok(())
}
