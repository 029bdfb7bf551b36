//! Statements: the table of all families, the plain ones, and the looks that keep values observable.

use lockstep_syntax::{Expr, StateKind, StmtKind, Value, Var};

use super::access::Guarded;
use super::lists::Item;
use super::ranged::{Num, Range, select};
use super::scope::{Binding, Holds, Role};
use super::swarm::{Rule, always, sometimes};
use super::{Generator, Palette, dynamic, shared};
use crate::generate::Feature;
use crate::tree::build::stmt;

static STATEMENTS: [Rule<(), ()>; 16] = [
    always("temporary", 3, |g, ()| temporary(g)),
    always("branch", 3, |g, ()| branch(g)),
    sometimes("flag", 1, |g, ()| flag(g)),
    sometimes("named-item", 2, |g, ()| named_item(g)).needing(Feature::Lists),
    sometimes("reassignment", 2, |g, ()| reassignment(g)),
    sometimes("reduction", 7, |g, ()| g.reduction()),
    sometimes("recurrence", 5, |g, ()| g.recurrence()),
    sometimes("store", 9, |g, ()| g.store()).needing(Feature::Lists),
    sometimes("growth", 6, |g, ()| g.growth()).needing(Feature::Lists),
    sometimes("loop", 5, |g, ()| g.any_loop()),
    sometimes("early-exit", 2, |g, ()| g.early_exit()),
    sometimes("trap", 3, |g, ()| g.trap()),
    sometimes("runaway", 1, |g, ()| g.runaway()).needing(Feature::While),
    sometimes("removal", 1, |g, ()| if g.style.removes { g.removal() } else { None })
        .needing(Feature::Lists),
    sometimes("corner", 1, |g, ()| g.choices.chance(30).then(|| g.corner())?),
    always("observation", 1, |g, ()| {
        let value = g.value();
        g.observe(value);
        Some(())
    }),
];

/// Writes one statement of some kind, if one applies.
pub(super) type Family = fn(&mut Generator) -> Option<()>;

/// A loop that does one kind of thing gets a plan of its own, which any other statement would spoil.
const FOCUSES: [Family; 12] = [
    |g| g.reduction(),
    |g| g.recurrence(),
    shared::into_a_cell,
    shared::test_and_set,
    shared::inner_scatter,
    |g| g.choices.one_of(&dynamic::ALL)(g),
    |g| g.store(),
    |g| g.store(),
    |g| g.stencil(),
    |g| g.crossing(),
    |g| g.crossing(),
    |g| g.growth(),
];

/// The families that a case may keep to. Only the first two do without lists.
pub(super) fn focuses(has_lists: bool) -> &'static [Family] {
    if has_lists { &FOCUSES } else { &FOCUSES[..2] }
}

/// The most blocks that are open at once.
const DEEPEST: usize = 6;

impl Generator<'_> {
    /// Up to `count` statements, and at least one, while the outermost statement has fuel left.
    pub fn statements(&mut self, count: u32) {
        for place in 0..count {
            if self.fuel == 0 {
                if place == 0 {
                    let value = self.number(1);
                    self.observe(value);
                }
                return;
            }
            self.fuel -= 1;
            if self.style.removes && self.choices.chance(25) && self.removal().is_some() {
                continue;
            }
            let loops = self.rounds().count();
            if loops == 1 && self.choices.chance(self.style.nests) && self.any_loop().is_some() {
                continue;
            }
            self.maybe_masked(if loops > 0 { self.style.masks } else { 0 }, |g| {
                g.favoured(loops).or_else(|| g.apply(&STATEMENTS, ())).or_else(|| temporary(g));
            });
        }
    }

    /// At times, the kind of statement that has most to go wrong here, inside so many `loops`.
    fn favoured(&mut self, loops: usize) -> Option<()> {
        if let Some(focus) = self.style.focus.filter(|_| loops > 0) {
            focus(self)
        } else if loops > 0 && self.style.palette != Palette::Any && self.choices.chance(50) {
            self.reduction()
        } else if loops > 1 && self.choices.chance(45) {
            if self.choices.chance(50) { self.reduction() } else { self.recurrence() }
        } else {
            None
        }
    }

    /// Writes under a new `if`, `percent` times in a hundred.
    pub fn maybe_masked(&mut self, percent: u32, write: impl FnOnce(&mut Self)) {
        if self.choices.chance(percent) {
            let sparse = self.choices.chance(self.style.sparse).then(|| self.sparse_test());
            let test = sparse.flatten().unwrap_or_else(|| self.test());
            self.when(test, write);
        } else {
            write(self);
        }
    }

    /// Writes under the guard, if there is one.
    pub fn guarded(&mut self, guard: Option<Expr>, write: impl FnOnce(&mut Self)) {
        match guard {
            Some(guard) => self.when(guard, write),
            None => write(self),
        }
    }

    /// Lets the oracle see a value: in a state, or in a loop through a sum, a list or a last value.
    pub fn observe(&mut self, value: Num) {
        let value = self.tamed(value);
        if !self.in_loop() {
            self.publish(value.expr, Value::Number(0.0));
        } else if !self.filling && self.choices.chance(self.style.logs) {
            self.log(value);
        } else if self.rounds().count() > 1 && self.choices.chance(35) {
            // Lanes meet an inner loop's rounds out of order, which a last value shows best.
            let last = self.carried_number(Role::Result);
            self.assign(last, value);
        } else {
            self.add_up(value);
        }
    }

    pub fn publish(&mut self, value: Expr, first: Value) {
        let state = self.state("out", StateKind::Scalar(first));
        self.emit(StmtKind::Assign(Var::State(state), value));
    }

    pub fn look_at(&mut self, name: Binding) {
        match name.holds {
            Holds::Number(_) => self.observe(name.num()),
            Holds::Bool if self.in_loop() => self.observe(select(name.expr(), 1, 0)),
            Holds::Bool => self.publish(name.expr(), Value::Bool(false)),
            Holds::Item(list) => {
                let item = Item { expr: name.expr(), list };
                let value = self.number_field(&item);
                self.observe(value.unwrap_or_else(|| item.position(self.lists[list].size)));
            }
        }
    }
}

fn temporary(g: &mut Generator) -> Option<()> {
    let value = g.value();
    if g.choices.chance(25) {
        g.bind(value.expr, Holds::Number(Range::LOOSE), Role::Mutable);
    } else {
        g.bind(value.expr, Holds::Number(value.range), Role::Fixed);
    }
    Some(())
}

fn flag(g: &mut Generator) -> Option<()> {
    let (test, role) = (g.test(), g.choices.one_of(&[Role::Fixed, Role::Mutable]));
    g.bind(test, Holds::Bool, role);
    Some(())
}

fn named_item(g: &mut Generator) -> Option<()> {
    let list = g.readable_list()?;
    let Guarded { guard, item } = g.item_of(list);
    g.guarded(guard, |g| {
        let role = g.choices.one_of(&[Role::Fixed, Role::Fixed, Role::Mutable]);
        g.bind(item.expr, Holds::Item(list), role);
        g.statements(1);
    });
    Some(())
}

/// Gives a variable a new value, mostly under a mask, so that old and new values merge.
fn reassignment(g: &mut Generator) -> Option<()> {
    // A variable from outside the loop would be carried, which the recurrences see to.
    let home = if g.is_tangled() { 0 } else { g.loop_depths().last().unwrap_or(0) };
    let names = g.body.frames[home..].iter().flat_map(|frame| frame.names.iter().copied());
    let known = g.choices.any_of(names.filter(|name| name.role == Role::Mutable));
    let name = known.unwrap_or_else(|| {
        let first = g.value();
        g.bind(first.expr, Holds::Number(Range::LOOSE), Role::Mutable)
    });
    g.maybe_masked(75, |g| {
        let Guarded { guard, item: Item { expr, .. } } = match name.holds {
            Holds::Item(list) => g.item_of(list),
            Holds::Number(_) => {
                let value = if g.choices.chance(50) { name.num() + g.value() } else { g.value() };
                return g.assign(name, value);
            }
            Holds::Bool => {
                let test = g.test();
                return g.emit(StmtKind::Assign(name.var, test));
            }
        };
        g.guarded(guard, |g| g.emit(StmtKind::Assign(name.var, expr)));
    });
    Some(())
}

/// `if`, with or without `else`, or a chain of them.
fn branch(g: &mut Generator) -> Option<()> {
    if g.body.frames.len() >= DEEPEST {
        return None;
    }
    let arm = |g: &mut Generator| {
        let count = g.choices.between(1, 2);
        g.block(|g| g.statements(count))
    };
    let (test, then) = (g.test(), arm(g));
    let otherwise = match g.choices.weighted(&[5, 4, 2]) {
        0 => Vec::new(),
        1 => arm(g),
        _ => vec![stmt(StmtKind::If(g.test(), arm(g), arm(g)))],
    };
    g.emit(StmtKind::If(test, then, otherwise));
    Some(())
}
