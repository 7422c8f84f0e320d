//! Takes one batch of replicas through its phases, on any kernel. What is recorded on the way is in `recording`.

use faer::Mat;

use super::nearest::CandidateCache;
use super::timeline::Timeline;
use super::weight_measures::WeightMeasures;
use crate::control::{Archive, Cancelled, Progress, ThreadPool, persist};
use crate::kernel::{Divergence, Kernel, MOST_FUSED_TESTS, Training};
use crate::model::{Phase, Simulation};
use crate::records::{Cadence, Group, Layout, Outcome};
use crate::simd::{Cpu, LaneSet, Real, set_bits};
use crate::trials::Batch;

/// The epochs between looks at whether slow replicas should be deferred.
const PATIENCE: u64 = 8;

/// What is wanted of one batch.
#[derive(Clone, Copy)]
pub(crate) struct BatchOptions {
    /// Whether weights are recorded. Without them, the network's section of the records is left alone.
    pub weights: bool,
    /// Whether a few replicas that keep the others waiting may be left for a later batch.
    pub may_defer: bool,
}

/// Where a batch's results go.
pub(crate) struct Results<'r, T> {
    /// `[point][lane]`
    pub records: &'r mut [T],
    /// `[replica][phase]`
    pub outcomes: &'r mut [Outcome],
}

/// A kernel, and the place it has reached in each section of the records.
pub(crate) struct Schedule<'a, T> {
    /// It has the structure of the batch's conditions, but not their numbers.
    pub(super) simulation: &'a Simulation,
    pub(super) layout: &'a Layout,
    pub(super) kernel: Box<dyn Kernel<T> + 'a>,
    pub(super) cpu: Cpu,
    pub(super) pool: &'a dyn ThreadPool,
    pub(super) lanes: usize,
    pub(super) timeline: Timeline,
    /// The next row of each section.
    pub(super) rows: Vec<usize>,
    /// `[measure][lane]`: one epoch's training measures.
    latest: Vec<T>,
    /// `[measure][lane]`: the measures that each frozen replica holds.
    pub(super) held: Vec<T>,
    /// Tests of every epoch that the kernel can run within its training loop.
    fused_tests: Vec<usize>,
    /// Whether it does so in this phase.
    is_fusing: bool,
    /// Whether this phase's weights are checked after each epoch.
    watches_weights: bool,
    pub(super) weight_measures: WeightMeasures<T>,
    /// The phase and the serial of the conditions that were last solved for, and each lane's weights or one for all.
    pub(super) solved: ((usize, u64), Vec<Mat<f64>>),
    /// Each pattern's measures, for a test that records only their groups'.
    pub(super) pattern_measures: Vec<T>,
    /// One for each test.
    pub(super) candidates: Vec<CandidateCache>,
    /// Whether the last weights are still to be recorded.
    pub(super) owes_final_weights: bool,
    /// `[lane]`: what a stored weight of 1 is worth.
    pub(super) weight_scales: Vec<T>,
}

impl<'a, T: Real> Schedule<'a, T> {
    pub fn new(
        simulation: &'a Simulation,
        layout: &'a Layout,
        kernel: Box<dyn Kernel<T> + 'a>,
        (cpu, pool): (Cpu, &'a dyn ThreadPool),
        lanes: usize,
    ) -> Self {
        let row = vec![T::zero(); layout.section(Group::Train).width * lanes];
        Self {
            simulation,
            layout,
            kernel,
            lanes,
            timeline: Timeline::new(),
            rows: vec![0; layout.sections().len()],
            latest: row.clone(),
            held: row,
            fused_tests: Vec::new(),
            is_fusing: false,
            watches_weights: false,
            pattern_measures: Vec::new(),
            owes_final_weights: false,
            weight_scales: vec![T::one(); lanes],
            weight_measures: WeightMeasures::default(),
            solved: ((usize::MAX, 0), Vec::new()),
            candidates: layout.shape().tests.iter().map(|_| CandidateCache::default()).collect(),
            cpu,
            pool,
        }
    }

    /// Fills `results`, going on from a saved state if `progress` has one for these `replicas`.
    /// Returns the lanes that were deferred. [`Self::finish`] must follow.
    pub fn run(
        &mut self,
        batch: &mut Batch<T>,
        replicas: &[[u64; 2]],
        options: BatchOptions,
        results: &mut Results<T>,
        progress: &mut Progress,
    ) -> Result<LaneSet, Cancelled> {
        self.start(batch, options);
        let loaded = progress.begin_batch(replicas, |archive| self.persist(archive, batch, options, results));
        if loaded != Some(true) {
            if loaded.is_some() {
                self.start(batch, options);
            }
            self.damage_at_once(0, batch);
            self.take_snapshots(batch, results.records, progress)?;
            self.begin_phase(0, batch, progress)?;
        }
        loop {
            self.run_phase(batch, options, results, progress)?;
            match self.timeline.phase + 1 {
                next if next < self.simulation.phases.len() => self.begin_phase(next, batch, progress)?,
                _ => return Ok(self.timeline.stopping.deferred),
            }
        }
    }

    fn start(&mut self, batch: &Batch<T>, options: BatchOptions) {
        let (layout, shape) = (self.layout, self.layout.shape());
        self.timeline.restart(&batch.conditions, batch.live);
        self.rows.fill(0);
        // Neither of these is filled at an epoch's end.
        self.rows[layout.place(Group::Trials)] = 1;
        self.rows[layout.place(Group::Analysis)] = 1;
        if !options.weights {
            self.rows[layout.place(Group::Network)] = layout.section(Group::Network).epochs.len();
        }
        for (lane, scale) in self.weight_scales.iter_mut().enumerate() {
            *scale = T::of(batch.condition(lane).weight_scale);
        }
        self.kernel.start(batch);
        let has_sudden_damage =
            self.simulation.phases.iter().any(|phase| phase.epochs == 0 && phase.damage.is_any());
        let is_fused = |&test: &usize| {
            shape.tests[test].cadence == Cadence::Every(1)
                && shape.tail(test) == 0
                && !has_sudden_damage
                && shape.tests[test].groups == 0
                && self.kernel.can_fuse(test)
        };
        self.fused_tests.clear();
        self.fused_tests.extend((0..shape.tests.len()).filter(is_fused).take(MOST_FUSED_TESTS));
    }

    /// Does the damage of the phases without epochs from `first` on. They end at this epoch, so its records show it.
    fn damage_at_once(&mut self, first: usize, batch: &Batch<T>) {
        for (phase, _) in
            (first..).zip(&self.simulation.phases[first..]).take_while(|(_, phase)| phase.epochs == 0)
        {
            self.damage(phase, batch);
        }
    }

    fn damage(&mut self, phase: usize, batch: &Batch<T>) {
        if self.timeline.take_damage(&batch.conditions, phase) {
            self.kernel.damage(phase, batch);
        }
    }

    fn begin_phase(
        &mut self,
        phase: usize,
        batch: &mut Batch<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        self.damage(phase, batch);
        self.solve(phase, batch, progress)?;
        self.timeline.begin_phase(&batch.conditions, phase);
        self.kernel.begin_phase(phase, batch);
        self.watches_weights = self.could_overflow(batch, progress)?;
        self.is_fusing = self.simulation.phases[phase].ecrit == 0.0 && !self.watches_weights;
        Ok(())
    }

    /// Runs what is left of the phase.
    fn run_phase(
        &mut self,
        batch: &mut Batch<T>,
        options: BatchOptions,
        results: &mut Results<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (phases, index) = (&self.simulation.phases, self.timeline.phase);
        let (end, last) =
            (self.timeline.end(self.simulation), self.layout.shape().phase_ends[phases.len() - 1]);
        while self.timeline.stopping.epoch < end {
            self.timeline.update_rounding(&batch.conditions);
            let stopping = &self.timeline.stopping;
            let defers = options.may_defer && phases[index].ecrit > 0.0 && stopping.learning != 0;
            let stop = if defers { end.min(stopping.epoch + PATIENCE) } else { end };
            let stop = stop.min(self.next_snapshot()).min(self.timeline.rounding_until);
            self.train_until(stop, batch, options, results, progress)?;
            if defers {
                self.timeline.stopping.defer_stragglers(end, last);
            }
            if stop == end {
                self.timeline.settle_rounding(&batch.conditions);
                self.damage_at_once(index + 1, batch);
            }
            self.take_snapshots(batch, results.records, progress)?;
        }
        self.hold_frozen(results.records);
        self.finish_trials(batch, results.records);
        for (lane, outcomes) in results.outcomes.chunks_exact_mut(phases.len()).enumerate() {
            outcomes[index] = self.timeline.stopping.outcome(lane, self.timeline.start);
            if self.simulation.interval.is_some() {
                outcomes[index].epochs_run =
                    outcomes[index].epochs_run.div_ceil(self.simulation.intervals(&phases[index]));
            }
        }
        Ok(())
    }

    /// Whether a phase that is judged by its weights might overflow one. Most cannot, and need no check after each epoch.
    fn could_overflow(&mut self, batch: &Batch<T>, progress: &mut Progress) -> Result<bool, Cancelled> {
        if self.timeline.stopping.divergence != Divergence::Weights {
            return Ok(false);
        }
        let most_growth = |own: &&Simulation| {
            let Phase { presentation, learning, epochs, .. } = &own.phases[self.timeline.phase];
            let set = own.set(presentation);
            // Normalising divides by `x . x`, which only integers and a bias keep away from 0.
            let is_away_from_zero =
                own.network.bias || (set.has_integers() && presentation.noise.input == 0.0);
            if learning.normalize && !is_away_from_zero {
                return f64::INFINITY;
            }
            let largest =
                (set.largest_value() + presentation.noise.bound()).max(presentation.target).max(1.0);
            let step =
                learning.highest_lrate() * learning.highest_salience() / own.weight_scale * largest * largest;
            step * set.trials() as f64 * *epochs as f64
        };
        let limit =
            T::of(T::max_value().wide() / 4.0 - batch.conditions.iter().map(most_growth).fold(0.0, f64::max));
        Ok(self.timeline.stopping.alive & !self.kernel.lanes_with_weights_below(limit, batch, progress)? != 0)
    }

    fn train_until(
        &mut self,
        stop: u64,
        batch: &mut Batch<T>,
        options: BatchOptions,
        results: &mut Results<T>,
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (section, lanes) = (self.layout.section(Group::Train), self.lanes);
        let fused = if self.is_fusing { self.fused_tests.len() } else { 0 };
        for &test in &self.fused_tests[..fused] {
            self.rows[self.layout.place(Group::Test(test))] = stop as usize + 1;
        }
        let phase = &self.simulation.phases[self.timeline.phase];
        let is_fresh = self.simulation.set(&phase.presentation).is_fresh();
        let keeps_all = section.epochs.last() == Some(&(section.epochs.len() as u64));
        let [kept_outputs, _] = self.trial_spans();
        while self.timeline.stopping.epoch < stop {
            if progress.is_save_due() {
                progress.save(|archive| self.persist(archive, batch, options, results));
            }
            let (records, outputs) = results.records[..kept_outputs.end].split_at_mut(kept_outputs.start);
            let (records, test_records) =
                records.split_at_mut(section.span(0..section.epochs.len(), lanes).end);
            let Timeline { stopping, rounding, start, .. } = &mut self.timeline;
            let (epoch, row, resting) = (stopping.epoch, self.rows[0], stopping.resting);
            if stopping.learning | resting == 0 {
                let rows = section.epochs[row..].partition_point(|&kept| kept <= stop);
                for values in row..row + rows {
                    records[section.span(values..values + 1, lanes)].copy_from_slice(&self.held);
                }
                (stopping.epoch, self.rows[0]) = (stop, row + rows);
                break;
            }
            let unkept = section.epochs.get(row).map_or(stop, |&kept| stop.min(kept - 1)) - epoch;
            if is_fresh {
                batch.refresh(
                    phase.presentation.set,
                    phase.occasion((epoch - *start) / self.simulation.intervals(phase)),
                );
            }
            let most = if resting != 0 || self.watches_weights || is_fresh { 1 } else { stop - epoch };
            let (epochs, measures) = match (unkept, resting) {
                (0, _) => {
                    let rows = if keeps_all { most } else { 1 };
                    (rows, &mut records[section.span(row..row + rows as usize, lanes)])
                }
                (_, 0) => (unkept.min(most), &mut [][..]),
                _ => (1, &mut self.latest[..]),
            };
            let fused_tests = &self.fused_tests[..fused];
            if phase.solution.is_some()
                && measures.is_empty()
                && outputs.is_empty()
                && fused == 0
                && self.simulation.interval.is_none()
            {
                // The weights are already set, and nothing is wanted of their outputs.
                stopping.epoch += epochs;
                continue;
            }
            self.kernel.train(
                Training { epochs, rounding, measures, outputs, stopping, fused_tests, test_records },
                batch,
                progress,
            )?;
            if stopping.epoch == epoch {
                // The kernel has paused within an epoch, to be saved.
                continue;
            }
            for lane in set_bits(resting) {
                (lane..measures.len()).step_by(lanes).for_each(|slot| self.held[slot] = measures[slot]);
            }
            if unkept == 0 {
                self.rows[0] += (stopping.epoch - epoch) as usize;
            }
            if self.watches_weights {
                stopping.diverge(!self.kernel.lanes_with_weights_below(T::infinity(), batch, progress)?);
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

    /// Saves or loads the batch's whole state, with what it has recorded so far. It must have been started.
    fn persist(
        &mut self,
        archive: &mut Archive,
        batch: &Batch<T>,
        options: BatchOptions,
        results: &mut Results<T>,
    ) -> std::io::Result<()> {
        persist!(archive, self.timeline, self.rows[..], self.is_fusing, self.watches_weights)?;
        archive.values(&mut self.held)?;
        if archive.is_loading() {
            self.timeline.stopping.set_criteria(&batch.conditions, self.timeline.phase);
            self.kernel.begin_phase(self.timeline.phase, batch);
        }
        for (index, (section, &rows)) in self.layout.sections().iter().zip(&self.rows).enumerate() {
            if options.weights || index != self.layout.place(Group::Network) {
                archive.values(
                    &mut results.records[section.span(0..rows.min(section.epochs.len()), self.lanes)],
                )?;
            }
        }
        for Outcome { epochs_run, reached_ecrit, diverged } in results.outcomes.iter_mut() {
            persist!(archive, *epochs_run, *reached_ecrit, *diverged)?;
        }
        self.kernel.persist(archive)
    }
}
