//! The weights of a phase that solves for them.

use faer::Mat;

use super::{Pairs, Problem, sparse};
use crate::control::{Cancelled, Progress, ThreadPool};
use crate::model::{Presentation, Simulation, Solution, Solver};
use crate::patterns::{Events, Lists, PatternMatrix, PatternSet};
use crate::simd::{Cpu, Real};

/// Sets with no more values than this are solved as dense matrices, which is quick for them and the most exact.
const MOST_DENSE_VALUES: f64 = 3e4;
/// Normal equations lose the smaller inputs if their sizes differ by more than this factor.
const MOST_SIZE_RATIO: f64 = 1e3;

/// The sparse code that `matrix` has written out for the replica in one `lane`.
fn listed<T: Real>(matrix: &PatternMatrix<T>, set: &PatternSet, lane: usize) -> Events {
    let pairs = (0..set.count())
        .map(|pair| matrix.pair(lane, pair))
        .map(|(input, target)| [&input[..set.inputs()], target]);
    let [cues, outcomes] = [0, 1].map(|side| {
        Lists::of_rows(pairs.clone().map(|pair| pair[side].iter().map(|value| value.wide()).enumerate()))
    });
    Events { cues, outcomes, ..Events::default() }
}

impl Solution {
    /// The weights, `[output][input]`, in units of the weight scale. `matrix` holds the pairs of `replica` in its `lane`.
    pub(crate) fn weights<T: Real>(
        self,
        (cpu, pool): (Cpu, &dyn ThreadPool),
        (simulation, presentation): (&Simulation, &Presentation),
        (matrix, lane, replica): (&PatternMatrix<T>, usize, u64),
        progress: &mut Progress,
    ) -> Result<Mat<f64>, Cancelled> {
        let (set, network) = (simulation.set(presentation), &simulation.network);
        let problem = |pairs| Problem::of(pairs, set, (simulation.seed, replica), simulation.mask());
        let (mut weights, factor) = match self.solver {
            Solver::MaxMargin => {
                let problem = problem(Pairs::of(matrix, set, lane)).within_bounds(network);
                (problem.widest_margins(cpu, simulation.cut(), progress)?.0, 1.0)
            }
            Solver::LeastSquares if self.is_sparse(simulation, set) => {
                let drawn;
                let events = match matrix.events(set) {
                    Some(events) => events,
                    None => {
                        drawn = listed(matrix, set, lane);
                        &drawn
                    }
                };
                (
                    sparse::least_squares((cpu, pool), (events, set), network, self.ridge, progress)?,
                    presentation.target,
                )
            }
            Solver::LeastSquares => {
                let mut pairs = Pairs::of(matrix, set, lane);
                pairs.weigh_by_frequency(set);
                (problem(pairs).least_squares_weights(self.ridge, progress)?, presentation.target)
            }
        };
        weights *= faer::Scale(factor / simulation.weight_scale);
        Ok(weights)
    }

    /// Whether the weights are found from lists of the inputs that are not 0.
    pub fn is_sparse(self, simulation: &Simulation, set: &PatternSet) -> bool {
        self.solver == Solver::LeastSquares
            && simulation.mask().is_none()
            && set.can_be_listed()
            && set.count() as f64 * simulation.network.fan_in() as f64 > MOST_DENSE_VALUES
            && set.input_size_ratio() <= MOST_SIZE_RATIO
    }

    /// About the most bytes that finding the weights takes.
    pub fn memory(self, simulation: &Simulation, set: &PatternSet) -> f64 {
        let network = &simulation.network;
        if self.is_sparse(simulation, set) {
            return sparse::memory(network, set);
        }
        let bounds = if network.is_non_negative() || self.ridge > 0.0 { network.fan_in() } else { 0 };
        32.0 * ((set.count() + bounds) as f64 * (network.fan_in() + network.outputs) as f64
            + network.size() as f64)
    }
}
