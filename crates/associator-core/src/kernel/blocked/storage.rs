//! A tile's weights between trials: starting them, harming them, rebuilding them and reading them out.

use super::perceptron::{Perceptrons, Units};
use super::products::{self, Rows};
use super::tile::Tile;
use crate::control::{ThreadPool, share};
use crate::kernel::Which;
use crate::kernel::damage::{LaneDamage, add_noise, constrain};
use crate::model::{Connectivity, Damage, Mask, Network, NoiseKind, Pass, Simulation};
use crate::patterns::PatternMatrix;
use crate::random::{Distribution, Key, LaneDistribution, LaneStreams, Purpose};
use crate::simd::{LaneSet, Lanes, MAX_LANES, Real, Simd, vectorized};
use crate::trials::Batch;

/// From this size on, a net's tiles give up their memory as their last weights are read.
const LEAST_FREED_BYTES: usize = 16 << 20;

/// The tiles of a net with this many `outputs`, each at most `width` vectors wide.
pub(super) fn tiles<S: Simd, T: Real>(simd: S, outputs: usize, width: usize) -> Vec<Tile<S, T>> {
    let span = width * Lanes::<S, T>::LEN;
    (0..outputs).step_by(span).map(|first| Tile::new(simd, first, span.min(outputs - first))).collect()
}

/// Damage to one replica's net.
#[derive(Clone, Copy)]
pub(super) struct Harm<'a> {
    pub network: &'a Network,
    pub mask: Option<Mask<'a>>,
    pub damage: Damage,
    /// The place of its draws.
    pub place: Key,
    pub replica: Key,
    /// What a stored weight of 1 is worth.
    pub worth: f64,
    /// Whether it is done to the net itself, and not to a test's copy.
    pub is_lasting: bool,
}

impl<'a> Harm<'a> {
    /// The damage of a phase or a test, to stored weights of this `worth` apart from `weight_scale`.
    pub fn of(simulation: &'a Simulation, pass: Pass, replica: Key, worth: f64) -> Self {
        let (place, &damage, _) = simulation.pass(pass);
        let (network, mask, is_lasting) =
            (&simulation.network, simulation.mask(), matches!(pass, Pass::Phase(_)));
        Self { network, mask, damage, place, replica, worth: worth * simulation.weight_scale, is_lasting }
    }

    pub fn apply<S: Simd, T: Real>(&self, pool: &dyn ThreadPool, tiles: &mut [Tile<S, T>]) {
        let simd = tiles[0].simd;
        // Every lane takes the one stream that decides which inputs survive.
        let replicas = [self.replica; MAX_LANES];
        let stream = vectorized!(
            simd,
            LaneStreams::across_replicas(simd, self.place.to(Purpose::InputLesions), &replicas, 0)
        );
        let damage = LaneDamage::new(simd, &[(self.damage, self.worth)], self.network.inputs, stream);
        share(pool, tiles.iter_mut(), &mut vec![(); pool.size()], |tile, ()| tile.damage(self, &damage));
    }
}

/// The weights and biases that were read out, at their true `worth`. Rounding must not take them out of `range`.
pub(super) fn rescale<T: Real>((weights, biases): (&mut [T], &mut [T]), worth: f64, range: Option<[f64; 2]>) {
    if worth != 1.0 {
        let [low, high] = range.unwrap_or([f64::NEG_INFINITY, f64::INFINITY]).map(T::of);
        weights
            .iter_mut()
            .for_each(|weight| *weight = num_traits::clamp(*weight * T::of(worth), low, high).recordable());
        biases.iter_mut().for_each(|bias| *bias = (*bias * T::of(worth)).recordable());
    }
}

/// Fills the weights, `[output][input]`, and the biases, which may be empty. They begin with the output numbered `first`.
pub(super) fn read_out<S: Simd, T: Real>(
    pool: &dyn ThreadPool,
    tiles: &mut [Tile<S, T>],
    (first, inputs): (usize, usize),
    which: Which,
    (weights, biases): (&mut [T], &mut [T]),
) {
    let (span, frees) = (tiles[0].units, which == Which::Last && size_of_val(weights) >= LEAST_FREED_BYTES);
    let biases = biases.chunks_mut(span).chain(std::iter::repeat_with(Default::default));
    let parts = tiles[first / span..].iter_mut().zip(weights.chunks_mut(span * inputs)).zip(biases);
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

    /// Gives the tile the starting weights and connections of the batch's replica.
    pub fn start(&mut self, simulation: &Simulation, batch: &Batch<T>) {
        if simulation.phases.iter().any(|phase| phase.damage.has_lesions()) {
            self.links = Default::default();
        }
        self.start_weights(
            &simulation.network,
            simulation.connectivity.as_deref(),
            batch.replicas[0],
            batch.keys[0],
        );
        if !simulation.network.allows_zero() {
            // Absent connections have just been clipped into the range with the others.
            self.list_links(simulation.mask());
            self.constrain(&simulation.network);
        }
        self.is_blank = simulation.starts_at_zero();
    }

    /// Draws the starting weights of the `replica` that has this `key`, or takes those that are `given`.
    pub fn start_weights(&mut self, network: &Network, given: Option<&Connectivity>, replica: u64, key: Key) {
        let (simd, size) = (self.simd, Connectivity::starting_draw(network, given));
        self.clear_weights(network);
        if size > 0.0 {
            let noise = LaneDistribution::same(simd, Distribution::Noise(NoiseKind::Uniform, size));
            let mut streams = self.streams(Key::NETWORK.to(Purpose::StartingWeights), key);
            add_noise(simd, &mut streams, noise, network.fan_in(), &mut self.weights);
        }
        if let Some(given) = given {
            self.replace_weights(|output, input, draw| given.start(replica, output, input, draw));
        }
        self.constrain(network);
    }

    /// The weight from `input` to `output` among `tiles`.
    pub fn weight_among(tiles: &[Self], output: usize, input: usize) -> T {
        let (tile, lanes) = (&tiles[output / tiles[0].units], Lanes::<S, T>::LEN);
        tile.weights[input * tile.width + (output - tile.first) / lanes].lane(output % lanes)
    }

    /// Gives each weight the value `weight(output, input, old weight)`.
    pub fn replace_weights(&mut self, weight: impl Fn(usize, usize, f64) -> f64) {
        let lanes = Lanes::<S, T>::LEN;
        self.is_blank = false;
        for (input, column) in self.weights.chunks_exact_mut(self.width).enumerate() {
            for unit in 0..self.units {
                let own = column[unit / lanes].lane_mut(unit % lanes);
                *own = T::of(weight(self.first + unit, input, own.wide()));
            }
        }
    }

    /// The net's range, for stored weights of this `worth`.
    fn range(&self, network: &Network, worth: f64) -> Option<[Lanes<S, T>; 2]> {
        network.weight_range.map(|range| range.map(|bound| Lanes::of(self.simd, bound / worth)))
    }

    /// Brings the weights into the net's range, and sets absent connections to 0.
    pub fn constrain(&mut self, network: &Network) {
        let range = self.range(network, 1.0);
        constrain(self.simd, &mut self.weights, network.inputs * self.width, range, &self.links.present);
        if !network.self_connections {
            self.clear_diagonal();
        }
    }

    /// Sets each unit's weight from the input of its own number to 0.
    #[inline(always)]
    pub fn clear_diagonal(&mut self) {
        let lanes = Lanes::<S, T>::LEN;
        for unit in 0..self.units {
            *self.weights[(self.first + unit) * self.width + unit / lanes].lane_mut(unit % lanes) = T::zero();
        }
    }

    /// Lists the connections of `mask`, unless the tile's are listed already.
    pub fn list_links(&mut self, mask: Option<Mask>) {
        let Some(mask) = mask.filter(|_| self.links.learns.is_empty()) else { return };
        let (lanes, fan_in) = (Lanes::<S, T>::LEN, self.weights.len() / self.width);
        self.links.list(self.weights.len());
        for unit in 0..self.units {
            let output = self.first + unit;
            let inputs = if mask.given().is_some() { 0..fan_in } else { output..output + 1 };
            for input in inputs {
                let link = mask.link(output, input);
                self.links.set(input * self.width + unit / lanes, 1 << (unit % lanes), link);
            }
        }
    }

    /// Its units' streams among those that `streams` names.
    fn streams(&self, streams: Key, replica: Key) -> Vec<LaneStreams<S>> {
        LaneStreams::for_units(self.simd, streams, replica, self.first..self.first + self.units)
    }

    pub fn start_coefficients(&mut self, pairs: usize) {
        Self::zeroed(self.simd, &mut self.coefficients, pairs * self.width);
    }

    pub fn start_perceptrons<const WIDTH: usize>(&mut self, set: &PatternMatrix<T>, pairs: usize) {
        let (simd, mut targets) = (self.simd, vec![0; pairs]);
        vectorized!(simd, {
            for (pair, on) in targets.iter_mut().enumerate() {
                let values = self.masked(self.own_values::<WIDTH>(set.targets_onward(pair)));
                for vector in 0..WIDTH {
                    *on |= Units::from(Lanes::of(simd, 0.5).lanes_below(values.get(vector)))
                        << (vector * Lanes::<S, T>::LEN);
                }
            }
        });
        self.perceptrons = Some(Perceptrons::new(self.units, set.fan_in(), targets));
    }

    /// Harms the weights for good, or else makes the damaged copy that a test uses.
    fn damage(&mut self, harm: &Harm, damage: &LaneDamage<S, T>) {
        let Harm { network, mask, place, replica, is_lasting, .. } = *harm;
        let (simd, units) = (self.simd, self.first..self.first + self.units);
        let streams = |purpose| LaneStreams::for_units(simd, place.to(purpose), replica, units.clone());
        self.list_links(mask);
        if is_lasting {
            if harm.damage.has_lesions() {
                self.links.list(self.weights.len());
            }
            damage.apply(&mut self.weights, &mut self.links.present, self.width, streams);
            self.links.settle();
            self.is_blank = false;
            self.constrain(network);
        } else {
            self.damaged.clone_from(&self.weights);
            self.surviving.clone_from(&self.links.present);
            if harm.damage.has_lesions() {
                self.surviving.resize(self.weights.len(), LaneSet::MAX);
            }
            damage.apply(&mut self.damaged, &mut self.surviving, self.width, streams);
            let range = self.range(network, harm.worth);
            constrain(simd, &mut self.damaged, network.inputs * self.width, range, &self.surviving);
        }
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

    /// Multiplies the weights by `scale`.
    pub fn scale_weights(&mut self, scale: T) {
        let simd = self.simd;
        vectorized!(
            simd,
            for weight in &mut self.weights {
                *weight = *weight * Lanes::splat(simd, scale);
            }
        );
    }

    /// Multiplies every form in which the weights are kept by `scale`.
    pub fn scale_stored(&mut self, scale: T) {
        self.scale_weights(scale);
        let simd = self.simd;
        vectorized!(simd, {
            for coefficient in &mut self.coefficients {
                *coefficient = *coefficient * Lanes::splat(simd, scale);
            }
            for weight in self.narrow.iter_mut() {
                *weight *= scale;
            }
        });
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
