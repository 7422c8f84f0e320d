//! Finds an experiment by its name or path, or makes one from the 1987 program's files.

mod experiment;
mod import;

pub use import::Import;
