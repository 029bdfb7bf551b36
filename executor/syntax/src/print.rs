//! Tree to text.
//!
//! The text of a parsed tree parses back to the same tree, up to spans. A tree made by hand may
//! also come back with its locals renumbered, and with a negative constant as a negation.
//! A [lowered](crate::lower) tree prints for people to read, and may not parse.
//! Parentheses appear only where the grammar needs them.

use std::fmt::{self, Write};

use crate::data::Value;
use crate::limits::deep;
use crate::operator::Tightness;
use crate::scope::Scope;
use crate::tree::*;

/// A block of one simple statement stays on its head's line if that ends by this column.
const WIDTH: usize = 100;

/// Writes a program as text: records, states, inputs, functions, views, then handlers.
///
/// # Panics
/// If an index in the tree is out of range, or a field is taken from something that is no item.
pub fn print(program: &Program) -> String {
    let scope = Scope { program, params: &[], locals: &[] };
    let mut printer = Printer { out: String::with_capacity(1024), scope, input: "", indent: 0 };
    printer.program(program);
    printer.out
}

/// As in a program's text, which for numbers reads back to the same bits.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Bool(value) => write!(out, "{value}"),
            Self::Number(n) if n == 0.0 || (1e-5..1e16).contains(&n.abs()) => write!(out, "{n}"),
            Self::Number(n) => write!(out, "{n:e}"),
        }
    }
}

struct Printer<'a> {
    out: String,
    scope: Scope<'a>,
    /// The name of the input whose handler is being printed.
    input: &'a str,
    indent: usize,
}

impl<'a> Printer<'a> {
    fn text(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    fn value(&mut self, value: Value) -> &mut Self {
        write!(self.out, "{value}").expect("a string takes any text");
        self
    }

    /// Opens a list of fields or parts two of them.
    fn before_field(&mut self, index: usize) -> &mut Self {
        self.text(if index == 0 { " { " } else { ", " })
    }

    fn program(&mut self, program: &'a Program) {
        for record in &program.records {
            self.text("record ").text(&record.name);
            for (index, field) in record.fields.iter().enumerate() {
                self.before_field(index).text(&field.name).text(" = ").value(field.default);
            }
            self.text(" }\n");
        }
        for state in &program.states {
            self.text("state ").text(&state.name);
            match state.kind {
                StateKind::Scalar(value) => self.text(" = ").value(value).text("\n"),
                StateKind::List(ty) => self.list_type(ty).text("\n"),
            };
        }
        for input in &program.inputs {
            self.input(input);
        }
        for function in &program.functions {
            self.function(function);
        }
        for view in &program.views {
            self.scope.locals = &view.locals;
            self.text("view ").text(&view.name).text(" = ").expr(&view.value).text("\n");
        }
        for input in &program.inputs {
            if let Some(handler) = &input.handler {
                self.scope = Scope { program, params: &input.params, locals: &handler.locals };
                self.input = &input.name;
                self.text("\non ").text(&input.name).block(&handler.body).text("\n");
            }
        }
    }

    fn input(&mut self, input: &Input) {
        self.text("input ").text(&input.name).text(" = message");
        for (index, param) in input.params.iter().enumerate() {
            self.before_field(index).text(&param.name);
            match param.ty {
                ParamType::U32 => self.text(": u32"),
                ParamType::Number => self.text(": number"),
                ParamType::Bool => self.text(": bool"),
                ParamType::Rows(record) => self.list_type(ListType { record, key: None }),
            };
        }
        self.text(if input.params.is_empty() { "\n" } else { " }\n" });
    }

    fn function(&mut self, function: &'a Function) {
        self.scope.locals = &function.locals;
        self.text("fn ").text(&function.name);
        for (index, param) in function.locals[..function.arity].iter().enumerate() {
            self.text(if index == 0 { "(" } else { ", " }).text(&param.name);
        }
        self.text(if function.arity == 0 { " = " } else { ") = " });
        self.expr(&function.value).text("\n");
    }

    fn list_type(&mut self, ty: ListType) -> &mut Self {
        let record = &self.scope.program.records[ty.record.index()];
        self.text(": list of ").text(&record.name);
        match ty.key {
            Some(key) => self.text(" by ").text(&record.fields[key.index()].name),
            None => self,
        }
    }

    fn new_line(&mut self) -> &mut Self {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n(' ', 2 * self.indent));
        self
    }

    /// Writes a block with one statement a line.
    fn block(&mut self, block: &[Stmt]) -> &mut Self {
        if block.is_empty() {
            return self.text(" { }");
        }
        self.text(" {").indent += 1;
        for stmt in block {
            deep(|| self.new_line().stmt(stmt));
        }
        self.indent -= 1;
        self.new_line().text("}")
    }

    /// Writes a block on the current line if it is short and simple.
    fn compact_block(&mut self, block: &[Stmt]) -> &mut Self {
        if let [only] = block
            && only.blocks().next().is_none()
        {
            let head_end = self.out.len();
            self.text(" { ").stmt(only).text(" }");
            if self.out.bytes().rev().take(WIDTH + 1).any(|byte| byte == b'\n') {
                return self;
            }
            self.out.truncate(head_end);
        }
        self.block(block)
    }

    fn stmt(&mut self, stmt: &Stmt) -> &mut Self {
        match &stmt.kind {
            StmtKind::Let(local, value) => self.text("let ").local(*local).text(" = ").expr(value),
            StmtKind::LetList(local) => {
                let ty = self.scope.list_type(ListRef::Local(*local));
                self.text("let ").local(*local).list_type(ty)
            }
            StmtKind::Assign(var, value) => self.var(*var).text(" = ").expr(value),
            StmtKind::Store(item, field, value) => self.field(item, *field).text(" = ").expr(value),
            StmtKind::If(test, then, other) if other.is_empty() => {
                self.text("if ").expr(test).compact_block(then)
            }
            StmtKind::If(..) => self.branches(stmt),
            StmtKind::Count(local, from, to, body) => {
                self.text("for ").local(*local).text(" in ").range(from, to).compact_block(body)
            }
            StmtKind::Walk(walk, body) => self.text("for ").walk(walk).compact_block(body),
            StmtKind::While(test, body) => self.text("while ").expr(test).compact_block(body),
            StmtKind::Break => self.text("break"),
            StmtKind::Require(test) => self.text("require ").expr(test),
            StmtKind::Insert(list, literal) => self.insertion(*list, literal),
            StmtKind::Remove(list, which) => {
                self.list(*list).text(".remove(").expr(which).text(")")
            }
        }
    }

    fn branches(&mut self, first: &Stmt) -> &mut Self {
        let mut rest = std::slice::from_ref(first);
        while let [Stmt { kind: StmtKind::If(test, then, other), .. }] = rest {
            self.text("if ").expr(test).block(then);
            match other[..] {
                [] => return self,
                [Stmt { kind: StmtKind::If(..), .. }] => self.text(" else "),
                _ => self.text(" else"),
            };
            rest = other;
        }
        self.block(rest)
    }

    fn insertion(&mut self, list: ListRef, literal: &Literal) -> &mut Self {
        let record = self.scope.record(list);
        let verb = if self.scope.list_type(list).key.is_some() { ".add(" } else { ".append(" };
        self.list(list).text(verb).text(&record.name);
        for (index, (field, value)) in literal.fields.iter().enumerate() {
            self.before_field(index).text(&record.fields[field.index()].name);
            self.text(": ").expr(value);
        }
        match &literal.rest {
            Some(item) => self.before_field(literal.fields.len()).text("..").expr(item),
            None if literal.fields.is_empty() => self.text(" {"),
            None => self,
        }
        .text(" })")
    }

    fn local(&mut self, local: LocalId) -> &mut Self {
        self.var(Var::Local(local))
    }

    fn var(&mut self, var: Var) -> &mut Self {
        self.text(self.scope.var_name(var))
    }

    fn list(&mut self, list: ListRef) -> &mut Self {
        if let ListRef::Rows(_) = list {
            self.text(self.input).text(".");
        }
        self.text(self.scope.list_name(list))
    }

    fn field(&mut self, item: &Expr, field: FieldId) -> &mut Self {
        let list = self.scope.list_of(item).expect("a field belongs to an item");
        let name = &self.scope.record(list).fields[field.index()].name;
        self.operand(item, Tightness::Primary).text(".").text(name)
    }

    fn range(&mut self, from: &Expr, to: &Expr) -> &mut Self {
        self.expr(from).text(" .. ").expr(to)
    }

    fn walk(&mut self, walk: &Walk) -> &mut Self {
        self.local(walk.local).text(" in ").list(walk.list);
        if let Some((from, to)) = &walk.slice {
            self.text("[").range(from, to).text("]");
        }
        match &walk.filter {
            Some(test) => self.text(" where ").expr(test),
            None => self,
        }
    }

    /// Writes an expression, in parentheses if it binds more loosely than `needed`.
    fn operand(&mut self, expr: &Expr, needed: Tightness) -> &mut Self {
        let tightness = match expr.kind {
            ExprKind::Binary(op, ..) => op.tightness(),
            ExprKind::Step(direction, ..) => direction.operator().tightness(),
            // A prefix form is never an item, so nothing that can take it binds more tightly.
            _ => Tightness::Primary,
        };
        if tightness < needed { self.text("(").expr(expr).text(")") } else { self.expr(expr) }
    }

    fn binary(&mut self, op: Binary, left: &Expr, right: &Expr) -> &mut Self {
        if op.tightness() == Tightness::Primary {
            return self.call(op.symbol(), [left, right]);
        }
        self.operand(left, op.tightness()).text(" ").text(op.symbol()).text(" ");
        self.operand(right, op.tightness().tighter())
    }

    fn call<'e>(&mut self, name: &str, arguments: impl IntoIterator<Item = &'e Expr>) -> &mut Self {
        self.text(name);
        for (index, argument) in arguments.into_iter().enumerate() {
            self.text(if index == 0 { "(" } else { ", " }).expr(argument);
        }
        self.text(")")
    }

    fn expr(&mut self, expr: &Expr) -> &mut Self {
        deep(|| self.expr_kind(&expr.kind))
    }

    fn expr_kind(&mut self, kind: &ExprKind) -> &mut Self {
        match kind {
            ExprKind::Constant(value) => self.value(*value),
            ExprKind::Var(var) => self.var(*var),
            ExprKind::Param(id) => {
                let name = &self.scope.params[id.index()].name;
                self.text(self.input).text(".").text(name)
            }
            ExprKind::Unary(op, a) if op.is_named() => self.call(op.symbol(), [&**a]),
            ExprKind::Unary(op, a) => self.text(op.symbol()).operand(a, Tightness::Prefix),
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right),
            ExprKind::Step(direction, item, n) => self.binary(direction.operator(), item, n),
            ExprKind::Clamp(parts) => self.call("clamp", parts.each_ref()),
            ExprKind::If(parts) => {
                let [test, then, other] = &**parts;
                self.text("if ").expr(test).text(" { ").expr(then).text(" } else ");
                match other.kind {
                    ExprKind::If(_) => self.expr(other),
                    _ => self.text("{ ").expr(other).text(" }"),
                }
            }
            ExprKind::Index(list, at) => self.list(*list).text("[").expr(at).text("]"),
            ExprKind::ItemIndex(item) => {
                let list = self.scope.list_of(item).expect("this index is an item");
                self.list(list).text("[").expr(item).text("]")
            }
            ExprKind::Call(id, arguments) => {
                let name = &self.scope.program.functions[id.index()].name;
                if arguments.is_empty() { self.text(name) } else { self.call(name, arguments) }
            }
            ExprKind::Bind(local, value, body) => {
                self.text("(let ").local(*local).text(" = ").expr(value);
                self.text("; ").expr(body).text(")")
            }
            ExprKind::Has(list, key) => self.list(*list).call(".has", [&**key]),
            ExprKind::Count(list) => self.list(*list).text(".count"),
            ExprKind::End(list, End::First) => self.list(*list).text(".first"),
            ExprKind::End(list, End::Last) => self.list(*list).text(".last"),
            ExprKind::Field(item, field) => self.field(item, *field),
            ExprKind::Position(item) => self.operand(item, Tightness::Primary).text(".position"),
            ExprKind::Fold(walk, fold) => match fold {
                Fold::Count => self.text("count("),
                Fold::Sum(value) => self.text("sum(").expr(value).text(" for "),
                Fold::Min(value) => self.text("min(").expr(value).text(" for "),
                Fold::Max(value) => self.text("max(").expr(value).text(" for "),
            }
            .walk(walk)
            .text(")"),
        }
    }
}
