//! Replicas that meet their criterion, and replicas that diverge.

use crate::support::{all_engines, assert_mentions, assert_same_bits, run, run_with};

const TO_CRITERION: &str = "
    replicas = 37
    network = { activation = 'stochastic', temp = 15 }
    patterns.set.file = 'rule78.pat'
    train = [{ lrate = 2, epochs = 40, ecrit = 1.5, order = 'permuted' }, { lrate = 2, epochs = 3 }]
    test.it = { every = 1, activation = 'sigmoid' }";

#[test]
fn a_replica_that_meets_ecrit_is_frozen_until_the_next_phase() {
    for options in all_engines() {
        let (stopped, free) =
            (run_with(TO_CRITERION, &[], options), run_with(TO_CRITERION, &["train.ecrit=0"], options));
        let mut reached = 0;
        for replica in 0..37 {
            let (tss, free_tss, tested) = (
                stopped.at("train/tss", &[replica]),
                free.at("train/tss", &[replica]),
                stopped.at("test/it/tss", &[replica]),
            );
            let met = free_tss[..40].iter().position(|&tss| tss < 1.5).map(|index| index + 1);
            let epochs = met.unwrap_or(40);
            reached += u64::from(met.is_some());
            assert_eq!(stopped.at("outcome/epochs_run", &[replica]), [epochs as f64, 3.0]);
            assert_eq!(stopped.at("outcome/reached_ecrit", &[replica]), [f64::from(met.is_some()), 0.0]);
            assert_eq!(tss[..epochs], free_tss[..epochs]);
            assert!(tss[epochs..40].iter().all(|&held| held == tss[39]));
            assert!(tested[epochs..=40].iter().all(|&value| value == tested[epochs]));
            assert_ne!(tested[43], tested[40]);
        }
        assert!((5..33).contains(&reached), "the case should have replicas of both kinds");
        assert_mentions(
            &stopped.report.warnings.concat(),
            &[&format!("{} of 37 replicas used up 40 epochs", 37 - reached)],
        );
    }
}

#[test]
fn the_held_measures_are_those_of_a_further_pass_without_learning() {
    let text =
        "patterns.set.file = 'rule78.pat'\ntrain = { lrate = 0.05, epochs = 30, ecrit = 0.5 }\ntest.it = {}";
    for options in all_engines() {
        let result = run_with(text, &["precision=f64"], options);
        let (epochs, tss) = (result.last("outcome/epochs_run") as usize, result.get("train/tss"));
        assert!(tss[epochs] < tss[epochs - 1]);
        assert!(tss[epochs..].iter().all(|held| (held - result.last("test/it/tss")).abs() < 1e-12));
    }
}

#[test]
fn the_median_time_to_criterion_counts_capped_replicas() {
    let result = run(TO_CRITERION, &["train.1.epochs=60"]);
    let mut times: Vec<f64> = result.get("outcome/epochs_run").into_iter().step_by(2).collect();
    times.sort_by(f64::total_cmp);
    assert_eq!(result.report.outcomes[0][0].median_epochs_to_criterion(), Some(times[18] as u64));
    assert_eq!(
        run(TO_CRITERION, &["train.1.epochs=25"]).report.outcomes[0][0].median_epochs_to_criterion(),
        None
    );
}

/// Inputs are Gaussian, so the rate is unstable only for the replicas that draw a long one.
const SOME_DIVERGE: &str = "
    replicas = 50
    patterns.set = { kind = 'random', inputs = 1, count = 1, input_coding = 'gaussian' }
    train = [{ lrate = 2, epochs = 200 }, { lrate = 0.01, epochs = 2 }]
    test.it.every = 1
    record.weights = 1";

#[test]
fn a_diverged_replica_is_nan_from_that_epoch_on_and_harms_no_other() {
    for options in all_engines() {
        let (result, exact) = (
            run_with(SOME_DIVERGE, &["precision=f32"], options),
            run_with(SOME_DIVERGE, &["precision=f64"], options),
        );
        let mut first = usize::MAX;
        for replica in 0..50 {
            let overflow = exact.at("train/tss", &[replica]).iter().position(|&tss| tss > f32::MAX.into());
            let lived = overflow.unwrap_or(202);
            first = first.min(lived);
            assert_eq!(result.at("outcome/diverged", &[replica]), [f64::from(overflow.is_some()); 2]);
            assert_eq!(
                result.at("outcome/epochs_run", &[replica]),
                overflow.map_or([200.0, 2.0], |index| [index as f64 + 1.0, 0.0])
            );
            for (path, finite) in
                [("train/tss", lived), ("train/vcor", lived), ("network/weights", lived + 1)]
            {
                let values = result.at(path, &[replica]);
                assert!(
                    values[..finite].iter().all(|value| value.is_finite())
                        && values[finite..].iter().all(|value| value.is_nan()),
                    "{path}"
                );
            }
            assert!(result.at("test/it/ndp", &[replica])[lived + 1..].iter().all(|value| value.is_nan()));
        }
        assert!(
            result.singles().iter().all(|path| result.get(path).iter().all(|value| !value.is_infinite()))
        );
        for summary in ["train/tss_mean", "train/tss_sd"] {
            let values = result.get(summary);
            assert!(
                values[..first].iter().all(|value| value.is_finite())
                    && values[first..].iter().all(|value| value.is_nan())
            );
        }
        assert!((0.1..0.5).contains(&result.last("outcome/diverged_mean")));
        assert_mentions(&result.report.warnings.concat(), &["diverged", "stable learning rate"]);

        let unrecorded = run_with(
            SOME_DIVERGE,
            &["precision=f32", "record.train=false", "record.weights=none", "test.it.every=log"],
            options,
        );
        assert_same_bits(
            &unrecorded.get("outcome/epochs_run"),
            &result.get("outcome/epochs_run"),
            "epochs_run",
        );
    }
}

#[test]
fn hebbian_learning_diverges_by_its_weights_not_its_error() {
    let text = "precision = 'f32'\npatterns.set.pairs = 'a 1e4 | 1e4'\ntrain = { rule = 'hebb', lrate = 1e30, epochs = 6 }\nrecord.weights = 1";
    for options in all_engines() {
        for train in ["record.train=true", "record.train=false"] {
            let result = run_with(text, &[train], options);
            assert_eq!((result.last("outcome/diverged"), result.last("outcome/epochs_run")), (1.0, 4.0));
            assert_eq!(result.get("network/weights").iter().position(|weight| !weight.is_finite()), Some(4));
        }
        assert_eq!(run_with(text, &["train.lrate=1e20"], options).last("outcome/diverged"), 0.0);
    }
}

#[test]
fn an_overflowing_test_does_not_mark_a_replica() {
    let result = run("central-tendency", &["replicas=3", "test.clean.noise=1e30", "precision=f32"]);
    assert_eq!(result.get("outcome/diverged"), [0.0; 3]);
    assert!(result.last("test/clean/tss").is_nan() && result.last("train/tss").is_finite());
}

#[test]
fn the_suggested_rate_is_stable_for_every_replicas_own_set() {
    for coding in ["input_coding = 'binary', input_density = 0.1", "input_coding = 'gaussian'"] {
        let text = format!(
            "replicas = 500\npatterns.set = {{ kind = 'random', inputs = 20, count = 10, {coding} }}\ntrain = {{ lrate = 0.6, epochs = 500 }}\nrecord.every = 'log'"
        );
        let warning = run(&text, &[]).report.warnings.concat();
        let safe = warning.split_once("a stable learning rate is ").unwrap().1;
        assert_eq!(run(&text, &[&format!("train.lrate={safe}")]).last("outcome/diverged_mean"), 0.0);
    }
}
