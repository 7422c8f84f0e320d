//! Turns the settings of the network, of one phase or of one test into the model's terms.

use std::collections::HashMap;
use std::sync::Arc;

use associator_core::model::{Damage, Learning, Network, Noise, Phase, Presentation, Test};
use associator_core::random::Key;

use crate::Result;
use crate::error::refuse;
use crate::experiment::{NetworkSettings, PhaseSettings, Rate, TestSettings, WeightRange};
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
    let lrate = match lrate {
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
        },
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

/// A test on the set at `set`. `target` is that of an event's outcomes.
pub(crate) fn test(
    settings: &TestSettings,
    key: Key,
    units: &NetworkSettings,
    set: usize,
    target: f64,
) -> Test {
    let TestSettings { lesion_weights, lesion_inputs, weight_noise, .. } = *settings;
    Test {
        key,
        damage: Damage { lesion_weights, lesion_inputs, weight_noise },
        presentation: Presentation {
            set,
            training_set: 0,
            noise: noise!(settings),
            activation: settings.activation.unwrap_or(units.activation),
            temp: settings.temp.unwrap_or(units.temp),
            threshold: settings.threshold.unwrap_or(units.threshold),
            margin: 0.0,
            target,
        },
    }
}
