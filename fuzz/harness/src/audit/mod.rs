//! The plan audit: derives again what the executor takes to be true, and reports any difference.
//!
//! # Why it is sound
//!
//! A batch gives the results of its rounds if three things hold. Each is checked on its own, by
//! code that shares nothing with the planner or the kernels:
//!
//! 1. The plan's [`Facts`](lockstep_executor::Facts) are true of the loop. `round` runs one round
//!    on symbols, and `roles` and `writes` read each claim off what that leaves.
//! 2. Each pass gives every live lane what its operation gives on that lane's operands, and what
//!    the executor goes on to assume of the result is true of every lane (`values`, `lists`,
//!    `serial`). Packing and inner loops hand each lane's values on unchanged (`between`). By
//!    induction over the passes, no later choice of kernel rests on a false assumption.
//! 3. The passes met each cell and each variable in round order, where that matters (`order`).
//!
//! A pass is held only to its own operands, and the order of accesses only in the rounds that a
//! batch keeps. So the garbage in lanes that are later cut or dropped raises no alarm. A plan may
//! be more cautious than it need be: only claims that could give a wrong result are checked.
//!
//! # What it cannot see
//!
//! - Whether the passes are the program, a serial stage that touches lists, and roll-back. The
//!   comparison of results covers those.
//! - Where the tree does not settle a claim, the plan has the benefit of the doubt. Two reads of
//!   one field of one item count as equal, and rows on lines are left to the check of order.
//! - A use that the tree has and no pass makes (`doubt`). If the plan was wrong to drop it, only the
//!   comparison of results can tell.
//! - The passes of most of a loop's later batches, and those past a budget in a very long batch.

mod between;
mod doubt;
mod graph;
mod lists;
mod mismatch;
mod order;
mod plain;
mod roles;
mod round;
mod serial;
mod table;
#[cfg(test)]
mod tests;
mod values;
mod writes;

use std::collections::BTreeMap;
use std::fmt::Display;

use lockstep_executor::{BatchInfo, Facts, Operation, PassInfo};
use lockstep_syntax::{Program, Scope, Span, Stmt, Value};

use self::doubt::{Doubt, Proof};
pub use self::mismatch::Mismatch;
use self::round::Round;

/// What a pass costs besides its lanes, in lanes.
const PASS_COST: u64 = 16;

/// Every batch of a loop is audited until they have cost this much together.
const LOOP_BUDGET: u64 = 4096;

/// A batch is audited until it has cost this much.
const BATCH_BUDGET: u64 = 32_768;

type Audited = Result<(), Mismatch>;

/// How much of one loop has been seen.
#[derive(Default)]
struct Seen {
    batches: u64,
    cost: u64,
    /// What its latest plan claims, and what is still to be shown against that.
    facts: Option<Facts>,
    doubts: Vec<Doubt>,
}

impl Seen {
    /// The first doubt that now has its proof, as a finding.
    fn settle(&mut self, is_given: impl Fn(&Proof) -> bool) -> Audited {
        let proven = self.doubts.iter().position(|doubt| is_given(&doubt.proof));
        proven.map_or(Ok(()), |at| Err(self.doubts.remove(at).mismatch))
    }
}

/// The audit of the runs of one program. A probe hands on to it what the executor reports.
pub struct Audit<'a> {
    statements: BTreeMap<Span, (Scope<'a>, &'a Stmt)>,
    /// Each loop's round on symbols, by the inner loops that are written out in it.
    rounds: BTreeMap<(Span, Vec<Span>), Round<'a>>,
    loops: BTreeMap<Span, Seen>,
    /// The running batch's loop, and its cost so far, as long as its passes are audited.
    running: Option<(Span, u64)>,
    /// What is wrong with the running batch, should it be kept.
    if_kept: Option<Mismatch>,
    lists: lists::Lists,
    order: order::Order,
    exits: between::Exits,
    /// Whether the running batch has had a guard.
    is_guarded: bool,
}

impl<'a> Audit<'a> {
    /// An audit that has seen no batch.
    pub fn new(program: &'a Program) -> Self {
        let (rounds, loops, lists, order, exits, is_guarded) = Default::default();
        let statements = round::compound_statements(program);
        Self {
            statements,
            rounds,
            loops,
            running: None,
            if_kept: None,
            lists,
            order,
            exits,
            is_guarded,
        }
    }

    /// Starts on another run, which is checked as fully as the first.
    pub fn restart(&mut self) {
        self.loops.clear();
        (self.running, self.if_kept) = (None, None);
    }

    /// Checks a loop's facts as the first batch of a plan opens, and decides whether to see this one's passes.
    pub fn batch_opened(&mut self, batch: &BatchInfo) -> Result<(), Mismatch> {
        let seen = self.loops.entry(batch.at).or_default();
        seen.batches += 1;
        // Powers of 4 thin out fast enough to bound the cost, and still reach late batches.
        let is_sampled = seen.batches.is_power_of_two() && seen.batches.ilog2().is_multiple_of(2);
        self.running = (seen.cost < LOOP_BUDGET || is_sampled).then_some((batch.at, 0));
        self.order.clear();
        self.exits.clear();
        self.is_guarded = false;
        // A fold has no statements, and so nothing to claim.
        let Some(&(scope, stmt)) = self.statements.get(&batch.at) else { return Ok(()) };
        if seen.facts.as_ref() == Some(batch.facts) {
            return Ok(());
        }
        let unrolled = &batch.facts.unrolled;
        let round = (self.rounds.entry((batch.at, unrolled.clone())))
            .or_insert_with(|| Round::of_loop(scope, stmt, unrolled));
        let unrolling = round.wrongly_unrolled.map(|at| {
            let description = "an inner loop is written out round by round".into();
            let mismatch = Mismatch::new(
                "unrolled",
                at,
                description,
                "the same rounds every time",
                "they may differ",
            );
            Doubt { mismatch, proof: Proof::Tree }
        });
        seen.doubts = Vec::from_iter(unrolling);
        if !round.is_guesswork {
            seen.doubts.extend(roles::doubts(round, batch.facts));
            seen.doubts.extend(writes::doubts(round, batch.facts));
        }
        seen.facts = Some(batch.facts.clone());
        seen.settle(|proof| *proof == Proof::Tree)
    }

    /// Whether it wants the running batch's next pass.
    pub fn sees_passes(&self) -> bool {
        self.running.is_some_and(|(_, cost)| cost < BATCH_BUDGET)
    }

    /// Checks a pass, unless it has not asked for it.
    pub fn pass(&mut self, pass: &PassInfo) -> Result<(), Mismatch> {
        let Some((at, cost)) = self.running.as_mut().filter(|(_, cost)| *cost < BATCH_BUDGET)
        else {
            return Ok(());
        };
        *cost += PASS_COST + pass.live.len() as u64;
        self.loops.entry(*at).or_default().settle(|proof| proof.is_given_by(pass))?;
        values::check(pass)?;
        if let Err(mismatch) = values::check_if_kept(pass) {
            self.if_kept.get_or_insert(mismatch);
        }
        self.is_guarded |= pass.operation == Operation::Guard;
        self.exits.check(pass)?;
        self.lists.check(pass, &self.order)?;
        self.order.note(pass)
    }

    /// Checks the order of accesses in the rounds that a batch has kept.
    pub fn batch_closed(&mut self, kept: Option<usize>) -> Result<(), Mismatch> {
        let Some((at, cost)) = self.running.take() else { return Ok(()) };
        let seen = self.loops.entry(at).or_default();
        seen.cost += cost;
        match (kept, self.if_kept.take()) {
            (None, _) => Ok(()),
            (Some(_), Some(mismatch)) => Err(mismatch),
            (Some(rounds), None) => {
                let is_unguarded = !self.is_guarded && cost < BATCH_BUDGET;
                seen.settle(|proof| {
                    *proof == Proof::KeptBatch || *proof == Proof::KeptUnguarded && is_unguarded
                })?;
                self.order.check(rounds)
            }
        }
    }
}

/// A false claim about one lane of a pass.
#[cold]
fn in_lane(
    fact: &'static str,
    pass: &PassInfo,
    lane: usize,
    expected: impl Display,
    got: impl Display,
) -> Mismatch {
    let operands = pass.operands().iter().filter_map(|all| all.get(lane));
    let operands = operands.map(|&x| shown(x)).collect::<Vec<_>>().join(", ");
    let (kernel, round) = (pass.kernel(), pass.rounds.get(lane).unwrap_or(&lane));
    let description =
        format!("`{kernel}` of ({operands}) in lane {lane} (the batch's round {round})");
    Mismatch {
        operation: Some(kernel.into()),
        is_in_a_lane: true,
        ..Mismatch::new(fact, pass.at, description, expected, got)
    }
}

/// A number as the language spells it, if it can.
fn shown(x: f64) -> String {
    if x.is_finite() { Value::Number(x).to_string() } else { x.to_string() }
}

/// A number in one lane of a pass that is not what the audit makes it.
#[cold]
fn wrong_number(
    fact: &'static str,
    pass: &PassInfo,
    lane: usize,
    expected: f64,
    got: f64,
) -> Mismatch {
    in_lane(fact, pass, lane, shown(expected), shown(got))
}

/// The lanes of a pass's mask.
fn live(pass: &PassInfo) -> impl DoubleEndedIterator<Item = usize> + Clone {
    (0..pass.live.len()).filter(|&lane| pass.live[lane])
}
