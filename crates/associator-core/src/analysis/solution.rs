//! The weights of a phase that solves for them.

use faer::Mat;

use super::{Pairs, Problem, least_squares};
use crate::control::{Cancelled, Progress};
use crate::model::{Presentation, Simulation, Solution, Solver};
use crate::patterns::{PatternMatrix, PatternSet};
use crate::simd::{Cpu, Real};

impl Solution {
    /// The weights, `[output][input]`, in units of the weight scale. `matrix` holds the pairs of `replica` in its `lane`.
    pub(crate) fn weights<T: Real>(
        self,
        cpu: Cpu,
        (simulation, presentation): (&Simulation, &Presentation),
        (matrix, lane, replica): (&PatternMatrix<T>, usize, u64),
        progress: &mut Progress,
    ) -> Result<Mat<f64>, Cancelled> {
        let (set, network) = (simulation.set(presentation), &simulation.network);
        let problem = |pairs| Problem::of(pairs, set, (simulation.seed, replica), simulation.mask());
        let (weights, factor) = match (self.solver, matrix.events(set)) {
            (Solver::MaxMargin, _) => {
                let problem = problem(Pairs::of(matrix, set, lane)).within_bounds(network);
                (problem.widest_margins(cpu, simulation.cut(), progress)?.0, 1.0)
            }
            (Solver::LeastSquares, Some(events)) if self.uses_counts(simulation, set) => {
                (least_squares::from_counts(events, network, self.ridge, progress)?, presentation.target)
            }
            (Solver::LeastSquares, _) => {
                let mut pairs = Pairs::of(matrix, set, lane);
                pairs.weigh_by_frequency(set);
                (problem(pairs).least_squares_weights(self.ridge, progress)?, presentation.target)
            }
        };
        Ok(weights * (factor / simulation.weight_scale))
    }

    /// Whether the counts of units that are on together are smaller than the pairs, and enough.
    fn uses_counts(self, simulation: &Simulation, set: &PatternSet) -> bool {
        self.solver == Solver::LeastSquares
            && simulation.mask().is_none()
            && set.count() > simulation.network.fan_in()
    }

    /// About the most bytes that finding the weights takes. `is_listed` says whether the pairs are kept as lists.
    pub fn memory(self, simulation: &Simulation, set: &PatternSet, is_listed: bool) -> f64 {
        let (network, is_counted) = (&simulation.network, is_listed && self.uses_counts(simulation, set));
        let bounds = if network.is_non_negative() || self.ridge > 0.0 { network.fan_in() } else { 0 };
        let pairs = if is_counted { network.fan_in() } else { set.count() + bounds };
        32.0 * (pairs as f64 * (network.fan_in() + network.outputs) as f64 + network.size() as f64)
    }
}
