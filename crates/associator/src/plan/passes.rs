//! Turns the settings of the network, of one phase or of one test into the model's terms.

use std::collections::HashMap;
use std::sync::Arc;

use associator_core::model::{
    Activation, Damage, Learning, Network, Noise, Order, Phase, Presentation, Readout, Rounding, Rule,
    Solution, Solver, Test, Update,
};
use associator_core::patterns::{Levels, PatternSet};
use associator_core::random::Key;

use crate::Result;
use crate::error::refuse;
use crate::experiment::{
    NetworkSettings, PhaseSettings, Rate, RuleChoice, TestActivation, TestSettings, WeightRange,
};
use crate::wording::{count, excerpt, suggestion};

macro_rules! noise {
    ($settings:expr) => {
        Noise {
            kind: $settings.noise_kind,
            input: $settings.input_noise.unwrap_or($settings.noise),
            target: $settings.target_noise.unwrap_or($settings.noise),
        }
    };
}

/// A net of these sizes.
pub(crate) fn network(
    settings: &NetworkSettings,
    inputs: usize,
    outputs: usize,
    bias: bool,
) -> Result<Network> {
    let self_connections = settings.self_connections.unwrap_or(true);
    if !self_connections && inputs != outputs {
        refuse!(
            "self_connections: only a net with as many inputs as outputs has any, and this one has {inputs} and {outputs}; remove it"
        );
    }
    let weight_range = settings.weight_range.and_then(WeightRange::bounds);
    Ok(Network { inputs, outputs, bias, init: settings.init, weight_range, self_connections })
}

/// What is known of starting weights with this `rounding`, once they are clipped into a range that may leave out 0.
pub(crate) fn clipped(rounding: Rounding, network: &Network) -> Rounding {
    let least = network.weight_range.map_or(0.0, |[low, high]| low.max(-high));
    Rounding { size: rounding.size.max(least), error: rounding.error.max(least), ..rounding }
}

/// The phase numbered `index`, from 0, on the set at `set`. `labels` are those of the net's inputs, if they have any.
pub(crate) fn phase(
    settings: &PhaseSettings,
    index: usize,
    set: usize,
    (units, network): (&NetworkSettings, &Network),
    labels: &[String],
) -> Result<Phase> {
    let PhaseSettings {
        rule, lrate, lrate_halved_after, normalize, decay, margin, epochs, order, ecrit, ..
    } = *settings;
    let PhaseSettings { lesion_weights, lesion_inputs, weight_noise, .. } = *settings;
    if let Some(key) = settings.stray_key() {
        refuse!("{key}: it has no meaning under the rule \"{rule}\"; remove it");
    }
    if settings.trials.is_some() && order != Order::Sampled {
        refuse!("trials: it is the number of draws in an epoch, so it needs `order = \"sampled\"`");
    }
    let (rule, solution) = match rule {
        RuleChoice::ByTrials(rule) => (rule, None),
        RuleChoice::AtOnce(solver) => {
            (Rule::Delta, Some(Solution { solver, ridge: settings.ridge.unwrap_or(0.0) }))
        }
    };
    let lrate = match lrate {
        _ if solution.is_some() => 0.0,
        Rate::Fixed(lrate) => lrate,
        Rate::OverInputs(factor) => factor / network.inputs as f64,
    };
    let salience = saliences(settings.salience.as_deref().unwrap_or_default(), network, labels)
        .map_err(|error| error.at("salience"))?;
    Ok(Phase {
        key: Key::phase(index),
        damage: Damage { lesion_weights, lesion_inputs, weight_noise },
        presentation: Presentation {
            set,
            training_set: set,
            noise: noise!(settings),
            activation: units.activation,
            temp: units.temp,
            threshold: units.threshold,
            margin,
            target: settings.target.unwrap_or(1.0),
            readout: Readout::PLAIN,
        },
        solution,
        learning: Learning {
            rule,
            lrate,
            absent_lrate: settings.absent_lrate.unwrap_or(lrate),
            lrate_halved_after,
            normalize,
            decay,
            salience,
        },
        epochs,
        order,
        ecrit,
    })
}

/// Refuses a fractional frequency in a phase that would have to show a pair that many times.
pub(super) fn check_frequencies(settings: &PhaseSettings, set: &PatternSet) -> Result<()> {
    let takes_fractions =
        settings.trials.is_some() || settings.rule == RuleChoice::AtOnce(Solver::LeastSquares);
    if let Some(pair) = (!takes_fractions).then(|| set.first_fractional()).flatten() {
        refuse!(
            "patterns: the pair `{}` has a frequency of {}, and a fraction needs `order = \"sampled\"` with `trials`, or the rule \"least_squares\"; if that column is not a frequency, list it in the set's `labels` or `input_columns`",
            excerpt(&set.name(pair)),
            set.frequency(pair)
        );
    }
    Ok(())
}

/// The factor of every input, unless all are 1. An entry names an input by its label, or else by its number from 0.
fn saliences(entries: &[(String, f64)], network: &Network, labels: &[String]) -> Result<Option<Arc<[f64]>>> {
    if entries.is_empty() {
        return Ok(None);
    }
    let by_label: HashMap<&str, usize> = labels.iter().map(String::as_str).zip(0..).collect();
    // Where some labels are numbers themselves, a number that is no label is more likely a mistake.
    let takes_numbers = !labels.iter().any(|label| label.parse::<usize>().is_ok());
    let mut factors = vec![None; network.fan_in()];
    for (name, factor) in entries {
        let number = name.parse().ok().filter(|&input| takes_numbers && input < network.inputs);
        let Some(input) = by_label.get(name.trim()).copied().or(number) else {
            if labels.is_empty() {
                refuse!(
                    "no input is called `{}`; the net has {} without labels, numbered from 0",
                    excerpt(name),
                    count(network.inputs as u64, "input")
                );
            }
            refuse!(
                "no input is called `{}`; {}",
                excerpt(name),
                suggestion(name, labels.iter().map(String::as_str))
            );
        };
        if factors[input].replace(*factor).is_some() {
            refuse!("`{}` names an input that another entry names too; keep one", excerpt(name));
        }
    }
    let factors: Arc<[f64]> = factors.into_iter().map(|factor| factor.unwrap_or(1.0)).collect();
    Ok(factors.iter().any(|&factor| factor != 1.0).then_some(factors))
}

/// A test on the set at `set`. `target` is that of an event's outcomes, and `levels` are those of the training targets.
pub(crate) fn test(
    settings: &TestSettings,
    key: Key,
    (units, network): (&NetworkSettings, &Network),
    set: usize,
    (target, levels): (f64, Levels),
) -> Result<Test> {
    let TestSettings { lesion_weights, lesion_inputs, weight_noise, steps, update, .. } = *settings;
    let winners = settings.activation == Some(TestActivation::Winners);
    let readout = Readout { steps: steps.unwrap_or(1), update: update.unwrap_or(Update::Parallel), winners };
    if (steps.is_some() || readout.feeds_back()) && network.inputs != network.outputs {
        refuse!(
            "{}: outputs can become inputs only if there are as many of each, and the net has {} inputs and {} outputs",
            if steps.is_some() { "steps" } else { "update" },
            network.inputs,
            network.outputs
        );
    }
    let strays = [
        ("update", readout.update == Update::Async),
        ("threshold", settings.threshold.is_some()),
        ("temp", settings.temp.is_some()),
    ];
    if let Some((key, _)) = strays.iter().find(|(_, is_given)| winners && *is_given) {
        refuse!("{key}: winners are chosen all at once, by their net inputs alone; remove it");
    }
    let activation = match settings.activation {
        None => units.activation,
        Some(TestActivation::OfEachUnit(activation)) => activation,
        Some(TestActivation::Winners) if levels.low < 0.0 => Activation::Sign,
        Some(TestActivation::Winners) => Activation::Threshold,
    };
    Ok(Test {
        key,
        damage: Damage { lesion_weights, lesion_inputs, weight_noise },
        presentation: Presentation {
            set,
            training_set: 0,
            noise: noise!(settings),
            temp: settings.temp.unwrap_or(units.temp),
            threshold: settings.threshold.unwrap_or(units.threshold),
            margin: 0.0,
            activation,
            target,
            readout,
        },
        candidates: None,
    })
}
