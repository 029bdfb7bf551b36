//! Edits of when statements run: under which tests, in what order and how often.

use lockstep_syntax::Binary::*;
use lockstep_syntax::{
    Block, Direction, End, ExprKind, LocalId, StmtKind, Type, Unary, Value, Var, Walk,
};

use super::site::{Place, Site};
use super::values;
use crate::tree::build::*;
use crate::tree::{self, StmtSite};

/// Edits the block that holds the site, given the site's place in it.
fn edit_block(site: &mut Site, edit: impl FnOnce(&mut Block, usize) -> Option<()>) -> Option<()> {
    let (at, mut edit, mut outcome) = (site.at.stmt.span, Some(edit), None);
    tree::edit_blocks(&mut site.new.program, site.at.input, |block| {
        if let Some(place) = block.iter().position(|stmt| stmt.span == at)
            && let Some(edit) = edit.take()
        {
            outcome = edit(block, place);
        }
    });
    outcome
}

/// Replaces the statement, or the rest of its block if that needs its `let`, by what `wrap` makes of it.
fn enclose(site: &mut Site, wrap: impl FnOnce(Block) -> Block) -> Option<()> {
    let takes_rest = tree::declared_by(site.at.stmt).is_some() || site.choices.chance(20);
    edit_block(site, |block, place| {
        let end = if takes_rest { block.len() } else { place + 1 };
        let inner = block.drain(place..end).collect();
        block.splice(place..place, wrap(inner));
        Some(())
    })
}

/// Moves a statement under a new `if`. An `if` may leave its own test outside, in a `let`.
pub(super) fn mask(site: &mut Site) -> Option<()> {
    site.at.inside?;
    let test = site.test();
    if let StmtKind::If(own, ..) = &site.at.stmt.kind
        && site.choices.chance(50)
    {
        let parts = tree::descendants(own).into_iter();
        let part = site.choices.any_of(parts.filter(|it| site.scope.type_of(it) == Type::Bool))?;
        let name = site.new_local(Type::Bool);
        site.replace(vec![
            bind(name, node(part.kind.clone())),
            when(test, vec![site.at.stmt.clone()]),
        ]);
        site.replace_expr(part, &local(name));
        return Some(());
    }
    enclose(site, |inner| vec![when(test, inner)])
}

/// Makes a statement one arm of an `if`, and a copy with one part changed the other. An `if` that has no
/// `else` gets one in that way, or one of its arms' statements is written in the other too.
pub(super) fn fork(site: &mut Site) -> Option<()> {
    site.at.inside?;
    let (test, mut own, mut other) = match &site.at.stmt.kind {
        StmtKind::Let(..) => return None,
        StmtKind::If(test, then, otherwise) => (test.clone(), then.clone(), otherwise.clone()),
        _ => (site.test(), vec![site.at.stmt.clone()], Vec::new()),
    };
    let mut copy = site.choices.any_of(&own)?.clone();
    let root = site.choices.any_of(copy.exprs_mut())?;
    values::vary(site, root)?;
    other.push(copy);
    if !matches!(site.at.stmt.kind, StmtKind::If(..)) {
        (own, other) = site.choices.either_way(own, other);
    }
    site.replace(vec![stmt(StmtKind::If(test, own, other))]);
    Some(())
}

/// Moves a statement out of the `if` or the inner loop that it is in.
pub(super) fn unmask(site: &mut Site) -> Option<()> {
    let outer = StmtSite { stmt: site.around.last().filter(|_| site.around.len() > 1)?, ..site.at };
    let (moved, mut rest) = (site.at.stmt.clone(), outer.stmt.clone());
    rest.blocks_mut().for_each(|block| block.retain(|stmt| stmt.span != moved.span));
    let (first, second) = site.choices.either_way(moved, rest);
    tree::replace_stmt(&mut site.new.program, outer, vec![first, second]);
    Some(())
}

/// Names a part of the statement with a `let` some statements earlier, or in a block further out.
pub(super) fn hoist(site: &mut Site) -> Option<()> {
    let is_worth = |kind: &ExprKind| !matches!(kind, ExprKind::Constant(_) | ExprKind::Param(_));
    let parts = site.own_exprs().into_iter().filter(|part| is_worth(&part.kind));
    let part = site.choices.any_of(parts)?;
    let at = site.at.stmt.span;
    let is_earlier = |other: &&StmtSite| {
        // The site stays in the scope of a `let` before `other` if their block or an outer one has it.
        let (around, visible) = tree::surroundings(&site.old.program, **other);
        let shares_block = around.last().is_none_or(|outer| {
            let has =
                |block: &Block, span| block.iter().any(|stmt| stmt.span.range().contains(span));
            let starts = [at, other.stmt.span].map(|span| span.start as usize);
            outer.blocks().any(|block| starts.iter().all(|start| has(block, start)))
        });
        other.stmt.span.start <= at.start && shares_block && tree::is_closed(part, &visible)
    };
    let earlier: Vec<_> = site.neighbours.iter().filter(is_earlier).collect();
    let before = *site.choices.any_of(earlier)?;
    let name = site.new_local(site.scope.type_of(part));
    site.replace_expr(part, &local(name));
    site.at = before;
    edit_block(site, |block, place| {
        block.insert(place, bind(name, part.clone()));
        Some(())
    })
}

/// Exchanges the statement with another of its block.
pub(super) fn swap(site: &mut Site) -> Option<()> {
    let distance = site.choices.one_of(&[1, 1, 1, 2]);
    edit_block(site, |block, place| {
        let other = place.checked_sub(distance).or(Some(place + distance));
        block.get(other?)?;
        block.swap(place, other?);
        Some(())
    })
}

/// Writes the statement twice, mostly with one part changed.
pub(super) fn repeat_varied(site: &mut Site) -> Option<()> {
    site.choose_side();
    let mut copy = Some(site.at.stmt.clone()).filter(|it| tree::declared_by(it).is_none())?;
    if site.choices.chance(75) {
        let root = site.choices.any_of(copy.exprs_mut())?;
        values::vary(site, root)?;
    }
    site.put(vec![copy]);
    Some(())
}

pub(super) fn drop(site: &mut Site) -> Option<()> {
    site.at.inside?;
    site.replace(Vec::new());
    Some(())
}

/// Ends the loop or the event in some later round, so that a batch's effects must be taken back.
pub(super) fn leave(site: &mut Site) -> Option<()> {
    site.choose_side();
    site.at.inside?;
    // A test of what the loop has changed cannot be made before the changes.
    let mut seen = unary(Unary::Floor, site.value());
    if let Some(counter) = site.counter() {
        seen = binary(Add, seen, counter);
    }
    let period = site.choices.one_of(&[5, 7, 11, 13, 29]);
    let now =
        binary(Equal, binary(Remainder, seen, number(period)), number(site.choices.below(period)));
    let exit = match site.choices.chance(25) {
        true => stmt(StmtKind::Require(not(now))),
        false => when(now, vec![stmt(StmtKind::Break)]),
    };
    site.put(vec![exit]);
    Some(())
}

/// Runs the statement a few times over, in a loop of its own.
pub(super) fn nest(site: &mut Site) -> Option<()> {
    let times = number(site.choices.between(2, 4));
    let times = match (site.choices.below(3), times.kind.clone()) {
        (0, _) => times,
        // The same in every lane, but not known at load.
        (1, ExprKind::Constant(value @ Value::Number(_))) => {
            let state =
                tree::new_state(&mut site.new.program, lockstep_syntax::StateKind::Scalar(value));
            node(ExprKind::Var(Var::State(state)))
        }
        _ => site.slot(4),
    };
    let counter = site.new_local(Type::Number);
    move_with(site, counter);
    enclose(site, |inner| vec![repeat(counter, times, inner)])
}

/// May have one of the statement's items move with the counter of a new loop around it, evenly or not, so
/// that inner rounds meet the cells of other outer ones.
fn move_with(site: &mut Site, counter: LocalId) {
    let items =
        site.own_exprs().into_iter().filter(|it| matches!(site.scope.type_of(it), Type::Item(_)));
    let Some(item) = site.choices.any_of(items).filter(|_| site.choices.chance(50)) else { return };
    let (round, other) = (local(counter), number(site.choices.between(2, 5)));
    let places = match site.choices.below(4) {
        0 => round,
        1 => binary(Multiply, round, other),
        2 => binary(Multiply, round.clone(), binary(Add, round, other)),
        _ => {
            let (stride, more) = (site.choices.between(3, 12), site.choices.between(1, 3));
            binary(Remainder, binary(Multiply, round, number(stride)), number(stride + more))
        }
    };
    let moved = step(site.choices.one_of(&[Direction::On, Direction::Back]), item.clone(), places);
    let alike: Vec<_> =
        site.own_exprs().into_iter().filter(|other| tree::is_same(other, item)).collect();
    alike.into_iter().for_each(|item| site.replace_expr(item, &moved));
}

/// Runs the statement a few times over in a `while` with a counter, whose start, direction, step, test
/// and bound are each drawn. The counter is seen in the loop and after it.
pub(super) fn nest_in_while(site: &mut Site) -> Option<()> {
    let (is_up, size) =
        (site.choices.chance(65), site.choices.one_of(&[1.0, 1.0, 1.0, 2.0, 3.0, 0.5]));
    let (onwards, backwards) = if is_up { (Add, Subtract) } else { (Subtract, Add) };
    let (first, bound) = match site.choices.any_of(site.lists()).filter(|_| site.choices.chance(30))
    {
        // The statement may move such a bound.
        Some(list) => (binary(backwards, count(list), site.slot(5)), count(list)),
        None => {
            let first = match site.choices.weighted(&[4, 3, 2, 1]) {
                0 => number(site.choices.below(3)),
                1 => site.slot(3),
                2 => unary(Unary::Negate, site.slot(2)),
                _ => binary(Divide, site.slot(3), number(2)),
            };
            let (span, parts) = (site.slot(7), site.choices.one_of(&[1, 1, 2, 3]));
            // The statement may change this test's outcome.
            let span = if site.choices.chance(25) {
                choice(site.test(), number(site.choices.below(2)), number(3))
            } else {
                span
            };
            let bound = binary(onwards, number(1), span);
            (first, if parts == 1 { bound } else { binary(Divide, bound, number(parts)) })
        }
    };
    let (counter, holds) = (site.new_local(Type::Number), site.choices.one_of(&[Less, LessEqual]));
    let (low, high) = if is_up { (local(counter), bound) } else { (bound, local(counter)) };
    let test = match (site.choices.chance(75), holds) {
        (true, _) => binary(holds, low, high),
        (false, Less) => not(binary(LessEqual, high, low)),
        (false, _) => not(binary(Less, high, low)),
    };
    let [within, after] = [(); 2].map(|()| {
        let (seen, op) =
            (Place::Var(site.new_variable()), site.choices.one_of(&[Add, Add, Min, Max, Equal]));
        seen.write(if op == Equal {
            local(counter)
        } else {
            binary(op, seen.read(), local(counter))
        })
    });
    let next = assign(Var::Local(counter), binary(onwards, local(counter), number(size)));
    let steps_first = site.choices.chance(15);
    move_with(site, counter);
    enclose(site, |mut inner| {
        inner.insert(0, within);
        inner.insert(if steps_first { 0 } else { inner.len() }, next);
        vec![bind(counter, first), stmt(StmtKind::While(test, inner)), after]
    })
}

/// Makes two statements of `x = a op b`: `x = a`, then `x = x op b`. Mostly a test comes between them.
pub(super) fn split(site: &mut Site) -> Option<()> {
    let (place, value) = match &site.at.stmt.kind {
        StmtKind::Assign(var, value) => (Place::Var(*var), value),
        StmtKind::Store(item, name, value) => (Place::Cell(item.clone(), *name), value),
        _ => return None,
    };
    let ExprKind::Binary(op, a, b) = &value.kind else { return None };
    let mut parts =
        vec![place.write((**a).clone()), place.write(binary(*op, place.read(), (**b).clone()))];
    for part in &mut parts {
        if site.choices.chance(45) {
            *part = when(site.test(), vec![part.clone()]);
        }
    }
    site.replace(parts);
    Some(())
}

/// Puts in one round of another loop of the handler, at this loop's counter.
pub(super) fn splice(site: &mut Site) -> Option<()> {
    site.choose_side();
    let (own, counter) = (site.neighbours[0].stmt.span, site.counter()?);
    let others = tree::stmts(&site.old.program).into_iter().filter(|other| {
        other.input == site.at.input && other.inside.is_none() && other.stmt.span != own
    });
    let other = site.choices.any_of(others.filter(|it| tree::round_variable(it.stmt).is_some()))?;
    let (variable, value, body) = match &other.stmt.kind {
        StmtKind::Count(variable, _, _, body) => (variable, counter, body),
        StmtKind::Walk(Walk { local, list, .. }, body) => {
            (local, step(Direction::On, end(*list, End::First), counter), body)
        }
        _ => return None,
    };
    // The loops may have given their locals the same names.
    for declared in tree::stmts(&site.old.program).iter().filter(|it| it.input == site.at.input) {
        if other.stmt.span.range().contains(&declared.stmt.span.range().start)
            && let Some(id) =
                tree::declared_by(declared.stmt).or(tree::round_variable(declared.stmt))
        {
            let name = tree::new_name(&site.new.program, "held");
            tree::handler(&mut site.new.program, site.at.input).locals[id.index()].name = name;
        }
    }
    let round = std::iter::once(bind(*variable, value)).chain(body.iter().cloned()).collect();
    let test = if site.choices.chance(30) { site.test() } else { truth(true) };
    site.put(vec![when(test, round)]);
    Some(())
}
