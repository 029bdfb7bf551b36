//! A place in the token list, and the rules for line ends.
//!
//! Where line ends are white space the cursor is *joined*: it steps over them, so the grammar
//! never sees one there. The list always ends with [`Kind::End`], which is never passed.

use foldhash::HashMap;

use super::first_error::FirstError;
use super::lacking;
use crate::error::{Error, Result, fail};
use crate::lex::{Keyword, Kind, Lexer, Token};
use crate::limits::{MAX_BYTES, MAX_TOKENS};
use crate::tree::Span;

/// A name as it stands in the text.
#[derive(Clone, Copy)]
pub(super) struct Name<'a> {
    pub(super) text: &'a str,
    pub(super) span: Span,
}

/// An index into the token list.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place(usize);

pub(super) struct Cursor<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    /// For each `(` that directly holds a `for`, the place of that `for`.
    fold_heads: HashMap<Place, Place>,
    at: usize,
    /// The last token taken.
    pub(super) previous: Token,
    pub(super) joined: bool,
}

impl<'a> Cursor<'a> {
    /// Splits the text into tokens and stands at the first. A bad token is noted in `first`.
    pub(super) fn new(text: &'a str, first: &mut FirstError) -> Result<Self> {
        if text.len() > MAX_BYTES {
            let limit = MAX_BYTES >> 20;
            return fail(Span::default(), format!("the file is larger than {limit} MiB"));
        }
        let mut tokens = Vec::with_capacity((text.len() / 2).min(1 << 12));
        let mut fold_heads = HashMap::default();
        let (mut open, mut line) = (Vec::new(), 0);
        for token in Lexer::new(text) {
            let here = Place(tokens.len());
            match token.kind {
                _ if tokens.len() == MAX_TOKENS => {
                    return fail(token.span, format!("the program has over {MAX_TOKENS} tokens"));
                }
                Kind::Stray => {
                    let message = lacking::stray(&text[token.span.range()]);
                    first.note_token(line, Error { message, span: token.span });
                }
                Kind::BadNumber => {
                    let message = "malformed number: write it like 12, 0.5 or 1e-3".to_owned();
                    first.note_token(line, Error { message, span: token.span });
                }
                Kind::Name => mark_function(text, &mut tokens),
                Kind::LineEnd => line = token.span.end,
                Kind::OpenParen => open.push(here),
                Kind::CloseParen => drop(open.pop()),
                Kind::Keyword(Keyword::For) => {
                    if let Some(&paren) = open.last() {
                        fold_heads.entry(paren).or_insert(here);
                    }
                }
                _ => {}
            }
            tokens.push(token);
        }
        let end = tokens.last().map_or(text.len() as u32, |token| token.span.end);
        let end = Token { kind: Kind::End, span: Span { start: end, end } };
        tokens.push(end);
        Ok(Self { text, tokens, fold_heads, at: 0, previous: end, joined: false })
    }

    /// Where declarations start: a declaring word that opens a line or follows `;`, then a name.
    ///
    /// No body holds such a pair of words, so bodies can be passed over unread.
    pub(super) fn declarations(&self) -> impl Iterator<Item = (Keyword, Place)> {
        use Keyword::*;
        self.tokens.iter().enumerate().filter_map(|(at, token)| match token.kind {
            Kind::Keyword(word @ (Record | State | Input | Fn | View | On))
                if (at == 0 || ends_statement(self.tokens[at - 1].kind))
                    && self.tokens[at + 1].kind == Kind::Name =>
            {
                Some((word, Place(at)))
            }
            _ => None,
        })
    }

    /// The names from `start` up to `end`, or to the end of the text.
    pub(super) fn names(&self, start: Place, end: Option<Place>) -> impl Iterator<Item = &'a str> {
        let tokens = self.between(start, end).iter();
        tokens.filter(|token| token.kind == Kind::Name).map(|token| self.text(token.span))
    }

    /// Those of [`Self::names`] that follow no `.`, and so are not a field's.
    pub(super) fn bare_names(
        &self,
        start: Place,
        end: Option<Place>,
    ) -> impl Iterator<Item = &'a str> {
        let tokens = self.between(start, end).iter().filter(|token| token.kind != Kind::LineEnd);
        let pairs = tokens.clone().zip(tokens.skip(1));
        pairs
            .filter(|(before, token)| before.kind != Kind::Dot && token.kind == Kind::Name)
            .map(|(_, token)| self.text(token.span))
    }

    fn between(&self, start: Place, end: Option<Place>) -> &[Token] {
        &self.tokens[start.0..end.map_or(self.tokens.len(), |end| end.0)]
    }

    pub(super) fn place(&self) -> Place {
        Place(self.at)
    }

    pub(super) fn seek(&mut self, place: Place) {
        self.at = place.0;
    }

    /// At a `(`: where its `for` is, if it opens a fold.
    pub(super) fn fold_head(&self) -> Option<Place> {
        self.fold_heads.get(&self.place()).copied()
    }

    pub(super) fn kind(&self) -> Kind {
        self.tokens[self.at].kind
    }

    pub(super) fn span(&self) -> Span {
        self.tokens[self.at].span
    }

    /// The kind of the token `ahead` places on, line ends included.
    pub(super) fn kind_ahead(&self, ahead: usize) -> Kind {
        self.tokens.get(self.at + ahead).map_or(Kind::End, |token| token.kind)
    }

    pub(super) fn text(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    /// From the start of `first` to the end of the last token taken.
    pub(super) fn since(&self, first: Span) -> Span {
        Span { start: first.start, end: self.previous.span.end }
    }

    /// Whether a line end has just been stepped over.
    pub(super) fn at_line_start(&self) -> bool {
        self.tokens[..self.at].last().is_some_and(|token| token.kind == Kind::LineEnd)
    }

    /// Takes one token.
    pub(super) fn advance(&mut self) -> Span {
        self.previous = self.tokens[self.at];
        self.at += usize::from(self.previous.kind != Kind::End);
        let continues = match self.previous.kind {
            Kind::Assign | Kind::DotDot => true,
            _ => self.joined,
        };
        if continues {
            self.skip_line_end();
        }
        self.previous.span
    }

    pub(super) fn skip_line_end(&mut self) {
        self.at += usize::from(self.kind() == Kind::LineEnd);
    }

    /// Skips line ends and `;`, and says whether there were any.
    pub(super) fn skip_statement_ends(&mut self) -> bool {
        let start = self.at;
        while ends_statement(self.kind()) {
            self.at += 1;
        }
        self.at > start
    }

    /// Takes a token if it is of this kind.
    pub(super) fn eat(&mut self, kind: Kind) -> bool {
        let found = self.kind() == kind;
        if found {
            self.advance();
        }
        found
    }

    /// Takes an `else`, on this line or the next.
    pub(super) fn eat_else(&mut self) -> bool {
        if self.kind_ahead(1) == Kind::Keyword(Keyword::Else) {
            self.skip_line_end();
        }
        self.eat(Kind::Keyword(Keyword::Else))
    }

    /// Takes a word that has a meaning only here, such as `by`.
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.text(self.span()) == word && self.eat(Kind::Name)
    }

    pub(super) fn expect(&mut self, kind: Kind, wanted: &str) -> Result<Span> {
        if self.kind() == kind { Ok(self.advance()) } else { self.expected(wanted) }
    }

    pub(super) fn name(&mut self, wanted: &str) -> Result<Name<'a>> {
        let span = self.expect(Kind::Name, wanted)?;
        Ok(Name { text: self.text(span), span })
    }

    pub(super) fn number(&mut self) -> Result<f64> {
        let span = self.expect(Kind::Number, "a number")?;
        match self.text(span).parse::<f64>() {
            Ok(number) if number.is_finite() => Ok(number),
            _ => fail(span, "this number is too large: the largest is about 1.8e308"),
        }
    }

    /// The error for a token that does not belong here.
    #[cold]
    pub(super) fn expected<T>(&self, wanted: &str) -> Result<T> {
        let text = self.text(self.span());
        let found = match self.kind() {
            Kind::End => "the end of the file".into(),
            Kind::LineEnd => "the end of the line".into(),
            Kind::Keyword(Keyword::Fn) => "the start of a function".into(),
            Kind::Keyword(_) => format!("the reserved word `{text}`"),
            _ => format!("`{text}`"),
        };
        fail(self.span(), format!("expected {wanted}, found {found}"))
    }
}

/// Before a name: makes a keyword of a `fn` that opens a line or follows `;`. Nowhere else in the
/// grammar do two names stand there, so `fn` stays free as a name.
fn mark_function(text: &str, tokens: &mut [Token]) {
    if let [before @ .., last] = tokens
        && &text[last.span.range()] == "fn"
        && before.last().is_none_or(|token| ends_statement(token.kind))
    {
        last.kind = Kind::Keyword(Keyword::Fn);
    }
}

fn ends_statement(kind: Kind) -> bool {
    matches!(kind, Kind::LineEnd | Kind::Semicolon)
}
