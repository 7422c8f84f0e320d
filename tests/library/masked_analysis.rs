//! The analysis, `weight_distance` and the stable rate of nets whose connections are absent or fixed.

use crate::support::{Run, assert_close, assert_mentions, run};

/// Runs two inputs and the outputs that `rows` wire. `A` is fixed at 2, and `R` is fixed at random.
fn wired(rows: &[&str], pairs: &str, changes: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let (path, outputs) = (folder.path().join("m.net"), rows.len());
    let blank = ".".repeat(2 + outputs);
    let rows: String = rows.iter().map(|row| format!("{row}{}\n", ".".repeat(outputs))).collect();
    let net = format!(
        "definitions:\nnunits {}\nninputs 2\nnoutputs {outputs}\nend\nconstraints:\na 2.0\nend\nnetwork:\n{blank}\n{blank}\n{rows}end\n",
        2 + outputs
    );
    std::fs::write(&path, net).unwrap();
    let text = format!(
        "network.file = '{}'\npatterns.p.pairs = '''{pairs}'''\ntrain = {{ lrate = 0.002, epochs = 5000 }}\ntest.t = {{}}
         analysis.compute = ['least_squares_tss', 'separable', 'rank', 'stable_lrate']\nrecord.measures = ['tss', 'weight_distance']",
        path.display()
    );
    run(&text, changes)
}

fn properties(result: &Run) -> [f64; 4] {
    ["least_squares_tss", "separable", "rank", "stable_lrate"]
        .map(|name| result.last(&format!("analysis/{name}")))
}

#[test]
fn an_absent_connection_raises_the_floor() {
    let result = wired(&["b."], "a 1 1 | 1\nb 1 -1 | -1", &[]);
    assert_close(&properties(&result), &[2.0, 0.0, 1.0, 2.0], 1e-9, "properties");
    assert!(result.last("test/t/weight_distance") < 0.01);
}

#[test]
fn each_unit_is_analysed_with_its_own_connections() {
    let result = wired(&["b.", "bb", ".."], "a 1 1 | 1 1 1\nb 1 -1 | -1 -1 -1", &[]);
    assert_close(&properties(&result), &[4.0, 1.0 / 3.0, 1.0, 1.0], 1e-6, "properties");
}

#[test]
fn a_fixed_weight_can_help_or_hinder() {
    let helped = wired(&["bA"], "a 1 1 | 1\nb 1 -1 | -1", &[]);
    assert_close(&properties(&helped), &[2.0, 1.0, 1.0, 2.0], 1e-9, "helped");
    let hindered = wired(&["bA"], "a 1 1 | -1\nb 1 -1 | 1", &[]);
    assert_close(&properties(&hindered), &[18.0, 0.0, 1.0, 2.0], 1e-9, "hindered");
    assert!(hindered.last("test/t/weight_distance") < 0.01);
}

#[test]
fn random_fixed_weights_are_each_replicas_own() {
    let result = wired(&["bR"], "a 1 1 | 1\nb 1 -1 | -1", &["replicas=20"]);
    assert!(result.last("analysis/least_squares_tss_sd") > 0.1);
    assert_close(&result.get("analysis/least_squares_tss"), &result.get("test/t/tss"), 1e-4, "floors");
}

#[test]
fn the_stable_rate_counts_the_connections_that_learn() {
    let warnings = |lrate| wired(&["b."], "a 1 1 | 1\nb 1 -1 | -1", &[lrate, "train.epochs=2"]).warnings;
    assert!(warnings("train.lrate=1.9").is_empty());
    assert_mentions(&warnings("train.lrate=2.1")[0], &["stable bound of 2"]);
}
