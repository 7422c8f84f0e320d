//! Builds pattern sets from their settings, reading each file once.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use associator_core::model::Precision;
use associator_core::patterns::{Center, Code, Coding, PatternSet, Source, Table};

use super::corpus::Corpora;
use super::values::check_precision;
use super::wiring::Wirings;
use crate::error::{bad_input, refuse};
use crate::experiment::{ModelSettings, SetKind, SetSettings, position};
use crate::formats::{Files, Given, PatternFile, Sizes, Sources};
use crate::limits;
use crate::machine::check_memory;
use crate::wording::{bytes, excerpt, grouped, suggestion};
use crate::{Experiment, Result, machine};

/// The deepest chain of distortions of distortions.
const DEEPEST: usize = 32;

/// What a set is built from: its place, its settings, whether targets default to binary, and its prototypes.
type Recipe = (usize, String, bool, Option<*const PatternSet>);

/// The pattern sets of every condition. Conditions share the sets that they agree on.
pub(super) struct Library<'a> {
    files: &'a Files,
    /// The one that was asked for.
    precision: Option<Precision>,
    pub wirings: Wirings<'a>,
    corpora: Corpora,
    /// By where the pairs are and the stated sizes, with the places of the sets that use them.
    tables: HashMap<(Given, Sizes), (PatternFile, HashSet<usize>)>,
    built: HashMap<Recipe, Arc<PatternSet>>,
    /// Sets that are centred on another's means, by both sets and the `center` of the first.
    centred: HashMap<([*const PatternSet; 2], Option<Center>), Arc<PatternSet>>,
    /// The latest settings of each set and their text, which is slow to make and seldom changes.
    spelled: HashMap<usize, (SetSettings, String)>,
    /// The bytes of all that is built.
    memory: f64,
    /// Every file read, with the name of its set.
    read: Vec<(String, PatternFile)>,
    /// Those on disk.
    paths: Vec<PathBuf>,
}

pub(super) struct Read {
    pub sources: Sources,
    /// What the files say that has no effect.
    pub notes: Vec<String>,
    /// The files on disk.
    pub paths: Vec<PathBuf>,
    /// The bytes of all that was built from them.
    pub memory: f64,
}

impl<'a> Library<'a> {
    pub fn new(experiment: &'a Experiment) -> Self {
        Self {
            files: &experiment.files,
            precision: experiment.run.precision.0,
            wirings: Wirings::new(experiment),
            corpora: Corpora::default(),
            tables: HashMap::new(),
            built: HashMap::new(),
            centred: HashMap::new(),
            spelled: HashMap::new(),
            memory: 0.0,
            read: Vec::new(),
            paths: Vec::new(),
        }
    }

    /// What has been read.
    pub fn finish(self) -> Read {
        let Self { wirings, corpora, .. } = self;
        Read {
            sources: Sources { patterns: self.read, events: corpora.read, ..wirings.read },
            notes: [wirings.notes, corpora.notes].concat(),
            paths: [self.paths, wirings.paths, corpora.paths].concat(),
            memory: self.memory + wirings.memory + corpora.memory,
        }
    }

    /// The set at `index` of `model`.
    pub fn set(&mut self, model: &ModelSettings, index: usize) -> Result<Arc<PatternSet>> {
        self.descend(model, index, &mut Vec::new())
    }

    /// A `set` as it is tested: centred on the means of the `training` set unless `center` is "none".
    pub fn for_testing(
        &mut self,
        set: &Arc<PatternSet>,
        center: Option<Center>,
        training: &Arc<PatternSet>,
    ) -> Arc<PatternSet> {
        if Arc::ptr_eq(set, training)
            || center == Some(Center::None)
            || (center.is_none() && !training.is_centred() && !set.is_centred())
        {
            return set.clone();
        }
        let centred = self.centred.entry(([set, training].map(Arc::as_ptr), center)).or_insert_with(|| {
            self.memory += set.memory() as f64;
            set.centred_like(training, center).into()
        });
        centred.clone()
    }

    fn descend(
        &mut self,
        model: &ModelSettings,
        index: usize,
        chain: &mut Vec<usize>,
    ) -> Result<Arc<PatternSet>> {
        let (name, settings) = &model.sets[index];
        if settings.events.is_some() {
            if let Some(key) = settings.stray_key() {
                refuse!("patterns.{name}: `{key}` does not apply to a set of events; remove it");
            }
            return self.corpora.set(model, index, self.files, &mut self.wirings);
        }
        let sized =
            self.wirings.net(&model.network)?.filter(|_| settings.uses("inputs")).map(|net| SetSettings {
                inputs: settings.inputs.or(Some(net.inputs)),
                outputs: settings.outputs.or(Some(net.outputs)),
                ..settings.clone()
            });
        let settings = sized.as_ref().unwrap_or(settings);
        let prototypes = match &settings.of {
            Some(of) if settings.kind == Some(SetKind::Distortions) => {
                let parent = position(&model.sets, "pattern set", of)
                    .map_err(|error| error.at(format_args!("patterns.{name}.of")))?;
                chain.push(index);
                if chain.contains(&parent) || chain.len() > DEEPEST {
                    refuse!(
                        "patterns.{name}.of: following `of` must end at a set that is not distortions, within {DEEPEST} steps"
                    );
                }
                Some(self.descend(model, parent, chain)?)
            }
            _ => None,
        };
        let binary_targets = model.network.activation.range().0 == 0.0;
        if self.spelled.get(&index).is_none_or(|(latest, _)| latest != settings) {
            self.spelled.insert(index, (settings.clone(), format!("{settings:?}")));
        }
        let recipe =
            (index, self.spelled[&index].1.clone(), binary_targets, prototypes.as_ref().map(Arc::as_ptr));
        if let Some(set) = self.built.get(&recipe) {
            return Ok(set.clone());
        }
        let source = self.source(index, name, settings, binary_targets, prototypes);
        let source = source.map_err(|error| error.at(format_args!("patterns.{name}")))?;
        let set =
            Arc::new(PatternSet::new(name, source, settings.shared, settings.center.unwrap_or(Center::None)));
        check_precision(set.largest_value(), self.precision.unwrap_or(Precision::F64))
            .map_err(|error| error.at(format_args!("patterns.{name}")))?;
        self.memory += (set.memory() + recipe.1.len()) as f64;
        check_memory(2.0 * self.memory, "sweep fewer values of the pattern sets' settings")?;
        self.built.insert(recipe, set.clone());
        Ok(set)
    }

    fn source(
        &mut self,
        index: usize,
        name: &str,
        settings: &SetSettings,
        binary_targets: bool,
        prototypes: Option<Arc<PatternSet>>,
    ) -> Result<Source> {
        if let Some(key) = settings.stray_key() {
            match settings.kind {
                _ if key == "duplicates" => {
                    refuse!("`duplicates` applies only to a set of events; remove it")
                }
                Some(kind) => refuse!("`{key}` does not apply to a set of kind \"{kind}\"; remove it"),
                None => refuse!("`{key}` applies only to generated sets; add a `kind`, or remove it"),
            }
        }
        match settings.kind {
            None => select(self.table(index, name, settings)?, settings),
            Some(SetKind::Distortions) => distortions(prototypes, settings),
            Some(kind) => generated(kind, settings, binary_targets),
        }
    }

    fn table(&mut self, index: usize, set: &str, settings: &SetSettings) -> Result<Arc<Table>> {
        let sizes = Sizes { inputs: settings.inputs, outputs: settings.outputs };
        let given = match (&settings.file, &settings.pairs, &settings.input, &settings.target) {
            (Some(name), None, None, None) => Given::File(name.clone()),
            (None, Some(text), None, None) => Given::Inline(text.clone()),
            (None, None, Some(input), Some(target)) => Given::Arrays([input.clone(), target.clone()]),
            _ => refuse!(
                "give exactly one of `file`, `pairs`, `events` and `kind`, or else both `input` and `target`"
            ),
        };
        let (file, users) = match self.tables.entry((given, sizes)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let file = self.files.read_patterns(set, &new.key().0, sizes, &mut self.paths)?;
                if file.table.inputs.max(file.table.outputs) as u64 > limits::UNITS {
                    refuse!("a layer has at most {} units", grouped(limits::UNITS));
                }
                self.memory += (8 * file.table.values.len() + 48 * file.table.names.len()) as f64;
                new.insert((file, HashSet::new()))
            }
        };
        if users.insert(index) && settings.pairs.is_none() {
            self.read.push((set.into(), file.clone()));
        }
        Ok(file.table.clone())
    }
}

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

/// Applies `only`, `except` and `frequency`.
fn select(table: Arc<Table>, settings: &SetSettings) -> Result<Source> {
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
    let rows = table.names.iter().enumerate().filter(|(_, name)| chosen(name));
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
        refuse!("the set is empty: `only`, `except` and `frequency` leave no pair");
    }
    Ok(Source::Table { table, rows })
}

fn generated(kind: SetKind, settings: &SetSettings, binary_targets: bool) -> Result<Source> {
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
    if weights > machine::memory() as f64 {
        let (needed, limit) = (bytes(weights), bytes(machine::memory() as f64));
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

fn distortions(prototypes: Option<Arc<PatternSet>>, settings: &SetSettings) -> Result<Source> {
    let (Some(of), Some(flip)) = (prototypes, settings.flip) else {
        refuse!("distortions need `of`, the name of a set, and `flip`, the share of input units to flip");
    };
    if of.events().is_some() {
        refuse!("of: events cannot be distorted");
    }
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
