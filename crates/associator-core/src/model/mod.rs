//! What to simulate: a network, its pattern sets, its training phases and its tests.

mod activation;
mod analysis;
mod connectivity;
mod cuts;
mod learning;
mod mask;
mod measure;
mod network;
mod phase;
mod precision;
mod readout;
mod requirements;
mod rounding;
mod simulation;
mod solution;
mod structure;

pub use activation::Activation;
pub use analysis::{Analysis, Property};
pub use connectivity::{Connectivity, Link};
pub(crate) use cuts::Cuts;
pub(crate) use learning::falling_rate;
pub use learning::{Learning, Rule};
pub use mask::Mask;
pub use measure::Measure;
pub(crate) use measure::Needs;
pub use network::Network;
pub(crate) use phase::Pass;
pub use phase::{Damage, Noise, Order, Phase, Presentation, Test};
pub use precision::Precision;
pub use readout::{Readout, Update};
pub use requirements::{Requirement, Requirements};
pub use rounding::Rounding;
pub use simulation::Simulation;
pub use solution::{Solution, Solver};
pub use structure::Structure;

pub use crate::random::NoiseKind;
