//! Conditions that share the lanes of a batch keep the bits that they have alone.

use associator::{KernelKind, Options};

use crate::learning::{Dice, Study};
use crate::support::{Run, assert_same_bits, everywhere, run_with};

/// Every number that a lane can hold for itself, with values to sweep it over.
const NUMBERS: [(&str, [&str; 3]); 18] = [
    ("train.lrate", ["0.001", "0.0007", "0.0009765625"]),
    ("train.absent_lrate", ["0.0001", "0.002", "0"]),
    ("train.lrate_halved_after", ["3", "20", "500"]),
    ("train.decay", ["0.01", "0.1", "0.5"]),
    ("train.margin", ["0.1", "0.2", "0"]),
    ("train.ecrit", ["0.9", "7.1", "55.3"]),
    ("train.input_noise", ["0.1", "0.2", "0.3"]),
    ("train.target_noise", ["0.1", "0", "0.3"]),
    ("train.salience.0", ["0.1", "0", "2"]),
    ("train.2.lesion_weights", ["0.1", "0.5", "0.9"]),
    ("train.2.lesion_inputs", ["0.1", "0.5", "1"]),
    ("train.2.weight_noise", ["0.01", "0.1", "0.3"]),
    ("network.temp", ["0.3", "1", "2"]),
    ("network.threshold", ["-0.1", "0.1", "0.3"]),
    ("network.weight_range", ["[0, inf]", "[-0.01, 0.02]", "[0.001, 0.1]"]),
    ("network.init", ["0.1", "0.2", "0.3"]),
    ("test.other.noise", ["0.1", "0.2", "0.3"]),
    ("test.other.lesion_weights", ["0.1", "0.2", "0.7"]),
];

/// `alone` has the bits of one of the `conditions` of `swept`, in its single results and in its summaries.
#[track_caller]
fn assert_condition(alone: &Run, swept: &Run, (condition, conditions): (usize, usize), what: &str) {
    for path in alone
        .singles()
        .into_iter()
        .flat_map(|path| [format!("{path}_mean"), format!("{path}_sd"), path])
        .filter(|path| alone.has(path))
    {
        let all = swept.get(&path);
        assert_same_bits(
            &all[condition * all.len() / conditions..][..all.len() / conditions],
            &alone.get(&path),
            &format!("{path} of {what}\n"),
        );
    }
}

#[test]
fn each_number_can_differ_from_lane_to_lane() {
    let mut dice = Dice::new(6);
    for (key, values) in NUMBERS.into_iter().cycle().take(4 * NUMBERS.len()) {
        let is_usable = |study: &Study| {
            !study.text.contains("events")
                && !study.changes.iter().any(|change| {
                    ["network.file", "every_events", ".target="].iter().any(|key| change.contains(key))
                })
        };
        let study = std::iter::repeat_with(|| Study::random(&mut dice, 6)).find(is_usable).unwrap();
        let replicas = dice.pick(&["replicas=1", "replicas=1", "replicas=3", "replicas=19"]);
        let precision = dice.pick(&["precision=f32", "precision=f64"]);
        for options in everywhere(KernelKind::ReplicaLanes) {
            let swept =
                study.run(&[replicas, precision, &format!("sweep.{key}=[{}]", values.join(", "))], options);
            for (condition, value) in values.into_iter().enumerate() {
                let alone = study.run(&[replicas, precision, &format!("{key}={value}")], options);
                assert_condition(
                    &alone,
                    &swept,
                    (condition, 3),
                    &format!("{key} = {value}, {replicas}, {options:?} in\n{study}"),
                );
            }
        }
    }
}

#[test]
fn conditions_of_several_structures_that_stop_apart_are_sorted_into_their_batches() {
    let text = "precision = 'f32'\nnetwork = { activation = 'threshold', init = 0.3 }\npatterns.set = { kind = 'random', inputs = 6, outputs = 2, count = 5 }
        train = { epochs = 90, ecrit = 0.5 }\ntest.it.every = 10";
    let rates = Vec::from_iter((1..=60).map(|step| format!("{}", f64::from(step * step) / 1e4)));
    let orders = ["sequential", "permuted", "sampled"];
    let sweeps = [
        format!("sweep.train.lrate=[{}]", rates.join(", ")),
        format!("sweep.train.order=[{}]", orders.join(", ")),
    ];
    let swept = run_with(text, &[&sweeps[0], &sweeps[1]], Options::default());
    for condition in (0..180).step_by(7) {
        let changes = [
            format!("train.lrate={}", rates[condition / 3]),
            format!("train.order={}", orders[condition % 3]),
        ];
        assert_condition(
            &run_with(text, &[&changes[0], &changes[1]], Options::default()),
            &swept,
            (condition, 180),
            &changes.join(", "),
        );
    }
}
