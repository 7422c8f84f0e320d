//! Pattern sets: what they are, and each replica's copy of them.

mod drawn;
mod events;
mod set;

pub(crate) use drawn::Drawn;
pub use events::{Events, Lists};
pub use set::{Center, Code, Coding, PatternSet, Source, Table};
