//! What two runs must share for the work of one to serve the other.

use std::collections::BTreeMap;
use std::hash::Hasher;

use bytemuck::cast_slice;
use toml::Value;
use twox_hash::XxHash3_64;

use super::Plan;
use crate::wording::{excerpt, list};

/// The most differences named.
const NAMED: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fingerprint {
    pub experiment: String,
    pub version: String,
    /// As TOML: a checksum of what each file held, by its name.
    pub checksums: String,
}

impl Plan {
    pub(crate) fn fingerprint(&self) -> Fingerprint {
        let mut files = BTreeMap::<&String, XxHash3_64>::new();
        let mut add = |name, bytes: &[u8]| {
            let checksum = files.entry(name).or_default();
            checksum.write(&(bytes.len() as u64).to_le_bytes());
            checksum.write(bytes);
        };
        for (_, file) in &self.sources.patterns {
            let table = &file.table;
            let (sizes, words) = ([table.inputs as u64], [table.names.join("\0"), table.labels.join("\0")]);
            for bytes in [
                cast_slice(&sizes),
                cast_slice(&table.values),
                cast_slice(&table.frequencies),
                words[0].as_bytes(),
                words[1].as_bytes(),
            ] {
                add(&file.name, bytes);
            }
            if !table.label_columns.is_empty() || table.lists.iter().any(Option::is_some) {
                add(&file.name, &file.checksum.to_le_bytes());
            }
        }
        self.sources.events.iter().for_each(|(_, file)| add(&file.name, &file.checksum.to_le_bytes()));
        self.sources.nets.iter().for_each(|(name, text)| add(name, text.as_bytes()));
        for (name, saved) in &self.sources.weights {
            add(name, cast_slice(&saved.values));
            saved
                .labels
                .iter()
                .filter(|labels| !labels.is_empty())
                .for_each(|labels| add(name, labels.join("\0").as_bytes()));
        }
        let checksums: toml::Table = files
            .into_iter()
            .map(|(name, checksum)| (name.clone(), format!("{:016x}", checksum.finish()).into()))
            .collect();
        Fingerprint {
            experiment: self.experiment.to_toml(),
            version: env!("CARGO_PKG_VERSION").into(),
            checksums: checksums.to_string(),
        }
    }
}

/// Every setting within `value`, by its dotted key.
fn flatten(key: String, value: Value, settings: &mut BTreeMap<String, String>) {
    let within = |name: String| if key.is_empty() { name } else { format!("{key}.{name}") };
    match value {
        Value::Table(table) => {
            table.into_iter().for_each(|(name, value)| flatten(within(name), value, settings))
        }
        Value::Array(phases) if key == "train" => {
            (1..)
                .zip(phases)
                .for_each(|(number, phase): (u32, _)| flatten(within(number.to_string()), phase, settings));
        }
        _ => drop(settings.insert(key, excerpt(&value.to_string()))),
    }
}

/// Each key of two TOML texts whose value differs, with both values.
fn changes(texts: [&str; 2]) -> Vec<(String, [String; 2])> {
    let sides = texts.map(|text| {
        let mut settings = BTreeMap::new();
        flatten(String::new(), Value::Table(text.parse().unwrap_or_default()), &mut settings);
        settings
    });
    let keys = sides[0].keys().chain(sides[1].keys().filter(|key| !sides[0].contains_key(*key)));
    let values = keys.map(|key| {
        (key.clone(), sides.each_ref().map(|side| side.get(key).map_or("unset".into(), String::clone)))
    });
    values.filter(|(_, [own, other])| own != other).collect()
}

impl Fingerprint {
    /// How this differs from `other`, in words, if it does.
    pub fn difference(&self, other: &Self) -> Option<String> {
        if self == other {
            return None;
        }
        if self.version != other.version {
            return Some(format!("version {} of associator made it, not {}", self.version, other.version));
        }
        let settings = changes([&self.experiment, &other.experiment])
            .into_iter()
            .map(|(key, [own, other])| format!("{key} is {own}, not {other}"));
        let files = changes([&self.checksums, &other.checksums])
            .into_iter()
            .map(|(name, _)| format!("{name} has other contents"));
        let named: Vec<String> = settings.chain(files).take(NAMED).collect();
        Some(if named.is_empty() {
            "a long setting, or the order of the tables, differs".into()
        } else {
            list(named)
        })
    }
}
