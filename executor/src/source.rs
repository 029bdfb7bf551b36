//! Errors in a program's text, with their places.

use std::fmt;

use lockstep_syntax::{Error, Span};

/// Why a text is not a program. It prints as `LINE:COLUMN: MESSAGE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadSource {
    /// The cause, as a phrase without the place.
    pub message: String,
    /// The line, from 1.
    pub line: usize,
    /// The character in the line, from 1.
    pub column: usize,
    /// The bytes that are wrong.
    pub span: Span,
}

impl BadSource {
    pub(crate) fn new(text: &str, Error { message, span }: Error) -> Self {
        let (line, column) = span.line_and_column(text);
        Self { message, line, column, span }
    }
}

impl fmt::Display for BadSource {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}: {}", self.line, self.column, self.message)
    }
}

impl std::error::Error for BadSource {}
