//! Takes replicas through their phases, tests and recording, on whichever kernel was chosen.

mod batches;
mod distance;
mod groups;
mod learner;
mod replicas;
mod schedule;

pub use learner::Learner;
pub use replicas::{ReplicaRange, Singles, Summary, Workspace};
