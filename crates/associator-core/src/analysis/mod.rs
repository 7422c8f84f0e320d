//! Exact properties of a pattern set, in f64, whatever any training makes of it.

mod least_squares;
mod separable;
mod verdict;

use std::sync::{Arc, OnceLock};

use faer::{Mat, MatRef};

pub use least_squares::LeastSquares;
pub use separable::Separability;
pub use verdict::{HebbianRecall, Inspection};

use crate::crew::Alone;
use crate::patterns::{Drawn, PatternSet};
use crate::pulse::{Cancelled, Pulse};
use crate::random::Key;
use crate::simd::Cpu;

/// A property of a set. Each counts the bias as one more input, if the net has biases.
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

/// One replica's copy of a set.
#[derive(Clone, Debug)]
pub struct Pairs {
    /// `[input][pair]`, with a last input of 1 if the net has biases.
    inputs: Mat<f64>,
    /// `[output][pair]`
    targets: Mat<f64>,
}

impl Pairs {
    /// The pairs that `replica` is shown.
    pub fn draw(cpu: Cpu, set: &PatternSet, seed: u64, replica: u64, bias: bool) -> Self {
        let mut drawn = Drawn::<f64>::new(cpu, set, seed, bias, 1, &Alone);
        drawn.redraw(set, &[Key::replica(seed, replica)]);
        let columns = MatRef::from_column_major_slice(
            &drawn.values[..drawn.width * set.count()],
            drawn.width,
            set.count(),
        );
        let (inputs, targets) = columns.split_at_row(drawn.width - set.outputs());
        Self { inputs: inputs.to_owned(), targets: targets.to_owned() }
    }

    /// The number of pairs.
    pub fn count(&self) -> usize {
        self.inputs.ncols()
    }

    /// A pair's input and target.
    pub fn pair(&self, pair: usize) -> (&[f64], &[f64]) {
        (self.inputs.col_as_slice(pair), self.targets.col_as_slice(pair))
    }

    /// The same inputs, each with one target of 0.
    pub(crate) fn without_targets(&self) -> Self {
        Self { inputs: self.inputs.clone(), targets: Mat::zeros(1, self.count()) }
    }

    /// `2 / max(x . x)`
    pub fn stable_lrate(&self) -> f64 {
        2.0 / self.inputs.col_iter().map(|input| input.squared_norm_l2()).fold(0.0, f64::max)
    }
}

/// The properties wanted of one set.
#[derive(Clone, Debug)]
pub struct Analysis {
    set: Arc<PatternSet>,
    /// Targets above this are on.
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

    pub(crate) fn cut(&self) -> f64 {
        self.cut
    }

    /// The value of each of `properties` for one replica.
    pub(crate) fn values(
        &self,
        properties: &[Property],
        pairs: impl FnOnce() -> Pairs,
        pulse: &mut Pulse,
    ) -> Result<Vec<f64>, Cancelled> {
        if let Some(values) = self.shared.get() {
            return Ok(values.clone());
        }
        let (pairs, mut fit, mut units) = (pairs(), None, Vec::new());
        if properties.contains(&Property::Separable) {
            units = (0..self.set.outputs())
                .map(|unit| Separability::decide(&pairs, unit, self.cut, pulse))
                .collect::<Result<_, _>>()?;
        }
        let share = |test: fn(&Separability) -> bool| {
            units.iter().filter(|unit| test(unit)).count() as f64 / units.len() as f64
        };
        let value = |property: &Property| match property {
            Property::Rank => fit.get_or_insert_with(|| LeastSquares::new(&pairs)).rank() as f64,
            Property::LeastSquaresTss => fit.get_or_insert_with(|| LeastSquares::new(&pairs)).tss(),
            Property::StableLrate => pairs.stable_lrate(),
            Property::Separable => share(|unit| *unit == Separability::Separable),
            Property::Undecided => share(|unit| *unit == Separability::Undecided),
        };
        let values: Vec<f64> = properties.iter().map(value).collect();
        pulse.check()?;
        Ok(if self.set.is_shared() { self.shared.get_or_init(|| values).clone() } else { values })
    }
}
