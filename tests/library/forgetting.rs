//! Forgetting by decay and by bounds against their exact answers, and the experiments that show it.

use crate::support::{Run, assert_close, assert_mentions, run};

const ONE_PASS: &str = "replicas = 1000\npatterns.set = { kind = 'random', inputs = 100, outputs = 16, count = 600 }
    train.rule = 'hebb'\ntest.recall.detail = 'pattern'
    record = { measures = ['ndp', 'mse', 'bit_error'], train = false, weights = 'none', replicas = 0, theory = true }";

#[track_caller]
fn assert_meets_theory(result: &Run, path: &str) {
    let theory = result.get(&format!("{path}_theory"));
    result.assert_means(path, &Vec::from_iter(theory.into_iter().enumerate()), 1e-5);
}

#[test]
fn decay_leaves_each_pair_a_trace_that_fades_with_its_age() {
    let result = run(ONE_PASS, &["train.decay=0.02"]);
    let traces = Vec::from_iter((0..600).map(|pair| 0.98f64.powi(599 - pair)));
    let squares: f64 = traces.iter().map(|trace| trace * trace).sum();
    let errors =
        Vec::from_iter(traces.iter().map(|trace| (1.0 - trace).powi(2) + (squares - trace * trace) / 100.0));
    assert_close(&result.get("test/recall/pattern_ndp_theory"), &traces, 1e-12, "ndp");
    assert_close(&result.get("test/recall/pattern_mse_theory"), &errors, 1e-12, "mse");
    for path in ["pattern_ndp", "pattern_mse", "ndp", "mse"] {
        assert_meets_theory(&result, &format!("test/recall/{path}"));
    }
    // These hold as N grows.
    result.assert_means(
        "test/recall/pattern_bit_error",
        &[(599, 0.0211), (574, 0.1132), (499, 0.3959)],
        0.001,
    );
}

#[test]
fn bounds_let_later_pairs_overwrite_earlier_ones() {
    let changes =
        ["patterns.set.count=200", "train.lrate=1", "network.weight_range=5", "record.measures=ndp"];
    let result = run(ONE_PASS, &changes);
    let theory = result.get("test/recall/pattern_ndp_theory");
    assert_close(
        &[199, 189, 169].map(|pair| theory[pair] / 100.0),
        &[0.9091, 0.5302, 0.2313],
        5e-5,
        "ndp / N",
    );
    assert_meets_theory(&result, "test/recall/pattern_ndp");
    for range in ["network.weight_range=[0, 2.5]", "network.weight_range=[-1.3, inf]"] {
        assert_meets_theory(&run(ONE_PASS, &[&changes[..], &[range]].concat()), "test/recall/pattern_ndp");
    }
}

#[test]
fn the_theory_of_forgetting_follows_epochs_and_a_falling_rate() {
    let changes = [
        "patterns.set.count=30",
        "train.epochs=3",
        "train.decay=0.03",
        "train.lrate_halved_after=40",
        "test.recall.every=1",
    ];
    let result = run(ONE_PASS, &changes);
    for path in ["test/recall/pattern_ndp", "test/recall/mse"] {
        assert_meets_theory(&result, path);
    }
}

#[test]
fn the_linear_theory_allows_for_decay_and_a_falling_rate_in_every_order() {
    let common = [
        "replicas=20000",
        "train.epochs=12",
        "record.theory=true",
        "record.replicas=0",
        "record.measures=[tss, ndp]",
        "record.weights=final",
        "network.bias=true",
    ];
    for rule in ["train.rule=delta", "train.rule=hebb"] {
        for order in ["train.order=sequential", "train.order=permuted", "train.order=sampled"] {
            for setting in [
                &["train.decay=0.07"][..],
                &["train.lrate_halved_after=4"],
                &["train.decay=1", "train.lrate_halved_after=9"],
            ] {
                let result = run("central-tendency", &[&common[..], &[rule, order], setting].concat());
                for path in ["train/tss", "train/ndp", "network/weights", "network/bias"] {
                    assert_meets_theory(&result, path);
                }
            }
        }
    }
}

#[test]
fn other_settings_have_no_theory_and_the_run_says_which() {
    for (change, name) in [
        ("network.weight_range=1", "weight_range"),
        ("train.salience.0=2", "salience"),
        ("train.absent_lrate=0.01", "absent_lrate"),
        ("train.normalize=true", "normalize"),
        ("train.margin=0.1", "margin"),
        ("network.threshold=0.1", "threshold"),
        ("train.lesion_inputs=0.1", "lesions"),
        ("train.weight_noise=0.1", "weight_noise"),
        ("network.self_connections=false", "self_connections"),
    ] {
        let result = run("central-tendency", &["replicas=2", "record.theory=true", change]);
        assert!(!result.has("train/tss_theory") && !result.has("network/weights_theory"), "{change}");
        assert_mentions(&result.warnings.join("\n"), &["no theory", name]);
    }
    let result = run(ONE_PASS, &["replicas=2", "train.decay=0.02", "network.weight_range=0.05"]);
    assert!(!result.has("test/recall/ndp_theory") && !result.has("test/recall/bit_error_theory"));
}

#[test]
fn a_palimpsest_keeps_its_newest_pairs() {
    let result = run("palimpsest", &[]);
    assert_eq!(result.warnings, [""; 0]);
    assert_meets_theory(&result, "test/recall/pattern_ndp");
    let errors = result.get("test/recall/pattern_bit_error_mean");
    let [plain, decaying, bounded] =
        [0, 1, 2].map(|condition| [errors[200 * condition], errors[200 * condition + 199]]);
    assert!((plain[0] - plain[1]).abs() < 0.03);
    assert!(
        decaying[1] < 0.01
            && decaying[0] > 0.45
            && bounded[1] < plain[1] - 0.1
            && bounded[0] > plain[0] + 0.1
    );
}

#[test]
fn a_lesioned_net_relearns_while_it_has_enough_connections() {
    let tss = run("relearning", &[]).get("train/tss_mean");
    for (curve, recovers) in tss.chunks(80).zip([true, true, false, false]) {
        assert!(curve[19] < 0.1 && curve[20] > 10.0);
        assert!(!recovers || curve[79] < 0.1);
    }
    assert!(tss[319] > 20.0);
}

#[test]
fn weak_increments_lose_the_examples_and_keep_the_prototype() {
    let result = run("amnesia", &[]);
    let [old, new, prototypes] =
        ["old", "new", "prototypes"].map(|test| result.get(&format!("test/{test}/ndp_mean")));
    assert!(old[0] - new[0] < (old[6] - new[6]) / 4.0 && prototypes[0] > old[0]);
    assert!(result.get("test/prototypes/vcor_mean").iter().all(|&vcor| vcor > 0.95));
}
