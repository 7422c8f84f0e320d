//! Carries the weights' moments through an epoch, over every order that it can have.

use std::collections::BTreeMap;

use super::moments::{Expected, WeightMoments};
use crate::analysis::Pairs;
use crate::control::{Cancelled, Progress};
use crate::model::{Order, Phase};

/// A permuted epoch of P trials takes `P 2^(P-1)` steps.
pub(super) const MOST_PERMUTED: usize = 12;

/// The sets of moments that an epoch holds at once.
pub(super) fn states(order: Order, trials: usize) -> f64 {
    if order == Order::Permuted { 3.0 + (1u64 << trials.min(MOST_PERMUTED)) as f64 / 2.0 } else { 3.0 }
}

/// The times that an epoch calls on one trial's formula.
pub(super) fn steps(order: Order, trials: usize) -> f64 {
    trials as f64
        * match order {
            Order::Sequential => 1.0,
            Order::Sampled => trials as f64,
            Order::Permuted => states(order, trials),
        }
}

pub(super) struct Epoch<'a> {
    pub phase: &'a Phase,
    pub pairs: &'a Pairs,
    /// The pair of each trial in sequential order.
    pub trials: Vec<u32>,
}

impl Epoch<'_> {
    /// Runs the epoch of this `number` in its phase, from 0.
    pub fn run(
        &self,
        number: u64,
        moments: &mut WeightMoments,
        progress: &mut Progress,
    ) -> Result<Expected, Cancelled> {
        let (count, mut total) = (self.trials.len(), Expected::default());
        let mut learn = |moments: &mut WeightMoments, trial: usize, shown: usize, chance: f64| {
            let Phase { presentation, learning, .. } = self.phase;
            total.add(
                chance,
                moments.learn(
                    self.pairs.pair(self.trials[trial] as usize),
                    presentation.noise,
                    learning,
                    number * count as u64 + shown as u64,
                ),
            );
            progress.check()
        };
        match self.phase.order {
            Order::Sequential => (0..count).try_for_each(|trial| learn(moments, trial, trial, 1.0))?,
            Order::Sampled => {
                for shown in 0..count {
                    let before = std::mem::replace(moments, moments.zeroed());
                    for trial in 0..count {
                        let mut after = before.clone();
                        learn(&mut after, trial, shown, 1.0 / count as f64)?;
                        moments.add(1.0 / count as f64, &after);
                    }
                }
            }
            Order::Permuted => {
                // The moments given the set of trials shown so far, in any order.
                let mut given = BTreeMap::from([(0u32, moments.clone())]);
                for shown in 0..count {
                    let chance = 1.0 / (given.len() * (count - shown)) as f64;
                    for (set, before) in std::mem::take(&mut given) {
                        for trial in (0..count).filter(|trial| set >> trial & 1 == 0) {
                            let mut after = before.clone();
                            learn(&mut after, trial, shown, chance)?;
                            given
                                .entry(set | 1 << trial)
                                .or_insert_with(|| before.zeroed())
                                .add(1.0 / (shown + 1) as f64, &after);
                        }
                    }
                }
                *moments = given.into_values().next().expect("every trial has been shown");
            }
        }
        Ok(total)
    }
}
