//! Draws each lane's order of trials, an epoch at a time.

use fearless_simd::{Select, prelude::*};

use crate::control::{Archive, Persist};
use crate::model::Order;
use crate::patterns::{DRAW_RANGE, drawn_pair};
use crate::random::{Key, LaneStreams, Purpose};
use crate::simd::{MAX_LANES, Simd, Words, vectorized};

/// Up to this many trials for each lane, tracing every swap in vectors beats making them one by one.
const TRACED_PER_LANE: usize = 4;
/// Trials traced at once.
const TRACED_TOGETHER: usize = 6;

/// An order is a list of *slots*: places in the list of a sequential epoch's trials.
pub(crate) struct LaneOrder<S: Simd> {
    order: Order,
    trials: usize,
    /// Those of a set whose pairs are drawn by their frequencies, or empty.
    bounds: Vec<u32>,
    stream: Option<LaneStreams<S>>,
    /// `[trial]`: the slot that Fisher and Yates's shuffle swaps into its place.
    swaps: Vec<Words<S>>,
}

impl<S: Simd> LaneOrder<S> {
    pub fn new(simd: S, order: Order, trials: usize, bounds: &[u32]) -> Self {
        let swaps =
            vec![Words::<S>::splat(simd, 0); if order == Order::Permuted { Self::room(trials) } else { 0 }];
        Self { order, trials, bounds: bounds.into(), stream: None, swaps }
    }

    /// The length of a list that [`Self::draw_epoch`] can fill.
    pub fn room(trials: usize) -> usize {
        trials + TRACED_TOGETHER
    }

    #[inline(always)]
    pub fn restart(&mut self, simd: S, place: Key, replicas: &[Key; MAX_LANES]) {
        if self.order != Order::Sequential {
            self.stream = Some(LaneStreams::across_replicas(simd, place.to(Purpose::Order), replicas, 0));
        }
    }

    /// Fills the start of `slots` with the next epoch's, and may spoil the rest.
    #[inline(never)]
    pub fn draw_epoch(&mut self, simd: S, slots: &mut [Words<S>]) {
        let (trials, slots) = (self.trials, &mut slots[..Self::room(self.trials)]);
        vectorized!(simd, {
            let Some(mut stream) = self.stream else { return list(simd, slots) };
            if !self.bounds.is_empty() {
                for slot in &mut slots[..trials] {
                    *slot = stream.below(DRAW_RANGE);
                    slot.as_mut_slice().iter_mut().for_each(|draw| *draw = drawn_pair(&self.bounds, *draw));
                }
            } else if self.order == Order::Sampled {
                for slot in &mut slots[..trials] {
                    *slot = stream.below(trials as u32);
                }
            } else {
                for (trial, swap) in (0..).zip(&mut self.swaps[..trials]) {
                    *swap = stream.below(trials as u32 - trial) + trial;
                }
                if trials <= TRACED_PER_LANE * Words::<S>::LEN {
                    trace(simd, &self.swaps, trials, slots);
                } else {
                    list(simd, slots);
                    swap::<S>(&self.swaps[..trials], slots);
                }
            }
            self.stream = Some(stream);
        });
    }
}

impl<S: Simd> Persist for LaneOrder<S> {
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        self.stream.as_mut_slice().persist(archive)
    }
}

#[inline(always)]
fn list<S: Simd>(simd: S, slots: &mut [Words<S>]) {
    for (number, slot) in (0..).zip(slots) {
        *slot = Words::<S>::splat(simd, number);
    }
}

#[inline(always)]
fn swap<S: Simd>(swaps: &[Words<S>], slots: &mut [Words<S>]) {
    for (trial, others) in swaps.iter().enumerate() {
        for lane in 0..Words::<S>::LEN {
            let here = slots[trial][lane];
            slots[trial][lane] = std::mem::replace(&mut slots[others[lane] as usize][lane], here);
        }
    }
}

/// The result of [`swap`], found by following what each trial receives back through the earlier swaps.
#[inline(always)]
fn trace<S: Simd>(simd: S, swaps: &[Words<S>], trials: usize, slots: &mut [Words<S>]) {
    for first in (0..trials).step_by(TRACED_TOGETHER) {
        let mut sources: [Words<S>; TRACED_TOGETHER] =
            *swaps[first..].first_chunk().expect("the list has room");
        for earlier in (0..TRACED_TOGETHER).rev() {
            let (taken, from) = (swaps[first + earlier], Words::<S>::splat(simd, (first + earlier) as u32));
            for source in &mut sources[earlier + 1..] {
                *source = source.simd_eq(taken).select(from, *source);
            }
        }
        for (earlier, &taken) in swaps[..first].iter().enumerate().rev() {
            for source in &mut sources {
                *source = source.simd_eq(taken).select(Words::<S>::splat(simd, earlier as u32), *source);
            }
        }
        *slots[first..].first_chunk_mut().expect("the list has room") = sources;
    }
}
