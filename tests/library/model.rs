//! The model's definitions, on cases small enough to work by hand.

use crate::support::{ALL_MEASURES, all_engines, assert_close, assert_mentions, run, run_with};

/// After one Hebbian trial the net inputs for `a` are the targets, and for `zero` they are 0.
const RECALL: &str = "
    patterns.taught.pairs = 'a 1 | -2 0.25 3'
    patterns.asked.pairs = '''\na 1 | 1 1 1\nzero 0 | 0 0 0'''
    train = { patterns = 'taught', rule = 'hebb', lrate = 1 }
    test.it = { patterns = 'asked', detail = 'unit', temp = 2 }";

#[test]
fn activations_follow_their_formulas() {
    type Formula = fn(f64) -> f64;
    let formulas: [(&str, Formula); 5] = [
        ("linear", |net| net),
        ("threshold", |net| f64::from(net > 0.0)),
        ("sign", |net| if net > 0.0 { 1.0 } else { -1.0 }),
        ("sigmoid", |net| 1.0 / (1.0 + (-net / 2.0).exp())),
        ("tanh", |net| (net / 2.0).tanh()),
    ];
    for options in all_engines() {
        for (name, formula) in formulas {
            let outputs =
                run_with(RECALL, &[&format!("test.it.activation={name}")], options).get("test/it/activation");
            assert_close(&outputs, &[-2.0, 0.25, 3.0, 0.0, 0.0, 0.0].map(formula), 1e-6, name);
        }
    }
}

#[test]
fn measures_follow_their_definitions() {
    let square: f64 = 4.0 + 0.0625 + 9.0;
    let per_pattern = [
        ("mse", [13.5625 / 3.0, 0.0]),
        ("ndp", [1.25 / 3.0, 0.0]),
        ("nvl", [(square / 3.0).sqrt(), 0.0]),
        ("vcor", [1.25 / (3.0 * square).sqrt(), 0.0]),
        ("bit_error", [1.0 / 3.0, 0.0]),
        ("patterns_correct", [0.0, 1.0]),
    ];
    for options in all_engines() {
        let result =
            run_with(RECALL, &[&format!("record.measures={ALL_MEASURES}"), "record.train=false"], options);
        assert_eq!(
            (result.get("test/it/pattern_pss"), result.get("test/it/tss")),
            (vec![13.5625, 0.0], vec![13.5625])
        );
        assert_close(&result.get("test/it/units_correct"), &[2.0 / 3.0], 1e-6, "units_correct");
        for (name, values) in per_pattern {
            assert_close(&result.get(&format!("test/it/pattern_{name}")), &values, 1e-6, name);
            assert_close(
                &result.get(&format!("test/it/{name}")),
                &[(values[0] + values[1]) / 2.0],
                1e-6,
                name,
            );
        }
    }
}

#[test]
fn pairs_that_are_left_out_settle_the_cut_if_the_chosen_have_one_level() {
    let changes = [
        "record.measures=bit_error",
        "patterns.taught.pairs=a 1 | 1 1 1\nb 1 | 1 1 -1",
        "patterns.taught.only=a",
        "train.lrate=0.25",
    ];
    assert_eq!(run(RECALL, &changes).get("test/it/bit_error"), [0.0]);
}

#[test]
fn bit_errors_are_counted_against_the_clean_target() {
    let result = run(
        "central-tendency",
        &["replicas=20", "record.measures=[bit_error, tss]", "test.clean.target_noise=50"],
    );
    assert_eq!(result.last("test/clean/bit_error_mean"), 0.0);
    assert!(result.last("test/clean/tss_mean") > 1e4);
}

#[test]
fn measures_come_before_learning_and_the_bias_learns_too() {
    let text = "network.bias = true\npatterns.set.pairs = 'a 2 | 1'\ntrain = { lrate = 0.125, epochs = 2 }";
    for options in all_engines() {
        let delta = run_with(text, &[], options);
        assert_eq!(delta.get("train/tss"), [1.0, 0.375 * 0.375]);
        assert_eq!(
            (delta.last("network/weights"), delta.last("network/bias")),
            (0.25 * 1.375, 0.125 * 1.375)
        );
        let hebb = run_with(text, &["train.rule=hebb"], options);
        assert_eq!((hebb.get("train/tss"), hebb.last("network/bias")), (delta.get("train/tss"), 0.25));
    }
}

#[test]
fn starting_weights_are_uniform_and_differ_between_replicas() {
    let result = run("central-tendency", &["network.init=0.5", "network.bias=true", "train.epochs=0"]);
    for path in ["network/weights", "network/bias"] {
        let values = result.get(path);
        assert!(values.iter().all(|value| value.abs() <= 0.5));
        assert!(result.get(&format!("{path}_sd")).iter().all(|sd| (sd - 0.5 / 3f64.sqrt()).abs() < 0.007));
        result.assert_means(path, &[(0, 0.0), (7, 0.0)], 0.0);
    }
}

#[test]
fn phases_carry_the_weights_and_the_epoch_count() {
    let text = "patterns.set.file = 'rule78.pat'\ntest.it = {}\nrecord.weights = 'phase'\n";
    let split = run(&format!("{text}train = [{{ epochs = 50 }}, {{ epochs = 0 }}, {{ epochs = 50 }}]"), &[]);
    let whole = run(&format!("{text}train.epochs = 100"), &[]);
    assert_eq!(split.get("train/tss"), whole.get("train/tss"));
    assert_eq!(split.at("network/weights", &[0, 1]), whole.get("network/weights"));
    assert_eq!(split.labels("test/it/tss", "epoch"), ["50", "100"]);
    assert_eq!(split.get("outcome/epochs_run"), [50.0, 0.0, 50.0]);
}

#[test]
fn recorded_epochs_follow_their_cadence() {
    let text =
        "patterns.set.file = 'orthogonal.pat'\ntrain = [{ epochs = 7 }, { epochs = 15 }]\ntest.it = {}";
    for (change, path, epochs) in [
        ("record.every=10", "train/tss", "7 10 20 22"),
        ("record.every=log", "train/tss", "1 2 3 4 5 6 7 8 10 13 16 20 22"),
        ("test.it.every=10", "test/it/tss", "0 7 10 20 22"),
        ("test.it.every=log", "test/it/tss", "0 1 2 3 4 5 6 7 8 10 13 16 20 22"),
        ("record.weights=10", "network/weights", "0 10 20 22"),
        ("record.weights=phase", "network/weights", "7 22"),
        ("record.weights=final", "network/weights", "22"),
    ] {
        assert_eq!(run(text, &[change]).labels(path, "epoch").join(" "), epochs, "{change}");
    }
    assert!(!run(text, &["record.weights=none"]).has("network/weights"));
    assert!(!run(text, &["record.train=false"]).has("train/tss"));
}

#[test]
fn test_noise_is_drawn_afresh_at_each_test() {
    let tss =
        run("central-tendency", &["replicas=1", "train.lrate=0", "train.epochs=3", "test.clean.noise=0.5"])
            .get("test/clean/tss");
    assert!(tss.windows(2).all(|pair| pair[0] != pair[1]), "{tss:?}");
}

#[test]
fn extreme_shapes_learn() {
    for (inputs, outputs, replicas) in [(1, 1, 1), (3, 200, 17), (200, 3, 17), (129, 65, 2)] {
        let text = format!(
            "replicas = {replicas}\npatterns.set = {{ kind = 'random', inputs = {inputs}, outputs = {outputs}, count = 1 }}\ntrain.epochs = 2"
        );
        let result = run(&text, &[]);
        assert_close(&result.get("train/tss_mean"), &[outputs.into(), 0.0], 1e-6, "tss");
        assert_eq!(result.get("network/weights").len(), (inputs * outputs * replicas) as usize);
    }
}

#[test]
fn an_epoch_of_millions_of_trials_loses_no_precision() {
    let text = "patterns.set = { pairs = 'a 1 | 0.1', frequency = { a = 3000000 } }\ntrain.lrate = 0";
    assert_close(&run(text, &[]).get("train/tss"), &[30_000.0], 1e-6, "tss");
}

#[test]
fn doubtful_settings_run_with_a_warning() {
    let warnings =
        |changes: &[&str]| run("central-tendency", &[&["replicas=1"], changes].concat()).warnings.join("\n");
    assert_eq!(warnings(&[]), "");
    assert_mentions(&warnings(&["network.activation=threshold"]), &["threshold", "-1", "cannot reach"]);
    assert_mentions(&warnings(&["train.noise=0", "train.lrate=0.3"]), &["0.3", "0.25", "stable"]);
    assert_mentions(&warnings(&["train.noise=0", "train.lrate=0.24", "network.bias=true"]), &["0.2222"]);
}

#[test]
fn damage_is_drawn_once_for_each_replica_and_spares_the_net() {
    let changes = ["replicas=40", "train.lrate=0", "train.epochs=2", "network.init=1", "network.bias=true"];
    let whole = run("central-tendency", &changes);
    for damage in
        ["test.clean.lesion_weights=0.5", "test.clean.lesion_inputs=0.5", "test.clean.weight_noise=0.5"]
    {
        let damaged = run("central-tendency", &[&changes[..], &[damage]].concat());
        assert!(damaged.get("test/clean/tss").chunks(3).all(|curve| curve == [curve[0]; 3]), "{damage}");
        assert_ne!(damaged.get("test/clean/tss"), whole.get("test/clean/tss"));
        assert_eq!(damaged.get("network/weights"), whole.get("network/weights"));
    }
    let biases_only = run(
        "central-tendency",
        &[
            &changes[..],
            &["test.clean.lesion_weights=1", "test.clean.weight_noise=1", "test.clean.detail=unit"],
        ]
        .concat(),
    );
    assert_eq!(biases_only.at("test/clean/activation", &[7, 2, 1]), whole.at("network/bias", &[7]));
}

#[test]
fn a_lesion_of_inputs_takes_all_of_a_units_weights_together() {
    let text =
        "replicas = 200\npatterns.set.pairs = 'a 1 | 1 1 1 1 1'\ntrain = {}\ntest.it.lesion_inputs = 0.5";
    let tss = run(text, &[]).get("test/it/tss");
    assert!(tss.contains(&0.0) && tss.contains(&5.0) && tss.iter().all(|&tss| tss == 0.0 || tss == 5.0));
}
