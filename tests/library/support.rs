//! Running an experiment, and comparing numbers.

use associator::{Destination, Experiment, Isa, KernelKind, Options, Plan, Report, ResultFile};
use associator_core::simd::Cpu;

pub const CONFIGS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/configs");
pub const ALL_MEASURES: &str = r#"["tss", "mse", "ndp", "nvl", "vcor", "bit_error", "patterns_correct", "units_correct", "accuracy", "misses", "false_alarms"]"#;
pub const REFERENCE: Options = Options { threads: None, kernel: Some(KernelKind::Reference), isa: None };

pub struct Run {
    pub file: ResultFile,
    pub report: Report,
    /// Those given before the run.
    pub warnings: Vec<String>,
    _folder: tempfile::TempDir,
}

/// `source` is a built-in's name or the text of an experiment file, and each of `changes` is `key=value`.
pub fn experiment(source: &str, changes: &[&str]) -> associator::Result<Experiment> {
    let mut experiment = if source.contains(['=', '[']) {
        Experiment::from_toml(source, CONFIGS)
    } else {
        Experiment::load(source)
    }?;
    for change in changes {
        let (key, value) = change.split_once('=').unwrap();
        experiment.set(key, value)?;
    }
    Ok(experiment)
}

pub fn on(kernel: KernelKind) -> Options {
    Options { kernel: Some(kernel), ..Options::default() }
}

pub fn run(source: &str, changes: &[&str]) -> Run {
    run_with(source, changes, Options::default())
}

pub fn run_with(source: &str, changes: &[&str], options: Options) -> Run {
    let plan = Plan::new(experiment(source, changes).unwrap(), options).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("result.h5");
    let report = plan.run(Destination::new(&path), |_| true).unwrap();
    Run { file: ResultFile::open(&path).unwrap(), report, warnings: plan.warnings(), _folder: folder }
}

/// The message with which an experiment is refused.
pub fn refusal(source: &str, changes: &[&str]) -> String {
    match experiment(source, changes).and_then(|experiment| Plan::new(experiment, Options::default())) {
        Err(associator::Error::Input(message)) => message,
        other => panic!("{changes:?} should be refused, but gave {:?} for\n{source}", other.map(drop)),
    }
}

/// Each vectorised kernel that runs anything, on every instruction set of this machine. Those it lacks are named on stderr.
pub fn fast_engines() -> Vec<Options> {
    static REPORT: std::sync::Once = std::sync::Once::new();
    REPORT.call_once(|| {
        for isa in [Isa::Avx2, Isa::Avx512].into_iter().filter(|&isa| Cpu::with(isa).is_none()) {
            // Written directly, because the test harness would swallow `eprintln!`.
            std::io::Write::write_all(
                &mut std::io::stderr(),
                format!("NOT TESTED: this CPU lacks {isa}\n").as_bytes(),
            )
            .unwrap();
        }
    });
    [KernelKind::ReplicaLanes, KernelKind::Blocked, KernelKind::General]
        .into_iter()
        .flat_map(everywhere)
        .collect()
}

pub fn all_engines() -> Vec<Options> {
    [vec![REFERENCE], fast_engines()].concat()
}

impl Run {
    pub fn get(&self, path: &str) -> Vec<f64> {
        self.at(path, &[])
    }

    pub fn at(&self, path: &str, leading: &[u64]) -> Vec<f64> {
        self.file.variable(path).unwrap().read_at(leading).unwrap()
    }

    pub fn last(&self, path: &str) -> f64 {
        *self.get(path).last().unwrap()
    }

    pub fn labels(&self, path: &str, axis: &str) -> Vec<String> {
        let axis =
            self.file.variable(path).unwrap().axes.into_iter().find(|other| other.name == axis).unwrap();
        (0..axis.length()).map(|index| axis.label(index)).collect()
    }

    pub fn has(&self, path: &str) -> bool {
        self.file.variable(path).is_ok()
    }

    /// The paths of the variables that have a value for each replica.
    pub fn singles(&self) -> Vec<String> {
        let is_single = |path: &String| {
            self.file
                .variable(path)
                .is_ok_and(|variable| variable.axes.iter().any(|axis| axis.name == "replica"))
        };
        self.file.paths().unwrap().into_iter().filter(is_single).collect()
    }

    /// The mean of `path` over replicas, and its standard error.
    pub fn estimate(&self, path: &str) -> (Vec<f64>, Vec<f64>) {
        let replicas = self.report.outcomes[0][0].count(|_| true) as f64;
        (
            self.get(&format!("{path}_mean")),
            self.get(&format!("{path}_sd")).iter().map(|sd| sd / replicas.sqrt()).collect(),
        )
    }

    /// Checks means at some places against figures that are rounded to `rounding`, within 5 standard errors.
    #[track_caller]
    pub fn assert_means(&self, path: &str, expected: &[(usize, f64)], rounding: f64) {
        let (means, errors) = self.estimate(path);
        for &(place, figure) in expected {
            let (mean, error) = (means[place], errors[place]);
            assert!(
                (mean - figure).abs() <= 5.0 * error + rounding,
                "{path}[{place}] is {mean} +- {error}, not {figure}"
            );
        }
    }
}

impl Run {
    /// Checks the theory of `path` at some places against figures that are rounded to `rounding`, and then the means
    /// within 5 standard errors and a `bias`.
    #[track_caller]
    pub fn assert_theory(&self, path: &str, expected: &[(usize, f64)], rounding: f64, bias: f64) {
        let theory = self.get(&format!("{path}_theory"));
        for &(place, figure) in expected {
            assert!(
                (theory[place] - figure).abs() <= rounding,
                "the theory of {path}[{place}] is {}, not {figure}",
                theory[place]
            );
        }
        self.assert_means(path, expected, rounding + bias);
    }
}

/// Checks every single result against the reference's, in each kernel that takes the study and on each instruction set.
/// Returns those kernels.
#[track_caller]
pub fn assert_kernels_agree(source: &str, changes: &[&str]) -> Vec<KernelKind> {
    use KernelKind::{Blocked, General, PatternSpace, ReplicaLanes, Sparse};
    let changes = [changes, &["precision=f64"]].concat();
    let expected = run_with(source, &changes, REFERENCE);
    let takes = |&kernel: &KernelKind| Plan::new(experiment(source, &changes).unwrap(), on(kernel)).is_ok();
    let kernels =
        Vec::from_iter([ReplicaLanes, Blocked, General, PatternSpace, Sparse].into_iter().filter(takes));
    assert!(!kernels.is_empty(), "no vectorised kernel takes {changes:?}");
    for options in kernels.iter().copied().flat_map(everywhere) {
        let result = run_with(source, &changes, options);
        for path in expected.singles() {
            assert_close(
                &result.get(&path),
                &expected.get(&path),
                1e-7,
                &format!("{path} with {changes:?} on {options:?}"),
            );
        }
    }
    kernels
}

/// Equal within `tolerance`, relative to `max(1, |expected|)`; NaN equals NaN.
pub fn is_close(actual: f64, expected: f64, tolerance: f64) -> bool {
    (actual - expected).abs() <= tolerance * expected.abs().max(1.0) || (actual.is_nan() && expected.is_nan())
}

#[track_caller]
pub fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64, what: &str) {
    assert_eq!(actual.len(), expected.len(), "lengths of {what}");
    for (place, (&actual, &expected)) in actual.iter().zip(expected).enumerate() {
        assert!(is_close(actual, expected, tolerance), "{what}[{place}] is {actual}, not {expected}");
    }
}

#[track_caller]
pub fn assert_same_bits(actual: &[f64], expected: &[f64], what: &str) {
    assert_close(actual, expected, 0.0, what);
    assert!(
        actual.iter().zip(expected).all(|(a, b)| a.is_nan() || a.to_bits() == b.to_bits()),
        "signs of zero in {what}"
    );
}

#[track_caller]
pub fn assert_mentions(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in: {message}");
    }
}

/// One kernel on every instruction set that this CPU has.
pub fn everywhere(kernel: KernelKind) -> impl Iterator<Item = Options> {
    Cpu::available().map(move |cpu| Options { isa: Some(cpu.isa()), ..on(kernel) })
}
