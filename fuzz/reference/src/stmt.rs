//! Statements and loops.

use std::ops::Bound;

use lockstep_syntax::*;

use crate::frame::{At, Eval, Frame, Item, Slot};
use crate::list::{Place, Row};
use crate::number;

/// How a statement that did not fault ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    Break,
}

impl Frame<'_> {
    pub(crate) fn block(&mut self, block: &[Stmt]) -> Eval<Flow> {
        for stmt in block {
            if deep(|| self.stmt(stmt))? == Flow::Break {
                return Ok(Flow::Break);
            }
        }
        Ok(Flow::Next)
    }

    fn stmt(&mut self, stmt: &Stmt) -> Eval<Flow> {
        let span = stmt.span;
        match &stmt.kind {
            StmtKind::Let(local, value) => self.locals[local.index()] = self.any(value)?,
            StmtKind::LetList(local) => {
                let kind = StateKind::List(self.scope.list_type(ListRef::Local(*local)));
                self.locals[local.index()] = Slot::first(self.scope.program, kind);
            }
            StmtKind::Assign(var, value) => *self.var(*var) = self.any(value)?,
            StmtKind::Store(item, field, value) => {
                let Item { list, place } = self.item(item)?;
                self.list(list).row(place).at(span)?;
                let value = self.value(value)?;
                self.list_mut(list).row_mut(place).at(span)?[field.index()] = value;
            }
            StmtKind::If(test, then, other) => {
                return if self.test(test)? { self.block(then) } else { self.block(other) };
            }
            StmtKind::Count(local, from, to, body) => {
                let (from, to) = (self.number(from)?, self.number(to)?);
                for i in number::bound(from).at(span)?..number::bound(to).at(span)? {
                    self.begin_round(span)?;
                    self.locals[local.index()] = Slot::Value(Value::Number(i as f64));
                    if self.block(body)? == Flow::Break {
                        break;
                    }
                }
            }
            StmtKind::Walk(walk, body) => self.walk(walk, span, |frame| frame.block(body))?,
            StmtKind::While(test, body) => {
                while self.test(test)? {
                    self.begin_round(span)?;
                    if self.block(body)? == Flow::Break {
                        break;
                    }
                }
            }
            StmtKind::Break => return Ok(Flow::Break),
            StmtKind::Require(test) => {
                if !self.test(test)? {
                    return Err(FaultKind::Limit).at(span);
                }
            }
            StmtKind::Insert(list, literal) => {
                let row = self.row(*list, literal, span)?;
                self.cells += row.len() as u64;
                // Inserting first puts `exists` before `memory`; a fault undoes it anyway.
                self.list_mut(*list).insert(row).at(span)?;
                if self.cells > self.limits.memory {
                    return Err(FaultKind::Memory).at(span);
                }
            }
            StmtKind::Remove(list, which) => {
                let place = match self.scope.list_of(which) {
                    Some(_) => self.item(which)?.place,
                    None => Place::new(self.number(which)?),
                };
                self.cells -= self.list_mut(*list).remove(place).at(span)?.len() as u64;
            }
        }
        Ok(Flow::Next)
    }

    /// Runs `body` for each item that the walk's slice and filter let through.
    pub(crate) fn walk(
        &mut self,
        walk: &Walk,
        span: Span,
        mut body: impl FnMut(&mut Self) -> Eval<Flow>,
    ) -> Eval<()> {
        let (mut start, end) = match &walk.slice {
            Some((from, to)) => (Bound::Included(Place::new(self.number(from)?)), self.number(to)?),
            None => (Bound::Unbounded, f64::INFINITY),
        };
        while let Some(place) = self.list(walk.list).first_from(start)
            && place < Place::new(end)
        {
            start = Bound::Excluded(place);
            self.begin_round(span)?;
            self.locals[walk.local.index()] = Slot::Item(Item { list: walk.list, place });
            let wanted = walk.filter.as_ref().map_or(Ok(true), |filter| self.test(filter))?;
            if wanted && body(self)? == Flow::Break {
                break;
            }
        }
        Ok(())
    }

    /// Evaluates a record literal: what it gives, else what its `..item` has, else the default.
    fn row(&mut self, list: ListRef, literal: &Literal, span: Span) -> Eval<Row> {
        let fields = &self.scope.record(list).fields;
        let mut row: Row = fields.iter().map(|field| field.default).collect();
        for (field, value) in &literal.fields {
            row[field.index()] = self.value(value)?;
        }
        if let Some(rest) = &literal.rest {
            let item = self.item(rest)?;
            let their_fields = &self.scope.record(item.list).fields;
            let their_row = self.list(item.list).row(item.place).at(span)?;
            for (theirs, &value) in their_fields.iter().zip(their_row) {
                if let Some(ours) = fields.iter().position(|field| field.name == theirs.name)
                    && literal.fields.iter().all(|(given, _)| given.index() != ours)
                {
                    row[ours] = value;
                }
            }
        }
        Ok(row)
    }
}
