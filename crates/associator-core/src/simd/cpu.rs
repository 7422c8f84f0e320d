//! Chooses an instruction set at run time and enters code compiled for it.

use fearless_simd::Level;
use strum::VariantArray;

/// An instruction set that the kernels are compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Isa {
    /// What every CPU of the target has: SSE2 on x86-64, NEON on AArch64.
    Portable,
    /// AVX2 with FMA.
    Avx2,
    /// AVX-512 as of Ice Lake and Zen 4.
    Avx512,
}

/// Proof that this machine runs an instruction set.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    isa: Isa,
    pub(crate) token: Token,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Token {
    Portable(Baseline),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
}

#[cfg(target_arch = "x86_64")]
type Baseline = fearless_simd::Sse2;
#[cfg(target_arch = "aarch64")]
type Baseline = fearless_simd::Neon;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("associator runs on x86-64 and AArch64");

impl Cpu {
    /// Returns `None` if this machine lacks `isa`.
    pub fn with(isa: Isa) -> Option<Self> {
        let level = Level::new();
        #[cfg(target_arch = "x86_64")]
        let token = match isa {
            Isa::Portable => Token::Portable(level.as_sse2()?),
            Isa::Avx2 => Token::Avx2(level.as_avx2()?),
            Isa::Avx512 => Token::Avx512(level.as_avx512()?),
        };
        #[cfg(target_arch = "aarch64")]
        let token = Token::Portable(level.as_neon().filter(|_| isa == Isa::Portable)?);
        Some(Self { isa, token })
    }

    /// Every instruction set of this machine, slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Isa::VARIANTS.iter().filter_map(|&isa| Self::with(isa))
    }

    /// The fastest instruction set of this machine.
    pub fn best() -> Self {
        Self::available().last().expect("the portable level is part of the target")
    }

    /// The instruction set that this value stands for.
    pub fn isa(self) -> Isa {
        self.isa
    }

    /// The number of values in the lane type, which is the same in either precision.
    pub fn lanes(self) -> usize {
        dispatch!(self, simd => super::lanes_of(simd))
    }
}

/// Compiles `$body` for the instruction set of `$simd`.
///
/// Whatever it calls must be `#[inline(always)]` or use this macro again. Otherwise the callee is compiled
/// for the baseline, and each vector operation in it becomes a function call. A local from outside the body is
/// read at run time even if it is a constant, so take the lane count inside.
macro_rules! vectorized {
    ($simd:expr, $body:expr) => {
        fearless_simd::Simd::vectorize(
            $simd,
            #[inline(always)]
            || $body,
        )
    };
}

/// Runs `$body` with `$simd` bound to the token of a [`Cpu`], as [`vectorized`] does.
macro_rules! dispatch {
    ($cpu:expr, $simd:ident => $body:expr) => {
        match $cpu.token {
            $crate::simd::Token::Portable($simd) => $crate::simd::vectorized!($simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Token::Avx2($simd) => $crate::simd::vectorized!($simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::simd::Token::Avx512($simd) => $crate::simd::vectorized!($simd, $body),
        }
    };
}

pub(crate) use {dispatch, vectorized};

/// Prefetches the cache line that lies `lines` beyond the end of `values` into the level-2 cache.
#[inline(always)]
pub(crate) fn prefetch<V>(values: &[V], lines: usize) {
    fetch::<false>(values.as_ptr_range().end.cast::<i8>().wrapping_add(64 * lines));
}

/// Prefetches all of `values[index]` into the level-1 cache.
#[inline(always)]
pub(crate) fn prefetch_item<V>(values: &[V], index: usize) {
    for line in 0..size_of::<V>().div_ceil(64) {
        fetch::<true>(values.as_ptr().wrapping_add(index).cast::<i8>().wrapping_add(64 * line));
    }
}

#[inline(always)]
fn fetch<const NEAR: bool>(address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = Level::baseline().as_sse2() {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn fetch(_sse2: Sse2, address: *const i8, is_near: bool) {
                if is_near {
                    _mm_prefetch::<_MM_HINT_T0>(address)
                } else {
                    _mm_prefetch::<_MM_HINT_T1>(address)
                }
            }
        );
        fetch(sse2, address, NEAR);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
