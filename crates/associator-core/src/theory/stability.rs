//! The learning rates at which the linear delta rule's error grows without bound.

use super::epochs::Epoch;
use super::moments::WeightMoments;
use crate::analysis::Pairs;
use crate::control::Progress;
use crate::model::Link;
use crate::model::{Learning, Network, Noise, NoiseKind, Order, Phase, Presentation, Simulation};
use crate::patterns::{PatternSet, Source};
use crate::simd::Cpu;

/// The most values of generated sets that are drawn in search of a long input.
const MOST_DRAWN: usize = 1 << 18;
/// The most inputs for which each unit's missing self-connection is allowed for.
const MOST_GROUPED: usize = 64;
/// The most trials times squared inputs for which the bound is found exactly.
const LARGEST_EXACT: usize = 1 << 12;

/// A falling rate may be unstable at first, as long as no error can grow by more than this factor meanwhile.
const MOST_EARLY_GROWTH: f64 = 10.0;

/// The bound on a linear delta phase's learning rate among this many `replicas`, if the phase is not below it.
pub fn exceeded_bound(simulation: &Simulation, phase: &Phase, replicas: u64, cpu: Cpu) -> Option<f64> {
    let (learning, lrate) = (&phase.learning, phase.learning.highest_lrate());
    if lrate <= simulation.safe_lrate(phase) {
        return None;
    }
    let bound = if learning.normalize {
        (1.0 + learning.retention()) / learning.highest_salience()
    } else {
        constant_bound(simulation, phase, replicas, cpu)
    };
    // A trial multiplies the error along its input by up to `2 rate / bound - 1`.
    let trials = phase.epochs.saturating_mul(simulation.set(&phase.presentation).trials() as u64);
    let factors =
        (0..trials.min(1 << 16)).map(|trial| 2.0 * lrate * learning.rate_factor(trial) / bound - 1.0);
    let is_brief = learning.lrate_halved_after.is_some()
        && factors.take_while(|&factor| factor >= 1.0).product::<f64>() <= MOST_EARLY_GROWTH;
    (lrate >= bound && !is_brief).then_some(bound)
}

/// The bound on a rate that is neither normalised nor falling.
fn constant_bound(simulation: &Simulation, phase: &Phase, replicas: u64, cpu: Cpu) -> f64 {
    let (presentation, network, mask) = (&phase.presentation, &simulation.network, simulation.mask());
    let (set, learning) = (simulation.set(presentation).pooled(), &phase.learning);
    let salience = |input: usize| learning.salience.as_ref().map_or(1.0, |salience| salience[input]);
    // The inputs that the output units learn from, each list once. One missing input makes little difference.
    let learners: Vec<Vec<usize>> =
        match mask.filter(|mask| mask.given().is_some() || network.inputs <= MOST_GROUPED) {
            None => vec![(0..network.fan_in()).collect()],
            Some(mask) => {
                let inputs =
                    |links: &[Link]| (0..links.len()).filter(|&input| links[input] == Link::Learns).collect();
                mask.unit_groups().into_iter().map(|(links, _)| inputs(&links)).collect()
            }
        };
    let noisy = |inputs: &Vec<usize>| {
        inputs.iter().filter(|&&input| input < network.inputs).map(|&input| salience(input)).sum::<f64>()
    };
    let most_noisy = learners.iter().map(noisy).fold(0.0, f64::max);
    let pairs_of = |replica: u64| Pairs::draw(cpu, set, simulation.seed, replica, network.bias);
    // The largest `x . x`, with each term multiplied by its input's salience.
    let longest = |pairs: &Pairs| {
        let square = |pair: usize, inputs: &[usize]| {
            inputs.iter().map(|&input| salience(input) * pairs.pair(pair).0[input].powi(2)).sum::<f64>()
        };
        (0..pairs.count())
            .flat_map(|pair| learners.iter().map(move |inputs| square(pair, inputs)))
            .fold(0.0, f64::max)
    };
    // Decay helps an error to change its sign, so it lowers the bound for a single pattern.
    let bound_for = |square: f64| {
        moment_bound(square, 0.0, most_noisy, presentation.noise) * (1.0 + learning.retention()) / 2.0
    };

    let (lrate, bias) = (learning.highest_lrate(), f64::from(network.bias));
    let is_plain = mask.is_none() && learning.salience.is_none();
    let is_small = set.trials() * network.fan_in().pow(2) <= LARGEST_EXACT;
    match set.source() {
        _ if presentation.noise.input > 0.0 && set.is_shared() && is_small && is_plain => {
            let (pairs, noise) = (
                pairs_of(0),
                network.inputs as f64 * presentation.noise.kind.variance(presentation.noise.input),
            );
            exact_bound(network, phase, set, &pairs, 2.0 / (longest(&pairs) + noise))
        }
        Source::Table { .. } | Source::Events { .. } if is_plain => {
            bound_for(set.longest_input_square() + bias)
        }
        _ if let Some(events) = set.lists().filter(|_| mask.is_none()) => bound_for(
            (0..set.count()).map(|event| events.weighted_square(event, salience)).fold(0.0, f64::max) + bias,
        ),
        Source::Table { .. } | Source::Events { .. } => bound_for(longest(&pairs_of(0))),
        _ => {
            let bound_of = |inputs: &Vec<usize>| {
                let (mut mean, mut variance) = (0.0, 0.0);
                for &input in inputs {
                    let moments = if input < network.inputs { set.square_moments(input) } else { (1.0, 0.0) };
                    mean += salience(input) * moments.0;
                    variance += salience(input).powi(2) * moments.1;
                }
                let bound = moment_bound(mean, variance, noisy(inputs), presentation.noise);
                with_decay(bound, learning.retention(), mean, inputs.len().min(set.count()))
            };
            let on_average = learners.iter().map(bound_of).fold(f64::INFINITY, f64::min);
            // A replica keeps its pairs, so a few long ones can make it diverge at a rate that is stable on average.
            let work =
                set.count() * (network.inputs + network.outputs + learners.len() * network.inputs) + 256;
            let drawn = if set.is_shared() { 1 } else { replicas }.min((MOST_DRAWN / work) as u64);
            let is_unstable = |pairs: &Pairs| {
                lrate * longest(pairs) >= 1.0 + learning.retention()
                    && learners.iter().any(|inputs| grows(pairs, inputs, learning))
            };
            let mut sets =
                (0..if phase.epochs > 1 && lrate < on_average && !set.is_fresh() { drawn } else { 0 })
                    .map(pairs_of);
            sets.find(is_unstable).map_or(on_average, |pairs| bound_for(longest(&pairs)))
        }
    }
}

/// The mean-square `bound` for inputs of mean `square` that span this many `directions`, once each trial keeps only the
/// share `kept` of an error. Decay damps all directions while a trial disturbs one, so with many it raises the bound.
fn with_decay(bound: f64, kept: f64, square: f64, directions: usize) -> f64 {
    if kept == 1.0 || square == 0.0 {
        return bound;
    }
    let half = kept * bound / 2.0;
    half + (half * half + directions as f64 * (1.0 - kept * kept) * bound / (2.0 * square)).sqrt()
}

/// Whether an error in a unit's weights from these `inputs` grows from one sequential epoch to the next.
fn grows(pairs: &Pairs, inputs: &[usize], learning: &Learning) -> bool {
    const EPOCHS: usize = 16;
    let mut error: Vec<f64> = inputs.iter().map(|&input| (input as f64 + 1.0).sin()).collect();
    let [earlier, later] = [(); 2].map(|()| {
        for pair in (0..EPOCHS).flat_map(|_| 0..pairs.count()) {
            let (values, _) = pairs.pair(pair);
            let step = learning.highest_lrate()
                * error.iter().zip(inputs).map(|(error, &input)| error * values[input]).sum::<f64>();
            for (error, &input) in error.iter_mut().zip(inputs) {
                let salience = learning.salience.as_ref().map_or(1.0, |salience| salience[input]);
                *error = learning.retention() * *error - step * salience * values[input];
            }
        }
        error.iter().map(|error| error * error).sum::<f64>()
    });
    !later.is_finite() || later > 2.0 * earlier
}

/// `2 E[x . x] / E[(x . x)^2]`, given the mean and variance of the clean `x . x`, and the number of `noisy` inputs.
fn moment_bound(mean: f64, variance: f64, noisy: f64, noise: Noise) -> f64 {
    let own = noise.kind.variance(noise.input);
    let square_variance = own * own * if noise.kind == NoiseKind::Gaussian { 2.0 } else { 0.8 };
    let variance = variance + 4.0 * mean * own + noisy * square_variance;
    let mean = mean + noisy * own;
    if mean > 0.0 { 2.0 / (mean + variance / mean) } else { f64::INFINITY }
}

/// The learning rate below `above` at which the linear delta rule's mean squared weights start to grow
/// without bound, for `pairs` in sequential order under the phase's noise.
fn exact_bound(network: &Network, phase: &Phase, set: &PatternSet, pairs: &Pairs, above: f64) -> f64 {
    const EPOCHS: usize = 60;
    let pairs = pairs.without_targets();
    let noise = Noise { target: 0.0, ..phase.presentation.noise };
    // Power iteration on the epoch's map of S, carried over from one rate to the next.
    let mut moments = WeightMoments::starting(&Network { outputs: 1, init: 1.0, ..*network });
    let (mut low, mut high) = (0f64, above);
    for _ in 0..16 {
        let presentation = Presentation { noise, ..phase.presentation };
        let lrate = low.midpoint(high);
        let learning = Learning { lrate, lrate_halved_after: None, ..phase.learning.clone() };
        let phase = Phase { learning, order: Order::Sequential, presentation, ..*phase };
        let (epoch, mut growth) =
            (Epoch { phase: &phase, pairs: &pairs, trials: set.trial_pairs().collect() }, 0.0);
        for _ in 0..EPOCHS {
            Progress::unwatched(|progress| epoch.run(0, &mut moments, progress));
            growth = moments.square.norm_l2();
            moments.square *= faer::Scale(1.0 / growth);
        }
        *if growth > 1.0 { &mut high } else { &mut low } = lrate;
    }
    high
}
