//! The pattern associator itself: model, patterns, random streams and kernels. No files, no threads.
//!
//! A [`model::Simulation`] says what to run and a [`records::Layout`] what to keep. [`block::Block::run`] turns
//! them into the records of a range of replicas. Most programs want the `associator` crate, which adds
//! experiment files, threads and result files.

pub mod analysis;
pub mod block;
pub mod crew;
pub mod kernel;
pub mod learner;
pub mod measure;
pub mod model;
pub mod patterns;
pub mod pulse;
pub mod random;
pub mod records;
mod schedule;
pub mod simd;
mod stopping;
pub mod theory;
pub mod wiring;
