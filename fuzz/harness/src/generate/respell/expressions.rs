//! Respellings of an expression. Each gives the expression that takes its place, if it applies.

use lockstep_syntax::Binary::*;
use lockstep_syntax::{Direction, End, Expr, ExprKind, Scope, Unary};

use crate::tree;
use crate::tree::build::*;

pub(super) fn index_by_item(_: Scope, old: &Expr) -> Option<Expr> {
    let ExprKind::Field(item, name) = &old.kind else { return None };
    Some(field(item_index((**item).clone()), *name))
}

/// Adding 0 clears the sign of a zero.
pub(super) fn extreme_for_abs(_: Scope, old: &Expr) -> Option<Expr> {
    let ExprKind::Unary(Unary::Abs, a) = &old.kind else { return None };
    (tree::descendants(old).len() < 40).then_some(())?;
    let size = binary(Max, (**a).clone(), unary(Unary::Negate, (**a).clone()));
    Some(binary(Add, size, number(0)))
}

pub(super) fn step_for_index(scope: Scope, old: &Expr) -> Option<Expr> {
    let ExprKind::Index(list, position) = &old.kind else { return None };
    let is_plain = scope.list_type(*list).key.is_none();
    is_plain.then(|| step(Direction::On, end(*list, End::First), (**position).clone()))
}

pub(super) fn index_for_end(scope: Scope, old: &Expr) -> Option<Expr> {
    let ExprKind::End(list, which) = old.kind else { return None };
    let position = match which {
        End::First => number(0),
        End::Last => binary(Subtract, count(list), number(1)),
    };
    scope.list_type(list).key.is_none().then(|| index(list, position))
}

pub(super) fn choice_for_extreme(_: Scope, old: &Expr) -> Option<Expr> {
    let ExprKind::Binary(op @ (Min | Max), a, b) = &old.kind else { return None };
    // Each level doubles its operands.
    (tree::descendants(old).len() < 40).then_some(())?;
    let test = binary(if *op == Min { Less } else { Greater }, (**b).clone(), (**a).clone());
    Some(choice(test, (**b).clone(), (**a).clone()))
}

pub(super) fn extremes_for_clamp(_: Scope, old: &Expr) -> Option<Expr> {
    let ExprKind::Clamp(parts) = &old.kind else { return None };
    let [value, least, most] = (**parts).clone();
    Some(binary(Min, binary(Max, value, least), most))
}

pub(super) fn swapped_operands(_: Scope, old: &Expr) -> Option<Expr> {
    let ExprKind::Binary(op, a, b) = &old.kind else { return None };
    let mirrored = match op {
        Add | Multiply | Min | Max | Equal | NotEqual => *op,
        Less => Greater,
        LessEqual => GreaterEqual,
        Greater => Less,
        GreaterEqual => LessEqual,
        Subtract | Divide | Remainder | And | Or => return None,
    };
    Some(binary(mirrored, (**b).clone(), (**a).clone()))
}

pub(super) fn negated_comparison(_: Scope, old: &Expr) -> Option<Expr> {
    let ExprKind::Binary(op, a, b) = &old.kind else { return None };
    let opposite = match op {
        Less => GreaterEqual,
        LessEqual => Greater,
        Greater => LessEqual,
        GreaterEqual => Less,
        Equal => NotEqual,
        NotEqual => Equal,
        Add | Subtract | Multiply | Divide | Remainder | Min | Max | And | Or => return None,
    };
    Some(not(binary(opposite, (**a).clone(), (**b).clone())))
}
