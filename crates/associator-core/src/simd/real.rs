//! The two precisions, and the few vector operations that differ between them.

use fearless_simd::{MaskWiden, Select, Simd, SimdFloatElement, SimdNarrow, SimdWiden, prelude::*};

/// `f32` or `f64`.
pub(crate) trait Real: SimdFloatElement + num_traits::Float + bytemuck::Pod + Send + Sync {
    /// The registers that hold as many values as one register holds `f32`s.
    type Parts<S: Simd>: Copy + Send + Sync + AsRef<[Self::Native<S>]> + AsMut<[Self::Native<S>]>;
    const PARTS: usize;
    const MANTISSA_BITS: u32;

    fn of(value: f64) -> Self;
    fn of_integer(value: i16) -> Self;
    fn wide(self) -> f64;

    fn repeat<S: Simd>(part: Self::Native<S>) -> Self::Parts<S>;
    fn from_f32s<S: Simd>(values: S::f32s) -> Self::Parts<S>;
    fn to_f32s<S: Simd>(values: Self::Parts<S>) -> S::f32s;
    fn from_f64s<S: Simd>(values: [S::f64s; 2]) -> Self::Parts<S>;
    fn to_f64s<S: Simd>(values: Self::Parts<S>) -> [S::f64s; 2];
    fn select<S: Simd>(mask: S::mask32s, yes: Self::Parts<S>, no: Self::Parts<S>) -> Self::Parts<S>;
    /// Reads each lane's bits as a signed integer, and converts that.
    fn bits_as_integer<S: Simd>(part: Self::Native<S>) -> Self::Native<S>;

    /// Records never hold an infinity, nor a negative zero.
    #[inline(always)]
    fn recordable(self) -> Self {
        if self.is_finite() { self + Self::zero() } else { Self::nan() }
    }
}

impl Real for f32 {
    type Parts<S: Simd> = [S::f32s; 1];
    const PARTS: usize = 1;
    const MANTISSA_BITS: u32 = 23;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }
    #[inline(always)]
    fn of_integer(value: i16) -> Self {
        value.into()
    }
    #[inline(always)]
    fn wide(self) -> f64 {
        self.into()
    }
    #[inline(always)]
    fn repeat<S: Simd>(part: S::f32s) -> [S::f32s; 1] {
        [part]
    }
    #[inline(always)]
    fn from_f32s<S: Simd>(values: S::f32s) -> [S::f32s; 1] {
        [values]
    }
    #[inline(always)]
    fn to_f32s<S: Simd>([values]: [S::f32s; 1]) -> S::f32s {
        values
    }
    #[inline(always)]
    fn from_f64s<S: Simd>(values: [S::f64s; 2]) -> [S::f32s; 1] {
        [f64::to_f32s::<S>(values)]
    }
    #[inline(always)]
    fn to_f64s<S: Simd>([values]: [S::f32s; 1]) -> [S::f64s; 2] {
        f64::from_f32s::<S>(values)
    }
    #[inline(always)]
    fn select<S: Simd>(mask: S::mask32s, [yes]: [S::f32s; 1], [no]: [S::f32s; 1]) -> [S::f32s; 1] {
        [mask.select(yes, no)]
    }
    #[inline(always)]
    fn bits_as_integer<S: Simd>(part: S::f32s) -> S::f32s {
        part.to_bits().cast_signed().to_float()
    }
}

impl Real for f64 {
    type Parts<S: Simd> = [S::f64s; 2];
    const PARTS: usize = 2;
    const MANTISSA_BITS: u32 = 52;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
    #[inline(always)]
    fn of_integer(value: i16) -> Self {
        value.into()
    }
    #[inline(always)]
    fn wide(self) -> f64 {
        self
    }
    #[inline(always)]
    fn repeat<S: Simd>(part: S::f64s) -> [S::f64s; 2] {
        [part; 2]
    }
    #[inline(always)]
    fn from_f32s<S: Simd>(values: S::f32s) -> [S::f64s; 2] {
        let (low, high) = values.widen();
        [low, high]
    }
    #[inline(always)]
    fn to_f32s<S: Simd>([low, high]: [S::f64s; 2]) -> S::f32s {
        low.narrow(high)
    }
    #[inline(always)]
    fn from_f64s<S: Simd>(values: [S::f64s; 2]) -> [S::f64s; 2] {
        values
    }
    #[inline(always)]
    fn to_f64s<S: Simd>(values: [S::f64s; 2]) -> [S::f64s; 2] {
        values
    }
    #[inline(always)]
    fn select<S: Simd>(mask: S::mask32s, yes: [S::f64s; 2], no: [S::f64s; 2]) -> [S::f64s; 2] {
        let (low, high) = mask.widen();
        [low.select(yes[0], no[0]), high.select(yes[1], no[1])]
    }
    #[inline(always)]
    fn bits_as_integer<S: Simd>(part: S::f64s) -> S::f64s {
        part.to_bits().cast_signed().to_float()
    }
}
