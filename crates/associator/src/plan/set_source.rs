//! Turns a set's settings into the source of its pairs: chosen rows of a table, or a generator.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use associator_core::patterns::{Code, Coding, PatternSet, Source, Table};

use super::groups::label_column;
use crate::error::{bad_input, refuse};
use crate::experiment::{SetKind, SetSettings};
use crate::system::check_memory;
use crate::wording::{bytes, excerpt, grouped, suggestion};
use crate::{Result, limits, system};

fn at_most_trials(trials: f64, shrink: &str) -> Result<usize> {
    if trials > limits::TRIALS_IN_EPOCH as f64 {
        refuse!(
            "an epoch would have {trials:e} trials, and the limit is {}; lower {shrink}",
            grouped(limits::TRIALS_IN_EPOCH)
        );
    }
    check_memory(16.0 * trials, &format!("lower {shrink}"))?;
    Ok(trials as usize)
}

/// Applies `only`, `except`, `where`, `where_not` and `frequency`.
pub(super) fn select(table: Arc<Table>, settings: &SetSettings) -> Result<Source> {
    fn names(list: &Option<Vec<String>>) -> HashSet<&str> {
        list.iter().flatten().map(String::as_str).collect()
    }
    let (only, except) = (names(&settings.only), names(&settings.except));
    let frequency: HashMap<&str, u64> =
        settings.frequency.iter().flatten().map(|(name, trials)| (name.as_str(), *trials)).collect();
    let mut mentioned = (settings.only.iter().flatten().map(|name| ("only", name)))
        .chain(settings.except.iter().flatten().map(|name| ("except", name)))
        .chain(settings.frequency.iter().flatten().map(|(name, _)| ("frequency", name)))
        .peekable();
    if mentioned.peek().is_some() {
        let known: HashSet<&String> = table.names.iter().collect();
        if let Some((key, name)) = mentioned.find(|(_, name)| !known.contains(name)) {
            refuse!(
                "{key}: no pair is called `{}`; {}",
                excerpt(name),
                suggestion(name, table.names.iter().map(String::as_str))
            );
        }
    }
    let chosen = |name: &str| (settings.only.is_none() || only.contains(name)) && !except.contains(name);
    let mut admitted = vec![true; table.names.len()];
    for filter in settings.filters() {
        let column = label_column(&table.label_columns, &filter.column, || table.names.iter().cloned());
        let column = column.ok_or_else(|| {
            bad_input!("{}: the pairs have no column `{}`", filter.key(), excerpt(&filter.column))
        })?;
        filter.check(&column.values)?;
        let verdicts: Vec<bool> = column.values.iter().map(|value| filter.admits(value)).collect();
        admitted.iter_mut().zip(&column.codes).for_each(|(stays, &code)| *stays &= verdicts[code as usize]);
    }
    let rows = table.names.iter().enumerate().filter(|&(row, name)| admitted[row] && chosen(name));
    let rows: Vec<(usize, u32)> = rows
        .map(|(row, name)| {
            (
                row,
                frequency
                    .get(name.as_str())
                    .map_or(table.frequencies.get(row).copied().unwrap_or(1), |&trials| trials as u32),
            )
        })
        .collect();
    if at_most_trials(rows.iter().map(|&(_, trials)| f64::from(trials)).sum(), "`frequency`")? == 0 {
        refuse!("the set is empty: `only`, `except`, `where` and `frequency` leave no pair");
    }
    Ok(Source::Table { table, rows })
}

pub(super) fn generated(kind: SetKind, settings: &SetSettings, binary_targets: bool) -> Result<Source> {
    let inputs = settings.inputs.ok_or_else(|| bad_input!("a set of kind \"{kind}\" needs `inputs`"))?;
    let outputs = settings.outputs.unwrap_or(inputs);
    let count = match (settings.count, settings.load) {
        (Some(count), None) => count,
        (None, Some(load)) => at_most_trials((load * inputs as f64).round(), "`load`")?,
        _ => refuse!("a set of kind \"{kind}\" needs either `count` or `load`, and not both"),
    };
    if count == 0 {
        refuse!("the set is empty: `load` times {inputs} inputs rounds to 0 pairs");
    }
    let weights = 4.0 * inputs as f64 * outputs as f64;
    if weights > system::memory() as f64 {
        let (needed, limit) = (bytes(weights), bytes(system::memory() as f64));
        refuse!(
            "the weights alone need {needed} of memory, and this machine has {limit}; lower `inputs` or `outputs`"
        );
    }
    check_memory(160.0 * (inputs + outputs) as f64, "lower `inputs` or `outputs`")?;
    let code = |side: &str, coding, density| {
        if coding == Coding::Gaussian && density != 0.5 {
            refuse!("`{side}_density` does not apply to gaussian coding; remove it");
        }
        Ok(Code { coding, density })
    };
    let target_coding =
        settings.target_coding.unwrap_or(if binary_targets { Coding::Binary } else { Coding::Bipolar });
    let targets = (outputs, code("target", target_coding, settings.target_density)?);
    if kind == SetKind::Random {
        return Ok(Source::Random {
            count,
            inputs: (inputs, code("input", settings.input_coding, settings.input_density)?),
            targets,
        });
    }
    if !inputs.is_power_of_two() {
        refuse!(
            "inputs: an orthogonal set needs a power of two, such as {}, not {inputs}",
            inputs.next_power_of_two()
        );
    }
    if count > inputs {
        refuse!(
            "at most {inputs} patterns of {inputs} inputs are orthogonal, not {count}; lower `count` or `load`"
        );
    }
    Ok(Source::Orthogonal { count, inputs, targets })
}

pub(super) fn distortions(prototypes: Option<Arc<PatternSet>>, settings: &SetSettings) -> Result<Source> {
    let (Some(of), Some(flip)) = (prototypes, settings.flip) else {
        refuse!("distortions need `of`, the name of a set, and `flip`, the share of input units to flip");
    };
    if settings.shared && !of.is_shared() {
        refuse!(
            "shared distortions need shared prototypes; set `shared = true` on the set that `of` names too"
        );
    }
    at_most_trials(of.count() as f64 * settings.copies as f64, "`copies`")?;
    Ok(Source::Distortions {
        flips: (flip * of.inputs() as f64).round() as usize,
        copies: settings.copies,
        of,
    })
}
