//! What a plan tells people, and what it claims to a probe.

use lockstep_syntax::Span;
use rustc_hash::FxHashMap;

use super::emit::Scheduled;
use super::{Planned, Source};
use crate::graph::{Graph, NodeId, Op, Operand, Sequence, TOP, Target};
use crate::names::ListId;
use crate::probe::{Facts, Kind, Operation, Path, Paths, Probe, SerialStep, SerialValue, Writes};
use crate::sets::sorted_set;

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

impl Planned {
    pub(crate) fn report(&self) -> LoopReport {
        let verdict = match &self.outcome {
            Ok(plan) => plan.verdict.clone(),
            Err(refusal) => Verdict::Rounds { at: refusal.at, why: refusal.why.into() },
        };
        LoopReport { span: self.at, verdict }
    }
}

pub(super) fn verdict(plan: &Scheduled, passes: usize) -> Verdict {
    let has = |wanted: fn(&Op<NodeId>) -> bool| plan.ops().any(wanted);
    let reduces = |op: &Op<NodeId>| {
        matches!(
            op,
            Op::Fold {
                into: Target::Variable { .. } | Target::Sums { .. } | Target::OuterLanes { .. },
                ..
            }
        ) && !op.takes_last_value()
    };
    let shapes = [
        (
            "NESTED",
            has(|op| matches!(op, Op::Loop { .. })) || !plan.draft.facts.unrolled.is_empty(),
        ),
        ("REDUCE", has(reduces)),
        (
            "RECUR",
            has(|op| {
                op.is_update()
                    || matches!(
                        op,
                        Op::Serial { .. } | Op::Fold { into: Target::Running { .. }, .. }
                    )
            }),
        ),
        ("APPEND", has(|op| matches!(op, Op::Insert { .. }))),
        (
            "FRONT",
            plan.draft.follows_a_queue
                || plan.draft.graph.levels.iter().any(|level| level.parents.is_some()),
        ),
        ("GRAPH", has(|op| matches!(op, Op::Claim { .. }))),
    ];
    let mut shapes: Vec<_> =
        shapes.into_iter().filter_map(|(name, is_there)| is_there.then_some(name)).collect();
    shapes.extend(shapes.is_empty().then_some("BATCH"));
    let is_result = |op: &Op<NodeId>| {
        !matches!(op, Op::Loop { .. } | Op::After { .. } | Op::Work { .. } | Op::Need { .. })
            && !op.takes_last_value()
    };
    let count = |kind| {
        plan.levels
            .iter()
            .flatten()
            .filter(|&&id| plan.kinds[id] == kind && is_result(&plan.draft.graph[id].op))
            .count()
    };
    Verdict::Batched {
        shapes,
        passes,
        kinds: Kind::ALL.map(|kind| format!("{} {}", count(kind), kind.name())).join(", "),
    }
}

/// A plan's facts, with what its finished instructions do about each list.
pub(super) fn facts(plan: &Scheduled, source: &Source) -> Facts {
    let (mut facts, graph) = (plan.draft.facts.clone(), &plan.draft.graph);
    let writes = || plan.all_ops().filter(|op| op.changed_list().is_some());
    let name = |list: ListId| source.layout.lists[list.index()].name_in_tree;
    for column in sorted_set(writes().filter_map(Op::column).collect()) {
        let own = || plan.ops().filter(|op| op.column() == Some(column));
        let writes = if plan.sites.iter().any(|&(site, _)| graph[site].op.column() == Some(column))
        {
            Writes::Checked
        } else if own().any(Op::is_update) {
            Writes::Tallied
        } else if own().any(|op| op.changed_list().is_some()) {
            Writes::Unchecked
        } else {
            Writes::Serial
        };
        facts.columns.push((name(column.list()), column.field(), writes));
    }
    for list in
        sorted_set(writes().filter(|op| op.column().is_none()).filter_map(Op::list).collect())
    {
        let is_in_order = plan.ops().any(|op| matches!(*op, Op::Insert { list: own, sequence: Sequence::InOrder, .. } if own == list));
        facts.grown.push((name(list), is_in_order));
    }
    facts
}

/// An operation as a probe is told of it.
pub(crate) fn operation<V: Operand>(op: &Op<V>) -> Operation {
    match *op {
        Op::Arith { op, .. } => Operation::Arith(op),
        Op::Term { .. } => Operation::Arith(crate::operator::Arith::Multiply),
        Op::Compare { op, .. } => Operation::Compare(op),
        Op::Logic { op, .. } => Operation::Logic(op),
        Op::Function { function, .. } => Operation::Function(function),
        Op::Select { .. } => Operation::Select,
        Op::Whole { .. } => Operation::Exact,
        Op::Fail { .. } => Operation::Guard,
        Op::Trails { rounds, .. } => Operation::Trails(rounds),
        Op::Earlier { rounds, .. } => Operation::Earlier(rounds),
        Op::Find { .. } => Operation::Find,
        Op::Need { .. } => Operation::Need,
        Op::Present { .. } => Operation::Present,
        Op::Claim { .. } => Operation::Claim,
        Op::RowAt { .. } => Operation::RowAt,
        Op::Position { .. } => Operation::Position,
        Op::KeysBelow { .. } => Operation::KeysBelow,
        Op::Load { .. } => Operation::Load,
        Op::Initial { .. } => Operation::Initial,
        Op::Store { .. } => Operation::Store,
        Op::Offer { test, .. } => Operation::Offer(test),
        Op::Insert { .. } => Operation::Insert,
        Op::Keep { .. } => Operation::Keep,
        Op::Fold { ref into, .. } => match into {
            Target::Variable { .. } | Target::Sums { .. } => Operation::Reduce,
            Target::Running { .. } => Operation::Scan,
            Target::Cells { gives_old: false, .. } => Operation::Tally,
            Target::Cells { gives_old: true, .. } => Operation::Exchange,
            Target::OuterLanes { .. } => Operation::Segment,
        },
        Op::After { .. } => Operation::After,
        Op::Serial { .. } => Operation::Serial,
        Op::Exit {} => Operation::Exit,
        Op::Work { .. } => Operation::Work,
        _ => unreachable!("`{}` makes no pass", op.name()),
    }
}

/// The arithmetic of a serial stage, ending with a step that takes each variable's next value.
pub(super) fn serial_steps(stage: &Graph, nodes: &[NodeId]) -> Vec<SerialStep> {
    let steps: Vec<_> = nodes.iter().copied().filter(|&id| stage[id].op.is_arithmetic()).collect();
    let variables = &stage[TOP].variables;
    let value = |node: NodeId| match stage[node].op {
        Op::Constant { bits } => SerialValue::Constant(f64::from_bits(bits)),
        Op::Stream { index, .. } => SerialValue::Input(index),
        Op::Start { .. } => SerialValue::Variable(
            variables
                .iter()
                .position(|variable| variable.start == node)
                .expect("it is the stage's"),
        ),
        _ => SerialValue::Step(steps.iter().position(|&step| step == node).expect("it is live")),
    };
    let step = |&id: &NodeId| SerialStep {
        operation: operation(&stage[id].op),
        operands: stage[id].op.operands().into_iter().map(value).collect(),
    };
    let ends = variables.iter().map(|variable| SerialStep {
        operation: Operation::Keep,
        operands: vec![value(stage.ends(variable.start).1)],
    });
    steps.iter().map(step).chain(ends).collect()
}

/// Tells a probe which paths have met: on a node and its operands, or on the accesses to a list.
pub(super) fn meetings(graph: &Graph, probe: &mut impl Probe) {
    let (mut lists, mut partners) =
        (FxHashMap::<ListId, Paths>::default(), [Paths::NONE; Path::ALL.len()]);
    let mut meet = |paths: Paths| {
        paths.iter().for_each(|path| partners[path as usize] = partners[path as usize].union(paths))
    };
    for node in &graph.nodes {
        // All sorts of values share a constant.
        let operands =
            node.op.operands().into_iter().filter(|&operand| graph.constant(operand).is_none());
        meet(operands.fold(node.paths, |paths, operand| paths.union(graph[operand].paths)));
        if let Some(list) = node.op.list() {
            let paths = lists.entry(list).or_default();
            *paths = paths.union(node.paths);
        }
    }
    lists.into_values().for_each(meet);
    for (first, partners) in Path::ALL.into_iter().zip(partners) {
        partners
            .iter()
            .filter(|&second| first < second)
            .for_each(|second| probe.met(first, second));
    }
}
