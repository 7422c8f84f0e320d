//! How the trials of a phase or a test are answered and judged, with each lane's own numbers.

use super::units::{ByTarget, Response, ResponseSettings};
use crate::model::{Cuts, Pass, Rounding, Simulation};
use crate::simd::{Lanes, MAX_LANES, Real, Simd, vectorized};

/// The [`Cuts`] of every lane, with the activation function.
pub(super) struct Scoring<S: Simd, T: Real> {
    pub response: Response<S, T>,
    /// What the threshold and the margin take from a net input, if anything.
    pub offsets: Option<ByTarget<S, T>>,
    /// `[output]`, with spare values after the last: a clean target is on above this, as the net is shown it.
    /// It is empty unless an offset or a learning rate depends on that.
    pub on_cuts: Vec<T>,
    /// The trials in an epoch or a test.
    pub trials: usize,
    pub counts: Counts,
    pub target_cut: Lanes<S, T>,
    pub output_cut: Lanes<S, T>,
    pub tolerance: Lanes<S, T>,
    pub least_length: Lanes<S, T>,
    /// What undoes the centring of each target and of each output, with spare zeros after the last unit.
    pub shifts: Option<[Vec<T>; 2]>,
}

impl<S: Simd, T: Real> Scoring<S, T> {
    /// `rounding` has an entry for each of `conditions`.
    pub fn new(
        simd: S,
        conditions: &[&Simulation],
        pass: Pass,
        trials: usize,
        rounding: &[Rounding],
    ) -> Self {
        let cuts = |lane: usize| {
            (conditions[lane], conditions[lane].cuts(conditions[lane].pass(pass).2, rounding[lane]))
        };
        match conditions.len() {
            1 => Self::of_lanes(simd, &[cuts(0)], pass, trials),
            lanes => Self::of_lanes(simd, &Vec::from_iter((0..lanes).map(cuts)), pass, trials),
        }
    }

    fn of_lanes(simd: S, lanes: &[(&Simulation, Cuts)], pass: Pass, trials: usize) -> Self {
        let (simulation, cuts) = &lanes[0];
        let (presentation, outputs) = (simulation.pass(pass).2, simulation.network.outputs);
        let by_unit = |shifts: &[f64], value: &dyn Fn(f64) -> f64| {
            (0..outputs + MAX_LANES)
                .map(|unit| T::of(value(shifts.get(unit).copied().unwrap_or(0.0))))
                .collect()
        };
        let is_centred = !(cuts.target_shifts.is_empty() && cuts.output_shifts.is_empty());
        let shifts = is_centred
            .then(|| [cuts.target_shifts, &cuts.output_shifts].map(|shifts| by_unit(shifts, &|shift| shift)));
        let has_offsets = presentation.largest_offset() > 0.0;
        let has_two_rates = matches!(pass, Pass::Phase(phase) if {
            let learning = &simulation.phases[phase].learning;
            learning.absent_lrate != learning.lrate
        });
        let on_cuts = if has_offsets || has_two_rates {
            by_unit(cuts.target_shifts, &|shift| cuts.target - shift)
        } else {
            Vec::new()
        };
        let offset = |own: &Simulation, side: f64| {
            let presentation = own.pass(pass).2;
            (presentation.threshold + side * presentation.margin) / own.weight_scale
        };
        vectorized!(
            simd,
            Self {
                response: Response::new(simd, presentation.activation, lanes, |(own, cuts)| {
                    ResponseSettings {
                        temp: own.pass(pass).2.temp,
                        weight_scale: own.weight_scale,
                        net_tolerance: cuts.net_tolerance,
                    }
                }),
                offsets: if has_offsets {
                    Some(ByTarget {
                        on: Lanes::of_each(simd, lanes, |(own, _)| offset(own, 1.0)),
                        off: Lanes::of_each(simd, lanes, |(own, _)| offset(own, -1.0)),
                    })
                } else {
                    None
                },
                counts: Counts::new(trials, outputs),
                target_cut: Lanes::of(simd, cuts.target),
                output_cut: Lanes::of_each(simd, lanes, |(_, cuts)| cuts.output),
                tolerance: Lanes::of_each(simd, lanes, |(_, cuts)| cuts.tolerance),
                least_length: Lanes::of_each(simd, lanes, |(_, cuts)| cuts.least_length),
                on_cuts,
                trials,
                shifts,
            }
        )
    }
}

/// How many values the totals are spread over.
#[derive(Clone, Copy)]
pub(super) struct Counts {
    pub trials: f64,
    pub units: f64,
    pub per_trial: f64,
    pub per_value: f64,
    pub per_length: f64,
}

impl Counts {
    pub fn new(trials: usize, units: usize) -> Self {
        let (trials, units) = (trials as f64, units as f64);
        Self {
            trials,
            units,
            per_trial: 1.0 / trials,
            per_value: 1.0 / (trials * units),
            per_length: 1.0 / (trials * units.sqrt()),
        }
    }
}
