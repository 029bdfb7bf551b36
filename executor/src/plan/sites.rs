//! Finds the accesses to lists that a running batch must check against each other.
//!
//! A batch runs each access for all its lanes before the next access. That is right unless a later
//! round's access to a cell comes before an earlier round's, and one of them writes. Where accesses
//! could meet so, each is a *site*, in a group with those that it may alias.

use super::{Draft, Options, Refusal, Second, Site, Watch};
use crate::graph::{Graph, Input, LevelId, NodeId, Op, PerNode, Sees, TOP, Target};
use crate::names::{ColumnId, Layout, ListId};
use crate::probe::{Decide, Guard, Kind, Path, Probe};
use crate::sets::sorted_set;

/// The most sites in one plan.
pub(crate) const MAX_SITES: usize = 64;

/// The live nodes of a graph, in program order.
pub(super) struct Accesses<'a> {
    pub nodes: Vec<NodeId>,
    pub live: PerNode<bool>,
    pub layout: &'a Layout,
}

impl<'a> Accesses<'a> {
    pub fn of(graph: &Graph, layout: &'a Layout) -> Self {
        let live = graph.live([]);
        Self { nodes: graph.in_order(&live), live, layout }
    }

    fn matching(&self, graph: &Graph, wanted: impl Fn(&Op<NodeId>) -> bool) -> Vec<NodeId> {
        self.nodes.iter().copied().filter(|&id| wanted(&graph[id].op)).collect()
    }

    /// A column's accesses, but for the reads of cells as the batch finds them.
    pub fn of_column(&self, graph: &Graph, column: ColumnId) -> Vec<NodeId> {
        self.matching(graph, |op| op.column() == Some(column) && !matches!(op, Op::Initial { .. }))
    }

    fn of_list(&self, graph: &Graph, list: ListId, wanted: fn(&Op<NodeId>) -> bool) -> Vec<NodeId> {
        self.matching(graph, |op| op.list() == Some(list) && wanted(op))
    }

    pub fn inserts(&self, graph: &Graph, list: ListId) -> Vec<NodeId> {
        self.of_list(graph, list, |op| matches!(op, Op::Insert { .. }))
    }

    fn finds(&self, graph: &Graph, list: ListId) -> Vec<NodeId> {
        self.of_list(graph, list, |op| matches!(op, Op::Find { .. }))
    }

    fn claims(&self, graph: &Graph, list: ListId) -> Vec<NodeId> {
        self.of_list(graph, list, |op| matches!(op, Op::Claim { .. }))
    }

    pub fn written_columns(&self, graph: &Graph) -> Vec<ColumnId> {
        let writes = self.matching(graph, |op| op.changed_list().is_some());
        sorted_set(writes.into_iter().filter_map(|id| graph[id].op.column()).collect())
    }

    /// Whether a lane's look-ups in a keyed list could depend on what other lanes add to it.
    pub fn keys_need_watching(
        &self,
        graph: &Graph,
        list: ListId,
        is_in_order: impl Fn(LevelId) -> bool,
    ) -> bool {
        let adds = self.inserts(graph, list);
        let Some(&first) = adds.first().filter(|_| self.layout.is_keyed(list)) else {
            return false;
        };
        if !self.of_list(graph, list, |op| matches!(op, Op::Present { .. })).is_empty() {
            true
        } else if !self.claims(graph, list).is_empty() {
            adds.len() > 1 || !is_in_order(graph.level_of(first))
        } else {
            self.finds(graph, list).iter().any(|&find| graph[find].order > graph[first].order)
        }
    }

    /// Has the look-ups of a keyed list that needs no watching see only its old keys, unless they are
    /// of the very keys that their own lanes claim.
    fn hide_new_keys(&self, graph: &mut Graph, list: ListId) {
        let (adds, claims) = (self.inserts(graph, list), self.claims(graph, list));
        for find in self.finds(graph, list) {
            let is_own = |&claim: &NodeId| {
                let Op::Claim { rows, keys, .. } = graph[claim].op else { return false };
                let is_again = adds.len() == 1
                    && claims.len() == 1
                    && graph[find].order > graph[adds[0]].order;
                rows == find
                    || is_again
                        && graph[find].op.operands()[0] == keys
                        && graph.is_within(graph[find].mask, graph[claim].mask)
            };
            if let (false, Op::Find { sees, .. }) = (claims.iter().any(is_own), &mut graph[find].op)
            {
                *sees = Sees::Old;
            }
        }
    }
}

/// Whether an access has one row for each lane, where a fold may have several.
fn has_one_step(op: &Op<NodeId>) -> bool {
    !matches!(op, Op::Fold { steps, .. } if steps.len() > 1)
}

/// How a column's accesses are to be compared, if they must be.
fn watch(
    graph: &mut Graph,
    nodes: &[NodeId],
    kinds: &PerNode<Kind>,
    probe: &mut impl Probe,
) -> Result<Option<Watch>, Refusal> {
    let rows = graph.rows(nodes[0]);
    if nodes.len() == 1 && graph.is_in_order(graph.level_of(nodes[0])) {
        return Ok(None);
    }
    if let Op::Find { keys, .. } | Op::RowAt { positions: keys, .. } = graph[rows].op
        && nodes.iter().all(|&id| graph.rows(id) == rows && has_one_step(&graph[id].op))
        && probe.takes(
            Path::OwnRows,
            [(Guard::KeyIsCounter, graph[keys].op == Op::Input { input: Input::Counter })],
        )
    {
        graph.credit(Path::OwnRows, rows);
        return Ok(None);
    }
    let rewrites = |&&id: &&NodeId| {
        let (op, is_uniform) = (&graph[id].op, |node| kinds[node] == Kind::Uniform);
        // A fold's lanes go in order, so it may have a cell for each inner round.
        let is_lone_fold = nodes.len() == 1
            && has_one_step(op)
            && matches!(op, Op::Fold { into: Target::Cells { gives_old: false, .. }, .. });
        let is_fixed = is_uniform(graph.rows(id))
            && graph.tests(graph[id].mask).all(|(test, _)| is_uniform(test));
        op.changed_list().is_some() && graph.level_of(id) != TOP && is_fixed && !is_lone_fold
    };
    if let Some(&write) = nodes.iter().find(rewrites) {
        return Err(Refusal::cycle(
            graph,
            write,
            "the inner loop writes the same cells in every round",
        ));
    }
    let are_on_lines =
        nodes.iter().all(|&id| kinds[graph.rows(id)] != Kind::Lanes && has_one_step(&graph[id].op));
    Ok(Some(if are_on_lines { Watch::Lines } else { Watch::Rows }))
}

pub(super) fn sites(
    draft: &mut Draft,
    layout: &Layout,
    kinds: &PerNode<Kind>,
    options: Options,
    probe: &mut impl Probe,
) -> Result<Vec<(NodeId, Site)>, Refusal> {
    let graph = &mut draft.graph;
    let (accesses, mut groups) = (Accesses::of(graph, layout), Vec::new());
    for column in accesses.written_columns(graph) {
        let nodes = accesses.of_column(graph, column);
        groups.extend(watch(graph, &nodes, kinds, probe)?.map(|watch| (nodes, watch)));
    }
    let inserts = accesses
        .matching(graph, |op| matches!(op, Op::Insert { list, .. } if layout.is_keyed(*list)));
    for list in sorted_set(inserts.into_iter().filter_map(|id| graph[id].op.list()).collect()) {
        if accesses.keys_need_watching(graph, list, |level| graph.is_in_order(level)) {
            for claim in accesses.claims(graph, list) {
                graph.replace(claim, Op::Present { list, rows: graph[claim].op.operands()[0] });
            }
            groups.push((
                [accesses.finds(graph, list), accesses.inserts(graph, list)].concat(),
                Watch::Keys,
            ));
        } else {
            accesses.hide_new_keys(graph, list);
        }
    }
    let is_write = |node: NodeId| graph[node].op.changed_list().is_some();
    let scattered =
        groups.iter().filter(|(_, watch)| *watch != Watch::Lines).flat_map(|(nodes, _)| nodes);
    match scattered.copied().find(|&node| is_write(node)) {
        Some(write) if options.second == Some(Second::Serial) => {
            return Err(Refusal::cycle(graph, write, "its rows keep meeting"));
        }
        Some(_) => draft.doubt = draft.doubt.or(Some(Second::Serial)),
        None => {}
    }
    let unit = |node: NodeId| graph.unit_in(TOP, node).expect("every node is within the top");
    let all: Vec<_> = groups
        .iter()
        .enumerate()
        .flat_map(|(group, (nodes, watch))| {
            nodes.iter().map(move |&node| (node, group as u8, *watch))
        })
        .collect();
    if let Some(&(node, ..)) = all.get(MAX_SITES) {
        return Err(Refusal::too_large(graph[node].at));
    }
    let site = |&(node, group, watch): &(NodeId, u8, Watch)| {
        let set = |is_in: &dyn Fn(NodeId, u8) -> bool| -> u64 {
            all.iter()
                .zip(0..)
                .map(|(&(other, group, _), bit)| u64::from(is_in(other, group)) << bit)
                .sum()
        };
        let (is_looped, is_before) =
            (unit(node) != node, |other| graph[unit(other)].order < graph[unit(node)].order);
        let site = Site {
            group,
            watch,
            is_write: is_write(node),
            is_looped,
            rank: set(&|other, _| is_before(other)).count_ones() as u8,
            rivals: set(&|other, own| {
                own == group && (is_write(node) || is_write(other)) && (other != node || is_looped)
            }),
            once_before: set(&|other, _| unit(other) == other && is_before(other)),
            is_one_line: watch != Watch::Keys && !is_looped && has_one_step(&graph[node].op),
            is_only_writer: set(&|other, own| own == group && is_write(other)).count_ones() == 1
                && graph.is_in_order(graph.level_of(node)),
        };
        (node, site)
    };
    Ok(all.iter().map(site).collect())
}
