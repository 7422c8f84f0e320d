//! The event files of pyndl and ndl2: on each line cues, a tab, outcomes, and perhaps a tab and a frequency.

use std::collections::HashMap;
use std::hash::Hasher;
use std::io::{BufRead, Read};

use associator_core::patterns::{Events, Lists};
use memchr::{memchr_iter, memchr2_iter};
use twox_hash::XxHash3_64;

use crate::error::{bad_input, refuse};
use crate::limits;
use crate::wording::{bytes, excerpt, grouped};
use crate::{Result, machine};

const PIECE_BYTES: u64 = 1 << 18;
const LONGEST_LINE: usize = 16 << 20;
/// Text longer than this may be at most so many times its gzipped size. Corpora pack to about a fifth.
const BOMB: (u64, u64) = (64 << 20, 200);

/// What a cue counts for, if an event lists it more than once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Duplicates {
    Once,
    Count,
}

/// The labels of one layer, numbered in order of first appearance.
#[derive(Clone, Default)]
pub(crate) struct Vocabulary {
    pub labels: Vec<String>,
    numbers: HashMap<Box<[u8]>, u32, foldhash::fast::RandomState>,
    /// For each label, the last event that had it, counted from 1, and how often.
    seen: Vec<(u32, u32)>,
    /// The most times that one event of this file has counted a label.
    most_repeated: u32,
}

impl Vocabulary {
    /// The number of a label that is new.
    pub fn add(&mut self, label: &[u8]) -> Result<u32> {
        let Ok(text) = str::from_utf8(label) else {
            refuse!("this is not UTF-8 text; save the file as UTF-8")
        };
        super::check_label(text)?;
        if self.labels.len() as u64 == limits::UNITS {
            refuse!(
                "a layer has at most {} units, and there are more labels; filter the rare ones out",
                grouped(limits::UNITS)
            );
        }
        if self.labels.len().is_power_of_two() {
            machine::check_memory(256.0 * self.labels.len() as f64, "filter the rare labels out")?;
        }
        let number = self.labels.len() as u32;
        if self.numbers.insert(label.into(), number).is_some() {
            refuse!("the label `{}` comes twice", excerpt(text));
        }
        self.labels.push(text.into());
        self.seen.push((0, 0));
        Ok(number)
    }

    /// Adds a field's labels to `lists` as its next list. Returns the square of the list's length as a vector.
    #[inline]
    fn read(
        &mut self,
        field: &[u8],
        lists: &mut Lists,
        counts: bool,
        mut unknown: Option<&mut Self>,
    ) -> Result<u64> {
        let (event, mut square) = (lists.count() as u32 + 1, 0);
        for label in field.split(|&byte| byte == b'_').filter(|label| !label.is_empty()) {
            let number = match (self.numbers.get(label), &mut unknown) {
                (Some(&number), _) => number,
                (None, None) => self.add(label)?,
                (None, Some(unknown)) => {
                    if !unknown.numbers.contains_key(label) {
                        unknown.add(label)?;
                    }
                    continue;
                }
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

/// What a file held.
pub(crate) struct Reading {
    pub events: Events,
    /// Of its text.
    pub checksum: u64,
    /// The cues and the outcomes that were left out.
    pub unknown: [Vec<String>; 2],
}

struct Reader<'a> {
    vocabularies: &'a mut [Vocabulary; 2],
    /// Where new labels go if the vocabularies may not grow.
    unknown: Option<[Vocabulary; 2]>,
    duplicates: Duplicates,
    events: Events,
    trials: u64,
    /// The columns of the cues, the outcomes and the frequency, once the first line has been seen.
    columns: Option<[usize; 3]>,
    /// Whether the header was in quotes, as R writes it.
    is_quoted: bool,
    has_frequencies: bool,
}

/// Reads a file of `size` bytes, gzipped or not. Unless it `grows` them, labels that `vocabularies` lack are left out.
pub(crate) fn read(
    mut file: impl BufRead,
    size: u64,
    vocabularies: &mut [Vocabulary; 2],
    duplicates: Duplicates,
    grows: bool,
) -> Result<Reading> {
    let is_packed =
        file.fill_buf().map_err(|error| bad_input!("cannot be read: {error}"))?.starts_with(&[0x1f, 0x8b]);
    let unpacked: Box<dyn Read> =
        if is_packed { Box::new(flate2::bufread::MultiGzDecoder::new(file)) } else { Box::new(file) };
    let mut text =
        encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(unpacked);
    for vocabulary in vocabularies.iter_mut() {
        vocabulary.seen.fill((0, 0));
        vocabulary.most_repeated = 0;
    }
    let unknown = (!grows).then(Default::default);
    let mut reader = Reader {
        vocabularies,
        unknown,
        duplicates,
        events: Events::default(),
        trials: 0,
        columns: None,
        is_quoted: false,
        has_frequencies: false,
    };

    let (mut piece, mut checksum, mut total, mut line, mut after_return) =
        (Vec::new(), XxHash3_64::new(), 0, 1, false);
    loop {
        let held = piece.len();
        let more = text
            .by_ref()
            .take(PIECE_BYTES)
            .read_to_end(&mut piece)
            .map_err(|error| bad_input!("is truncated or damaged after line {line}: {error}"))?;
        checksum.write(&piece[held..]);
        total += more as u64;
        if total > BOMB.0.max(BOMB.1.saturating_mul(size)) {
            refuse!(
                "unpacks to over {} times its size, the limit; count repeated events in a `frequency` column, or unpack the file",
                BOMB.1
            );
        }
        if more == 0 {
            // DOS ends a text file with Ctrl-Z.
            piece.pop_if(|last| *last == 0x1a);
            piece.push(b'\n');
        }
        let (fresh, mut start) = (held.min(piece.len() - 1), 0);
        for end in memchr2_iter(b'\n', b'\r', &piece[fresh..]).map(|end| fresh + end) {
            reader.take(&piece[start..end]).map_err(|error| error.at(format_args!("line {line}")))?;
            line += u64::from(!(after_return && start == end && piece[end] == b'\n'));
            (start, after_return) = (end + 1, piece[end] == b'\r');
        }
        piece.drain(..start);
        if piece.len() > LONGEST_LINE {
            refuse!(
                "line {line} is longer than {}, the limit; give each event a line",
                bytes(LONGEST_LINE as f64)
            );
        }
        if reader.events.memory() as u64 > machine::memory() / 2 {
            refuse!(
                "line {line}: the events so far need half of this machine's {} of memory; split the file, and go on from `network.weights`",
                bytes(machine::memory() as f64)
            );
        }
        if more == 0 {
            break;
        }
    }
    if reader.trials == 0 {
        refuse!("there is no event; give at least one line of cues, a tab, and outcomes");
    }
    let unknown = reader.unknown.unwrap_or_default().map(|vocabulary| vocabulary.labels);
    Ok(Reading { events: reader.events, checksum: checksum.finish(), unknown })
}

impl Reader<'_> {
    fn take(&mut self, line: &[u8]) -> Result<()> {
        if line.trim_ascii().is_empty() {
            return Ok(());
        }
        let (mut fields, mut start, mut count) = ([&[][..]; 3], 0, 0);
        for end in memchr_iter(b'\t', line).chain([line.len()]) {
            match (fields.get_mut(count), line[start..end].trim_ascii()) {
                (Some(field), text) => *field = text,
                (None, []) => {}
                (None, _) => {
                    refuse!("there are more than three columns; give cues, outcomes and perhaps a frequency")
                }
            }
            (start, count) = (end + 1, count + 1);
        }
        if count == 1 {
            refuse!(
                "there is no tab in `{}`; write the cues, a tab, and the outcomes, with `_` between labels",
                excerpt(&String::from_utf8_lossy(line))
            );
        }
        // Files that were joined end to end repeat their header.
        let is_header = |[cues, outcomes, _]: [usize; 3]| {
            is_word(fields[cues], "cues") && is_word(fields[outcomes], "outcomes")
        };
        if self.columns.is_none_or(is_header) && self.take_header(fields)? {
            return Ok(());
        }
        let [cues, outcomes, frequency] = self
            .columns
            .get_or_insert([0, 1, 2])
            .map(|column| if self.is_quoted { unquoted(fields[column]) } else { fields[column] });
        if self.trials == 0 && [cues, outcomes].iter().all(|field| unquoted(field) != *field) {
            refuse!(
                "the quotes could belong to the labels or not; remove them, or begin with a header that has them too"
            );
        }
        let repeats = if frequency.is_empty() && !(self.has_frequencies && count >= 3) {
            1
        } else {
            repeats(frequency)?
        };
        self.trials += u64::from(repeats);
        if self.trials > limits::EVENTS {
            refuse!("with their repeats there are more than {} events, the limit", grouped(limits::EVENTS));
        }
        if repeats == 0 {
            return Ok(());
        }
        let (events, [cue_labels, outcome_labels]) = (&mut self.events, &mut *self.vocabularies);
        if repeats != 1 || !events.repeats.is_empty() {
            events.repeats.resize(events.cues.count(), 1);
            events.repeats.push(repeats);
        }
        let (unknown_cues, unknown_outcomes) =
            self.unknown.as_mut().map(|[cues, outcomes]| (cues, outcomes)).unzip();
        let square =
            cue_labels.read(cues, &mut events.cues, self.duplicates == Duplicates::Count, unknown_cues)?;
        events.longest_square = events.longest_square.max(square as f64);
        events.most_repeated_cue = events.most_repeated_cue.max(cue_labels.most_repeated);
        let known = outcome_labels.read(outcomes, &mut events.outcomes, false, unknown_outcomes)?;
        if known == 0 && outcomes.iter().any(|&byte| byte != b'_') {
            events.unanswerable.push(events.outcomes.count() as u32 - 1);
        }
        Ok(())
    }

    /// Whether the first line is a header.
    fn take_header(&mut self, fields: [&[u8]; 3]) -> Result<bool> {
        let column = |name: &str| fields.iter().position(|field| is_word(field, name));
        let (cues, outcomes) = match (column("cues"), column("outcomes"), column("frequency")) {
            (Some(cues), Some(outcomes), _) => (cues, outcomes),
            _ if column("cue").and(column("outcome")).is_some() => {
                refuse!("this looks like a header; spell its words `cues` and `outcomes`")
            }
            (None, None, _) | (.., None) => return Ok(false),
            _ => refuse!("a header needs both `cues` and `outcomes`"),
        };
        self.has_frequencies = column("frequency").is_some();
        let other = 3 - cues - outcomes;
        if column("frequency").is_none() && (other < 2 || !fields[other].is_empty()) {
            refuse!(
                "the only columns are `cues`, `outcomes` and `frequency`; rename or remove column {}",
                other + 1
            );
        }
        (self.columns, self.is_quoted) = (Some([cues, outcomes, other]), fields[cues].starts_with(b"\""));
        Ok(true)
    }
}

fn is_word(field: &[u8], word: &str) -> bool {
    unquoted(field).eq_ignore_ascii_case(word.as_bytes())
}

fn unquoted(field: &[u8]) -> &[u8] {
    field.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(field)
}

fn repeats(field: &[u8]) -> Result<u32> {
    super::rows::frequency(field, fast_float2::parse(field).ok(), limits::EVENTS).map_err(crate::Error::Input)
}
