//! Labelled sparse events: against the dense model and the reference, and as people write them.

use std::fmt::Write;
use std::num::NonZeroUsize;

use associator::{KernelKind, Options};
use associator_core::random::{Key, Stream};
use associator_core::simd::Cpu;

use crate::support::{
    ALL_MEASURES, REFERENCE, Run, assert_close, assert_mentions, assert_same_bits, refusal, run, run_with,
};

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// The setting that makes `contents` the events of `set`.
    fn set(&self, set: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.0.path().join(format!("{set}.tab"));
        std::fs::write(&path, contents).unwrap();
        format!("patterns.{set}.events = '{}'\n", path.display())
    }

    fn experiment(&self, contents: impl AsRef<[u8]>) -> String {
        self.set("a", contents) + "train = { lrate = 0.25, epochs = 2, patterns = 'a' }\n"
    }
}

/// The same pairs as events and as a dense set. The first has every label, so both number their units alike.
fn corpus(events: usize, cues: usize, outcomes: usize) -> (String, String) {
    let (mut stream, mut sparse, mut dense) =
        (Stream::new(Key::NETWORK, Key::replica(7, 0), 0), String::new(), String::new());
    for event in 0..events {
        write!(dense, "e{event}").unwrap();
        for (units, most, letter, ends) in [(cues, 6, 'c', ["\t", " |"]), (outcomes, 3, 'o', ["\n", "\n"])] {
            let chosen: Vec<usize> = if event == 0 {
                (0..units).collect()
            } else {
                (0..stream.below(most)).map(|_| stream.below(units)).collect()
            };
            sparse += &(chosen.iter().map(|unit| format!("{letter}{unit}")).collect::<Vec<_>>().join("_")
                + ends[0]);
            dense.extend(
                (0..units).map(|unit| if chosen.contains(&unit) { " 1" } else { " 0" }).chain([ends[1]]),
            );
        }
        if sparse.ends_with("\n\t\n") {
            // Such a line is blank, and no event.
            sparse.insert(sparse.len() - 2, '_');
        }
    }
    (sparse, dense)
}

fn assert_alike(run: &Run, expected: &Run, tolerance: f64, what: &str) {
    assert_eq!(run.singles(), expected.singles());
    expected.singles().iter().for_each(|path| {
        assert_close(&run.get(path), &expected.get(path), tolerance, &format!("{what}: {path}"))
    });
}

fn sparse_engines() -> impl Iterator<Item = Options> {
    Cpu::available().map(|cpu| Options {
        threads: None,
        kernel: Some(KernelKind::Sparse),
        isa: Some(cpu.isa()),
    })
}

#[test]
fn a_dense_set_written_as_events_gives_the_dense_result() {
    let folder = Folder::new();
    let rest = format!(
        "replicas = 2\ntrain = {{ lrate = 0.1, epochs = 3, order = 'permuted' }}\ntest.all = {{ every = 2, detail = 'unit' }}\nrecord.measures = {ALL_MEASURES}\n"
    );
    let activations = ["linear", "threshold", "sign", "sigmoid", "stochastic", "tanh"];
    for (index, (activation, rule)) in
        activations.iter().flat_map(|activation| ["delta", "hebb"].map(|rule| (activation, rule))).enumerate()
    {
        let (sparse, dense) = corpus(90, 11, [1, 17, 33, 50, 70][index % 5]);
        let (sparse, dense) =
            (folder.set("a", sparse) + &rest, format!("patterns.a.pairs = '''{dense}'''\n{rest}"));
        for (precision, tolerance) in [("precision=f64", 1e-12), ("precision=f32", 1e-4)] {
            let (activation, rule) =
                (format!("network.activation={activation}"), format!("train.rule={rule}"));
            let start = if index % 4 == 2 && activation.ends_with("old") {
                "network.init=0"
            } else {
                "network.init=0.3"
            };
            let changes = [
                precision,
                &activation,
                &rule,
                start,
                if index % 3 == 0 { "network.bias=true" } else { "seed=1" },
            ];
            let expected = run_with(&dense, &changes, REFERENCE);
            for options in sparse_engines().chain([REFERENCE]) {
                assert_alike(
                    &run_with(&sparse, &changes, options),
                    &expected,
                    tolerance,
                    &format!("{changes:?} {options:?}"),
                );
            }
        }
    }
}

#[test]
fn intervals_traces_and_unequal_rates_agree_with_the_reference_and_change_no_weight() {
    let folder = Folder::new();
    let text = folder.set("a", corpus(100, 20, 40).0)
        + &folder.set("b", "c1_new\to2_other\t3\nc2\to2\t4")
        + "precision = 'f64'
           train = [{ patterns = 'a', lrate = 0.05, absent_lrate = 0.01, target = 2, epochs = 2, order = 'permuted' }, { patterns = 'b', lrate = 0.2 }]
           test.b = { patterns = 'b', every = 2 }
           record = { traces = [['c1', 'o2'], ['new', 'other']], weights = 1, measures = ['tss', 'vcor', 'accuracy'] }";
    let (whole, intervals) = (run(&text, &[]), run(&text, &["record.every_events=40"]));
    assert_alike(&intervals, &run_with(&text, &["record.every_events=40"], REFERENCE), 1e-12, "laps");
    assert_eq!(intervals.labels("train/tss", "event"), ["40", "80", "100", "140", "180", "200", "207"]);
    assert_eq!(intervals.labels("test/b/tss", "event"), ["0", "80", "140", "200", "207"]);
    assert_eq!(intervals.get("outcome/epochs_run"), [2.0, 1.0]);
    assert_same_bits(
        &intervals.at("network/weights", &[0, 7]),
        &whole.at("network/weights", &[0, 3]),
        "weights",
    );
    assert_close(
        &[intervals.get("train/tss")[3..6].iter().sum()],
        &whole.get("train/tss")[1..2],
        1e-12,
        "tss",
    );
    assert_eq!(intervals.labels("traces/weight", "connection"), ["c1 -> o2", "new -> other"]);
    let weights = |output, input| {
        (0..8)
            .map(|interval| intervals.at("network/weights", &[0, interval, output, input])[0])
            .collect::<Vec<_>>()
    };
    let traces =
        weights(2, 1).into_iter().zip(weights(40, 20)).flat_map(<[f64; 2]>::from).collect::<Vec<_>>();
    assert_same_bits(&intervals.get("traces/weight"), &traces, "traces");
}

#[test]
fn threads_change_no_bit_and_no_label() {
    let folder = Folder::new();
    let lines = (0..40_000)
        .map(|event: u32| format!("c{}_c{}\to{}\n", event % 701, event.pow(2) % 89, event * 7 % 3001));
    let text = folder.experiment(lines.collect::<String>()) + "test.all = {}";
    let changes = ["train.order=permuted", "train.epochs=1", "record.measures=[tss, vcor, accuracy]"];
    let [one, three] = [1, 3].map(|threads| {
        run_with(&text, &changes, Options { threads: NonZeroUsize::new(threads), ..Options::default() })
    });
    assert_alike(&three, &one, 0.0, "threads");
    assert_eq!(three.labels("network/weights", "output")[..3], ["o0", "o7", "o14"]);
    let unmeasured = run(&text, &[changes[0], changes[1], "record.train=false", "record.weights=1"]);
    assert_same_bits(&unmeasured.at("network/weights", &[0, 1]), &one.get("network/weights"), "weights");
}

#[test]
fn the_light_blocks_the_tone() {
    let [light, tone, bell] = run("blocking", &[]).at("traces/weight", &[0, 100])[..] else {
        panic!("three traces")
    };
    let left = 0.9f64.powi(50);
    assert_close(&[light, tone, bell], &[1.0 - left / 2.0, left / 2.0, 0.5], 1e-4, "weights");
}

#[test]
fn files_as_people_write_them_give_the_clean_result() {
    let folder = Folder::new();
    let clean = run(&folder.experiment("cues\toutcomes\na_grün\tx\n\ty\ngrün\t\ngrün\t\n"), &[]);
    assert_eq!(clean.labels("network/weights", "input"), ["a", "grün"]);
    let utf16: Vec<u8> =
        "\u{feff}a_grün\tx\n\ty\ngrün\t\t2".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms: [&[u8]; 9] = [
"cues\toutcomes\na_grün\tx\n\ty\ncues\toutcomes\ngrün\t\t2".as_bytes(),
        "a_grün\tx\n\ty\ngrün\t\ngrün\t".as_bytes(),
        "\u{feff}Cues\tOutcomes\tFrequency\r\na_grün\tx\t1\r\n\ty\t1\r\nnever\tnever\t0\r\ngrün\t\t2\r\n\u{1a}".as_bytes(),
        "\na__grün_\t_x \n\n \n\t\t\n\ty\t\t\ngrün\t\t2.0\n\n".as_bytes(),
        "a_grün_a\tx_x\r\ty\rgrün\t\t2\r".as_bytes(),
        "frequency\tOUTCOMES\tcues\n1\tx\ta_grün\n1\ty\t\n2\t\tgrün".as_bytes(),
        "\"Cues\"\t\"Outcomes\"\n\"a_grün\"\t\"x\"\n\"\"\t\"y\"\n\"grün\"\t\"\"\t2".as_bytes(),
        "outcomes\tcues\nx\ta_grün\ny\t\n\tgrün\t2".as_bytes(),
        &utf16,
    ];
    for form in forms {
        let (run, what) = (run(&folder.experiment(form), &[]), String::from_utf8_lossy(form));
        assert_alike(&run, &clean, 0.0, &what);
        assert!(
            ["input", "output"]
                .iter()
                .all(|axis| run.labels("network/weights", axis) == clean.labels("network/weights", axis)),
            "{what}"
        );
    }
    let counted = run(&folder.experiment("a_a_b\tx_x"), &["patterns.a.duplicates=count", "train.epochs=1"]);
    assert_eq!(counted.get("network/weights"), [0.5, 0.25]);
}

#[test]
fn labels_never_trained_add_nothing_and_are_counted() {
    let folder = Folder::new();
    let text = folder.experiment("cues\toutcomes\na\tx\nb\ty")
        + &folder.set("held", "a_q_r\tx\nq\tx\nb\tz\nb\tx_y")
        + "test.held = { patterns = 'held', detail = 'unit' }";
    let run = run(&text, &["record.measures=accuracy"]);
    assert_eq!(run.get("test/held/activation"), [0.4375, 0.0, 0.0, 0.0, 0.0, 0.4375, 0.0, 0.4375]);
    assert_eq!(
        (run.get("test/held/pattern_accuracy"), run.last("test/held/accuracy")),
        (vec![1.0, 0.0, 0.0, 0.0], 0.25)
    );
    assert_mentions(
        &run.warnings.join("\n"),
        &["2 cues never trained, such as q, r", "1 outcome never trained"],
    );
}

#[test]
fn measures_follow_the_target() {
    let folder = Folder::new();
    let text = folder.experiment("a_b\tx\nb\ty")
        + "test.all = {}\nrecord.measures = ['accuracy', 'bit_error', 'weight_distance']";
    for target in ["train.target=0.25", "train.target=3"] {
        let run = run(&text, &[target, "train.epochs=500"]);
        assert_close(
            &["accuracy", "bit_error", "weight_distance"].map(|name| run.last(&format!("test/all/{name}"))),
            &[1.0, 0.0, 0.0],
            1e-4,
            target,
        );
    }
}

#[test]
fn refusals_name_the_line_or_the_key() {
    let folder = Folder::new();
    let files: [(&[u8], &[&str]); 12] = [
        (b"V1\tV2\na\tx", &["line 1", "header = true"]),
        (b"cues,outcomes\n\"a,x\nb,y", &["line 2", "never closed"]),
        (b"cues\toutcomes\tfrequency\na\tx\t", &["line 2", "a frequency is a number"]),
        (b"cues\toutcomes\r\na\tx\r\n\r\na x\r\n", &["a.tab", "line 4", "no tab"]),
        (b"a\tx\t-1", &["line 1", "a frequency is a number"]),
        (b"a\tx\t2.000", &["plain digits"]),
        (b"a\tx\t1\tmore", &["three columns"]),
        (b"freq\tcues\toutcomes", &["column 1", "`frequency`"]),
        (b"a\tx\n\xfc\tx", &["line 2", "UTF-8"]),
        (b"cues\toutcomes\n", &["no event"]),
        (b"a\t\n", &["an outcome"]),
        (b"a\tx\t1e9\nb\tx", &["1,000,000,000 events"]),
    ];
    files
        .iter()
        .for_each(|(contents, hints)| assert_mentions(&refusal(&folder.experiment(contents), &[]), hints));
    let text = folder.experiment("a\tx") + "patterns.dense.pairs = 'p 1 | 1'";
    let changes: [(&[&str], &str); 6] = [
        (&["train.lrate=1/n"], "needs a number"),
        (&["patterns.a.center=input"], "does not apply"),
        (&["record.traces=a"], "list of cues"),
        (&["record.traces=[[a, x], [b, x]]"], "no cue is called `b`"),
        (&["record.every_events=1", "train.ecrit=1"], "remove one"),
        (&["train.patterns=dense", "train.target=2", "patterns.dense.center=both"], "centred targets"),
    ];
    changes.iter().for_each(|(changes, hint)| assert_mentions(&refusal(&text, changes), &[hint]));
    let other = folder.set("b", "b\tx").split('=').nth(1).unwrap().trim().to_owned();
    assert_mentions(
        &refusal(
            &text,
            &[&format!("sweep.patterns.a.events=[{other}, {}]", other.replace("b.tab", "a.tab"))],
        ),
        &["differ in their labels"],
    );
    std::fs::write(folder.0.path().join("w.csv"), ",p,q\nr,1,2").unwrap();
    assert_mentions(
        &refusal(&text, &[&format!("network.weights={}", folder.0.path().join("w.csv").display())]),
        &["weight_rows"],
    );
    let huge: String = (0..1_000_000).map(|label| format!("c{label}\to{label}\n")).collect();
    assert_mentions(&refusal(&folder.experiment(huge), &["patterns.a.header=false"]), &["TB of memory"]);
}
