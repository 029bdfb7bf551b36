//! Chooses the error to report: the first in the text that is not the consequence of another.
//!
//! Declarations are read by kind and not in order, so the first error met may have others before
//! it. Reading therefore goes on past a bad declaration, whose names are in doubt from then on.

use foldhash::HashSet;

use crate::error::{Error, Result};

#[derive(Default)]
pub(super) struct FirstError<'a> {
    /// The error, and the offset before which another must start to take its place.
    first: Option<(u32, Error)>,
    /// The names that a bad declaration may have been meant to declare.
    in_doubt: HashSet<&'a str>,
}

impl<'a> FirstError<'a> {
    /// Notes a bad token. It upsets the reading of its whole line, which starts at `line`.
    pub(super) fn note_token(&mut self, line: u32, error: Error) {
        self.first.get_or_insert((line, error));
    }

    /// Notes an error whose place holds the text `culprit`.
    pub(super) fn note(&mut self, error: Error, culprit: &str) {
        if !self.in_doubt.contains(culprit) && !self.precedes(error.span.start) {
            self.first = Some((error.span.start, error));
        }
    }

    pub(super) fn doubt(&mut self, names: impl Iterator<Item = &'a str>) {
        self.in_doubt.extend(names);
    }

    /// Whether no error from `offset` on would be reported.
    pub(super) fn precedes(&self, offset: u32) -> bool {
        self.first.as_ref().is_some_and(|&(first, _)| first <= offset)
    }

    pub(super) fn into_result(self) -> Result<()> {
        self.first.map_or(Ok(()), |(_, error)| Err(error))
    }
}
