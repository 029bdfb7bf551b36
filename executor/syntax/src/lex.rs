//! Text to tokens.
//!
//! The lexer never fails: what is no token comes out as [`Kind::Stray`] or [`Kind::BadNumber`].
//! Comments vanish, and a run of line ends is one token.

use crate::tree::{Binary, Span};

/// What a token is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Name,
    Number,
    Keyword(Keyword),
    /// A binary operator; `-` is also the unary one.
    Operator(Binary),
    Bang,
    Assign,
    Dot,
    DotDot,
    Comma,
    Colon,
    Semicolon,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    LineEnd,
    /// A character that starts no token.
    Stray,
    /// Digits that run into letters.
    BadNumber,
    /// The end of the text, which the parser adds.
    End,
}

/// The reserved words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keyword {
    Record,
    State,
    Input,
    View,
    On,
    Let,
    If,
    Else,
    For,
    In,
    Where,
    While,
    Break,
    Require,
    True,
    False,
    /// Not reserved: the lexer gives a name, which the parser takes for this where a declaration begins.
    Fn,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    pub(crate) span: Span,
}

/// Counts the names, numbers and punctuation marks in a text; comments and line ends are not counted.
pub fn tokens(text: &str) -> usize {
    Lexer::new(text).filter(|token| token.kind != Kind::LineEnd).count()
}

/// The tokens of a text, in order.
pub(crate) struct Lexer<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Lexer<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        let after_mark = text.strip_prefix('\u{feff}').unwrap_or(text);
        Self { text, at: text.len() - after_mark.len() }
    }

    /// The byte `ahead` places on, or 0 past the end.
    fn byte(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.at + ahead).copied().unwrap_or(0)
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        while wanted(self.byte(0)) {
            self.at += 1;
        }
    }

    /// Skips blanks, comments and line ends, and gives the place of the first line end.
    fn skip_space(&mut self) -> Option<usize> {
        let mut line_end = None;
        loop {
            match self.byte(0) {
                b' ' | b'\t' => self.at += 1,
                b'\r' if self.byte(1) != b'\n' => self.at += 1,
                b'\r' | b'\n' => {
                    line_end.get_or_insert(self.at);
                    self.at += 1;
                }
                b'#' => {
                    let rest = &self.text[self.at..];
                    self.at += rest.find('\n').unwrap_or(rest.len());
                }
                _ => return line_end,
            }
        }
    }

    fn word(&mut self) -> Kind {
        let start = self.at;
        self.skip_while(is_word_byte);
        Kind::Keyword(match &self.text.as_bytes()[start..self.at] {
            b"record" => Keyword::Record,
            b"state" => Keyword::State,
            b"input" => Keyword::Input,
            b"view" => Keyword::View,
            b"on" => Keyword::On,
            b"let" => Keyword::Let,
            b"if" => Keyword::If,
            b"else" => Keyword::Else,
            b"for" => Keyword::For,
            b"in" => Keyword::In,
            b"where" => Keyword::Where,
            b"while" => Keyword::While,
            b"break" => Keyword::Break,
            b"require" => Keyword::Require,
            b"true" => Keyword::True,
            b"false" => Keyword::False,
            _ => return Kind::Name,
        })
    }

    fn number(&mut self) -> Kind {
        self.digits_after(0);
        if self.byte(0) == b'.' {
            self.digits_after(1);
        }
        if matches!(self.byte(0), b'e' | b'E') {
            self.digits_after(if matches!(self.byte(1), b'+' | b'-') { 2 } else { 1 });
        }
        if !is_word_byte(self.byte(0)) {
            return Kind::Number;
        }
        self.skip_while(is_word_byte);
        Kind::BadNumber
    }

    /// Takes `prefix` bytes and the digits after them, if there are any such digits.
    fn digits_after(&mut self, prefix: usize) {
        if self.byte(prefix).is_ascii_digit() {
            self.at += prefix;
            self.skip_while(|byte| byte.is_ascii_digit());
        }
    }

    fn punctuation(&mut self) -> Kind {
        let (kind, length) = match (self.byte(0), self.byte(1)) {
            (b'=', b'=') => (Kind::Operator(Binary::Equal), 2),
            (b'!', b'=') => (Kind::Operator(Binary::NotEqual), 2),
            (b'<', b'=') => (Kind::Operator(Binary::LessEqual), 2),
            (b'>', b'=') => (Kind::Operator(Binary::GreaterEqual), 2),
            (b'&', b'&') => (Kind::Operator(Binary::And), 2),
            (b'|', b'|') => (Kind::Operator(Binary::Or), 2),
            (b'.', b'.') => (Kind::DotDot, 2),
            (b'<', _) => (Kind::Operator(Binary::Less), 1),
            (b'>', _) => (Kind::Operator(Binary::Greater), 1),
            (b'+', _) => (Kind::Operator(Binary::Add), 1),
            (b'-', _) => (Kind::Operator(Binary::Subtract), 1),
            (b'*', _) => (Kind::Operator(Binary::Multiply), 1),
            (b'/', _) => (Kind::Operator(Binary::Divide), 1),
            (b'%', _) => (Kind::Operator(Binary::Remainder), 1),
            (b'!', _) => (Kind::Bang, 1),
            (b'=', _) => (Kind::Assign, 1),
            (b'.', _) => (Kind::Dot, 1),
            (b',', _) => (Kind::Comma, 1),
            (b':', _) => (Kind::Colon, 1),
            (b';', _) => (Kind::Semicolon, 1),
            (b'(', _) => (Kind::OpenParen, 1),
            (b')', _) => (Kind::CloseParen, 1),
            (b'[', _) => (Kind::OpenBracket, 1),
            (b']', _) => (Kind::CloseBracket, 1),
            (b'{', _) => (Kind::OpenBrace, 1),
            (b'}', _) => (Kind::CloseBrace, 1),
            _ => (Kind::Stray, self.text[self.at..].chars().next().map_or(1, char::len_utf8)),
        };
        self.at += length;
        kind
    }
}

impl Iterator for Lexer<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        let token = |kind, start: usize, end: usize| {
            Some(Token { kind, span: Span { start: start as u32, end: end as u32 } })
        };
        if let Some(at) = self.skip_space() {
            return token(Kind::LineEnd, at, at + 1);
        }
        let start = self.at;
        let kind = match self.text.as_bytes().get(start)? {
            b'0'..=b'9' => self.number(),
            &byte if is_word_byte(byte) => self.word(),
            _ => self.punctuation(),
        };
        token(kind, start, self.at)
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
