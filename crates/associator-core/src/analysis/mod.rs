//! Exact properties of a pattern set, in f64, whatever any training makes of it.

mod factors;
mod least_squares;
mod problem;
mod separable;
mod verdict;

pub use least_squares::LeastSquares;
pub use problem::{Pairs, Problem};
pub use separable::Separability;
pub use verdict::{HebbianRecall, Inspection};

use crate::control::{Cancelled, Progress};
use crate::model::Analysis;
use crate::model::Mask;
pub use crate::model::Property;
use crate::simd::Cpu;

impl Analysis {
    /// The value of each of `properties` for one replica.
    pub(crate) fn values(
        &self,
        properties: &[Property],
        cpu: Cpu,
        (seed, replica): (u64, u64),
        (bias, mask): (bool, Option<Mask>),
        progress: &mut Progress,
    ) -> Result<Vec<f64>, Cancelled> {
        if let Some(values) = self.shared.get() {
            return Ok(values.clone());
        }
        let problem = Problem::new(cpu, self.set(), (seed, replica), bias, mask);
        let wants = |property| properties.contains(&property);
        let wants_fit = wants(Property::Rank) || wants(Property::LeastSquaresTss);
        let fit = if wants_fit { problem.least_squares(progress)? } else { LeastSquares::default() };
        let units = if wants(Property::Separable) {
            problem.separability(cpu, self.cut(), progress)?
        } else {
            Vec::new()
        };
        let share = |answer| units.iter().filter(|&unit| *unit == answer).count() as f64 / units.len() as f64;
        let value = |property: &Property| match property {
            Property::Rank => fit.rank,
            Property::LeastSquaresTss => fit.tss,
            Property::StableLrate => problem.stable_lrate(),
            Property::Separable => share(Separability::Separable),
            Property::Undecided => share(Separability::Undecided),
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
