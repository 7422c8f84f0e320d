//! Chooses each lane's next pair.

use fearless_simd::prelude::*;

use crate::model::Order;
use crate::random::{Key, LaneStreams, Purpose, below};
use crate::simd::{Lanes, MAX_LANES, Simd};

pub(super) struct LaneOrder<S: Simd> {
    pub order: Order,
    /// The pair of each trial in a sequential epoch.
    pub listed: Vec<u32>,
    /// `[trial][lane]`, for permuted order.
    shuffled: Vec<u32>,
    stream: Option<LaneStreams<S>>,
    /// The next trial's place in its epoch.
    trial: usize,
}

impl<S: Simd> LaneOrder<S> {
    const LANES: usize = Lanes::<S, f32>::LEN;

    pub fn new(order: Order, listed: Vec<u32>) -> Self {
        let shuffled = vec![0; if order == Order::Permuted { listed.len() * Self::LANES } else { 0 }];
        Self { order, listed, shuffled, stream: None, trial: 0 }
    }

    #[inline(always)]
    pub fn restart(&mut self, simd: S, place: Key, replicas: &[Key; MAX_LANES]) {
        self.trial = 0;
        if self.order != Order::Sequential {
            self.stream = Some(LaneStreams::across_replicas(simd, place.to(Purpose::Order), replicas, 0));
            for (lanes, &pair) in self.shuffled.chunks_exact_mut(Self::LANES).zip(&self.listed) {
                lanes.fill(pair);
            }
        }
    }

    #[inline(always)]
    pub fn next(&mut self) -> [u32; MAX_LANES] {
        let (trial, trials) = (self.trial, self.listed.len());
        self.trial = if trial + 1 == trials { 0 } else { trial + 1 };
        let mut pairs = [self.listed[trial]; MAX_LANES];
        let Some(stream) = &mut self.stream else { return pairs };
        let words = stream.next();
        if self.order == Order::Sampled {
            for (pair, &word) in pairs.iter_mut().zip(words.as_slice()) {
                *pair = self.listed[below(word, trials as u32) as usize];
            }
        } else {
            let rest = &mut self.shuffled[trial * Self::LANES..];
            for (lane, &word) in words.as_slice().iter().enumerate() {
                rest.swap(lane, below(word, (trials - trial) as u32) as usize * Self::LANES + lane);
                pairs[lane] = rest[lane];
            }
        }
        pairs
    }
}
