//! Writes a short inner loop out round by round.
//!
//! Its rounds then share their loads, their accesses are each on one line, and a value that passes
//! through them can be a recurrence of the batched loop.

use lockstep_syntax::{
    Binary, Block, Expr, ExprKind, LocalId, Span, Stmt, StmtKind, Unary, Value, Var, deep,
};

use super::Refusal;
use super::build::Builder;
use super::graph::Variable;

use super::op::Op;
use crate::number::as_int;
use crate::probe::{Bug, Decide, Path, Probe, Threshold};

/// How much more may be written out.
struct Room {
    statements: usize,
    /// Of any one loop.
    rounds: usize,
}

/// The counters of the loops around a statement.
type Counters = Vec<(LocalId, i32)>;

/// A small whole number that is made of constants and counters alone.
fn whole(expr: &Expr, counters: &Counters, depth: u32) -> Option<i32> {
    let part = |expr| whole(expr, counters, depth.checked_sub(1)?);
    match &expr.kind {
        ExprKind::Constant(Value::Number(x)) => as_int(*x),
        ExprKind::Var(Var::Local(local)) => {
            counters.iter().find(|(own, _)| own == local).map(|&(_, at)| at)
        }
        ExprKind::Unary(Unary::Negate, a) => part(a)?.checked_neg(),
        ExprKind::Binary(Binary::Add, a, b) => part(a)?.checked_add(part(b)?),
        ExprKind::Binary(Binary::Subtract, a, b) => part(a)?.checked_sub(part(b)?),
        _ => None,
    }
}

pub(super) fn is_constant(bound: &Expr) -> bool {
    whole(bound, &Counters::new(), 3).is_some()
}

fn rounds(from: &Expr, to: &Expr, counters: &Counters) -> Option<std::ops::Range<i32>> {
    Some(whole(from, counters, 3)?..whole(to, counters, 3)?)
}

/// Takes what a statement is written out to from `room`, if it can be written out and fits.
fn fit(stmt: &Stmt, counters: &mut Counters, room: &mut Room) -> Option<()> {
    room.statements = room.statements.checked_sub(1)?;
    let most_rounds = room.rounds;
    let mut block = |block: &Block, counters: &mut Counters| {
        block.iter().try_for_each(|stmt| deep(|| fit(stmt, counters, room)))
    };
    match &stmt.kind {
        _ if stmt.exprs().any(super::values::has_fold) => None,
        StmtKind::Count(local, from, to, body) => rounds(from, to, counters)
            .filter(|rounds| rounds.len() <= most_rounds)?
            .try_for_each(|at| {
                counters.push((*local, at));
                let fits = block(body, counters);
                counters.pop();
                fits
            }),
        // As a spread, a loop makes its new items in round order.
        StmtKind::Walk(..) | StmtKind::While(..) | StmtKind::Break | StmtKind::Insert(..) => None,
        _ => stmt.blocks().try_for_each(|inner| block(inner, counters)),
    }
}

/// The loops that a plan writes out.
#[derive(Default)]
pub(super) struct Unrolling {
    is_allowed: bool,
    pub loops: Vec<Span>,
    counters: Counters,
}

impl Unrolling {
    pub fn new(is_allowed: bool) -> Self {
        Self { is_allowed, ..Self::default() }
    }
}

impl<'a, P: Probe> Builder<'a, P> {
    /// Writes a loop out, if it is short. Returns whether it did.
    pub fn unroll(&mut self, stmt: &'a Stmt) -> Result<bool, Refusal> {
        let Unrolling { is_allowed, loops, counters } = &mut self.unrolling;
        let StmtKind::Count(local, from, to, body) = &stmt.kind else { return Ok(false) };
        let is_outermost = counters.is_empty();
        let mut room = Room {
            statements: self.probe.threshold(Threshold::UnrolledStatements),
            rounds: self.probe.threshold(Threshold::UnrolledRounds),
        };
        if is_outermost
            && !(*is_allowed
                && fit(stmt, counters, &mut room).is_some()
                && self.probe.takes(Path::Unroll, []))
        {
            return Ok(false);
        }
        let rounds = rounds(from, to, counters).expect("it fits");
        if !loops.contains(&stmt.span) {
            loops.push(stmt.span);
        }
        let older = self.graph.ids().count();
        let mask = if self.probe.planted(Bug::UnrolledWorkIgnoresMask) {
            self.graph[self.level()].mask
        } else {
            self.mask
        };
        if !rounds.is_empty() {
            self.graph.add(
                Op::Work(rounds.len() as u8),
                &[self.graph[mask].node],
                self.graph[self.level()].mask,
                stmt.span,
            );
        }
        for at in rounds {
            let counter = self.constant(at.into());
            self.values.push((Variable::Named(Var::Local(*local)), counter));
            self.unrolling.counters.push((*local, at));
            self.block(body)?;
            self.unrolling.counters.pop();
            self.values.pop();
        }
        for node in self.graph.ids().skip(older) {
            self.graph.credit(Path::Unroll, node);
        }
        Ok(true)
    }
}
