//! The records of single trials. The kernels give the outputs, and the schedule adds which pair each trial showed.

use std::ops::Range;

use super::schedule::Schedule;
use crate::model::{Order, Pass, Phase};
use crate::records::Group;
use crate::simd::Real;
use crate::trials::{Batch, TrialOrder};

impl<T: Real> Schedule<'_, T> {
    /// Where this phase's outputs and its pairs' numbers lie in the records. Both are empty if trials are not recorded.
    pub(super) fn trial_spans(&self) -> [Range<usize>; 2] {
        let (simulation, shape, first) =
            (self.simulation, self.layout.shape(), self.layout.section(Group::Trials).first);
        let trials = |phase: &Phase| {
            if shape.trials > 0 {
                phase.epochs as usize * simulation.set(&phase.presentation).trials()
            } else {
                0
            }
        };
        let before: usize = simulation.phases[..self.timeline.phase].iter().map(trials).sum();
        let end = before + trials(&simulation.phases[self.timeline.phase]);
        [(first, shape.outputs), (first + shape.trials * shape.outputs, 1)]
            .map(|(first, width)| (first + before * width) * self.lanes..(first + end * width) * self.lanes)
    }

    /// Completes the records of a phase that has ended. The trials after a replica has stopped or diverged are NaN.
    pub(super) fn finish_trials(&self, batch: &Batch<T>, records: &mut [T]) {
        let (spans, Self { simulation, lanes, timeline, .. }) = (self.trial_spans(), self);
        if spans[1].is_empty() {
            return;
        }
        let (phase, patterns) = (&simulation.phases[timeline.phase], &mut records[spans[1].clone()]);
        let (set, is_alike) = (simulation.set(&phase.presentation), phase.order == Order::Sequential);
        for lane in 0..if is_alike { 1 } else { batch.live } {
            let mut order = TrialOrder::new(simulation, Pass::Phase(timeline.phase), batch.keys[lane]);
            let mut rows = patterns.chunks_exact_mut(*lanes);
            while rows.len() > 0 {
                for (&pair, row) in order.take(set, usize::MAX).iter().zip(&mut rows) {
                    if is_alike { row.fill(T::of(pair.into())) } else { row[lane] = T::of(pair.into()) }
                }
            }
        }
        for (span, width) in spans.into_iter().zip([simulation.network.outputs, 1]) {
            for lane in 0..batch.live {
                let run =
                    simulation.trials_in(phase, timeline.stopping.outcome(lane, timeline.start).epochs_run);
                let rest = &mut records[span.start + run * width * lanes..span.end];
                rest.iter_mut().skip(lane).step_by(*lanes).for_each(|value| *value = T::nan());
            }
        }
    }
}
