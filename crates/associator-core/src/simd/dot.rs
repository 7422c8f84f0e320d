//! The dot product of two slices.

use super::{Lanes, Real, Simd};

/// The dot product of `a` with the first `a.len()` values of `b`.
#[inline(always)]
pub(crate) fn dot<S: Simd, T: Real>(simd: S, a: &[T], b: &[T]) -> T {
    let lanes = Lanes::<S, T>::LEN;
    let b = &b[..a.len()];
    // Four sums take turns, so that none waits for itself.
    let (mut sums, whole) = (Lanes::<S, T, 4>::zero(simd), a.len() / (4 * lanes) * (4 * lanes));
    for (a, b) in a.chunks_exact(4 * lanes).zip(b.chunks_exact(4 * lanes)) {
        for index in 0..4 {
            let [a, b] = [Lanes::load(simd, &a[index * lanes..]), Lanes::load(simd, &b[index * lanes..])];
            sums.set(index, a.mul_add(b, sums.get(index)));
        }
    }
    let (a, b) = (a[whole..].chunks_exact(lanes), b[whole..].chunks_exact(lanes));
    let rest: T = a.remainder().iter().zip(b.remainder()).map(|(&a, &b)| a * b).sum();
    let mut sum = (sums.get(0) + sums.get(1)) + (sums.get(2) + sums.get(3));
    for (a, b) in a.zip(b) {
        sum = Lanes::load(simd, a).mul_add(Lanes::load(simd, b), sum);
    }
    sum.sum() + rest
}
