//! Puts each level's nodes in the order in which they run.
//!
//! That is program order, except that a node follows what it needs, and that of two accesses a
//! known number of rounds apart, the one that comes to a cell first runs first.

use lockstep_syntax::deep;
use smallvec::SmallVec;

use super::cells::FARTHEST;
use super::kinds::rounds_behind;
use super::{Draft, Options, Refusal, Second};
use crate::graph::{ALL, Graph, NodeId, Op, PerNode, TOP, Target};
use crate::probe::{Decide, Kind, Path, Probe};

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

/// The instructions of each level of a plan, in order.
pub(super) fn schedule(
    draft: &mut Draft,
    live: &PerNode<bool>,
    kinds: &PerNode<Kind>,
    options: Options,
    probe: &mut impl Probe,
) -> Result<Vec<Vec<NodeId>>, Refusal> {
    let graph = &draft.graph;
    let (mut scheduler, nodes) = (Scheduler::new(graph, live), graph.in_order(live));
    // The parts of one reduction keep their order, which staging relies on.
    let var = |id: NodeId| {
        if let Op::Fold { into: Target::Variable { var, .. }, .. } = graph[id].op {
            Some(var)
        } else {
            None
        }
    };
    let mut parts: Vec<_> = nodes.iter().copied().filter(|&id| var(id).is_some()).collect();
    parts.sort_by_key(|&id| var(id));
    parts
        .windows(2)
        .filter(|pair| var(pair[0]) == var(pair[1]))
        .for_each(|pair| scheduler.require(pair[0], pair[1]));
    for (first, then) in conflicts(graph, &nodes) {
        let (first, then) = match meeting(graph, kinds, first, then)? {
            Meeting::Reversed if options.moves_accesses && probe.takes(Path::Reorder, []) => {
                (then, first)
            }
            Meeting::Unknown if options.second == Some(Second::OtherOrder) => (then, first),
            meeting => {
                if meeting == Meeting::Unknown && options.moves_accesses {
                    draft.doubt = Some(Second::OtherOrder);
                }
                // No round makes both, so the one may wait for what needs the other.
                let are_at_top = [first, then]
                    .iter()
                    .all(|&id| graph[id].op.column().is_some() && graph.level_of(id) == TOP);
                if meeting != Meeting::Reversed
                    && are_at_top
                    && graph.are_disjoint(graph[first].mask, graph[then].mask)
                {
                    continue;
                }
                (first, then)
            }
        };
        scheduler.require(first, then);
    }
    scheduler.place_all(nodes)
}

/// The instructions of each level of a serial stage: in program order, as far as their needs allow.
pub(super) fn schedule_stage(
    graph: &Graph,
    live: &PerNode<bool>,
) -> Result<Vec<Vec<NodeId>>, Refusal> {
    let (mut scheduler, nodes) = (Scheduler::new(graph, live), graph.in_order(live));
    for &id in &nodes {
        graph.tests(graph[id].mask).for_each(|(test, _)| scheduler.require(test, id));
    }
    conflicts(graph, &nodes).for_each(|(first, then)| scheduler.require(first, then));
    scheduler.place_all(nodes)
}

/// The pairs of nodes, in program order, of which one changes what the other uses.
fn conflicts<'a>(
    graph: &'a Graph,
    nodes: &[NodeId],
) -> impl Iterator<Item = (NodeId, NodeId)> + use<'a> {
    let nodes: Vec<_> = nodes.iter().copied().filter(|&id| graph[id].op.list().is_some()).collect();
    let writes = (0..nodes.len()).filter(|&at| graph[nodes[at]].op.changed_list().is_some());
    let pairs = writes
        .flat_map(|write| (0..nodes.len()).map(move |other| (write.min(other), write.max(other))));
    let pairs = pairs.filter(|&(first, then)| {
        first != then && graph[nodes[first]].op.conflicts_with(&graph[nodes[then]].op)
    });
    pairs.map(|(first, then)| (nodes[first], nodes[then])).collect::<Vec<_>>().into_iter()
}

/// Which of two accesses had better run first.
#[derive(PartialEq, Eq)]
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
    let rows = |access: NodeId| graph[access].op.rows().filter(|_| graph.level_of(access) == TOP);
    let (Some(behind), Some(ahead)) = (rows(first), rows(then)) else {
        return Ok(Meeting::AsWritten);
    };
    let needs_first = || graph.needed_by([then])[first];
    Ok(match rounds_behind(graph, kinds, behind, ahead) {
        Some(rounds) if rounds <= 0.0 || rounds.fract() != 0.0 => Meeting::AsWritten,
        Some(_) if !needs_first() => Meeting::Reversed,
        Some(rounds)
            if rounds <= FARTHEST.into() && graph[then].mask == ALL && graph[first].mask == ALL =>
        {
            let why = "this stores what the next rounds read, and is computed from that read";
            return Err(Refusal::cycle(graph, then, why));
        }
        None if behind != ahead
            && [behind, ahead].iter().all(|&rows| kinds[rows] == Kind::Affine)
            && !needs_first() =>
        {
            Meeting::Unknown
        }
        _ => Meeting::AsWritten,
    })
}

impl<'a> Scheduler<'a> {
    fn new(graph: &'a Graph, live: &'a PerNode<bool>) -> Self {
        let (after, progress) =
            (graph.per_node(SmallVec::new()), graph.per_node(Progress::Waiting));
        let mut this =
            Self { graph, live, after, progress, levels: vec![Vec::new(); graph.levels.len()] };
        for id in graph.ids().filter(|&id| live[id]) {
            match graph[id].op {
                Op::Carried { first, next } | Op::Start { first, next } => {
                    let outer = [first, next]
                        .into_iter()
                        .filter(|&value| graph.level_of(value) != graph.level_of(id));
                    outer.for_each(|value| this.require(value, id));
                }
                ref op => {
                    graph.each_need(id, |need| this.require(need, id));
                    this.require(graph[graph[id].mask].node, id);
                    if let Op::Result { carried, at_exits, .. } = op {
                        let exits = graph[graph.level_of(*carried)].exits.iter();
                        exits.zip(at_exits).for_each(|(&exit, &value)| this.require(value, exit));
                    }
                }
            }
        }
        this
    }

    /// Makes `first` run before `then`, or the loop around the one before that around the other.
    fn require(&mut self, first: NodeId, mut then: NodeId) {
        let graph = self.graph;
        while self.live[first] {
            let level = graph.level_of(then);
            if let Some(first) = graph.unit_in(level, first) {
                return self.after[then].extend((first != then).then_some(first));
            }
            then = graph[level].node;
        }
    }

    fn place_all(mut self, mut nodes: Vec<NodeId>) -> Result<Vec<Vec<NodeId>>, Refusal> {
        // Some wait for their first user, so as not to split a region or to run before a guard. What
        // only takes a last value comes once the batch's size is settled.
        nodes.sort_by_key(|&id| match &self.graph[id].op {
            Op::Logic { .. }
            | Op::Serial { .. }
            | Op::After { .. }
            | Op::Fold { into: Target::Running { .. }, .. } => 1,
            op if op.is_given() => 1,
            op => 2 * u8::from(op.takes_last_value() && self.graph[id].mask == ALL),
        });
        nodes.into_iter().try_for_each(|id| self.place(id))?;
        Ok(self.levels)
    }

    fn place(&mut self, id: NodeId) -> Result<(), Refusal> {
        let graph = self.graph;
        match self.progress[id] {
            Progress::Placed => return Ok(()),
            Progress::Begun => {
                return Err(Refusal::cycle(
                    graph,
                    id,
                    "this needs what the round before does after it",
                ));
            }
            Progress::Waiting => self.progress[id] = Progress::Begun,
        }
        for first in std::mem::take(&mut self.after[id]) {
            if self.progress[first] != Progress::Placed {
                deep(|| self.place(first))?;
            }
        }
        self.progress[id] = Progress::Placed;
        if !graph[id].op.is_given() {
            self.levels[graph.level_of(id).index()].push(id);
        }
        // The value past a scan's lanes is lost as soon as anything else handles the scan.
        if matches!(graph[id].op, Op::Fold { into: Target::Running { .. }, .. } | Op::Output { .. })
        {
            for after in graph.ids().filter(|&after| graph[after].op == Op::After { start: id }) {
                if self.live[after] && self.progress[after] == Progress::Waiting {
                    self.place(after)?;
                }
            }
        }
        Ok(())
    }
}
