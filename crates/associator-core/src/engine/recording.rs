//! What the schedule records between epochs: tests, traces and weights, and the rows of replicas that have stopped.

use super::schedule::Schedule;
use crate::control::{Cancelled, Progress};
use crate::kernel::{Kernel, Which};
use crate::model::Network;
use crate::records::{Group, Section};
use crate::simd::{Real, set_bits};
use crate::trials::Batch;

impl<T: Real> Schedule<'_, T> {
    /// Completes the records. It needs no patterns, so a large net's can be freed first.
    pub fn finish(&mut self, records: &mut [T]) {
        if std::mem::take(&mut self.owes_final_weights) {
            let section = self.layout.section(Group::Network);
            let values =
                &mut records[section.span(section.epochs.len() - 1..section.epochs.len(), self.lanes)];
            read_weights(
                &mut *self.kernel,
                &self.simulation.network,
                Which::Last,
                0,
                &self.weight_scales,
                values,
            );
        }
        self.blank_diverged(records);
    }

    /// Runs the tests and saves the weights that are due now.
    pub(super) fn take_snapshots(
        &mut self,
        batch: &mut Batch<T>,
        records: &mut [T],
        progress: &mut Progress,
    ) -> Result<(), Cancelled> {
        let (layout, epoch) = (self.layout, self.timeline.stopping.epoch);
        for (index, section) in layout.sections().iter().enumerate().skip(1) {
            let row = self.rows[index];
            if section.epochs.get(row) != Some(&epoch) {
                continue;
            }
            self.rows[index] += 1;
            let values = &mut records[section.span(row..row + 1, self.lanes)];
            if self.timeline.stopping.alive == 0 {
                // The row will be blanked.
            } else if index <= self.simulation.tests.len() {
                self.run_test(index - 1, values, batch, progress)?;
            } else if index == layout.place(Group::Traces) {
                self.kernel.settle_weights(batch, progress)?;
                for (lanes, &(output, input)) in
                    values.chunks_exact_mut(self.lanes).zip(&self.simulation.traces)
                {
                    self.kernel.read_weight(output, input, lanes);
                    lanes
                        .iter_mut()
                        .zip(&self.weight_scales)
                        .for_each(|(value, &scale)| *value = (*value * scale).recordable());
                }
            } else {
                self.kernel.settle_weights(batch, progress)?;
                self.owes_final_weights = row + 1 == section.epochs.len();
                if !self.owes_final_weights {
                    read_weights(
                        &mut *self.kernel,
                        &self.simulation.network,
                        Which::Own,
                        0,
                        &self.weight_scales,
                        values,
                    );
                }
            }
        }
        Ok(())
    }

    /// Repeats each frozen replica's measures through the rest of the phase.
    pub(super) fn hold_frozen(&self, records: &mut [T]) {
        let section = self.layout.section(Group::Train);
        for lane in set_bits(self.timeline.stopping.met) {
            let from =
                section.epochs.partition_point(|&epoch| epoch <= self.timeline.stopping.stopped_at[lane]);
            for row in from..self.rows[0].min(self.all_frozen_from(section)) {
                let values = &mut records[section.span(row..row + 1, self.lanes)];
                (lane..values.len()).step_by(self.lanes).for_each(|slot| values[slot] = self.held[slot]);
            }
        }
    }

    /// The first row after the batch's last pass. From there on, whole rows were copied from `held`.
    fn all_frozen_from(&self, section: &Section) -> usize {
        if self.timeline.stopping.learning != 0 {
            return usize::MAX;
        }
        let stopped = set_bits(
            self.timeline.stopping.met | self.timeline.stopping.diverged | self.timeline.stopping.deferred,
        )
        .map(|lane| self.timeline.stopping.stopped_at[lane]);
        let last_pass = stopped.max().unwrap_or(0) + 1;
        section.epochs.partition_point(|&epoch| epoch <= last_pass)
    }

    fn blank_diverged(&self, records: &mut [T]) {
        for lane in set_bits(self.timeline.stopping.diverged) {
            let tests = (0..self.simulation.tests.len()).map(Group::Test);
            for section in tests
                .chain([Group::Train, Group::Traces, Group::Network])
                .map(|group| self.layout.section(group))
            {
                let from =
                    section.epochs.partition_point(|&epoch| epoch < self.timeline.stopping.diverged_at[lane]);
                let values = &mut records[section.span(from..section.epochs.len(), self.lanes)];
                values.iter_mut().skip(lane).step_by(self.lanes).for_each(|value| *value = T::nan());
            }
        }
    }
}

/// Fills `values` with the weights and then the biases of some output units from `first` on, at their true worth.
/// `scales` has one for each lane.
pub(super) fn read_weights<T: Real>(
    kernel: &mut dyn Kernel<T>,
    network: &Network,
    which: Which,
    first: usize,
    scales: &[T],
    values: &mut [T],
) {
    kernel.read_weights(which, first, values.split_at_mut(values.len() / network.fan_in() * network.inputs));
    match *scales {
        _ if scales.iter().all(|&scale| scale == T::one()) => {}
        [scale] => values.iter_mut().for_each(|value| *value *= scale),
        _ => {
            for lanes in values.chunks_exact_mut(scales.len()) {
                lanes.iter_mut().zip(scales).for_each(|(value, &scale)| *value *= scale);
            }
        }
    }
}
