//! The largest sizes that an experiment may ask for. `docs/experiments.md` lists them.

/// The most input units, and the most output units. Counts up to this are exact in f32.
pub const UNITS: u64 = 1 << 22;
/// The most pairs in a set, and the most trials in an epoch.
pub const TRIALS_IN_EPOCH: u64 = 1 << 26;
/// The most events in a file, counting their repeats.
pub const EVENTS: u64 = 1_000_000_000;
/// The most epochs in a phase.
pub const EPOCHS: u64 = 10_000_000_000;
pub const REPLICAS: u64 = 1_000_000_000_000;
pub const CONDITIONS: u64 = 1_000_000;
/// The most swept keys. An HDF5 array has at most 32 axes.
pub const SWEEP_AXES: usize = 16;
/// The most phases, tests or pattern sets. Tests and sets are groups of the result, which readers open one by one.
pub const SECTIONS: usize = 1000;
/// The most trials in a whole run, so that no count overflows 64 bits.
pub const TRIALS: f64 = 1e18;
pub const EXPERIMENT_FILE_BYTES: u64 = 64_000_000;
/// Final weights larger than this many bytes are stored only when asked for.
pub const DEFAULT_WEIGHT_BYTES: f64 = 1e9;
pub const THREADS: usize = 1024;
/// A packed file may unpack to this many bytes, or else to this many times its size. Corpora pack to about a fifth.
pub const UNPACKING: (u64, u64) = (64 << 20, 200);
/// The letters in an n-gram.
pub(crate) const LONGEST_NGRAM: u64 = 100;
