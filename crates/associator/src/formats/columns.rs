//! What a set's settings say about the columns of its table, and about the rows that it takes.

use std::collections::HashMap;

use associator_core::patterns::LabelColumn;

use super::labels::{folded, from_cell};
use crate::Result;
use crate::error::refuse;
use crate::wording::{excerpt, suggestion};

/// How a table's columns are to be taken. Two sets with the same file and the same settings share one reading.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ColumnSettings {
    pub header: Option<bool>,
    pub inputs: Option<Vec<String>>,
    pub targets: Option<Vec<String>>,
    pub categorical: Vec<String>,
    /// The columns kept as text, each with the setting that names it. They are not units unless also named as such.
    pub labels: Vec<(&'static str, String)>,
    /// The columns kept as text for a test's `by`. They affect nothing else, since a test never changes training.
    pub groups: Vec<String>,
    pub cues: Option<String>,
    pub outcomes: Option<String>,
    pub missing: Option<Vec<String>>,
    pub match_case: bool,
}

impl ColumnSettings {
    /// Every column that is kept as text, with the setting that names it.
    pub(super) fn kept(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let labels = self.labels.iter().map(|(key, name)| (*key, name));
        labels.chain(self.groups.iter().map(|name| ("by", name)))
    }

    /// Whether any of the settings applies only to a table.
    pub(super) fn are_for_table(&self) -> bool {
        !Self { groups: Vec::new(), ..self.clone() }.describe().is_empty()
    }

    /// The settings as text, by which a result finds its copy of a table. It is empty if there are none.
    pub fn describe(&self) -> String {
        let labels: Vec<String> = self.labels.iter().map(|(_, name)| name.clone()).collect();
        let lists = [
            ("input_columns", self.inputs.as_ref()),
            ("target_columns", self.targets.as_ref()),
            ("categorical", Some(&self.categorical).filter(|names| !names.is_empty())),
            ("labels", Some(&labels).filter(|names| !names.is_empty())),
            ("by", Some(&self.groups).filter(|names| !names.is_empty())),
            ("missing", self.missing.as_ref()),
        ];
        let mut table: toml::Table =
            lists.into_iter().filter_map(|(key, names)| Some((key.into(), names?.clone().into()))).collect();
        table.extend(self.header.map(|header| ("header".into(), header.into())));
        table.to_string()
    }
}

/// Normalises a cell of a label column, so that whole numbers such as `3` and `3.0` are the same value.
pub(crate) fn label_value(cell: &str) -> &str {
    cell.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok()).unwrap_or(cell)
}

/// Gathers a column of text, and numbers its values as they first appear.
#[derive(Default)]
pub(crate) struct LabelGatherer {
    pub column: LabelColumn,
    codes: HashMap<String, u32, foldhash::fast::RandomState>,
}

impl LabelGatherer {
    fn code(&mut self, value: &str) -> u32 {
        if let Some(&code) = self.codes.get(value) {
            return code;
        }
        self.codes.insert(value.into(), self.column.values.len() as u32);
        self.column.values.push(value.into());
        self.column.values.len() as u32 - 1
    }

    pub fn push(&mut self, cell: &str) {
        let code = self.code(label_value(cell));
        self.column.codes.push(code);
    }

    /// Appends the rows of `later`.
    pub fn join(&mut self, later: &LabelColumn) {
        let codes: Vec<u32> = later.values.iter().map(|value| self.code(value)).collect();
        self.column.codes.extend(later.codes.iter().map(|&code| codes[code as usize]));
    }

    pub fn finish(self, header: String) -> Result<LabelColumn> {
        let values: Vec<String> = self.column.values.iter().map(|value| from_cell(value)).collect();
        values.iter().try_for_each(|value| super::check_label(value))?;
        Ok(LabelColumn { header, values, codes: self.column.codes })
    }
}

/// One entry of `where` or `where_not`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RowFilter {
    pub column: String,
    pub values: Vec<String>,
    /// Whether rows with one of those values are kept or left out.
    pub keeps: bool,
    pub match_case: bool,
}

impl RowFilter {
    pub fn key(&self) -> &'static str {
        if self.keeps { "where" } else { "where_not" }
    }

    fn matches(&self, wanted: &str, value: &str) -> bool {
        // Whole numbers in plain digits are compared as text, since they may be ids too long for a float.
        let is_same_number = || {
            [wanted, value].iter().any(|text| text.contains(['.', 'e', 'E']))
                && wanted.parse::<f64>().is_ok_and(|number| value.parse() == Ok(number))
        };
        wanted == value || (!self.match_case && (folded(wanted) == folded(value) || is_same_number()))
    }

    /// Whether a row with this value stays.
    pub fn admits(&self, value: &str) -> bool {
        self.values.iter().any(|wanted| self.matches(wanted, value)) == self.keeps
    }

    /// Refuses a wanted value that matches none of the column's `values`, or more than one.
    pub fn check(&self, values: &[String]) -> Result<()> {
        let (key, column) = (self.key(), excerpt(&self.column));
        for wanted in &self.values {
            match Vec::from_iter(values.iter().filter(|value| self.matches(wanted, value)))[..] {
                [_] => {}
                [] => {
                    let hint = suggestion(wanted, values.iter().map(String::as_str));
                    refuse!("{key}: no row has `{}` in the column `{column}`; {hint}", excerpt(wanted))
                }
                [first, second, ..] => refuse!(
                    "{key}: the column `{column}` has both `{}` and `{}`; spell them alike, or give the set `match_case = true`",
                    excerpt(first),
                    excerpt(second)
                ),
            }
        }
        Ok(())
    }
}
