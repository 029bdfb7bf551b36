//! Lets the lanes of a batch share the keys that they add.
//!
//! In `if !seen.has(k) { seen.add(…) }`, a lane must find the keys that earlier lanes add. Where the
//! lanes that miss are just those that add, one look-up serves the batch, and those lanes are then
//! compared among themselves: a `Claim`.

use crate::graph::{Graph, MaskId, NodeId, ONE, Op};
use crate::names::Layout;
use crate::operator::Logic;
use crate::probe::{Decide, Path, Probe};

pub(super) fn claim(graph: &mut Graph, layout: &Layout, probe: &mut impl Probe) {
    for insert in graph.ids() {
        let Op::Insert { list, ref fields, .. } = graph[insert].op else { continue };
        let Some(keys) = layout.lists[list.index()].key.map(|key| fields[key]) else { continue };
        // The test of a mask, if it is that the list lacks the key.
        let lacking = |graph: &Graph, mask: MaskId| {
            let (has, _) = graph[mask]
                .test
                .filter(|&(has, outcome)| !outcome && graph[has].mask == graph[mask].parent)?;
            let Op::Present { rows, .. } = graph[has].op else { return None };
            let is_of_key = matches!(graph[rows].op, Op::Find { list: own, keys: key, .. } if (own, key) == (list, keys));
            (is_of_key && graph[rows].version == graph[insert].version).then_some((has, rows))
        };
        let (mask, outer) = (graph[insert].mask, graph[graph[insert].mask].parent);
        if let (None, Some((has, _))) = (lacking(graph, mask), lacking(graph, outer))
            && can_ask_last(graph, mask, has)
            && probe.takes(Path::AskKeyLast, [])
        {
            for id in graph.ids().filter(|&id| id != graph[mask].node).collect::<Vec<_>>() {
                graph[id].mask =
                    if graph[id].mask == outer { graph[outer].parent } else { graph[id].mask };
            }
            graph.swap_tests(mask);
            graph[has].mask = outer;
            graph.credit(Path::AskKeyLast, has);
        }
        if let Some((has, rows)) = lacking(graph, mask).filter(|_| probe.takes(Path::PlanClaim, []))
        {
            graph.replace(has, Op::Claim { list, rows, keys });
            graph.credit(Path::PlanClaim, has);
        }
    }
}

/// Whether `!seen.has(k) && c` may test `c` first. That then runs in more lanes than it must, which
/// at worst ends the batch early; and nothing may want `has` where `c` fails.
fn can_ask_last(graph: &Graph, mask: MaskId, has: NodeId) -> bool {
    let (outer, live) = (graph[mask].parent, graph.live([]));
    let is_not_has = |node: NodeId| {
        node == has
            || node == graph[outer].node
            || graph[node].op == Op::Logic { op: Logic::AndNot, a: ONE, b: has }
    };
    let is_both = |id: NodeId| match graph[id].op {
        Op::Logic { op: Logic::And, a, b } => {
            a != has && is_not_has(a) && Some(graph.plain_test(b, true)) == graph[mask].test
        }
        _ => false,
    };
    let is_fine = |id: NodeId| match graph[id].mask {
        _ if is_not_has(id) || is_both(id) || id == graph[mask].node => true,
        _ if graph[id].op.operands().into_iter().any(is_not_has) => false,
        own if own == outer => graph.can_speculate(id),
        own => graph.is_within(own, mask) || !graph.tests(own).any(|(test, _)| test == has),
    };
    graph[mask].test.is_some() && graph.ids().filter(|&id| live[id]).all(is_fine)
}
