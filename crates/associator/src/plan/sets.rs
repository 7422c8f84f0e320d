//! Builds pattern sets from their settings, reading each file once.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use associator_core::model::Precision;
use associator_core::patterns::{Center, PatternSet, SetOptions, Source, Table};

use super::connectivity::Connectivities;
use super::corpus::Corpora;
use super::groups::{Groupings, group_columns};
use super::replica_sets::{ReplicaLabels, ReplicaSets, has_replicas};
use super::set_source::{at_most_trials, distortions, generated, select};
use super::units::{Matching, Usage};
use super::values::check_precision;
use crate::error::refuse;
use crate::experiment::{ModelSettings, SetKind, SetSettings, position};
use crate::formats::units::UnitLabels;
use crate::formats::{ColumnSettings, Files, Frame, Given, PatternFile, Sizes, Sources};
use crate::system::check_memory;
use crate::wording::grouped;
use crate::{Experiment, Result, limits};

/// The deepest chain of distortions of distortions.
const DEEPEST: usize = 32;

/// What a set is built from: its place, its settings, whether targets default to binary, its prototypes, the
/// columns that tests group it by, and the units that it is matched with.
type Recipe = (usize, String, bool, Option<*const PatternSet>, Vec<String>, Option<*const UnitLabels>);

/// What one condition asks of every set.
#[derive(Clone, Copy)]
struct Request<'a> {
    model: &'a ModelSettings,
    /// For each set, the columns that tests group it by.
    groups: &'a [Vec<String>],
    /// The net's units, if the set is to be matched with them.
    units: Option<&'a Arc<UnitLabels>>,
}

/// The pattern sets of every condition. Conditions share the sets that they agree on.
pub(super) struct Library<'a> {
    files: &'a Files,
    /// The one that was asked for.
    precision: Option<Precision>,
    pub connectivities: Connectivities<'a>,
    pub groupings: Groupings,
    pub replica_sets: ReplicaSets,
    /// The cues and outcomes that the net has in every named condition, whether or not its own events do.
    pub common_labels: [Vec<String>; 2],
    corpora: Corpora,
    matching: Matching,
    /// By where the pairs are and how they are read, with the places of the sets that use them.
    tables: HashMap<(Given, Sizes, ColumnSettings), (PatternFile, HashSet<usize>)>,
    built: HashMap<Recipe, Arc<PatternSet>>,
    /// Sets that are centred on another's means, by both sets and the `center` of the first.
    centred: HashMap<([*const PatternSet; 2], Option<Center>), Arc<PatternSet>>,
    /// Sets whose trials are drawn, by the set and the number of trials.
    sampled: HashMap<(*const PatternSet, usize), Arc<PatternSet>>,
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
    /// The replicas of the sets, if they give each its own pairs.
    pub replicas: Option<ReplicaLabels>,
}

impl<'a> Library<'a> {
    pub fn new(experiment: &'a Experiment) -> Self {
        Self {
            files: &experiment.files,
            precision: experiment.run.precision.0,
            connectivities: Connectivities::new(experiment),
            replica_sets: ReplicaSets::default(),
            common_labels: Default::default(),
            sampled: HashMap::default(),
            corpora: Corpora::default(),
            groupings: Groupings::default(),
            matching: Matching::default(),
            tables: HashMap::default(),
            built: HashMap::default(),
            centred: HashMap::default(),
            spelled: HashMap::default(),
            memory: 0.0,
            read: Vec::new(),
            paths: Vec::new(),
        }
    }

    /// What has been read.
    pub fn finish(self) -> Read {
        let Self { connectivities, corpora, .. } = self;
        Read {
            replicas: self.replica_sets.replicas,
            sources: Sources { patterns: self.read, events: corpora.read, ..connectivities.read },
            notes: [connectivities.notes, corpora.notes, self.matching.notes].concat(),
            paths: [self.paths, connectivities.paths, corpora.paths].concat(),
            memory: self.memory + connectivities.memory + corpora.memory + self.matching.memory,
        }
    }

    /// Every set of `model`. Those that the net is shown have its units, which are given too.
    pub fn sets(
        &mut self,
        model: &ModelSettings,
        usage: &Usage,
    ) -> Result<(Vec<Arc<PatternSet>>, Arc<UnitLabels>)> {
        let groups = group_columns(model);
        let request = Request { model, groups: &groups, units: None };
        let is_events = |index: usize| model.sets[index].1.events.is_some();
        let mut known = if usage.trained.iter().any(|&index| is_events(index)) {
            self.common_labels.clone()
        } else {
            Default::default()
        };
        for &index in usage.trained.iter().filter(|&&index| !is_events(index) && usage.all().any(is_events)) {
            let set = self.descend(request, index, &mut Vec::new())?;
            known
                .iter_mut()
                .zip(set.labels().into_iter().flatten())
                .for_each(|(known, own)| known.extend_from_slice(own));
        }
        let events =
            self.corpora.sets(model, usage, (&groups, known), self.files, &mut self.connectivities)?;
        let set = |index| {
            events
                .get(&index)
                .map_or_else(|| self.descend(request, index, &mut Vec::new()), |set| Ok(set.clone()))
        };
        let mut all: Vec<_> = (0..model.sets.len()).map(set).collect::<Result<_>>()?;

        let units = self.matching.units(model, usage, &all, self.files, &mut self.connectivities)?;
        let sides = units.sides.each_ref().map(Vec::as_slice);
        for &index in usage.trained.iter().chain(&usage.tested) {
            if all[index].events().is_none() && all[index].labels().is_some_and(|labels| labels != sides) {
                all[index] =
                    self.descend(Request { units: Some(&units), ..request }, index, &mut Vec::new())?;
            }
        }
        Ok((all, units))
    }

    /// A `set` as a phase trains on it, which may draw a number of `trials` from it in each epoch.
    pub fn for_training(&mut self, set: &Arc<PatternSet>, trials: Option<usize>) -> Result<Arc<PatternSet>> {
        let Some(trials) = trials else { return Ok(set.clone()) };
        at_most_trials(trials as f64, "`trials`")?;
        let sampled = self.sampled.entry((Arc::as_ptr(set), trials)).or_insert_with(|| {
            self.memory += (set.memory() + 4 * set.count()) as f64;
            set.sampled(trials).into()
        });
        Ok(sampled.clone())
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

    fn descend(&mut self, request: Request, index: usize, chain: &mut Vec<usize>) -> Result<Arc<PatternSet>> {
        let model = request.model;
        let (name, settings) = &model.sets[index];
        let sized = self.connectivities.net(&model.network)?.filter(|_| settings.uses("inputs")).map(|net| {
            SetSettings {
                inputs: settings.inputs.or(Some(net.inputs)),
                outputs: settings.outputs.or(Some(net.outputs)),
                ..settings.clone()
            }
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
                if model.sets[parent].1.events.is_some() {
                    refuse!("patterns.{name}.of: events cannot be distorted");
                }
                let prototypes = self.descend(request, parent, chain)?;
                if has_replicas(&prototypes, &model.sets[parent].1) {
                    refuse!(
                        "patterns.{name}.of: a set that gives each replica its own pairs cannot be distorted"
                    );
                }
                Some(prototypes)
            }
            _ => None,
        };
        let binary_targets = model.network.activation.range().0 == 0.0;
        if self.spelled.get(&index).is_none_or(|(latest, _)| latest != settings) {
            self.spelled.insert(index, (settings.clone(), format!("{settings:?}")));
        }
        let recipe = (
            index,
            self.spelled[&index].1.clone(),
            binary_targets,
            prototypes.as_ref().map(Arc::as_ptr),
            request.groups[index].clone(),
            request.units.map(Arc::as_ptr),
        );
        if let Some(set) = self.built.get(&recipe) {
            return Ok(set.clone());
        }
        let columns = settings.columns(&request.groups[index]);
        let source =
            self.source((index, name), settings, columns, binary_targets, prototypes).and_then(|source| {
                match request.units {
                    Some(units) => self.matching.source(name, source, units),
                    None => Ok(source),
                }
            });
        let source = source.map_err(|error| error.at(format_args!("patterns.{name}")))?;
        let SetSettings { shared, fresh, autoassociate, center, .. } = *settings;
        let options = SetOptions { shared, fresh, autoassociate, center: center.unwrap_or_default() };
        let set = Arc::new(PatternSet::new(name, source, options));
        check_precision(set.largest_value(), self.precision.unwrap_or(Precision::F64))
            .map_err(|error| error.at(format_args!("patterns.{name}")))?;
        self.memory += (set.memory() + recipe.1.len()) as f64;
        check_memory(2.0 * self.memory, "sweep fewer values of the pattern sets' settings")?;
        self.built.insert(recipe, set.clone());
        Ok(set)
    }

    fn source(
        &mut self,
        (index, name): (usize, &str),
        settings: &SetSettings,
        columns: ColumnSettings,
        binary_targets: bool,
        prototypes: Option<Arc<PatternSet>>,
    ) -> Result<Source> {
        if let Some(key) = settings.stray_key() {
            match settings.kind {
                _ if matches!(key, "duplicates" | "ngrams" | "vectors" | "cue_column" | "outcome_column") => {
                    refuse!("`{key}` applies only to a set of events; remove it")
                }
                Some(kind) => refuse!("`{key}` does not apply to a set of kind \"{kind}\"; remove it"),
                None => refuse!("`{key}` applies only to generated sets; add a `kind`, or remove it"),
            }
        }
        if settings.shared && settings.fresh {
            refuse!(
                "fresh pairs are drawn for each replica, so they cannot be `shared`; remove one of the two"
            );
        }
        match settings.kind {
            None if settings.autoassociate => {
                let table = self.table(index, name, settings, columns)?.autoassociated();
                self.memory += table.memory() as f64;
                select(table.into(), settings)
            }
            None => select(self.table(index, name, settings, columns)?, settings),
            Some(SetKind::Distortions) => distortions(prototypes, settings),
            Some(kind) => generated(kind, settings, binary_targets),
        }
    }

    fn table(
        &mut self,
        index: usize,
        set: &str,
        settings: &SetSettings,
        columns: ColumnSettings,
    ) -> Result<Arc<Table>> {
        let sizes = Sizes {
            inputs: settings.inputs,
            outputs: settings.outputs,
            may_lack_targets: settings.autoassociate,
        };
        let given = match (&settings.file, &settings.pairs, &settings.input, &settings.target) {
            (Some(name), None, None, None) => Given::File(name.clone()),
            (None, Some(name), None, None) if Frame::is_named(name) => Given::File(name.clone()),
            (None, Some(text), None, None) => Given::Inline(text.clone()),
            (None, None, Some(input), None) if settings.autoassociate => {
                Given::Arrays([input.clone(), input.clone()])
            }
            (None, None, Some(input), Some(target)) => Given::Arrays([input.clone(), target.clone()]),
            _ => refuse!(
                "give exactly one of `file`, `pairs`, `events` and `kind`, or else both `input` and `target`"
            ),
        };
        let (file, users) = match self.tables.entry((given, sizes, columns)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let file =
                    self.files.read_patterns(set, &new.key().0, sizes, &new.key().2, &mut self.paths)?;
                if file.table.inputs.max(file.table.outputs) as u64 > limits::UNITS {
                    refuse!("a layer has at most {} units", grouped(limits::UNITS));
                }
                self.memory += file.table.memory() as f64;
                new.insert((file, HashSet::new()))
            }
        };
        if users.insert(index) && !file.name.is_empty() {
            self.read.push((set.into(), file.clone()));
        }
        Ok(file.table.clone())
    }
}
