//! A replica is a function of the experiment, the seed and its number, and of nothing else.

use associator::{KernelKind, Options};
use proptest::prelude::*;
use proptest::sample::select;

use crate::kernels::{differences, experiment, seeded};
use crate::large_nets::in_pattern_space;
use crate::support::{
    REFERENCE, Run, all_engines, assert_close, assert_same_bits, everywhere, on, run, run_with,
};

/// `part` has the leading values of `whole` in every single result that `compared` names.
#[track_caller]
fn assert_contained(part: &Run, whole: &Run, compared: impl Fn(&str) -> bool) {
    let paths: Vec<String> = part.singles().into_iter().filter(|path| compared(path)).collect();
    assert!(!paths.is_empty());
    for path in paths {
        let values = part.get(&path);
        assert_same_bits(&values, &whole.get(&path)[..values.len()], &path);
    }
}

fn on_any_kernel() -> impl Strategy<Value = (String, KernelKind)> {
    prop_oneof![
        (experiment(), Just(KernelKind::ReplicaLanes)),
        (experiment(), Just(KernelKind::Blocked)),
        (in_pattern_space(), Just(KernelKind::PatternSpace)),
    ]
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn the_number_of_replicas_changes_no_bit((text, kernel) in on_any_kernel()) {
        let run = |text: &str, changes: &[&str]| run_with(text, changes, on(kernel));
        assert_contained(&run(&text, &[]), &run(&text, &["replicas=41"]), |_| true);
    }

    #[test]
    fn a_lone_replica_has_the_bits_that_it_has_in_a_batch(text in experiment(), precision in select(&["precision=f32", "precision=f64"][..])) {
        for options in everywhere(KernelKind::ReplicaLanes) {
            let run = |replicas| run_with(&text, &[replicas, precision], options);
            assert_contained(&run("replicas=1"), &run("replicas=4"), |_| true);
        }
    }

    #[test]
    fn tests_change_no_bit_of_training_or_of_each_other((text, kernel) in on_any_kernel()) {
        let run = |text: &str, changes: &[&str]| run_with(text, changes, on(kernel));
        let (both, cut) = (run(&text, &[]), |marker| text.split(marker).next().unwrap());
        assert_contained(&run(cut("[test.first]"), &[]), &both, |_| true);
        assert_contained(&run(cut("[test.second]"), &[]), &both, |_| true);
    }

    #[test]
    fn what_is_recorded_changes_no_bit((text, kernel) in on_any_kernel()) {
        let run = |text: &str, changes: &[&str]| run_with(text, changes, on(kernel));
        let full = run(&text, &["record.every=1", "record.weights=final", "test.first.every=1"]);
        let bare = run(&text, &["record.train=false", "record.weights=final", "record.measures=[]"]);
        assert_contained(&bare, &full, |path| !path.starts_with("test"));

        let thin = run(&text, &["record.every=3", "record.weights=1", "record.measures=tss", "test.first.every=4", "test.first.detail=set"]);
        for path in ["train/tss", "test/first/tss"].into_iter().filter(|path| full.has(path)) {
            let (epochs, kept) = (full.labels(path, "epoch"), thin.labels(path, "epoch"));
            let expected: Vec<f64> = full.get(path).into_iter().zip(epochs.iter().cycle()).filter(|(_, epoch)| kept.contains(epoch)).map(|(value, _)| value).collect();
            assert_same_bits(&thin.get(path), &expected, path);
        }
    }
}

/// Among many, slow replicas are dropped from their batch and run again together.
#[test]
fn replicas_that_stop_far_apart_are_as_if_each_ran_alone() {
    let text = "replicas = 2100\nprecision = 'f64'\nnetwork = { activation = 'threshold', init = 0.3 }
        patterns.set = { kind = 'random', inputs = 6, outputs = 1, count = 7 }
        train = [{ lrate = 0.125, epochs = 90, ecrit = 0.5, order = 'permuted' }, { epochs = 40, ecrit = 0.5, input_noise = 0.3 }]
        test.noisy = { every = 25, noise = 0.2, detail = 'unit' }
        record = { measures = ['tss', 'bit_error', 'weight_distance'], weights = 'phase', replicas = 2001 }";
    let expected = run_with(text, &[], REFERENCE);
    let epochs = expected.get("outcome/epochs_run");
    assert!(
        epochs.contains(&90.0) && epochs.iter().step_by(2).filter(|&&epochs| epochs < 20.0).count() > 1000
    );
    for options in everywhere(KernelKind::ReplicaLanes) {
        let many = run_with(text, &[], options);
        let found = differences(&many, &expected, 1e-9, |_| true);
        assert!(found.is_empty(), "{options:?}: {found:?}");
        assert_contained(&run_with(text, &["replicas=4", "record.replicas=4"], options), &many, |_| true);
    }
}

#[test]
fn replicas_that_are_slow_in_one_phase_after_another_all_finish() {
    let set = "{ kind = 'random', inputs = 8, outputs = 1, count = 8 }";
    let phase = |name, epochs| format!("{{ patterns = '{name}', epochs = {epochs}, ecrit = 0.01 }}");
    let text = format!(
        "replicas = 2050\nrecord.every = 'log'\npatterns = {{ a = {set}, b = {set}, c = {set} }}\ntrain = [{}, {}, {}]",
        phase("a", 1000),
        phase("b", 300),
        phase("c", 100)
    );
    let run = |changes: &[&str]| run_with(&text, changes, on(KernelKind::ReplicaLanes));
    assert_contained(&run(&["replicas=40"]), &run(&[]), |_| true);
    assert_contained(&run(&["replicas=40", "train.3.noise=0.5"]), &run(&["train.3.noise=0.5"]), |_| true);
}

#[test]
fn a_replica_that_diverges_leaves_the_next_unharmed() {
    for (inputs, outputs) in [(1000, 8), (37, 3), (70, 70)] {
        let text = format!(
            "replicas = 17\npatterns.set = {{ kind = 'random', inputs = {inputs}, outputs = {outputs}, count = 40 }}
             train = [{{ lrate = '0.1/n', epochs = 2 }}, {{ lrate = 1e20 }}]"
        );
        for options in all_engines() {
            let result = run_with(&text, &[], Options { threads: 1.try_into().ok(), ..options });
            assert_eq!(result.get("outcome/diverged_mean"), [0.0, 1.0], "{inputs} x {outputs}, {options:?}");
        }
    }
}

#[test]
fn the_thread_count_changes_no_bit_not_even_of_a_summary() {
    let on = |threads: usize| {
        run_with(
            "rule-of-78",
            &["replicas=3001"],
            Options { threads: threads.try_into().ok(), ..Options::default() },
        )
    };
    let one = on(1);
    for many in [on(2), on(7)] {
        for path in one.file.paths().unwrap().iter().filter(|path| one.has(path)) {
            assert_same_bits(&many.get(path), &one.get(path), path);
        }
    }
}

#[test]
fn summaries_cover_every_replica_whichever_are_kept() {
    for options in all_engines() {
        let with = |kept| run_with("central-tendency", &["replicas=1237", "train.epochs=7", kept], options);
        let all = with("record.replicas=all");
        let (some, none) = (with("record.replicas=21"), with("record.replicas=0"));
        assert_contained(&some, &all, |_| true);
        assert_eq!((some.labels("train/tss", "replica").len(), none.singles().len()), (21, 0));

        for path in all.singles() {
            let values = all.get(&path);
            let width = values.len() / 1237;
            let column = |place: usize| values[place..].iter().step_by(width);
            let means: Vec<f64> = (0..width).map(|place| column(place).sum::<f64>() / 1237.0).collect();
            let sds: Vec<f64> = (0..width)
                .map(|place| {
                    (column(place).map(|value| (value - means[place]).powi(2)).sum::<f64>() / 1236.0).sqrt()
                })
                .collect();
            for result in [&all, &some, &none] {
                assert_close(&result.get(&format!("{path}_mean")), &means, 1e-12, &path);
                assert_close(&result.get(&format!("{path}_sd")), &sds, 1e-12, &path);
            }
        }
    }
}

#[test]
fn identical_replicas_have_no_spread_and_one_replica_has_none() {
    for changes in [["replicas=1003", "train.noise=0"], ["replicas=1", "train.noise=0.5"]] {
        let result = run("central-tendency", &changes);
        assert_eq!(result.get("train/tss_sd"), [0.0; 100]);
        assert_eq!(result.get("train/tss_mean"), result.at("train/tss", &[0]));
    }
}

#[test]
fn different_seeds_share_no_replica() {
    let mut curves = std::collections::HashSet::new();
    for seed in ["seed=0", "seed=1", "seed=2", "seed=4294967296", "seed=18446744073709551615"] {
        for curve in
            run("central-tendency", &[seed, "replicas=64", "train.epochs=4"]).get("train/tss").chunks(4)
        {
            assert!(curves.insert(format!("{curve:?}")));
        }
    }
}

#[test]
fn a_generated_set_is_not_shifted_by_other_sets() {
    let text =
        "replicas = 5\npatterns.mine = { kind = 'random', inputs = 6, count = 4 }\ntrain.patterns = 'mine'";
    let crowded = format!(
        "patterns.other = {{ kind = 'random', inputs = 6, count = 9 }}\ntest.it.patterns = 'other'\n{text}"
    );
    assert_contained(&run(text, &[]), &run(&crowded, &[]), |_| true);
}
