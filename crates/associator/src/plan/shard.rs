//! Stretches of a run's replicas.
//!
//! A replica's *place* counts through the conditions in turn, which is the order of the result file.

use std::ops::Range;
use std::str::FromStr;

use associator_core::kernel::KernelKind;

use super::{Plan, WorkItem};
use crate::error::bad_input;
use crate::wording::{excerpt, grouped};
use crate::{Error, Result};

/// The most lanes of any CPU, so that shards divide alike everywhere and split no batch.
const BATCH: u64 = associator_core::simd::MAX_LANES as u64;

/// One of several shares of a run, each about the same work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// Shard number `index`, from 0, of `count`.
    pub fn new(index: u32, count: u32) -> Result<Self> {
        (index < count)
            .then_some(Self { index, count })
            .ok_or_else(|| bad_input!("shards count from 0, so there is no shard {index} of {count}"))
    }
}

impl FromStr for Shard {
    type Err = Error;

    /// Reads `I/N`.
    fn from_str(text: &str) -> Result<Self> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
        let (index, count) =
            numbers.ok_or_else(|| bad_input!("`{}` is not I/N, such as 0/8", excerpt(text)))?;
        Self::new(index, count)
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}-of-{}", self.index, self.count)
    }
}

impl Plan {
    pub(crate) fn place(&self, condition: usize, replica: u64) -> u64 {
        condition as u64 * self.replicas() + replica
    }

    /// The places of a shard, or of the whole run.
    pub(crate) fn span(&self, shard: Option<Shard>) -> Range<u64> {
        let Shard { index, count } = shard.unwrap_or(Shard { index: 0, count: 1 });
        self.boundary(index, count)..self.boundary(index + 1, count)
    }

    fn boundary(&self, index: u32, count: u32) -> u64 {
        let (replicas, end) = (self.replicas(), self.place(self.conditions.len(), 0));
        if index == count {
            return end;
        }
        let mut work = self.conditions.iter().map(|condition| condition.replica_work).sum::<f64>()
            * f64::from(index)
            / f64::from(count);
        for (number, condition) in self.conditions.iter().enumerate() {
            if work < condition.replica_work {
                let batch = if condition.kernel == KernelKind::ReplicaLanes { BATCH } else { 1 };
                let batches = (work / condition.replica_work * replicas as f64 / batch as f64).round() as u64;
                return self.place(number, replicas.min(batches * batch));
            }
            work -= condition.replica_work;
        }
        end
    }

    /// The replicas of each condition that `span` covers.
    pub(crate) fn stretches(&self, span: Range<u64>) -> impl Iterator<Item = WorkItem> + use<> {
        let replicas = self.replicas();
        let stretch = move |condition: u64| {
            let first = condition * replicas;
            WorkItem {
                condition: condition as usize,
                replicas: span.start.max(first) - first..span.end.min(first + replicas) - first,
            }
        };
        (span.start / replicas..span.end.div_ceil(replicas))
            .map(stretch)
            .filter(|item| !item.replicas.is_empty())
    }

    /// A span's share of [`Plan::work`].
    pub(crate) fn span_work(&self, span: Range<u64>) -> f64 {
        self.stretches(span).map(|item| self.item_work(&item)).sum()
    }

    /// A span that is not empty, in words.
    pub(crate) fn describe(&self, span: Range<u64>) -> String {
        let place = |place: u64| match self.condition_label((place / self.replicas()) as usize) {
            label if label.is_empty() => grouped(place),
            label => format!("{} (with {label})", grouped(place % self.replicas())),
        };
        format!("replicas {} to {}", place(span.start), place(span.end - 1))
    }
}
