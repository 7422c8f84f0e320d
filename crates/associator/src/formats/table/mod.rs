//! The one reader of rows and columns. Pairs, events and weights are interpretations of what it gives.
//!
//! Delimited text is streamed in pieces of whole rows. A workbook or a data frame is first written as such text.
//! The first rows are kept as a sample, from which an interpretation finds the header and the kinds of columns.

mod dialect;
mod frame;
mod header;
mod numbers;
mod row;
mod workbook;

use std::path::Path;
use std::sync::{Condvar, Mutex};

use csv::StringRecord;

pub(super) use dialect::Contents;
use dialect::Dialect;
pub(super) use frame::LIST_MARK;
pub use frame::{Column, Frame};
pub(super) use header::Header;
pub(super) use numbers::{Numbers, counts_up, frequency, number};
pub(super) use row::{Piece, Row};

use super::has_extension;
use super::text::{TextReader, line_ends};
use crate::Result;
use crate::error::refuse;
use crate::wording::bytes;

const PIECE_BYTES: usize = 1 << 20;
/// The most rows sampled to find a table's layout, and the fewest (unless the table is shorter).
const SAMPLE_ROWS: [usize; 2] = [200, 8];
const LONGEST_ROW: usize = 256 << 20;

/// The beginning of a text, and a reader for the rest.
pub(super) struct Opened<'a> {
    pub start: String,
    reader: TextReader<'a>,
    /// The number of the first line. It is 0 for a workbook or frame, whose text starts with an added `sep=` line.
    first_line: usize,
}

impl<'a> Opened<'a> {
    /// Opens a text file or a workbook of at most `limit` bytes. The caller adds the path to any error.
    pub fn file(path: &Path, limit: u64) -> Result<Self> {
        if has_extension(path, &["xlsx", "xlsm"]) {
            super::text::file_size(path, limit)?;
            return Self::workbook(std::fs::read(path).map_err(super::text::unreadable)?.as_slice(), limit);
        }
        Self::new(TextReader::open(path, limit)?, 1)
    }

    /// Opens the file called `name`, whose `contents` are already in memory.
    pub fn bytes(name: &str, contents: &'a [u8], limit: u64) -> Result<Self> {
        if has_extension(name.as_ref(), &["xlsx", "xlsm"]) {
            return Self::workbook(contents, limit);
        }
        Self::new(
            TextReader::new(contents, contents.len() as u64, limit)?,
            usize::from(!Frame::is_named(name)),
        )
    }

    fn workbook(contents: &[u8], limit: u64) -> Result<Self> {
        let text = workbook::first_sheet(contents, limit)?;
        let size = text.len() as u64;
        Self::new(TextReader::new(std::io::Cursor::new(text), size, limit)?, 0)
    }

    fn new(mut reader: TextReader<'a>, first_line: usize) -> Result<Self> {
        let mut start = String::new();
        let mut wanted = PIECE_BYTES;
        while reader.fill(&mut start, wanted, first_line)?
            && line_ends(&start) < SAMPLE_ROWS[1]
            && wanted < LONGEST_ROW
        {
            wanted *= 2;
        }
        Ok(Self { start, reader, first_line })
    }

    /// All of the text.
    pub fn whole(self) -> Result<String> {
        self.reader.read_all(self.start)
    }
}

/// A table that is being read.
pub(super) struct TableReader<'a> {
    pieces: Pieces<'a>,
    first: Piece,
    sample: Vec<StringRecord>,
}

/// The text that is still to come.
struct Pieces<'a> {
    reader: TextReader<'a>,
    dialect: Dialect,
    /// The text that has been read but not yet handed out, and the line at which it begins.
    held: String,
    line: usize,
}

impl Pieces<'_> {
    fn next(&mut self) -> Result<Option<Piece>> {
        let mut wanted = PIECE_BYTES;
        let end = loop {
            if !self.reader.fill(&mut self.held, wanted, self.line)? {
                break self.held.len();
            }
            if let Some(end) = self.dialect.last_row_end(&self.held) {
                break end;
            }
            if self.held.len() >= LONGEST_ROW {
                refuse!(
                    "line {} is longer than {}, the limit; give each row a line",
                    self.line,
                    bytes(LONGEST_ROW as f64)
                );
            }
            wanted = 2 * self.held.len();
        };
        let rest = self.held.split_off(end);
        let piece = Piece {
            text: std::mem::replace(&mut self.held, rest),
            first_line: self.line,
            dialect: self.dialect,
        };
        self.line += line_ends(&piece.text);
        Ok((end > 0).then_some(piece))
    }
}

impl<'a> TableReader<'a> {
    pub fn new(Opened { start, reader, first_line }: Opened<'a>, contents: Contents) -> Result<Self> {
        let (dialect, skipped) = Dialect::of(&start, contents);
        let line = first_line + line_ends(&start[..skipped]);
        let mut pieces = Pieces { reader, dialect, held: start, line };
        pieces.held.drain(..skipped);
        let first = pieces.next()?.unwrap_or(Piece { text: String::new(), first_line: line, dialect });
        let sample = dialect.records(&first.text).take(SAMPLE_ROWS[0]).collect();
        Ok(Self { pieces, first, sample })
    }

    pub fn separator(&self) -> u8 {
        self.first.dialect.separator
    }

    /// The first rows that are not blank.
    pub fn sample(&self) -> Vec<Row<'_>> {
        self.sample.iter().map(|record| self.first.row(record)).collect()
    }

    /// Leaves out the first `count` rows of the sample.
    pub fn skip(&mut self, count: usize) {
        let start =
            self.sample.get(count).map_or(self.first.text.len(), |record| self.first.row(record).start());
        self.first.first_line += line_ends(&self.first.text[..start]);
        self.first.text.drain(..start);
        self.sample = self.first.dialect.records(&self.first.text).take(SAMPLE_ROWS[0]).collect();
    }

    /// Gives `take` every piece in order. Returns the checksum of the text.
    pub fn for_each(mut self, mut take: impl FnMut(&Piece) -> Result<()>) -> Result<u64> {
        take(&self.first)?;
        while let Some(piece) = self.pieces.next()? {
            take(&piece)?;
        }
        Ok(self.pieces.reader.checksum())
    }

    /// Parses pieces on at most this many `threads`, and passes the results to `take` in order. Returns the checksum of
    /// the text.
    pub fn parse_in_parallel<R>(
        self,
        threads: usize,
        parse: impl Fn(&Piece) -> Result<R> + Sync,
        take: impl FnMut(R) -> Result<()> + Send,
    ) -> Result<u64> {
        let threads = if self.first.text.len() < PIECE_BYTES / 2 { 1 } else { threads };
        let source = Mutex::new((0, Some(self.first), self.pieces));
        // The sink holds the number of the next piece to take, and the first error, after which no more are taken.
        let (sink, turn) = (Mutex::new((0, Ok(()), take)), Condvar::new());
        let work = || loop {
            let (number, piece) = {
                let (count, first, pieces) = &mut *source.lock().expect("no thread has panicked");
                *count += 1;
                (*count - 1, first.take().map(Ok).or_else(|| pieces.next().transpose()))
            };
            let Some(piece) = piece else { return };
            let parsed = piece.and_then(|piece| parse(&piece));
            let due = sink.lock().and_then(|sink| {
                turn.wait_while(sink, |(due, outcome, _)| *due != number && outcome.is_ok())
            });
            let (due, outcome, take) = &mut *due.expect("no thread has panicked");
            if outcome.is_ok() {
                *outcome = parsed.and_then(&mut *take);
            }
            *due += 1;
            turn.notify_all();
            if outcome.is_err() {
                return;
            }
        };
        std::thread::scope(|scope| {
            // If the system has no more threads to give, fewer do the work.
            (1..threads).for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, work)));
            work();
        });
        sink.into_inner().expect("no thread has panicked").1?;
        Ok(source.into_inner().expect("no thread has panicked").2.reader.checksum())
    }
}
