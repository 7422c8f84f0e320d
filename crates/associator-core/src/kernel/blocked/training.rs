//! Takes the tiles through the blocks of an epoch.

use super::block::{NetSource, TrialBlock};
use super::sizes::{GENERAL_BLOCK, LONG_BLOCK};
use super::tile::{Tile, at_width};
use super::{Blocked, PatternSpace, narrow};
use crate::control::{Cancelled, Progress, share};
use crate::kernel::scoring::Scoring;
use crate::kernel::units::Rates;
use crate::kernel::{Training, shortcuts};
use crate::model::{Activation, Needs, Order, Pass};
use crate::simd::{Real, Simd, vectorized};
use crate::trials::{Batch, TrialOrder};

/// What is the same for every block of some epochs.
struct Epochs<S: Simd, T: Real> {
    scoring: Scoring<S, T>,
    learning: Option<Rates<S, T>>,
    answers: bool,
    keep_outputs: bool,
    needs: Needs,
}

impl<S: Simd, T: Real> Blocked<'_, S, T> {
    /// Trains with the pairs of `order`.
    pub(super) fn train_in(
        &mut self,
        order: &mut TrialOrder,
        training: Training<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (simd, simulation, index) = (self.simd, self.simulation, self.phase);
        let phase = &simulation.phases[index];
        let set = simulation.set(&phase.presentation);
        let measured = !training.measures.is_empty();
        let rates = vectorized!(simd, Rates::new(simd, &[simulation], index, self.coefficient_scale));
        let scoring =
            |trials| Scoring::new(simd, &[simulation], Pass::Phase(index), trials, training.rounding);
        let mut epochs = Epochs {
            scoring: scoring(order.interval_length()),
            learning: None,
            answers: measured || !training.outputs.is_empty() || phase.needs_outputs(),
            keep_outputs: !training.outputs.is_empty(),
            needs: if measured { self.measures.needs } else { Needs::default() },
        };
        if epochs.answers {
            self.need_gram(batch, progress)?;
        }
        let length = self.even_block_length(set.trials(), epochs.answers);
        let mut rows = training.measures.chunks_exact_mut(self.measures.list.len().max(1));
        (self.is_fresh, self.has_weights) = (false, false);
        for _ in 0..training.epochs {
            epochs.learning = (training.stopping.learning != 0).then_some(rates);
            if epochs.scoring.trials != order.interval_length() {
                epochs.scoring = scoring(order.interval_length());
            }
            let mut left = order.left();
            while left > 0 {
                if progress.is_save_due() {
                    return Ok(());
                }
                let (first, pairs) = (order.next_trial(), order.take(set, length));
                self.train_block(&epochs, first, pairs, batch);
                if epochs.keep_outputs {
                    self.measures.copy_outputs(&self.tiles, training.outputs, first as usize);
                }
                left -= pairs.len();
                progress.advance(pairs.len())?;
            }
            for perceptrons in self.tiles.iter_mut().filter_map(|tile| tile.perceptrons.as_mut()) {
                perceptrons.end_epoch(
                    phase.order != Order::Sampled && phase.presentation.activation != Activation::Stochastic,
                );
            }
            let tss = self.measures.finish(
                &epochs.scoring.counts,
                &mut self.tiles,
                rows.next().unwrap_or_default(),
            );
            if training.stopping.end_epoch(tss) {
                break;
            }
        }
        Ok(())
    }

    /// A length that cuts an epoch of `trials` into blocks of about one size.
    fn even_block_length(&self, trials: usize, answers: bool) -> usize {
        let most = match self.changes[self.phase] {
            Some(_) => GENERAL_BLOCK,
            None if answers => self.block_length,
            // Without outputs, the length of a block changes no rounding.
            None if self.input_bits.is_some() => LONG_BLOCK,
            None => self.block_length.max(GENERAL_BLOCK),
        };
        let multiple = if self.is_narrow { narrow::TRIALS } else { 2 };
        trials.div_ceil(trials.div_ceil(most)).next_multiple_of(multiple).min(most)
    }

    /// Runs one block of `pairs`, which begins with the trial numbered `first` in its phase.
    fn train_block(&mut self, epochs: &Epochs<S, T>, first: u64, pairs: &[u32], batch: &Batch<T>) {
        let Epochs { ref scoring, learning, answers, keep_outputs, needs } = *epochs;
        let (simd, phase) = (self.simd, &self.simulation.phases[self.phase]);
        let (joined, pairs) = (self.joined.clone(), &*self.renumbered(phase.presentation.set, pairs));
        let set = joined.as_deref().unwrap_or(&batch.sets[phase.presentation.set]);
        if let Some(factor) = self.scales.renormalise() {
            self.each_tile(|tile| tile.scale_stored(factor));
        }
        let change = self.changes[self.phase].as_ref().filter(|_| learning.is_some());
        let needs_overlaps = answers && learning.is_some();
        match &mut self.space {
            None => {
                self.inputs.fetch(simd, set, pairs, &mut self.draws[0].input_noise);
                if let Some(bits) = &mut self.input_bits {
                    bits.fill(simd, self.inputs.rows(), pairs.len(), self.simulation.network.fan_in());
                }
                if needs_overlaps && !self.is_narrow && change.is_none() {
                    self.inputs.find_overlaps(simd, pairs.len(), self.pool);
                }
            }
            Some(PatternSpace { gram, is_perceptron, squares, .. }) => {
                if answers && !*is_perceptron {
                    self.inputs.fetch_gram_rows(simd, gram, pairs, false, needs_overlaps);
                }
                if phase.learning.normalize && squares.is_empty() {
                    let square =
                        |pair| set.pair(0, pair).0.iter().map(|input| input.wide().powi(2)).sum::<f64>();
                    squares.extend((0..shortcuts::training_pairs(self.simulation)).map(square));
                }
            }
        }

        let mut scale = self.coefficient_scale;
        if learning.is_some() {
            let retention = if change.is_some() { 1.0 } else { phase.learning.retention() };
            self.scales.prepare(&phase.learning, retention, first, pairs.len(), |trial| match &self.space {
                Some(space) => space.squares[pairs[trial] as usize],
                None => self.inputs.square(simd, trial),
            });
        } else {
            scale *= self.scales.rest();
        }

        let (source, inputs) = match (&self.space, change) {
            (None, Some(change)) => (NetSource::General(change), self.inputs.rows()),
            (None, None) if self.is_narrow => (NetSource::Narrow, self.inputs.rows()),
            (None, None) => (NetSource::Weights { damaged: false }, self.inputs.rows()),
            (Some(PatternSpace { gram, is_perceptron: true, .. }), _) => {
                let (gram, _) = gram.integer().expect("a perceptron's Gram matrix holds integers");
                (NetSource::Perceptrons { gram, error_worth: phase.learning.lrate }, self.inputs.rows())
            }
            (Some(_), _) => (NetSource::Coefficients, self.inputs.gram_rows()),
        };
        let block = TrialBlock {
            overlaps: self.inputs.overlaps(),
            scale: T::of(scale),
            scales: &self.scales,
            lacks_diagonal: !self.simulation.network.self_connections && change.is_none(),
            is_test: false,
            integer_inputs: None,
            input_bits: self.input_bits.as_ref(),
            keep_sums: needs.outputs(),
            keep_outputs,
            presentation: &phase.presentation,
            learning,
            pairs,
            set,
            source,
            inputs,
            scoring,
            answers,
            needs,
        };
        share(self.pool, self.tiles.iter_mut(), &mut self.scratches, |tile, scratch| {
            at_width!(tile.take(&block, scratch))
        });
        self.measures.add(&block, &self.tiles, None);
    }
}
