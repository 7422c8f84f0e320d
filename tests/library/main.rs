//! The library, tested through its public interface. `tests/command` tests the command and the files.

mod analysis;
mod capacity;
mod connectivity;
mod cuts;
mod events;
mod experiments;
mod handbook;
mod invariance;
mod kernels;
mod large_nets;
mod masked_analysis;
mod model;
mod parsers;
mod patterns;
mod precision;
mod program_1987;
mod session;
mod stopping;
mod streams;
mod support;
mod sweeps;
mod theory;
