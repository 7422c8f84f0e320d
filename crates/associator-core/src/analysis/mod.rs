//! Exact properties of a pattern set, in f64, whatever any training makes of it.

mod active_set;
mod cholesky;
mod descent;
mod factors;
mod least_squares;
mod margin;
mod normal;
mod problem;
mod separable;
mod separator;
mod solution;
mod sparse;
mod verdict;

pub use least_squares::LeastSquares;
pub use problem::{Pairs, Problem};
pub use separable::Separability;
pub use verdict::{HebbianRecall, Inspection};

use crate::control::{Cancelled, Progress};
pub use crate::model::Property;
use crate::model::{Analysis, Simulation};
use crate::simd::Cpu;

impl Analysis {
    /// The value of each of `properties` for one replica of `simulation`.
    pub(crate) fn values(
        &self,
        properties: &[Property],
        cpu: Cpu,
        simulation: &Simulation,
        replica: u64,
        progress: &mut Progress,
    ) -> Result<Vec<f64>, Cancelled> {
        if let Some(values) = self.shared.get() {
            return Ok(values.clone());
        }
        let (set, cut, network, mask) =
            (&*self.set().of_replica(replica), self.cut(), &simulation.network, simulation.mask());
        let problem =
            Problem::new(cpu, set, (simulation.seed, replica), network.bias, mask).within_bounds(network);
        let wants = |property| properties.contains(&property);
        let wants_fit = wants(Property::Rank) || wants(Property::LeastSquaresTss);
        let fit = wants_fit.then(|| problem.least_squares(progress)).transpose()?.unwrap_or_default();
        let units =
            wants(Property::Separable).then(|| problem.separability(cpu, cut, progress)).transpose()?;
        let counts =
            wants(Property::CriticalLoad).then(|| problem.critical_counts(cpu, cut, progress)).transpose()?;
        let widest =
            wants(Property::Margin).then(|| problem.widest_margins(cpu, cut, progress)).transpose()?;
        let (units, counts) = (units.iter().flatten(), counts.iter().flatten());
        let mean = |sum: usize| sum as f64 / set.outputs() as f64;
        let value = |property: &Property| match property {
            Property::Rank => fit.rank,
            Property::LeastSquaresTss => fit.tss,
            Property::StableLrate => problem.stable_lrate(),
            Property::Separable => {
                mean(units.clone().filter(|&unit| *unit == Separability::Separable).count())
            }
            Property::Undecided => {
                let open = units.clone().filter(|&unit| *unit == Separability::Undecided).count();
                mean(open.max(counts.clone().filter(|own| own.is_undecided).count()))
            }
            Property::Margin => {
                widest.iter().flat_map(|(_, margins)| margins).sum::<f64>() / set.outputs() as f64
            }
            Property::CriticalLoad => mean(counts.clone().map(|own| own.pairs).sum()) / set.inputs() as f64,
            Property::Censored => mean(counts.clone().filter(|own| own.pairs == set.count()).count()),
        };
        let values: Vec<f64> = properties.iter().map(value).collect();
        progress.check()?;
        Ok(if Problem::is_shared(self.set(), mask) {
            self.shared.get_or_init(|| values).clone()
        } else {
            values
        })
    }
}
