//! The source of trials: which pair comes next, and the noise and firing thresholds that go with it.

mod batch;
mod order;
pub(crate) mod replica_lanes;

pub(crate) use batch::Batch;
pub(crate) use order::{TrialOrder, arrange};
