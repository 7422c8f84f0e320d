//! The weights of one batch, and the fused pass over them.

use std::ops::Range;

use super::feed::Trials;
use crate::kernel::tally::Sums;
use crate::kernel::units::{self, Response};
use crate::measure::Needs;
use crate::model::{Network, NoiseKind, Rule};
use crate::random::{Distribution, Key, LaneGrid, LaneStreams, Purpose, draw_rows};
use crate::simd::{Lanes, MAX_LANES, Real, Simd, vectorized};

/// What to do on each trial of a run.
pub(super) struct Pass<S: Simd, T: Real> {
    /// `None` to learn without computing outputs.
    pub response: Option<Response<T>>,
    /// The rule and each lane's learning rate, or `None` to answer without learning.
    pub learning: Option<(Rule, Lanes<S, T>)>,
    pub needs: Needs,
    pub keep_outputs: bool,
}

/// What a run of trials leaves behind.
pub(super) struct Answers<S: Simd, T: Real> {
    /// `[trial]`
    pub sums: Vec<Sums<S, T>>,
    /// `[trial][output]`, if [`Pass::keep_outputs`].
    pub outputs: Vec<Lanes<S, T>>,
}

/// A trial's weight change is put off and made inside the next trial's sum, so that each weight is loaded
/// and stored once a trial. The sums are the same, bit for bit, as if it had been made at once.
pub(super) struct Weights<S: Simd, T: Real> {
    simd: S,
    fan_in: usize,
    /// Ranges of output units whose net inputs and steps fit in registers together.
    tiles: Vec<Range<usize>>,
    /// `[tile][input][output in tile]`: column-major within each tile.
    values: Vec<Lanes<S, T>>,
    /// Whether the change `pending_steps * pending_input'` is still to be made.
    pending: bool,
    pending_input: Vec<Lanes<S, T>>,
    pending_steps: Vec<Lanes<S, T>>,
}

impl<S: Simd, T: Real> Weights<S, T> {
    const WIDEST_TILE: usize = Lanes::<S, T>::REGISTERS / 4;

    pub fn new(simd: S, network: &Network) -> Self {
        let (outputs, zero) = (network.outputs, Lanes::zero(simd));
        let count = outputs.div_ceil(Self::WIDEST_TILE);
        Self {
            simd,
            fan_in: network.fan_in(),
            tiles: (0..count).map(|tile| tile * outputs / count..(tile + 1) * outputs / count).collect(),
            values: vec![zero; network.size()],
            pending: false,
            pending_input: vec![zero; network.fan_in()],
            pending_steps: vec![zero; outputs],
        }
    }

    /// Draws every weight uniformly from `[-size, size]`.
    #[inline(always)]
    pub fn reset(&mut self, size: f64, replicas: &[Key; MAX_LANES]) {
        self.pending = false;
        if size == 0.0 {
            return self.values.fill(Lanes::zero(self.simd));
        }
        let key = Key::NETWORK.to(Purpose::StartingWeights);
        let mut streams = Vec::with_capacity(Self::WIDEST_TILE);
        for tile in &self.tiles {
            streams.clear();
            for output in tile.clone() {
                streams.push(LaneStreams::across_replicas(self.simd, key, replicas, output));
            }
            let mut grid =
                LaneGrid { values: &mut self.values[tile.start * self.fan_in..], stride: tile.len() };
            draw_rows(
                self.simd,
                &mut streams,
                Distribution::Noise(NoiseKind::Uniform, size),
                self.fan_in,
                &mut grid,
            );
        }
    }

    /// Calls `visit(output, input, weight)` on every weight, with the last trial's change made.
    #[inline(always)]
    pub fn for_each(&mut self, mut visit: impl FnMut(usize, usize, Lanes<S, T>)) {
        for tile in &self.tiles {
            let columns =
                self.values[tile.start * self.fan_in..tile.end * self.fan_in].chunks_exact_mut(tile.len());
            for (input, column) in columns.enumerate() {
                for (output, weight) in tile.clone().zip(column) {
                    if self.pending {
                        *weight = self.pending_steps[output].mul_add(self.pending_input[input], *weight);
                    }
                    visit(output, input, *weight);
                }
            }
        }
        self.pending = false;
    }

    /// Runs `trials` through the net. Output units never interact, so each tile takes them all in turn.
    #[inline(always)]
    pub fn run(&mut self, pass: &Pass<S, T>, trials: &Trials<S, T>, answers: &mut Answers<S, T>) {
        for index in 0..self.tiles.len() {
            let Range { start, end } = self.tiles[index];
            macro_rules! by_width {
                ($($width:literal)*) => {
                    match end - start {
                        $($width => if const { $width <= Self::WIDEST_TILE } {
                            self.run_tile::<$width>(start, pass, trials, answers)
                        })*
                        _ => unreachable!("no tile is wider than a quarter of the registers"),
                    }
                };
            }
            by_width!(1 2 3 4 5 6 7 8);
        }
        self.pending = pass.learning.is_some();
        if self.pending {
            let last = &trials.inputs[(trials.count - 1) * trials.width..];
            self.pending_input.copy_from_slice(&last[..self.fan_in]);
        }
    }

    #[inline(never)]
    fn run_tile<const WIDTH: usize>(
        &mut self,
        first: usize,
        pass: &Pass<S, T>,
        trials: &Trials<S, T>,
        answers: &mut Answers<S, T>,
    ) {
        let Self { simd, fan_in, .. } = *self;
        let outputs = self.pending_steps.len();
        vectorized!(simd, {
            let Pass { response, learning, needs, keep_outputs } = *pass;
            let columns = &mut self.values[first * fan_in..].as_chunks_mut::<WIDTH>().0[..fan_in];
            let saved_steps =
                self.pending_steps[first..].first_chunk_mut::<WIDTH>().expect("the tile is in the net");
            let (mut pending, mut steps, mut last_input) =
                (self.pending, *saved_steps, &self.pending_input[..fan_in]);

            for (trial, sums) in answers.sums[..trials.count].iter_mut().enumerate() {
                let input = &trials.inputs[trial * trials.width..][..fan_in];
                let targets = trials.targets[trial * trials.width + fan_in + first..]
                    .first_chunk()
                    .expect("a row ends in targets");
                let mut errors = *targets;
                if let Some(response) = response {
                    let nets = if pending {
                        sweep::<S, T, WIDTH, true, true>(simd, columns, &steps, last_input, input)
                    } else {
                        sweep::<S, T, WIDTH, false, true>(simd, columns, &steps, last_input, input)
                    };
                    let answer = response.apply(simd, nets, trials.thresholds, trial * outputs + first);
                    errors = sums.add_units(first == 0, needs, targets, &answer);
                    if keep_outputs {
                        answers.outputs[trial * outputs + first..][..WIDTH].copy_from_slice(&answer);
                    }
                } else if pending {
                    sweep::<S, T, WIDTH, true, false>(simd, columns, &steps, last_input, input);
                }
                pending = learning.is_some();
                if let Some((rule, lrate)) = learning {
                    (steps, last_input) = (units::steps(rule, lrate, targets, errors), input);
                }
            }
            *saved_steps = steps;
        });
    }
}

/// One pass down a tile's columns: per weight, one load, up to two multiply-adds and one store.
#[inline(always)]
fn sweep<S: Simd, T: Real, const WIDTH: usize, const UPDATE: bool, const SUM: bool>(
    simd: S,
    columns: &mut [[Lanes<S, T>; WIDTH]],
    steps: &[Lanes<S, T>; WIDTH],
    last_input: &[Lanes<S, T>],
    input: &[Lanes<S, T>],
) -> [Lanes<S, T>; WIDTH] {
    let mut nets = [Lanes::zero(simd); WIDTH];
    for ((column, &last), &now) in columns.iter_mut().zip(last_input).zip(input) {
        for unit in 0..WIDTH {
            let mut weight = column[unit];
            if UPDATE {
                weight = steps[unit].mul_add(last, weight);
                column[unit] = weight;
            }
            if SUM {
                nets[unit] = weight.mul_add(now, nets[unit]);
            }
        }
    }
    nets
}
