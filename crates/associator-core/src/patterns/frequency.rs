//! How often a training epoch shows each pair.

use super::{PatternSet, Source};

/// Pairs are drawn by their frequencies with a random number below this.
pub(crate) const DRAW_RANGE: u32 = 1 << 30;

/// The trials of a training epoch.
#[derive(Clone, Debug)]
pub(super) enum Showings {
    /// Each pair has one trial.
    Once,
    /// The pair of each trial, in sequential order.
    Listed(Vec<u32>),
    /// Each trial takes the first pair whose bound is above a random number.
    Drawn { bounds: Vec<u32> },
}

impl PatternSet {
    /// A pair's frequency, which is its number of trials in a training epoch if all are whole numbers.
    pub fn frequency(&self, pair: usize) -> f64 {
        match self.source() {
            Source::Table { rows, .. } => rows[pair].1,
            Source::Events { events, .. } => events.frequencies.get(pair).copied().unwrap_or(1.0),
            _ => 1.0,
        }
    }

    fn frequencies(&self) -> impl Iterator<Item = f64> + Clone {
        (0..self.count()).map(|pair| self.frequency(pair))
    }

    /// The first pair whose frequency is not a whole number.
    pub fn first_fractional(&self) -> Option<usize> {
        let is_given = matches!(self.source(), Source::Table { .. } | Source::Events { .. });
        (is_given && !matches!(self.showings, Showings::Once))
            .then(|| self.frequencies().position(|frequency| frequency.fract() != 0.0))?
    }

    /// Gives each pair as many trials as its frequency. If any is fractional, each pair that occurs at all has one.
    pub(super) fn list_trials(&mut self) {
        (self.showings, self.trials) = (Showings::Once, self.count());
        if !matches!(self.source(), Source::Table { .. } | Source::Events { .. })
            || self.frequencies().all(|frequency| frequency == 1.0)
        {
            return;
        }
        let most =
            if self.frequencies().any(|frequency| frequency.fract() != 0.0) { 1.0 } else { f64::INFINITY };
        let pairs = (0..)
            .zip(self.frequencies())
            .flat_map(|(pair, frequency)| std::iter::repeat_n(pair, frequency.ceil().min(most) as usize));
        let pairs = Vec::from_iter(pairs);
        (self.trials, self.showings) = (pairs.len(), Showings::Listed(pairs));
    }

    /// The same pairs, of which each epoch draws this many `trials` in proportion to their frequencies.
    pub fn sampled(&self, trials: usize) -> Self {
        let sums = Vec::from_iter(self.frequencies().scan(0.0, |sum, frequency| {
            *sum += frequency;
            Some(*sum)
        }));
        let bounds = sums
            .iter()
            .map(|sum| (sum / sums[sums.len() - 1] * f64::from(DRAW_RANGE)).round() as u32)
            .collect();
        Self { showings: Showings::Drawn { bounds }, trials, ..self.clone() }
    }

    /// The number of trials in a training epoch.
    pub fn trials(&self) -> usize {
        self.trials
    }

    /// The pair of each trial in a sequential training epoch. A set that is [sampled](Self::sampled) lists each once.
    pub fn trial_pairs(&self) -> impl Iterator<Item = u32> {
        let (listed, count) = match &self.showings {
            Showings::Listed(pairs) => (&pairs[..], 0),
            Showings::Once | Showings::Drawn { .. } => (&[][..], self.count() as u32),
        };
        listed.iter().copied().chain(0..count)
    }

    /// For a set that is [sampled](Self::sampled), the bounds that [`drawn_pair`] takes. Otherwise it is empty.
    pub(crate) fn draw_bounds(&self) -> &[u32] {
        if let Showings::Drawn { bounds } = &self.showings { bounds } else { &[] }
    }

    /// The most trials that one pair has in an epoch, or is expected to have.
    pub(crate) fn most_frequent(&self) -> f64 {
        let set = self.pooled();
        let most = || set.frequencies().fold(1.0, f64::max);
        match set.showings {
            Showings::Once => 1.0,
            Showings::Listed(_) => most(),
            Showings::Drawn { .. } => (self.trials as f64 * most() / set.frequencies().sum::<f64>()).ceil(),
        }
    }
}

/// The pair that a `draw` below [`DRAW_RANGE`] stands for.
#[inline(always)]
pub(crate) fn drawn_pair(bounds: &[u32], draw: u32) -> u32 {
    bounds.partition_point(|&bound| bound <= draw) as u32
}
