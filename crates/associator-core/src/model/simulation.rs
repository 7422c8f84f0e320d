//! All that describes one condition of an experiment.

use std::borrow::Cow;
use std::sync::Arc;

use super::{
    Analysis, Connectivity, Damage, Mask, Network, Pass, Phase, Precision, Presentation, Rounding, Test,
};
use crate::patterns::{LabelColumn, Levels, PatternSet};
use crate::random::Key;

/// Everything that decides a replica's results, apart from its number.
#[derive(Clone, Debug)]
pub struct Simulation {
    /// The seed of all draws.
    pub seed: u64,
    /// The precision of the arithmetic.
    pub precision: Precision,
    /// The network.
    pub network: Network,
    /// Its connections and starting weights, if they are given. Its `init` is then 0.
    pub connectivity: Option<Arc<Connectivity>>,
    /// The pattern sets that phases and tests use, each of the network's sizes.
    pub sets: Vec<Arc<PatternSet>>,
    /// The training phases, in order.
    pub phases: Vec<Phase>,
    /// The tests, as they run in the first phase.
    pub tests: Vec<Test>,
    /// If phases differ in their centring, the tests as they run with each later training set, from the set numbered 1.
    pub recentred_tests: Vec<Vec<Test>>,
    /// The group of each pair, for the tests that are measured by group. Tests beyond its end are not.
    pub groupings: Vec<Option<Arc<LabelColumn>>>,
    /// A set whose exact properties are wanted.
    pub analysis: Option<Analysis>,
    /// The events in a *recording interval*, if an epoch is recorded in several. Kernels and records then count
    /// intervals as epochs.
    pub interval: Option<usize>,
    /// The output and input of each weight that is recorded on its own.
    pub traces: Vec<(usize, usize)>,
    /// What a weight of 1 in a kernel is worth: 1, or the [first learning rate](Self::counting_scale).
    pub weight_scale: f64,
    /// What is known of the starting weights.
    pub starting_rounding: Rounding,
    /// The values of the training targets, which settle what counts as on and off.
    pub levels: Levels,
}

impl Simulation {
    /// The same with ordinary sets in the place of any in which each replica has its own pairs. It has no analysis.
    pub fn of_replica(&self, replica: u64) -> Self {
        let set = |set: &Arc<PatternSet>| match set.of_replica(replica) {
            Cow::Borrowed(_) => set.clone(),
            Cow::Owned(own) => own.into(),
        };
        let grouping = |(grouping, test): (&Option<Arc<LabelColumn>>, &Test)| {
            let (all, Some(pairs)) = (grouping.as_ref()?, self.set(&test.presentation).own_pairs(replica))
            else {
                return grouping.clone();
            };
            let codes = pairs.iter().map(|&pair| all.codes[pair as usize]).collect();
            Some(LabelColumn { header: all.header.clone(), values: all.values.clone(), codes }.into())
        };
        Self {
            sets: self.sets.iter().map(set).collect(),
            groupings: self.groupings.iter().zip(&self.tests).map(grouping).collect(),
            analysis: None,
            ..self.clone()
        }
    }

    /// The set that `presentation` shows.
    pub fn set(&self, presentation: &Presentation) -> &PatternSet {
        &self.sets[presentation.set]
    }

    /// The test numbered `test`, as it runs in the phase numbered `phase`.
    pub fn test_in(&self, test: usize, phase: usize) -> &Test {
        let later = self.phases[phase].presentation.set.checked_sub(1);
        &later.and_then(|set| self.recentred_tests.get(set)).unwrap_or(&self.tests)[test]
    }

    /// The group of each of a test's pairs, if it is measured by group.
    pub fn grouping(&self, test: usize) -> Option<&LabelColumn> {
        self.groupings.get(test)?.as_deref()
    }

    /// The sets that phases train on. They come first in [`Self::sets`].
    pub fn trained_sets(&self) -> &[Arc<PatternSet>] {
        &self.sets[..=self.phases.iter().map(|phase| phase.presentation.set).max().unwrap_or(0)]
    }

    /// The recording intervals in each epoch of `phase`. The last may be short.
    pub fn intervals(&self, phase: &Phase) -> u64 {
        self.interval.map_or(1, |interval| self.set(&phase.presentation).trials().div_ceil(interval) as u64)
    }

    /// Whether every weight starts at 0, with no network file.
    pub fn starts_at_zero(&self) -> bool {
        self.network.init == 0.0 && self.connectivity.is_none() && self.network.allows_zero()
    }

    /// The connections that do not learn, if there are any before lasting damage.
    pub fn mask(&self) -> Option<Mask<'_>> {
        self.network.mask(self.connectivity.as_deref())
    }

    /// The place of a phase's or a test's draws, its damage, and how it shows its patterns.
    pub(crate) fn pass(&self, pass: Pass) -> (Key, &Damage, &Presentation) {
        match pass {
            Pass::Phase(phase) => {
                let Phase { key, damage, presentation, .. } = &self.phases[phase];
                (*key, damage, presentation)
            }
            Pass::Test { test, phase } => {
                let Test { key, damage, presentation, .. } = self.test_in(test, phase);
                (*key, damage, presentation)
            }
        }
    }

    /// A rate at which a linear delta phase is stable in every replica: half the bound for the longest input.
    pub fn safe_lrate(&self, phase: &Phase) -> f64 {
        let Phase { presentation, learning, .. } = phase;
        let noise = self.network.inputs as f64 * presentation.noise.kind.variance(presentation.noise.input);
        let square =
            self.set(presentation).longest_input_square() + f64::from(self.network.bias) + 2.0 * noise;
        1.0 / (if learning.normalize { 1.0 } else { square } * learning.highest_salience())
    }

    /// The trials in the first `epochs` of a phase. If it has recording intervals, they are counted as epochs.
    pub(crate) fn trials_in(&self, phase: &Phase, epochs: u64) -> usize {
        let (trials, intervals) = (self.set(&phase.presentation).trials(), self.intervals(phase));
        (epochs / intervals) as usize * trials + (epochs % intervals) as usize * self.interval.unwrap_or(0)
    }

    /// Training trials of one replica that never stops early.
    pub fn training_trials(&self) -> f64 {
        self.phases
            .iter()
            .map(|phase| phase.epochs as f64 * self.set(&phase.presentation).trials() as f64)
            .sum()
    }
}
