//! The conditions of an experiment: the named ones, crossed with the grid of the `[sweep]` table.

use std::collections::HashSet;

use toml::{Table, Value};

use super::conditions::NamedCondition;
use super::path::SettingPath;
use super::settings::{ModelSettings, RunSettings};
use super::value::{RuleChoice, finite, integer, quoted, switch};
use crate::Result;
use crate::error::{bad_input, refuse};
use crate::limits;
use crate::wording::{grouped, round_to_digits, significant, suggestion};

const RANGE_KEYS: [&str; 4] = ["from", "to", "steps", "log"];

/// One swept setting.
#[derive(Clone, Debug)]
pub(crate) struct SweptKey {
    pub path: SettingPath,
    pub values: Vec<Value>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Sweep {
    /// They vary slowest.
    pub named: Vec<NamedCondition>,
    /// The swept settings in the file's order. The last varies fastest.
    pub keys: Vec<SweptKey>,
}

/// Refuses a setting that all conditions must share. `verb` says what was asked of it.
pub(super) fn check_can_vary(dotted: &str, verb: &str) -> Result<()> {
    if RunSettings::KEYS.contains(&dotted) || dotted.starts_with("record.") || dotted.starts_with("analysis.")
    {
        refuse!("`{dotted}` cannot {verb}; only settings under network, patterns, train and test can");
    }
    Ok(())
}

impl Sweep {
    /// Adds one entry of the table.
    pub(super) fn add(&mut self, dotted: &str, given: &Value, model: &ModelSettings) -> Result<()> {
        let range = given.as_table().filter(|table| {
            RANGE_KEYS.iter().any(|&key| table.get(key).is_some_and(|value| !value.is_table()))
        });
        if let (Some(nested), None) = (given.as_table().filter(|table| !table.is_empty()), range) {
            // TOML reads a dotted key without quotes as nested tables.
            return nested
                .iter()
                .try_for_each(|(key, value)| self.add(&format!("{dotted}.{key}"), value, model));
        }
        check_can_vary(dotted, "be swept")?;
        let path = SettingPath::parse(dotted, model)?;
        if let Some(other) =
            self.keys.iter().find(|other| other.path.covers(&path) || path.covers(&other.path))
        {
            refuse!("`{dotted}` and `{}` sweep the same setting; keep one", other.path);
        }
        let takes_fractions = model
            .phases
            .iter()
            .any(|phase| phase.trials.is_some() || matches!(phase.rule, RuleChoice::AtOnce(_)));
        let given = match (range, given.as_array()) {
            (Some(range), _) => {
                steps(range, path.is_frequency() && !takes_fractions).map_err(|error| error.at(dotted))?
            }
            (_, Some(values)) if !values.is_empty() => values.clone(),
            _ => refuse!(
                "{dotted}: must be a list of at least one value, or {{ from = A, to = B, steps = K }}, not {}",
                quoted(given)
            ),
        };
        let conditions = self.conditions() as f64 * given.len() as f64;
        if conditions > limits::CONDITIONS as f64 || self.keys.len() == limits::SWEEP_AXES {
            refuse!(
                "with `{dotted}` the grid has {} conditions, and the limit is {} over at most {} keys; sweep fewer values or steps",
                significant(conditions, 7),
                grouped(limits::CONDITIONS),
                limits::SWEEP_AXES
            );
        }

        let (mut trial, mut seen, mut values) = (model.clone(), HashSet::new(), Vec::new());
        for value in &given {
            if (value.is_array() && !path.is_range()) || value.is_table() {
                refuse!("{dotted}: only numbers, words and switches can be swept, not {}", quoted(value));
            }
            let checked =
                path.assign(&mut trial, value).or_else(|error| match (range, value.as_float()) {
                    // A range over a count takes the nearest whole numbers, each once.
                    (Some(_), Some(number))
                        if matches!(path.assign(&mut trial, &1.into()), Ok(Value::Integer(_))) =>
                    {
                        path.assign(&mut trial, &number.round().into())
                    }
                    _ => Err(error),
                })?;
            // One name in `only` or `except` is read as a list of one.
            let checked = if checked.is_array() && !path.is_range() { value.clone() } else { checked };
            if !seen.insert(checked.to_string()) {
                if range.is_some() && checked.is_integer() {
                    continue;
                }
                refuse!("{dotted}: the value {} comes twice; each must differ", quoted(&checked));
            }
            values.push(checked);
        }
        self.keys.push(SweptKey { path, values });
        Ok(())
    }

    /// Refuses a named condition that sets what is swept, or a grid that the named conditions make too large.
    pub(super) fn check_named(&self) -> Result<()> {
        for condition in &self.named {
            for (path, _) in &condition.overrides {
                if let Some(swept) =
                    self.keys.iter().find(|key| key.path.covers(path) || path.covers(&key.path))
                {
                    refuse!(
                        "conditions.{}: it sets `{path}`, and the sweep sets `{}`; keep one",
                        condition.name,
                        swept.path
                    );
                }
            }
        }
        if self.conditions() as u64 > limits::CONDITIONS {
            refuse!(
                "with the sweep there are {} conditions, and the limit is {}",
                grouped(self.conditions() as u64),
                grouped(limits::CONDITIONS)
            );
        }
        Ok(())
    }

    pub fn conditions(&self) -> usize {
        self.named.len().max(1) * self.grid_size()
    }

    /// The number of conditions that each named one has.
    pub fn grid_size(&self) -> usize {
        self.keys.iter().map(|key| key.values.len()).product()
    }

    /// Whether the experiment has neither a sweep nor named conditions.
    pub fn is_empty(&self) -> bool {
        self.named.is_empty() && self.keys.is_empty()
    }

    /// Whether a setting with this last part, such as `epochs`, is swept or is set by a named condition.
    pub fn varies(&self, key: &str) -> bool {
        self.paths().any(|path| path.key() == key)
    }

    /// The settings that a named condition or a swept key changes.
    pub fn paths(&self) -> impl Iterator<Item = &SettingPath> {
        let named = self.named.iter().flat_map(|condition| &condition.overrides).map(|(path, _)| path);
        named.chain(self.keys.iter().map(|swept| &swept.path))
    }

    /// Each swept key and its value in one condition.
    pub fn values(&self, condition: usize) -> impl Iterator<Item = (&SettingPath, &Value)> {
        let mut stride = self.grid_size();
        self.keys.iter().map(move |key| {
            stride /= key.values.len();
            (&key.path, &key.values[condition / stride % key.values.len()])
        })
    }

    /// Turns `model`, which holds the `base` settings or another condition's, into `condition`.
    pub fn apply(&self, condition: usize, base: &ModelSettings, model: &mut ModelSettings) -> Result<()> {
        if let Some(named) = self.named.get(condition / self.grid_size()) {
            model.clone_from(base);
            named.apply(model)?;
        }
        self.values(condition).try_for_each(|(path, value)| path.assign(model, value).map(drop))
    }

    /// `train.noise = 0.5, train.lrate = 0.1`; empty without a sweep.
    pub fn describe(&self, condition: usize) -> String {
        let named = self
            .named
            .get(condition / self.grid_size())
            .map(|named| format!("condition = {}", quoted(&named.name.as_str().into())));
        let swept = self.values(condition).map(|(path, value)| format!("{path} = {}", quoted(value)));
        Vec::from_iter(named.into_iter().chain(swept)).join(", ")
    }
}

/// With `is_count`, the values are rounded to whole numbers.
fn steps(range: &Table, is_count: bool) -> Result<Vec<Value>> {
    if let Some(key) = range.keys().find(|key| !RANGE_KEYS.contains(&key.as_str())) {
        refuse!("unknown key `{key}`; {}", suggestion(key, RANGE_KEYS));
    }
    let get = |key: &str| {
        range
            .get(key)
            .ok_or_else(|| bad_input!("a range needs `from`, `to` and `steps`, and `{key}` is missing"))
    };
    let end = |key: &str| finite(get(key)?).map_err(|error| error.at(key));
    let (from, to) = (end("from")?, end("to")?);
    let steps = integer::<1, { limits::CONDITIONS }>(get("steps")?).map_err(|error| error.at("steps"))?;
    let log = range.get("log").map_or(Ok(false), switch).map_err(|error| error.at("log"))?;
    if log && (from <= 0.0 || to <= 0.0) {
        refuse!("with `log = true`, `from` and `to` must be greater than 0");
    }
    if steps == 1 && from != to {
        refuse!("steps: must be 2 or more, since both ends are included");
    }
    crate::system::check_memory(400.0 * steps as f64, "sweep fewer steps")?;
    let value = |step: u64| {
        let share = step as f64 / (steps - 1).max(1) as f64;
        let value = if log { from * (to / from).powf(share) } else { from * (1.0 - share) + to * share };
        // So that a result can be asked for 0.3, not 0.30000000000000004.
        Value::Float(if is_count { value.round() } else { round_to_digits(value, 14) })
    };
    Ok((0..steps).map(value).collect())
}
