//! Gaussian values for whole tables. Box and Muller's method gives two at a time, which suits a table but not noise,
//! whose streams must give one draw a trial.

use std::f64::consts::{FRAC_PI_2, SQRT_2};

use fearless_simd::prelude::*;

use super::lanes::{signed, uniform};
use super::{Key, LaneStreams};
use crate::simd::{Lanes, MAX_LANES, Real, Simd, vectorized};

/// `sin(x) / x` and `cos(x)` in `x^2`, within 1e-7 up to a right angle.
const SINE: [f64; 5] =
    [9.999999957e-01, -1.666665796e-01, 8.333050381e-03, -1.980903180e-04, 2.605136802e-06];
const COSINE: [f64; 5] =
    [9.999999530e-01, -4.999990491e-01, 4.166357636e-02, -1.385365105e-03, 2.315285275e-05];

/// Fills `values[row * stride + unit]`, for `units` units, with Gaussians of standard deviation `size`.
///
/// One step of 16 streams fills the next 32 values of a row, so more rows extend fewer.
pub(crate) fn fill_gaussians<S: Simd, T: Real>(
    simd: S,
    (streams, replica): (Key, Key),
    size: f64,
    units: usize,
    values: &mut [T],
    stride: usize,
) {
    vectorized!(simd, {
        let lanes = Lanes::<S, T>::LEN;
        let parts = units.min(MAX_LANES).div_ceil(lanes);
        let mut generators = [LaneStreams::across_units(simd, streams, replica, 0); MAX_LANES / 4];
        for (part, generator) in generators[..parts].iter_mut().enumerate().skip(1) {
            *generator = LaneStreams::across_units(simd, streams, replica, part * lanes);
        }
        for row in values.chunks_mut(stride) {
            let (whole, rest) = row[..units].as_chunks_mut::<{ 2 * MAX_LANES }>();
            for part in (0..MAX_LANES / lanes).filter(|&part| part < parts) {
                let (mut generator, places) = (generators[part], [part * lanes, part * lanes + MAX_LANES]);
                for values in &mut *whole {
                    let [first, second] = step::<S, T>(simd, &mut generator, size);
                    first.store(&mut values[places[0]..]);
                    second.store(&mut values[places[1]..]);
                }
                if !rest.is_empty() {
                    for (draws, place) in step::<S, T>(simd, &mut generator, size).into_iter().zip(places) {
                        draws.store_up_to(rest.get_mut(place..).unwrap_or_default());
                    }
                }
                generators[part] = generator;
            }
        }
    });
}

/// The two coordinates of points that have a Rayleigh distance and a uniform angle, times `size`.
#[inline(always)]
fn step<S: Simd, T: Real>(simd: S, generator: &mut LaneStreams<S>, size: f64) -> [Lanes<S, T>; 2] {
    let logarithm = Lanes::of(simd, 1.0).ln_ratio(Lanes::from_f32s(uniform(simd, generator.next())));
    // The top bit chooses the left or the right half of the plane, and the others an angle within it.
    let words = generator.next();
    let scale = S::f32s::from_bits(words & (1 << 31) | ((size * SQRT_2) as f32).to_bits());
    let angle =
        Lanes::from_f32s(signed(simd, words << 1)) * Lanes::of(simd, FRAC_PI_2 / f64::from(1u32 << 31));
    let (distance, square) = (logarithm.sqrt() * Lanes::from_f32s(scale), angle * angle);
    [distance * square.polynomial(&COSINE), distance * (angle * square.polynomial(&SINE))]
}
