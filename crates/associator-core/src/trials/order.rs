//! One replica's order of trials, handed out a recording interval at a time. Unless events are recorded within epochs, a recording interval is an epoch.

use crate::model::{Order, Phase, Simulation};
use crate::patterns::PatternSet;
use crate::random::{Key, Purpose, Stream};

#[derive(Clone)]
pub(crate) struct TrialOrder {
    stream: Stream,
    /// The pair of each trial of this epoch, and how many have been handed out.
    pairs: Vec<u32>,
    used: usize,
}

impl TrialOrder {
    pub fn new(phase: Key, replica: Key) -> Self {
        Self { stream: Stream::new(phase.to(Purpose::Order), replica, 0), pairs: Vec::new(), used: 0 }
    }

    pub fn next(&mut self, simulation: &Simulation, phase: &Phase) -> &[u32] {
        if self.used == self.pairs.len() {
            arrange(&mut self.stream, phase.order, simulation.set(&phase.presentation), &mut self.pairs);
            self.used = 0;
        }
        let first = self.used;
        self.used =
            simulation.interval.map_or(self.pairs.len(), |interval| self.pairs.len().min(first + interval));
        &self.pairs[first..self.used]
    }
}

/// Fills `pairs` with the pair of each trial of an epoch.
pub(crate) fn arrange(stream: &mut Stream, order: Order, set: &PatternSet, pairs: &mut Vec<u32>) {
    let trials = set.trials();
    pairs.clear();
    pairs.extend(set.trial_pairs());
    match order {
        Order::Sequential => {}
        Order::Permuted => {
            (0..trials).for_each(|trial| pairs.swap(trial, trial + stream.below(trials - trial)))
        }
        Order::Sampled => *pairs = (0..trials).map(|_| pairs[stream.below(trials)]).collect(),
    }
}
