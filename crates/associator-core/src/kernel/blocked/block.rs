//! What the tiles are asked to do with a block of trials.

use super::products::Rows;
use crate::kernel::measures::Scoring;
use crate::model::Needs;
use crate::model::{Presentation, Rule};
use crate::patterns::PatternMatrix;

/// Where a block's net inputs come from.
#[derive(Clone, Copy)]
pub(super) enum NetSource<'a> {
    /// The weights, or their damaged copy, times the inputs.
    Weights { damaged: bool },
    /// The same, for the copy of a narrow net that has inputs in lanes.
    Narrow,
    /// The coefficients times rows of the Gram matrix.
    Coefficients,
    /// The perceptrons' own, which the Gram matrix keeps up to date.
    Perceptrons { gram: Rows<'a, i16> },
    /// The same, only read.
    PerceptronNets,
}

/// One block of trials, as every tile sees it.
pub(super) struct TrialBlock<'a, T> {
    pub pairs: &'a [u32],
    pub set: &'a PatternMatrix<T>,
    pub source: NetSource<'a>,
    /// `[trial]`: its noisy input, or its row of the Gram matrix.
    pub inputs: Rows<'a, T>,
    /// The same as 16-bit pairs, if they are whole numbers, with the largest sum of sizes in a row.
    pub integer_inputs: Option<(Rows<'a, i32>, f64)>,
    /// `[trial][earlier trial]`: the dot product of their inputs, if there are outputs and learning.
    pub overlaps: Rows<'a, T>,
    pub presentation: &'a Presentation,
    pub scoring: &'a Scoring<T>,
    /// Which of the tile's two sets of streams to use.
    pub is_test: bool,
    pub answers: bool,
    /// The rule and the learning rate, in units of `scale`.
    pub learning: Option<(Rule, f64)>,
    /// What one unit of the stored values is worth.
    pub scale: T,
    pub needs: Needs,
    /// Whether each trial's own sums are wanted, and its outputs.
    pub keep_sums: bool,
    pub keep_outputs: bool,
}
