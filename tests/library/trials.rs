//! Outputs by trial, replicas' own pairs, named conditions and fractional frequencies, in every kernel.
//! `tests/python/test_trials.py` compares them with NumPy.

use associator::{Experiment, KernelKind, Options, Plan};

use crate::learning::Dice;
use crate::support::{
    assert_close, assert_kernels_agree, assert_mentions, assert_same_bits, experiment, refusal, run,
};

/// Interleaved trials of participants `p0`, `p1` and so on, who have these `lengths`. `set` has further keys of their set.
fn study(lengths: &[usize], as_events: bool, set: &str) -> String {
    let mut dice = Dice::new(3);
    let mut text = if as_events { "who,kind,cues,outcomes\n" } else { "who,kind,a,b,c,|,x,y\n" }.to_owned();
    for trial in 0..lengths.iter().copied().max().unwrap() {
        for (participant, _) in lengths.iter().enumerate().filter(|&(_, &length)| trial < length) {
            let pair = match as_events {
                true => [dice.pick(&["a", "a_b", "b_c", "c"]), dice.pick(&["x", "y", "x_y", ""])].join(","),
                false => {
                    [dice.pick(&["1,0,0.5", "0,1,1", "-1,0.3,0"]), dice.pick(&["1,0", "0,1"])].join(",|,")
                }
            };
            text += &format!("p{participant},{},{pair}\n", dice.pick(&["old", "new"]));
        }
    }
    let source = if as_events { "events" } else { "pairs" };
    format!(
        "patterns.data = {{ {source} = {text:?}, labels = ['who', 'kind'], {set} }}
         train = [{{ lrate = 0.1 }}, {{ lrate = 0.05, epochs = 2, decay = 0.01 }}]
         test.end = {{ detail = 'unit' }}
         record.trials = true"
    )
}

const BY_WHO: &str = "replica_column = 'who'";

#[test]
fn outputs_by_trial_agree_with_the_reference() {
    let source = "replicas = 3
        patterns.set = { kind = 'random', inputs = 9, outputs = 21, count = 7 }
        train = [{ epochs = 3, lrate = 0.03, order = 'permuted' }, { epochs = 0 }, { epochs = 2, lrate = 0.02 }]
        record.trials = true";
    let settings: [&[&str]; 9] = [
        &["replicas=1"],
        &["replicas=19", "record.train=false", "train.rule=hebb"],
        &["patterns.set.count=700", "patterns.set.outputs=1", "train.noise=0.1"],
        &[
            "patterns.set.input_active=2",
            "patterns.set.target_active=3",
            "train.rule=hebb",
            "record.train=false",
        ],
        &["network.activation=stochastic", "network.bias=true"],
        &["network.activation=threshold", "train.epochs=40", "train.ecrit=0.5"],
        &["record.every_events=3", "train.decay=0.05"],
        &["train.order=sampled", "train.1.trials=30", "train.3.trials=2"],
        &["patterns.set.fresh=true", "network.weight_range=0.1"],
    ];
    for changes in settings {
        assert!(assert_kernels_agree(source, changes).len() >= 2, "{changes:?}");
    }
}

#[test]
fn trials_add_up_to_the_training_curve_and_end_where_a_replica_stops() {
    let source = "replicas = 20\nprecision = 'f64'
        patterns.set.pairs = \"a 1 1 0 | 1\\nb 0 1 1 | 0\\nc 1 0 1 | 1\"
        train = [{ epochs = 60, lrate = 0.3, order = 'permuted', ecrit = 0.001 }, { lrate = 0.1 }]";
    let (plain, recorded) = (run(source, &[]), run(source, &["record.trials=true"]));
    assert_same_bits(&recorded.get("network/weights"), &plain.get("network/weights"), "weights");
    assert_eq!(recorded.labels("trials/pattern", "trial")[0], "1");
    for replica in 0..20 {
        let [outputs, patterns, tss, epochs] =
            ["trials/activation", "trials/pattern", "train/tss", "outcome/epochs_run"]
                .map(|path| recorded.at(path, &[replica]));
        let errors = Vec::from_iter(
            outputs.iter().zip(&patterns).map(|(output, &pair)| (f64::from(pair != 1.0) - output).powi(2)),
        );
        let (sums, epochs) =
            (Vec::from_iter(errors.chunks(3).map(|epoch| epoch.iter().sum::<f64>())), epochs[0] as usize);
        assert!(epochs < 60);
        assert_close(&sums[..epochs], &tss[..epochs], 1e-12, "tss");
        assert_close(&sums[60..], &tss[60..], 1e-12, "the second phase");
        assert!(
            outputs[3 * epochs..180].iter().chain(&patterns[3 * epochs..180]).all(|value| value.is_nan())
        );
    }
}

#[test]
fn each_replica_gives_what_its_own_rows_give_alone() {
    for (lengths, as_events) in
        [(&[6; 19][..], false), (&[5, 9, 2], false), (&[8; 4], true), (&[12, 30, 9], true)]
    {
        let settings: [&[&str]; 4] = [
            &[],
            &["test.end.by=kind"],
            &["train.1.order=permuted", "train.noise=0.1"],
            &["sweep.train.1.lrate=[0.1,0.2,0.3]"],
        ];
        for changes in settings {
            assert_kernels_agree(&study(lengths, as_events, BY_WHO), changes);
        }
        let together = run(&study(lengths, as_events, BY_WHO), &["precision=f64"]);
        for (replica, &length) in (0..).zip(lengths) {
            let alone =
                run(&study(lengths, as_events, &format!("where.who = 'p{replica}'")), &["precision=f64"]);
            let patterns = together.at("trials/pattern", &[replica]);
            assert_close(&patterns[..3 * length], &alone.get("trials/pattern"), 0.0, "patterns");
            assert!(patterns[3 * length..].iter().all(|pattern| pattern.is_nan()));
            for path in ["train/tss", "test/end/tss"] {
                assert_close(&together.at(path, &[replica]), &alone.get(path), 1e-12, path);
            }
        }
    }
}

#[test]
fn own_pairs_serve_end_states_analyses_and_drawn_trials() {
    let source =
        study(&[7, 2, 11], false, BY_WHO).replace("train = [", "train = [{ rule = 'least_squares' }, ");
    let changes = [
        "record.trials=false",
        "analysis.compute=[rank,least_squares_tss]",
        "train.3.order=sampled",
        "train.3.trials=5",
    ];
    assert_kernels_agree(&source, &changes);
    let result = run(&source, &changes);
    let first = Vec::from_iter((0..3).map(|replica| result.at("train/tss", &[replica])[0]));
    assert_close(&first, &result.get("analysis/least_squares_tss"), 1e-4, "the least tss");
    assert!(result.get("analysis/rank")[1] <= 2.0);
}

#[test]
fn equally_long_replicas_share_the_lanes_of_a_batch() {
    let plan =
        Plan::new(experiment(&study(&[40; 20], false, BY_WHO), &[]).unwrap(), Options::default()).unwrap();
    assert_eq!((plan.overview().replicas, plan.overview().kernels), (20, vec![KernelKind::ReplicaLanes]));
}

#[test]
fn replicas_that_cannot_be_matched_are_refused() {
    let source = study(&[4, 6], false, BY_WHO);
    let cases: [(&[&str], &[&str]); 5] = [
        (&["replicas=1"], &["replicas", "2 replicas"]),
        (&["patterns.data.center=input"], &["patterns.data", "`center`"]),
        (&["patterns.data.replica_column=whom"], &["replica_column", "whom"]),
        (&["record.every_events=2"], &["every_events", "record.trials"]),
        (&["sweep.patterns.data.where.who=[p0,p1]"], &["another condition", "p0"]),
    ];
    for (changes, parts) in cases {
        assert_mentions(&refusal(&source, changes), parts);
    }
}

#[test]
fn named_conditions_come_first_and_cross_the_sweep() {
    let base = "replicas = 3\nprecision = 'f64'
        patterns.set = { kind = 'random', inputs = 5, count = 4 }
        train = [{ epochs = 2 }, { epochs = 3 }]
        sweep.'train.noise' = [0, 0.5]\n";
    let source = format!(
        "{base}[conditions.slow]\n'train.1.lrate' = 0.01\ntrain.2.salience.0 = 0.5\n[conditions.plain]"
    );
    let named = run(&source, &["conditions.biased.network.bias=true"]);
    assert_eq!(named.labels("train/tss", "condition"), ["slow", "plain", "biased"]);
    let changes: [&[&str]; 3] =
        [&["train.1.lrate=0.01", "train.2.salience.0=0.5"], &[], &["network.bias=true"]];
    for (condition, changes) in (0..).zip(changes) {
        assert_same_bits(&named.at("train/tss", &[condition]), &run(base, changes).get("train/tss"), "tss");
    }
    let written = experiment(&source, &[]).unwrap().to_toml();
    assert_eq!(Experiment::from_toml(&written, "").unwrap().to_toml(), written);
    assert!(written.contains("[conditions.plain]"), "{written}");

    assert_mentions(&refusal(&source, &["conditions.slow.train.1.noise=0.1"]), &["conditions.slow", "sweep"]);
    assert_mentions(&refusal(&source, &["conditions.slow.seed=1"]), &["conditions.slow", "`seed` cannot"]);
    assert_mentions(&refusal(&source, &["conditions.slow.train.lrat=1"]), &["conditions.slow", "lrate"]);
    assert_mentions(&refusal(&source, &["conditions.slow.train.patterns=no"]), &["slow", "`no`"]);
}

#[test]
fn drawn_trials_follow_the_frequencies() {
    let source = "replicas = 40
        patterns.set = { pairs = \"a 1 0 | 1\\nb 0 1 | 0\\nc 1 1 | 1\\nd 0 0 | 0\", frequency = { a = 0.1, b = 0, c = 0.65, d = 0.25 } }
        train = { order = 'sampled', trials = 500, epochs = 2, lrate = 0.1 }
        test.all.detail = 'pattern'
        record.trials = true";
    assert_kernels_agree(source, &[]);
    let shown = run(source, &[]).get("trials/pattern");
    assert_eq!(shown.len(), 40_000);
    for (pair, expected) in [0.1f64, 0.0, 0.65, 0.25].into_iter().enumerate() {
        let share = shown.iter().filter(|&&own| own == pair as f64).count() as f64 / 4e4;
        assert!(
            (share - expected).abs() <= 4.0 * (expected * (1.0 - expected) / 4e4).sqrt(),
            "pair {pair}: {share}"
        );
    }
    assert_mentions(&refusal(source, &["train.order=permuted"]), &["train.1.trials", "sampled"]);
    assert_mentions(&refusal(&source.replace("trials = 500, ", ""), &[]), &["`a`", "0.1", "`trials`"]);
}

#[test]
fn the_end_state_takes_fractional_frequencies() {
    let source = "patterns.set.events = \"tone_light\\tfood\\t0.375\\ntone_light\\t\\t0.125\\nlight\\tfood\\t0.125\\nlight\\t\\t0.375\"
        train.rule = 'least_squares'";
    assert_close(&run(source, &[]).get("network/weights"), &[0.5, 0.25], 1e-6, "weights");
}

#[test]
fn conditioning_shows_its_five_effects() {
    let result = run("conditioning", &["train.epochs=200", "replicas=1000"]);
    let groups = ["control", "blocking", "overshadowing", "inhibition", "overexpectation", "partial"];
    assert_eq!(result.labels("traces/weight", "condition"), groups);
    let ends = [
        [0.5, 0.5],
        [0.0, 1.0],
        [0.2, 0.8],
        [-1.0, 1.0],
        [0.5, 0.5],
        [0.25 * 0.1 / (0.25 * 0.1 + 0.75 * 0.05), 0.0],
    ];
    for (condition, expected) in (0..).zip(ends) {
        let [means, sds] =
            ["mean", "sd"].map(|name| result.at(&format!("traces/weight_{name}"), &[condition, 400]));
        assert_close(&means, &expected, 1e-4 + 4.0 * sds[0] / 1000f64.sqrt(), groups[condition as usize]);
    }
    assert_close(&result.at("traces/weight_mean", &[4, 200]), &[1.0, 1.0], 1e-4, "before overexpectation");
}

#[test]
fn the_narrower_key_of_a_condition_wins_and_an_override_wins_over_both() {
    let base = "patterns.set.pairs = 'a 1 | 1'\ntrain = [{}, {}]\n";
    let source = format!("{base}[conditions.own]\n'train.1.lrate' = 0.25\n'train.lrate' = 0.5");
    assert_eq!(run(&source, &[]).get("network/weights"), [0.625]);
    assert_eq!(run(&source, &["train.lrate=0.5"]).get("network/weights"), [0.75]);
    assert_mentions(&refusal(&source, &["train.2.lrate=0.1"]), &["`own`", "train.lrate"]);
}

#[test]
fn a_solved_rule_has_no_trials_to_record() {
    let source = "patterns.set.pairs = 'a 1 | 1'\ntrain.rule = 'least_squares'\nrecord.trials = true";
    assert_mentions(&refusal(source, &[]), &["least_squares", "by trial"]);
}
