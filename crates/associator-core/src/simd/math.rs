//! The logistic, tanh and logarithm in lanes, each within a few units in the last place.

use std::f64::consts::{LN_2, LOG2_E};

use fearless_simd::{Simd, prelude::*};

use super::lanes::partwise;
use super::{Lanes, Real};

/// `1 / (k + 1)!`: the series of `(exp(r) - 1) / r`.
const EXP_SERIES: [f64; 13] = {
    let (mut terms, mut k) = ([1.0; 13], 1);
    while k < terms.len() {
        terms[k] = terms[k - 1] / (k + 1) as f64;
        k += 1;
    }
    terms
};

/// `2 / (2k + 1)`: the series of `ln((1 + s) / (1 - s)) / s` in `s^2`.
const LN_SERIES: [f64; 11] = {
    let (mut terms, mut k) = ([2.0; 11], 1);
    while k < terms.len() {
        terms[k] = 2.0 / (2 * k + 1) as f64;
        k += 1;
    }
    terms
};

/// The leading bits of ln 2, few enough that its product with an exponent is exact, and the rest.
const LN_2_HIGH: f64 = 0.693_359_375;
const LN_2_LOW: f64 = -2.121_944_400_546_905_8e-4;

impl<S: Simd, T: Real, const N: usize> Lanes<S, T, N> {
    const SINGLE: bool = T::PARTS == 1;

    /// Evaluates `coefficients[0] + coefficients[1] * self + ...` two terms at a time, to halve the dependency chain.
    #[inline(always)]
    pub fn polynomial(self, coefficients: &[f64]) -> Self {
        let (simd, square, pairs) = (self.simd(), self * self, coefficients.len() / 2);
        let mut value = Self::of(simd, coefficients[coefficients.len() - 1]);
        for pair in (0..pairs).rev() {
            let terms = self
                .mul_add(Self::of(simd, coefficients[2 * pair + 1]), Self::of(simd, coefficients[2 * pair]));
            value = if 2 * pair + 2 == coefficients.len() { terms } else { value.mul_add(square, terms) };
        }
        value
    }

    /// `(scale, r, series)` with `exp(self) = scale * (1 + r * series)`. On overflow `scale` is infinite.
    #[inline(always)]
    fn exp_parts(self) -> (Self, Self, Self) {
        let simd = self.simd();
        let (lowest, highest, bias) =
            if Self::SINGLE { (-87.0, 88.7, 127.0) } else { (-708.0, 709.7, 1023.0) };
        let (lowest, highest) = (Self::of(simd, lowest), Self::of(simd, highest));
        let x = self.if_above(highest, highest, self);
        let x = lowest.if_above(x, lowest, x);

        // Adding this rounds to a whole number, and leaves the biased exponent in the low bits.
        let rounder = Self::of(simd, 1.5 * (1u64 << T::MANTISSA_BITS) as f64 + bias);
        let rounded = x.mul_add(Self::of(simd, LOG2_E), rounder);
        let exponent = rounded - rounder;
        let r = exponent.mul_add(Self::of(simd, -LN_2_LOW), exponent.mul_add(Self::of(simd, -LN_2_HIGH), x));
        let scale = partwise!(rounded => T::Native::<S>::from_bits(rounded.to_bits() << T::MANTISSA_BITS));
        (scale, r, r.polynomial(&EXP_SERIES[..if Self::SINGLE { 7 } else { 13 }]))
    }

    /// `1 / (1 + exp(self))`: the logistic of `-self`.
    #[inline(always)]
    pub fn falling_logistic(self) -> Self {
        let (one, (scale, r, series)) = (Self::of(self.simd(), 1.0), self.exp_parts());
        one / scale.mul_add(r.mul_add(series, one), one)
    }

    #[inline(always)]
    pub fn tanh(self) -> Self {
        let (simd, signed) = (self.simd(), self);
        let (scale, r, series) = (self.abs() * Self::of(simd, -2.0)).exp_parts();
        let exp_minus_one = scale.mul_add(r * series, scale - Self::of(simd, 1.0));
        let size = exp_minus_one / (exp_minus_one + Self::of(simd, 2.0));
        partwise!(size, signed => size.copysign(signed))
    }

    /// `ln(self / divisor)` for positive normal numbers, with a single division.
    #[inline(always)]
    pub fn ln_ratio(self, divisor: Self) -> Self {
        let (simd, this) = (self.simd(), self);
        let exponent_field = Self::of(simd, f64::NEG_INFINITY).part(0).to_bits();
        let half_step = Self::of(simd, 1.5).part(0).to_bits() - Self::of(simd, 1.0).part(0).to_bits();
        // The power of two nearest the ratio, as a difference of exponent fields.
        let steps = partwise!(this, divisor =>
            T::Native::<S>::from_bits((this.to_bits() - divisor.to_bits() + half_step) & exponent_field));
        let near =
            partwise!(divisor, steps => T::Native::<S>::from_bits(divisor.to_bits() + steps.to_bits()));
        let s = (self - near) / (self + near);
        let series = (s * s).polynomial(&LN_SERIES[..if Self::SINGLE { 4 } else { 11 }]);
        let per_step = Self::of(simd, LN_2 / (1u64 << T::MANTISSA_BITS) as f64);
        s.mul_add(series, partwise!(steps => T::bits_as_integer::<S>(steps)) * per_step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Cpu, MAX_LANES, dispatch};

    /// `[falling_logistic(x), tanh(x), ln_ratio(|x|, 3)]`
    fn functions<T: Real>(cpu: Cpu, x: T) -> [f64; 3] {
        dispatch!(cpu, simd => {
            let x = Lanes::<_, T>::splat(simd, x);
            [x.falling_logistic(), x.tanh(), x.abs().ln_ratio(Lanes::of(simd, 3.0))].map(|values| {
                let mut stored = [T::zero(); MAX_LANES];
                values.store(&mut stored);
                stored[cpu.lanes() - 1].wide()
            })
        })
    }

    fn assert_accurate<T: Real>() {
        let tolerance = 4.0 * T::epsilon().wide();
        for cpu in Cpu::available() {
            for step in (-4000..4000).filter(|&step| step != 0) {
                let x = T::of(80.0 * (f64::from(step) / 4000.0).powi(5)).wide();
                let [logistic, tanh, ln] = functions(cpu, T::of(x));
                assert!((logistic * (1.0 + x.exp()) - 1.0).abs() < tolerance, "logistic({x}) on {cpu:?}");
                assert!((tanh / x.tanh() - 1.0).abs() < tolerance, "tanh({x}) on {cpu:?}");
                let exact = (x.abs() / 3.0).ln();
                assert!((ln - exact).abs() < tolerance * exact.abs().max(1.0), "ln({x}) on {cpu:?}");
            }
            for huge in [1e3, 1e30, f64::INFINITY] {
                assert_eq!(functions(cpu, T::of(huge))[..2], [0.0, 1.0]);
                assert_eq!(functions(cpu, T::of(-huge))[..2], [1.0, -1.0]);
            }
            assert_eq!(functions(cpu, T::zero())[..2], [0.5, 0.0]);
            assert!(functions(cpu, T::nan())[..2].iter().all(|value| value.is_nan()));
        }
    }

    #[test]
    fn functions_are_accurate_saturate_and_keep_nan() {
        assert_accurate::<f32>();
        assert_accurate::<f64>();
    }
}
