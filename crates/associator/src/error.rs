//! The one error type.

use std::fmt::Display;

/// Why something was not done. The message names the cause and, where there is one, the fix.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The input was refused before any work began.
    #[error("{0}")]
    Input(String),
    /// Something failed along the way, such as a write to a full disk.
    #[error("{0}")]
    Failure(String),
    /// The caller stopped the run.
    #[error("interrupted; no result was written")]
    Interrupted,
}

/// A result whose error is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Removes the prefix `place` from the message of an input error.
    pub(crate) fn without(self, place: &str) -> Self {
        match self {
            Self::Input(message) => Self::Input(message.strip_prefix(place).unwrap_or(&message).into()),
            other => other,
        }
    }

    /// Puts the name of a `table` before a message that begins with one of its keys.
    pub(crate) fn in_table(self, table: impl Display) -> Self {
        match self {
            Self::Input(message) => Self::Input(format!("{table}.{message}")),
            other => other,
        }
    }

    /// Puts `place` before the message.
    pub(crate) fn at(self, place: impl Display) -> Self {
        match self {
            Self::Input(message) => Self::Input(format!("{place}: {message}")),
            Self::Failure(message) => Self::Failure(format!("{place}: {message}")),
            Self::Interrupted => self,
        }
    }
}

/// An [`Error::Input`] with a formatted message.
macro_rules! bad_input {
    ($($message:tt)*) => {
        $crate::Error::Input(format!($($message)*))
    };
}

/// Returns an [`Error::Input`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::error::bad_input!($($message)*))
    };
}

pub(crate) use {bad_input, refuse};
