//! Builds a condition's sets of events, which share one net's labels.
//!
//! The labels of any starting weights come first, and then those of the training events as they first appear.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use associator_core::patterns::{Center, PatternSet, Source};

use super::wiring::Wirings;
use crate::Result;
use crate::error::refuse;
use crate::experiment::{ModelSettings, named_set};
use crate::formats::events::{Duplicates, Vocabulary};
use crate::formats::{EventFile, Files};
use crate::machine::check_memory;
use crate::wording::{count, excerpt, list};

/// How one set is read.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Reading {
    /// The set's place in the experiment.
    place: usize,
    file: String,
    duplicates: Duplicates,
    /// Whether its new labels become units.
    grows: bool,
    is_tested: bool,
}

/// The starting weights, and the sets in the order in which they are read.
type Recipe = (Option<String>, Vec<Reading>);

/// The events of every condition. Conditions share what they agree on.
#[derive(Default)]
pub(super) struct Corpora {
    /// The sets, by their place in the experiment.
    built: HashMap<Recipe, HashMap<usize, Arc<PatternSet>>>,
    /// Every file read, with the name of its set.
    pub read: Vec<(String, EventFile)>,
    /// Those on disk.
    pub paths: Vec<PathBuf>,
    pub notes: Vec<String>,
    pub memory: f64,
}

impl Corpora {
    /// The set at `index` of `model`, which is one of events.
    pub fn set(
        &mut self,
        model: &ModelSettings,
        index: usize,
        files: &Files,
        wirings: &mut Wirings,
    ) -> Result<Arc<PatternSet>> {
        let trained: Vec<usize> = model
            .phases
            .iter()
            .filter_map(|phase| named_set(model, phase.patterns.as_deref()).ok())
            .collect();
        let tested: HashSet<usize> = model
            .tests
            .iter()
            .filter_map(|(_, test)| named_set(model, test.patterns.as_deref()).ok())
            .collect();
        let is_trained = trained.iter().any(|&place| model.sets[place].1.events.is_some());
        // A file that several sets name is read for the first, which must be one that is used.
        let mut places: Vec<usize> = (0..model.sets.len()).collect();
        places.sort_by_key(|place| !tested.contains(place));
        let mut sets: Vec<Reading> = Vec::new();
        for place in trained.iter().copied().chain(places) {
            let settings = &model.sets[place].1;
            if let Some(file) = settings.events.clone().filter(|_| sets.iter().all(|set| set.place != place))
            {
                sets.push(Reading {
                    place,
                    file,
                    duplicates: settings.duplicates,
                    grows: trained.contains(&place) || !is_trained,
                    is_tested: tested.contains(&place),
                });
            }
        }
        let recipe = (model.network.weights.clone().filter(|_| is_trained), sets);
        if !self.built.contains_key(&recipe) {
            let built = self.build(model, &recipe, files, wirings)?;
            self.built.insert(recipe.clone(), built);
        }
        Ok(self.built[&recipe][&index].clone())
    }

    fn build(
        &mut self,
        model: &ModelSettings,
        (weights, sets): &Recipe,
        files: &Files,
        wirings: &mut Wirings,
    ) -> Result<HashMap<usize, Arc<PatternSet>>> {
        let mut vocabularies = <[Vocabulary; 2]>::default();
        if let Some(name) = weights {
            let start = wirings.labelled(name, model.network.bias).and_then(|saved| {
                let mut sides = vocabularies.iter_mut().zip(&saved.labels);
                sides.try_for_each(|(vocabulary, labels)| {
                    labels.iter().try_for_each(|label| vocabulary.add(label.as_bytes()).map(drop))
                })
            });
            start.map_err(|error| error.at(format_args!("network.weights: {name}")))?;
        }
        let (mut read, saved) =
            (HashMap::new(), vocabularies.each_ref().map(|vocabulary| vocabulary.labels.len()));
        for Reading { place, file: name, duplicates, grows, is_tested } in sets {
            if read.contains_key(&(name, duplicates)) {
                continue;
            }
            let set = &model.sets[*place].0;
            let reading = files.read_events(name, (&mut vocabularies, *duplicates, *grows), &mut self.paths);
            let (file, reading) = reading.map_err(|error| error.at(format_args!("patterns.{set}")))?;
            for (labels, noun, effect) in [
                (&reading.unknown[0], "cue", "adds nothing"),
                (&reading.unknown[1], "outcome", "has no unit, so it is never answered"),
            ] {
                let examples = list(labels.iter().take(3).map(|label| excerpt(label)));
                let note = format!(
                    "patterns.{set} has {} never trained, such as {examples}; each {effect}",
                    count(labels.len() as u64, noun)
                );
                self.notes.extend(
                    Some(note).filter(|note| *is_tested && !labels.is_empty() && !self.notes.contains(note)),
                );
            }
            if self.read.iter().all(|(_, known)| known.name != *name) {
                self.read.push((set.clone(), file));
            }
            self.memory += reading.events.memory() as f64;
            read.insert((name, duplicates), Arc::new(reading.events));
        }
        let labels = Arc::new(vocabularies.map(|vocabulary| vocabulary.labels));
        if let Some(side) = labels.iter().position(Vec::is_empty) {
            refuse!("{}: no training event has {}", sets[0].file, ["a cue", "an outcome"][side]);
        }
        let saved_outcomes: HashSet<&String> = labels[1][..saved[1]].iter().collect();
        if labels[0][saved[0]..].iter().any(|cue| saved_outcomes.contains(cue))
            && read.values().all(|events| events.cues.lowest().is_none_or(|cue| cue as usize >= saved[0]))
        {
            refuse!(
                "network.weights: no cue of the events is among its cues, but some are among its outcomes; transpose it, to a row for each outcome"
            );
        }
        let mut built = HashMap::new();
        for Reading { place, file: name, duplicates, .. } in sets {
            let events = read[&(name, duplicates)].clone();
            let trials: f64 = events.repeats.iter().map(|&repeats| f64::from(repeats)).sum();
            self.memory += 4.0 * trials + 100.0 * (labels[0].len() + labels[1].len()) as f64;
            check_memory(self.memory + 4.0 * trials, "use fewer events, or sweep fewer files")?;
            let source = Source::Events { events, labels: labels.clone() };
            built
                .insert(*place, Arc::new(PatternSet::new(&model.sets[*place].0, source, true, Center::None)));
        }
        Ok(built)
    }
}
