//! The results of the handbook's examples and exercises.

use crate::support::{all_engines, assert_close, run, run_with};

#[test]
fn figure_4_2_delta_rule_learns_what_hebb_cannot() {
    let text = "patterns.set.pairs = '''\na + - + - | +\nb + + + + | +\nc + + + - | -\nd + - - + | -'''\ntrain = { lrate = 0.25, epochs = 20 }";
    for options in all_engines() {
        let tss = run_with(text, &[], options).get("train/tss");
        assert_eq!(tss[..3], [10.0, 7.0, 4.8125]);
        assert_close(&tss[19..], &[0.000271928], 1e-8, "tss at epoch 20");
        assert_close(
            &run_with(text, &["train.epochs=100"], options).get("network/weights"),
            &[-1.0, -1.0, 2.0, 1.0],
            1e-5,
            "weights",
        );
        let hebb = run_with(text, &["train.rule=hebb", "train.lrate=1", "train.epochs=1"], options);
        assert_eq!(hebb.get("network/weights"), [0.0, 0.0, 2.0, 0.0]);
    }
}

#[test]
fn central_tendency_has_its_exact_expected_errors() {
    let summarised = ["replicas=100000", "record.replicas=0"];
    let slow = run("central-tendency", &summarised);
    slow.assert_means("train/tss", &[(0, 26.0056), (9, 6.1453), (49, 2.8791), (99, 2.8803)], 5e-5);
    slow.assert_means("test/clean/tss", &[(0, 24.0), (100, 0.1634)], 5e-5);

    let fast = run("central-tendency", &[&summarised[..], &["train.lrate=0.125"]].concat());
    let growth = |path| fast.last(path) / slow.last(path);
    assert_eq!((growth("train/tss_mean").round(), growth("test/clean/tss_mean").round()), (2.0, 19.0));
}

#[test]
fn central_tendency_weights_tend_to_the_ridge_solution() {
    let noisy = run(
        "central-tendency",
        &["train.lrate=0.001", "train.epochs=2000", "record.replicas=0", "replicas=2000"],
    );
    assert!((noisy.last("test/clean/ndp_mean") - 0.9697).abs() < 5e-4);
}

#[test]
fn rule_of_78_learns_at_the_chapters_pace_and_the_programs() {
    // The figures are means of 10,000 replicas themselves; their standard errors are at most 0.05.
    let many = ["replicas=40000", "record.replicas=0"];
    run("rule-of-78", &many).assert_means("train/tss", &[(9, 34.20), (49, 8.697), (99, 4.338)], 0.05);
    let program = run("rule-of-78", &[&many[..], &["train.lrate=2", "network.temp=15"]].concat());
    program.assert_means("train/tss", &[(9, 16.61), (49, 3.251), (99, 1.592)], 0.05);
}

#[test]
fn rule_of_78_depends_only_on_the_ratio_of_lrate_to_temp() {
    let scaled = run("rule-of-78", &["replicas=50", "train.lrate=0.2", "network.temp=4"]);
    assert_eq!(scaled.get("train/tss"), run("rule-of-78", &["replicas=50"]).get("train/tss"));
}
