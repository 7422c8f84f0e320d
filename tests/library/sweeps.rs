//! Grids of conditions.

use crate::support::{Run, assert_mentions, assert_same_bits, experiment, refusal, run};

const STUDY: &str = "
    replicas = 37
    patterns.set = { kind = 'random', inputs = 5, outputs = 3, count = 4 }
    train = [{ epochs = 3, noise = 0.2, order = 'permuted', lrate = 0.05 }, { epochs = 2, lrate = 0.01 }]
    test.it = { every = 2, noise = 0.1, detail = 'unit' }
    analysis = {}
    record = { weights = 'phase', measures = ['tss', 'bit_error', 'weight_distance'] }";

/// The values of one condition that are not padding.
fn unpadded(result: &Run, path: &str, condition: &[u64]) -> Vec<f64> {
    result.at(path, condition).into_iter().filter(|value| !value.is_nan()).collect()
}

#[test]
fn a_condition_in_a_sweep_has_the_bits_it_has_alone() {
    let grid = [
        ("patterns.set.inputs", ["17", "3"]),
        ("patterns.set.count", ["2", "9"]),
        ("train.1.epochs", ["5", "2"]),
        ("network.bias", ["false", "true"]),
        ("network.activation", ["tanh", "stochastic"]),
        ("test.it.detail", ["pattern", "unit"]),
    ];
    let sweeps = grid.map(|(key, values)| format!("sweep.{key}=[{}]", values.join(",")));
    let swept = run(STUDY, &sweeps.each_ref().map(String::as_str));
    for condition in 0..64 {
        let place: Vec<u64> = (0..6).map(|axis| condition >> axis & 1).collect();
        let changes: Vec<String> = grid
            .iter()
            .zip(&place)
            .map(|((key, values), &index)| format!("{key}={}", values[index as usize]))
            .collect();
        let alone = run(STUDY, &changes.iter().map(String::as_str).collect::<Vec<_>>());
        for path in
            swept.file.paths().unwrap().iter().filter(|path| swept.has(path) && !path.ends_with("/recorded"))
        {
            let expected = if alone.has(path) { alone.get(path) } else { Vec::new() };
            assert_same_bits(&unpadded(&swept, path, &place), &expected, path);
        }
    }
}

#[test]
fn shorter_axes_are_padded_with_nan_in_their_places() {
    let result = run(STUDY, &["sweep.patterns.set.inputs=[2, 3]", "sweep.train.1.epochs=[1, 3]"]);
    let gaps = |path, place: &[u64]| {
        result.at(path, place).iter().map(|value| if value.is_nan() { '_' } else { 'x' }).collect::<String>()
    };
    assert_eq!(result.labels("network/weights", "epoch"), ["1", "3", "5"]);
    assert_eq!(gaps("network/weights", &[0, 1, 36]), "_________xx_xx_xx_xx_xx_xx_");
    assert_eq!(gaps("network/weights", &[1, 0, 0]), "xxxxxxxxxxxxxxxxxx_________");
    assert_eq!(gaps("train/tss_mean", &[0, 0]), "xxx__");
}

#[test]
fn conditions_share_their_draws() {
    let text = "replicas = 20\npatterns.set.pairs = 'a 1 | 0 0'\ntrain.rule = 'hebb'\nsweep.train.target_noise = [1, 4]";
    let result = run(text, &[]);
    let scaled: Vec<f64> = result.at("network/weights", &[0]).iter().map(|weight| 4.0 * weight).collect();
    assert_eq!(result.at("network/weights", &[1]), scaled);
}

#[test]
fn a_corner_that_diverges_is_named_and_spoils_nothing_else() {
    let common = ["replicas=50", "record.theory=false", "precision=f32"];
    let swept = run(
        "central-tendency",
        &[&common[..], &["sweep.train.lrate=[2, 0.1]", "sweep.train.noise=[0, 0.5]"]].concat(),
    );
    let alone = run("central-tendency", &[&common[..], &["train.lrate=0.1"]].concat());
    assert_eq!(swept.get("outcome/diverged_mean"), [1.0, 1.0, 0.0, 0.0]);
    assert_same_bits(&swept.at("test/clean/vcor", &[1, 1]), &alone.get("test/clean/vcor"), "vcor");
    assert_eq!(swept.report.warnings.len(), 2);
    assert_mentions(
        &swept.report.warnings[1],
        &["train.lrate = 2.0, train.noise = 0.5", "50 of 50", "stable learning rate"],
    );
}

#[test]
fn dimensions_take_the_last_part_of_their_key_unless_it_is_taken() {
    let sweeps = [
        "train.noise=[0]",
        "test.it.noise=[0]",
        "network.activation=[Sign]",
        "network.bias=[true]",
        "train.2.lrate=[0.5, 1/n]",
        "patterns.set.inputs=[4]",
    ];
    let result = run(STUDY, &sweeps.map(|sweep| format!("sweep.{sweep}")).each_ref().map(String::as_str));
    let axes = result.file.variable("train/tss").unwrap().axes;
    let described: Vec<String> =
        axes.iter().map(|axis| format!("{}={}", axis.name, axis.label(axis.length() - 1))).collect();
    assert_eq!(
        described.join(" "),
        "train_noise=0 test_it_noise=0 network_activation=sign network_bias=1 lrate=1/n inputs=4 replica=36 epoch=5"
    );
}

#[test]
fn ranges_include_their_ends_and_give_round_values() {
    for (sweep, axis, values) in [
        ("train.noise={ from = 0, to = .4, steps = 5 }", "noise", "0 0.1 0.2 0.3 0.4"),
        ("train.lrate={ from = 0.1, to = 0.001, steps = 3, log = true }", "lrate", "0.1 0.01 0.001"),
        ("train.1.epochs={ from = 1, to = 10, steps = 8, log = true }", "epochs", "1 2 3 4 5 7 10"),
    ] {
        assert_eq!(run(STUDY, &[&format!("sweep.{sweep}")]).labels("train/tss", axis).join(" "), values);
    }
}

#[test]
fn an_override_cancels_its_sweep() {
    let swept = format!("{STUDY}\nsweep = {{ 'train.noise' = [0, 1], 'patterns.set.load' = [1, 2] }}");
    assert_eq!(run(&swept, &["train.noise=0.5"]).file.variable("train/tss_mean").unwrap().shape(), [2, 5]);
    assert_eq!(
        run(&swept, &["train.noise=0.5", "patterns.set.count=3"])
            .file
            .variable("train/tss_mean")
            .unwrap()
            .shape(),
        [5]
    );
    assert_mentions(&refusal(&swept, &["train.2.noise=0.5"]), &["sweep", "train.noise"]);
}

#[test]
fn a_sweep_survives_being_written_and_read() {
    let sweeps = [
        "sweep.patterns.rule.only=[p147, p258]",
        "sweep.patterns.rule.frequency.p147=[1, 2]",
        "sweep.test.probabilities.every=[log, 5]",
    ];
    let written = experiment("rule-of-78", &sweeps).unwrap().to_toml();
    assert_eq!(experiment(&written, &[]).unwrap().to_toml(), written);
}

#[test]
fn bad_sweeps_are_refused() {
    for (entries, parts) in [
        ("'train.noise' = []", &["at least one value"][..]),
        ("'train.noise' = 0.5", &["a list"]),
        ("'train.nois' = [1]", &["did you mean `noise`"]),
        ("noise = [1]", &["`train.noise`", "`test.it.noise`"]),
        ("seed = [1, 2]", &["cannot be swept"]),
        ("'train.noise' = [0, -1]", &["0 or more"]),
        ("'train.noise' = [1, 1.0]", &["twice"]),
        ("'train.noise' = [1], 'train.2.noise' = [2]", &["same setting"]),
        ("'train.noise' = { from = 0, to = 1 }", &["`steps`"]),
        ("'train.noise' = { from = 0, to = 1, steps = 3, log = true }", &["greater than 0"]),
        ("'patterns.set.load' = [1, 0.01]", &["patterns.set.load = 0.01", "empty"]),
        (
            "'train.noise' = { from = 0, to = 1, steps = 1000 }, 'train.lrate' = { from = 0, to = 1, steps = 1000 }, 'network.init' = { from = 0, to = 1, steps = 1000 }",
            &["1e9 conditions", "1,000,000"],
        ),
    ] {
        assert_mentions(&refusal(&format!("{STUDY}\nsweep = {{ {entries} }}"), &[]), parts);
    }
}

#[test]
fn infinite_values_and_pairs_are_found_as_they_were_typed() {
    use associator::{Axis, Labels};
    let sizes = Axis { name: "weight_range".into(), labels: Labels::Numbers(vec![f64::INFINITY, 0.1]) };
    assert_eq!([sizes.find("inf").unwrap(), sizes.find("0.1").unwrap()], [0, 1]);
    assert!(sizes.find("0.5").is_err());
    let pairs = Axis { labels: Labels::Text(vec!["[0.0, inf]".into(), "[-0.1, 0.2]".into()]), ..sizes };
    assert_eq!([pairs.find("[0, inf]").unwrap(), pairs.find("[-0.1,0.2]").unwrap()], [0, 1]);
}
