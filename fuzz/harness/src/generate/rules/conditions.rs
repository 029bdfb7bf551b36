//! Expressions of type bool, chosen so that masks come out empty, full, sparse and mixed.

use lockstep_syntax::Binary::{self, *};
use lockstep_syntax::{Expr, ExprKind};

use super::Generator;
use super::scope::Holds;
use super::swarm::{Rule, always, sometimes};
use crate::generate::Feature;
use crate::tree::build::{binary, node, not, truth};

const COMPARISONS: [Binary; 6] = [Less, Greater, LessEqual, GreaterEqual, Equal, NotEqual];

static CONDITIONS: [Rule<u32, Expr>; 14] = [
    always("against-a-pivot", 4, against_a_pivot),
    always("periodic", 3, periodic),
    always("bool-variable", 3, variable),
    sometimes("comparison", 4, |g, depth| {
        Some(g.number(depth).is(g.choices.one_of(&COMPARISONS), g.number(0)))
    }),
    sometimes("at-a-moment", 4, |g, _| at_a_moment(g, &COMPARISONS)),
    sometimes("sent-flag", 2, |g, _| Some(g.uniform_flag())),
    sometimes("bool-constant", 1, |g, _| Some(truth(g.choices.chance(50)))),
    sometimes("flag-field", 3, |g, _| g.flag_field()).needing(Feature::Lists),
    sometimes("membership", 2, |g, _| g.membership()).needing(Feature::Keys),
    sometimes("and-or", 4, |g, depth| connective(g, &[And, Or], depth)),
    sometimes("bools-compared", 1, |g, depth| connective(g, &[Equal, NotEqual], depth)),
    sometimes("not", 2, |g, depth| Some(not(g.condition(depth.checked_sub(1)?)))),
    sometimes("bool-choice", 1, |g, depth| {
        let parts = [depth.checked_sub(1)?, 0, 0].map(|depth| g.condition(depth));
        Some(node(ExprKind::If(Box::new(parts))))
    }),
    sometimes("short-circuit", 1, short_circuit),
];

impl Generator<'_> {
    /// A bool of at most `depth` levels of operations above its comparisons.
    pub fn condition(&mut self, depth: u32) -> Expr {
        let plain = self.is_plain().then(|| periodic(self, depth)).flatten();
        plain.or_else(|| self.apply(&CONDITIONS, depth)).unwrap_or_else(|| self.uniform_flag())
    }

    /// A bool of the size that this case's statements have.
    pub fn test(&mut self) -> Expr {
        let depth = self.choices.below(self.style.depth.min(2) + 1);
        self.condition(depth)
    }

    /// A bool that holds in one round or two, so that whole blocks of a wide batch are dead.
    pub fn sparse_test(&mut self) -> Option<Expr> {
        let first = at_a_moment(self, &[Equal])?;
        Some(if self.choices.chance(35) {
            binary(Or, first, at_a_moment(self, &[Equal])?)
        } else {
            first
        })
    }

    /// A bool that first holds in a late round, if at all.
    pub fn rare_test(&mut self) -> Expr {
        let rare = match self.choices.below(5) {
            0 => Some((self.number(1).whole() % 23).is(Equal, 22)),
            1 => {
                at_a_moment(self, &[GreaterEqual]).map(|late| binary(And, late, self.condition(0)))
            }
            _ => at_a_moment(self, &[Equal, GreaterEqual, Greater]),
        };
        rare.unwrap_or_else(|| self.test())
    }
}

/// A comparison with a value from inside the number's range.
fn against_a_pivot(g: &mut Generator, depth: u32) -> Option<Expr> {
    let value = g.number(depth);
    let share = g.choices.one_of(&[0.5, 0.125, 0.875, 0.0, 1.0]);
    let inside = (value.range.least + value.range.width() * share).floor();
    let pivot = if value.range.width() < 1e11 { inside } else { g.constant() };
    let (a, b) = g.choices.either_way(value, pivot.into());
    Some(a.is(g.choices.one_of(&COMPARISONS), b))
}

fn periodic(g: &mut Generator, _: u32) -> Option<Expr> {
    let value = if g.choices.chance(30) { g.number(0).whole() } else { g.counter()? };
    let period = g.choices.one_of(&[2, 3, 3, 5, 7, 11]);
    Some((value % period).is(g.choices.one_of(&[Equal, NotEqual, Less]), g.choices.below(period)))
}

fn at_a_moment(g: &mut Generator, comparisons: &[Binary]) -> Option<Expr> {
    let counter = g.counter()?;
    let moment = g.moment(&counter);
    Some(counter.is(g.choices.one_of(comparisons), moment))
}

fn variable(g: &mut Generator, _: u32) -> Option<Expr> {
    let tangled = g.is_tangled();
    let name =
        g.pick(|name| matches!(name.holds, Holds::Bool) && (tangled || name.is_settled()))?;
    Some(g.read(name).expr())
}

fn connective(g: &mut Generator, ops: &[Binary], depth: u32) -> Option<Expr> {
    let depth = depth.checked_sub(1)?;
    Some(binary(g.choices.one_of(ops), g.condition(depth), g.condition(depth)))
}

/// A right side that would fault in the rounds where the left side decides.
fn short_circuit(g: &mut Generator, _: u32) -> Option<Expr> {
    let divisor = g.number(0).whole() % 3;
    let right = (g.number(0) / divisor.clone()).is(Greater, g.constant());
    let (test, op) = g.choices.one_of(&[(NotEqual, And), (Equal, Or)]);
    Some(binary(op, divisor.is(test, 0), right))
}
