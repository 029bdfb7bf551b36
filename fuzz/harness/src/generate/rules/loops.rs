//! Loops. Every loop ends by its own terms, and a nest stays within the case's room for rounds.

use lockstep_syntax::Binary::*;
use lockstep_syntax::{ExprKind, LocalKind, StmtKind, Type, Var, Walk};

use super::Generator;
use super::lists::{Item, ListId, Stock, Usage};
use super::ranged::{Num, Range};
use super::scope::{Binding, Frame, Holds, Role, Round};
use super::swarm::{Rule, always, sometimes};
use crate::generate::Feature;
use crate::tree::build::{binary, not, truth};

static LOOPS: [Rule<(), ()>; 7] = [
    always("counted", 8, |g, ()| counted(g)),
    always("walk", 5, |g, ()| walk(g)).needing(Feature::Lists),
    sometimes("ragged", 6, |g, ()| ragged(g)),
    sometimes("counting-while", 2, |g, ()| counting_while(g)).needing(Feature::While),
    always("shrinking-while", 7, |g, ()| shrinking_while(g)).needing(Feature::While),
    sometimes("queue", 2, |g, ()| g.queue_loop()).needing(Feature::Lists),
    sometimes("moving-bound", 1, |g, ()| moving_bound(g)),
];

/// The most loops that are open at once.
const DEEPEST: usize = 3;

impl Frame {
    pub fn of_loop(counter: Num, trips: u32) -> Self {
        Self { round: Some(Round { counter, trips, walked: None }), ..Self::default() }
    }
}

impl Generator<'_> {
    pub fn any_loop(&mut self) -> Option<()> {
        if self.room() < 2 {
            return None;
        }
        self.apply(&LOOPS, ())
    }

    /// The most rounds that a loop opened here should have.
    pub fn room(&self) -> u32 {
        let rounds = if self.size > 1000 { self.size * 3 } else { self.size * 4 + 24 };
        if self.rounds().count() < DEEPEST { rounds / self.runs() } else { 0 }
    }

    /// The most rounds of a new loop. A short outer loop leaves the lanes to an inner one.
    pub fn most_trips(&mut self) -> u32 {
        let few = self.choices.between(2, 6);
        let is_short = self.choices.chance(if self.runs() > 6 { 70 } else { 12 });
        if is_short { few } else { self.size }.min(self.room())
    }

    /// A uniform count of rounds: mostly `most`, but also none, one, or about a batch.
    pub fn trips(&mut self, most: u32) -> Num {
        if self.choices.chance(35) {
            return most.into();
        }
        let short = self.choices.below(3).min(most);
        let usual = [most, most, most, most, self.boundary(most), self.boundary(most), short];
        let hostile = self.choices.one_of(&[0.0, 0.0, 0.0, -3.0, 2.5, 1e15, 1e16]);
        self.sent(usual.map(f64::from).to_vec(), vec![most.into(), hostile])
    }

    /// `for counter in from .. to { … }`
    pub fn counted(&mut self, from: Num, to: Num, trips: u32, body: impl FnOnce(&mut Self, Num)) {
        let local = self.local("i", LocalKind::Value(Type::Number));
        let range = Range::of(&[from.range.least, (to.range.most - 1.0).max(from.range.least)]);
        let counter = Num::new(ExprKind::Var(Var::Local(local)), range);
        let (body, ()) = self.inside(Frame::of_loop(counter.clone(), trips), |g| body(g, counter));
        self.emit_loop(StmtKind::Count(local, from.expr, to.expr, body));
    }

    /// The head of a walk over all of `list`, the frame for its body, and its item.
    pub fn whole_walk(&mut self, list: ListId) -> (Walk, Frame, Item) {
        let (name, trips) = (self.lists[list].name, self.lists[list].size);
        let local = self.local("e", LocalKind::Value(Type::Item(name)));
        let (var, holds) = (Var::Local(local), Holds::Item(list));
        let binding = Binding { var, holds, role: Role::Fixed, owed: false };
        let item = Item { expr: binding.expr(), list };
        let mut counter = item.position(trips);
        if let Some(keys) = self.lists[list].keys
            && (keys.step, keys.modulus, self.lists[list].stock) == (1.0, None, Stock::Table)
            && self.choices.chance(60)
        {
            let range = self.lists[list].key(counter).range;
            counter = Num { expr: item.field(keys.field), range };
        }
        let round = Some(Round { counter, trips, walked: Some(item.clone()) });
        let frame = Frame { names: vec![binding], round, ..Frame::default() };
        (Walk { local, list: name, slice: None, filter: None }, frame, item)
    }

    /// The head of a walk or fold that fits the room, without its filter, and the frame for its body.
    pub fn walk_head(&mut self) -> Option<(Walk, Frame)> {
        let room = self.room();
        let list = if room < 2 { None } else { self.readable_list() }?;
        let fits = self.lists[list].size <= room;
        let keyed = self.lists[list].keys.is_some();
        if !fits && !keyed {
            return None;
        }
        self.lists[list].note(Usage::Read);
        let (mut walk, mut frame, _) = self.whole_walk(list);
        if keyed && (!fits || self.choices.chance(if self.in_loop() { 70 } else { 30 })) {
            let trips = self.most_trips();
            walk.slice = Some(self.nested(|g| g.slice(list, trips))?);
            frame.round.iter_mut().for_each(|round| round.trips = trips);
        }
        Some((walk, frame))
    }

    /// Bounds that take in at most about `items` keys: some none, some reversed, some between keys.
    fn slice(
        &mut self,
        list: ListId,
        items: u32,
    ) -> (lockstep_syntax::Expr, lockstep_syntax::Expr) {
        let from =
            if self.in_loop() { self.likely_key(list) } else { self.lists[list].key(0.into()) };
        let from = from.shifted(self.choices.one_of(&[0.0, 0.0, 0.0, 1.0, -1.0, 0.5]));
        let length = match self.choices.below(3) {
            0 if self.in_loop() => self.slot(items + 2) - 1,
            _ => self.trips(items),
        };
        let to = from.clone() + length.scaled(self.lists[list].spacing());
        (from.expr, to.expr)
    }

    /// In a long loop, mostly a dependence at a distance. Those loops are rare, and distances are
    /// what most depends on the real lane limit.
    pub fn far_dependence(&mut self) -> Option<()> {
        (self.size > 1000 && self.choices.chance(60)).then(|| self.stencil())?
    }

    /// The statements of a loop's body.
    pub fn loop_body(&mut self) {
        if self.far_dependence().is_some() && self.choices.chance(75) {
            return;
        }
        let count = self.choices.between(1, self.style.statements);
        self.statements(count);
        if self.choices.chance(self.style.exits) {
            self.pay_looks();
            if self.choices.chance(50) {
                self.early_exit();
            } else {
                self.maybe_masked(40, |g| _ = g.trap());
            }
        }
    }
}

fn counted(g: &mut Generator) -> Option<()> {
    let most = g.most_trips();
    let trips = g.trips(most);
    let from = match g.choices.weighted(&[12, 2, 2, 2]) {
        0 => 0.0,
        1 => g.choices.one_of(&[1.0, 2.0, -0.0]),
        2 => -f64::from(g.boundary(most)),
        _ => {
            let exact = (1u64 << 53) as f64;
            (g.edge() - f64::from(g.boundary(most))).clamp(-exact, exact - f64::from(most))
        }
    };
    g.counted(from.into(), trips.shifted(from), most, |g, _| g.loop_body());
    Some(())
}

/// An inner loop whose bounds differ from round to round of the outer one.
fn ragged(g: &mut Generator) -> Option<()> {
    let outer = g.counter()?;
    let most = g.most_trips();
    let length =
        if g.choices.chance(50) { g.slot(most + 1) } else { g.fitted(outer.clone(), most + 1) };
    let (from, to) = match g.choices.below(4) {
        0 => (length, most.into()),
        1 => (outer.clone(), outer + length),
        _ => (0.into(), length),
    };
    g.counted(from, to, most, |g, _| g.loop_body());
    Some(())
}

fn walk(g: &mut Generator) -> Option<()> {
    let (walk, frame) = g.walk_head()?;
    let (body, filter) = g.inside(frame, |g| {
        let filter = g.choices.chance(25).then(|| g.test());
        g.loop_body();
        filter
    });
    g.emit_loop(StmtKind::Walk(Walk { filter, ..walk }, body));
    Some(())
}

/// `while i < n { …; i = i + 1 }`, up or down, and by other steps.
fn counting_while(g: &mut Generator) -> Option<()> {
    let most = g.most_trips();
    let (trips, step) = (g.trips(most), g.choices.one_of(&[1.0, 1.0, 1.0, 2.0, -1.0]));
    let range = Range::below(most + 1);
    let zero = if g.choices.chance(30) { g.zero() } else { 0.into() };
    let first = if step > 0.0 { zero } else { trips.clone() };
    let counter = g.bind(first.expr, Holds::Number(range), Role::Fixed);
    let test = match step > 0.0 {
        true if g.choices.chance(25) => trips.is(Greater, counter.num()),
        true => counter.num().is(Less, trips),
        false => counter.num().is(Greater, 0),
    };
    let (body, ()) = g.inside(Frame::of_loop(counter.num(), most), |g| {
        let early = g.choices.chance(20);
        if !early {
            g.loop_body();
            g.pay_looks();
        }
        g.assign(counter, counter.num().shifted(step));
        if early {
            g.loop_body();
        }
    });
    g.emit_loop(StmtKind::While(test, body));
    Some(())
}

/// An inner `while` that runs until a value of the round's own is used up.
fn shrinking_while(g: &mut Generator) -> Option<()> {
    g.counter()?;
    let trips = g.room().min(6);
    // Scrambled, so that an earlier round may outlast a later one.
    let first = g.slot(1 << trips) * g.choices.one_of(&[1, 11, 27]) % (1 << trips);
    let left = g.bind(first.expr, Holds::Number(Range::below(1 << trips)), Role::Fixed);
    let mut test = left.num().is(Greater, 0);
    let by_break = g.choices.chance(30);
    if g.choices.chance(20) {
        test = binary(And, test, g.condition(0));
    }
    let (body, ()) = g.inside(Frame::of_loop(left.num(), trips), |g| {
        if by_break {
            g.when(not(test.clone()), |g| g.emit(StmtKind::Break));
        }
        if g.choices.chance(60) {
            g.statements(1);
        } else {
            let seen = g.number(0) + left.num();
            g.observe(seen);
        }
        g.pay_looks();
        let divisor = g.choices.between(2, 3);
        g.assign(left, (left.num() / divisor).floor());
    });
    g.emit_loop(StmtKind::While(if by_break { truth(true) } else { test }, body));
    Some(())
}

/// A body that changes the variable in its loop's bound, which was evaluated once.
fn moving_bound(g: &mut Generator) -> Option<()> {
    let most = g.most_trips();
    let trips = g.trips(most);
    let bound = g.bind(trips.expr, Holds::Number(Range::LOOSE), Role::Fixed);
    g.counted(0.into(), bound.num().within(trips.range), most, |g, _| {
        let by = g.choices.one_of(&[-1.0, 1.0]);
        g.assign(bound, bound.num().shifted(by));
        g.loop_body();
    });
    Some(())
}
