//! The `[conditions.NAME]` tables: groups that differ from the experiment in any of its settings.

use toml::{Table, Value};

use super::path::SettingPath;
use super::settings::ModelSettings;
use super::sweep::check_can_vary;
use crate::Result;
use crate::error::refuse;

/// One named condition.
#[derive(Clone, Debug)]
pub(crate) struct NamedCondition {
    pub name: String,
    /// They are applied in this order.
    pub(super) overrides: Vec<(SettingPath, Value)>,
}

impl NamedCondition {
    /// Adds the override of one setting of `model`.
    pub(super) fn add(&mut self, dotted: &str, value: &Value, model: &ModelSettings) -> Result<()> {
        let path = checked(dotted, value, model)?;
        self.overrides.retain(|(earlier, _)| !path.covers(earlier));
        self.overrides.push((path, value.clone()));
        Ok(())
    }

    /// Adds the entries of a file's `table`, whose keys begin with `prefix`.
    pub(super) fn read(&mut self, prefix: &str, table: &Table, model: &ModelSettings) -> Result<()> {
        for (key, value) in table {
            // TOML reads a dotted key without quotes as nested tables.
            match value
                .as_table()
                .filter(|nested| !nested.is_empty() && !is_whole_setting(prefix, key, model))
            {
                Some(nested) => self.read(&format!("{prefix}{key}."), nested, model)?,
                None => {
                    // A key for one phase wins over a key for all, wherever it stands in the table.
                    let path = checked(&format!("{prefix}{key}"), value, model)?;
                    let narrower =
                        self.overrides.iter().position(|(own, _)| path.covers(own) && !own.covers(&path));
                    self.overrides.insert(narrower.unwrap_or(self.overrides.len()), (path, value.clone()));
                }
            }
        }
        Ok(())
    }

    /// Drops its overrides of a setting that is now set for all conditions.
    pub(super) fn cancel(&mut self, path: &SettingPath) -> Result<()> {
        self.overrides.retain(|(own, _)| !path.covers(own));
        self.overrides.iter().find(|(own, _)| own.covers(path)).map_or(Ok(()), |(own, _)| {
            refuse!(
                "`{own}` in the condition `{}` would replace this; set `{own}` first, which cancels it",
                self.name
            )
        })
    }

    pub(super) fn apply(&self, model: &mut ModelSettings) -> Result<()> {
        self.overrides.iter().try_for_each(|(path, value)| path.assign(model, value).map(drop))
    }

    /// Its table in a file.
    pub(super) fn table(&self) -> Table {
        self.overrides.iter().map(|(path, value)| (path.to_string(), value.clone())).collect()
    }
}

/// The path of a setting that may differ between conditions, and may have this `value`.
fn checked(dotted: &str, value: &Value, model: &ModelSettings) -> Result<SettingPath> {
    check_can_vary(dotted, "differ between conditions")?;
    let path = SettingPath::parse(dotted, model)?;
    path.assign(&mut model.clone(), value)?;
    Ok(path)
}

/// Whether a key in quotes names a setting such as `"train.salience"`, whose value is itself a table.
fn is_whole_setting(prefix: &str, key: &str, model: &ModelSettings) -> bool {
    prefix.is_empty() && SettingPath::parse(key, model).is_ok_and(|path| path.takes_several())
}
