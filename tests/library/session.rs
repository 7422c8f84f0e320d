//! Stepping through an experiment, as the viewer does.

use associator::{Session, Stride, examples};

use crate::support::{REFERENCE, assert_close, assert_mentions, assert_same_bits, experiment, run, run_with};

fn run_phase(session: &mut Session) {
    while session.cycle() < Stride::Phase {}
}

/// Like a result, it has no negative zero.
fn weights(session: &Session) -> Vec<f64> {
    let network = session.network();
    (0..network.outputs * network.inputs)
        .map(|place| session.weight(place / network.inputs, place % network.inputs) + 0.0)
        .collect()
}

#[test]
fn stepping_gives_replica_0_of_the_built_ins_that_train() {
    let recording = [
        "replicas=1",
        "record.weights=final",
        "record.train=true",
        "record.measures=tss",
        "record.every=1",
        "record.theory=false",
    ];
    let early_end = ["train.1.ecrit=2", "train.noise=0.1", "network.init=0.5", "network.bias=true"];
    let cases = examples::all()
        // The past tense would take the scalar reference many minutes.
        .filter(|example| example.text.contains("train]") && example.name != "past-tense")
        .map(|example| (example.name, &[][..]))
        .chain([("overregularization", &early_end[..])]);
    for (name, changes) in cases {
        let mut session = Session::new(experiment(name, changes).unwrap()).unwrap();
        (0..session.phase_number().1).for_each(|_| run_phase(&mut session));
        let swept = session.condition.split_terminator(", ").filter(|part| !part.starts_with("condition"));
        let condition = Vec::from_iter(swept.map(String::from));
        let changes: Vec<&str> =
            recording.iter().chain(changes).copied().chain(condition.iter().map(String::as_str)).collect();
        let reference = run_with(name, &changes, REFERENCE);
        // The session is in the first of any named conditions.
        let own = weights(&session);
        assert_same_bits(&own, &reference.get("network/weights")[..own.len()], name);
        let curve = reference.get("train/tss");
        let (expected, stepped): (Vec<_>, Vec<_>) =
            session.curve().iter().map(|&(epoch, tss)| (curve[epoch as usize - 1], tss)).unzip();
        assert_close(&stepped, &expected, 1e-6, name);
    }
}

#[test]
fn changes_keep_the_weights_and_refusals_change_nothing() {
    let mut session = Session::new(experiment("hebb-correlation", &["train.lrate=0.1"]).unwrap()).unwrap();
    run_phase(&mut session);
    session.change(&["train.lrate"], "0.3").unwrap();
    assert_mentions(&session.load("orthogonal.pat").unwrap_err().to_string(), &["line", "2 inputs"]);
    assert_mentions(&session.change(&["train.lrate"], "-1").unwrap_err().to_string(), &["0 or more"]);
    run_phase(&mut session);
    assert_close(&weights(&session), &[1.6, 0.0], 1e-6, "weights");
}

#[test]
fn a_long_curve_is_thinned_and_keeps_its_end() {
    let mut session = Session::new(experiment("xor", &["train.epochs=20001"]).unwrap()).unwrap();
    run_phase(&mut session);
    assert!((2000..=4096).contains(&session.curve().len()));
    assert_eq!(session.curve().last().unwrap().0, 20001.0);
}

#[test]
fn saved_weights_start_a_run() {
    let folder = tempfile::tempdir().unwrap();
    let single = "patterns.a.pairs = 'a 2 | 1'\ntrain.lrate = 0.1";
    for (index, name) in ["jets-and-sharks", "hebb-limits", single].into_iter().enumerate() {
        let (mut session, path) = (
            Session::new(experiment(name, &[]).unwrap()).unwrap(),
            folder.path().join(format!("{index}.csv")),
        );
        while session.cycle() < Stride::Epoch {}
        session.save(&path).unwrap();
        assert_mentions(&session.save(&path).unwrap_err().to_string(), &["exists"]);
        let start = format!("network.weights={}", path.display());
        assert_same_bits(
            &run(name, &[&start, "train.epochs=0", "replicas=1"]).get("network/weights"),
            &weights(&session),
            name,
        );
    }
}

#[test]
fn changing_the_pairs_in_mid_epoch_begins_a_new_one() {
    let mut session = Session::new(
        experiment("patterns.p.file = 'rule78.pat'\npatterns.p.inputs = 8\ntrain = {}", &[]).unwrap(),
    )
    .unwrap();
    (0..9).for_each(|_| _ = session.cycle());
    session.change(&["patterns.p.only"], "p147").unwrap();
    assert_eq!([session.cycle(), session.cycle()], [Stride::Cycle, Stride::Phase]);
    assert_eq!(session.trial().unwrap().0, 0);
}

#[test]
fn a_hebbian_net_diverges_only_when_a_run_would() {
    let changes = ["train.lrate=1e20", "precision=f32"];
    let mut session = Session::new(experiment("hebb-correlation", &changes).unwrap()).unwrap();
    run_phase(&mut session);
    assert_eq!(
        (session.has_diverged(), run("hebb-correlation", &changes).last("outcome/diverged")),
        (false, 0.0)
    );
}

#[test]
fn a_change_that_needs_double_precision_gets_it() {
    let mut session =
        Session::new(experiment("patterns.p.pairs = 'a 1 | 1'\ntrain.lrate = 0.5", &[]).unwrap()).unwrap();
    run_phase(&mut session);
    session.change(&["train.lrate"], "1e-12").unwrap();
    run_phase(&mut session);
    assert_close(&weights(&session), &[0.5 + 0.5e-12], 1e-15, "weights");
}

#[test]
fn saved_weights_keep_every_label() {
    let awkward =
        "-ed_'-ed_'s_bias_Intercept_'bias_ a _a\u{1b}\\b_a\\u{1b}_1;2;3;4;5;6;7;8;9_Unnamed: 0_\"_+1_a,b";
    let folder = tempfile::tempdir().unwrap();
    let cases =
        [awkward, "7", "bias", "1;2;3;4"].into_iter().flat_map(|labels| [(labels, false), (labels, true)]);
    for (index, (labels, bias)) in cases.enumerate() {
        let [events, saved] = ["tab", "csv"].map(|ending| folder.path().join(format!("{index}.{ending}")));
        let first = labels.split('_').next().unwrap();
        std::fs::write(&events, format!("cues\toutcomes\n{labels}\t{labels}\n{first}\t\n")).unwrap();
        let study = format!("patterns.a.events = {events:?}\nnetwork.bias = {bias}\ntrain.lrate = 0.03");
        let mut session = Session::new(experiment(&study, &[]).unwrap()).unwrap();
        while session.cycle() < Stride::Epoch {}
        session.save(&saved).unwrap();
        let again = run(&study, &[&format!("network.weights={}", saved.display()), "train.epochs=0"]);
        for axis in ["input", "output"] {
            assert_eq!(again.labels("network/weights", axis), Vec::from_iter(labels.split('_')));
        }
        assert_same_bits(&again.get("network/weights"), &weights(&session), labels);
    }
}
