//! Word lists, vectors, end states and `nearest`, in every kernel. `tests/python/test_lexicons.py` compares them with NumPy.

use associator::{KernelKind, Options};

use crate::learning::Dice;
use crate::support::{
    REFERENCE, assert_close, assert_kernels_agree, assert_mentions, assert_same_bits, everywhere, refusal,
    run, run_with,
};

/// A word list and its vectors, as files.
struct Lexicon {
    folder: tempfile::TempDir,
}

impl Lexicon {
    fn new(words: usize, dimensions: usize) -> Self {
        let (mut dice, lexicon) = (Dice::new(5), Self { folder: tempfile::tempdir().unwrap() });
        let (mut list, mut vectors) = ("word,lexeme,kind,frequency\n".to_owned(), String::new());
        for number in 0..words {
            let word: String = (0..3 + number % 5)
                .map(|_| dice.pick(&['a', 'e', 'i', 'k', 'l', 'n', 's', 't', 'é']))
                .collect();
            let plural = if number % 3 == 0 { "_l0" } else { "" };
            list += &format!("{word},l{number}{plural},{},{}\n", number % 3, dice.pick(&[1, 1, 2]));
            let values: String =
                (0..dimensions).map(|_| format!(" {}", dice.pick(&[-1.25, -0.3, 0.1, 0.7, 1.9]))).collect();
            vectors += &format!("l{number}{values}\n");
        }
        lexicon.write("words.csv", &list);
        lexicon.write("vectors.txt", &vectors);
        lexicon
    }

    /// Returns the path in quotes.
    fn write(&self, name: &str, text: &str) -> String {
        std::fs::write(self.folder.path().join(name), text).unwrap();
        self.path(name)
    }

    fn path(&self, name: &str) -> String {
        format!("'{}'", self.folder.path().join(name).display())
    }

    fn experiment(&self) -> String {
        let set = format!(
            "events = {}, vectors = {}, ngrams = 3, outcome_column = 'lexeme'",
            self.path("words.csv"),
            self.path("vectors.txt")
        );
        format!(
            "patterns.all = {{ {set} }}\npatterns.some = {{ {set}, where = {{ kind = [0, 1] }} }}
             train = {{ patterns = 'some', lrate = 0.02, epochs = 3, order = 'permuted' }}
             test.all = {{ patterns = 'all', detail = 'pattern', by = 'kind' }}
             test.some = {{ patterns = 'some', candidates = 'all', every = 1 }}
             record = {{ measures = ['mse', 'vcor', 'bit_error', 'nearest'] }}"
        )
    }
}

#[test]
fn vectors_agree_with_the_reference_under_every_kind_of_setting() {
    let settings: [&[&str]; 8] = [
        &["record.measures=[mse,nearest]"],
        &["network.bias=true", "train.target=0.5", "train.absent_lrate=0.01"],
        &["train.target_noise=0.3", "test.some.target_noise=0.2", "replicas=2"],
        &["train.input_noise=0.05", "test.all.input_noise=0.1"],
        &["train.rule=hebb", "train.decay=0.01", "record.train=false"],
        &["network.weight_range=0.05", "train.normalize=true", "test.all.lesion_weights=0.2"],
        &["record.every_events=25", "record.traces=[[aka, 0]]"],
        &["network.activation=tanh", "train.margin=0.1", "test.some.detail=unit"],
    ];
    for (changes, dimensions) in settings.into_iter().zip([70, 5, 33, 16, 100, 3, 17, 48]) {
        let kernels = assert_kernels_agree(&Lexicon::new(150, dimensions).experiment(), changes);
        assert_eq!(kernels.contains(&KernelKind::Sparse), !changes[0].contains("input_noise"), "{changes:?}");
        assert!(kernels.contains(&KernelKind::Blocked));
    }
}

#[test]
fn nearest_and_traces_agree_with_the_reference_on_generated_sets() {
    let text = "replicas = 3\ntrain = { patterns = 'a', epochs = 2 }
                patterns.a = { kind = 'random', inputs = 20, outputs = 21, count = 90 }
                patterns.b = { kind = 'distortions', of = 'a', flip = 0.1, copies = 5 }
                test.own = { patterns = 'a', every = 1, detail = 'pattern' }
                test.noisy = { patterns = 'b', candidates = 'a', input_noise = 0.3 }
                record = { measures = ['nearest'], traces = [[0, 20], [19, 3]] }";
    let changes: [&[&str]; 5] = [
        &["replicas=1"],
        &["patterns.a.center=both", "patterns.a.target_coding=gaussian"],
        &["patterns.a.fresh=true", "record.every_events=40"],
        &["patterns.a.input_active=3", "patterns.a.target_active=2", "train.rule=hebb", "train.lrate=1"],
        &["network.activation=sign", "train.lrate=0.1", "test.own.activation=winners"],
    ];
    for changes in changes {
        assert_kernels_agree(text, changes);
        let nearest = run(text, changes).last("test/own/nearest_mean");
        assert!((0.01..1.0).contains(&nearest), "{nearest} with {changes:?}");
    }
    let result = run(text, &["replicas=1"]);
    let weights = result.get("network/weights");
    assert_eq!(result.get("traces/weight")[4..], [weights[20 * 20], weights[3 * 20 + 19]]);
}

#[test]
fn nearest_needs_a_strictly_higher_correlation_than_any_different_candidate_has() {
    let text = "patterns.own.pairs = '''
                alone 1 0 0 0 0 | 1 0 0 0
                twin 0 1 0 0 0 | 0 1 0 0
                other_twin 0 0 1 0 0 | 0 1 0 0
                tied 0 0 0 1 0 | 0 0 1 0
                other_tied 0 0 0 1 0 | 0 0 0 1
                flat 0 0 0 0 1 | 1 1 1 1
                silent 0 0 0 0 0 | 1 1 0 0'''
                patterns.louder.pairs = 'a 0 0 0 0 0 | 3 1 1 1'
                train = { patterns = 'own', rule = 'hebb', lrate = 0.1 }
                test.own = { patterns = 'own', detail = 'pattern' }
                test.louder = { patterns = 'own', detail = 'pattern', candidates = 'louder' }
                record.measures = ['nearest']";
    for options in
        everywhere(KernelKind::Blocked).chain(everywhere(KernelKind::ReplicaLanes)).chain([REFERENCE])
    {
        let result = run_with(text, &[], options);

        assert_eq!(result.get("test/own/pattern_nearest"), [1.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0]);
        assert_eq!(result.get("test/louder/pattern_nearest"), [0.0, 1.0, 1.0, 1.0, 1.0, 0.0, 0.0]);
    }
    assert_mentions(
        &run(text, &["record.measures=[tss]"]).warnings.concat(),
        &["test.louder.candidates", "`nearest`"],
    );
    assert_mentions(&refusal(text, &["test.own.candidates=owm"]), &["test.own.candidates", "own"]);
}

#[test]
fn the_end_state_of_conditioning_shares_out_the_outcome() {
    let text = "patterns.a.events = '''tone_light\tfood\t3\ntone_light\t\t1\nlight\tfood\t1\nlight\t\t3'''
                train.rule = 'least_squares'";
    let result = run(text, &[]);
    assert_eq!(result.labels("network/weights", "input"), ["tone", "light"]);
    assert_close(&result.get("network/weights"), &[0.5, 0.25], 1e-12, "the end state");
}

#[test]
fn threads_change_no_bit_of_an_end_state() {
    let lexicon = Lexicon::new(3000, 200);
    let text = lexicon
        .experiment()
        .replace("lrate = 0.02, epochs = 3, order = 'permuted'", "rule = 'least_squares'");
    let [one, three] = [1, 3].map(|threads| {
        run_with(&text, &[], Options { threads: std::num::NonZero::new(threads), ..Options::default() })
    });
    for path in one.singles() {
        assert_same_bits(&one.get(&path), &three.get(&path), &path);
    }
    assert!(one.last("test/some/nearest") > 0.5);
}

#[test]
fn words_become_ngrams_of_grapheme_clusters() {
    let lexicon = Lexicon::new(1, 1);
    let labels = |text: &str, length: usize| {
        let text = format!(
            "patterns.a = {{ events = {}, ngrams = {length} }}\ntrain.lrate = 0.1",
            lexicon.write("list.txt", text)
        );
        let result = run(&text, &[]);
        ["input", "output"].map(|axis| result.labels("network/weights", axis).join(" "))
    };
    assert_eq!(labels("ox\nbox\n", 3), ["#ox ox# #bo box", "ox box"]);
    assert_eq!(labels("Word\r\nword\r\na\r\n", 5), ["#word word# #a#", "word a"]);
    assert_eq!(labels("word,frequency\ne\u{301}t,2\n", 2), ["#e\u{301} e\u{301}t t#", "e\u{301}t"]);
    assert_eq!(labels("a b\nc\nd\n", 5), ["#a b# #c# #d#", "a b c d"]);
    assert_eq!(labels("cues\toutcomes\nab_c\tx\n", 3), ["#ab ab# #c#", "x"]);
    let counted = format!(
        "patterns.a = {{ events = {}, ngrams = 3 }}\ntrain.lrate = 0.1",
        lexicon.write("n.txt", "ox\t4\nbox\t1\n")
    );
    assert_mentions(&refusal(&counted, &[]), &["outcomes or frequencies"]);
}

#[test]
fn vectors_are_read_as_people_save_them() {
    let lexicon = Lexicon::new(1, 1);
    let experiment = |name: &str, text: &str| {
        format!(
            "patterns.a = {{ events = '''cues\toutcomes\np\tox\nq\tox_,''', vectors = {} }}\ntrain.lrate = 1",
            lexicon.write(name, text)
        )
    };
    let files = [
        ("a.vec", "4 3\n\" 9 9 9 \n, 1 2 3 \nOx 7 7 7 \nox 0.5 0 -1 \n", "0 1 2"),
        ("glove.txt", "ox 0.5 0 -1\n\" 9 9 9\n, 1 2 3", "0 1 2"),
        ("a.csv", "word,x,y,z\nox,0.5,0,-1\n\",\",1,2,3\n", "x y z"),
        ("pandas.csv", ",0,1,2\nox,0.5,0,-1\n\",\",1,2,3\n", "0 1 2"),
        ("indexed.csv", ",word,x,y,z\n0,ox,0.5,0,-1\n1,\",\",1,2,3\n", "x y z"),
        ("r.txt", "\"V1\" \"V2\" \"V3\"\n\"ox\" 0.5 0 -1\n\",\" 1 2 3\n", "V1 V2 V3"),
        ("german.csv", "\u{feff}Wort;x;y;z\r\nox;0,5;0;-1\r\n,;1;2;3\r\n", "x y z"),
        ("a.tsv", "ox\t0.5\t0\t-1\n,\t1\t2\t3\n", "0 1 2"),
    ];
    for (name, text, labels) in files {
        let result = run(&experiment(name, text), &[]);
        assert_eq!(result.get("network/weights"), [0.5, 1.5, 0.0, 2.0, -1.0, 2.0], "{name}");
        assert_eq!(result.labels("network/weights", "output").join(" "), labels, "{name}");
    }
    let faults: [(&str, &[&str]); 5] = [
        ("ox 1 2\nother 3 4\n", &["patterns.a.vectors", "no row for 1 outcome", "`,`"]),
        ("ox 1 2\n, 3\n", &["line 2", "1 number"]),
        ("ox 1 2\n, 3 nan\n", &["line 2, column 3", "finite"]),
        ("ox 1 2\n, 3 4\nox 5 6\n", &["two different rows for `ox`"]),
        ("", &["no vectors"]),
    ];
    for (text, hints) in faults {
        assert_mentions(&refusal(&experiment("bad.txt", text), &[]), hints);
    }
    let other = "\ntrain.patterns = 'a'\npatterns.b.events = '''p\tox'''";
    assert_mentions(&refusal(&(experiment("a.vec", files[0].1) + other), &[]), &["differ in `vectors`"]);
}

#[test]
fn events_and_tables_share_a_net_by_label() {
    let lexicon = Lexicon::new(1, 1);
    let table = lexicon.write("t.csv", "name,light,tone,|,food\nboth,1,1,|,1\nlight,1,0,|,0\n");
    let text = format!(
        "patterns.table.file = {table}\npatterns.events.events = '''cues\toutcomes\ntone_light\tfood\nlight\t\nbell\tshock'''
         train = [{{ patterns = 'table', lrate = 0.25 }}, {{ patterns = 'events', lrate = 0.25, epochs = 0 }}]
         test.table = {{ patterns = 'table', detail = 'unit' }}\ntest.events = {{ patterns = 'events', detail = 'unit' }}"
    );
    assert_kernels_agree(&text, &["train.2.epochs=2"]);
    for changes in [&[][..], &["train.1.patterns=events"], &["train.2.patterns=table"]] {
        let result = run(&text, changes);
        let [table, events] = ["table", "events"].map(|test| result.get(&format!("test/{test}/activation")));
        assert_eq!(table, events[..table.len()], "{changes:?}");
        assert_eq!(table[0], 0.4375);
    }
}

#[test]
fn the_kernel_follows_the_density_of_the_inputs() {
    let kernel = |active: usize, as_events: bool| {
        let is_on = |pair: usize, unit: usize| (7 * pair + unit) % 400 < active;
        let pair = |pair: usize| {
            let units = (0..400).filter(|&unit| !as_events || is_on(pair, unit));
            if as_events {
                return format!(
                    "{}\to{}\n",
                    units.map(|unit| format!("c{unit}_")).collect::<String>(),
                    pair % 100
                );
            }
            let targets: String = (0..100).map(|unit| format!(" {}", (pair + unit) % 3)).collect();
            format!(
                "p{pair}{} |{targets}\n",
                units.map(|unit| if is_on(pair, unit) { " 1" } else { " 0" }).collect::<String>()
            )
        };
        let key = if as_events { "events" } else { "pairs" };
        let text = format!(
            "patterns.a.{key} = '''{}'''\ntrain.lrate = 0.001",
            (0..500).map(pair).collect::<String>()
        );
        run(&text, &[]).file.attribute("kernel").unwrap()
    };
    for as_events in [false, true] {
        assert_eq!([kernel(8, as_events), kernel(300, as_events)], ["sparse", "blocked"]);
    }
}

#[test]
fn stochastic_perceptrons_on_several_sets_agree_with_the_reference() {
    let text = "replicas = 2\nnetwork = { activation = 'stochastic', temp = 3, bias = true }
                patterns.few = { kind = 'random', inputs = 90, outputs = 70, count = 9, input_coding = 'binary' }
                patterns.many = { kind = 'random', inputs = 90, outputs = 70, count = 210, input_coding = 'binary' }
                train = [{ patterns = 'few', lrate = 0.3, epochs = 9 }, { patterns = 'many', lrate = 0.3, epochs = 3, order = 'permuted' }]
                test.few = { patterns = 'few', every = 4 }\ntest.many = { patterns = 'many', detail = 'pattern' }";
    for changes in
        [&[][..], &["network.activation=threshold"], &["network.activation=linear", "train.lrate=0.01"]]
    {
        assert!(assert_kernels_agree(text, changes).contains(&KernelKind::PatternSpace));
    }
}
