//! The blocked and pattern-space kernels, at sizes that span their tiles, blocks and integer types.

use associator::{Experiment, KernelKind, Options, Plan};
use proptest::prelude::*;
use proptest::sample::select;

use crate::kernels::{ACTIVATIONS, differences, noise, seeded, test};
use crate::support::{
    ALL_MEASURES, REFERENCE, assert_close, assert_mentions, assert_same_bits, everywhere, experiment, on,
    run, run_with,
};

prop_compose! {
    /// One set in every phase, no input noise and no starting weights, as pattern space needs.
    pub fn in_pattern_space()(
        seed in 0..1000, activation in select([ACTIVATIONS, &["threshold", "sign"]].concat()),
        inputs in select(&[1usize, 5, 31, 32, 33, 70, 131][..]), outputs in select(&[1, 3, 16, 17, 63, 64, 65, 130][..]),
        count in select(&[1, 2, 11, 13, 31, 33, 65, 200][..]), coding in select(&["bipolar", "binary", "gaussian"][..]),
        (shared, bias, same_rate) in any::<(bool, bool, bool)>(), tests in (test("first"), test("second")),
        phases in proptest::collection::vec((
            select(&["delta", "delta", "delta", "hebb"][..]), 0..5, select(&["sequential", "permuted", "sampled"][..]),
            select(&[0.0, 0.0, 0.0, 0.3][..]), select(&[0.0, 0.0, 0.7, 60.1][..]),
        ), 1..3),
    ) -> String {
        // From zero, orthogonal inputs give net inputs of 0. Unless all steps are exact, rounding decides those.
        let exact_steps = ["threshold", "sign", "stochastic"].contains(&activation) && phases.iter().all(|phase| phase.3 == 0.0);
        let coding = if exact_steps || phases.iter().all(|phase| phase.0 == "hebb" && phase.3 == 0.0) { coding } else { "gaussian" };
        let set = format!("kind = 'random', inputs = {inputs}, outputs = {outputs}, shared = {shared}, input_coding = '{coding}'");
        let phases: String = phases.iter().enumerate().map(|(index, (rule, epochs, order, noise, ecrit))| {
            let lrate = if same_rate || index == 0 { 0.25 } else { 0.125 } / inputs.next_power_of_two() as f64;
            format!("[[train]]\npatterns = 'a'\nrule = '{rule}'\nlrate = {lrate}\nepochs = {epochs}\norder = '{order}'\ntarget_noise = {noise}\necrit = {ecrit}\n")
        }).collect();
        format!(
            "seed = {seed}\nreplicas = 3\nnetwork = {{ activation = '{activation}', temp = 0.5, bias = {bias} }}
             record = {{ measures = {ALL_MEASURES}, weights = 2 }}\npatterns = {{ a = {{ {set}, count = {count} }}, b = {{ {set}, count = 7 }} }}\n{phases}{}{}",
            tests.0, tests.1
        )
    }
}

prop_compose! {
    /// Sizes with several tiles, blocks and depths, most of them ragged.
    fn spacious()(
        inputs in select(&[127usize, 129, 200, 261][..]), outputs in select(&[1, 2, 4, 5, 7, 18, 49, 64, 97, 200, 385][..]), count in select(&[23, 50, 197][..]),
        activation in select(ACTIVATIONS), rule in select(&["delta", "delta", "hebb"][..]), noise in noise(), bias in any::<bool>(), test in test("first"),
    ) -> String {
        let set = format!("{{ kind = 'random', inputs = {inputs}, outputs = {outputs}, count = {count} }}");
        format!(
            "replicas = 2\nnetwork = {{ activation = '{activation}', bias = {bias}, init = 0.1 }}\nrecord.measures = {ALL_MEASURES}
             patterns = {{ a = {set}, b = {set} }}\n[train]\npatterns = 'a'\nrule = '{rule}'\nlrate = '0.3/n'\nepochs = 2\norder = 'permuted'\n{noise}\n{test}"
        )
    }
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn pattern_space_agrees_with_the_reference(text in in_pattern_space()) {
        let expected = run_with(&text, &["precision=f64"], REFERENCE);
        for options in everywhere(KernelKind::PatternSpace) {
            let found = differences(&run_with(&text, &["precision=f64"], options), &expected, 1e-9, |_| true);
            prop_assert!(found.is_empty(), "{options:?}: {found:?}");
            let is_smooth = |path: &str| !["bit_error", "correct", "vcor"].iter().any(|ending| path.ends_with(ending));
            let found = differences(&run_with(&text, &[], options), &expected, 1e-3, is_smooth);
            prop_assert!(found.len() <= 1, "{options:?} in f32: {found:?}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn the_blocked_kernel_agrees_with_the_reference_on_large_ragged_nets(text in spacious()) {
        let expected = run_with(&text, &["precision=f64"], REFERENCE);
        for options in everywhere(KernelKind::Blocked) {
            let found = differences(&run_with(&text, &["precision=f64"], options), &expected, 1e-9, |_| true);
            prop_assert!(found.is_empty(), "{options:?}: {found:?}");
        }
    }
}

#[test]
fn recall_by_tables_holds_when_sums_pass_16_bits() {
    let text = "precision = 'f64'\ntrain = { rule = 'hebb', lrate = 0.01 }\nrecord = { train = false, weights = 'none' }
        patterns.set = { kind = 'random', outputs = 67, count = 150, input_coding = 'binary' }\ntest.all.detail = 'unit'";
    // The first sums overflow within a few words of rows, and the second within one.
    for changes in [
        ["patterns.set.inputs=1500", "patterns.set.target_coding=binary"],
        ["patterns.set.inputs=5000", "patterns.set.target_coding=bipolar"],
        ["patterns.set.inputs=700", "train.order=sampled"],
    ] {
        let expected = run_with(text, &changes, REFERENCE);
        for options in everywhere(KernelKind::PatternSpace) {
            let found = differences(&run_with(text, &changes, options), &expected, 1e-9, |_| true);
            assert!(found.is_empty(), "{options:?} with {changes:?}: {found:?}");
        }
    }
}

#[test]
fn hebbian_recall_is_the_same_in_whole_numbers() {
    let text = "replicas = 2\nnetwork.bias = true\ntrain = { rule = 'hebb', lrate = 0.01, epochs = 2 }
        patterns.set = { kind = 'random', inputs = 46, outputs = 70, count = 401 }\nrecord.train = false
        test.whole.detail = 'unit'\ntest.lesioned = { detail = 'unit', lesion_weights = 0.2 }
        test.fractional = { detail = 'unit', weight_noise = 0.1 }";
    for coding in ["patterns.set.input_coding=bipolar", "patterns.set.input_coding=binary"] {
        let changes = ["precision=f64", coding];
        let expected = run_with(text, &changes, REFERENCE);
        for options in everywhere(KernelKind::Blocked).chain(everywhere(KernelKind::PatternSpace)) {
            let found = differences(&run_with(text, &changes, options), &expected, 1e-9, |_| true);
            assert!(found.is_empty(), "{options:?}: {found:?}");
        }
    }
}

#[test]
fn threads_inside_a_replica_change_no_bit() {
    let text = format!(
        "replicas = 3\npatterns.set = {{ kind = 'random', inputs = 401, outputs = 390, count = 150 }}\nrecord.measures = {ALL_MEASURES}
         train = {{ epochs = 3, order = 'permuted', lrate = '0.5/n' }}\ntest.clean.detail = 'unit'\ntest.harmed = {{ noise = 0.2, lesion_weights = 0.1 }}"
    );
    for changes in [
        &["train.noise=0.3", "network.init=0.1"][..],
        &["network.activation=threshold"],
        &["train.rule=hebb"],
        &["patterns.set.input_coding=gaussian"],
    ] {
        let with = |threads: usize| {
            run_with(&text, changes, Options { threads: threads.try_into().ok(), ..Options::default() })
        };
        let alone = with(1);
        for shared in [with(2), with(5)] {
            alone
                .singles()
                .iter()
                .for_each(|path| assert_same_bits(&shared.get(path), &alone.get(path), path));
        }
    }
}

#[test]
fn whole_number_sums_are_right_where_16_bits_would_overflow() {
    // Inputs of nearly all ones have dot products near N, so one error takes net inputs to the edge of 16 bits.
    for (inputs, rule) in [
        (9000, "delta"),
        (20_000, "delta"),
        (32_767, "delta"),
        (32_768, "delta"),
        (70_000, "delta"),
        (32_767, "hebb"),
        (40_000, "hebb"),
    ] {
        for activation in ["threshold", "sign"] {
            let text = format!(
                "precision = 'f64'\nnetwork.activation = '{activation}'\nrecord.measures = ['tss', 'ndp']
                 patterns.set = {{ kind = 'random', inputs = {inputs}, outputs = 3, count = 9, input_density = 0.995 }}
                 train = {{ rule = '{rule}', lrate = 1, epochs = 12, order = 'sampled' }}\ntest.nets = {{ activation = 'linear', detail = 'unit' }}"
            );
            let (ours, expected) =
                (run_with(&text, &[], on(KernelKind::PatternSpace)), run_with(&text, &[], REFERENCE));
            assert_eq!(
                differences(&ours, &expected, 1e-14, |_| true),
                [""; 0],
                "{inputs} inputs, {rule}, {activation}"
            );
        }
    }
}

#[test]
fn hebbian_sums_are_right_where_32_bits_would_overflow() {
    let text = "precision = 'f64'\npatterns.set = { kind = 'random', inputs = 30000, outputs = 2, count = 3, input_density = 1, target_density = 1 }
        train = { rule = 'hebb', lrate = 1, epochs = 40000 }\ntest.nets = { every = 'log', detail = 'unit' }\nrecord = { train = false, weights = 'none' }";
    let result = run_with(text, &[], on(KernelKind::PatternSpace));
    let expected: Vec<f64> = result
        .labels("test/nets/activation", "epoch")
        .iter()
        .flat_map(|epoch| [90_000.0 * epoch.parse::<f64>().unwrap(); 6])
        .collect();
    assert_close(&result.get("test/nets/activation"), &expected, 0.0, "net inputs");
}

#[test]
fn the_kernel_follows_the_shape_and_nothing_else() {
    let race = |name: &str| {
        Experiment::load(format!("{}/benches/races/{name}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap()
    };
    for (name, kernel) in [
        ("central-tendency", KernelKind::ReplicaLanes),
        ("rule-of-78", KernelKind::ReplicaLanes),
        ("mid-sigmoid", KernelKind::Blocked),
        ("large-noisy", KernelKind::Blocked),
        ("capacity-perceptron", KernelKind::PatternSpace),
        ("capacity-hebb", KernelKind::PatternSpace),
    ] {
        let mut changed = race(name);
        for (key, value) in [
            ("replicas", "1"),
            ("record.weights", "final"),
            ("record.train", "true"),
            ("test.new.patterns", "set"),
            ("test.new.noise", "1"),
        ] {
            changed.set(key, value).unwrap();
        }
        for experiment in [race(name), changed] {
            assert_eq!(
                Plan::new(experiment, Options::default()).unwrap().overview().kernels,
                [kernel],
                "{name}"
            );
        }
    }
}

#[test]
fn a_kernel_that_cannot_run_an_experiment_says_why() {
    let error =
        Plan::new(experiment("central-tendency", &[]).unwrap(), on(KernelKind::PatternSpace)).unwrap_err();
    assert_mentions(&error.to_string(), &["pattern-space", "input noise", "--kernel"]);
}

#[test]
fn hebbian_overflow_is_found_in_pattern_space() {
    let text = "patterns.set = { kind = 'random', inputs = 40, count = 1 }\ntrain = { rule = 'hebb', lrate = 1e30, epochs = 3 }";
    assert_eq!(run_with(text, &[], on(KernelKind::PatternSpace)).last("outcome/diverged"), 0.0);
    let huge = "patterns.set.pairs = 'a 1e4 | 1e4'\ntrain = { rule = 'hebb', lrate = 1e30, epochs = 6 }";
    assert_eq!(
        run_with(huge, &[], on(KernelKind::PatternSpace)).get("outcome/epochs_run"),
        run(huge, &[]).get("outcome/epochs_run")
    );
}
