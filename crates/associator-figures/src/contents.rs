//! What a result holds that can be drawn.

use std::collections::HashSet;

use associator::toml::{Table, Value};
use associator::wording::suggestion;
use associator::{Axis, Error, Result, ResultFile, Switches};

/// The axis of the group `trials`, which has no epochs.
pub const TRIAL: &str = "trial";

pub struct Contents<'a> {
    pub result: &'a ResultFile,
    pub name: String,
    /// The name of the time axis: `epoch` or `event`.
    pub time: &'static str,
    pub replicas: u64,
    pub sweep: Vec<Axis>,
    pub switches: Switches,
    pub replica_labels: Option<Axis>,
    pub variables: Vec<Variable>,
    /// For each condition, whether any replica diverged.
    pub diverged: Vec<bool>,
    /// The last epoch of every phase but the last; empty if conditions differ in them.
    pub phase_ends: Vec<f64>,
    /// Whether `[sweep]` changes the number of epochs.
    pub sweeps_epochs: bool,
    /// Whether conditions may end at different epochs, by `[sweep]` or by `[conditions]`.
    pub ends_differ: bool,
}

/// A per-replica variable together with its summaries, whichever of them are there.
pub struct Variable {
    pub path: String,
    /// The names and lengths of its axes after the sweep's and `replica`.
    pub inner: Vec<(String, u64)>,
    pub has_mean: bool,
    pub has_theory: bool,
    /// The number of replicas whose own values are stored.
    pub kept: u64,
}

impl Variable {
    pub fn group(&self) -> &str {
        self.path.rsplit_once('/').map_or("", |(group, _)| group)
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// Whether it is a proportion, from 0 to 1. A single replica's value is often just 0 or 1.
    pub fn is_share(&self) -> bool {
        [
            "_correct",
            "bit_error",
            "accuracy",
            "separable",
            "undecided",
            "censored",
            "misses",
            "false_alarms",
            "zero_weights",
            "reached_ecrit",
            "diverged",
        ]
        .iter()
        .any(|ending| self.path.ends_with(ending))
    }

    /// The length of `axis`, or 0 if the variable has no such axis.
    pub fn length(&self, axis: &str) -> u64 {
        self.inner.iter().find(|(name, _)| name == axis).map_or(0, |&(_, length)| length)
    }

    /// The number of axes after any `epoch` or `trial`: 0 for a measure, 1 for a measure of each pattern, 2 for a matrix.
    pub fn rank(&self) -> usize {
        self.inner.iter().filter(|(name, _)| !["epoch", "event", TRIAL].contains(&name.as_str())).count()
    }
}

/// Whether `table`, or any table within it, has a key for a phase's epochs.
fn sets_epochs(table: &Table) -> bool {
    table.iter().any(|(key, value)| {
        key.rsplit('.').next() == Some("epochs") || value.as_table().is_some_and(sets_epochs)
    })
}

impl<'a> Contents<'a> {
    pub fn of(result: &'a ResultFile) -> Result<Self> {
        let (sweep, diverged) = result.conditions()?;
        let paths: HashSet<String> = result.paths()?.into_iter().collect();
        let has = |path: &str| paths.contains(path);
        let mut variables: Vec<Variable> = Vec::new();
        for path in &result.recorded()? {
            let stored = if has(path) { path } else { &format!("{path}_mean") };
            let mut inner = result.dimensions(stored)?.split_off(sweep.len());
            let kept = if has(path) { inner.remove(0).1 } else { 0 };
            let [has_mean, has_theory] = ["mean", "theory"].map(|suffix| has(&format!("{path}_{suffix}")));
            variables.push(Variable { path: path.into(), inner, has_mean, has_theory, kept });
        }
        let experiment: Table = result.attribute("experiment")?.parse().unwrap_or_default();
        let time = result.time_axis()?;
        let changes_epochs = |name| {
            let table = experiment.get(name).and_then(Value::as_table);
            table.is_some_and(|table| sets_epochs(table) || (time == "event" && !table.is_empty()))
        };
        let sweeps_epochs = changes_epochs("sweep");
        let ends_differ = sweeps_epochs || changes_epochs("conditions");
        let training = experiment
            .get("train")
            .and_then(|phases| phases.as_array())
            .filter(|_| !ends_differ && time == "epoch");
        let mut phase_ends: Vec<f64> = training
            .into_iter()
            .flatten()
            .scan(0.0, |end, phase| {
                *end += phase.get("epochs")?.as_integer()? as f64;
                Some(*end)
            })
            .collect();
        phase_ends.pop();
        Ok(Self {
            result,
            time,
            name: result.path().file_stem().unwrap_or_default().to_string_lossy().into(),
            replicas: result.replicas()?,
            diverged,
            phase_ends,
            switches: result.switches(&sweep)?,
            replica_labels: result.replica_labels()?,
            ends_differ,
            sweep,
            variables,
            sweeps_epochs,
        })
    }

    /// Whether a dimension counts the steps of training.
    pub fn is_time(&self, name: &str) -> bool {
        name == self.time || name == TRIAL
    }

    /// The variable at `path`, or the first in the group of that name.
    pub fn variable(&self, path: &str) -> Result<&Variable> {
        let path = path.trim_matches('/');
        if path.ends_with("_sd") || path.ends_with("_theory") {
            return Err(Error::Input(format!(
                "`{path}` is drawn with its mean; name the variable without that ending, and choose --band"
            )));
        }
        let bare = path.strip_suffix("_mean").unwrap_or(path);
        let found = self
            .variables
            .iter()
            .find(|variable| variable.path == bare || variable.path.starts_with(&format!("{path}/")));
        found.ok_or_else(|| {
            let hint = suggestion(path, self.variables.iter().map(|variable| variable.path.as_str()));
            Error::Input(format!("{} has no `{path}` to plot; {hint}", self.result.path().display()))
        })
    }
}
