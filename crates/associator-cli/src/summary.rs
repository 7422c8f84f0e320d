//! The few lines that `run` prints about its result.

use associator::wording::{count, grouped, significant};
use associator::{Axis, Plan, Report, Result, ResultFile, StoredVariable};

use crate::terminal::table;

/// The most epochs, conditions and groups shown.
const EPOCHS: usize = 7;
const CONDITIONS: u64 = 12;
const GROUPS: usize = 4;

/// The first measure of training and of each test: against epochs, or at the end of each condition.
pub fn curves(plan: &Plan, result: &ResultFile) -> Result<String> {
    let mut curves: Vec<Curve> = Vec::new();
    for path in result.paths()? {
        let Some((group, measure)) = path.strip_suffix("_mean").and_then(|path| path.rsplit_once('/')) else {
            continue;
        };
        let name = group.strip_prefix("test/").unwrap_or(group);
        if (group == "train" || name != group)
            && curves.len() < GROUPS
            && curves.iter().all(|curve| curve.group != group)
        {
            let (mean, sd) = (result.variable(&path)?, result.variable(&format!("{group}/{measure}_sd"))?);
            curves.push(Curve { group: group.into(), title: format!("{name} {measure}"), mean, sd });
        }
    }
    match curves.first().map(|curve| curve.mean.axes.len()) {
        None => Ok(String::new()),
        Some(1) => by_epoch(&curves),
        Some(_) => by_condition(plan, &curves),
    }
}

struct Curve<'a> {
    group: String,
    title: String,
    mean: StoredVariable<'a>,
    sd: StoredVariable<'a>,
}

fn titles(curves: &[Curve]) -> impl Iterator<Item = String> {
    curves.iter().flat_map(|curve| [curve.title.clone(), "sd".into()])
}

fn by_epoch(curves: &[Curve]) -> Result<String> {
    let mut epochs: Vec<i64> =
        curves.iter().flat_map(|curve| curve.mean.axes[0].integers()).copied().collect();
    epochs.sort_unstable();
    epochs.dedup();
    let mut rows = vec![std::iter::once("epoch".into()).chain(titles(curves)).collect::<Vec<String>>()];
    for epoch in landmarks(&epochs) {
        let mut row = vec![epoch.to_string()];
        for curve in curves {
            for variable in [&curve.mean, &curve.sd] {
                row.push(match variable.axes[0].integers().binary_search(&epoch) {
                    Ok(index) => significant(variable.read_at(&[index as u64])?[0], 5),
                    Err(_) => String::new(),
                });
            }
        }
        rows.push(row);
    }
    Ok(table(&rows, 0) + "\n")
}

/// All of a few epochs; of many, the first, the last, and round numbers between.
fn landmarks(epochs: &[i64]) -> Vec<i64> {
    if epochs.len() <= EPOCHS + 3 {
        return epochs.to_vec();
    }
    let round = (0..18).flat_map(|power| [1, 2, 5].map(|digit| digit * 10i64.pow(power)));
    let nearest =
        round.filter_map(|round| epochs.get(epochs.partition_point(|&epoch| epoch < round)).copied());
    let mut chosen: Vec<i64> =
        epochs[..1].iter().copied().chain(nearest).chain(epochs.last().copied()).collect();
    chosen.dedup();
    chosen.drain(2.min(chosen.len())..chosen.len().saturating_sub(EPOCHS).max(2.min(chosen.len())));
    chosen
}

fn by_condition(plan: &Plan, curves: &[Curve]) -> Result<String> {
    let (_, sweep) = curves[0].mean.axes.split_last().expect("a curve has epochs");
    let conditions: u64 = sweep.iter().map(Axis::length).product();
    let mut rows =
        vec![sweep.iter().map(|axis| axis.name.clone()).chain(titles(curves)).collect::<Vec<String>>()];
    let shown = conditions.min(CONDITIONS);
    for condition in (0..shown).map(|row| row * (conditions - 1) / (shown - 1).max(1)) {
        let place = Axis::indices(sweep, condition);
        let mut row: Vec<String> = sweep.iter().zip(&place).map(|(axis, &index)| axis.label(index)).collect();
        for curve in curves {
            let (mean, sd) = (curve.mean.read_at(&place)?, curve.sd.read_at(&place)?);
            let last = curve.mean.axes[sweep.len()]
                .integers()
                .partition_point(|&epoch| epoch as u64 <= plan.epochs(condition as usize));
            row.extend([mean, sd].map(|values| {
                last.checked_sub(1).map_or(String::new(), |last| significant(values[last], 5))
            }));
        }
        rows.push(row);
    }
    let some = if shown < conditions {
        format!(", in {shown} of {}", count(conditions, "condition"))
    } else {
        String::new()
    };
    Ok(format!("at the last epoch{some}:\n{}\n", table(&rows, 0)))
}

/// How many replicas met each phase's criterion, and when. Capped replicas count as later than any.
pub fn criteria(plan: &Plan, report: &Report) -> String {
    let mut lines = String::new();
    for (condition, phases) in
        report.outcomes.iter().enumerate().filter(|_| report.outcomes.len() as u64 <= CONDITIONS)
    {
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
            let separator = if place.is_empty() { "" } else { ": " };
            lines += &format!(
                "{place}{separator}{} of {} met ecrit; median {median}\n",
                grouped(reached),
                count(all, "replica")
            );
        }
    }
    if lines.is_empty() { lines } else { lines + "\n" }
}
