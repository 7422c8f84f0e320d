//! The `[conditions.NAME]` tables: groups that differ from the experiment in any of its settings.

use toml::{Table, Value};

use super::path::SettingPath;
use super::settings::ModelSettings;
use super::sweep::check_can_vary;
use crate::Result;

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
        check_can_vary(dotted, "differ between conditions")?;
        let path = SettingPath::parse(dotted, model)?;
        path.assign(&mut model.clone(), value)?;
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
                None => self.add(&format!("{prefix}{key}"), value, model)?,
            }
        }
        Ok(())
    }

    pub(super) fn apply(&self, model: &mut ModelSettings) -> Result<()> {
        self.overrides.iter().try_for_each(|(path, value)| path.assign(model, value).map(drop))
    }

    /// Its table in a file.
    pub(super) fn table(&self) -> Table {
        self.overrides.iter().map(|(path, value)| (path.to_string(), value.clone())).collect()
    }
}

/// Whether a key in quotes names a setting such as `"train.salience"`, whose value is itself a table.
fn is_whole_setting(prefix: &str, key: &str, model: &ModelSettings) -> bool {
    prefix.is_empty() && SettingPath::parse(key, model).is_ok_and(|path| path.takes_several())
}
