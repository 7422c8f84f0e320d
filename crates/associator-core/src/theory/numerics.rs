//! The distributions and searches that the formulas are made of.

use std::f64::consts::{SQRT_2, TAU};

/// `Pr[B < k]` and `Pr[B = k]` for `B ~ Binomial(n, 1/2)`. `k` need not be whole.
pub(super) fn fair_binomial(n: u64, k: f64) -> (f64, f64) {
    let (mut below, mut at, mut total) = (0.0, 0.0, 0.0);
    // Outward from the middle, relative to its chance, until the terms underflow.
    let (mut count, mut weight) = (n.div_ceil(2), 1.0);
    while weight > 1e-300 {
        for value in [Some(count), (n - count != count).then_some(n - count)]
            .into_iter()
            .flatten()
            .map(|value| value as f64)
        {
            total += weight;
            below += if value < k { weight } else { 0.0 };
            at += if value == k { weight } else { 0.0 };
        }
        weight *= (n - count) as f64 / (count + 1) as f64;
        count += 1;
    }
    (below / total, at / total)
}

/// The standard normal density.
pub(super) fn normal_density(x: f64) -> f64 {
    (-x * x / 2.0).exp() / TAU.sqrt()
}

/// The chance that a standard normal value is above `x`.
pub(super) fn normal_tail(x: f64) -> f64 {
    libm::erfc(x / SQRT_2) / 2.0
}

/// The mean of `max(z + margin, 0)^2` for a standard normal `z`. Gardner's capacity at that margin is its reciprocal.
pub(super) fn gardner_integral(margin: f64) -> f64 {
    (1.0 + margin * margin) * normal_tail(-margin) + margin * normal_density(margin)
}

/// Where a condition stops holding, between `low` where it holds and `high` where it does not.
pub(super) fn boundary([mut low, mut high]: [f64; 2], holds: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..48 {
        let middle = low.midpoint(high);
        *(if holds(middle) { &mut low } else { &mut high }) = middle;
    }
    low.midpoint(high)
}

/// Where a smooth function that rises and then falls is highest.
pub(super) fn peak(range: [f64; 2], function: impl Fn(f64) -> f64) -> f64 {
    boundary(range, |x| function(x + 1e-4) > function(x - 1e-4))
}

/// The integral of `function` from 0 to `end`, by Simpson's rule.
pub(super) fn integral(end: f64, function: impl Fn(f64) -> f64) -> f64 {
    const STEPS: u32 = 64;
    let step = end / f64::from(STEPS);
    let weight = |node: u32| if node.is_multiple_of(STEPS) { 1.0 } else { f64::from(2 + 2 * (node % 2)) };
    (0..=STEPS).map(|node| weight(node) * function(f64::from(node) * step)).sum::<f64>() * step / 3.0
}
