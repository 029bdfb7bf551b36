//! Expressions that the loop does not have, in any form of the language, from the values, keys and lists
//! that it does have. Each operand may itself be invented, so that every form turns up inside every other.

use lockstep_syntax::Binary::*;
use lockstep_syntax::{
    Direction, End, Expr, ExprKind, FieldId, Fold, ListRef, StmtKind, Type, Unary, Walk,
};

use super::site::{Place, Site};
use crate::tree;
use crate::tree::build::*;

/// A list that has items, and maybe a key that it has.
struct Subject {
    list: ListRef,
    key: Option<Expr>,
}

/// Asks a few new questions about one of the loop's lists, and keeps the answers or stores them in it.
pub(super) fn ask(site: &mut Site) -> Option<()> {
    site.choose_side();
    let list = site.choices.any_of(site.lists())?;
    let of = &Subject { list, key: known_key(site, list) };
    let question = |_| {
        let mut place = Place::Var(site.new_variable());
        if site.choices.chance(25) {
            let cell = Place::Cell(item(site, of, 2), any_field(site, list)?);
            place = if site.is_assignable(&cell) { cell } else { place };
        }
        let answer = about(site, of, 2)?;
        Some(place.write(if site.choices.chance(70) {
            binary(Add, place.read(), answer)
        } else {
            answer
        }))
    };
    let questions = (0..3).filter_map(question).collect();
    // A fold in every round would take far more work than the parent has.
    let seldom = binary(Equal, site.slot(5), number(site.choices.below(5)));
    let is_there =
        of.key.clone().map_or(binary(Greater, count(list), number(0)), |key| has(list, key));
    site.put(vec![when(binary(And, seldom, is_there), questions)]);
    site.allow_more_work();
    Some(())
}

fn any_field(site: &mut Site, list: ListRef) -> Option<FieldId> {
    let fields = site.scope.record(list).fields.iter().zip(0..);
    let numbers = fields.filter(|(field, _)| field.default.ty() == Type::Number);
    site.choices.any_of(numbers.map(|(_, name)| FieldId(name)))
}

/// A number that tells something about a list.
fn about(site: &mut Site, of @ &Subject { list, .. }: &Subject, depth: u32) -> Option<Expr> {
    Some(match site.choices.weighted(&[4, 3, 2]) {
        0 => fold(site, of, depth, false)?,
        1 => field(item(site, of, depth), any_field(site, list)?),
        _ => position(item(site, of, depth)),
    })
}

/// A key that the loop uses in a list, if it names one there.
fn known_key(site: &mut Site, list: ListRef) -> Option<Expr> {
    let (exprs, key) =
        (site.neighbours.iter().flat_map(|it| it.stmt.exprs()), site.scope.list_type(list).key);
    let looked_up = exprs.flat_map(tree::descendants).filter_map(|expr| match &expr.kind {
        ExprKind::Index(own, key) | ExprKind::Has(own, key) if *own == list => Some(&**key),
        _ => None,
    });
    let added = site.neighbours.iter().filter_map(|it| match &it.stmt.kind {
        StmtKind::Insert(own, new) if *own == list => {
            new.fields.iter().find(|given| Some(given.0) == key)
        }
        _ => None,
    });
    let keys = looked_up.chain(added.map(|(_, key)| key));
    site.choices.any_of(keys.filter(|key| tree::is_closed(key, &site.visible))).cloned()
}

/// An item that is there.
fn item(site: &mut Site, of @ &Subject { list, .. }: &Subject, depth: u32) -> Expr {
    let an_end = end(list, site.choices.one_of(&[End::First, End::Last]));
    if depth > 0 && site.choices.chance(60) {
        let (way, from) =
            (site.choices.one_of(&[Direction::On, Direction::Back]), item(site, of, depth - 1));
        let counted = site.choices.chance(50).then(|| fold(site, of, depth - 1, true)).flatten();
        let places = counted.map(|count| binary(Remainder, count, number(4)));
        return step(way, from, places.unwrap_or_else(|| site.slot(4)));
    }
    of.key.clone().filter(|_| site.choices.chance(60)).map_or(an_end, |key| index(list, key))
}

/// A bound of a slice: a key, or a number near one.
fn bound(site: &mut Site, of @ &Subject { list, .. }: &Subject, key: FieldId) -> Expr {
    let near = known_key(site, list).filter(|_| site.choices.chance(50));
    let near = near.unwrap_or_else(|| field(item(site, of, 0), key));
    binary(Add, near, number(site.choices.one_of(&[0.0, 0.0, 1.0, 2.0, 5.0, -1.0, -3.0, 0.5])))
}

/// A fold of any kind, unless it must be a count, over a list or a slice whose bounds may well cross.
fn fold(
    site: &mut Site,
    of @ &Subject { list, .. }: &Subject,
    depth: u32,
    is_count: bool,
) -> Option<Expr> {
    let key = site.scope.list_type(list).key.filter(|_| site.choices.chance(45));
    let slice = key.map(|key| (bound(site, of, key), bound(site, of, key)));
    let each = site.new_local(Type::Item(list));
    let of_each = |site: &mut Site| {
        let own = if site.choices.chance(25) {
            position(local(each))
        } else {
            field(local(each), any_field(site, list)?)
        };
        Some(match site.choices.weighted(&[6, 2, depth]) {
            0 => own,
            1 => binary(site.choices.one_of(&[Add, Multiply, Min]), own, site.value()),
            _ => binary(Add, own, position(item(site, of, depth - 1))),
        })
    };
    let filter = match site.choices.chance(35) {
        true => Some(binary(
            Equal,
            binary(Remainder, unary(Unary::Floor, of_each(site)?), number(2)),
            number(0),
        )),
        false => None,
    };
    let value = Box::new(of_each(site)?);
    let kind = match if is_count { 0 } else { site.choices.below(4) } {
        0 => Fold::Count,
        1 => Fold::Sum(value),
        2 => Fold::Min(value),
        _ => Fold::Max(value),
    };
    Some(node(ExprKind::Fold(Box::new(Walk { local: each, list, slice, filter }), kind)))
}
