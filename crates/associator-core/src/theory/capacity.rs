//! Averages over random sets: Hebbian bit errors, the least-squares residual, and Cover's count.

use super::NoClosedForm;
use crate::model::Measure;
use crate::model::Property;
use crate::model::{Activation, Order, Presentation, Requirement, Rule, Simulation, Test};
use crate::patterns::{Code, Coding, PatternSet, Source};
use crate::records::{Group, Layout, Quantity, RecordedArray};

/// `Pr[B < k]` and `Pr[B = k]` for `B ~ Binomial(n, 1/2)`. `k` need not be whole.
fn fair_binomial(n: u64, k: f64) -> (f64, f64) {
    let (mut below, mut at, mut total) = (0.0, 0.0, 0.0);
    // Outward from the middle, relative to its chance, until the terms underflow.
    let (mut count, mut weight) = (n.div_ceil(2), 1.0);
    while weight > 1e-300 {
        for value in [Some(count), (n - count != count).then_some(n - count)]
            .into_iter()
            .flatten()
            .map(|value| value as f64)
        {
            total += weight;
            below += if value < k { weight } else { 0.0 };
            at += if value == k { weight } else { 0.0 };
        }
        weight *= (n - count) as f64 / (count + 1) as f64;
        count += 1;
    }
    (below / total, at / total)
}

fn is_fair(code: Code) -> bool {
    code.coding == Coding::Bipolar && code.density == 0.5
}

/// The codes of a random set that each replica draws for itself, uncentred.
fn own_random(set: &PatternSet) -> Option<(Code, Code)> {
    let &Source::Random { inputs: (_, inputs), targets: (_, targets), .. } = set.source() else {
        return None;
    };
    (!set.is_shared() && !set.is_centred()).then_some((inputs, targets))
}

/// Whether each replica draws its own pairs of fair signs.
pub(super) fn has_own_fair_pairs(set: &PatternSet) -> bool {
    own_random(set).is_some_and(|(inputs, targets)| is_fair(inputs) && is_fair(targets))
}

/// Whether a test's net inputs are the weights' own sums, with no bias, threshold, input noise or damage.
pub(super) fn is_clean(simulation: &Simulation, test: &Test) -> bool {
    let Presentation { threshold, noise, .. } = test.presentation;
    !simulation.network.bias && threshold == 0.0 && noise.input == 0.0 && !test.damage.is_any()
}

fn hebbian_bit_error(simulation: &Simulation, test: usize) -> Option<f64> {
    let (test, network, trained) =
        (&simulation.tests[test], &simulation.network, &simulation.phases[0].presentation);
    let (set, shown) = (simulation.set(trained), simulation.set(&test.presentation));
    let flips = match shown.source() {
        Source::Distortions { of, flips, .. } if std::ptr::eq(&**of, set) && !shown.is_centred() => *flips,
        _ if std::ptr::eq(shown, set) => 0,
        _ => return None,
    };
    let is_plain_hebb =
        |requirement| matches!(requirement, Requirement::Rule(Rule::Hebb) | Requirement::Pairs);
    let applies = has_own_fair_pairs(set)
        && simulation.requirements().unmet(is_plain_hebb).is_none()
        && simulation.phases.iter().all(|phase| phase.learning.lrate > 0.0 && phase.order != Order::Sampled)
        && is_clean(simulation, test)
        && test.presentation.activation != Activation::Stochastic;
    applies.then(|| {
        // A unit's net input is its own pair's signal, plus this many terms of cross-talk, each +1 or -1.
        let terms = network.inputs as u64 * (set.count() as u64 - 1);
        let (wrong, tied) = fair_binomial(terms, (terms as f64 - network.inputs as f64) / 2.0 + flips as f64);
        wrong + tied / 2.0
    })
}

/// For inputs in general position, which Gaussian ones are, and bipolar ones nearly are from about 32 units.
fn property(simulation: &Simulation, property: Property) -> Option<f64> {
    let (analysis, bias) = (simulation.analysis.as_ref()?, simulation.network.bias);
    let set = Some(analysis.set()).filter(|_| simulation.mask().is_none())?;
    let (_, targets) = own_random(set).filter(|&(inputs, _)| {
        (is_fair(inputs) && set.inputs() >= 32) || inputs.coding == Coding::Gaussian
    })?;
    let (pairs, fan_in) = (set.count(), set.inputs() + usize::from(bias));
    let (rank, (mean, variance)) = (pairs.min(fan_in), targets.mean_and_variance());
    match property {
        Property::Rank => Some(rank as f64),
        Property::LeastSquaresTss => Some(
            ((pairs - rank) * set.outputs()) as f64 * if bias { variance } else { variance + mean * mean },
        ),
        Property::Separable => {
            let is_even = if targets.coding == Coding::Gaussian {
                analysis.cut() == 0.0
            } else {
                targets.density == 0.5
            };
            is_even.then(|| fair_binomial(pairs as u64 - 1, fan_in as f64).0)
        }
        Property::StableLrate | Property::Undecided => None,
    }
}

/// The variable's expectation once the net has learned; `None` if it is not one of this module's.
pub(super) fn value(simulation: &Simulation, variable: &RecordedArray) -> Option<Result<f64, NoClosedForm>> {
    match (variable.group, variable.quantity) {
        (
            Group::Test(test),
            Quantity::Measure(Measure::BitError) | Quantity::PatternMeasure(Measure::BitError),
        ) => Some(hebbian_bit_error(simulation, test).ok_or(NoClosedForm::NotHebbianRecall)),
        (_, Quantity::Property(Property::StableLrate | Property::Undecided)) => {
            Some(Err(NoClosedForm::Measure))
        }
        (_, Quantity::Property(wanted)) => Some(property(simulation, wanted).ok_or(NoClosedForm::NotRandom)),
        _ => None,
    }
}

pub(super) fn predict(simulation: &Simulation, layout: &Layout, points: &mut [f64]) {
    for variable in layout.variables() {
        let Some(Ok(value)) = value(simulation, variable) else { continue };
        for (row, &epoch) in layout.epochs(variable.group).iter().enumerate() {
            // An untrained unit is off, and half of the targets are on.
            let value = if epoch == 0 && variable.group != Group::Analysis { 0.5 } else { value };
            points[layout.point(variable, row)..][..variable.extent[1]].fill(value);
        }
    }
}
