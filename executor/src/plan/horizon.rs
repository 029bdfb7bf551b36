//! Foresees the round in which a loop ends, where a guard tests a counter against a fixed bound.
//!
//! `while k < n { …; k = k + 1 }` has `n - k` rounds left. A batch of just so many is not cut, and so costs
//! what that of a counted loop does. The guard stays, so no result depends on this.

use super::emit::Scheduled;
use super::kinds::Linear;
use crate::graph::{ALL, Input, NodeId, Op, TOP, Whole};
use crate::operator::{Arith, Compare};

/// How far a counter is from its bound as a batch opens, and how much nearer each round brings it.
#[derive(Debug)]
pub(crate) struct Horizon {
    terms: Box<[(Input, f64)]>,
    offset: f64,
    step: f64,
    is_inclusive: bool,
}

impl Horizon {
    pub(super) fn of(plan: &Scheduled) -> Option<Self> {
        let graph = &plan.draft.graph;
        let of_guard = |&id: &NodeId| {
            let mask = &graph[graph[id].mask];
            let (test, leaves_if) = mask
                .test
                .filter(|_| mask.parent == ALL && matches!(graph[id].op, Op::Fail { .. }))?;
            let Op::Compare { op, a, b } = graph[test].op else { return None };
            let (op, is_swapped) = if leaves_if { op.negated() } else { (op, false) };
            let gap = if is_swapped {
                Linear::difference(graph, a, b)
            } else {
                Linear::difference(graph, b, a)
            };
            let step = -gap.stride(graph, plan.kinds)?;
            let input = |(node, factor): (NodeId, f64)| match graph[node].op {
                Op::Input { input } => Some((input, factor)),
                _ => None,
            };
            let terms = gap.factors().map(input).collect::<Option<_>>()?;
            // A linear form looks through clamps and look-ups too.
            let behind = graph.needed_by([a, b]);
            let is_plain = graph.ids().filter(|&id| behind[id]).all(|id| {
                matches!(
                    graph[id].op,
                    Op::Arith { op: Arith::Add | Arith::Subtract | Arith::Multiply, .. }
                        | Op::Term { .. }
                        | Op::Whole { role: Whole::Counter, .. }
                ) || graph[id].op.is_given()
            });
            (step > 0.0 && is_plain && matches!(op, Compare::Less | Compare::LessEqual)).then_some(
                Self { terms, offset: gap.offset, step, is_inclusive: op == Compare::LessEqual },
            )
        };
        plan.levels[TOP.index()].iter().find_map(of_guard)
    }

    /// The rounds left, given each input's value in the first of them.
    #[inline]
    pub fn rounds(&self, value: impl Fn(Input) -> f64) -> i64 {
        let gap = self
            .terms
            .iter()
            .fold(self.offset, |gap, &(input, factor)| gap + factor * value(input));
        let whole = (gap / self.step) as i64;
        whole.saturating_add(
            (self.is_inclusive && gap >= 0.0 || whole as f64 * self.step < gap).into(),
        )
    }
}
