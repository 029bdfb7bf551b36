//! What a plan tells people, and what it claims to an audit.

use lockstep_syntax::{FieldId, ListRef, Span, Var};

use super::op::{Kind, Op, Sequence};
use super::{Plan, Planned};

/// One loop's plan, or why it has none.
#[derive(Clone, Debug, PartialEq)]
pub struct LoopReport {
    /// The loop or fold.
    pub span: Span,
    /// How it runs.
    pub verdict: Verdict,
}

/// How a loop runs.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// In batches, wherever they come out large enough to pay.
    Batched {
        /// The loop shapes that it has, such as `REDUCE`.
        shapes: Vec<&'static str>,
        /// Its instructions that go over the lanes.
        passes: usize,
        /// How many of its results are of each kind.
        kinds: String,
    },
    /// Round by round. The loops inside it may still be batched.
    Rounds {
        /// What keeps it out of lanes.
        at: Span,
        /// Why.
        why: String,
    },
}

named! {
    /// How a variable that a loop assigns gets its value.
    Role {
        Last = "last": "no round reads what an earlier one left; it keeps the last value assigned",
        Reduction = "reduction": "it changes by steps `x = x op e`, and nothing else sees it meanwhile",
        Recurrence = "recurrence": "it changes by such steps or plain assignments, and each lane gets its value",
        Chain = "chain": "it steers its own changes, or feeds and is fed by other variables",
        Steady = "steady": "only some rounds assign it, and those never run in a batch",
    }
}

named! {
    /// How a batch keeps its writes to a column in round order.
    Writes {
        Unchecked = "unchecked": "one place writes it and no other touches it, or each round touches only its own row",
        Tallied = "tallied": "all that touches it is updates of a cell from itself, done lane by lane",
        Checked = "checked": "each batch checks its accesses against each other",
    }
}

/// What a plan takes from the shape of its loop.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    /// The variables from outside that a round which stays in the loop may change.
    pub variables: Vec<(Var, Role)>,
    /// The columns that such a round may write.
    pub columns: Vec<(ListRef, FieldId, Writes)>,
    /// The lists that it may grow, and whether a batch meets the new items in round order.
    pub grown: Vec<(ListRef, bool)>,
    /// The inner loops that always have the same few rounds, and are written out.
    pub unrolled: Vec<Span>,
}

impl Plan {
    pub(super) fn is_in_order(&self, list: crate::names::ListId) -> bool {
        self.code.iter().all(|instr| instr.op != Op::Insert(list, Sequence::Shuffled))
    }

    fn shapes(&self) -> Vec<&'static str> {
        let has = |wanted: fn(Op) -> bool| self.code.iter().any(|instr| wanted(instr.op));
        let has_role = |role| self.facts.variables.iter().any(|&(_, other)| other == role);
        let folds = self.vars.len() > self.facts.variables.len()
            || has(|op| matches!(op, Op::Segment { .. }));
        let shapes = [
            ("NESTED", !self.loops.is_empty() || !self.facts.unrolled.is_empty()),
            ("REDUCE", has_role(Role::Reduction) || folds),
            ("RECUR", has(|op| op.is_update() || matches!(op, Op::Scan(_) | Op::Chain(_)))),
            ("APPEND", has(|op| matches!(op, Op::Insert(..)))),
            (
                "FRONT",
                self.follows_a_queue || self.loops.iter().any(|inner| inner.parents.is_some()),
            ),
            ("GRAPH", has(|op| matches!(op, Op::Claim(_)))),
        ];
        let shapes: Vec<_> =
            shapes.into_iter().filter_map(|(name, is_there)| is_there.then_some(name)).collect();
        if shapes.is_empty() { vec!["BATCH"] } else { shapes }
    }

    fn count(&self, kind: Kind) -> usize {
        let is_work = |op| match op {
            Op::Region { .. } | Op::Loop(_) | Op::After | Op::Work(_) => false,
            Op::Reduce { steps, .. } => {
                self.steps[usize::from(steps)][..] != [crate::operator::Combine::TAKE]
            }
            _ => true,
        };
        self.code.iter().filter(|instr| instr.kind == kind && is_work(instr.op)).count()
    }
}

impl Planned {
    pub(crate) fn report(&self) -> LoopReport {
        let verdict = match &self.outcome {
            Ok(plan) => Verdict::Batched {
                shapes: plan.shapes(),
                passes: plan.passes,
                kinds: Kind::ALL
                    .map(|kind| format!("{} {}", plan.count(kind), kind.name()))
                    .join(", "),
            },
            Err(refusal) => Verdict::Rounds { at: refusal.at, why: refusal.why.into() },
        };
        LoopReport { span: self.at, verdict }
    }
}
