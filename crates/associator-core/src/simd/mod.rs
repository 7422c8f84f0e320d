//! Everything that knows the CPU: instruction sets, the lane type, and mathematics on it.

mod cpu;
mod lanes;
mod math;
mod real;

pub use cpu::{Cpu, Isa};
pub(crate) use cpu::{Token, dispatch, vectorized};
pub(crate) use fearless_simd::Simd;
pub(crate) use lanes::{LaneSet, Lanes, MAX_LANES, Words, lanes_of};
pub(crate) use real::Real;
