//! Pattern sets: what they are, and each replica's copy of them.

mod drawn;
mod set;

pub(crate) use drawn::Drawn;
pub use set::{Center, Code, Coding, PatternSet, Source, Table};
