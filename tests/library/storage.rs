//! The classic capacities, each beside its formula: Cover, Gardner, Willshaw, Hopfield and Kohonen.

use crate::support::{assert_close, assert_mentions, refusal, run};

const UNIT: &str = "replicas = 2000\nrecord.theory = true\nanalysis.compute = 'critical_load'
    patterns.p = { kind = 'random', input_coding = 'gaussian', inputs = 20, outputs = 1, count = 100 }";
const NON_NEGATIVE: &str = "network.weight_range=[0, inf]";

#[test]
fn the_critical_count_has_the_mean_and_the_variance_2n() {
    let result = run(UNIT, &[]);
    result.assert_theory("analysis/critical_load", &[(0, 2.0)], 1e-6, 0.0);
    let variance = (20.0 * result.last("analysis/critical_load_sd")).powi(2);
    assert!((variance - 40.0).abs() < 7.0, "{variance}");
    assert_eq!((result.last("analysis/censored_mean"), result.report.warnings.len()), (0.0, 0));
    run(UNIT, &[NON_NEGATIVE]).assert_theory("analysis/critical_load", &[(0, 1.0)], 1e-6, 0.0);
}

#[test]
fn the_critical_count_is_where_each_replica_stops_being_separable() {
    for net in ["network.bias=true", NON_NEGATIVE, "patterns.p.input_coding=binary"] {
        let changes = ["replicas=30", "patterns.p.inputs=9", "record.theory=false", net];
        let counts = run(UNIT, &changes).get("analysis/critical_load");
        let sweep = ["analysis.compute=separable", "sweep.patterns.p.count={from=1, to=50, steps=50}"];
        let separable = run(UNIT, &[&changes[..], &sweep].concat()).get("analysis/separable");
        let expected =
            Vec::from_iter((0..30).map(|replica| separable[replica..].iter().step_by(30).sum::<f64>() / 9.0));
        assert_close(&counts, &expected, 1e-6, net);
    }
}

#[test]
fn a_set_that_is_too_short_is_censored_and_the_run_says_so() {
    let result = run(UNIT, &["patterns.p.count=40"]);
    result.assert_theory("analysis/censored", &[(0, 0.5)], 1e-9, 0.0);
    result.assert_means("analysis/critical_load", &[(0, result.last("analysis/critical_load_theory"))], 0.0);
    assert_mentions(&result.report.warnings[0], &["censored", "too low"]);
}

#[test]
fn non_negative_weights_act_as_further_pairs() {
    let result =
        run(UNIT, &[NON_NEGATIVE, "analysis.compute=separable", "sweep.patterns.p.count=[15, 20, 25]"]);
    result.assert_theory("analysis/separable", &[(0, 0.8042), (1, 0.5), (2, 0.2257)], 5e-5, 0.0);
    assert_mentions(&refusal(UNIT, &["network.weight_range=[0, 1]"]), &["critical_load", "[0, inf]"]);
}

#[test]
fn the_widest_margin_is_gardners() {
    let changes = ["replicas=40", "patterns.p.inputs=200", "analysis.compute=margin"];
    let free = run(UNIT, &[&changes[..], &["sweep.patterns.p.load=[0.5, 1, 1.5]"]].concat());
    free.assert_theory("analysis/margin", &[(0, 1.0343), (1, 0.4707), (2, 0.1861)], 5e-5, 0.01);
    assert_eq!(free.file.attribute("limit_theories").unwrap(), "analysis/margin");
    let trained =
        format!("{UNIT}\ntrain.rule = 'max_margin'\ntest.t = {{}}\nrecord.measures = 'zero_weights'");
    let bounded = run(&trained, &[&changes[..], &[NON_NEGATIVE, "patterns.p.load=0.5"]].concat());
    bounded.assert_theory("analysis/margin", &[(0, 0.4707)], 5e-5, 0.01);
    bounded.assert_theory("test/t/zero_weights", &[(0, 0.5)], 0.0, 0.01);
}

#[test]
fn willshaws_net_misses_nothing_and_has_the_exact_false_alarms() {
    let measures = "record.measures=[false_alarms, misses, zero_weights]";
    let small = [
        "patterns.pairs.inputs=256",
        "patterns.pairs.input_active=8",
        "patterns.pairs.target_active=8",
        "network.threshold=7.5",
    ];
    let result = run(
        "willshaw",
        &[&small[..], &[measures, "replicas=200", "sweep.patterns.pairs.count=[500, 710]"]].concat(),
    );
    result.assert_theory("test/recall/false_alarms", &[(0, 0.00103085), (1, 0.00605416)], 5e-9, 0.0);
    result.assert_theory("test/recall/misses", &[(0, 0.0), (1, 0.0)], 0.0, 0.0);
    result.assert_theory("test/recall/zero_weights", &[(0, (1.0 - 1.0 / 1024f64).powi(500))], 1e-7, 0.0);
    let large = run("willshaw", &["patterns.pairs.count=7268", "replicas=20"]);
    large.assert_theory("test/recall/false_alarms", &[(0, 0.0012565)], 5e-8, 0.0);
    assert_eq!(large.file.attribute("kernel").unwrap(), "sparse");
    assert_mentions(&large.file.attribute("exact_theories").unwrap(), &["test/recall/false_alarms"]);
    for other in ["test.recall.threshold=6.5", "test.recall.activation=winners"] {
        let result = run("willshaw", &[&small[..], &["patterns.pairs.count=500", other]].concat());
        result.assert_means(
            "test/recall/false_alarms",
            &[(0, result.last("test/recall/false_alarms_theory"))],
            0.0,
        );
    }
}

#[test]
fn the_covariance_rule_has_its_exact_cross_talk() {
    let source = "replicas = 300\ntrain = { rule = 'hebb', lrate = 0.08223684210526316 }\ntest.t = {}
        record = { theory = true, train = false, weights = 'none', measures = ['ndp', 'mse', 'bit_error'] }
        [patterns.p]\nkind = 'random'\ninputs = 256\ncount = 64\ncenter = 'both'
        input_coding = 'binary'\ntarget_coding = 'binary'\ninput_density = 0.05\ntarget_density = 0.05";
    let result = run(source, &[]);
    result.assert_theory("test/t/ndp", &[(0, 0.0475)], 1e-9, 0.0);
    result.assert_theory("test/t/mse", &[(0, 0.0148535)], 5e-8, 0.0);
    result.assert_means("test/t/bit_error", &[(0, 0.00148)], 5e-5);
}

#[test]
fn hopfields_net_has_its_exact_errors_after_one_step_and_its_overlap_at_rest() {
    let one_step =
        ["test.recall.steps=1", "test.recall.update=parallel", "record.measures=bit_error", "replicas=2000"];
    let sizes = ["patterns.memories.inputs=100", "patterns.memories.count=14"];
    for (self_connections, figure) in [("seed=0", 0.00289264), ("network.self_connections=true", 0.000815116)]
    {
        let result = run("hopfield", &[&one_step[..], &sizes, &[self_connections]].concat());
        result.assert_theory("test/recall/bit_error", &[(0, figure)], 5e-9, 0.0);
    }
    let settled = run(
        "hopfield",
        &[
            "patterns.memories.inputs=2000",
            "replicas=2",
            "sweep.patterns.memories.load=[0.1, 0.1375, 0.1385]",
        ],
    );
    settled.assert_theory("test/recall/ndp", &[(0, 0.9980)], 5e-5, 1e-3);
    let theory = settled.get("test/recall/ndp_theory");
    assert!(theory[1] > 0.96 && theory[2].is_nan(), "{theory:?}");
    let finite = run(
        "hopfield",
        &["patterns.memories.inputs=500", "patterns.memories.load=0.18", "test.recall.detail=pattern"],
    );
    let overlaps = finite.get("test/recall/pattern_ndp");
    let surviving = overlaps.iter().filter(|&&overlap| overlap > 0.9).count() as f64 / overlaps.len() as f64;
    assert!((surviving - 0.5).abs() < 0.15, "{surviving}");
}

#[test]
fn kohonens_associator_passes_on_its_exact_share_of_noise() {
    let source = "replicas = 1000\ntrain.rule = 'least_squares'\nrecord = { theory = true, measures = 'mse' }
        patterns.p = { kind = 'random', input_coding = 'gaussian', inputs = 30, count = 12 }
        test.t = { input_noise = 1, noise_kind = 'gaussian' }";
    run(source, &[]).assert_theory("test/t/mse", &[(0, 12.0 / 17.0)], 1e-12, 0.0);
    let auto = run(source, &["patterns.p.autoassociate=true", "network.self_connections=true"]);
    auto.assert_theory("test/t/mse", &[(0, 0.4)], 1e-12, 0.0);
}

#[test]
fn decay_gives_each_age_the_bit_error_of_a_large_net() {
    let changes = ["network.weight_range=inf", "train.decay=0.02", "patterns.pairs.count=600"];
    let ages = [(599, 0.0211), (574, 0.1132), (499, 0.3959)];
    run("palimpsest", &changes).assert_theory("test/recall/pattern_bit_error", &ages, 5e-5, 0.002);
}
