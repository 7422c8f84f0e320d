//! The properties of random sets: their rank and least-squares residual, Cover's count, and Gardner's margin.

use super::formula::{Formula, Validity, as_gaussian, own_independent_codes};
use super::numerics::{boundary, fair_binomial, gardner_integral};
use crate::model::{Property, Simulation};
use crate::patterns::{Code, Coding};

/// Whether targets of this code are on as often as off.
pub(super) fn is_even(targets: Code, cut: f64) -> bool {
    if targets.coding == Coding::Gaussian { cut == 0.0 } else { targets.density == 0.5 }
}

pub(super) fn formula(simulation: &Simulation, property: Property) -> Option<Formula<'_>> {
    let (analysis, network) = (simulation.analysis.as_ref()?, &simulation.network);
    let set = simulation.mask().is_none().then(|| analysis.set())?;
    let [inputs, targets] = own_independent_codes(set)?;
    let validity = as_gaussian(inputs, set.inputs())?;
    let (pairs, fan_in) = (set.count(), set.inputs() + usize::from(network.bias));
    let (rank, (mean, variance)) = (pairs.min(fan_in), targets.mean_and_variance());
    // Each weight that may not be negative acts as one more pair.
    let bounded = if network.is_non_negative() { set.inputs() } else { 0 };
    let known = |value: f64| Some(Formula::new(validity, move |_| value));
    match property {
        Property::Rank => known(rank as f64),
        Property::LeastSquaresTss => known(
            ((pairs - rank) * set.outputs()) as f64
                * if network.bias { variance } else { variance + mean * mean },
        ),
        Property::StableLrate | Property::Undecided => None,
        _ if !is_even(targets, analysis.cut()) => None,
        Property::Separable | Property::Censored => Some(Formula::new(validity, move |_| {
            fair_binomial((pairs + bounded - 1) as u64, fan_in as f64).0
        })),
        Property::CriticalLoad => Some(Formula::new(validity, move |_| {
            critical_count(pairs, bounded, fan_in) / set.inputs() as f64
        })),
        Property::Margin => {
            let load = pairs as f64 / fan_in as f64 * if bounded > 0 { 2.0 } else { 1.0 };
            Some(Formula::new(Validity::Limit, move |_| gardner_margin(load)))
        }
    }
}

/// The mean number of leading pairs that are separable. It is the sum of Cover's chances for 1 to `pairs` of them.
fn critical_count(pairs: usize, bounded: usize, fan_in: usize) -> f64 {
    let (mut chance, mut sum) = (1.0, 0.0);
    for tosses in 0..bounded + pairs {
        sum += if tosses >= bounded { chance } else { 0.0 };
        // The chance of fewer than `fan_in` heads falls if there is one head too few, and the next toss gives it.
        if let Some(tails) = (tosses + 1).checked_sub(fan_in) {
            let ways = libm::lgamma(tosses as f64 + 1.0)
                - libm::lgamma(fan_in as f64)
                - libm::lgamma(tails as f64 + 1.0);
            chance = f64::max(0.0, chance - (ways - (tosses + 1) as f64 * 2f64.ln()).exp());
        }
    }
    sum
}

/// The widest margin of a large unit at this load, for inputs of variance 1. It is 0 beyond the capacity of 2.
fn gardner_margin(load: f64) -> f64 {
    if load >= 2.0 {
        0.0
    } else {
        boundary([0.0, load.sqrt().recip()], |margin| load * gardner_integral(margin) < 1.0)
    }
}
