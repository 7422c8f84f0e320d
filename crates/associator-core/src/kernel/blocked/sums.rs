//! What the measures need of one trial.

use crate::simd::Real;

/// One trial over some units: the squared error, the three products, the bit errors, a spare, and the two leaders.
#[derive(Clone, Copy)]
pub(super) struct TrialSums<T>(pub [T; 8]);

impl<T: Real> TrialSums<T> {
    #[inline(always)]
    pub fn none() -> Self {
        Self(std::array::from_fn(|kind| if kind < 6 { T::zero() } else { T::neg_infinity() }))
    }

    /// Gives the trial an on target that no unit answers.
    pub fn miss_target(&mut self) {
        self.0[6] = T::min_value();
    }

    /// Takes in further units.
    #[inline(always)]
    pub fn join(&mut self, other: &Self) {
        for (kind, (own, &other)) in self.0.iter_mut().zip(&other.0).enumerate() {
            *own = if kind < 6 {
                *own + other
            } else if other > *own {
                other
            } else {
                *own
            };
        }
    }
}
