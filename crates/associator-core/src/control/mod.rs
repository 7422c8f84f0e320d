//! What the caller gives a long computation: threads to run on, and a way to watch and cancel it.

mod progress;
mod threads;

pub use progress::{Cancelled, Progress};
pub(crate) use threads::share;
pub use threads::{Serial, ThreadPool};
