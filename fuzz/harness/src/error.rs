//! Why a command stops early, and how a place in a source is shown.

use std::fmt::{self, Display};
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use lockstep_syntax::Span;
use serde::{Deserialize, Serialize};

/// A reason to stop that is not a finding.
#[derive(Debug, Serialize, Deserialize)]
pub enum Error {
    /// Bad usage or input, ready to print.
    Usage(String),
    /// Why the reference gave no results for a case, which says nothing of the engine under test.
    Unjudged(String),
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

    /// Its text without colour.
    pub fn plain(&self) -> String {
        anstream::adapter::strip_str(&self.to_string()).to_string()
    }

    /// Names the case, if that is what the error is about.
    pub fn in_case(self, name: &str) -> Self {
        match self {
            Self::Unjudged(cause) => Self::usage(format!("cannot judge {name}: {cause}")),
            other => other,
        }
    }

    /// A file or folder that cannot be used for `action`.
    pub fn file(action: &str, path: &Path, cause: impl Display) -> Self {
        Self::usage(format!("cannot {action} {}: {cause}", path.display()))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Usage(message) | Self::Unjudged(message) => message,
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
        Error::Usage(self.lines().point(Level::ERROR, &cause.to_string(), at))
    }

    /// Finds where its lines start, which takes one pass over it.
    pub fn lines(&self) -> Lines<'_> {
        let starts = self.text.match_indices('\n').map(|(at, _)| at + 1);
        let starts: Vec<_> = std::iter::once(0).chain(starts).collect();
        let is_trailing = |&(_, byte): &(usize, u8)| byte & 0xc0 == 0x80;
        let trailing = self.text.bytes().enumerate().filter(is_trailing).map(|(at, _)| at as u32);
        Lines { source: self, starts, trailing: trailing.collect() }
    }
}

/// A source in which any number of places can be shown, each in a time that its length hardly affects.
pub struct Lines<'a> {
    source: &'a Source,
    starts: Vec<usize>,
    /// The bytes that are not the first of their character, and so take no column.
    trailing: Vec<u32>,
}

impl Lines<'_> {
    /// The most bytes of a line that are shown before a place, and from it on.
    const REACH: usize = 400;

    /// A title, and under it the first line of `at` with the place marked.
    pub fn point(&self, level: Level, title: &str, at: Span) -> String {
        let text = self.source.text.as_str();
        let boundary = |at: usize| {
            (0..=at.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0)
        };
        let start = boundary(at.start as usize);
        let line = self.starts.partition_point(|&line_start| line_start <= start);
        let line_start = self.starts[line - 1];
        let from = boundary(start.saturating_sub(Self::REACH)).max(line_start);
        let reach = boundary(start + Self::REACH);
        let to = text[start..reach].find(['\r', '\n']).map_or(reach, |at| start + at);
        let marked = start - from..(at.end as usize).clamp(start, to) - from;
        let snippet = Snippet::source(&text[from..to])
            .line_start(line)
            .annotation(AnnotationKind::Primary.span(marked));
        let title = level.primary_title(title);
        let group = if from == line_start {
            title.element(snippet.path(&self.source.name))
        } else {
            // The snippet would count its columns from where it is cut.
            let characters =
                |at: usize| at - self.trailing.partition_point(|&byte| (byte as usize) < at);
            let column = characters(start) - characters(line_start) + 1;
            title
                .element(snippet)
                .element(Origin::path(&self.source.name).line(line).char_column(column))
        };
        Renderer::styled().render(&[group])
    }
}
