//! How long blocks are, and what their buffers take.

use super::narrow;
use crate::kernel::{cost, shortcuts};
use crate::model::Simulation;

/// The trials in a block that needs no overlaps: of a test, or of the perceptrons.
pub(super) const LONG_BLOCK: usize = 384;
/// The trials in a block that takes the general pass, or is only learned. A tile stays in the cache for all of them.
pub(super) const GENERAL_BLOCK: usize = 96;
/// Below this many weights, a block is over before another thread could join in.
const LEAST_SHARED: usize = 1 << 17;

/// The most trials learned as one block.
///
/// Longer blocks move the weights less often, but the work within a block grows with its square.
pub(super) fn block_trials(simulation: &Simulation, pattern_space: bool) -> usize {
    let (inputs, outputs) = (simulation.network.fan_in() as f64, simulation.network.outputs as f64);
    match pattern_space {
        true if shortcuts::is_perceptron(simulation) => 2 * LONG_BLOCK,
        true => {
            if shortcuts::training_pairs(simulation) < 512 {
                12
            } else {
                48
            }
        }
        false if cost::is_narrow(simulation) => {
            ((4096.0 / inputs) as usize).clamp(16, 64).next_multiple_of(narrow::TRIALS)
        }
        false => ((1.5 * inputs.sqrt()).min(outputs / 6.0) as usize / 4 * 4).clamp(12, 72),
    }
}

/// Whether one replica is large enough to spread over threads.
pub(crate) fn can_share(simulation: &Simulation) -> bool {
    simulation.network.size() >= LEAST_SHARED && simulation.network.outputs > 64
}

/// The most trials in an epoch or a test, or in a pass over the pairs of all the training sets.
pub(super) fn longest_pass(simulation: &Simulation) -> usize {
    simulation
        .sets
        .iter()
        .map(|set| set.trials().max(set.count()))
        .fold(shortcuts::training_pairs(simulation), usize::max)
}

/// About the bytes of all but the weights.
pub(crate) fn buffer_bytes(simulation: &Simulation, pattern_space: bool) -> f64 {
    let (network, bytes) = (&simulation.network, simulation.precision.bytes() as f64);
    let (inputs, outputs) = (network.fan_in() as f64, network.outputs as f64);
    let block_length = LONG_BLOCK.min(longest_pass(simulation)).next_multiple_of(4) as f64
        * (inputs + 2.0 * outputs)
        * bytes
        + 32.0 * (inputs + 2.0 * outputs)
        + 1e6;
    if !pattern_space {
        return block_length;
    }
    let pairs = shortcuts::training_pairs(simulation) as f64;
    let copied_inputs =
        if shortcuts::gram_coding(simulation).is_some() { inputs / 8.0 } else { inputs * bytes };
    block_length
        + shortcuts::gram_bytes(simulation)
        + (pairs + 32.0) * copied_inputs
        + pairs * ((outputs + 16.0) * (bytes + 4.0) + 2.0 * LONG_BLOCK as f64 * bytes)
}
