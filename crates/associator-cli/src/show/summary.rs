//! The few lines that `run` prints about its result.

use std::collections::HashSet;

use associator::wording::{count, list};
use associator::{Result, ResultFile};

use super::criteria::Criteria;
use super::selection::Selection;
use super::split;
use super::statistics::{Statistics, number};
use crate::terminal::table;

/// The most conditions and curves shown.
const CONDITIONS: usize = 24;
const CURVES: usize = 4;

/// A table of the main measures and of `criteria`, and a line that names the other measures.
pub fn summary(result: &ResultFile, criteria: &Criteria) -> Result<String> {
    let (selection, recorded) = (Selection::new(result, &[], false)?, result.recorded()?);
    let mut paths = recorded.clone();
    paths.retain(|path| {
        path.starts_with("train/") || path.starts_with("test/") || path.starts_with("analysis/")
    });
    paths.dedup_by(|later, first| split(later).0 == split(first).0);
    paths.retain(|path| !super::is_per_pattern(path));
    paths.truncate(CURVES);

    let conditions = selection.some_conditions(CONDITIONS);
    let numbers: Vec<usize> = conditions.iter().map(|condition| selection.number(condition)).collect();
    let mut table = curves(&selection, &conditions, &paths, criteria)?;
    if paths.is_empty() && recorded.iter().any(|path| path == "traces/weight") {
        table += &super::matrices::traces_across(&selection, &conditions)?;
        paths.push("traces/weight".into());
    }
    let notes = criteria.note(&numbers) + &further(result, &recorded, &paths);
    Ok(if notes.is_empty() { table } else { format!("{table}{notes}\n") })
}

/// The measures at `paths`: against epochs, or at the end of each condition that is `shown`.
fn curves(selection: &Selection, shown: &[&[u64]], paths: &[String], criteria: &Criteria) -> Result<String> {
    let result = selection.result;
    let (has_spread, mut titles, mut curves) = (result.replicas()? > 1, Vec::new(), Vec::new());
    for path in paths {
        let statistics = Statistics::open(selection, path)?;
        titles.push(path.trim_start_matches("test/").trim_start_matches("analysis/").replace('/', " "));
        titles.extend(
            has_spread
                .then(|| "sd".into())
                .into_iter()
                .chain(statistics.theory.as_ref().map(|_| "theory".into())),
        );
        curves.push(statistics);
    }
    // Each curve's columns in one condition, the mean first.
    let columns = |condition: &[u64]| {
        let read = |curve: &Statistics| {
            let variables = [Some(&curve.mean), has_spread.then_some(&curve.sd), curve.theory.as_ref()];
            variables
                .into_iter()
                .flatten()
                .map(|variable| variable.read_at(condition))
                .collect::<Result<Vec<_>>>()
        };
        curves.iter().map(read).collect::<Result<Vec<_>>>()
    };
    let cells = |columns: &[Vec<f64>], row: Option<usize>| -> Vec<String> {
        columns.iter().map(|values| row.map_or(String::new(), |row| number(values[row]))).collect()
    };
    if curves.is_empty() && criteria.is_empty() {
        return Ok(String::new());
    }

    if selection.sweep.is_empty() {
        let (columns, mut lines) =
            (columns(&[])?, vec![[vec![selection.time.into()], titles, criteria.titles()].concat()]);
        let mut epochs: Vec<i64> = curves.iter().flat_map(Statistics::steps).copied().collect();
        epochs.sort_unstable();
        epochs.dedup();
        epochs.resize(epochs.len().max(1), 0);
        for row in selection.curve_rows(&(0..epochs.len()).collect::<Vec<_>>(), &epochs) {
            // An analysis has no epoch, so it is shown in the last line.
            let place = |curve: &Statistics| {
                curve
                    .steps()
                    .binary_search(&epochs[row])
                    .ok()
                    .or((curve.steps().is_empty() && row + 1 == epochs.len()).then_some(0))
            };
            let values =
                curves.iter().zip(&columns).flat_map(|(curve, columns)| cells(columns, place(curve)));
            let ending = if row + 1 == epochs.len() { criteria.cells(0) } else { Vec::new() };
            lines.push(std::iter::once(epochs[row].to_string()).chain(values).chain(ending).collect());
        }
        return Ok(table(&lines, 0) + "\n");
    }

    let mut lines = vec![[selection.axis_names(), titles, criteria.titles()].concat()];
    for condition in shown {
        let mut line = selection.labels(condition);
        for (curve, columns) in curves.iter().zip(columns(condition)?) {
            line.extend(cells(&columns, result.epochs(&curve.group, condition)?.last()));
        }
        line.extend(criteria.cells(selection.number(condition)));
        lines.push(line);
    }
    let all = selection.conditions.len();
    let some = if shown.len() < all {
        format!(", in {} of {}", shown.len(), count(all as u64, "condition"))
    } else {
        String::new()
    };
    Ok(format!(
        "at the last {}{some}:\n{}\n",
        if selection.time == "event" { "step" } else { "epoch" },
        table(&lines, 0)
    ))
}

/// Names what was `recorded` but is not `shown`, and gives a command that prints the first of it.
fn further(result: &ResultFile, recorded: &[String], shown: &[String]) -> String {
    let others = || recorded.iter().filter(|path| !shown.contains(path) && split(path).0 != "outcome");
    let Some(first) = others().next() else { return String::new() };
    let shown_names: HashSet<&str> = shown.iter().map(|path| split(path).1).collect();
    let names = others().map(|path| match split(path) {
        (group @ ("traces" | "trials"), _) => group,
        (_, name) if shown_names.contains(name) => path,
        (_, name) => name,
    });
    let mut seen = HashSet::new();
    format!(
        "Also recorded: {}.\nTo see one: associator show {} {}\n",
        list(names.filter(|&name| seen.insert(name))),
        quoted(&result.path().to_string_lossy()),
        quoted(first)
    )
}

/// `word` as a shell needs it.
fn quoted(word: &str) -> String {
    if word.chars().all(|character| character.is_alphanumeric() || "_-./".contains(character)) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
