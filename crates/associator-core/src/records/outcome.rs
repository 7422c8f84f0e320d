//! How replicas ended each phase.

use std::collections::BTreeMap;

/// How one replica ended one phase.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Outcome {
    /// The epochs in which it learned, counting the one that met the criterion or diverged.
    pub epochs_run: u64,
    /// Whether an epoch's tss fell below `ecrit`.
    pub reached_ecrit: bool,
    /// Whether it diverged, in this phase or an earlier one.
    pub diverged: bool,
}

/// How many replicas ended one phase in each way.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OutcomeCounts(BTreeMap<Outcome, u64>);

impl OutcomeCounts {
    /// Counts `replicas` more with this outcome.
    pub fn add(&mut self, outcome: Outcome, replicas: u64) {
        *self.0.entry(outcome).or_default() += replicas;
    }

    /// Adds the counts of `other`.
    pub fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(&outcome, &replicas)| self.add(outcome, replicas));
    }

    /// Each outcome, with its number of replicas.
    pub fn iter(&self) -> impl Iterator<Item = (Outcome, u64)> {
        self.0.iter().map(|(&outcome, &replicas)| (outcome, replicas))
    }

    /// The number of replicas for which `test` holds.
    pub fn count(&self, test: impl Fn(&Outcome) -> bool) -> u64 {
        self.0.iter().filter(|(outcome, _)| test(outcome)).map(|(_, replicas)| replicas).sum()
    }

    /// The mean and sample standard deviation of `value` over replicas.
    pub fn mean_and_sd(&self, value: impl Fn(&Outcome) -> u64) -> (f64, f64) {
        let replicas = self.count(|_| true) as f64;
        let values = || self.0.iter().map(|(outcome, &count)| (value(outcome) as f64, count as f64));
        let mean = values().map(|(value, count)| value * count).sum::<f64>() / replicas;
        let squares: f64 = values().map(|(value, count)| (value - mean).powi(2) * count).sum();
        (mean, (squares / (replicas - 1.0).max(1.0)).sqrt())
    }

    /// The epoch by which half of all replicas had met the criterion, if half did.
    pub fn median_epochs_to_criterion(&self) -> Option<u64> {
        let (half, mut reached) = (self.count(|_| true).div_ceil(2), 0);
        self.0.iter().filter(|(outcome, _)| outcome.reached_ecrit).find_map(|(outcome, replicas)| {
            reached += replicas;
            (reached >= half).then_some(outcome.epochs_run)
        })
    }
}
