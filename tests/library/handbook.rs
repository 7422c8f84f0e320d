//! The results of the handbook's examples and exercises.

use crate::support::{all_engines, assert_close, assert_mentions, run, run_with};

#[test]
fn figure_4_2_delta_rule_learns_what_hebb_cannot() {
    let text = "hebb-limits";
    for options in all_engines() {
        let tss = run_with(text, &[], options).get("train/tss");
        assert_eq!(tss[..3], [10.0, 7.0, 4.8125]);
        assert_close(&tss[19..], &[0.000271928], 1e-7, "tss at epoch 20");
        assert_close(
            &run_with(text, &["precision=f64"], options).get("train/tss")[19..],
            &[0.000271928],
            1e-9,
            "the same in f64",
        );
        assert_close(
            &run_with(text, &["train.epochs=100"], options).get("network/weights"),
            &[-1.0, -1.0, 2.0, 1.0],
            1e-5,
            "weights",
        );
        let hebb = run_with(text, &["train.rule=hebb", "train.lrate=1", "train.epochs=1"], options);
        assert_eq!(hebb.get("network/weights"), [0.0, 0.0, 2.0, 0.0]);
        assert_eq!(hebb.get("test/recall/activation"), [2.0, 2.0, 2.0, -2.0]);
    }
}

#[test]
fn central_tendency_has_its_exact_expected_errors() {
    let summarised = ["replicas=100000", "record.replicas=0"];
    let slow = run("central-tendency", &summarised);
    slow.assert_means("train/tss", &[(0, 26.0056), (9, 6.1453), (49, 2.8791), (99, 2.8803)], 5e-5);
    slow.assert_means("test/clean/tss", &[(0, 24.0), (100, 0.1634)], 5e-5);

    let fast = run("central-tendency", &[&summarised[..], &["train.lrate=0.125"]].concat());
    let growth = |path| fast.last(path) / slow.last(path);
    assert_eq!((growth("train/tss_mean").round(), growth("test/clean/tss_mean").round()), (2.0, 19.0));
}

#[test]
fn central_tendency_weights_tend_to_the_ridge_solution() {
    let noisy = run(
        "central-tendency",
        &["train.lrate=0.001", "train.epochs=2000", "record.replicas=0", "replicas=2000"],
    );
    assert!((noisy.last("test/clean/ndp_mean") - 0.9697).abs() < 5e-4);
}

#[test]
fn rule_of_78_learns_at_the_chapters_pace_and_the_programs() {
    // The figures are means of 10,000 replicas themselves; their standard errors are at most 0.05.
    let many = ["replicas=40000", "record.replicas=0"];
    run("rule-of-78", &many).assert_means("train/tss", &[(9, 34.20), (49, 8.697), (99, 4.338)], 0.05);
    let program = run("rule-of-78", &[&many[..], &["train.lrate=2", "network.temp=15"]].concat());
    program.assert_means("train/tss", &[(9, 16.61), (49, 3.251), (99, 1.592)], 0.05);
}

#[test]
fn rule_of_78_depends_only_on_the_ratio_of_lrate_to_temp() {
    let scaled = run("rule-of-78", &["replicas=50", "train.lrate=0.2", "network.temp=4"]);
    assert_eq!(scaled.get("train/tss"), run("rule-of-78", &["replicas=50"]).get("train/tss"));
}

#[test]
fn steak_and_rose_are_learned_exactly_in_one_epoch() {
    assert_eq!(run("steak-and-rose", &[]).get("test/recall/tss"), [8.0, 0.0]);
}

#[test]
fn figure_4_1_the_predictive_input_gets_the_weight() {
    assert_eq!(run("hebb-correlation", &[]).get("network/weights"), [4.0, 0.0]);
}

#[test]
fn predictive_inputs_divide_the_labour() {
    let third = 1.0 / 3.0;
    assert_close(
        &run("division-of-labour", &[]).get("network/weights"),
        &[third, third, third, 0.0],
        1e-5,
        "three",
    );
    assert_close(
        &run("division-of-labour", &["train.patterns=one"]).get("network/weights"),
        &[1.0, 0.0, 0.0, 0.0],
        1e-5,
        "one",
    );
}

#[test]
fn generalization_follows_similarity() {
    let result = run("generalization", &["replicas=20"]);
    for flipped in 0..=8 {
        let r = 1.0 - f64::from(flipped) / 4.0;
        let sign = if r == 0.0 { 0.0 } else { r.signum() };
        for (measure, value) in
            [("ndp", r), ("nvl", r.abs()), ("vcor", sign), ("tss", 8.0 * (1.0 - r).powi(2))]
        {
            assert_close(
                &result.at(&format!("test/changed/{measure}"), &[flipped as u64]),
                &[value; 20],
                1e-6,
                measure,
            );
        }
    }
}

#[test]
fn hebb_needs_orthogonal_inputs_and_delta_only_independent_ones() {
    let ([orthogonal, independent], [hebb, delta]) = ([0, 1], [0, 1]);
    let (result, endless) = (run("orthogonality", &[]), run("orthogonality", &["train.ecrit=0"]));
    let weights = |rule, epoch| endless.at("network/weights", &[orthogonal, rule, 0, epoch]);
    assert_eq!(weights(hebb, 1), weights(delta, 1));
    assert_eq!(weights(delta, 20), weights(delta, 1));
    assert_eq!(weights(hebb, 20), weights(hebb, 1).iter().map(|weight| 20.0 * weight).collect::<Vec<_>>());

    assert!(result.at("test/recall/tss", &[independent, hebb]).iter().all(|&tss| tss > 5.0));
    assert_eq!(result.at("outcome/reached_ecrit", &[independent]), [0.0, 1.0]);
    assert!(result.at("test/recall/tss", &[independent, delta])[20] < 0.01);
}

#[test]
fn unlearnable_sets_have_a_floor_until_any_pair_is_dropped() {
    for (name, set, floor, pairs) in [
        ("unlearnable", "pairs", 8.0, ["a", "b", "c", "d"]),
        ("xor", "xor", 1.0, ["neither", "first", "second", "both"]),
    ] {
        let whole = run(name, &[]);
        assert_close(&whole.get("analysis/least_squares_tss"), &[floor], 1e-6, name);
        assert!(whole.get("test/recall/tss").iter().all(|&tss| tss >= floor));
        for pair in pairs {
            assert!(
                run(name, &[&format!("patterns.{set}.except={pair}")]).last("test/recall/tss") < 1e-4,
                "{name} without {pair}"
            );
        }
    }
}

#[test]
fn unseen_prototypes_win_once_there_are_enough_examples() {
    let result = run("prototypes", &[]);
    for (place, copies) in [1.0, 2.0, 3.0, 4.0, 6.0, 8.0].into_iter().enumerate() {
        for (test, ndp) in
            [("old", 1.0 + (copies - 1.0) / 4.0), ("new", copies / 4.0), ("prototypes", copies / 2.0)]
        {
            result.assert_means(&format!("test/{test}/ndp"), &[(place, ndp)], 0.0);
        }
        let lead = result.get("test/prototypes/ndp_mean")[place] - result.get("test/old/ndp_mean")[place];
        assert!(copies == 3.0 || (lead > 0.0) == (0.5 > 1.0 / (copies - 1.0)));
    }
}

#[test]
fn the_exception_follows_a_u_shaped_curve() {
    let unit_7 = |epoch: usize| epoch * 8 + 6;
    // The figures are means of an ensemble of about this size, given to three places.
    run("overregularization", &[]).assert_means(
        "test/exception/activation",
        &[(unit_7(30), 0.914), (unit_7(40), 0.403), (unit_7(530), 0.931)],
        0.003,
    );
}

#[test]
fn a_growing_vocabulary_hurts_the_idiosyncratic_word_most() {
    let result = run("growing-vocabulary", &[]);
    let [regular, quasi, odd] = ["regular", "quasi-regular", "idiosyncratic"]
        .map(|group| result.get(&format!("test/{group}/patterns_correct_mean")));
    let (before_flood, after_flood, end) = (10, 15, 70);
    assert!(regular[after_flood] > regular[before_flood] + 0.4);
    assert!(odd[after_flood] < odd[before_flood] - 0.4 && odd[after_flood] < quasi[after_flood]);
    assert!(regular[end] > quasi[end] && quasi[end] > odd[end] && odd[end] > odd[after_flood] + 0.3);
}

#[test]
fn mike_and_ike_are_never_both_right() {
    let result = run("jets-and-sharks", &["replicas=50"]);
    let names = result.labels("test/members/activation", "pattern");
    let [mike, ike] = ["Mike", "Ike"].map(|name| names.iter().position(|other| other == name).unwrap());
    assert!(
        result
            .get("test/members/pattern_patterns_correct")
            .chunks(27)
            .all(|right| right[mike] + right[ike] <= 1.0)
    );
    assert!(result.last("test/members/patterns_correct_mean") > 0.85);
}

#[test]
fn a_lesioned_net_degrades_by_the_lesion_formula() {
    // Every weight's square sums to `outputs * pairs / inputs` = 8, and each of 8 inputs has unit entries.
    let formula: Vec<f64> =
        (0..6).map(|step| f64::from(step) / 5.0).map(|q| 256.0 * q * q + 64.0 * q * (1.0 - q)).collect();
    let result = run("graceful-degradation", &[]);
    assert_close(&result.at("test/damaged/tss_theory", &[0]), &formula, 1e-12, "theory");
    result.assert_means("test/damaged/tss", &formula.into_iter().enumerate().collect::<Vec<_>>(), 1e-6);
}

#[test]
fn under_noise_the_stable_bound_is_lower_than_the_usual_one() {
    let warnings = |lrate| run("central-tendency", &["replicas=1", lrate]).warnings.concat();
    assert_eq!(warnings("train.lrate=0.222"), "");
    assert_mentions(&warnings("train.lrate=0.224"), &["0.2227"]);
}
