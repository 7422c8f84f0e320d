//! The kernel for small nets: one replica in each vector lane, so no sum ever crosses lanes.
//!
//! Trials go through three stages a chunk at a time: [`feed`] prepares them, [`weights`] answers and learns
//! them, and this module totals their measures.

mod feed;
mod order;
mod weights;

use feed::{Feed, Trials};
use order::LaneOrder;
use weights::{Answers, Pass, Weights};

use super::tally::{Counts, Sums, Totals, bit_error};
use super::units::Response;
use super::{Batch, Kernel, Training};
use crate::measure::{Measure, Needs};
use crate::model::{Order, Presentation, Rule, Simulation};
use crate::pulse::{Cancelled, Pulse};
use crate::random::Key;
use crate::records::TestRow;
use crate::simd::{LaneSet, Lanes, Real, Simd, vectorized};

pub(super) fn memory(simulation: &Simulation, lanes: usize) -> f64 {
    let (network, bytes) = (&simulation.network, lanes * simulation.precision.bytes());
    let row_bytes = (network.fan_in() + network.outputs) * bytes;
    let presentations = simulation
        .phases
        .iter()
        .map(|phase| &phase.presentation)
        .chain(simulation.tests.iter().map(|test| &test.presentation));
    network.size() as f64 * bytes as f64
        + presentations.map(|how| feed::memory(row_bytes, simulation.set(how).trials(), lanes)).sum::<f64>()
}

/// One phase or test.
struct Stage<S: Simd, T: Real> {
    feed: Feed<S, T>,
    response: Response<T>,
    /// Trials in an epoch or a test.
    trials: usize,
    counts: Counts,
    cut: T,
}

pub(super) struct ReplicaLanes<'a, S: Simd, T: Real> {
    simd: S,
    simulation: &'a Simulation,
    measures: &'a [Measure],
    needs: Needs,
    weights: Weights<S, T>,
    phases: Vec<Stage<S, T>>,
    tests: Vec<Stage<S, T>>,
    phase: usize,
    answers: Answers<S, T>,
    bits: BitErrors<S, T>,
    one_pattern: Counts,
}

impl<'a, S: Simd, T: Real> ReplicaLanes<'a, S, T> {
    pub fn new(simd: S, simulation: &'a Simulation, measures: &'a [Measure]) -> Self {
        let (network, zero) = (simulation.network, Lanes::zero(simd));
        let stage = |how: &Presentation, order, pairs: Vec<u32>, epochs: u64| Stage {
            response: Response::new(how),
            trials: pairs.len(),
            counts: Counts::new(pairs.len(), network.outputs),
            cut: T::of(how.activation.cut(simulation.set(how))),
            feed: {
                let most = epochs * pairs.len() as u64;
                Feed::new(simd, network, *how, LaneOrder::new(order, pairs), most)
            },
        };
        let phases = simulation.phases.iter().map(|phase| {
            stage(
                &phase.presentation,
                phase.order,
                simulation.set(&phase.presentation).trial_pairs().collect(),
                phase.epochs,
            )
        });
        let tests = simulation.tests.iter().map(|test| {
            stage(
                &test.presentation,
                Order::Sequential,
                (0..simulation.set(&test.presentation).count() as u32).collect(),
                1,
            )
        });
        let chunk = feed::chunk_trials((network.fan_in() + network.outputs) * size_of::<Lanes<S, T>>());
        Self {
            simd,
            simulation,
            measures,
            needs: Needs::of(measures),
            weights: Weights::new(simd, &network),
            phases: phases.collect(),
            tests: tests.collect(),
            phase: 0,
            answers: Answers {
                sums: vec![Sums::zero(simd); chunk],
                outputs: vec![zero; chunk * network.outputs],
            },
            bits: BitErrors { by_unit: vec![zero; network.outputs] },
            one_pattern: Counts::new(1, network.outputs),
        }
    }
}

impl<S: Simd, T: Real> Kernel<T> for ReplicaLanes<'_, S, T> {
    fn start(&mut self, batch: &Batch<T>) {
        vectorized!(self.simd, self.weights.reset(self.simulation.network.init, &batch.keys));
    }

    fn begin_phase(&mut self, phase: usize, batch: &Batch<T>) {
        self.phase = phase;
        let stage = &mut self.phases[phase];
        stage.feed.restart(
            || Key::phase(phase),
            self.simulation.phases[phase].epochs * stage.trials as u64,
            batch,
        );
    }

    fn train(&mut self, training: Training<T>, batch: &Batch<T>, pulse: &mut Pulse) -> Result<(), Cancelled> {
        let (simd, phase, stage) =
            (self.simd, &self.simulation.phases[self.phase], &mut self.phases[self.phase]);
        let Training { epochs, measures: mut rows, stopping } = training;
        let measured = !rows.is_empty();
        let needs = if measured { self.needs } else { Needs::default() };
        vectorized!(simd, {
            let lrate = Lanes::of(simd, phase.lrate).in_lanes(stopping.learning, Lanes::zero(simd));
            let response = (measured || phase.needs_outputs()).then_some(stage.response);
            let pass =
                Pass { response, learning: Some((phase.rule, lrate)), needs, keep_outputs: needs.bits };
            let always_finite = if phase.rule == Rule::Hebb { LaneSet::MAX } else { 0 };
            let (mut left, mut left_in_epoch) = (epochs * stage.trials as u64, stage.trials);
            let mut totals = Totals::zero(simd);
            while left > 0 {
                let trials =
                    stage.feed.next(if phase.ecrit > 0.0 { left_in_epoch as u64 } else { left }, batch);
                self.weights.run(&pass, &trials, &mut self.answers);
                left -= trials.count as u64;
                pulse.beat(trials.count)?;

                for trial in 0..trials.count {
                    if needs.bits {
                        self.bits.count(&trials, trial, stage.cut, &mut self.answers);
                    }
                    totals.add(needs, &self.answers.sums[trial]);
                    left_in_epoch -= 1;
                    if left_in_epoch > 0 {
                        continue;
                    }
                    if needs.bits {
                        totals.correct_units = self.bits.take_correct_units(simd);
                    }
                    if measured {
                        let row;
                        (row, rows) = rows.split_at_mut(self.measures.len() * Lanes::<S, T>::LEN);
                        totals.record(self.measures, &stage.counts, row);
                    }
                    let tss = Lanes::<S, T>::from_wide(totals.tss);
                    let finite = tss.lanes_below(Lanes::of(simd, f64::INFINITY)) | always_finite;
                    if stopping.end_epoch(totals.tss.lanes_below(Lanes::of(simd, phase.ecrit)), finite) {
                        return Ok(());
                    }
                    (totals, left_in_epoch) = (Totals::zero(simd), stage.trials);
                }
            }
            Ok(())
        })
    }

    fn test(
        &mut self,
        test: usize,
        epoch: u64,
        row: TestRow<T>,
        batch: &Batch<T>,
        pulse: &mut Pulse,
    ) -> Result<(), Cancelled> {
        let (simd, needs, stage) = (self.simd, self.needs, &mut self.tests[test]);
        let (lanes, outputs) = (Lanes::<S, T>::LEN, self.simulation.network.outputs);
        stage.feed.restart(|| self.simulation.tests[test].key.and(epoch), stage.trials as u64, batch);
        vectorized!(simd, {
            let keep_outputs = needs.bits || !row.outputs.is_empty();
            let pass = Pass { response: Some(stage.response), learning: None, needs, keep_outputs };
            let (mut totals, mut done) = (Totals::zero(simd), 0);
            while done < stage.trials {
                let trials = stage.feed.next(u64::MAX, batch);
                self.weights.run(&pass, &trials, &mut self.answers);
                pulse.beat(trials.count)?;

                for trial in 0..trials.count {
                    if needs.bits {
                        self.bits.count(&trials, trial, stage.cut, &mut self.answers);
                    }
                    totals.add(needs, &self.answers.sums[trial]);
                    if !row.patterns.is_empty() {
                        let mut alone = Totals::zero(simd);
                        alone.add(needs, &self.answers.sums[trial]);
                        for (slot, &measure) in
                            self.measures.iter().filter(|measure| measure.is_per_pattern()).enumerate()
                        {
                            let values = &mut row.patterns[(slot * stage.trials + done + trial) * lanes..];
                            alone.measure(measure, &self.one_pattern).store(values);
                        }
                    }
                }
                if !row.outputs.is_empty() {
                    let places = row.outputs[done * outputs * lanes..].chunks_exact_mut(lanes);
                    for (output, values) in self.answers.outputs[..trials.count * outputs].iter().zip(places)
                    {
                        output.recordable().store(values);
                    }
                }
                done += trials.count;
            }
            if needs.bits {
                totals.correct_units = self.bits.take_correct_units(simd);
            }
            totals.record(self.measures, &stage.counts, row.measures);
            Ok(())
        })
    }

    fn read_weights(&mut self, weights: &mut [T], biases: &mut [T]) {
        let (lanes, inputs) = (Lanes::<S, T>::LEN, self.simulation.network.inputs);
        vectorized!(self.simd, {
            self.weights.for_each(
                #[inline(always)]
                |output, input, weight| {
                    let place = if input < inputs {
                        &mut weights[(output * inputs + input) * lanes..]
                    } else {
                        &mut biases[output * lanes..]
                    };
                    weight.recordable().store(place);
                },
            );
        });
    }

    fn lanes_with_weights_below(&mut self, limit: T) -> LaneSet {
        let (simd, mut lanes) = (self.simd, LaneSet::MAX);
        vectorized!(simd, {
            self.weights.for_each(
                #[inline(always)]
                |_, _, weight| lanes &= weight.abs().lanes_below(Lanes::splat(simd, limit)),
            );
        });
        lanes
    }
}

/// Each output unit's bit errors since the start of the epoch or test.
struct BitErrors<S: Simd, T: Real> {
    by_unit: Vec<Lanes<S, T>>,
}

impl<S: Simd, T: Real> BitErrors<S, T> {
    #[inline(always)]
    fn count(&mut self, trials: &Trials<S, T>, trial: usize, cut: T, answers: &mut Answers<S, T>) {
        let (units, simd) = (self.by_unit.len(), answers.sums[trial].pss.simd());
        let targets = &trials.clean_targets[(trial + 1) * trials.width - units..];
        let mut errors = Lanes::zero(simd);
        for ((unit, &output), &target) in
            self.by_unit.iter_mut().zip(&answers.outputs[trial * units..]).zip(targets)
        {
            let error = bit_error(output, target, Lanes::splat(simd, cut));
            *unit += error;
            errors += error;
        }
        answers.sums[trial].bit_errors = errors;
    }

    /// The number of units with no error. Counting starts again.
    #[inline(always)]
    fn take_correct_units(&mut self, simd: S) -> Lanes<S, f64> {
        let (zero, mut correct) = (Lanes::zero(simd), Lanes::zero(simd));
        for unit in &mut self.by_unit {
            correct += unit.if_above(zero, zero, Lanes::of(simd, 1.0));
            *unit = zero;
        }
        correct.wide()
    }
}
