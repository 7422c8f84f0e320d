//! Tests with sweeps and winners, lists of epochs, and misses and false alarms.

use crate::support::{ALL_MEASURES, assert_kernels_agree, assert_mentions, refusal, run};

const MEMORY: &str =
    "replicas = 3\ntrain = { rule = 'hebb', patterns = 'p' }\nnetwork = { activation = 'sign', temp = 0.4 }
    patterns.p = { kind = 'random', autoassociate = true, inputs = 75, count = 14 }
    patterns.cues = { kind = 'distortions', of = 'p', flip = 0.2, copies = 6 }
    test.t = { patterns = 'cues', detail = 'unit', steps = 6 }";

#[test]
fn sweeps_and_winners_agree_with_the_reference() {
    let measures = format!("record.measures={ALL_MEASURES}");
    let either: [&[&str]; 6] = [
        &[],
        &["network.self_connections=true", "patterns.p.inputs=16", "patterns.p.count=4", "replicas=1"],
        &["network.activation=tanh", "network.bias=true", "test.t.noise=0.3", "test.t.threshold=0.1"],
        &[
            "network.activation=stochastic",
            "test.t.lesion_weights=0.2",
            "test.t.threshold=1",
            "train.decay=0.01",
        ],
        &[
            "network.activation=threshold",
            "patterns.p.input_density=0.2",
            "patterns.p.center=both",
            "test.t.threshold=0.03",
        ],
        &[
            "network.activation=threshold",
            "patterns.p.input_active=6",
            "train.lrate=1",
            "test.t.threshold=4.5",
            "test.t.patterns=p",
        ],
    ];
    for changes in either {
        for update in ["test.t.update=parallel", "test.t.update=async"] {
            assert_kernels_agree(MEMORY, &[changes, &[update, &measures]].concat());
        }
    }
    for changes in [&["test.t.steps=1"][..], &["patterns.p.input_active=6", "patterns.cues.flip=0.03"]] {
        assert_kernels_agree(MEMORY, &[changes, &["test.t.activation=winners", &measures]].concat());
    }
}

#[test]
fn each_sweep_takes_a_chain_one_link_further() {
    let source = "train = { rule = 'hebb', lrate = 1 }\nnetwork.activation = 'threshold'\ntest.t.detail = 'unit'
        patterns.p.pairs = \"a 1 0 0 0 | 0 1 0 0\\nb 0 1 0 0 | 0 0 1 0\\nc 0 0 1 0 | 0 0 0 1\\nd 0 0 0 1 | 0 0 0 1\"";
    let result = run(source, &["sweep.test.t.steps=[1, 2, 3, 1000000000]"]);
    let active = |condition| {
        result.at("test/t/activation", &[condition])[..4].iter().position(|&output| output == 1.0)
    };
    assert_eq!([0, 1, 2, 3].map(active), [1, 2, 3, 3].map(Some));
}

#[test]
fn sweeps_clean_up_a_distorted_cue() {
    let changes = [
        "patterns.p.inputs=200",
        "record.measures=bit_error",
        "test.t.update=async",
        "sweep.test.t.steps=[1, 20]",
    ];
    let errors = run(MEMORY, &changes).get("test/t/bit_error_mean");
    assert!(errors[1] < errors[0] / 3.0, "{errors:?}");
}

#[test]
fn winners_take_in_ties_and_groups_pool_their_targets() {
    let source = "train = { rule = 'hebb', lrate = 1, patterns = 'p' }\nrecord.measures = ['misses', 'false_alarms']
        patterns.p.pairs = 'a 1 | 3 2 2 0'
        patterns.q = { pairs = \"kind,x,0,1,2,3\\nk,1,0,0,1,1\\nk,1,0,1,0,0\", header = true, input_columns = 'x', labels = 'kind' }
        test.t = { patterns = 'q', activation = 'winners', detail = 'unit', by = 'kind' }";
    let result = run(source, &[]);
    assert_eq!(result.get("test/t/activation"), [1.0, 1.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0]);
    assert_eq!(result.get("test/t/pattern_misses"), [0.5, 1.0]);
    for (measure, share) in [("misses", 2.0 / 3.0), ("false_alarms", 3.0 / 5.0)] {
        for path in [format!("test/t/{measure}"), format!("test/t/group_{measure}")] {
            assert!((result.last(&path) - share).abs() < 1e-6, "{path}");
        }
    }
}

#[test]
fn a_list_of_epochs_is_recorded_beside_the_phase_ends() {
    let result = run(MEMORY, &["train.epochs=9", "test.t.every=[4, 0, 4, 12]", "record.every=[2, 3]"]);
    assert_eq!(result.labels("test/t/tss", "epoch"), ["0", "4", "9"]);
    assert_eq!(result.labels("train/tss", "epoch"), ["2", "3", "9"]);
    assert_mentions(&result.warnings[0], &["test.t.every", "12"]);
}

#[test]
fn signs_that_are_fed_to_a_net_of_zeros_and_ones_get_a_warning() {
    assert_mentions(
        &run(MEMORY, &["patterns.p.input_coding=binary"]).warnings.join("\n"),
        &["test.t", "off value"],
    );
}

#[test]
fn readouts_without_a_meaning_are_refused_by_name() {
    assert_mentions(
        &refusal(MEMORY, &["patterns.p.autoassociate=false", "patterns.p.outputs=3"]),
        &["test.t.steps", "75", "3"],
    );
    assert_mentions(
        &refusal(MEMORY, &["test.t.activation=winners", "test.t.update=async"]),
        &["test.t.update", "winners"],
    );
    assert_mentions(&refusal(MEMORY, &["network.activation=winners"]), &["network.activation"]);
}
