//! New statements that touch the same variable, cell or list as their neighbours.

use lockstep_syntax::Binary::*;
use lockstep_syntax::{
    End, Expr, ExprKind, FieldId, ListRef, StateKind, Stmt, StmtKind, Type, Var,
};

use super::site::{Place, Site};
use crate::tree;
use crate::tree::build::*;

/// Writes to a place that the loop uses, which breaks what an idiom assumes of it.
pub(super) fn write_beside(site: &mut Site) -> Option<()> {
    site.choose_side();
    let (place, value) = (site.place()?, site.value());
    let update = update(site, &place, value);
    let new = maybe_masked(site, update, 45);
    site.put(vec![new]);
    Some(())
}

/// Feeds the loop's values to new idioms, so that two rewrites meet on one value. The new idioms
/// keep to places of their own, so several can be tried at once.
pub(super) fn read_beside(site: &mut Site) -> Option<()> {
    site.choose_side();
    let readers = (0..site.choices.between(1, 4)).map(|_| reader(site)).collect();
    site.put(readers);
    Some(())
}

/// Keeps a part of the statement in a variable from round to round, and after the loop. A number or a
/// bool may then reach the statement a round late.
pub(super) fn delay(site: &mut Site) -> Option<()> {
    site.at.inside?;
    let parts = site.own_exprs().into_iter();
    let parts =
        parts.filter(|it| tree::literal(it).is_none() && tree::is_closed(it, &site.visible));
    let part = site.choices.any_of(parts)?;
    let ty = site.scope.type_of(part);
    let Some(first) = tree::zero_of(ty) else { return keep_item(site, part) };
    let kept = Var::State(tree::new_state(&mut site.new.program, StateKind::Scalar(first)));
    let (keep, copy) = (assign(kept, node(part.kind.clone())), site.at.stmt.clone());
    let (first, second) = site.choices.either_way(keep, copy);
    site.replace(vec![first, second]);
    if site.choices.chance(60) {
        site.replace_expr(part, &node(ExprKind::Var(kept)));
    }
    Some(())
}

/// Notes what a place holds before the statement, and in some rounds puts that back after it.
pub(super) fn restore(site: &mut Site) -> Option<()> {
    let (place, held) = (site.place()?, site.new_local(Type::Number));
    let back = match site.choices.chance(40) {
        true => when(site.test(), vec![place.write(local(held))]),
        false => {
            let other = site.value();
            let (a, b) = site.choices.either_way(local(held), other);
            place.write(choice(site.test(), a, b))
        }
    };
    site.replace(vec![bind(held, place.read()), site.at.stmt.clone(), back]);
    Some(())
}

/// Only a local can hold an item, so it is declared before the loop, and its position is read after it.
fn keep_item(site: &mut Site, item: &Expr) -> Option<()> {
    let (list, whole) = (site.scope.list_of(item)?, site.neighbours[0]);
    let (name, seen) = (site.new_local(Type::Item(list)), site.new_variable());
    site.replace(vec![assign(Var::Local(name), item.clone()), site.at.stmt.clone()]);
    tree::edit_blocks(&mut site.new.program, whole.input, |block| {
        if let Some(place) = block.iter().position(|stmt| stmt.span == whole.stmt.span) {
            block.insert(place + 1, assign(seen, position(local(name))));
            block.insert(place, bind(name, end(list, End::First)));
        }
    });
    Some(())
}

fn reader(site: &mut Site) -> Stmt {
    let value = site.value();
    let new = match site.choices.weighted(&[4, 4, 3, 2, 1]) {
        0 => {
            let place = Place::Var(site.new_variable());
            update(site, &place, value)
        }
        1 => {
            let place = Place::Cell(index(site.new_table(1, 1), number(0)), FieldId(0));
            update(site, &place, value)
        }
        2 => {
            let cells = site.choices.between(2, 5);
            let place = Place::Cell(index(site.new_table(1, cells), site.slot(cells)), FieldId(0));
            update(site, &place, value)
        }
        3 => insert(tree::new_list(&mut site.new.program, 1, None), vec![(FieldId(0), value)]),
        _ => {
            let set = tree::new_list(&mut site.new.program, 1, Some(0));
            when(not(has(set, value.clone())), vec![insert(set, vec![(FieldId(0), value)])])
        }
    };
    maybe_masked(site, new, 15)
}

/// Adds an item to a list that the loop uses, or takes one out.
pub(super) fn grow_beside(site: &mut Site) -> Option<()> {
    site.choose_side();
    let lists = site.lists().into_iter().filter(|list| !matches!(list, ListRef::Rows(_)));
    let list = site.choices.any_of(lists)?;
    let new = if site.choices.chance(15) {
        let item = end(list, site.choices.one_of(&[End::First, End::Last]));
        when(binary(Greater, count(list), number(2)), vec![stmt(StmtKind::Remove(list, item))])
    } else {
        let key = site.scope.list_type(list).key;
        let numbers = (site.scope.record(list).fields.iter().zip(0..))
            .filter(|(field, _)| field.default.ty() == Type::Number)
            .map(|(_, name)| FieldId(name));
        let (name, value) = (key.or(site.choices.any_of(numbers))?, site.value());
        let new = insert(list, vec![(name, value.clone())]);
        if key.is_some() { when(not(has(list, value)), vec![new]) } else { new }
    };
    let new = maybe_masked(site, new, 50);
    site.put(vec![new]);
    Some(())
}

/// One of the ways in which programs fold a value into a place.
fn update(site: &mut Site, place: &Place, value: Expr) -> Stmt {
    let [extreme, beats, ties] =
        if site.seeks_least { [Min, Less, LessEqual] } else { [Max, Greater, GreaterEqual] };
    match site.choices.weighted(&[3, 4, 5, 1]) {
        0 => place.write(value),
        1 => {
            let op = site.choices.one_of(&[Add, Add, Add, Subtract, extreme, extreme]);
            let (a, b) = site.choices.either_way(place.read(), value);
            place.write(binary(op, a, b))
        }
        2 => {
            let op = site.choices.one_of(&[beats, beats, ties]);
            let (test, new) = (binary(op, value.clone(), place.read()), vec![place.write(value)]);
            match site.choices.weighted(&[6, 1, 1]) {
                0 => when(test, new),
                1 => stmt(StmtKind::If(test, new, vec![place.write(site.value())])),
                _ => stmt(StmtKind::If(not(test), vec![place.write(site.value())], new)),
            }
        }
        _ => {
            let scaled = binary(Multiply, place.read(), number(site.choices.one_of(&[1, 3, 31])));
            place.write(binary(Remainder, binary(Add, scaled, value), number(1009)))
        }
    }
}

fn maybe_masked(site: &mut Site, new: Stmt, percent: u32) -> Stmt {
    if site.choices.chance(percent) { when(site.test(), vec![new]) } else { new }
}
