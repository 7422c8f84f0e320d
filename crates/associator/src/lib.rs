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

mod error;
pub mod examples;
mod experiment;
mod formats;
mod interactive;
mod limits;
mod loading;
mod plan;
mod results;
mod run;
mod system;
pub mod wording;

pub use associator_core::analysis;
pub use associator_core::engine::{Shown, Stride};
pub use associator_core::kernel::KernelKind;
pub use associator_core::model::Measure;
pub use associator_core::model::{Activation, Damage, Learning, Order, Phase, Precision, Rounding, Rule};
pub use associator_core::patterns::Levels;
pub use associator_core::records::{Outcome, OutcomeCounts};
pub use associator_core::simd::{Isa, prefer_huge_pages};
pub use error::{Error, Result};
pub use experiment::Experiment;
pub use formats::{Array, Column, Frame};
pub use interactive::{History, InspectedSet, Network, Session, Settings, Training};
pub use loading::Import;
pub use plan::{Options, Overview, Plan, Shard};
pub use results::{
    Attribute, Axis, Epochs, Labels, Node, REPLICA_LABEL, ResultFile, StoredVariable, Switches, Table,
    TableRequest, Values, Variable, quantile,
};
pub use run::{Cluster, Report, answer_job, merge};
pub use system::destination::Destination;
pub use toml;
