//! The matrix products of the blocked kernel, on tiles that stay in registers.
//!
//! A tile's weights are stored as these loops read them, so nothing is ever packed. Every sum runs in the
//! order of its terms, whatever the tiling.

use fearless_simd::{SimdIntWiden, prelude::*};

use crate::simd::{Lanes, MAX_LANES, Real, Simd, prefetch, vectorized};

/// Columns of weights taken at a time, which then stay in the level-1 cache for every trial.
const DEPTH: usize = 128;

/// Larger tiles come from main memory and gain by prefetching. Smaller ones lose by it.
const MOST_CACHED_BYTES: usize = 1 << 19;

/// Equally spaced rows of scalars.
#[derive(Clone, Copy)]
pub(in crate::kernel) struct Rows<'a, P> {
    pub values: &'a [P],
    pub stride: usize,
}

impl<'a, P> Rows<'a, P> {
    #[inline(always)]
    pub fn row(&self, row: usize) -> &'a [P] {
        &self.values[row * self.stride..]
    }
}

/// A vector that can gain the product of another with a scalar.
pub(in crate::kernel) trait Sum<S: Simd>: Copy {
    type Scalar: Copy;
    fn nothing(simd: S) -> Self;
    fn spread(simd: S, scalar: Self::Scalar) -> Self;
    fn plus(self, a: Self, b: Self) -> Self;
}

impl<S: Simd, T: Real> Sum<S> for Lanes<S, T> {
    type Scalar = T;
    #[inline(always)]
    fn nothing(simd: S) -> Self {
        Self::zero(simd)
    }
    #[inline(always)]
    fn spread(simd: S, scalar: T) -> Self {
        Self::splat(simd, scalar)
    }
    #[inline(always)]
    fn plus(self, a: Self, b: Self) -> Self {
        a.mul_add(b, self)
    }
}

/// As a factor, each lane holds two 16-bit terms. As a sum it holds 32 bits, so one step does the work of two.
#[derive(Clone, Copy)]
pub(in crate::kernel) struct I16Pairs<S: Simd>(pub S::i32s);

impl<S: Simd> Sum<S> for I16Pairs<S> {
    type Scalar = i32;
    #[inline(always)]
    fn nothing(simd: S) -> Self {
        Self::spread(simd, 0)
    }
    #[inline(always)]
    fn spread(simd: S, scalar: i32) -> Self {
        Self(S::i32s::splat(simd, scalar))
    }
    #[inline(always)]
    fn plus(self, a: Self, b: Self) -> Self {
        Self(self.0 + a.0.bitcast::<S::i16s>().pairwise_dot_product(b.0.bitcast::<S::i16s>()))
    }
}

/// Packs `rows` as 16-bit pairs, if they are whole and no sum of them can pass 2^24.
/// Floating point would then be exact too, so the answers are the same either way.
#[inline(always)]
fn pack<S: Simd, T: Real, const WIDTH: usize>(
    simd: S,
    rows: &[[Lanes<S, T>; WIDTH]],
    heaviest_row: f64,
    packed: &mut Vec<I16Pairs<S>>,
) -> bool {
    let (limit, none) =
        (Lanes::of(simd, (f64::from(1 << 24) / heaviest_row).min(32767.0)), [Lanes::zero(simd); WIDTH]);
    packed.resize(rows.len().div_ceil(2) * WIDTH, I16Pairs(S::i32s::splat(simd, 0)));
    let mut misfit = Lanes::<S, T>::zero(simd);
    for (rows, packed) in rows.chunks(2).zip(packed.as_chunks_mut::<WIDTH>().0) {
        for vector in 0..WIDTH {
            let values = [rows[0][vector], rows.get(1).unwrap_or(&none)[vector]];
            let integers = [values[0].truncated(), values[1].truncated()];
            for (value, integer) in values.into_iter().zip(integers) {
                misfit +=
                    limit.if_above(value.abs(), (value - Lanes::from_f32s(integer.to_float())).abs(), limit);
            }
            packed[vector] = I16Pairs((integers[0] & 0xffff) | (integers[1] << 16));
        }
    }
    misfit.sum() == T::zero()
}

/// Room for [`forward`] in 16-bit whole numbers.
pub(super) struct IntegerProduct<S: Simd> {
    columns: Vec<I16Pairs<S>>,
    nets: Vec<I16Pairs<S>>,
}

impl<S: Simd> IntegerProduct<S> {
    pub fn new() -> Self {
        Self { columns: Vec::new(), nets: Vec::new() }
    }

    /// The `inputs` come with the largest sum of sizes in a row. Returns `false` if the `columns` cannot be packed.
    #[inline(never)]
    pub fn forward<T: Real, const WIDTH: usize>(
        &mut self,
        simd: S,
        columns: &[[Lanes<S, T>; WIDTH]],
        (inputs, heaviest_row): (Rows<i32>, f64),
        nets: &mut [[Lanes<S, T>; WIDTH]],
    ) -> bool {
        vectorized!(simd, {
            if !pack(simd, columns, heaviest_row, &mut self.columns) {
                return false;
            }
            self.nets.resize(nets.len() * WIDTH, self.columns[0]);
            forward::<S, _, WIDTH>(simd, self.columns.as_chunks().0, inputs, self.nets.as_chunks_mut().0);
            for (net, integer) in nets.as_flattened_mut().iter_mut().zip(&self.nets) {
                *net = Lanes::from_f32s(integer.0.to_float());
            }
            true
        })
    }
}

/// How many rows of sums, each of type `Row`, stay in registers together.
const fn group_size<S: Simd, Row>() -> usize {
    if 6 * size_of::<Row>() < Lanes::<S, f32>::REGISTERS * size_of::<S::f32s>() { 6 } else { 3 }
}

/// Splits `$items`, which are of type `$row`, into groups, and runs `$body` on each with its first index.
macro_rules! in_groups {
    ($items:expr, $row:ty, |$first:ident, $group:ident| $body:expr) => {{
        let (items, mut $first) = ($items, 0);
        if const { group_size::<S, $row>() == 6 } {
            in_groups!(@size 6, items, $first, $group, $body, items.len() - $first != 8);
            in_groups!(@size 4, items, $first, $group, $body, true);
        } else {
            in_groups!(@size 3, items, $first, $group, $body, items.len() - $first != 4);
        }
        in_groups!(@size 2, items, $first, $group, $body, true);
        in_groups!(@size 1, items, $first, $group, $body, true);
    }};
    (@size $size:literal, $items:ident, $first:ident, $group:ident, $body:expr, $wanted:expr) => {
        while $wanted && let Some($group) = $items[$first..].first_chunk_mut::<$size>() {
            $body;
            $first += $size;
        }
    };
}

/// `nets[trial] = sum over k of columns[k] * inputs[trial][k]`
#[inline(never)]
pub(in crate::kernel) fn forward<S: Simd, V: Sum<S>, const WIDTH: usize>(
    simd: S,
    columns: &[[V; WIDTH]],
    inputs: Rows<V::Scalar>,
    nets: &mut [[V; WIDTH]],
) {
    let is_far = size_of_val(columns) > MOST_CACHED_BYTES;
    vectorized!(simd, {
        for (part, columns) in columns.chunks(DEPTH).enumerate() {
            let inputs = Rows { values: &inputs.values[part * DEPTH..], ..inputs };
            in_groups!(&mut *nets, [V; WIDTH], |first, nets| {
                if is_far {
                    // Each group asks for its share of the next columns.
                    let ahead =
                        |input| prefetch(columns, first / group_size::<S, [V; WIDTH]>() * DEPTH + input);
                    forward_group(simd, columns, inputs, first, part > 0, nets, ahead);
                } else {
                    forward_group(simd, columns, inputs, first, part > 0, nets, |_| ());
                }
            });
        }
    });
}

#[inline(always)]
fn forward_group<S: Simd, V: Sum<S>, const WIDTH: usize, const TRIALS: usize>(
    simd: S,
    columns: &[[V; WIDTH]],
    inputs: Rows<V::Scalar>,
    first: usize,
    continued: bool,
    nets: &mut [[V; WIDTH]; TRIALS],
    ahead: impl Fn(usize),
) {
    let (mut rows, mut sums) = ([&[][..]; TRIALS], [[V::nothing(simd); WIDTH]; TRIALS]);
    for trial in 0..TRIALS {
        rows[trial] = &inputs.row(first + trial)[..columns.len()];
        if continued {
            assign(&mut sums[trial], &nets[trial]);
        }
    }
    for input in 0..columns.len() {
        ahead(input);
        add_products(
            simd,
            &mut sums,
            &columns[input],
            #[inline(always)]
            |trial| rows[trial][input],
        );
    }
    for trial in 0..TRIALS {
        assign(&mut nets[trial], &sums[trial]);
    }
}

/// `columns[k] += sum over trials of steps[trial] * inputs[trial][k]`
#[inline(never)]
pub(super) fn update<S: Simd, T: Real, const WIDTH: usize>(
    simd: S,
    columns: &mut [[Lanes<S, T>; WIDTH]],
    inputs: Rows<T>,
    steps: &[[Lanes<S, T>; WIDTH]],
) {
    vectorized!(simd, {
        if size_of_val(columns) > MOST_CACHED_BYTES {
            in_groups!(columns, [Lanes<S, T>; WIDTH], |first, columns| update_group(
                simd, columns, inputs, first, steps, None, prefetch
            ));
        } else {
            in_groups!(columns, [Lanes<S, T>; WIDTH], |first, columns| update_group(
                simd,
                columns,
                inputs,
                first,
                steps,
                None,
                |_, _| ()
            ));
        }
    });
}

/// The same, with the weights clipped to `range` after every trial.
#[inline(never)]
pub(super) fn update_within<S: Simd, T: Real, const WIDTH: usize>(
    simd: S,
    columns: &mut [[Lanes<S, T>; WIDTH]],
    inputs: Rows<T>,
    steps: &[[Lanes<S, T>; WIDTH]],
    range: [Lanes<S, T>; 2],
) {
    vectorized!(simd, {
        in_groups!(columns, [Lanes<S, T>; WIDTH], |first, columns| update_group(
            simd,
            columns,
            inputs,
            first,
            steps,
            Some(range),
            |_, _| ()
        ));
    });
}

#[inline(always)]
fn update_group<S: Simd, T: Real, const WIDTH: usize, const INPUTS: usize>(
    simd: S,
    columns: &mut [[Lanes<S, T>; WIDTH]; INPUTS],
    inputs: Rows<T>,
    first: usize,
    steps: &[[Lanes<S, T>; WIDTH]],
    range: Option<[Lanes<S, T>; 2]>,
    ahead: impl Fn(&[[Lanes<S, T>; WIDTH]], usize),
) {
    let mut sums = [[Lanes::zero(simd); WIDTH]; INPUTS];
    for input in 0..INPUTS {
        assign(&mut sums[input], &columns[input]);
    }
    let mut place = first;
    for (trial, steps) in steps.iter().enumerate() {
        ahead(columns, trial);
        let values = &inputs.values[place..place + INPUTS];
        add_products(
            simd,
            &mut sums,
            steps,
            #[inline(always)]
            |input| values[input],
        );
        if let Some([low, high]) = range {
            for sums in &mut sums {
                for sum in sums {
                    *sum = sum.clamp(low, high);
                }
            }
        }
        place += inputs.stride;
    }
    for input in 0..INPUTS {
        assign(&mut columns[input], &sums[input]);
    }
}

/// Each row of `sums` gains `vectors` times its `scalar`. The fewer of the two kinds of factor stay in registers.
#[inline(always)]
fn add_products<S: Simd, V: Sum<S>, const WIDTH: usize, const ROWS: usize>(
    simd: S,
    sums: &mut [[V; WIDTH]; ROWS],
    vectors: &[V; WIDTH],
    scalar: impl Fn(usize) -> V::Scalar,
) {
    let mut scalars = [V::nothing(simd); ROWS];
    for (row, spread) in scalars.iter_mut().enumerate() {
        *spread = V::spread(simd, scalar(row));
    }
    for place in 0..ROWS * WIDTH {
        let (row, index) =
            if ROWS <= 3 { (place % ROWS, place / ROWS) } else { (place / WIDTH, place % WIDTH) };
        sums[row][index] = sums[row][index].plus(vectors[index], scalars[row]);
    }
}

#[inline(always)]
#[expect(clippy::manual_memcpy, reason = "a copy of the whole would keep the sums out of registers")]
fn assign<V: Copy, const WIDTH: usize>(to: &mut [V; WIDTH], from: &[V; WIDTH]) {
    for index in 0..WIDTH {
        to[index] = from[index];
    }
}

/// The dot products of four rows with four others, `[first][second]`. `length` is a multiple of the lanes.
#[inline(always)]
fn dots<S: Simd, T: Real>(simd: S, first: Rows<T>, second: Rows<T>, length: usize) -> [T; 16] {
    let (lanes, mut sums, mut result) =
        (Lanes::<S, T>::LEN, [Lanes::<S, T>::zero(simd); MAX_LANES], [T::zero(); 16]);
    // As many of the first rows at once as there are registers for their sums.
    let together = (Lanes::<S, T>::REGISTERS / 8).max(1);
    let seconds = [
        &second.row(0)[..length],
        &second.row(1)[..length],
        &second.row(2)[..length],
        &second.row(3)[..length],
    ];
    let firsts =
        [&first.row(0)[..length], &first.row(1)[..length], &first.row(2)[..length], &first.row(3)[..length]];
    macro_rules! pass {
        ($($start:literal)*) => {$(
            if $start % together == 0 {
                for place in 0..length / lanes {
                    let range = place * lanes..place * lanes + lanes;
                    for row in $start..($start + together).min(4) {
                        let values = Lanes::load(simd, &firsts[row][range.clone()]);
                        for other in 0..4 {
                            sums[4 * row + other] = values.mul_add(Lanes::load(simd, &seconds[other][range.clone()]), sums[4 * row + other]);
                        }
                    }
                }
            }
        )*};
    }
    pass!(0 1 2 3);
    Lanes::store_sums(sums, &mut result);
    result
}

/// `gram[row][other]` for every `other` up to `row`, and some beyond. Both counts are rounded up to four.
#[inline(never)]
pub(super) fn gram<S: Simd, T: Real>(
    simd: S,
    inputs: Rows<T>,
    length: usize,
    rows: std::ops::Range<usize>,
    gram: &mut [T],
    stride: usize,
) {
    vectorized!(simd, {
        for other in (0..rows.end).step_by(4) {
            for row in (rows.start.max(other)..rows.end).step_by(4) {
                let from = |row: usize| Rows { values: inputs.row(row), ..inputs };
                for (offset, products) in
                    dots(simd, from(row), from(other), length).as_chunks::<4>().0.iter().enumerate()
                {
                    gram[(row - rows.start + offset) * stride + other..][..4].copy_from_slice(products);
                }
            }
        }
    });
}
