//! The kernel for small nets: one replica in each vector lane, so no sum ever crosses lanes.
//!
//! A [`TrialBuffer`](replica_lanes::TrialBuffer) prepares trials a chunk at a time, [`weights`] answers and learns them, and [`recorder`] totals
//! their measures. An epoch of a small net lasts about 100 ns, so each of them takes several at a call.
//! A batch of one replica is run by [`single`].

mod recorder;
mod single;
mod sweep;
mod weights;

use recorder::{PassState, Recorder, keeps_outputs};
use single::{Request, SingleReplica, SingleTrials};
use sweep::Stretch;
use weights::Weights;

use super::measures::Totals;
use super::{Kernel, MOST_FUSED_TESTS, Training, Which};
use crate::control::{Cancelled, Progress};
use crate::model::Needs;
use crate::model::{Phase, Rounding, Rule, Simulation};
use crate::records::{Group, Layout, TestRow};
use crate::simd::{LaneSet, Lanes, Real, Simd, vectorized};
use crate::trials::{Batch, replica_lanes};

pub(super) fn buffer_bytes(simulation: &Simulation, lanes: usize) -> f64 {
    let (network, bytes) = (&simulation.network, lanes * simulation.precision.bytes());
    let row_bytes = (network.fan_in() + network.outputs) * bytes;
    let presentations = simulation
        .phases
        .iter()
        .map(|phase| &phase.presentation)
        .chain(simulation.tests.iter().map(|test| &test.presentation));
    let single = 5.0 * replica_lanes::chunk_trials(row_bytes) as f64 * row_bytes as f64;
    single
        + presentations
            .map(|presentation| {
                replica_lanes::memory(row_bytes, simulation.set(presentation).trials(), lanes)
            })
            .sum::<f64>()
}

pub(super) struct ReplicaLanes<'a, S: Simd, T: Real> {
    simd: S,
    simulation: &'a Simulation,
    layout: &'a Layout,
    weights: Weights<S, T>,
    /// See [`Simulation::weight_scale`].
    unit: f64,
    /// The copy that tests with damage use.
    damaged: Option<Weights<S, T>>,
    /// Made for the first batch of one replica. While this batch is such a one, it has the true weights.
    single: Option<SingleReplica<S, T>>,
    is_single: bool,
    single_phase: Option<SingleTrials<'a, S>>,
    phases: Vec<PassState<S, T>>,
    tests: Vec<PassState<S, T>>,
    phase: usize,
    recorder: Recorder<'a, S, T>,
    /// The totals of an epoch that is longer than a chunk, so far.
    unfinished: Totals<S>,
}

impl<'a, S: Simd, T: Real> ReplicaLanes<'a, S, T> {
    pub fn new(simd: S, simulation: &'a Simulation, layout: &'a Layout) -> Self {
        let phases = simulation.phases.iter().map(|phase| {
            let pairs = simulation.set(&phase.presentation).trial_pairs().collect();
            PassState::new(simd, simulation, &phase.presentation, phase.order, pairs, phase.epochs)
        });
        let tests = simulation.tests.iter().map(|test| PassState::of_test(simd, simulation, test));
        Self {
            simd,
            simulation,
            layout,
            weights: Weights::new(simd, &simulation.network, simulation.network.outputs, simulation.mask()),
            single: None,
            is_single: false,
            single_phase: None,
            unit: simulation.weight_scale,
            damaged: None,
            phases: phases.collect(),
            tests: tests.collect(),
            phase: 0,
            recorder: Recorder::new(simd, &layout.shape().measures, simulation.network.outputs),
            unfinished: Totals::zero(simd),
        }
    }

    /// Brings [`Self::weights`] up to date.
    fn need_weights(&mut self) {
        if let Some(single) = self.single.as_mut().filter(|_| self.is_single) {
            single.give_weights(&mut self.weights);
        }
    }

    /// Moves to a phase, whose centring its tests take.
    fn enter(&mut self, phase: usize) {
        self.phase = phase;
        for (index, stage) in self.tests.iter_mut().enumerate() {
            let test = self.simulation.test_in(index, phase);
            if stage.presentation != test.presentation {
                *stage = PassState::of_test(self.simd, self.simulation, test);
            }
        }
    }

    fn restart_test(&mut self, test: usize, epoch: u64, rounding: Rounding, batch: &Batch<T>) {
        let PassState { presentation, scoring, .. } = &mut self.tests[test];
        scoring.allow_for(rounding, self.simulation, presentation);
        self.tests[test].buffer.restart(|| self.simulation.tests[test].key.and(epoch), batch);
    }
}

impl<S: Simd, T: Real> Kernel<T> for ReplicaLanes<'_, S, T> {
    fn start(&mut self, batch: &Batch<T>) {
        self.enter(0);
        vectorized!(self.simd, self.weights.reset(self.simulation.starting_draw(), &batch.keys));
        if let Some(connectivity) = &self.simulation.connectivity {
            self.weights.wire(connectivity, &batch.replicas);
        }
        self.is_single = batch.live == 1 && self.simulation.mask().is_none();
        if self.is_single {
            self.single
                .get_or_insert_with(|| SingleReplica::new(self.simd, self.simulation.network))
                .take_weights(&mut self.weights);
        }
    }

    fn begin_phase(&mut self, phase: usize, batch: &Batch<T>) {
        self.enter(phase);
        let Phase { key, presentation, order, .. } = &self.simulation.phases[phase];
        if self.is_single {
            self.single_phase = Some(SingleTrials::new(
                self.simd,
                self.simulation,
                presentation,
                Some(*order),
                (*key, batch.keys[0]),
            ));
        } else {
            self.phases[phase].buffer.restart(|| *key, batch);
        }
    }

    fn can_fuse(&self, test: usize) -> bool {
        !self.is_single && self.tests[test].buffer.is_fixed() && !self.simulation.tests[test].damage.is_any()
    }

    fn train(
        &mut self,
        training: Training<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let Training { epochs, rounding, measures: mut rows, stopping, fused_tests, test_records } = training;
        fused_tests.iter().for_each(|&test| self.restart_test(test, 0, rounding, batch));
        let Self { simd, layout, ref mut weights, ref mut recorder, ref tests, .. } = *self;
        let (phase, PassState { buffer, scoring, .. }) =
            (&self.simulation.phases[self.phase], &mut self.phases[self.phase]);
        scoring.allow_for(rounding, self.simulation, &phase.presentation);
        let mut single = self.single.as_mut().zip(self.single_phase.as_mut()).filter(|_| self.is_single);
        let measured = !rows.is_empty();
        let needs = if measured { recorder.needs } else { Needs::default() };
        let response = (measured || phase.needs_outputs()).then_some(scoring.response);
        let always_finite = if phase.rule == Rule::Hebb { LaneSet::MAX } else { 0 };

        vectorized!(simd, {
            let lanes = Lanes::<S, T>::LEN;
            let lrate =
                Lanes::of(simd, phase.lrate / self.unit).in_lanes(stopping.learning, Lanes::zero(simd));
            let (end, mut done) = (stopping.epoch() + epochs, 0);
            while stopping.epoch() < end {
                let (most, keep_outputs) =
                    (if phase.ecrit > 0.0 { 1 } else { end - stopping.epoch() }, needs.outputs());
                let (trials, repeats, single_answers) = if let Some((single, source)) = &mut single {
                    let request = Request {
                        response,
                        rule: Some(phase.rule),
                        lrate: lrate.lane(0),
                        keep_outputs,
                        epochs: most,
                    };
                    let (trials, repeats, answers) = single.run(source, request, batch);
                    (trials, repeats, Some(answers))
                } else {
                    let (trials, repeats) = buffer.next(most, batch);
                    (trials, repeats, None)
                };
                let continued = done > 0;
                done = (done + trials.count) % scoring.trials;
                let fused_tests = if done == 0 { fused_tests } else { &[] };
                let mut stretches = [Stretch { trials, response, rule: Some(phase.rule), keep_outputs };
                    1 + MOST_FUSED_TESTS];
                for (stretch, &test) in stretches[1..].iter_mut().zip(fused_tests) {
                    *stretch = tests[test].scoring.test(
                        tests[test].buffer.fixed_trials(),
                        recorder.needs,
                        layout,
                        test,
                    );
                }
                let mut answers = match single_answers {
                    Some(answers) => answers,
                    None => weights.run(&stretches[..1 + fused_tests.len()], repeats, lrate),
                };
                progress.advance(
                    repeats
                        * stretches[..1 + fused_tests.len()]
                            .iter()
                            .map(|stretch| stretch.trials.count)
                            .sum::<usize>(),
                )?;

                for repeat in 0..repeats {
                    let mut totals = if continued { self.unfinished } else { Totals::zero(simd) };
                    recorder.add(
                        &mut totals,
                        needs,
                        scoring,
                        &trials.repeat(repeat),
                        answers.take(&stretches[0]),
                        None,
                    );
                    if done > 0 {
                        self.unfinished = totals;
                        break;
                    }
                    let row;
                    (row, rows) = rows.split_at_mut(rows.len().min(recorder.measures.len() * lanes));
                    recorder.finish(&mut totals, needs, scoring, row);
                    let finite =
                        Lanes::<S, T>::from_wide(totals.tss).lanes_below(Lanes::of(simd, f64::INFINITY));
                    let stop = stopping.end_epoch(
                        totals.tss.lanes_below(Lanes::of(simd, phase.ecrit)),
                        finite | always_finite,
                    );

                    for (stretch, &test) in stretches[1..].iter().zip(fused_tests) {
                        let (epoch, scoring, mut totals) =
                            (stopping.epoch() as usize, &tests[test].scoring, Totals::zero(simd));
                        let span = layout.section(Group::Test(test)).span(epoch..epoch + 1, lanes);
                        let first = layout.section(Group::Test(0)).first * lanes;
                        let mut row = layout.test_row(
                            test,
                            &mut test_records[span.start - first..span.end - first],
                            lanes,
                        );
                        recorder.add(
                            &mut totals,
                            recorder.needs,
                            scoring,
                            &stretch.trials,
                            answers.take(stretch),
                            Some((&mut row, 0)),
                        );
                        recorder.finish(&mut totals, recorder.needs, scoring, row.measures);
                    }
                    if stop {
                        return Ok(());
                    }
                }
            }
            Ok(())
        })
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
        let (settings, mut source) = (self.simulation.test_in(test, self.phase), None);
        if self.is_single && !settings.damage.is_any() {
            self.tests[test].scoring.allow_for(rounding, self.simulation, &settings.presentation);
            source = Some(SingleTrials::new(
                self.simd,
                self.simulation,
                &settings.presentation,
                None,
                (settings.key.and(epoch), batch.keys[0]),
            ));
        } else {
            self.need_weights();
            self.restart_test(test, epoch, rounding, batch);
        }
        let (mut single, mut weights) = (self.single.as_mut().zip(source), &mut self.weights);
        if settings.damage.is_any() {
            let copy = self.damaged.get_or_insert_with(|| weights.clone());
            copy.copy_with_damage(weights, settings, self.simulation.network.inputs, self.unit, &batch.keys);
            weights = copy;
        }
        let (simd, recorder, PassState { buffer, scoring, .. }) =
            (self.simd, &mut self.recorder, &mut self.tests[test]);
        vectorized!(simd, {
            let (mut totals, mut done, needs) = (Totals::zero(simd), 0, recorder.needs);
            while done < scoring.trials {
                let (stretch, mut answers) = if let Some((single, source)) = &mut single {
                    let (response, keep_outputs) =
                        (Some(scoring.response), keeps_outputs(needs, self.layout, test));
                    let request = Request { response, rule: None, lrate: T::zero(), keep_outputs, epochs: 1 };
                    let (trials, _, answers) = single.run(source, request, batch);
                    (scoring.test(trials, needs, self.layout, test), answers)
                } else {
                    let stretch = scoring.test(buffer.next(1, batch).0, needs, self.layout, test);
                    (stretch, weights.run(&[stretch], 1, Lanes::zero(simd)))
                };
                recorder.add(
                    &mut totals,
                    needs,
                    scoring,
                    &stretch.trials,
                    answers.take(&stretch),
                    Some((&mut row, done)),
                );
                done += stretch.trials.count;
                progress.advance(stretch.trials.count)?;
            }
            recorder.finish(&mut totals, needs, scoring, row.measures);
            Ok(())
        })
    }

    fn read_weights(&mut self, which: Which, (weights, biases): (&mut [T], &mut [T])) {
        let damaged = which == Which::Damaged;
        self.need_weights();
        let source = self.damaged.as_mut().filter(|_| damaged).unwrap_or(&mut self.weights);
        vectorized!(self.simd, {
            let (lanes, inputs) = (Lanes::<S, T>::LEN, self.simulation.network.inputs);
            source.for_each(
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

    fn lanes_with_weights_below(
        &mut self,
        limit: T,
        _: &Batch<T>,
        _: &mut Progress,
    ) -> Result<LaneSet, Cancelled> {
        self.need_weights();
        let (simd, mut lanes) = (self.simd, LaneSet::MAX);
        vectorized!(simd, {
            self.weights.for_each(
                #[inline(always)]
                |_, _, weight| lanes &= weight.abs().lanes_below(Lanes::splat(simd, limit)),
            );
        });
        Ok(lanes)
    }
}
