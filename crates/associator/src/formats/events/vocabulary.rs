//! The labels of one layer of a net that learns from events.

use std::collections::HashMap;

use associator_core::patterns::Lists;

use crate::Result;
use crate::error::refuse;
use crate::formats::labels::folded;
use crate::formats::table::LIST_MARK;
use crate::limits;
use crate::wording::{excerpt, grouped};

type Numbers = HashMap<Box<str>, u32, foldhash::fast::RandomState>;

/// The labels in one cell.
pub(super) fn labels(cell: &str) -> impl Iterator<Item = &str> {
    let mark = if cell.starts_with(LIST_MARK) { LIST_MARK as u8 } else { b'_' };
    let mut rest = cell;
    let next = move || {
        let end = rest.bytes().position(|byte| byte == mark).or((!rest.is_empty()).then_some(rest.len()))?;
        let label = &rest[..end];
        rest = rest.get(end + 1..).unwrap_or_default();
        Some(label)
    };
    std::iter::from_fn(next).filter(|label| !label.is_empty())
}

/// Labels, numbered in order of first appearance.
#[derive(Clone, Default)]
pub(crate) struct Vocabulary {
    pub labels: Vec<String>,
    numbers: Numbers,
    /// The file that was read last.
    source: String,
    /// The labels of earlier files, keyed by folded form, since a later file may spell them in another case.
    earlier: Numbers,
    /// Each label that a later file spelled in another case, and the earlier label that it was matched with.
    pub respelled: Vec<[String; 2]>,
    /// For each label, the last event that had it (counted from 1), and how many times that event had it.
    seen: Vec<(u32, u32)>,
    /// The most times that one event of this file has counted a label.
    pub(super) most_repeated: u32,
}

impl Vocabulary {
    /// Prepares to read from `source`. Sets that choose their rows from one file count as that one file.
    pub(super) fn begin_file(&mut self, source: &str, match_case: bool) {
        self.seen.fill((0, 0));
        self.most_repeated = 0;
        if self.source != source || match_case {
            source.clone_into(&mut self.source);
            self.match_earlier(match_case);
        }
    }

    /// Lets new labels stand for the present ones in another case, unless two of those differ only in case.
    pub fn match_earlier(&mut self, match_case: bool) {
        self.earlier =
            (0..).zip(&self.labels).map(|(number, label)| (folded(label).into(), number)).collect();
        if match_case || self.earlier.len() < self.labels.len() {
            self.earlier.clear();
        }
    }

    pub(super) fn has(&self, label: &str) -> bool {
        self.numbers.contains_key(label)
    }

    /// Adds a new label, and returns its number.
    pub fn add(&mut self, label: &str) -> Result<u32> {
        crate::formats::check_label(label)?;
        if self.labels.len() as u64 == limits::UNITS {
            refuse!(
                "a layer has at most {} units, and there are more labels; filter the rare ones out",
                grouped(limits::UNITS)
            );
        }
        if self.labels.len().is_power_of_two() {
            crate::system::check_memory(256.0 * self.labels.len() as f64, "filter the rare labels out")?;
        }
        let number = self.labels.len() as u32;
        if self.numbers.insert(label.into(), number).is_some() {
            refuse!("the label `{}` comes twice", excerpt(label));
        }
        self.labels.push(label.into());
        self.seen.push((0, 0));
        Ok(number)
    }

    /// The number of a label, which is added if it is new and the vocabulary `grows`.
    #[inline]
    pub fn number(&mut self, label: &str, grows: bool) -> Result<Option<u32>> {
        match self.numbers.get(label) {
            Some(&number) => Ok(Some(number)),
            None => self.number_new(label, grows),
        }
    }

    #[cold]
    fn number_new(&mut self, label: &str, grows: bool) -> Result<Option<u32>> {
        if let Some(&number) = self.earlier.get(folded(label).as_str()) {
            self.numbers.insert(label.into(), number);
            self.respelled.push([label.into(), self.labels[number as usize].clone()]);
            return Ok(Some(number));
        }
        grows.then(|| self.add(label)).transpose()
    }

    /// Adds some `labels` to `lists` as its next list. Returns the squared length of the vector that they make.
    ///
    /// If `unknown` is given, new labels are added to it and left out of the list.
    #[inline]
    pub(super) fn read<'a>(
        &mut self,
        labels: impl Iterator<Item = &'a str>,
        lists: &mut Lists,
        counts: bool,
        mut unknown: Option<&mut Self>,
    ) -> Result<u64> {
        let (event, mut square) = (lists.count() as u32 + 1, 0);
        for label in labels {
            let Some(number) = self.number(label, unknown.is_none())? else {
                unknown.as_mut().map(|unknown| unknown.number(label, true)).transpose()?;
                continue;
            };
            let (last, times) = &mut self.seen[number as usize];
            let before = if *last == event { *times } else { 0 };
            if counts || before == 0 {
                (*last, *times) = (event, before + 1);
                self.most_repeated = self.most_repeated.max(before + 1);
                square += 2 * u64::from(before) + 1;
                lists.push(number);
            }
        }
        lists.close_with(&[]);
        Ok(square)
    }
}
