//! Builds a condition's sets of events, which share one net's labels.
//!
//! The labels of any starting weights come first, then those of any tables that the net is trained on, and then those of
//! the training events as they first appear.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use associator_core::patterns::{Events, PatternSet, SetOptions, Source, Table};

use super::connectivity::Connectivities;
use super::units::Usage;
use crate::Result;
use crate::error::refuse;
use crate::experiment::ModelSettings;
use crate::formats::events::{EventSettings, Vocabulary};
use crate::formats::units::{UnitLabels, are_numbers};
use crate::formats::{EventFile, Files, Layer, SavedWeights, case_clash};
use crate::system::check_memory;
use crate::wording::{count, excerpt, list};

const NOUNS: [&str; 2] = ["cue", "outcome"];

/// What a set is to the net.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    /// Its new labels become units.
    Trained,
    Tested,
    Unused,
}

/// The sets in the order in which they are read, each with its place in the experiment.
type Sets = Vec<(usize, Role, EventSettings)>;
/// The sets, the starting weights with what is said of their rows and whether the net has biases, and the tables' labels.
type Recipe = (Sets, Option<(String, Option<Layer>, bool)>, [Vec<String>; 2]);
type Built = Arc<HashMap<usize, Arc<PatternSet>>>;

/// The events of every condition. Conditions share what they agree on.
#[derive(Default)]
pub(super) struct Corpora {
    built: HashMap<Recipe, Built>,
    /// Every file read, with the name of its set.
    pub read: Vec<(String, EventFile)>,
    /// Those on disk.
    pub paths: Vec<PathBuf>,
    pub notes: Vec<String>,
    pub memory: f64,
}

impl Corpora {
    /// The sets of `model` that are events, by their places. `groups` has the columns that tests group each by.
    /// `known` has the labels of the tables that the net is trained on, and of other named conditions.
    pub fn sets(
        &mut self,
        model: &ModelSettings,
        usage: &Usage,
        (groups, known): (&[Vec<String>], [Vec<String>; 2]),
        files: &Files,
        connectivities: &mut Connectivities,
    ) -> Result<Built> {
        let is_trained = usage.trained.iter().any(|&place| model.sets[place].1.events.is_some());
        let has_units = is_trained || !known[0].is_empty();
        let trained = usage.trained.iter().map(|&place| (place, Role::Trained));
        let tested = usage.tested.iter().map(|&place| (place, Role::Tested));
        let (mut sets, mut is_listed) = (Sets::new(), vec![false; model.sets.len()]);
        for (place, role) in
            trained.chain(tested).chain((0..model.sets.len()).map(|place| (place, Role::Unused)))
        {
            let (name, settings) = &model.sets[place];
            let Some(source) =
                settings.events.clone().filter(|_| !std::mem::replace(&mut is_listed[place], true))
            else {
                continue;
            };
            if let Some(key) = settings.stray_key() {
                refuse!("patterns.{name}: `{key}` does not apply to a set of events; remove it");
            }
            let columns = settings.columns(&groups[place]);
            let reading = EventSettings {
                source,
                duplicates: settings.duplicates,
                ngrams: settings.ngrams.map(|length| length as usize),
                vectors: settings.vectors.clone(),
                columns,
                filters: settings.filters(),
            };
            sets.push((place, if has_units { role } else { Role::Trained }, reading));
        }
        if sets.is_empty() {
            return Ok(Built::default());
        }
        let network = &model.network;
        let recipe = (
            sets,
            network
                .weights
                .clone()
                .filter(|_| is_trained)
                .map(|name| (name, network.weight_rows, network.bias)),
            known,
        );
        if !self.built.contains_key(&recipe) {
            let built = self.build(model, &recipe, files, connectivities)?;
            self.built.insert(recipe.clone(), built);
        }
        Ok(self.built[&recipe].clone())
    }

    fn build(
        &mut self,
        model: &ModelSettings,
        (sets, weights, known): &Recipe,
        files: &Files,
        connectivities: &mut Connectivities,
    ) -> Result<Built> {
        let mut vocabularies = <[Vocabulary; 2]>::default();
        let vectors = vectors_of(model, sets)?;
        for (vocabulary, labels) in
            vocabularies.iter_mut().zip(known).take(if vectors.is_some() { 1 } else { 2 })
        {
            labels.iter().try_for_each(|label| vocabulary.number(label, true).map(drop))?;
        }
        let mut saved_outputs = None;
        let mut read = HashMap::<&EventSettings, Events>::new();
        let match_case = sets.iter().any(|(.., settings)| settings.columns.match_case);
        // The training events come first, since their labels show which way the weights lie.
        let (trained, others) = sets.split_at(sets.partition_point(|(_, role, _)| *role == Role::Trained));
        for (is_training, sets) in [(true, trained), (false, others)] {
            for (place, role, settings) in sets {
                if !read.contains_key(settings) {
                    let events =
                        self.read_set(&model.sets[*place].0, *role, settings, &mut vocabularies, files)?;
                    read.insert(settings, events);
                }
            }
            if let Some((name, ..)) = weights.as_ref().filter(|_| is_training) {
                let mut sides = vocabularies.each_ref().map(|vocabulary| vocabulary.labels.clone());
                if vectors.is_some() {
                    sides[1].clear();
                }
                let saved = connectivities.saved(
                    &model.network,
                    &UnitLabels { sides, match_case, ..UnitLabels::default() },
                    None,
                )?;
                let saved = saved.expect("the net has starting weights");
                saved_outputs = Some((name, saved.outputs, saved.labels[1].clone()));
                put_first(
                    &saved,
                    &mut vocabularies[..if vectors.is_some() { 1 } else { 2 }],
                    read.values_mut(),
                    match_case,
                )
                .map_err(|error| error.at(format_args!("network.weights: {name}")))?;
            }
        }
        self.note_cases(&vocabularies[..if vectors.is_some() { 1 } else { 2 }], match_case);

        let mut labels = vocabularies.map(|vocabulary| vocabulary.labels);
        if let Some(name) = vectors.filter(|_| !labels[1].is_empty()) {
            let table = self.vectors(&model.sets[sets[0].0].0, name, &labels[1], files)?;
            labels[1].clone_from(&table.labels);
            read.values_mut().for_each(|events| events.vectors = Some(table.clone()));
            if let Some((weights, outputs, own)) = saved_outputs
                && (outputs != table.outputs || !(own == table.labels || are_numbers(&own)))
            {
                refuse!(
                    "network.weights: {weights}: its {} are not the {} of {name}, in their order",
                    count(outputs as u64, "output"),
                    count(table.outputs as u64, "column")
                );
            }
        }
        let labels = Arc::new(labels);
        if let Some(side) = labels.iter().position(Vec::is_empty) {
            refuse!(
                "patterns.{}: no training event has {}",
                model.sets[sets[0].0].0,
                ["a cue", "an outcome"][side]
            );
        }
        let read: HashMap<_, Arc<Events>> =
            read.into_iter().map(|(settings, events)| (settings, events.into())).collect();
        let mut built = HashMap::new();
        for (place, _, settings) in sets {
            let events = read[settings].clone();
            let trials: f64 = events.frequencies.iter().sum();
            self.memory += 4.0 * trials + 100.0 * (labels[0].len() + labels[1].len()) as f64;
            check_memory(self.memory + 4.0 * trials, "use fewer events, or sweep fewer files")?;
            let source = Source::Events { events, labels: labels.clone() };
            built.insert(
                *place,
                Arc::new(PatternSet::new(&model.sets[*place].0, source, SetOptions::default())),
            );
        }
        Ok(built.into())
    }

    fn read_set(
        &mut self,
        set: &str,
        role: Role,
        settings: &EventSettings,
        vocabularies: &mut [Vocabulary; 2],
        files: &Files,
    ) -> Result<Events> {
        // What a set that nothing uses spells differently is of no concern.
        let mut copy = (role == Role::Unused && settings.vectors.is_none()).then(|| vocabularies.clone());
        let reading = files.read_events(
            settings,
            copy.as_mut().unwrap_or(vocabularies),
            role == Role::Trained,
            &mut self.paths,
        );
        let (file, reading) = reading.map_err(|error| error.at(format_args!("patterns.{set}")))?;
        let effects = ["adds nothing", "has no unit, so it is never answered"];
        for (side, labels) in reading
            .unknown
            .iter()
            .enumerate()
            .filter(|(_, labels)| role == Role::Tested && !labels.is_empty())
        {
            let examples = list(labels.iter().take(3).map(|label| excerpt(label)));
            self.note(format!(
                "patterns.{set} has {} never trained, such as {examples}; each {}",
                count(labels.len() as u64, NOUNS[side]),
                effects[side]
            ));
        }
        file.into_iter().for_each(|file| self.list(set, file));
        self.memory += reading.events.memory() as f64;
        Ok(reading.events)
    }

    /// Reads the file called `name`, for the `set` that names it first. It has a row for each of the `outcomes`.
    fn vectors(&mut self, set: &str, name: &str, outcomes: &[String], files: &Files) -> Result<Arc<Table>> {
        let reading = files.read_vectors(name, outcomes, &mut self.paths);
        let (file, table) = reading.map_err(|error| error.at(format_args!("patterns.{set}.vectors")))?;
        self.list(set, file);
        self.memory += table.memory() as f64;
        Ok(table.into())
    }

    fn list(&mut self, set: &str, file: EventFile) {
        if self.read.iter().all(|(_, known)| known.name != file.name) {
            self.read.push((set.into(), file));
        }
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Says what was made of labels that differ only in case.
    fn note_cases(&mut self, vocabularies: &[Vocabulary], match_case: bool) {
        for (vocabulary, noun) in vocabularies.iter().zip(NOUNS).filter(|_| !match_case) {
            if let Some([first, second]) =
                case_clash(&vocabulary.labels).map(|labels| labels.map(|label| excerpt(label)))
            {
                self.note(format!(
                    "the {noun}s `{first}` and `{second}` differ only in case, and are two units, as in pyndl; spell them alike, or say that this is meant with `match_case = true`"
                ));
            }
            if let Some([own, known]) = vocabulary.respelled.first() {
                self.note(format!(
                    "the {noun} `{}` is taken for the `{}` of an earlier file; `match_case = true` keeps such labels apart",
                    excerpt(own),
                    excerpt(known)
                ));
            }
        }
    }
}

/// The file of vectors that all `sets` name, if any does.
fn vectors_of<'a>(model: &ModelSettings, sets: &'a Sets) -> Result<Option<&'a String>> {
    let (first, _, settings) = &sets[0];
    if let Some((other, ..)) = sets.iter().find(|(.., own)| own.vectors != settings.vectors) {
        let [first, other] = [first, other].map(|&place| &model.sets[place].0);
        refuse!(
            "the sets `{first}` and `{other}` differ in `vectors`; an outcome has one meaning, so give all sets of events the same"
        );
    }
    Ok(settings.vectors.as_ref())
}

/// Renumbers the labels and the `events`, so that the labels of the `saved` weights come first. There are `vocabularies`
/// for the cues and, unless they have vectors, for the outcomes.
fn put_first<'a>(
    saved: &SavedWeights,
    vocabularies: &mut [Vocabulary],
    events: impl Iterator<Item = &'a mut Events>,
    match_case: bool,
) -> Result<()> {
    if (0..vocabularies.len()).any(|side| saved.labels[side].len() != [saved.inputs, saved.outputs][side]) {
        refuse!(
            "weights for events need their cues and outcomes as labels; give a result, pyndl's netCDF-4 file, or a labelled sheet"
        );
    }
    let mut numbers = <[Vec<u32>; 2]>::default();
    for (side, vocabulary) in vocabularies.iter_mut().enumerate() {
        let mut joined = Vocabulary::default();
        saved.labels[side].iter().try_for_each(|label| joined.add(label).map(drop))?;
        // Events that tell cases apart keep them apart.
        joined.match_earlier(match_case || case_clash(&vocabulary.labels).is_some());
        for label in &vocabulary.labels {
            numbers[side].extend(joined.number(label, true)?);
        }
        joined.respelled.append(&mut vocabulary.respelled);
        *vocabulary = joined;
    }
    for events in events {
        for (lists, numbers) in
            [&mut events.cues, &mut events.outcomes].into_iter().zip(&numbers[..vocabularies.len()])
        {
            lists.renumber(numbers);
        }
    }
    Ok(())
}
