//! Edits of statements and expressions. Each keeps every expression's type.

use lockstep_reference::Reference;
use lockstep_syntax::{
    Binary, Block, Data, End, Expr, ExprKind, ListRef, Literal, LocalId, LocalKind, StateKind,
    Stmt, StmtKind, Type, Value, Var, Walk,
};

use crate::case::Case;
use crate::tree::build::{node, number, stmt};
use crate::tree::{self, ExprSite, Owner, StmtSite, zero_of};
use crate::ways::Runner;

/// The most stand-ins that are tried for one expression.
const MOST_BORROWED: usize = 12;

/// Drops a run of statements: the halves of a long block, its quarters, and so on, the last first.
pub(super) fn drop_statements(case: &Case, site: usize) -> Option<Vec<Case>> {
    let sites = tree::stmts(&case.program);
    let bodies = case.program.inputs.iter().enumerate();
    let bodies =
        bodies.filter_map(|(input, declared)| Some((input, &declared.handler.as_ref()?.body)));
    let inner = sites.iter().flat_map(|site| site.stmt.blocks().map(|block| (site.input, block)));
    let mut runs = bodies.chain(inner).flat_map(|(input, block)| {
        let lengths = std::iter::successors(Some(block.len().div_ceil(2).max(1)), |&length| {
            (length > 1).then_some(length / 2)
        });
        lengths.flat_map(move |length| block.rchunks(length).map(move |run| (input, run)))
    });
    let (input, run) = runs.nth(site)?;
    let gone = run.first()?.span.start..run.last()?.span.end;
    Some(vec![case.edited(|case| {
        tree::edit_blocks(&mut case.program, input, |block| {
            block.retain(|stmt| !gone.contains(&stmt.span.start))
        });
    })])
}

/// Replaces a statement by its parts, or by a simpler one of another kind.
pub(super) fn simplify_statement(case: &Case, site: usize) -> Option<Vec<Case>> {
    let site = *tree::stmts(&case.program).get(site)?;
    let mut candidates = Vec::new();
    let mut replace = |new: Block| candidates.push(case.with_stmts(site, new));
    match &site.stmt.kind {
        StmtKind::If(test, then, otherwise) => {
            replace(then.clone());
            if !otherwise.is_empty() {
                replace(otherwise.clone());
                replace(vec![stmt(StmtKind::If(test.clone(), otherwise.clone(), Vec::new()))]);
            }
        }
        StmtKind::While(test, body) => {
            replace(body.clone());
            candidates.extend(counted_while(case, site, test, body));
            candidates.extend(counted_by_state(case, site, test, body));
        }
        StmtKind::Count(local, from, to, body) => {
            let counted = |from, to| {
                vec![stmt(StmtKind::Count(*local, number(from), number(to), body.clone()))]
            };
            if let (Some(Value::Number(from)), Some(Value::Number(to))) =
                (tree::literal(from), tree::literal(to))
            {
                replace(one_round(*local, number(to - 1.0), body));
                if from != 0.0 {
                    replace(counted(0.0, to - from));
                    replace(counted(from, from + ((to - from) / 2.0).floor()));
                    if (2.0..=16.0).contains(&(to - from)) {
                        replace(counted(from, to - 1.0));
                    }
                }
            }
            replace(one_round(*local, from.clone(), body));
        }
        StmtKind::Walk(walk, body) => {
            for end in [End::First, End::Last] {
                replace(one_round(walk.local, node(ExprKind::End(walk.list, end)), body));
            }
            simpler_walks(walk)
                .for_each(|walk| replace(vec![stmt(StmtKind::Walk(walk, body.clone()))]));
            candidates.insert(0, counted_walk(case, site, walk, body));
        }
        StmtKind::Insert(list, literal) => {
            let mut insert = |literal| replace(vec![stmt(StmtKind::Insert(*list, literal))]);
            insert(Literal { rest: None, ..literal.clone() });
            for place in 0..literal.fields.len() {
                let mut literal = literal.clone();
                literal.fields.remove(place);
                insert(literal);
            }
        }
        StmtKind::Let(local, value) => {
            let mut inlined = case.with_stmts(site, Vec::new());
            tree::substitute(
                &mut inlined.program,
                Owner::Handler(site.input),
                &ExprKind::Var(Var::Local(*local)),
                value,
            );
            candidates.push(inlined);
            candidates.extend(
                tree::literal(value)
                    .map(|first| promoted(case, site, *local, StateKind::Scalar(first))),
            );
        }
        StmtKind::LetList(local) => {
            let ty =
                Owner::Handler(site.input).scope(&case.program).list_type(ListRef::Local(*local));
            candidates.push(promoted(case, site, *local, StateKind::List(ty)));
            candidates.push(case.edited(|case| {
                let plain = lockstep_syntax::ListType { key: None, ..ty };
                tree::handler(&mut case.program, site.input).locals[local.index()].kind =
                    LocalKind::List(plain);
            }));
        }
        _ => {}
    }
    Some(candidates)
}

/// Bounds a growing list, or a loop over one, by the count that it reaches.
///
/// That frees whatever used to stop the growth, such as a set of the keys seen so far.
pub(super) fn bound_by_count(case: &Case, site: usize) -> Option<Vec<Case>> {
    let site = *tree::stmts(&case.program).get(site)?;
    let mut candidates = Vec::new();
    match &site.stmt.kind {
        StmtKind::If(_, then, _) => {
            for insert in then {
                let StmtKind::Insert(list, _) = insert.kind else { continue };
                let count = node(ExprKind::Count(list));
                let Some(reached) = value_after(case, site, &count) else { continue };
                let [count, reached] = [count, node(ExprKind::Constant(reached))].map(Box::new);
                let test = node(ExprKind::Binary(Binary::Less, count, reached));
                let bounded = stmt(StmtKind::If(test, vec![insert.clone()], Vec::new()));
                candidates.push(case.with_stmts(site, vec![bounded]));
            }
        }
        StmtKind::While(test, _) => {
            for expr in test.children().filter(|expr| matches!(expr.kind, ExprKind::Count(_))) {
                let bound = ExprSite { owner: Owner::Handler(site.input), expr, home: Some(site) };
                let reached = value_after(case, site, expr).map(ExprKind::Constant);
                candidates.extend(reached.map(|reached| case.with_exprs(&[bound], &node(reached))));
            }
        }
        _ => {}
    }
    Some(candidates)
}

/// Puts a value straight into a state, so that whatever carried it there can go.
pub(super) fn observe_directly(case: &Case, site: usize) -> Option<Vec<Case>> {
    let site = *tree::stmts(&case.program).get(site)?;
    let scope = Owner::Handler(site.input).scope(&case.program);
    let mut candidates = Vec::new();
    let tests = site
        .stmt
        .exprs()
        .flat_map(|value| parts_of_type(value, &|part| scope.type_of(part) == Type::Bool));
    for value in site.stmt.exprs().chain(tests).filter(|value| tree::literal(value).is_none()) {
        let Some(first) = zero_of(scope.type_of(value)) else { continue };
        let mut fresh = case.clone();
        let state = Var::State(tree::new_state(&mut fresh.program, StateKind::Scalar(first)));
        let mut values = vec![value.clone()];
        if site.inside.is_some() && first.ty() == Type::Number {
            values.push(node(ExprKind::Binary(
                Binary::Add,
                Box::new(node(ExprKind::Var(state))),
                Box::new(value.clone()),
            )));
        }
        for value in values {
            let mut new = vec![stmt(StmtKind::Assign(state, value))];
            if matches!(site.stmt.kind, StmtKind::Let(..)) {
                // Its readers go with it: the rest of its block.
                let (start, mut cut) = (site.stmt.span.start, fresh.clone());
                tree::edit_blocks(&mut cut.program, site.input, |block| {
                    if let Some(place) = block.iter().position(|stmt| stmt.span.start == start) {
                        block.splice(place.., std::mem::take(&mut new));
                    }
                });
                candidates.push(cut);
            } else {
                candidates.push(fresh.with_stmts(site, new));
            }
        }
    }
    Some(candidates)
}

/// Moves a loop's body into the counted loop before it, which often only fills a list for it.
pub(super) fn fuse_loops(case: &Case, site: usize) -> Option<Vec<Case>> {
    let sites = tree::stmts(&case.program);
    let (second, before) = (*sites.get(site)?, &sites[..site]);
    let is_first = |first: &&StmtSite| {
        first.input == second.input && first.inside.is_none() && tree::is_loop(first.stmt)
    };
    let fused =
        before.iter().rfind(is_first).filter(|_| second.inside.is_none()).and_then(|&first| {
            let StmtKind::Count(counter, from, to, head) = &first.stmt.kind else { return None };
            let tail = match &second.stmt.kind {
                StmtKind::Count(local, _, _, body) => {
                    one_round(*local, node(ExprKind::Var(Var::Local(*counter))), body)
                }
                StmtKind::Walk(walk, body) => {
                    one_round(walk.local, node(ExprKind::End(walk.list, End::Last)), body)
                }
                _ => return None,
            };
            let fused = stmt(StmtKind::Count(
                *counter,
                from.clone(),
                to.clone(),
                [head.clone(), tail].concat(),
            ));
            let mut case = case.with_stmts(first, Vec::new()).with_stmts(second, vec![fused]);
            forward_fields(&mut case, second, head);
            Some(case)
        });
    Some(fused.into_iter().collect())
}

/// Reads each field that `fill` gives a value as that value, within the loop at `reader`.
fn forward_fields(case: &mut Case, reader: StmtSite, fill: &Block) {
    let (before, owner) = (case.program.clone(), Owner::Handler(reader.input));
    let within = reader.stmt.span.start..reader.stmt.span.end;
    tree::edit_exprs(&mut case.program, owner, |expr| {
        let ExprKind::Field(item, field) = &expr.kind else { return };
        let given = fill.iter().find_map(|stmt| match &stmt.kind {
            StmtKind::Insert(list, literal)
                if Some(*list) == owner.scope(&before).list_of(item) =>
            {
                literal.fields.iter().find(|(given, _)| given == field)
            }
            _ => None,
        });
        if let Some((_, value)) = given.filter(|_| within.contains(&expr.span.start)) {
            *expr = value.clone();
        }
    });
}

fn one_round(local: LocalId, value: Expr, body: &Block) -> Block {
    std::iter::once(stmt(StmtKind::Let(local, value))).chain(body.iter().cloned()).collect()
}

fn simpler_walks(walk: &Walk) -> impl Iterator<Item = Walk> {
    [Walk { filter: None, ..walk.clone() }, Walk { slice: None, ..walk.clone() }].into_iter()
}

/// `while i < n { …; i = i + 1 }` as `for i in 0 .. n { … }`.
fn counted_while(case: &Case, site: StmtSite, test: &Expr, body: &Block) -> Option<Case> {
    let ExprKind::Binary(_, left, right) = &test.kind else { return None };
    let (local, bound) =
        [(left, right), (right, left)].into_iter().find_map(|(name, bound)| match name.kind {
            ExprKind::Var(Var::Local(local)) => Some((local, bound)),
            _ => None,
        })?;
    let mut bound = (**bound).clone();
    let mut case = case.clone();
    let is_step =
        |stmt: &Stmt| matches!(stmt.kind, StmtKind::Assign(var, _) if var == Var::Local(local));
    tree::edit_blocks(&mut case.program, site.input, |block| {
        block.retain(|stmt| match &stmt.kind {
            StmtKind::Let(declared, first) if *declared == local => {
                // A loop that counts down starts from its length.
                if tree::literal(&bound) == Some(Value::Number(0.0)) {
                    bound = first.clone();
                }
                false
            }
            _ => true,
        });
    });
    let body = body.iter().filter(|stmt| !is_step(stmt)).cloned().collect();
    Some(case.with_stmts(site, vec![stmt(StmtKind::Count(local, number(0.0), bound, body))]))
}

/// `while s < n { …; s = s + 1 }`, where `s` is a state, as `for i in 0 .. n { … }`.
fn counted_by_state(case: &Case, site: StmtSite, test: &Expr, body: &Block) -> Option<Case> {
    let (counter, bound) = match &test.kind {
        ExprKind::Binary(Binary::Greater, bound, counter) | ExprKind::Binary(_, counter, bound) => {
            (counter, bound)
        }
        _ => return None,
    };
    let ExprKind::Var(state @ Var::State(_)) = counter.kind else { return None };
    let owner = Owner::Handler(site.input);
    let mut case = case.clone();
    let local = tree::new_local(&mut case.program, site.input, Type::Number);
    let is_step = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Assign(var, _) if var == state);
    let body = body.iter().filter(|stmt| !is_step(stmt)).cloned().collect();
    let counted = stmt(StmtKind::Count(local, number(0.0), (**bound).clone(), body));
    tree::replace_stmt(&mut case.program, site, vec![counted]);
    tree::edit_exprs(&mut case.program, owner, |expr| {
        if expr.kind == counter.kind && site.stmt.span.range().contains(&expr.span.range().start) {
            expr.kind = ExprKind::Var(Var::Local(local));
        }
    });
    Some(case)
}

/// A walk as a counted loop of as many rounds, whose counter stands for its item's numbers.
fn counted_walk(case: &Case, site: StmtSite, walk: &Walk, body: &Block) -> Case {
    let count = node(ExprKind::Count(walk.list));
    let rounds =
        value_before(case, site, &count).map_or(count, |value| node(ExprKind::Constant(value)));
    let mut case = case.with_stmts(
        site,
        vec![stmt(StmtKind::Count(walk.local, number(0.0), rounds, body.clone()))],
    );
    let (owner, item) = (Owner::Handler(site.input), ExprKind::Var(Var::Local(walk.local)));
    // What is left of the item becomes `list[counter]`, marked by the want of a span.
    let indexed = node(ExprKind::Index(walk.list, Box::new(node(item.clone()))));
    tree::edit_exprs(&mut case.program, owner, |expr| match &expr.kind {
        ExprKind::Field(of, _) | ExprKind::Position(of) if **of == indexed => {
            *expr = node(item.clone())
        }
        kind if *kind == item => *expr = indexed.clone(),
        _ => {}
    });
    tree::handler(&mut case.program, site.input).locals[walk.local.index()].kind =
        LocalKind::Value(Type::Number);
    case
}

/// A local as a state, which the oracle sees without any statement that looks at it.
fn promoted(case: &Case, site: StmtSite, local: LocalId, kind: StateKind) -> Case {
    let mut case = case.with_stmts(site, Vec::new());
    tree::local_to_state(&mut case.program, site.input, local, kind);
    case
}

/// The value that `expr` has on the reference when the statement last runs.
///
/// If the last event faults, which would roll the answer back, the statement is left out.
fn value_before(case: &Case, site: StmtSite, expr: &Expr) -> Option<Value> {
    spied(case, site, expr, |spy| vec![spy, site.stmt.clone()])
        .or_else(|| spied(case, site, expr, |spy| vec![spy]))
}

/// The value that `expr` has on the reference once the statement has last run.
fn value_after(case: &Case, site: StmtSite, expr: &Expr) -> Option<Value> {
    spied(case, site, expr, |spy| vec![site.stmt.clone(), spy])
}

/// The last value of `expr`, noted by a statement that `place` puts in a block for `site`.
fn spied(
    case: &Case,
    site: StmtSite,
    expr: &Expr,
    place: impl FnOnce(Stmt) -> Block,
) -> Option<Value> {
    let first = zero_of(Owner::Handler(site.input).scope(&case.program).type_of(expr))?;
    let mut case = case.clone();
    let state = tree::new_state(&mut case.program, StateKind::Scalar(first));
    let spy = stmt(StmtKind::Assign(Var::State(state), expr.clone()));
    let case = case.with_stmts(site, place(spy)).checked()?;
    let mut reference = Reference::new(&case.program);
    let last = case.events.iter().fold(None, |_, event| Runner::send(&mut reference, event).fault);
    match reference.state(state) {
        Data::Scalar(value) if last.is_none() => Some(value),
        _ => None,
    }
}

/// Replaces an expression by its value, by one of its parts, or by something plain.
pub(super) fn simplify_expression(case: &Case, site: usize) -> Option<Vec<Case>> {
    let site = *tree::exprs(&case.program).get(site)?;
    Some(simpler_exprs(case, site).iter().map(|new| case.with_exprs(&[site], new)).collect())
}

/// Replaces an expression by a part from far below it, or by a variable or item from elsewhere.
pub(super) fn borrow_expression(case: &Case, site: usize) -> Option<Vec<Case>> {
    let sites = tree::exprs(&case.program);
    let site = *sites.get(site)?;
    let scope = site.owner.scope(&case.program);
    let mut others = tree::descendants(site.expr).split_off(1);
    if others.is_empty() {
        return Some(Vec::new());
    }
    let is_name = |other: &&ExprSite| {
        other.owner == site.owner && matches!(other.expr.kind, ExprKind::Var(_) | ExprKind::End(..))
    };
    others.extend(sites.iter().filter(is_name).map(|other| other.expr));
    let mut new: Vec<Expr> = Vec::new();
    for other in others.into_iter().map(|other| node(other.kind.clone())) {
        if scope.type_of(&other) == scope.type_of(site.expr) && !new.contains(&other) {
            new.push(other);
        }
    }
    Some(new.iter().take(MOST_BORROWED).map(|new| case.with_exprs(&[site], new)).collect())
}

/// What an expression might give way to, best first.
pub(super) fn simpler_exprs(case: &Case, ExprSite { owner, expr, home }: ExprSite) -> Vec<Expr> {
    if matches!(expr.kind, ExprKind::Constant(_)) {
        return Vec::new();
    }
    let scope = owner.scope(&case.program);
    let ty = scope.type_of(expr);
    let value = home.and_then(|home| value_before(case, home, expr));
    let mut simpler: Vec<Expr> =
        value.map(|value| node(ExprKind::Constant(value))).into_iter().collect();
    match (ty, home.and_then(|home| home.inside).map(|inside| &inside.kind)) {
        (Type::Bool, _) => {
            simpler.extend([true, false].map(|value| node(ExprKind::Constant(Value::Bool(value)))))
        }
        (Type::Number, _) if tree::literal(expr).is_some() => {}
        (Type::Number, Some(StmtKind::Count(counter, ..))) => {
            simpler.extend([node(ExprKind::Var(Var::Local(*counter))), number(1.0)])
        }
        (Type::Number, _) => simpler.extend([number(1.0), number(0.0)]),
        (Type::Item(list), Some(StmtKind::Walk(walk, _))) if walk.list == list => {
            simpler.push(node(ExprKind::Var(Var::Local(walk.local))))
        }
        (Type::Item(list), _) => simpler.push(node(ExprKind::End(list, End::Last))),
    }
    simpler.extend(parts_of_type(expr, &|part| scope.type_of(part) == ty).into_iter().cloned());
    match &expr.kind {
        ExprKind::Fold(walk, fold) => {
            simpler.extend(
                simpler_walks(walk).map(|walk| node(ExprKind::Fold(Box::new(walk), fold.clone()))),
            );
        }
        ExprKind::Position(item) | ExprKind::Field(item, _) if ty == Type::Number => {
            simpler.extend(scope.list_of(item).map(|list| node(ExprKind::Count(list))));
        }
        _ => {}
    }
    simpler
}

/// The nearest parts below `expr` that are `wanted`.
fn parts_of_type<'a>(expr: &'a Expr, wanted: &dyn Fn(&Expr) -> bool) -> Vec<&'a Expr> {
    let nearest = |child| {
        if wanted(child) {
            vec![child]
        } else {
            lockstep_syntax::deep(|| parts_of_type(child, wanted))
        }
    };
    expr.children().flat_map(nearest).collect()
}
