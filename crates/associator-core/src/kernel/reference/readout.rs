//! Sweeps and winners in plain scalar code.

use super::net::{Net, Streams, activate};
use crate::model::{Activation, Cuts, NoiseKind, Presentation, Readout, Simulation, Update};
use crate::random::{Purpose, SWEEP_STREAMS, Stream};
use crate::simd::Real;

/// The recall of one pattern.
pub(super) struct Recall<'a, T> {
    pub net: &'a Net<T>,
    pub simulation: &'a Simulation,
    pub presentation: &'a Presentation,
    pub cuts: &'a Cuts<'a>,
    /// The number of its targets that are on.
    pub winners: usize,
}

impl<T: Real> Recall<'_, T> {
    /// Turns the plain answer to `input` into the readout's. `sums` are net inputs in units of the weight scale.
    pub fn answer(&self, input: &[T], sums: &mut [T], output: &mut [T], streams: &mut Streams) {
        let Self { simulation, presentation, cuts, .. } = *self;
        let (Readout { steps, update, winners }, units) = (presentation.readout, output.len());
        let (place, replica, pair) = streams.sweeps;
        streams.sweeps.2 += 1;
        let mut state = input.to_vec();
        for sweep in 0..steps {
            let before = state.clone();
            // Each unit gets the stream that is about to give its draw.
            let draws = |purpose| {
                let key = place.sweep(purpose, pair, sweep);
                let mut streams =
                    Vec::from_iter((0..SWEEP_STREAMS).map(|index| Stream::new(key, replica, index)));
                Vec::from_iter((0..units).map(|unit| {
                    let own = streams[unit % SWEEP_STREAMS].clone();
                    streams[unit % SWEEP_STREAMS].uniform();
                    own
                }))
            };
            let times =
                Vec::from_iter(draws(Purpose::Order).iter_mut().map(|own| own.noise(NoiseKind::Uniform)));
            let (mut order, mut firing) = (Vec::from_iter(0..units), draws(Purpose::Firing));
            order.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
            let shift = |unit| T::of(simulation.feedback_shift(presentation, unit));
            for unit in order.into_iter().filter(|_| sweep > 0 || update == Update::Async) {
                let sum: T = self.net.weights[unit].iter().zip(&state).map(|(&w, &x)| w * x).sum();
                sums[unit] = sum - T::of(presentation.threshold / simulation.weight_scale);
                let net = sums[unit] * T::of(simulation.weight_scale);
                output[unit] = activate(presentation, net, T::of(cuts.net_tolerance), &mut firing[unit]);
                if update == Update::Async {
                    state[unit] = output[unit] + shift(unit);
                }
            }
            if winners {
                self.choose_winners(sums, output);
            }
            if steps > 1 {
                (0..units).for_each(|unit| state[unit] = output[unit] + shift(unit));
            }
            if state == before && presentation.activation != Activation::Stochastic {
                break;
            }
        }
    }

    fn choose_winners(&self, sums: &[T], output: &mut [T]) {
        let tolerance = T::of(self.cuts.net_tolerance / self.simulation.weight_scale);
        for (out, &own) in output.iter_mut().zip(sums) {
            let higher = sums.iter().filter(|&&other| other - tolerance > own).count();
            *out =
                if higher < self.winners { T::one() } else { T::of(self.presentation.activation.range().0) };
        }
    }
}
