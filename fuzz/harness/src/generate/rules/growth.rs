//! Statements that grow and shrink lists, and loops over a queue that they grow.

use lockstep_syntax::Binary::*;
use lockstep_syntax::{End, ExprKind, ListRef, Literal, StmtKind, Type};

use super::Generator;
use super::access::Guarded;
use super::lists::{Item, ListId, Order, Stock, Usage};
use super::ranged::{Num, Range, select};
use super::scope::{Frame, Holds, Role};
use super::swarm::{Rule, always, sometimes};
use crate::generate::Feature;
use crate::tree::build::{node, not};

static GROWTH: [Rule<(), ()>; 7] = [
    always("append", 3, |g, ()| append(g)),
    sometimes("append-the-count", 1, |g, ()| append_the_count(g)),
    sometimes("add-new-keys", 5, |g, ()| add_new_keys(g)).needing(Feature::Keys),
    sometimes("update-or-insert", 5, |g, ()| update_or_insert(g)).needing(Feature::Keys),
    sometimes("first-seen", 5, |g, ()| first_seen(g)).needing(Feature::Keys),
    sometimes("append-and-read", 3, |g, ()| append_and_read(g)),
    sometimes("append-from-the-end", 4, |g, ()| append_from_the_end(g)),
];

static KEYS: [Rule<(), Num>; 7] = [
    always("counter-key", 3, |g, ()| g.counter()),
    always("repeating-key", 3, |g, ()| {
        let few = g.choices.between(2, 9);
        let keys = g.choices.one_of(&[few, g.size / 2 + 1, g.size * 2]);
        Some(g.slot(keys))
    }),
    sometimes("scrambled-key", 3, |g, ()| Some(g.counter()? * 7 % (g.size / 2 + 2))),
    sometimes("scattered-key", 2, |g, ()| {
        Some(g.slot(g.size) * 48271 % g.choices.one_of(&[257, 65537, 2147483647]))
    }),
    sometimes("negative-key", 1, |g, ()| Some(-g.slot(g.size))),
    sometimes("scaled-key", 1, |g, ()| {
        Some(g.slot(g.size) * g.uniform(&[0.5, 1000.0, 4294967296.0, 65536.0]))
    }),
    sometimes("any-key", 2, |g, ()| Some(g.value())),
];

static REMOVALS: [Rule<ListId, ()>; 4] = [
    always("remove-an-end", 3, remove_an_end),
    sometimes("remove-any", 4, remove_any),
    sometimes("position-among-removals", 2, |g, list| {
        let Guarded { guard, item } = g.item_of(list);
        let position = item.position(g.lists[list].size);
        g.guarded(guard, |g| g.observe(position));
        Some(())
    }),
    sometimes("insert-among-removals", 5, |g, list| {
        g.insert_anything(list);
        Some(())
    }),
];

impl Generator<'_> {
    pub fn growth(&mut self) -> Option<()> {
        self.apply(&GROWTH, ())
    }

    /// Takes items out of a bag, and puts others in: a queue, a stack or a priority queue.
    pub fn removal(&mut self) -> Option<()> {
        let known = self.lists.matching(|list| list.stock == Stock::Bag);
        let known = self.choices.any_of(known).filter(|&list| !self.is_walked(list));
        let list = known.unwrap_or_else(|| {
            let order = self.any_order();
            self.stocked_bag(order, self.size)
        });
        self.lists[list].note(Usage::Written);
        for _ in 0..self.choices.between(1, 3) {
            self.apply(&REMOVALS, list);
        }
        Some(())
    }

    /// A new bag that starts with `size` items.
    pub fn stocked_bag(&mut self, order: Order, size: u32) -> ListId {
        let list = self.filled_list(order, size);
        let bag = &mut self.lists[list];
        bag.stock = Stock::Bag;
        bag.columns.iter_mut().for_each(|column| column.fixed = None);
        list
    }

    /// A bag to grow: a new one, one that this statement grows elsewhere, or one grown before.
    fn bag(&mut self, order: Order) -> ListId {
        let tangled = self.is_tangled();
        let known = self.lists.matching(|list| {
            let free = tangled || list.usage != Usage::Read;
            list.stock == Stock::Bag && list.keys.is_some() == (order == Order::Keyed) && free
        });
        let known = self.choices.any_of(known).filter(|&list| !self.is_walked(list));
        let list = match known {
            Some(list) if self.choices.chance(55) => list,
            _ if self.choices.chance(12) && !self.filling => {
                self.stocked_bag(order, self.size / 2 + 1)
            }
            _ => self.declare_list(order),
        };
        self.lists[list].note(Usage::Written);
        list
    }

    /// Appends or adds an item whose key, or else first field, is `lead`.
    pub fn insert(&mut self, list: ListId, lead: Num) {
        let mut columns = self.lists[list].columns.clone();
        let first =
            self.lists[list].keys.map_or_else(|| columns.remove(0).field, |keys| keys.field);
        let mut fields = vec![(first, lead.expr)];
        for column in columns {
            if self.choices.chance(70) {
                let value =
                    if column.ty == Type::Bool { self.condition(0) } else { self.value().expr };
                fields.push((column.field, value));
            }
        }
        if self.choices.chance(25) {
            self.choices.shuffle(&mut fields);
        }
        let rest = if self.choices.chance(25) { self.item_in_scope() } else { None };
        self.emit_insert(list, Literal { fields, rest: rest.map(|item| item.expr) });
    }

    fn emit_insert(&mut self, list: ListId, literal: Literal) {
        self.lists[list].size = self.lists[list].size.saturating_add(self.runs()).min(1 << 16);
        self.emit(StmtKind::Insert(self.lists[list].name, literal));
    }

    /// Inserts some item, if its key is new.
    pub fn insert_anything(&mut self, list: ListId) {
        if self.lists[list].keys.is_none() {
            let value = self.value();
            return self.insert(list, value);
        }
        let key = self.key();
        let guard = (!self.is_reckless()).then(|| not(self.has(list, key.clone())));
        self.guarded(guard, |g| g.insert(list, key));
    }

    /// Keeps the value of every round, bit for bit.
    pub fn log(&mut self, value: Num) {
        let list = self.bag(Order::Plain);
        let fields = vec![(self.lists[list].columns[0].field, value.expr)];
        self.emit_insert(list, Literal { fields, rest: None });
    }

    /// A key that may repeat, and may turn sparse or fractional in mid-loop.
    fn key(&mut self) -> Num {
        let usual = |g: &mut Self| g.apply(&KEYS, ()).unwrap_or_else(|| g.value());
        let key = if self.choices.chance(25) { self.spiked(usual) } else { usual(self) };
        self.maybe_named(key)
    }

    /// A loop over a queue that its body grows: a search of a graph, or any other work list.
    pub fn queue_loop(&mut self) -> Option<()> {
        let most = self.size.min(self.room());
        if self.in_loop() {
            return None;
        }
        let queue = self.declare_list(Order::Plain);
        self.lists[queue].note(Usage::Written);
        let roots = self.choices.one_of(&[1, 2, 5, most / 4 + 1]);
        self.counted(0.into(), roots.into(), roots, |g, root| g.insert(queue, root));
        let body = |g: &mut Self, head: Num| {
            // A body that does not read its item has only the guard to keep it within the queue.
            let item = g.index(queue, head.clone());
            let node = if g.choices.chance(25) {
                head
            } else {
                item.cell(g.lists[queue].columns[0].field)
            };
            let node = g.bind(node.expr, Holds::Number(Range::below(most)), Role::Fixed);
            let node = g.read(node).num();
            if g.choices.chance(50) {
                g.statements(1);
            }
            g.visit_neighbours(queue, node, most);
        };
        if self.choices.chance(55) {
            let trips = self.trips(most);
            self.counted(0.into(), trips, most, |g, head| {
                let done = match g.choices.below(3) {
                    0 => g.count(queue).is(LessEqual, head.clone()),
                    _ => head.clone().is(GreaterEqual, g.count(queue)),
                };
                g.when(done, |g| g.emit(StmtKind::Break));
                body(g, head);
            });
        } else {
            let head = self.bind(Num::from(0).expr, Holds::Number(Range::below(most)), Role::Fixed);
            let (block, ()) = self.inside(Frame::of_loop(head.num(), most * 2), |g| {
                body(g, head.num());
                g.assign(head, head.num() + 1);
            });
            self.emit_loop(StmtKind::While(head.num().is(Less, self.count(queue)), block));
        }
        Some(())
    }

    /// Queues the neighbours of `node`: those not seen before, or any while there is room.
    fn visit_neighbours(&mut self, queue: ListId, node: Num, nodes: u32) {
        let seen = self.choices.chance(65).then(|| self.declare_list(Order::Keyed));
        let visit = |g: &mut Self, next: Num| {
            let next = g.fitted(next, nodes);
            let next = g.maybe_named(next);
            let test = match seen {
                Some(seen) => not(g.has(seen, next.clone())),
                None => g.count(queue).is(Less, nodes),
            };
            g.when(test, |g| {
                for list in seen.into_iter().chain([queue]) {
                    g.lists[list].note(Usage::Written);
                    g.insert(list, next.clone());
                    g.lists[list].size = nodes;
                }
            });
        };
        let degree = self.choices.between(2, 3);
        match self.choices.below(4) {
            0 => {
                for child in 1..=2 {
                    visit(self, node.clone() * 2 + child);
                }
            }
            1 => self.counted(0.into(), node.clone() % 3 + 1, 3, |g, edge| {
                visit(g, node * 3 + edge + 1)
            }),
            _ => {
                let edges = self.filled_list(Order::Keyed, nodes * degree);
                let width = self.lists[edges].spacing() * f64::from(degree);
                let from = self.lists[edges].key(node * degree);
                let (mut walk, mut frame, edge) = self.whole_walk(edges);
                walk.slice = Some((from.expr.clone(), (from + width).expr));
                frame.round.iter_mut().for_each(|round| round.trips = degree);
                let (block, ()) = self.inside(frame, |g| {
                    let place = edge.position(nodes * degree);
                    let next = g.number_field(&edge).filter(|_| g.choices.chance(50));
                    visit(g, next.unwrap_or_else(|| place * 5 + 1));
                });
                self.emit_loop(StmtKind::Walk(walk, block));
            }
        }
    }
}

fn append(g: &mut Generator) -> Option<()> {
    let list = g.bag(Order::Plain);
    for _ in 0..g.choices.one_of(&[1, 1, 2]) {
        g.maybe_masked(45, |g| g.insert_anything(list));
    }
    Some(())
}

fn append_the_count(g: &mut Generator) -> Option<()> {
    let list = g.bag(Order::Plain);
    g.maybe_masked(50, |g| g.insert(list, g.count(list)));
    if g.choices.chance(50) {
        g.observe(g.count(list));
    }
    Some(())
}

/// `slot`, but off by `by` in one round, mostly of a hostile event.
fn nudged(g: &mut Generator, slot: Num, by: f64) -> Num {
    let Some(counter) = g.counter().filter(|_| !g.is_plain()) else { return slot };
    let hole = if g.choices.chance(30) { g.moment(&counter) } else { g.hole(&counter) };
    select(counter.is(Equal, hole), slot.clone().shifted(by), slot)
}

/// An append that its round reads back. In a hostile event it asks for the next round's.
fn append_and_read(g: &mut Generator) -> Option<()> {
    let list = g.bag(Order::Plain);
    g.insert_anything(list);
    let item = match g.choices.chance(30) {
        true => g.end(list),
        false => {
            let position = nudged(g, g.count(list) - 1, 1.0);
            g.index(list, position)
        }
    };
    g.observe(item.cell(g.lists[list].columns[0].field));
    Some(())
}

/// An item made from the last few of its list. One that the counter names may be further back.
fn append_from_the_end(g: &mut Generator) -> Option<()> {
    let counter = g.counter()?.rebased();
    let size = g.choices.one_of(&[3, 3, 4]);
    let list = g.stocked_bag(Order::Plain, size);
    g.lists[list].note(Usage::Written);
    let is_counted = g.choices.chance(50);
    let mut value = g.number(0);
    for _ in 0..g.choices.one_of(&[1, 1, 2]) {
        let back = g.choices.one_of(&[1, 1, 1, 2, 3]);
        let mut item = match back {
            _ if is_counted => g.index(list, counter.clone().shifted(f64::from(3 - back))),
            1 => Item { expr: node(ExprKind::End(g.lists[list].name, End::Last)), list },
            _ => g.index(list, g.count(list) - back),
        };
        if g.choices.chance(25) && !g.is_plain() {
            let (other, home) = (g.end(list).expr, g.loop_depths().next()? - 1);
            let (name, masked) = match g.choices.chance(50) {
                true => (g.hidden(other, Holds::Item(list)), 100),
                false => (g.at_depth(home, |g| g.bind(other, Holds::Item(list), Role::Result)), 20),
            };
            g.maybe_masked(masked, |g| g.emit(StmtKind::Assign(name.var, item.expr)));
            item.expr = name.expr();
        }
        value = (value + g.number_field(&item)?) % 1000;
    }
    g.maybe_masked(if is_counted { 5 } else { 40 }, |g| g.insert(list, value));
    Some(())
}

/// An unguarded `add` of keys that differ, except in a hostile event.
fn add_new_keys(g: &mut Generator) -> Option<()> {
    let list = g.declare_list(Order::Keyed);
    g.lists[list].note(Usage::Written);
    let counters: Vec<Num> = g.rounds().map(|round| round.counter.clone().rebased()).collect();
    let mut serial = counters.into_iter().reduce(|a, b| a * (b.range.most + 1.0) + b);
    if g.choices.chance(30) {
        serial = serial.map(Num::reversed);
    }
    let mut slot = match (serial, g.lists[list].name) {
        (Some(serial), ListRef::Local(_)) => serial,
        (Some(serial), _) if g.choices.chance(75) => {
            let earlier = g.count(list) * (serial.range.most + 1.0);
            let earlier =
                g.at_depth(0, |g| g.bind(earlier.expr, Holds::Number(earlier.range), Role::Fixed));
            serial + earlier.num()
        }
        _ => g.count(list),
    };
    let usual = slot.clone();
    if g.choices.chance(30) {
        let by = g.choices.one_of(&[-1.0, 1.0, -f64::from(g.lanes)]);
        slot = nudged(g, slot, by);
    } else if let Some(counter) = g.counter().filter(|_| g.choices.chance(75)) {
        // One key leaves its place for a gap between two others.
        let (moment, by) = (g.moment(&counter), g.choices.one_of(&[-1.5, 1.5, 0.5]));
        slot = select(counter.is(Equal, moment), slot.clone().shifted(by), slot);
    }
    let key = g.lists[list].key(slot);
    if g.choices.chance(25) {
        let by = g.choices.one_of(&[1.0, -1.0]);
        let slot = nudged(g, usual, by);
        let wanted = g.bind(g.lists[list].key(slot).expr, Holds::Number(Range::LOOSE), Role::Fixed);
        let wanted = g.read(wanted).num();
        let item = g.index(list, wanted);
        g.insert(list, key);
        g.observe(item.cell(g.lists[list].columns[0].field));
    } else {
        g.maybe_masked(30, |g| g.insert(list, key));
    }
    Some(())
}

fn update_or_insert(g: &mut Generator) -> Option<()> {
    let list = g.bag(Order::Keyed);
    let field = g.writable_field(list, Type::Number)?;
    let key = g.key();
    let (item, has) = (g.index(list, key.clone()), g.has(list, key.clone()));
    let insert = g.block(|g| g.insert(list, key.clone()));
    if g.choices.chance(45) {
        g.emit(StmtKind::If(not(has), insert, Vec::new()));
        if g.choices.chance(35) {
            // One round asks for a key that a later one may add.
            let early = nudged(g, key, 1.0);
            g.observe(g.index(list, early).cell(field));
        } else {
            g.update(&item, field);
        }
    } else {
        let update = g.block(|g| g.update(&item, field));
        let branch = match g.choices.chance(30) {
            true => StmtKind::If(not(has), insert, update),
            false => StmtKind::If(has, update, insert),
        };
        g.emit(branch);
    }
    Some(())
}

fn first_seen(g: &mut Generator) -> Option<()> {
    let list = g.bag(Order::Keyed);
    let key = g.key();
    g.when(not(g.has(list, key.clone())), |g| {
        g.insert(list, key.clone());
        if g.choices.chance(65) && !g.is_plain() {
            g.statements(1);
        }
    });
    if g.choices.chance(55) {
        // The key is there by now, but the one after it may be a later round's to add.
        let key = nudged(g, key, 1.0);
        g.observe(g.index(list, key).cell(g.lists[list].columns[0].field));
    }
    Some(())
}

fn remove_an_end(g: &mut Generator, list: ListId) -> Option<()> {
    let keep = g.choices.one_of(&[0, 0, 2, g.size / 2]);
    let guard = (!g.is_reckless()).then(|| g.count(list).is(Greater, keep));
    let item = g.end(list);
    g.guarded(guard, |g| {
        g.observe(item.cell(g.lists[list].columns[0].field));
        g.emit(StmtKind::Remove(g.lists[list].name, item.expr));
    });
    Some(())
}

/// Removes by number, or by item.
fn remove_any(g: &mut Generator, list: ListId) -> Option<()> {
    let (guard, what) = if g.choices.chance(50) {
        let key = if g.lists[list].keys.is_some() && g.choices.chance(50) {
            g.key()
        } else {
            g.likely_key(list)
        };
        ((!g.is_reckless()).then(|| g.has(list, key.clone())), key.expr)
    } else {
        let Guarded { guard, item } = g.item_of(list);
        (guard, item.expr)
    };
    g.guarded(guard, |g| g.emit(StmtKind::Remove(g.lists[list].name, what)));
    Some(())
}
