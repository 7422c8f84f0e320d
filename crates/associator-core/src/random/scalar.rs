//! One stream at a time, on `rand_xoshiro`: the draws that the lane-wise generator must reproduce.

use std::f64::consts::SQRT_2;

use rand_xoshiro::Xoshiro128Plus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use super::{ERFINV_CENTRE, ERFINV_TAIL, Key, NoiseKind};
use crate::control::{Archive, Persist};

/// One random stream. Each value takes exactly one draw.
#[derive(Clone, Debug)]
pub struct Stream(Xoshiro128Plus);

impl Stream {
    /// The stream of one replica and unit among those that `streams` names.
    pub fn new(streams: Key, replica: Key, unit: usize) -> Self {
        let state = streams.state(replica, unit).map(u64::to_le_bytes);
        Self(Xoshiro128Plus::from_seed(bytemuck::cast(state)))
    }

    /// Uniform on `0..bound`, from the high bits. The bias is below `bound / 2^32`.
    pub fn below(&mut self, bound: usize) -> usize {
        ((u64::from(self.0.next_u32()) * bound as u64) >> 32) as usize
    }

    /// Uniform strictly between 0 and 1, in 2^23 steps.
    pub fn uniform(&mut self) -> f64 {
        (f64::from(self.0.next_u32() >> 9) + 0.5) / f64::from(1 << 23)
    }

    /// Noise of size 1: uniform on `[-1, 1]`, or a standard Gaussian by its inverse distribution function.
    pub fn noise(&mut self, kind: NoiseKind) -> f64 {
        match kind {
            NoiseKind::Uniform => f64::from(self.0.next_u32() as i32 as f32) / f64::from(1u32 << 31),
            NoiseKind::Gaussian => {
                let x = 2.0 * self.uniform() - 1.0;
                let w = -((1.0 - x) * (1.0 + x)).ln();
                let (at, series) =
                    if w < 5.0 { (w - 2.5, ERFINV_CENTRE) } else { (w.sqrt() - 3.0, ERFINV_TAIL) };
                SQRT_2 * x * series.iter().rev().fold(0.0, |sum, term| sum * at + term)
            }
        }
    }
}

impl Persist for Stream {
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        let mut state = self.0.state();
        archive.values(&mut state).map(|()| self.0 = Xoshiro128Plus::from_seed(state))
    }
}
