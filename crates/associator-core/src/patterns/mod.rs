//! Pattern sets: what they are, and each replica's copy of them.

mod active;
mod by_replica;
mod draw;
mod events;
mod frequency;
mod label_column;
mod levels;
mod lists;
mod matrix;
mod set;
mod shelf;
mod source;
mod table;
mod teacher;
mod unit;

pub use by_replica::ByReplica;
pub use events::Events;
pub(crate) use frequency::{DRAW_RANGE, drawn_pair};
pub use label_column::LabelColumn;
pub use levels::Levels;
pub use lists::Lists;
pub(crate) use matrix::PatternMatrix;
pub use set::{Center, PatternSet, SetOptions};
pub(crate) use shelf::{SHELF_BYTES, Shelf};
pub use source::Source;
pub use table::Table;
pub use teacher::{Teacher, TeacherKind};
pub use unit::{Code, Coding};
