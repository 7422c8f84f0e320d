//! Every key of the experiment file, with its default and what it allows.

use associator_core::analysis::Property;
use associator_core::model::Measure;
use associator_core::model::{Activation, NoiseKind, Order, Rule, Solver, Update};
use associator_core::patterns::{Center, Coding, TeacherKind};
use associator_core::records::{Cadence, Detail};
use toml::Value;

use super::value::{
    self, Frequency, Kept, PrecisionChoice, Rate, RuleChoice, Seed, Snapshots, TestActivation, WeightRange,
    Written, chance, integer, names, positive, size, switch, word, words,
};
use crate::Result;
use crate::formats::events::Duplicates;
use crate::formats::{ColumnSettings, Layer, RowFilter, label_value};
use crate::limits::{EPOCHS, EVENTS, LONGEST_NGRAM, REPLICAS};

/// One table of the file.
pub(crate) trait Section {
    fn keys(&self) -> &'static [&'static str];
    /// `None` if there is no such key.
    fn set(&mut self, key: &str, value: &Value) -> Option<Result<()>>;
    /// `None` if the key is unset.
    fn get(&self, key: &str) -> Option<Value>;
}

/// The key that a field stands for.
macro_rules! key {
    (r#where) => {
        "where"
    };
    ($field:ident) => {
        stringify!($field)
    };
}

/// Declares a table: `key: Type = default => check`.
macro_rules! section {
    ($name:ident { $($key:ident: $kind:ty = $default:expr => $check:expr,)* }) => {
        #[derive(Clone, Debug, PartialEq)]
        pub(crate) struct $name {
            $(pub $key: $kind,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }

        impl $name {
            pub const KEYS: &[&str] = &[$(key!($key)),*];
        }

        impl Section for $name {
            fn keys(&self) -> &'static [&'static str] {
                Self::KEYS
            }

            fn set(&mut self, key: &str, value: &Value) -> Option<Result<()>> {
                match key {
                    $(key!($key) => Some($check(value).map(|checked| self.$key = checked.into())),)*
                    _ => None,
                }
            }

            fn get(&self, key: &str) -> Option<Value> {
                match key {
                    $(key!($key) => self.$key.written(),)*
                    _ => None,
                }
            }
        }
    };
}

section!(RunSettings {
    seed: Seed = Seed(0) => value::seed,
    replicas: u64 = 1 => integer::<1, REPLICAS>,
    precision: PrecisionChoice = PrecisionChoice(None) => value::precision,
});

section!(NetworkSettings {
    activation: Activation = Activation::Linear => word::<Activation>,
    temp: f64 = 1.0 => positive,
    bias: bool = false => switch,
    init: f64 = 0.0 => size,
    threshold: f64 = 0.0 => value::signed,
    weight_range: Option<WeightRange> = None => value::weight_range,
    self_connections: Option<bool> = None => switch,
    weights: Option<String> = None => value::text,
    weight_rows: Option<Layer> = None => word::<Layer>,
    file: Option<String> = None => value::text,
    reset: Option<bool> = None => switch,
});

// What a single `Network` is made from. Its later training is not known, so only f64 is safe.
section!(SingleNetSettings {
    inputs: Option<usize> = None => value::units,
    outputs: Option<usize> = None => value::units,
    activation: Activation = Activation::Linear => word::<Activation>,
    temp: f64 = 1.0 => positive,
    bias: bool = false => switch,
    init: f64 = 0.0 => size,
    threshold: f64 = 0.0 => value::signed,
    weight_range: Option<WeightRange> = None => value::weight_range,
    self_connections: Option<bool> = None => switch,
    seed: Seed = Seed(0) => value::seed,
    precision: PrecisionChoice = PrecisionChoice(None) => value::precision,
    threads: Option<usize> = None => value::units,
});

/// How a set is generated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum SetKind {
    Random,
    Orthogonal,
    Distortions,
}

section!(SetSettings {
    file: Option<String> = None => value::text,
    pairs: Option<String> = None => value::text,
    input: Option<String> = None => value::text,
    target: Option<String> = None => value::text,
    events: Option<String> = None => value::text,
    duplicates: Duplicates = Duplicates::Once => word::<Duplicates>,
    ngrams: Option<u64> = None => integer::<1, LONGEST_NGRAM>,
    vectors: Option<String> = None => value::text,
    header: Option<bool> = None => switch,
    input_columns: Option<Vec<String>> = None => names,
    target_columns: Option<Vec<String>> = None => names,
    categorical: Option<Vec<String>> = None => names,
    cue_column: Option<String> = None => value::name,
    outcome_column: Option<String> = None => value::name,
    labels: Option<Vec<String>> = None => names,
    replica_column: Option<String> = None => value::name,
    r#where: Option<Vec<(String, Vec<String>)>> = None => value::wanted_values,
    where_not: Option<Vec<(String, Vec<String>)>> = None => value::wanted_values,
    missing: Option<Vec<String>> = None => names,
    match_case: Option<bool> = None => switch,
    kind: Option<SetKind> = None => word::<SetKind>,
    inputs: Option<usize> = None => value::units,
    outputs: Option<usize> = None => value::units,
    count: Option<usize> = None => value::pairs,
    load: Option<f64> = None => positive,
    input_coding: Option<Coding> = None => word::<Coding>,
    target_coding: Option<Coding> = None => word::<Coding>,
    input_density: f64 = 0.5 => chance,
    target_density: f64 = 0.5 => chance,
    input_active: Option<usize> = None => value::units,
    target_active: Option<usize> = None => value::units,
    teacher: Option<TeacherKind> = None => word::<TeacherKind>,
    teacher_noise: Option<f64> = None => size,
    fresh: bool = false => switch,
    autoassociate: bool = false => switch,
    of: Option<String> = None => value::name,
    copies: usize = 1 => value::pairs,
    flip: Option<f64> = None => chance,
    shared: bool = false => switch,
    only: Option<Vec<String>> = None => names,
    except: Option<Vec<String>> = None => names,
    frequency: Option<Vec<(String, Frequency)>> = None => value::frequencies,
    center: Option<Center> = None => word::<Center>,
});

impl SetSettings {
    /// Whether `key` means anything for this kind of set.
    pub fn uses(&self, key: &str) -> bool {
        use SetKind::{Distortions, Orthogonal, Random};
        match key {
            "events" | "duplicates" | "ngrams" | "vectors" | "cue_column" | "outcome_column" => {
                self.events.is_some()
            }
            "header" | "labels" | "replica_column" | "where" | "where_not" | "missing" | "match_case" => {
                self.kind.is_none()
            }
            _ if self.events.is_some() => false,
            "file" | "pairs" | "input" | "target" | "only" | "except" | "frequency" => self.kind.is_none(),
            "input_columns" | "target_columns" | "categorical" => self.kind.is_none(),
            "inputs" | "outputs" => self.kind != Some(Distortions),
            "count" | "load" | "target_coding" | "target_density" | "target_active" => {
                matches!(self.kind, Some(Random | Orthogonal))
            }
            "input_coding" if self.input_coding == Some(Coding::Bipolar) => true,
            "input_coding" | "input_density" | "input_active" | "teacher" | "teacher_noise" => {
                self.kind == Some(Random)
            }
            "of" | "copies" | "flip" => self.kind == Some(Distortions),
            "shared" | "fresh" => self.kind.is_some(),
            _ => true,
        }
    }

    /// `where` and `where_not`.
    pub fn filters(&self) -> Vec<RowFilter> {
        let entries = [(&self.r#where, true), (&self.where_not, false)].into_iter();
        let entries =
            entries.flat_map(|(entries, keeps)| entries.iter().flatten().map(move |entry| (entry, keeps)));
        let filter = |((column, values), keeps): (&(String, Vec<String>), bool)| RowFilter {
            column: column.clone(),
            values: values.iter().map(|value| label_value(value.trim()).into()).collect(),
            keeps,
            match_case: self.match_case == Some(true),
        };
        entries.map(filter).collect()
    }

    /// How its table is read, if tests measure it by these `groups`.
    pub fn columns(&self, groups: &[String]) -> ColumnSettings {
        let mut labels: Vec<_> = self.labels.iter().flatten().map(|name| ("labels", name.clone())).collect();
        // Pairs have names whatever their file, so that column need not be there.
        let is_new = |name: &String, labels: &[(&str, String)]| {
            (name != "name" || self.events.is_some()) && labels.iter().all(|(_, known)| known != name)
        };
        if let Some(column) = self.replica_column.as_ref().filter(|column| is_new(column, &labels)) {
            labels.push(("replica_column", column.clone()));
        }
        for filter in self.filters() {
            if is_new(&filter.column, &labels) {
                labels.push((filter.key(), filter.column));
            }
        }
        let is_wanted = |name: &&String| self.events.is_some() || is_new(name, &labels);
        ColumnSettings {
            header: self.header,
            inputs: self.input_columns.clone(),
            targets: self.target_columns.clone(),
            categorical: self.categorical.clone().unwrap_or_default(),
            groups: groups.iter().chain(&self.replica_column).filter(is_wanted).cloned().collect(),
            labels,
            cues: self.cue_column.clone(),
            outcomes: self.outcome_column.clone(),
            missing: self.missing.clone(),
            match_case: self.match_case == Some(true),
        }
    }

    /// A key that was given but means nothing for this kind of set.
    pub fn stray_key(&self) -> Option<&'static str> {
        let default = Self::default();
        Self::KEYS.iter().copied().find(|key| !self.uses(key) && self.get(key) != default.get(key))
    }

    /// Unsets whatever `key` is an alternative to.
    pub(super) fn make_way_for(&mut self, key: &str) {
        if matches!(key, "file" | "pairs" | "input" | "target") {
            self.events = None;
        }
        match key {
            "events" => (self.file, self.pairs, self.input, self.target) = (None, None, None, None),
            "count" => self.load = None,
            "load" => self.count = None,
            "file" => (self.pairs, self.input, self.target) = (None, None, None),
            "pairs" => (self.file, self.input, self.target) = (None, None, None),
            "input" | "target" => (self.file, self.pairs) = (None, None),
            _ => {}
        }
    }
}

section!(PhaseSettings {
    patterns: Option<String> = None => value::name,
    rule: RuleChoice = RuleChoice::ByTrials(Rule::Delta) => value::rule,
    ridge: Option<f64> = None => size,
    lrate: Rate = Rate::OverInputs(1.0) => value::rate,
    absent_lrate: Option<f64> = None => size,
    lrate_halved_after: Option<f64> = None => positive,
    normalize: bool = false => switch,
    salience: Option<Vec<(String, f64)>> = None => value::saliences,
    decay: f64 = 0.0 => chance,
    margin: f64 = 0.0 => size,
    target: Option<f64> = None => positive,
    epochs: u64 = 1 => integer::<0, EPOCHS>,
    order: Order = Order::Sequential => word::<Order>,
    trials: Option<usize> = None => value::pairs,
    noise: f64 = 0.0 => size,
    input_noise: Option<f64> = None => size,
    target_noise: Option<f64> = None => size,
    noise_kind: NoiseKind = NoiseKind::Uniform => word::<NoiseKind>,
    ecrit: f64 = 0.0 => size,
    lesion_weights: f64 = 0.0 => chance,
    lesion_inputs: f64 = 0.0 => chance,
    weight_noise: f64 = 0.0 => size,
});

impl PhaseSettings {
    /// A key that was given but means nothing under the phase's rule.
    pub fn stray_key(&self) -> Option<&'static str> {
        let RuleChoice::AtOnce(solver) = self.rule else {
            return self.ridge.filter(|&ridge| ridge > 0.0).map(|_| "ridge");
        };
        let is_used = |key: &str| match key {
            "ridge" => solver == Solver::LeastSquares || self.ridge == Some(0.0),
            "epochs" => self.epochs == 0,
            _ => matches!(key, "patterns" | "rule" | "target"),
        };
        let default = Self::default();
        Self::KEYS.iter().copied().find(|key| !is_used(key) && self.get(key) != default.get(key))
    }
}

section!(TestSettings {
    patterns: Option<String> = None => value::name,
    every: Option<Cadence> = None => value::every,
    noise: f64 = 0.0 => size,
    input_noise: Option<f64> = None => size,
    target_noise: Option<f64> = None => size,
    noise_kind: NoiseKind = NoiseKind::Uniform => word::<NoiseKind>,
    activation: Option<TestActivation> = None => value::test_activation,
    steps: Option<u64> = None => integer::<1, EPOCHS>,
    update: Option<Update> = None => word::<Update>,
    temp: Option<f64> = None => positive,
    threshold: Option<f64> = None => value::signed,
    detail: Detail = Detail::Set => word::<Detail>,
    by: Option<String> = None => value::name,
    candidates: Option<String> = None => value::name,
    lesion_weights: f64 = 0.0 => chance,
    lesion_inputs: f64 = 0.0 => chance,
    weight_noise: f64 = 0.0 => size,
});

section!(RecordSettings {
    measures: Vec<Measure> = vec![Measure::Tss, Measure::Ndp, Measure::Nvl, Measure::Vcor] => words::<Measure>,
    train: bool = true => switch,
    every: Cadence = Cadence::Every(1) => value::every,
    every_events: Option<u64> = None => integer::<1, EVENTS>,
    traces: Option<Vec<[String; 2]>> = None => value::traces,
    trials: bool = false => switch,
    replicas: Kept = Kept::All => value::kept,
    weights: Option<Snapshots> = None => value::snapshots,
    theory: bool = false => switch,
    compress: bool = false => switch,
});

section!(AnalysisSettings {
    patterns: Option<String> = None => value::name,
    compute: Vec<Property> = vec![Property::Rank, Property::LeastSquaresTss, Property::StableLrate] => words::<Property>,
});

/// The settings that can be swept: all that describes one condition.
#[derive(Clone, Debug, Default)]
pub(crate) struct ModelSettings {
    pub network: NetworkSettings,
    pub sets: Vec<(String, SetSettings)>,
    pub phases: Vec<PhaseSettings>,
    pub tests: Vec<(String, TestSettings)>,
}
