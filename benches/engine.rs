//! Criterion benchmarks of the kernels, the generator, the ensemble and the writer.
//!
//! Each name says what its "elements" are. `docs/kernels.md` says how to run and compare them.

use std::hint::black_box;
use std::num::NonZeroUsize;
use std::time::Duration;

use associator::{Destination, Experiment, KernelKind, Options, Plan};
use associator_core::model::NoiseKind;
use associator_core::random::{Key, Purpose, fill};
use associator_core::simd::Cpu;
use criterion::{Criterion, SamplingMode, Throughput};
use fearless_simd::{Level, dispatch, prelude::*};

const ONE_THREAD: Options = Options { threads: NonZeroUsize::new(1), kernel: None, isa: None };
const SUMMARY_ONLY: [&str; 3] = ["record.replicas=0", "record.weights=none", "record.measures=tss"];

fn plan(mut experiment: Experiment, changes: &[&str], options: Options) -> Plan {
    for (key, value) in changes.iter().filter_map(|change| change.split_once('=')) {
        experiment.set(key, value).expect("the setting is valid");
    }
    Plan::new(experiment, options).expect("the experiment is valid")
}

/// A square net that learns one shared set, for about 10 ms.
fn square_net(units: usize, changes: &[&str], options: Options) -> Plan {
    let work = if options.kernel == Some(KernelKind::Reference) { 1 << 13 } else { 1 << 20 };
    let replicas = (work / (units * units + 64)).max(1).next_multiple_of(16);
    let text = format!(
        "replicas = {replicas}\npatterns.set = {{ kind = 'random', inputs = {units}, count = 16, shared = true }}
         train = {{ lrate = '0.1/n', epochs = 25 }}"
    );
    plan(
        Experiment::from_toml(&text, ".").expect("the text is valid"),
        &[&SUMMARY_ONLY, changes].concat(),
        options,
    )
}

fn time(criterion: &mut Criterion, group: &str, name: &str, throughput: Throughput, mut work: impl FnMut()) {
    criterion
        .benchmark_group(group)
        .throughput(throughput)
        .sampling_mode(SamplingMode::Flat)
        .bench_function(name, |bencher| bencher.iter(&mut work));
}

/// Reports `per_trial` elements for each trial of `plan`.
fn time_trials(criterion: &mut Criterion, group: &str, name: &str, plan: &Plan, per_trial: usize) {
    let elements = Throughput::Elements(plan.overview().trials as u64 * per_trial as u64);
    time(criterion, group, name, elements, || plan.run_dry().expect("the run succeeds"));
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn thread_counts() -> impl Iterator<Item = usize> {
    (0..).map(|power| 1 << power).take_while(|&threads| threads <= cores())
}

fn kernels(criterion: &mut Criterion) {
    let reference = ("reference".into(), Options { kernel: Some(KernelKind::Reference), ..ONE_THREAD });
    let levels = Cpu::available().flat_map(|cpu| {
        [KernelKind::ReplicaLanes, KernelKind::Blocked].map(|kernel| {
            (
                format!("{kernel}/{}", cpu.isa()),
                Options { kernel: Some(kernel), isa: Some(cpu.isa()), ..ONE_THREAD },
            )
        })
    });
    for (level, options) in levels.chain([reference]) {
        for units in [4, 8, 17, 32, 64] {
            let (name, plan) = (format!("{units}x{units}/{level}"), square_net(units, &[], options));
            time_trials(criterion, "kernel_trials", &name, &plan, 1);
            // Two multiply-adds for each weight: Gelem/s reads as GFLOP/s.
            time_trials(criterion, "kernel_flop", &name, &plan, 4 * units * units);
        }
    }
}

fn settings(criterion: &mut Criterion) {
    let cases: [(&str, &[&str]); 14] = [
        ("plain", &[]),
        ("threshold", &["network.activation=threshold"]),
        ("sigmoid", &["network.activation=sigmoid"]),
        ("stochastic", &["network.activation=stochastic"]),
        ("tanh", &["network.activation=tanh"]),
        ("hebb", &["train.rule=hebb"]),
        ("uniform_noise", &["train.noise=0.5"]),
        ("gaussian_noise", &["train.noise=0.5", "train.noise_kind=gaussian"]),
        ("permuted", &["train.order=permuted"]),
        ("sampled", &["train.order=sampled"]),
        ("own_sets_permuted", &["patterns.set.shared=false", "train.order=permuted"]),
        ("f64", &["precision=f64"]),
        ("default_measures", &["record.measures=[tss, ndp, nvl, vcor]"]),
        // Every weight decays through the denormal numbers.
        (
            "converged",
            &[
                "network.init=1e-25",
                "train.lrate=1/n",
                "patterns.set.target_coding=binary",
                "patterns.set.target_density=0",
            ],
        ),
    ];
    for (name, changes) in cases {
        time_trials(criterion, "8x8_trials", name, &square_net(8, changes, ONE_THREAD), 1);
    }
}

/// Multiply-adds on registers alone, with enough of them under way to fill the pipelines. Returns their count.
#[inline(always)]
fn multiply_add<S: Simd>(simd: S) -> usize {
    const ROUNDS: usize = 10_000_000;
    let factor = S::f32s::splat(simd, black_box(1e-3));
    let mut sums = black_box([factor; 12]);
    for _ in 0..ROUNDS {
        for sum in &mut sums {
            *sum = factor.mul_add(factor, *sum);
        }
    }
    let done = sums;
    ROUNDS * size_of_val(&black_box(done)) / size_of::<f32>()
}

/// One replica of a square net that learns from noisy patterns, on `threads` threads.
fn large_net(units: usize, threads: usize) -> Plan {
    let epochs = (3e11 / (4 * 384 * units * units) as f64).ceil();
    let text = format!(
        "patterns.set = {{ kind = 'random', inputs = {units}, count = 384 }}
         train = {{ lrate = '0.5/n', epochs = {epochs}, order = 'permuted', noise = 0.5 }}"
    );
    let options = Options { threads: NonZeroUsize::new(threads), ..ONE_THREAD };
    plan(Experiment::from_toml(&text, ".").expect("the text is valid"), &SUMMARY_ONLY, options)
}

fn large_nets(criterion: &mut Criterion) {
    let one_core = || dispatch!(Level::new(), simd => multiply_add(simd));
    time(criterion, "large_flop", "peak", Throughput::Elements((2 * one_core() * cores()) as u64), || {
        std::thread::scope(|scope| (0..cores()).for_each(|_| drop(scope.spawn(one_core))));
    });
    for units in [1000, 1024, 1025, 1537, 2048, 3001, 4096, 6007, 8192] {
        let name = format!("ladder/{units}");
        time_trials(criterion, "large_flop", &name, &large_net(units, cores()), 4 * units * units);
    }
    for threads in thread_counts() {
        let name = format!("one_replica/{threads}_threads");
        time_trials(criterion, "large_flop", &name, &large_net(4096, threads), 4 * 4096 * 4096);
    }
}

fn generator(criterion: &mut Criterion) {
    let mut values = vec![0.0; 64 * 128];
    for cpu in Cpu::available() {
        for kind in [NoiseKind::Uniform, NoiseKind::Gaussian] {
            time(
                criterion,
                "generator_draws",
                &format!("{kind}/{}", cpu.isa()),
                Throughput::Elements(values.len() as u64),
                || {
                    fill(
                        cpu,
                        Key::phase(0).to(Purpose::InputNoise),
                        Key::replica(0, 0),
                        kind,
                        64,
                        black_box(&mut values),
                    );
                },
            );
        }
    }
}

fn ensemble(criterion: &mut Criterion) {
    for (name, replicas) in [("central-tendency", 100_000), ("rule-of-78", 20_000)] {
        for threads in thread_counts() {
            let count = format!("replicas={replicas}");
            let options = Options { threads: NonZeroUsize::new(threads), ..ONE_THREAD };
            let plan = plan(
                Experiment::load(name).expect("it is built in"),
                &[&SUMMARY_ONLY[..], &[&count]].concat(),
                options,
            );
            let name = format!("{name}/{threads}_threads");
            time(criterion, "ensemble_replicas", &name, Throughput::Elements(replicas), || {
                plan.run_dry().expect("the run succeeds")
            });
        }
    }
}

/// The same training trials three ways, result file included.
fn studies(criterion: &mut Criterion) {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("the folder can be made");
    let sweep = "sweep.train.lrate={ from = 0.005, to = 0.05, steps = 1000 }";
    let cases: [(&str, &[&str]); 3] = [
        ("one_condition", &["replicas=64000"]),
        ("tested_every_epoch", &["replicas=64000", "test.clean.patterns=set", "test.clean.every=1"]),
        ("1000_conditions", &["replicas=64", sweep]),
    ];
    for (name, changes) in cases {
        let path = folder.path().join("result.h5");
        time(criterion, "study_replicas", name, Throughput::Elements(64_000), || {
            let experiment =
                Experiment::load(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/races/central-tendency.toml"));
            let plan = plan(experiment.expect("the race is there"), changes, Options::default());
            plan.run(Destination::new(&path), |_| true).expect("the run succeeds");
            std::fs::remove_file(&path).expect("the result is there");
        });
    }
}

/// Untrained nets cost next to nothing, so this times the way from records to a synced file.
fn writer(criterion: &mut Criterion) {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("the folder can be made");
    let (path, changes) = (
        folder.path().join("result.h5"),
        ["replicas=25000", "train.epochs=0", "record.replicas=all", "record.weights=final"],
    );
    let plan = square_net(32, &changes, Options::default());
    let bytes = vec![1; plan.overview().disk as usize];
    time(criterion, "writer", "result", Throughput::BytesDecimal(bytes.len() as u64), || {
        plan.run(Destination::new(&path), |_| true).expect("the run succeeds");
        std::fs::remove_file(&path).expect("the result is there");
    });
    time(criterion, "writer", "plain_write", Throughput::BytesDecimal(bytes.len() as u64), || {
        let written = std::fs::write(&path, &bytes).and_then(|()| std::fs::File::open(&path)?.sync_all());
        written.and_then(|()| std::fs::remove_file(&path)).expect("the disk has room");
    });
}

fn main() {
    let brisk = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1));
    let mut criterion = brisk.configure_from_args();
    for benchmarks in [kernels, settings, large_nets, generator, ensemble, studies, writer] {
        benchmarks(&mut criterion);
    }
    criterion.final_summary();
}
