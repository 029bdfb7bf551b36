//! Edits of expressions and of the data that events send.

use lockstep_syntax::Binary::{self, *};
use lockstep_syntax::{
    Data, Direction, End, Expr, ExprKind, FieldId, ParamType, Type, Unary, Value,
};
use strum::VariantArray;

use super::site::Site;
use crate::tree;
use crate::tree::build::*;

/// Operators that take and give the same types.
const SIBLINGS: [&[Binary]; 5] = [
    &[Add, Subtract, Multiply, Min, Max],
    &[Divide, Remainder],
    &[Less, LessEqual, Greater, GreaterEqual],
    &[Equal, NotEqual],
    &[And, Or],
];

/// Numbers that do not belong among small whole ones.
const ODD: [f64; 12] = [
    0.0,
    -0.0,
    -1.0,
    0.5,
    0.1,
    255.0,
    32_767.0,
    2_147_483_647.0,
    -2_147_483_648.0,
    3e9,
    4e15,
    1e16,
];

/// Makes another of the loop's values an operand of this statement.
pub(super) fn graft(site: &mut Site) -> Option<()> {
    let parts = site.own_exprs();
    let part = site.choices.any_of(parts)?;
    let new = match site.scope.type_of(part) {
        Type::Number => match site.choices.weighted(&[4, 4, 2, 2]) {
            0 => site.value(),
            1 => {
                let (op, other) = (site.choices.one_of(SIBLINGS[0]), site.value());
                let (a, b) = site.choices.either_way(part.clone(), other);
                binary(op, a, b)
            }
            2 => choice(site.test(), site.value(), part.clone()),
            _ => {
                let ops = Unary::VARIANTS.iter().filter(|&&op| op != Unary::Not);
                unary(*site.choices.any_of(ops)?, part.clone())
            }
        },
        Type::Bool => {
            let (op, other) = (site.choices.one_of(&[And, Or]), site.test());
            let (a, b) = site.choices.either_way(part.clone(), other);
            binary(op, a, b)
        }
        Type::Item(_) if site.choices.chance(25) => item_index(part.clone()),
        Type::Item(_) => site.near(part.clone())?,
    };
    site.replace_expr(part, &new);
    Some(())
}

/// Moves a part of the statement into a function. It may be called twice, with one argument changed.
pub(super) fn outline(site: &mut Site) -> Option<()> {
    let parts = site.own_exprs().into_iter().filter(|part| part.children().next().is_some());
    let part = site.choices.any_of(parts)?;
    let is_passed = &mut |_: &Expr| site.choices.chance(30);
    let mut call = tree::outlined(&mut site.new.program, site.scope, part, is_passed)?;
    if site.choices.chance(40) {
        let mut again = call.clone();
        if let Some(argument) = site.choices.any_of(again.children_mut()) {
            let is_nested = site.scope.type_of(part) == Type::Number && site.choices.chance(30);
            *argument = if is_nested { call.clone() } else { site.value() };
        }
        let ops = if site.scope.type_of(part) == Type::Bool { &[And, Or] } else { SIBLINGS[0] };
        call = binary(site.choices.one_of(ops), call, again);
    }
    site.replace_expr(part, &call);
    Some(())
}

/// Changes one node of the statement.
pub(super) fn vary_in_place(site: &mut Site) -> Option<()> {
    let root = site.choices.any_of(site.at.stmt.exprs())?;
    let mut varied = root.clone();
    vary(site, &mut varied)?;
    site.replace_expr(root, &varied);
    Some(())
}

/// Gives `root` another constant, variable, field, end or operator in one place.
///
/// An executor that reuses a value or a row must first decide that two expressions are the same. Two
/// drawn apart differ in so many places that even a careless test tells them apart.
pub(super) fn vary(site: &mut Site, root: &mut Expr) -> Option<()> {
    let mut expr = root;
    // Each node is as likely as any other.
    loop {
        let below = expr.children().map(|child| tree::descendants(child).len() as u32);
        match site.choices.weighted(&[1].into_iter().chain(below).collect::<Vec<_>>()) {
            0 => break,
            child => expr = expr.children_mut().nth(child - 1)?,
        }
    }
    let ty = site.scope.type_of(expr);
    match &mut expr.kind {
        ExprKind::Constant(Value::Number(number)) => *number = other_number(site, *number),
        ExprKind::Binary(op, ..) => {
            let siblings = SIBLINGS.iter().find(|siblings| siblings.contains(op))?;
            *op = *site.choices.any_of(siblings.iter().filter(|&other| other != op))?;
        }
        ExprKind::Field(item, name) => {
            let fields = site.scope.record(site.scope.list_of(item)?).fields.iter().zip(0..);
            let others = fields.filter(|(field, id)| field.default.ty() == ty && *id != name.0);
            *name = FieldId(site.choices.any_of(others)?.1);
        }
        ExprKind::End(_, end) => *end = if *end == End::First { End::Last } else { End::First },
        ExprKind::Step(way, ..) => {
            *way = if *way == Direction::On { Direction::Back } else { Direction::On };
        }
        _ => {
            *expr = match ty {
                Type::Number if site.choices.chance(50) => binary(Add, expr.clone(), number(1)),
                Type::Number => site.value(),
                Type::Bool => not(expr.clone()),
                Type::Item(_) => site.near(expr.clone())?,
            }
        }
    }
    Some(())
}

fn other_number(site: &mut Site, number: f64) -> f64 {
    match site.choices.weighted(&[3, 2, 3]) {
        0 => number + 1.0,
        1 => number - 1.0,
        _ => site.choices.one_of(&ODD),
    }
}

/// Sends an event once more, with one number changed.
pub(super) fn other_data(site: &mut Site) -> Option<()> {
    let place = site.choices.below(site.old.events.len() as u32) as usize;
    let mut event = site.old.events.get(place)?.clone();
    let params = &site.old.program.inputs[event.message.input.index()].params;
    if let Some((data, param)) = site.choices.any_of(event.message.fields.iter_mut().zip(params)) {
        let value = match data {
            Data::Scalar(value) => value,
            Data::Rows(rows) => site.choices.any_of(&mut rows.cells)?,
        };
        *value = match (*value, param.ty) {
            (Value::Bool(truth), _) => Value::Bool(!truth),
            (Value::Number(old), ParamType::U32) => {
                Value::Number((other_number(site, old) as u32).into())
            }
            (Value::Number(old), _) => Value::Number(other_number(site, old)),
        };
    }
    site.new.events.insert(place + site.choices.below(2) as usize, event);
    Some(())
}
