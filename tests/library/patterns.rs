//! Pattern files as people write them, and generated sets.

use proptest::prelude::*;

use crate::kernels::seeded;
use crate::support::{Run, assert_close, assert_mentions, refusal, run};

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
        ("1 0 | 1\n2,5 1 | 0", "", &["line 2, column 1", "`2,5`"]),
        ("1 0 | 1\nnan 1 | 0", "inputs = 2", &["line 2, column 1", "`nan`"]),
        ("1 0 1\n1", "inputs = 2\noutputs = 1", &["line 2, column 2"]),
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
        "{sets}\npatterns.copying.pairs = '''{copying}'''
         train = {{ patterns = 'copying', rule = 'hebb', lrate = 1 }}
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

#[test]
fn orthogonal_sets_are_orthogonal_and_differ_between_replicas() {
    let values =
        mirror(16, "replicas = 9\npatterns.seen = { kind = 'orthogonal', inputs = 16, load = 1 }", &[])
            .get("test/seen/activation");
    for set in values.chunks(256) {
        for (first, a) in set.chunks(16).enumerate() {
            for (second, b) in set.chunks(16).enumerate() {
                assert_eq!(
                    a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>(),
                    if first == second { 16.0 } else { 0.0 }
                );
            }
        }
    }
    assert_ne!(values[..256], values[256..512]);
}

#[test]
fn distortions_flip_exactly_so_many_units_each_equally_often() {
    for (low, pairs) in
        [(-1.0, "a + + + + - - - - | + . . . . . . ."), (0.0, "a 1 1 1 1 0 0 0 0 | + . . . . . . .")]
    {
        let sets = format!(
            "replicas = 1000\npatterns.one.pairs = '{pairs}'\npatterns.seen = {{ kind = 'distortions', of = 'one', flip = 0.3, copies = 4 }}"
        );
        let (result, mut flips) = (mirror(8, &sets, &[]), [0.0; 8]);
        assert_eq!(result.labels("test/seen/activation", "pattern"), ["a.0", "a.1", "a.2", "a.3"]);
        for copy in result.get("test/seen/activation").chunks(8) {
            assert!(copy.iter().all(|&value| value == low || value == 1.0));
            let flipped: Vec<usize> = (0..8).filter(|&unit| (copy[unit] == 1.0) != (unit < 4)).collect();
            assert_eq!(flipped.len(), 2);
            flipped.into_iter().for_each(|unit| flips[unit] += 1.0);
        }
        assert!(flips.iter().all(|count: &f64| (count - 1000.0).abs() < 5.0 * 750f64.sqrt()), "{flips:?}");
    }
}

#[test]
fn centring_subtracts_each_units_mean() {
    // After one Hebbian trial on a target of 1, the weights are the input as it was shown.
    let hebb = "train = { patterns = 'seen', rule = 'hebb', lrate = 1 }\n";
    let given =
        format!("{hebb}patterns.seen = {{ pairs = \"a 1 5 | 1 0\\nb 0 5 | 0 1\", center = 'input' }}");
    assert_eq!(run(&given, &[]).get("network/weights"), [0.5, 0.0, -0.5, 0.0]);
    assert_eq!(run(&given, &["patterns.seen.center=both"]).get("network/weights"), [0.5, 0.0, -0.5, 0.0]);

    let sparse = format!(
        "{hebb}replicas = 50\npatterns.seen = {{ kind = 'distortions', of = 'plain', flip = 0.25 }}
         [patterns.plain]\nkind = 'random'\ninputs = 8\noutputs = 1\ncount = 1\ntarget_density = 1
         input_coding = 'binary'\ninput_density = 0.25\ncenter = 'input'"
    );
    for (center, values) in [("none", [-0.25, 0.75]), ("input", [-0.375, 0.625])] {
        let seen = run(&sparse, &[&format!("patterns.seen.center={center}")]).get("network/weights");
        assert!(seen.iter().all(|value| values.contains(value)), "{seen:?}");
    }
}

#[test]
fn frequency_repeats_a_pair_in_training_but_not_in_tests() {
    let text = "patterns.set = { file = 'rule78.pat', only = ['p258', 'p147', 'p368'], except = 'p368' }\ntrain.epochs = 5\ntest.it.detail = 'pattern'";
    let frequent = run(text, &["patterns.set.frequency.p147=3"]);
    let line = |name: &str| {
        include_str!("../../configs/rule78.pat").lines().find(|line| line.starts_with(name)).unwrap()
    };
    let repeated = run(
        &format!(
            "patterns.set.pairs = '''{0}\n{0}\n{0}\n{1}'''\ntrain.epochs = 5",
            line("p147"),
            line("p258")
        ),
        &[],
    );
    assert_close(&frequent.get("train/tss"), &repeated.get("train/tss"), 0.0, "tss");
    assert_eq!(frequent.labels("test/it/pattern_pss", "pattern"), ["p147", "p258"]);
}

#[test]
fn impossible_sets_are_refused() {
    for (set, parts) in [
        ("file = 'rule78.pat', only = ['p14']", &["only", "`p14`", "did you mean `p147`"][..]),
        ("file = 'rule78.pat', frequency = { p999 = 2 }", &["frequency", "`p999`"]),
        ("file = 'rule78.pat', only = []", &["empty"]),
        ("kind = 'orthogonal', inputs = 12, count = 2", &["power of two", "16"]),
        ("kind = 'orthogonal', inputs = 8, count = 9", &["at most 8"]),
        ("kind = 'random', inputs = 8, load = 0.01", &["empty", "`load`"]),
        ("kind = 'random', inputs = 8, count = 2, flip = 0.1", &["`flip`", "random"]),
        ("kind = 'distortions', of = 'set', flip = 0.1", &["`of`"]),
        ("kind = 'distortions', of = 'own', flip = 0.1, shared = true", &["shared prototypes"]),
    ] {
        let text = format!(
            "patterns.own = {{ kind = 'random', inputs = 8, count = 2 }}\npatterns.set = {{ {set} }}\ntrain.patterns = 'set'"
        );
        assert_mentions(&refusal(&text, &[]), parts);
    }
}
