//! Everything that knows the CPU: instruction sets, the lane type, and mathematics on it.

mod aligned;
mod cpu;
mod dot;
mod lanes;
mod math;
mod pages;
mod real;

pub(crate) use aligned::Aligned;
pub use cpu::{Cpu, Isa};
pub(crate) use cpu::{Token, dispatch, prefetch, prefetch_item, vectorized};
pub(crate) use dot::dot;
pub(crate) use fearless_simd::Simd;
pub use lanes::MAX_LANES;
pub(crate) use lanes::{LaneSet, Lanes, Words, lanes_of, set_bits};
pub use pages::{prefer_huge_pages, with_room};
pub(crate) use real::Real;
