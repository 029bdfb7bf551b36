//! Respellings: the same program in other words, with the same results and the same work.
//!
//! A respelling may assume what programs mostly have, such as whole bounds and operands that do not
//! both fault. [`Respelling::everywhere`] keeps only the changes that the reference shows to leave a
//! case's events as they were. As mutations they need no such proof.

use lockstep_reference::Reference;
use lockstep_syntax::Binary::*;
use lockstep_syntax::{
    Block, Data, Direction, End, Expr, ExprKind, FaultKind, Fold, ListRef, LocalId, Program, Scope,
    StateId, StateKind, Stmt, StmtKind, Type, Unary, Value, Var, ViewId, Walk, deep,
};

use crate::case::Case;
use crate::tree::build::*;
use crate::tree::{self, Owner, StmtSite, is_same};

/// One way to say the same thing.
pub struct Respelling {
    /// Its name, as `NEW-for-OLD` where that fits.
    pub name: &'static str,
    rewrite: Rewrite,
}

enum Rewrite {
    /// Gives the statements that take a statement's place.
    Stmt(fn(&mut Rewriting, &Stmt) -> Option<Block>),
    /// Gives the expression that takes an expression's place.
    Expr(fn(Scope, &Expr) -> Option<Expr>),
}

const fn of_stmt(
    name: &'static str,
    rewrite: fn(&mut Rewriting, &Stmt) -> Option<Block>,
) -> Respelling {
    Respelling { name, rewrite: Rewrite::Stmt(rewrite) }
}

const fn of_expr(name: &'static str, rewrite: fn(Scope, &Expr) -> Option<Expr>) -> Respelling {
    Respelling { name, rewrite: Rewrite::Expr(rewrite) }
}

/// Every respelling.
pub static RESPELLINGS: [Respelling; 23] = [
    of_stmt("while-for-for", while_for_for),
    of_stmt("count-for-walk", count_for_walk),
    of_stmt("if-for-where", if_for_where),
    of_stmt("loop-for-fold", loop_for_fold),
    of_stmt("negated-if", negated_if),
    of_stmt("nested-ifs", nested_ifs),
    of_stmt("joined-ifs", joined_ifs),
    of_stmt("if-for-extreme", if_for_extreme),
    of_stmt("if-for-choice", if_for_choice),
    of_stmt("choice-for-if", choice_for_if),
    of_stmt("let-put-in", let_put_in),
    of_stmt("let-taken-out", let_taken_out),
    of_stmt("state-for-local", state_for_local),
    of_stmt("call-for-expression", call_for_expression),
    of_stmt("name-for-constant", name_for_constant),
    of_expr("index-by-item", index_by_item),
    of_expr("extreme-for-abs", extreme_for_abs),
    of_expr("step-for-index", step_for_index),
    of_expr("index-for-end", index_for_end),
    of_expr("choice-for-extreme", choice_for_extreme),
    of_expr("extremes-for-clamp", extremes_for_clamp),
    of_expr("swapped-operands", swapped_operands),
    of_expr("negated-comparison", negated_comparison),
];

type Afterwards = dyn FnOnce(&mut Program);

/// A program while one of its statements is rewritten.
struct Rewriting<'a> {
    /// What names meant before.
    scope: Scope<'a>,
    input: usize,
    program: Program,
    /// An edit of the whole handler, to be made once the statement has been replaced.
    afterwards: Option<Box<Afterwards>>,
}

impl Rewriting<'_> {
    fn new_local(&mut self, ty: Type) -> LocalId {
        tree::new_local(&mut self.program, self.input, ty)
    }
}

impl Respelling {
    /// The program with one statement respelt, if this applies to it. It may not be well typed.
    pub(super) fn at(&self, program: &Program, site: StmtSite) -> Option<Program> {
        let (input, owner) = (site.input, Owner::Handler(site.input));
        let scope = owner.scope(program);
        match self.rewrite {
            Rewrite::Stmt(rewrite) => {
                let mut rewriting =
                    Rewriting { scope, input, program: program.clone(), afterwards: None };
                let new = rewrite(&mut rewriting, site.stmt)?;
                let Rewriting { mut program, afterwards, .. } = rewriting;
                tree::replace_stmt(&mut program, site, new);
                afterwards.into_iter().for_each(|edit| edit(&mut program));
                Some(program)
            }
            Rewrite::Expr(rewrite) => {
                let parts: Vec<_> = site.stmt.exprs().flat_map(tree::descendants).collect();
                parts.iter().find(|part| rewrite(scope, part).is_some())?;
                let mut program = program.clone();
                tree::edit_exprs(&mut program, owner, |expr| {
                    if parts.iter().any(|part| part.span == expr.span)
                        && let Some(new) = rewrite(scope, expr)
                    {
                        *expr = new;
                    }
                });
                Some(program)
            }
        }
    }

    /// The case with every statement respelt that can be, if there is one.
    ///
    /// Each change is kept only if the case's events end as they did, so this takes the reference's time
    /// once for each statement.
    pub fn everywhere(&self, case: &Case) -> Option<Case> {
        let original = case.clone().checked()?;
        let (states, mut case) = (original.program.states.len(), original.clone());
        let expected = outcomes(&original, states);
        // From the last statement back, so that the places of those still to come do not move.
        for place in (0..tree::stmts(&original.program).len()).rev() {
            let program = self.at(&case.program, tree::stmts(&case.program)[place]);
            let respelt = program.and_then(|program| Case { program, ..case.clone() }.checked());
            case = respelt.filter(|it| outcomes(it, states) == expected).unwrap_or(case);
        }
        (case != original).then_some(case)
    }
}

/// What one event leaves to be seen, but for the places of faults.
#[derive(PartialEq)]
struct Outcome {
    fault: Option<FaultKind>,
    work: u64,
    states: Vec<Data>,
    views: Vec<Option<Value>>,
}

/// The outcome of each event, with only the first so many `states`.
fn outcomes(case: &Case, states: usize) -> Vec<Outcome> {
    let mut reference = Reference::new(&case.program);
    let outcomes = case.events.iter().map(|event| {
        reference.set_limits(event.limits);
        let ending = reference.send(&event.message);
        let views = 0..case.program.views.len() as u32;
        Outcome {
            fault: ending.fault.map(|fault| fault.kind),
            work: ending.work,
            states: (0..states as u32).map(|state| reference.state(StateId(state))).collect(),
            views: views.map(|view| reference.view(ViewId(view)).ok()).collect(),
        }
    });
    outcomes.collect()
}

fn while_for_for(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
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

fn count_for_walk(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let StmtKind::Walk(walk @ Walk { slice: None, .. }, body) = &old.kind else { return None };
    let counter = rewriting.new_local(Type::Number);
    let item = bind(walk.local, item_at(rewriting.scope, walk.list, local(counter)));
    let body = [item].into_iter().chain(filtered(walk, body.clone())).collect();
    Some(vec![repeat(counter, count(walk.list), body)])
}

fn if_for_where(_: &mut Rewriting, old: &Stmt) -> Option<Block> {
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

fn loop_for_fold(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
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

fn negated_if(_: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let StmtKind::If(test, then, otherwise) = &old.kind else { return None };
    Some(vec![stmt(StmtKind::If(not(test.clone()), otherwise.clone(), then.clone()))])
}

fn nested_ifs(_: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let StmtKind::If(test, then, otherwise) = &old.kind else { return None };
    let ExprKind::Binary(op @ (And | Or), a, b) = &test.kind else { return None };
    let inner = vec![stmt(StmtKind::If((**b).clone(), then.clone(), otherwise.clone()))];
    let (then, otherwise) =
        if *op == And { (inner, otherwise.clone()) } else { (then.clone(), inner) };
    Some(vec![stmt(StmtKind::If((**a).clone(), then, otherwise))])
}

fn joined_ifs(_: &mut Rewriting, old: &Stmt) -> Option<Block> {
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

fn if_for_extreme(_: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let (place, value) = written(old)?;
    let ExprKind::Binary(op @ (Min | Max), a, b) = &value.kind else { return None };
    let other = [(a, b), (b, a)].into_iter().find(|(own, _)| is_same(own, &place))?.1;
    let test = binary(if *op == Min { Less } else { Greater }, (**other).clone(), place);
    Some(vec![when(test, vec![writing(old, other)])])
}

fn if_for_choice(_: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let ExprKind::If(parts) = &written(old)?.1.kind else { return None };
    let [test, a, b] = &**parts;
    Some(vec![stmt(StmtKind::If(test.clone(), vec![writing(old, a)], vec![writing(old, b)]))])
}

fn choice_for_if(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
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
fn let_put_in(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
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

fn let_taken_out(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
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

fn state_for_local(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let StmtKind::Let(name, value) = old.kind.clone() else { return None };
    let (input, first) = (rewriting.input, tree::zero_of(rewriting.scope.type_of(&value))?);
    let promote = move |program: &mut Program| {
        tree::local_to_state(program, input, name, StateKind::Scalar(first));
    };
    rewriting.afterwards = Some(Box::new(promote));
    Some(vec![assign(Var::Local(name), value)])
}

/// Moves the statement's last expression into a function of the locals and cells that it reads.
fn call_for_expression(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let root = old.exprs().last().filter(|root| root.children().next().is_some())?;
    let call = tree::outlined(&mut rewriting.program, rewriting.scope, root, &mut |_| false)?;
    Some(vec![with_part(old, root, &call)])
}

/// Moves the statement's last number into a function without parameters.
fn name_for_constant(rewriting: &mut Rewriting, old: &Stmt) -> Option<Block> {
    let is_number = |part: &&Expr| matches!(part.kind, ExprKind::Constant(Value::Number(_)));
    let constant = old.exprs().flat_map(tree::descendants).filter(is_number).last()?;
    let call = tree::outlined(&mut rewriting.program, rewriting.scope, constant, &mut |_| false)?;
    Some(vec![with_part(old, constant, &call)])
}

fn index_by_item(_: Scope, old: &Expr) -> Option<Expr> {
    let ExprKind::Field(item, name) = &old.kind else { return None };
    Some(field(item_index((**item).clone()), *name))
}

/// Adding 0 clears the sign of a zero.
fn extreme_for_abs(_: Scope, old: &Expr) -> Option<Expr> {
    let ExprKind::Unary(Unary::Abs, a) = &old.kind else { return None };
    (tree::descendants(old).len() < 40).then_some(())?;
    let size = binary(Max, (**a).clone(), unary(Unary::Negate, (**a).clone()));
    Some(binary(Add, size, number(0)))
}

fn step_for_index(scope: Scope, old: &Expr) -> Option<Expr> {
    let ExprKind::Index(list, position) = &old.kind else { return None };
    let is_plain = scope.list_type(*list).key.is_none();
    is_plain.then(|| step(Direction::On, end(*list, End::First), (**position).clone()))
}

fn index_for_end(scope: Scope, old: &Expr) -> Option<Expr> {
    let ExprKind::End(list, which) = old.kind else { return None };
    let position = match which {
        End::First => number(0),
        End::Last => binary(Subtract, count(list), number(1)),
    };
    scope.list_type(list).key.is_none().then(|| index(list, position))
}

fn choice_for_extreme(_: Scope, old: &Expr) -> Option<Expr> {
    let ExprKind::Binary(op @ (Min | Max), a, b) = &old.kind else { return None };
    // Each level doubles its operands.
    (tree::descendants(old).len() < 40).then_some(())?;
    let test = binary(if *op == Min { Less } else { Greater }, (**b).clone(), (**a).clone());
    Some(choice(test, (**b).clone(), (**a).clone()))
}

fn extremes_for_clamp(_: Scope, old: &Expr) -> Option<Expr> {
    let ExprKind::Clamp(parts) = &old.kind else { return None };
    let [value, least, most] = (**parts).clone();
    Some(binary(Min, binary(Max, value, least), most))
}

fn swapped_operands(_: Scope, old: &Expr) -> Option<Expr> {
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

fn negated_comparison(_: Scope, old: &Expr) -> Option<Expr> {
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
