//! The rules that set the weights at once.

use associator::{Array, Network};

use crate::support::{assert_close, assert_kernels_agree, assert_mentions, refusal, run};

const PAIRS: &str =
    "replicas = 3\npatterns.p = { kind = 'random', inputs = 20, count = 12, input_coding = 'gaussian' }
    train = [{ epochs = 2, decay = 0.01 }, { rule = 'least_squares' }, { epochs = 1, noise = 0.1 }]
    test.t = { every = 1 }\nrecord = { weights = 'phase', measures = ['tss', 'bit_error'] }";

#[test]
fn solved_phases_agree_with_the_reference_among_other_phases() {
    let cases: [&[&str]; 5] = [
        &["network.bias=true", "patterns.p.shared=true", "sweep.train.2.ridge=[0, 2]"],
        &["patterns.p.fresh=true", "patterns.p.outputs=1", "replicas=1"],
        &["train.2.rule=max_margin", "network.weight_range=[0, inf]", "network.bias=true"],
        &["train.2.rule=max_margin", "network.self_connections=false"],
        &[
            "patterns.p.input_coding=binary",
            "patterns.p.input_active=3",
            "patterns.p.target_active=2",
            "patterns.p.count=60",
            "train.3.noise=0",
        ],
    ];
    for changes in cases {
        assert_kernels_agree(PAIRS, changes);
    }
}

/// The slow delta rule converges to the same weights, with decay in the place of a ridge.
#[test]
fn least_squares_is_where_the_delta_rule_ends() {
    let pairs = "precision = 'f64'\npatterns.p = { kind = 'random', inputs = 9, count = 5, input_coding = 'gaussian' }\n";
    for net in [["seed=0"; 2], ["network.bias=true", "network.self_connections=false"]] {
        for (count, ridge) in [(5, 0.0), (5, 3.0), (20, 0.0), (20, 3.0)] {
            let size = format!("patterns.p.count={count}");
            let changes = [net[0], net[1], &size, "record.train=false"];
            let solved =
                run(&format!("{pairs}train = {{ rule = 'least_squares', ridge = {ridge} }}"), &changes);
            let decay = 1e-4 * ridge / f64::from(count);
            let learned = run(
                &format!("{pairs}train = {{ lrate = 1e-4, decay = {decay:e}, epochs = 200000 }}"),
                &changes,
            );
            assert_close(
                &solved.get("network/weights"),
                &learned.get("network/weights"),
                3e-3,
                &format!("{changes:?}, {ridge}"),
            );
        }
    }
}

#[test]
fn least_squares_counts_frequencies_and_takes_the_shortest_of_many() {
    let table = "train.rule = 'least_squares'\npatterns.p = { pairs = \"a 1 1 | 1\\nb 1 1 | 0\\nc 2 2 | 1\", frequency = { a = 3 } }";
    assert_close(&run(table, &[]).get("network/weights"), &[5.0 / 16.0; 2], 1e-12, "weights");
    let events =
        ["tone_light\tfood\n".repeat(3), "tone_light\t\nlight\tfood\n".into(), "light\t\n".repeat(3)]
            .concat();
    let source =
        format!("train.rule = 'least_squares'\npatterns.p.events = \"\"\"cues\toutcomes\n{events}\"\"\"");
    let result = run(&source, &[]);
    assert_close(&result.get("network/weights"), &[0.5, 0.25], 1e-12, "end state");
    assert_close(&result.get("train/tss"), &[1.5], 1e-12, "tss of the new weights");
    assert_close(
        &run(&source, &["network.bias=true"]).get("network/weights"),
        &[0.5, 0.125],
        1e-12,
        "with a twin of `light`",
    );
}

#[test]
fn the_widest_margin_is_the_one_worked_out_by_hand() {
    let source = "train.rule = 'max_margin'\nanalysis.compute = 'margin'\nnetwork.activation = 'sign'
        patterns.p.pairs = \"a 2 0 | 1 1 1\\nb 0 -1 | -1 1 1\\nc 4 1 | 1 1 -1\\nd 9 0 | 1 1 1\"";
    let (result, root) = (run(source, &["patterns.p.only=[a, b, d]"]), 5f64.sqrt());
    assert_close(
        &result.get("network/weights"),
        &[1.0, 2.0, 1.0, -2.0, 1.0, -2.0].map(|weight| weight / root),
        1e-9,
        "weights",
    );
    assert_close(&result.get("analysis/margin"), &[2.0 / root], 1e-9, "margin");
    let bounded = run(source, &["network.weight_range=[0, inf]"]).get("network/weights");
    assert_close(
        &bounded,
        &[1.0 / root, 2.0 / root, 0.0, 0.0, 0.0, 0.0],
        1e-9,
        "inseparable units get zeros",
    );
}

#[test]
fn a_column_of_dates_hides_neither_the_margin_nor_the_other_inputs() {
    let table = |origin: f64, step: f64| {
        let rows = [(-10.0, 1, -1), (0.0, -1, -1), (1.0, -1, 1), (10.0, 1, 1), (3.0, 0, 1)];
        let rows: String = rows
            .iter()
            .map(|(date, other, target)| format!("r {} {other} | {target}\n", origin + step * date))
            .collect();
        format!(
            "network = {{ bias = true, activation = 'sign' }}\npatterns.p.pairs = '''{rows}'''\ntest.t = {{}}\nrecord.measures = 'bit_error'"
        )
    };
    for origin in [2000.0, 1e6] {
        let source = table(origin, 1.0)
            + "\ntrain.rule = 'max_margin'\nanalysis.compute = ['margin', 'critical_load']";
        let result = run(&source, &[]);
        assert_eq!([result.last("test/t/bit_error"), result.last("analysis/censored")], [0.0, 1.0]);
        // The boundary lies between the dates 0 and 1, and the second input takes on as much of the bias as it may.
        let margin = result.last("analysis/margin") * origin;
        assert!((0.5..0.51).contains(&margin), "{margin}");
    }
    let fit = |origin, step| {
        let result = run(
            &(table(origin, step) + "\ntrain.rule = 'least_squares'\n[analysis]"),
            &["network.activation=linear", "record.measures=tss"],
        );
        ["analysis/rank", "analysis/least_squares_tss", "test/t/tss"].map(|path| result.last(path))
    };
    for (origin, step) in [(1.7e9, 1e4), (1.7e12, 1e9)] {
        assert_close(&fit(origin, step), &fit(0.0, 1.0), 1e-6, "rank and tss");
    }
}

#[test]
fn a_network_solves_and_then_goes_on_learning() {
    let mut net = Network::new(&[("inputs", 2.into()), ("outputs", 1.into())]).unwrap();
    let pairs = || {
        (Array::new(&[2, 2], vec![1.0, 1.0, 1.0, -1.0]).unwrap(), Array::new(&[2], vec![3.0, 1.0]).unwrap())
    };
    let (inputs, targets) = pairs();
    net.train(inputs, targets, &[("rule", "least_squares".into())], || true).unwrap();
    assert_close(&net.weights().unwrap().0, &[2.0, 1.0], 1e-12, "solved");
    let (inputs, targets) = pairs();
    net.train(inputs, targets, &[("rule", "hebb".into()), ("lrate", 0.1.into())], || true).unwrap();
    assert_close(&net.weights().unwrap().0, &[2.4, 1.2], 1e-12, "learned");
}

#[test]
fn settings_that_a_solver_cannot_honour_are_refused_by_name() {
    let cases: [(&[&str], _); 8] = [
        (&["train.2.lrate=0.1"], "train.2.lrate"),
        (&["train.2.epochs=2"], "train.2.epochs"),
        (&["train.2.noise=0.1"], "train.2.noise"),
        (&["train.1.ridge=1"], "train.1.ridge"),
        (&["train.1.lesion_weights=0.1"], "earlier lesions"),
        (&["network.weight_range=[0, inf]"], "weight_range"),
        (&["train.2.rule=max_margin", "train.2.ridge=1"], "train.2.ridge"),
        (&["train.2.rule=max_margin", "network.threshold=1"], "threshold"),
    ];
    for (changes, part) in cases {
        assert_mentions(&refusal(PAIRS, changes), &[part]);
    }
}
