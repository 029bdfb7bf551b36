//! Constructors of tree nodes. A built node has no span until its case is printed and read back.

use lockstep_syntax::{
    Binary, Block, Direction, End, Expr, ExprKind, FieldId, ListRef, Literal, LocalId, Span, Stmt,
    StmtKind, Unary, Value, Var,
};

pub(crate) fn node(kind: ExprKind) -> Expr {
    Expr { kind, span: Span::default() }
}

pub(crate) fn stmt(kind: StmtKind) -> Stmt {
    Stmt { kind, span: Span::default() }
}

pub(crate) fn number(value: impl Into<f64>) -> Expr {
    node(ExprKind::Constant(Value::Number(value.into())))
}

pub(crate) fn truth(value: bool) -> Expr {
    node(ExprKind::Constant(Value::Bool(value)))
}

pub(crate) fn local(local: LocalId) -> Expr {
    node(ExprKind::Var(Var::Local(local)))
}

pub(crate) fn unary(op: Unary, a: Expr) -> Expr {
    node(ExprKind::Unary(op, Box::new(a)))
}

pub(crate) fn not(test: Expr) -> Expr {
    unary(Unary::Not, test)
}

pub(crate) fn binary(op: Binary, a: Expr, b: Expr) -> Expr {
    node(ExprKind::Binary(op, Box::new(a), Box::new(b)))
}

/// `if test { a } else { b }`
pub(crate) fn choice(test: Expr, a: Expr, b: Expr) -> Expr {
    node(ExprKind::If(Box::new([test, a, b])))
}

/// `list[key]`
pub(crate) fn index(list: ListRef, key: Expr) -> Expr {
    node(ExprKind::Index(list, Box::new(key)))
}

/// `list[item]`
pub(crate) fn item_index(item: Expr) -> Expr {
    node(ExprKind::ItemIndex(Box::new(item)))
}

/// `list.has(key)`
pub(crate) fn has(list: ListRef, key: Expr) -> Expr {
    node(ExprKind::Has(list, Box::new(key)))
}

/// `list.count`
pub(crate) fn count(list: ListRef) -> Expr {
    node(ExprKind::Count(list))
}

/// `list.first` or `list.last`
pub(crate) fn end(list: ListRef, end: End) -> Expr {
    node(ExprKind::End(list, end))
}

/// `item + places` or `item - places`
pub(crate) fn step(direction: Direction, item: Expr, places: Expr) -> Expr {
    node(ExprKind::Step(direction, Box::new(item), Box::new(places)))
}

/// `item.field`
pub(crate) fn field(item: Expr, field: FieldId) -> Expr {
    node(ExprKind::Field(Box::new(item), field))
}

/// `item.position`
pub(crate) fn position(item: Expr) -> Expr {
    node(ExprKind::Position(Box::new(item)))
}

/// `if test { … }`
pub(crate) fn when(test: Expr, then: Block) -> Stmt {
    stmt(StmtKind::If(test, then, Vec::new()))
}

/// `let local = value`
pub(crate) fn bind(local: LocalId, value: Expr) -> Stmt {
    stmt(StmtKind::Let(local, value))
}

/// `var = value`
pub(crate) fn assign(var: Var, value: Expr) -> Stmt {
    stmt(StmtKind::Assign(var, value))
}

/// `for counter in 0 .. to { … }`
pub(crate) fn repeat(counter: LocalId, to: Expr, body: Block) -> Stmt {
    stmt(StmtKind::Count(counter, number(0), to, body))
}

/// `list.append(R { … })` or `list.add(R { … })`
pub(crate) fn insert(list: ListRef, fields: Vec<(FieldId, Expr)>) -> Stmt {
    stmt(StmtKind::Insert(list, Literal { fields, rest: None }))
}
