//! The model in plain scalar code, one replica at a time: the oracle for every other kernel.

mod net;
mod readout;
mod totals;

pub(crate) use net::{Net, Streams, Trial};
pub(crate) use totals::Totals;

use super::{Kernel, Training, Which};
use crate::control::{Archive, Cancelled, Progress, persist};
use crate::model::{Measure, Pass, Rounding, Simulation};
use crate::records::TestRow;
use crate::simd::{LaneSet, Real};
use crate::trials::{Batch, TrialOrder};

pub(super) struct Reference<'a, T> {
    simulation: &'a Simulation,
    measures: &'a [Measure],
    net: Net<T>,
    /// The copy that the last test used.
    tested: Net<T>,
    phase: usize,
    training: Option<(TrialOrder, Streams)>,
    /// Those of the epoch under way.
    totals: Totals,
}

impl<'a, T: Real> Reference<'a, T> {
    pub fn new(simulation: &'a Simulation, measures: &'a [Measure]) -> Self {
        let (net, tested, totals) = Default::default();
        Self { simulation, measures, net, tested, phase: 0, training: None, totals }
    }
}

fn record<T: Real>(measures: &[Measure], totals: &Totals, row: &mut [T]) {
    for (value, &measure) in row.iter_mut().zip(measures) {
        *value = T::of(totals.measure(measure)).recordable();
    }
}

impl<T: Real> Kernel<T> for Reference<'_, T> {
    fn start(&mut self, batch: &Batch<T>) {
        (self.net, self.phase, self.totals) =
            (Net::start(self.simulation, batch.replicas[0]), 0, Totals::default());
    }

    fn damage(&mut self, phase: usize, batch: &Batch<T>) {
        self.net.damage(self.simulation, Pass::Phase(phase), batch.keys[0]);
    }

    fn begin_phase(&mut self, phase: usize, batch: &Batch<T>) {
        let (simulation, replica) = (self.simulation, batch.keys[0]);
        let order = TrialOrder::new(simulation, Pass::Phase(phase), replica);
        self.phase = phase;
        self.training = Some((order, Streams::new(simulation, simulation.phases[phase].key, replica)));
    }

    fn train(
        &mut self,
        training: Training<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let simulation = self.simulation;
        let presentation = &simulation.phases[self.phase].presentation;
        let (order, streams) = self.training.as_mut().expect("a phase has begun");
        let cuts = simulation.cuts(presentation, training.rounding[0]);
        let mut rows = training.measures.chunks_exact_mut(self.measures.len().max(1));
        for _ in 0..training.epochs {
            for _ in 0..order.left() {
                if progress.is_save_due() {
                    return Ok(());
                }
                let (number, pair) = (order.next_trial(), order.take(simulation.set(presentation), 1)[0]);
                let pair = batch.sets[presentation.set].pair(0, pair as usize);
                let trial = self.net.present(simulation, presentation, &cuts, pair, streams);
                self.totals.add(&trial);
                let kept = training.outputs.iter_mut().skip(number as usize * trial.output.len());
                kept.zip(&trial.output).for_each(|(value, output)| *value = output.recordable());
                if training.stopping.learning != 0 {
                    self.net.learn(simulation, self.phase, &trial, number);
                }
                progress.advance(1)?;
            }
            let totals = std::mem::take(&mut self.totals);
            record(self.measures, &totals, rows.next().unwrap_or_default());
            if training.stopping.end_epoch(totals.measure(Measure::Tss)) {
                break;
            }
        }
        Ok(())
    }

    fn test(
        &mut self,
        test: usize,
        epoch: u64,
        rounding: &[Rounding],
        mut row: TestRow<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (simulation, pass) = (self.simulation, Pass::Test { test, phase: self.phase });
        let (place, _, presentation) = simulation.pass(pass);
        let (set, outputs) = (simulation.set(presentation), simulation.network.outputs);
        self.tested = self.net.clone();
        self.tested.damage(simulation, pass, batch.keys[0]);
        let mut streams = Streams::new(simulation, place.and(epoch), batch.keys[0]);
        let mut totals = Totals::default();
        let cuts = simulation.cuts(presentation, rounding[0]);
        for pair in 0..set.count() {
            let clean = batch.sets[presentation.set].pair(0, pair);
            let mut trial = self.tested.present(simulation, presentation, &cuts, clean, &mut streams);
            trial.is_accurate &= set.unanswerable().binary_search(&(pair as u32)).is_err();
            totals.add(&trial);
            let mut alone = Totals::default();
            alone.add(&trial);
            let per_pattern = self.measures.iter().filter(|measure| measure.is_per_pattern());
            for (values, &measure) in row.patterns.chunks_exact_mut(set.count()).zip(per_pattern) {
                values[pair] = T::of(alone.measure(measure)).recordable();
            }
            for (value, out) in row.outputs.iter_mut().skip(pair * outputs).zip(&trial.output) {
                *value = out.recordable();
            }
            if let Some(listener) = &mut row.listener {
                listener(pair, &trial.output);
            }
            progress.advance(1)?;
        }
        record(self.measures, &totals, row.measures);
        Ok(())
    }

    fn read_weights(&mut self, which: Which, first: usize, (weights, biases): (&mut [T], &mut [T])) {
        let inputs = self.simulation.network.inputs;
        let rows = if which == Which::Damaged { &self.tested.weights } else { &self.net.weights };
        let rows = &rows[first..][..weights.len() / inputs];
        let sources =
            rows.iter().flat_map(|row| &row[..inputs]).chain(rows.iter().flat_map(|row| &row[inputs..]));
        weights
            .iter_mut()
            .chain(biases)
            .zip(sources)
            .for_each(|(value, weight)| *value = weight.recordable());
    }

    fn write_weights(&mut self, weight: &(dyn Fn(usize, usize, usize) -> f64 + Sync)) {
        self.net.replace_weights(|output, input| weight(0, output, input));
    }

    fn read_weight(&mut self, output: usize, input: usize, lanes: &mut [T]) {
        lanes[0] = self.net.weights[output][input];
    }

    fn lanes_with_weights_below(
        &mut self,
        limit: T,
        _: &Batch<T>,
        _: &mut Progress,
    ) -> Result<LaneSet, Cancelled> {
        Ok(self.net.has_weights_below(limit).into())
    }

    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        let (order, streams) = self.training.as_mut().expect("a phase has begun");
        persist!(archive, self.net, self.totals, *order, *streams)
    }
}
