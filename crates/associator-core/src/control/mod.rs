//! What the caller gives a long computation: threads to run on, a way to watch and cancel it, and a
//! place to save its state.

mod archive;
mod progress;
mod threads;

pub(crate) use archive::{Archive, Persist, persist};
pub use progress::{Cancelled, Progress, StateStore};
pub use threads::{Serial, ThreadPool};
pub(crate) use threads::{share, share_in_rounds};
