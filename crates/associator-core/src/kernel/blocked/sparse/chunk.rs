//! Some events in the order of their trials, laid out as every tile reads them.

use std::sync::Arc;

use crate::model::Network;
use crate::patterns::{Events, Lists, Table};

/// A chunk ends with the event that takes it past this many cues.
const MOST_CUES: usize = 1 << 22;

/// How many cues ahead their weights are asked for.
pub(super) const AHEAD: usize = 24;

/// An event that has outcomes in a tile.
#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub trial: usize,
    /// One bit for each of the tile's units.
    pub outcomes: u64,
}

pub(super) struct Chunk {
    /// For each trial, with the bias unit. [`AHEAD`] spare entries follow.
    pub cues: Lists,
    /// For each tile, in order, and then one that no trial reaches.
    pub hits: Vec<Vec<Hit>>,
    /// The events' vectors, if they have any. There are then no hits.
    pub vectors: Option<Arc<Table>>,
    /// For each trial, its rows among those. [`AHEAD`] spare entries follow.
    pub rows: Lists,
    bias: Option<u32>,
    /// The units in a tile: a power of two.
    span: u32,
}

impl Chunk {
    pub fn new(network: Network, span: usize) -> Self {
        let hits = vec![Vec::new(); network.outputs.div_ceil(span)];
        Self {
            cues: Lists::default(),
            hits,
            vectors: None,
            rows: Lists::default(),
            bias: network.bias.then_some(network.inputs as u32),
            span: span as u32,
        }
    }

    /// Takes the first of `order`, and returns how many.
    pub fn fill(&mut self, events: &Events, order: &[u32]) -> usize {
        self.cues.clear();
        self.rows.clear();
        self.vectors.clone_from(&events.vectors);
        self.hits.iter_mut().for_each(Vec::clear);
        for (trial, &event) in order.iter().enumerate() {
            self.bias.iter().for_each(|&bias| self.cues.push(bias));
            self.cues.close_with(events.cues.get(event as usize));
            if !events.cues.values.is_empty() {
                self.cues.values.extend(self.bias.map(|_| 1.0));
                self.cues.values.extend(&events.cues.values[events.cues.span(event as usize)]);
            }
            let mut outcomes = events.outcomes.get(event as usize);
            if self.vectors.is_some() {
                self.rows.close_with(std::mem::take(&mut outcomes));
            }
            for &outcome in outcomes {
                let (hits, bit) = (
                    &mut self.hits[(outcome >> self.span.ilog2()) as usize],
                    1 << (outcome & (self.span - 1)),
                );
                match hits.last_mut().filter(|hit| hit.trial == trial) {
                    Some(hit) => hit.outcomes |= bit,
                    None => hits.push(Hit { trial, outcomes: bit }),
                }
            }
            if self.cues.entries() > MOST_CUES {
                break;
            }
        }
        self.cues.units.extend([0; AHEAD]);
        self.rows.units.extend([0; AHEAD]);
        self.hits.iter_mut().for_each(|hits| hits.push(Hit { trial: usize::MAX, outcomes: 0 }));
        self.cues.count()
    }
}
