//! Ensembles of pattern associators: one-layer networks that learn by the Hebb or delta rule.
//!
//! Data flows one way. Text becomes an [`Experiment`]; a [`Plan`] checks it and divides the work;
//! [`Plan::run`] simulates every replica and writes an HDF5 file, which [`ResultFile`] reads.
//!
//! ```
//! use associator::{Destination, Experiment, Options, Plan, ResultFile};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("noise.h5");
//! let mut experiment = Experiment::load("central-tendency")?;
//! experiment.set("replicas", "1000")?;
//! experiment.set("train.noise", "0.25")?;
//!
//! let plan = Plan::new(experiment, Options::default())?;
//! plan.run(Destination::new(&path), |_| true)?;
//!
//! let curve = ResultFile::open(&path)?.variable("train/tss_mean")?.read()?;
//! assert!(curve[99] < curve[0] / 10.0);
//! # Ok::<(), associator::Error>(())
//! ```

mod axis;
mod destination;
mod ensemble;
mod error;
pub mod examples;
mod experiment;
mod export;
mod formats;
mod import;
mod inspect;
mod limits;
mod load;
mod lock;
mod machine;
mod merge;
mod network;
mod output;
mod plan;
mod remote;
mod run;
mod session;
mod statistics;
mod store;
mod threads;
pub mod wording;

pub use associator_core::analysis;
pub use associator_core::kernel::{KernelKind, Shown};
pub use associator_core::measure::Measure;
pub use associator_core::model::{Activation, Order, Phase, Precision, Rounding, Rule};
pub use associator_core::patterns::Levels;
pub use associator_core::records::{Outcome, OutcomeCounts};
pub use associator_core::simd::Isa;
pub use axis::{Axis, Labels};
pub use destination::Destination;
pub use error::{Error, Result};
pub use experiment::Experiment;
pub use formats::{Array, Column, Frame};
pub use import::Import;
pub use inspect::InspectedSet;
pub use merge::merge;
pub use network::{History, Network, Settings, Training};
pub use output::Report;
pub use plan::{Options, Overview, Plan, Shard};
pub use remote::{Cluster, answer_parcel};
pub use session::{Session, Stride};
pub use statistics::quantile;
pub use store::{Attribute, Epochs, Node, ResultFile, StoredVariable, Values, Variable};
pub use toml;
