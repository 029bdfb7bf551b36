//! Values carried from round to round in variables: reductions and recurrences.

use lockstep_syntax::Binary::{self, *};
use lockstep_syntax::{StmtKind, Value};

use super::Generator;
use super::lists::Stock;
use super::ranged::{Num, Range, select};
use super::scope::{Binding, Holds, Role};
use super::swarm::{Rule, always, sometimes};
use crate::generate::Feature;
use crate::tree::build::{binary, not};

static REDUCTIONS: [Rule<(), ()>; 9] = [
    always("sum", 4, |g, ()| sum(g)),
    sometimes("uniform-sum", 2, |g, ()| uniform_sum(g)),
    always("extreme", 4, |g, ()| extreme(g)),
    sometimes("extreme-with-its-place", 2, |g, ()| extreme_with_its_place(g)),
    sometimes("product", 1, |g, ()| product(g)),
    sometimes("modular-sum", 2, |g, ()| modular_sum(g, false)),
    always("last-match", 2, |g, ()| last_match(g)),
    sometimes("any-or-all", 1, |g, ()| any_or_all(g)),
    sometimes("last-item", 1, |g, ()| last_item(g)).needing(Feature::Lists),
];

static RECURRENCES: [Rule<(), ()>; 10] = [
    always("carried-counter", 2, |g, ()| counter(g)),
    sometimes("congruence", 4, |g, ()| {
        g.congruential();
        Some(())
    }),
    sometimes("running-value", 3, |g, ()| running_value(g)),
    sometimes("delay-chain", 3, |g, ()| delay_chain(g)),
    sometimes("second-order", 1, |g, ()| second_order(g)),
    sometimes("swap", 2, |g, ()| swap(g)),
    sometimes("chain", 5, |g, ()| chain(g)),
    sometimes("bounded-sum", 3, |g, ()| bounded_sum(g)),
    sometimes("toggle", 1, |g, ()| toggle(g)),
    sometimes("running-modular-sum", 2, |g, ()| modular_sum(g, true)),
];

/// Multipliers, increments and moduli. The later ones pass 2^53, where a jump ahead is not exact.
const CONGRUENCES: [(f64, f64, f64); 10] = [
    (48271.0, 0.0, 2147483647.0),
    (75.0, 74.0, 65537.0),
    (5.0, 3.0, 16.0),
    (1664525.0, 1013904223.0, 4294967296.0),
    (1.0, 7.0, 100.0),
    (70001.0, 3.0, 10000000019.0),
    (-3.0, 1.0, 101.0),
    (4194305.0, 1.0, 2147483647.0),
    (1103515245.0, 12345.0, 2147483648.0),
    (3.0, 0.5, 11.0),
];

impl Generator<'_> {
    pub fn reduction(&mut self) -> Option<()> {
        self.apply(&REDUCTIONS, ())
    }

    pub fn recurrence(&mut self) -> Option<()> {
        self.counter()?;
        self.apply(&RECURRENCES, ())
    }

    /// An accumulator for `op`, at times one that the loop folds into already.
    fn accumulator(&mut self, op: Binary) -> Binding {
        let again = self.choices.chance(35);
        let tangled = self.is_tangled();
        let fits = |role| match role {
            Role::Accumulator(known) => tangled || known == op,
            _ => false,
        };
        let known = self.pick(|name| again && fits(name.role));
        known.unwrap_or_else(|| match op {
            Add => self.carried_number(Role::Accumulator(op)),
            _ => self.best_so_far(op, Role::Accumulator(op)),
        })
    }

    /// A variable for an extreme, which often starts from a value that every other beats.
    fn best_so_far(&mut self, op: Binary, role: Role) -> Binding {
        if self.choices.chance(50) {
            self.carried_from(if op == Max { -1e9 } else { 1e9 }, role)
        } else {
            self.carried_number(role)
        }
    }

    /// Folds `value` into a sum, in one of its spellings.
    pub fn add_up(&mut self, value: Num) {
        let total = self.accumulator(Add);
        // A sum of fractions shows the order in which a nest's rounds were added.
        let is_rounded = self.rounds().count() > 1 && self.choices.chance(20);
        let value = if is_rounded { value * 0.1 } else { value };
        let next = match self.choices.weighted(&[12, 4, 3, 1]) {
            0 => total.num() + value,
            1 => value + total.num(),
            2 => total.num() - value,
            _ => value - total.num(),
        };
        self.assign(total, next);
    }

    /// `x = (a * x + c) % m`, which the rest of the body may read.
    pub fn congruential(&mut self) {
        let (a, c, m) = self.choices.one_of(&CONGRUENCES);
        let first = if self.choices.chance(20) { self.constant() % 1e12 } else { 1.0 };
        let range = Range { least: 0.0, most: m, whole: c.fract() == 0.0 && first.fract() == 0.0 };
        let x = self.carried(Value::Number(first), Holds::Number(range), Role::Fixed);
        let factor = self.uniform(&[a]);
        let (left, right) = self.choices.either_way(x.num(), factor);
        let (line, modulus) = ((left * right).shifted(c), self.uniform(&[m]));
        self.around_a_step(x, |g| {
            let next = match g.choices.chance(30) {
                true => g.maybe_named(line).floor_remainder(modulus),
                false => line % modulus,
            };
            g.assign(x, next);
        });
    }

    /// Writes the step of a recurrence, perhaps masked, and lets the body see it before or after.
    fn around_a_step(&mut self, carried: Binding, step: impl FnOnce(&mut Self)) {
        let before = self.choices.chance(30);
        let see = |g: &mut Self| g.bind(carried.expr(), carried.holds, Role::Fixed);
        if before {
            see(self);
        }
        self.maybe_masked(25, step);
        if !before {
            see(self);
        }
    }
}

fn sum(g: &mut Generator) -> Option<()> {
    g.maybe_masked(40, |g| {
        let value = g.increment(12);
        g.add_up(value);
    });
    Some(())
}

/// The same amount in every round, which need not be added round by round.
fn uniform_sum(g: &mut Generator) -> Option<()> {
    g.maybe_masked(40, |g| {
        let amount = if g.choices.chance(50) { g.uniform_constant() } else { 1.into() };
        let amount = g.tamed(amount);
        g.add_up(amount);
    });
    Some(())
}

/// A comparison under which `value` replaces `best`, in the direction of `op`.
fn beats(g: &mut Generator, op: Binary, value: Num, best: Num) -> lockstep_syntax::Expr {
    let (larger, smaller) = if op == Max { (value, best) } else { (best, value) };
    match g.choices.weighted(&[3, 2, 2, 2]) {
        0 => larger.is(Greater, smaller),
        1 => smaller.is(Less, larger),
        2 => larger.is(GreaterEqual, smaller),
        _ => smaller.is(LessEqual, larger),
    }
}

/// A value for an extreme: at times uniform, at times only zeros of both signs, whose ties show order.
fn contender(g: &mut Generator) -> Num {
    match g.choices.weighted(&[6, 1, 1]) {
        0 => g.value(),
        1 => g.uniform_constant(),
        _ => g.zero(),
    }
}

fn extreme(g: &mut Generator) -> Option<()> {
    let op = g.choices.one_of(&[Max, Min]);
    g.maybe_masked(45, |g| {
        let value = contender(g);
        let best = g.accumulator(op);
        if g.choices.chance(55) {
            let (a, b) = g.choices.either_way(best.num(), value);
            return g.assign(best, a.op(op, b));
        }
        let value = g.maybe_named(value);
        let test = beats(g, op, value.clone(), best.num());
        if g.choices.chance(25) {
            g.assign(best, select(test, value, best.num()));
        } else {
            g.when(test, |g| g.assign(best, value));
        }
    });
    Some(())
}

fn extreme_with_its_place(g: &mut Generator) -> Option<()> {
    let (op, place) = (g.choices.one_of(&[Max, Min]), g.counter()?);
    let value = contender(g);
    let value = g.maybe_named(value);
    let (best, at) = (g.best_so_far(op, Role::Result), g.carried_number(Role::Result));
    let test = beats(g, op, value.clone(), best.num());
    let (first, second) = g.choices.either_way((best, value), (at, place));
    g.when(test, |g| {
        g.assign(first.0, first.1);
        g.assign(second.0, second.1);
    });
    Some(())
}

fn product(g: &mut Generator) -> Option<()> {
    let first = Value::Number(g.choices.one_of(&[1.0, -1.0, 3.0]));
    let total = g.carried(first, Holds::Number(Range::LOOSE), Role::Result);
    let factors = [g.choices.one_of(&[-1.0, 2.0, 1.1, 0.5, 3.0, 0.0]), 1.0];
    let factor = match g.choices.below(3) {
        0 => g.uniform(&factors),
        1 => select(g.test(), factors[0], 1.0),
        _ => g.number(1) % 3 / 16 + 0.9375,
    };
    let (a, b) = g.choices.either_way(total.num(), factor);
    g.assign(total, a * b);
    Some(())
}

/// An assignment whose last run wins, if it runs at all.
fn last_match(g: &mut Generator) -> Option<()> {
    let again = g.choices.chance(30);
    let known =
        g.pick(|name| again && name.role == Role::Result && matches!(name.holds, Holds::Number(_)));
    let last = known.unwrap_or_else(|| g.carried_number(Role::Result));
    let draft = g.choices.chance(25).then(|| g.hidden(last.expr(), last.holds));
    g.maybe_masked(75, |g| {
        let value = g.value();
        g.assign(draft.unwrap_or(last), value);
    });
    if let Some(draft) = draft {
        g.maybe_masked(90, |g| g.assign(last, draft.num()));
    }
    Some(())
}

fn any_or_all(g: &mut Generator) -> Option<()> {
    let (op, first) = g.choices.one_of(&[(Or, false), (And, true)]);
    let seen = g.carried(Value::Bool(first), Holds::Bool, Role::Result);
    let rare = g.rare_test();
    if g.choices.chance(40) {
        g.when(rare, |g| g.emit(StmtKind::Assign(seen.var, crate::tree::build::truth(!first))));
    } else {
        let (a, b) = g.choices.either_way(seen.expr(), if first { not(rare) } else { rare });
        g.emit(StmtKind::Assign(seen.var, binary(op, a, b)));
    }
    Some(())
}

/// An item that outlives the loop.
fn last_item(g: &mut Generator) -> Option<()> {
    let item = g.item_in_scope().filter(|item| g.lists[item.list].stock == Stock::Table)?;
    let home = g.loop_depths().next()? - 1;
    let first = g.end(item.list).expr;
    let kept = g.at_depth(home, |g| g.bind(first, Holds::Item(item.list), Role::Result));
    g.maybe_masked(80, |g| g.emit(StmtKind::Assign(kept.var, item.expr)));
    Some(())
}

/// `c = c + step`, often used as a place to pack into or unpack from.
fn counter(g: &mut Generator) -> Option<()> {
    let (name, step) = if g.choices.chance(50) {
        let depth = g.loop_depths().next()? - 1;
        let holds = Holds::Number(Range::below(g.runs() + 1));
        (g.at_depth(depth, |g| g.bind(Num::from(0).expr, holds, Role::Fixed)), 1.into())
    } else {
        let step = g.uniform_constant();
        (g.carried_number(Role::Fixed), g.tamed(step))
    };
    let op = if step.range.width() > 0.0 && g.choices.chance(25) { Subtract } else { Add };
    g.around_a_step(name, |g| g.assign(name, name.num().op(op, step)));
    Some(())
}

/// A running sum or extreme that the body reads.
fn running_value(g: &mut Generator) -> Option<()> {
    let (value, op) = (g.increment(25), g.choices.one_of(&[Add, Add, Subtract, Max, Min]));
    let name = g.carried_number(Role::Fixed);
    let (a, b) = g.choices.either_way(name.num(), value);
    g.around_a_step(name, |g| g.assign(name, a.op(op, b)));
    Some(())
}

/// Values from one, two or three rounds back.
fn delay_chain(g: &mut Generator) -> Option<()> {
    let value = g.value();
    let mut newer = g.carried_number(Role::Result);
    let mut steps = vec![(newer, value)];
    for _ in 0..g.choices.below(3) {
        let older = g.carried_number(Role::Result);
        steps.push((older, newer.num()));
        newer = older;
    }
    g.bind(newer.expr(), newer.holds, Role::Fixed);
    g.maybe_masked(25, |g| steps.into_iter().rev().for_each(|(to, from)| g.assign(to, from)));
    Some(())
}

fn second_order(g: &mut Generator) -> Option<()> {
    let (speed, place) = (g.carried_number(Role::Result), g.carried_number(Role::Fixed));
    let push = g.uniform(&[1.0, 2.0, -3.0, 0.1]);
    let (first, second) =
        g.choices.either_way((speed, speed.num() + push), (place, place.num() + speed.num()));
    g.assign(first.0, first.1);
    g.around_a_step(place, |g| g.assign(second.0, second.1));
    Some(())
}

fn swap(g: &mut Generator) -> Option<()> {
    let (a, b) = (g.carried_number(Role::Fixed), g.carried_number(Role::Result));
    g.around_a_step(a, |g| {
        let old = g.bind(a.expr(), a.holds, Role::Fixed);
        let old = g.read(old).num();
        g.assign(a, b.num());
        let next = if g.choices.chance(50) { (old + b.num()) % g.modulus() } else { old };
        g.assign(b, next);
    });
    Some(())
}

/// A step that is none of the special ones, and keeps its value from growing.
fn chain(g: &mut Generator) -> Option<()> {
    let (value, name) = (g.increment(50), g.carried_number(Role::Fixed));
    let x = name.num();
    let next = match g.choices.below(8) {
        6 | 7 => x.clone() * x % g.modulus() + value,
        0 => x * g.uniform(&[0.5, 0.9, -0.25]) + value,
        1 => (x * 31 + value) % g.modulus(),
        2 => (x + value).op(Max, 0),
        3 => (x + value).clamp(-100.0, 100),
        4 => select(g.condition(0), x + value, g.constant()),
        _ => select(x.clone().is(Greater, g.constant()), x.clone() / 2, x + value),
    };
    g.around_a_step(name, |g| g.assign(name, next));
    Some(())
}

/// Small whole adds and extremes in any order, as in a table of costs or a store's stock.
fn bounded_sum(g: &mut Generator) -> Option<()> {
    let (counter, name) = (g.counter()?, g.carried_from(3.0, Role::Fixed));
    g.around_a_step(name, |g| {
        for step in 0..g.choices.between(2, 4) {
            let ops: &[_] =
                if step % 2 == 0 { &[Min, Max, Max, Add] } else { &[Add, Subtract, Min] };
            let seed = if g.choices.chance(60) { counter.clone() * 7 } else { g.number(1).whole() };
            let next = name.num().op(g.choices.one_of(ops), seed % 11 - 3);
            g.maybe_masked(15, |g| g.assign(name, next));
        }
    });
    Some(())
}

/// `x = (x + e) % m`, mostly of naturals, as in a checksum or a count of paths.
fn modular_sum(g: &mut Generator, is_seen: bool) -> Option<()> {
    let (counter, first) = (g.counter()?, g.choices.one_of(&[0.0, 0.0, 0.0, 5.0, 200.0, -1.0]));
    let name = g.carried_from(first, if is_seen { Role::Fixed } else { Role::Result });
    let step = |g: &mut Generator| {
        let term = if g.choices.chance(60) {
            counter * g.choices.one_of(&[7.0, 1e9, 1e15])
        } else {
            g.value()
        };
        let (sum, modulus) =
            (name.num() + term, g.uniform(&[7.0, 101.0, 2147483647.0, 4294967296.0]));
        let next = if g.choices.chance(25) {
            g.maybe_named(sum).floor_remainder(modulus)
        } else {
            sum % modulus
        };
        g.assign(name, next);
    };
    if is_seen {
        g.around_a_step(name, step)
    } else {
        g.maybe_masked(40, step)
    }
    Some(())
}

fn toggle(g: &mut Generator) -> Option<()> {
    let name = g.carried(Value::Bool(false), Holds::Bool, Role::Fixed);
    let next = match g.choices.below(3) {
        0 => not(name.expr()),
        1 => binary(NotEqual, name.expr(), g.condition(0)),
        _ => g.condition(0),
    };
    g.around_a_step(name, |g| g.emit(StmtKind::Assign(name.var, next)));
    Some(())
}
