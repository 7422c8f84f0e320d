//! The rules that set the weights at once.

/// What the weights are solved for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Solver {
    /// The least squared error of linear units. Of many such weights, the shortest.
    LeastSquares,
    /// For each unit, the weights of length 1 that put its worst pair furthest on the right side of 0.
    MaxMargin,
}

/// Weights that replace the net's as a phase begins. They are found from its clean pairs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Solution {
    /// What they are solved for.
    pub solver: Solver,
    /// For least squares, the factor of the squared weights and biases in what is minimised.
    pub ridge: f64,
}
