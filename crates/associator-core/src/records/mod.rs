//! What a run keeps: where each value lies, its moments over replicas, and how replicas ended.

mod cadence;
mod layout;
mod moments;
mod outcome;
mod placement;

pub use cadence::Cadence;
pub use layout::{Detail, Group, Layout, Quantity, RecordedArray, Shape, TestShape};
pub(crate) use layout::{Section, TestRow};
pub use moments::Moments;
pub use outcome::{Outcome, OutcomeCounts};
pub use placement::{Placement, Values};
