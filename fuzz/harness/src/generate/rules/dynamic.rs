//! Stores in the manner of dynamic programming, where a cell is made from others of its column.

use lockstep_syntax::Binary::*;
use lockstep_syntax::{FieldId, StmtKind, Type};

use super::Generator;
use super::lists::Item;
use super::ranged::{Num, Range};
use super::statements::Family;
use super::stores::short_loop;

pub(super) const ALL: [Family; 5] = [by_cases, through_a_cell, into_own_cell, totals, along_edges];

/// A cell that the arms of an `if` each store to, often from the one that the round before stored.
pub(super) fn by_cases(g: &mut Generator) -> Option<()> {
    let track = g.track()?;
    let field = g.writable_field(track.list, Type::Number)?;
    let [before, own] = [0, 1].map(|offset| g.at_offset(&track, offset));
    let arms = g.choices.between(1, 3);
    cases(g, [&before, &own], field, arms);
    Some(())
}

fn cases(g: &mut Generator, cells @ [before, own]: [&Item; 2], field: FieldId, arms: u32) {
    let rival = g.number(0);
    let store = |g: &mut Generator| {
        let value = match g.choices.below(5) {
            0 => rival.clone(),
            1 => before.cell(field),
            2 => before.cell(field).op(g.choices.one_of(&[Min, Max]), rival.clone()) + 1,
            3 => own.cell(field) + before.cell(field),
            _ => g.derived(before.cell(field)),
        };
        g.set(own, field, value);
        if g.choices.chance(15) {
            let seen = g.choices.one_of(&cells).cell(field);
            g.observe(seen);
        }
    };
    if arms == 0 {
        return g.maybe_masked(20, store);
    }
    let test = match g.choices.chance(30) {
        true => rival.clone().is(g.choices.one_of(&[Less, GreaterEqual]), before.cell(field)),
        false => g.test(),
    };
    let then = g.block(store);
    let otherwise = g.block(|g| cases(g, cells, field, arms - 1));
    g.emit(StmtKind::If(test, then, otherwise));
}

/// Makes a cell the better of itself and an offer, by `min`, `max` or an `if`.
fn improve(g: &mut Generator, item: &Item, field: FieldId, offer: Num) {
    let (op, test) = g.choices.one_of(&[(Min, Less), (Max, Greater)]);
    if g.choices.chance(60) {
        g.set(item, field, item.cell(field).op(op, offer));
    } else {
        g.when(offer.clone().is(test, item.cell(field)), |g| g.set(item, field, offer));
    }
}

/// Shortest paths: each cell may improve by way of one fixed cell, or the fixed one by way of each.
pub(super) fn through_a_cell(g: &mut Generator) -> Option<()> {
    let track = g.track()?;
    let field = g.writable_field(track.list, Type::Number)?;
    let slot = g.moment(&track.along);
    let (moving, fixed) =
        (g.at_offset(&track, 0), g.index(track.list, g.lists[track.list].key(slot)));
    let (to, from) = if g.choices.chance(75) { (moving, fixed) } else { (fixed, moving) };
    let offer = from.cell(field) + g.number(0);
    improve(g, &to, field, offer);
    Some(())
}

/// An inner loop that gathers into the outer round's own cell, and may read its neighbours too.
pub(super) fn into_own_cell(g: &mut Generator) -> Option<()> {
    let track = (g.room() >= 3).then(|| g.track())??;
    let field = g.writable_field(track.list, Type::Number)?;
    let own = g.at_offset(&track, 0);
    let from = if g.choices.chance(30) { track.along.clone() } else { 0.into() };
    let trips =
        if g.choices.chance(50) { g.slot(4) } else { g.sent(vec![3.0, 3.0, 2.0, 0.0], Vec::new()) };
    g.counted(from.clone(), from.clone() + trips, 3, |g, inner| {
        let mut offer = g.number(0) + inner.clone();
        if g.choices.chance(60) {
            let slot = track.along.clone() + (inner - from + 1).within(Range::below(4)) % 2;
            offer = offer + g.index(track.list, g.lists[track.list].key(slot)).cell(field);
        }
        g.maybe_masked(25, |g| match g.choices.chance(60) {
            true => g.set(&own, field, own.cell(field) + offer),
            false => improve(g, &own, field, offer),
        });
    });
    Some(())
}

/// A sum for each round of a short inner loop, such as a table's column totals. Two may be one.
pub(super) fn totals(g: &mut Generator) -> Option<()> {
    (g.room() >= 3).then(|| g.counter())??;
    let (list, cells) = (g.table(3)?, g.choices.between(2, 3));
    let field = g.writable_field(list, Type::Number)?;
    short_loop(g, |g, inner| {
        let item = g.index(list, g.lists[list].key(inner.clone() % cells));
        let amount = (g.increment(12) + inner) * g.choices.one_of(&[1.0, 0.1, 0.1]);
        g.maybe_masked(20, |g| g.set(&item, field, item.cell(field) + amount));
    });
    Some(())
}

/// Inner loops of unequal length that read and write scattered cells, as in a search of a graph.
/// The cells of one outer round may lie apart from the next one's.
pub(super) fn along_edges(g: &mut Generator) -> Option<()> {
    let along = (g.room() >= 3).then(|| g.counter())??.rebased();
    let cells = 2 * (along.range.most.min(400.0) as u32 + 1) + 2;
    let list = g.table(cells)?;
    let field = g.writable_field(list, Type::Number)?;
    let (trips, are_apart) = (g.slot(4), g.choices.chance(70));
    g.counted(0.into(), trips, 3, |g, inner| {
        let [from, to] = [0, 1].map(|turn| {
            let slot = match are_apart {
                true => (along.clone() * 2 + (inner.clone() + turn) % 2) % cells,
                false => g.slot(cells),
            };
            g.index(list, g.lists[list].key(slot))
        });
        let offer = from.cell(field) + 1;
        match g.choices.below(3) {
            0 => g.maybe_masked(50, |g| g.set(&to, field, offer)),
            1 => improve(g, &to, field, offer),
            _ => {
                let test = to.cell(field).is(Less, g.number(0));
                g.when(test, |g| g.set(&to, field, offer));
            }
        }
    });
    Some(())
}
