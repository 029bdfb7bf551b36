//! Early exits, and faults placed in chosen rounds.

use lockstep_syntax::Binary::*;
use lockstep_syntax::{Direction, Expr, StmtKind};

use super::Generator;
use super::ranged::{Num, Range, select};
use super::scope::{Frame, Holds, Role};
use crate::generate::Feature;
use crate::tree::build::not;

/// A counter, and the value of it at which something is to fault.
type Trigger<'a> = (&'a Num, &'a Num);

impl Generator<'_> {
    /// A `break`, perhaps after effects of its own.
    pub fn early_exit(&mut self) -> Option<()> {
        self.counter()?;
        let test = if self.choices.chance(15) { self.test() } else { self.rare_test() };
        self.when(test, |g| {
            if g.choices.chance(40) {
                g.statements(1);
                g.pay_looks();
            }
            g.emit(StmtKind::Break);
            if g.choices.chance(5) {
                g.statements(1);
            }
        });
        Some(())
    }

    /// A statement that faults in one round: of a hostile event, or one that it never runs in.
    pub fn trap(&mut self) -> Option<()> {
        let counter = self.counter().unwrap_or_else(|| 0.into());
        match self.choices.weighted(&[6, 2, 2]) {
            0 => {
                let hole = self.hole(&counter);
                self.spring((&counter, &hole));
            }
            2 if self.in_loop() => {
                let moment = self.moment(&counter);
                let margin = self.choices.one_of(&[0.0, -1.0, -2.0]);
                let stop = counter.clone().is(GreaterEqual, moment.clone().shifted(margin));
                self.when(stop, |g| g.emit(StmtKind::Break));
                self.spring((&counter, &moment));
            }
            _ => {
                let moment = self.moment(&counter);
                let elsewhere = counter.clone().is(NotEqual, moment.clone());
                self.when(elsewhere, |g| g.spring((&counter, &moment)));
            }
        }
        Some(())
    }

    /// An inner loop that is endless in the rounds after a `break`, which lanes may run ahead into.
    pub fn runaway(&mut self) -> Option<()> {
        let counter =
            self.counter().filter(|_| self.rounds().count() == 1 && self.body.frames.len() == 2)?;
        // The executor spends its whole budget on each of these, so they are kept rare.
        (self.choices.chance(30) || self.is_plain()).then_some(())?;
        let last = self.moment(&counter);
        let first = select(counter.clone().is(Greater, last.clone()), -1.0, counter.clone() % 3);
        let left = self.bind(first.expr, Holds::Number(Range::below(3)), Role::Fixed);
        let (body, ()) =
            self.inside(Frame::of_loop(left.num(), 2), |g| g.assign(left, left.num() - 1));
        self.emit_loop(StmtKind::While(left.num().is(NotEqual, 0), body));
        self.pay_looks();
        let is_last = (counter + left.num()).is(GreaterEqual, last);
        self.when(is_last, |g| g.emit(StmtKind::Break));
        self.has_runaway = true;
        Some(())
    }

    fn spring(&mut self, trigger: Trigger) {
        match self.choices.weighted(&[2, 1, 7]) {
            0 => self.emit(StmtKind::Require(not(fires(trigger)))),
            1 if self.room() >= 2 => {
                let bad = self.choices.one_of(&[0.5, 1e16, 1e9]);
                self.counted(0.into(), select(fires(trigger), bad, 2), 2, |g, inner| {
                    g.observe(inner)
                });
            }
            _ => {
                let value = self.faulting(trigger);
                // A value that nothing reads must still fault.
                let name = self.bind(value.expr, Holds::Number(value.range), Role::Fixed);
                if self.choices.chance(15) {
                    self.read(name);
                }
            }
        }
    }

    /// A number that faults when the trigger fires.
    pub fn faulting(&mut self, trigger: Trigger) -> Num {
        let gap = trigger.0.clone() - trigger.1.clone();
        let switch = |bad: f64, good: f64| select(fires(trigger), bad, good);
        let made = match self.choices.below(9) {
            0 => Some(self.number(0) % gap.clone()),
            1 => Some((switch(1e308, 1.0) * 10).op(Min, 5)),
            2 => Some(Num::from(1) / (switch(1e308, 1.0) + switch(1e308, 2.0))),
            3 => Some(self.number(0).clamp(switch(9.0, 0.0), 5)),
            4 | 5 => self.table(2).and_then(|list| {
                let size = f64::from(self.lists[list].size);
                let bad = self.choices.one_of(&[size, -1.0, 0.5, 4294967296.0]);
                let slot = select(fires(trigger), bad, self.slot(size as u32));
                self.number_field(&self.index(list, self.lists[list].key(slot)))
            }),
            6 => self
                .item_in_scope()
                .map(|item| item.step(Direction::On, switch(0.5, 1.0)).position(9)),
            7 if self.features.has(Feature::Sqrt) => Some(switch(-5e-324, 4.0).sqrt()),
            _ => None,
        };
        made.unwrap_or_else(|| self.number(0) / gap)
    }
}

fn fires((counter, moment): Trigger) -> Expr {
    counter.clone().is(Equal, moment.clone())
}
