//! Why a command stops early, and how a place in a source is shown.

use std::fmt::{self, Display};
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use lockstep_syntax::Span;

/// A reason to stop that is not a finding.
#[derive(Debug)]
pub enum Error {
    /// Bad usage or input, ready to print.
    Usage(String),
    /// Ctrl-C, or a signal to terminate.
    Interrupted,
    /// Whoever was reading the output has gone.
    ClosedPipe,
}

/// The result of anything that can stop a command.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Bad usage or input with no place in a source.
    pub fn usage(cause: impl Display) -> Self {
        let title = Level::ERROR.primary_title(cause.to_string());
        Self::Usage(Renderer::styled().render(&[Group::with_title(title)]))
    }

    /// A file or folder that cannot be used for `action`.
    pub fn file(action: &str, path: &Path, cause: impl Display) -> Self {
        Self::usage(format!("cannot {action} {}: {cause}", path.display()))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Usage(message) => message,
            Self::Interrupted => "interrupted",
            Self::ClosedPipe => "the output was closed",
        })
    }
}

impl std::error::Error for Error {}

/// A text, and the name under which messages show it.
#[derive(Clone, Debug)]
pub struct Source {
    /// A path or a case id.
    pub name: String,
    /// All of it.
    pub text: String,
}

impl Source {
    /// The line of a place, from 1.
    pub fn line(&self, at: Span) -> usize {
        let before = &self.text.as_bytes()[..self.text.len().min(at.start as usize)];
        before.iter().filter(|&&byte| byte == b'\n').count() + 1
    }

    /// Bad input at a place.
    pub fn error(&self, at: Span, cause: impl Display) -> Error {
        Error::Usage(self.point(Level::ERROR, &cause.to_string(), at))
    }

    /// A title, and under it the first line of `at` with the place marked.
    pub fn point(&self, level: Level, title: &str, at: Span) -> String {
        let text = self.text.as_str();
        let start = (0..=text.len().min(at.start as usize)).rfind(|&at| text.is_char_boundary(at));
        let start = start.unwrap_or(0);
        let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_end = text[start..].find(['\r', '\n']).map_or(text.len(), |at| start + at);
        let marked = start - line_start..(at.end as usize).clamp(start, line_end) - line_start;
        let snippet = Snippet::source(&text[line_start..line_end])
            .path(&self.name)
            .line_start(self.line(at))
            .annotation(AnnotationKind::Primary.span(marked));
        Renderer::styled().render(&[level.primary_title(title).element(snippet)])
    }
}
