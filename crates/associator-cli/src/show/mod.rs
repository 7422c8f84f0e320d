//! `associator show`: a result as terminal text.

pub mod criteria;
mod matrices;
mod selection;
mod statistics;
pub mod summary;

use std::collections::HashSet;

use associator::wording::{count, grouped, list, suggestion};
use associator::{Error, Result, ResultFile};

use selection::Selection;
use statistics::{Statistics, number};

use crate::arguments::ShowArguments;
use crate::terminal::{plain, print, table};

/// Up to this many conditions are shown one after another; more become the rows of a table.
const SPELLED_OUT: usize = 4;
const ROWS: usize = 50;

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn is_by_group(path: &str) -> bool {
    split(path).1.starts_with("group_")
}

fn is_per_pattern(path: &str) -> bool {
    let (_, name) = split(path);
    name.starts_with("pattern_")
        || is_by_group(path)
        || name == "activation"
        || matches!(path, "traces/weight" | "trials/pattern")
}

pub fn show(arguments: &ShowArguments) -> Result<()> {
    let result = ResultFile::open(&arguments.result)?;
    let selection = Selection::new(&result, &arguments.at, arguments.all)?;
    let everything = result.recorded()?;
    let paths = chosen(&selection, &everything, arguments.path.as_deref())?;

    let mut text = String::new();
    let is_spelled_out =
        selection.conditions.len() <= SPELLED_OUT || (arguments.all && selection.epoch.is_none());
    if is_spelled_out {
        for condition in &selection.conditions {
            let settings = selection
                .axis_names()
                .into_iter()
                .zip(selection.labels(condition))
                .map(|(name, value)| format!("{name} = {value}"));
            text +=
                &if condition.is_empty() { String::new() } else { format!("== {} ==\n\n", list(settings)) };
            text += &one_condition(&selection, &paths, condition)?;
        }
    } else {
        for path in paths.iter().filter(|path| !is_per_pattern(path) && !path.starts_with("network/")) {
            text += &across_conditions(&selection, path)?;
        }
        if paths.contains(&"traces/weight") {
            text += &matrices::traces_across(&selection, &selection.some_conditions(ROWS))?;
        }
        let example =
            format!("{}={}", selection.sweep[0].name, selection.labels(&selection.conditions[0])[0]);
        text += &format!(
            "For curves, patterns, trials and weights, choose at most {SPELLED_OUT} conditions, as with --at {example}\n"
        );
    }
    if let Some(epoch) = selection.epoch.filter(|_| !text.contains(selection.time)) {
        return Err(Error::Input(format!(
            "--at {0}={epoch}: nothing chosen was recorded at that {0}",
            selection.time
        )));
    }
    if let Some(trial) =
        selection.trial.filter(|_| is_spelled_out && !text.contains(matrices::TRIALS_HEADING))
    {
        return Err(Error::Input(format!("--at trial={trial}: nothing chosen was recorded at that trial")));
    }
    let shown: HashSet<&str> = paths.into_iter().collect();
    let others: Vec<&String> =
        everything.iter().filter(|path| arguments.path.is_none() && !shown.contains(path.as_str())).collect();
    let label = selection.replica.zip(result.replica_labels()?);
    let label =
        label.map(|(replica, labels)| format!("; replica {replica} is {}", plain(&labels.label(replica))));
    print(&format!(
        "{}: {}, seed {}{}\n\n{text}{}",
        arguments.result.display(),
        count(result.replicas()?, "replica"),
        result.attribute("seed")?,
        label.unwrap_or_default(),
        if others.is_empty() {
            String::new()
        } else {
            format!("Name one of these to see it: {}\n", list(others))
        }
    ))
}

/// The paths that `wanted` names. The default for an ensemble is only the first measure of each group.
fn chosen<'a>(selection: &Selection, paths: &'a [String], wanted: Option<&str>) -> Result<Vec<&'a str>> {
    let all = paths.iter().map(String::as_str);
    let Some(wanted) = wanted.map(|wanted| wanted.trim_matches('/')) else {
        let has = |name: &str| {
            Ok::<_, Error>(selection.result.variable(name)?.read()?.iter().any(|&share| share > 0.0))
        };
        let eventful = has("outcome/reached_ecrit_mean")? || has("outcome/diverged_mean")?;
        let side_by_side = selection.conditions.len() <= SPELLED_OUT
            && (selection.replica.is_some() || selection.result.replicas()? == 1);
        let mut begun = HashSet::new();
        let is_shown = |&path: &&'a str| match split(path).0 {
            "outcome" => eventful,
            "network" | "analysis" => true,
            group => begun.insert(group) || side_by_side || is_per_pattern(path),
        };
        return Ok(all.filter(is_shown).collect());
    };
    let bare =
        ["_mean", "_sd", "_theory"].iter().find_map(|ending| wanted.strip_suffix(ending)).unwrap_or(wanted);
    let found: Vec<&str> =
        all.clone().filter(|path| *path == bare || path.starts_with(&format!("{wanted}/"))).collect();
    if found.is_empty() {
        return Err(Error::Input(format!(
            "{} has no `{wanted}` to show; {}",
            selection.result.path().display(),
            suggestion(wanted, all)
        )));
    }
    Ok(found)
}

fn one_condition(selection: &Selection, paths: &[&str], condition: &[u64]) -> Result<String> {
    let mut text = String::new();
    for members in paths.chunk_by(|a, b| split(a).0 == split(b).0) {
        let group = split(members[0]).0;
        if group == "trials" {
            text += &matrices::trials(selection, condition)?;
            continue;
        }
        let (per_pattern, plain): (Vec<&str>, Vec<&str>) =
            members.iter().partition(|path| is_per_pattern(path));
        if group == "network" {
            text += &matrices::weights(selection, condition)?;
        } else if selection.replica.is_some() || selection.result.replicas()? == 1 {
            text += &side_by_side(selection, group, &plain, condition)?;
        } else {
            for path in plain {
                let statistics = Statistics::open(selection, path)?;
                let (step, rows) = steps(selection, &statistics, condition, false)?;
                let cells = statistics.cells(condition, &rows)?;
                let lines =
                    rows.iter().zip(cells).map(|(&row, cells)| [step_cell(&statistics, row), cells].concat());
                text += &titled(&statistics, path, [step, statistics.titles()].concat(), lines.collect());
            }
        }
        if group == "traces" && selection.epoch.is_none() {
            text += &matrices::traces(selection, condition)?;
        }
        let (by_group, by_pattern): (Vec<&str>, Vec<&str>) =
            per_pattern.iter().partition(|path| is_by_group(path));
        text += &matrices::patterns(selection, group, &by_group, condition)?;
        text += &matrices::patterns(selection, group, &by_pattern, condition)?;
    }
    Ok(text)
}

/// The title of the column of epochs or phases, if there is one, and the rows to show.
fn steps(
    selection: &Selection,
    statistics: &Statistics,
    condition: &[u64],
    only_one: bool,
) -> Result<(Vec<String>, Vec<usize>)> {
    let Some(axis) = statistics.mean.axes.get(selection.sweep.len()) else {
        return Ok((Vec::new(), vec![0]));
    };
    let mut rows: Vec<usize> = (0..statistics.steps().len()).collect();
    if axis.name == selection.time {
        let recorded = selection.result.epochs(&statistics.group, condition)?.rows();
        rows = if only_one {
            selection.one_row(&recorded, statistics.steps()).into_iter().collect()
        } else {
            selection.curve_rows(&recorded, statistics.steps())
        };
    }
    Ok((vec![axis.name.clone()], rows))
}

fn step_cell(statistics: &Statistics, row: usize) -> Vec<String> {
    statistics.steps().get(row).map(i64::to_string).into_iter().collect()
}

fn titled(statistics: &Statistics, title: &str, header: Vec<String>, lines: Vec<Vec<String>>) -> String {
    let replicas = statistics.mean.file().replicas().unwrap_or(0);
    let note = statistics
        .ranked()
        .filter(|&ranked| ranked < replicas)
        .map(|ranked| format!(" (quantiles of the first {} replicas)", grouped(ranked)));
    if lines.is_empty() {
        String::new()
    } else {
        format!("{title}{}\n{}\n", note.unwrap_or_default(), table(&[vec![header], lines].concat(), 0))
    }
}

/// One replica has no spread, so a group's measures fit in one table.
fn side_by_side(selection: &Selection, group: &str, paths: &[&str], condition: &[u64]) -> Result<String> {
    let Some(first) = paths.first().map(|path| Statistics::open(selection, path)).transpose()? else {
        return Ok(String::new());
    };
    let (mut header, rows) = steps(selection, &first, condition, false)?;
    let mut lines: Vec<Vec<String>> = rows.iter().map(|&row| step_cell(&first, row)).collect();
    for path in paths {
        let (statistics, name) = (Statistics::open(selection, path)?, split(path).1);
        let theory = statistics.theory.as_ref().map(|theory| theory.read_at(condition)).transpose()?;
        for (title, values) in
            [(name, statistics.values(condition)?)].into_iter().chain(theory.map(|theory| ("theory", theory)))
        {
            header.push(title.into());
            lines.iter_mut().zip(&rows).for_each(|(line, &row)| line.push(number(values[row])));
        }
    }
    Ok(titled(&first, group, header, lines))
}

fn across_conditions(selection: &Selection, path: &str) -> Result<String> {
    let (statistics, conditions) = (Statistics::open(selection, path)?, selection.some_conditions(ROWS));
    let (mut step, mut lines) = (Vec::new(), Vec::new());
    for condition in &conditions {
        let rows;
        (step, rows) = steps(selection, &statistics, condition, true)?;
        let cells = statistics.cells(condition, &rows)?;
        lines.extend(
            rows.iter().zip(cells).map(|(&row, cells)| {
                [selection.labels(condition), step_cell(&statistics, row), cells].concat()
            }),
        );
    }
    let all = selection.conditions.len();
    let title = if conditions.len() < all {
        format!("{path} in {} of {all} conditions (--all shows the rest)", conditions.len())
    } else {
        path.into()
    };
    Ok(titled(&statistics, &title, [selection.axis_names(), step, statistics.titles()].concat(), lines))
}
