//! Stores to cells that many rounds share, by rows that are on no line.

use lockstep_syntax::Binary::*;
use lockstep_syntax::{StmtKind, Type};

use super::Generator;
use super::access::Guarded;
use super::ranged::{Range, select};
use super::scope::{Holds, Role};
use crate::tree::build::not;

/// Sums and extremes into cells that many rounds share.
pub(super) fn into_a_cell(g: &mut Generator) -> Option<()> {
    let (Guarded { guard, mut item }, field) = if g.choices.chance(40) {
        g.target(Type::Number)?
    } else {
        let cells = g.choices.between(1, 4);
        let (list, slot) = (g.table(cells)?, g.slot(cells));
        let item = g.index(list, g.lists[list].key(slot));
        (Guarded { guard: None, item }, g.writable_field(list, Type::Number)?)
    };
    g.guarded(guard, |g| {
        if g.choices.chance(30) {
            let name = g.bind(item.expr, Holds::Item(item.list), Role::Fixed);
            item.expr = g.read(name).expr();
        }
        match g.choices.weighted(&[6, 1, 2, 1]) {
            0 => return g.update(&item, field),
            1 => {}
            3 => {
                // Only some rounds look at what the last to come here has left.
                g.maybe_masked(100, |g| g.observe(item.cell(field)));
                let value = g.stored_value();
                return g.set(&item, field, value);
            }
            _ => {
                let sum = item.cell(field) + g.increment(100);
                return g.set(&item, field, sum);
            }
        }
        // The new value is made in every round, and stored only in some.
        let new = g.derived(item.cell(field));
        let new = g.hidden(new.expr, Holds::Number(Range::LOOSE));
        g.maybe_masked(100, |g| g.set(&item, field, new.num()));
    });
    Some(())
}

/// `if cell < bound { cell = value; … }` on cells that rounds share, as in a search of a graph.
pub(super) fn test_and_set(g: &mut Generator) -> Option<()> {
    g.counter()?;
    let cells = g.choices.one_of(&[2, 2, 3, 5, 8, 12]);
    let (list, ty) =
        (g.table(cells)?, if g.choices.chance(20) { Type::Bool } else { Type::Number });
    let field = g.writable_field(list, ty)?;
    let [item, other] = [(); 2].map(|()| {
        let slot = g.slot(cells);
        g.index(list, g.lists[list].key(slot))
    });
    let look = |g: &mut Generator, percent| match (g.choices.chance(percent), ty) {
        (false, _) => {}
        (true, Type::Bool) => g.observe(select(other.field(field), 1, 2)),
        (true, _) => g.observe(other.cell(field)),
    };
    look(g, 30);
    let (test, value) = if ty == Type::Bool {
        (if g.choices.chance(70) { not(item.field(field)) } else { item.field(field) }, g.test())
    } else {
        let value = if g.choices.chance(40) { g.slot(4) } else { g.stored_value() };
        let bound = match g.choices.below(3) {
            0 => value.clone(),
            1 => g.number(0),
            // Close to what the cells hold, so that one lane's store turns another's test.
            _ => g.slot(4),
        };
        let (a, b) = g.choices.either_way(item.cell(field), bound);
        (
            a.is(g.choices.one_of(&[Less, LessEqual, Greater, Equal, NotEqual, NotEqual]), b),
            value.expr,
        )
    };
    if ty == Type::Number && g.choices.chance(30) {
        // A cell that is not set changes in another way, and either arm may come first.
        let set = g.block(|g| g.emit(StmtKind::Store(item.expr.clone(), field, value)));
        let updated = g.block(|g| g.update(&item, field));
        let (then, otherwise) = g.choices.either_way(set, updated);
        g.emit(StmtKind::If(test, then, otherwise));
        return Some(());
    }
    g.when(test, |g| {
        look(g, 45);
        g.emit(StmtKind::Store(item.expr, field, value));
        let seen = g.number(0);
        g.observe(seen);
    });
    Some(())
}

/// An inner loop whose rounds go along a column at strides of their own, or off any line. Its exit
/// keeps the lanes in step.
pub(super) fn inner_scatter(g: &mut Generator) -> Option<()> {
    let along = (g.room() >= 3).then(|| g.counter())??.rebased();
    let rows = along.range.most.min(400.0) as u32 + 1;
    let list = g.table(4 * rows + 1)?;
    let field = g.writable_field(list, Type::Number)?;
    let (is_on_lines, trips) = (g.choices.chance(50), g.choices.between(2, 3));
    let inner_reads = g.choices.chance(if is_on_lines { 20 } else { 80 });
    g.counted(0.into(), trips.into(), 3, |g, inner| {
        let slot = match is_on_lines {
            true => {
                along.clone() * (inner.clone() + 1)
                    + inner.clone() * g.choices.one_of(&[0, rows / 2])
            }
            false => along.clone() % (rows - 1).max(1) + inner.clone() * (rows + 1),
        };
        let (item, value) = (g.index(list, g.lists[list].key(slot)), g.stored_value());
        g.when(inner.clone().is(Equal, 3), |g| g.emit(StmtKind::Break));
        if inner_reads { g.observe(item.cell(field)) } else { g.set(&item, field, value + inner) }
    });
    if inner_reads {
        let (next, value) = (g.index(list, g.lists[list].key(along + 1)), g.stored_value());
        g.set(&next, field, value);
    }
    Some(())
}
