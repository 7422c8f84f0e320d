//! What counts as on and off, with and without centring, and what counts as a tie.

use associator::{Array, KernelKind, Measure, Network};

use crate::support::{Run, all_engines, assert_close, assert_mentions, everywhere, refusal, run, run_with};

fn on_every_engine(source: &str, changes: &[&str]) -> impl Iterator<Item = Run> {
    all_engines().into_iter().map(move |options| run_with(source, changes, options))
}

const HELD_OUT: &str = r#"
    patterns.train.pairs = "a + + | +\nb - - | -"
    patterns.new.pairs = "c 0.4 0.4 | +"
    patterns.both.pairs = "c 0.4 0.4 | +\nd - - | -"
    train = { patterns = "train", lrate = 0.25, epochs = 50 }
    test = { new.patterns = "new", both.patterns = "both" }
    record.measures = ["bit_error", "accuracy"]
"#;

#[test]
fn an_experiment_has_one_cut() {
    for result in on_every_engine(HELD_OUT, &[]) {
        assert_eq!([result.last("test/new/bit_error"), result.last("test/both/bit_error")], [0.0; 2]);
    }
}

#[test]
fn the_cut_is_midway_between_two_levels() {
    for (low, high, activation) in
        [(1.0, 2.0, "linear"), (-3.0, -2.0, "linear"), (0.0, 0.3, "sigmoid"), (0.0, 0.9, "tanh")]
    {
        let text = format!(
            "network.activation = '{activation}'\npatterns.p.pairs = \"a 1 0 | {low} {high}\\nb 0 1 | {high} {low}\"
             train = {{ lrate = 1, epochs = 200 }}\ntest.t.every = 200\nrecord.measures = ['bit_error']"
        );
        for result in on_every_engine(&text, &[]) {
            assert_eq!(result.get("test/t/bit_error"), [0.5, 0.0], "{activation} from {low} to {high}");
        }
    }
}

#[test]
fn the_covariance_rule_has_its_true_bit_error() {
    let text = "replicas = 40
        train = { rule = 'hebb', lrate = 0.0822368 }\ntest.t = {}\nrecord = { measures = ['bit_error'], train = false }
        [patterns.p]\nkind = 'random'\ninputs = 256\ncount = 64\ncenter = 'both'
        input_coding = 'binary'\ntarget_coding = 'binary'\ninput_density = 0.05\ntarget_density = 0.05";
    run(text, &[]).assert_means("test/t/bit_error", &[(0, 0.00148)], 0.00005);
}

#[test]
fn centring_the_targets_changes_no_units_meaning() {
    let changes = [
        "sweep.patterns.pairs.load=[10]",
        "sweep.patterns.pairs.inputs=[16]",
        "patterns.pairs.center=both",
        "train.epochs=0",
        "test.t.patterns=pairs",
        "record.measures=units_correct",
        "record.theory=false",
    ];
    let result = run("capacity-perceptron", &changes);
    assert_eq!([result.last("analysis/separable_mean"), result.last("test/t/units_correct_mean")], [0.0; 2]);
}

#[test]
fn each_unit_has_its_own_mean_added_back() {
    // The means of the targets are 0.8, 0.1 and 0.1, so an untrained net answers with the frequent class.
    let text = r#"
        network.bias = true
        train = { lrate = 0.2, epochs = 100 }
        test.t = { every = 100, detail = "pattern" }
        record.measures = ["bit_error", "accuracy"]
        [patterns.p]
        pairs = "a 1 0 0 | 1 0 0\nb 0 1 0 | 0 1 0\nc 0 0 1 | 0 0 1"
        frequency = { a = 8 }
        center = "both"
    "#;
    for replicas in ["replicas=1", "replicas=20"] {
        for result in on_every_engine(text, &[replicas]) {
            assert_eq!(result.at("test/t/pattern_accuracy", &[0]), [1.0, 0.0, 0.0, 1.0, 1.0, 1.0]);
            assert_close(&result.at("test/t/bit_error", &[0]), &[4.0 / 9.0, 0.0], 1e-6, "bit errors");
        }
    }
}

const CENTRED: &str = r#"
    network.bias = true
    patterns.train = { pairs = "a 1 0 0 | 1\nb 0 1 0 | 0\nc 0 0 1 | 0", center = "input" }
    patterns.seen.pairs = "a 1 0 0 | 1"
    train = { patterns = "train", lrate = 0.2, epochs = 200 }
    test.seen = { patterns = "seen", detail = "unit" }
"#;

#[test]
fn tests_are_centred_on_the_training_means() {
    for changes in [&[][..], &["patterns.seen.center=input"]] {
        assert_close(&run(CENTRED, changes).get("test/seen/activation"), &[1.0], 1e-4, "a learned pair");
    }
    let raw = run(CENTRED, &["patterns.seen.center=none"]);
    let expected = raw.get("network/weights")[0] + raw.last("network/bias");
    assert_close(&raw.get("test/seen/activation"), &[expected], 1e-6, "uncentred");
}

#[test]
fn the_means_are_weighted_by_frequency() {
    let text = r#"patterns.p = { pairs = "a 1 0 | 1\nb 0 1 | 0", frequency = { a = 9 }, center = "both" }
                  train = { rule = "hebb", lrate = 1 }"#;
    assert_close(&run(text, &[]).get("network/weights"), &[0.9, -0.9], 1e-6, "weights");
}

const ONE_OUTPUT: &str = r#"
    network = { activation = "threshold", bias = true }
    patterns.p.pairs = "p 1 0 | 1\nq 0 1 | 0\nr 1 1 | 1\ns 0 0 | 0"
    train = { lrate = 1, epochs = 10 }
    test.t = { every = 10, detail = "pattern" }
    record.measures = ["accuracy"]
"#;

#[test]
fn accuracy_allows_for_pairs_that_are_all_on_or_all_off() {
    for result in on_every_engine(ONE_OUTPUT, &[]) {
        assert_eq!(result.get("test/t/pattern_accuracy"), [0.0, 1.0, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0]);
        assert_eq!(result.get("test/t/accuracy"), [0.5, 1.0]);
    }
}

#[test]
fn accuracy_is_refused_for_graded_targets() {
    let graded =
        "patterns.p = { kind = 'random', inputs = 4, count = 3, target_coding = 'gaussian' }\ntrain = {}";
    assert_mentions(&refusal(graded, &["record.measures=accuracy"]), &["`accuracy`", "`p`", "two values"]);

    let mut net = Network::new(&[("inputs", 1.into()), ("outputs", 1.into())]).unwrap();
    let mut has_accuracy = |targets: [f64; 3]| {
        let [x, t] = [[1.0; 3], targets].map(|values| Array::new(&[3], values.into()).unwrap());
        net.test(x, t, &[], || true).unwrap().iter().any(|(measure, _)| *measure == Measure::Accuracy)
    };
    assert!(has_accuracy([0.0, 1.0, 1.0]) && !has_accuracy([0.0, 0.5, 1.0]));
}

#[test]
fn an_outcome_that_was_never_trained_is_never_answered_accurately() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, events: &str| {
        std::fs::write(folder.path().join(name), format!("cues\toutcomes\n{events}")).unwrap();
        folder.path().join(name).display().to_string()
    };
    let text = format!(
        "patterns = {{ train.events = '{}', new.events = '{}', unused.events = '{}' }}
         train = {{ patterns = 'train', lrate = 0.1 }}\ntest.t = {{ patterns = 'new', detail = 'pattern' }}\nrecord.measures = 'accuracy'",
        file("train.tab", "a\tx\nb\ty\n"), file("new.tab", "a\tx\na\tz\nb\t\n"), file("unused.tab", "c\tw\n")
    );
    for kernel in [KernelKind::Reference, KernelKind::Sparse] {
        let result = run_with(&text, &[], crate::support::on(kernel));
        assert_eq!(result.get("test/t/pattern_accuracy"), [1.0, 0.0, 1.0]);
        assert!(
            result.warnings.iter().all(|warning| warning.contains("patterns.new")),
            "{:?}",
            result.warnings
        );
    }
}

#[test]
fn a_single_net_keeps_the_cut_of_its_training() {
    let mut net = Network::new(&[("inputs", 1.into()), ("outputs", 1.into())]).unwrap();
    let array = |values: &[f64]| Array::new(&[values.len()], values.into()).unwrap();
    net.train(array(&[1.0, -1.0]), array(&[1.0, -1.0]), &[], || true).unwrap();
    let measures = net.test(array(&[0.4]), array(&[1.0]), &[], || true).unwrap();
    assert!(measures.contains(&(Measure::BitError, 0.0)), "{measures:?}");
}

const TWO_PHASES: &str = "replicas = 300\nnetwork.activation = 'threshold'
    patterns.p = { kind = 'random', inputs = 10, count = 4 }
    train = [{ rule = 'hebb' }, { epochs = 3 }]\ntest.t.every = 1\nrecord.measures = ['bit_error']";

#[test]
fn earlier_epochs_do_not_depend_on_later_phases() {
    let first_epoch = |changes: &[&str]| -> Vec<f64> {
        run(TWO_PHASES, changes).get("test/t/bit_error").chunks(5).map(|epochs| epochs[1]).collect()
    };
    for precision in ["precision=auto", "precision=f32"] {
        for later in ["train.2.lrate=0.05", "train.2.lrate=0.0731", "train.2.noise=0.3", "train.2.lrate=1e9"]
        {
            assert_close(&first_epoch(&[precision, later]), &first_epoch(&[]), 1e-6, later);
        }
    }
}

/// Scaling every rate, or every input, changes no sign. With whole numbers the arithmetic is exact.
#[test]
fn a_tie_is_a_tie_at_any_rates() {
    for activation in ["network.activation=threshold", "network.activation=sign"] {
        let exact =
            run(TWO_PHASES, &[activation, "train.1.lrate=1", "train.2.lrate=3"]).get("test/t/bit_error");
        for precision in ["precision=auto", "precision=f32"] {
            for rates in
                [["train.1.lrate=0.1", "train.2.lrate=0.3"], ["train.1.lrate=7e-4", "train.2.lrate=21e-4"]]
            {
                let changes = [activation, precision, rates[0], rates[1]];
                for options in all_engines().into_iter().chain(everywhere(KernelKind::PatternSpace)) {
                    let errors = run_with(TWO_PHASES, &changes, options).get("test/t/bit_error");
                    assert_close(&errors, &exact, 1e-6, &format!("{changes:?} {options:?}"));
                }
            }
        }
    }
}

#[test]
fn two_hebbian_phases_agree_with_their_theory() {
    let text = "replicas = 100000\npatterns.p = { kind = 'random', inputs = 6, count = 3 }
        train = [{ rule = 'hebb', epochs = 3 }, { rule = 'hebb', lrate = 0.3, epochs = 3 }]
        test.t = {}\nrecord = { measures = ['bit_error'], theory = true, weights = 'none', replicas = 0 }";
    for precision in ["precision=auto", "precision=f32"] {
        let result = run(text, &[precision]);
        let theory = result.get("test/t/bit_error_theory");
        result.assert_means("test/t/bit_error", &[(0, theory[0]), (1, theory[1])], 0.0);
    }
}

#[test]
fn an_output_that_is_zero_but_for_rounding_is_off_and_has_no_direction() {
    let text = r#"
        patterns.train.pairs = "a 0.1 0.2 0.3 | 1 -1\nb 0.7 0.1 0.8 | -1 1"
        patterns.new.pairs = "c 1 1 -1 | -1 -1\nd -1 -1 1 | -1 -1\ne 0.3 0.3 -0.3 | 1 -1"
        train = { patterns = "train", lrate = 0.3, epochs = 40 }
        test.t = { patterns = "new", every = 1, detail = "pattern" }
        record.measures = ["bit_error", "vcor", "accuracy"]
    "#;
    for changes in
        [["precision=f32", "replicas=1"], ["precision=f32", "replicas=9"], ["precision=f64", "replicas=9"]]
    {
        for result in on_every_engine(text, &changes) {
            assert_eq!(result.at("test/t/pattern_bit_error", &[0]), [0.0, 0.0, 0.5].repeat(41));
            assert_eq!(result.at("test/t/pattern_accuracy", &[0]), [1.0, 1.0, 0.0].repeat(41));
            assert_eq!(result.at("test/t/vcor", &[0]), [0.0; 41]);
        }
    }
}

#[test]
fn curved_units_are_ranked_and_cut_by_their_net_inputs() {
    let text = "replicas = 9\nnetwork.activation = 'linear'\ntrain = { rule = 'hebb', lrate = 1 }\ntest.t = {}
        patterns.p = { kind = 'random', inputs = 64, outputs = 11, count = 5, input_coding = 'binary', target_density = 0.2, target_coding = 'bipolar' }
        record.measures = ['accuracy', 'bit_error']";
    let linear = run(text, &[]);
    for activation in ["network.activation=sigmoid", "network.activation=tanh"] {
        for lrate in ["train.lrate=30", "train.lrate=1e-8"] {
            for result in on_every_engine(text, &[activation, lrate]) {
                for path in ["test/t/accuracy", "test/t/bit_error", "train/accuracy"] {
                    assert_close(
                        &result.get(path),
                        &linear.get(path),
                        1e-6,
                        &format!("{activation} {lrate} {path}"),
                    );
                }
            }
        }
    }
}

#[test]
fn a_test_is_centred_as_the_phase_that_it_follows() {
    let text = r#"
        patterns.first = { pairs = "a 1 0 0 | 1\nb 0 1 0 | 0\nc 0 0 1 | 0", frequency = { a = 2 }, center = "both" }
        patterns.second = { pairs = "a 1 0 0 | 1\nb 0 1 0 | 1\nc 0 0 1 | 0", center = "both" }
        patterns.copy.pairs = "a 1 0 0 | 1\nb 0 1 0 | 1\nc 0 0 1 | 0"
        train = [{ patterns = "first", epochs = 2 }, { patterns = "second", lrate = 0.5, epochs = 100 }]
        test = { own = { patterns = "second", every = 1 }, copy = { patterns = "copy", every = 1 } }
        record = { measures = ["tss", "bit_error"], theory = true }
    "#;
    for replicas in ["replicas=1", "replicas=20"] {
        for result in on_every_engine(text, &[replicas]) {
            assert_eq!(result.get("test/copy/tss"), result.get("test/own/tss"));
            assert!(result.last("test/copy/tss") < 1e-9 && result.last("test/copy/bit_error") == 0.0);
            assert_close(
                &result.get("test/copy/tss_mean"),
                &result.get("test/copy/tss_theory"),
                1e-5,
                "theory",
            );
        }
    }
}

#[test]
fn weights_from_single_precision_keep_their_ties_in_double() {
    let mut net =
        Network::new(&[("inputs", 3.into()), ("outputs", 1.into()), ("activation", "threshold".into())])
            .unwrap();
    let weights = [-0.1f32, -0.2, 0.3].map(f64::from);
    net.set_weights(Some(Array::new(&[1, 3], weights.into()).unwrap()), None).unwrap();
    assert_eq!(net.predict(Array::new(&[1, 3], vec![1.0; 3]).unwrap(), &[], || true).unwrap(), [0.0]);
}
