//! Calls: of the built-in functions, of the folds, and of the program's own functions.

use strum::VariantArray;

use super::cursor::Name;
use super::expr::Typed;
use super::names::Meaning;
use super::{Brackets, Parser, lacking};
use crate::error::{Result, fail};
use crate::lex::Kind;
use crate::limits::MAX_WRITTEN_OUT;
use crate::tree::*;

/// The names that are built in before a `(`. They are not reserved, but no function may take one.
pub(super) fn built_ins() -> impl Iterator<Item = &'static str> {
    let named = Unary::VARIANTS.iter().filter(|op| op.is_named()).map(|op| op.symbol());
    named.chain(["min", "max", "clamp", "count", "sum"])
}

impl<'a> Parser<'a> {
    /// Reads a call from its `(`.
    pub(super) fn call(&mut self, name: Name<'a>) -> Result<Typed> {
        let (kind, below) = match (name.text, self.cursor.fold_head()) {
            ("count", _) => self.count_fold()?,
            ("sum", head) => self.value_fold(head, Fold::Sum)?,
            ("min", head @ Some(_)) => self.value_fold(head, Fold::Min)?,
            ("max", head @ Some(_)) => self.value_fold(head, Fold::Max)?,
            ("min" | "max", None) => {
                let op = if name.text == "min" { Binary::Min } else { Binary::Max };
                let ([a, b], below) = self.arguments(name)?;
                (ExprKind::Binary(op, Box::new(a), Box::new(b)), below)
            }
            ("clamp", _) => {
                let (parts, below) = self.arguments(name)?;
                (ExprKind::Clamp(Box::new(parts)), below)
            }
            (other, _) => {
                let Some(&op) = Unary::VARIANTS.iter().find(|op| op.symbol() == other) else {
                    return self.declared_call(name, self.function_named(name)?);
                };
                let ([a], below) = self.arguments(name)?;
                (ExprKind::Unary(op, Box::new(a)), below)
            }
        };
        self.node(name.span, kind, Type::Number, below)
    }

    fn function_named(&self, name: Name) -> Result<FunctionId> {
        match self.names.get(name.text) {
            Some(&Meaning::Function(id)) => Ok(id),
            Some(other) => {
                fail(name.span, format!("`{}` is {}, not a function", name.text, other.noun()))
            }
            None => {
                lacking::no_function(name)?;
                let known = built_ins().collect::<Vec<_>>().join("`, `");
                let message = format!("unknown function `{}`: built in are `{known}`", name.text);
                fail(name.span, message)
            }
        }
    }

    /// Reads what follows the name of one of the program's functions.
    pub(super) fn declared_call(&mut self, name: Name<'a>, id: FunctionId) -> Result<Typed> {
        // Callees are read first, so one that is still unread is waiting for this very body.
        let Some(extent) = self.extents[id.index()] else {
            let message = format!(
                "`{}` calls itself through this call, and recursion is not allowed",
                name.text
            );
            return fail(name.span, message);
        };
        let Function { arity, result, .. } = self.program.functions[id.index()];
        let (arguments, below) = match (arity, self.cursor.kind() == Kind::OpenParen) {
            (0, false) => (Vec::new(), 0),
            (0, true) => {
                let message = format!("`{}` has no parameters: write it without `( )`", name.text);
                return fail(name.span, message);
            }
            (_, false) => return wrong_count(name, name.span, arity, 0),
            (_, true) => self.numbers(name, arity)?,
        };
        let written_out = self.body.written_out.as_mut().unwrap_or(&mut self.written_out);
        *written_out = written_out.saturating_add(extent.nodes);
        if *written_out > MAX_WRITTEN_OUT {
            let message = format!(
                "with its calls written out, the program grows by over {MAX_WRITTEN_OUT} expressions"
            );
            return fail(name.span, message);
        }
        // Written out, each argument is a level above the body.
        let below = below.max(extent.height) + arity.saturating_sub(1);
        self.node(name.span, ExprKind::Call(id, arguments.into()), result, below)
    }

    /// [`Self::numbers`], as an array.
    pub(super) fn arguments<const N: usize>(&mut self, name: Name) -> Result<([Expr; N], usize)> {
        let (arguments, below) = self.numbers(name, N)?;
        Ok((arguments.try_into().expect("they have been counted"), below))
    }

    /// Reads so many numbers in parentheses, and gives the height of the highest.
    fn numbers(&mut self, name: Name, wanted: usize) -> Result<(Vec<Expr>, usize)> {
        let (mut arguments, mut below) = (Vec::new(), 0);
        self.within(Brackets::Round, |this| {
            while arguments.is_empty() || this.cursor.eat(Kind::Comma) {
                let argument = this.expr_of(Type::Number)?;
                below = below.max(argument.height);
                arguments.push(argument.expr);
            }
            Ok(())
        })?;
        if arguments.len() != wanted {
            return wrong_count(name, self.cursor.since(name.span), wanted, arguments.len());
        }
        Ok((arguments, below))
    }
}

fn wrong_count<T>(name: Name, at: Span, wanted: usize, found: usize) -> Result<T> {
    let plural = if wanted == 1 { "" } else { "s" };
    fail(at, format!("`{}` takes {wanted} number{plural}, not {found}", name.text))
}
