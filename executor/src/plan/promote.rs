//! Keeps a cell that an inner loop updates in a variable of that loop.
//!
//! In `c[i].v = c[i].v + e` within a loop over `k`, each lane's cell is then loaded once before the
//! loop and stored once after it, as if the program had summed into a local.

use super::graph::{Graph, NodeId, TOP, Update};
use super::kinds::kinds;
use super::op::{Kind, Op};
use crate::probe::{Bug, Mark, Probe};

/// Promotes the updates that can be, and leaves the others in the list.
pub(super) fn promote(graph: &mut Graph, probe: &mut impl Probe) {
    if graph.updates.iter().all(|update| graph.level_of(update.store) == TOP) {
        return;
    }
    let kinds = kinds(graph, probe);
    let mut updates = std::mem::take(&mut graph.updates);
    updates.retain(|&update| {
        let rows = graph[update.store].args[0];
        let is_promoted = kinds[rows] == Kind::Affine && is_alone(graph, update, probe);
        if is_promoted {
            probe.mark(Mark::PlanPromote);
            carry(graph, update);
        }
        !is_promoted
    });
    graph.updates = updates;
}

/// Whether an inner loop with no exit touches a column by this update alone, at a row that is sure
/// to be there before it.
fn is_alone(graph: &Graph, Update { store, load, .. }: Update, probe: &impl Probe) -> bool {
    let (level, column) = (graph.level_of(store), graph[store].op.column());
    let is_rival = |id: NodeId| {
        let grows =
            matches!(graph[id].op, Op::Insert(list, _) if Some(list) == graph[store].op.list());
        let is_third = graph[id].op.column() == column && id != load && id != store;
        let may_miss =
            matches!(graph[id].op, Op::Need(_)) && graph[id].args[0] == graph[store].args[0];
        (grows || may_miss || is_third && !probe.planted(Bug::PromotesSharedCell))
            && graph.unit_in(level, id).is_some()
    };
    level != TOP
        && graph.level_of(load) == level
        && graph[level].exits.is_empty()
        && graph.unit_in(level, graph[store].args[0]).is_none()
        && !graph.ids().any(is_rival)
}

fn carry(graph: &mut Graph, Update { store, load, extreme }: Update) {
    let (level, &[rows, mut value]) = (graph.level_of(store), &graph[store].args[..]) else {
        unreachable!("a store has rows and values")
    };
    let (the_loop, own, mut mask) = (graph[level].node, graph[level].mask, graph[store].mask);
    let entry = graph[the_loop].mask;
    if let Some((op, operands)) = extreme {
        mask = graph[mask].parent;
        value = graph.add_beside(store, Op::Arith(op), &operands, mask);
    }
    if mask != own {
        value = graph.add_beside(store, Op::Select, &[graph[mask].node, value, load], own);
    }
    let first = graph.add_beside(load, graph[load].op, &[rows], entry);
    graph.replace(load, Op::Carried, &[first, value]);
    graph[load].mask = own;
    let output = graph.add_beside(the_loop, Op::Output, &[the_loop, load], entry);
    graph[level].carried.push((load, output));
    let (order, node) = (graph[the_loop].order, &mut graph[store]);
    (node.args[1], node.mask, node.order) = (output, entry, order);
}
