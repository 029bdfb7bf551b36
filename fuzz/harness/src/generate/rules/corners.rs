//! The corners of the language's rules: special operands, the order of faults, and removed items.
//!
//! Most of these fault in some events, and a fault hides all that comes after it. So a case that is
//! about them gives each its own handler, and sends each several events.

use lockstep_syntax::Binary::*;
use lockstep_syntax::{Direction, ExprKind, Fold, Literal, StmtKind, Type};

use super::Generator;
use super::lists::{Item, Order, Stock, Usage};
use super::ranged::{Num, Range, select};
use super::scope::{Holds, Role};
use super::swarm::{Rule, always};
use crate::generate::Feature;

static CORNERS: [Rule<(), ()>; 10] = [
    always("special-arithmetic", 5, |g, ()| special_arithmetic(g)),
    always("special-comparisons", 2, |g, ()| special_comparisons(g)),
    always("special-cells", 3, |g, ()| special_cells(g)).needing(Feature::Folds),
    always("two-faults", 3, |g, ()| two_faults(g)).needing(Feature::Faults),
    always("removed-item", 4, |g, ()| removed_item(g)).needing(Feature::Lists),
    always("churn", 3, |g, ()| churn(g)).needing(Feature::Lists),
    always("order-in-a-record", 2, |g, ()| order_in_a_record(g)).needing(Feature::Lists),
    always("order-in-a-store", 1, |g, ()| order_in_a_store(g)).needing(Feature::Lists),
    always("extreme-bounds", 2, |g, ()| extreme_bounds(g)),
    always("part-of-a-column", 1, |g, ()| part_of_a_column(g)).needing(Feature::Lists),
];

/// Kinds of operands on which arithmetic is most often got wrong.
const SPECIAL: [&[f64]; 5] = [
    &[0.0, -0.0],
    &[0.0, -0.0, 1.0, -1.0, 3.0, -3.0, 6.0, -6.0],
    &[0.5, -0.5, 0.1, -1e-20, 5e-324, 1.0],
    &[1e308, -1e308, f64::MAX, 0.5],
    &[9007199254740992.0, 9007199254740991.0, -2147483648.0, 2147483647.0, 1.0, -1.0],
];

impl Generator<'_> {
    /// A number that faults in most events.
    fn shaky(&mut self) -> Num {
        let switch = self.sent(vec![0.0, 0.0, 1.0], Vec::new());
        self.faulting((&switch, &0.into()))
    }

    pub fn corner(&mut self) -> Option<()> {
        self.apply(&CORNERS, ())
    }

    /// Values of one special kind, so that they meet each other.
    fn specials(&mut self) -> Vec<f64> {
        let kind = self.choices.one_of(&SPECIAL);
        (0..4).map(|_| self.choices.one_of(kind)).collect()
    }

    fn special(&mut self) -> Num {
        let values = self.specials();
        self.uniform(&values)
    }

    /// An item of a new bag, which has been removed since, and may have come back.
    fn stale_item(&mut self) -> Option<Item> {
        if self.in_loop() {
            return None;
        }
        let (order, size) = (self.any_order(), self.choices.between(1, 4));
        let list = self.stocked_bag(order, size);
        self.lists[list].note(Usage::Written);
        let item = self.end(list);
        let key = self.lists[list].keys.map(|keys| item.cell(keys.field));
        let lead = key.map(|key| self.bind(key.expr, Holds::Number(key.range), Role::Fixed).num());
        // The name is kept from other statements, which would mostly fault on it.
        let name = self.hidden(item.expr, Holds::Item(list));
        let removed = if self.choices.chance(70) { name.expr() } else { self.end(list).expr };
        self.emit(StmtKind::Remove(self.lists[list].name, removed.clone()));
        if self.choices.chance(60) {
            let (lead, flag) = (lead.unwrap_or_else(|| self.value()), self.uniform_flag());
            self.when(flag, |g| g.insert(list, lead));
        }
        Some(Item { expr: name.expr(), list })
    }
}

/// Observes a value without taming it, which would hide its sign and size.
fn observe_exactly(g: &mut Generator, value: Num) {
    g.observe(value.within(Range::LOOSE));
}

/// Two fields of the message, mostly special in the same way.
fn special_pair(g: &mut Generator) -> (Num, Num) {
    let first = g.specials();
    let second = if g.choices.chance(40) { g.specials() } else { first.clone() };
    (g.sent(first, Vec::new()), g.sent(second, Vec::new()))
}

fn special_arithmetic(g: &mut Generator) -> Option<()> {
    let (a, b) = special_pair(g);
    for _ in 0..2 {
        let op = g.choices.one_of(&[Add, Subtract, Multiply, Divide, Remainder]);
        let (a, b) = g.choices.either_way(a.clone(), b.clone());
        observe_exactly(g, a.op(op, b));
    }
    Some(())
}

/// The operations that seldom fault, and so can all share their operands.
fn special_comparisons(g: &mut Generator) -> Option<()> {
    let (a, b) = special_pair(g);
    for op in [Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual] {
        if g.choices.chance(60) {
            g.observe(select(a.clone().is(op, b.clone()), 1, 2));
        }
    }
    let (least, most) = (a.clone().op(Min, b.clone()), a.clone().op(Max, b.clone()));
    let clamped = g.special().clamp(least.clone(), most.clone());
    for value in [least, most, clamped, a.floor(), -b] {
        if g.choices.chance(60) {
            observe_exactly(g, value);
        }
    }
    Some(())
}

/// Folds over special values, and a walk that does arithmetic on them in lanes.
fn special_cells(g: &mut Generator) -> Option<()> {
    if g.room() < 6 {
        return None;
    }
    let (size, values) = (g.choices.between(2, 6), g.specials());
    let list = g.rows(size, values);
    let field = g.lists[list].columns[0].field;
    for fold in [Fold::Min, Fold::Max, Fold::Sum] {
        let (walk, frame, item) = g.whole_walk(list);
        if g.choices.chance(80) {
            g.inside(frame, |_| ());
            let fold = ExprKind::Fold(Box::new(walk), fold(Box::new(item.field(field))));
            g.observe(Num::new(fold, Range::LOOSE));
        } else {
            let op = g.choices.one_of(&[Add, Subtract, Multiply, Divide, Remainder, Min, Max]);
            let other = g.special();
            let (a, b) = g.choices.either_way(item.cell(field), other);
            let (body, ()) = g.inside(frame, |g| g.log(a.op(op, b)));
            g.emit_loop(StmtKind::Walk(walk, body));
        }
    }
    Some(())
}

/// Unguarded adds, removals and positions on a few keys, so that the list's size goes up and down.
fn churn(g: &mut Generator) -> Option<()> {
    if g.in_loop() {
        return None;
    }
    let order = g.choices.one_of(&[Order::Keyed, Order::Keyed, Order::Plain]);
    let list = g.stocked_bag(order, 4);
    g.lists[list].note(Usage::Written);
    for _ in 0..g.choices.between(2, 5) {
        let slot = g.sent(vec![0.0, 1.0, 2.0, 3.0, 4.0, 5.0], Vec::new());
        let key = g.lists[list].key(slot);
        let has = g.has(list, key.clone());
        match g.choices.below(3) {
            0 => g.insert(list, key),
            1 => g.when(has, |g| g.emit(StmtKind::Remove(g.lists[list].name, key.expr))),
            _ => g.when(has, |g| g.observe(g.index(list, key).position(9))),
        }
    }
    g.when(g.count(list).is(Greater, 0), |g| {
        let end = g.end(list);
        g.observe(end.position(9));
    });
    Some(())
}

/// Operands that fault in different ways, to show which is evaluated first.
fn two_faults(g: &mut Generator) -> Option<()> {
    let (a, b) = (g.shaky(), g.shaky());
    let value = match g.choices.below(4) {
        0 => a.clamp(g.special(), if g.choices.chance(50) { g.special() } else { b }),
        1 => Num::from(1).clamp(a, b),
        2 if g.room() >= 2 => {
            let from = g.sent(vec![0.0, 0.5], Vec::new());
            g.counted(from, b.clamp(0, 2).floor(), 2, |g, inner| g.observe(inner));
            return Some(());
        }
        _ => a.op(g.choices.one_of(&[Add, Divide, Remainder, Min, Multiply]), b),
    };
    g.observe(value);
    Some(())
}

/// Each use of an item whose key or position is gone.
fn removed_item(g: &mut Generator) -> Option<()> {
    let item = g.stale_item()?;
    let (name, field) = (g.lists[item.list].name, g.lists[item.list].columns[0].field);
    match g.choices.weighted(&[1, 1, 2, 1, 2, 2, 1]) {
        0 => g.observe(item.cell(field)),
        1 => g.observe(item.position(9)),
        2 => {
            let by = g.sent(vec![0.0, 1.0, 0.5, 0.5], Vec::new());
            let direction = g.choices.one_of(&[Direction::On, Direction::Back]);
            g.observe(item.step(direction, by).position(9));
        }
        3 => g.emit(StmtKind::Remove(name, item.expr)),
        4 => {
            let value = g.shaky();
            g.set(&item, field, value);
        }
        5 => {
            let copy = g.declare_list(Order::Plain);
            let fields = vec![(g.lists[copy].columns[0].field, g.shaky().expr)];
            g.emit(StmtKind::Insert(g.lists[copy].name, Literal { fields, rest: Some(item.expr) }));
        }
        _ => {
            g.hidden(item.expr, Holds::Item(item.list));
        }
    }
    Some(())
}

/// Fields that fault, written in any order, before an `..item` and a key that may fault too.
fn order_in_a_record(g: &mut Generator) -> Option<()> {
    let source = g.table(1)?;
    let slot = g.sent(vec![0.0, 0.0, -1.0], Vec::new());
    let rest = g.index(source, g.lists[source].key(slot)).expr;
    let order = g.any_order();
    let list = g.declare_list(order);
    if g.choices.chance(50) {
        g.new_column(list, Type::Number);
    }
    g.lists[list].note(Usage::Written);
    let columns = g.lists[list].columns.clone();
    let numbers = columns.iter().filter(|column| column.ty == Type::Number);
    let mut fields: Vec<_> = numbers
        .map(|column| {
            (column.field, if g.choices.chance(60) { g.shaky() } else { g.number(0) }.expr)
        })
        .collect();
    g.choices.shuffle(&mut fields);
    let literal = Literal { fields, rest: g.choices.chance(70).then_some(rest) };
    g.emit(StmtKind::Insert(g.lists[list].name, literal));
    Some(())
}

/// A place that is missing and a value that faults.
fn order_in_a_store(g: &mut Generator) -> Option<()> {
    let list = g.table(1).filter(|&list| g.lists[list].stock == Stock::Table)?;
    let field = g.writable_field(list, Type::Number)?;
    let slot = g.sent(vec![0.0, -0.0, -1.0, 0.5], Vec::new());
    let (item, value) = (g.index(list, g.lists[list].key(slot)), g.shaky());
    g.set(&item, field, value);
    Some(())
}

/// Changes to a part of a long column, and then perhaps a wider value and a fault. An event saves
/// only the parts that it changes.
fn part_of_a_column(g: &mut Generator) -> Option<()> {
    if g.in_loop() {
        return None;
    }
    let list = g.filled_list(Order::Plain, 140);
    let field = g.writable_field(list, Type::Number)?;
    let (to, by) = (
        g.sent(vec![3.0, 64.0, 65.0, 65.0, 129.0], Vec::new()),
        g.sent(vec![1.0, 2.0, 3.0], Vec::new()),
    );
    g.counted(to.clone() - 3, to, 3, |g, row| g.set(&g.index(list, row), field, by));
    let wider = g.sent(vec![1.0, 300.0, 40_000.0, 0.5], Vec::new());
    g.set(&g.index(list, 0.into()), field, wider);
    let commits = g.sent(vec![1.0, 0.0], Vec::new()).is(Equal, 1);
    g.emit(StmtKind::Require(commits));
    Some(())
}

/// Bounds at and just past 2^53, and empty ranges with bad bounds.
fn extreme_bounds(g: &mut Generator) -> Option<()> {
    let exact = (1u64 << 53) as f64;
    let (from, to): (&[f64], &[f64]) = match g.choices.below(3) {
        0 => (&[exact - 2.0, exact], &[exact, exact + 2.0, exact - 1.0]),
        1 => (&[-exact, -exact - 2.0], &[2.0 - exact, -exact]),
        _ => (&[-0.0, 3.0, 2.5, -1.0], &[1.0, -0.0, -0.5]),
    };
    let (from, to) = (g.uniform(from), g.uniform(to));
    (g.room() >= 2).then(|| g.counted(from, to, 2, |g, counter| g.observe(counter)))
}
