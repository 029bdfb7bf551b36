//! Expressions that differ from another in one part only.
//!
//! An executor that reuses a value or a row must first decide that two expressions are the same.
//! Two drawn apart differ in so many places that even a careless test tells them apart.

use std::mem::discriminant;

use lockstep_syntax::Binary::{self, *};
use lockstep_syntax::{Direction, End, Expr, ExprKind, FieldId, Scope, Value};

use super::Generator;
use super::ranged::{Num, Range};
use super::scope::Holds;

/// Operators that take and give the same types.
const SIBLINGS: [(Binary, Binary); 6] = [
    (Add, Subtract),
    (Min, Max),
    (Less, LessEqual),
    (Greater, GreaterEqual),
    (Equal, NotEqual),
    (And, Or),
];

impl Generator<'_> {
    /// `value` with another constant, variable, field, end or operator in one place.
    pub fn twin(&mut self, value: &Num) -> Option<Num> {
        let mut expr = value.expr.clone();
        self.vary(&mut expr)?;
        Some(Num { expr, range: Range::LOOSE })
    }

    /// Changes one node, unless none can be changed.
    fn vary(&mut self, expr: &mut Expr) -> Option<()> {
        if self.choices.chance(50) {
            self.vary_operand(expr).or_else(|| self.vary_node(expr))
        } else {
            self.vary_node(expr).or_else(|| self.vary_operand(expr))
        }
    }

    fn vary_operand(&mut self, expr: &mut Expr) -> Option<()> {
        let operand = match &mut expr.kind {
            ExprKind::Unary(_, a)
            | ExprKind::Index(_, a)
            | ExprKind::Has(_, a)
            | ExprKind::Field(a, _)
            | ExprKind::Position(a) => &mut **a,
            ExprKind::Binary(_, a, b) | ExprKind::Step(_, a, b) => self.choices.any_of([a, b])?,
            ExprKind::Clamp(parts) | ExprKind::If(parts) => {
                self.choices.any_of(parts.iter_mut())?
            }
            _ => return None,
        };
        self.vary(operand)
    }

    fn vary_node(&mut self, expr: &mut Expr) -> Option<()> {
        match &mut expr.kind {
            ExprKind::Constant(Value::Number(number)) => *number += 1.0,
            ExprKind::Constant(Value::Bool(truth)) => *truth = !*truth,
            ExprKind::Var(var) => {
                let is_number = |holds| matches!(holds, Holds::Number(_));
                self.bindings().find(|name| name.var == *var && is_number(name.holds))?;
                let other = self
                    .pick(|name| name.var != *var && is_number(name.holds) && name.is_settled());
                *var = other?.var;
            }
            ExprKind::Binary(op, ..) => {
                let &(a, b) = SIBLINGS.iter().find(|&&(a, b)| *op == a || *op == b)?;
                *op = if *op == a { b } else { a };
            }
            ExprKind::Field(item, field) => *field = self.sibling_field(item, *field)?,
            ExprKind::End(_, end) => *end = if *end == End::First { End::Last } else { End::First },
            ExprKind::Step(way, ..) => {
                *way = if *way == Direction::On { Direction::Back } else { Direction::On };
            }
            _ => return None,
        }
        Some(())
    }

    /// Another of the item's fields that has the type of `field`.
    fn sibling_field(&mut self, item: &Expr, field: FieldId) -> Option<FieldId> {
        let scope =
            Scope { program: &self.program, params: &self.body.params, locals: &self.body.locals };
        let name = scope.list_of(item)?;
        let list = *self.lists.matching(|list| list.name == name).first()?;
        let fields = &self.program.records[self.lists[list].record.index()].fields;
        let ty = |field: FieldId| discriminant(&fields[field.index()].default);
        let all = (0..fields.len() as u32).map(FieldId);
        self.choices.any_of(all.filter(|&other| other != field && ty(other) == ty(field)))
    }
}
