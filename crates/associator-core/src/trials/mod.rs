//! The source of trials: which pair comes next, and the noise and firing thresholds that go with it.
//!
//! Every vectorised kernel takes its random values from [`Draws`]. A kernel with one replica takes its pairs from
//! [`TrialOrder`], and one with a replica in each lane takes them from [`replica_lanes`].

mod batch;
mod draws;
mod order;
pub(crate) mod replica_lanes;

pub(crate) use batch::{Batch, Member};
pub(crate) use draws::{Draws, Source};
pub(crate) use order::TrialOrder;
