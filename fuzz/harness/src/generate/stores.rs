//! Stores into fields, and the dependences between rounds that they make.

use lockstep_syntax::Binary::*;
use lockstep_syntax::{Direction, FieldId, StmtKind, Type};

use super::Generator;
use super::access::Guarded;
use super::build::{Num, Range};
use super::lists::{Item, ListId};
use super::scope::{Holds, Role};
use super::swarm::{Rule, always, sometimes};

static STORES: [Rule<(), ()>; 10] = [
    always(4, |g, ()| plain(g)),
    sometimes(1, |g, ()| flag(g)),
    sometimes(5, |g, ()| into_a_cell(g)),
    sometimes(6, |g, ()| stencil(g)),
    sometimes(2, |g, ()| relaxation(g)),
    sometimes(2, |g, ()| cycle(g)),
    sometimes(2, |g, ()| neighbours(g)),
    sometimes(2, |g, ()| read_back(g)),
    sometimes(1, |g, ()| overwritten_after_a_read(g)),
    sometimes(2, |g, ()| crossing(g)),
];

impl Item {
    pub fn cell(&self, field: FieldId) -> Num {
        Num { expr: self.field(field), range: Range::LOOSE }
    }
}

/// Cells that a loop goes along at one stride, with room for an offset of up to `reach`.
struct Track {
    list: ListId,
    along: Num,
    reach: u32,
}

impl Generator<'_> {
    pub fn store(&mut self) -> Option<()> {
        self.apply(&STORES, ())
    }

    pub fn set(&mut self, item: &Item, field: FieldId, value: Num) {
        self.emit(StmtKind::Store(item.expr.clone(), field, value.expr));
    }

    /// `item.field = item.field op value`
    pub fn update(&mut self, item: &Item, field: FieldId) {
        let value = if self.choices.chance(30) { 1.into() } else { self.value() };
        let op = self.choices.one_of(&[Add, Add, Add, Add, Subtract, Min, Max]);
        let (a, b) = self.choices.either_way(item.cell(field), value);
        self.set(item, field, a.op(op, b));
    }

    /// An item to store into, and one of its fields.
    fn target(&mut self, ty: Type) -> Option<(Guarded, FieldId)> {
        let known = if self.choices.chance(60) { self.item_in_scope() } else { None };
        let place = match known {
            Some(item) => Guarded { guard: None, item },
            None => self.readable_list().map(|list| self.item_of(list))?,
        };
        let field = self.writable_field(place.item.list, ty)?;
        Some((place, field))
    }

    fn track(&mut self) -> Option<Track> {
        let counter = self.counter()?;
        let along = match self.choices.weighted(&[5, 2, 3]) {
            0 => counter.rebased(),
            1 => Num::from(counter.range.most) - counter,
            _ => (counter.rebased() * self.stride()).rebased(),
        };
        let far = self.lanes < self.size && self.choices.chance(40);
        let reach = if far { self.lanes + 1 } else { 3 };
        let list = self.table(along.range.most.min(1e6) as u32 + 1 + reach)?;
        Some(Track { list, along, reach })
    }

    /// An item on the track. Two of them lie at a distance around 0, or around the lane limit.
    fn on_track(&mut self, track: &Track) -> Item {
        let offsets = [0, 0, 0, 1, 2, track.reach - 2, track.reach - 1, track.reach].map(f64::from);
        let offsets = [self.choices.one_of(&offsets), self.choices.one_of(&offsets)];
        let slot = match self.choices.chance(40) {
            true => track.along.clone() + self.uniform(&offsets),
            false => track.along.clone().shifted(offsets[0]),
        };
        self.index(track.list, self.lists[track.list].key(slot))
    }

    /// A value that differs from `old`, and does not grow fast when it is fed back.
    fn derived(&mut self, old: Num) -> Num {
        match self.choices.weighted(&[4, 3, 1, 1]) {
            0 => old + self.value(),
            1 => old + 1,
            2 => (old * 3 + self.number(0)) % self.modulus(),
            _ => old,
        }
    }
}

fn plain(g: &mut Generator) -> Option<()> {
    let (Guarded { guard, item }, field) = g.target(Type::Number)?;
    let value = g.value();
    g.guarded(guard, |g| g.set(&item, field, value));
    Some(())
}

fn flag(g: &mut Generator) -> Option<()> {
    let (Guarded { guard, item }, field) = g.target(Type::Bool)?;
    let test = g.test();
    g.guarded(guard, |g| g.emit(StmtKind::Store(item.expr, field, test)));
    Some(())
}

/// Sums and extremes into cells that many rounds share.
fn into_a_cell(g: &mut Generator) -> Option<()> {
    let (Guarded { guard, mut item }, field) = g.target(Type::Number)?;
    g.guarded(guard, |g| {
        if g.choices.chance(30) {
            let name = g.bind(item.expr, Holds::Item(item.list), Role::Fixed);
            item.expr = g.read(name).expr();
        }
        g.update(&item, field);
    });
    Some(())
}

/// Reads and writes of one column along one track.
fn stencil(g: &mut Generator) -> Option<()> {
    let track = g.track()?;
    let field = g.writable_field(track.list, Type::Number)?;
    for _ in 0..g.choices.one_of(&[1, 1, 1, 2]) {
        let mut old = g.on_track(&track).cell(field);
        if g.choices.chance(30) {
            old = (old + g.on_track(&track).cell(field)) / 2;
        }
        let (new, item) = (g.derived(old), g.on_track(&track));
        g.maybe_masked(20, |g| g.set(&item, field, new));
    }
    Some(())
}

/// `if offer > cell { cell = offer }`, where the offer comes from another cell: dynamic programming.
fn relaxation(g: &mut Generator) -> Option<()> {
    let track = g.track()?;
    let field = g.writable_field(track.list, Type::Number)?;
    let (from, to) = (g.on_track(&track), g.on_track(&track));
    let offer = from.cell(field) + g.number(0);
    let offer = g.maybe_named(offer);
    let test = offer.clone().is(g.choices.one_of(&[Greater, Less]), to.cell(field));
    g.when(test, |g| g.set(&to, field, offer));
    Some(())
}

/// Two statements, each of which reads the column that the other writes.
fn cycle(g: &mut Generator) -> Option<()> {
    let track = g.track()?;
    let a = g.writable_field(track.list, Type::Number)?;
    let b = g.writable_field(track.list, Type::Number)?;
    for (to, from) in [(a, b), (b, a)] {
        let old = g.on_track(&track).cell(from);
        let (new, item) = (g.derived(old), g.on_track(&track));
        g.set(&item, to, new);
    }
    Some(())
}

/// A stencil spelled with `item + n`, which stops at the ends.
fn neighbours(g: &mut Generator) -> Option<()> {
    let item = g.item_in_scope()?;
    let field = g.writable_field(item.list, Type::Number)?;
    let direction = g.choices.one_of(&[Direction::On, Direction::Back]);
    let distance = g.uniform(&[1.0, 1.0, 2.0, g.lanes.into()]);
    let (to, from) = g.choices.either_way(item.clone(), item.step(direction, distance));
    let new = g.derived(from.cell(field));
    g.set(&to, field, new);
    Some(())
}

/// A store that the same round reads again.
fn read_back(g: &mut Generator) -> Option<()> {
    let (Guarded { guard, item }, field) = g.target(Type::Number)?;
    g.guarded(guard, |g| {
        let value = g.value();
        g.maybe_masked(40, |g| g.set(&item, field, value));
        g.bind(item.field(field), Holds::Number(Range::LOOSE), Role::Fixed);
    });
    Some(())
}

/// A value that is read, then overwritten in its cell, and only then used.
fn overwritten_after_a_read(g: &mut Generator) -> Option<()> {
    let track = g.track()?;
    let field = g.writable_field(track.list, Type::Number)?;
    let (read, written) = (g.on_track(&track), g.on_track(&track));
    let value = g.value();
    g.bind(read.field(field), Holds::Number(Range::LOOSE), Role::Fixed);
    g.set(&written, field, value);
    Some(())
}

/// A read and a write of one column that move differently: they cross, or one stands still.
fn crossing(g: &mut Generator) -> Option<()> {
    let track = g.track()?;
    let field = g.writable_field(track.list, Type::Number)?;
    let size = g.lists[track.list].size;
    let slot = match g.choices.below(3) {
        0 => Num::from(size - 1) - track.along.clone(),
        1 => g.boundary(size - 1).into(),
        _ => g.slot(size),
    };
    let other = g.index(track.list, g.lists[track.list].key(slot));
    let moving = g.on_track(&track);
    let (to, from) = g.choices.either_way(moving, other);
    let new = g.derived(from.cell(field));
    g.set(&to, field, new);
    Some(())
}
