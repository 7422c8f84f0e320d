//! The dot product of two slices.

use super::{Lanes, Real, Simd};

/// The dot product of `a` with the first `a.len()` values of `b`.
#[inline(always)]
pub(crate) fn dot<S: Simd, T: Real>(simd: S, a: &[T], b: &[T]) -> T {
    let lanes = Lanes::<S, T>::LEN;
    let (a, b) = (a.chunks_exact(lanes), b[..a.len()].chunks_exact(lanes));
    let rest: T = a.remainder().iter().zip(b.remainder()).map(|(&a, &b)| a * b).sum();
    // Two sums take turns, so that neither waits for itself.
    let [mut sum, mut other] = [Lanes::<S, T>::zero(simd); 2];
    for (a, b) in a.zip(b) {
        (sum, other) = (other, Lanes::load(simd, a).mul_add(Lanes::load(simd, b), sum));
    }
    (sum + other).sum() + rest
}
