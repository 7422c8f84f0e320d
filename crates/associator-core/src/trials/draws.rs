//! The random values of a phase's or a test's trials: noise on inputs and targets, and firing thresholds.

use std::ops::Range;

use crate::control::{Archive, Persist, persist};
use crate::model::{Activation, Pass, Presentation, Simulation};
use crate::random::{Distribution, Grid, Key, LaneDistribution, LaneStreams, Purpose, draw_rows};
use crate::simd::{MAX_LANES, Real, Simd, Words, vectorized};

/// The streams of one purpose. There are none if the pass makes no such draws.
pub(crate) struct Source<S: Simd, T: Real> {
    streams: Vec<LaneStreams<S>>,
    distribution: LaneDistribution<S, T>,
}

impl<S: Simd, T: Real> Source<S, T> {
    /// The vectors that each trial takes.
    #[inline(always)]
    pub fn columns(&self) -> usize {
        self.streams.len()
    }

    /// Puts the draws of the next `trials` into `grid`, a row for each trial.
    #[inline(always)]
    pub fn draw(&mut self, simd: S, trials: usize, grid: impl Grid<S, T>) {
        draw_rows(simd, &mut self.streams, self.distribution, trials, grid);
    }
}

/// The draws are the same whether the lanes hold replicas or units.
pub(crate) struct Draws<S: Simd, T: Real> {
    simd: S,
    pub input_noise: Source<S, T>,
    pub target_noise: Source<S, T>,
    /// The net input above which a stochastic unit fires.
    pub firing: Source<S, T>,
}

impl<S: Simd, T: Real> Draws<S, T> {
    /// No draws, until it is restarted.
    pub fn none(simd: S) -> Self {
        let source = || Source {
            streams: Vec::new(),
            distribution: LaneDistribution::same(simd, Distribution::Logistic(1.0)),
        };
        Self { simd, input_noise: source(), target_noise: source(), firing: source() }
    }

    /// Starts the draws of `place` with one of `replicas` in each lane, and a column for each unit.
    pub fn restart_across_replicas(
        &mut self,
        conditions: &[&Simulation],
        pass: Pass,
        place: Key,
        replicas: &[Key; MAX_LANES],
    ) {
        let (simd, network) = (self.simd, &conditions[0].network);
        self.restart(
            conditions,
            pass,
            place,
            [0..network.inputs, 0..network.outputs],
            &|key, units, streams| {
                vectorized!(
                    simd,
                    for unit in units {
                        streams.push(LaneStreams::across_replicas(simd, key, replicas, unit));
                    }
                );
            },
        );
    }

    /// Starts the draws of `place` for one replica, with some of its input and output `units` in lanes.
    pub fn restart_across_units(
        &mut self,
        simulation: &Simulation,
        pass: Pass,
        place: Key,
        replica: Key,
        units: [Range<usize>; 2],
    ) {
        let simd = self.simd;
        self.restart(&[simulation], pass, place, units, &|key, units, streams| {
            vectorized!(
                simd,
                for first in units.step_by(<Words<S> as fearless_simd::SimdBase<S>>::LEN) {
                    streams.push(LaneStreams::across_units(simd, key, replica, first));
                }
            );
        });
    }

    fn restart(
        &mut self,
        conditions: &[&Simulation],
        pass: Pass,
        place: Key,
        [inputs, outputs]: [Range<usize>; 2],
        seed: Seed<S>,
    ) {
        let (simd, Presentation { noise, activation, .. }) = (self.simd, conditions[0].pass(pass).2);
        type Shape = fn(&Presentation) -> Distribution;
        let sources: [(_, _, _, _, Shape); 3] = [
            (&mut self.input_noise, noise.input > 0.0, Purpose::InputNoise, inputs, |own| {
                Distribution::Noise(own.noise.kind, own.noise.input)
            }),
            (&mut self.target_noise, noise.target > 0.0, Purpose::TargetNoise, outputs.clone(), |own| {
                Distribution::Noise(own.noise.kind, own.noise.target)
            }),
            (&mut self.firing, *activation == Activation::Stochastic, Purpose::Firing, outputs, |own| {
                Distribution::Logistic(own.temp)
            }),
        ];
        for (source, is_wanted, purpose, units, distribution) in sources {
            source.streams.clear();
            if is_wanted {
                seed(place.to(purpose), units, &mut source.streams);
                source.distribution =
                    LaneDistribution::of_each(simd, conditions, |own| distribution(own.pass(pass).2));
            }
        }
    }
}

/// Adds the streams of some units to a list.
type Seed<'a, S> = &'a dyn Fn(Key, Range<usize>, &mut Vec<LaneStreams<S>>);

impl<S: Simd, T: Real> Persist for Draws<S, T> {
    fn persist(&mut self, archive: &mut Archive) -> std::io::Result<()> {
        persist!(
            archive,
            self.input_noise.streams[..],
            self.target_noise.streams[..],
            self.firing.streams[..]
        )
    }
}
