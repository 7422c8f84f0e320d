//! What a run writes: its result, or parts of it.

mod journal;
mod part;
mod provenance;
mod writer;

pub(crate) use journal::{Journal, Kept};
pub(crate) use part::{Entry, Part, PartWriter};
pub(crate) use provenance::Provenance;
pub use writer::Report;
pub(crate) use writer::{ResultWriter, with_entries};
