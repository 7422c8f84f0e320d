//! Which connections a tile of weights has, and what damage does to it. It serves both layouts of the lanes.

use crate::control::{Archive, Persist};
use crate::model::{Damage, Link, NoiseKind};
use crate::random::{AddingGrid, Distribution, Grid, LaneDistribution, LaneStreams, Purpose, draw_rows};
use crate::simd::{LaneSet, Lanes, Real, Simd, vectorized};

/// For each vector of weights, the lanes whose connection learns, and those that have a connection at all.
/// Both lists are empty while every connection learns.
#[derive(Clone, Default)]
pub(super) struct Links {
    pub learns: Vec<LaneSet>,
    pub present: Vec<LaneSet>,
}

impl Links {
    /// Lists every connection of this many `vectors`, unless they are listed already.
    pub fn list(&mut self, vectors: usize) {
        self.learns.resize(vectors, LaneSet::MAX);
        self.present.resize(vectors, LaneSet::MAX);
    }

    /// Gives some `lanes` of a listed vector their `link`.
    pub fn set(&mut self, vector: usize, lanes: LaneSet, link: Link) {
        if link != Link::Learns {
            self.learns[vector] &= !lanes;
        }
        if link == Link::Absent {
            self.present[vector] &= !lanes;
        }
    }

    /// Stops the connections that have been removed from learning.
    pub fn settle(&mut self) {
        self.learns.iter_mut().zip(&self.present).for_each(|(learns, present)| *learns &= present);
    }
}

impl Persist for Links {
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        archive.list(&mut self.learns).and_then(|()| archive.list(&mut self.present))
    }
}

/// The damage of a phase or a test, with each lane's own sizes.
pub(super) struct LaneDamage<S: Simd, T: Real> {
    simd: S,
    noise: Option<LaneDistribution<S, T>>,
    lesions: Option<LaneDistribution<S, T>>,
    /// `[input]`, without the bias unit: the lanes in which it survives.
    survivors: Vec<LaneSet>,
}

impl<S: Simd, T: Real> LaneDamage<S, T> {
    /// `lanes` has each lane's damage, and what its stored weight of 1 is worth.
    /// `input_stream` decides which of the `inputs` survive.
    pub fn new(simd: S, lanes: &[(Damage, f64)], inputs: usize, input_stream: LaneStreams<S>) -> Self {
        let (Damage { lesion_weights, lesion_inputs, weight_noise }, _) = lanes[0];
        let each = |distribution: fn(&(Damage, f64)) -> Distribution| {
            LaneDistribution::<S, T>::of_each(simd, lanes, distribution)
        };
        let mut survivors = vec![LaneSet::MAX; inputs];
        if lesion_inputs > 0.0 {
            let lesions = each(|(own, _)| Distribution::lesion(own.lesion_inputs));
            remove(simd, &mut [input_stream], lesions, inputs, &mut survivors);
        }
        Self {
            noise: (weight_noise > 0.0).then(|| {
                each(|(own, scale)| Distribution::Noise(NoiseKind::Uniform, own.weight_noise / scale))
            }),
            lesions: (lesion_weights > 0.0)
                .then(|| each(|(own, _)| Distribution::lesion(own.lesion_weights))),
            simd,
            survivors,
        }
    }

    /// Harms a tile of `weights`, `[input][vector]`, and notes in `present` what it removes. `streams` gives one
    /// stream of a purpose for each vector in the tile's `width`. [`constrain`] must follow.
    pub fn apply(
        &self,
        weights: &mut [Lanes<S, T>],
        present: &mut [LaneSet],
        width: usize,
        streams: impl Fn(Purpose) -> Vec<LaneStreams<S>>,
    ) {
        let (simd, inputs) = (self.simd, self.survivors.len());
        if let Some(noise) = self.noise {
            add_noise(simd, &mut streams(Purpose::WeightNoise), noise, inputs, weights);
        }
        if let Some(lesions) = self.lesions {
            remove(simd, &mut streams(Purpose::WeightLesions), lesions, inputs, present);
        }
        for (column, survivors) in present.chunks_exact_mut(width).zip(&self.survivors) {
            column.iter_mut().for_each(|present| *present &= survivors);
        }
    }
}

/// Adds a draw to each weight in the first `columns` of a tile, which has a vector for each of `streams`.
#[inline(never)]
pub(super) fn add_noise<S: Simd, T: Real>(
    simd: S,
    streams: &mut [LaneStreams<S>],
    noise: LaneDistribution<S, T>,
    columns: usize,
    weights: &mut [Lanes<S, T>],
) {
    let stride = streams.len();
    vectorized!(simd, draw_rows(simd, streams, noise, columns, AddingGrid { values: weights, stride }));
}

#[inline(never)]
fn remove<S: Simd, T: Real>(
    simd: S,
    streams: &mut [LaneStreams<S>],
    lesions: LaneDistribution<S, T>,
    rows: usize,
    present: &mut [LaneSet],
) {
    let stride = streams.len();
    vectorized!(simd, draw_rows(simd, streams, lesions, rows, Survivors { present, stride }));
}

/// Brings the first `weighted` vectors of a tile into `range`, and then sets absent connections to 0.
/// The vectors after those are biases.
#[inline(never)]
pub(super) fn constrain<S: Simd, T: Real>(
    simd: S,
    weights: &mut [Lanes<S, T>],
    weighted: usize,
    range: Option<[Lanes<S, T>; 2]>,
    present: &[LaneSet],
) {
    vectorized!(simd, {
        if let Some([low, high]) = range {
            for weight in &mut weights[..weighted] {
                *weight = weight.clamp(low, high);
            }
        }
        for (weight, &present) in weights.iter_mut().zip(present) {
            *weight = weight.in_lanes(present, Lanes::zero(simd));
        }
    });
}

/// A grid of lane sets, `[row][column]`, from which each draw of 0 removes its lane.
struct Survivors<'a> {
    present: &'a mut [LaneSet],
    stride: usize,
}

impl<S: Simd, T: Real> Grid<S, T> for Survivors<'_> {
    #[inline(always)]
    fn put<const N: usize>(&mut self, row: usize, column: usize, _: Lanes<S, T, N>, draws: Lanes<S, T, N>) {
        for (index, present) in self.present[row * self.stride + column..][..N].iter_mut().enumerate() {
            *present &= Lanes::zero(draws.simd()).lanes_below(draws.get(index));
        }
    }
}
