//! Turns `if cell < e { cell = f }` on scattered rows into one access, an *offer*.
//!
//! As a load and a store, two rounds that meet in a cell would end the batch, and in a search of a
//! graph they meet all the time. An offer tests and sets each lane's cell in turn, so they may.

use super::graph::{Graph, NodeId, Update, ZERO};
use super::op::Op;
use crate::operator::{Compare, Test};
use crate::probe::{Decide, Guard, Path, Probe};

/// Makes an update an offer, if a test of its own cell decides it. Returns whether it did.
pub(super) fn offer(
    graph: &mut Graph,
    Update { store, load, .. }: Update,
    probe: &mut impl Probe,
) -> bool {
    let (Op::Store(column), narrow) = (graph[store].op, graph[store].mask) else { return false };
    let (Some((tested, stores_if)), wide) = (graph[narrow].test, graph[narrow].parent) else {
        return false;
    };
    let (compare, flipped, bound) = match (graph[tested].op, &graph[tested].args[..]) {
        _ if tested == load => (Compare::NotEqual, false, ZERO),
        (Op::Compare(compare), &[cell, bound]) if cell == load => (compare, false, bound),
        (Op::Compare(compare), &[bound, cell]) if cell == load => (compare, true, bound),
        _ => return false,
    };
    let (rows, value, live) = (graph[store].args[0], graph[store].args[1], graph.live([]));
    let behind = graph.reach([value, bound], |node, found| found.extend(&graph[node].args));
    // The value is wanted before the test, and so in more lanes. At worst that ends a batch early.
    let early: Vec<_> =
        graph.ids().filter(|&id| behind[id] && graph.is_within(graph[id].mask, narrow)).collect();
    let can_move = |&id: &NodeId| graph.can_speculate(id) && graph[id].mask == narrow;
    let is_between = |id: NodeId| {
        load < id
            && id < store
            && !early.contains(&id)
            && graph[id].op.list() == Some(column.list())
            && (graph[id].op.column() == Some(column) || matches!(graph[id].op, Op::Insert(..)))
    };
    let sees_cell =
        |id: NodeId| live[id] && id != tested && tested != load && graph[id].args.contains(&load);
    if graph[tested].mask != wide
        || behind[load]
        || !early.iter().all(can_move)
        || graph.ids().any(sees_cell)
        || !probe.takes(Path::PlanOffer, [(Guard::NoAccessBetween, !graph.ids().any(is_between))])
    {
        return false;
    }
    graph.credit(Path::PlanOffer, tested);
    for id in early {
        graph[id].mask = wide;
        if graph[id].op == Op::Load(column) {
            graph[id].order = graph[id].order.min(graph[load].order - 1);
        }
    }
    let test = Test { compare, flipped, stores_if };
    graph.replace(tested, Op::Offer(column, test), &[rows, value, bound]);
    graph[store].is_covered = true;
    true
}
