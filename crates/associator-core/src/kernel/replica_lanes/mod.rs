//! The kernel for small nets: one replica in each vector lane, so no sum ever crosses lanes.
//!
//! A [`TrialBuffer`](replica_lanes::TrialBuffer) prepares trials a chunk at a time, [`weights`] answers and learns
//! them, and [`recorder`] totals their measures. An epoch of a small net lasts about 100 ns, so each of them takes
//! several at a call. A batch of one replica is run by [`single`].
//!
//! The lanes may belong to different conditions. The kernel's own simulation gives only their common structure, and
//! every number comes from the batch.

mod pass;
mod recorder;
mod single;
mod storage;
mod sweep;
mod weights;

use pass::{PassState, test_stretch};
use recorder::{Recorder, keeps_outputs};
use single::{Request, SingleReplica, SingleTrials};
use sweep::{LaneLearning, Stretch};
use weights::Weights;

use super::blocked::readout::ReadoutTest;
use super::measures::Totals;
use super::units::Rates;
use super::{Kernel, MOST_FUSED_TESTS, Training, Which};
use crate::control::{Archive, Cancelled, Progress, persist};
use crate::model::{Needs, Pass, Rounding, Simulation, Test};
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
                let set = simulation.set(presentation);
                replica_lanes::memory(row_bytes, set.trials().max(set.count()), lanes)
            })
            .sum::<f64>()
}

pub(super) struct ReplicaLanes<'a, S: Simd, T: Real> {
    simd: S,
    simulation: &'a Simulation,
    layout: &'a Layout,
    weights: Weights<S, T>,
    /// The copy that tests with damage use.
    damaged: Option<Weights<S, T>>,
    /// It is made for the first batch of one replica. While the batch is such a one, it has the true weights.
    single: Option<SingleReplica<S, T>>,
    is_single: bool,
    single_trials: Option<SingleTrials<'a, S, T>>,
    phases: Vec<PassState<S, T>>,
    tests: Vec<PassState<S, T>>,
    phase: usize,
    /// The trials run in this phase.
    trials: u64,
    /// Those of them that are in an unfinished epoch, and their totals.
    unfinished: (usize, Totals<S>),
    recorder: Recorder<'a, S, T>,
}

impl<'a, S: Simd, T: Real> ReplicaLanes<'a, S, T> {
    pub fn new(simd: S, simulation: &'a Simulation, layout: &'a Layout) -> Self {
        let state = |pass| PassState::new(simd, simulation, pass);
        Self {
            simd,
            simulation,
            layout,
            weights: Weights::new(simd, &simulation.network, simulation.network.outputs),
            single: None,
            is_single: false,
            single_trials: None,
            damaged: None,
            phases: (0..simulation.phases.len()).map(Pass::Phase).map(state).collect(),
            tests: (0..simulation.tests.len()).map(|test| state(Pass::Test { test, phase: 0 })).collect(),
            phase: 0,
            trials: 0,
            unfinished: (0, Totals::zero(simd)),
            recorder: Recorder::new(simd, &layout.shape().measures, simulation.network.outputs),
        }
    }

    /// Brings [`Self::weights`] up to date.
    fn need_weights(&mut self) {
        if let Some(single) = self.single.as_mut().filter(|_| self.is_single) {
            single.give_weights(&mut self.weights);
        }
    }

    /// Hands [`Self::weights`] to the single replica, if the batch is one.
    fn pass_on_weights(&mut self) {
        if self.is_single {
            let single =
                self.single.get_or_insert_with(|| SingleReplica::new(self.simd, self.simulation.network));
            single.take_weights(&mut self.weights);
        }
    }

    /// Tells the weights how this phase changes them, and which lanes are `learning`.
    fn follow(&mut self, batch: &Batch<T>, learning: LaneSet) {
        self.weights.follow(batch, self.phase, learning);
        if let Some(single) = self.single.as_mut().filter(|_| self.is_single) {
            single.weights.follow(batch, self.phase, all_or_none(learning));
        }
    }

    /// Moves to a phase, whose centring its tests take.
    fn enter(&mut self, phase: usize, batch: &Batch<T>) {
        self.phase = phase;
        self.follow(batch, LaneSet::MAX);
        for (test, state) in self.tests.iter_mut().enumerate() {
            let pass = Pass::Test { test, phase };
            if self.simulation.pass(state.pass).2 != self.simulation.pass(pass).2 {
                *state = PassState::new(self.simd, self.simulation, pass);
            }
        }
    }

    fn restart_test(&mut self, test: usize, epoch: u64, rounding: &[Rounding], batch: &Batch<T>) {
        self.tests[test].allow_for(rounding, batch);
        self.tests[test].buffer.restart(|| self.simulation.tests[test].key.and(epoch), batch);
    }
}

/// A single replica fills every lane, so all of them do as lane 0 does.
fn all_or_none(lanes: LaneSet) -> LaneSet {
    if lanes & 1 == 1 { LaneSet::MAX } else { 0 }
}

impl<S: Simd, T: Real> Kernel<T> for ReplicaLanes<'_, S, T> {
    fn start(&mut self, batch: &Batch<T>) {
        self.is_single = batch.live == 1;
        self.weights.start(batch);
        self.pass_on_weights();
        self.enter(0, batch);
    }

    fn damage(&mut self, phase: usize, batch: &Batch<T>) {
        self.need_weights();
        self.weights.damage(Pass::Phase(phase), batch);
        self.pass_on_weights();
    }

    fn begin_phase(&mut self, phase: usize, batch: &Batch<T>) {
        self.enter(phase, batch);
        (self.trials, self.unfinished.0) = (0, 0);
        let place = self.simulation.phases[phase].key;
        if self.is_single {
            self.single_trials =
                Some(SingleTrials::new(self.simd, self.simulation, Pass::Phase(phase), place, batch));
        } else {
            self.phases[phase].buffer.restart(|| place, batch);
        }
    }

    fn can_fuse(&self, test: usize) -> bool {
        let Test { damage, presentation, .. } = &self.simulation.tests[test];
        !self.is_single
            && self.tests[test].buffer.is_fixed()
            && !damage.is_any()
            && self.simulation.is_plain(presentation)
    }

    fn train(
        &mut self,
        training: Training<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let Training { epochs, rounding, measures: mut rows, outputs, stopping, fused_tests, test_records } =
            training;
        fused_tests.iter().for_each(|&test| self.restart_test(test, 0, rounding, batch));
        self.follow(batch, stopping.learning);
        self.phases[self.phase].allow_for(rounding, batch);
        let Self { simd, layout, phase: index, ref mut weights, ref mut recorder, ref tests, .. } = *self;
        let phase = &self.simulation.phases[index];
        let PassState { buffer, scoring, .. } = &mut self.phases[index];
        let mut single = self.single.as_mut().zip(self.single_trials.as_mut()).filter(|_| self.is_single);
        let learning_lanes = if self.is_single { all_or_none(stopping.learning) } else { stopping.learning };
        let measured = !rows.is_empty();
        let needs = if measured { recorder.needs } else { Needs::default() };
        let keep_outputs = needs.outputs() || !outputs.is_empty();
        let answers = measured || keep_outputs || phase.needs_outputs();

        vectorized!(simd, {
            let lanes = Lanes::<S, T>::LEN;
            let mut learning = LaneLearning {
                rates: Rates::new(simd, &batch.conditions, index, 1.0).only_in(learning_lanes),
                halved_after: None,
                normalize: phase.learning.normalize,
                next_trial: 0,
            };
            if phase.learning.lrate_halved_after.is_some() {
                let trials =
                    |own: &&Simulation| own.phases[index].learning.lrate_halved_after.unwrap_or_default();
                learning.halved_after = Some(Lanes::of_each(simd, &batch.conditions, trials));
            }
            let end = stopping.epoch + epochs;
            while stopping.epoch < end && !progress.is_save_due() {
                learning.next_trial = self.trials;
                let mut kept = outputs
                    .get_mut(self.trials as usize * layout.shape().outputs * lanes..)
                    .unwrap_or_default()
                    .chunks_exact_mut(lanes);
                let learning = Some(&learning);
                let most = if phase.ecrit > 0.0 { 1 } else { end - stopping.epoch };
                let (trials, repeats, single_answers) = if let Some((single, source)) = &mut single {
                    let request = Request { scoring, answers, learning, keep_outputs, epochs: most };
                    let (trials, repeats, answers) = single.run(source, request, batch);
                    (trials, repeats, Some(answers))
                } else {
                    let (trials, repeats) = buffer.next(most, batch);
                    (trials, repeats, None)
                };
                self.trials += (repeats * trials.count) as u64;
                let (continued, done) =
                    (self.unfinished.0 > 0, (self.unfinished.0 + trials.count) % scoring.trials);
                self.unfinished.0 = done;
                let fused_tests = if done == 0 { fused_tests } else { &[] };
                let mut stretches =
                    [Stretch { trials, scoring, answers, learning, keep_outputs }; 1 + MOST_FUSED_TESTS];
                for (stretch, &test) in stretches[1..].iter_mut().zip(fused_tests) {
                    let PassState { buffer, scoring, .. } = &tests[test];
                    *stretch = test_stretch(buffer.fixed_trials(), scoring, recorder.needs, layout, test);
                }
                let stretches = &stretches[..1 + fused_tests.len()];
                let mut answers = match single_answers {
                    Some(answers) => answers,
                    None => weights.run(stretches, repeats),
                };
                progress
                    .advance(repeats * stretches.iter().map(|stretch| stretch.trials.count).sum::<usize>())?;

                for repeat in 0..repeats {
                    let mut totals = if continued { self.unfinished.1 } else { Totals::zero(simd) };
                    let answer = answers.take(&stretches[0]);
                    for (output, values) in answer.outputs.iter().zip(&mut kept) {
                        output.recordable().store(values);
                    }
                    recorder.add(&mut totals, needs, scoring, &trials.repeat(repeat), answer, None);
                    if done > 0 {
                        self.unfinished.1 = totals;
                        break;
                    }
                    let row;
                    (row, rows) = rows.split_at_mut(rows.len().min(recorder.measures.len() * lanes));
                    recorder.finish(&mut totals, needs, scoring, row);
                    let stop = stopping.end_epoch_in_lanes(totals.tss);

                    for (stretch, &test) in stretches[1..].iter().zip(fused_tests) {
                        let (epoch, mut totals) = (stopping.epoch as usize, Totals::zero(simd));
                        let span = layout.section(Group::Test(test)).span(epoch..epoch + 1, lanes);
                        let first = layout.section(Group::Test(0)).first * lanes;
                        let values = &mut test_records[span.start - first..span.end - first];
                        let mut row = layout.test_row(test, values, lanes);
                        let (scoring, needs, answer) =
                            (stretch.scoring, recorder.needs, answers.take(stretch));
                        recorder.add(
                            &mut totals,
                            needs,
                            scoring,
                            &stretch.trials,
                            answer,
                            Some((&mut row, 0)),
                        );
                        recorder.finish(&mut totals, needs, scoring, row.measures);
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
        rounding: &[Rounding],
        mut row: TestRow<T>,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let pass = Pass::Test { test, phase: self.phase };
        let (place, damage, presentation) = self.simulation.pass(pass);
        let is_plain = self.simulation.is_plain(presentation);
        let mut source = None;
        if self.is_single && !damage.is_any() && is_plain {
            self.tests[test].allow_for(rounding, batch);
            source = Some(SingleTrials::new(self.simd, self.simulation, pass, place.and(epoch), batch));
        } else {
            self.need_weights();
            self.restart_test(test, epoch, rounding, batch);
        }
        let (mut single, mut weights) = (self.single.as_mut().zip(source), &mut self.weights);
        if damage.is_any() {
            let copy = self
                .damaged
                .get_or_insert_with(|| Weights::new(self.simd, &self.simulation.network, weights.units));
            copy.copy(weights);
            copy.damage(pass, batch);
            weights = copy;
        }
        let (simd, layout, recorder) = (self.simd, self.layout, &mut self.recorder);
        if !is_plain {
            weights.settle();
            let test = ReadoutTest { pass, epoch, rounding, batch, lane: 0, worth: 1.0, damaged: false };
            let weight = |lane, output, input| weights.values[weights.place(output, input)].lane(lane).wide();
            return test.run_in_lanes(simd, &weight, recorder.measures, row, progress);
        }
        let PassState { buffer, scoring, .. } = &mut self.tests[test];
        vectorized!(simd, {
            let (mut totals, mut done, needs) = (Totals::zero(simd), 0, recorder.needs);
            while done < scoring.trials {
                let (stretch, mut answers) = if let Some((single, source)) = &mut single {
                    let keep_outputs = keeps_outputs(needs, layout, test);
                    let request = Request { scoring, answers: true, learning: None, keep_outputs, epochs: 1 };
                    let (trials, _, answers) = single.run(source, request, batch);
                    (test_stretch(trials, scoring, needs, layout, test), answers)
                } else {
                    let stretch = test_stretch(buffer.next(1, batch).0, scoring, needs, layout, test);
                    (stretch, weights.run(&[stretch], 1))
                };
                let answer = answers.take(&stretch);
                recorder.add(&mut totals, needs, scoring, &stretch.trials, answer, Some((&mut row, done)));
                done += stretch.trials.count;
                progress.advance(stretch.trials.count)?;
            }
            recorder.finish(&mut totals, needs, scoring, row.measures);
            Ok(())
        })
    }

    fn write_weights(&mut self, weight: &(dyn Fn(usize, usize, usize) -> f64 + Sync)) {
        self.weights.write(weight);
        self.pass_on_weights();
    }

    fn read_weights(&mut self, which: Which, _: usize, into: (&mut [T], &mut [T])) {
        self.need_weights();
        let source = self.damaged.as_mut().filter(|_| which == Which::Damaged).unwrap_or(&mut self.weights);
        source.read(self.simulation.network.inputs, into);
    }

    fn read_weight(&mut self, output: usize, input: usize, lanes: &mut [T]) {
        self.need_weights();
        self.weights.settle();
        self.weights.values[self.weights.place(output, input)].store(lanes);
    }

    fn lanes_with_weights_below(
        &mut self,
        limit: T,
        _: &Batch<T>,
        _: &mut Progress,
    ) -> Result<LaneSet, Cancelled> {
        self.need_weights();
        Ok(self.weights.lanes_below(limit))
    }

    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        persist!(archive, self.trials, self.unfinished.0, self.unfinished.1, self.recorder, self.weights)?;
        match self.single.as_mut().zip(self.single_trials.as_mut()).filter(|_| self.is_single) {
            Some((single, source)) => persist!(archive, single.weights, source.order, source.draws),
            None => persist!(archive, self.phases[self.phase].buffer),
        }
    }
}
