//! Takes replicas through their phases, tests and recording, on whichever kernel was chosen.
//!
//! A run's [`ReplicaRange`] and a [`Learner`] both use the one `Schedule`. A [`Stepper`] goes half a trial at a time,
//! on the same `Timeline` of phases, stopping, divergence and damage.

mod batches;
mod by_replica;
mod groups;
mod learner;
mod nearest;
mod pooled;
mod recording;
mod replicas;
mod schedule;
mod solving;
mod stepper;
mod testing;
mod timeline;
mod trials;
mod weight_measures;

pub use learner::Learner;
pub use pooled::Pooled;
pub use replicas::{ReplicaRange, Singles, Summary, Workspace};
pub use stepper::{Position, Shown, Stepper, Stride, stepper};
