//! Exact properties of a pattern set, in f64, whatever any training makes of it.

mod factors;
mod least_squares;
mod problem;
mod separable;
mod verdict;

use std::sync::{Arc, OnceLock};

pub use least_squares::LeastSquares;
pub use problem::{Pairs, Problem};
pub use separable::Separability;
pub use verdict::{HebbianRecall, Inspection};

use crate::patterns::PatternSet;
use crate::pulse::{Cancelled, Pulse};
use crate::simd::Cpu;
use crate::wiring::Wiring;

/// A property of a set. Each counts the bias as one more input, if the net has biases, and allows for
/// connections that are absent or fixed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Property {
    /// The number of linearly independent inputs.
    Rank,
    /// The least tss that any weights of linear units give.
    LeastSquaresTss,
    /// The linear delta rule is stable below this learning rate, without noise.
    StableLrate,
    /// The share of output units whose targets a threshold unit can produce.
    Separable,
    /// The share for which rounding left that open.
    Undecided,
}

/// The properties wanted of one set.
#[derive(Clone, Debug)]
pub struct Analysis {
    set: Arc<PatternSet>,
    /// Targets that were above this before centring are on.
    cut: f64,
    /// A shared set is analysed once.
    shared: OnceLock<Vec<f64>>,
}

impl Analysis {
    /// Targets above `cut` count as on.
    pub fn new(set: Arc<PatternSet>, cut: f64) -> Self {
        Self { set, cut, shared: OnceLock::new() }
    }

    /// The set.
    pub fn set(&self) -> &PatternSet {
        &self.set
    }

    /// Targets that were above this before centring are on.
    pub fn cut(&self) -> f64 {
        self.cut
    }

    /// The value of each of `properties` for one replica.
    pub(crate) fn values(
        &self,
        properties: &[Property],
        cpu: Cpu,
        (seed, replica): (u64, u64),
        (bias, mask): (bool, Option<&Wiring>),
        pulse: &mut Pulse,
    ) -> Result<Vec<f64>, Cancelled> {
        if let Some(values) = self.shared.get() {
            return Ok(values.clone());
        }
        let problem = Problem::new(cpu, &self.set, (seed, replica), bias, mask);
        let wants = |property| properties.contains(&property);
        let wants_fit = wants(Property::Rank) || wants(Property::LeastSquaresTss);
        let fit = if wants_fit { problem.least_squares(pulse)? } else { LeastSquares::default() };
        let units =
            if wants(Property::Separable) { problem.separability(cpu, self.cut, pulse)? } else { Vec::new() };
        let share = |answer| units.iter().filter(|&unit| *unit == answer).count() as f64 / units.len() as f64;
        let value = |property: &Property| match property {
            Property::Rank => fit.rank,
            Property::LeastSquaresTss => fit.tss,
            Property::StableLrate => problem.stable_lrate(),
            Property::Separable => share(Separability::Separable),
            Property::Undecided => share(Separability::Undecided),
        };
        let values: Vec<f64> = properties.iter().map(value).collect();
        pulse.check()?;
        Ok(if Problem::is_shared(&self.set, mask) {
            self.shared.get_or_init(|| values).clone()
        } else {
            values
        })
    }
}
