//! Hebbian learning without answers, which visits only the weights that change.

use super::chunk::{Chunk, Hit};
use super::pass::{EventPass, TileChunk, stored_range};
use crate::kernel::blocked::tile::Tile;
use crate::kernel::general::changed;
use crate::kernel::units::Rates;
use crate::model::Activation;
use crate::simd::{LaneSet, Lanes, Real, Simd, prefetch_item, vectorized};

/// How many hits ahead their cues are asked for.
const HITS_AHEAD: usize = 8;

impl<S: Simd, T: Real> EventPass<'_, S, T> {
    /// Whether a trial does nothing at all to the units whose target is off.
    pub fn learns_only_hits(&self, learning: &Rates<S, T>, chunk: &Chunk) -> bool {
        !self.answers
            && self.has_plain_targets(chunk)
            && chunk.cues.values.is_empty()
            && learning.rule.signal(0.0, 0.0) == 0.0
            && self.change.is_none_or(|change| change.retention.is_none())
            && self.presentation.activation != Activation::Stochastic
    }

    #[inline(never)]
    pub fn learn_hits(&self, learning: Rates<S, T>, tile: &mut Tile<S, T>, events: TileChunk<T>) {
        let TileChunk { chunk, scales, index } = events;
        let (simd, width, hits) = (tile.simd, tile.width, &chunk.hits[index][..]);
        let (weights, learns) = (&mut tile.weights[..], &tile.links.learns[..]);
        let (range, salience, inputs) = self
            .change
            .map_or((None, &[][..], 0), |change| (change.range, &change.salience[..], change.inputs));
        tile.is_blank &= hits.len() == 1;
        vectorized!(simd, {
            let (lanes, zero) = (Lanes::<S, T>::LEN, Lanes::<S, T>::zero(simd));
            let target = Lanes::of(simd, self.presentation.target);
            tile.tss = Lanes::zero(simd);
            for (place, &Hit { trial, mut outcomes }) in hits[..hits.len() - 1].iter().enumerate() {
                if let Some(later) =
                    hits.get(place + HITS_AHEAD).and_then(|hit| chunk.cues.ends.get(hit.trial))
                {
                    prefetch_item(&chunk.cues.units, later.saturating_sub(8));
                }
                let range =
                    stored_range(range, scales.nets.get(trial + 1).copied().unwrap_or(T::of(scales.worth)));
                let rate = learning.lrate.on
                    * Lanes::splat(simd, scales.steps.get(trial).copied().unwrap_or(T::one()));
                while outcomes != 0 {
                    let vector = outcomes.trailing_zeros() as usize / lanes;
                    let present = (outcomes >> (vector * lanes)) & ((1 << lanes) - 1);
                    outcomes ^= present << (vector * lanes);
                    let steps = learning.steps(rate, target.in_lanes(present as LaneSet, zero), zero);
                    for &cue in chunk.cues.get(trial) {
                        let (cue, at) = (cue as usize, cue as usize * width + vector);
                        let input = Lanes::splat(simd, salience.get(cue).copied().unwrap_or(T::one()));
                        let range = if cue < inputs { range } else { None };
                        let learns = learns.get(at).map(std::array::from_ref);
                        weights[at] = changed(weights[at], steps, input, None, range, learns);
                    }
                }
            }
        });
    }
}
