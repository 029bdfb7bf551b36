//! The checked tree: a program with every name resolved to an index.
//!
//! A tree that [`parse`](crate::parse) returns is well typed. Trees may also be built or edited by
//! hand; printing and parsing one checks it and gives it spans.

use strum::{IntoStaticStr, VariantArray, VariantNames};

use crate::data::Value;

macro_rules! index {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            /// The place in its table.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

index! {
    /// An index into [`Program::records`].
    RecordId;
    /// An index into [`Record::fields`].
    FieldId;
    /// An index into [`Program::states`].
    StateId;
    /// An index into [`Program::inputs`].
    InputId;
    /// An index into [`Input::params`].
    ParamId;
    /// An index into [`Program::views`].
    ViewId;
    /// An index into [`Handler::locals`] or [`View::locals`].
    LocalId;
}

/// A range of bytes in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The bytes, for slicing the source.
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A whole program. Each table is in source order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    /// The `record` declarations.
    pub records: Vec<Record>,
    /// The `state` declarations.
    pub states: Vec<State>,
    /// The `input` declarations, each with its handler.
    pub inputs: Vec<Input>,
    /// The `view` declarations.
    pub views: Vec<View>,
}

/// `record Name { … }`
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// Its name.
    pub name: String,
    /// At least one.
    pub fields: Vec<Field>,
}

/// A record's field.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its default, which also gives its type.
    pub default: Value,
}

/// `state name …`
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// Its name.
    pub name: String,
    /// What it holds.
    pub kind: StateKind,
}

/// What a state holds.
#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr, VariantNames)]
pub enum StateKind {
    /// A number or bool, with its first value.
    Scalar(Value),
    /// A list, empty at first.
    List(ListType),
}

/// `list of Name [by key]`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ListType {
    /// The items' record.
    pub record: RecordId,
    /// The key, a number field, if the list is keyed.
    pub key: Option<FieldId>,
}

/// `input name = message { … }` and its `on name { … }`.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    /// Its name.
    pub name: String,
    /// The message's fields.
    pub params: Vec<Param>,
    /// What an event runs, if anything.
    pub handler: Option<Handler>,
}

/// A message's field.
#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: ParamType,
}

/// The type of a message's field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantNames)]
pub enum ParamType {
    /// A whole number from 0 to 2^32 − 1.
    U32,
    /// Any number.
    Number,
    /// A bool.
    Bool,
    /// A read-only plain list.
    Rows(RecordId),
}

/// `on name { … }`
#[derive(Clone, Debug, PartialEq)]
pub struct Handler {
    /// One entry per `let`, loop variable and fold variable; none is shared by two of them.
    pub locals: Vec<Local>,
    /// The statements.
    pub body: Block,
}

/// `view name = expr`
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    /// Its name.
    pub name: String,
    /// One entry per fold variable.
    pub locals: Vec<Local>,
    /// A number or a bool.
    pub value: Expr,
}

/// A `let`, loop variable or fold variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Local {
    /// Its name.
    pub name: String,
    /// What it holds.
    pub kind: LocalKind,
}

/// What a local holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalKind {
    /// A number, bool or item.
    Value(Type),
    /// A handler's own list.
    List(ListType),
}

/// The type of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A number.
    Number,
    /// A bool.
    Bool,
    /// An item of this very list.
    Item(ListRef),
}

/// One particular list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr, VariantNames)]
pub enum ListRef {
    /// A state.
    State(StateId),
    /// A handler's own list.
    Local(LocalId),
    /// A message's rows.
    Rows(ParamId),
}

/// A name that holds a number, bool or item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr, VariantNames)]
pub enum Var {
    /// A state.
    State(StateId),
    /// A local.
    Local(LocalId),
}

/// `{ … }`
pub type Block = Vec<Stmt>;

/// A statement and its place.
#[derive(Debug)]
pub struct Stmt {
    /// What it does.
    pub kind: StmtKind,
    /// All its text.
    pub span: Span,
}

/// The statements.
#[derive(Clone, Debug, PartialEq, IntoStaticStr, VariantNames)]
pub enum StmtKind {
    /// `let local = value`
    Let(LocalId, Expr),
    /// `let local: list of …`
    LetList(LocalId),
    /// `var = value`
    Assign(Var, Expr),
    /// `item.field = value`
    Store(Expr, FieldId, Expr),
    /// `if test { … } else { … }`; an `else if` is an else block of one `If`.
    If(Expr, Block, Block),
    /// `for local in from .. to { … }`
    Count(LocalId, Expr, Expr, Block),
    /// `for local in source where filter { … }`
    Walk(Walk, Block),
    /// `while test { … }`
    While(Expr, Block),
    /// `break`
    Break,
    /// `require test`
    Require(Expr),
    /// `list.append(record)` for a plain list, `list.add(record)` for a keyed one.
    Insert(ListRef, Literal),
    /// `list.remove(e)`, where `e` is an item of the list or a number.
    Remove(ListRef, Expr),
}

/// `local in list[from .. to] where filter`: the head of a walk or a fold.
#[derive(Clone, Debug, PartialEq)]
pub struct Walk {
    /// The item of each round.
    pub local: LocalId,
    /// The list walked.
    pub list: ListRef,
    /// The bounds on the keys.
    pub slice: Option<(Expr, Expr)>,
    /// The `where` test.
    pub filter: Option<Expr>,
}

/// `Name { field: value, ..rest }`
#[derive(Clone, Debug, PartialEq)]
pub struct Literal {
    /// The fields given, as written.
    pub fields: Vec<(FieldId, Expr)>,
    /// The item whose fields of the same name fill the gaps.
    pub rest: Option<Expr>,
}

/// An expression and its place.
#[derive(Debug)]
pub struct Expr {
    /// What it computes.
    pub kind: ExprKind,
    /// All its text, without parentheses around the whole.
    pub span: Span,
}

/// The expressions.
#[derive(Clone, Debug, PartialEq, IntoStaticStr, VariantNames)]
pub enum ExprKind {
    /// A literal. The parser gives no negative ones: `-1` is a [`Unary::Negate`].
    Constant(Value),
    /// A state or local.
    Var(Var),
    /// A message's number or bool field.
    Param(ParamId),
    /// `-e`, `!e`, `floor(e)`
    Unary(Unary, Box<Expr>),
    /// An operator on numbers or bools, or `min` or `max` of two.
    Binary(Binary, Box<Expr>, Box<Expr>),
    /// `clamp(x, lo, hi)`
    Clamp(Box<[Expr; 3]>),
    /// `if test { a } else { b }`
    If(Box<[Expr; 3]>),
    /// `list[e]`
    Index(ListRef, Box<Expr>),
    /// `list.has(e)`
    Has(ListRef, Box<Expr>),
    /// `list.count`
    Count(ListRef),
    /// `list.first`, `list.last`
    End(ListRef, End),
    /// `item + n`, `item - n`
    Step(Direction, Box<Expr>, Box<Expr>),
    /// `item.field`
    Field(Box<Expr>, FieldId),
    /// `item.position`
    Position(Box<Expr>),
    /// `count(…)`, `sum(…)`, `min(…)`, `max(…)` over a list.
    Fold(Box<Walk>, Fold),
}

/// An operator with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr, VariantArray, VariantNames)]
pub enum Unary {
    /// `-`
    Negate,
    /// `!`
    Not,
    /// `floor`
    Floor,
}

/// An operator with two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr, VariantArray, VariantNames)]
pub enum Binary {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
    /// `%`
    Remainder,
    /// `min`
    Min,
    /// `max`
    Max,
    /// `==`
    Equal,
    /// `!=`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterEqual,
    /// `&&`
    And,
    /// `||`
    Or,
}

/// An end of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr, VariantArray, VariantNames)]
pub enum End {
    /// `first`
    First,
    /// `last`
    Last,
}

/// Which way an item steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr, VariantArray, VariantNames)]
pub enum Direction {
    /// `item + n`
    On,
    /// `item - n`
    Back,
}

/// What a fold makes of its rounds.
#[derive(Clone, Debug, PartialEq, IntoStaticStr, VariantNames)]
pub enum Fold {
    /// `count(x in xs)`
    Count,
    /// `sum(e for x in xs)`
    Sum(Box<Expr>),
    /// `min(e for x in xs)`
    Min(Box<Expr>),
    /// `max(e for x in xs)`
    Max(Box<Expr>),
}

/// What the names in one handler or view refer to.
#[derive(Clone, Copy, Debug)]
pub struct Scope<'a> {
    /// The whole program.
    pub program: &'a Program,
    /// The message's fields; none in a view.
    pub params: &'a [Param],
    /// The handler's or view's locals.
    pub locals: &'a [Local],
}

impl Value {
    /// [`Type::Number`] or [`Type::Bool`].
    pub fn ty(self) -> Type {
        match self {
            Self::Number(_) => Type::Number,
            Self::Bool(_) => Type::Bool,
        }
    }
}

impl<'a> Scope<'a> {
    /// The record and key of a list.
    ///
    /// # Panics
    /// If `list` names something else, which it never does in a checked tree.
    pub fn list_type(&self, list: ListRef) -> ListType {
        match list {
            ListRef::State(id) => match self.program.states[id.index()].kind {
                StateKind::List(ty) => Some(ty),
                StateKind::Scalar(_) => None,
            },
            ListRef::Local(id) => match self.locals[id.index()].kind {
                LocalKind::List(ty) => Some(ty),
                LocalKind::Value(_) => None,
            },
            ListRef::Rows(id) => match self.params[id.index()].ty {
                ParamType::Rows(record) => Some(ListType { record, key: None }),
                _ => None,
            },
        }
        .expect("a list reference names a list")
    }

    /// The name of a state or local.
    pub fn var_name(&self, var: Var) -> &'a str {
        match var {
            Var::State(id) => &self.program.states[id.index()].name,
            Var::Local(id) => &self.locals[id.index()].name,
        }
    }

    /// The name of a list; for a message's rows, without the input's.
    pub fn list_name(&self, list: ListRef) -> &'a str {
        match list {
            ListRef::State(id) => self.var_name(Var::State(id)),
            ListRef::Local(id) => self.var_name(Var::Local(id)),
            ListRef::Rows(id) => &self.params[id.index()].name,
        }
    }

    /// The record of a list's items.
    pub fn record(&self, list: ListRef) -> &'a Record {
        &self.program.records[self.list_type(list).record.index()]
    }

    /// The type of a state or local.
    ///
    /// # Panics
    /// If `var` names a list, which it never does in a checked tree.
    pub fn var_type(&self, var: Var) -> Type {
        match var {
            Var::State(id) => match self.program.states[id.index()].kind {
                StateKind::Scalar(value) => Some(value.ty()),
                StateKind::List(_) => None,
            },
            Var::Local(id) => match self.locals[id.index()].kind {
                LocalKind::Value(ty) => Some(ty),
                LocalKind::List(_) => None,
            },
        }
        .expect("a variable names no list")
    }

    /// The list that an item expression belongs to; `None` for a number or a bool.
    pub fn list_of(&self, expr: &Expr) -> Option<ListRef> {
        match &expr.kind {
            ExprKind::Index(list, _) | ExprKind::End(list, _) => Some(*list),
            ExprKind::Step(_, item, _) => self.list_of(item),
            ExprKind::Var(var) => match self.var_type(*var) {
                Type::Item(list) => Some(list),
                _ => None,
            },
            _ => None,
        }
    }

    /// The type of a well-typed expression.
    pub fn type_of(&self, expr: &Expr) -> Type {
        use Binary::*;
        if let Some(list) = self.list_of(expr) {
            return Type::Item(list);
        }
        match &expr.kind {
            ExprKind::Constant(value) => value.ty(),
            ExprKind::Var(var) => self.var_type(*var),
            ExprKind::Param(id) if self.params[id.index()].ty == ParamType::Bool => Type::Bool,
            ExprKind::Unary(Unary::Not, _) | ExprKind::Has(..) => Type::Bool,
            ExprKind::Binary(
                Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual | And | Or,
                ..,
            ) => Type::Bool,
            ExprKind::If(parts) => self.type_of(&parts[1]),
            ExprKind::Field(item, field) => {
                let list = self.list_of(item).expect("a field is read from an item");
                self.record(list).fields[field.index()].default.ty()
            }
            _ => Type::Number,
        }
    }
}
