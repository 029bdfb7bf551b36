//! Flattens the inner loops that gain from it: each inner round gets a lane of its own, in round order.
//!
//! Other inner loops run *in step*, all lanes taking their first inner round, then their second. That
//! wastes lanes where trip counts differ, and puts effects out of round order. A flattened loop's
//! variables must be reductions, which fold into their outer lanes.

use super::kinds::{Linear, kinds};
use super::sites::Accesses;
use super::steps::{self, Steps};
use crate::graph::{Bounds, Graph, LevelId, NodeId, Op, PerNode, Sequence, TOP, Target};
use crate::names::Layout;
use crate::operator::{Combine, Family};
use crate::probe::{Bug, Decide, Guard, Kind, Mark, Path, Probe};

pub(super) fn flatten(graph: &mut Graph, layout: &Layout, probe: &mut impl Probe) {
    if graph.levels.len() == 1
        && !graph.nodes.iter().any(|node| matches!(node.op, Op::Insert { .. }))
    {
        return;
    }
    let kinds = (graph.levels.len() > 1).then(|| kinds(graph, probe));
    for (level, kinds) in graph.inner_levels().zip(kinds.iter().cycle()) {
        let accesses = Accesses::of(graph, layout);
        let is_innermost = graph.inner_levels().all(|other| graph[other].parent != level);
        let is_plain =
            is_innermost && accesses.live[graph[level].node] && graph[level].exits.is_empty();
        let Some(bounds) = graph.bounds(level).filter(|_| is_plain) else { continue };
        let inside: Vec<_> =
            accesses.nodes.iter().copied().filter(|&id| graph.level_of(id) == level).collect();
        // Arithmetic alone runs faster in step, where it folds in lanes and gathers nothing.
        let reads_lists = inside.iter().any(|&id| graph[id].op.list().is_some());
        let gains = reads_lists && is_ragged(graph, kinds, bounds)
            || inside.iter().any(|&id| wants_order(graph, &accesses, kinds, id));
        if inside.iter().all(|&id| allows(graph, &accesses, kinds, id))
            && probe.passes(Guard::SpreadPays, gains)
            && fold_variables(graph, level).is_some()
        {
            probe.mark(Mark::PlanSpread);
            inside.iter().for_each(|&node| _ = graph.credit(Path::PlanSpread, node));
        }
    }
    // Now it is known which reductions and appends meet their lanes in round order.
    let accesses = Accesses::of(graph, layout);
    for &id in &accesses.nodes {
        let is_alone = |list| {
            accesses.inserts(graph, list).len() == 1 || probe.planted(Bug::TwoAppendsAreInOrder)
        };
        let is_in_order = match graph[id].op {
            Op::Insert { list, .. } => {
                layout.is_keyed(list) || is_alone(list) && graph.is_in_order(graph.level_of(id))
            }
            _ => graph.is_in_order(graph.level_of(id)) || probe.planted(Bug::InnerSumIsInOrder),
        };
        if let (
            false,
            Op::Insert { sequence, .. } | Op::Fold { into: Target::Variable { sequence, .. }, .. },
        ) = (is_in_order, &mut graph[id].op)
        {
            *sequence = Sequence::Shuffled;
        }
    }
}

/// Whether a node would still be checked cheaply, or need no check, if its loop were flattened.
fn allows(graph: &Graph, accesses: &Accesses, kinds: &PerNode<Kind>, id: NodeId) -> bool {
    let (op, level) = (&graph[id].op, graph.level_of(id));
    let is_outermost = graph[level].parent == TOP;
    let beside = |nodes: Vec<NodeId>| {
        nodes.into_iter().filter(|&other| graph.level_of(other) == level).collect::<Vec<_>>()
    };
    match (op.column(), op.list()) {
        (Some(column), _) if accesses.written_columns(graph).contains(&column) => {
            // Rows on lines are checked more cheaply in step, where inner rounds may also need each other.
            let beside = beside(accesses.of_column(graph, column));
            is_outermost
                && (beside.len() == 1
                    || beside.iter().all(|&other| kinds[graph.rows(other)] == Kind::Lanes))
        }
        (_, Some(list)) if matches!(op, Op::Insert { .. }) && !accesses.layout.is_keyed(list) => {
            beside(accesses.inserts(graph, list)).len() == 1
        }
        (_, Some(list)) => !accesses.keys_need_watching(graph, list, |other| {
            other == TOP || other == level && is_outermost
        }),
        _ => true,
    }
}

/// Whether a node has an effect that costs less in round order.
fn wants_order(graph: &Graph, accesses: &Accesses, kinds: &PerNode<Kind>, id: NodeId) -> bool {
    match &graph[id].op {
        Op::Store { rows, .. } => kinds[*rows] != Kind::Affine,
        // With a cell for each inner round, the lanes fold into one at a time.
        Op::Fold { steps, into: Target::Cells { column, gives_old: false } }
            if steps.len() == 1 && accesses.of_column(graph, *column).len() == 1 =>
        {
            let (rows, round) = (graph.rows(id), graph[graph.level_of(id)].round);
            !(kinds[rows] == Kind::Uniform
                && round.is_some_and(|round| Linear::of(graph, rows).has(round)))
        }
        Op::Fold { steps, into: Target::Variable { .. } } => {
            match Combine::family_of(steps.iter().map(|step| step.combine)) {
                Some(Family::Sum) => !steps
                    .iter()
                    .all(|step| graph.constant(step.operand).is_some_and(crate::number::is_whole)),
                family => family.is_none(),
            }
        }
        op => op.changed_list().is_some(),
    }
}

/// Whether an inner loop's trip count is likely to differ from lane to lane. That of a window which
/// slides along with the outer loop is not, be it over numbers or over a list's keys.
fn is_ragged(
    graph: &Graph,
    kinds: &PerNode<Kind>,
    Bounds { from, to, .. }: Bounds<NodeId>,
) -> bool {
    let is_uniform = kinds[from] == Kind::Uniform && kinds[to] == Kind::Uniform;
    let (list, from, to) = match (&graph[from].op, &graph[to].op) {
        (&Op::KeysBelow { list, keys: from }, &Op::KeysBelow { keys: to, .. }) => {
            (Some(list), from, to)
        }
        _ => (None, from, to),
    };
    let is_own_key = |node: NodeId| matches!(graph[node].op, Op::Load { rows, .. } if matches!(graph[rows].op, Op::RowAt { list: own, .. } if Some(own) == list));
    let slides = Linear::of(graph, from)
        .varying_term(kinds)
        .is_some_and(|node| kinds[node] == Kind::Affine || is_own_key(node));
    !(is_uniform || slides && Linear::difference(graph, to, from).stride(graph, kinds) == Some(0.0))
}

/// Flattens a level, if all its variables are reductions.
fn fold_variables(graph: &mut Graph, level: LevelId) -> Option<()> {
    let live = graph.live([]);
    let variables: Vec<_> =
        graph[level].variables.iter().copied().filter(|variable| live[variable.start]).collect();
    let folds: Vec<_> = variables
        .iter()
        .map(|variable| Steps::of_round(graph, variable.result))
        .collect::<Option<_>>()?;
    let live =
        graph.live(folds.iter().flat_map(|fold| &fold.list).map(|step| graph[step.mask].node));
    let is_private = |fold: &Steps| {
        fold.are_private(graph, &live, |user| match graph[user].op {
            Op::Carried { next, .. } => {
                !fold.family.contains(&next) || graph.level_of(user) != level
            }
            Op::Result { the_loop, .. } => the_loop != graph[level].node,
            _ => graph.level_of(user) != level,
        })
    };
    folds.iter().all(is_private).then_some(())?;
    let own = graph[level].mask;
    let parents = graph.add_after(graph[own].node, Op::Parent {}, own);
    for (index, (fold, variable)) in folds.iter().zip(&variables).enumerate() {
        if let Some(last) = fold.list.last() {
            let steps = steps::of_fold(graph, &fold.list, Some(parents));
            graph.add_after(
                last.node,
                Op::Fold { steps, into: Target::OuterLanes { variable: index } },
                steps::common_mask(graph, &fold.list),
            );
        }
        fold.cover(graph);
        graph.replace(
            variable.start,
            Op::Carried { first: graph.ends(variable.start).0, next: variable.start },
        );
    }
    (graph[level].variables, graph[level].parents) = (variables, Some(parents));
    Some(())
}
