//! The files of the 1987 `pa` program. Its pattern files are read by `pat`.

mod net;
pub(super) mod weights;

pub(crate) use net::Net;

use crate::error::bad_input;
use crate::{Error, Result};

/// The variables of pa that concern only its display.
pub(crate) const DISPLAY: [&str; 4] = ["dlevel", "slevel", "single", "stepsize"];

/// A blank-separated word, and its line.
#[derive(Clone, Copy)]
pub(crate) struct Word<'a> {
    pub text: &'a str,
    pub line: usize,
}

impl Word<'_> {
    pub fn fault(self, message: impl std::fmt::Display) -> Error {
        bad_input!("line {}: {message}", self.line)
    }

    pub fn shown(self) -> String {
        crate::wording::excerpt(self.text)
    }

    pub fn number(self) -> Result<f64> {
        let number = super::rows::value(self.text)
            .filter(|_| self.text.contains(|digit: char| digit.is_ascii_digit()));
        number.ok_or_else(|| self.fault(format_args!("`{}` is not a finite number", self.shown())))
    }
}

/// An iterator over the words of a file. Every pa file is a stream of blank-separated words.
pub(crate) struct Words<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> Words<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1 }
    }

    pub fn peek(&self) -> Option<Word<'a>> {
        Self { ..*self }.next()
    }

    /// Returns the next word, or an error saying that `what` is missing.
    pub fn wanted(&mut self, what: &str) -> Result<Word<'a>> {
        self.next().ok_or_else(|| bad_input!("line {}: the file ends where {what} should be", self.line))
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = Word<'a>;

    fn next(&mut self) -> Option<Word<'a>> {
        let rest = Some(self.rest.trim_start()).filter(|rest| !rest.is_empty())?;
        self.line += super::text::line_ends(&self.rest[..self.rest.len() - rest.len()]);
        let text;
        (text, self.rest) = rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len()));
        Some(Word { text, line: self.line })
    }
}
