//! Experiment files: the forms that are accepted, and the messages for those that are not.

use associator::{Experiment, examples};

use crate::support::{CONFIGS, assert_mentions, experiment, refusal, run};

const LEAST: &str = "[patterns.pairs]\nfile = 'orthogonal.pat'\n[[train]]\n";

#[test]
fn ordinary_spellings_mean_the_same() {
    let plain = experiment(
        &format!("{LEAST}lrate = 1.0\nepochs = 1000\nnoise = 0.0\n[network]\nactivation = 'linear'"),
        &[],
    )
    .unwrap();
    let casual = "[patterns.pairs]\r\nfile = 'orthogonal.pat'\r\n[train]\r\nlrate = 1\r\nepochs = 1e3\r\nnoise = 0\r\n[network]\r\nactivation = 'Linear'";
    assert_eq!(experiment(casual, &[]).unwrap().to_toml(), plain.to_toml());
    assert_eq!(
        experiment(LEAST, &["train.lrate=1.", "train.1.epochs=1_000"]).unwrap().to_toml(),
        plain.to_toml()
    );
}

#[test]
fn the_learning_rate_may_be_given_over_the_number_of_inputs() {
    let tss = |lrate| run(LEAST, &["train.epochs=3", lrate]).get("train/tss");
    assert_eq!(tss("train.lrate=0.5 / N"), tss("train.lrate=.0625"));
    assert_eq!(run(LEAST, &["train.epochs=3"]).get("train/tss"), [24.0, 0.0, 0.0]);
}

#[test]
fn the_recorded_experiment_has_constant_defaults_but_not_dependent_ones() {
    let text =
        run(LEAST, &["train.noise=0.25", "test.it.patterns=pairs"]).file.attribute("experiment").unwrap();
    assert_mentions(
        &text,
        &[
            "noise = 0.25",
            "lrate = \"1/n\"",
            "order = \"sequential\"",
            "weights = \"final\"",
            "detail = \"set\"",
        ],
    );
    assert!(!text.contains("input_noise") && text.matches("activation").count() == 1, "{text}");
}

#[test]
fn every_built_in_experiment_survives_being_written_and_read() {
    for example in examples::all() {
        let written = Experiment::load(example.name).unwrap().to_toml();
        assert_eq!(Experiment::from_toml(&written, CONFIGS).unwrap().to_toml(), written);
    }
    let files = std::fs::read_dir(CONFIGS)
        .unwrap()
        .filter(|file| file.as_ref().unwrap().path().extension().is_some_and(|own| own == "toml"));
    assert_eq!(files.count(), examples::all().count());
}

#[test]
fn a_wrong_key_gets_the_nearest_right_one() {
    for (line, parts) in [
        ("lrat = 0.1", &["train.lrat", "did you mean `lrate`"][..]),
        ("nepochs = 10", &["`epochs`"]),
        ("lrule = 'hebb'", &["`rule`"]),
        ("ptrain = true", &["order = \"permuted\""]),
        ("seed = 3", &["at the top of the file"]),
        ("activation = 'sign'", &["[network]"]),
        ("order = 'permutted'", &["did you mean `permuted`"]),
        ("patterns = 'piars'", &["did you mean `pairs`"]),
        ("[network]\nactfunction = 'lt'", &["`activation`"]),
        ("[network]\nactivation = 'cs'", &["did you mean `sigmoid`"]),
        ("[netwrok]", &["did you mean `network`"]),
        ("[test]\nevery = 1", &["[test.NAME]"]),
        ("[record]\nmeasures = ['tsss']", &["did you mean `tss`"]),
        ("epochs = ten", &["line 4, column 10"]),
    ] {
        assert_mentions(&refusal(&format!("{LEAST}{line}"), &[]), parts);
    }
    for (change, hint) in [
        ("lrate=1", "`train.lrate`"),
        ("trian.lrate=1", "`train.lrate`"),
        ("train.2.lrate=1", "1 phase"),
        ("patterns.piars.inputs=8", "`pairs`"),
    ] {
        assert_mentions(&refusal(LEAST, &[change]), &[hint]);
    }
}

#[test]
fn a_value_out_of_range_gets_the_range() {
    for (change, range) in [
        ("network.temp=0", "greater than 0"),
        ("train.noise=-0.1", "0 or more"),
        ("train.lrate=nan", "finite"),
        ("train.lrate=2/m", "K/n"),
        ("train.epochs=2.5", "whole number"),
        ("replicas=0", "from 1 to"),
        ("replicas=1e18", "1,000,000,000,000"),
        ("seed=-1", "from 0 to"),
        ("network.bias=yes", "true or false"),
        ("record.every=0", "1 or more"),
        ("record.weights=all", "\"phase\""),
        ("patterns.pairs.flip=1.5", "from 0 to 1"),
    ] {
        assert_mentions(&refusal(LEAST, &[change]), &[change.split('=').next().unwrap(), range]);
    }
}

#[test]
fn settings_that_do_not_fit_together_are_refused() {
    for (text, parts) in [
        ("train = {}", &["no pattern set"][..]),
        ("patterns.a.pairs = 'x 1 | 1'", &["[[train]]"]),
        ("patterns.a = {}\ntrain = {}", &["`file`, `pairs`, `events` and `kind`"]),
        ("patterns.a.file = 'absent.pat'\ntrain = {}", &["absent.pat", "cannot be read"]),
        ("patterns.a = { pairs = 'x 1 | 1', count = 2 }\ntrain = {}", &["`count`"]),
        ("patterns.a = { kind = 'random', inputs = 2 }\ntrain = {}", &["`count` or `load`"]),
        ("precision = 'f32'\npatterns.a.pairs = 'x 1e60 | 1'\ntrain = {}", &["f64"]),
        ("patterns.'a/b'.pairs = 'x 1 | 1'\ntrain = {}", &["cannot be a name"]),
        ("patterns = { a.pairs = 'x 1 | 1', b.pairs = 'x 1 | 1' }\ntrain = {}", &["which set", "a, b"]),
        (
            "patterns = { a.pairs = 'x 1 1 | 1', b.pairs = 'x 1 | 1 1 1' }\ntrain.patterns = 'a'\ntest.it.patterns = 'b'",
            &["2 inputs and 1 outputs", "1 inputs and 3 outputs"],
        ),
    ] {
        assert_mentions(&refusal(text, &[]), parts);
    }
}

#[test]
fn a_run_that_cannot_fit_is_refused_with_the_figure_and_the_setting() {
    let random = "patterns.set = { kind = 'random', inputs = 100, count = 10 }\ntrain = {}";
    for (changes, parts) in [
        (&["patterns.set.inputs=4000000"][..], &["64 TB", "`inputs`"][..]),
        (&["patterns.set.inputs=10000", "patterns.set.count=60000000"], &["TB of memory", "patterns"]),
        (&["train.epochs=1e10"], &["of memory", "`record.every`"]),
        (
            &["replicas=1e12", "train.epochs=1e9", "record.every=log", "record.replicas=0"],
            &["1e22 trials", "`replicas`"],
        ),
        (&["replicas=100000"], &["4 GB", "record.weights", "\"none\"", "\"final\""]),
    ] {
        assert_mentions(&refusal(random, changes), parts);
    }
}
