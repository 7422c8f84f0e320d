//! The closed forms against known figures, and the simulation against the closed forms.

use crate::support::{Run, assert_close, assert_mentions, run};

/// Every mean that has a theory is within five standard errors of it. Returns how many have one.
#[track_caller]
fn assert_meets_theory(result: &Run) -> usize {
    let paths = result.file.paths().unwrap();
    let predicted: Vec<&str> = paths.iter().filter_map(|path| path.strip_suffix("_theory")).collect();
    for path in &predicted {
        let theory: Vec<(usize, f64)> =
            result.get(&format!("{path}_theory")).into_iter().enumerate().collect();
        result.assert_means(path, &theory, 1e-5);
    }
    predicted.len()
}

#[test]
fn central_tendency_has_the_known_expected_errors() {
    let result = run("central-tendency", &["replicas=1"]);
    let tss = result.get("train/tss_theory");
    assert_close(&[tss[0], tss[9], tss[49], tss[99]], &[26.0056, 6.1453, 2.8791, 2.8803], 2e-5, "tss");
    assert_close(&[result.last("test/clean/tss_theory")], &[0.1634], 5e-5, "clean tss");
}

#[test]
fn simulation_meets_theory_over_a_grid_of_noise_and_learning_rate() {
    let grid = [
        "sweep.train.noise=[0, 0.1, 0.5, 1]",
        "sweep.train.lrate=[0.002, 0.0125, 0.05, 0.11]",
        "sweep.train.noise_kind=[uniform]",
    ];
    let result = run(
        "central-tendency",
        &[&grid[..], &["replicas=20000", "record.replicas=0", "train.epochs=40"]].concat(),
    );
    assert_eq!(assert_meets_theory(&result), 5);
}

#[test]
fn theory_covers_orders_rules_biases_phases_noise_kinds_and_damage() {
    let text = "
        replicas = 40000
        network = { bias = true, init = 0.3 }
        patterns.first = { pairs = \"a 1 0 2 | 1 -1\\nb 0.5 1 0 | 0 2\\nc -1 1 1 | 1 1\", frequency = { b = 2 } }
        patterns.second = { kind = 'random', inputs = 3, outputs = 2, count = 5, shared = true }
        train = [
            { patterns = 'first', lrate = 0.1, epochs = 3, input_noise = 0.6, target_noise = 0.3 },
            { patterns = 'second', lrate = 0.06, epochs = 2, input_noise = 0.4 },
        ]
        test.noisy = { patterns = 'second', every = 1, input_noise = 0.5, target_noise = 1, detail = 'unit' }
        test.damaged = { patterns = 'first', lesion_weights = 0.2, lesion_inputs = 0.3, weight_noise = 0.5, noise = 0.3 }
        record = { theory = true, replicas = 0, weights = 2, measures = ['tss', 'mse', 'ndp', 'vcor'] }
        [sweep]
        train.order = ['sequential', 'permuted', 'sampled']
        train.1.rule = ['delta', 'hebb']
        train.noise_kind = ['uniform', 'gaussian']";
    assert_eq!(assert_meets_theory(&run(text, &[])), 15);
}

#[test]
fn without_noise_theory_is_the_run_itself() {
    let result = run("hebb-limits", &["precision=f64", "record.theory=true"]);
    for path in ["train/tss", "train/ndp", "test/recall/activation", "network/weights"] {
        assert_close(&result.get(&format!("{path}_theory")), &result.get(path), 1e-12, path);
    }
}

#[test]
fn where_no_closed_form_applies_none_is_written_and_the_run_says_why() {
    for (source, change, reason) in [
        ("central-tendency", "network.activation=tanh", "linear units"),
        ("central-tendency", "train.ecrit=1", "`ecrit`"),
        ("central-tendency", "record.measures=vcor", "this measure"),
        ("rule-of-78", "network.activation=linear", "12 trials"),
        ("graceful-degradation", "patterns.pairs.shared=false", "same patterns"),
    ] {
        let result = run(source, &["replicas=2", "record.theory=true", "record.weights=none", change]);
        assert!(result.file.paths().unwrap().iter().all(|path| !path.ends_with("_theory")), "{change}");
        assert_mentions(&result.warnings.concat(), &["no theory", reason]);
    }
    let mixed = run("central-tendency", &["replicas=2", "sweep.network.activation=[tanh, linear]"]);
    assert!(mixed.at("train/tss_theory", &[0])[0].is_nan() && mixed.at("train/tss_theory", &[1])[0] > 26.0);
    assert_mentions(&mixed.warnings.concat(), &["train/tss", "in some conditions"]);
}

#[test]
fn the_bound_under_strong_noise_is_the_same_at_every_unstable_rate() {
    let text =
        "patterns.set.pairs = \"a 1 0 | 1\\nb 0 1 | -1\"\ntrain = { noise = 1, noise_kind = 'gaussian' }";
    for lrate in ["0.4", "0.51", "0.9"] {
        assert_mentions(
            &run(text, &[&format!("train.lrate={lrate}")]).warnings.join("\n"),
            &["stable bound of 0.354"],
        );
    }
}

#[test]
fn a_slow_theory_is_announced() {
    let text = "patterns.set = { kind = 'random', inputs = 256, count = 256, shared = true }
        train = { order = 'sampled', epochs = 20 }\nrecord.theory = true";
    let plan =
        associator::Plan::new(crate::support::experiment(text, &[]).unwrap(), Default::default()).unwrap();
    assert_mentions(&plan.warnings().join("\n"), &["the theory will take about"]);
}

#[test]
fn the_stable_rate_allows_for_the_spread_of_the_inputs_lengths() {
    let text = "replicas = 100\npatterns.p = { kind = 'random', inputs = 16, count = 200, input_coding = 'gaussian' }\ntrain.epochs = 2";
    let warnings = |changes: &[&str]| run(text, changes).warnings.concat();
    assert!(warnings(&["train.lrate=1.95/n"]).contains("stable bound of 0.1111"));
    assert_eq!(warnings(&["train.lrate=1.3/n"]), "");
    // Sparse binary inputs: x . x has the mean 1.6 and the variance 1.44.
    let sparse = ["patterns.p.input_coding=binary", "patterns.p.input_density=0.1", "train.lrate=1"];
    assert!(warnings(&sparse).contains("stable bound of 0.8"));
    // A replica with a few pairs diverges if any one of them is too long.
    for count in ["patterns.p.count=4", "patterns.p.count=20"] {
        assert!(warnings(&["train.lrate=1.5/n", count]).contains("stable bound"), "{count}");
    }
}
