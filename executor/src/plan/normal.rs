//! The normal form of a plan: what is spelt in several ways gets one, before anything is recognised.
//!
//! | Spelt | Becomes |
//! |---|---|
//! | an inner `while` that tests and steps a counter | a counted loop |
//! | a variable that every round steps, used as a key | a line over the lanes |
//! | a walk, `xs[i]`, `xs.first + i`, `item ± k` | a row on a line, under a guard for the ends |
//! | `a - floor(a / b) * b`, `floor` of a quotient | one operation |
//! | `-x` where `x < 0`, `max(x, -x)` | a subtraction, which stays in 4 bytes |
//! | a test against a count that the loop grows | a test against the count that the batch found |

use lockstep_syntax::Span;

use super::Draft;
use super::kinds::Linear;
use crate::graph::{
    ALL, Bounds, Dag, Graph, Input, LevelId, MaskId, Memory, NodeId, ONE, Op, TOP, Whole, ZERO,
};
use crate::names::ListId;
use crate::number::as_int;
use crate::operator::{Arith, Compare, Function};
use crate::probe::{Bug, Decide, Guard, Path, Probe, Role};

/// The constant by which every round moves a variable, if that is whole and not huge.
fn step_of(graph: &Graph, start: NodeId) -> Option<f64> {
    let next = graph.ends(start).1;
    let step = graph.offset(start, next).filter(|_| graph[next].mask == graph[start].mask)?;
    as_int(step).is_some_and(|step| step != 0 && step.unsigned_abs() <= 1 << 20).then_some(step)
}

/// A `while` loop of the source that begins by testing a counter against a bound that no round changes.
#[derive(Clone, Copy)]
pub(super) struct Induction {
    pub start: NodeId,
    pub bound: NodeId,
    step: f64,
    /// Whether the counter may equal the bound, and whether that may well be a fraction.
    is_inclusive: bool,
    is_fraction: bool,
    /// Where the test is among the level's nodes, and where the rest of a round begins.
    pub test: usize,
    pub rest: usize,
    is_work: bool,
}

/// A counter as `first + step × round`; with no `first`, it is the round itself.
#[derive(Clone, Copy)]
pub(super) struct Line {
    first: Option<NodeId>,
    step: f64,
}

impl Line {
    pub fn at(self, dag: &mut Dag<impl Probe>, round: NodeId, at: Span) -> NodeId {
        let Some(first) = self.first else { return round };
        let size = dag.constant(self.step.abs());
        let moved = if size == ONE { round } else { dag.arith(Arith::Multiply, round, size, at) };
        dag.arith(if self.step > 0.0 { Arith::Add } else { Arith::Subtract }, first, moved, at)
    }
}

impl Induction {
    /// `writes` are those of the batched loop.
    pub fn of(graph: &Graph, level: LevelId, nodes: &[NodeId], writes: &[Memory]) -> Option<Self> {
        let (own, &exit) = (
            graph[level].mask,
            graph[level].exits.first().filter(|_| graph[level].round.is_none())?,
        );
        let place = nodes.iter().position(|&id| id == exit)?;
        let (test, leaves_if) =
            graph[graph[exit].mask].test.filter(|_| graph[graph[exit].mask].parent == own)?;
        let Op::Compare { op, a, b } = graph[test].op else { return None };
        let (op, is_swapped) = if leaves_if { op.negated() } else { (op, false) };
        let (low, high) = if is_swapped { (b, a) } else { (a, b) };
        let counts = |node: NodeId, sign: f64| {
            let is_own = graph[node].mask == own && matches!(graph[node].op, Op::Carried { .. });
            is_own.then(|| step_of(graph, node))?.filter(|step| step.signum() == sign)
        };
        let up = counts(low, 1.0).map(|step| (low, high, step));
        let (start, bound, step) = up.or(counts(high, -1.0).map(|step| (high, low, step)))?;
        let before = nodes[..place].strip_suffix(&[test])?;
        let is_fixed = |node: &NodeId| graph.level_of(*node) != level || before.contains(node);
        let stays = |&id: &NodeId| {
            let op = &graph[id].op;
            let mut reads =
                op.column().map(Memory::Cells).into_iter().chain(op.list().map(Memory::Keys));
            op.is_pure()
                && graph[id].mask == own
                && op.operands().iter().all(is_fixed)
                && !reads.any(|read| writes.contains(&read))
        };
        let is_work =
            nodes.get(place + 1).is_some_and(|&id| matches!(graph[id].op, Op::Work { .. }));
        // Its uses may be in inner loops, or be the values of variables, whose results follow the loop.
        let last =
            graph[level].variables.last().map_or(graph[level].node, |variable| variable.result);
        let is_used_later = (graph[own].node.0..=last.0).map(NodeId).any(|id| {
            graph[id].op.operands().contains(&test)
                || id != exit && graph.tests(graph[id].mask).any(|(other, _)| other == test)
        });
        let is_fraction =
            !matches!(
                graph[bound].op,
                Op::Load { .. } | Op::Get { .. } | Op::Count { .. } | Op::Round { .. }
            ) && !matches!(graph[bound].op, Op::Arith { op: Arith::Add | Arith::Subtract, .. });
        let (is_inclusive, rest) = (op == Compare::LessEqual, place + 1 + usize::from(is_work));
        (matches!(op, Compare::Less | Compare::LessEqual)
            && is_fixed(&bound)
            && before.iter().all(stays)
            && !is_used_later)
            .then_some(Self {
                start,
                bound,
                step,
                is_inclusive,
                is_fraction,
                test: place - 1,
                rest,
                is_work,
            })
    }

    /// The counted loop that has the same rounds, as long as the counter and its bound are exact.
    pub fn counted(
        self,
        dag: &mut Dag<impl Probe>,
        [first, mut bound]: [NodeId; 2],
        at: Span,
    ) -> (Bounds<NodeId>, Line) {
        let (is_up, size) = (self.step > 0.0, self.step.abs());
        let first = dag.node(Op::Whole { role: Whole::Counter, value: first }, at);
        if self.is_fraction {
            // `i < 2.5` is `i < 3`, and `i <= 2.5` is `i <= 2`.
            let is_ceiling = is_up != self.is_inclusive;
            let flipped = |dag: &mut Dag<_>, x| {
                if is_ceiling { dag.arith(Arith::Subtract, ZERO, x, at) } else { x }
            };
            let a = flipped(dag, bound);
            let floor = dag.node(Op::Function { function: Function::Floor, a }, at);
            bound = flipped(dag, floor);
        }
        let whole = |dag: &mut Dag<_>, value| dag.node(Op::Whole { role: Whole::Bound, value }, at);
        let add = |dag: &mut Dag<_>, node, more: f64| {
            let more = dag.constant(more);
            if more == ZERO { node } else { dag.arith(Arith::Add, node, more, at) }
        };
        let (bound, past) = (
            whole(dag, bound),
            f64::from(self.is_inclusive != dag.probe.planted(Bug::CountedWhileIsOffByOne)),
        );
        let (from, to, first) = if self.step == 1.0 {
            (first, add(dag, bound, past), None)
        } else {
            let span = if is_up {
                dag.arith(Arith::Subtract, bound, first, at)
            } else {
                dag.arith(Arith::Subtract, first, bound, at)
            };
            let (span, size) = (add(dag, span, past + size - 1.0), dag.constant(size));
            (
                ZERO,
                if size == ONE { span } else { dag.arith(Arith::FloorDivide, span, size, at) },
                Some(first),
            )
        };
        let to = whole(dag, to);
        dag.graph.credit(Path::CountedWhile, to);
        (Bounds { from, to, is_work: self.is_work }, Line { first, step: self.step })
    }
}

/// The most rounds of a loop of the source, if they are constants once `outer` is written out. Bounds that
/// follow its counter are taken to give as many rounds as it has.
pub(super) fn most_rounds(
    graph: &Graph,
    outer: LevelId,
    level: LevelId,
    bounds: Option<Bounds<NodeId>>,
    [most, outer_rounds]: [usize; 2],
) -> Option<usize> {
    let induction = || {
        let nodes: Vec<_> = graph
            .ids()
            .skip(graph[graph[level].mask].node.index())
            .take_while(|&id| id < graph[level].node)
            .collect();
        let own: Vec<_> = nodes
            .into_iter()
            .filter(|&id| graph.level_of(id) == level && !graph[id].op.is_given())
            .collect();
        let Induction { start, bound, step, .. } = Induction::of(graph, level, &own, &[])?;
        Some((graph.ends(start).0, bound, step, 1))
    };
    let (from, to, step, exits) =
        bounds.map(|bounds| (bounds.from, bounds.to, 1.0, 0)).or_else(induction)?;
    let is_counter = |node: NodeId| {
        graph.level_of(node) >= outer
            && matches!(graph[node].op, Op::Round { .. } | Op::Carried { .. })
    };
    let span = Linear::difference(graph, to, from);
    let rounds = span.constant().map_or(outer_rounds, |span| (span / step).max(0.0) as usize);
    let is_known = [from, to].iter().all(|&bound| Linear::of(graph, bound).terms().all(is_counter));
    (is_known && rounds <= most && graph[level].exits.len() == exits).then_some(rounds)
}

/// Whether a value is on a line over the lanes or is uniform, if it is likely to be either.
fn varies(graph: &Graph, node: NodeId, depth: u32) -> Option<bool> {
    match graph[node].op {
        Op::Input { input: Input::Counter | Input::Lane } | Op::Round { .. } | Op::Start { .. } => {
            Some(true)
        }
        Op::Input { .. } | Op::Constant { .. } => Some(false),
        ref op @ (Op::Arith { op: Arith::Add | Arith::Subtract | Arith::Multiply, .. }
        | Op::Find { .. }
        | Op::RowAt { .. }
        | Op::Position { .. }
        | Op::Whole { .. }) => {
            let mut operands = op.operands().into_iter();
            operands.try_fold(false, |any, operand| {
                Some(any | varies(graph, operand, depth.checked_sub(1)?)?)
            })
        }
        _ => None,
    }
}

/// Whether an operation only moves or scales counters and uniform values that all of a mask has.
pub(super) fn is_index_arithmetic(graph: &Graph, op: &Op<NodeId>, mask: MaskId) -> bool {
    let Op::Arith { op: op @ (Arith::Add | Arith::Subtract | Arith::Multiply), a, b } = *op else {
        return false;
    };
    let of = |node: NodeId| {
        let is_there =
            graph.is_within(mask, graph[node].mask) && !matches!(graph[node].op, Op::Start { .. });
        varies(graph, node, 6).filter(|_| is_there && !depends_on_start(graph, node))
    };
    of(a).zip(of(b)).is_some_and(|(a, b)| op != Arith::Multiply || !(a && b))
}

fn depends_on_start(graph: &Graph, node: NodeId) -> bool {
    Linear::of(graph, node).terms().any(|term| matches!(graph[term].op, Op::Start { .. }))
}

/// The position that a step comes to. One that moves with the loop meets an end in few rounds, which
/// can run by themselves; any other stops at the ends in lanes. So does one by a distance that is
/// not known, unless its rows must be compared with those of a store.
pub(super) fn stepped(
    dag: &mut Dag<impl Probe>,
    [moved, places, count]: [NodeId; 3],
    (is_growing, is_stored): (bool, bool),
    at: Span,
) -> NodeId {
    let is_near =
        dag.graph.constant(places).is_some() || varies(&dag.graph, places, 8) == Some(true);
    let is_seldom_past =
        is_growing || varies(&dag.graph, moved, 8) == Some(true) && (is_near || is_stored);
    if dag.probe.takes(Path::StepUnclamped, [(Guard::StepFollowsCounter, is_seldom_past)]) {
        return dag.graph.credit(Path::StepUnclamped, moved);
    }
    let (raised, last) =
        (dag.arith(Arith::Max, moved, ZERO, at), dag.arith(Arith::Subtract, count, ONE, at));
    dag.arith(Arith::Min, raised, last, at)
}

/// The node for a simpler operation that is equal to a pure one; or the operation to add in its place.
pub(super) fn rewritten(
    dag: &mut Dag<impl Probe>,
    op: Op<NodeId>,
    is_plain_list: bool,
    at: Span,
) -> Result<NodeId, Op<NodeId>> {
    let graph = &dag.graph;
    let negated = |node: NodeId| match graph[node].op {
        Op::Function { function: Function::Negate, a } => Some(a),
        _ => None,
    };
    let is_shown = |op, a, b, outcome| {
        dag.recall(Op::Compare { op, a, b })
            .is_some_and(|test| graph.implies(dag.mask, test, outcome))
    };
    // Each rewrite gives some arithmetic, and the nodes whose faults that has too.
    let (path, (simpler, a, b), covered) = match op {
        Op::Position { rows, .. } => match graph[rows].op {
            Op::Find { keys, .. } if is_plain_list => {
                return Err(Op::Whole { role: Whole::Bound, value: keys });
            }
            _ => return Err(op),
        },
        Op::Function { function: Function::Floor, a: quotient } => {
            let Some((a, b)) = graph.arith(quotient, Arith::Divide) else { return Err(op) };
            (Path::FloorDivide, (Arith::FloorDivide, a, b), vec![quotient])
        }
        Op::Arith { op: Arith::Subtract, a, b: product } => {
            let is_of_a = |&(quotient, divisor): &(NodeId, NodeId)| {
                graph.arith(quotient, Arith::FloorDivide) == Some((a, divisor))
            };
            let mut factors = graph
                .arith(product, Arith::Multiply)
                .into_iter()
                .flat_map(|(p, q)| [(p, q), (q, p)]);
            let Some((quotient, divisor)) = factors.find(is_of_a) else { return Err(op) };
            let own = if dag.probe.planted(Bug::FloorFormIsRemainder) {
                Arith::Remainder
            } else {
                Arith::FloorRemainder
            };
            (Path::FloorRemainder, (own, a, divisor), vec![quotient, product])
        }
        Op::Function { function: Function::Negate, a }
            if is_shown(Compare::Less, a, ZERO, true)
                || is_shown(Compare::LessEqual, ZERO, a, false)
                || dag.probe.planted(Bug::NegatesZeroAsZero)
                    && is_shown(Compare::Less, ZERO, a, false) =>
        {
            (Path::Size, (Arith::Subtract, ZERO, a), Vec::new())
        }
        // `max(x, -x)` is `x` at either zero.
        Op::Arith { op: own @ (Arith::Min | Arith::Max), a, b }
            if negated(b) == Some(a) && dag.probe.takes(Path::Size, []) =>
        {
            return Err(Op::Arith { op: own, a, b: dag.arith(Arith::Subtract, ZERO, a, at) });
        }
        _ => return Err(op),
    };
    if !dag.probe.takes(path, []) {
        return Err(op);
    }
    // A size is wanted wherever its operand is, and then needs no branch.
    let own = dag.graph[b].mask;
    let is_near = path == Path::Size
        && dag.graph[own].level == dag.graph[dag.mask].level
        && dag.graph.is_within(dag.mask, own);
    let node =
        dag.node_under(if is_near { own } else { dag.mask }, Op::Arith { op: simpler, a, b }, at);
    covered
        .into_iter()
        .for_each(|part| dag.graph[part].is_covered |= dag.graph[part].mask == dag.mask);
    Ok(dag.graph.credit(path, node))
}

/// If the present mask begins at or past a growing list's count, the one that begins at the count that
/// the batch found. A guard on that stops no later, and needs nothing from the rounds before.
pub(super) fn before_growth(
    dag: &mut Dag<impl Probe>,
    counts: &[(ListId, NodeId)],
) -> Option<MaskId> {
    let ((test, outcome), parent) = (dag.graph[dag.mask].test?, dag.graph[dag.mask].parent);
    let Op::Compare { op, a, b } = dag.graph[test].op else { return None };
    let (op, is_swapped) = if outcome { (op, false) } else { op.negated() };
    let (a, b) = if is_swapped { (b, a) } else { (a, b) };
    let list_of = |node| counts.iter().find(|&&(_, count)| count == node).map(|&(list, _)| list);
    let (list, b, op) = match (op, list_of(a), list_of(b)) {
        (Compare::Less | Compare::LessEqual, Some(list), None) => (list, b, op),
        (Compare::Equal, Some(list), None) => (list, b, Compare::LessEqual),
        (Compare::Equal, None, Some(list)) => (list, a, Compare::LessEqual),
        _ => return None,
    };
    dag.probe.takes(Path::QueueGuard, []).then_some(())?;
    let op = if dag.probe.planted(Bug::QueueGuardOffByOne) { Compare::Less } else { op };
    let a = dag.leaf(Op::Input { input: Input::Count(list) });
    let test = dag.node_under(parent, Op::Compare { op, a, b }, dag.graph[test].at);
    dag.graph.credit(Path::QueueGuard, test);
    Some(dag.graph.narrow(parent, test, true))
}

/// Puts on a line each variable that every round steps by a constant and that is a key or a count, so
/// that the passes which compare rows see a counter.
pub(super) fn counters(draft: &mut Draft, probe: &mut impl Probe) {
    let graph = &mut draft.graph;
    for variable in graph[TOP].variables.clone() {
        let (start, (first, next)) = (variable.start, graph.ends(variable.start));
        let is_key = |id: NodeId| match graph[id].op {
            Op::Find { keys, .. } | Op::RowAt { positions: keys, .. } => {
                Linear::of(graph, keys).has(start)
            }
            _ => false,
        };
        let is_whole = matches!(graph[first].op, Op::Input { input: Input::Count(_) })
            || graph.ids().any(is_key);
        let Some(step) =
            step_of(graph, start).filter(|_| is_whole && probe.takes(Path::Counter, []))
        else {
            continue;
        };
        let lane = graph
            .ids()
            .find(|&id| graph[id].op == Op::Input { input: Input::Lane })
            .expect("every plan has it");
        let mut add = |op| graph.add_before(start, op, ALL);
        let (a, size) =
            (add(Op::Whole { role: Whole::Counter, value: first }), add(Op::constant(step.abs())));
        let b = if step.abs() == 1.0 {
            lane
        } else {
            add(Op::Arith { op: Arith::Multiply, a: lane, b: size })
        };
        let value =
            add(Op::Arith { op: if step > 0.0 { Arith::Add } else { Arith::Subtract }, a, b });
        graph.replace(start, Op::Whole { role: Whole::Counter, value });
        // A count is exact, and wanted only if something reads it.
        if variable.result == start {
            [a, b, value, start].into_iter().for_each(|node| graph[node].is_covered = true);
        }
        graph[next].is_covered = true;
        graph.credit(Path::Counter, start);
        graph[TOP].variables.retain(|other| other.start != start);
        draft.facts.variables.extend(variable.name.map(|name| (name, Role::Recurrence)));
    }
}
