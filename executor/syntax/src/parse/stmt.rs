//! Blocks and statements, with the rules on what may be set and where.

use super::Parser;
use super::expr::Typed;
use super::names::Meaning;
use crate::error::{Result, fail};
use crate::lex::{Keyword, Kind};
use crate::tree::*;

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Result<Block> {
        let open = self.cursor.expect(Kind::OpenBrace, "`{`")?;
        self.body.depth += 1;
        let block = self.nested(|this| this.scoped(|this| this.statements(open)))?;
        self.body.depth -= 1;
        Ok(block)
    }

    fn statements(&mut self, open: Span) -> Result<Block> {
        let mut block = Vec::new();
        self.cursor.skip_statement_ends();
        while !self.cursor.eat(Kind::CloseBrace) {
            block.push(self.statement(open)?);
            let ended = self.cursor.skip_statement_ends();
            if !ended && !matches!(self.cursor.kind(), Kind::CloseBrace | Kind::End) {
                return self.cursor.expected("a line end or `;` after the statement");
            }
        }
        Ok(block)
    }

    /// Reads one statement of the block that began at `open`.
    fn statement(&mut self, open: Span) -> Result<Stmt> {
        use Keyword::*;
        let first = self.cursor.span();
        self.check_depth(0, first)?;
        let declaration_follows = self.cursor.kind_ahead(1) == Kind::Name;
        let kind = match self.cursor.kind() {
            Kind::Keyword(If) => return self.branches(),
            Kind::Keyword(Let) => self.binding()?,
            Kind::Keyword(For) => self.scoped(Self::for_loop)?,
            Kind::Keyword(While) => StmtKind::While(self.condition()?, self.loop_body(None)?),
            Kind::Keyword(Require) => StmtKind::Require(self.condition()?),
            Kind::Keyword(Break) if self.body.loops.is_empty() => {
                return fail(first, "`break` is outside any loop");
            }
            Kind::Keyword(Break) => {
                self.cursor.advance();
                StmtKind::Break
            }
            Kind::Keyword(Record | State | Input | Fn | View | On) if declaration_follows => {
                return fail(open, "this `{` is still open at the next declaration");
            }
            Kind::End => return fail(open, "this `{` is never closed"),
            Kind::Name | Kind::OpenParen => match self.list_change()? {
                Some(change) => change,
                None => self.assignment()?,
            },
            _ => return self.cursor.expected("a statement"),
        };
        Ok(Stmt { kind, span: self.cursor.since(first) })
    }

    /// Reads a keyword and the condition after it.
    fn condition(&mut self) -> Result<Expr> {
        self.cursor.advance();
        Ok(self.expr_of(Type::Bool)?.expr)
    }

    fn binding(&mut self) -> Result<StmtKind> {
        self.cursor.advance();
        let name = self.cursor.name("a name")?;
        if self.cursor.eat(Kind::Colon) {
            let kind = LocalKind::List(self.list_type()?);
            if self.body.depth > 1 {
                return fail(
                    name.span,
                    "a list may be declared only in a handler's outermost block",
                );
            }
            return self.declare_local(name, kind, Meaning::Let).map(StmtKind::LetList);
        }
        self.cursor.expect(Kind::Assign, "`= value` or `: list of Record`")?;
        let Typed { expr, ty, .. } = self.expr()?;
        Ok(StmtKind::Let(self.declare_local(name, LocalKind::Value(ty), Meaning::Let)?, expr))
    }

    /// Reads an `if` with all its `else if`s, in a loop so that a long chain is not nesting.
    fn branches(&mut self) -> Result<Stmt> {
        let outside = self.body.depth;
        let mut arms = Vec::new();
        let mut other = loop {
            arms.push((self.cursor.span(), self.condition()?, self.block()?));
            if !self.cursor.eat_else() {
                break Vec::new();
            }
            if self.cursor.kind() != Kind::Keyword(Keyword::If) {
                break self.block()?;
            }
            self.body.depth += 1;
        };
        self.body.depth = outside;
        for (first, test, then) in arms.into_iter().rev() {
            let span = self.cursor.since(first);
            other = vec![Stmt { kind: StmtKind::If(test, then, other), span }];
        }
        Ok(other.remove(0))
    }

    fn for_loop(&mut self) -> Result<StmtKind> {
        self.cursor.advance();
        let name = self.loop_variable()?;
        let start = self.cursor.place();
        if let Some(list) = self.list_here()?
            && !self.at_first_bound()
        {
            let (walk, _) = self.walk(name, list)?;
            return Ok(StmtKind::Walk(walk, self.loop_body(Some(list))?));
        }
        self.cursor.seek(start);
        let (from, to) = self.range()?;
        let local = self.declare_local(name, LocalKind::Value(Type::Number), Meaning::Round)?;
        Ok(StmtKind::Count(local, from.expr, to.expr, self.loop_body(None)?))
    }

    /// After `for x in list`: whether the list only begins a bound, as in `xs[0].f .. n`.
    fn at_first_bound(&self) -> bool {
        let mut open = 0_usize;
        for ahead in 0.. {
            match self.cursor.kind_ahead(ahead) {
                Kind::OpenBracket => open += 1,
                Kind::CloseBracket if open > 0 => open -= 1,
                Kind::Dot if open == 0 => return true,
                Kind::End => break,
                _ if open == 0 => break,
                _ => {}
            }
        }
        false
    }

    fn loop_body(&mut self, walked: Option<ListRef>) -> Result<Block> {
        self.body.loops.push(walked);
        let body = self.block();
        self.body.loops.pop();
        body
    }

    fn assignment(&mut self) -> Result<StmtKind> {
        let Typed { expr: place, ty, .. } = self.expr()?;
        let bare = self.cursor.previous.kind == Kind::Name;
        self.cursor.expect(Kind::Assign, "`=`, as an expression alone is no statement")?;
        let problem = match place.kind {
            ExprKind::Var(var) if bare => match self.names.get(self.cursor.text(place.span)) {
                Some(Meaning::Round(_)) => "a loop variable is read-only",
                _ => return Ok(StmtKind::Assign(var, self.expr_of(ty)?.expr)),
            },
            ExprKind::Field(item, field) if bare => match self.scope().list_of(&item) {
                Some(ListRef::Rows(_)) => "a message's rows are read-only",
                Some(list) if self.scope().list_type(list).key == Some(field) => {
                    "a key field is read-only"
                }
                _ => return Ok(StmtKind::Store(*item, field, self.expr_of(ty)?.expr)),
            },
            ExprKind::Param(_) => "a message's fields are read-only",
            _ => "only a state, a local or an item's field can be set",
        };
        fail(place.span, problem)
    }
}
