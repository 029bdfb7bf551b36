//! Makes one access of a load and a store of the same cells, where rows may repeat.
//!
//! As two accesses, two rounds that met in a cell would end the batch. As one it goes lane by lane, so
//! they may: a fold into cells (a scatter-reduce) for `xs[k].v = xs[k].v + e`, and an `Offer` (a
//! conditional update) for `if xs[k].v > e { xs[k].v = f }`.

use super::kinds::{Linear, kinds};
use super::steps::{self, Steps};
use crate::graph::{Graph, NodeId, Op, PerNode, Target, ZERO};
use crate::names::ColumnId;
use crate::operator::{Arith, Compare, Test};
use crate::probe::{Decide, Guard, Kind, Path, Probe};

/// A store, and the load of the cells that it overwrites.
#[derive(Clone, Copy)]
pub(super) struct Update {
    pub store: NodeId,
    pub load: NodeId,
    pub column: ColumnId,
    pub rows: NodeId,
}

impl Update {
    pub fn of(graph: &mut Graph, store: NodeId, probe: &mut impl Probe) -> Option<Self> {
        let (Op::Store { column, rows, .. }, mask) = (graph[store].op.clone(), graph[store].mask)
        else {
            return None;
        };
        let is_load = |&id: &NodeId| {
            id < store
                && graph[id].op == Op::Load { column, rows }
                && graph[id].version == graph[store].version
        };
        let loads = graph.ids().rev().filter(is_load);
        let load =
            loads.clone().find(|&load| graph.is_within(mask, graph[load].mask)).or_else(|| {
                // A load in only some of the store's lanes may as well run in them all.
                let is_narrower = |&load: &NodeId| {
                    graph.is_within(graph[load].mask, mask)
                        && graph.level_of(load) == graph[mask].level
                };
                loads.clone().find(is_narrower).filter(|_| probe.takes(Path::WidenLoad, []))
            })?;
        if !graph.is_within(mask, graph[load].mask) {
            graph[load].mask = mask;
            graph.credit(Path::WidenLoad, load);
        }
        Some(Self { store, load, column, rows })
    }

    fn value(self, graph: &Graph) -> NodeId {
        graph[self.store].op.operands()[1]
    }

    /// Whether the column is written between the two, as it may be in the other arm of a branch.
    fn has_write_between(self, graph: &Graph) -> bool {
        let writes = |&id: &NodeId| {
            graph[id].op.column() == Some(self.column) && graph[id].op.changed_list().is_some()
        };
        graph.ids().filter(writes).any(|id| graph.is_between(id, self.load, self.store))
    }

    /// For `if e > cell { cell = e }`, the `max` that it could store whatever the test's outcome.
    fn extreme(self, graph: &Graph, probe: &impl Probe) -> Option<Op<NodeId>> {
        let ((test, outcome), value) = (graph[graph[self.store].mask].test?, self.value(graph));
        graph.extreme(
            if outcome { [test, value, self.load] } else { [test, self.load, value] },
            probe,
        )
    }
}

pub(super) fn updates(graph: &mut Graph, moves_accesses: bool, probe: &mut impl Probe) {
    let stores: Vec<_> =
        graph.essential().filter(|&id| matches!(graph[id].op, Op::Store { .. })).collect();
    let updates: Vec<_> =
        stores.into_iter().filter_map(|store| Update::of(graph, store, probe)).collect();
    if updates.is_empty() {
        return;
    }
    let kinds = kinds(graph, probe);
    for &update @ Update { store, load, column, rows } in &updates {
        let has_own_cells =
            kinds[rows] == Kind::Affine && !Linear::of(graph, rows).slides(graph, &kinds);
        if has_own_cells
            || graph[load].op != (Op::Load { column, rows })
            || graph.level_of(load) != graph.level_of(store)
        {
            continue;
        }
        let is_update =
            |id: NodeId| updates.iter().any(|update| update.load == id || update.store == id);
        // Storing in every lane would meet other accesses more often, unless it is to one cell.
        if let Some(extreme) = update.extreme(graph, probe)
            && (kinds[rows] == Kind::Uniform
                || graph.ids().all(|id| graph[id].op.column() != Some(column) || is_update(id)))
            && probe.takes(
                Path::ExtremeInCell,
                [(Guard::CellIsAsLoaded, !update.has_write_between(graph))],
            )
        {
            let wider = graph[graph[store].mask].parent;
            let value = graph.add_before(store, extreme, wider);
            graph.replace(store, Op::Store { column, rows, value });
            graph[store].mask = wider;
            graph.credit(Path::ExtremeInCell, store);
        } else if moves_accesses
            && kinds[rows] == Kind::Lanes
            && offer(graph, update, probe).is_some()
        {
            continue;
        }
        fold(graph, update, moves_accesses, probe);
    }
    merge_folds(graph, probe);
}

fn fold(
    graph: &mut Graph,
    update @ Update { store, load, column, rows }: Update,
    moves_accesses: bool,
    probe: &mut impl Probe,
) -> Option<()> {
    let mask = graph[store].mask;
    let steps = Steps::between(graph, load, update.value(graph), mask)?;
    let is_inside = |step: &steps::Step| {
        graph.is_within(step.mask, mask) && graph[step.mask].level == graph[mask].level
    };
    (!steps.list.is_empty()
        && steps.list.iter().all(is_inside)
        && !steps.family.contains(&graph[mask].node))
    .then_some(())?;
    let fold = |gives_old| Op::Fold {
        steps: steps::of_fold(graph, &steps.list, Some(rows)),
        into: Target::Cells { column, gives_old },
    };
    let (scatter, exchange) = (fold(false), fold(true));
    let is_plain_store = steps.list.iter().any(|step| step.combine.op == Arith::Take);
    if !is_plain_store
        && steps.are_private(graph, &graph.live(scatter.operands()), |user| user == store)
        && probe.takes(Path::PlanTally, [])
    {
        graph.replace(store, scatter);
        graph[store].mask = steps::common_mask(graph, &steps.list);
        steps.cover(graph);
        graph.credit(Path::PlanTally, store);
        return Some(());
    }
    (moves_accesses && steps.list.len() == 1 && !graph.needed_by(exchange.operands())[load])
        .then_some(())?;
    let others: Vec<_> = graph
        .ids()
        .filter(|&id| id != load && id != store && graph[id].op.column() == Some(column))
        .collect();
    // A plain store gains from this only where nothing else could meet it.
    let is_needless = is_plain_store && (!graph.live([])[load] || !others.is_empty());
    (!others.iter().any(|&id| graph.is_between(id, load, store))
        && !is_needless
        && probe.takes(Path::Exchange, []))
    .then_some(())?;
    graph.replace(load, exchange);
    graph[store].is_covered = true;
    graph.credit(Path::Exchange, load);
    Some(())
}

/// Makes one fold of several that are all that touches a column, so that they go round by round.
fn merge_folds(graph: &mut Graph, probe: &mut impl Probe) {
    let folds: Vec<_> = graph
        .essential()
        .filter(|&id| graph[id].op.is_update())
        .filter_map(|id| graph[id].op.column())
        .collect();
    let live: PerNode<bool> = if folds.len() > 1 { graph.live([]) } else { return };
    for column in crate::sets::sorted_set(folds) {
        let mut accesses = graph.in_order(&live);
        accesses.retain(|&id| graph[id].op.column() == Some(column));
        let (last, level, into) = (
            accesses[accesses.len() - 1],
            graph.level_of(accesses[0]),
            Target::Cells { column, gives_old: false },
        );
        let steps_of = |&id: &NodeId| match &graph[id].op {
            Op::Fold { steps, into: own } if *own == into && graph.level_of(id) == level => {
                Some(steps.clone())
            }
            _ => None,
        };
        if let Some(steps) =
            accesses.iter().map(steps_of).collect::<Option<Vec<_>>>().filter(|all| all.len() > 1)
            && probe.takes(Path::MergeTallies, [])
        {
            accesses.iter().for_each(|&id| graph[id].is_covered = true);
            graph.replace(last, Op::Fold { steps: steps.concat(), into });
            graph[last].mask = graph[level].mask;
            graph.credit(Path::MergeTallies, last);
        }
    }
}

/// Makes an update an offer, if a test of its own cell decides it.
fn offer(
    graph: &mut Graph,
    update @ Update { store, load, column, rows }: Update,
    probe: &mut impl Probe,
) -> Option<()> {
    let narrow = graph[store].mask;
    let ((tested, stores_if), wide) = (graph[narrow].test?, graph[narrow].parent);
    let (compare, flipped, bound) = match graph[tested].op {
        _ if tested == load => (Compare::NotEqual, false, ZERO),
        Op::Compare { op, a, b } if a == load => (op, false, b),
        Op::Compare { op, a, b } if b == load => (op, true, a),
        _ => return None,
    };
    let (value, live) = (update.value(graph), graph.live([]));
    let behind = graph.reach([value, bound], |node, found| found.extend(graph[node].op.operands()));
    // The value is wanted before the test, and so in more lanes. At worst that ends a batch early.
    let early: Vec<_> =
        graph.ids().filter(|&id| behind[id] && graph.is_within(graph[id].mask, narrow)).collect();
    let can_move = |&id: &NodeId| graph.can_speculate(id) && graph[id].mask == narrow;
    let is_between = |id: NodeId| {
        let op = &graph[id].op;
        let meets = op.column() == Some(column)
            || matches!(op, Op::Insert { list, .. } if *list == column.list());
        graph.is_between(id, load, store) && !early.contains(&id) && meets
    };
    let sees_cell = |id: NodeId| {
        live[id] && id != tested && tested != load && graph[id].op.operands().contains(&load)
    };
    (graph[tested].mask == wide
        && !behind[load]
        && early.iter().all(can_move)
        && !graph.ids().any(sees_cell))
    .then_some(())?;
    probe
        .takes(Path::PlanOffer, [(Guard::NoAccessBetween, !graph.ids().any(is_between))])
        .then_some(())?;
    for id in early {
        graph[id].mask = wide;
        if graph[id].op.column() == Some(column) {
            graph[id].order = graph[id].order.min(graph[load].order - 1);
        }
    }
    graph.replace(
        tested,
        Op::Offer { column, test: Test { compare, flipped, stores_if }, rows, value, bound },
    );
    graph[store].is_covered = true;
    graph.credit(Path::PlanOffer, tested);
    Some(())
}
