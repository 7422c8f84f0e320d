//! Takes the tiles through the blocks of a test.

use super::block::{NetSource, TrialBlock};
use super::readout::ReadoutTest;
use super::recall::{self, CoefficientBits};
use super::sizes::LONG_BLOCK;
use super::storage::Harm;
use super::tile::{Tile, at_width};
use super::{Blocked, PatternSpace};
use crate::control::{Cancelled, Progress, share};
use crate::kernel::scoring::Scoring;
use crate::kernel::shortcuts;
use crate::model::{Pass, Rounding};
use crate::records::TestRow;
use crate::simd::{Real, Simd};
use crate::trials::Batch;

impl<S: Simd, T: Real> Blocked<'_, S, T> {
    pub(super) fn run_test(
        &mut self,
        test: usize,
        epoch: u64,
        rounding: &[Rounding],
        mut row: TestRow<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (simd, simulation, replica) = (self.simd, self.simulation, batch.keys[0]);
        let pass = Pass::Test { test, phase: self.phase };
        let test = simulation.test_in(test, self.phase);
        let (presentation, damaged) = (&test.presentation, test.damage.is_any());
        let is_recall = self.space.is_some() && shortcuts::is_recall(simulation, test);
        if is_recall {
            self.need_gram(batch, progress)?;
        } else if damaged || !self.is_narrow || !simulation.is_plain(presentation) {
            self.need_weights(batch, progress)?;
        }
        let worth = self.scales.rest();
        if damaged {
            Harm::of(simulation, pass, replica, worth).apply(self.pool, &mut self.tiles);
        }
        if !simulation.is_plain(presentation) {
            let test = ReadoutTest { pass, epoch, rounding, batch, lane: 0, worth, damaged };
            return test.run(&mut self.tiles, &mut self.measures, row, self.pool, progress);
        }
        self.restart(pass, test.key.and(epoch), replica);
        let (joined, count) =
            (self.joined.clone().filter(|_| is_recall), simulation.set(presentation).count());
        let set = joined.as_deref().unwrap_or(&batch.sets[presentation.set]);
        let scoring = Scoring::new(simd, &[simulation], pass, count, rounding);
        let needs = self.measures.needs;
        let has_integers = shortcuts::may_be_integer(simulation, test);
        let gram = self.space.as_ref().and_then(|space| space.gram.integer());
        let bits = gram
            .filter(|_| is_recall && has_integers && simulation.network.outputs >= recall::LEAST_UNITS)
            .and_then(|(rows, heaviest_row)| {
                Some((rows, CoefficientBits::of_all(&self.tiles, heaviest_row, self.pool)?))
            });
        for pairs in Vec::from_iter(0..count as u32).chunks(LONG_BLOCK) {
            let before = pairs[0] as usize;
            let pairs = &*self.renumbered(if is_recall { presentation.set } else { 0 }, pairs);
            let mut heaviest_row = None;
            let (source, inputs, scale) = match self.space.as_ref().filter(|_| is_recall) {
                None => {
                    self.inputs.fetch(simd, set, pairs, &mut self.draws[1].input_noise);
                    if has_integers {
                        self.inputs.copy_as_integer(simd, pairs.len());
                        heaviest_row = Some(simulation.network.fan_in() as f64);
                    }
                    let source = if self.is_narrow && !damaged {
                        NetSource::Narrow
                    } else {
                        NetSource::Weights { damaged }
                    };
                    (source, self.inputs.rows(), 1.0)
                }
                // The perceptrons count in errors, and a sign unit's is 2.
                Some(PatternSpace { is_perceptron: true, .. }) => {
                    let error = 1.0 - simulation.phases[0].presentation.activation.range().0;
                    (NetSource::PerceptronNets, self.inputs.rows(), self.coefficient_scale * error)
                }
                Some(_)
                    if let Some((gram, bits)) = &bits
                        && recall::net_inputs(
                            *gram,
                            pairs[0] as usize..pairs[0] as usize + pairs.len(),
                            &mut self.tiles,
                            bits,
                            self.pool,
                        ) =>
                {
                    (NetSource::Tables, self.inputs.rows(), self.coefficient_scale)
                }
                Some(PatternSpace { gram, .. }) => {
                    self.inputs.fetch_gram_rows(simd, gram, pairs, true, false);
                    heaviest_row = gram.integer().map(|(_, heaviest_row)| heaviest_row);
                    (NetSource::Coefficients, self.inputs.gram_rows(), self.coefficient_scale)
                }
            };
            let block = TrialBlock {
                overlaps: self.inputs.overlaps(),
                scoring: &scoring,
                integer_inputs: heaviest_row.map(|heaviest| (self.inputs.integer_rows(), heaviest)),
                input_bits: None,
                learning: None,
                scale: T::of(scale * worth),
                scales: &self.scales,
                lacks_diagonal: false,
                is_test: true,
                answers: true,
                keep_sums: needs.outputs() || !row.patterns.is_empty(),
                keep_outputs: row.wants_outputs(),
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
            self.measures.add(&block, &self.tiles, Some((&mut row, before)));
            progress.advance(pairs.len())?;
        }
        self.measures.finish(&scoring.counts, &mut self.tiles, row.measures);
        Ok(())
    }
}
