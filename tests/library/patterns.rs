//! Pattern files as people write them, and generated sets.

use proptest::prelude::*;

use crate::kernels::seeded;
use crate::support::{Run, assert_mentions, refusal, run};

fn with_file(contents: &[u8], keys: &str) -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("MY PAIRS.PAT");
    std::fs::write(&path, contents).unwrap();
    (folder, format!("train = {{}}\n[patterns.set]\nfile = '{}'\n{keys}", path.display()))
}

/// Names, inputs and targets.
fn read(contents: impl AsRef<[u8]>, keys: &str) -> (Vec<String>, Vec<f64>, Vec<f64>) {
    let (_folder, text) = with_file(contents.as_ref(), keys);
    let result = run(&text, &[]);
    (
        result.labels("patterns/set/input_values", "pattern"),
        result.get("patterns/set/input_values"),
        result.get("patterns/set/target_values"),
    )
}

#[test]
fn a_file_as_people_save_it_reads_as_the_clean_one() {
    let clean = read("a 1 -1 0 | 0.5 1\nb 0 1 1 | -2 0\n", "");
    assert_eq!(
        clean,
        (vec!["a".into(), "b".into()], vec![1.0, -1.0, 0.0, 0.0, 1.0, 1.0], vec![0.5, 1.0, -2.0, 0.0])
    );
    for (contents, keys) in [
        ("a 1 -1 0 | 0.5 1\r\nb 0 1 1 | -2 0\r\n", ""),
        ("a 1 -1 0 | 0.5 1\rb 0 1 1 | -2 0\r", ""),
        ("\u{feff}a 1 -1 0 | 0.5 1\nb 0 1 1 | -2 0", ""),
        ("\n\n  a\t1\t-1 0|0.5 1  \t\n\n# note\nb 0\u{a0}1 1 |-2 0 # more\n\n", ""),
        ("a 1 -1 0 | 0.5 1\r\nb 0 1 1 | -2 0\r\n\u{1a}", ""),
        ("a + - . | .5 +1\nb . 1.0 1e0 | -2. 0E0", ""),
        ("a + \u{2212} . | 5e\u{2212}1 +\nb . + + | \u{2013}2 .", ""),
        ("a 1 -1 0 0.5 1\nb 0 1 1 -2 0", "inputs = 3"),
        ("a 1 -1 0 0.5 1\nb 0 1 1 | -2 0", ""),
        ("a\n1 -1 0\n0.5 1\nb 0 1 1\n| -2 0", "inputs = 3\noutputs = 2"),
    ] {
        assert_eq!(read(contents, keys), clean, "{contents:?}");
    }
    let utf16: Vec<u8> =
        "\u{feff}a 1 -1 0 | 0.5 1\r\nb 0 1 1 | -2 0".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(utf16, ""), clean);
}

#[test]
fn names_come_back_unchanged() {
    assert_eq!(read("147 1 | 1\ngrün 0 | 1\n猫 1 | 0\n=1+1 0 | 0", "").0, ["147", "grün", "猫", "=1+1"]);
}

#[test]
fn a_first_column_of_numbers_is_settled_by_the_sizes() {
    for (contents, keys, names) in [
        ("147 1 0 | 1\n007 0 1 | 0", "inputs = 2", ["147", "007"]),
        ("147 1 0 1\n007 0 1 0", "inputs = 2\noutputs = 1", ["147", "007"]),
        ("147 1 0\n1\n007 0 1\n0", "inputs = 2\noutputs = 1", ["147", "007"]),
        ("1 0 | 1\n0 1 | 0", "inputs = 2", ["0", "1"]),
        ("1 0 1\n0 1 0", "inputs = 2\noutputs = 1", ["0", "1"]),
    ] {
        assert_eq!(
            read(contents, keys),
            (names.map(String::from).to_vec(), vec![1.0, 0.0, 0.0, 1.0], vec![1.0, 0.0]),
            "{contents:?}"
        );
    }
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_column() {
    for (contents, keys, parts) in [
        ("a 1 0 1 0 1 0 1 0 1 0 1 0 1 0", "", &["14 values", "`|`", "inputs = N"][..]),
        ("1 0 | 1\n0 1 | 0", "", &["names or input values", "inputs = N"]),
        ("1 0 1\n0 1 0", "inputs = 2", &["names or input values", "outputs = M"]),
        ("a 1 0 | 1\n\nb 1 0 | 1 1", "", &["line 3, column 11"]),
        ("a 1 0 | 1 1\nb 1 0 | 1", "", &["line 2, column 10", "ends after 3 values"]),
        ("a 1 0 | 1\nb 1 | 0 1", "", &["line 2, column 5"]),
        ("a 1 0\nb 1 0 1", "inputs = 2\noutputs = 1", &["line 1, column 6"]),
        ("1 0 1\n0 1", "inputs = 2\noutputs = 1", &["line 2, column 4"]),
        ("a 1 0 | 1", "inputs = 3", &["line 1, column 7"]),
        ("a 1 0 |", "", &["no targets"]),
        ("a | 1", "", &["no input"]),
        ("grün 1 1x | 1", "", &["line 1, column 8", "`1x`"]),
        ("a 2,5 | 1", "", &["line 1, column 3", "`2,5`"]),
        ("a 1 | nan", "", &["line 1, column 7", "finite"]),
        ("a inf | 1", "", &["line 1, column 3"]),
        ("a 1e999 | 1", "", &["line 1, column 3"]),
        ("# nothing\n", "", &["empty"]),
    ] {
        let (_folder, text) = with_file(contents.as_bytes(), keys);
        assert_mentions(&refusal(&text, &[]), &[parts, &["MY PAIRS.PAT"]].concat());
    }
    let (_folder, text) = with_file(b"a 1 | 1\ngr\xfcn 1 | 1", "");
    assert_mentions(&refusal(&text, &[]), &["line 2", "UTF-8"]);
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn no_text_makes_the_pattern_reader_panic(pairs in "([-+.|#a10é\u{2212}]{1,2}[ \n\r]{0,2}){0,14}", inputs in 0..4u8, outputs in 0..3u8) {
        let mut experiment = crate::support::experiment("patterns.set.pairs = ''\ntrain = {}", &[]).unwrap();
        experiment.set("patterns.set.pairs", &serde_json::to_string(&pairs).unwrap()).unwrap();
        for (key, size) in [("patterns.set.inputs", inputs), ("patterns.set.outputs", outputs)].into_iter().filter(|&(_, size)| size > 0) {
            experiment.set(key, &size.to_string()).unwrap();
        }
        if let Err(error) = associator::Plan::new(experiment, associator::Options::default()) {
            prop_assert!(error.to_string().contains("column"), "{error}");
        }
    }
}

/// Shows the inputs of the set `seen`: the net is first taught to copy its input.
pub fn mirror(inputs: usize, sets: &str, changes: &[&str]) -> Run {
    let unit = |on: usize| (0..inputs).map(|index| if index == on { "1 " } else { "0 " }).collect::<String>();
    let copying: String = (0..inputs).map(|on| format!("u{on} {0}| {0}\n", unit(on))).collect();
    let text = format!(
        "{sets}\npatterns.copying.pairs = '''{copying}'''\ntrain = {{ patterns = 'copying', rule = 'hebb', lrate = 1 }}
         test.seen = {{ patterns = 'seen', detail = 'unit' }}"
    );
    run(&text, changes)
}

#[test]
fn random_sets_have_their_coding_and_density() {
    let set = "replicas = 500\npatterns.seen = { kind = 'random', inputs = 20, count = 10 }";
    for (changes, low, density) in [
        (&[][..], -1.0, 0.5),
        (&["patterns.seen.input_coding=binary", "patterns.seen.input_density=0.1"], 0.0, 0.1),
    ] {
        let values = mirror(20, set, changes).get("test/seen/activation");
        assert!(values.iter().all(|&value| value == low || value == 1.0));
        let share = values.iter().filter(|&&value| value == 1.0).count() as f64 / 1e5;
        assert!((share - density).abs() < 5.0 * f64::sqrt(density * (1.0 - density) / 1e5));
    }
    let values = mirror(20, set, &["patterns.seen.input_coding=gaussian"]).get("test/seen/activation");
    assert!((values.iter().map(|value| value * value).sum::<f64>() / 1e5 - 1.0).abs() < 0.023);
}

#[test]
fn random_targets_suit_the_activation() {
    let text = "replicas = 100\npatterns.set = { kind = 'random', inputs = 1, outputs = 9, count = 1, input_density = 1 }\ntrain = { rule = 'hebb', lrate = 1 }";
    for (activation, low) in [
        ("linear", -1.0),
        ("sign", -1.0),
        ("tanh", -1.0),
        ("threshold", 0.0),
        ("sigmoid", 0.0),
        ("stochastic", 0.0),
    ] {
        let targets = run(text, &[&format!("network.activation={activation}")]).get("network/weights");
        assert!(
            targets.contains(&low) && targets.iter().all(|&target| target == low || target == 1.0),
            "{activation}"
        );
    }
}

#[test]
fn each_replica_draws_its_own_set_unless_it_is_shared() {
    let text = "replicas = 20\npatterns.set = { kind = 'random', inputs = 16, count = 4 }\ntrain = {}";
    let (own, shared) = (run(text, &[]), run(text, &["patterns.set.shared=true"]));
    assert_ne!(own.at("network/weights", &[0]), own.at("network/weights", &[1]));
    assert!(!own.has("network/weights_mean"));
    assert_eq!(shared.get("network/weights_sd"), [0.0; 256]);
}
