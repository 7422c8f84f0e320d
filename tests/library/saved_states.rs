//! A long replica is saved as it runs, and goes on from there to the bits of a run that was never stopped.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use associator::{Destination, Error, KernelKind, Options, Plan, ResultFile};

use crate::support::{ALL_MEASURES, assert_mentions, assert_same_bits, experiment, on};

/// A run that expects to be resumed saves a replica after half a second.
const LONG_ENOUGH: Duration = Duration::from_millis(1200);

fn states(output: &Path) -> Vec<PathBuf> {
    let files = std::fs::read_dir(output.with_extension("h5.parts"))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    files
        .filter(|path| {
            path.to_string_lossy().contains("-state-")
                && path.extension().is_some_and(|ending| ending == "h5")
        })
        .collect()
}

/// Runs `text` straight, and then with a stop in its second phase, which is lengthened to suit the machine.
/// `harm` may change the saved state. Returns the resumed share and the warnings.
fn stop_and_resume(text: &str, options: Options, harm: impl Fn(&Path)) -> (f64, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    let [straight, stopped] = ["straight.h5", "stopped.h5"].map(|name| folder.path().join(name));
    let (mut epochs, options) = (1, Options { threads: 1.try_into().ok(), ..options });
    let destination = Destination::new(&stopped).resuming(true);
    let plan = loop {
        let changes = [
            format!("train.2.epochs={epochs}"),
            format!("record.measures={ALL_MEASURES}"),
            "record.every=log".into(),
        ];
        let plan =
            Plan::new(experiment(text, &changes.each_ref().map(String::as_str)).unwrap(), options).unwrap();
        let start = Instant::now();
        plan.run(Destination::new(&straight).replacing(true), |_| true).unwrap();
        let shortfall = LONG_ENOUGH.div_duration_f64(start.elapsed());
        if shortfall <= 1.0 {
            match plan.run(destination, |_| states(&stopped).is_empty()) {
                Err(Error::Interrupted) => break plan,
                // The machine has become less busy, and the run ended before it could be stopped.
                finished => finished.map(|_| std::fs::remove_file(&stopped).unwrap()).unwrap(),
            }
        }
        assert!(start.elapsed() < Duration::from_secs(60), "no state was saved");
        epochs = (epochs as f64 * (1.3 * shortfall).clamp(1.5, 12.0)).ceil() as u64;
    };

    assert!(plan.has_kept_work(None, destination));
    harm(&states(&stopped)[0]);
    let report = plan.run(destination, |_| true).unwrap();
    let [expected, resumed] = [straight, stopped.clone()].map(|path| ResultFile::open(&path).unwrap());
    for path in expected.paths().unwrap() {
        if let Ok(variable) = expected.variable(&path) {
            assert_same_bits(
                &resumed.variable(&path).unwrap().read().unwrap(),
                &variable.read().unwrap(),
                &path,
            );
        }
    }
    assert!(!stopped.with_extension("h5.parts").exists());
    (report.resumed, report.warnings)
}

#[track_caller]
fn assert_resumes(text: &str, kernel: KernelKind) {
    let (resumed, warnings) = stop_and_resume(text, on(kernel), |_| ());
    assert!(resumed > 0.0 && warnings.is_empty(), "{resumed}, {warnings:?}");
}

fn study(replicas: usize, [inputs, outputs, count]: [usize; 3], network: &str, phase: &str) -> String {
    format!(
        "replicas = {replicas}\nnetwork = {{ {network} }}\npatterns.set = {{ kind = 'random', inputs = {inputs}, outputs = {outputs}, count = {count} }}
         train = [{{ lrate = '0.1/n' }}, {{ lrate = '0.2/n', order = 'permuted', {phase} }}]\ntest.it.every = 'log'\nrecord.weights = 'phase'"
    )
}

const NOISY: &str = "noise = 0.3, decay = 0.001, lrate_halved_after = 1e6";

#[test]
fn a_batch_and_a_single_replica_of_a_small_net() {
    assert_resumes(&study(13, [9, 6, 301], "bias = true", NOISY), KernelKind::ReplicaLanes);
    assert_resumes(
        &study(1, [9, 6, 301], "activation = 'stochastic'", "lesion_weights = 0.2, noise = 0.1"),
        KernelKind::ReplicaLanes,
    );
}

#[test]
fn conditions_that_share_a_batch() {
    let text = study(1, [9, 6, 5], "weight_range = 0.4", NOISY)
        + "\nsweep.train.2.decay = { from = 0.001, to = 0.01, steps = 12 }";
    assert_resumes(&text, KernelKind::ReplicaLanes);
}

#[test]
fn a_large_net_in_the_middle_of_an_epoch() {
    assert_resumes(&study(1, [300, 200, 5003], "activation = 'tanh'", NOISY), KernelKind::Blocked);
    assert_resumes(&study(1, [3000, 3, 1001], "init = 0.01", NOISY), KernelKind::Blocked);
    assert_resumes(
        &study(1, [300, 200, 5003], "weight_range = 0.05", "lesion_inputs = 0.1"),
        KernelKind::General,
    );
}

#[test]
fn pattern_space_and_its_perceptrons() {
    assert_resumes(
        &study(1, [400, 100, 301], "bias = true", "target_noise = 0.3, decay = 0.01"),
        KernelKind::PatternSpace,
    );
    assert_resumes(
        &study(1, [100, 70, 1501], "activation = 'sign'", "").replace("0.2/n", "0.1/n"),
        KernelKind::PatternSpace,
    );
}

#[test]
fn events() {
    let lines: String =
        (0..3000).map(|event| format!("c{}_d{}\to{}\n", event % 53, event % 89, event % 301)).collect();
    let text = format!(
        "patterns.set.events = '''{lines}'''\ntrain = [{{ lrate = 0.01 }}, {{ lrate = 0.02, decay = 0.02, order = 'sampled' }}]"
    );
    assert_resumes(&text, KernelKind::Sparse);
}

#[test]
fn fresh_pairs_and_weights_that_are_bits() {
    let fresh = "patterns.set = { kind = 'random', inputs = 900, count = 40001, fresh = true, input_active = 3, target_active = 1 }
        network.weight_range = [0, 1]\ntrain = [{ rule = 'hebb', lrate = 1 }, { rule = 'hebb', lrate = 1 }]\nrecord.train = false";
    assert_resumes(fresh, KernelKind::Sparse);
    let taught = study(3, [9, 2, 301], "", NOISY)
        .replace("kind = 'random'", "kind = 'random', teacher = 'sign', fresh = true");
    assert!(taught.contains("fresh"));
    assert_resumes(&taught, KernelKind::ReplicaLanes);
}

#[test]
fn the_reference() {
    assert_resumes(&study(1, [20, 9, 1001], "bias = true", NOISY), KernelKind::Reference);
}

#[test]
fn a_damaged_state_is_computed_again() {
    let flip_the_middle = |path: &Path| {
        let mut bytes = std::fs::read(path).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle..middle + 100].iter_mut().for_each(|byte| *byte ^= 0x55);
        std::fs::write(path, bytes).unwrap();
    };
    let (resumed, warnings) =
        stop_and_resume(&study(1, [900, 700, 50], "", NOISY), on(KernelKind::Blocked), flip_the_middle);
    assert_eq!(resumed, 0.0);
    assert_mentions(&warnings.join("\n"), &["computed again"]);
}
