//! Pads a loop's body up to one of the planner's limits, or just past it.
//!
//! Sets of accesses, variables and slots are kept in fixed widths and tables, which go wrong only
//! when they are nearly full. The padding is mostly harmless, so that one late statement decides.

use lockstep_syntax::Binary::*;
use lockstep_syntax::{Block, Expr, FieldId, Type, Var};

use super::Edit;
use super::site::{Place, Site};
use crate::tree::build::*;
use crate::tree::{self, StmtSite};

pub(super) const EDITS: [Edit; 6] = [
    ("many-accesses", 5, accesses),
    ("many-variables", 3, variables),
    ("many-live-values", 3, live_values),
    ("many-operations", 1, operations),
    ("many-masks", 2, masks),
    ("many-levels", 3, levels),
];

/// A count at or beside one of `limits`, or anywhere below it.
fn near(site: &mut Site, limits: &[u32]) -> u32 {
    let limit = site.choices.one_of(limits);
    let least = if site.choices.chance(35) { limit / 2 } else { limit - 2 };
    site.choices.between(least, limit + 1).max(1)
}

fn pad(site: &mut Site, padding: Block) -> Option<()> {
    site.at.inside?;
    site.put(padding);
    Some(())
}

/// Columns that are each read ahead and written, and one that a later round reads back.
fn accesses(site: &mut Site) -> Option<()> {
    site.choose_side();
    let (columns, distance) = (near(site, &[8, 16, 32, 32]), site.choices.between(1, 6));
    let rows = u32::try_from(site.most_rounds).ok().filter(|&rounds| rounds <= 200)? + distance + 1;
    let (list, row) = (site.new_table(columns as usize, rows), site.new_local(Type::Number));
    let conflict = columns - 1 - site.choices.one_of(&[0, 0, 1, columns / 2]).min(columns - 1);
    let copy = |column| {
        let cell = |key| Place::Cell(index(list, key), FieldId(column));
        let (here, ahead) = (cell(local(row)), cell(binary(Add, local(row), number(distance))));
        let (from, to) = if column == conflict { (here, ahead) } else { (ahead, here) };
        to.write(binary(Add, from.read(), number(1)))
    };
    let next = assign(Var::Local(row), binary(Add, local(row), number(1)));
    pad(site, (0..columns).map(copy).chain([next]).collect())?;
    site.prepare(bind(row, number(0)));
    Some(())
}

fn variables(site: &mut Site) -> Option<()> {
    site.choose_side();
    let (count, value) = (near(site, &[4, 8, 32, 64, 128]), site.value());
    let (mut previous, is_chained) = (value.clone(), site.choices.chance(30));
    let padding = (0..count).map(|serial| {
        let variable = Place::Var(site.new_variable());
        let term =
            if is_chained { previous.clone() } else { binary(Add, value.clone(), number(serial)) };
        previous = variable.read();
        variable.write(match site.choices.one_of(&[Add, Add, Min, Max, Equal]) {
            Equal => term,
            op => binary(op, variable.read(), term),
        })
    });
    let padding = padding.collect();
    pad(site, padding)
}

/// Values that are all computed before any is used up, so that each needs a lane buffer.
fn live_values(site: &mut Site) -> Option<()> {
    site.choose_side();
    let (count, value) = (near(site, &[22, 30, 54, 62]), site.value());
    let names: Vec<_> = (0..count).map(|_| site.new_local(Type::Number)).collect();
    let (all, total) = (site.new_local(Type::Number), Place::Var(site.new_variable()));
    let sum = |terms: Vec<Expr>| terms.into_iter().reduce(|a, b| binary(Add, a, b));
    let lets = names
        .iter()
        .zip(0..)
        .map(|(&name, serial)| bind(name, binary(Divide, value.clone(), number(2 * serial + 3))));
    let first_use = bind(all, sum(names.iter().copied().map(local).collect())?);
    let products = names.iter().map(|&name| binary(Multiply, local(name), local(all)));
    let last_use = total.write(binary(Add, total.read(), sum(products.collect())?));
    pad(site, lets.chain([first_use, last_use]).collect())
}

fn operations(site: &mut Site) -> Option<()> {
    site.choose_side();
    let (count, first) = (near(site, &[128, 256, 500, 750, 1000]), site.value());
    let (name, total) = (site.new_local(Type::Number), Place::Var(site.new_variable()));
    let steps = (0..count).map(|serial| {
        let op = [Add, Max, Subtract, Min][serial as usize % 4];
        let operand = number(if op == Min { 5000 + serial } else { serial });
        assign(Var::Local(name), binary(op, local(name), operand))
    });
    let last = total.write(binary(Add, total.read(), local(name)));
    pad(site, [bind(name, first)].into_iter().chain(steps).chain([last]).collect())
}

/// The statement under many `if`s, each of which nearly every round passes.
fn masks(site: &mut Site) -> Option<()> {
    site.choose_side();
    let (counter, mut inner) = (site.counter()?, movable(site.at)?);
    for serial in 0..near(site, &[4, 8, 16, 32, 64]) {
        let now = binary(Remainder, counter.clone(), number(5 + serial * 2));
        inner = when(binary(NotEqual, now, number(serial * 2 + 1)), vec![inner]);
    }
    site.replace(vec![inner]);
    Some(())
}

/// The statement in a deep nest, or in a loop about as long as can be written out.
fn levels(site: &mut Site) -> Option<()> {
    site.choose_side();
    let mut inner = movable(site.at)?;
    let depth = site.choices.one_of(&[1, 1, 3, 4, 5]);
    for level in 0..depth {
        let times = match (depth, level) {
            (1, _) => number(near(site, &[8, 12])),
            (_, 0) => site.slot(3),
            _ => binary(Max, site.slot(3), number(1)),
        };
        inner = repeat(site.new_local(Type::Number), times, vec![inner]);
    }
    site.replace(vec![inner]);
    site.allow_more_work();
    Some(())
}

/// The statement, if it is in a loop and nothing after it needs it in the same block.
fn movable(at: StmtSite) -> Option<lockstep_syntax::Stmt> {
    (at.inside.is_some() && tree::declared_by(at.stmt).is_none()).then(|| at.stmt.clone())
}
