//! `fn` declarations.
//!
//! A call needs its function's type and size, so functions are read callees first. Sizes are added
//! up and nothing is written out, so a program that would be too large is refused in linear time.

use super::call::built_ins;
use super::cursor::Place;
use super::names::Meaning;
use super::{Body, Brackets, Parser, lacking};
use crate::data::Value;
use crate::error::{Result, fail};
use crate::lex::{Keyword, Kind};
use crate::tree::*;

/// How large a function's body is with its calls written out.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// Its expressions.
    pub(super) nodes: usize,
    /// Those on its longest path to a leaf.
    pub(super) height: usize,
}

impl Parser<'_> {
    /// Gives the next function its id, and a stand-in until it is read.
    pub(super) fn reserve_function(&mut self) -> FunctionId {
        let value = Expr { kind: ExprKind::Constant(Value::Bool(false)), span: Span::default() };
        let (name, arity, locals) = Default::default();
        self.program.functions.push(Function { name, arity, locals, result: Type::Bool, value });
        self.extents.push(None);
        FunctionId(self.extents.len() as u32 - 1)
    }

    /// Orders `functions`, which are indices into `starts`, so that each comes after those that it
    /// names. In a cycle, one must come before its callee, and reading it reports the recursion.
    pub(super) fn callees_first(
        &self,
        functions: &[usize],
        starts: &[(Keyword, Place)],
    ) -> Vec<usize> {
        let callees = |id: usize| {
            let (at, names) = (functions[id], &self.names);
            let named = self.cursor.bare_names(starts[at].1, starts.get(at + 1).map(|next| next.1));
            named.filter_map(|name| match names.get(name) {
                Some(Meaning::Function(callee)) => Some(callee.index()),
                _ => None,
            })
        };
        let (mut order, mut path) = (Vec::new(), Vec::new());
        let mut is_met = vec![false; functions.len()];
        let mut roots = 0..functions.len();
        loop {
            let next = match path.last_mut() {
                Some((_, callees)) => Iterator::next(callees),
                None => roots.next(),
            };
            match next {
                Some(id) if std::mem::replace(&mut is_met[id], true) => {}
                Some(id) => path.push((id, callees(id))),
                None => match path.pop() {
                    Some((id, _)) => order.push(functions[id]),
                    None => return order,
                },
            }
        }
    }

    /// Reads a function from after `fn`.
    pub(super) fn function(&mut self) -> Result<()> {
        let name = self.cursor.name("a name")?;
        if built_ins().any(|built_in| built_in == name.text) {
            return fail(
                name.span,
                format!("`{}` is already the name of a built-in function", name.text),
            );
        }
        // A name that is declared twice has been reported, and has lost its meaning.
        let Meaning::Function(id) = self.meaning(name)? else {
            return fail(name.span, format!("`{}` is declared twice", name.text));
        };
        self.body = Body { written_out: Some(0), ..Body::default() };
        let (arity, body) = self.scoped(|this| {
            if this.cursor.kind() == Kind::OpenParen {
                this.within(Brackets::Round, Self::parameters)?;
            }
            let arity = this.body.locals.len();
            lacking::no_block(&this.cursor)?;
            this.cursor.expect(Kind::Assign, "`=` and the function's value")?;
            lacking::no_block(&this.cursor)?;
            Ok((arity, this.scalar("a function")?))
        })?;
        let Body { locals, nodes, written_out, .. } = std::mem::take(&mut self.body);
        let nodes = nodes + written_out.unwrap_or(0);
        self.extents[id.index()] = Some(Extent { nodes, height: body.height });
        self.program.functions[id.index()] =
            Function { name: name.text.into(), arity, locals, result: body.ty, value: body.expr };
        Ok(())
    }

    fn parameters(&mut self) -> Result<()> {
        if self.cursor.kind() == Kind::CloseParen {
            return fail(
                self.cursor.span(),
                "a function without parameters is declared without `( )`",
            );
        }
        while self.body.locals.is_empty() || self.cursor.eat(Kind::Comma) {
            let name = self.cursor.name("a parameter's name")?;
            self.declare_local(name, LocalKind::Value(Type::Number), Meaning::Let)?;
            if self.cursor.kind() == Kind::Colon {
                return fail(self.cursor.span(), "a parameter is a number, and takes no type");
            }
        }
        Ok(())
    }
}
