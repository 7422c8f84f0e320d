//! What the tiles are asked to do with a block of trials.

use super::counting::InputBits;
use super::products::Rows;
use super::scales::TrialScales;
use crate::kernel::general::WeightChange;
use crate::kernel::scoring::Scoring;
use crate::kernel::units::Rates;
use crate::model::{Needs, Presentation};
use crate::patterns::PatternMatrix;
use crate::simd::{Real, Simd};

/// Where a block's net inputs come from.
#[derive(Clone, Copy)]
pub(super) enum NetSource<'a, S: Simd, T: Real> {
    /// The weights, or their damaged copy, times the inputs.
    Weights { damaged: bool },
    /// The same, for the copy of a narrow net that has inputs in lanes.
    Narrow,
    /// The weights, changed after every trial by the general pass.
    General(&'a WeightChange<S, T, T>),
    /// The coefficients times rows of the Gram matrix.
    Coefficients,
    /// The same product, which the tables of sums have left in the tile's outputs.
    Tables,
    /// The net inputs that the perceptrons keep, which the Gram matrix keeps up to date, and what 1 of them is worth.
    Perceptrons { gram: Rows<'a, i16>, error_worth: f64 },
    /// The same, read without learning.
    PerceptronNets,
}

/// One block of trials, as every tile sees it.
pub(super) struct TrialBlock<'a, S: Simd, T: Real> {
    pub pairs: &'a [u32],
    pub set: &'a PatternMatrix<T>,
    pub source: NetSource<'a, S, T>,
    /// `[trial]`: its noisy input, or its row of the Gram matrix.
    pub inputs: Rows<'a, T>,
    /// The same as 16-bit pairs, if they are whole numbers, with the largest sum of sizes in a row.
    pub integer_inputs: Option<(Rows<'a, i32>, f64)>,
    /// The same as bits, if learning them is counting.
    pub input_bits: Option<&'a InputBits>,
    /// `[trial][earlier trial]`: the dot product of their inputs, if there are outputs and learning.
    pub overlaps: Rows<'a, T>,
    pub presentation: &'a Presentation,
    pub scoring: &'a Scoring<S, T>,
    /// Which of the tile's two sets of draws to use.
    pub is_test: bool,
    pub answers: bool,
    /// The rule and its rates, in units of `scale`, if the trials are learned.
    pub learning: Option<Rates<S, T>>,
    pub scales: &'a TrialScales<T>,
    /// Whether each output unit lacks the connection from the input of its own number.
    pub lacks_diagonal: bool,
    /// What one unit of the stored values is worth.
    pub scale: T,
    pub needs: Needs,
    /// Whether each trial's own sums are wanted, and its outputs.
    pub keep_sums: bool,
    pub keep_outputs: bool,
}
