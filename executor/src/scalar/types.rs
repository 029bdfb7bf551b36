//! Chooses the values that scalar code holds as words: those that are likely to be whole.
//!
//! Rows, counts, counters and bools are whole. What is used as a key or a bound had better be, and so
//! had what it is computed from, through variables and cells. The choice changes no result.

use rustc_hash::FxHashSet;

use crate::graph::{Graph, NodeId, Op, PerNode};
use crate::number::{Range, as_int};
use crate::operator::{Arith, Image};

/// How often a guess goes back and forth through the nodes. Each time it crosses a loop's back edge.
const SWEEPS: usize = 4;

/// The operands that a node has in its own type, if it may have either.
fn alike(op: &Op<NodeId>) -> Option<smallvec::SmallVec<[NodeId; 4]>> {
    match *op {
        Op::Arith { op, .. } if op.has_int_form() || op == Arith::Remainder => {}
        Op::Select { then, otherwise, .. } => return Some([then, otherwise][..].into()),
        Op::Result { carried, ref at_exits, .. } => {
            return Some(at_exits.iter().copied().chain([carried]).collect());
        }
        Op::Carried { .. } | Op::Start { .. } => {}
        Op::Load { .. } | Op::Get { .. } | Op::Stream { .. } => return Some(Default::default()),
        _ => return None,
    }
    Some(op.operands())
}

/// The nodes that are computed from a fraction, a quotient or a root.
fn fractions(graph: &Graph, nodes: &[NodeId]) -> PerNode<bool> {
    let mut found = graph.per_node(false);
    for &id in nodes.iter().chain(nodes) {
        found[id] = match graph[id].op {
            Op::Constant { bits } => f64::from_bits(bits).fract() != 0.0,
            Op::Arith { op: Arith::Divide, .. } => true,
            Op::Function { function, a } => {
                match (function.image(Range::INT), function.image(Range::ANY)) {
                    (_, Image::Whole) => false,
                    (of_whole, _) => found[a] || of_whole == Image::Within(Range::ANY),
                }
            }
            ref op => {
                alike(op).is_some_and(|operands| operands.iter().any(|&operand| found[operand]))
            }
        };
    }
    found
}

/// Whether each of `nodes`, which are in program order, is a word.
pub(super) fn words(graph: &Graph, nodes: &[NodeId]) -> PerNode<bool> {
    let mut alikes = graph.per_node(None);
    nodes.iter().for_each(|&id| alikes[id] = alike(&graph[id].op));
    let is_fraction = fractions(graph, nodes);
    let (mut is_word, mut columns) = (graph.per_node(false), FxHashSet::default());
    let is_small = |node| graph.constant(node).and_then(as_int).is_some();
    for _ in 0..SWEEPS {
        let mut has_changed = false;
        for &id in nodes.iter().rev().chain(nodes) {
            let op = &graph[id].op;
            let operands = alikes[id].as_deref().filter(|_| !is_fraction[id]);
            let any_word = |operands: &[NodeId]| operands.iter().any(|&operand| is_word[operand]);
            let all_whole =
                |operands: &[NodeId]| operands.iter().all(|&node| is_word[node] || is_small(node));
            let is_whole = match (op, &operands) {
                (Op::Load { column, .. }, _) => columns.contains(column),
                (Op::Arith { op: Arith::Remainder, .. }, Some(_)) => true,
                (Op::Arith { .. }, Some(operands)) => any_word(operands) && all_whole(operands),
                (_, Some(operands)) => any_word(operands),
                (Op::Arith { op: Arith::FloorDivide, a, b }, _) => is_word[*a] && !is_fraction[*b],
                (Op::Constant { .. } | Op::Arith { .. } | Op::Function { .. }, _) => false,
                _ => alikes[id].is_none(),
            };
            has_changed |= is_whole && !is_word[id];
            is_word[id] |= is_whole;
            let wanted = match *op {
                Op::Find { keys, .. } => [keys][..].into(),
                Op::Compare { a, b, .. }
                    if any_of(&is_word, a, b) && !any_of(&is_fraction, a, b) =>
                {
                    op.operands()
                }
                Op::Store { column, .. } if columns.contains(&column) => op.operands(),
                Op::Load { column, rows } => {
                    has_changed |= is_word[id] && columns.insert(column);
                    [rows][..].into()
                }
                Op::Store { rows, .. } => [rows][..].into(),
                Op::Select { test, .. } if !is_word[id] => [test][..].into(),
                Op::Select { .. } | Op::Arith { .. } if is_word[id] => op.operands(),
                Op::Whole { .. } | Op::Logic { .. } | Op::RowAt { .. } | Op::Step { .. } => {
                    op.operands()
                }
                _ => operands
                    .filter(|_| is_word[id])
                    .map(smallvec::SmallVec::from_slice)
                    .unwrap_or_default(),
            };
            let test = graph[graph[id].mask].test.map(|(test, _)| test);
            for node in wanted.into_iter().chain(test) {
                if !is_word[node] && !is_fraction[node] && alikes[node].is_some() {
                    (is_word[node], has_changed) = (true, true);
                }
            }
        }
        if !has_changed {
            break;
        }
    }
    is_word
}

fn any_of(set: &PerNode<bool>, a: NodeId, b: NodeId) -> bool {
    set[a] || set[b]
}
