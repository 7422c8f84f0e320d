//! Takes one batch of replicas through its phases, tests and recording, on any kernel.

use super::distance::Distances;
use super::groups;

use crate::control::{Cancelled, Progress};
use crate::kernel::Stopping;
use crate::kernel::{Kernel, MOST_FUSED_TESTS, Training, Which};
use crate::model::{Phase, Rounding, Rule, Simulation};
use crate::records::{Cadence, Group, Layout, Outcome, Section, TestRow};
use crate::simd::{Cpu, LaneSet, Real, set_bits};
use crate::trials::Batch;

/// The epochs between looks at whether slow replicas should be deferred.
const PATIENCE: u64 = 8;

/// What is wanted of one batch.
#[derive(Clone, Copy)]
pub(crate) struct BatchOptions {
    /// Without them, the network's section of the records is left alone.
    pub weights: bool,
    /// Whether a few replicas that keep the others waiting may be left for a later batch.
    pub may_defer: bool,
}

/// A kernel, and the place it has reached in each section of the records.
pub(crate) struct Schedule<'a, T> {
    simulation: &'a Simulation,
    layout: &'a Layout,
    kernel: Box<dyn Kernel<T> + 'a>,
    lanes: usize,
    stopping: Stopping,
    /// The last phase to have begun.
    phase: usize,
    /// The next row of each section.
    rows: Vec<usize>,
    /// `[measure][lane]`: one epoch's training measures.
    latest: Vec<T>,
    /// `[measure][lane]`: the measures that each frozen replica holds.
    held: Vec<T>,
    /// Tests of every epoch that the kernel can run on its way.
    fused_tests: Vec<usize>,
    /// Whether it does so in this phase.
    is_fusing: bool,
    /// Whether this phase's weights are checked after each epoch.
    watching_weights: bool,
    /// What is allowed for in the epochs under way, and in the tests that follow them.
    rounding: Rounding,
    distances: Option<Distances<T>>,
    /// Each pattern's measures, for a test that records only their groups'.
    pattern_measures: Vec<T>,
    /// Whether the last weights are still to be recorded.
    final_weights: bool,
}

impl<'a, T: Real> Schedule<'a, T> {
    pub fn new(
        simulation: &'a Simulation,
        layout: &'a Layout,
        kernel: Box<dyn Kernel<T> + 'a>,
        cpu: Cpu,
        lanes: usize,
    ) -> Self {
        let row = vec![T::zero(); layout.section(Group::Train).width * lanes];
        let rows = vec![0; layout.sections().len()];
        Self {
            simulation,
            layout,
            kernel,
            lanes,
            stopping: Stopping::new(0),
            phase: 0,
            rows,
            latest: row.clone(),
            held: row,
            fused_tests: Vec::new(),
            is_fusing: false,
            watching_weights: false,
            rounding: simulation.starting_rounding,
            pattern_measures: Vec::new(),
            final_weights: false,
            distances: layout.shape().weight_distance.then(|| Distances::new(simulation, cpu, lanes)),
        }
    }

    /// Fills `records`, which is `[point][lane]`, and `outcomes`, which is `[replica][phase]`.
    /// Returns the lanes that were deferred. [`Self::finish`] must follow.
    pub fn run(
        &mut self,
        batch: &Batch<T>,
        options: BatchOptions,
        records: &mut [T],
        outcomes: &mut [Outcome],
        progress: &mut Progress,
    ) -> Result<LaneSet, Cancelled> {
        let phases = &self.simulation.phases;
        self.stopping = Stopping::new(batch.live);
        self.phase = 0;
        self.rows.fill(0);
        // The analysis is not the schedule's to fill.
        self.rows[self.layout.place(Group::Analysis)] = 1;
        if !options.weights {
            self.rows[self.layout.place(Group::Network)] = self.layout.section(Group::Network).epochs.len();
        }
        self.kernel.start(batch);
        let shape = self.layout.shape();
        let is_fused = |&test: &usize| {
            shape.tests[test].cadence == Cadence::Every(1)
                && !shape.weight_distance
                && shape.tests[test].groups == 0
                && self.kernel.can_fuse(test)
        };
        self.fused_tests.clear();
        self.fused_tests.extend((0..shape.tests.len()).filter(is_fused).take(MOST_FUSED_TESTS));
        self.rounding = self.simulation.starting_rounding;
        self.take_snapshots(batch, records, progress)?;

        let mut rounding_at_start = self.rounding;
        for (index, phase) in phases.iter().enumerate() {
            let (start, first_row) = (self.stopping.epoch, self.rows[0]);
            self.phase = index;
            self.stopping.begin_phase();
            self.kernel.begin_phase(index, batch);
            self.watching_weights = self.could_overflow(phase, batch, progress)?;
            self.is_fusing = phase.ecrit == 0.0 && !self.watching_weights;
            let end = self.layout.shape().phase_ends[index];
            let mut rounding_until = start;
            while self.stopping.epoch < end {
                let defers = options.may_defer && phase.ecrit > 0.0 && self.stopping.learning != 0;
                let stop = if defers { end.min(self.stopping.epoch + PATIENCE) } else { end };
                if self.stopping.epoch >= rounding_until {
                    let intervals = self.simulation.intervals(phase);
                    let epoch = (self.stopping.epoch - start) / intervals + 1;
                    let (rounding, last) = self.simulation.rounding_in(phase, rounding_at_start, epoch);
                    (self.rounding, rounding_until) =
                        (rounding, last.saturating_mul(intervals).saturating_add(start));
                }
                self.train_until(
                    self.next_snapshot().min(stop).min(rounding_until),
                    batch,
                    records,
                    progress,
                )?;
                if defers {
                    self.stopping.defer_stragglers(end, shape.phase_ends[phases.len() - 1]);
                }
                self.take_snapshots(batch, records, progress)?;
            }
            rounding_at_start = rounding_at_start.after(self.simulation, phase, phase.epochs);
            self.hold_frozen(first_row, records);
            for (lane, outcomes) in outcomes.chunks_exact_mut(phases.len()).enumerate() {
                outcomes[index] = self.stopping.outcome(lane, start);
                if self.simulation.interval.is_some() {
                    outcomes[index].epochs_run =
                        outcomes[index].epochs_run.div_ceil(self.simulation.intervals(phase));
                }
            }
        }
        Ok(self.stopping.deferred)
    }

    /// Completes the records. It needs no patterns, so a large net's can be freed first.
    pub fn finish(&mut self, records: &mut [T]) {
        if std::mem::take(&mut self.final_weights) {
            let (section, network) = (self.layout.section(Group::Network), &self.simulation.network);
            let values =
                &mut records[section.span(section.epochs.len() - 1..section.epochs.len(), self.lanes)];
            read_weights(
                &mut *self.kernel,
                self.simulation,
                Which::Last,
                values,
                network.inputs * network.outputs * self.lanes,
            );
        }
        self.blank_diverged(records);
    }

    /// Whether a Hebbian phase might overflow a weight. Most cannot, and need no check after each epoch.
    fn could_overflow(
        &mut self,
        phase: &Phase,
        batch: &Batch<T>,
        progress: &mut Progress,
    ) -> Result<bool, Cancelled> {
        if phase.rule != Rule::Hebb {
            return Ok(false);
        }
        let set = self.simulation.set(&phase.presentation);
        let largest =
            (set.largest_value() + phase.presentation.noise.bound()).max(phase.presentation.target).max(1.0);
        let growth = phase.highest_lrate() / self.simulation.weight_scale
            * largest
            * largest
            * set.trials() as f64
            * phase.epochs as f64;
        let limit = T::of(T::max_value().wide() / 4.0 - growth);
        Ok(self.stopping.alive & !self.kernel.lanes_with_weights_below(limit, batch, progress)? != 0)
    }

    fn train_until(
        &mut self,
        stop: u64,
        batch: &Batch<T>,
        records: &mut [T],
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (section, lanes) = (self.layout.section(Group::Train), self.lanes);
        let (records, test_records) = records.split_at_mut(section.span(0..section.epochs.len(), lanes).end);
        let fused_tests = if self.is_fusing { &self.fused_tests[..] } else { &[] };
        fused_tests
            .iter()
            .for_each(|&test| self.rows[self.layout.place(Group::Test(test))] = stop as usize + 1);
        let keeps_all = section.epochs.last() == Some(&(section.epochs.len() as u64));
        while self.stopping.epoch < stop {
            let (epoch, row, resting) = (self.stopping.epoch, self.rows[0], self.stopping.resting);
            if self.stopping.learning | resting == 0 {
                let rows = section.epochs[row..].partition_point(|&kept| kept <= stop);
                for values in row..row + rows {
                    records[section.span(values..values + 1, lanes)].copy_from_slice(&self.held);
                }
                (self.stopping.epoch, self.rows[0]) = (stop, row + rows);
                break;
            }
            let unkept = section.epochs.get(row).map_or(stop, |&kept| stop.min(kept - 1)) - epoch;
            let most = if resting != 0 || self.watching_weights { 1 } else { stop - epoch };
            let (epochs, measures) = match (unkept, resting) {
                (0, _) => {
                    let rows = if keeps_all { most } else { 1 };
                    (rows, &mut records[section.span(row..row + rows as usize, lanes)])
                }
                (_, 0) => (unkept.min(most), &mut [][..]),
                _ => (1, &mut self.latest[..]),
            };
            self.kernel.train(
                Training {
                    epochs,
                    rounding: self.rounding,
                    measures,
                    stopping: &mut self.stopping,
                    fused_tests,
                    test_records,
                },
                batch,
                progress,
            )?;
            for lane in set_bits(resting) {
                (lane..measures.len()).step_by(lanes).for_each(|slot| self.held[slot] = measures[slot]);
            }
            if unkept == 0 {
                self.rows[0] += (self.stopping.epoch - epoch) as usize;
            }
            if self.watching_weights {
                self.stopping.diverge(!self.kernel.lanes_with_weights_below(
                    T::infinity(),
                    batch,
                    progress,
                )?);
            }
        }
        Ok(())
    }

    /// The next epoch after which training must pause.
    fn next_snapshot(&self) -> u64 {
        let sections = self.layout.sections().iter().zip(&self.rows).skip(1).enumerate();
        let pausing = sections.filter(|(index, _)| !(self.is_fusing && self.fused_tests.contains(index)));
        pausing.filter_map(|(_, (section, &row))| section.epochs.get(row).copied()).min().unwrap_or(u64::MAX)
    }

    /// Runs the tests and saves the weights that are due now.
    fn take_snapshots(
        &mut self,
        batch: &Batch<T>,
        records: &mut [T],
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (sections, epoch) = (self.layout.sections(), self.stopping.epoch);
        for (index, (section, row)) in sections.iter().zip(&mut self.rows).enumerate().skip(1) {
            if section.epochs.get(*row) == Some(&epoch) {
                let values = &mut records[section.span(*row..*row + 1, self.lanes)];
                *row += 1;
                let weights = self.simulation.network.inputs * self.simulation.network.outputs * self.lanes;
                let is_test = index <= self.simulation.tests.len();
                match is_test.then(|| self.simulation.test_in(index - 1, self.phase)) {
                    // The row will be blanked.
                    _ if self.stopping.alive == 0 => {}
                    Some(test) => {
                        let TestRow { measures, mut patterns, outputs, groups } =
                            self.layout.test_row(index - 1, values, self.lanes);
                        let grouping = self.simulation.grouping(index - 1);
                        if let Some(grouping) = grouping.filter(|_| patterns.is_empty()) {
                            let size = groups.len() / grouping.values.len() * grouping.codes.len();
                            self.pattern_measures.resize(size, T::zero());
                            patterns = &mut self.pattern_measures;
                        }
                        let row = TestRow { measures, patterns, outputs, groups: &mut [] };
                        self.kernel.test(index - 1, epoch, self.rounding, row, batch, progress)?;
                        if let Some(grouping) = grouping {
                            groups::measure_groups(
                                &self.layout.shape().measures,
                                grouping,
                                self.lanes,
                                patterns,
                                groups,
                            );
                        }
                        if let Some(distances) = &mut self.distances {
                            self.kernel.settle_weights(batch, progress)?;
                            read_weights(
                                &mut *self.kernel,
                                self.simulation,
                                if test.damage.is_any() { Which::Damaged } else { Which::Own },
                                &mut distances.weights,
                                weights,
                            );
                            let last = values.len() - self.lanes;
                            distances.measure(
                                self.simulation,
                                test.presentation.set,
                                batch,
                                &mut values[last..],
                                progress,
                            )?;
                        }
                    }
                    None if index == self.layout.place(Group::Traces) => {
                        for (value, &(output, input)) in values.iter_mut().zip(&self.simulation.traces) {
                            *value = (self.kernel.weight(output, input)
                                * T::of(self.simulation.weight_scale))
                            .recordable();
                        }
                    }
                    None => {
                        self.kernel.settle_weights(batch, progress)?;
                        self.final_weights = *row == section.epochs.len();
                        if !self.final_weights {
                            read_weights(&mut *self.kernel, self.simulation, Which::Own, values, weights);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Repeats each frozen replica's measures through the rest of the phase.
    fn hold_frozen(&self, first_row: usize, records: &mut [T]) {
        let section = self.layout.section(Group::Train);
        for lane in set_bits(self.stopping.met) {
            let from = section
                .epochs
                .partition_point(|&epoch| epoch <= self.stopping.stopped_at[lane])
                .max(first_row);
            for row in from..self.rows[0].min(self.all_frozen_from(section)) {
                let values = &mut records[section.span(row..row + 1, self.lanes)];
                (lane..values.len()).step_by(self.lanes).for_each(|slot| values[slot] = self.held[slot]);
            }
        }
    }

    /// The first row after the batch's last pass. From there on, whole rows were copied from `held`.
    fn all_frozen_from(&self, section: &Section) -> usize {
        if self.stopping.learning != 0 {
            return usize::MAX;
        }
        let stopped = set_bits(self.stopping.met | self.stopping.diverged | self.stopping.deferred)
            .map(|lane| self.stopping.stopped_at[lane]);
        let last_pass = stopped.max().unwrap_or(0) + 1;
        section.epochs.partition_point(|&epoch| epoch <= last_pass)
    }

    fn blank_diverged(&self, records: &mut [T]) {
        for lane in set_bits(self.stopping.diverged) {
            let tests = (0..self.simulation.tests.len()).map(Group::Test);
            for section in tests
                .chain([Group::Train, Group::Traces, Group::Network])
                .map(|group| self.layout.section(group))
            {
                let from = section.epochs.partition_point(|&epoch| epoch < self.stopping.diverged_at[lane]);
                let values = &mut records[section.span(from..section.epochs.len(), self.lanes)];
                values.iter_mut().skip(lane).step_by(self.lanes).for_each(|value| *value = T::nan());
            }
        }
    }
}

/// Fills `values` with this many `weights` and then the biases, at their true worth.
fn read_weights<T: Real>(
    kernel: &mut dyn Kernel<T>,
    simulation: &Simulation,
    which: Which,
    values: &mut [T],
    weights: usize,
) {
    kernel.read_weights(which, values.split_at_mut(weights));
    let unit = T::of(simulation.weight_scale);
    if unit != T::one() {
        values.iter_mut().for_each(|value| *value *= unit);
    }
}
