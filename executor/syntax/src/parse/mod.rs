//! Tokens to checked tree, in one descent that resolves names and checks types as it goes.
//!
//! Declarations come in any order, so they are read by kind: all names, then records, then states
//! and inputs, then functions, then the other bodies. Each token is read a fixed number of times and
//! each name is one hash look-up, so the time is linear in the text. An error ends its declaration.

mod call;
mod cursor;
mod decl;
mod expr;
mod first_error;
mod function;
mod lacking;
mod list;
mod names;
mod stmt;

use foldhash::HashMap;

use crate::error::{Error, Result, fail};
use crate::lex::Kind;
use crate::limits::{MAX_DEPTH, MAX_NESTING, deep};
use crate::tree::*;
use cursor::Cursor;
use first_error::FirstError;
use function::Extent;
use names::Meaning;

/// Parses and checks a program. Spans are byte offsets into `text`.
///
/// # Errors
/// If the text breaks the grammar, a rule of names or types, or one of this crate's limits. Of
/// several errors, it is the first in the text that no other may have caused.
pub fn parse(text: &str) -> std::result::Result<Program, Error> {
    // A comment would run on past such a line end, and silently take the whole file with it.
    let is_lone = |&(at, _): &(usize, &str)| {
        !matches!(text.as_bytes().get(at + 1), None | Some(b'\r' | b'\n'))
    };
    if let Some((at, _)) = text.match_indices('\r').find(is_lone) {
        let span = Span { start: at as u32, end: at as u32 + 1 };
        return fail(
            span,
            "a carriage return without a line feed: save the file with LF or CRLF line ends",
        );
    }
    let mut error = FirstError::default();
    let mut parser = Parser {
        cursor: Cursor::new(text, &mut error)?,
        error,
        program: Program::default(),
        names: HashMap::default(),
        fields: HashMap::default(),
        params: HashMap::default(),
        clashes: HashMap::default(),
        given_at: Vec::new(),
        extents: Vec::new(),
        written_out: 0,
        body: Body::default(),
    };
    parser.declarations();
    parser.error.into_result()?;
    Ok(parser.program)
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    error: FirstError<'a>,
    program: Program,
    /// Every name in scope. Nothing shadows, so one table serves.
    names: HashMap<&'a str, Meaning>,
    fields: HashMap<(RecordId, &'a str), FieldId>,
    params: HashMap<(InputId, &'a str), ParamId>,
    /// The fields of the first record that the second has too, with another type.
    clashes: HashMap<(RecordId, RecordId), Vec<FieldId>>,
    /// By field index, the record literal that last gave the field; spares clearing a set for each.
    given_at: Vec<Span>,
    /// By function, how large it is with its calls written out; `None` until it has been read.
    extents: Vec<Option<Extent>>,
    /// The expressions that calls have added to the handlers and views so far.
    written_out: usize,
    body: Body<'a>,
}

/// What is known inside the handler, view or function being read.
#[derive(Default)]
struct Body<'a> {
    /// The handler's input; none in another body.
    input: Option<InputId>,
    locals: Vec<Local>,
    /// The locals in scope, innermost last.
    visible: Vec<&'a str>,
    /// The loops around this place, each with the list that it walks.
    loops: Vec<Option<ListRef>>,
    /// The constructs open here, against [`MAX_NESTING`].
    nesting: usize,
    /// The statements around this place, against [`MAX_DEPTH`].
    depth: usize,
    /// Its own expressions so far.
    nodes: usize,
    /// In a function, the expressions that its calls add.
    written_out: Option<usize>,
}

impl Parser<'_> {
    /// Reads a construct that may hold itself. All the parser's recursion passes through here.
    fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.body.nesting == MAX_NESTING {
            let message = format!("this is nested more than {MAX_NESTING} levels deep");
            return fail(self.cursor.span(), message);
        }
        self.body.nesting += 1;
        let result = deep(|| inside(self));
        self.body.nesting -= 1;
        result
    }

    /// Reads a pair of brackets inside which line ends are white space.
    fn within<T>(
        &mut self,
        brackets: Brackets,
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let [(open, opener), (close, closer)] = match brackets {
            Brackets::Round => [(Kind::OpenParen, "`(`"), (Kind::CloseParen, "`)`")],
            Brackets::Square => [(Kind::OpenBracket, "`[`"), (Kind::CloseBracket, "`]`")],
            Brackets::Curly => [(Kind::OpenBrace, "`{`"), (Kind::CloseBrace, "`}`")],
        };
        let outside = std::mem::replace(&mut self.cursor.joined, true);
        self.cursor.expect(open, opener)?;
        let result = self.nested(inside)?;
        self.cursor.joined = outside;
        self.cursor.expect(close, closer)?;
        Ok(result)
    }

    /// Reads `{ field, field }` for a record, a message or a record literal.
    fn field_list(&mut self, mut field: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.cursor.expect(Kind::OpenBrace, "`{`")?;
        self.cursor.skip_line_end();
        while !self.cursor.eat(Kind::CloseBrace) {
            field(self)?;
            self.cursor.skip_line_end();
            let parted = self.cursor.at_line_start()
                | (self.cursor.eat(Kind::Comma) || self.cursor.eat(Kind::Semicolon));
            if !parted && !matches!(self.cursor.kind(), Kind::CloseBrace | Kind::DotDot) {
                return self.cursor.expected("`,` or `}`");
            }
            self.cursor.skip_line_end();
        }
        Ok(())
    }

    /// Checks that `height` more levels fit below the statements open here.
    fn check_depth(&self, height: usize, at: Span) -> Result<()> {
        if self.body.depth + height <= MAX_DEPTH {
            return Ok(());
        }
        fail(at, format!("this chain is too long: it passes the limit of {MAX_DEPTH} levels"))
    }
}

#[derive(Clone, Copy)]
enum Brackets {
    Round,
    Square,
    Curly,
}
