//! Settles a net's units from the sets that it is shown, and puts every set's columns in their order.

use std::sync::Arc;

use associator_core::patterns::{PatternSet, Source, Table};
use foldhash::HashMap;

use super::connectivity::Connectivities;
use crate::Result;
use crate::error::refuse;
use crate::experiment::{ModelSettings, named_set};
use crate::formats::Files;
use crate::formats::units::{UnitLabels, gather, unmoved};
use crate::system::check_memory;
use crate::wording::{count, excerpt, list};

/// The sets that a condition shows the net, by their places in the experiment, in order of first use.
pub(super) struct Usage {
    pub trained: Vec<usize>,
    /// Those that are only tested, or are only the candidates of a test.
    pub tested: Vec<usize>,
}

impl Usage {
    pub fn of(model: &ModelSettings) -> Result<Self> {
        let (mut usage, mut is_seen) =
            (Self { trained: Vec::new(), tested: Vec::new() }, vec![false; model.sets.len()]);
        for (number, phase) in (1..).zip(&model.phases) {
            let set = named_set(model, phase.patterns.as_deref())
                .map_err(|error| error.at(format_args!("train.{number}.patterns")))?;
            usage.trained.extend((!std::mem::replace(&mut is_seen[set], true)).then_some(set));
        }
        for (name, test) in &model.tests {
            let candidates = test.candidates.as_deref().map(|set| ("candidates", Some(set)));
            for (key, set) in [("patterns", test.patterns.as_deref())].into_iter().chain(candidates) {
                let set =
                    named_set(model, set).map_err(|error| error.at(format_args!("test.{name}.{key}")))?;
                usage.tested.extend((!std::mem::replace(&mut is_seen[set], true)).then_some(set));
            }
        }
        Ok(usage)
    }

    pub fn all(&self) -> impl Iterator<Item = usize> {
        self.trained.iter().chain(&self.tested).copied()
    }
}

/// The sets that a net is shown, how many of them are trained, and its starting weights.
type Recipe = (Vec<*const PatternSet>, usize, Option<String>);

/// The units of every condition, and the tables that have been matched with them.
#[derive(Default)]
pub(super) struct Matching {
    units: HashMap<Recipe, Arc<UnitLabels>>,
    tables: HashMap<(*const Table, *const UnitLabels), Arc<Table>>,
    pub notes: Vec<String>,
    pub memory: f64,
}

impl Matching {
    /// Those of the first labelled set, and then the classes that only later training or the starting weights have.
    pub fn units(
        &mut self,
        model: &ModelSettings,
        usage: &Usage,
        sets: &[Arc<PatternSet>],
        files: &Files,
        connectivities: &mut Connectivities,
    ) -> Result<Arc<UnitLabels>> {
        let recipe = (
            usage.all().map(|index| Arc::as_ptr(&sets[index])).collect(),
            usage.trained.len(),
            model.network.weights.clone(),
        );
        if let Some(units) = self.units.get(&recipe) {
            return Ok(units.clone());
        }
        let mut units = files.units.clone().unwrap_or_default();
        units.match_case |= model.sets.iter().any(|(_, settings)| settings.match_case == Some(true));
        // Events have settled their labels already, and any tables beside them follow.
        let events = usage.all().find(|&index| sets[index].events().is_some());
        if let Some(labels) = events.and_then(|index| sets[index].labels())
            && usage.all().any(|index| sets[index].events().is_none())
        {
            (units.sides, units.is_open) = (labels.map(Vec::from), true);
        }
        for (place, index) in usage.all().enumerate().filter(|_| events.is_none()) {
            units.categorical.extend_from_slice(sets[index].categorical_columns());
            for (side, labels) in sets[index].labels().into_iter().flatten().enumerate() {
                units.extend(side, labels, place < usage.trained.len());
            }
        }
        units.categorical.dedup();
        if !units.categorical.is_empty() {
            let shape = [units.sides[1].len(), units.sides[0].len()];
            if let Some(saved) = connectivities.saved(&model.network, &units, Some(shape))? {
                (0..2).for_each(|side| units.extend(side, &saved.labels[side], true));
            }
        }
        // Conditions that agree on their units share the sets that are matched with them.
        let known = self.units.values().take(64).find(|known| ***known == units).cloned();
        Ok(self.units.entry(recipe).or_insert(known.unwrap_or_else(|| units.into())).clone())
    }

    /// The `source` of the set called `name`, with the net's `units`.
    pub fn source(&mut self, name: &str, source: Source, units: &Arc<UnitLabels>) -> Result<Source> {
        let Source::Table { table, rows } = source else { return Ok(source) };
        let (inputs, outputs) = table.labels.split_at(table.inputs);
        let mut labels = [inputs, outputs];
        let mut places = [unmoved(table.inputs), unmoved(table.outputs)];
        for side in 0..2 {
            let Some((own, extra)) = units.places(side, labels[side])? else { continue };
            let is_used =
                |&&place: &&usize| rows.iter().any(|&(row, _)| table.whole(side, row)[place] != 0.0);
            let new: Vec<String> =
                extra.iter().filter(is_used).map(|&place| excerpt(&labels[side][place])).collect();
            if side == 1 && !new.is_empty() {
                refuse!(
                    "it has the class `{}`, which no training set has, so the net has no unit for it; leave those pairs out with `where_not`",
                    new[0]
                );
            }
            let note = format!(
                "patterns.{name} has {} never trained, such as {}; each adds nothing",
                count(new.len() as u64, "input"),
                list(new.iter().take(3))
            );
            self.notes.extend(Some(note).filter(|note| !new.is_empty() && !self.notes.contains(note)));
            (places[side], labels[side]) = (own, &units.sides[side]);
        }

        let key = (Arc::as_ptr(&table), Arc::as_ptr(units));
        if !self.tables.contains_key(&key) {
            let [inputs, outputs] = places.each_ref().map(Vec::len);
            // A sparse side stays so if its units stay where they are.
            let lists = [0, 1]
                .map(|side| table.lists[side].clone().filter(|_| places[side] == unmoved(table.units(side))));
            let moved = Vec::from_iter((0..2).filter(|&side| lists[side].is_none()));
            let size = table.rows() * moved.iter().map(|&side| places[side].len()).sum::<usize>();
            self.memory += 8.0 * size as f64;
            check_memory(2.0 * self.memory, "give the sets' columns one order")?;
            let mut values = Vec::with_capacity(size);
            for row in 0..table.rows() {
                moved.iter().for_each(|&side| gather(&table.whole(side, row), &places[side], &mut values));
            }
            let matched = Table {
                inputs,
                outputs,
                values,
                lists,
                labels: labels.concat(),
                names: table.names.clone(),
                frequencies: table.frequencies.clone(),
                label_columns: table.label_columns.clone(),
                categorical: table.categorical.clone(),
            };
            self.tables.insert(key, matched.into());
        }
        Ok(Source::Table { table: self.tables[&key].clone(), rows })
    }
}
