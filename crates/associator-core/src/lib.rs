//! The pattern associator itself: model, patterns, random streams and kernels. It opens no file and starts no thread.
//!
//! A [`model::Simulation`] says what to run and a [`records::Layout`] what to keep. [`engine::ReplicaRange::run`]
//! turns them into the records of a range of replicas. Most programs want the `associator` crate, which adds
//! experiment files, threads and result files.
//!
//! Each module uses only those before it in this list: `simd`, `control`, `random`, `patterns`, `model`, `records`,
//! `trials`, `kernel`, `analysis`, `theory`, `engine`.

pub mod analysis;
pub mod control;
pub mod engine;
pub mod kernel;
pub mod model;
pub mod patterns;
pub mod random;
pub mod records;
pub mod simd;
pub mod theory;
mod trials;
