//! What separates a text's cells, and whether quotes enclose them.

use std::collections::HashMap;

use csv::{Reader, ReaderBuilder, StringRecord};
use memchr::{memchr_iter, memrchr};

use super::number;
use crate::formats::rows;

/// The number of rows examined to choose a dialect.
const JUDGED_ROWS: usize = 50;
/// A quoted cell that holds a line break is assumed to have at most this many bytes.
const LONGEST_QUOTED: usize = 1 << 16;

/// What a table is expected to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Contents {
    /// Mostly numbers.
    Values,
    /// Free text, in which pyndl gives quotes and commas no meaning.
    Labels,
    /// The same, but perhaps in a single column.
    Words,
    /// A label and numbers in each row. Between single blanks, as word2vec writes them, quotes have no meaning.
    Vectors,
}

#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub separator: u8,
    /// Whether a cell may be in quotes.
    pub has_quotes: bool,
    /// Whether every word is in quotes, as R writes them, so that an unquoted `NA` is a missing value.
    pub quotes_words: bool,
    /// Whether a quote within quotes is escaped with a backslash, as R's `write.table` does.
    has_backslashes: bool,
    /// Whether columns are lined up with runs of blanks.
    is_aligned: bool,
}

fn is_quoted(cell: &str) -> bool {
    cell.len() >= 2 && cell.starts_with('"') && cell.ends_with('"')
}

impl Dialect {
    /// Detects the dialect of a text that begins with `start`. Also returns the length of any opening `sep=` line.
    pub fn of(start: &str, contents: Contents) -> (Self, usize) {
        let plain = |separator| Self {
            separator,
            has_quotes: true,
            quotes_words: false,
            has_backslashes: false,
            is_aligned: false,
        };
        if let [b's', b'e', b'p', b'=', separator @ ..0x80, b'\r' | b'\n', ..] = *start.as_bytes() {
            return (plain(separator), "sep=,".len());
        }
        let lines: Vec<&str> =
            start.split(['\r', '\n']).filter(|line| !line.trim().is_empty()).take(JUDGED_ROWS).collect();
        let has_backslashes = lines.iter().any(|line| {
            line.starts_with('"')
                && (line.contains("\\\"\"")
                    || line
                        .split("\\\"")
                        .skip(1)
                        .any(|after| after.starts_with(|next: char| !",;\t ".contains(next))))
        });
        let dialect = |separator: u8| Self {
            quotes_words: lines
                .iter()
                .find(|line| line.trim_end().contains(char::from(separator)))
                .or(lines.first())
                .is_some_and(|line| {
                    let cells = line.split(char::from(separator)).map(str::trim);
                    let mut words =
                        cells.filter(|cell| !cell.is_empty() && *cell != "NA" && number(cell).is_none());
                    line.contains('"') && words.all(is_quoted)
                }),
            has_backslashes: has_backslashes && separator.is_ascii_whitespace(),
            is_aligned: separator == b' '
                && lines.iter().any(|line| line.contains("  ") || line.trim() != *line),
            ..plain(separator)
        };
        let tabs = Self { has_quotes: dialect(b'\t').quotes_words, ..dialect(b'\t') };
        if matches!(contents, Contents::Labels | Contents::Words)
            && lines.iter().any(|line| line.contains('\t'))
        {
            return (tabs, 0);
        }
        let is_word2vec = |line: &&str| {
            line.trim_end()
                .split_once(' ')
                .is_some_and(|(_, values)| values.split(' ').all(|cell| rows::value(cell).is_some()))
        };
        if contents == Contents::Vectors && lines.iter().all(is_word2vec) && !dialect(b' ').quotes_words {
            return (Self { has_quotes: false, ..plain(b' ') }, 0);
        }
        // The last candidate wins a tie, because a comma may be a decimal mark and a blank may appear anywhere.
        let best = b" ,;\t".map(dialect).into_iter().max_by_key(|dialect| dialect.merit(start, contents));
        let best = best.unwrap_or(plain(b','));
        (if contents == Contents::Words && !best.merit(start, contents).0 { tabs } else { best }, 0)
    }

    /// Scores this dialect on `start`. In order of importance: whether at least half of the rows have the same number
    /// of cells, how many cells are numbers, and how many rows have that number of cells.
    fn merit(self, start: &str, contents: Contents) -> (bool, usize, usize) {
        let (mut widths, mut rows, mut numbers) = (HashMap::<usize, usize>::new(), 0, 0);
        for record in self.records(start).take(JUDGED_ROWS) {
            rows += 1;
            if record.len() > 1 {
                *widths.entry(record.len()).or_default() += 1;
                numbers += record.iter().take(1000).filter(|cell| number(cell).is_some()).count();
            }
        }
        let regular = widths.into_values().max().unwrap_or(0);
        (
            2 * regular >= rows,
            if matches!(contents, Contents::Values | Contents::Vectors) { numbers } else { 0 },
            regular,
        )
    }

    pub fn reader(self, text: &str) -> Reader<&[u8]> {
        ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(self.separator)
            .quoting(self.has_quotes)
            .escape(self.has_backslashes.then_some(b'\\'))
            .from_reader(text.as_bytes())
    }

    /// Reads the next row that is not blank. Reading cannot fail: the text is in memory, and any row length is allowed.
    #[inline]
    pub fn read(self, reader: &mut Reader<&[u8]>, record: &mut StringRecord) -> bool {
        while let Ok(true) = reader.read_record(record) {
            if self.is_aligned {
                let mut filled: StringRecord = record.iter().filter(|cell| !cell.is_empty()).collect();
                filled.set_position(record.position().cloned());
                *record = filled;
            }
            if record.iter().any(|cell| !cell.trim().is_empty()) {
                return true;
            }
        }
        false
    }

    pub fn records(self, text: &str) -> impl Iterator<Item = StringRecord> {
        let mut reader = self.reader(text);
        std::iter::from_fn(move || {
            let mut record = StringRecord::new();
            self.read(&mut reader, &mut record).then_some(record)
        })
    }

    /// Where the last whole row of `text` ends. A line break after an odd number of quotes is within a cell.
    pub fn last_row_end(self, text: &str) -> Option<usize> {
        let text = text.as_bytes();
        let ending = if text.contains(&b'\n') { b'\n' } else { b'\r' };
        let last = memrchr(ending, &text[..text.len().saturating_sub(usize::from(ending == b'\r'))])?;
        let is_odd = |text: &[u8]| self.has_quotes && memchr_iter(b'"', text).count() % 2 == 1;
        let (mut end, mut is_inside) = (last, is_odd(&text[..last]));
        while is_inside {
            // If no matching quote is near, the quote was a stray one and opens no cell.
            let Some(earlier) =
                memrchr(ending, &text[..end]).filter(|earlier| last - earlier < LONGEST_QUOTED)
            else {
                return Some(last + 1);
            };
            is_inside ^= is_odd(&text[earlier..end]);
            end = earlier;
        }
        Some(end + 1)
    }
}
