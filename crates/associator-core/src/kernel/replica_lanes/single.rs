//! A batch of one replica, turned on its side so that the lanes hold its output units.
//!
//! Output units never interact, so the same [`Weights`] and the same sweep serve: each lane is a net with the
//! replica's inputs and a few of its outputs. Every sum keeps the order that it has in a full batch, so the bits
//! are the same.

use super::sweep::{LaneLearning, Stretch};
use super::weights::{Answers, Weights};
use crate::kernel::scoring::Scoring;
use crate::model::{Network, Pass, Simulation};
use crate::patterns::PatternSet;
use crate::random::{AddingGrid, Key, LaneGrid};
use crate::simd::{LaneSet, Lanes, Real, Simd, vectorized};
use crate::trials::replica_lanes::{Trials, chunk_trials};
use crate::trials::{Batch, Draws, TrialOrder};

/// Where a single replica's phase or test has got to.
pub(super) struct SingleTrials<'a, S: Simd, T: Real> {
    /// The set, and its index.
    set: (&'a PatternSet, usize),
    pub order: TrialOrder,
    pub draws: Draws<S, T>,
}

impl<'a, S: Simd, T: Real> SingleTrials<'a, S, T> {
    /// The trials of the batch's one replica, with the draws of `place`. `simulation` has its structure.
    pub fn new(simd: S, simulation: &'a Simulation, pass: Pass, place: Key, batch: &Batch<T>) -> Self {
        let (Network { inputs, outputs, .. }, set) = (simulation.network, simulation.pass(pass).2.set);
        let mut draws = Draws::none(simd);
        draws.restart_across_units(batch.conditions[0], pass, place, batch.keys[0], [0..inputs, 0..outputs]);
        Self {
            set: (&simulation.sets[set], set),
            order: TrialOrder::new(simulation, pass, batch.keys[0]),
            draws,
        }
    }
}

/// What to do with some trials. See [`Stretch`].
#[derive(Clone, Copy)]
pub(super) struct Request<'a, S: Simd, T: Real> {
    pub scoring: &'a Scoring<S, T>,
    pub answers: bool,
    pub learning: Option<&'a LaneLearning<S, T>>,
    pub keep_outputs: bool,
    /// The most epochs to take.
    pub epochs: u64,
}

pub(super) struct SingleReplica<S: Simd, T: Real> {
    simd: S,
    network: Network,
    pub weights: Weights<S, T, T>,
    /// The trials in a chunk. They are those of a full batch, whose totals are summed chunk by chunk.
    capacity: usize,
    /// `[trial]`: where its pair starts in the set.
    starts: Vec<usize>,
    /// The targets of `rows` before any noise, in the same places.
    clean_targets: Vec<Lanes<S, T>>,
    /// `[trial][unit]`, in whole vectors.
    errors: Vec<T>,
    /// `[trial][vector]`: the inputs, and then the targets or their thresholds.
    rows: Vec<Lanes<S, T>>,
    thresholds: Vec<Lanes<S, T>>,
    /// The inputs of `rows` again, for the sweep to load singly.
    inputs: Vec<T>,
    /// What a full batch would give: `[epoch]`, and the targets, clean targets, outputs and net inputs as `[trial][unit]`.
    tss: Vec<Lanes<S, f64>>,
    upright: [Vec<Lanes<S, T>>; 4],
}

impl<S: Simd, T: Real> SingleReplica<S, T> {
    const LANES: usize = Lanes::<S, T>::LEN;

    pub fn new(simd: S, network: Network) -> Self {
        let (fan_in, vectors) = (network.fan_in(), network.outputs.div_ceil(Self::LANES));
        let capacity = chunk_trials((fan_in + network.outputs) * size_of::<Lanes<S, T>>());
        let width = fan_in.div_ceil(Self::LANES) + vectors;
        let buffer = |width: usize| vec![Lanes::zero(simd); capacity * width];
        Self {
            weights: Weights::new(simd, &network, vectors),
            inputs: vec![T::zero(); capacity * width * Self::LANES],
            clean_targets: buffer(width),
            errors: vec![T::zero(); (capacity * vectors + 1) * Self::LANES],
            rows: buffer(width),
            thresholds: buffer(width),
            starts: Vec::new(),
            tss: Vec::new(),
            upright: Default::default(),
            simd,
            network,
            capacity,
        }
    }

    /// Takes the weights and the connections in lane 0 of `batch`.
    pub fn take_weights(&mut self, batch: &mut Weights<S, T>) {
        let (own, has_links) = (&mut self.weights, !batch.links.learns.is_empty());
        batch.settle();
        own.links = Default::default();
        own.links.list(if has_links { own.values.len() } else { 0 });
        vectorized!(self.simd, {
            own.clear();
            batch.for_each_place(
                #[inline(always)]
                |output, input, from| {
                    let (to, lane) = (own.place(output / Self::LANES, input), output % Self::LANES);
                    *own.values[to].lane_mut(lane) = batch.values[from].lane(0);
                    if has_links && batch.links.learns[from] & 1 == 0 {
                        own.links.learns[to] &= !((1 as LaneSet) << lane);
                    }
                },
            );
        });
    }

    /// Puts its own weights in every lane of `batch`.
    pub fn give_weights(&mut self, batch: &mut Weights<S, T>) {
        let (simd, outputs, own) = (self.simd, self.network.outputs, &mut self.weights);
        own.settle();
        vectorized!(
            simd,
            own.for_each_place(
                #[inline(always)]
                |vector, input, from| {
                    for (lane, output) in (vector * Self::LANES..outputs).take(Self::LANES).enumerate() {
                        let to = batch.place(output, input);
                        batch.values[to] = Lanes::splat(simd, own.values[from].lane(lane));
                    }
                }
            )
        );
    }

    /// Runs the next chunk. Returns its trials, how many epochs of them there are, and the answers.
    #[inline(never)]
    pub fn run(
        &mut self,
        source: &mut SingleTrials<S, T>,
        request: Request<S, T>,
        batch: &Batch<T>,
    ) -> (Trials<'_, S, T>, usize, Answers<'_, S, T>) {
        let Self { simd, network, capacity, .. } = *self;
        let (epoch, units) = (source.order.interval_length(), network.outputs);
        let count = capacity.min(source.order.left());
        let repeats = if count == epoch { (capacity / epoch).min(request.epochs as usize) } else { 1 };
        vectorized!(simd, {
            self.prepare(source, count, repeats, batch);
            let (vectors, first_target) =
                (units.div_ceil(Self::LANES), network.fan_in().div_ceil(Self::LANES));
            let (rows, width) = (&self.rows[..], first_target + vectors);
            let trials = Trials {
                count,
                width,
                stride: count * width,
                inputs: &self.inputs[..],
                targets: rows,
                clean_targets: &self.clean_targets,
                thresholds: &self.thresholds,
            };
            let Request { scoring, answers, learning, .. } = request;
            let stretch = Stretch { trials, scoring, answers, learning, keep_outputs: answers };
            let together = if self.weights.is_general { 1 } else { 2 };
            let Answers { outputs, nets, .. } = self.weights.run(&[stretch], repeats);

            self.tss.clear();
            self.tss.resize(repeats, Lanes::zero(simd));
            let answered = if answers { repeats * count } else { 0 };
            let places = &mut self.errors[..];
            for vector in 0..vectors {
                let present = (1 << Self::LANES.min(units - vector * Self::LANES)) - 1;
                for trial in 0..answered {
                    let errors =
                        rows[trial * width + first_target + vector] - outputs[trial * vectors + vector];
                    errors
                        .in_lanes(present, Lanes::zero(simd))
                        .store(&mut places[(trial * vectors + vector) * Self::LANES..][..Self::LANES]);
                }
            }
            square_tiles(simd, &mut self.errors, answered * vectors);
            for repeat in 0..if answered > 0 { repeats } else { 0 } {
                let stride = vectors * Self::LANES;
                let squares = &self.errors[repeat * count * stride..][..count * stride];
                self.tss[repeat] =
                    Lanes::splat(simd, sum_tiles(squares, stride, units, Weights::<S, T>::TILE, together));
            }
            if request.keep_outputs {
                let sources = [
                    (&rows[first_target..], width),
                    (&self.clean_targets[first_target..], width),
                    (outputs, vectors),
                    (nets, vectors),
                ];
                let wanted = 3 + usize::from(scoring.response.is_curved());
                for (upright, from) in self.upright.iter_mut().zip(sources).take(wanted) {
                    upright.resize(capacity * units, Lanes::zero(simd));
                    spread(from, (upright, units), answered, units);
                }
            }
        });
        let [targets, clean_targets, outputs, nets] = &self.upright;
        let trials = Trials {
            count,
            width: units,
            stride: count * units,
            inputs: &[],
            targets,
            clean_targets,
            thresholds: &[],
        };
        (trials, repeats, Answers { tss: &self.tss, outputs, nets, units })
    }

    #[inline(always)]
    fn prepare(&mut self, source: &mut SingleTrials<S, T>, count: usize, repeats: usize, batch: &Batch<T>) {
        let (simd, network, trials) = (self.simd, self.network, repeats * count);
        let (fan_in, set) = (network.fan_in(), &batch.sets[source.set.1]);
        let (input_vectors, vectors) = (fan_in.div_ceil(Self::LANES), network.outputs.div_ceil(Self::LANES));
        let width = input_vectors + vectors;
        self.starts.clear();
        for _ in 0..repeats {
            self.starts
                .extend(source.order.take(source.set.0, count).iter().map(|&pair| pair as usize * set.width));
        }
        let (starts, values) = (&self.starts[..], &set.values[..]);
        let (rows, clean) = (&mut self.rows[..], &mut self.clean_targets[..]);
        for vector in 0..input_vectors {
            for (trial, start) in starts.iter().enumerate() {
                rows[trial * width + vector] = Lanes::load(simd, &values[start + vector * Self::LANES..]);
            }
        }
        for vector in 0..vectors {
            for (trial, start) in starts.iter().enumerate() {
                let targets = Lanes::load(simd, &values[start + fan_in + vector * Self::LANES..]);
                (
                    rows[trial * width + input_vectors + vector],
                    clean[trial * width + input_vectors + vector],
                ) = (targets, targets);
            }
        }
        let draws = &mut source.draws;
        for (noise, first) in [(&mut draws.input_noise, 0), (&mut draws.target_noise, input_vectors)] {
            noise.draw(simd, trials, AddingGrid { values: &mut rows[first..], stride: width });
        }
        draws.firing.draw(
            simd,
            trials,
            LaneGrid { values: &mut self.thresholds[input_vectors..], stride: width },
        );
        for (vector, inputs) in rows[..trials * width].iter().zip(self.inputs.chunks_mut(Self::LANES)) {
            vector.store(inputs);
        }
        // A bias unit takes no noise.
        for trial in 0..if network.bias { trials } else { 0 } {
            self.inputs[trial * width * Self::LANES + network.inputs] = T::one();
        }
    }
}

/// In each of `trials` rows, gives this many `units` a whole vector in place of a lane. Each side has its stride.
#[inline(always)]
fn spread<S: Simd, T: Real>(
    (from, from_stride): (&[Lanes<S, T>], usize),
    (to, to_stride): (&mut [Lanes<S, T>], usize),
    trials: usize,
    units: usize,
) {
    let lanes = Lanes::<S, T>::LEN;
    // Fours, and then ones, keep the inner loops long.
    macro_rules! in_groups {
        ($size:literal, $firsts:expr) => {
            for first in $firsts {
                for trial in 0..trials {
                    let vector = &from[trial * from_stride + first / lanes];
                    for (unit, place) in to[trial * to_stride + first..][..$size].iter_mut().enumerate() {
                        *place = Lanes::splat(vector.simd(), vector.lane((first + unit) % lanes));
                    }
                }
            }
        };
    }
    in_groups!(4, (0..units / 4).map(|group| 4 * group));
    in_groups!(1, units - units % 4..units);
}

/// Puts each tile's squared error in the place of its first unit's error, in this many `vectors`.
#[inline(always)]
fn square_tiles<S: Simd, T: Real>(simd: S, errors: &mut [T], vectors: usize) {
    let lanes = Lanes::<S, T>::LEN;
    for vector in 0..vectors {
        let (errors, mut squares) = (&mut errors[vector * lanes..][..2 * lanes], Lanes::<S, T>::zero(simd));
        for unit in 0..Weights::<S, T>::TILE {
            let error = Lanes::load(simd, &errors[unit..]);
            squares = error.mul_add(error, squares);
        }
        squares.store(errors);
    }
}

/// Adds those up as a full batch's passes do: the full tiles and then the last one, with this many trials
/// `together`.
#[inline(always)]
fn sum_tiles<T: Real>(squares: &[T], stride: usize, units: usize, tile: usize, together: usize) -> f64 {
    let mut tss = 0.0;
    for tiles in [0..units / tile, units / tile..units.div_ceil(tile)] {
        for pair in squares.chunks(together * stride) {
            let ((first, second), mut pss) = (pair.split_at(stride), T::zero());
            for unit in tiles.clone().map(|index| index * tile) {
                pss = pss + first[unit] + second.get(unit).copied().unwrap_or_else(T::zero);
            }
            tss += pss.wide();
        }
    }
    tss
}
