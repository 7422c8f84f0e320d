//! The order of one replica's trials.

use crate::control::{Archive, Persist, persist};
use crate::model::{Order, Pass, Simulation};
use crate::patterns::{DRAW_RANGE, PatternSet, drawn_pair};
use crate::random::{Key, Purpose, Stream};

/// Hands out the pairs of a phase or a test, a few trials at a time.
#[derive(Clone)]
pub(crate) struct TrialOrder {
    order: Order,
    stream: Stream,
    /// The pair of each trial of this epoch, and how many have been handed out.
    pairs: Vec<u32>,
    used: usize,
    /// The trials in a recording interval, which is a whole epoch unless events are recorded within epochs.
    interval: usize,
    /// The trials handed out since the phase began.
    trials: u64,
}

impl TrialOrder {
    /// A test shows each pair once, in the set's order.
    pub fn new(simulation: &Simulation, pass: Pass, replica: Key) -> Self {
        let (place, _, presentation) = simulation.pass(pass);
        let set = simulation.set(presentation);
        let (order, pairs, interval): (_, Vec<u32>, _) = match pass {
            Pass::Phase(phase) => (simulation.phases[phase].order, epoch_of(set), simulation.interval),
            Pass::Test { .. } => (Order::Sequential, (0..set.count() as u32).collect(), None),
        };
        let stream = Stream::new(place.to(Purpose::Order), replica, 0);
        Self { order, stream, used: 0, interval: interval.unwrap_or(pairs.len()), trials: 0, pairs }
    }

    /// Drops what is left of this epoch, and goes on with `order` over the pairs of `set`.
    pub fn change(&mut self, order: Order, set: &PatternSet) {
        self.pairs = epoch_of(set);
        (self.order, self.used, self.interval) = (order, 0, self.pairs.len());
    }

    /// The number of the next trial in its phase, from 0.
    #[inline(always)]
    pub fn next_trial(&self) -> u64 {
        self.trials
    }

    /// The length of the recording interval that the next trial is in.
    #[inline(always)]
    pub fn interval_length(&self) -> usize {
        if self.interval >= self.pairs.len() {
            return self.pairs.len();
        }
        self.interval.min(self.pairs.len() - self.used / self.interval * self.interval)
    }

    /// The trials that are left of that interval, the next one included.
    #[inline(always)]
    pub fn left(&self) -> usize {
        self.interval_length() - if self.used < self.interval { self.used } else { self.used % self.interval }
    }

    /// The pairs of the next trials, without handing them out: all that are [left](Self::left).
    /// At the start of an epoch it draws the order, so [`Self::skip`] must follow before it is called again.
    #[inline(always)]
    pub fn peek(&mut self, set: &PatternSet) -> &[u32] {
        if self.used == 0 && self.order != Order::Sequential {
            self.shuffle(set);
        }
        &self.pairs[self.used..][..self.left()]
    }

    /// Counts this many trials as handed out.
    #[inline(always)]
    pub fn skip(&mut self, count: usize) {
        self.trials += count as u64;
        self.used += count;
        if self.used == self.pairs.len() {
            self.used = 0;
        }
    }

    /// The pairs of the next trials: at most `most`, and none beyond the recording interval's end.
    #[inline(always)]
    pub fn take(&mut self, set: &PatternSet, most: usize) -> &[u32] {
        let (first, count) = (self.used, self.peek(set).len().min(most));
        self.skip(count);
        &self.pairs[first..first + count]
    }

    fn shuffle(&mut self, set: &PatternSet) {
        let Self { pairs, stream, .. } = self;
        let (trials, bounds) = (pairs.len(), set.draw_bounds());
        if !bounds.is_empty() {
            return pairs.fill_with(|| drawn_pair(bounds, stream.below(DRAW_RANGE as usize) as u32));
        }
        pairs.clear();
        pairs.extend(set.trial_pairs());
        if self.order == Order::Permuted {
            (0..trials).for_each(|trial| pairs.swap(trial, trial + stream.below(trials - trial)));
        } else {
            *pairs = (0..trials).map(|_| pairs[stream.below(trials)]).collect();
        }
    }
}

/// The pair of each trial in a sequential epoch. If they are drawn, only their number counts.
fn epoch_of(set: &PatternSet) -> Vec<u32> {
    let mut pairs = Vec::from_iter(set.trial_pairs());
    pairs.resize(set.trials(), 0);
    pairs
}

impl Persist for TrialOrder {
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        archive.values(&mut self.pairs)?;
        persist!(archive, self.stream, self.used, self.trials)
    }
}
