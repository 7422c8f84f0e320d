//! A tile's weights between trials: starting them, harming them, rebuilding them and reading them out.

use super::perceptron::{Perceptrons, Units};
use super::products::{self, Rows};
use super::tile::Tile;
use crate::control::{ThreadPool, share};
use crate::kernel::Which;
use crate::model::{Connectivity, Link};
use crate::model::{Network, NoiseKind, Simulation, Test};
use crate::patterns::PatternMatrix;
use crate::random::{ChangedGrid, Distribution, Key, Purpose, draw_rows};
use crate::simd::{LaneSet, Lanes, MAX_LANES, Real, Simd, vectorized};
use crate::trials::Batch;

/// From this size on, a net's tiles give up their memory as their last weights are read.
const LEAST_FREED_BYTES: usize = 16 << 20;

/// Fills the weights, `[output][input]`, and the biases, which may be empty.
pub(super) fn read_out<S: Simd, T: Real>(
    pool: &dyn ThreadPool,
    tiles: &mut [Tile<S, T>],
    inputs: usize,
    which: Which,
    (weights, biases): (&mut [T], &mut [T]),
) {
    let (span, frees) = (tiles[0].units, which == Which::Last && size_of_val(weights) >= LEAST_FREED_BYTES);
    let biases = biases.chunks_mut(span).chain(std::iter::repeat_with(Default::default));
    let parts = tiles.iter_mut().zip(weights.chunks_mut(span * inputs)).zip(biases);
    share(pool, parts, &mut vec![(); pool.size()], |((tile, weights), biases), ()| {
        tile.read_weights(which == Which::Damaged, weights, biases);
        if frees {
            tile.weights = Vec::new();
        }
    });
}

impl<S: Simd, T: Real> Tile<S, T> {
    fn zeroed(simd: S, values: &mut Vec<Lanes<S, T>>, count: usize) {
        values.clear();
        vectorized!(simd, values.resize(count, Lanes::zero(simd)));
    }

    pub fn clear_weights(&mut self, network: &Network) {
        Self::zeroed(self.simd, &mut self.weights, network.fan_in() * self.width);
    }

    pub fn start_weights(&mut self, simulation: &Simulation, batch: &Batch<T>) {
        let (network, size) = (&simulation.network, simulation.starting_draw());
        self.clear_weights(network);
        self.is_blank = simulation.starts_at_zero();
        if size > 0.0 {
            let noise = Distribution::Noise(NoiseKind::Uniform, size);
            self.draw_into(
                false,
                Key::NETWORK.to(Purpose::StartingWeights),
                batch.keys[0],
                noise,
                network.fan_in(),
            );
        }
        let Some(connectivity) = &simulation.connectivity else { return };
        let lanes = Lanes::<S, T>::LEN;
        for (input, column) in self.weights.chunks_exact_mut(self.width).enumerate() {
            for unit in 0..self.units {
                let weight = column[unit / lanes].lane_mut(unit % lanes);
                *weight =
                    T::of(connectivity.start(batch.replicas[0], self.first + unit, input, weight.wide()));
            }
        }
    }

    /// `[input][vector]`: the lanes whose connection passes `test`.
    pub fn links(&self, connectivity: &Connectivity, fan_in: usize, test: fn(Link) -> bool) -> Vec<LaneSet> {
        let (lanes, mut sets) = (Lanes::<S, T>::LEN, vec![0; fan_in * self.width]);
        for (input, column) in sets.chunks_exact_mut(self.width).enumerate() {
            for unit in 0..self.units {
                column[unit / lanes] |=
                    LaneSet::from(test(connectivity.link(self.first + unit, input))) << (unit % lanes);
            }
        }
        sets
    }

    pub fn start_coefficients(&mut self, pairs: usize) {
        Self::zeroed(self.simd, &mut self.coefficients, pairs * self.width);
    }

    pub fn start_perceptrons<const WIDTH: usize>(
        &mut self,
        set: &PatternMatrix<T>,
        pairs: usize,
        fan_in: usize,
    ) {
        let (simd, mut targets) = (self.simd, vec![0; pairs]);
        vectorized!(simd, {
            for (pair, on) in targets.iter_mut().enumerate() {
                let values = self.clean_targets::<WIDTH>(set, pair);
                for vector in 0..WIDTH {
                    *on |= Units::from(Lanes::of(simd, 0.5).lanes_below(values.get(vector)))
                        << (vector * Lanes::<S, T>::LEN);
                }
            }
        });
        self.perceptrons = Some(Perceptrons::new(self.units, fan_in, targets));
    }

    /// Takes a draw for each weight in the first `columns` columns, from its output unit's stream.
    fn draw_into(
        &mut self,
        damaged: bool,
        streams: Key,
        replica: Key,
        distribution: Distribution,
        columns: usize,
    ) {
        let (simd, mut streams) = (self.simd, self.streams(streams, replica));
        let values = if damaged { &mut self.damaged } else { &mut self.weights };
        vectorized!(
            simd,
            draw_rows(
                simd,
                &mut streams,
                distribution,
                columns,
                ChangedGrid::new(values, self.width, distribution)
            )
        );
    }

    /// Makes the copy that `test` uses. `lost` says which input units it has removed.
    pub fn damage(&mut self, Test { key, damage, .. }: &Test, replica: Key, lost: &[bool], unit: f64) {
        self.damaged.clone_from(&self.weights);
        for (purpose, distribution) in damage.draws(unit) {
            self.draw_into(true, key.to(purpose), replica, distribution, lost.len());
        }
        for (column, _) in self.damaged.chunks_exact_mut(self.width).zip(lost).filter(|&(_, &lost)| lost) {
            column.fill(Lanes::zero(self.simd));
        }
        let simd = self.simd;
        vectorized!(
            simd,
            for (weight, &present) in self.damaged.iter_mut().zip(&self.present) {
                *weight = weight.in_lanes(present, Lanes::zero(simd));
            }
        );
    }

    /// Adds to the weights the `inputs` of some pairs from `first` on, each times its coefficients.
    pub fn add_pairs<const WIDTH: usize>(&mut self, inputs: Rows<T>, first: usize, count: usize) {
        products::update::<S, T, WIDTH>(
            self.simd,
            self.weights.as_chunks_mut().0,
            inputs,
            &self.coefficients.as_chunks().0[first..first + count],
        );
    }

    pub fn scale_weights(&mut self, scale: T) {
        let simd = self.simd;
        vectorized!(
            simd,
            for weight in &mut self.weights {
                *weight = *weight * Lanes::splat(simd, scale);
            }
        );
    }

    /// Whether every one of `values` is smaller than `limit` in size.
    pub fn all_below(&self, values: &[Lanes<S, T>], limit: T) -> bool {
        let (simd, mut lanes) = (self.simd, (1 << Lanes::<S, T>::LEN) - 1);
        vectorized!(
            simd,
            for value in values {
                lanes &= value.abs().lanes_below(Lanes::splat(simd, limit));
            }
        );
        lanes.count_ones() as usize == Lanes::<S, T>::LEN
    }

    /// Fills `rows`, which is `[unit][input]`, and `biases`, which is `[unit]` or empty.
    fn read_weights(&self, damaged: bool, rows: &mut [T], biases: &mut [T]) {
        let (simd, inputs) = (self.simd, rows.len() / self.units);
        let values = if damaged { &self.damaged } else { &self.weights };
        vectorized!(simd, {
            let lanes = Lanes::<S, T>::LEN;
            for (vector, rows) in rows.chunks_mut(lanes * inputs).enumerate() {
                for first in (0..inputs).step_by(lanes) {
                    let mut square = [Lanes::zero(simd); MAX_LANES];
                    for input in 0..lanes {
                        square[input] = values[(first + input).min(inputs - 1) * self.width + vector];
                    }
                    for (row, weights) in rows.chunks_exact_mut(inputs).zip(Lanes::transposed(square)) {
                        weights.recordable().store_up_to(&mut row[first..]);
                    }
                }
            }
            for (biases, values) in biases.chunks_mut(lanes).zip(&values[inputs * self.width..]) {
                values.recordable().store_up_to(biases);
            }
        });
    }
}
