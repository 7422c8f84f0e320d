//! How well a net recalls the random pairs that it has stored: by Hebb's rule, and as Hopfield, Willshaw and Kohonen did.

use std::f64::consts::PI;

use faer::Mat;

use super::capacity::is_even;
use super::formula::{
    Formula, Validity, as_gaussian, is_clean, needs_only, own_codes, own_independent_codes,
};
use super::numerics::{boundary, fair_binomial, peak};
use crate::model::{
    Activation, Measure, Order, Readout, Requirement, Rule, Simulation, Solver, Test, Update,
};
use crate::patterns::{Code, PatternSet, Source};

/// Below capacity, nearly every pattern reaches its fixed point within this many sweeps.
const ENOUGH_SWEEPS: u64 = 10;
/// The most active inputs for which Willshaw's false alarms are computed.
const MOST_ACTIVE: usize = 500;

const HEBB: Requirement = Requirement::Rule(Rule::Hebb);

pub(super) fn formula<'a>(
    simulation: &'a Simulation,
    test: &'a Test,
    measure: Measure,
) -> Option<Formula<'a>> {
    let set = simulation.set(&simulation.phases[0].presentation);
    let stores_each_pair = simulation.phases.iter().all(|phase| {
        phase.order != Order::Sampled && (phase.solution.is_some() || phase.learning.lrate > 0.0)
    });
    let study = Study { simulation, test, set, codes: own_codes(set)?, measure };
    let studies = [Study::signs, Study::willshaw, Study::covariance, Study::kohonen, Study::silent_synapses];
    studies
        .into_iter()
        .filter(|_| stores_each_pair && !simulation.network.bias && !test.damage.is_any())
        .find_map(|own| own(study))
}

#[derive(Clone, Copy)]
struct Study<'a> {
    simulation: &'a Simulation,
    test: &'a Test,
    /// The training set, and the codes of its inputs and targets.
    set: &'a PatternSet,
    codes: [Code; 2],
    measure: Measure,
}

impl<'a> Study<'a> {
    fn shows_stored_pairs(self) -> bool {
        std::ptr::eq(self.simulation.set(&self.test.presentation), self.set)
    }

    /// The mean squared error of a plain test of linear units on the stored pairs.
    fn asks_linear(self, measures: &[Measure]) -> bool {
        let presentation = &self.test.presentation;
        self.shows_stored_pairs()
            && measures.contains(&self.measure)
            && (presentation.activation, presentation.readout, presentation.threshold)
                == (Activation::Linear, Readout::PLAIN, 0.0)
            && presentation.noise.target == 0.0
            && self.simulation.phases.len() == 1
    }

    /// Hebbian recall of fair signs, whether the targets are drawn on their own or are the inputs.
    fn signs(self) -> Option<Formula<'a>> {
        let Self { simulation, test, set, measure, .. } = self;
        let (shown, network, presentation) =
            (simulation.set(&test.presentation), &simulation.network, &test.presentation);
        let flips = match shown.source() {
            Source::Distortions { of, flips, .. }
                if std::ptr::eq(&**of, set) && !set.is_autoassociative() =>
            {
                *flips
            }
            _ if self.shows_stored_pairs() => 0,
            _ => return None,
        };
        let applies = self.codes == [Code::SIGNS; 2]
            && !(set.is_centred() || shown.is_centred())
            && (self.shows_stored_pairs() || !shown.copies_inputs())
            && needs_only(simulation, &[HEBB, Requirement::Pairs, Requirement::NoSelfConnections])
            && (network.self_connections || flips == 0)
            && is_clean(simulation, test)
            && presentation.activation != Activation::Stochastic
            && (measure == Measure::BitError
                || (measure == Measure::Ndp && presentation.activation == Activation::Sign));
        let (inputs, pairs) = (network.inputs as u64, set.count() as u64);
        let errors = match presentation.readout {
            _ if !applies => return None,
            Readout::PLAIN => Formula::once_trained(Validity::Exact, 0.5, move || {
                // A unit's net input is a signal, plus some terms of cross-talk that are each +1 or -1.
                let (others, own) = match (set.is_autoassociative(), network.self_connections) {
                    (_, false) => (inputs - 1, 0),
                    (true, true) => (inputs - 1, pairs),
                    (false, true) => (inputs, 0),
                };
                let terms = others * (pairs - 1);
                let (wrong, tied) =
                    fair_binomial(terms, (terms as f64 - (others + own) as f64) / 2.0 + flips as f64);
                wrong + tied / 2.0
            }),
            Readout { steps: ENOUGH_SWEEPS.., update: Update::Async, .. }
                if set.is_autoassociative()
                    && !network.self_connections
                    && presentation.activation == Activation::Sign =>
            {
                Formula::once_trained(Validity::Limit, 0.5, move || {
                    (1.0 - hopfield_overlap(pairs as f64 / inputs as f64)) / 2.0
                })
            }
            _ => return None,
        };
        Some(errors.map(move |errors| if measure == Measure::Ndp { 1.0 - 2.0 * errors } else { errors }))
    }

    /// Sparse codes, and weights that one coincidence takes to their bound.
    fn willshaw(self) -> Option<Formula<'a>> {
        let Self { simulation, test, set, measure, .. } = self;
        let (Some([0.0, bound]), Some([active, on])) = (simulation.network.weight_range, set.sparse_code())
        else {
            return None;
        };
        let applies = needs_only(
            simulation,
            &[HEBB, Requirement::SparseCodes, Requirement::WeightRange, Requirement::Threshold],
        ) && simulation.phases.iter().all(|phase| phase.learning.lrate >= bound)
            && !set.is_autoassociative();
        let (presentation, share) = (&test.presentation, on as f64 / set.outputs() as f64);
        let needed = match presentation.readout {
            Readout::PLAIN if presentation.activation == Activation::Threshold => {
                (presentation.threshold / bound).floor() + 1.0
            }
            Readout { steps: 1, winners: true, .. } => active as f64,
            _ => f64::NAN,
        };
        let recalls = self.shows_stored_pairs()
            && presentation.noise.input == 0.0
            && (1.0..=active as f64).contains(&needed)
            && active <= MOST_ACTIVE
            && on < set.outputs();
        let false_alarms =
            move || willshaw_false_alarms(set.inputs(), active, share, set.count() - 1, needed as usize);
        // Untrained winners all tie, and untrained threshold units are all off.
        let untrained = f64::from(presentation.readout.winners);
        Some(match measure {
            _ if !applies => return None,
            Measure::ZeroWeights => Formula::once_trained(Validity::Exact, 1.0, move || {
                (1.0 - share * active as f64 / set.inputs() as f64).powf(set.count() as f64)
            }),
            _ if !recalls => return None,
            Measure::Misses => Formula::once_trained(Validity::Exact, 1.0 - untrained, || 0.0),
            Measure::FalseAlarms => Formula::once_trained(Validity::Exact, untrained, false_alarms),
            Measure::BitError => {
                Formula::once_trained(Validity::Exact, (untrained - share).abs(), move || {
                    (1.0 - share) * false_alarms()
                })
            }
            _ => return None,
        })
    }

    /// Hebbian recall of independent units whose inputs and targets have means of 0, by nature or by centring.
    fn covariance(self) -> Option<Formula<'a>> {
        let Self { simulation, test, set, codes, measure } = self;
        let is_even = |side: usize| {
            codes[side].active.is_none()
                && codes[side].mean_and_variance().0 == set.offset(side * set.inputs())
        };
        let applies = self.asks_linear(&[Measure::Ndp, Measure::Mse])
            && needs_only(simulation, &[HEBB, Requirement::Pairs])
            && is_even(0)
            && is_even(1)
            && !set.is_autoassociative()
            && test.presentation.noise.input == 0.0;
        let ((square, spread), (_, target)) = (set.square_moments(0), codes[1].mean_and_variance());
        let (inputs, others) = (set.inputs() as f64, set.count() as f64 - 1.0);
        applies.then(|| {
            Formula::new(Validity::Exact, move |epoch| {
                let rate = simulation.phases[0].learning.lrate * epoch as f64;
                let gain = rate * inputs * square;
                let variance = rate * rate * inputs * (spread + others * square * square);
                target * if measure == Measure::Ndp { gain } else { (1.0 - gain).powi(2) + variance }
            })
        })
    }

    /// The error that input noise gives the least-squares weights of fewer pairs than inputs.
    fn kohonen(self) -> Option<Formula<'a>> {
        let Self { simulation, test, set, codes, .. } = self;
        let solution = simulation.phases[0].solution?;
        let applies = self.asks_linear(&[Measure::Mse])
            && (solution.solver, solution.ridge) == (Solver::LeastSquares, 0.0)
            && simulation.mask().is_none()
            && !set.is_centred()
            && set.count() + 2 <= set.inputs();
        let validity = as_gaussian(codes[0], set.inputs()).filter(|_| applies)?;
        let (inputs, pairs, (mean, variance)) =
            (set.inputs() as f64, set.count() as f64, codes[1].mean_and_variance());
        let (noise, target) = (test.presentation.noise, variance + mean * mean);
        let gain =
            if set.is_autoassociative() { pairs / inputs } else { target * pairs / (inputs - pairs - 1.0) };
        let untrained = if simulation.starts_at_zero() { target } else { f64::NAN };
        Some(Formula::once_trained(validity, untrained, move || gain * noise.kind.variance(noise.input)))
    }

    /// Half of the non-negative weights with the widest margin are 0, as long as there are any.
    fn silent_synapses(self) -> Option<Formula<'a>> {
        let Self { simulation, set, measure, .. } = self;
        let [inputs, targets] = own_independent_codes(set)?;
        let applies = measure == Measure::ZeroWeights
            && simulation.phases.len() == 1
            && simulation.phases[0].solution?.solver == Solver::MaxMargin
            && simulation.network.is_non_negative()
            && simulation.starts_at_zero()
            && simulation.mask().is_none()
            && is_even(targets, simulation.cut());
        as_gaussian(inputs, set.inputs()).filter(|_| applies)?;
        Some(Formula::once_trained(
            Validity::Limit,
            1.0,
            || if set.count() < set.inputs() { 0.5 } else { 1.0 },
        ))
    }
}

/// The overlap of a stored pattern with the fixed point near it, in a large net. It is NaN at loads that leave none.
fn hopfield_overlap(load: f64) -> f64 {
    let load_at = |y: f64| (libm::erf(y) / y - 2.0 * (-y * y).exp() / PI.sqrt()).powi(2) / 2.0;
    let critical = peak([1.0, 2.0], load_at);
    if load > load_at(critical) {
        f64::NAN
    } else {
        libm::erf(boundary([critical, 10.0], |y| load_at(y) > load))
    }
}

/// The chance that a unit has weights from at least `needed` of the `active` inputs of a pair that has it off. Each of
/// the `other` pairs has it on with the chance `share`.
///
/// The closed form is a sum whose terms cancel, so this follows the number of missing weights as a Markov chain.
fn willshaw_false_alarms(inputs: usize, active: usize, share: f64, mut others: usize, needed: usize) -> f64 {
    // `[missing after][missing before]`. It starts as the change by one pair that has the unit on, one input at a time.
    let mut step = Mat::<f64>::identity(active + 1, active + 1);
    for before in 0..=active {
        let chances = step.col_as_slice_mut(before);
        for drawn in 0..active {
            for missing in 1..=before {
                let found = chances[missing] * missing as f64 / (inputs - drawn) as f64;
                chances[missing] -= found;
                chances[missing - 1] += found;
            }
        }
    }
    step = step * share + Mat::<f64>::identity(active + 1, active + 1) * (1.0 - share);
    let mut chances = Mat::from_fn(active + 1, 1, |missing, _| f64::from(missing == active));
    while others > 0 {
        if others % 2 == 1 {
            chances = &step * chances;
        }
        (step, others) = (&step * &step, others / 2);
    }
    chances.col_as_slice(0)[..=active - needed].iter().sum()
}
