//! Agreement with outputs of McClelland and Rumelhart's 1987 `pa` program.

use serde_json::Value;

use crate::support::{all_engines, assert_close, run, run_with};

fn cases(json: &str) -> Vec<Value> {
    serde_json::from_str::<Value>(json).unwrap()["cases"].as_array().unwrap().clone()
}

fn numbers(value: &Value) -> Vec<f64> {
    value
        .as_array()
        .map_or_else(|| vec![value.as_f64().unwrap()], |items| items.iter().flat_map(numbers).collect())
}

fn sets() -> String {
    let rule = include_str!("../../configs/rule78.pat");
    let excepted = rule
        .replace("p147  1 0 0 1 0 0 1 0  |  1 0 0 1 0 0 0 1", "p147  1 0 0 1 0 0 1 0  |  1 0 0 1 0 0 1 0");
    assert_ne!(rule, excepted);
    format!(
        "patterns.rule78.pairs = '''{rule}'''
         patterns.rule78_with_exception.pairs = '''{excepted}'''
         patterns.high_frequency = {{ pairs = '''{excepted}''', only = ['p147', 'p258'] }}\n"
    )
}

#[test]
fn noise_free_runs_match_on_every_kernel_and_precision() {
    let cases = cases(include_str!("../data/pa-exact.json"));
    assert_eq!(cases.len(), 34);
    for case in &cases {
        let pick = |keys: &[&str]| {
            keys.iter().map(|key| format!("{key} = {}", case[key])).collect::<Vec<_>>().join(", ")
        };
        let text = format!(
            "{}network = {{ {} }}\ntrain = {{ {} }}\ntest.after = {{ {}, detail = 'pattern' }}",
            sets(),
            pick(&["activation", "temp", "bias"]),
            pick(&["patterns", "rule", "lrate", "epochs", "ecrit"]),
            pick(&["patterns"])
        );
        for options in all_engines() {
            for (precision, on_measures, on_weights) in
                [("precision=f32", 1e-5, 2e-4), ("precision=f64", 1e-9, 1e-9)]
            {
                let (result, tss) = (run_with(&text, &[precision], options), numbers(&case["tss"]));
                let what = |name: &str| {
                    format!(
                        "{name} with {precision} {options:?} {}",
                        pick(&["patterns", "rule", "activation", "lrate", "epochs"])
                    )
                };
                assert_eq!(
                    result.get("outcome/epochs_run"),
                    numbers(&case["epochs_run"]),
                    "{}",
                    what("epochs_run")
                );
                assert_close(&result.get("train/tss")[..tss.len()], &tss, on_measures, &what("tss"));
                assert_close(
                    &result.get("network/weights"),
                    &numbers(&case["weights"]),
                    on_weights,
                    &what("weights"),
                );
                if case["bias"] == true {
                    assert_close(
                        &result.get("network/bias"),
                        &numbers(&case["biases"]),
                        on_weights,
                        &what("biases"),
                    );
                }
                for measure in ["pss", "ndp", "nvl", "vcor"] {
                    assert_close(
                        &result.get(&format!("test/after/pattern_{measure}")),
                        &numbers(&case["test"][measure]),
                        on_measures,
                        &what(measure),
                    );
                }
            }
        }
    }
}

#[test]
fn stochastic_ensembles_match_within_five_standard_errors() {
    for case in cases(include_str!("../data/pa-ensembles.json")) {
        let replicas = case["replicas"].as_f64().unwrap();
        let phases = case["phases"].as_array().unwrap().iter().map(|phase| {
            format!(
                "[[train]]\npatterns = {}\nepochs = {}\nlrate = {}\norder = {}\n",
                phase["patterns"], phase["epochs"], case["lrate"], case["order"]
            )
        });
        let text = format!(
            "{}replicas = {replicas}\nrecord.replicas = 0\nnetwork = {{ activation = {}, temp = {} }}\n{}",
            sets(),
            case["activation"],
            case["temp"],
            phases.collect::<String>()
        );
        let result = run(&text, &[]);
        for (ours, theirs) in [("train/tss", "tss"), ("network/weights", "weights")] {
            let [(mean, expected_mean), (sd, expected_sd)] = ["mean", "sd"].map(|kind| {
                (result.get(&format!("{ours}_{kind}")), numbers(&case[format!("{theirs}_{kind}")]))
            });
            assert_eq!(mean.len(), expected_mean.len());
            for place in 0..mean.len() {
                let error = sd[place].hypot(expected_sd[place]) / replicas.sqrt();
                assert!(
                    (mean[place] - expected_mean[place]).abs() < 5.0 * error,
                    "mean of {theirs}[{place}] in {}",
                    case["name"]
                );
                // Counts of rare errors have heavy tails, so their sd is about as uncertain as their mean.
                assert!(
                    (sd[place] - expected_sd[place]).abs() < 5.0 * error,
                    "sd of {theirs}[{place}] in {}",
                    case["name"]
                );
            }
        }
    }
}
