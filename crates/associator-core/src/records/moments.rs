//! Running means and standard deviations over replicas, in f64.

use crate::simd::{Cpu, LaneSet, Lanes, Real, Simd, dispatch};

/// The mean and spread of every point over the replicas seen so far.
#[derive(Clone, Debug, Default)]
pub struct Moments {
    replicas: u64,
    /// `[point]`: the mean, and the sum of squared deviations from it.
    points: Vec<[f64; 2]>,
}

/// The weights with which a new group of replicas joins the old ones (Chan, Golub and LeVeque's update).
#[derive(Clone, Copy)]
struct Join {
    share: f64,
    spread: f64,
}

impl Join {
    #[inline(always)]
    fn apply(self, [mean, squares]: &mut [f64; 2], [new_mean, new_squares]: [f64; 2]) {
        let gap = new_mean - *mean;
        *mean += gap * self.share;
        *squares += new_squares + gap * self.spread * gap;
    }
}

impl Moments {
    /// The number of replicas seen.
    pub fn replicas(&self) -> u64 {
        self.replicas
    }

    /// The moments of `replicas` replicas, from their [`Self::points`].
    pub fn from_points(replicas: u64, points: Vec<[f64; 2]>) -> Self {
        Self { replicas, points }
    }

    /// For each point, the mean and the sum of squared deviations from it.
    pub fn points(&self) -> &[[f64; 2]] {
        &self.points
    }

    /// The mean at a point, which is NaN if any replica's value was NaN.
    #[inline]
    pub fn mean(&self, point: usize) -> f64 {
        self.points[point][0].recordable()
    }

    /// The sample standard deviation; 0 for one replica.
    #[inline]
    pub fn sd(&self, point: usize) -> f64 {
        (self.points[point][1] / (self.replicas.max(2) - 1) as f64).sqrt().recordable()
    }

    /// Adds the replicas of `other`.
    pub fn merge(&mut self, other: &Self) {
        let join = self.grow(other.replicas, other.points.len());
        for (point, &new) in self.points.iter_mut().zip(&other.points) {
            join.apply(point, new);
        }
    }

    fn grow(&mut self, replicas: u64, points: usize) -> Join {
        self.points.resize(points, [0.0; 2]);
        let share = replicas as f64 / (self.replicas + replicas) as f64;
        let spread = self.replicas as f64 * share;
        self.replicas += replicas;
        Join { share, spread }
    }

    /// Adds the first `points` of `replicas` replicas from `batches`, which is `[batch][point][lane]`.
    pub(crate) fn add<T: Real>(
        &mut self,
        cpu: Cpu,
        batches: &[T],
        lanes: usize,
        replicas: usize,
        points: usize,
    ) {
        if points == 0 {
            self.replicas += replicas as u64;
        } else if lanes > 1 {
            dispatch!(cpu, simd => self.add_lanes(simd, batches, replicas, points));
        } else {
            for values in batches.chunks_exact(batches.len() / replicas) {
                let join = self.grow(1, points);
                dispatch!(cpu, _simd => {
                    for (point, value) in self.points.iter_mut().zip(values) {
                        join.apply(point, [value.wide(), 0.0]);
                    }
                });
            }
        }
    }

    #[inline(always)]
    fn add_lanes<S: Simd, T: Real>(&mut self, simd: S, batches: &[T], replicas: usize, points: usize) {
        let lanes = Lanes::<S, T>::LEN;
        let last = (replicas - 1) / lanes;
        let stride = batches.len() / (last + 1);
        let live: LaneSet = (1 << (replicas - last * lanes)) - 1;
        let join = self.grow(replicas as u64, points);
        let zero = Lanes::zero(simd);
        let each = 1.0 / replicas as f64;
        for (index, point) in self.points.iter_mut().enumerate() {
            let values = &batches[index * lanes..];
            // Deviations from the first replica are small, so their squares do not cancel.
            let origin = values[0].wide();
            let origins = Lanes::splat(simd, origin);
            let mut sum = (Lanes::load(simd, &values[last * stride..]).wide() - origins).in_lanes(live, zero);
            let mut squares = sum * sum;
            for batch in 0..last {
                let deviation = Lanes::load(simd, &values[batch * stride..]).wide() - origins;
                sum += deviation;
                squares = deviation.mul_add(deviation, squares);
            }
            let (sum, squares) = (sum.sum(), squares.sum());
            join.apply(point, [origin + sum * each, (squares - sum * each * sum).abs()]);
        }
    }
}
