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
    /// An index into [`Program::functions`].
    FunctionId;
    /// An index into [`Handler::locals`], [`View::locals`] or [`Function::locals`].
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

    /// Where it starts in `text`: the line, and the character in that line, both from 1.
    pub fn line_and_column(self, text: &str) -> (usize, usize) {
        let before = text.get(..self.start as usize).unwrap_or(text).trim_start_matches('\u{feff}');
        let own_line = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() + 1, own_line.chars().count() + 1)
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
    /// The `fn` declarations.
    pub functions: Vec<Function>,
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

/// `fn name(a, b) = expr`, or `fn name = expr`
#[derive(Clone, Debug, PartialEq)]
pub struct Function {
    /// Its name.
    pub name: String,
    /// How many parameters it has.
    pub arity: usize,
    /// Its parameters, which are numbers, and then one entry per fold variable.
    pub locals: Vec<Local>,
    /// The type of `value`: a number or a bool.
    pub result: Type,
    /// Its body, which never leads to a call of itself.
    pub value: Expr,
}

/// A `let`, parameter, loop variable or fold variable.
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
    /// `-e`, `!e`, `floor(e)`, `abs(e)`, `sqrt(e)`
    Unary(Unary, Box<Expr>),
    /// An operator on numbers or bools, or `min` or `max` of two.
    Binary(Binary, Box<Expr>, Box<Expr>),
    /// `clamp(x, lo, hi)`
    Clamp(Box<[Expr; 3]>),
    /// `if test { a } else { b }`
    If(Box<[Expr; 3]>),
    /// `list[e]`
    Index(ListRef, Box<Expr>),
    /// `list[item]`, for an item of that list. [`lower`](crate::lower) leaves none.
    ItemIndex(Box<Expr>),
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
    /// `f(a, b)`, or a bare `f`. [`lower`](crate::lower) leaves none.
    Call(FunctionId, Box<[Expr]>),
    /// Evaluates a number into a local, and then gives the value of the second expression.
    /// It has no spelling: only [`lower`](crate::lower) makes it, from an argument of a call.
    Bind(LocalId, Box<Expr>, Box<Expr>),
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
    /// `abs`
    Abs,
    /// `sqrt`
    Sqrt,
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
