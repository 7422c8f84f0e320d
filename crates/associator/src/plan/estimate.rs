//! How long a run will take, from timing a little of it.

use std::time::{Duration, Instant};

use associator_core::control::{Cancelled, Progress};
use associator_core::engine::{Singles, Workspace};

use super::{Plan, WorkItem, tasks};
use crate::system;

impl Plan {
    /// Times a small sample of the work, and scales it to the whole run. Writing is not counted.
    pub fn estimate_seconds(&self) -> f64 {
        const SAMPLES: usize = 5;
        let count = self.conditions.len();
        let mut conditions: Vec<usize> =
            (0..SAMPLES).map(|sample| (2 * sample + 1) * count / (2 * SAMPLES)).collect();
        conditions.dedup();
        let (seconds, work) = conditions.into_iter().fold((0.0, 0.0), |(seconds, work), condition| {
            let replica_work = self.conditions[condition].replica_work;
            (seconds + self.seconds_per_work(condition) * replica_work, work + replica_work)
        });
        // A shared set is factorised once, which a sample is too short to show.
        let once = self.conditions.iter().enumerate().map(|(index, condition)| {
            1e-9 * tasks::factorising_work(&condition.simulation, self.layout(index), true)
        });
        once.sum::<f64>()
            + self.work * seconds / work / self.budget.threads.min(system::cores()) as f64
            + self.theory_seconds()
    }

    fn seconds_per_work(&self, condition: usize) -> f64 {
        let (item, settings) = (self.first_item(condition), &self.conditions[condition]);
        let range = associator_core::engine::ReplicaRange { kept: 0, ..self.range(&item) };
        // A long unit is timed from its first report, which leaves out its setting up.
        let (start, mut first_report, mut trials) = (Instant::now(), None, 0);
        let mut report = |done| {
            trials += if first_report.is_some() { done } else { 0 };
            if first_report.get_or_insert_with(Instant::now).elapsed() > Duration::from_millis(40) {
                Err(Cancelled)
            } else {
                Ok(())
            }
        };
        let mut progress = Progress::new(settings.simulation.network.size(), &mut report);
        let finished = range.run(&mut Singles::default(), &mut Workspace::default(), &mut progress).is_ok();
        match first_report {
            // An analysis has no trials to count, so its work is taken at its rough worth.
            _ if !finished && (trials == 0 || settings.simulation.analysis.is_some()) => 1e-9,
            Some(first) if !finished => {
                first.elapsed().as_secs_f64()
                    / (trials as f64 * self.work_per_trial(&item) * self.unpooled_work(&item)
                        / self.item_work(&item))
            }
            _ => start.elapsed().as_secs_f64() / self.unpooled_work(&item),
        }
    }

    /// The part of [`Plan::item_work`] that one replica's trial stands for.
    pub(crate) fn work_per_trial(&self, item: &WorkItem) -> f64 {
        self.item_work(item)
            / ((item.replicas.end - item.replicas.start) as f64
                * self.conditions[item.condition].replica_trials)
    }
}
