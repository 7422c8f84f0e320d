//! The learning rates at which the linear delta rule's error grows without bound.

use super::epochs::Epoch;
use super::moments::WeightMoments;
use crate::analysis::{Pairs, Problem};
use crate::control::Progress;
use crate::model::Link;
use crate::model::{Network, Noise, NoiseKind, Order, Phase, Presentation, Simulation};
use crate::patterns::{PatternSet, Source};
use crate::simd::Cpu;

/// The most values of generated sets that are drawn in search of a long input.
const MOST_DRAWN: usize = 1 << 18;
/// The most trials times squared inputs for which the bound is found exactly.
const LARGEST_EXACT: usize = 1 << 12;

/// The bound on a linear delta phase's learning rate among this many `replicas`, if the phase is not below it.
pub fn exceeded_bound(simulation: &Simulation, phase: &Phase, replicas: u64, cpu: Cpu) -> Option<f64> {
    let lrate = phase.highest_lrate();
    if lrate <= simulation.safe_lrate(phase) {
        return None;
    }
    let (presentation, network, mask) = (&phase.presentation, &simulation.network, simulation.mask());
    let set = simulation.set(presentation);
    // The inputs that the output units learn from, each list once.
    let learners: Vec<Vec<usize>> = match mask {
        None => vec![(0..network.fan_in()).collect()],
        Some(connectivity) => {
            let inputs =
                |links: &[Link]| (0..links.len()).filter(|&input| links[input] == Link::Learns).collect();
            connectivity.unit_groups().into_iter().map(|(links, _)| inputs(links)).collect()
        }
    };
    let noisy = |inputs: &Vec<usize>| inputs.iter().filter(|&&input| input < network.inputs).count();
    let problem = |replica: u64| Problem::new(cpu, set, (simulation.seed, replica), network.bias, mask);
    let drawn_bound = |problem: Problem| {
        let most_noisy = learners.iter().map(noisy).max().unwrap_or(0);
        moment_bound(2.0 / problem.stable_lrate(), 0.0, most_noisy, presentation.noise)
    };

    let mut bound = match set.source() {
        Source::Table { .. } if mask.is_some() => drawn_bound(problem(0)),
        Source::Table { .. } | Source::Events { .. } => moment_bound(
            set.longest_input_square() + f64::from(network.bias),
            0.0,
            network.inputs,
            presentation.noise,
        ),
        _ => {
            let bound_of = |inputs: &Vec<usize>| {
                let moments = |&input: &usize| {
                    if input < network.inputs { set.square_moments(input) } else { (1.0, 0.0) }
                };
                let (mean, variance) =
                    inputs.iter().map(moments).fold((0.0, 0.0), |sums, own| (sums.0 + own.0, sums.1 + own.1));
                moment_bound(mean, variance, noisy(inputs), presentation.noise)
            };
            let on_average = learners.iter().map(bound_of).fold(f64::INFINITY, f64::min);
            // A replica keeps its pairs, so a few long ones can make it diverge at a rate that is stable on average.
            let work =
                set.count() * (network.inputs + network.outputs + learners.len() * network.inputs) + 256;
            let drawn = if set.is_shared() { 1 } else { replicas }.min((MOST_DRAWN / work) as u64);
            let unstable = |problem: &Problem| {
                lrate >= problem.stable_lrate()
                    && learners.iter().any(|inputs| grows(&problem.pairs, inputs, lrate))
            };
            let problems = (0..if phase.epochs > 1 && lrate < on_average { drawn } else { 0 }).map(problem);
            problems.filter(unstable).map(drawn_bound).next().unwrap_or(on_average)
        }
    };
    let is_small = set.trials() * network.fan_in().pow(2) <= LARGEST_EXACT;
    if presentation.noise.input > 0.0 && set.is_shared() && is_small && mask.is_none() {
        let problem = problem(0);
        let noise = network.inputs as f64 * presentation.noise.kind.variance(presentation.noise.input);
        bound =
            exact_bound(network, phase, set, &problem.pairs, 2.0 / (2.0 / problem.stable_lrate() + noise));
    }
    (lrate >= bound).then_some(bound)
}

/// Whether an error in a unit's weights from these `inputs` grows from one sequential epoch to the next.
fn grows(pairs: &Pairs, inputs: &[usize], lrate: f64) -> bool {
    const EPOCHS: usize = 16;
    let mut error: Vec<f64> = inputs.iter().map(|&input| (input as f64 + 1.0).sin()).collect();
    let [earlier, later] = [(); 2].map(|()| {
        for pair in (0..EPOCHS).flat_map(|_| 0..pairs.count()) {
            let (values, _) = pairs.pair(pair);
            let step =
                lrate * error.iter().zip(inputs).map(|(error, &input)| error * values[input]).sum::<f64>();
            error.iter_mut().zip(inputs).for_each(|(error, &input)| *error -= step * values[input]);
        }
        error.iter().map(|error| error * error).sum::<f64>()
    });
    !later.is_finite() || later > 2.0 * earlier
}

/// `2 E[x . x] / E[(x . x)^2]`, given the mean and variance of the clean `x . x`, and the number of `noisy` inputs.
fn moment_bound(mean: f64, variance: f64, noisy: usize, noise: Noise) -> f64 {
    let own = noise.kind.variance(noise.input);
    let square_variance = own * own * if noise.kind == NoiseKind::Gaussian { 2.0 } else { 0.8 };
    let variance = variance + 4.0 * mean * own + noisy as f64 * square_variance;
    let mean = mean + noisy as f64 * own;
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
    let (mut low, mut high) = (0.0, above);
    for _ in 0..16 {
        let presentation = Presentation { noise, ..phase.presentation };
        let phase = Phase { lrate: (low + high) / 2.0, order: Order::Sequential, presentation, ..*phase };
        let (epoch, mut growth) =
            (Epoch { phase: &phase, pairs: &pairs, trials: set.trial_pairs().collect() }, 0.0);
        for _ in 0..EPOCHS {
            Progress::unwatched(|progress| epoch.run(&mut moments, progress));
            growth = moments.square.norm_l2();
            moments.square *= faer::Scale(1.0 / growth);
        }
        *if growth > 1.0 { &mut high } else { &mut low } = phase.lrate;
    }
    high
}
