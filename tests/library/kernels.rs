//! Every kernel and instruction set against the scalar reference, on seeded random experiments.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::support::{ALL_MEASURES, REFERENCE, Run, fast_engines, is_close, run_with};

/// Sizes around the boundaries of lanes, tiles and chunks.
const UNITS: &[usize] = &[1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33];
const PAIRS: &[usize] = &[1, 2, 3, 5, 6, 7, 12, 17, 18, 19, 32, 33, 64, 65, 130];
const REPLICAS: &[usize] = &[1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33];
pub const ACTIVATIONS: &[&str] = &["linear", "threshold", "sign", "sigmoid", "stochastic", "tanh"];

const DAMAGES: &[&str] = &[
    "",
    "",
    "",
    "lesion_weights = 0.3",
    "lesion_inputs = 0.2\nweight_noise = 0.1",
    "lesion_weights = 0.1\nweight_noise = 0.2",
];

pub fn noise() -> impl Strategy<Value = String> {
    let size = || select(&[0.0, 0.0, 0.3][..]);
    (size(), size(), select(&["uniform", "gaussian"][..])).prop_map(|(input, target, kind)| {
        format!("input_noise = {input}\ntarget_noise = {target}\nnoise_kind = '{kind}'")
    })
}

prop_compose! {
    fn set(name: &'static str, inputs: usize, outputs: usize)
        (count in select(PAIRS), shared in any::<bool>(), coding in select(&["bipolar", "binary", "gaussian"][..])) -> String {
        format!("[patterns.{name}]\nkind = 'random'\ninputs = {inputs}\noutputs = {outputs}\ncount = {count}\nshared = {shared}\ninput_coding = '{coding}'\n")
    }
}

prop_compose! {
    /// The rate is a power of two, so that whole-number patterns give exact ties in every kernel.
    fn phase(inputs: usize)(
        set in select(&["a", "b"][..]), rule in select(&["delta", "delta", "hebb"][..]), epochs in 0..9,
        order in select(&["sequential", "permuted", "sampled"][..]), noise in noise(), ecrit in select(&[0.0, 0.0, 0.7, 5.3, 60.1][..]),
    ) -> String {
        let lrate = 0.25 / inputs.next_power_of_two() as f64;
        format!("[[train]]\npatterns = '{set}'\nrule = '{rule}'\nlrate = {lrate}\nepochs = {epochs}\norder = '{order}'\necrit = {ecrit}\n{noise}\n")
    }
}

prop_compose! {
    pub fn test(name: &'static str)(
        set in select(&["a", "b"][..]), every in select(&["", "every = 1", "every = 1", "every = 3", "every = 'log'"][..]),
        detail in select(&["set", "pattern", "unit"][..]), noise in noise(), activation in proptest::option::of(select(ACTIVATIONS)),
        damage in select(DAMAGES),
    ) -> String {
        let activation = activation.map_or(String::new(), |activation| format!("activation = '{activation}'\ntemp = 2"));
        format!("[test.{name}]\npatterns = '{set}'\n{every}\ndetail = '{detail}'\n{noise}\n{activation}\n{damage}\n")
    }
}

prop_compose! {
    pub fn experiment()(inputs in select(UNITS), outputs in select(UNITS))(
        seed in 0..1000, replicas in select(REPLICAS), activation in select(ACTIVATIONS), bias in any::<bool>(), from_zero in any::<bool>(),
        distance in select(&["", "", ", 'weight_distance'"][..]),
        sets in (set("a", inputs, outputs), set("b", inputs, outputs)), phases in proptest::collection::vec(phase(inputs), 1..3),
        tests in (test("first"), test("second")), every in select(&[1, 1, 2][..]), weights in select(&["'final'", "'phase'", "2"][..]),
    ) -> String {
        // From zero, orthogonal inputs give net inputs of 0. Unless all steps are exact, rounding decides those.
        let exact_steps = ["threshold", "sign", "stochastic"].contains(&activation) && !phases.concat().contains("target_noise = 0.3");
        let init = if from_zero && exact_steps { 0.0 } else { 0.1 };
        format!(
            "seed = {seed}\nreplicas = {replicas}\nnetwork = {{ activation = '{activation}', temp = 0.5, bias = {bias}, init = {init} }}
             record = {{ measures = {}{distance}], every = {every}, weights = {weights} }}\n{}{}{}{}{}",
            ALL_MEASURES.trim_end_matches(']'), sets.0, sets.1, phases.concat(), tests.0, tests.1
        )
    }
}

/// A description of the first difference in each replica that has one.
pub fn differences(
    actual: &Run,
    expected: &Run,
    tolerance: f64,
    compared: impl Fn(&str) -> bool,
) -> Vec<String> {
    let mut found = std::collections::BTreeMap::new();
    assert_eq!(actual.singles(), expected.singles());
    for path in expected.singles().iter().filter(|path| compared(path)) {
        let (actual, expected, replicas) =
            (actual.get(path), expected.get(path), expected.labels(path, "replica").len());
        for (place, (&a, &b)) in
            actual.iter().zip(&expected).enumerate().filter(|&(_, (&a, &b))| !is_close(a, b, tolerance))
        {
            found
                .entry(place * replicas / expected.len())
                .or_insert_with(|| format!("{path}[{place}] is {a}, not {b}"));
        }
    }
    found.into_values().collect()
}

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1987),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn double_precision_agrees_with_the_reference(text in experiment()) {
        let expected = run_with(&text, &["precision=f64"], REFERENCE);
        // Saturated units tie or not by their last bit.
        let saturates = ["sigmoid", "tanh"].iter().any(|word| text.contains(word));
        for options in fast_engines() {
            let found = differences(&run_with(&text, &["precision=f64"], options), &expected, 1e-9, |path| !(saturates && path.ends_with("accuracy")));
            prop_assert!(found.is_empty(), "{options:?}: {found:?}");
        }
    }

    /// Rounding may tip one replica's output over a threshold, and moves the measures that have a cut.
    #[test]
    fn single_precision_takes_the_same_draws_as_double(text in experiment()) {
        let expected = run_with(&text, &["precision=f64"], REFERENCE);
        let is_smooth = |path: &str| !["bit_error", "correct", "vcor", "accuracy"].iter().any(|ending| path.ends_with(ending));
        let has_threshold = ["threshold", "sign", "stochastic"].iter().any(|word| text.contains(word));
        for options in [fast_engines(), vec![REFERENCE]].concat() {
            let found = differences(&run_with(&text, &["precision=f32"], options), &expected, 1e-3, is_smooth);
            prop_assert!(found.len() <= usize::from(has_threshold), "{options:?}: {found:?}");
        }
    }
}

#[test]
fn whole_number_patterns_at_a_power_of_two_rate_agree_exactly() {
    for order in ["train.order=sequential", "train.order=permuted", "train.order=sampled"] {
        let changes = [
            "replicas=19",
            "network.activation=threshold",
            "train.lrate=0.25",
            "patterns.rule.frequency={ p147 = 3, p258 = 0 }",
            order,
        ];
        let expected = run_with("rule-of-78", &changes, REFERENCE);
        for options in fast_engines() {
            let is_exact = |path: &str| path == "train/tss" || path == "network/weights";
            assert_eq!(
                differences(&run_with("rule-of-78", &changes, options), &expected, 0.0, is_exact),
                [""; 0]
            );
        }
    }
}
