//! What the indices in one body refer to, and the types of its expressions.

use crate::data::Value;
use crate::limits::deep;
use crate::tree::*;

/// What the names in one handler, view or function refer to.
#[derive(Clone, Copy, Debug)]
pub struct Scope<'a> {
    /// The whole program.
    pub program: &'a Program,
    /// The message's fields; none outside a handler.
    pub params: &'a [Param],
    /// The body's locals.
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
    /// The scope of a function's body.
    pub fn of_function(program: &'a Program, id: FunctionId) -> Self {
        Self { program, params: &[], locals: &program.functions[id.index()].locals }
    }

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
            ExprKind::Step(_, item, _) | ExprKind::ItemIndex(item) => self.list_of(item),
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
            ExprKind::Call(id, _) => self.program.functions[id.index()].result,
            ExprKind::Bind(_, _, body) => deep(|| self.type_of(body)),
            ExprKind::Field(item, field) => {
                let list = self.list_of(item).expect("a field is read from an item");
                self.record(list).fields[field.index()].default.ty()
            }
            _ => Type::Number,
        }
    }
}
