//! What the measures need of one trial.

use crate::simd::Real;

/// One trial over some units.
#[derive(Clone, Copy)]
pub(super) struct TrialSums<T> {
    /// The squared error, the three products, the bit errors, the misses, the targets that are on, and a spare.
    pub sums: [T; 8],
    /// The highest output among the units whose target is on, and among the others.
    pub leaders: [T; 2],
}

impl<T: Real> TrialSums<T> {
    #[inline(always)]
    pub fn none() -> Self {
        Self { sums: [T::zero(); 8], leaders: [T::neg_infinity(); 2] }
    }

    /// Gives the trial an on target that no unit answers.
    pub fn miss_target(&mut self) {
        self.leaders[0] = T::min_value();
    }

    /// Takes in further units.
    #[inline(always)]
    pub fn join(&mut self, other: &Self) {
        self.sums.iter_mut().zip(other.sums).for_each(|(own, other)| *own += other);
        for (own, other) in self.leaders.iter_mut().zip(other.leaders) {
            *own = if other > *own { other } else { *own };
        }
    }
}
