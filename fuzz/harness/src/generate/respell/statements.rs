//! Respellings of a statement. Each gives the statements that take its place, if it applies.

use lockstep_syntax::Binary::*;
use lockstep_syntax::{
    Block, Direction, End, Expr, ExprKind, Fold, ListRef, Program, Scope, StateKind, Stmt,
    StmtKind, Type, Value, Var, Walk, deep,
};

use super::Rewriting;
use crate::tree::build::*;
use crate::tree::{self, Owner, StmtSite, is_same};

pub(super) fn while_for_for(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let StmtKind::Count(counter, from, to, body) = &old.kind else { return None };
    // The counter now outlives the loop, where another may have its name.
    let name = tree::new_name(&rewriting.program, "held");
    tree::handler(&mut rewriting.program, rewriting.input).locals[counter.index()].name = name;
    let mut new = vec![bind(*counter, from.clone())];
    let mut bound = to.clone();
    if !matches!(to.kind, ExprKind::Constant(_) | ExprKind::Param(_)) {
        let name = rewriting.new_local(Type::Number);
        new.push(bind(name, std::mem::replace(&mut bound, local(name))));
    }
    let next = assign(Var::Local(*counter), binary(Add, local(*counter), number(1)));
    let body = body.iter().cloned().chain([next]).collect();
    new.push(stmt(StmtKind::While(binary(Less, local(*counter), bound), body)));
    Some(new)
}

/// A walk's body, under its `where` if it has one.
fn filtered(walk: &Walk, body: Block) -> Block {
    match &walk.filter {
        Some(filter) => vec![when(filter.clone(), body)],
        None => body,
    }
}

/// The item at a position.
fn item_at(scope: Scope, list: ListRef, position: Expr) -> Expr {
    match scope.list_type(list).key {
        Some(_) => step(Direction::On, end(list, End::First), position),
        None => index(list, position),
    }
}

pub(super) fn count_for_walk(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let StmtKind::Walk(walk @ Walk { slice: None, .. }, body) = &old.kind else { return None };
    let counter = rewriting.new_local(Type::Number);
    let item = bind(walk.local, item_at(rewriting.scope, walk.list, local(counter)));
    let body = [item].into_iter().chain(filtered(walk, body.clone())).collect();
    Some(vec![repeat(counter, count(walk.list), body)])
}

pub(super) fn if_for_where(_: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let StmtKind::Walk(walk @ Walk { filter: Some(_), .. }, body) = &old.kind else { return None };
    let head = Walk { filter: None, ..walk.clone() };
    Some(vec![stmt(StmtKind::Walk(head, filtered(walk, body.clone())))])
}

/// The parts of a statement that it evaluates once, before its own effect.
fn evaluated_once(old: &Stmt) -> Vec<&Expr> {
    let is_once = !tree::is_loop(old);
    old.exprs().filter(|_| is_once).collect()
}

/// The statement with `other` in place of one of its parts.
fn with_part(old: &Stmt, part: &Expr, other: &Expr) -> Stmt {
    fn visit(expr: &mut Expr, part: &Expr, other: &Expr) {
        if expr.span == part.span {
            *expr = other.clone();
        } else {
            expr.children_mut().for_each(|child| deep(|| visit(child, part, other)));
        }
    }
    let mut new = old.clone();
    new.exprs_mut().for_each(|root| visit(root, part, other));
    new
}

pub(super) fn loop_for_fold(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let mut parts = evaluated_once(old).into_iter().flat_map(tree::descendants);
    let (fold, walk, term) = parts.find_map(|part| match &part.kind {
        ExprKind::Fold(walk, Fold::Count) => Some((part, walk, number(1))),
        ExprKind::Fold(walk, Fold::Sum(term)) => Some((part, walk, (**term).clone())),
        _ => None,
    })?;
    let total = rewriting.new_local(Type::Number);
    let add = assign(Var::Local(total), binary(Add, local(total), term));
    let walk = stmt(StmtKind::Walk((**walk).clone(), vec![add]));
    Some(vec![bind(total, number(0)), walk, with_part(old, fold, &local(total))])
}

pub(super) fn negated_if(_: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let StmtKind::If(test, then, otherwise) = &old.kind else { return None };
    Some(vec![stmt(StmtKind::If(not(test.clone()), otherwise.clone(), then.clone()))])
}

pub(super) fn nested_ifs(_: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let StmtKind::If(test, then, otherwise) = &old.kind else { return None };
    let ExprKind::Binary(op @ (And | Or), a, b) = &test.kind else { return None };
    let inner = vec![stmt(StmtKind::If((**b).clone(), then.clone(), otherwise.clone()))];
    let (then, otherwise) =
        if *op == And { (inner, otherwise.clone()) } else { (then.clone(), inner) };
    Some(vec![stmt(StmtKind::If((**a).clone(), then, otherwise))])
}

pub(super) fn joined_ifs(_: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let StmtKind::If(outer, then, otherwise) = &old.kind else { return None };
    let [Stmt { kind: StmtKind::If(inner, body, inner_otherwise), .. }] = &then[..] else {
        return None;
    };
    let test = binary(And, outer.clone(), inner.clone());
    (otherwise.is_empty() && inner_otherwise.is_empty()).then(|| vec![when(test, body.clone())])
}

/// What an assignment or a store writes to, as an expression, and the value that it writes.
fn written(old: &Stmt) -> Option<(Expr, &Expr)> {
    match &old.kind {
        StmtKind::Assign(var, value) => Some((node(ExprKind::Var(*var)), value)),
        StmtKind::Store(item, name, value) => Some((field(item.clone(), *name), value)),
        _ => None,
    }
}

/// The same assignment or store, of another value.
fn writing(old: &Stmt, value: &Expr) -> Stmt {
    let mut new = old.clone();
    new.exprs_mut().last().into_iter().for_each(|last| *last = value.clone());
    new
}

pub(super) fn if_for_extreme(_: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let (place, value) = written(old)?;
    let ExprKind::Binary(op @ (Min | Max), a, b) = &value.kind else { return None };
    let other = [(a, b), (b, a)].into_iter().find(|(own, _)| is_same(own, &place))?.1;
    let test = binary(if *op == Min { Less } else { Greater }, (**other).clone(), place);
    Some(vec![when(test, vec![writing(old, other)])])
}

pub(super) fn if_for_choice(_: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let ExprKind::If(parts) = &written(old)?.1.kind else { return None };
    let [test, a, b] = &**parts;
    Some(vec![stmt(StmtKind::If(test.clone(), vec![writing(old, a)], vec![writing(old, b)]))])
}

pub(super) fn choice_for_if(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let StmtKind::If(test, then, otherwise) = &old.kind else { return None };
    let [only] = &then[..] else { return None };
    let (place, value) = written(only)?;
    tree::zero_of(rewriting.scope.type_of(value))?;
    let other = match &otherwise[..] {
        [] => place,
        [other] => written(other).filter(|(theirs, _)| is_same(theirs, &place))?.1.clone(),
        _ => return None,
    };
    Some(vec![writing(only, &choice(test.clone(), value.clone(), other))])
}

/// Names the statement's last operand, or failing that its last expression.
pub(super) fn let_put_in(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let root = *evaluated_once(old).last()?;
    let is_compound = |expr: &&Expr| expr.children().next().is_some();
    let is_eager =
        !matches!(root.kind, ExprKind::If(_) | ExprKind::Fold(..) | ExprKind::Binary(And | Or, ..));
    let part = root.children().filter(|_| is_eager).filter(is_compound).last();
    let part =
        part.or(Some(root).filter(is_compound).filter(|_| tree::declared_by(old).is_none()))?;
    let name = rewriting.new_local(rewriting.scope.type_of(part));
    Some(vec![bind(name, part.clone()), with_part(old, part, &local(name))])
}

pub(super) fn let_taken_out(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let StmtKind::Let(name, value) = old.kind.clone() else { return None };
    let (owner, var) = (Owner::Handler(rewriting.input), Var::Local(name));
    let assigns = |site: &StmtSite| {
        site.input == rewriting.input
            && matches!(site.stmt.kind, StmtKind::Assign(to, _) if to == var)
    };
    if tree::stmts(rewriting.scope.program).iter().any(assigns) {
        return None;
    }
    let inline =
        move |program: &mut Program| tree::substitute(program, owner, &ExprKind::Var(var), &value);
    rewriting.afterwards = Some(Box::new(inline));
    Some(Vec::new())
}

pub(super) fn state_for_local(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let StmtKind::Let(name, value) = old.kind.clone() else { return None };
    let (input, first) = (rewriting.input, tree::zero_of(rewriting.scope.type_of(&value))?);
    let promote = move |program: &mut Program| {
        tree::local_to_state(program, input, name, StateKind::Scalar(first));
    };
    rewriting.afterwards = Some(Box::new(promote));
    Some(vec![assign(Var::Local(name), value)])
}

/// Moves the statement's last expression into a function of the locals and cells that it reads.
pub(super) fn call_for_expression(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let root = old.exprs().last().filter(|root| root.children().next().is_some())?;
    let call = tree::outlined(&mut rewriting.program, rewriting.scope, root, &mut |_| false)?;
    Some(vec![with_part(old, root, &call)])
}

/// Moves the statement's last number into a function without parameters.
pub(super) fn name_for_constant(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let is_number = |part: &&Expr| matches!(part.kind, ExprKind::Constant(Value::Number(_)));
    let constant = old.exprs().flat_map(tree::descendants).filter(is_number).last()?;
    let call = tree::outlined(&mut rewriting.program, rewriting.scope, constant, &mut |_| false)?;
    Some(vec![with_part(old, constant, &call)])
}
