//! The corners of the language's rules: folds of special values, the order of faults, and removed items.
//!
//! Most of these fault in some events, and a fault hides all that comes after it. So a case that is
//! about them gives each its own handler, and sends each several events.

use lockstep_syntax::Binary::*;
use lockstep_syntax::{Direction, ExprKind, Fold, Literal, StmtKind, Type};

use super::Generator;
use super::lists::{Item, Order, Stock, Usage};
use super::ranged::{Num, Range};
use super::scope::{Holds, Role};
use super::swarm::{Rule, always};
use crate::generate::Feature;

static CORNERS: [Rule<(), ()>; 6] = [
    always("special-cells", 3, |g, ()| special_cells(g)).needing(Feature::Folds),
    always("two-faults", 3, |g, ()| two_faults(g)).needing(Feature::Faults),
    always("removed-item", 4, |g, ()| removed_item(g)).needing(Feature::Lists),
    always("order-in-a-record", 2, |g, ()| order_in_a_record(g)).needing(Feature::Lists),
    always("order-in-a-store", 1, |g, ()| order_in_a_store(g)).needing(Feature::Lists),
    always("extreme-bounds", 2, |g, ()| extreme_bounds(g)),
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

/// Folds over special values.
fn special_cells(g: &mut Generator) -> Option<()> {
    if g.room() < 6 {
        return None;
    }
    let (size, values) = (g.choices.between(2, 6), g.specials());
    let list = g.rows(size, values);
    let field = g.lists[list].columns[0].field;
    for fold in [Fold::Min, Fold::Max, Fold::Sum] {
        let (walk, frame, item) = g.whole_walk(list);
        g.inside(frame, |_| ());
        let fold = ExprKind::Fold(Box::new(walk), fold(Box::new(item.field(field))));
        g.observe(Num::new(fold, Range::LOOSE));
    }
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
