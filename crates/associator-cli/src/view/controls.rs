//! The keys, and the settings that some of them change.

use associator::wording::significant;
use associator::{Activation, Order, Phase, Rule};
use strum::VariantArray;

/// Each key and its action, as the help lists them.
pub const KEYS: [(&str, &str); 17] = [
    ("c", "cycle: answer a trial, then change the weights"),
    ("p", "step to the end of a pattern"),
    ("e", "step to the end of an epoch"),
    ("space", "run to the end of the phase, or pause"),
    ("j k", "choose the next or the previous pattern"),
    ("t", "test the chosen pattern, without noise or learning"),
    ("a", "test all patterns"),
    ("i", "edit the chosen pattern's input, and test it"),
    ("1 to 8", "change a setting, for every phase"),
    ("l", "turn learning off or on"),
    ("o", "load another set, and keep the weights"),
    ("r", "reset: start again with the same seed"),
    ("n", "newstart: start again with the next seed"),
    ("s", "save the weights"),
    ("arrows", "scroll the net; also PgUp, PgDn, Home and End"),
    ("?", "list the keys"),
    ("q", "quit"),
];

pub struct Setting {
    pub name: &'static str,
    /// The keys of the experiment that this setting changes.
    pub keys: &'static [&'static str],
    pub value: fn(&Phase) -> String,
    /// Gives the next choice, for a setting that cycles through a list of words.
    pub next: Option<fn(&Phase) -> String>,
}

fn after<T: VariantArray + PartialEq + ToString>(word: T) -> String {
    let place = T::VARIANTS.iter().position(|other| *other == word).unwrap_or(0);
    T::VARIANTS[(place + 1) % T::VARIANTS.len()].to_string()
}

fn noise(phase: &Phase) -> String {
    let noise = phase.presentation.noise;
    let [input, target] = [noise.input, noise.target].map(|size| significant(size, 4));
    if input == target { input } else { format!("{input}, {target}") }
}

/// The settings, in the order of the digit keys that change them.
pub const SETTINGS: [Setting; 8] = [
    Setting {
        name: "rule",
        keys: &["train.rule"],
        value: Phase::rule_name,
        next: Some(|phase| after::<Rule>(phase.learning.rule)),
    },
    Setting {
        name: "activation",
        keys: &["network.activation"],
        value: |phase| phase.presentation.activation.to_string(),
        next: Some(|phase| after::<Activation>(phase.presentation.activation)),
    },
    Setting {
        name: "lrate",
        keys: &["train.lrate"],
        value: |phase| significant(phase.learning.lrate, 4),
        next: None,
    },
    Setting {
        name: "noise",
        keys: &["train.noise", "train.input_noise", "train.target_noise"],
        value: noise,
        next: None,
    },
    Setting {
        name: "temp",
        keys: &["network.temp"],
        value: |phase| significant(phase.presentation.temp, 4),
        next: None,
    },
    Setting {
        name: "order",
        keys: &["train.order"],
        value: |phase| phase.order.to_string(),
        next: Some(|phase| after::<Order>(phase.order)),
    },
    Setting { name: "ecrit", keys: &["train.ecrit"], value: |phase| significant(phase.ecrit, 4), next: None },
    Setting { name: "epochs", keys: &["train.epochs"], value: |phase| phase.epochs.to_string(), next: None },
];
