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
//!
//! The *general* kernel is the same tiles, taking the trials of a block one at a time. The blocked kernel does that
//! too in a phase whose settings allow no more.

mod block;
mod counting;
mod gram;
mod held;
mod inputs;
mod measures;
mod narrow;
mod perceptron;
mod perceptron_tile;
pub(super) mod products;
pub(super) mod readout;
mod recall;
mod scales;
mod singly;
mod sizes;
pub(super) mod sparse;
mod storage;
mod sums;
mod tables;
mod testing;
mod tile;
mod training;

use std::borrow::Cow;
use std::sync::Arc;

use counting::InputBits;
use gram::Gram;
pub(crate) use held::HeldWeights;
use inputs::Inputs;
use measures::Measures;
use scales::TrialScales;
use sizes::{GENERAL_BLOCK, LONG_BLOCK, block_trials, longest_pass};
pub(super) use sizes::{buffer_bytes, can_share};
use storage::Harm;
use tile::{Scratch, Tile, at_width};

use super::general::WeightChange;
use super::{Kernel, KernelKind, Training, Which, cost, shortcuts};
use crate::control::{Archive, Cancelled, Progress, ThreadPool, persist, share};
use crate::model::{Measure, Pass, Rounding, Simulation};
use crate::patterns::PatternMatrix;
use crate::random::Key;
use crate::records::TestRow;
use crate::simd::{LaneSet, Real, Simd};
use crate::trials::{Batch, Draws, TrialOrder};

struct PatternSpace<T> {
    gram: Gram<T>,
    has_gram: bool,
    is_perceptron: bool,
    /// `[pair]`: `x . x`, once a phase has needed it.
    squares: Vec<f64>,
}

pub(super) struct Blocked<'a, S: Simd, T: Real> {
    simd: S,
    simulation: &'a Simulation,
    pool: &'a dyn ThreadPool,
    tiles: Vec<Tile<S, T>>,
    scratches: Vec<Scratch<S, T>>,
    inputs: Inputs<T>,
    /// The same as bits, if learning is counting.
    input_bits: Option<InputBits>,
    measures: Measures<'a, S>,
    space: Option<PatternSpace<T>>,
    /// In pattern space, the pairs of all the training sets, if there are several.
    joined: Option<Arc<PatternMatrix<T>>>,
    /// What a coefficient of 1 is worth, apart from decay. Counting in learning rates keeps integers exact.
    coefficient_scale: f64,
    scales: TrialScales<T>,
    block_length: usize,
    is_narrow: bool,
    /// `[phase]`: how the weights change, if the phase takes the general pass.
    changes: Vec<Option<WeightChange<S, T, T>>>,
    /// Whether the tiles' weights are up to date with their coefficients, or with a narrow net's rows.
    has_weights: bool,
    /// Whether the weights are still the starting ones.
    is_fresh: bool,
    phase: usize,
    order: Option<TrialOrder>,
    /// The input noise of the phase, and that of the test. The tiles make the other draws.
    draws: [Draws<S, T>; 2],
    /// Where the tiles came from and go back to, if they outlive the kernel.
    home: Option<&'a mut Vec<Tile<S, T>>>,
}

impl<'a, S: Simd, T: Real> Blocked<'a, S, T> {
    /// The kernel of this `kind`.
    pub fn new(
        simd: S,
        simulation: &'a Simulation,
        measures: &'a [Measure],
        kind: KernelKind,
        pool: &'a dyn ThreadPool,
    ) -> Self {
        Self::with_home(simd, simulation, measures, kind, pool, None)
    }

    /// The same, going on from the tiles in `home` if it is given any.
    fn with_home(
        simd: S,
        simulation: &'a Simulation,
        measures: &'a [Measure],
        kind: KernelKind,
        pool: &'a dyn ThreadPool,
        mut home: Option<&'a mut Vec<Tile<S, T>>>,
    ) -> Self {
        let network = simulation.network;
        let tiles = match &mut home {
            Some(home) => std::mem::take(*home),
            None => storage::tiles(simd, network.outputs, Tile::<S, T>::WIDEST),
        };
        let in_pattern_space = kind == KernelKind::PatternSpace;
        let block_length = block_trials(simulation, in_pattern_space);
        let pairs = if in_pattern_space { shortcuts::training_pairs(simulation) } else { 0 };
        let longest = longest_pass(simulation);
        let is_narrow = kind == KernelKind::Blocked && cost::is_narrow(simulation);
        let is_perceptron = in_pattern_space && shortcuts::is_perceptron(simulation);
        let input_bits = shortcuts::counted_codings(simulation)
            .filter(|_| !in_pattern_space && !is_narrow && home.is_none())
            .map(InputBits::new);
        let has_long_blocks = input_bits.is_some() || !simulation.tests.is_empty();
        let longest = longest.min(block_length.max(if has_long_blocks { LONG_BLOCK } else { GENERAL_BLOCK }));
        let scratch_trials = longest.next_multiple_of(narrow::TRIALS);
        let change = |phase| {
            let is_general = kind == KernelKind::General || !shortcuts::takes_blocks(simulation, phase);
            is_general.then(|| WeightChange::new(simd, &[simulation], phase, LaneSet::MAX))
        };
        Self {
            scratches: (0..pool.size().min(tiles.len()))
                .map(|_| Scratch::new(simd, scratch_trials, tiles[0].width))
                .collect(),
            inputs: Inputs::new(
                network,
                LONG_BLOCK.min(longest),
                if is_perceptron || is_narrow { 0 } else { block_length },
                pairs,
            ),
            input_bits,
            measures: Measures::new(simd, measures, network.outputs),
            space: in_pattern_space.then(|| PatternSpace {
                gram: Gram::new(pairs, shortcuts::gram_coding(simulation)),
                has_gram: false,
                is_perceptron,
                squares: Vec::new(),
            }),
            coefficient_scale: shortcuts::common_lrate(simulation)
                .filter(|_| in_pattern_space)
                .map_or(1.0, |lrate| lrate / simulation.weight_scale),
            joined: None,
            scales: TrialScales::new(),
            changes: (0..simulation.phases.len()).map(change).collect(),
            is_fresh: true,
            has_weights: true,
            phase: 0,
            order: None,
            draws: [Draws::none(simd), Draws::none(simd)],
            home,
            simd,
            simulation,
            pool,
            tiles,
            block_length,
            is_narrow,
        }
    }

    fn each_tile(&mut self, work: impl Fn(&mut Tile<S, T>) + Sync) {
        share(self.pool, self.tiles.iter_mut(), &mut self.scratches, |tile, _| work(tile));
    }

    /// Copies a narrow net's weights into its rows, or `back` from them.
    fn exchange_narrow(&mut self, back: bool) {
        if self.is_narrow && !(back && self.has_weights) {
            self.tiles.iter_mut().for_each(|tile| tile.exchange_narrow(self.inputs.stride(), back));
            self.has_weights = true;
        }
    }

    /// Some `pairs` of the set numbered `set`, as pattern space numbers them if it is in use.
    fn renumbered<'p>(&self, set: usize, pairs: &'p [u32]) -> Cow<'p, [u32]> {
        if set == 0 || self.space.is_none() {
            return pairs.into();
        }
        let before = shortcuts::pairs_before(self.simulation, set) as u32;
        pairs.iter().map(|pair| before + pair).collect()
    }

    /// Gives the stored values their true worth, after decay.
    fn reset_worth(&mut self) {
        if let Some(worth) = self.scales.reset() {
            self.each_tile(|tile| tile.scale_stored(worth));
            // Weights are always rebuilt from the coefficients, so that no test decides how they are rounded.
            self.has_weights &= self.space.is_none();
        }
    }

    /// Starts the draws of a phase or a test.
    fn restart(&mut self, pass: Pass, place: Key, replica: Key) {
        self.tiles.iter_mut().for_each(|tile| tile.restart(self.simulation, pass, place, replica));
        let draws = &mut self.draws[usize::from(matches!(pass, Pass::Test { .. }))];
        draws.restart_across_units(
            self.simulation,
            pass,
            place,
            replica,
            [0..self.simulation.network.inputs, 0..0],
        );
    }

    fn need_gram(&mut self, batch: &Batch<T>, progress: &mut Progress) -> Result<(), Cancelled> {
        if let Some(space) = self.space.as_mut().filter(|space| !space.has_gram) {
            let set = self.joined.as_deref().unwrap_or(&batch.sets[0]);
            space.gram.compute(
                self.simd,
                set,
                shortcuts::training_pairs(self.simulation),
                self.pool,
                progress,
            )?;
            space.has_gram = true;
        }
        Ok(())
    }

    /// Rebuilds the weights, if they are out of date.
    fn need_weights(&mut self, batch: &Batch<T>, progress: &mut Progress) -> Result<(), Cancelled> {
        if self.has_weights || self.space.is_none() {
            self.exchange_narrow(true);
            return Ok(());
        }
        let network = self.simulation.network;
        let count = if self.is_fresh { 0 } else { shortcuts::training_pairs(self.simulation) as u32 };
        let mut noise = Draws::none(self.simd).input_noise;
        self.each_tile(|tile| tile.clear_weights(&network));
        for pairs in Vec::from_iter(0..count).chunks(GENERAL_BLOCK) {
            self.inputs.fetch(self.simd, self.joined.as_deref().unwrap_or(&batch.sets[0]), pairs, &mut noise);
            let rows = self.inputs.rows();
            share(self.pool, self.tiles.iter_mut(), &mut self.scratches, |tile, _| {
                at_width!(tile.add_pairs(rows, pairs[0] as usize, pairs.len()))
            });
            progress.check()?;
        }
        let scale = T::of(self.coefficient_scale);
        self.each_tile(|tile| tile.scale_weights(scale));
        self.has_weights = true;
        Ok(())
    }
}

impl<S: Simd, T: Real> Drop for Blocked<'_, S, T> {
    fn drop(&mut self) {
        if let Some(home) = self.home.take() {
            self.exchange_narrow(true);
            self.reset_worth();
            *home = std::mem::take(&mut self.tiles);
        }
    }
}

impl<S: Simd, T: Real> Kernel<T> for Blocked<'_, S, T> {
    fn start(&mut self, batch: &Batch<T>) {
        let (simulation, sets) = (self.simulation, self.simulation.trained_sets());
        (self.phase, self.scales.worth, self.is_fresh) = (0, 1.0, self.home.is_none());
        self.measures.clear(&mut self.tiles);
        let Some(space) = &mut self.space else {
            if self.is_fresh {
                self.each_tile(|tile| tile.start(simulation, batch));
            }
            return self.exchange_narrow(false);
        };
        let is_shared = sets.iter().all(|set| set.is_shared());
        space.has_gram &= is_shared;
        if sets.len() > 1 && !(is_shared && self.joined.is_some()) {
            self.joined = Some(PatternMatrix::joined(&batch.sets[..sets.len()]).into());
        }
        space.squares.clear();
        self.has_weights = false;
        let (is_perceptron, joined) = (space.is_perceptron, self.joined.clone());
        let (pairs, count) =
            (joined.as_deref().unwrap_or(&batch.sets[0]), shortcuts::training_pairs(simulation));
        self.each_tile(|tile| {
            tile.start_coefficients(count);
            if is_perceptron {
                at_width!(tile.start_perceptrons(pairs, count));
            }
        });
    }

    fn damage(&mut self, phase: usize, batch: &Batch<T>) {
        self.exchange_narrow(true);
        self.reset_worth();
        Harm::of(self.simulation, Pass::Phase(phase), batch.keys[0], 1.0).apply(self.pool, &mut self.tiles);
        self.is_fresh = false;
        self.exchange_narrow(false);
    }

    fn begin_phase(&mut self, phase: usize, batch: &Batch<T>) {
        let (simulation, pass) = (self.simulation, Pass::Phase(phase));
        self.phase = phase;
        // A phase without epochs must leave the weights as they were when they were last recorded.
        if simulation.phases[phase].epochs > 0 {
            self.reset_worth();
            if self.changes[phase].is_some() {
                self.each_tile(|tile| tile.list_links(simulation.mask()));
            }
        }
        self.tiles.iter_mut().filter_map(|tile| tile.perceptrons.as_mut()).for_each(|own| own.unsettle());
        self.order = Some(TrialOrder::new(simulation, pass, batch.keys[0]));
        self.restart(pass, simulation.phases[phase].key, batch.keys[0]);
    }

    fn train(
        &mut self,
        training: Training<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let mut order = self.order.take().expect("a phase has begun");
        self.train_in(&mut order, training, batch, progress)?;
        self.order = Some(order);
        Ok(())
    }

    fn test(
        &mut self,
        test: usize,
        epoch: u64,
        rounding: &[Rounding],
        row: TestRow<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        self.run_test(test, epoch, rounding, row, batch, progress)
    }

    fn settle_weights(&mut self, batch: &Batch<T>, progress: &mut Progress) -> Result<(), Cancelled> {
        self.need_weights(batch, progress)
    }

    fn write_weights(&mut self, weight: &(dyn Fn(usize, usize, usize) -> f64 + Sync)) {
        self.exchange_narrow(true);
        self.reset_worth();
        self.each_tile(|tile| tile.replace_weights(|output, input, _| weight(0, output, input)));
        self.is_fresh = false;
        self.exchange_narrow(false);
    }

    fn read_weights(&mut self, which: Which, first: usize, (weights, biases): (&mut [T], &mut [T])) {
        // Weights that have a home, or that stand for coefficients, are wanted again.
        let is_needed = self.home.is_some() || self.space.is_some();
        let which = if which == Which::Last && is_needed { Which::Own } else { which };
        storage::read_out(
            self.pool,
            &mut self.tiles,
            (first, self.simulation.network.inputs),
            which,
            (weights, biases),
        );
        storage::rescale((weights, biases), self.scales.worth, None);
    }

    fn read_weight(&mut self, output: usize, input: usize, lanes: &mut [T]) {
        lanes[0] = Tile::weight_among(&self.tiles, output, input);
        storage::rescale((lanes, &mut []), self.scales.worth, None);
    }

    fn lanes_with_weights_below(
        &mut self,
        limit: T,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<LaneSet, Cancelled> {
        let network = &self.simulation.network;
        if self.is_fresh && self.simulation.connectivity.is_none() && network.weight_range.is_none() {
            return Ok((T::of(network.init) < limit).into());
        }
        let limit = limit / T::of(self.scales.worth);
        if self.space.is_some() {
            // Small coefficients settle it, with no need of the weights.
            let sets = self.simulation.trained_sets().iter();
            let sizes: f64 = sets.map(|set| set.count() as f64 * set.largest_value().max(1.0)).sum();
            let most_gain = 2.0 * self.coefficient_scale.max(1.0) * sizes;
            let bound = T::of(limit.min(T::max_value()).wide() / most_gain);
            if self.tiles.iter().all(|tile| tile.all_below(&tile.coefficients, bound)) {
                return Ok(1);
            }
        }
        self.need_weights(batch, progress)?;
        Ok(self.tiles.iter().all(|tile| tile.all_below(&tile.weights, limit)).into())
    }

    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        self.exchange_narrow(true);
        self.tiles.iter_mut().try_for_each(|tile| tile.persist(archive))?;
        if archive.is_loading() {
            self.has_weights = false;
            self.exchange_narrow(false);
        }
        persist!(
            archive,
            self.is_fresh,
            self.scales.worth,
            self.measures.totals,
            *self.order.as_mut_slice(),
            self.draws[0]
        )
    }
}
