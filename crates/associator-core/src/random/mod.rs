//! Random streams: one xoshiro128+ generator for each seed, replica, place, purpose and unit.
//!
//! A stream depends on nothing but its [`Key`], so kernels, threads and recording cannot shift a draw.

mod gaussians;
mod key;
mod lanes;
mod scalar;

pub(crate) use gaussians::fill_gaussians;
pub(crate) use key::SWEEP_STREAMS;
pub use key::{Key, Purpose};
pub use lanes::fill;
pub(crate) use lanes::{
    AddingGrid, Distribution, Grid, LaneDistribution, LaneGrid, LaneStreams, draw_rows, fill_units,
};
pub use scalar::Stream;

/// No Gaussian draw is larger than this.
pub const GAUSSIAN_BOUND: f64 = 5.8;

/// The single-precision polynomials of M. Giles, "Approximating the erfinv function" (2010):
/// `erfinv(x) / x` in `w - 2.5` for `w = -ln(1 - x^2)` below 5, and in `sqrt(w) - 3` beyond.
const ERFINV_CENTRE: [f64; 9] = [
    1.50140941,
    0.246640727,
    -0.00417768164,
    -0.00125372503,
    0.00021858087,
    -4.39150654e-06,
    -3.5233877e-06,
    3.43273939e-07,
    2.81022636e-08,
];
const ERFINV_TAIL: [f64; 9] = [
    2.83297682,
    1.00167406,
    0.00943887047,
    -0.0076224613,
    0.00573950773,
    -0.00367342844,
    0.00134934322,
    0.000100950558,
    -0.000200214257,
];

/// The distribution of noise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum NoiseKind {
    /// Uniform on `[-size, size]`.
    Uniform,
    /// Gaussian with standard deviation `size`.
    Gaussian,
}

impl NoiseKind {
    /// The variance of noise of this size.
    pub fn variance(self, size: f64) -> f64 {
        match self {
            Self::Uniform => size * size / 3.0,
            Self::Gaussian => size * size,
        }
    }
}
