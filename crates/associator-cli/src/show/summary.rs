//! The few lines that `run` prints about its result.

use associator::wording::{count, grouped};
use associator::{Outcome, Plan, Report, Result, ResultFile};

use super::selection::Selection;
use super::split;
use super::statistics::{Statistics, number};
use crate::terminal::table;

/// The most conditions and curves shown.
const CONDITIONS: usize = 24;
const CURVES: usize = 4;

/// The first measure of training and of each test: against epochs, or at the end of each condition.
pub fn curves(result: &ResultFile) -> Result<String> {
    let (selection, mut paths) = (Selection::new(result, &[], false)?, result.recorded()?);
    paths.retain(|path| {
        path.starts_with("train/") || path.starts_with("test/") || path.starts_with("analysis/")
    });
    paths.dedup_by(|later, first| split(later).0 == split(first).0);
    paths.retain(|path| !super::is_per_pattern(path));
    paths.truncate(CURVES);

    let (has_spread, mut titles, mut curves) = (result.replicas()? > 1, Vec::new(), Vec::new());
    for path in &paths {
        let statistics = Statistics::open(&selection, path)?;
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
    if curves.is_empty() {
        return Ok(String::new());
    }

    if selection.sweep.is_empty() {
        let (columns, mut lines) = (columns(&[])?, vec![[vec![selection.time.into()], titles].concat()]);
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
            lines.push(std::iter::once(epochs[row].to_string()).chain(values).collect());
        }
        return Ok(table(&lines, 0) + "\n");
    }

    let shown = selection.some_conditions(CONDITIONS);
    let mut lines = vec![[selection.axis_names(), titles].concat()];
    for condition in &shown {
        let mut line = selection.labels(condition);
        for (curve, columns) in curves.iter().zip(columns(condition)?) {
            line.extend(cells(&columns, result.epochs(&curve.group, condition)?.last()));
        }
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

/// Reports how many replicas met each phase's criterion, and when. Those that never met it count as the slowest.
pub fn criteria(plan: &Plan, report: &Report) -> String {
    let mut lines = String::new();
    if report.outcomes.len() > CONDITIONS {
        let total = |test: fn(&Outcome) -> bool| {
            report.outcomes.iter().flatten().map(|counts| counts.count(test)).sum::<u64>()
        };
        let any = total(|outcome| outcome.reached_ecrit) > 0;
        return if any {
            "`associator show RESULT.h5 outcome` tells how many replicas met ecrit, and when.\n\n".into()
        } else {
            lines
        };
    }
    for (condition, phases) in report.outcomes.iter().enumerate() {
        for (phase, counts) in phases.iter().enumerate() {
            let (all, reached) = (counts.count(|_| true), counts.count(|outcome| outcome.reached_ecrit));
            if reached == 0 {
                continue;
            }
            let mut place = plan.condition_label(condition);
            if phases.len() > 1 {
                place += &format!("{}phase {}", if place.is_empty() { "" } else { ", " }, phase + 1);
            }
            let median = counts
                .median_epochs_to_criterion()
                .map_or("beyond the cap".into(), |epochs| count(epochs, "epoch"));
            let met = match all {
                1 => format!("met ecrit after {median}"),
                _ => format!("{} of {} met ecrit; median {median}", grouped(reached), count(all, "replica")),
            };
            let separator = if place.is_empty() { "" } else { ": " };
            lines += &format!("{place}{separator}{met}\n");
        }
    }
    if lines.is_empty() { lines } else { lines + "\n" }
}
