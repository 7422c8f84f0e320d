//! The default precision: f32 where that is safe, and otherwise f64.

use associator::{Options, Plan, Precision};
use proptest::prelude::*;
use proptest::sample::select;

use crate::kernels::seeded;
use crate::support::{Run, assert_close, assert_same_bits, experiment, run};

const ONE_WEIGHT: &str = "patterns.p.pairs = 'a 1 | 1'\ntrain = {}\nrecord.every = 'log'";

fn precisions(source: &str, changes: &[&str]) -> Vec<(Precision, usize)> {
    Plan::new(experiment(source, changes).unwrap(), Options::default()).unwrap().overview().precisions
}

fn chosen(source: &str, changes: &[&str]) -> Precision {
    precisions(source, changes)[0].0
}

#[test]
fn long_and_slow_runs_neither_drift_nor_stall() {
    let weight = |changes: &[&str]| run(ONE_WEIGHT, changes).last("network/weights");
    assert_close(&[weight(&["train.lrate=1e-6", "train.epochs=1e7"])], &[1.0 - (-10f64).exp()], 1e-6, "slow");
    let drifting = ["train.rule=hebb", "train.lrate=0.1", "network.init=0.01", "train.epochs=1e7"];
    assert_close(&[weight(&drifting)], &[1e6], 1e-6, "Hebbian");
    assert_close(
        &[weight(&["train.rule=hebb", "train.lrate=0.01", "train.epochs=4e7"])],
        &[4e5],
        1e-9,
        "counted",
    );
}

#[test]
fn event_counts_pass_two_to_the_24() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("events.tab");
    std::fs::write(&path, "cues\toutcomes\tfrequency\na\tb\t20000001\n").unwrap();
    let text = format!(
        "patterns.p.events = '{}'\ntrain = {{ rule = 'hebb', lrate = 1 }}\nrecord.train = false",
        path.display()
    );
    assert_eq!(run(&text, &[]).last("network/weights"), 20_000_001.0);
}

#[test]
fn a_small_criterion_is_met() {
    let text = "patterns.p = { kind = 'random', inputs = 40, count = 10, target_coding = 'gaussian' }
                train = { lrate = 0.001, epochs = 1500, ecrit = 1e-10 }";
    assert_eq!(run(text, &[]).get("outcome/reached_ecrit"), [1.0]);
}

#[test]
fn the_races_and_ordinary_studies_stay_in_single_precision() {
    let races = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/races");
    for name in [
        "central-tendency",
        "rule-of-78",
        "mid-sigmoid",
        "large-noisy",
        "capacity-perceptron",
        "capacity-hebb",
    ] {
        assert_eq!(chosen(&format!("{races}/{name}.toml"), &[]), Precision::F32, "{name}");
    }
    for name in ["central-tendency", "rule-of-78", "capacity-hebb", "capacity-perceptron", "prototypes"] {
        assert_eq!(precisions(name, &[]).iter().map(|used| used.0).max(), Some(Precision::F32), "{name}");
    }
}

#[test]
fn an_explicit_precision_is_kept() {
    assert_eq!(chosen(ONE_WEIGHT, &["train.epochs=1e7", "precision=f32"]), Precision::F32);
    assert_eq!(chosen(ONE_WEIGHT, &["precision=f64"]), Precision::F64);
    assert_eq!(chosen(ONE_WEIGHT, &["precision=AUTO"]), Precision::F32);
}

#[test]
fn values_that_single_precision_cannot_hold_or_tell_apart_get_double() {
    for change in [
        "patterns.p.pairs=a 1e60 | 1",
        "patterns.p.pairs=a 1e-30 | 1",
        "patterns.p.pairs=\"a 1 | 1000000.1\\nb -1 | 1000000.2\"",
        "train.lrate=1e-20",
        "train.lrate=2.5",
        "train.noise=1e-7",
    ] {
        assert_eq!(chosen(ONE_WEIGHT, &[change]), Precision::F64, "{change}");
    }
}

#[test]
fn a_condition_has_its_own_precision_and_bits_in_a_sweep() {
    let common = ["replicas=20", "train.lrate=0.001", "network.init=0.5"];
    let with = |change: &'static str| [&common[..], &[change]].concat();
    let swept = with("sweep.train.epochs=[100, 100000]");
    assert_eq!(precisions(ONE_WEIGHT, &swept), [(Precision::F32, 1), (Precision::F64, 1)]);
    let both = run(ONE_WEIGHT, &swept);
    assert_eq!(both.file.attribute("precision").unwrap(), "f32, f64");
    assert_eq!(both.get("outcome/precision"), [32.0, 64.0]);
    for (condition, alone) in [(0, "train.epochs=100"), (1, "train.epochs=100000")] {
        let weights: Vec<f64> =
            both.at("network/weights", &[condition]).into_iter().filter(|w| !w.is_nan()).collect();
        assert_same_bits(&weights, &run(ONE_WEIGHT, &with(alone)).get("network/weights"), alone);
    }
}

prop_compose! {
    fn patterns(inputs: usize, outputs: usize, low: f64)(
        count in select(&[1usize, 2, 5, 12, 40][..]),
        coding in select(&["bipolar", "binary", "gaussian", "table", "offset table", "repeats"][..]),
        values in proptest::collection::vec(-9..10, 40 * (inputs + outputs)),
    ) -> (String, usize) {
        let row = |(pair, values): (usize, &[i32])| {
            let offset = if coding == "offset table" { 3.0 } else { 0.0 };
            let input = values[..inputs].iter().enumerate().map(|(unit, &value)| {
                // Pairs with the same input and different targets can never be learned.
                if coding == "repeats" { 0.3 * ((pair % 2 + unit) % 3) as f64 } else { offset + f64::from(value) / 10.0 }
            });
            let target = values[inputs..].iter().map(|&value| if value > 0 { 1.0 } else { low });
            format!("p{pair} {}", input.chain(target).map(|value| format!("{value} ")).collect::<String>())
        };
        let text = if ["bipolar", "binary", "gaussian"].contains(&coding) {
            format!("kind = 'random'\ninputs = {inputs}\noutputs = {outputs}\ncount = {count}\ninput_coding = '{coding}'")
        } else {
            let rows: Vec<String> = values.chunks(inputs + outputs).take(count).enumerate().map(row).collect();
            format!("inputs = {inputs}\npairs = '''\n{}'''", rows.join("\n"))
        };
        (text, count)
    }
}

prop_compose! {
    /// Long, slow, fast and Hebbian runs of continuous units, many of them near the edge of what is safe.
    fn study()(
        inputs in select(&[1usize, 3, 8, 30][..]), outputs in select(&[1usize, 4, 40][..]),
        activation in select(&["linear", "linear", "sigmoid", "tanh"][..]),
    )(
        (set, count) in patterns(inputs, outputs, if activation == "sigmoid" { 0.0 } else { -1.0 }),
        rule in select(&["delta", "delta", "hebb"][..]), rate in select(&[1e-6, 1e-4, 0.003, 0.1, 0.7, 1.9, 6.0][..]),
        trials in select(&[30usize, 1000, 7000, 16_000, 100_000][..]), init in select(&[0.0, 0.0, 0.01, 3.0][..]),
        noise in select(&["", "", "noise = 0.3", "input_noise = 0.01", "target_noise = 0.5"][..]),
        order in select(&["sequential", "permuted"][..]), temp in select(&[1.0, 1.0, 0.1, 15.0][..]), bias in any::<bool>(),
        inputs in Just(inputs), activation in Just(activation),
    ) -> String {
        format!(
            "replicas = 2\nnetwork = {{ activation = '{activation}', temp = {temp}, init = {init}, bias = {bias} }}
             record = {{ every = 'log', measures = ['mse'] }}\n[patterns.p]\n{set}\n[test.t]\ndetail = 'unit'
             [train]\nrule = '{rule}'\nlrate = {}\nepochs = {}\norder = '{order}'\n{noise}",
            rate / inputs as f64, trials.div_ceil(count)
        )
    }
}

/// The largest difference, relative to the largest value or to `floor`.
fn gap(default: &Run, double: &Run, path: &str, floor: f64) -> f64 {
    let (default, double) = (default.get(path), double.get(path));
    let size = double.iter().fold(floor, |size, value| size.max(value.abs()));
    let gaps =
        default.iter().zip(&double).map(|(a, b)| if a.is_nan() != b.is_nan() { size } else { (a - b).abs() });
    gaps.fold(0.0, f64::max) / size
}

#[test]
fn the_default_stays_within_a_thousandth_of_double_precision() {
    let singles = std::cell::Cell::new(0);
    proptest!(seeded(1500), |(text in study())| {
        if chosen(&text, &[]) == Precision::F32 {
            singles.set(singles.get() + 1);
            let (default, double) = (run(&text, &[]), run(&text, &["precision=f64"]));
            for (path, floor) in [("network/weights", 1e-300), ("test/t/activation", 1.0), ("train/mse", 1.0)] {
                let gap = gap(&default, &double, path, floor);
                prop_assert!(gap < 1e-3, "{path} differs by {gap}");
            }
        }
    });
    assert!(singles.get() > 300, "only {} cases ran in f32", singles.get());
}

#[test]
fn weights_that_only_fade_keep_their_answers() {
    let pairs = "replicas = 8\npatterns.p = { kind = 'random', inputs = 64, outputs = 8, count = 10 }
        record.measures = ['bit_error', 'vcor']\ntest.t.every = 10\n";
    let retained = crate::support::run(
        &format!("{pairs}train = [{{ rule = 'hebb' }}, {{ lrate = 0, decay = 0.01, epochs = 600 }}]"),
        &[],
    );
    for path in ["test/t/bit_error_mean", "test/t/vcor_mean"] {
        let curve = retained.get(path);
        crate::support::assert_close(&curve[2..], &vec![curve[1]; curve.len() - 2], 1e-9, path);
    }
    let perceptron =
        format!("{pairs}network.activation = 'threshold'\ntrain = {{ decay = 0.01, epochs = 600 }}");
    assert!(
        crate::support::run(&perceptron, &[]).get("train/bit_error_mean")[50..]
            .iter()
            .all(|&errors| errors == 0.0)
    );
}
