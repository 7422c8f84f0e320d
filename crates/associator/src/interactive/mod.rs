//! Work on a single network or pattern set, without a [`Plan`](crate::Plan).

mod inspect;
mod network;
mod session;

pub use inspect::InspectedSet;
pub use network::{History, Network, Settings, Training};
pub use session::Session;
