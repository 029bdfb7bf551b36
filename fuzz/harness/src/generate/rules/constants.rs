//! Constants, and the values that are the same in every round: a message's fields and the like.

use lockstep_syntax::{Expr, ExprKind, Param, ParamId, ParamType, StateKind, Value, Var};

use super::Generator;
use super::events::Pool;
use super::ranged::{Num, Range};
use super::scope::{Holds, Place, Role};
use super::swarm::{Rule, always, sometimes};
use crate::tree::build::{node, truth};

/// Powers of two at which a value stops fitting some width.
const EDGES: [u32; 12] = [7, 7, 8, 15, 15, 16, 31, 31, 31, 32, 32, 53];

static CONSTANTS: [Rule<(), f64>; 9] = [
    always("small", 6, |g, ()| Some(g.choices.between(1, 9).into())),
    always("zero", 1, |_, ()| Some(0.0)),
    sometimes("negative", 3, |g, ()| Some(-f64::from(g.choices.between(1, 9)))),
    sometimes("negative-zero", 1, |_, ()| Some(-0.0)),
    sometimes("round-number", 2, |g, ()| {
        Some(g.choices.one_of(&[13.0, 100.0, 1000.0, 46341.0, 65521.0, 1e6]))
    }),
    sometimes("width-edge", 3, |g, ()| Some(g.edge())),
    sometimes("fraction", 2, |g, ()| {
        Some(g.choices.one_of(&[0.5, 0.1, -0.25, 1.5, -2.7, 1.0 / 3.0, 1e-3]))
    }),
    sometimes("vast", 1, |g, ()| {
        Some(g.choices.one_of(&[1e16, -1e16, 4e15, 1e10, 2e19, -1e19, 1e30]))
    }),
    sometimes("extreme-magnitude", 1, |g, ()| {
        let extremes = [5e-324, -5e-324, 1e-300, -1e-20, 1e154, f64::MAX, -f64::MAX];
        g.choices.chance(30).then(|| g.choices.one_of(&extremes))
    }),
];

impl Generator<'_> {
    pub fn constant(&mut self) -> f64 {
        self.apply(&CONSTANTS, ()).unwrap_or(1.0)
    }

    /// A value within 1 of the edge of a width.
    pub fn edge(&mut self) -> f64 {
        let power = (1u64 << self.choices.one_of(&EDGES)) as f64;
        let sign = self.choices.one_of(&[1.0, 1.0, -1.0]);
        sign * power + self.choices.one_of(&[0.0, 0.0, -1.0, 1.0])
    }

    /// A value that does not belong among small whole numbers.
    pub fn oddity(&mut self) -> f64 {
        if self.choices.chance(50) {
            self.edge()
        } else {
            self.choices.one_of(&[-0.0, -0.0, 0.5, 0.1, -3.0, 1e15, -1e16, 0.0])
        }
    }

    /// A count of rounds up to `most`, often at the end of a batch.
    pub fn boundary(&mut self, most: u32) -> u32 {
        let batches = self.choices.one_of(&[1, 1, 2, 3]);
        let near = self.lanes * batches + 1 - self.choices.below(3);
        if near <= most && self.choices.chance(50) { near } else { self.choices.between(0, most) }
    }

    pub fn param(&mut self, prefix: &str, ty: ParamType, pool: Pool) -> ParamId {
        let name = self.name(prefix);
        self.body.params.push(Param { name, ty });
        self.body.pools.push(pool);
        ParamId(self.body.params.len() as u32 - 1)
    }

    /// A message's field that is one of `usual`, or in a hostile event one of `hostile`.
    pub fn sent(&mut self, usual: Vec<f64>, hostile: Vec<f64>) -> Num {
        if self.body.place == Place::View {
            return self.choices.one_of(&usual).into();
        }
        let range = Range::of(&usual);
        let is_u32 = |value: &f64| f64::from(*value as u32).to_bits() == value.to_bits();
        let narrow = usual.iter().chain(&hostile).all(is_u32) && self.choices.chance(50);
        let ty = if narrow { ParamType::U32 } else { ParamType::Number };
        Num::new(ExprKind::Param(self.param("n", ty, Pool::Numbers { usual, hostile })), range)
    }

    /// One of `values`, in any of the spellings that are the same in every round.
    pub fn uniform(&mut self, values: &[f64]) -> Num {
        let value = self.choices.one_of(values);
        match self.choices.weighted(&[8, 8, 2, 1]) {
            1 => self.sent(values.to_vec(), Vec::new()),
            2 if self.body.place == Place::Handler => self.at_depth(0, |g| {
                let sent = g.sent(values.to_vec(), Vec::new());
                let binding = g.bind(sent.expr, Holds::Number(sent.range), Role::Fixed);
                g.read(binding).num()
            }),
            3 => {
                let state = self.state("c", StateKind::Scalar(Value::Number(value)));
                Num::new(ExprKind::Var(Var::State(state)), Range::of(&[value]))
            }
            _ => value.into(),
        }
    }

    pub fn uniform_constant(&mut self) -> Num {
        let values = [self.constant(), self.constant(), self.constant()];
        self.uniform(&values)
    }

    pub fn uniform_flag(&mut self) -> Expr {
        match self.body.place {
            Place::Handler => node(ExprKind::Param(self.param("on", ParamType::Bool, Pool::Flag))),
            Place::View => truth(self.choices.chance(50)),
        }
    }

    /// A few of the values that `counter` takes, mostly late ones.
    fn moments(&mut self, counter: &Num) -> Vec<f64> {
        let last = counter.range.width().min(1e6) as u32;
        let mut moment = || {
            let round = match self.choices.weighted(&[2, 2, 1]) {
                0 => self.choices.between(last / 2, last),
                1 => self.boundary(last),
                // Kernels leave the lanes after their last whole block to other code.
                _ => self.choices.between(last.saturating_sub(2), last),
            };
            counter.range.least + f64::from(round)
        };
        vec![moment(), moment(), moment()]
    }

    /// A value that `counter` takes in some round.
    pub fn moment(&mut self, counter: &Num) -> Num {
        let moments = self.moments(counter);
        self.uniform(&moments)
    }

    /// A value that `counter` takes only in a hostile event.
    pub fn hole(&mut self, counter: &Num) -> Num {
        let moments = self.moments(counter);
        self.sent(vec![counter.range.most + 1.0, counter.range.most + 2.0], moments)
    }
}
