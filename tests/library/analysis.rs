//! Exact properties of pattern sets. `tests/command` compares them with SciPy's too.

use crate::support::{all_engines, assert_close, run, run_with};

fn analysed(pairs: &str, bias: bool) -> [f64; 5] {
    let text = format!(
        "network.bias = {bias}\nprecision = 'f64'\npatterns.set.pairs = '''{pairs}'''\ntrain.epochs = 0
         analysis.compute = ['rank', 'least_squares_tss', 'stable_lrate', 'separable']"
    );
    let result = run(&text, &[]);
    ["rank", "least_squares_tss", "stable_lrate", "separable", "undecided"]
        .map(|name| result.last(&format!("analysis/{name}")))
}

#[test]
fn logic_gates_have_their_known_properties() {
    let gate = |[a, b, c, d]: [u8; 4]| format!("a 0 0 | {a}\nb 0 1 | {b}\nc 1 0 | {c}\nd 1 1 | {d}");
    for (targets, plain, biased) in [
        ([0, 1, 1, 1], [1.0 / 3.0, 1.0], [0.25, 1.0]),
        ([0, 0, 0, 1], [1.0 / 3.0, 0.0], [0.25, 1.0]),
        ([0, 1, 1, 0], [4.0 / 3.0, 0.0], [1.0, 0.0]),
        ([1, 0, 0, 0], [1.0, 0.0], [0.25, 1.0]),
        ([0, 0, 0, 0], [0.0, 1.0], [0.0, 1.0]),
    ] {
        assert_close(
            &analysed(&gate(targets), false),
            &[2.0, plain[0], 1.0, plain[1], 0.0],
            1e-12,
            "without a bias",
        );
        assert_close(
            &analysed(&gate(targets), true),
            &[3.0, biased[0], 2.0 / 3.0, biased[1], 0.0],
            1e-12,
            "with one",
        );
    }
}

#[test]
fn degenerate_sets_are_analysed() {
    let [rank, floor, _, separable, _] = analysed("a 0 0 | 1 0", false);
    assert_eq!([rank, floor, separable], [0.0, 1.0, 0.5]);
    assert_eq!(analysed("a 0.1 0.2 0.3 | 1\nb 0.2 0.1 0.7 | 2\nc 0.3 0.3 1 | 3", false)[..2], [2.0, 0.0]);
    assert_eq!(analysed("a 1e-9 1e6 | 1\nb -1e-9 1e6 | 0", false)[3..], [1.0, 0.0]);
}

#[test]
fn an_analysis_is_of_each_replicas_own_set_and_outlives_divergence() {
    let text = "precision = 'f32'\nreplicas = 2000\npatterns.set = { kind = 'random', inputs = 2, outputs = 3, count = 2 }\ntrain = { lrate = 50, epochs = 50 }\nanalysis = {}";
    let result = run(text, &[]);
    assert_eq!(result.last("outcome/diverged_mean"), 1.0);
    result.assert_means("analysis/rank", &[(0, 1.5)], 0.0);
    result.assert_means("analysis/least_squares_tss", &[(0, 6.0 * (1.0 - 1.5 / 2.0))], 0.0);
}

#[test]
fn weight_distance_falls_to_zero_from_the_size_of_the_solution() {
    for options in all_engines() {
        let result = run_with(
            "hebb-limits",
            &["record.measures=weight_distance", "test.recall.every=200", "train.epochs=200"],
            options,
        );
        assert_close(&result.get("test/recall/weight_distance"), &[7f64.sqrt(), 0.0], 1e-5, "distance");
        assert!(!result.has("train/weight_distance"));

        // From zero, the delta rule stays in the inputs' span, and so finds the smallest solution.
        let own = "replicas = 19\nnetwork.bias = true\npatterns.set = { kind = 'random', inputs = 12, outputs = 3, count = 3, input_coding = 'gaussian' }
            train = { lrate = 0.03, epochs = 400 }\ntest.whole.every = 400\ntest.gone.lesion_weights = 1\nrecord.measures = ['tss', 'weight_distance']";
        let result = run_with(own, &[], options);
        for replica in 0..19 {
            let square = |path| result.at(path, &[replica]).iter().map(|weight| weight * weight).sum::<f64>();
            let size = (square("network/weights") + square("network/bias")).sqrt();
            assert_close(
                &result.at("test/whole/weight_distance", &[replica]),
                &[size, 0.0],
                1e-4,
                "distance",
            );
            assert_close(
                &result.at("test/gone/weight_distance", &[replica]),
                &[square("network/weights").sqrt()],
                1e-4,
                "distance of the copy",
            );
        }
    }
}

/// More inputs and pairs than one panel of the factorisation holds, with and without dependent ones.
#[test]
fn large_sets_have_their_rank_and_their_shortest_solution() {
    let text = "precision = 'f64'\npatterns.p = { kind = 'random', inputs = 300, outputs = 3, count = 90, input_coding = 'gaussian' }
        patterns.copies = { kind = 'distortions', of = 'p', copies = 5, flip = 0 }
        train = { patterns = 'p', lrate = '0.7/n', epochs = 300 }\nanalysis.patterns = 'copies'
        test = { own.patterns = 'p', copies.patterns = 'copies' }\nrecord.measures = 'weight_distance'";
    let result = run(text, &[]);
    assert_eq!([result.last("analysis/rank"), result.last("analysis/least_squares_tss")], [90.0, 0.0]);
    assert!(
        result.last("test/own/weight_distance") < 1e-12 && result.last("test/copies/weight_distance") < 1e-12
    );
}
