//! `.NET` files: a net's sizes, connections and biases.

use std::collections::BTreeMap;
use std::ops::Range;

use associator_core::model::Link;

use super::{DISPLAY, Word, Words};
use crate::Result;
use crate::error::refuse;
use crate::limits::UNITS;
use crate::system::check_memory;
use crate::wording::{count, grouped};

/// The variables of pa that say how it trains. `definitions:` may set any of its variables.
const SETTINGS: [&str; 11] =
    ["nepochs", "ecrit", "lflag", "seed", "lrate", "temp", "noise", "linear", "lt", "cs", "hebb"];
/// The variables that pa overwrites before it uses them, or that only size its tables.
const STATE: [&str; 11] = [
    "epochno",
    "patno",
    "tss",
    "pss",
    "ndp",
    "vcor",
    "nvl",
    "npatterns",
    "maxpatterns",
    "cpname",
    "standout",
];

/// A network file. Units are numbered from 0, the inputs first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Net {
    pub inputs: usize,
    pub outputs: usize,
    /// `[output][input]`, and then the bias: each connection's letter, or `.`.
    letters: Vec<u8>,
    /// For each unit, the senders that a weight file lists.
    pub senders: Vec<Range<usize>>,
    /// The middle and half-width of the starting weights, for each lower-case letter.
    constraints: BTreeMap<u8, (f64, f64)>,
    /// The settings under `definitions:`, in order.
    pub settings: Vec<(&'static str, f64)>,
    /// Notes on the parts of the file that have no effect.
    pub notes: Vec<String>,
}

fn whole(word: Word, range: std::ops::RangeInclusive<usize>, what: &str) -> Result<usize> {
    word.text.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
        word.fault(format_args!(
            "{what} must be from {} to {}, not `{}`",
            range.start(),
            grouped(*range.end() as u64),
            word.shown()
        ))
    })
}

fn is_end(word: Word) -> bool {
    word.text.eq_ignore_ascii_case("end")
}

fn is_letter(byte: &u8) -> bool {
    byte.is_ascii_alphabetic() || *byte == b'.'
}

impl Net {
    pub fn parse(text: &str) -> Result<Self> {
        let constraints = [(b'r', (0.0, 0.5)), (b'p', (0.5, 0.5)), (b'n', (-0.5, 0.5))].into();
        let (mut net, words) = (Self { constraints, ..Self::default() }, &mut Words::new(text));
        let mut seen = Vec::new();
        while let Some(word) = words.next() {
            let section = word.text.to_lowercase();
            match section.as_str() {
                "end" => continue,
                _ if seen.contains(&section) => {
                    return Err(word.fault(format_args!("there is a second `{section}` section")));
                }
                "definitions:" => net.read_definitions(words)?,
                "constraints:" => net.read_constraints(words)?,
                "network:" | "biases:" if net.inputs == 0 => {
                    return Err(word.fault("`definitions:` must come first"));
                }
                "network:" => net.read_blocks(words, false)?,
                "biases:" => net.read_blocks(words, true)?,
                "sigmas:" => {
                    while !is_end(words.wanted("`end`")?) {}
                    net.note("`sigmas:` has no effect, as in pa");
                }
                _ => {
                    return Err(word.fault(format_args!(
                        "`{}` begins no section; write `definitions:`, `constraints:`, `network:` or `biases:`",
                        word.shown()
                    )));
                }
            }
            seen.push(section);
        }
        if !seen.iter().any(|section| section == "network:") {
            refuse!("there is no `network:` section, so nothing is connected");
        }
        Ok(net)
    }

    fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.into());
        }
    }

    fn read_definitions(&mut self, words: &mut Words) -> Result<()> {
        const NAMES: [&str; 3] = ["nunits", "ninputs", "noutputs"];
        let (mut values, mut word) = ([None; 3], words.wanted("`end`")?);
        while !is_end(word) {
            let is_named = |name: &&str| word.text.eq_ignore_ascii_case(name);
            if let Some(index) = NAMES.iter().position(is_named) {
                let most = UNITS as usize * if index == 0 { 2 } else { 1 };
                values[index] = Some(whole(words.wanted("a number")?, 1..=most, NAMES[index])?);
            } else if let Some(name) = SETTINGS.into_iter().find(is_named) {
                self.settings.push((name, words.wanted("a number")?.number()?));
                self.note(&format!(
                    "`{name}` under `definitions:` counts only through `import`, which copies it into the experiment"
                ));
            } else if let Some(name) = DISPLAY.into_iter().chain(STATE).find(is_named) {
                words.wanted("a value")?;
                self.note(&format!("`{name}` has no effect on what is learned, as in pa"));
            } else {
                return Err(word.fault(format_args!(
                    "`{}` is not `nunits`, `ninputs`, `noutputs` or another variable of pa",
                    word.shown()
                )));
            }
            word = words.wanted("`end`")?;
        }
        let [Some(units), Some(inputs), Some(outputs)] = values else {
            return Err(word.fault("the definitions need `nunits`, `ninputs` and `noutputs`"));
        };
        if units != inputs + outputs {
            return Err(word.fault(format_args!(
                "nunits is {units}, not {inputs} + {outputs}; a pattern associator has no hidden units"
            )));
        }
        check_memory(32.0 * (inputs + 1) as f64 * outputs as f64, "lower `ninputs` or `noutputs`")?;
        (self.inputs, self.outputs) = (inputs, outputs);
        (self.letters, self.senders) = (vec![b'.'; (inputs + 1) * outputs], vec![0..0; units]);
        Ok(())
    }

    fn read_constraints(&mut self, words: &mut Words) -> Result<()> {
        loop {
            let first = words.wanted("`end`")?;
            let letter = match *first.text.as_bytes() {
                _ if is_end(first) => return Ok(()),
                [letter] if letter.is_ascii_alphabetic() => letter.to_ascii_lowercase(),
                _ => {
                    return Err(first.fault(format_args!(
                        "a constraint begins with one letter, not `{}`",
                        first.shown()
                    )));
                }
            };
            let (mut start, mut is_random, mut middle) = (0.0, false, 0.0);
            while let Some(word) = words.peek().filter(|&word| word.line == first.line && !is_end(word)) {
                words.next();
                let typed = word.text.to_lowercase();
                match ["random", "positive", "negative", "linked"]
                    .into_iter()
                    .find(|whole| whole.starts_with(&typed))
                {
                    Some("random") => is_random = true,
                    Some("positive") => middle = 0.5,
                    // If both `positive` and `negative` are given, pa uses `positive`.
                    Some("negative") => middle = if middle > 0.0 { middle } else { -0.5 },
                    Some(_) => self.note("`linked` has no effect, as in pa"),
                    None => {
                        start = word.number().map_err(|_| {
                            word.fault(format_args!(
                                "`{}` is not a number, `random`, `positive`, `negative` or `linked`",
                                word.shown()
                            ))
                        })?;
                    }
                }
            }
            self.constraints.insert(letter, if is_random { (middle, 0.5) } else { (start, 0.0) });
        }
    }

    /// Reads a range of units from a block's heading, given as a first unit and a count.
    fn read_range(&self, words: &mut Words) -> Result<Range<usize>> {
        let first =
            whole(words.wanted("a unit's number")?, 0..=self.senders.len() - 1, "a block's first unit")?;
        Ok(first
            ..first
                + whole(
                    words.wanted("a number of units")?,
                    1..=self.senders.len() - first,
                    "this block's number of units",
                )?)
    }

    /// The `network:` section has a row for each receiver, and `biases:` has one row of receivers.
    fn read_blocks(&mut self, words: &mut Words, are_biases: bool) -> Result<()> {
        while let Some(heading) =
            Some(words.peek().map_or_else(|| words.wanted("`end`"), Ok)?).filter(|&word| !is_end(word))
        {
            let mut rows = 0..if are_biases { 1 } else { self.senders.len() };
            let mut columns = 0..self.senders.len();
            let mut fill = None;
            if let Some(letter) = heading.text.strip_prefix('%') {
                words.next();
                fill = match *letter.as_bytes() {
                    [] => None,
                    [letter] if is_letter(&letter) => Some(letter),
                    _ => {
                        return Err(heading.fault(format_args!(
                            "a block begins with `%`, or `%` and one letter, not `{}`",
                            heading.shown()
                        )));
                    }
                };
                if !are_biases {
                    rows = self.read_range(words)?;
                }
                columns = self.read_range(words)?;
            }
            let filled = fill.map(|letter| vec![letter; columns.len()]);
            for row in rows {
                let word = if fill.is_some() { heading } else { words.wanted("a row of letters")? };
                let letters = filled.as_deref().unwrap_or(word.text.as_bytes());
                if letters.len() != columns.len() || (fill.is_none() && !letters.iter().all(is_letter)) {
                    let wanted = count(columns.len() as u64, "character");
                    return Err(word.fault(format_args!(
                        "a row here has {wanted}, each a letter or `.`, but this is `{}`",
                        word.shown()
                    )));
                }
                if are_biases {
                    self.give_biases(columns.clone(), letters);
                } else {
                    self.connect(row, columns.clone(), letters).map_err(|problem| word.fault(problem))?;
                }
            }
        }
        words.next();
        Ok(())
    }

    fn give_biases(&mut self, units: Range<usize>, letters: &[u8]) {
        for (unit, &letter) in units.zip(letters) {
            match unit.checked_sub(self.inputs) {
                Some(output) => self.letters[output * (self.inputs + 1) + self.inputs] = letter,
                None if letter != b'.' => self.note("biases of input units have no effect, as in pa"),
                None => {}
            }
        }
    }

    fn connect(&mut self, receiver: usize, senders: Range<usize>, letters: &[u8]) -> Result<(), String> {
        if !std::mem::replace(&mut self.senders[receiver], senders.clone()).is_empty() {
            return Err(format!("unit {receiver} already has its connections; give each receiver one row"));
        }
        let Some(output) = receiver.checked_sub(self.inputs) else {
            if letters.iter().any(|&letter| letter != b'.') {
                self.note("connections into input units have no effect, as in pa");
            }
            return Ok(());
        };
        for (sender, &letter) in senders.zip(letters).filter(|&(_, &letter)| letter != b'.') {
            if sender >= self.inputs {
                return Err(format!(
                    "output unit {receiver} receives from output unit {sender}, but only inputs can send; put a `.` there"
                ));
            }
            self.letters[output * (self.inputs + 1) + sender] = letter;
        }
        Ok(())
    }

    pub fn has_biases(&self) -> bool {
        self.letters.chunks(self.inputs + 1).any(|row| row[self.inputs] != b'.')
    }

    /// Whether every weight and bias starts at 0.
    pub fn starts_at_zero(&self) -> bool {
        self.connections(false).all(|(_, middle, spread)| middle == 0.0 && spread == 0.0)
    }

    /// Each connection, and the middle and half-width of its starting weight: `[output][input]`, then any bias.
    /// If the net `is_reset`, all start at 0.
    pub fn connections(&self, is_reset: bool) -> impl Iterator<Item = (Link, f64, f64)> {
        let fan_in = self.inputs + usize::from(self.has_biases());
        self.letters.chunks(self.inputs + 1).flat_map(move |row| &row[..fan_in]).map(move |letter| {
            let (middle, spread) = self
                .constraints
                .get(&letter.to_ascii_lowercase())
                .copied()
                .filter(|_| !is_reset)
                .unwrap_or_default();
            let link = match letter {
                b'.' => Link::Absent,
                b'A'..=b'Z' => Link::Fixed,
                _ => Link::Learns,
            };
            (link, middle, spread)
        })
    }
}
