//! Dotted keys such as `train.2.lrate`: the one way by which files, overrides and sweeps reach a setting.

use toml::Value;

use super::handbook;
use super::settings::{
    AnalysisSettings, ModelSettings, NetworkSettings, PhaseSettings, RecordSettings, RunSettings, Section,
    SetSettings, TestSettings,
};
use crate::error::{bad_input, refuse};
use crate::wording::{count, excerpt, list, suggestion};
use crate::{Error, Result};

pub(super) const TABLES: [&str; 8] =
    ["network", "patterns", "train", "test", "analysis", "conditions", "sweep", "record"];

/// The settings of a set whose entries can be set and swept one by one.
const SET_TABLES: [&str; 3] = ["frequency", "where", "where_not"];

/// Sets `key` of the table that the file calls `table`.
pub(super) fn assign(section: &mut dyn Section, table: &str, key: &str, value: &Value) -> Result<()> {
    let path = || if table.is_empty() { excerpt(key) } else { format!("{table}.{}", excerpt(key)) };
    match section.set(key, value) {
        Some(result) => result.map_err(|error| error.at(path())),
        None => {
            let tables = if table.is_empty() { &TABLES[..] } else { &[] };
            Err(unknown_key(&path(), key, &[section.keys(), tables].concat()))
        }
    }
}

fn unknown_key(path: &str, key: &str, keys: &[&str]) -> Error {
    let homes = [
        ("at the top of the file, before any table", RunSettings::KEYS),
        ("under [network]", NetworkSettings::KEYS),
        ("under [patterns.NAME]", SetSettings::KEYS),
        ("under [[train]]", PhaseSettings::KEYS),
        ("under [test.NAME]", TestSettings::KEYS),
        ("under [analysis]", AnalysisSettings::KEYS),
        ("under [record]", RecordSettings::KEYS),
    ];
    let homes: Vec<&str> =
        homes.into_iter().filter(|(_, keys)| keys.contains(&key)).map(|(home, _)| home).collect();
    let hint = handbook::hint(key, || match homes[..] {
        [] => suggestion(key, keys.iter().copied()),
        _ => format!("`{key}` belongs {}", homes.join(" or ")),
    });
    bad_input!("unknown key `{path}`; {hint}")
}

/// The place of `name` among a file's named tables.
pub(crate) fn position<T>(tables: &[(String, T)], kind: &str, name: &str) -> Result<usize> {
    tables.iter().position(|(other, _)| other == name).ok_or_else(|| {
        bad_input!(
            "no {kind} is called `{}`; {}",
            excerpt(name),
            suggestion(name, tables.iter().map(|(name, _)| name.as_str()))
        )
    })
}

#[derive(Clone, Debug, PartialEq)]
enum Table {
    Network,
    Set(usize),
    /// One entry in a table of a set, such as its `frequency`.
    Entry(usize, &'static str),
    /// The first phase and the one after the last.
    Phases(usize, usize),
    /// One entry in the `salience` of those phases.
    Salience(usize, usize),
    Test(usize),
}

/// A setting of [`ModelSettings`].
#[derive(Clone, Debug)]
pub(crate) struct SettingPath {
    table: Table,
    /// The dotted key, less its last part.
    prefix: String,
    key: String,
}

impl SettingPath {
    pub(super) fn parse(dotted: &str, model: &ModelSettings) -> Result<Self> {
        // The label at the end of a key may have dots of its own.
        let length = if dotted.starts_with("train.salience.") { 3 } else { 4 };
        let parts: Vec<&str> = dotted.splitn(length, '.').collect();
        let numbered = |number: &str| match number.parse() {
            Ok(phase @ 1..) if phase <= model.phases.len() => Ok(phase),
            _ => refuse!(
                "`{dotted}`: phases count from 1, and the experiment has {}",
                count(model.phases.len() as u64, "phase")
            ),
        };
        let (table, keys) = match parts[..] {
            ["network", _] => (Table::Network, NetworkSettings::KEYS),
            ["patterns", name, _] => {
                (Table::Set(position(&model.sets, "pattern set", name)?), SetSettings::KEYS)
            }
            ["patterns", name, table, entry]
                if let Some(table) = SET_TABLES.into_iter().find(|&known| known == table) =>
            {
                (Table::Entry(position(&model.sets, "pattern set", name)?, table), &[entry][..])
            }
            ["test", name, _] => (Table::Test(position(&model.tests, "test", name)?), TestSettings::KEYS),
            ["train", _] => (Table::Phases(0, model.phases.len()), PhaseSettings::KEYS),
            ["train", "salience", label] => (Table::Salience(0, model.phases.len()), &[label][..]),
            ["train", number, _] => {
                (Table::Phases(numbered(number)? - 1, numbered(number)?), PhaseSettings::KEYS)
            }
            ["train", number, "salience", label] => {
                (Table::Salience(numbered(number)? - 1, numbered(number)?), &[label][..])
            }
            _ => return Err(Self::no_such_path(dotted, model)),
        };
        let key = parts[parts.len() - 1];
        if !keys.contains(&key) {
            return Err(unknown_key(dotted, key, keys));
        }
        Ok(Self { table, prefix: dotted[..dotted.len() - key.len() - 1].into(), key: key.into() })
    }

    fn no_such_path(dotted: &str, model: &ModelSettings) -> Error {
        let tables = [
            ("network".into(), NetworkSettings::KEYS),
            ("train".into(), PhaseSettings::KEYS),
            ("record".into(), RecordSettings::KEYS),
        ]
        .into_iter()
        .chain(model.sets.iter().map(|(name, _)| (format!("patterns.{name}"), SetSettings::KEYS)))
        .chain(model.tests.iter().map(|(name, _)| (format!("test.{name}"), TestSettings::KEYS)));
        let paths = tables
            .flat_map(|(table, keys): (String, _)| keys.iter().map(move |key| format!("{table}.{key}")));
        let paths: Vec<String> = paths.chain(RunSettings::KEYS.iter().map(|&key| key.into())).collect();
        let last = dotted.rsplit('.').next().unwrap_or(dotted);
        let alike: Vec<&String> = paths.iter().filter(|path| path.rsplit('.').next() == Some(last)).collect();
        let hint = handbook::hint(last, || match alike[..] {
            [] => suggestion(dotted, paths.iter().map(String::as_str)),
            _ => format!("did you mean {}?", list(alike.iter().map(|path| format!("`{path}`")))),
        });
        bad_input!("`{}` is not a setting; {hint}", excerpt(dotted))
    }

    /// The last part of the dotted key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Whether the last part is a setting's or a column's name, and plain enough to name a dimension.
    pub fn names_setting(&self) -> bool {
        let is_word = self.key.starts_with(char::is_alphabetic)
            && self.key.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        is_word && !matches!(self.table, Table::Entry(_, "frequency") | Table::Salience(..))
    }

    /// Whether it is the frequency of one pair.
    pub(super) fn is_frequency(&self) -> bool {
        matches!(self.table, Table::Entry(_, "frequency"))
    }

    /// Whether a pair of numbers is one value of it.
    pub(super) fn is_range(&self) -> bool {
        self.table == Table::Network && self.key == "weight_range"
    }

    /// Whether its value may be a list or a table.
    pub(super) fn takes_several(&self) -> bool {
        const LISTS: [&str; 7] =
            ["only", "except", "input_columns", "target_columns", "categorical", "labels", "missing"];
        matches!(self.table, Table::Entry(_, "where" | "where_not"))
            || LISTS.contains(&self.key())
            || SET_TABLES.contains(&self.key())
            || matches!(self.key(), "salience" | "every")
            || self.is_range()
    }

    /// Whether setting this sets all that `other` does.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let alternatives = matches!((self.key(), other.key()), ("count", "load") | ("load", "count"));
        match (&self.table, &other.table) {
            (Table::Phases(first, end), Table::Salience(from, to)) => {
                self.key == "salience" && first <= from && to <= end
            }
            (Table::Phases(first, end), Table::Phases(from, to))
            | (Table::Salience(first, end), Table::Salience(from, to)) => {
                self.key == other.key && first <= from && to <= end
            }
            (Table::Set(set), Table::Entry(other, table)) => set == other && self.key == *table,
            (table, other_table) => table == other_table && (self.key == other.key || alternatives),
        }
    }

    /// Sets the value, and returns it as a file would give it.
    pub(super) fn assign(&self, model: &mut ModelSettings, value: &Value) -> Result<Value> {
        let set = |section: &mut dyn Section| {
            assign(section, &self.prefix, &self.key, value)?;
            Ok(section.get(&self.key).expect("it was just set"))
        };
        match self.table {
            Table::Network => set(&mut model.network),
            Table::Test(test) => set(&mut model.tests[test].1),
            Table::Phases(first, end) => {
                model.phases[first..end].iter_mut().try_fold(value.clone(), |_, phase| set(phase))
            }
            Table::Set(index) => {
                let written = set(&mut model.sets[index].1)?;
                model.sets[index].1.make_way_for(&self.key);
                Ok(written)
            }
            Table::Entry(index, name) => self.assign_entry(&mut model.sets[index].1, name, value),
            Table::Salience(first, end) => model.phases[first..end]
                .iter_mut()
                .try_fold(value.clone(), |_, phase| self.assign_entry(phase, "salience", value)),
        }
    }

    /// Sets one entry of the setting `name`, whose value is a table.
    fn assign_entry(&self, section: &mut dyn Section, name: &str, value: &Value) -> Result<Value> {
        let mut table = section.get(name).unwrap_or_else(|| toml::Table::new().into());
        table.as_table_mut().expect("the setting is a table").insert(self.key.clone(), value.clone());
        assign(section, &self.prefix[..self.prefix.len() - name.len() - 1], name, &table)?;
        Ok(section.get(name).expect("it was just set")[&self.key].clone())
    }
}

impl std::fmt::Display for SettingPath {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}.{}", self.prefix, self.key)
    }
}

/// The place of the set that a `patterns` key names. With one set it may name none.
pub(crate) fn named_set(model: &ModelSettings, name: Option<&str>) -> Result<usize> {
    match name {
        Some(name) => position(&model.sets, "pattern set", name),
        None if model.sets.len() == 1 => Ok(0),
        None => refuse!("say which set to use: {}", list(model.sets.iter().map(|(name, _)| name))),
    }
}
