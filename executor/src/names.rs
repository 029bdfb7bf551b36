//! Where a handler's or view's names live at run time: in which register, or in which list.

use lockstep_syntax::{
    Block, Expr, Field, FieldId, Fold, ListRef, Literal, LocalId, ParamId, Scope, Span, StmtKind,
    Value, Var, Walk,
};

use crate::frame::Reg;
use crate::lists::Visit;
use crate::operator::Arith;

/// An index into an instance's lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ListId(pub u32);

impl ListId {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One field of one list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ColumnId(u64);

impl ColumnId {
    #[inline(always)]
    pub fn new(list: ListId, field: FieldId) -> Self {
        Self(u64::from(list.0) << 32 | u64::from(field.0))
    }

    #[inline(always)]
    pub fn list(self) -> ListId {
        ListId((self.0 >> 32) as u32)
    }

    #[inline(always)]
    pub fn field(self) -> FieldId {
        FieldId(self.0 as u32)
    }
}

/// An index into a program's loops.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LoopId(pub u32);

impl LoopId {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A program's lists.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    pub lists: Vec<ListLayout>,
}

#[derive(Debug)]
pub(crate) struct ListLayout {
    pub name: String,
    /// What its handler's tree calls it.
    pub name_in_tree: ListRef,
    pub fields: Vec<Field>,
    pub key: Option<usize>,
    /// The number of its first window: one for each column of the lists before it, and at least one for each.
    pub first_window: u32,
    /// The most that the program needs of the list's order.
    pub visit: Visit,
}

impl Layout {
    pub fn is_keyed(&self, list: ListId) -> bool {
        self.lists[list.index()].key.is_some()
    }

    pub fn list_name(&self, list: ListId) -> &str {
        &self.lists[list.index()].name
    }

    pub fn column_name(&self, column: ColumnId) -> String {
        let list = &self.lists[column.list().index()];
        format!("{}.{}", list.name, list.fields[column.field().index()].name)
    }
}

/// Where a name's value is.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Home {
    Reg(Reg),
    List(ListId),
}

impl Home {
    pub fn reg(self) -> Reg {
        match self {
            Self::Reg(reg) => reg,
            Self::List(_) => unreachable!("the checker lets no list stand for a value"),
        }
    }

    pub fn list(self) -> ListId {
        match self {
            Self::List(list) => list,
            Self::Reg(_) => unreachable!("the checker lets no value stand for a list"),
        }
    }
}

/// What a variable holds when it holds an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Naming {
    /// Its row. The handler never removes from the list, so the item stays, and the rows are not
    /// sorted while a variable holds one.
    Row,
    /// Its key or position, which each use looks up.
    Key,
}

/// Where a field of a record literal comes from.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Supply {
    Given,
    Rest(ColumnId),
    Default(f64),
}

pub(crate) struct Names<'a> {
    pub scope: Scope<'a>,
    pub states: &'a [Home],
    pub params: Vec<Home>,
    pub locals: Vec<Home>,
    /// The lists that the handler removes from, sorted.
    pub shrinking: Vec<ListId>,
}

impl Names<'_> {
    pub fn var(&self, var: Var) -> Reg {
        match var {
            Var::State(id) => self.states[id.index()].reg(),
            Var::Local(id) => self.local(id),
        }
    }

    pub fn local(&self, id: LocalId) -> Reg {
        self.locals[id.index()].reg()
    }

    pub fn param(&self, id: ParamId) -> Reg {
        self.params[id.index()].reg()
    }

    pub fn list(&self, list: ListRef) -> ListId {
        match list {
            ListRef::State(id) => self.states[id.index()],
            ListRef::Local(id) => self.locals[id.index()],
            ListRef::Rows(id) => self.params[id.index()],
        }
        .list()
    }

    /// The list of an expression that is an item.
    pub fn list_of(&self, item: &Expr) -> ListRef {
        self.scope.list_of(item).expect("the checker saw an item here")
    }

    pub fn column(&self, list: ListRef, field: FieldId) -> ColumnId {
        ColumnId::new(self.list(list), field)
    }

    pub fn key_column(&self, list: ListRef) -> Option<ColumnId> {
        self.scope.list_type(list).key.map(|key| self.column(list, key))
    }

    pub fn naming(&self, list: ListRef) -> Naming {
        match self.shrinking.binary_search(&self.list(list)) {
            Ok(_) => Naming::Key,
            Err(_) => Naming::Row,
        }
    }

    /// Where each field of an item put into `list` comes from.
    pub fn supplies(&self, list: ListRef, literal: &Literal) -> Vec<Supply> {
        let fields = &self.scope.record(list).fields;
        let mut supplies: Vec<_> =
            fields.iter().map(|f| Supply::Default(number(f.default))).collect();
        if let Some(rest) = &literal.rest {
            let source = self.list_of(rest);
            let named = self.scope.record(source).fields.iter().zip(0..);
            let ids: rustc_hash::FxHashMap<_, _> =
                named.map(|(f, id)| (&f.name, FieldId(id))).collect();
            for (supply, field) in supplies.iter_mut().zip(fields) {
                if let Some(&id) = ids.get(&field.name) {
                    *supply = Supply::Rest(self.column(source, id));
                }
            }
        }
        for (field, _) in &literal.fields {
            supplies[field.index()] = Supply::Given;
        }
        supplies
    }
}

/// A value as registers and cells hold it.
pub(crate) fn number(value: Value) -> f64 {
    match value {
        Value::Number(x) => x,
        Value::Bool(truth) => truth.into(),
    }
}

/// Any of the language's loops and folds.
#[derive(Clone, Copy)]
pub(crate) struct Loop<'a> {
    pub at: Span,
    pub head: Head<'a>,
    pub body: Body<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Head<'a> {
    Count(LocalId, &'a Expr, &'a Expr),
    Walk(&'a Walk),
    While(&'a Expr),
}

#[derive(Clone, Copy)]
pub(crate) enum Body<'a> {
    Block(&'a Block),
    Fold(&'a Fold),
}

impl<'a> Body<'a> {
    pub fn folding(self) -> Option<Folding<'a>> {
        match self {
            Self::Block(_) => None,
            Self::Fold(fold) => Some(Folding::of(fold)),
        }
    }
}

impl<'a> Loop<'a> {
    pub fn of_statement(kind: &'a StmtKind, at: Span) -> Option<Self> {
        let (head, body) = match kind {
            StmtKind::Count(local, from, to, body) => (Head::Count(*local, from, to), body),
            StmtKind::Walk(walk, body) => (Head::Walk(walk), body),
            StmtKind::While(test, body) => (Head::While(test), body),
            _ => return None,
        };
        Some(Self { at, head, body: Body::Block(body) })
    }

    pub fn of_fold(walk: &'a Walk, fold: &'a Fold, at: Span) -> Self {
        Self { at, head: Head::Walk(walk), body: Body::Fold(fold) }
    }
}

/// A fold as a loop over two variables: `total = total op value` and, for an extreme, `seen = true`.
#[derive(Clone, Copy)]
pub(crate) struct Folding<'a> {
    pub op: Arith,
    /// What each round combines; a count combines 1.
    pub value: Option<&'a Expr>,
    /// An extreme starts from the number that any first value replaces, or equals.
    pub start: f64,
    /// Whether it is `not_found` without a value.
    pub needs_value: bool,
}

impl<'a> Folding<'a> {
    pub fn of(fold: &'a Fold) -> Self {
        use Arith::{Add, Max, Min};
        let (op, value, start) = match fold {
            Fold::Count => (Add, None, 0.0),
            Fold::Sum(value) => (Add, Some(&**value), 0.0),
            Fold::Min(value) => (Min, Some(&**value), f64::MAX),
            Fold::Max(value) => (Max, Some(&**value), f64::MIN),
        };
        Self { op, value, start, needs_value: op != Add }
    }
}

/// The lists that a block removes from, at any depth.
pub(crate) fn shrinking(block: &Block, names: &Names, lists: &mut Vec<ListId>) {
    for stmt in block {
        lists.extend(if let StmtKind::Remove(list, _) = stmt.kind {
            Some(names.list(list))
        } else {
            None
        });
        stmt.blocks().for_each(|inner| lockstep_syntax::deep(|| shrinking(inner, names, lists)));
    }
}
