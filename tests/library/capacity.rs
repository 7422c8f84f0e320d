//! The capacity curves against their formulas.

use crate::support::{all_engines, assert_close, assert_mentions, run, run_with};

#[test]
fn hebbian_theory_has_the_known_values_and_the_simulation_meets_them() {
    for (inputs, pairs, flips, error, replicas) in [
        (8, 3, 0, 0.02452, 20_000),
        (64, 16, 0, 0.01946, 2000),
        (64, 16, 8, 0.06074, 2000),
        (1000, 138, 0, 0.003449, 20),
    ] {
        let text = format!(
            "replicas = {replicas}\npatterns.set = {{ kind = 'random', inputs = {inputs}, count = {pairs} }}
             patterns.cues = {{ kind = 'distortions', of = 'set', flip = {} }}\ntrain = {{ patterns = 'set', rule = 'hebb' }}
             test.recall = {{ patterns = '{}', every = 1 }}\nrecord = {{ measures = 'bit_error', theory = true, weights = 'none' }}",
            f64::from(flips) / f64::from(inputs), if flips > 0 { "cues" } else { "set" }
        );
        let result = run(&text, &[]);
        assert_close(&result.get("test/recall/bit_error_theory"), &[0.5, error], 2e-4 * error, "theory");
        result.assert_means("test/recall/bit_error", &[(0, 0.5), (1, error)], 0.0);
    }
}

#[test]
fn capacity_hebb_follows_its_theory() {
    let result = run("capacity-hebb", &[]);
    // Errors rarer than the allowance come in a few large clumps, or not at all.
    result.assert_means(
        "test/recall/bit_error",
        &result.get("test/recall/bit_error_theory").into_iter().enumerate().collect::<Vec<_>>(),
        1e-4,
    );
}

#[test]
fn capacity_linear_loses_the_share_beyond_capacity_and_training_does_no_better() {
    let result = run("capacity-linear", &[]);
    let floors = [32.0, 64.0, 128.0]
        .map(|inputs| [0.5, 0.75, 1.0, 1.5, 2.0, 3.0].map(|load: f64| 16.0 * inputs * (load - 1.0).max(0.0)))
        .concat();
    assert_eq!(result.get("analysis/least_squares_tss_theory"), floors);
    result.assert_means(
        "analysis/least_squares_tss",
        &floors.into_iter().enumerate().collect::<Vec<_>>(),
        0.0,
    );
    assert!(
        result
            .get("test/recall/tss")
            .iter()
            .zip(result.get("analysis/least_squares_tss"))
            .all(|(&trained, floor)| trained >= floor)
    );
}

#[test]
fn the_least_squares_theory_allows_for_biases_and_uneven_targets() {
    let text = "replicas = 3000\ntrain.epochs = 0\nanalysis = {}\nrecord.theory = true\nsweep.network.bias = [false, true]
        patterns.set = { kind = 'random', inputs = 4, count = 9, input_coding = 'gaussian', target_coding = 'binary', target_density = 0.3 }";
    let result = run(text, &[]);
    assert_close(
        &result.get("analysis/least_squares_tss_theory"),
        &[20.0 * 0.3, 16.0 * 0.21],
        1e-12,
        "theory",
    );
    result.assert_means("analysis/least_squares_tss", &[(0, 20.0 * 0.3), (1, 16.0 * 0.21)], 0.0);
}

#[test]
fn separability_follows_covers_formula_and_an_epoch_cap_falls_short_of_it() {
    let result = run("capacity-perceptron", &["sweep.patterns.pairs.load=[1.75, 2, 2.25]"]);
    let (theory, separable) =
        (result.get("analysis/separable_theory"), result.get("analysis/separable_mean"));
    for (&chance, share) in theory.iter().zip(&separable) {
        assert!(
            (share - chance).abs() < 5.0 * (chance * (1.0 - chance) / 200.0).sqrt(),
            "{share} against {chance}"
        );
    }
    assert_close(&[theory[1], theory[4], theory[7]], &[0.5; 3], 1e-12, "the chance at twice N");
    assert_eq!(result.get("analysis/undecided_mean"), [0.0; 9]);

    assert!(
        result
            .get("outcome/reached_ecrit")
            .iter()
            .zip(result.get("analysis/separable"))
            .all(|(&learned, separable)| learned <= separable)
    );
    result.assert_means("outcome/reached_ecrit", &[(1, 0.37), (4, 0.28), (7, 0.19)], 0.01);
    assert_mentions(&result.report.warnings.concat(), &["used up 1,000 epochs"]);
}

#[test]
fn covers_formula_is_exact_for_a_few_gaussian_inputs() {
    let text = "replicas = 20000\ntrain.epochs = 0\nanalysis.compute = 'separable'\nrecord.theory = true\nnetwork.bias = true
        patterns.set = { kind = 'random', inputs = 2, outputs = 1, count = 6, input_coding = 'gaussian' }";
    let result = run(text, &[]);
    assert_close(&result.get("analysis/separable_theory"), &[16.0 / 32.0], 1e-12, "theory");
    result.assert_means("analysis/separable", &[(0, 0.5)], 0.0);
}

#[test]
fn ties_are_exact_at_a_rate_that_is_no_power_of_two() {
    let text =
        "replicas = 300\npatterns.set = { kind = 'random', inputs = 10, count = 4 }\ntrain = { epochs = 3 }
        test.recall = {}\ntest.harmed = { weight_noise = 0.5 }\nrecord.measures = 'bit_error'";
    for change in ["train.rule=hebb", "network.activation=sign"] {
        let whole = run(text, &[change, "train.lrate=1", "test.harmed.weight_noise=5"]);
        let weights: Vec<f64> = whole.get("network/weights").iter().map(|weight| weight / 10.0).collect();
        for options in all_engines() {
            let tenth = run_with(text, &[change], options);
            for path in ["train/bit_error", "test/recall/bit_error", "test/harmed/bit_error"] {
                assert_close(&tenth.get(path), &whole.get(path), 1e-6, path);
            }
            assert_close(&tenth.get("network/weights"), &weights, 1e-6, "weights");
        }
    }
}

#[test]
fn few_bipolar_inputs_are_not_in_general_position() {
    let text = "patterns.set = { kind = 'random', inputs = 8, count = 16 }\ntrain = {}
        analysis.compute = 'separable'\nrecord.theory = true";
    let result = run(text, &[]);
    assert!(result.file.optional_variable("analysis/separable_theory").unwrap().is_none());
    assert_mentions(&result.warnings.join("\n"), &["analysis/separable", "at least 32"]);
}
