//! Pattern sets: what they are, and each replica's copy of them.

mod drawn;
mod events;
mod levels;
mod set;
mod source;
mod unit;

pub(crate) use drawn::Drawn;
pub use events::{Events, Lists};
pub use levels::Levels;
pub use set::{Center, PatternSet};
pub use source::{Source, Table};
pub use unit::{Code, Coding};
