//! Keeps a cell that an inner loop updates in a variable of that loop.
//!
//! In `c[i].v = c[i].v + e` within a loop over `k`, each lane's cell is then loaded once before the
//! loop and stored once after it, as if the program had summed into a local.

use super::graph::{Graph, NodeId, TOP, Update};
use super::kinds::kinds;
use super::op::{Kind, Op};
use crate::probe::{Decide, Guard, Path, Probe};

/// Promotes the updates that can be, and leaves the others in the list.
pub(super) fn promote(graph: &mut Graph, probe: &mut impl Probe) {
    if graph.updates.iter().all(|update| graph.level_of(update.store) == TOP) {
        return;
    }
    let kinds = kinds(graph, probe);
    let mut updates = std::mem::take(&mut graph.updates);
    updates.retain(|&update| {
        let rows = graph[update.store].args[0];
        let is_promoted = can_leave_its_loop(graph, update)
            && probe.takes(
                Path::Promote,
                [
                    (Guard::NoOtherAccess, is_alone(graph, update)),
                    (Guard::CellPerLane, kinds[rows] == Kind::Affine),
                ],
            );
        if is_promoted {
            carry(graph, update, probe);
        }
        !is_promoted
    });
    graph.updates = updates;
}

/// Whether an update is in an inner loop with no exit, at a row that is sure to be there before it.
fn can_leave_its_loop(graph: &Graph, Update { store, load, .. }: Update) -> bool {
    let (level, rows) = (graph.level_of(store), graph[store].args[0]);
    let unsettles_row = |id: NodeId| {
        let grows =
            matches!(graph[id].op, Op::Insert(list, _) if Some(list) == graph[store].op.list());
        let may_miss = matches!(graph[id].op, Op::Need(_)) && graph[id].args[0] == rows;
        (grows || may_miss) && graph.unit_in(level, id).is_some()
    };
    level != TOP
        && graph.level_of(load) == level
        && graph[level].exits.is_empty()
        && graph.unit_in(level, rows).is_none()
        && !graph.ids().any(unsettles_row)
}

/// Whether an update's inner loop touches its column nowhere else.
fn is_alone(graph: &Graph, Update { store, load, .. }: Update) -> bool {
    let (level, column) = (graph.level_of(store), graph[store].op.column());
    !graph.ids().any(|id| {
        graph[id].op.column() == column
            && id != load
            && id != store
            && graph.unit_in(level, id).is_some()
    })
}

fn carry(graph: &mut Graph, Update { store, load, extreme }: Update, probe: &mut impl Probe) {
    let (level, &[rows, mut value]) = (graph.level_of(store), &graph[store].args[..]) else {
        unreachable!("a store has rows and values")
    };
    let (the_loop, own, mut mask) = (graph[level].node, graph[level].mask, graph[store].mask);
    let entry = graph[the_loop].mask;
    if let Some((op, operands)) = extreme
        && probe.takes(Path::ExtremeInCell, [])
    {
        mask = graph[mask].parent;
        value = graph.add_beside(store, Op::Arith(op), &operands, mask);
        graph.credit(Path::ExtremeInCell, value);
    }
    if mask != own {
        value = graph.add_beside(store, Op::Select, &[graph[mask].node, value, load], own);
    }
    let first = graph.add_beside(load, graph[load].op, &[rows], entry);
    graph.replace(load, Op::Carried, &[first, value]);
    graph[load].mask = own;
    graph.credit(Path::Promote, load);
    graph.credit(Path::Promote, store);
    let output = graph.add_beside(the_loop, Op::Output, &[the_loop, load], entry);
    graph[level].carried.push((load, output));
    let (order, node) = (graph[the_loop].order, &mut graph[store]);
    (node.args[1], node.mask, node.order) = (output, entry, order);
}
