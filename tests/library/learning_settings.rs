//! What each setting of learning means, on cases that can be worked out by hand or have a known answer.

use associator::toml::{Table, Value};
use associator::{Array, Network, Session, Stride};

use crate::learning::{Dice, Study};
use crate::support::{
    REFERENCE, all_engines, assert_close, assert_mentions, assert_same_bits, experiment, refusal, run,
    run_with,
};

const ONE_PAIR: &str = "patterns.set.pairs = 'a 2 -1 | 1 0'\nnetwork.bias = true\ntrain = { lrate = 0.1, epochs = 2 }\nprecision = 'f64'";

#[track_caller]
fn assert_learns(changes: &[&str], weights: [f64; 4], biases: [f64; 2]) {
    for options in all_engines() {
        let result = run_with(ONE_PAIR, changes, options);
        assert_close(&result.get("network/weights"), &weights, 1e-12, &format!("{changes:?} on {options:?}"));
        assert_close(&result.get("network/bias"), &biases, 1e-12, &format!("{changes:?} on {options:?}"));
    }
}

#[test]
fn two_trials_give_the_weights_worked_out_by_hand() {
    // The first unit's steps are 0.1 and then 0.1 * (1 - 0.6).
    assert_learns(&[], [0.28, -0.14, 0.0, 0.0], [0.14, 0.0]);
    assert_learns(&["train.decay=0.5"], [0.18, -0.09, 0.0, 0.0], [0.09, 0.0]);
    assert_learns(&["train.decay=1"], [0.08, -0.04, 0.0, 0.0], [0.04, 0.0]);
    assert_learns(&["train.lrate_halved_after=1"], [0.24, -0.12, 0.0, 0.0], [0.12, 0.0]);
    assert_learns(
        &["train.normalize=true", "train.lrate=1"],
        [1.0 / 3.0, -1.0 / 6.0, 0.0, 0.0],
        [1.0 / 6.0, 0.0],
    );
    assert_learns(&["train.salience.0=0.5"], [0.16, -0.16, 0.0, 0.0], [0.16, 0.0]);
    assert_learns(&["network.weight_range=[0, 0.05]"], [0.05, 0.0, 0.0, 0.0], [0.18, 0.0]);
    assert_learns(&["network.self_connections=false"], [0.0, -0.18, 0.0, 0.0], [0.18, 0.0]);
    assert_learns(&["network.threshold=1", "train.epochs=1"], [0.4, -0.2, 0.2, -0.1], [0.2, 0.1]);
    assert_learns(&["train.margin=1", "train.epochs=1"], [0.4, -0.2, -0.2, 0.1], [0.2, -0.1]);
    assert_learns(
        &["train.margin=1", "train.epochs=1", "train.absent_lrate=0.3"],
        [0.4, -0.2, -0.6, 0.3],
        [0.2, -0.3],
    );
}

#[test]
fn an_input_of_zeros_teaches_a_normalised_rule_nothing() {
    let text = "patterns.set.pairs = '''\na 0 0 | 1\nb 2 0 | 1'''\ntrain = { lrate = 1, normalize = true, epochs = 3 }";
    for options in all_engines() {
        assert_eq!(run_with(text, &[], options).get("network/weights"), [0.5, 0.0]);
    }
}

#[test]
fn a_perceptron_trains_until_it_has_its_margin() {
    let text = "replicas = 20\nnetwork.activation = 'sign'\npatterns.set = { kind = 'random', inputs = 40, outputs = 3, count = 20 }
        train = { lrate = 0.01, margin = 1.5, epochs = 500, ecrit = 0.5 }\ntest.nets = { activation = 'linear', detail = 'unit' }
        test.plain = {}\nrecord.measures = ['tss']";
    let result = run(text, &[]);
    assert_eq!(result.get("outcome/reached_ecrit_mean"), [1.0]);
    assert_eq!(result.last("test/plain/tss_mean"), 0.0);
    let nets = result.get("test/nets/activation");
    assert!(nets.iter().all(|net| net.abs() >= 1.5 - 1e-6) && nets.iter().any(|net| net.abs() < 1.7));
}

#[test]
fn a_net_input_that_equals_the_threshold_is_off_at_any_rate() {
    for (lrate, threshold) in [(0.1, 0.3), (0.3, 0.9), (0.7, 2.1)] {
        let text = format!(
            "patterns.set.pairs = 'a 1 1 1 | 1'\nnetwork = {{ activation = 'threshold', threshold = {threshold} }}
             train = {{ rule = 'hebb', lrate = {lrate}, epochs = 2 }}\ntest.it = {{ every = 1, detail = 'unit' }}"
        );
        for (options, precision) in
            all_engines().into_iter().zip(["precision=f32", "precision=f64"].into_iter().cycle())
        {
            assert_eq!(
                run_with(&text, &[precision], options).get("test/it/activation"),
                [0.0, 0.0, 1.0],
                "{lrate} on {options:?}"
            );
        }
    }
}

#[test]
fn removed_connections_stay_zero_and_the_others_relearn() {
    let text = "replicas = 50\nnetwork.bias = true\npatterns.set = { kind = 'random', inputs = 64, outputs = 8, count = 4, input_coding = 'gaussian' }
        train = [{ lrate = 0.005, epochs = 40 }, { epochs = 0, lesion_weights = 0.25, lesion_inputs = 0.2 }, { lrate = 0.005, epochs = 80 }, { lrate = 0.005, weight_noise = 0.1, decay = 0.01 }]
        test.it = { every = 1 }\nrecord = { weights = 'phase', measures = ['tss'] }";
    for options in all_engines() {
        let result = run_with(text, &[], options);
        let mut removed = 0;
        for replica in 0..50 {
            let [harmed, last] = [0, 2].map(|row| result.at("network/weights", &[replica, row]));
            assert!(harmed.iter().zip(&last).all(|(&harmed, &last)| (harmed == 0.0) == (last == 0.0)));
            removed += last.iter().filter(|&&weight| weight == 0.0).count();
        }
        assert!((removed as f64 / (50.0 * 512.0) - 0.4).abs() < 0.03, "{removed} on {options:?}");
        assert!(result.get("network/bias").iter().all(|&bias| bias != 0.0));
        // A phase without epochs shows its damage in the epoch at which it ends.
        let tss = result.get("test/it/tss_mean");
        assert!(tss[39] < 0.01 && tss[40] > 3.0 && tss[120] < 0.01, "{:?}", [tss[39], tss[40], tss[120]]);
    }
}

#[test]
fn cues_that_always_come_together_share_the_outcome_by_salience() {
    let text = "patterns.set.events = \"light_tone\\tfood\\n\"\ntrain = { lrate = 0.2, epochs = 200 }\nsweep.train.salience.light = [0.25, 1, 3]";
    assert_close(&run(text, &[]).get("network/weights"), &[0.2, 0.8, 0.5, 0.5, 0.75, 0.25], 1e-6, "weights");
}

#[test]
fn partial_reinforcement_of_a_table_follows_the_two_rates() {
    let text = "replicas = 2000\npatterns.set = { pairs = '''\nfed 1 | 1\nunfed 1 | 0''', frequency = { unfed = 3 } }
        train = { lrate = 0.02, absent_lrate = 0.01, order = 'sampled', epochs = 300 }\nrecord.train = false";
    run(text, &[]).assert_means("network/weights", &[(0, 0.25 * 0.02 / (0.25 * 0.02 + 0.75 * 0.01))], 0.0);
}

#[test]
fn the_stability_warning_allows_for_the_settings() {
    let warns = |changes: &[&str]| {
        run(ONE_PAIR, changes).warnings.iter().any(|warning| warning.contains("stable bound"))
    };
    // Here `x . x` is 6.
    for (stable, unstable) in [
        (&["train.lrate=0.33"][..], &["train.lrate=0.34"][..]),
        (&["train.lrate=1.99", "train.normalize=true"], &["train.lrate=2", "train.normalize=true"]),
        (&["train.lrate=0.24", "train.decay=0.5"], &["train.lrate=0.26", "train.decay=0.5"]),
        (&["train.lrate=0.66", "train.salience.0=0.25"], &["train.lrate=0.21", "train.salience.0=2"]),
        (
            &["train.lrate=0.5", "train.lrate_halved_after=2", "train.epochs=50"],
            &["train.lrate=0.5", "train.lrate_halved_after=200", "train.epochs=50"],
        ),
    ] {
        assert!(!warns(stable) && warns(unstable), "{stable:?} and {unstable:?}");
    }
}

#[test]
fn settings_without_a_meaning_are_refused_by_name() {
    let events = "patterns.set.events = \"light\\tfood\\n\"\ntrain.lrate = 0.1";
    let wide = "patterns.set.pairs = 'a 1 1 | 1'\ntrain.epochs = 1";
    for (text, change, parts) in [
        (ONE_PAIR, "train.decay=1.5", &["train.decay", "from 0 to 1"][..]),
        (ONE_PAIR, "network.weight_range=[1, 0]", &["network.weight_range", "low below high"]),
        (ONE_PAIR, "network.weight_range=[0, nan]", &["network.weight_range"]),
        (ONE_PAIR, "train.salience.2=0.5", &["train.1.salience", "numbered from 0"]),
        (ONE_PAIR, "train.salience.0=-1", &["train.salience", "0 or more"]),
        (ONE_PAIR, "train.lrate_halved_after=0", &["train.lrate_halved_after"]),
        (events, "train.salience.ligth=0.5", &["train.1.salience", "did you mean `light`"]),
        (events, "network.self_connections=false", &["network.self_connections", "events"]),
        (wide, "network.self_connections=false", &["network.self_connections", "2 and 1"]),
    ] {
        assert_mentions(&refusal(text, &[change]), parts);
    }
    assert_mentions(
        &refusal(ONE_PAIR, &["network.weight_range=1", "analysis.compute=separable"]),
        &["separable", "weight_range"],
    );
}

#[test]
fn the_viewer_gives_replica_0_under_any_settings() {
    let mut dice = Dice::new(5);
    for _ in 0..60 {
        let study = Study::random(&mut dice, 3);
        let changes = ["replicas=1", "train.3.epochs=2", "record.weights=final"];
        let mut session = Session::new(experiment(&study.text, &study.changes(&changes)).unwrap()).unwrap();
        while !(session.cycle() == Stride::Phase && session.phase_number().0 == 3) {}
        let (inputs, outputs) = (session.network().inputs, session.network().outputs);
        let weights = Vec::from_iter(
            (0..inputs * outputs).map(|place| session.weight(place / inputs, place % inputs) + 0.0),
        );
        assert_same_bits(
            &weights,
            &study.run(&changes, REFERENCE).get("network/weights"),
            &study.to_string(),
        );
    }
}

fn settings(table: &Table) -> Vec<(&str, Value)> {
    table.iter().map(|(key, value)| (key.as_str(), value.clone())).collect()
}

#[test]
fn a_network_learns_as_a_run_does_and_keeps_its_lesions_when_it_is_copied() {
    let table = |text: &str| text.parse::<Table>().unwrap();
    let network = "bias = true\nthreshold = 0.1\nweight_range = [-0.2, inf]\nself_connections = false";
    let phases = [
        "decay = 0.02\nlrate = 0.1\nepochs = 4\nmargin = 0.2",
        "lesion_weights = 0.4\nlrate = 0.1",
        "normalize = true\nsalience = { 1 = 0.3 }\nepochs = 3",
    ];
    let text = format!(
        "precision = 'f64'\npatterns.set.pairs = '''\na 1 -1 1 | 1 0 1\nb 1 1 -2 | 0 1 1'''\n[network]\n{network}\n[[train]]\n{}",
        phases.join("\n[[train]]\n")
    );
    let new = || Network::new(&settings(&table(&format!("inputs = 3\noutputs = 3\n{network}")))).unwrap();
    let mut net = new();
    for phase in phases {
        let (history, weights) = net.state().unwrap();
        net = new();
        net.restore(history, weights).unwrap();
        let inputs = Array::new(&[2, 3], vec![1.0, -1.0, 1.0, 1.0, 1.0, -2.0]).unwrap();
        let targets = Array::new(&[2, 3], vec![1.0, 0.0, 1.0, 0.0, 1.0, 1.0]).unwrap();
        net.train(inputs, targets, &settings(&table(phase)), || true).unwrap();
    }
    let (weights, biases) = net.weights().unwrap();
    let expected = run(&text, &[]);
    assert!(weights.iter().filter(|&&weight| weight == 0.0).count() > 3);
    assert_close(&weights, &expected.get("network/weights"), 1e-12, "weights");
    assert_close(&biases, &expected.get("network/bias"), 1e-12, "biases");
}
