//! A test's patterns and the net's weights at one epoch, traced weights over epochs, and outputs over trials, as tables.

use associator::wording::count;
use associator::{Axis, Labels, Result};

use super::selection::Selection;
use super::statistics::number;
use crate::terminal::table;

/// The most rows and columns shown, unless all are wanted.
const ROWS: u64 = 40;
const COLUMNS: u64 = 16;

pub const TRIALS_HEADING: &str = "outputs by trial";

/// The first rows and columns, at one epoch, of a variable that has an `epoch` or `trial` axis and up to two more.
struct Corner {
    epoch: i64,
    /// A note for the heading that says whether the values are means or one replica's.
    owner: String,
    axes: Vec<Axis>,
    /// `[row][column]`
    values: Vec<Vec<f64>>,
}

impl Corner {
    fn read(selection: &Selection, path: &str, condition: &[u64]) -> Result<Option<Self>> {
        Self::at(selection, path, condition, |rows, epochs| Vec::from_iter(selection.one_row(rows, epochs)))
            .map(|mut corners| corners.pop())
    }

    /// Reads the chosen replica's values, or else the means, or else the first replica's, at the epochs `choose` picks.
    fn at(
        selection: &Selection,
        path: &str,
        condition: &[u64],
        choose: impl Fn(&[usize], &[i64]) -> Vec<usize>,
    ) -> Result<Vec<Self>> {
        let (result, mut leading) = (selection.result, condition.to_vec());
        let mean = result.optional_variable(&format!("{path}_mean"))?.filter(|_| selection.replica.is_none());
        let owner = if mean.is_some() {
            "mean".into()
        } else {
            format!("replica {}", selection.replica.unwrap_or(0))
        };
        leading.extend(mean.is_none().then_some(selection.replica.unwrap_or(0)));
        let Some(variable) = mean.or(result.optional_variable(path)?) else { return Ok(Vec::new()) };
        let epochs = variable.axes[leading.len()].integers();
        let axes = variable.axes[leading.len() + 1..].to_vec();

        let slice = |row: u64, rows: u64, extent: &[u64]| {
            variable.read_slice(
                &[&leading[..], &[row], &vec![0; axes.len()]].concat(),
                &[&vec![1; leading.len()][..], &[rows], extent].concat(),
            )
        };
        let first_cells = || slice(0, epochs.len() as u64, &vec![1; axes.len()]);
        let recorded = match super::split(path).0 {
            "trials" => (0..unpadded(&first_cells()?)).collect(),
            group => result.epochs(group, condition)?.rows(),
        };
        // A sweep of `bias` or `detail` leaves some conditions without this variable. Others lack only some groups.
        let is_blank = |values: Vec<f64>| values.iter().all(|value| value.is_nan());
        let has_others = || match (&axes[..], recorded.last()) {
            ([axis], Some(&row)) => slice(row as u64, 1, &[axis.length()]).map(|values| !is_blank(values)),
            _ => Ok(false),
        };
        if !(condition.is_empty() || selection.has_diverged(condition))
            && is_blank(first_cells()?)
            && !has_others()?
        {
            return Ok(Vec::new());
        }
        let extent: Vec<u64> = axes
            .iter()
            .zip([ROWS, COLUMNS])
            .map(|(axis, most)| axis.length().min(if selection.all { u64::MAX } else { most }))
            .collect();
        let owner = if result.replicas()? > 1 { format!(" ({owner})") } else { String::new() };
        let corner = |row: usize| {
            let values = slice(row as u64, 1, &extent)?
                .chunks(extent.get(1).map_or(1, |&columns| columns as usize))
                .map(<[f64]>::to_vec)
                .collect();
            Ok(Self { epoch: epochs[row], owner: owner.clone(), axes: axes.clone(), values })
        };
        choose(&recorded, epochs).into_iter().map(corner).collect()
    }

    /// How many of its rows are shown, where they become the columns of a table.
    fn columns_shown(&self, selection: &Selection) -> usize {
        self.values.len().min(if selection.all { usize::MAX } else { COLUMNS as usize })
    }

    fn note(&self) -> String {
        let shown = [self.values.len(), self.values[0].len()];
        self.axes.iter().zip(shown).map(|(axis, shown)| cut_note(axis, shown)).collect()
    }

    /// Drops the rows and columns that only pad a smaller condition of a sweep.
    fn trim(&mut self, condition: &[u64]) {
        if condition.is_empty() {
            return;
        }
        if let Some(last) = self.values.iter().rposition(|row| unpadded(row) > 0) {
            self.values.truncate(last + 1);
            let columns = self.values.iter().map(|row| unpadded(row)).max().unwrap_or(0);
            self.values.iter_mut().for_each(|row| row.truncate(columns));
        }
    }
}

/// The number of `values` before the NaNs that pad their end.
fn unpadded(values: &[f64]) -> usize {
    values.iter().rposition(|value| !value.is_nan()).map_or(0, |last| last + 1)
}

fn output_title(outputs: &Axis, unit: usize) -> String {
    match &outputs.labels {
        Labels::Text(labels) => labels[unit].clone(),
        _ => format!("out {unit}"),
    }
}

/// A note that the table has only the first `shown` places of `axis`. It is empty if nothing was cut.
fn cut_note(axis: &Axis, shown: usize) -> String {
    if (shown as u64) < axis.length() {
        format!("(the first {shown} of {}; --all shows the rest)\n", count(axis.length(), &axis.name))
    } else {
        String::new()
    }
}

/// Formats with fixed decimals, so that columns line up, unless the values are too large or small for that.
fn formatter(values: &[Vec<f64>]) -> impl Fn(&f64) -> String + use<> {
    let largest = values.iter().flatten().fold(0f64, |largest, value| largest.max(value.abs()));
    let decimals = (3.0 - largest.max(0.01).log10().floor().max(-1.0)).clamp(0.0, 3.0) as usize;
    move |&value| match value {
        _ if largest >= 1e6 || (largest > 0.0 && largest < 0.01) => {
            associator::wording::significant(value, 3)
        }
        _ if value.abs() < 0.5 / 10f64.powi(decimals as i32) => format!("{:.decimals$}", 0.0),
        _ => format!("{value:.decimals$}"),
    }
}

/// One row for each pattern or group of a test. `paths` are its variables that have that axis.
pub fn patterns(selection: &Selection, group: &str, paths: &[&str], condition: &[u64]) -> Result<String> {
    let mut rows: Vec<Vec<String>> = vec![vec![String::new()]];
    let mut heading = String::new();
    let mut notes = String::new();
    for path in paths {
        let Some(mut corner) = Corner::read(selection, path, condition)? else { continue };
        (heading, notes) = (
            format!(
                "{group} by {} at {} {}{}\n",
                corner.axes[0].name, selection.time, corner.epoch, corner.owner
            ),
            corner.note(),
        );
        corner.trim(condition);
        rows[0][0].clone_from(&corner.axes[0].name);
        match path.rsplit_once('/') {
            Some((_, name)) if corner.axes.len() == 1 => {
                rows[0].push(name.trim_start_matches("pattern_").trim_start_matches("group_").into())
            }
            _ => rows[0].extend((0..corner.values[0].len()).map(|unit| output_title(&corner.axes[1], unit))),
        }
        let fixed = formatter(&corner.values);
        for (pattern, values) in corner.values.iter().enumerate() {
            if rows.len() < pattern + 2 {
                rows.push(vec![corner.axes[0].label(pattern as u64)]);
            }
            rows[pattern + 1].extend(
                values.iter().map(|value| if corner.axes.len() == 1 { number(*value) } else { fixed(value) }),
            );
        }
    }
    Ok(if heading.is_empty() { heading } else { format!("{heading}{}{notes}\n", table(&rows, 1)) })
}

/// One row for each epoch shown, and a column for each traced weight. Empty if there is only one epoch.
pub fn traces(selection: &Selection, condition: &[u64]) -> Result<String> {
    let corners =
        Corner::at(selection, "traces/weight", condition, |rows, epochs| selection.curve_rows(rows, epochs))?;
    let [first, _, ..] = &corners[..] else { return Ok(String::new()) };
    let shown = first.columns_shown(selection);
    let header = (0..shown as u64).map(|connection| first.axes[0].label(connection));
    let line = |corner: &Corner| {
        let values = corner.values[..shown].iter().map(|weight| number(weight[0]));
        std::iter::once(corner.epoch.to_string()).chain(values).collect()
    };
    let rows: Vec<Vec<String>> =
        std::iter::once(std::iter::once(selection.time.into()).chain(header).collect())
            .chain(corners.iter().map(line))
            .collect();
    let note = cut_note(&first.axes[0], shown);
    Ok(format!("traces by {}{}\n{}{note}\n", selection.time, first.owner, table(&rows, 0)))
}

/// One row for each of some `conditions`, at its last epoch or the chosen one, and a column for each traced weight.
pub fn traces_across(selection: &Selection, conditions: &[&[u64]]) -> Result<String> {
    let (mut rows, mut heading, mut note) = (Vec::new(), String::new(), String::new());
    for condition in conditions {
        let Some(corner) = Corner::read(selection, "traces/weight", condition)? else { continue };
        let shown = corner.columns_shown(selection);
        if rows.is_empty() {
            let connections = (0..shown as u64).map(|connection| corner.axes[0].label(connection));
            rows.push([selection.axis_names(), vec![selection.time.into()], connections.collect()].concat());
            (heading, note) = (format!("traces{}\n", corner.owner), cut_note(&corner.axes[0], shown));
        }
        let weights = corner.values[..shown].iter().map(|weight| number(weight[0]));
        rows.push([selection.labels(condition), vec![corner.epoch.to_string()], weights.collect()].concat());
    }
    Ok(if rows.is_empty() { heading } else { format!("{heading}{}{note}\n", table(&rows, 0)) })
}

/// One row for each trial shown, and a column for each output. A single replica also has the pair that it was shown.
pub fn trials(selection: &Selection, condition: &[u64]) -> Result<String> {
    let mut corners = Corner::at(selection, "trials/activation", condition, |rows, trials| {
        match (selection.trial, selection.epoch) {
            (Some(trial), _) => rows.iter().copied().filter(|&row| trials[row] == trial).collect(),
            (None, Some(_)) => Vec::new(),
            (None, None) => selection.landmarks(rows, trials, ROWS as usize),
        }
    })?;
    corners.iter_mut().for_each(|corner| corner.trim(condition));
    let Some(first) = corners.first() else { return Ok(String::new()) };
    let pairs = if selection.replica.is_some() || selection.result.replicas()? == 1 {
        let same_rows = |_: &[usize], trials: &[i64]| {
            corners.iter().filter_map(|corner| trials.binary_search(&corner.epoch).ok()).collect()
        };
        Corner::at(selection, "trials/pattern", condition, same_rows)?
    } else {
        Vec::new()
    };

    let shown = first.columns_shown(selection);
    let mut header = vec!["trial".to_owned()];
    header.extend(pairs.first().map(|_| "pattern".into()));
    header.extend((0..shown).map(|unit| output_title(&first.axes[0], unit)));
    let line = |(row, corner): (usize, &Corner)| {
        let pair = pairs.get(row).map(|pair| pair.values[0][0].to_string());
        let outputs = corner.values.iter().take(shown).map(|output| number(output[0]));
        std::iter::once(corner.epoch.to_string()).chain(pair).chain(outputs).collect()
    };
    let rows: Vec<Vec<String>> =
        std::iter::once(header).chain(corners.iter().enumerate().map(line)).collect();
    let note = if shown == COLUMNS as usize { cut_note(&first.axes[0], shown) } else { String::new() };
    Ok(format!("{TRIALS_HEADING}{}\n{}{note}\n", first.owner, table(&rows, 0)))
}

/// One row for each output unit, with its bias last.
pub fn weights(selection: &Selection, condition: &[u64]) -> Result<String> {
    let Some(mut weights) = Corner::read(selection, "network/weights", condition)? else {
        return Ok(String::new());
    };
    let notes = weights.note();
    weights.trim(condition);
    let mut titles: Vec<String> =
        (0..weights.values[0].len()).map(|input| weights.axes[1].label(input as u64)).collect();
    if let Some(biases) = Corner::read(selection, "network/bias", condition)? {
        titles.push("bias".into());
        weights.values.iter_mut().zip(biases.values).for_each(|(row, bias)| row.extend(bias));
    }
    let fixed = formatter(&weights.values);
    let line = |(output, values): (u64, &Vec<f64>)| {
        std::iter::once(weights.axes[0].label(output)).chain(values.iter().map(&fixed)).collect()
    };
    let rows: Vec<Vec<String>> = std::iter::once([vec!["output \\ input".into()], titles].concat())
        .chain((0..).zip(&weights.values).map(line))
        .collect();
    Ok(format!(
        "weights at {} {}{}\n{}{notes}\n",
        selection.time,
        weights.epoch,
        weights.owner,
        table(&rows, 0)
    ))
}
