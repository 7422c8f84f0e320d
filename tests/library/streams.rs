//! The random streams: known answers, distributions and independence.

use associator_core::model::NoiseKind;
use associator_core::random::{Key, Purpose, Stream, fill};
use associator_core::simd::Cpu;

use crate::support::{all_engines, assert_close, run, run_with};

const DRAWS: usize = 20_000;

fn draws(streams: Key, replica: Key, unit: usize, kind: NoiseKind) -> Vec<f64> {
    let mut stream = Stream::new(streams, replica, unit);
    (0..DRAWS).map(|_| stream.noise(kind)).collect()
}

fn noise_of_phase(phase: usize) -> Key {
    Key::phase(phase).to(Purpose::InputNoise)
}

#[test]
fn the_lane_generator_reproduces_rand_xoshiro() {
    const UNITS: usize = 67;
    for cpu in Cpu::available() {
        for (kind, tolerance) in [(NoiseKind::Uniform, 0.0), (NoiseKind::Gaussian, 1e-6)] {
            let mut values = vec![0.0; DRAWS * UNITS];
            fill(cpu, noise_of_phase(0), Key::replica(3, 5), kind, UNITS, &mut values);
            for unit in 0..UNITS {
                let column: Vec<f64> =
                    values[unit..].iter().step_by(UNITS).map(|&value| value.into()).collect();
                assert_close(
                    &column,
                    &draws(noise_of_phase(0), Key::replica(3, 5), unit, kind),
                    tolerance,
                    "draws",
                );
            }
        }
    }
}

/// In standard errors, for uniform noise.
fn correlation(a: &[f64], b: &[f64]) -> f64 {
    3.0 * a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>() / (a.len().min(b.len()) as f64).sqrt()
}

#[test]
fn neighbouring_streams_are_uncorrelated() {
    let mut streams = Vec::new();
    let places = [noise_of_phase(0), noise_of_phase(1), Key::phase(0).to(Purpose::TargetNoise)];
    let tests = [Key::test("a").and(0), Key::test("a").and(1), Key::test("b").and(0)]
        .map(|place| place.to(Purpose::InputNoise));
    for place in places.into_iter().chain(tests) {
        for (seed, replica, unit) in
            [(0, 0, 0), (0, 1, 0), (1, 0, 0), (0, 0, 1), (0, 1, 1), (1, 1, 0), (0, 16, 0), (0, 1 << 32, 0)]
        {
            streams.push(draws(place, Key::replica(seed, replica), unit, NoiseKind::Uniform));
        }
    }
    let mut scores = Vec::new();
    for (index, a) in streams.iter().enumerate() {
        scores.push(correlation(a, &a[1..]));
        for b in &streams[..index] {
            scores.extend([correlation(a, b), correlation(&a[1..], b), correlation(a, &b[1..])]);
        }
    }
    assert!(scores.iter().all(|score| score.abs() < 5.0));
    let variance = scores.iter().map(|score| score * score).sum::<f64>() / scores.len() as f64;
    assert!((variance - 1.0).abs() < 5.0 * (2.0 / scores.len() as f64).sqrt(), "{variance}");
}

#[test]
fn first_draws_are_uncorrelated_across_replicas_seeds_and_units() {
    let first = |seed, replica, unit| {
        Stream::new(noise_of_phase(0), Key::replica(seed, replica), unit).noise(NoiseKind::Uniform)
    };
    let along: [&dyn Fn(u64) -> f64; 3] =
        [&|index| first(index, 0, 0), &|index| first(0, index, 0), &|index| first(0, 0, index as usize)];
    for value in along {
        let values: Vec<f64> = (0..200_000).map(value).collect();
        for lag in [1, 2, 16, 1024] {
            assert!(correlation(&values, &values[lag..]).abs() < 5.0);
        }
    }
}

/// One Hebbian trial of input 1 leaves each weight equal to its target's noise.
#[test]
fn noise_has_the_stated_distribution() {
    let text = "replicas = 200000\npatterns.set.pairs = 'a 1 | 0 0 0 0 0'\ntrain = { rule = 'hebb', lrate = 1, target_noise = 2 }";
    let uniform = [(-2.0, 0.0), (-1.9, 0.025), (-1.0, 0.25), (0.0, 0.5), (1.5, 0.875), (2.0, 1.0)];
    let gaussian = [
        (-8.0, 3.167e-5),
        (-6.0, 0.0013499),
        (-2.0, 0.158655),
        (0.0, 0.5),
        (1.0, 0.691462),
        (4.0, 0.97725),
        (7.0, 0.999767),
    ];
    for (kind, quantiles) in
        [("train.noise_kind=uniform", &uniform[..]), ("train.noise_kind=gaussian", &gaussian)]
    {
        let values = run(text, &[kind]).get("network/weights");
        for &(bound, chance) in quantiles {
            let share = values.iter().filter(|&&value| value < bound).count() as f64 / 1e6;
            assert!(
                (share - chance).abs() <= 5.0 * (chance * (1.0 - chance) / 1e6).sqrt(),
                "{kind}: {share} below {bound}"
            );
        }
    }
}

#[test]
fn stochastic_units_fire_with_the_sigmoids_probability() {
    let text = "replicas = 50000\nnetwork = { activation = 'stochastic', temp = 2 }\nrecord.replicas = 0
        patterns.set.pairs = 'a 1 | -10 -3 0 1 8'\ntrain = { rule = 'hebb', lrate = 1 }\ntest.fire.detail = 'unit'";
    let chances: Vec<_> = [-10.0, -3.0, 0.0, 1.0, 8.0]
        .iter()
        .map(|net: &f64| 1.0 / (1.0 + (-net / 2.0).exp()))
        .enumerate()
        .collect();
    for options in all_engines() {
        run_with(text, &[], options).assert_means("test/fire/activation", &chances, 0.0);
    }
}

/// At rate 1/2 the one weight ends as a binary fraction whose digits spell the order of the targets.
#[test]
fn every_order_is_equally_likely() {
    let text =
        "replicas = 108000\npatterns.set.pairs = '''\na 1 | 1\nb 1 | 16\nc 1 | 256'''\ntrain.lrate = 0.5";
    for (order, orders) in [("train.order=permuted", 6.0), ("train.order=sampled", 27.0)] {
        let mut counts = std::collections::HashMap::new();
        for weight in run(text, &[order]).get("network/weights") {
            *counts.entry(weight.to_bits()).or_insert(0.0) += 1.0;
        }
        let expected: f64 = 108_000.0 / orders;
        assert_eq!(counts.len() as f64, orders);
        assert!(
            counts.values().all(|count: &f64| (count - expected).abs() < 5.0 * expected.sqrt()),
            "{counts:?}"
        );
    }
}
