//! The kernels for larger nets: one replica, with output units in lanes, a block of trials at a time.
//!
//! For a block with inputs `X`, one matrix product gives every net input under the weights as they stand.
//! The trials are then taken in order, and each net input gains `step_j * (x_j . x)` for every earlier trial
//! `j` of the block. A second product adds the steps to the weights. This is the online rule exactly, for every
//! activation and with noise. Blocks are counted from the start of each epoch.
//!
//! *Pattern space* keeps, in place of the weights, each training pair's summed steps: its *coefficient*. The
//! inputs of the first product are then rows of the Gram matrix, and the second product falls away. Weights are
//! rebuilt only when something asks for them.

mod block;
mod gram;
mod inputs;
mod measures;
mod narrow;
mod perceptron;
mod products;
mod sizes;
pub(super) mod sparse;
mod storage;
mod sums;
mod tile;

use block::{NetSource, TrialBlock};
use gram::Gram;
use inputs::Inputs;
use measures::Measures;
use sizes::{LONG_BLOCK, block_trials, longest_pass};
pub(super) use sizes::{buffer_bytes, can_share};
use tile::{Scratch, Tile, at_width};

use super::measures::Scoring;
use super::{HeldWeights, Kernel, Training, Which, cost, structure};
use crate::control::{Cancelled, Progress};
use crate::control::{ThreadPool, share};
use crate::model::Link;
use crate::model::{Measure, Needs};
use crate::model::{Order, Phase, Presentation, Rounding, Rule, Simulation};
use crate::random::{Key, LaneStreams, Purpose, Stream};
use crate::records::TestRow;
use crate::simd::{LaneSet, Lanes, Real, Simd};
use crate::trials::Batch;
use crate::trials::arrange;

struct PatternSpace<T> {
    gram: Gram<T>,
    has_gram: bool,
    is_perceptron: bool,
}

pub(super) struct Blocked<'a, S: Simd, T: Real> {
    simd: S,
    simulation: &'a Simulation,
    pool: &'a dyn ThreadPool,
    tiles: Vec<Tile<S, T>>,
    scratches: Vec<Scratch<S, T>>,
    inputs: Inputs<T>,
    measures: Measures<'a, S>,
    space: Option<PatternSpace<T>>,
    /// See [`Simulation::weight_scale`].
    unit: f64,
    /// What a coefficient of 1 is worth, in those units. Counting in learning rates keeps whole numbers whole.
    scale: f64,
    block_length: usize,
    is_narrow: bool,
    /// Whether the tiles' weights are up to date with their coefficients, or with a narrow net's rows.
    has_weights: bool,
    /// Whether nothing has been learned since the start.
    is_fresh: bool,
    phase: usize,
    order: Stream,
    input_noise: Vec<LaneStreams<S>>,
    /// The pair of each trial of this epoch or test.
    pairs: Vec<u32>,
    /// Where the weights came from and go back to, if they outlive the kernel.
    home: Option<&'a mut HeldWeights>,
}

impl<'a, S: Simd, T: Real> Blocked<'a, S, T> {
    pub fn new(
        simd: S,
        simulation: &'a Simulation,
        measures: &'a [Measure],
        pattern_space: bool,
        pool: &'a dyn ThreadPool,
    ) -> Self {
        let (network, span) = (simulation.network, Tile::<S, T>::WIDEST * Lanes::<S, T>::LEN);
        let mut tiles: Vec<_> = (0..network.outputs)
            .step_by(span)
            .map(|first| Tile::new(simd, first, span.min(network.outputs - first)))
            .collect();
        if let Some(connectivity) = simulation.mask() {
            for tile in &mut tiles {
                tile.learning = tile.links(connectivity, network.fan_in(), |link| link == Link::Learns);
                tile.present = tile.links(connectivity, network.fan_in(), |link| link != Link::Absent);
            }
        }

        let (block_length, pairs) = (
            block_trials(simulation, pattern_space),
            if pattern_space { structure::training_set(simulation).count() } else { 0 },
        );
        let (longest, is_narrow) = (longest_pass(simulation), !pattern_space && cost::is_narrow(simulation));
        let (is_perceptron, unit) =
            (pattern_space && structure::is_perceptron(simulation), simulation.weight_scale);
        Self {
            scratches: (0..pool.size().min(tiles.len()))
                .map(|_| {
                    Scratch::new(
                        simd,
                        block_length.max(LONG_BLOCK).min(longest.next_multiple_of(narrow::TRIALS)),
                        tiles[0].width,
                    )
                })
                .collect(),
            inputs: Inputs::new(
                network,
                LONG_BLOCK.min(longest),
                if is_perceptron || is_narrow { 0 } else { block_length },
                pairs,
            ),
            measures: Measures::new(simd, measures, network.outputs),
            space: pattern_space.then(|| PatternSpace {
                gram: Gram::new(pairs, structure::gram_coding(simulation)),
                has_gram: false,
                is_perceptron,
            }),
            scale: structure::common_lrate(simulation)
                .filter(|_| pattern_space)
                .map_or(1.0, |lrate| lrate / unit),
            unit,
            is_fresh: true,
            has_weights: true,
            phase: 0,
            order: Stream::new(Key::NETWORK, Key::NETWORK, 0),
            input_noise: Vec::new(),
            pairs: Vec::new(),
            home: None,
            simd,
            simulation,
            pool,
            tiles,
            block_length,
            is_narrow,
        }
    }

    /// Goes on from the weights in `home`, if it has any, and leaves its own there.
    pub fn living_in(mut self, home: &'a mut HeldWeights) -> Self {
        self.home = Some(home);
        self.exchange_with_home();
        self
    }

    fn exchange_with_home(&mut self) {
        let Some(HeldWeights(held)) = &mut self.home else { return };
        let held = held.get_or_insert_with(|| Box::new(vec![Vec::<Lanes<S, T>>::new(); self.tiles.len()]));
        let held: &mut Vec<_> = held.downcast_mut().expect("a net keeps its precision and instruction set");
        self.tiles.iter_mut().zip(held).for_each(|(tile, held)| std::mem::swap(&mut tile.weights, held));
    }

    fn each_tile(&mut self, work: impl Fn(&mut Tile<S, T>) + Sync) {
        share(self.pool, self.tiles.iter_mut(), &mut self.scratches, |tile, _| work(tile));
    }

    fn exchange_narrow(&mut self, back: bool) {
        if self.is_narrow {
            self.tiles.iter_mut().for_each(|tile| tile.exchange_narrow(self.inputs.stride(), back));
            self.has_weights = true;
        }
    }

    /// Seeds the tiles' streams, and returns those of the inputs.
    fn reseed(
        &mut self,
        is_test: bool,
        presentation: &Presentation,
        place: Key,
        replica: Key,
    ) -> Vec<LaneStreams<S>> {
        self.tiles.iter_mut().for_each(|tile| tile.reseed(is_test, presentation, place, replica));
        let units = if presentation.noise.input > 0.0 { self.simulation.network.inputs } else { 0 };
        LaneStreams::for_units(self.simd, place.to(Purpose::InputNoise), replica, 0..units)
    }

    fn need_gram(&mut self, batch: &Batch<T>, progress: &mut Progress) -> Result<(), Cancelled> {
        if let Some(space) = self.space.as_mut().filter(|space| !space.has_gram) {
            let (set, pairs) = (
                &batch.sets[self.simulation.phases[0].presentation.set],
                structure::training_set(self.simulation).count(),
            );
            space.gram.compute(self.simd, set, pairs, self.pool, progress)?;
            space.has_gram = true;
        }
        Ok(())
    }

    /// Rebuilds the weights, if they are out of date.
    fn need_weights(&mut self, batch: &Batch<T>, progress: &mut Progress) -> Result<(), Cancelled> {
        if self.has_weights {
            return Ok(());
        }
        if self.space.is_none() {
            self.exchange_narrow(true);
            return Ok(());
        }
        let (network, presentation, scale) =
            (self.simulation.network, &self.simulation.phases[0].presentation, T::of(self.scale));
        let pairs: Vec<u32> =
            (0..if self.is_fresh { 0 } else { self.simulation.set(presentation).count() as u32 }).collect();
        self.each_tile(|tile| tile.clear_weights(&network));
        for pairs in pairs.chunks(LONG_BLOCK / 4) {
            self.inputs.fetch(self.simd, &batch.sets[presentation.set], pairs, &mut [], presentation.noise);
            let rows = self.inputs.rows();
            share(self.pool, self.tiles.iter_mut(), &mut self.scratches, |tile, _| {
                at_width!(tile.add_pairs(rows, pairs[0] as usize, pairs.len()))
            });
            progress.check()?;
        }
        self.each_tile(|tile| tile.scale_weights(scale));
        self.has_weights = true;
        Ok(())
    }

    fn train_epoch(
        &mut self,
        scoring: &Scoring<T>,
        measured: bool,
        learns: bool,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (simd, phase) = (self.simd, &self.simulation.phases[self.phase]);
        let (presentation, answers) = (&phase.presentation, measured || phase.needs_outputs());
        if answers {
            self.need_gram(batch, progress)?;
        }
        let (set, needs) =
            (&batch.sets[presentation.set], if measured { self.measures.needs } else { Needs::default() });
        // Without outputs, the length of a block changes no rounding.
        let most = if answers || self.simulation.mask().is_some() {
            self.block_length
        } else {
            self.block_length.max(LONG_BLOCK / 4)
        };
        let (blocks, unit) =
            (self.pairs.len().div_ceil(most), if self.is_narrow { narrow::TRIALS } else { 2 });
        for pairs in self.pairs.chunks(self.pairs.len().div_ceil(blocks).next_multiple_of(unit).min(most)) {
            let (source, inputs) = match &self.space {
                None => {
                    self.inputs.fetch(simd, set, pairs, &mut self.input_noise, presentation.noise);
                    if answers && learns && !self.is_narrow {
                        self.inputs.find_overlaps(simd, pairs.len(), self.pool);
                    }
                    (
                        if self.is_narrow {
                            NetSource::Narrow
                        } else {
                            NetSource::Weights { damaged: false }
                        },
                        self.inputs.rows(),
                    )
                }
                Some(PatternSpace { gram, is_perceptron: true, .. }) => (
                    NetSource::Perceptrons { gram: gram.integer().expect("its Gram matrix is whole").0 },
                    self.inputs.rows(),
                ),
                Some(PatternSpace { gram, .. }) => {
                    if answers {
                        self.inputs.fetch_gram_rows(simd, gram, pairs, false, learns);
                    }
                    (NetSource::Coefficients, self.inputs.gram_rows())
                }
            };
            let block = TrialBlock {
                overlaps: self.inputs.overlaps(),
                learning: learns.then_some((phase.rule, phase.lrate / self.unit / self.scale)),
                scale: T::of(self.scale),
                is_test: false,
                integer_inputs: None,
                keep_sums: needs.outputs(),
                keep_outputs: false,
                pairs,
                set,
                source,
                inputs,
                presentation,
                scoring,
                answers,
                needs,
            };
            share(self.pool, self.tiles.iter_mut(), &mut self.scratches, |tile, scratch| {
                at_width!(tile.take(&block, scratch))
            });
            self.measures.add(&block, &self.tiles, None);
            progress.advance(pairs.len())?;
        }
        for perceptrons in self.tiles.iter_mut().filter_map(|tile| tile.perceptrons.as_mut()) {
            perceptrons.end_epoch(phase.order != Order::Sampled);
        }
        Ok(())
    }
}

impl<S: Simd, T: Real> Drop for Blocked<'_, S, T> {
    fn drop(&mut self) {
        if self.home.is_some() && !self.has_weights {
            self.exchange_narrow(true);
        }
        self.exchange_with_home();
    }
}

impl<S: Simd, T: Real> Kernel<T> for Blocked<'_, S, T> {
    fn start(&mut self, batch: &Batch<T>) {
        let (network, set) = (self.simulation.network, structure::training_set(self.simulation));
        self.phase = 0;
        self.is_fresh = self.home.is_none() || self.tiles[0].weights.is_empty();
        if !self.is_fresh {
            return self.exchange_narrow(false);
        }
        let Some(space) = &mut self.space else {
            let simulation = self.simulation;
            self.each_tile(|tile| tile.start_weights(simulation, batch));
            return self.exchange_narrow(false);
        };
        space.has_gram &= set.is_shared();
        self.has_weights = false;
        let (is_perceptron, drawn) =
            (space.is_perceptron, &batch.sets[self.simulation.phases[0].presentation.set]);
        self.each_tile(|tile| {
            tile.start_coefficients(set.count());
            if is_perceptron {
                at_width!(tile.start_perceptrons(drawn, set.count(), network.fan_in()));
            }
        });
    }

    fn begin_phase(&mut self, phase: usize, batch: &Batch<T>) {
        self.phase = phase;
        let Phase { key, presentation, .. } = &self.simulation.phases[phase];
        self.order = Stream::new(key.to(Purpose::Order), batch.keys[0], 0);
        self.input_noise = self.reseed(false, presentation, *key, batch.keys[0]);
    }

    fn train(
        &mut self,
        training: Training<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let phase = &self.simulation.phases[self.phase];
        let set = self.simulation.set(&phase.presentation);
        let (scoring, measured) = (
            Scoring::new(self.simulation, &phase.presentation, set.trials(), training.rounding),
            !training.measures.is_empty(),
        );
        let mut rows = training.measures.chunks_exact_mut(self.measures.list.len().max(1));
        self.is_fresh = false;
        self.has_weights = false;
        for _ in 0..training.epochs {
            arrange(&mut self.order, phase.order, set, &mut self.pairs);
            self.train_epoch(&scoring, measured, training.stopping.learning != 0, batch, progress)?;
            let tss = self.measures.finish(&scoring.counts, &mut self.tiles, rows.next().unwrap_or_default());
            if training.stopping.end_epoch(
                (tss < phase.ecrit).into(),
                (T::of(tss).is_finite() || phase.rule == Rule::Hebb).into(),
            ) {
                break;
            }
        }
        Ok(())
    }

    fn test(
        &mut self,
        test: usize,
        epoch: u64,
        rounding: Rounding,
        mut row: TestRow<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (simd, test, replica) = (self.simd, self.simulation.test_in(test, self.phase), batch.keys[0]);
        let (presentation, damaged, trained) =
            (&test.presentation, test.damage.is_any(), &self.simulation.phases[0].presentation);
        let is_recall = self.space.is_some() && structure::is_recall(self.simulation, test);
        if is_recall {
            self.need_gram(batch, progress)?
        } else if damaged || !self.is_narrow {
            self.need_weights(batch, progress)?
        }
        if damaged {
            let mut stream = Stream::new(test.key.to(Purpose::InputLesions), replica, 0);
            let lost: Vec<bool> = (0..self.simulation.network.inputs)
                .map(|_| stream.uniform() < test.damage.lesion_inputs)
                .collect();
            let unit = self.unit;
            self.each_tile(|tile| tile.damage(test, replica, &lost, unit));
        }
        let mut input_noise = self.reseed(true, presentation, test.key.and(epoch), replica);
        let (set, needs, count) =
            (&batch.sets[presentation.set], self.measures.needs, self.simulation.set(presentation).count());
        let scoring = Scoring::new(self.simulation, presentation, count, rounding);
        let is_integer = structure::may_be_integer(self.simulation, test);
        self.pairs.clear();
        self.pairs.extend(0..count as u32);
        for pairs in self.pairs.chunks(LONG_BLOCK) {
            let mut heaviest_row = None;
            let (source, inputs, scale) = match self.space.as_ref().filter(|_| is_recall) {
                None => {
                    self.inputs.fetch(simd, set, pairs, &mut input_noise, presentation.noise);
                    if is_integer {
                        self.inputs.copy_as_integer(simd, pairs.len());
                        heaviest_row = Some(self.simulation.network.fan_in() as f64);
                    }
                    let source = if self.is_narrow && !damaged {
                        NetSource::Narrow
                    } else {
                        NetSource::Weights { damaged }
                    };
                    (source, self.inputs.rows(), 1.0)
                }
                // The perceptrons count in errors, and a sign unit's is 2.
                Some(PatternSpace { is_perceptron: true, .. }) => (
                    NetSource::PerceptronNets,
                    self.inputs.rows(),
                    self.scale * (1.0 - trained.activation.range().0),
                ),
                Some(PatternSpace { gram, .. }) => {
                    self.inputs.fetch_gram_rows(simd, gram, pairs, true, false);
                    heaviest_row = gram.integer().map(|(_, heaviest_row)| heaviest_row);
                    (NetSource::Coefficients, self.inputs.gram_rows(), self.scale)
                }
            };
            let block = TrialBlock {
                overlaps: self.inputs.overlaps(),
                scoring: &scoring,
                integer_inputs: heaviest_row.map(|heaviest| (self.inputs.integer_rows(), heaviest)),
                learning: None,
                scale: T::of(scale),
                is_test: true,
                answers: true,
                keep_sums: needs.outputs() || !row.patterns.is_empty(),
                keep_outputs: !row.outputs.is_empty(),
                pairs,
                set,
                source,
                inputs,
                presentation,
                needs,
            };
            share(self.pool, self.tiles.iter_mut(), &mut self.scratches, |tile, scratch| {
                at_width!(tile.take(&block, scratch))
            });
            self.measures.add(&block, &self.tiles, Some((&mut row, pairs[0] as usize)));
            progress.advance(pairs.len())?;
        }
        self.measures.finish(&scoring.counts, &mut self.tiles, row.measures);
        Ok(())
    }

    fn settle_weights(&mut self, batch: &Batch<T>, progress: &mut Progress) -> Result<(), Cancelled> {
        self.need_weights(batch, progress)
    }

    fn read_weights(&mut self, which: Which, into: (&mut [T], &mut [T])) {
        // Weights that have a home, or that stand for coefficients, are wanted again.
        let which = if which == Which::Last && (self.home.is_some() || self.space.is_some()) {
            Which::Own
        } else {
            which
        };
        storage::read_out(self.pool, &mut self.tiles, self.simulation.network.inputs, which, into);
    }

    fn lanes_with_weights_below(
        &mut self,
        limit: T,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<LaneSet, Cancelled> {
        if self.is_fresh && self.simulation.connectivity.is_none() {
            return Ok((T::of(self.simulation.network.init) < limit).into());
        }
        if self.space.is_some() {
            // Small coefficients settle it, with no need of the weights.
            let set = structure::training_set(self.simulation);
            let bound = T::of(
                limit.min(T::max_value()).wide()
                    / (2.0 * self.scale.max(1.0) * set.count() as f64 * set.largest_value().max(1.0)),
            );
            if self.tiles.iter().all(|tile| tile.all_below(&tile.coefficients, bound)) {
                return Ok(1);
            }
        }
        self.need_weights(batch, progress)?;
        Ok(self.tiles.iter().all(|tile| tile.all_below(&tile.weights, limit)).into())
    }
}
