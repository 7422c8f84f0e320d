//! Reads any text file in pieces, unpacking gzip, decoding the text and enforcing size limits.

use std::fs::File;
use std::hash::Hasher;
use std::io::{BufRead, BufReader};
use std::path::Path;

use encoding_rs::{Decoder, DecoderResult, UTF_8};
use memchr::memchr_iter;
use twox_hash::XxHash3_64;

use super::foreign;
use crate::error::{bad_input, refuse};
use crate::limits::UNPACKING;
use crate::wording::bytes;
use crate::{Error, Result};

const BUFFER_BYTES: usize = 1 << 17;

pub(super) fn unreadable(error: impl std::fmt::Display) -> Error {
    bad_input!("cannot be read: {error}")
}

/// Returns the size of a regular file of at most `limit` bytes. The caller adds the path to any error.
pub(super) fn file_size(path: &Path, limit: u64) -> Result<u64> {
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        refuse!("is not a regular file");
    }
    if metadata.len() > limit {
        refuse!("is {}, and the limit is {}", bytes(metadata.len() as f64), bytes(limit as f64));
    }
    Ok(metadata.len())
}

/// Refuses a file of `size` bytes whose `unpacked` size is out of proportion, or is above `limit`.
pub(super) fn check_unpacked(unpacked: u64, size: u64, limit: u64) -> Result<()> {
    let (allowance, ratio) = UNPACKING;
    if unpacked > allowance.max(ratio.saturating_mul(size)) {
        refuse!(
            "unpacks to over {ratio} times its size, the limit; count repeated rows in a `frequency` column, or give it as plain text"
        );
    }
    if unpacked > limit {
        refuse!("unpacks to more than {}, the limit", bytes(limit as f64));
    }
    Ok(())
}

/// Counts the line ends, which may be `\n`, `\r\n` or `\r`.
pub(super) fn line_ends(text: &str) -> usize {
    let text = text.as_bytes();
    let single_returns = memchr_iter(b'\r', text).filter(|&place| text.get(place + 1) != Some(&b'\n'));
    memchr_iter(b'\n', text).count() + single_returns.count()
}

/// Reads UTF-8, or UTF-16 with a byte-order mark.
pub(crate) struct TextReader<'a> {
    bytes: Box<dyn BufRead + Send + 'a>,
    /// `None` once the text has ended.
    decoder: Option<Decoder>,
    decoded: String,
    checksum: XxHash3_64,
    /// In bytes: the text decoded so far, the size of the file, and the most text allowed.
    total: u64,
    size: u64,
    limit: u64,
}

impl<'a> TextReader<'a> {
    /// Opens a file of at most `limit` bytes. The caller adds the path to any error.
    pub fn open(path: &Path, limit: u64) -> Result<Self> {
        let size = file_size(path, limit)?;
        Self::new(BufReader::with_capacity(BUFFER_BYTES, File::open(path).map_err(unreadable)?), size, limit)
    }

    /// `file` has `size` bytes, and may be gzipped.
    pub fn new(mut file: impl BufRead + Send + 'a, size: u64, limit: u64) -> Result<Self> {
        let is_gzipped = file.fill_buf().map_err(unreadable)?.starts_with(&[0x1f, 0x8b]);
        let mut bytes: Box<dyn BufRead + Send> = if is_gzipped {
            Box::new(BufReader::with_capacity(BUFFER_BYTES, flate2::bufread::MultiGzDecoder::new(file)))
        } else {
            Box::new(file)
        };
        foreign::check_bytes(
            bytes.fill_buf().map_err(|error| bad_input!("is truncated or damaged: {error}"))?,
        )?;
        Ok(Self {
            bytes,
            decoder: Some(UTF_8.new_decoder()),
            decoded: "\0".repeat(if is_gzipped {
                BUFFER_BYTES
            } else {
                BUFFER_BYTES.min(size as usize + 16)
            }),
            checksum: XxHash3_64::new(),
            total: 0,
            size,
            limit,
        })
    }

    /// Appends to `text`, which begins at `first_line`, until it has `wanted` bytes. Returns whether more may follow.
    pub fn fill(&mut self, text: &mut String, wanted: usize, first_line: usize) -> Result<bool> {
        let line = |text: &str| first_line + line_ends(text);
        while let Some(decoder) = self.decoder.as_mut().filter(|_| text.len() < wanted) {
            let damaged = |error| bad_input!("is truncated or damaged after line {}: {error}", line(text));
            let bytes = self.bytes.fill_buf().map_err(damaged)?;
            let is_last = bytes.is_empty();
            let (outcome, read, written) =
                decoder.decode_to_str_without_replacement(bytes, &mut self.decoded, is_last);
            self.bytes.consume(read);
            self.checksum.write(&self.decoded.as_bytes()[..written]);
            text.push_str(&self.decoded[..written]);
            if let DecoderResult::Malformed(..) = outcome {
                let encoding = decoder.encoding().name().trim_end_matches(['L', 'B', 'E']);
                refuse!("line {} is not {encoding} text; save the file as UTF-8", line(text));
            }
            self.total += written as u64;
            check_unpacked(self.total, self.size, self.limit)?;
            if is_last {
                self.decoder = None;
                // DOS ends a text file with Ctrl-Z.
                if let Some(before) = text.trim_end().strip_suffix('\u{1a}') {
                    text.truncate(before.trim_end_matches('\u{1a}').len());
                }
            }
        }
        Ok(self.decoder.is_some())
    }

    /// Appends the rest of the file to `text`, which holds what was read so far, and returns it.
    pub fn read_all(mut self, mut text: String) -> Result<String> {
        text.reserve(self.size.saturating_sub(self.total) as usize);
        self.fill(&mut text, usize::MAX, 1)?;
        text.truncate(text.trim_end().len());
        Ok(text)
    }

    /// The checksum of the text read so far.
    pub fn checksum(&self) -> u64 {
        self.checksum.finish()
    }
}

/// Parses the text of a file of at most `limit` bytes. The caller adds the path to any error.
pub(crate) fn read_text<T>(path: &Path, limit: u64, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    parse(&TextReader::open(path, limit)?.read_all(String::new())?)
}
