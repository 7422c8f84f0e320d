//! Network files and starting weights, in every kernel.

use proptest::prelude::*;

use crate::kernels::seeded;
use crate::support::{REFERENCE, assert_close, assert_mentions, fast_engines, refusal, run, run_with};

/// An experiment on a net whose connections have these letters, `[output][input]` with the bias last.
fn on_net(folder: &tempfile::TempDir, inputs: usize, outputs: usize, letters: &str) -> String {
    let rows: Vec<&str> =
        (0..outputs).map(|output| &letters[output * (inputs + 1)..][..inputs + 1]).collect();
    let weights: Vec<&str> = rows.iter().map(|row| &row[..inputs]).collect();
    let biases: String = rows.iter().map(|row| &row[inputs..]).collect();
    let path = folder.path().join("MY.NET");
    let text = format!(
        "definitions: nunits {} ninputs {inputs} noutputs {outputs} end\nconstraints:\nb 0.25\nend
         network:\n% {inputs} {outputs} 0 {inputs}\n{}\nend\nbiases:\n% {inputs} {outputs}\n{biases}\nend",
        inputs + outputs,
        weights.join("\n")
    );
    std::fs::write(&path, text).unwrap();
    format!(
        "replicas = 19\nprecision = 'f64'\nnetwork.file = '{}'\npatterns.set = {{ kind = 'random', count = 11, shared = true }}
         train = {{ lrate = '0.3/n', epochs = 3, noise = 0.2, order = 'permuted' }}
         test.harmed = {{ every = 1, weight_noise = 0.3, lesion_weights = 0.1, detail = 'unit' }}\nrecord.weights = 3",
        path.display()
    )
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn every_kernel_follows_the_network_file(
        (inputs, outputs) in (1..20usize, prop::sample::select(&[1usize, 3, 16, 17, 70])),
        letters in prop_oneof!["[abrpn]{1400}", "[abrpnBR.]{1400}"],
        rule in prop::sample::select(&["train.rule=delta", "train.rule=hebb"]),
        activation in prop::sample::select(&["network.activation=linear", "network.activation=tanh"]),
    ) {
        let folder = tempfile::tempdir().unwrap();
        let (text, letters) = (on_net(&folder, inputs, outputs, &letters), &letters.as_bytes()[..outputs * (inputs + 1)]);
        let expected = run_with(&text, &[rule, activation], REFERENCE);
        let (before, after) = (expected.at("network/weights", &[2, 0]), expected.at("network/weights", &[2, 1]));
        for ((&letter, &before), &after) in letters.chunks(inputs + 1).flat_map(|row| &row[..inputs]).zip(&before).zip(&after) {
            let starts = match letter.to_ascii_lowercase() {
                b'b' => 0.25..=0.25,
                b'r' => -0.5..=0.5,
                b'p' => 0.0..=1.0,
                b'n' => -1.0..=0.0,
                _ => 0.0..=0.0,
            };
            prop_assert!(starts.contains(&before));
            prop_assert_eq!(before != after, letter.is_ascii_lowercase());
        }
        for options in fast_engines() {
            let result = run_with(&text, &[rule, activation], options);
            for path in expected.singles() {
                assert_close(&result.get(&path), &expected.get(&path), 1e-9, &path);
            }
        }
    }
}

#[test]
fn weight_noise_spares_absent_connections() {
    let folder = tempfile::tempdir().unwrap();
    let outputs = run(&on_net(&folder, 2, 2, "...rr."), &[]).get("test/harmed/activation");
    assert!(outputs.chunks(2).all(|units| units[0] == 0.0) && outputs.iter().any(|&output| output != 0.0));
}

#[test]
fn theory_starts_from_the_given_weights_and_stands_back_under_a_mask() {
    let folder = tempfile::tempdir().unwrap();
    let result = run(&on_net(&folder, 3, 2, "brpnnpba"), &["record.theory=true", "replicas=20000"]);
    for path in ["train/tss", "network/weights", "test/harmed/tss"] {
        result.assert_means(
            path,
            &result.get(&format!("{path}_theory")).into_iter().enumerate().collect::<Vec<_>>(),
            1e-9,
        );
    }
    let masked = run(&on_net(&folder, 3, 2, "brp.npBa"), &["record.theory=true"]);
    assert!(!masked.has("train/tss_theory"));
    assert_mentions(&masked.warnings.join("\n"), &["absent or fixed connections"]);
}

#[test]
fn fifty_epochs_and_fifty_more_are_a_hundred() {
    let text = "replicas = 21\nnetwork = { bias = true, activation = 'tanh' }
        patterns.set = { kind = 'random', inputs = 7, outputs = 18, count = 9 }\ntrain = { lrate = 0.05, epochs = 50 }";
    let (first, whole) =
        (run(text, &["network.init=0.5"]), run(text, &["network.init=0.5", "train.epochs=100"]));
    let saved = format!("network.weights='{}'", first.file.path().display());
    for options in crate::support::all_engines() {
        let second = run_with(text, &[&saved], options);
        for path in ["network/weights", "network/bias"] {
            assert_close(&second.get(path), &whole.get(path), 1e-5, path);
        }
    }
    assert_mentions(&refusal(text, &[&saved, "replicas=22"]), &["21 replicas", "22"]);
    assert_mentions(&refusal(text, &[&saved, "network.bias=false"]), &["bias = true"]);
    assert_mentions(&refusal(text, &[&saved, "network.init=1"]), &["remove `init`"]);
    let one_kept = run(text, &["record.replicas=1"]);
    assert_mentions(
        &refusal(text, &[&format!("network.weights='{}'", one_kept.file.path().display())]),
        &["1 replica"],
    );
    let transposed = [&saved, "patterns.set.inputs=18", "patterns.set.outputs=7"];
    assert_mentions(&refusal(text, &transposed), &["18 x 7", "7 x 18", "transpose"]);
}
