//! Splits a dependence cycle off as a *serial stage*: scalar code that goes through a batch's lanes one
//! by one. It is fed by what runs before it in lanes, and feeds what runs after.
//!
//! ```text
//! for t in ticks {                       in lanes:   minute = floor(t.time / 60)
//!   let minute = floor(t.time / 60)      serial:     if minute > open { open = open + 1; … }
//!   if minute > open { open = open + 1 }             gives `open` to each lane
//!   t.bar = open                         in lanes:   t.bar = open
//! }
//! ```
//!
//! A stage has every access that could meet one of its own, so that it keeps their order by itself.

use super::Draft;
use super::variables::{self, Cycle};
use crate::graph::{ALL, Graph, NodeId, Op, PerNode, TOP};
use crate::operator::Arith;
use crate::probe::{Decide, Kind, Path, Probe, Role};

/// The most inputs and outputs of a stage together.
const MOST_STREAMS: usize = 48;

#[derive(Clone)]
pub(super) struct Stage {
    pub graph: Graph,
    /// Its first inputs are its variables' first values, and its first outputs their later ones.
    pub variables: usize,
    pub outputs: usize,
    /// For each input, whether it is the same in every lane. [`settle_inputs`] finds that out.
    pub is_uniform: Box<[bool]>,
    /// Whether it has more than arithmetic.
    pub is_full: bool,
}

/// The nodes on a cycle with the seed, and all that must go with them.
fn members(graph: &Graph, live: &PerNode<bool>, seed: NodeId) -> PerNode<bool> {
    let mut members = vec![seed];
    let mask_of = |node: NodeId| graph[graph[node].mask].node;
    loop {
        let before = graph.reach(members.iter().copied(), |node, found| {
            graph.each_need(node, |need| found.push(need));
            found.push(mask_of(node));
        });
        let after = graph.dependants(&members, |node, found| {
            found[mask_of(node)] || graph.needs_any(node, |need| found[need])
        });
        let mut is_member = graph.per_node(false);
        for &id in &members {
            let own_loop =
                if let Op::Result { the_loop, .. } = graph[id].op { the_loop } else { id };
            [id, own_loop]
                .into_iter()
                .chain(graph.unit_in(TOP, id))
                .for_each(|id| is_member[id] = true);
        }
        let goes_with = |id: NodeId| match graph[id].op {
            _ if before[id] && after[id]
                || graph.unit_in(TOP, id).is_some_and(|unit| is_member[unit]) =>
            {
                true
            }
            Op::Result { the_loop: own, .. } | Op::Need { rows: own, .. } if is_member[own] => true,
            ref op => {
                op.list().is_some()
                    && members.iter().any(|&member| op.conflicts_with(&graph[member].op))
            }
        };
        let more: Vec<_> =
            graph.ids().filter(|&id| id == seed || live[id] && goes_with(id)).collect();
        if more.len() == members.len() {
            return is_member;
        }
        members = more;
    }
}

/// Makes a stage of the cycle that a node is on. `None` if there can be none.
pub(super) fn split(
    draft: &mut Draft,
    seed: NodeId,
    may_be_full: bool,
    probe: &mut impl Probe,
) -> Option<()> {
    let graph = &mut draft.graph;
    while matches!(graph[seed].op, Op::Start { .. })
        && Cycle::of(graph, seed).speculate(graph, probe)
    {}
    let live = graph.live([]);
    let is_member = members(graph, &live, seed);
    let members: Vec<_> = graph.in_order(&is_member);
    let is_plain = |op: &Op<NodeId>| op.is_arithmetic() || matches!(op, Op::Start { .. });
    let is_full = !members.iter().all(|&id| is_plain(&graph[id].op));
    let needs_lanes = |&id: &NodeId| {
        matches!(
            graph[id].op,
            Op::Initial { .. }
                | Op::Earlier { .. }
                | Op::Trails { .. }
                | Op::Serial { .. }
                | Op::Output { .. }
        ) || matches!(
            graph[id].op,
            Op::After { .. } | Op::Keep { .. } | Op::Input { .. } | Op::Constant { .. }
        )
    };
    let path = if is_full { Path::FullStage } else { Path::SerialStage };
    (live[seed]
        && (may_be_full || !is_full)
        && !members.iter().any(needs_lanes)
        && probe.allows(Path::SerialStage, [])
        && probe.allows(path, []))
    .then_some(())?;

    // The stage is the same graph, in which all but its members is input.
    let mut stage = graph.clone();
    let variables: Vec<_> =
        graph[TOP].variables.iter().copied().filter(|variable| is_member[variable.start]).collect();
    stage[TOP].variables.clone_from(&variables);
    for id in graph.ids().filter(|&id| !is_member[id] && graph.constant(id).is_none()) {
        stage.replace(id, Op::Stream { index: 0, is_uniform: false });
        (stage[id].mask, stage[id].order) = (ALL, 0);
    }
    let (mut inputs, mut emits) = (Vec::new(), Vec::new());
    for variable in &variables {
        let ((first, next), at) = (graph.ends(variable.start), graph[variable.start].at);
        let own = stage.add(Op::Stream { index: inputs.len(), is_uniform: true }, ALL, at);
        stage.replace(variable.start, Op::Start { first: own, next });
        inputs.push(first);
        emits.push((next, ALL));
    }
    // In lanes a mask is zero outside its parent, so a choice may test it anywhere.
    for mask in graph.masks.iter().filter(|mask| is_member[mask.node] && mask.test.is_some()) {
        if matches!(stage[mask.node].op, Op::Logic { .. }) && stage[mask.node].mask == mask.parent {
            stage[mask.node].mask = graph[mask.level].mask;
        }
    }
    if !is_full {
        unbranch(&mut stage, &members);
    }

    // What lanes can work out again from its outputs, they do.
    let serial =
        graph.add_after(seed, Op::Serial { stage: draft.stages.len(), inputs: Vec::new() }, ALL);
    graph[serial].order = members.iter().map(|&id| graph[id].order).max().unwrap_or(0);
    graph.credit(path, serial);
    for &id in &members {
        let index = variables.iter().position(|variable| variable.start == id);
        if index.is_some() || !is_plain(&graph[id].op) && !matches!(graph[id].op, Op::Loop { .. }) {
            graph.replace(id, Op::Output { index: index.unwrap_or(0), stage: serial });
            graph.credit(path, id);
        }
        graph[id].is_covered = true;
    }
    for (variable, &(next, _)) in variables.iter().zip(&emits) {
        if is_member[next] && graph[next].op.is_arithmetic() {
            graph.replace(next, Op::After { start: variable.start });
        }
    }
    let live = graph.live([]);
    for &id in members.iter().filter(|&&id| live[id] && !matches!(stage[id].op, Op::Start { .. })) {
        if let Op::Output { index, .. } = &mut graph[id].op {
            *index = emits.len();
            emits.push((id, stage[id].mask));
        }
    }
    let outputs = emits.len();
    for (index, (value, mask)) in emits.into_iter().enumerate() {
        let emit = stage.add(Op::Emit { index, value }, mask, stage[value].at);
        stage[emit].order =
            if index < variables.len() { stage[emit].order } else { stage[value].order };
    }
    let used = stage.live_in_rounds();
    for id in stage.ids().filter(|&id| used[id] && !is_member.lacks(id)) {
        if let Op::Stream { index, .. } = &mut stage[id].op {
            *index = inputs.len();
            inputs.push(id);
        }
    }
    for node in &mut stage.nodes {
        if let Op::Emit { index, .. } = &mut node.op {
            *index += inputs.len();
        }
    }
    (inputs.len() + outputs <= MOST_STREAMS).then_some(())?;
    graph.replace(serial, Op::Serial { stage: draft.stages.len(), inputs });
    draft.stages.push(Stage {
        graph: stage,
        variables: variables.len(),
        outputs,
        is_uniform: Box::default(),
        is_full,
    });
    variables.into_iter().for_each(|variable| variables::close(draft, variable, Role::Chain));
    Some(())
}

/// Tells each stage which of its inputs it need read only once. No later pass may change their kinds.
pub(super) fn settle_inputs(draft: &mut Draft, kinds: &PerNode<Kind>) {
    for node in &draft.graph.nodes {
        let Op::Serial { stage, ref inputs } = node.op else { continue };
        let stage = &mut draft.stages[stage];
        let is_uniform = |(index, &input): (usize, &NodeId)| {
            index < stage.variables || kinds[input] == Kind::Uniform
        };
        stage.is_uniform = inputs.iter().enumerate().map(is_uniform).collect();
        for node in &mut stage.graph.nodes {
            if let Op::Stream { index, is_uniform } = &mut node.op {
                *is_uniform = stage.is_uniform.get(*index) == Some(&true);
            }
        }
    }
}

/// Has a stage's cheap arithmetic run in every lane, since a branch on the data would often miss. An
/// overflow in a lane that the program does not take only ends the batch.
fn unbranch(stage: &mut Graph, members: &[NodeId]) {
    for &id in members {
        let op = &stage[id].op;
        let is_cheap = match *op {
            Op::Arith { op, .. } => op.cost() <= Arith::Add.cost(),
            _ => op.is_light(),
        };
        if is_cheap && op.operands().iter().all(|&operand| stage[operand].mask == ALL) {
            stage[id].mask = ALL;
        }
    }
}
