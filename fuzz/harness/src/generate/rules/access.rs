//! Items and their fields: which slot a round goes to, and how it gets there.

use lockstep_syntax::Binary::*;
use lockstep_syntax::{Direction, End, Expr, ExprKind, FieldId, Type};

use super::Generator;
use super::lists::{Item, ListId, Stock, Usage};
use super::ranged::{Num, Range, select};
use super::scope::Holds;
use super::swarm::{Rule, always, sometimes};
use crate::generate::Feature;
use crate::tree::build::{binary, item_index, node};

/// Ways to go through slots, before they are fitted to a list.
static SLOTS: [Rule<(), Num>; 9] = [
    always("counter", 7, |g, ()| {
        let counter = g.counter()?;
        Some(if g.choices.chance(g.style.descents) { counter.reversed() } else { counter })
    }),
    sometimes("counter-plus-offset", 2, |g, ()| {
        Some(g.counter()? + g.uniform(&[0.0, 1.0, 2.0, 3.0]))
    }),
    sometimes("counter-reversed", 2, |g, ()| g.counter().map(Num::reversed)),
    sometimes("counter-strided", 2, |g, ()| Some(g.counter()? * g.stride())),
    sometimes("grid", 3, |g, ()| grid(g)),
    sometimes("one-slot", 1, |g, ()| Some(g.uniform(&[0.0, 1.0, 2.0, 5.0]))),
    sometimes("few-slots", 2, |g, ()| Some(g.counter()? % g.choices.between(2, 9))),
    sometimes("repeated-slot", 1, |g, ()| Some(g.counter()? / g.choices.between(2, 4))),
    sometimes("any-slot", 4, |g, ()| g.nested(|g| g.number(1))),
];

/// An item that is there whenever its guard holds.
pub(super) struct Guarded {
    pub guard: Option<Expr>,
    pub item: Item,
}

impl Item {
    pub fn field(&self, field: FieldId) -> Expr {
        node(ExprKind::Field(Box::new(self.expr.clone()), field))
    }

    pub fn position(&self, size: u32) -> Num {
        Num::new(ExprKind::Position(Box::new(self.expr.clone())), Range::below(size))
    }

    pub fn step(self, direction: Direction, by: Num) -> Self {
        Self {
            expr: node(ExprKind::Step(direction, Box::new(self.expr), Box::new(by.expr))),
            ..self
        }
    }
}

impl Generator<'_> {
    /// Runs a rule whose operands start again from the leaves, which must not go on for ever.
    pub fn nested<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (self.nesting < 2).then(|| {
            self.nesting += 1;
            let made = write(self);
            self.nesting -= 1;
            made
        })
    }

    pub fn stride(&mut self) -> Num {
        let strides = [1.0, 2.0, -1.0, 3.0, 0.0, -2.0];
        let strides = [self.choices.one_of(&strides), self.choices.one_of(&strides)];
        self.uniform(&strides)
    }

    /// A whole number from 0 to `size - 1`.
    pub fn slot(&mut self, size: u32) -> Num {
        let slot = self.apply(&SLOTS, ()).unwrap_or_else(|| self.choices.below(size).into());
        if self.is_reckless() { slot } else { self.fitted(slot, size) }
    }

    pub fn fitted(&mut self, value: Num, size: u32) -> Num {
        let (value, size) = (value.whole(), size.max(1));
        let spare = f64::from(size - 1) - value.range.width();
        if spare < 0.0 || value.range.magnitude() > 1e15 {
            value % size
        } else if value.range.least >= 0.0 && value.range.most < f64::from(size) {
            value
        } else {
            let by = f64::from(self.choices.below(spare as u32 + 1)) - value.range.least;
            value.shifted(by)
        }
    }

    pub fn end(&mut self, list: ListId) -> Item {
        let end = self.choices.one_of(&[End::First, End::Last]);
        Item { expr: node(ExprKind::End(self.lists[list].name, end)), list }
    }

    /// A key or position that the list may well have.
    pub fn likely_key(&mut self, list: ListId) -> Num {
        let slot = self.slot(self.lists[list].size);
        self.lists[list].key(slot)
    }

    pub fn item_of(&mut self, list: ListId) -> Guarded {
        self.lists[list].note(Usage::Read);
        let (guard, item) = if self.choices.chance(10) {
            (self.count(list).is(Greater, 0), self.end(list))
        } else {
            let key = self.likely_key(list);
            (self.has(list, key.clone()), self.index(list, key))
        };
        let is_safe = self.lists[list].stock == Stock::Table || self.is_reckless();
        Guarded { guard: (!is_safe).then_some(guard), item: self.maybe_stepped(item) }
    }

    fn maybe_stepped(&mut self, item: Item) -> Item {
        if !self.choices.chance(self.style.steps) {
            return item;
        }
        let by = match self.choices.weighted(&[6, 3, 1, 2]) {
            0 => Some(self.choices.between(1, 2).into()),
            1 => Some(self.uniform(&[0.0, 1.0, 3.0, -1.0, -2.0])),
            2 => Some(self.uniform(&[1e18, -1e30, 4294967296.0, 2147483648.0, -0.0])),
            _ => self.nested(|g| if g.is_reckless() { g.number(1) } else { g.number(1).whole() }),
        };
        item.step(self.choices.one_of(&[Direction::On, Direction::Back]), by.unwrap_or(1.into()))
    }

    /// A walk's item or an item under a name, or a neighbour of one.
    pub fn item_in_scope(&mut self) -> Option<Item> {
        let name = self.pick(|name| matches!(name.holds, Holds::Item(_)) && name.is_settled())?;
        let Holds::Item(list) = self.read(name).holds else { return None };
        let is_indexed = self.choices.chance(4) && self.features.has(Feature::ItemIndex);
        let expr = if is_indexed { item_index(name.expr()) } else { name.expr() };
        Some(self.maybe_stepped(Item { expr, list }))
    }

    /// A field of the given type that the current statement does not store into.
    fn readable_field(&mut self, list: ListId, ty: Type) -> Option<(FieldId, Range)> {
        let tangled = self.is_tangled();
        let list = &mut self.lists[list];
        if let Some(keys) = list.keys.filter(|_| ty == Type::Number && self.choices.chance(20)) {
            let slots = Num::from(0).within(Range::below(list.size));
            let known = list.stock == Stock::Table;
            return Some((keys.field, if known { list.key(slots).range } else { Range::LOOSE }));
        }
        let readable = |usage| tangled || usage != Usage::Written;
        let columns = list.columns.iter_mut().filter(|c| c.ty == ty && readable(c.usage));
        let column = self.choices.any_of(columns)?;
        if column.usage == Usage::Untouched {
            column.usage = Usage::Read;
        }
        Some((column.field, column.fixed.unwrap_or(Range::LOOSE)))
    }

    /// A field of the given type to store into, mostly one that the current statement has not used.
    pub fn writable_field(&mut self, list: ListId, ty: Type) -> Option<FieldId> {
        if !self.lists[list].is_writable() {
            return None;
        }
        let tangled = self.is_tangled();
        let again = self.choices.chance(25);
        let usable =
            |usage| tangled || usage == Usage::Untouched || (again && usage == Usage::Written);
        let columns = self.lists[list].columns.iter();
        let columns = columns.filter(|c| c.ty == ty && c.fixed.is_none() && usable(c.usage));
        let known = self.choices.any_of(columns.copied());
        let field = known.or_else(|| self.new_column(list, ty))?.field;
        for column in self.lists[list].columns.iter_mut().filter(|column| column.field == field) {
            column.usage = Usage::Written;
        }
        Some(field)
    }

    pub fn number_field(&mut self, item: &Item) -> Option<Num> {
        let (field, range) = self.readable_field(item.list, Type::Number)?;
        Some(Num { expr: item.field(field), range })
    }

    pub fn field_in_scope(&mut self) -> Option<Num> {
        let item = self.item_in_scope()?;
        self.number_field(&item)
    }

    fn any_item(&mut self) -> Option<Guarded> {
        if self.choices.chance(50)
            && let Some(item) = self.item_in_scope()
        {
            return Some(Guarded { guard: None, item });
        }
        self.readable_list().map(|list| self.item_of(list))
    }

    fn or_constant(&mut self, guard: Option<Expr>, value: Num) -> Num {
        match guard {
            Some(guard) => select(guard, value, self.constant()),
            None => value,
        }
    }

    /// `list[key].field`
    pub fn lookup(&mut self) -> Option<Num> {
        let list = self.readable_list()?;
        let Guarded { guard, item } = self.item_of(list);
        let value = self.number_field(&item)?;
        Some(self.or_constant(guard, value))
    }

    pub fn position(&mut self) -> Option<Num> {
        let Guarded { guard, item } = self.any_item()?;
        Some(self.or_constant(guard, item.position(self.lists[item.list].size)))
    }

    pub fn flag_field(&mut self) -> Option<Expr> {
        let Guarded { guard, item } = self.any_item()?;
        let flag = item.field(self.readable_field(item.list, Type::Bool)?.0);
        Some(guard.into_iter().fold(flag, |flag, guard| binary(And, guard, flag)))
    }

    /// `list.has(key)`, for keys that are there, keys between them and keys past the ends.
    pub fn membership(&mut self) -> Option<Expr> {
        let list = self.readable_list().filter(|&list| self.lists[list].keys.is_some())?;
        self.lists[list].note(Usage::Read);
        let key = match self.choices.below(3) {
            0 => self.nested(|g| g.number(1))?,
            1 => self.likely_key(list).shifted(self.choices.one_of(&[1.0, -1.0, 0.5])),
            _ => self.slot(self.lists[list].size * 2),
        };
        Some(self.has(list, key))
    }
}

/// Two loops' counters together: rows, columns or diagonals.
fn grid(g: &mut Generator) -> Option<Num> {
    let inner = g.rounds().last()?.counter.clone();
    let outer = g.rounds().nth(g.rounds().count().checked_sub(2)?)?.counter.clone();
    let (row, column) = g.choices.either_way(outer, inner);
    let width = if g.choices.chance(30) { 1.0 } else { column.range.width() + 1.0 };
    Some(row.scaled(width) + column)
}
