//! Students and their teachers, each beside its formula.

use crate::support::{Run, assert_mentions, refusal, run};

const ONLINE: &str = "replicas = 100\nnetwork.activation = 'sign'\ntrain.epochs = 20\ntest.t.every = [1, 5]
    patterns.p = { kind = 'random', input_coding = 'gaussian', teacher = 'sign', fresh = true, inputs = 200, outputs = 1, load = 1 }
    record = { theory = true, train = false, measures = ['generalization_error', 'bit_error'] }";

fn figures<const N: usize>(values: [f64; N]) -> Vec<(usize, f64)> {
    values.into_iter().enumerate().collect()
}

#[test]
fn online_students_of_signs_follow_their_limits() {
    for (rule, errors) in
        [("train.rule=hebb", [0.2856, 0.1626, 0.0870]), ("train.rule=delta", [0.3192, 0.1822, 0.1060])]
    {
        let result = run(ONLINE, &[rule]);
        assert_eq!(result.labels("test/t/bit_error", "epoch"), ["1", "5", "20"]);
        for path in ["test/t/generalization_error", "test/t/bit_error"] {
            result.assert_theory(path, &figures(errors), 1e-4, 0.002);
        }
    }
}

#[test]
fn the_widest_margin_follows_its_limit() {
    let result = run("teacher-student", &["train.rule=max_margin", "sweep.patterns.examples.load=[1, 2, 5]"]);
    result.assert_theory(
        "test/student/generalization_error",
        &figures([0.2657, 0.1885, 0.0938]),
        2e-4,
        0.003,
    );
}

#[test]
fn least_squares_descends_twice_unless_it_has_a_ridge() {
    let plain = run("double-descent", &["train.ridge=0", "sweep.patterns.examples.count=[10, 20, 60, 80]"]);
    plain.assert_theory(
        "test/student/teacher_distance",
        &figures([0.8362, 0.7632, 0.5263, 0.2564]),
        5e-5,
        0.0,
    );
    let changes = [
        "replicas=100",
        "patterns.examples.inputs=200",
        "train.ridge=50",
        "sweep.patterns.examples.load=[0.5, 1, 2]",
    ];
    run("double-descent", &changes).assert_theory(
        "test/student/teacher_distance",
        &figures([0.6404, 0.3904, 0.1754]),
        5e-5,
        0.003,
    );
}

fn least_mean_squares(changes: &[&str]) -> Run {
    let source = "replicas = 4000\ntrain = { epochs = 20, lrate = 0.05 }\ntest.t.every = [1, 5]
        patterns.p = { kind = 'random', input_coding = 'gaussian', teacher = 'linear', teacher_noise = 0.5, fresh = true, inputs = 10, outputs = 1, count = 20 }
        record = { theory = true, measures = ['teacher_distance', 'mse'] }";
    run(source, changes)
}

#[test]
fn least_mean_squares_follows_its_exact_recursion() {
    let cases: [(&[&str], _); 4] = [
        (&[], [0.30261, 0.089928, 0.089286]),
        (&["train.decay=0.02"], [0.33974, 0.16108, 0.16058]),
        (&["train.lrate=0.04", "train.lrate_halved_after=50"], [0.36474, 0.045751, 0.0081162]),
        (&["train.lrate=0.5", "train.normalize=true"], [0.29256, 0.10454, 0.10417]),
    ];
    for (changes, distances) in cases {
        let result = least_mean_squares(changes);
        result.assert_theory("test/t/teacher_distance", &figures(distances), 1e-5, 0.0);
        result.assert_theory("test/t/mse", &figures(distances.map(|distance| distance + 0.25)), 1e-5, 0.0);
    }
    let warns = |lrate: &str| {
        least_mean_squares(&["replicas=2", lrate]).warnings.iter().any(|text| text.contains("stable bound"))
    };
    assert_eq!([warns("train.lrate=0.16"), warns("train.lrate=0.17")], [false, true]);
}

#[test]
fn all_sets_of_a_replica_have_one_teacher() {
    let source = "replicas = 3\ntrain = { rule = 'least_squares', patterns = 'a' }\ntest.t.patterns = 'b'
        patterns.a = { kind = 'random', teacher = 'linear', inputs = 7, outputs = 3, count = 40 }
        patterns.b = { kind = 'random', teacher = 'linear', inputs = 7, outputs = 3, count = 9, input_coding = 'gaussian' }
        record.measures = ['tss', 'teacher_distance', 'weight_norm']";
    let result = run(source, &[]);
    assert!(
        result
            .get("test/t/tss")
            .iter()
            .chain(&result.get("test/t/teacher_distance"))
            .all(|&error| error < 1e-20)
    );
    assert!(result.get("test/t/weight_norm").iter().all(|norm| (norm * norm - 3.0).abs() < 1e-12));
    assert_ne!(result.at("network/weights", &[0]), result.at("network/weights", &[1]));
    assert_mentions(&refusal(source, &["patterns.a.shared=true"]), &["one teacher", "shared"]);
}
