//! Puts each level's nodes in the order in which they run.
//!
//! That is program order, except that a node follows what it needs, and that of two accesses a
//! known number of rounds apart, the one that comes to a cell first runs first.

use lockstep_syntax::deep;
use smallvec::SmallVec;

use super::Refusal;
use super::forward::FARTHEST;
use super::graph::{ALL, Graph, NodeId, PerNode, TOP};
use super::kinds::Linear;
use super::memory::{Accesses, Ambition};
use super::op::{Kind, Op};
use crate::probe::{Decide, Path, Probe};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Waiting,
    Begun,
    Placed,
}

struct Scheduler<'a> {
    graph: &'a Graph,
    live: &'a PerNode<bool>,
    /// For each node, the nodes of its level that must run before it.
    after: PerNode<SmallVec<[NodeId; 4]>>,
    progress: PerNode<Progress>,
    levels: Vec<Vec<NodeId>>,
}

/// Whether a node gets its value from the batch, a loop or a chain, and not from an instruction.
pub(super) fn is_given(op: Op) -> bool {
    matches!(op, Op::Input(_) | Op::Alive | Op::Round | Op::Parent | Op::Carried | Op::Output)
}

/// The instructions of each level, in order, and whether `Ambition::OtherOrder` would differ.
pub(super) fn schedule(
    graph: &Graph,
    live: &PerNode<bool>,
    accesses: &Accesses,
    kinds: &PerNode<Kind>,
    ambition: Ambition,
    probe: &mut impl Probe,
) -> Result<(Vec<Vec<NodeId>>, bool), Refusal> {
    let mut scheduler = Scheduler {
        graph,
        live,
        after: graph.per_node(SmallVec::new()),
        progress: graph.per_node(Progress::Waiting),
        levels: vec![Vec::new(); graph.levels.len()],
    };
    let mut nodes = accesses.matching(graph, |_| true);
    for &id in &nodes {
        let mask = Some(graph[graph[id].mask].node).filter(|&mask| live[mask]);
        for need in graph[id].args.iter().copied().chain(mask) {
            if graph[id].op != Op::Carried || graph.level_of(need) != graph.level_of(id) {
                scheduler.require(need, id);
            }
        }
    }
    for level in graph.inner_levels().map(|level| &graph[level]).filter(|level| !level.is_spread())
    {
        for &(_, output) in level.carried.iter().filter(|&&(_, output)| live[output]) {
            level
                .exits
                .iter()
                .zip(&graph[output].args[2..])
                .for_each(|(&(exit, _), &value)| scheduler.require(value, exit));
        }
    }
    // The parts of one reduction keep their order, which staging relies on.
    let var = |id: NodeId| if let Op::Reduce { var, .. } = graph[id].op { Some(var) } else { None };
    let mut parts: Vec<_> = nodes.iter().copied().filter(|&id| var(id).is_some()).collect();
    parts.sort_by_key(|&id| var(id));
    parts
        .windows(2)
        .filter(|pair| var(pair[0]) == var(pair[1]))
        .for_each(|pair| scheduler.require(pair[0], pair[1]));
    let could_swap = scheduler.order_accesses(accesses, kinds, ambition, probe)?;
    // These wait for their first user, so as not to split a region or to run before a guard.
    nodes.sort_by_key(|&id| {
        matches!(graph[id].op, Op::Logic(_) | Op::Scan(_) | Op::Chain(_) | Op::After | Op::Output)
    });
    nodes.sort_by_key(|&id| graph[id].order == u32::MAX);
    nodes.into_iter().try_for_each(|id| scheduler.place(id))?;
    Ok((scheduler.levels, could_swap))
}

/// Which of two accesses to one column had better run first.
enum Meeting {
    AsWritten,
    Reversed,
    /// Either could, and it depends on values.
    Unknown,
}

fn meeting(
    graph: &Graph,
    kinds: &PerNode<Kind>,
    first: NodeId,
    then: NodeId,
) -> Result<Meeting, Refusal> {
    let rows = [first, then].map(|access| graph[access].args[0]);
    let behind =
        Linear::of(graph, rows[0]).rounds_behind(&Linear::of(graph, rows[1]), graph, kinds);
    let needs_first = || graph.reach([then], |node, found| found.extend(graph.needs(node)))[first];
    Ok(match behind {
        Some(rounds) if rounds <= 0.0 || rounds.fract() != 0.0 => Meeting::AsWritten,
        Some(_) if !needs_first() => Meeting::Reversed,
        Some(rounds)
            if rounds <= FARTHEST.into() && graph[then].mask == ALL && graph[first].mask == ALL =>
        {
            let why = "this stores what the next rounds read, and is computed from that read";
            return Err(Refusal { at: graph[then].at, why });
        }
        None if rows[0] != rows[1]
            && rows.iter().all(|&rows| kinds[rows] == Kind::Affine)
            && !needs_first() =>
        {
            Meeting::Unknown
        }
        _ => Meeting::AsWritten,
    })
}

impl Scheduler<'_> {
    /// Makes `first` run before `then`, or the loop around the one before that around the other.
    fn require(&mut self, first: NodeId, mut then: NodeId) {
        let graph = self.graph;
        loop {
            let level = graph.level_of(then);
            if let Some(first) = graph.unit_in(level, first) {
                if first != then {
                    self.after[then].push(first);
                }
                return;
            }
            then = graph[level].node;
        }
    }

    fn order_accesses(
        &mut self,
        accesses: &Accesses,
        kinds: &PerNode<Kind>,
        ambition: Ambition,
        probe: &mut impl Probe,
    ) -> Result<bool, Refusal> {
        let (graph, mut could_swap) = (self.graph, false);
        let nodes = accesses.matching(graph, |op| op.list().is_some());
        for (index, &write) in
            nodes.iter().enumerate().filter(|&(_, &id)| graph[id].op.changed_list().is_some())
        {
            for (other_index, &other) in nodes.iter().enumerate() {
                let (op, other_op) = (graph[write].op, graph[other].op);
                let meets = op.list() == other_op.list()
                    && (op.column().is_none() || op.column() == other_op.column());
                if other == write || !meets {
                    continue;
                }
                let (mut first, mut then) =
                    if index < other_index { (write, other) } else { (other, write) };
                if op.column().is_some()
                    && graph.level_of(first) == TOP
                    && graph.level_of(then) == TOP
                {
                    // No round makes both, so the one may wait for what needs the other.
                    let are_apart = graph.are_disjoint(graph[first].mask, graph[then].mask);
                    match meeting(graph, kinds, first, then)? {
                        Meeting::AsWritten if are_apart => continue,
                        Meeting::AsWritten => {}
                        Meeting::Reversed => {
                            if ambition != Ambition::ProgramOrder && probe.takes(Path::Reorder, [])
                            {
                                (first, then) = (then, first);
                            }
                        }
                        Meeting::Unknown if ambition == Ambition::OtherOrder => {
                            (first, then) = (then, first)
                        }
                        Meeting::Unknown => {
                            could_swap |= ambition == Ambition::Reorder;
                            if are_apart {
                                continue;
                            }
                        }
                    }
                }
                self.require(first, then);
            }
        }
        Ok(could_swap)
    }

    fn place(&mut self, id: NodeId) -> Result<(), Refusal> {
        match self.progress[id] {
            Progress::Placed => return Ok(()),
            Progress::Begun => {
                return Err(Refusal {
                    at: self.graph[id].at,
                    why: "this needs what the round before does after it",
                });
            }
            Progress::Waiting => self.progress[id] = Progress::Begun,
        }
        let after = std::mem::take(&mut self.after[id]);
        for first in after {
            if self.progress[first] != Progress::Placed {
                deep(|| self.place(first))?;
            }
        }
        self.progress[id] = Progress::Placed;
        if !is_given(self.graph[id].op) {
            self.levels[self.graph.level_of(id).0 as usize].push(id);
        }
        // The value past a scan's lanes is lost as soon as anything else handles the scan.
        if matches!(self.graph[id].op, Op::Scan(_) | Op::Output) {
            let graph = self.graph;
            for after in graph
                .ids()
                .filter(|&after| graph[after].op == Op::After && graph[after].args[0] == id)
            {
                if self.live[after] && self.progress[after] == Progress::Waiting {
                    self.place(after)?;
                }
            }
        }
        Ok(())
    }
}
