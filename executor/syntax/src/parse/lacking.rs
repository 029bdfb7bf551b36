//! Errors for the parts of aup that this language leaves out, so that they do not read as typos.
//!
//! Each check stands where the text is already known to be wrong, and only chooses the message.

use super::cursor::{Cursor, Name};
use crate::error::{Result, fail};
use crate::lex::Kind;
use crate::tree::{Binary, Span};

const TEXT: &str = "lockstep has no text, unlike aup";
const BYTES: &str = "lockstep has no bytes, unlike aup";
const INTEGERS: &str = "lockstep has no `i64`, unlike aup: a `number` is exact up to 2^53";
const BITS: &str = "lockstep has no bit operations, unlike aup";
const PLAIN_LISTS: &str =
    "lockstep has no lists of plain numbers, unlike aup: use a record with one field";
const BLOCKS: &str = "lockstep has no functions with a block, unlike aup: write `= expression`";

/// The message for a character that starts no token.
pub(super) fn stray(found: &str) -> String {
    let unexpected = format!("unexpected character `{}`", found.escape_debug());
    match found {
        "\"" | "'" => format!("unexpected character `{found}`: {TEXT}"),
        "&" | "|" => format!("{unexpected}: {BITS}; for bools, write `{found}{found}`"),
        "^" | "~" => format!("{unexpected}: {BITS}"),
        _ => unexpected,
    }
}

fn refuse(at: Span, why: Option<&str>) -> Result<()> {
    why.map_or(Ok(()), |why| fail(at, why))
}

fn of_type(name: &str) -> Option<&'static str> {
    match name {
        "text" | "string" => Some(TEXT),
        "bytes" => Some(BYTES),
        "i64" => Some(INTEGERS),
        _ => None,
    }
}

/// Where a type is wanted, and is none of ours.
pub(super) fn no_type(cursor: &Cursor) -> Result<()> {
    refuse(cursor.span(), of_type(cursor.text(cursor.span())))
}

/// After `list of`, at a name that is not declared.
pub(super) fn no_item_type(cursor: &Cursor) -> Result<()> {
    match cursor.text(cursor.span()) {
        "number" | "u32" | "bool" => fail(cursor.span(), PLAIN_LISTS),
        _ => no_type(cursor),
    }
}

/// Where an operand or a constant is wanted, and none begins.
pub(super) fn no_operand(cursor: &Cursor) -> Result<()> {
    refuse(cursor.span(), (cursor.kind() == Kind::OpenBracket).then_some(PLAIN_LISTS))
}

/// At a binary operator: `<<` and `>>` are two tokens, which no program has in a row.
pub(super) fn no_shift(cursor: &Cursor) -> Result<()> {
    let is_shift = matches!(cursor.kind(), Kind::Operator(Binary::Less | Binary::Greater))
        && cursor.kind_ahead(1) == cursor.kind();
    refuse(cursor.span(), is_shift.then_some(BITS))
}

/// At the call of a function that is neither built in nor declared.
pub(super) fn no_function(name: Name) -> Result<()> {
    let is_on_bits = name.text.starts_with("bit_")
        || name.text.starts_with("shift_")
        || matches!(name.text, "xor" | "shl" | "shr");
    refuse(name.span, if is_on_bits { Some(BITS) } else { of_type(name.text) })
}

/// Where a function's `=` or its value is wanted.
pub(super) fn no_block(cursor: &Cursor) -> Result<()> {
    refuse(cursor.span(), (cursor.kind() == Kind::OpenBrace).then_some(BLOCKS))
}
