//! Many streams side by side. The lanes may be replicas or units; the draws are the same.

use std::f64::consts::SQRT_2;

use fearless_simd::prelude::*;

use super::{ERFINV_CENTRE, ERFINV_TAIL, Key, NoiseKind};
use crate::control::{Archive, Persist};
use crate::simd::{Cpu, Lanes, MAX_LANES, Real, Simd, Words, dispatch, vectorized};

/// One xoshiro128+ generator in each lane.
#[derive(Clone, Copy)]
pub(crate) struct LaneStreams<S: Simd>([Words<S>; 4]);

impl<S: Simd> LaneStreams<S> {
    /// One unit's stream in each of `replicas`.
    #[inline(always)]
    pub fn across_replicas(simd: S, streams: Key, replicas: &[Key; MAX_LANES], unit: usize) -> Self {
        Self::from_states(
            simd,
            #[inline(always)]
            |lane| streams.state(replicas[lane], unit),
        )
    }

    /// The streams of consecutive units in one replica.
    #[inline(always)]
    pub fn across_units(simd: S, streams: Key, replica: Key, first_unit: usize) -> Self {
        Self::from_states(
            simd,
            #[inline(always)]
            |lane| streams.state(replica, first_unit + lane),
        )
    }

    /// The streams of some units of one replica, a vector at a time.
    pub fn for_units(simd: S, streams: Key, replica: Key, units: std::ops::Range<usize>) -> Vec<Self> {
        let mut all = Vec::with_capacity(units.len().div_ceil(Words::<S>::LEN));
        vectorized!(
            simd,
            for first in units.step_by(Words::<S>::LEN) {
                all.push(Self::across_units(simd, streams, replica, first));
            }
        );
        all
    }

    #[inline(always)]
    fn from_states(simd: S, state: impl Fn(usize) -> [u64; 2]) -> Self {
        let (mut low, mut high) = ([0; MAX_LANES], [0; MAX_LANES]);
        let lanes = Words::<S>::LEN;
        for lane in 0..lanes {
            [low[lane], high[lane]] = state(lane);
        }
        let mut words = [Words::<S>::splat(simd, 0); 4];
        for (half, states) in [low, high].iter().enumerate() {
            let first: Words<S> = S::u64s::from_slice(simd, &states[..lanes / 2]).bitcast();
            let second: Words<S> = S::u64s::from_slice(simd, &states[lanes / 2..lanes]).bitcast();
            (words[2 * half], words[2 * half + 1]) = first.deinterleave(second);
        }
        Self(words)
    }

    #[inline(always)]
    pub fn next(&mut self) -> Words<S> {
        let [a, b, c, d] = self.0;
        let turned = d ^ b;
        self.0 = [a ^ turned, a ^ b ^ c, a ^ c ^ (b << 9), (turned << 11) | (turned >> 21)];
        a + d
    }

    /// Uniform on `0..bound`, from the draws' high bits.
    #[inline(always)]
    pub fn below(&mut self, bound: u32) -> Words<S> {
        let (first, second) = self.next().widening_mul(bound);
        first.bitcast::<Words<S>>().unzip_high(second.bitcast::<Words<S>>())
    }
}

impl<S: Simd> Persist for LaneStreams<S> {
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        self.0.iter_mut().try_for_each(|words| archive.values(words.as_mut_slice()))
    }
}

/// How a word of random bits becomes a value.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Distribution {
    /// Noise of this kind and size.
    Noise(NoiseKind, f64),
    /// Logistic with this scale: the threshold that a stochastic unit's net input must pass.
    Logistic(f64),
    /// `high` with probability `chance`, else `low`.
    TwoValued { chance: f64, low: f64, high: f64 },
}

impl Distribution {
    /// 0 with this chance, else 1.
    pub fn lesion(chance: f64) -> Self {
        Self::TwoValued { chance, low: 1.0, high: 0.0 }
    }

    /// The one number that may differ from lane to lane: what the draws are multiplied by, or the chance.
    pub fn parameter(self) -> f64 {
        const STEPS: f64 = (1 << 23) as f64;
        match self {
            Self::Noise(NoiseKind::Uniform, size) => size / f64::from(1u32 << 31),
            Self::Noise(NoiseKind::Gaussian, size) => size * SQRT_2,
            Self::Logistic(scale) => scale,
            // It is rounded to the steps of a uniform draw, so that both precisions decide alike.
            Self::TwoValued { chance, .. } => (chance * STEPS).round() / STEPS,
        }
    }
}

/// A distribution whose [parameter](Distribution::parameter) is given for each lane.
#[derive(Clone, Copy)]
pub(crate) struct LaneDistribution<S: Simd, T: Real> {
    pub shape: Distribution,
    parameters: Lanes<S, T>,
}

impl<S: Simd, T: Real> LaneDistribution<S, T> {
    /// One lane for each of `items`, as in [`Lanes::of_each`]. The distributions may differ only in their parameter.
    #[inline(always)]
    pub fn of_each<Item>(simd: S, items: &[Item], distribution: impl Fn(&Item) -> Distribution) -> Self {
        let parameters = Lanes::of_each(simd, items, |item| distribution(item).parameter());
        Self { shape: distribution(&items[0]), parameters }
    }

    /// The same distribution in every lane.
    #[inline(always)]
    pub fn same(simd: S, shape: Distribution) -> Self {
        Self { shape, parameters: Lanes::of(simd, shape.parameter()) }
    }
}

/// Uniform strictly between 0 and 1, in 2^23 steps.
#[inline(always)]
pub(super) fn uniform<S: Simd>(simd: S, words: Words<S>) -> S::f32s {
    S::f32s::from_bits((words >> 9) | 1f32.to_bits()) - S::f32s::splat(simd, 1.0 - f32::EPSILON / 2.0)
}

/// Uniform on `[-2^31, 2^31]`.
#[inline(always)]
pub(super) fn signed<S: Simd>(_: S, words: Words<S>) -> S::f32s {
    words.cast_signed().to_float()
}

/// `erfinv(2u - 1)`: for uniform `u`, a Gaussian of variance 1/2.
#[inline(always)]
fn erfinv<S: Simd, T: Real, const N: usize>(u: Lanes<S, T, N>) -> Lanes<S, T, N> {
    let simd = u.simd();
    let rest = Lanes::of(simd, 1.0) - u;
    let product = u * rest;
    // One draw in 300 is in a tail, where `w >= 5`. Asking before the logarithm makes a wrong guess cheap.
    let mut far = 0;
    for index in 0..N {
        far |= product.get(index).lanes_below(Lanes::of(simd, 0.0017));
    }
    let w = Lanes::of(simd, 0.25).ln_ratio(product);
    let centre = (w - Lanes::of(simd, 2.5)).polynomial(&ERFINV_CENTRE);
    if far == 0 {
        return (u - rest) * centre;
    }
    let tail = (w.sqrt() - Lanes::of(simd, 3.0)).polynomial(&ERFINV_TAIL);
    (u - rest) * Lanes::of(simd, 5.0).if_above(w, centre, tail)
}

/// Where [`draw_rows`] puts its draws. A column is one [`LaneStreams`]; a row is one draw from each.
pub(crate) trait Grid<S: Simd, T: Real> {
    /// Takes the values `scale * draws` of `N` neighbouring columns.
    fn put<const N: usize>(
        &mut self,
        row: usize,
        column: usize,
        scale: Lanes<S, T, N>,
        draws: Lanes<S, T, N>,
    );
}

/// Takes `rows` draws from each of `streams`.
#[inline(always)]
pub(crate) fn draw_rows<S: Simd, T: Real>(
    simd: S,
    streams: &mut [LaneStreams<S>],
    distribution: LaneDistribution<S, T>,
    rows: usize,
    mut grid: impl Grid<S, T>,
) {
    // One generator is a chain of dependent steps, so several run at once: as many as stay in registers.
    let (mut column, grid) = (0, &mut grid);
    if Lanes::<S, f32>::REGISTERS >= 32 && !matches!(distribution.shape, Distribution::Logistic(_)) {
        draw_groups::<S, T, 4>(simd, streams, &mut column, distribution, rows, grid);
    } else {
        draw_groups::<S, T, 2>(simd, streams, &mut column, distribution, rows, grid);
    }
    draw_groups::<S, T, 1>(simd, streams, &mut column, distribution, rows, grid);
}

#[inline(always)]
fn draw_groups<S: Simd, T: Real, const GROUP: usize>(
    simd: S,
    streams: &mut [LaneStreams<S>],
    column: &mut usize,
    distribution: LaneDistribution<S, T>,
    rows: usize,
    grid: &mut impl Grid<S, T>,
) {
    macro_rules! draw {
        ($scale:expr, $uniform:ident, |$u:ident| $value:expr) => {{
            let scale: Lanes<S, T, GROUP> = $scale;
            for stored in streams[*column..].as_chunks_mut::<GROUP>().0 {
                let (mut group, first) = (*stored, *column);
                for row in 0..rows {
                    let mut $u = scale;
                    for (index, stream) in group.iter_mut().enumerate() {
                        $u.set(index, Lanes::from_f32s($uniform(simd, stream.next())));
                    }
                    grid.put(row, first, scale, $value);
                }
                *stored = group;
                *column += GROUP;
            }
        }};
    }
    let parameters = distribution.parameters.repeated();
    match distribution.shape {
        Distribution::Noise(NoiseKind::Uniform, _) => draw!(parameters, signed, |u| u),
        Distribution::Noise(NoiseKind::Gaussian, _) => draw!(parameters, uniform, |u| erfinv(u)),
        Distribution::Logistic(_) => draw!(parameters, uniform, |u| u.ln_ratio(Lanes::of(simd, 1.0) - u)),
        Distribution::TwoValued { low, high, .. } => {
            let (low, high) = (Lanes::of(simd, low), Lanes::of(simd, high));
            draw!(Lanes::of(simd, 1.0), uniform, |u| parameters.if_above(u, high, low));
        }
    }
}

/// A grid of lanes, `[row][column]`, that the draws overwrite.
pub(crate) struct LaneGrid<'a, S: Simd, T: Real> {
    pub values: &'a mut [Lanes<S, T>],
    pub stride: usize,
}

impl<S: Simd, T: Real> Grid<S, T> for LaneGrid<'_, S, T> {
    #[inline(always)]
    fn put<const N: usize>(
        &mut self,
        row: usize,
        column: usize,
        scale: Lanes<S, T, N>,
        draws: Lanes<S, T, N>,
    ) {
        (scale * draws).unbundle(&mut self.values[row * self.stride + column..]);
    }
}

/// A grid of lanes, `[row][column]`, to which the draws are added.
pub(crate) struct AddingGrid<'a, S: Simd, T: Real> {
    pub values: &'a mut [Lanes<S, T>],
    pub stride: usize,
}

impl<S: Simd, T: Real> Grid<S, T> for AddingGrid<'_, S, T> {
    #[inline(always)]
    fn put<const N: usize>(
        &mut self,
        row: usize,
        column: usize,
        scale: Lanes<S, T, N>,
        draws: Lanes<S, T, N>,
    ) {
        let values = &mut self.values[row * self.stride + column..];
        draws.mul_add(scale, Lanes::bundle(values)).unbundle(values);
    }
}

/// A grid of scalars, `[row][unit]`, with units in lanes.
struct UnitGrid<'a, T> {
    values: &'a mut [T],
    stride: usize,
    units: usize,
}

impl<S: Simd, T: Real> Grid<S, T> for UnitGrid<'_, T> {
    #[inline(always)]
    fn put<const N: usize>(
        &mut self,
        row: usize,
        column: usize,
        scale: Lanes<S, T, N>,
        draws: Lanes<S, T, N>,
    ) {
        let (values, draws) = (&mut self.values[row * self.stride..][..self.units], scale * draws);
        for index in 0..N {
            draws.get(index).store_up_to(&mut values[(column + index) * Lanes::<S, T>::LEN..]);
        }
    }
}

/// The first draws of one replica's streams: `values[row * stride + unit]` for `units` units.
pub(crate) fn fill_units<S: Simd, T: Real>(
    simd: S,
    (streams, replica): (Key, Key),
    distribution: Distribution,
    units: usize,
    values: &mut [T],
    stride: usize,
) {
    /// Rows drawn before moving on to the next units, so that the writes stay near one another.
    const BAND: usize = 16;
    let rows = values.len().div_ceil(stride);
    let mut one;
    let mut many;
    let streams: &mut [_] = if units <= Lanes::<S, T>::LEN {
        one = [vectorized!(simd, LaneStreams::across_units(simd, streams, replica, 0))];
        &mut one
    } else {
        many = LaneStreams::for_units(simd, streams, replica, 0..units);
        &mut many
    };
    vectorized!(
        simd,
        for first in (0..rows).step_by(BAND) {
            draw_rows(
                simd,
                streams,
                LaneDistribution::same(simd, distribution),
                BAND.min(rows - first),
                UnitGrid { values: &mut values[first * stride..], stride, units },
            );
        }
    );
}

/// Fills `values[draw][unit]` with noise of size 1 from the vectorised generator.
pub fn fill(cpu: Cpu, streams: Key, replica: Key, kind: NoiseKind, units: usize, values: &mut [f32]) {
    dispatch!(cpu, simd => fill_units(simd, (streams, replica), Distribution::Noise(kind, 1.0), units, values, units));
}
