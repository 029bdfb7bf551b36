//! Everything that names a list: look-ups, the heads of walks, folds, and changes to a list.

use super::cursor::{Name, Place};
use super::expr::Typed;
use super::names::Meaning;
use super::{Brackets, Parser};
use crate::error::{Result, fail};
use crate::lex::{Keyword, Kind};
use crate::tree::*;

/// What `name` or `input.field` refers to.
pub(super) enum Path {
    Var(Var),
    Param(ParamId, Type),
    List(ListRef),
    Function(FunctionId),
}

impl<'a> Parser<'a> {
    /// Resolves a name just read, taking its `.field` too if it is the input's.
    pub(super) fn path(&mut self, name: Name<'a>) -> Result<Path> {
        let problem = match self.meaning(name)? {
            Meaning::State(id) => {
                return Ok(match self.program.states[id.index()].kind {
                    StateKind::Scalar(_) => Path::Var(Var::State(id)),
                    StateKind::List(_) => Path::List(ListRef::State(id)),
                });
            }
            Meaning::Let(id) | Meaning::Round(id) => {
                return Ok(match self.body.locals[id.index()].kind {
                    LocalKind::Value(_) => Path::Var(Var::Local(id)),
                    LocalKind::List(_) => Path::List(ListRef::Local(id)),
                });
            }
            Meaning::Function(id) => return Ok(Path::Function(id)),
            Meaning::Input(id) if self.body.input == Some(id) => return self.param(id, name),
            Meaning::Input(_) => "is an input, whose fields are seen only in its own handler",
            Meaning::View => "is a view, and nothing may read or set a view",
            Meaning::Record(_) => "is a record, which may be written only in `append` or `add`",
        };
        fail(name.span, format!("`{}` {problem}", name.text))
    }

    fn param(&mut self, input: InputId, input_name: Name) -> Result<Path> {
        self.cursor.expect(Kind::Dot, "`.` and one of the message's fields")?;
        let name = self.cursor.name("a field's name")?;
        let Some(&id) = self.params.get(&(input, name.text)) else {
            return fail(name.span, format!("`{}` has no field `{}`", input_name.text, name.text));
        };
        Ok(match self.scope().params[id.index()].ty {
            ParamType::U32 | ParamType::Number => Path::Param(id, Type::Number),
            ParamType::Bool => Path::Param(id, Type::Bool),
            ParamType::Rows(_) => Path::List(ListRef::Rows(id)),
        })
    }

    /// Reads a list's name if one stands here, and stays put otherwise.
    pub(super) fn list_here(&mut self) -> Result<Option<ListRef>> {
        if self.cursor.kind() != Kind::Name || self.cursor.kind_ahead(1) == Kind::OpenParen {
            return Ok(None);
        }
        let start = self.cursor.place();
        let name = self.cursor.name("a name")?;
        if let Path::List(list) = self.path(name)? {
            return Ok(Some(list));
        }
        self.cursor.seek(start);
        Ok(None)
    }

    pub(super) fn not_a_list<T>(&self, first: Span) -> Result<T> {
        let span = self.cursor.since(first);
        fail(span, format!("`{}` is not a list", self.cursor.text(span)))
    }

    fn need_key(&self, list: ListRef, at: Span, user: &str) -> Result<()> {
        if self.scope().list_type(list).key.is_some() {
            return Ok(());
        }
        fail(at, format!("{user} needs a keyed list, but {} is plain", self.list_name(list)))
    }

    /// Reads a number, or an item of `list`.
    fn key_or_item(&mut self, list: ListRef) -> Result<Typed> {
        let which = self.expr()?;
        let wanted = if let Type::Item(_) = which.ty { Type::Item(list) } else { Type::Number };
        self.check(&which, wanted)?;
        Ok(which)
    }

    /// Reads what follows a list in an expression.
    pub(super) fn list_query(&mut self, first: Span, list: ListRef) -> Result<Typed> {
        let item = Type::Item(list);
        if self.cursor.kind() == Kind::OpenBracket {
            let at = self.within(Brackets::Square, |this| this.key_or_item(list))?;
            let kind = match at.ty {
                Type::Item(_) => ExprKind::ItemIndex(Box::new(at.expr)),
                Type::Number | Type::Bool => ExprKind::Index(list, Box::new(at.expr)),
            };
            return self.node(first, kind, item, at.height);
        }
        let queries = "`[…]`, `.count`, `.first`, `.last` or `.has(…)`";
        if !self.cursor.eat(Kind::Dot) {
            let message = format!("{} is a list, not a value: use {queries}", self.list_name(list));
            return fail(self.cursor.since(first), message);
        }
        let name = self.cursor.name("`count`, `first`, `last` or `has`")?;
        match name.text {
            "count" => self.node(first, ExprKind::Count(list), Type::Number, 0),
            "first" => self.node(first, ExprKind::End(list, End::First), item, 0),
            "last" => self.node(first, ExprKind::End(list, End::Last), item, 0),
            "has" => {
                self.need_key(list, name.span, "`has`")?;
                let ([key], below) = self.arguments(name)?;
                self.node(first, ExprKind::Has(list, Box::new(key)), Type::Bool, below)
            }
            "append" | "add" | "remove" => {
                fail(name.span, format!("`{}` is a statement and gives no value", name.text))
            }
            other => fail(name.span, format!("a list has no `{other}`: use {queries}")),
        }
    }

    /// Reads a walk's head from after its list, brings its variable into scope, and gives the
    /// height of its highest expression.
    pub(super) fn walk(&mut self, name: Name<'a>, list: ListRef) -> Result<(Walk, usize)> {
        let (mut slice, mut filter, mut below) = (None, None, 0);
        if self.cursor.kind() == Kind::OpenBracket {
            self.need_key(list, self.cursor.span(), "a slice")?;
            let (from, to) = self.within(Brackets::Square, Self::range)?;
            below = from.height.max(to.height);
            slice = Some((from.expr, to.expr));
        }
        let local = self.declare_local(name, LocalKind::Value(Type::Item(list)), Meaning::Round)?;
        if self.cursor.eat(Kind::Keyword(Keyword::Where)) {
            let test = self.expr_of(Type::Bool)?;
            below = below.max(test.height);
            filter = Some(test.expr);
        }
        Ok((Walk { local, list, slice, filter }, below))
    }

    pub(super) fn range(&mut self) -> Result<(Typed, Typed)> {
        let from = self.expr_of(Type::Number)?;
        self.cursor.expect(Kind::DotDot, "`..` and the end of the range")?;
        Ok((from, self.expr_of(Type::Number)?))
    }

    /// Reads `name in`.
    pub(super) fn loop_variable(&mut self) -> Result<Name<'a>> {
        let name = self.cursor.name("a name for the loop variable")?;
        self.cursor.expect(Kind::Keyword(Keyword::In), "`in`")?;
        Ok(name)
    }

    fn fold_walk(&mut self) -> Result<(Walk, usize)> {
        let name = self.loop_variable()?;
        let source = self.cursor.name("a list")?;
        match self.path(source)? {
            Path::List(list) => self.walk(name, list),
            _ => self.not_a_list(source.span),
        }
    }

    pub(super) fn count_fold(&mut self) -> Result<(ExprKind, usize)> {
        let (walk, below) = self.within(Brackets::Round, |this| this.scoped(Self::fold_walk))?;
        Ok((ExprKind::Fold(Box::new(walk), Fold::Count), below))
    }

    /// Reads `(value for …)`. The value uses the variable that the head declares after it, so the
    /// head is read first.
    pub(super) fn value_fold(
        &mut self,
        head: Option<Place>,
        fold: fn(Box<Expr>) -> Fold,
    ) -> Result<(ExprKind, usize)> {
        let Some(head) = head else {
            return fail(self.cursor.span(), "expected a fold: `(value for item in list)`");
        };
        let inside = |this: &mut Self| {
            let start = this.cursor.place();
            this.cursor.seek(head);
            this.cursor.advance();
            let (walk, below) = this.fold_walk()?;
            let end = this.cursor.place();
            this.cursor.seek(start);
            let value = this.expr_of(Type::Number)?;
            if this.cursor.place() != head {
                return this.cursor.expected("`for`");
            }
            this.cursor.seek(end);
            let kind = ExprKind::Fold(Box::new(walk), fold(Box::new(value.expr)));
            Ok((kind, below.max(value.height)))
        };
        self.within(Brackets::Round, |this| this.scoped(inside))
    }

    /// Reads `list.append(…)`, `list.add(…)` or `list.remove(…)` if one stands here.
    pub(super) fn list_change(&mut self) -> Result<Option<StmtKind>> {
        let start = self.cursor.place();
        if let Some(list) = self.list_here()?
            && self.cursor.eat(Kind::Dot)
            && let verb @ ("append" | "add" | "remove") = self.cursor.text(self.cursor.span())
        {
            let at = self.cursor.advance();
            self.check_change(list, verb, at)?;
            let change = if verb == "remove" { Self::removal } else { Self::insertion };
            return self.within(Brackets::Round, |this| change(this, list)).map(Some);
        }
        self.cursor.seek(start);
        Ok(None)
    }

    fn check_change(&self, list: ListRef, verb: &str, at: Span) -> Result<()> {
        let problem = match (verb, self.scope().list_type(list).key) {
            _ if matches!(list, ListRef::Rows(_)) => "holds a message's rows, which are read-only",
            ("append", Some(_)) => "is keyed: use `add`",
            ("add", None) => "is a plain list: use `append`",
            _ if self.body.loops.contains(&Some(list)) => {
                "may not gain or lose items while it is being walked"
            }
            _ => return Ok(()),
        };
        fail(at, format!("{} {problem}", self.list_name(list)))
    }

    fn removal(&mut self, list: ListRef) -> Result<StmtKind> {
        Ok(StmtKind::Remove(list, self.key_or_item(list)?.expr))
    }

    fn insertion(&mut self, list: ListRef) -> Result<StmtKind> {
        let record = self.scope().list_type(list).record;
        let here = self.cursor.span();
        if self.record_name()? != record {
            let (name, holds) = (self.list_name(list), &self.scope().record(list).name);
            let found = self.cursor.text(here);
            return fail(here, format!("{name} holds `{holds}` records, not `{found}`"));
        }
        let mut literal = Literal { fields: Vec::new(), rest: None };
        self.field_list(|this| {
            if literal.rest.is_some() {
                return this.cursor.expected("`}`, as `..item` comes last");
            }
            if this.cursor.eat(Kind::DotDot) {
                literal.rest = Some(this.rest(record, here)?);
                return Ok(());
            }
            let name = this.cursor.name("a field's name or `..item`")?;
            let (field, ty) = this.field(record, name)?;
            if std::mem::replace(&mut this.given_at[field.index()], here) == here {
                return fail(name.span, format!("the field `{}` is given twice", name.text));
            }
            this.cursor.expect(Kind::Colon, "`:` and the field's value")?;
            literal.fields.push((field, this.expr_of(ty)?.expr));
            Ok(())
        })?;
        Ok(StmtKind::Insert(list, literal))
    }

    /// Reads the item after `..` in the literal at `literal`, and checks the fields it supplies.
    fn rest(&mut self, record: RecordId, literal: Span) -> Result<Expr> {
        let Typed { expr, ty, .. } = self.expr()?;
        let Type::Item(list) = ty else {
            return fail(expr.span, format!("`..` takes an item, not {}", self.type_name(ty)));
        };
        let source = self.scope().list_type(list).record;
        let [ours, theirs] = [record, source].map(|id| &self.program.records[id.index()].fields);
        let clashes = self.clashes.entry((record, source)).or_insert_with(|| {
            let clash = |field: &Field| {
                let id = *self.fields.get(&(record, field.name.as_str()))?;
                (ours[id.index()].default.ty() != field.default.ty()).then_some(id)
            };
            theirs.iter().filter_map(clash).collect()
        });
        match clashes.iter().find(|field| self.given_at[field.index()] != literal) {
            None => Ok(expr),
            Some(field) => {
                let Field { name, default } = &ours[field.index()];
                let wanted = self.type_name(default.ty());
                fail(expr.span, format!("this item's field `{name}` is not {wanted}, as needed"))
            }
        }
    }
}
