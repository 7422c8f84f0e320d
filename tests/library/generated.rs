//! Fresh pairs, exact counts, auto-association and teachers, in every kernel.

use associator::KernelKind;

use crate::support::{assert_kernels_agree, assert_mentions, assert_same_bits, refusal, run};

const PAIRS: &str = "replicas = 3\npatterns.p = { kind = 'random', inputs = 70, count = 30 }
    train = { epochs = 3, order = 'permuted' }\ntest.t = { every = 1, detail = 'unit' }
    record.measures = ['tss', 'vcor', 'bit_error', 'misses', 'false_alarms', 'units_correct', 'weight_norm', 'zero_weights']";
const SPARSE: [&str; 2] = ["patterns.p.input_active=4", "patterns.p.target_active=3"];

#[test]
fn every_kind_of_generated_set_agrees_with_the_reference() {
    let teacher = "record.measures=[tss, teacher_distance, generalization_error]";
    assert_kernels_agree(
        PAIRS,
        &["patterns.p.fresh=true", "patterns.p.teacher=sign", "patterns.p.teacher_noise=0.3", teacher],
    );
    assert_kernels_agree(
        PAIRS,
        &["patterns.p.teacher=linear", "patterns.p.outputs=2", "network.bias=true", teacher],
    );
    assert_kernels_agree(PAIRS, &["patterns.p.autoassociate=true", "patterns.p.fresh=true", "replicas=1"]);
    assert_kernels_agree(
        PAIRS,
        &["patterns.p.input_active=9", "patterns.p.input_coding=bipolar", "patterns.p.center=input"],
    );
    let on_sparse_kernel: [&[&str]; 5] = [
        &["patterns.p.fresh=true"],
        &["test.t.noise=0.2", "test.t.lesion_weights=0.2", "network.bias=true"],
        &["train.rule=hebb", "record.train=false", "train.decay=0.01", "network.weight_range=[0, 0.02]"],
        &[
            "train.rule=hebb",
            "train.lrate=1",
            "network.weight_range=[0, 1]",
            "network.activation=threshold",
            "network.threshold=3.5",
            "test.t.detail=pattern",
        ],
        &["network.self_connections=false", "train.rule=hebb", "record.train=false"],
    ];
    for changes in on_sparse_kernel {
        assert!(assert_kernels_agree(PAIRS, &[&SPARSE[..], changes].concat()).contains(&KernelKind::Sparse));
    }
    // Willshaw's weights are bits until training is measured, or until they are read.
    let small = [
        "patterns.pairs.inputs=600",
        "patterns.pairs.count=40",
        "patterns.pairs.input_active=2",
        "network.threshold=1",
        "replicas=2",
    ];
    let measures = "record.measures=[tss, vcor, misses, false_alarms, units_correct, accuracy, zero_weights]";
    let cases: [&[&str]; 2] = [
        &["patterns.pairs.target_active=1", "test.recall.detail=pattern"],
        &[
            "patterns.pairs.fresh=true",
            "train.epochs=4",
            "test.recall.every=1",
            "record.train=true",
            "record.every=[3]",
        ],
    ];
    for changes in cases {
        assert_kernels_agree("willshaw", &[&small[..], &[measures], changes].concat());
    }
    assert!(
        assert_kernels_agree(PAIRS, &[SPARSE[0], "patterns.p.autoassociate=true"])
            .contains(&KernelKind::Sparse)
    );
}

#[test]
fn exact_counts_are_exact_and_even() {
    let one_pair = [
        "patterns.p.count=1",
        "train.rule=hebb",
        "train.lrate=1",
        "train.epochs=1",
        "replicas=1500",
        "test.t.detail=set",
    ];
    let weights =
        run(PAIRS, &[&SPARSE[..], &one_pair, &["patterns.p.inputs=7"]].concat()).get("network/weights");
    assert!(weights.chunks(49).all(|own| own.iter().sum::<f64>() == 12.0));
    for weight in 0..49 {
        let share = weights[weight..].iter().step_by(49).sum::<f64>() / 1500.0;
        assert!((share - 12.0 / 49.0).abs() < 0.055, "{weight}: {share}");
    }
}

#[test]
fn fresh_pairs_cannot_be_learned_and_tests_leave_them_alone() {
    let changes = ["patterns.p.fresh=true", "train.epochs=30"];
    let tested = run(PAIRS, &changes);
    assert!((tested.last("test/t/bit_error_mean") - 0.5).abs() < 0.05);
    assert!(run(PAIRS, &changes[1..]).last("test/t/bit_error_mean") < 0.01);
    let seldom =
        run(PAIRS, &[&changes[..], &["test.t.every=[7]", "record.train=false", "replicas=1"]].concat());
    assert_same_bits(&seldom.at("network/weights", &[0]), &tested.at("network/weights", &[0]), "weights");
}

#[test]
fn given_inputs_are_their_own_targets_however_they_are_written() {
    let source = "train = { rule = 'hebb', lrate = 1 }\npatterns.p.autoassociate = true\npatterns.p.pairs = ";
    let forms = [
        "'a + - +'",
        "'+ - +'",
        "'a + - + | 0 0'",
        "'1 -1 1'\npatterns.p.inputs = 3",
        "\"x,y,z\\n1,-1,1\"\npatterns.p.header = true",
    ];
    for pairs in forms {
        let weights = run(&format!("{source}{pairs}"), &[]).get("network/weights");
        assert_eq!(weights, [0.0, -1.0, 1.0, -1.0, 0.0, -1.0, 1.0, -1.0, 0.0], "{pairs}");
    }
    assert_eq!(
        run(&format!("{source}'a + -'"), &["network.self_connections=true"]).get("network/weights"),
        [1.0, -1.0, -1.0, 1.0]
    );
}

#[test]
fn settings_of_a_set_that_contradict_each_other_are_refused_by_name() {
    let cases = [
        (["patterns.p.fresh=true", "patterns.p.shared=true"], "shared"),
        (["patterns.p.fresh=true", "analysis.compute=rank"], "fresh"),
        (["patterns.p.teacher=sign", "patterns.p.target_active=2"], "target_active"),
        (["patterns.p.teacher=linear", "patterns.p.target_coding=binary"], "target_coding"),
        (["patterns.p.teacher=sign", "patterns.p.autoassociate=true"], "teacher"),
        (["patterns.p.autoassociate=true", "patterns.p.outputs=3"], "outputs"),
        (["patterns.p.input_active=3", "patterns.p.input_density=0.1"], "input_density"),
        (["patterns.p.input_active=3", "patterns.p.input_coding=gaussian"], "input_active"),
        (["patterns.p.input_active=71", "seed=0"], "only 70 units"),
        (["patterns.p.teacher_noise=1", "seed=0"], "needs a `teacher`"),
        (["record.measures=teacher_distance", "seed=0"], "teacher_distance"),
    ];
    for (changes, part) in cases {
        assert_mentions(&refusal(PAIRS, &changes), &[part]);
    }
}

#[test]
fn gaussian_sets_are_normal_and_independent_on_every_instruction_set() {
    use associator_core::analysis::Pairs;
    use associator_core::patterns::{Code, Coding, PatternSet, SetOptions, Source};
    use associator_core::simd::Cpu;

    let draw = |cpu, count| {
        let side = (37, Code::even(Coding::Gaussian));
        let set = PatternSet::new(
            "a",
            Source::Random { count, inputs: side, targets: side, teacher: None },
            SetOptions::default(),
        );
        let pairs = Pairs::draw(cpu, &set, 1, 0, false);
        Vec::from_iter((0..count).flat_map(|pair| pairs.pair(pair).0.to_vec()))
    };
    let values = draw(Cpu::best(), 60_000);
    for cpu in Cpu::available() {
        crate::support::assert_close(&draw(cpu, 7), &values[..7 * 37], 1e-5, "the first pairs");
    }
    let count = values.len() as f64;
    // These are the normal distribution's chances of a value below each bound.
    for (bound, chance) in
        [(-4.0, 3.167e-5), (-2.0, 0.02275), (-0.5, 0.30854), (0.0, 0.5), (1.0, 0.84134), (3.0, 0.99865)]
    {
        let share = values.iter().filter(|&&value| value < bound).count() as f64 / count;
        assert!(
            (share - chance).abs() < 5.0 * (chance * (1.0 - chance) / count).sqrt(),
            "{share} are below {bound}"
        );
    }
    // Values that are 5, 16 or 37 apart can come from one step or one stream.
    for lag in [1, 5, 16, 32, 37] {
        for (term, sd) in [((|value| value) as fn(f64) -> f64, 1.0), (|value| value * value - 1.0, 2.0)] {
            let sum: f64 =
                values.iter().zip(&values[lag..]).map(|(&first, &second)| term(first) * term(second)).sum();
            assert!(sum.abs() < 5.0 * sd * count.sqrt(), "values {lag} apart are correlated");
        }
    }
}
