//! Every rule and every setting of learning, alone and together, in every kernel against the scalar reference.
//!
//! The settings are enumerated from `Requirement`, so a new one does not compile here until a study can have it.

use associator::{Activation, KernelKind, Options, Order, Plan, Rule};
use associator_core::model::Requirement;
use associator_core::random::{Key, Stream};
use strum::{IntoEnumIterator, VariantArray};

use crate::kernels::differences;
use crate::support::{ALL_MEASURES, REFERENCE, Run, assert_same_bits, everywhere, experiment, run_with};

/// A seeded source of choices.
pub struct Dice(Stream);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Stream::new(Key::NETWORK, Key::replica(seed, 0), 0))
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.below(choices.len())]
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.0.below(count) == 0
    }
}

/// A small experiment, as a file and changes to it.
pub struct Study {
    pub text: String,
    pub changes: Vec<String>,
    _folder: tempfile::TempDir,
}

impl Study {
    /// One that has all of `wanted`, as far as they go together.
    pub fn new(dice: &mut Dice, wanted: &[Requirement]) -> Self {
        let has = |requirement| wanted.contains(&requirement);
        let (is_sparse, folder) = (has(Requirement::Events), tempfile::tempdir().unwrap());
        let inputs = dice.pick(&[3, 8, 17, 33, 70, 260]);
        let is_square = has(Requirement::NoSelfConnections) && !is_sparse;
        let inputs = if is_square { inputs.min(70) } else { inputs };
        let outputs = if is_square {
            inputs
        } else {
            dice.pick(&[1, 2, 5, 16, 19, 67][..if inputs > 70 { 4 } else { 6 }])
        };
        let (count, bias) = (dice.pick(&[1, 2, 7, 20, 45, 131]), dice.one_in(2));
        let activation = dice.pick(Activation::VARIANTS);
        let is_listed = inputs >= 17
            && !(has(Requirement::FreshPairs) || has(Requirement::SparseCodes))
            && dice.one_in(3);
        let values = dice.pick(&[[1.0; 2], [0.6, -1.3]]);

        let mut set = |count: usize| {
            if is_sparse {
                return format!(
                    "{{ events = '''{}''', duplicates = 'count' }}",
                    events(dice, count + 1, inputs, outputs)
                );
            }
            if is_listed {
                return format!(
                    "{{ pairs = '''{}''' }}",
                    sparse_pairs(dice, count, [inputs, outputs], values)
                );
            }
            let drawing = if has(Requirement::FreshPairs) {
                "fresh = true"
            } else {
                dice.pick(&["shared = true", "shared = false"])
            };
            if has(Requirement::SparseCodes) {
                let active =
                    format!("input_active = {}, target_active = {}", inputs.min(3) - 1, outputs.div_ceil(8));
                return format!(
                    "{{ kind = 'random', inputs = {inputs}, outputs = {outputs}, count = {count}, {drawing}, {active} }}"
                );
            }
            let coding = dice.pick(&["bipolar", "binary", "gaussian"]);
            let targets =
                if matches!(activation, Activation::Sign | Activation::Tanh) { "bipolar" } else { "binary" };
            let center =
                if activation == Activation::Linear { dice.pick(&["none", "none", "both"]) } else { "none" };
            format!(
                "{{ kind = 'random', inputs = {inputs}, outputs = {outputs}, count = {count}, {drawing}, input_coding = '{coding}', target_coding = '{targets}', center = '{center}' }}"
            )
        };
        let sets = [set(count), set(5)];
        let lrate = 0.3 / (inputs + 1) as f64;
        let mut phase = |epochs: &[u64]| {
            format!(
                "{{ patterns = 'a', lrate = {lrate}, epochs = {}, order = '{}' }}",
                dice.pick(epochs),
                dice.pick(Order::VARIANTS)
            )
        };
        let phases = [phase(&[1, 2, 5]), phase(&[0, 1, 3, 3]), phase(&[0, 2])].join(", ");
        let damage = dice.pick(&["", "", ", lesion_weights = 0.3, weight_noise = 0.01"]);
        let text = format!(
            "seed = {}\nreplicas = {}\nprecision = 'f64'
             network = {{ activation = '{activation}', temp = 0.5, bias = {bias} }}
             patterns = {{ a = {}, b = {} }}\ntrain = [{phases}]
             test.own = {{ patterns = 'a', every = 1 }}\ntest.other = {{ patterns = 'b', detail = 'unit'{damage} }}
             record = {{ measures = {ALL_MEASURES}, weights = 'phase' }}",
            dice.pick(&[1, 2, 3, 4, 5]),
            dice.pick(&[1, 1, 2, 5]),
            sets[0],
            sets[1]
        );
        let mut changes = Vec::new();
        for &requirement in wanted {
            let phase = dice.pick(&["train", "train", "train.1", "train.2"]);
            let label = |input: usize| if is_sparse { format!("c{input}") } else { input.to_string() };
            changes.extend(match requirement {
                Requirement::Pairs
                | Requirement::Events
                | Requirement::SparseCodes
                | Requirement::FreshPairs => vec![],
                // It takes no other setting of its phase, so `solved.rs` compares it with the reference.
                Requirement::Solution => vec![],
                Requirement::Mask | Requirement::NoSelfConnections if is_sparse => {
                    vec![]
                }
                Requirement::Rule(rule) => vec![format!("{phase}.rule={rule}")],
                Requirement::ScaledTargets if text.contains("'both'") => vec![],
                Requirement::ScaledTargets => vec![format!("{phase}.target=0.7")],
                Requirement::Intervals if has(Requirement::Criterion) => vec![],
                Requirement::Intervals => vec![format!("record.every_events={}", dice.pick(&[6, 50]))],
                Requirement::DrawnTrials => {
                    vec![format!("{phase}.order=sampled"), format!("{phase}.trials={}", dice.pick(&[3, 45]))]
                }
                Requirement::SeveralSets => vec!["train.2.patterns=b".into()],
                Requirement::InputNoise => vec![format!("{phase}.input_noise=0.3")],
                Requirement::TargetNoise => vec![format!("{phase}.target_noise=0.3")],
                Requirement::Criterion => {
                    vec![format!("{phase}.ecrit={}", dice.pick(&[0.0713, 0.2713]) * (count * outputs) as f64)]
                }
                Requirement::StartingWeights if has(Requirement::Mask) => vec![],
                Requirement::StartingWeights => vec!["network.init=0.1".into()],
                Requirement::Mask => {
                    let path = folder.path().join("net.net");
                    std::fs::write(&path, network_file(dice, inputs, outputs, bias)).unwrap();
                    vec![format!("network.file='{}'", path.display())]
                }
                Requirement::NoSelfConnections => vec!["network.self_connections=false".into()],
                Requirement::WeightRange => {
                    let [low, high] =
                        dice.pick(&[[-1.7, 2.3], [0.0, f64::INFINITY], [f64::NEG_INFINITY, 1.0], [0.4, 3.0]]);
                    vec![format!("network.weight_range=[{}, {}]", low * lrate, high * lrate)]
                }
                Requirement::Threshold => vec![
                    format!("network.threshold={}", dice.pick(&[-0.13, 0.21])),
                    "test.other.threshold=0.07".into(),
                ],
                Requirement::Margin => vec![format!("{phase}.margin=0.17")],
                Requirement::AbsentRate => {
                    vec![format!("{phase}.absent_lrate={}", dice.pick(&[0.0, 0.37, 1.3]) * lrate)]
                }
                Requirement::FallingRate => {
                    vec![format!("{phase}.lrate_halved_after={}", dice.pick(&[2.5, 70.0]))]
                }
                Requirement::Normalization => vec![format!("{phase}.normalize=true")],
                Requirement::Decay => vec![format!("{phase}.decay={}", dice.pick(&[0.003, 0.07, 0.19]))],
                // Lesions make ties common, and under such decay the allowance for them has faded within an epoch.
                Requirement::FastDecay if has(Requirement::Lesions) => {
                    vec![
                        format!("{phase}.decay={}", dice.pick(&[0.3, 1.0])),
                        "network.threshold=0.013".into(),
                    ]
                }
                Requirement::FastDecay => vec![format!("{phase}.decay={}", dice.pick(&[0.3, 1.0]))],
                Requirement::Salience => vec![format!(
                    "{phase}.salience={{ {} = 0.4, {} = 0, {} = 1.7 }}",
                    label(0),
                    label(1),
                    label(inputs - 1)
                )],
                Requirement::Lesions => {
                    vec![format!("{phase}.{}=0.3", dice.pick(&["lesion_weights", "lesion_inputs"]))]
                }
                Requirement::WeightNoise => vec![format!("{phase}.weight_noise=0.05")],
            });
        }
        Self { text, changes, _folder: folder }
    }

    /// Each requirement has one chance in `odds`, but those that decide the kind of set have fewer.
    pub fn random(dice: &mut Dice, odds: usize) -> Self {
        let wanted = Vec::from_iter(requirements().filter(|&own| {
            dice.one_in(
                if matches!(own, Requirement::Events | Requirement::SparseCodes | Requirement::FreshPairs) {
                    6
                } else {
                    odds
                },
            )
        }));
        Self::new(dice, &wanted)
    }

    pub fn changes<'a>(&'a self, more: &[&'a str]) -> Vec<&'a str> {
        self.changes.iter().map(String::as_str).chain(more.iter().copied()).collect()
    }

    pub fn run(&self, more: &[&str], options: Options) -> Run {
        run_with(&self.text, &self.changes(more), options)
    }

    /// Every vectorised kernel that takes it, on every instruction set. Any other must refuse it by name.
    pub fn engines(&self) -> Vec<Options> {
        let takes = |options: &Options| match Plan::new(
            experiment(&self.text, &self.changes(&[])).unwrap(),
            *options,
        ) {
            Ok(_) => true,
            Err(error) if error.to_string().contains("kernel cannot run this") => false,
            Err(error) => panic!("{error}\n{self}"),
        };
        let kernels = KernelKind::VARIANTS.iter().filter(|&&kernel| kernel != KernelKind::Reference);
        let engines = Vec::from_iter(kernels.flat_map(|&kernel| everywhere(kernel)).filter(takes));
        assert!(!engines.is_empty(), "no vectorised kernel takes\n{self}");
        engines
    }
}

impl std::fmt::Display for Study {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}\nwith {:?}", self.text, self.changes)
    }
}

fn requirements() -> impl Iterator<Item = Requirement> {
    let others = Requirement::iter().filter(|requirement| !matches!(requirement, Requirement::Rule(_)));
    Rule::VARIANTS.iter().map(|&rule| Requirement::Rule(rule)).chain(others)
}

/// The first event has every label, so that all sets number their units alike.
fn events(dice: &mut Dice, count: usize, cues: usize, outcomes: usize) -> String {
    let mut labels = |event: usize, letter: char, units: usize| {
        let chosen =
            if event == 0 { Vec::from_iter(0..units) } else { (0..3).map(|_| dice.0.below(units)).collect() };
        chosen.iter().map(|unit| format!("{letter}{unit}")).collect::<Vec<_>>().join("_")
    };
    (0..count)
        .map(|event| format!("{}\t{}\n", labels(event, 'c', cues), labels(event, 'o', outcomes)))
        .collect()
}

/// Pairs with two inputs that have these `values`, or with one, and with either few or many targets on.
fn sparse_pairs(dice: &mut Dice, count: usize, [inputs, outputs]: [usize; 2], values: [f64; 2]) -> String {
    let odds = dice.pick(&[2, 12]);
    let pair = |pair| {
        let mut input = vec![0.0; inputs];
        values.into_iter().for_each(|value| input[dice.0.below(inputs)] = value);
        let target = Vec::from_iter((0..outputs).map(|_| f64::from(dice.one_in(odds))));
        let [input, target] =
            [input, target].map(|side| side.iter().map(|value| format!(" {value}")).collect::<String>());
        format!("p{pair}{input} |{target}\n")
    };
    (0..count).map(pair).collect()
}

/// A network file whose connections learn, are fixed, or are absent.
fn network_file(dice: &mut Dice, inputs: usize, outputs: usize, bias: bool) -> String {
    let mut letters =
        |count: usize| (0..count).map(|_| dice.pick(&['r', 'r', 'r', 'B', '.'])).collect::<String>();
    let rows: String = (0..outputs).map(|_| letters(inputs) + "\n").collect();
    let biases = if bias {
        format!("biases:\n% {inputs} {outputs}\nr{}\nend\n", letters(outputs - 1))
    } else {
        String::new()
    };
    format!(
        "definitions: nunits {} ninputs {inputs} noutputs {outputs} end\nconstraints:\nb 0.02\nend\nnetwork:\n% {inputs} {outputs} 0 {inputs}\n{rows}end\n{biases}",
        inputs + outputs
    )
}

/// No replica may differ from the reference's, and recording no measure may change no bit of a weight.
fn assert_agrees(study: &Study) {
    let expected = study.run(&[], REFERENCE);
    for options in study.engines() {
        let full = study.run(&[], options);
        let found = differences(&full, &expected, 1e-9, |_| true);
        assert!(found.is_empty(), "{options:?}: {found:?}\n{study}");
        let bare = study.run(&["record.train=false", "record.measures=[]"], options);
        for path in ["network/weights", "test/other/activation", "outcome/epochs_run"] {
            assert_same_bits(
                &bare.get(path),
                &full.get(path),
                &format!("{path} on {options:?} of\n{study}\n"),
            );
        }
    }
}

#[test]
fn every_setting_alone_agrees_with_the_reference_under_every_rule() {
    let mut dice = Dice::new(1);
    for requirement in requirements() {
        for &rule in Rule::VARIANTS {
            for patterns in [Requirement::Pairs, Requirement::Pairs, Requirement::Pairs, Requirement::Events]
            {
                assert_agrees(&Study::new(&mut dice, &[patterns, Requirement::Rule(rule), requirement]));
            }
        }
    }
}

#[test]
fn fixed_weights_do_not_decay_on_sparse_inputs() {
    let mut dice = Dice::new(3);
    for decay in [Requirement::Decay, Requirement::FastDecay].repeat(3) {
        assert_agrees(&Study::new(&mut dice, &[Requirement::SparseCodes, Requirement::Mask, decay]));
    }
}

#[test]
fn settings_in_random_combinations_agree_with_the_reference() {
    let mut dice = Dice::new(2);
    for odds in [2, 3, 6].into_iter().cycle().take(240) {
        assert_agrees(&Study::random(&mut dice, odds));
    }
}

#[test]
fn a_single_replica_has_the_bits_that_it_has_in_a_batch_under_any_settings() {
    let mut dice = Dice::new(3);
    for precision in ["precision=f32", "precision=f64"].into_iter().cycle().take(120) {
        let study = Study::random(&mut dice, 4);
        for options in
            study.engines().into_iter().filter(|options| options.kernel == Some(KernelKind::ReplicaLanes))
        {
            let [one, several] =
                ["replicas=1", "replicas=3"].map(|replicas| study.run(&[replicas, precision], options));
            for path in one.singles() {
                let values = one.get(&path);
                assert_same_bits(
                    &values,
                    &several.get(&path)[..values.len()],
                    &format!("{path} on {options:?} of\n{study}\n"),
                );
            }
        }
    }
}

/// Units with a step are left out, since a net input near it can fall either way.
#[test]
fn the_default_precision_keeps_the_weights_within_a_thousandth_under_any_settings() {
    let mut dice = Dice::new(4);
    let mut singles = 0;
    for _ in 0..200 {
        let study = Study::random(&mut dice, 5);
        if ["'threshold'", "'sign'", "'stochastic'"].iter().any(|word| study.text.contains(word)) {
            continue;
        }
        let longer = ["train.1.epochs=40", "train.ecrit=0"];
        let expected = study.run(&longer, Options::default()).get("network/weights");
        let result = study.run(&[longer[0], longer[1], "precision=auto"], Options::default());
        singles += usize::from(result.file.attribute("precision").unwrap() == "f32");
        let size = expected.iter().fold(0.0, |largest, weight| weight.abs().max(largest));
        for (weight, expected) in result.get("network/weights").iter().zip(&expected) {
            assert!((weight - expected).abs() <= 1e-3 * size, "{weight} is not {expected} in\n{study}");
        }
    }
    assert!(singles >= 30, "only {singles} studies ran in f32");
}
