//! The lane type that every kernel is written over, in both precisions and for every instruction set.

use std::ops::{Add, AddAssign, Div, Mul, Sub};

use fearless_simd::{ExtractToken, Select, Simd, prelude::*};

use super::Real;

/// The widest lane count of any instruction set.
pub const MAX_LANES: usize = 16;

/// One bit for each lane, lane 0 lowest.
pub(crate) type LaneSet = u32;

/// The places of the bits that are set, lowest first.
#[inline(always)]
pub(crate) fn set_bits(bits: impl Into<u64>) -> impl Iterator<Item = usize> {
    let mut bits = bits.into();
    std::iter::from_fn(move || {
        let place = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        place
    })
}

/// One 32-bit word for each lane.
pub(crate) type Words<S> = <S as Simd>::u32s;

pub(crate) const fn lanes_of<S: Simd>(_: S) -> usize {
    Lanes::<S, f32>::LEN
}

/// As many `T`s as one register holds `f32`s, so that both precisions take their draws lane for lane.
///
/// A bundle of `N` such vectors goes through each operation in step. The CPU then sees `N` independent
/// instructions in a row, which hides the latency of a long formula.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<S: Simd, T: Real, const N: usize = 1>([T::Parts<S>; N]);

/// Applies `$body` to corresponding registers of the named [`Lanes`]. A closure would not always inline.
macro_rules! partwise {
    ($first:ident $(, $other:ident)* => $body:expr) => {{
        let mut result = $first;
        for index in 0..Self::PARTS {
            let $first = $first.part(index);
            $(let $other = $other.part(index);)*
            result.set_part(index, $body);
        }
        result
    }};
}
pub(super) use partwise;

impl<S: Simd, T: Real, const N: usize> Lanes<S, T, N> {
    pub(super) const PARTS: usize = N * T::PARTS;

    #[inline(always)]
    pub(super) fn part(&self, index: usize) -> T::Native<S> {
        self.0[index / T::PARTS].as_ref()[index % T::PARTS]
    }

    #[inline(always)]
    pub(super) fn set_part(&mut self, index: usize, part: T::Native<S>) {
        self.0[index / T::PARTS].as_mut()[index % T::PARTS] = part;
    }

    #[inline(always)]
    pub fn simd(&self) -> S {
        self.part(0).token()
    }

    #[inline(always)]
    pub fn splat(simd: S, value: T) -> Self {
        Self([T::repeat::<S>(T::Native::<S>::splat(simd, value)); N])
    }

    /// `value`, rounded to `T`, in every lane.
    #[inline(always)]
    pub fn of(simd: S, value: f64) -> Self {
        Self::splat(simd, T::of(value))
    }

    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self::of(simd, 0.0)
    }

    /// The first `N` of `vectors`.
    #[inline(always)]
    pub fn bundle(vectors: &[Lanes<S, T>]) -> Self {
        let vectors = &vectors[..N];
        let mut bundle: Self = vectors[0].repeated();
        for (index, &vector) in vectors.iter().enumerate() {
            bundle.set(index, vector);
        }
        bundle
    }

    /// Overwrites the first `N` of `vectors`.
    #[inline(always)]
    pub fn unbundle(self, vectors: &mut [Lanes<S, T>]) {
        for (index, vector) in vectors[..N].iter_mut().enumerate() {
            *vector = self.get(index);
        }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Lanes<S, T> {
        Lanes([self.0[index]])
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, vector: Lanes<S, T>) {
        self.0[index] = vector.0[0];
    }

    /// `self * factor + term`, fused where the CPU can.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        let this = self;
        partwise!(this, factor, term => this.mul_add(factor, term))
    }

    /// The sum of the products of corresponding vectors.
    #[inline(always)]
    pub fn dot(self, other: Self) -> Lanes<S, T> {
        let mut sum = self.get(0) * other.get(0);
        for index in 1..N {
            sum = self.get(index).mul_add(other.get(index), sum);
        }
        sum
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        let this = self;
        partwise!(this => this.sqrt())
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        let this = self;
        partwise!(this => this.abs())
    }

    /// The lower of each two values, if neither is NaN.
    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        let this = self;
        partwise!(this, other => this.min(other))
    }

    /// The nearest value from `low` to `high`.
    #[inline(always)]
    pub fn clamp(self, low: Self, high: Self) -> Self {
        let this = self;
        partwise!(this, low, high => high.min(low.max(this)))
    }

    /// `yes` where `self > bound`; `no` elsewhere, and where either is NaN.
    #[inline(always)]
    pub fn if_above(self, bound: Self, yes: Self, no: Self) -> Self {
        let this = self;
        partwise!(this, bound, yes, no => this.simd_gt(bound).select(yes, no))
    }

    /// The lane-wise [`Real::recordable`].
    #[inline(always)]
    pub fn recordable(self) -> Self {
        #[expect(clippy::eq_op, reason = "the difference is +0 for a finite value, and otherwise NaN")]
        let guard = self - self;
        self + guard
    }
}

impl<S: Simd, T: Real> Lanes<S, T> {
    pub const LEN: usize = <S::f32s as SimdBase<S>>::LEN;
    const PART_LEN: usize = Self::LEN / T::PARTS;
    /// How many vectors the register file holds.
    pub const REGISTERS: usize =
        (if Self::LEN == 16 || cfg!(target_arch = "aarch64") { 32 } else { 16 }) / T::PARTS;

    #[inline(always)]
    pub fn repeated<const N: usize>(self) -> Lanes<S, T, N> {
        Lanes([self.0[0]; N])
    }

    #[inline(always)]
    pub fn from_f32s(values: S::f32s) -> Self {
        Self([T::from_f32s::<S>(values)])
    }

    #[inline(always)]
    pub fn into_f32s(self) -> S::f32s {
        T::to_f32s::<S>(self.0[0])
    }

    #[inline(always)]
    pub fn from_wide(values: Lanes<S, f64>) -> Self {
        Self([T::from_f64s::<S>(values.0[0])])
    }

    #[inline(always)]
    pub fn wide(self) -> Lanes<S, f64> {
        Lanes([T::to_f64s::<S>(self.0[0])])
    }

    /// Each value without its fraction. One beyond the range of `i32` gives anything.
    #[inline(always)]
    pub fn truncated(self) -> S::i32s {
        self.into_f32s().to_int()
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> T {
        self.0[0].as_ref()[lane / Self::PART_LEN][lane % Self::PART_LEN]
    }

    #[inline(always)]
    pub fn lane_mut(&mut self, lane: usize) -> &mut T {
        &mut self.0[0].as_mut()[lane / Self::PART_LEN][lane % Self::PART_LEN]
    }

    /// The values of each register.
    pub fn registers_mut(&mut self) -> impl Iterator<Item = &mut [T]> {
        self.0[0].as_mut().iter_mut().map(|register| register.as_mut_slice())
    }

    /// `value(lane)`, rounded to `T`, in each lane.
    #[inline(always)]
    pub fn from_fn(simd: S, value: impl Fn(usize) -> f64) -> Self {
        let mut values = [T::zero(); MAX_LANES];
        for (lane, slot) in values[..Self::LEN].iter_mut().enumerate() {
            *slot = T::of(value(lane));
        }
        Self::load(simd, &values)
    }

    /// One lane for each of `items`. The last item also fills the lanes that are left over.
    #[inline(always)]
    pub fn of_each<Item>(simd: S, items: &[Item], value: impl Fn(&Item) -> f64) -> Self {
        match items {
            [only] => Self::of(simd, value(only)),
            _ => Self::from_fn(simd, |lane| value(&items[lane.min(items.len() - 1)])),
        }
    }

    /// The first [`Self::LEN`] of `values`.
    #[inline(always)]
    pub fn load(simd: S, values: &[T]) -> Self {
        let (values, mut result) = (&values[..Self::LEN], Self::zero(simd));
        for index in 0..T::PARTS {
            let part = &values[index * Self::PART_LEN..][..Self::PART_LEN];
            result.set_part(index, T::Native::<S>::from_slice(simd, part));
        }
        result
    }

    /// Overwrites the first [`Self::LEN`] of `values`.
    #[inline(always)]
    pub fn store(self, values: &mut [T]) {
        let values = &mut values[..Self::LEN];
        for index in 0..T::PARTS {
            self.part(index).store_slice(&mut values[index * Self::PART_LEN..][..Self::PART_LEN]);
        }
    }

    /// Overwrites all of `values`, which may be fewer than the lanes.
    #[inline(always)]
    pub fn store_up_to(self, values: &mut [T]) {
        if values.len() >= Self::LEN {
            return self.store(values);
        }
        let mut all = [T::zero(); MAX_LANES];
        self.store(&mut all);
        // Pieces of fixed sizes: a copy of unknown length would be a call.
        let (mut done, mut piece) = (0, Self::LEN / 2);
        while piece > 0 {
            if values.len() & piece != 0 {
                values[done..done + piece].copy_from_slice(&all[done..done + piece]);
                done += piece;
            }
            piece /= 2;
        }
    }

    /// `self` in the lanes of `chosen`, `other` in the rest.
    #[inline(always)]
    pub fn in_lanes(self, chosen: LaneSet, other: Self) -> Self {
        let mut result = self;
        for index in 0..T::PARTS {
            let bits = u64::from(chosen >> (index * Self::PART_LEN));
            let mask = <T::Native<S> as SimdBase<S>>::Mask::from_bitmask(self.simd(), bits);
            result.set_part(index, mask.select(self.part(index), other.part(index)));
        }
        result
    }

    /// `self` in the lanes whose word is not 0, `other` in the rest.
    #[inline(always)]
    pub fn where_set(self, words: Words<S>, other: Self) -> Self {
        Self([T::select::<S>(words.simd_eq(0), other.0[0], self.0[0])])
    }

    /// The lanes where `self < bound`; never one that holds NaN.
    #[inline(always)]
    pub fn lanes_below(self, bound: Self) -> LaneSet {
        let mut lanes = 0;
        for index in 0..T::PARTS {
            lanes |= self.part(index).simd_lt(bound.part(index)).to_bitmask() << (index * Self::PART_LEN);
        }
        lanes as LaneSet
    }

    /// One bit for each of the first `count` two-valued `values`, set where it is 1. `count` is from 1 to 32.
    #[inline(always)]
    pub fn ones(simd: S, values: &[T], count: usize) -> u32 {
        let mut bits = 0;
        for first in (0..count).step_by(Self::LEN) {
            bits |= Self::of(simd, 0.5).lanes_below(Self::load(simd, &values[first..])) << first;
        }
        bits & (u32::MAX >> (32 - count))
    }

    #[inline(always)]
    pub fn sum(self) -> T {
        let mut total = self.part(0);
        for index in 1..T::PARTS {
            total += self.part(index);
        }
        total.reduce_sum()
    }

    /// The highest lane, if none is NaN.
    #[inline(always)]
    pub fn highest(self) -> T {
        let mut highest = self.part(0);
        for index in 1..T::PARTS {
            highest = highest.max(self.part(index));
        }
        highest.reduce_max()
    }

    /// Stores the sum of each vector's lanes, in a third of the steps that one at a time would take.
    #[inline(always)]
    pub fn store_sums(vectors: [Self; MAX_LANES], sums: &mut [T; MAX_LANES]) {
        let mut registers = [vectors[0].part(0); MAX_LANES];
        for (register, vector) in registers.iter_mut().zip(vectors) {
            *register = if T::PARTS == 1 { vector.part(0) } else { vector.part(0) + vector.part(1) };
        }
        Self::store_register_sums(registers, sums);
    }

    /// The same for single registers.
    #[inline(always)]
    pub fn store_register_sums(registers: [T::Native<S>; MAX_LANES], sums: &mut [T; MAX_LANES]) {
        let registers = Self::folded::<8>(registers);
        let registers = if Self::PART_LEN >= 4 { Self::folded::<4>(registers) } else { registers };
        let registers = if Self::PART_LEN >= 8 { Self::folded::<2>(registers) } else { registers };
        let registers = if Self::PART_LEN >= 16 { Self::folded::<1>(registers) } else { registers };
        for index in 0..MAX_LANES / Self::PART_LEN {
            registers[index].store_slice(&mut sums[index * Self::PART_LEN..][..Self::PART_LEN]);
        }
    }

    /// Adds neighbouring lanes throughout `2 * COUNT` registers, which leaves `COUNT`.
    #[inline(always)]
    fn folded<const COUNT: usize>(registers: [T::Native<S>; MAX_LANES]) -> [T::Native<S>; MAX_LANES] {
        let mut result = registers;
        for index in 0..COUNT {
            let (even, odd) = registers[2 * index].deinterleave(registers[2 * index + 1]);
            result[index] = even + odd;
        }
        result
    }

    /// Transposes the square of values in the first [`Self::LEN`] of `rows`.
    #[inline(always)]
    pub fn transposed(rows: [Self; MAX_LANES]) -> [Self; MAX_LANES] {
        // log2(LEN) perfect shuffles, spelled out so that the rows stay in registers.
        let rows = Self::shuffled(Self::shuffled(rows));
        let rows = if Self::LEN >= 8 { Self::shuffled(rows) } else { rows };
        if Self::LEN >= 16 { Self::shuffled(rows) } else { rows }
    }

    #[inline(always)]
    fn shuffled(rows: [Self; MAX_LANES]) -> [Self; MAX_LANES] {
        let mut result = rows;
        for row in 0..Self::LEN / 2 {
            for index in 0..T::PARTS {
                let (low, high) = rows[row].part(index).interleave(rows[row + Self::LEN / 2].part(index));
                let (first, second) = (2 * index, 2 * index + 1);
                result[2 * row + first / T::PARTS].set_part(first % T::PARTS, low);
                result[2 * row + second / T::PARTS].set_part(second % T::PARTS, high);
            }
        }
        result
    }
}

macro_rules! operator {
    ($($name:ident $method:ident $symbol:tt),*) => {$(
        impl<S: Simd, T: Real, const N: usize> $name for Lanes<S, T, N> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                let this = self;
                partwise!(this, other => this $symbol other)
            }
        }
    )*};
}
operator!(Add add +, Sub sub -, Mul mul *, Div div /);

impl<S: Simd, T: Real, const N: usize> AddAssign for Lanes<S, T, N> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
