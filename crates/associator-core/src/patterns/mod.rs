//! Pattern sets: what they are, and each replica's copy of them.

mod active;
mod draw;
mod events;
mod label_column;
mod levels;
mod matrix;
mod set;
mod source;
mod teacher;
mod unit;

pub use events::{Events, Lists};
pub use label_column::LabelColumn;
pub use levels::Levels;
pub(crate) use matrix::PatternMatrix;
pub use set::{Center, PatternSet, SetOptions};
pub use source::{Source, Table};
pub use teacher::{Teacher, TeacherKind};
pub use unit::{Code, Coding};
