//! The experiment file: reading it, changing it, and writing it back.

mod conditions;
mod handbook;
mod path;
mod settings;
mod sweep;
mod value;

use std::hash::{BuildHasher, RandomState};

use toml::{Table, Value};

use conditions::NamedCondition;
use path::{SettingPath, assign};
pub(crate) use path::{named_set, position};
use settings::Section;
pub(crate) use settings::{
    AnalysisSettings, ModelSettings, NetworkSettings, PhaseSettings, RecordSettings, RunSettings, SetKind,
    SetSettings, SingleNetSettings, TestSettings,
};
pub(crate) use sweep::Sweep;
pub(crate) use value::{Kept, Rate, RuleChoice, Snapshots, TestActivation, WeightRange, as_number, word};

use crate::Result;
use crate::error::{bad_input, refuse};
use crate::formats::{Array, Files, Frame};
use crate::limits;
use crate::wording::{excerpt, grouped, suggestion};

/// The settings of a run, each within its range. A [`Plan`](crate::Plan) checks that they fit together.
#[derive(Clone, Debug)]
pub struct Experiment {
    /// What messages call it: a path, or a built-in's name.
    pub(crate) label: String,
    pub(crate) files: Files,
    pub(crate) run: RunSettings,
    /// Whether `replicas` was given, and is not just its default.
    pub(crate) states_replicas: bool,
    /// The replicas' labels, once planning has found any in the sets.
    pub(crate) replica_labels: Option<Vec<String>>,
    pub(crate) model: ModelSettings,
    pub(crate) sweep: Sweep,
    pub(crate) record: RecordSettings,
    pub(crate) analysis: Option<AnalysisSettings>,
}

impl Experiment {
    /// Reads the text of an experiment file. Its paths are relative to `folder`.
    pub fn from_toml(text: &str, folder: impl Into<std::path::PathBuf>) -> Result<Self> {
        Self::parse(text, "experiment".into(), Files::in_folder(folder.into()))
    }

    /// Like [`Self::from_toml`], for settings that are already a table.
    pub fn from_table(table: &Table, folder: impl Into<std::path::PathBuf>) -> Result<Self> {
        Self::of(table, "experiment".into(), Files::in_folder(folder.into()))
    }

    /// Lets `array` stand in for the file called `name`, as a set's `input` or `target`, or as `network.weights`.
    pub fn give_array(&mut self, name: String, array: Array) {
        self.files.arrays.push((name, array.into()));
    }

    /// Lets `frame` stand in for the file called `name`, which [`Frame::name`] made, as a set's `file` or `events`.
    pub fn give_frame(&mut self, name: String, frame: Frame) {
        self.files.frames.push((name, frame.text.into()));
    }

    /// The settings of one condition.
    pub(crate) fn model_in(&self, condition: usize) -> Result<ModelSettings> {
        let mut model = self.model.clone();
        self.sweep.apply(condition, &self.model, &mut model).map(|()| model)
    }

    pub(crate) fn parse(text: &str, label: String, files: Files) -> Result<Self> {
        let table = text.parse().map_err(|error: toml::de::Error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let (line, start) =
                (before.matches('\n').count() + 1, before.rfind('\n').map_or(0, |end| end + 1));
            let (column, source) =
                (before[start..].chars().count() + 1, text[start..].lines().next().unwrap_or_default());
            let hint = match text.get(before.len()..).unwrap_or_default().trim_start_matches('-').as_bytes() {
                [b'.', b'0'..=b'9', ..] => "; TOML needs a 0 before the point",
                _ => "",
            };
            bad_input!("line {line}, column {column}: {}{hint}\n    {}", error.message(), excerpt(source))
        });
        Self::of(&table.map_err(|error| error.at(&label))?, label, files)
    }

    fn of(table: &Table, label: String, files: Files) -> Result<Self> {
        let (run, model, sweep, record) = Default::default();
        let mut experiment = Self {
            label,
            files,
            run,
            states_replicas: table.contains_key("replicas"),
            replica_labels: None,
            model,
            sweep,
            record,
            analysis: None,
        };
        experiment.read(table).map_err(|error| error.at(&experiment.label))?;
        Ok(experiment)
    }

    fn read(&mut self, file: &Table) -> Result<()> {
        for (key, value) in file {
            match key.as_str() {
                "network" => self.model.network = section(key, value)?,
                "analysis" => self.analysis = Some(section(key, value)?),
                "record" => self.record = section(key, value)?,
                "patterns" => self.model.sets = named_sections(key, value)?,
                "test" => self.model.tests = named_sections(key, value)?,
                "train" => {
                    let phases = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                    at_most_sections(key, phases.len())?;
                    let table = |index: usize| {
                        if phases.len() == 1 { key.clone() } else { format!("train.{}", index + 1) }
                    };
                    self.model.phases = phases
                        .iter()
                        .enumerate()
                        .map(|(index, phase)| section(&table(index), phase))
                        .collect::<Result<_>>()?;
                }
                "conditions" | "sweep" => {}
                _ => assign(&mut self.run, "", key, value)?,
            }
        }
        if self.model.sets.is_empty() {
            refuse!("there is no pattern set; add a [patterns.NAME] table with `file`, `pairs` or `kind`");
        }
        if self.model.phases.is_empty() {
            let Some(analysis) = &self.analysis else {
                refuse!("there is no training phase; add a [[train]] table, or an [analysis] table");
            };
            // A phase without epochs gives the net its size.
            self.model.phases.push(PhaseSettings {
                patterns: analysis.patterns.clone(),
                epochs: 0,
                ..PhaseSettings::default()
            });
            self.record.weights.get_or_insert(Snapshots(None));
        }
        for (name, table) in file
            .get("conditions")
            .map(|tables| named_tables("conditions", tables))
            .transpose()?
            .into_iter()
            .flatten()
        {
            let mut condition = NamedCondition { name: name.clone(), overrides: Vec::new() };
            condition
                .read("", table, &self.model)
                .map_err(|error| error.at(format_args!("conditions.{name}")))?;
            self.sweep.named.push(condition);
        }
        for (key, values) in
            file.get("sweep").map(|sweep| as_table("sweep", sweep)).transpose()?.into_iter().flatten()
        {
            self.sweep.add(key, values, &self.model).map_err(|error| error.at("sweep"))?;
        }
        self.sweep.check_named()
    }

    /// The seed of all draws.
    pub fn seed(&self) -> u64 {
        self.run.seed.0
    }

    /// Overrides one setting, and cancels any sweep of it.
    ///
    /// `key` is dotted: `replicas`, `train.lrate` for every phase, `train.2.lrate`, `test.NAME.noise`.
    /// `sweep.KEY` adds or replaces a sweep, and `conditions.NAME.KEY` a setting of a named condition.
    /// `value` is TOML, in which words need no quotes.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        self.set_value(key, lenient(value))
    }

    /// Like [`Self::set`], for a value that has its type. The seed may be `"random"`.
    pub fn set_value(&mut self, key: &str, mut value: Value) -> Result<()> {
        let key = key.trim().replace('"', "");
        if key == "seed" && value.as_str() == Some("random") {
            // 53 bits, which any tool reads exactly.
            value = Value::Integer((RandomState::new().hash_one(()) >> 11) as i64);
        }
        // A refused change leaves the experiment as it was.
        let mut changed = self.clone();
        match key.split_once('.') {
            None if RunSettings::KEYS.contains(&key.as_str()) => assign(&mut changed.run, "", &key, &value)?,
            Some(("record", key)) => assign(&mut changed.record, "record", key, &value)?,
            Some(("analysis", key)) => {
                assign(changed.analysis.get_or_insert_default(), "analysis", key, &value)?
            }
            Some(("sweep", key)) => {
                if let Ok(path) = SettingPath::parse(key, &changed.model) {
                    changed.sweep.keys.retain(|swept| !path.covers(&swept.path));
                }
                changed.sweep.add(key, &value, &changed.model)?;
            }
            Some(("conditions", key)) => changed.set_in_condition(key, &value)?,
            _ => changed.set_in_model(&key, &value)?,
        }
        changed.sweep.check_named()?;
        changed.states_replicas |= key == "replicas";
        *self = changed;
        Ok(())
    }

    /// `key` is the name of a condition, which may be new, and then a dotted key or nothing.
    fn set_in_condition(&mut self, key: &str, value: &Value) -> Result<()> {
        let ((name, key), named) = (key.split_once('.').unwrap_or((key, "")), &mut self.sweep.named);
        let place = named.iter().position(|known| known.name == name).unwrap_or(named.len());
        if place == named.len() {
            named.push(NamedCondition { name: checked_name("conditions", name)?, overrides: Vec::new() });
        }
        match key {
            "" => named[place].read("", as_table(&format!("conditions.{name}"), value)?, &self.model),
            _ => named[place].add(key, value, &self.model),
        }
        .map_err(|error| error.at(format_args!("conditions.{name}")))
    }

    fn set_in_model(&mut self, key: &str, value: &Value) -> Result<()> {
        match key.split('.').collect::<Vec<_>>()[..] {
            ["patterns", name, "file" | "pairs" | "input" | "target" | "events" | "kind"] => {
                define(&mut self.model.sets, "patterns", name)?
            }
            ["test", name, "patterns"] => define(&mut self.model.tests, "test", name)?,
            _ => {}
        }
        let path = SettingPath::parse(key, &self.model)?;
        path.assign(&mut self.model, value).map_err(|error| match value {
            Value::Array(_) | Value::Table(_) if !path.takes_several() => {
                bad_input!("{error}; to sweep it, set `sweep.{key}`")
            }
            _ => error,
        })?;
        self.sweep.keys.retain(|swept| !path.covers(&swept.path));
        if let Some(swept) = self.sweep.keys.iter().find(|swept| swept.path.covers(&path)) {
            refuse!("the sweep of `{0}` would replace this; set `{0}` first, which cancels it", swept.path);
        }
        self.sweep.named.iter_mut().try_for_each(|condition| condition.cancel(&path))
    }

    /// The experiment as a file, with its constant defaults filled in.
    pub fn to_toml(&self) -> String {
        let table = |section: &dyn Section| -> Table {
            section.keys().iter().filter_map(|&key| Some((key.to_owned(), section.get(key)?))).collect()
        };
        // Where `kind` varies, a set's own does not say which keys count.
        let sets = self.model.sets.iter().map(|(name, set)| {
            (
                name.clone(),
                Value::Table(
                    table(set)
                        .into_iter()
                        .filter(|(key, _)| set.uses(key) || self.sweep.varies("kind"))
                        .collect(),
                ),
            )
        });
        let tests = self.model.tests.iter().map(|(name, test)| (name.clone(), Value::Table(table(test))));
        let swept =
            self.sweep.keys.iter().map(|key| (key.path.to_string(), Value::Array(key.values.clone())));
        let weights =
            self.record.weights.clone().or(Some(Snapshots(Some(associator_core::records::Cadence::Last))));

        let mut file = table(&self.run);
        file.insert("network".into(), table(&self.model.network).into());
        file.insert("patterns".into(), sets.collect::<Table>().into());
        file.insert(
            "train".into(),
            self.model.phases.iter().map(|phase| table(phase)).collect::<Vec<_>>().into(),
        );
        file.insert("test".into(), tests.collect::<Table>().into());
        file.extend(self.analysis.as_ref().map(|analysis| ("analysis".into(), table(analysis).into())));
        let named =
            self.sweep.named.iter().map(|condition| (condition.name.clone(), condition.table().into()));
        file.insert("conditions".into(), named.collect::<Table>().into());
        file.insert("sweep".into(), swept.collect::<Table>().into());
        file.insert("record".into(), table(&RecordSettings { weights, ..self.record.clone() }).into());
        file.retain(|_, value| value.as_table().is_none_or(|table| !table.is_empty()));
        file.to_string()
    }
}

/// A value as typed on a command line: TOML if it is, and otherwise a word or a list of words.
fn lenient(text: &str) -> Value {
    let text = text.trim();
    if let Some(value) = text.parse().ok().filter(|value: &Value| !value.is_datetime()) {
        return value;
    }
    if let Some(items) = text
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'))
        .filter(|items| !items.starts_with("[[["))
    {
        let mut depth = 0;
        let is_between = |letter: char| {
            depth += i32::from(letter == '[') - i32::from(letter == ']');
            letter == ',' && depth == 0
        };
        return Value::Array(
            items.split(is_between).filter(|item| !item.trim().is_empty()).map(lenient).collect(),
        );
    }
    if let Some(entries) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        let entries: Option<Table> = entries
            .split(',')
            .map(|entry| entry.split_once('=').map(|(key, value)| (key.trim().into(), lenient(value))))
            .collect();
        return entries.map_or_else(|| text.into(), Value::Table);
    }
    // The handbook writes `.25`. A run of digits too long for TOML is a seed.
    let number = text.parse::<f64>().ok().filter(|_| text.contains('.'));
    number.map_or_else(|| text.into(), Value::Float)
}

fn as_table<'a>(name: &str, value: &'a Value) -> Result<&'a Table> {
    value.as_table().ok_or_else(|| {
        bad_input!("`{name}` must be a table, begun by the line [{name}], not {}", value::quoted(value))
    })
}

fn section<T: Section + Default>(name: &str, value: &Value) -> Result<T> {
    let mut section = T::default();
    as_table(name, value)?.iter().try_for_each(|(key, value)| assign(&mut section, name, key, value))?;
    Ok(section)
}

/// A table of one kind from `settings`, of which any in `without` is unknown.
pub(crate) fn section_of<T: Section + Default>(settings: &[(&str, Value)], without: &[&str]) -> Result<T> {
    let mut section = T::default();
    for (key, value) in settings {
        match section.set(key, value).filter(|_| !without.contains(key)) {
            Some(result) => result.map_err(|error| error.at(key))?,
            None => {
                let keys = section.keys().iter().copied().filter(|key| !without.contains(key));
                let hint = handbook::hint(key, || suggestion(key, keys));
                refuse!("unknown setting `{}`; {hint}", excerpt(key));
            }
        }
    }
    Ok(section)
}

/// The tables `[TABLE.NAME]`, each with its name.
fn named_tables<'a>(table: &str, value: &'a Value) -> Result<Vec<(String, &'a Table)>> {
    let entries = value.as_table().filter(|entries| entries.values().all(Value::is_table));
    let Some(entries) = entries else {
        refuse!("each table under `{table}` needs a name: begin it with the line [{table}.NAME]")
    };
    at_most_sections(table, entries.len())?;
    entries.iter().map(|(name, value)| Ok((checked_name(table, name)?, as_table(name, value)?))).collect()
}

fn named_sections<T: Section + Default>(table: &str, value: &Value) -> Result<Vec<(String, T)>> {
    let named = |(name, _): (String, _)| {
        section(&format!("{table}.{name}"), &value[&name]).map(|section| (name, section))
    };
    named_tables(table, value)?.into_iter().map(named).collect()
}

fn at_most_sections(table: &str, count: usize) -> Result<()> {
    if count > limits::SECTIONS {
        refuse!(
            "there are {} `{table}` tables, and the limit is {}",
            grouped(count as u64),
            grouped(limits::SECTIONS as u64)
        );
    }
    Ok(())
}

fn define<T: Default>(sections: &mut Vec<(String, T)>, table: &str, name: &str) -> Result<()> {
    if sections.iter().all(|(other, _)| other != name) {
        sections.push((checked_name(table, name)?, T::default()));
    }
    Ok(())
}

/// The name of a set or a test becomes a group of the result file and a part of dotted keys.
fn checked_name(table: &str, name: &str) -> Result<String> {
    let fits = |character: char| !matches!(character, '.' | '/' | '"' | '=') && !character.is_control();
    let starts_well =
        name.starts_with(|first: char| first.is_alphanumeric() || first == '_' || !first.is_ascii());
    if !(starts_well && name.chars().all(fits) && name.trim() == name && name.len() <= 200) {
        refuse!(
            "{table}: `{}` cannot be a name; begin with a letter or digit, and use no `.`, `/`, `\"` or `=` (200 bytes at most)",
            excerpt(name)
        );
    }
    if name == "replica" {
        refuse!("{table}: `replica` is the name of a dimension of the result; choose another");
    }
    Ok(name.into())
}
