//! Why a text is not a program.

use crate::tree::Span;

/// The first mistake found in a program's text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The cause, as a phrase without the place.
    pub message: String,
    /// The place: whole characters of the text given, or the empty range at its end.
    pub span: Span,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[cold]
pub(crate) fn fail<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(Error { message: message.into(), span })
}
