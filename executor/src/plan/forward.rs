//! Turns a short chain through memory into variables.
//!
//! In `xs[i].v = xs[i - 1].v + e` each round loads what the round before left in its cell. A
//! variable can hand that on instead, and is then a recurrence like any other. The linear forms
//! only suggest this; each batch checks that the keys really are that many rounds apart.

use super::graph::{ALL, Carry, Graph, NodeId, PerNode, TOP, Variable};
use super::kinds::{Linear, kinds};
use super::op::{Kind, Op};
use crate::loaded::sorted_set;
use crate::names::ColumnId;
use crate::probe::{Bug, Decide, Guard, Path, Probe};

/// The most rounds that a value is handed on for.
pub(super) const FARTHEST: u8 = 3;

/// A column whose stores all go to one cell per round, and its loads of cells stored just before.
struct Candidate {
    column: ColumnId,
    stores: Vec<NodeId>,
    loads: Vec<(NodeId, u8)>,
}

pub(super) fn forward(graph: &mut Graph, probe: &mut impl Probe) {
    let stores = graph.nodes.iter().filter(|node| matches!(node.op, Op::Store(_)));
    let is_loaded = |&column: &ColumnId| graph.nodes.iter().any(|node| node.op == Op::Load(column));
    let columns =
        sorted_set(stores.filter_map(|node| node.op.column()).filter(is_loaded).collect());
    if columns.is_empty() {
        return;
    }
    let kinds = kinds(graph, probe);
    let candidates: Vec<_> =
        columns.into_iter().filter_map(|column| candidate(graph, &kinds, column)).collect();
    let is_chained = |candidate: &Candidate| {
        let behind = graph
            .reach(candidate.stores.iter().copied(), |node, found| found.extend(graph.needs(node)));
        candidates.iter().flat_map(|other| &other.loads).any(|&(load, _)| behind[load])
    };
    let chained: Vec<_> = candidates.iter().map(is_chained).collect();
    for (candidate, is_chained) in candidates.iter().zip(chained) {
        if !probe.takes(Path::Forward, [(Guard::FeedsItsOwnStore, is_chained)]) {
            continue;
        }
        hand_on(graph, candidate, probe);
        graph.updates.retain(|update| !candidate.stores.contains(&update.store));
    }
}

fn candidate(graph: &Graph, kinds: &PerNode<Kind>, column: ColumnId) -> Option<Candidate> {
    let stores: Vec<_> = graph.ids().filter(|&id| graph[id].op == Op::Store(column)).collect();
    let rows = |access: NodeId| graph[access].args[0];
    let (addressing, written) = (graph[rows(stores[0])].op, Linear::of(graph, rows(stores[0])));
    let is_alike = |access: NodeId| {
        graph.level_of(access) == TOP
            && matches!(addressing, Op::Find(..) | Op::RowAt(_))
            && graph[rows(access)].op == addressing
            && graph[rows(access)].args.len() == 1
            && is_of_counter(graph, kinds, graph[rows(access)].args[0])
    };
    let behind =
        |access: NodeId| Linear::of(graph, rows(access)).rounds_behind(&written, graph, kinds);
    if graph.grows(column.list())
        || !stores.iter().all(|&store| is_alike(store) && behind(store) == Some(0.0))
    {
        return None;
    }
    let loads = graph.ids().filter(|&id| graph[id].op == Op::Load(column) && is_alike(id));
    let distance = |load| (1..=FARTHEST).find(|&rounds| behind(load) == Some(rounds.into()));
    let loads: Vec<_> = loads.filter_map(|load| Some((load, distance(load)?))).collect();
    (!loads.is_empty()).then_some(Candidate { column, stores, loads })
}

/// Whether a key comes from the loop's counters and uniform values alone.
pub(super) fn is_of_counter(graph: &Graph, kinds: &PerNode<Kind>, key: NodeId) -> bool {
    let behind = graph.reach([key], |node, found| found.extend(&graph[node].args));
    let is_plain = |id: NodeId| match graph[id].op {
        Op::Input(_) | Op::Exact => true,
        Op::Scan(_) | Op::After => kinds[id] == Kind::Affine,
        op => op.is_scalar() && (kinds[id] != Kind::Lanes || op.is_light()),
    };
    graph.ids().all(|id| !behind[id] || is_plain(id))
}

/// The key of some rows, computed in every lane from now on.
pub(super) fn unmasked_key(graph: &mut Graph, rows: NodeId) -> NodeId {
    let behind = graph.reach([rows], |node, found| found.extend(&graph[node].args));
    graph.ids().filter(|&id| behind[id]).for_each(|id| graph[id].mask = ALL);
    graph[rows].args[0]
}

/// Makes one store of each two that end the two arms of a branch, and returns those that are left.
fn joined(graph: &mut Graph, stores: &[NodeId], probe: &mut impl Probe) -> Vec<NodeId> {
    let mut left: Vec<NodeId> = Vec::new();
    for &store in stores {
        while let Some(&other) = left.last() {
            let (own, first) = (&graph[graph[store].mask], &graph[graph[other].mask]);
            let Some((test, outcome)) = own.test else { break };
            let is_read = |id: NodeId| {
                other < id
                    && id < store
                    && graph[id].op.column() == graph[store].op.column()
                    && graph.is_within(graph[id].mask, graph[other].mask)
                    && !graph[id].is_covered
            };
            if (first.parent, first.test) != (own.parent, Some((test, !outcome)))
                || graph.ids().any(is_read)
                || !probe.takes(Path::JoinStores, [])
            {
                break;
            }

            let (mask, mut values) = (own.parent, [store, other].map(|store| graph[store].args[1]));
            if !outcome {
                values.reverse();
            }
            let value = graph.choose([test, values[0], values[1]], (mask, graph[store].at), probe);
            graph[value].order = graph[value].order.min(graph[store].order);
            (graph[store].args[1], graph[store].mask, graph[other].is_covered) =
                (value, mask, true);
            graph.credit(Path::JoinStores, store);
            left.pop();
        }
        left.push(store);
    }
    left
}

fn hand_on(graph: &mut Graph, candidate: &Candidate, probe: &mut impl Probe) {
    let Candidate { column, stores, loads } = candidate;
    let rows = graph[stores[0]].args[0];
    let key = unmasked_key(graph, rows);
    let first = stores[0].min(loads[0].0);
    for (access, rounds) in stores[1..].iter().map(|&store| (store, 0)).chain(loads.iter().copied())
    {
        let other = unmasked_key(graph, graph[access].args[0]);
        graph.add_beside(access, Op::Trails(rounds), &[other, key], ALL);
    }
    // Everything that reads the column as the batch found it comes before the first store.
    let before = |graph: &mut Graph, op, args: &[NodeId]| {
        let node = graph.add_beside(first, op, args, ALL);
        graph[node].order -= 1;
        node
    };
    let mut end = before(graph, Op::Load(*column), &[rows]);
    for store in joined(graph, stores, probe) {
        let (mask, value) = (graph[store].mask, graph[store].args[1]);
        let is_sure = mask == ALL || probe.planted(Bug::ForwardsMaskedStore);
        end = if is_sure {
            value
        } else {
            graph.add_beside(store, Op::Select, &[graph[mask].node, value, end], ALL)
        };
    }
    for rounds in 1..=loads.iter().map(|&(_, rounds)| rounds).max().unwrap_or(0) {
        let earlier_key = before(graph, Op::Earlier(rounds), &[key]);
        let earlier_row = before(graph, graph[rows].op, &[earlier_key]);
        let (first, start) =
            (before(graph, Op::Load(*column), &[earlier_row]), before(graph, Op::Start, &[]));
        graph[start].at = graph[stores[0]].at;
        graph.carries.push(Carry { variable: Variable::Cell, first, start, end });
        for &(load, _) in loads.iter().filter(|&&(_, distance)| distance == rounds) {
            graph.credit(Path::Forward, load);
            graph.substitute(load, start);
        }
        end = start;
    }
}
