//! Stores into fields, and the dependences between rounds that they make.

use lockstep_syntax::Binary::*;
use lockstep_syntax::{Direction, FieldId, StmtKind, Type};

use super::access::Guarded;
use super::lists::{Item, ListId};
use super::ranged::{Num, Range};
use super::scope::{Holds, Role};
use super::swarm::{Rule, always, sometimes};
use super::{Generator, dynamic, shared};

static STORES: [Rule<(), ()>; 18] = [
    always("plain-store", 4, |g, ()| plain(g)),
    sometimes("flag-store", 1, |g, ()| flag(g)),
    always("into-a-cell", 4, |g, ()| shared::into_a_cell(g)),
    sometimes("inner-stores", 6, |g, ()| inner_stores(g)),
    sometimes("inner-scatter", 3, |g, ()| shared::inner_scatter(g)),
    sometimes("stencil", 5, |g, ()| g.stencil()),
    sometimes("aliases", 8, |g, ()| aliases(g)),
    sometimes("relaxation", 2, |g, ()| relaxation(g)),
    sometimes("test-and-set", 5, |g, ()| shared::test_and_set(g)),
    sometimes("cursor", 2, |g, ()| cursor(g)),
    sometimes("cycle", 2, |g, ()| cycle(g)),
    sometimes("neighbours", 2, |g, ()| neighbours(g)),
    sometimes("crossing", 2, |g, ()| g.crossing()),
    sometimes("by-cases", 3, |g, ()| dynamic::by_cases(g)),
    sometimes("through-a-cell", 3, |g, ()| dynamic::through_a_cell(g)),
    sometimes("into-own-cell", 5, |g, ()| dynamic::into_own_cell(g)),
    sometimes("totals", 2, |g, ()| dynamic::totals(g)),
    sometimes("along-edges", 3, |g, ()| dynamic::along_edges(g)),
];

impl Item {
    pub fn cell(&self, field: FieldId) -> Num {
        Num { expr: self.field(field), range: Range::LOOSE }
    }
}

/// Cells that a loop goes along at one stride, with room for offsets up to 3 and `distance`.
pub(super) struct Track {
    pub list: ListId,
    pub along: Num,
    /// Around 0, or around the lane limit.
    distance: u32,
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
        // The larger constants take a cell past a width in a few updates, and not in one.
        let constant = self.choices.one_of(&[1, 50, 100, 100, 20_000, 1_000_000_000]);
        let value = if self.choices.chance(60) { constant.into() } else { self.increment(15) };
        let op = self.choices.one_of(&[Add, Add, Add, Add, Subtract, Min, Max]);
        // Between the two zeros, an extreme shows which way round it is.
        let value =
            if matches!(op, Min | Max) && self.choices.chance(25) { self.zero() } else { value };
        let (a, b) = self.choices.either_way(item.cell(field), value);
        self.set(item, field, a.op(op, b));
    }

    /// Reads and writes of one column along one track.
    pub fn stencil(&mut self) -> Option<()> {
        let track = self.track()?;
        let field = self.writable_field(track.list, Type::Number)?;
        for _ in 0..self.choices.one_of(&[1, 1, 1, 2]) {
            let (from, to) = self.pair_on_track(&track);
            let mut old = from.cell(field);
            if self.choices.chance(30) {
                old = (old + self.on_track(&track).cell(field)) / 2;
            }
            let new = self.derived(old);
            self.maybe_masked(20, |g| g.set(&to, field, new));
        }
        Some(())
    }

    /// A read and a write of one column that move differently: they cross, or one stands still in
    /// the other's way. Either may go up or down, and a mask may or may not keep them apart.
    pub fn crossing(&mut self) -> Option<()> {
        let mut track = self.track()?;
        if self.choices.chance(40) {
            track.along = track.along.reversed();
        }
        let field = self.writable_field(track.list, Type::Number)?;
        let size = self.lists[track.list].size;
        let slot = match self.choices.weighted(&[1, 2, 1]) {
            0 => Num::from(size - 1) - track.along.clone(),
            1 => self.moment(&track.along),
            _ => self.slot(size),
        };
        let other = self.index(track.list, self.lists[track.list].key(slot));
        let moving = self.on_track(&track);
        let (to, from) = self.choices.either_way(moving, other);
        let old = self.maybe_named(from.cell(field));
        let new = self.derived(old);
        self.maybe_masked(60, |g| g.set(&to, field, new));
        Some(())
    }

    /// A value that mostly differs from round to round and from event to event, so that a store
    /// that is lost, or not rolled back, shows.
    pub fn stored_value(&mut self) -> Num {
        let mut value = self.value();
        if self.choices.chance(35) {
            value = value + self.sent(vec![1.0, 2.0, 3.0, 4.0, 5.0], Vec::new());
        }
        let counters: Vec<Num> = self.rounds().map(|round| round.counter.clone()).collect();
        counters.into_iter().fold(value, |value, counter| {
            if self.choices.chance(30) { value * 2 + counter } else { value }
        })
    }

    /// An item to store into, and one of its fields.
    pub fn target(&mut self, ty: Type) -> Option<(Guarded, FieldId)> {
        let known = if self.choices.chance(60) { self.item_in_scope() } else { None };
        let place = match known {
            Some(item) => Guarded { guard: None, item },
            None => self.readable_list().map(|list| self.item_of(list))?,
        };
        let field = self.writable_field(place.item.list, ty)?;
        Some((place, field))
    }

    pub fn track(&mut self) -> Option<Track> {
        let counter = self.counter()?;
        let is_far =
            self.lanes < self.size && self.choices.chance(if self.size > 1000 { 85 } else { 40 });
        let along = if self.choices.chance(self.style.descents) {
            counter.reversed()
        } else if self.choices.chance(if is_far { 12 } else { 35 }) {
            (counter.rebased() * self.stride()).rebased()
        } else {
            counter.rebased()
        };
        let distance = match is_far {
            true => self.lanes + self.choices.one_of(&[0, 0, 1, 2]) - 1,
            false => self.choices.between(1, 3),
        };
        let list = self.table(along.range.most.min(1e6) as u32 + 1 + distance.max(3))?;
        Some(Track { list, along, distance })
    }

    fn on_track(&mut self, track: &Track) -> Item {
        let offset = self.choices.one_of(&[0, 0, 1, track.distance]);
        self.at_offset(track, offset)
    }

    /// An item to read and one to write, at the track's distance. The write is mostly ahead.
    fn pair_on_track(&mut self, track: &Track) -> (Item, Item) {
        let (behind, ahead) = (self.at_offset(track, 0), self.at_offset(track, track.distance));
        self.choices.either_way(behind, ahead)
    }

    /// The item at `offset`, or in some events at another.
    pub fn at_offset(&mut self, track: &Track, offset: u32) -> Item {
        let offsets = [offset, offset, self.choices.below(4)].map(f64::from);
        let slot = match self.choices.chance(30) {
            true => track.along.clone() + self.uniform(&offsets),
            false => track.along.clone().shifted(offsets[0]),
        };
        self.index(track.list, self.lists[track.list].key(slot))
    }

    /// A value that differs from `old`, and does not grow fast when it is fed back.
    pub fn derived(&mut self, old: Num) -> Num {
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
    let value = g.stored_value();
    g.guarded(guard, |g| g.set(&item, field, value));
    Some(())
}

/// Fills a list through a variable that every round steps, and that starts at either zero.
fn cursor(g: &mut Generator) -> Option<()> {
    let (depth, cells) = (g.loop_depths().next()? - 1, g.runs() + 1);
    let list = (cells <= 200).then(|| g.table(cells))??;
    let (field, first) = (g.writable_field(list, Type::Number)?, g.choices.one_of(&[0.0, -0.0]));
    let holds = Holds::Number(Range::below(cells));
    let at = g.at_depth(depth, |g| g.bind(Num::from(first).expr, holds, Role::Fixed));
    let item = g.index(list, g.lists[list].key(at.num()));
    let value = if g.choices.chance(50) { at.num() } else { g.derived(item.cell(field)) };
    g.set(&item, field, value);
    g.assign(at, at.num() + 1);
    Some(())
}

fn flag(g: &mut Generator) -> Option<()> {
    let (Guarded { guard, item }, field) = g.target(Type::Bool)?;
    let test = g.test();
    g.guarded(guard, |g| g.emit(StmtKind::Store(item.expr, field, test)));
    Some(())
}

/// `if offer > cell { cell = offer }`, where the offer comes from another cell: dynamic programming.
fn relaxation(g: &mut Generator) -> Option<()> {
    let track = g.track()?;
    let field = g.writable_field(track.list, Type::Number)?;
    let (from, to) = g.pair_on_track(&track);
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

/// Reads, stores and updates in any order, of a few cells of one column that may be the same.
fn aliases(g: &mut Generator) -> Option<()> {
    let track = g.track()?;
    let field = g.writable_field(track.list, Type::Number)?;
    let mut items = Vec::new();
    for _ in 0..g.choices.between(1, 2) {
        items.push(if g.choices.chance(50) {
            g.on_track(&track)
        } else {
            g.item_of(track.list).item
        });
    }
    for _ in 0..g.choices.between(2, 4) {
        if g.room() >= 3 && g.choices.chance(25) {
            short_loop(g, |g, _| access(g, &items, field));
        } else {
            g.maybe_masked(15, |g| access(g, &items, field));
        }
    }
    Some(())
}

/// A loop of up to three rounds.
pub(super) fn short_loop(g: &mut Generator, body: impl FnOnce(&mut Generator, Num)) {
    let most = g.choices.between(2, 3);
    let trips = match g.choices.below(3) {
        0 => g.slot(4),
        1 => g.sent(vec![most.into()], Vec::new()),
        _ => most.into(),
    };
    g.counted(0.into(), trips, 3, body);
}

/// An inner loop that writes the outer round's own cell, or a window that slides along with it.
fn inner_stores(g: &mut Generator) -> Option<()> {
    let track = (g.room() >= 3).then(|| g.track())??;
    let field = g.writable_field(track.list, Type::Number)?;
    let own = g.at_offset(&track, 0);
    let slides = g.choices.chance(50);
    if g.choices.chance(if slides { 15 } else { 70 }) {
        g.bind(own.field(field), Holds::Number(Range::LOOSE), Role::Fixed);
    }
    short_loop(g, |g, inner| {
        let item = if slides {
            g.index(track.list, g.lists[track.list].key(track.along + inner.clone()))
        } else {
            own
        };
        if g.choices.chance(if slides { 25 } else { 75 }) {
            g.update(&item, field);
        } else {
            let value = g.stored_value() + inner;
            g.set(&item, field, value);
        }
    });
    Some(())
}

fn access(g: &mut Generator, items: &[Item], field: FieldId) {
    let item = g.choices.one_of(items);
    match g.choices.below(3) {
        0 => _ = g.bind(item.field(field), Holds::Number(Range::LOOSE), Role::Fixed),
        1 => g.update(&item, field),
        _ => {
            let value = g.stored_value();
            g.set(&item, field, value);
        }
    }
}
