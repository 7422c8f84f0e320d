//! Which exact properties of a set are wanted.

use std::sync::{Arc, OnceLock};

use crate::patterns::PatternSet;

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
    /// The least net input on the right side of 0 that weights of length 1 can give, averaged over the output units.
    Margin,
    /// The most leading pairs that a unit can separate, over the number of inputs, averaged over the output units.
    CriticalLoad,
    /// The share of units that separate the whole set, whose critical load is therefore higher than was found.
    Censored,
}

/// The properties wanted of one set.
#[derive(Clone, Debug)]
pub struct Analysis {
    set: Arc<PatternSet>,
    /// Targets that were above this before centring are on.
    cut: f64,
    /// A shared set is analysed once.
    pub(crate) shared: OnceLock<Vec<f64>>,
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
}
