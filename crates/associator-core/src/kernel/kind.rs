//! The kernels that a run can be given.

use crate::simd::Cpu;

/// A way of computing the model. All take the same draws and agree to rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum KernelKind {
    /// Plain scalar code that reads like the equations.
    Reference,
    /// The fused kernel, with one replica in each vector lane.
    ReplicaLanes,
    /// Output units in lanes, and blocks of trials as matrix products.
    Blocked,
    /// Output units in lanes, and one trial at a time. It takes every setting.
    General,
    /// Blocks of trials on the training pairs' dot products, with no weights formed.
    PatternSpace,
    /// For events: only the weights of the cues that are present, with output units in lanes.
    Sparse,
}

impl KernelKind {
    /// The replicas in one batch.
    pub fn lanes(self, cpu: Cpu) -> usize {
        if self == Self::ReplicaLanes { cpu.lanes() } else { 1 }
    }
}
