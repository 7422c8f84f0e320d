//! Matches the units of a pattern set, or of some weights, with a net's by their labels.

use std::collections::HashMap;

use super::labels::folded;
use crate::Result;
use crate::error::refuse;
use crate::wording::excerpt;

/// For each unit of the net, its index in another list of units, or `None` for a class that the list lacks.
pub(crate) type Places = Vec<Option<usize>>;

/// Finds a label by its exact spelling, or else ignoring case if only one label matches.
pub(crate) struct LabelIndex<'a> {
    /// The index of each label, or `None` if several units have it.
    exact: HashMap<&'a str, Option<usize>>,
    folded: HashMap<String, Option<usize>>,
}

impl<'a> LabelIndex<'a> {
    pub fn new(labels: &'a [String], match_case: bool) -> Self {
        let mut index = Self { exact: HashMap::new(), folded: HashMap::new() };
        for (place, label) in labels.iter().enumerate() {
            index.exact.entry(label).and_modify(|found| *found = None).or_insert(Some(place));
            if !match_case {
                index.folded.entry(folded(label)).and_modify(|found| *found = None).or_insert(Some(place));
            }
        }
        index
    }

    pub fn find(&self, label: &str) -> Option<usize> {
        self.exact.get(label).or_else(|| self.folded.get(&folded(label))).copied().flatten()
    }
}

/// Whether the labels are only consecutive numbers, like the default labels of pandas, R and this program.
pub(crate) fn are_numbers(labels: &[String]) -> bool {
    let number = |label: &String| {
        let digits = ["V", "X", "in ", "out "].iter().find_map(|prefix| label.strip_prefix(prefix));
        digits.unwrap_or(label).parse::<u32>().ok()
    };
    labels.iter().all(|label| number(label).is_some())
        && labels
            .windows(2)
            .all(|pair| number(&pair[0]).and_then(|first| first.checked_add(1)) == number(&pair[1]))
}

/// The labels of a net's units. A side has none if its list is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct UnitLabels {
    /// The input labels and the output labels.
    pub sides: [Vec<String>; 2],
    /// The columns whose classes are units, labelled `COLUMN=VALUE`.
    pub categorical: Vec<String>,
    pub match_case: bool,
    /// Whether a list may lack any of the units, or have others, as events may.
    pub is_open: bool,
}

impl UnitLabels {
    /// The categorical column that a unit belongs to.
    pub fn column_of(&self, label: &str) -> Option<&String> {
        let label = folded(label);
        self.categorical
            .iter()
            .find(|column| label.strip_prefix(&folded(column)).is_some_and(|rest| rest.starts_with('=')))
    }

    /// Adopts `labels` for a side that has none yet. Otherwise, if `grows` is set, adds the classes
    /// that the side lacks.
    pub fn extend(&mut self, side: usize, labels: &[String], grows: bool) {
        let known = &self.sides[side];
        if known == labels || labels.is_empty() {
            return;
        }
        let index = LabelIndex::new(known, self.match_case);
        let is_unnamed = are_numbers(known)
            && known.len() == labels.len()
            && !are_numbers(labels)
            && labels.iter().all(|label| index.find(label).is_none());
        if known.is_empty() || is_unnamed {
            self.sides[side] = labels.into();
            return;
        }
        let is_new_class =
            |label: &&String| grows && self.column_of(label).is_some() && index.find(label).is_none();
        let new: Vec<String> = labels.iter().filter(is_new_class).cloned().collect();
        self.sides[side].extend(new);
    }

    /// Returns the index in `own` of each of the net's units on one side, and the classes in `own` that the net lacks.
    ///
    /// Returns `None` if the units match by position: the labels are the same, one list is empty or only numbers, or
    /// there is only one unit.
    pub fn places(&self, side: usize, own: &[String]) -> Result<Option<(Places, Vec<usize>)>> {
        let net = &self.sides[side];
        if own == net || own.is_empty() || net.is_empty() {
            return Ok(None);
        }
        let index = LabelIndex::new(net, self.match_case);
        let mut places = vec![None; net.len()];
        let mut extra = Vec::new();
        for (place, label) in own.iter().enumerate() {
            match index.find(label) {
                Some(unit) if places[unit].is_none() => places[unit] = Some(place),
                Some(unit) => {
                    refuse!("it has the unit `{}` twice; give each column its own label", excerpt(&net[unit]))
                }
                None => extra.push(place),
            }
        }
        let are_unrelated = extra.len() == own.len()
            && (are_numbers(own)
                || are_numbers(net)
                || (net.len() == 1 && self.column_of(&net[0]).is_none()));
        if own.len() == net.len()
            && !extra.is_empty()
            && (are_unrelated || (are_numbers(own) && are_numbers(net)))
        {
            return Ok(None);
        }
        let noun = ["input", "output"][side];
        let has_column = |label: &String| {
            self.column_of(label)
                .is_some_and(|column| own.iter().any(|own| self.column_of(own) == Some(column)))
        };
        let lacking =
            (0..net.len()).find(|&unit| places[unit].is_none() && !has_column(&net[unit]) && !self.is_open);
        let foreign = extra.iter().find(|&&place| self.column_of(&own[place]).is_none() && !self.is_open);
        match (lacking.map(|unit| excerpt(&net[unit])), foreign.map(|&place| excerpt(&own[place]))) {
            (None, None) => Ok(Some((places, extra))),
            (Some(lacking), None) => {
                refuse!("it lacks the net's {noun} `{lacking}`; units are matched by label")
            }
            (None, Some(foreign)) => {
                refuse!("it has the {noun} `{foreign}`, which the net lacks; units are matched by label")
            }
            (Some(lacking), Some(foreign)) => {
                refuse!(
                    "it has the {noun} `{foreign}`, and lacks the net's `{lacking}`; units are matched by label, so label them alike"
                )
            }
        }
    }
}

/// Copies the values of `row` at `places`, with 0 where there is none.
pub(crate) fn gather(row: &[f64], places: &[Option<usize>], into: &mut Vec<f64>) {
    into.extend(places.iter().map(|place| place.map_or(0.0, |place| row[place])));
}

/// The places that leave `count` units in their order.
pub(crate) fn unmoved(count: usize) -> Places {
    (0..count).map(Some).collect()
}
