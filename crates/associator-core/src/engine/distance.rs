//! The measure `weight_distance`: how far the weights are from a test's least-squares solution.

use crate::analysis::Problem;
use crate::control::{Cancelled, Progress};
use crate::model::Simulation;
use crate::simd::{Cpu, MAX_LANES, Real, dispatch};
use crate::trials::Batch;

pub(super) struct Distances<T> {
    cpu: Cpu,
    lanes: usize,
    /// For each set, the batch that it was solved for and the solution, in the order of `weights`.
    solutions: Vec<Option<(u64, Vec<f64>)>>,
    /// `[weight][lane]`, the biases last. The kernel fills it.
    pub weights: Vec<T>,
}

impl<T: Real> Distances<T> {
    pub fn new(simulation: &Simulation, cpu: Cpu, lanes: usize) -> Self {
        Self {
            cpu,
            lanes,
            solutions: vec![None; simulation.sets.len()],
            weights: vec![T::zero(); simulation.network.size() * lanes],
        }
    }

    /// Writes each lane's distance from the solution for the set at `index`.
    pub fn measure(
        &mut self,
        simulation: &Simulation,
        index: usize,
        batch: &Batch<T>,
        distances: &mut [T],
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let Self { cpu, lanes, .. } = *self;
        let (set, network, solved) =
            (&simulation.sets[index], &simulation.network, &mut self.solutions[index]);
        let is_shared = Problem::is_shared(set, simulation.mask());
        if solved.as_ref().is_none_or(|&(serial, _)| serial != batch.serial && !is_shared) {
            let (mut values, mut weights) = (vec![0.0; network.size() * lanes], faer::Mat::new());
            for lane in 0..lanes {
                if lane == 0 || (lane < batch.live && !is_shared) {
                    let replica = (simulation.seed, batch.replicas[lane]);
                    let problem = Problem::new(cpu, set, replica, network.bias, simulation.mask());
                    weights = problem.least_squares_weights(progress)?;
                }
                let parts = <[_; 2]>::from(weights.as_ref().split_at_col(network.inputs));
                let ordered = parts.iter().flat_map(|part| part.row_iter()).flat_map(|row| row.iter());
                values[lane..]
                    .iter_mut()
                    .step_by(lanes)
                    .zip(ordered)
                    .for_each(|(value, &weight)| *value = weight * simulation.phases[0].presentation.target);
            }
            *solved = Some((batch.serial, values));
        }

        // A lane count divides the widest, so each of these sums belongs to one lane.
        let (mut sums, (_, solution)) = ([0.0; MAX_LANES], solved.as_ref().expect("it was just solved"));
        dispatch!(cpu, _simd => {
            let ((weights, last_weights), (solution, last_solution)) = (self.weights.as_chunks::<MAX_LANES>(), solution.as_chunks::<MAX_LANES>());
            for (weights, solution) in weights.iter().zip(solution) {
                add_squares(&mut sums, weights, solution);
            }
            add_squares(&mut sums, last_weights, last_solution);
        });
        for (lane, distance) in distances.iter_mut().enumerate() {
            *distance = T::of(sums[lane..].iter().step_by(lanes).sum::<f64>().sqrt()).recordable();
        }
        Ok(())
    }
}

#[inline(always)]
fn add_squares<T: Real>(sums: &mut [f64; MAX_LANES], weights: &[T], solution: &[f64]) {
    for ((sum, weight), best) in sums.iter_mut().zip(weights).zip(solution) {
        *sum += (weight.wide() - best) * (weight.wide() - best);
    }
}
