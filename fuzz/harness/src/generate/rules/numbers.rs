//! Expressions of type number. A rule's argument is how many more levels its operands may have.

use lockstep_syntax::Binary::{self, *};
use lockstep_syntax::{ExprKind, Fold};

use super::ranged::{Num, Range, select};
use super::scope::Holds;
use super::swarm::{Rule, always, sometimes};
use super::{Generator, Palette};
use crate::generate::Feature;

static LEAVES: [Rule<(), Num>; 9] = [
    always("constant", 2, |g, ()| Some(g.constant().into())),
    always("round-counter", 8, |g, ()| g.counter()),
    always("variable", 8, variable),
    always("field", 6, |g, ()| g.field_in_scope()).needing(Feature::Lists),
    always("uniform", 2, |g, ()| Some(g.uniform_constant())),
    sometimes("look-up", 7, |g, ()| g.lookup()).needing(Feature::Lists),
    sometimes("position", 1, |g, ()| g.position()).needing(Feature::Lists),
    sometimes("count", 1, |g, ()| g.readable_list().map(|list| g.count(list)))
        .needing(Feature::Lists),
    sometimes("repeat", 3, repeat),
];

static OPERATIONS: [Rule<u32, Num>; 22] = [
    always("add", 5, |g, depth| Some(arithmetic(g, Add, depth))),
    always("subtract", 3, |g, depth| Some(arithmetic(g, Subtract, depth))),
    always("multiply", 4, |g, depth| Some(arithmetic(g, Multiply, depth))),
    sometimes("divide", 3, |g, depth| Some(division(g, Divide, depth))),
    sometimes("remainder", 4, |g, depth| Some(division(g, Remainder, depth))),
    sometimes("min", 2, |g, depth| Some(arithmetic(g, Min, depth))),
    sometimes("max", 2, |g, depth| Some(arithmetic(g, Max, depth))),
    sometimes("negate", 2, |g, depth| Some(-g.number(depth))),
    sometimes("floor", 1, |g, depth| Some(g.number(depth).floor())),
    sometimes("floor-divide", 2, |g, depth| Some(division(g, Divide, depth).floor())),
    sometimes("floor-remainder", 1, |g, depth| Some(g.number(depth).floor_remainder(g.modulus()))),
    sometimes("clamp", 2, clamp),
    sometimes("size", 2, size),
    sometimes("abs", 2, |g, depth| Some(g.number(depth).abs())).needing(Feature::Abs),
    sometimes("sqrt", 1, root).needing(Feature::Sqrt),
    sometimes("choice", 3, |g, depth| {
        Some(select(g.condition(depth), g.number(depth), g.number(depth)))
    }),
    sometimes("across-an-edge", 4, |g, _| across_an_edge(g)),
    sometimes("wide-intermediate", 1, wide_intermediate),
    sometimes("signed-zero", 2, |g, _| signed_zero(g)),
    sometimes("spike", 2, |g, depth| Some(g.spiked(|g| g.number(depth)))),
    sometimes("cancelling", 1, |g, _| cancelling(g)),
    sometimes("fold", 1, |g, depth| g.fold(depth)).needing(Feature::Folds),
];

impl Generator<'_> {
    /// A number of at most `depth` levels of operations.
    pub fn number(&mut self, depth: u32) -> Num {
        if self.is_plain() {
            return self.plain_number();
        }
        if depth > 0
            && self.choices.chance(80)
            && let Some(made) = self.apply(&OPERATIONS, depth - 1)
        {
            if depth == 1 {
                self.frame().repeats.push(made.clone());
            }
            return made;
        }
        self.apply(&LEAVES, ()).unwrap_or_else(|| self.uniform_constant())
    }

    /// A small whole number that needs no list, and mostly differs from round to round.
    fn plain_number(&mut self) -> Num {
        let constant = self.choices.between(2, 9);
        let made = match self.choices.weighted(&[2, 5, 2, 1]) {
            0 => self.counter(),
            1 => self.counter().map(|it| (it + constant) * 5 % self.choices.one_of(&[7, 11, 13])),
            2 => variable(self, ()).or_else(|| self.field_in_scope()),
            _ => None,
        };
        made.unwrap_or_else(|| constant.into())
    }

    /// A number of the size that this case's statements have, and small enough to be kept.
    pub fn value(&mut self) -> Num {
        let depth = self.choices.between(0, self.style.depth);
        let value = match self.style.palette {
            _ if self.choices.chance(25) => self.number(depth),
            Palette::Any => self.number(depth),
            Palette::Zeros => self.zero(),
            Palette::Negatives => Num::from(-1.0) - self.number(depth).whole() % 50,
            Palette::Fractions => self.number(depth) * 0.1 + 0.7,
            Palette::Vast => {
                self.number(depth).whole() % 7 + self.choices.one_of(&[3e15, 1e15, -4e15])
            }
        };
        self.tamed(value)
    }

    /// A zero whose sign may differ from round to round.
    pub fn zero(&mut self) -> Num {
        let pair =
            |g: &mut Self| g.zero().op(g.choices.one_of(&[Add, Add, Subtract, Min, Max]), g.zero());
        let made = match self.choices.weighted(&[2, 2, 3, 3]) {
            0 => None,
            1 => self.counter().map(|counter| (counter % 3 - 2) * 0.0),
            2 => self.nested(pair),
            _ => Some(select(self.condition(0), 0.0, -0.0)),
        };
        made.unwrap_or_else(|| (-0.0).into())
    }

    /// A value to add to what is carried or stored. `percent` in a hundred of them
    /// overflow that in a hostile event.
    pub fn increment(&mut self, percent: u32) -> Num {
        let value = self.value();
        let Some(counter) =
            self.counter().filter(|_| self.choices.chance(percent) && !self.is_plain())
        else {
            return value;
        };
        let (range, hole) = (value.range, self.hole(&counter));
        select(counter.is(GreaterEqual, hole), f64::MAX, value).within(range)
    }

    /// Keeps a stored value from growing until every later round overflows.
    pub fn tamed(&mut self, value: Num) -> Num {
        if value.range.magnitude() < 1e60 || self.is_reckless() {
            value
        } else {
            value % self.modulus()
        }
    }

    /// A uniform divisor other than zero.
    pub fn modulus(&mut self) -> Num {
        let values: &[f64] = match self.choices.weighted(&[6, 3, 2, 2, 1]) {
            0 => &[2.0, 3.0, 5.0, 7.0, 10.0],
            1 => &[1.0, 4.0, 16.0, 256.0, 1000.0],
            2 => &[65536.0, 1000003.0, 2147483647.0, 2147483648.0, 4294967296.0],
            3 => &[-1.0, -2.0, -3.0, -7.0],
            _ => &[0.5, 0.1, 2.5],
        };
        self.uniform(values)
    }

    /// What `usual` makes, except for an odd value in one round.
    pub fn spiked(&mut self, usual: impl FnOnce(&mut Self) -> Num) -> Num {
        let Some(counter) = self.counter().filter(|_| !self.is_plain()) else { return usual(self) };
        let (moment, odd) = (self.moment(&counter), [self.oddity(), self.oddity()]);
        select(counter.is(Equal, moment), self.uniform(&odd), usual(self))
    }

    /// `count`, `sum`, `min` or `max` over a list.
    pub fn fold(&mut self, depth: u32) -> Option<Num> {
        let (walk, frame) = self.features.has(Feature::Folds).then(|| self.walk_head())??;
        let trips = frame.round.as_ref().map_or(1, |round| round.trips);
        // An extreme of no values is a fault.
        let has_values = walk.slice.is_none() && self.is_full(walk.list);
        let (_, made) = self.inside(frame, |g| {
            let filter = g.choices.chance(40).then(|| g.condition(depth.min(1)));
            let extremes = (has_values && filter.is_none()) || g.choices.chance(g.style.risk + 8);
            let kind = g.choices.weighted(if extremes { &[1, 3, 3, 3] } else { &[1, 3] });
            let (fold, range) = match kind {
                0 => (Fold::Count, Range::below(trips + 1)),
                _ => {
                    let value = g.number(depth);
                    let fold = [Fold::Sum, Fold::Min, Fold::Max][kind - 1];
                    (fold(Box::new(g.tamed(value).expr)), Range::LOOSE)
                }
            };
            Num::new(
                ExprKind::Fold(Box::new(lockstep_syntax::Walk { filter, ..walk }), fold),
                range,
            )
        });
        Some(made)
    }
}

fn variable(g: &mut Generator, (): ()) -> Option<Num> {
    let tangled = g.is_tangled();
    let name =
        g.pick(|name| matches!(name.holds, Holds::Number(_)) && (tangled || name.is_settled()))?;
    Some(g.read(name).num())
}

/// An expression written before, perhaps under another mask or before a store.
fn repeat(g: &mut Generator, (): ()) -> Option<Num> {
    g.choices.any_of(g.body.frames.iter().flat_map(|frame| &frame.repeats)).cloned()
}

fn operands(g: &mut Generator, depth: u32) -> (Num, Num) {
    let first = g.number(depth);
    let second = if g.choices.chance(35) { g.constant().into() } else { g.number(depth) };
    g.choices.either_way(first, second)
}

fn arithmetic(g: &mut Generator, op: Binary, depth: u32) -> Num {
    let (a, b) = operands(g, depth);
    let overflows = a.range.magnitude() * b.range.magnitude() > 1e200;
    a.op(if overflows && !g.is_reckless() { Min } else { op }, b)
}

fn division(g: &mut Generator, op: Binary, depth: u32) -> Num {
    let a = g.number(depth);
    if g.choices.chance(50) {
        return a.op(op, g.modulus());
    }
    let b = g.number(depth);
    if !b.range.holds_zero() || g.is_reckless() {
        return a.op(op, b);
    }
    match g.choices.below(3) {
        0 => a.op(op, b.op(Max, 1)),
        1 => a.op(op, b.whole() * 2 + 1),
        _ => select(b.clone().is(NotEqual, 0), a.op(op, b), g.constant()),
    }
}

fn clamp(g: &mut Generator, depth: u32) -> Option<Num> {
    let (value, a, b) = (g.number(depth), g.number(0), g.number(0));
    Some(if a.range.most <= b.range.least || g.is_reckless() {
        value.clamp(a, b)
    } else if b.range.most <= a.range.least {
        value.clamp(b, a)
    } else {
        value.clamp(a.clone(), b.op(Max, a))
    })
}

/// A square root, mostly of what cannot be negative, or is not in the rounds that take it.
fn root(g: &mut Generator, depth: u32) -> Option<Num> {
    let x = g.number(depth);
    Some(match g.choices.below(3) {
        _ if x.range.least >= 0.0 || g.is_reckless() => x.sqrt(),
        0 => x.op(Max, 0).sqrt(),
        _ => select(x.clone().is(GreaterEqual, 0), x.sqrt(), g.constant()),
    })
}

/// The absolute value in its several spellings, which differ in the sign of a zero.
fn size(g: &mut Generator, depth: u32) -> Option<Num> {
    let x = if g.choices.chance(50) { g.number(depth) } else { g.number(0).whole() % 3 - 1 };
    Some(match g.choices.one_of(&[Max, Min, Less, LessEqual, Greater, Greater, GreaterEqual]) {
        op @ (Max | Min) => {
            let (a, b) = g.choices.either_way(x.clone(), -x);
            a.op(op, b)
        }
        op @ (Less | LessEqual) => select(x.clone().is(op, 0), -x.clone(), x),
        op => select(x.clone().is(op, 0), x.clone(), -x),
    })
}

/// A value that reaches the edge of a width in some round, or in the last one.
fn across_an_edge(g: &mut Generator) -> Option<Num> {
    let mut rising = g.counter()?;
    if g.choices.chance(50) {
        // No longer on a line, so that it is computed lane by lane.
        rising = rising % g.choices.between(2, 5);
    }
    let step = g.choices.one_of(&[1.0, 1.0, 1.0, -1.0, 3.0, 1000.0]);
    let early = if g.choices.chance(40) { g.boundary(rising.range.width() as u32) } else { 0 };
    let at = rising.range.most - f64::from(early);
    Some(rising.scaled(step).shifted(g.edge() - at * step))
}

/// A result that fits, by way of one that does not.
fn wide_intermediate(g: &mut Generator, depth: u32) -> Option<Num> {
    let (value, wide) = (g.number(depth), g.edge());
    Some(match g.choices.below(3) {
        0 => value + wide - wide,
        1 => value * wide / wide,
        _ => value * wide % g.modulus(),
    })
}

/// Whole-number arithmetic that gives a negative zero in some round.
fn signed_zero(g: &mut Generator) -> Option<Num> {
    let base = g.counter().unwrap_or_else(|| g.number(0));
    let zero = if g.choices.chance(70) { base.clone() - g.moment(&base) } else { base % 3 };
    Some(match g.choices.below(5) {
        0 => -zero,
        1 => zero * g.uniform(&[-7.0, -1.0, 2.0]),
        2 => zero % g.uniform(&[-3.0, -1.0, -50.0]),
        3 => zero * g.uniform(&[0.0, -0.0]),
        _ => zero / g.uniform(&[-1.0, -2.0]),
    })
}

/// Large values of both signs among small ones, so that the order of a sum shows.
fn cancelling(g: &mut Generator) -> Option<Num> {
    let counter = g.counter()?;
    let large = g.choices.one_of(&[1e16, 9007199254740991.0, 4503599627370497.0, 2147483647.0]);
    let period = g.choices.between(2, 4);
    Some(((counter % period) - 1) * large + g.number(0))
}
