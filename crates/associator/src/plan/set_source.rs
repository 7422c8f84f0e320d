//! Turns a set's settings into the source of its pairs: chosen rows of a table, or a generator.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use associator_core::patterns::{Code, Coding, PatternSet, Source, Table, Teacher, TeacherKind};

use super::groups::label_column;
use crate::error::{bad_input, refuse};
use crate::experiment::{SetKind, SetSettings};
use crate::system::check_memory;
use crate::wording::{bytes, excerpt, grouped, suggestion};
use crate::{Result, limits, system};

pub(super) fn at_most_trials(trials: f64, shrink: &str) -> Result<usize> {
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
    let frequency: HashMap<&str, f64> =
        settings.frequency.iter().flatten().map(|(name, frequency)| (name.as_str(), frequency.0)).collect();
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
    let frequency =
        |row: usize, name: &str| frequency.get(name).or(table.frequencies.get(row)).copied().unwrap_or(1.0);
    let rows = Vec::from_iter(rows.map(|(row, name)| (row, frequency(row, name))));
    if at_most_trials(rows.iter().map(|&(_, frequency)| frequency.ceil()).sum(), "`frequency`")? == 0 {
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
    let [input_code, target_code] = codes(kind, settings, [inputs, outputs], binary_targets)?;
    let targets = (outputs, target_code);
    if kind == SetKind::Random {
        let teacher =
            settings.teacher.map(|kind| Teacher { kind, noise: settings.teacher_noise.unwrap_or(0.0) });
        return Ok(Source::Random { count, inputs: (inputs, input_code), targets, teacher });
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

/// The codes of a generated set's inputs and targets, which have this many `units`.
fn codes(
    kind: SetKind,
    settings: &SetSettings,
    units: [usize; 2],
    binary_targets: bool,
) -> Result<[Code; 2]> {
    let SetSettings { teacher, autoassociate, .. } = *settings;
    let target_keys = [
        ("teacher", teacher.is_some() && autoassociate),
        (
            "target_coding",
            settings.target_coding.is_some_and(|coding| {
                autoassociate || (coding == Coding::Gaussian) != (teacher == Some(TeacherKind::Linear))
            }),
        ),
        ("target_density", settings.target_density != 0.5),
        ("target_active", settings.target_active.is_some()),
        ("outputs", autoassociate && units[0] != units[1]),
    ];
    if let Some((key, _)) =
        target_keys.iter().find(|(_, is_given)| *is_given && (autoassociate || teacher.is_some()))
    {
        let source = if autoassociate { "the inputs (`autoassociate`)" } else { "the `teacher`'s answers" };
        refuse!("the targets are {source}, so this `{key}` has no meaning; remove it");
    }
    if teacher.is_none() && settings.teacher_noise.is_some_and(|noise| noise > 0.0) {
        refuse!("`teacher_noise` needs a `teacher`; add one, or remove it");
    }

    let code = |side: &str,
                units: usize,
                coding: Option<Coding>,
                is_binary: bool,
                density: f64,
                active: Option<usize>| {
        let coding =
            coding.unwrap_or(if is_binary || active.is_some() { Coding::Binary } else { Coding::Bipolar });
        if coding == Coding::Gaussian && (density != 0.5 || active.is_some()) {
            refuse!(
                "`{side}_{}` does not apply to gaussian coding; remove it",
                if active.is_some() { "active" } else { "density" }
            );
        }
        let Some(count) = active else { return Ok(Code { coding, density, active }) };
        if density != 0.5 {
            refuse!("`{side}_active` takes the place of `{side}_density`; remove one of the two");
        }
        if count > units {
            refuse!("{side}_active: the layer has only {units} units, so {count} cannot be active");
        }
        Ok(Code { coding, density: count as f64 / units as f64, active })
    };
    // Inputs that are their own targets must be within the units' reach.
    let is_binary = autoassociate && binary_targets && kind == SetKind::Random;
    let inputs = code(
        "input",
        units[0],
        settings.input_coding,
        is_binary,
        settings.input_density,
        settings.input_active,
    )?;
    let targets = code(
        "target",
        units[1],
        settings.target_coding,
        binary_targets,
        settings.target_density,
        settings.target_active,
    )?;
    Ok([inputs, if autoassociate { inputs } else { targets }])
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
    if settings.autoassociate && of.inputs() != of.outputs() {
        refuse!(
            "autoassociate: the prototypes have {} inputs but {} outputs; remove it",
            of.inputs(),
            of.outputs()
        );
    }
    at_most_trials(of.count() as f64 * settings.copies as f64, "`copies`")?;
    Ok(Source::Distortions {
        flips: (flip * of.inputs() as f64).round() as usize,
        copies: settings.copies,
        of,
    })
}
