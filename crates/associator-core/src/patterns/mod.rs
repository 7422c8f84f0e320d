//! Pattern sets: what they are, and each replica's copy of them.

mod events;
mod label_column;
mod levels;
mod matrix;
mod set;
mod source;
mod unit;

pub use events::{Events, Lists};
pub use label_column::LabelColumn;
pub use levels::Levels;
pub(crate) use matrix::PatternMatrix;
pub use set::{Center, PatternSet};
pub use source::{Source, Table};
pub use unit::{Code, Coding};
