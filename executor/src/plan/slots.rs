//! Lays scheduled nodes out as instructions: a region around each run of nodes under one mask, and a
//! slot for each value while it is live.
//!
//! A value that a region or loop uses from outside keeps its slot until that ends, since packing
//! replaces it for the time being.

use smallvec::{SmallVec, smallvec};

use super::emit::Scheduled;
use super::{Refusal, Slot, buffers_held};
use crate::graph::{ALL, Graph, LevelId, MaskId, NodeId, ONE, Op, PerNode, TOP};
use crate::probe::Kind;

/// Lane buffers that one instruction may need for itself, beside one per operand.
const SCRATCH_BUFFERS: usize = 7;

type Nodes = SmallVec<[NodeId; 4]>;

/// An instruction before it has slots.
#[derive(Default)]
pub(super) struct Item {
    /// `None` for a region.
    pub node: Option<NodeId>,
    pub mask: Option<NodeId>,
    pub reads: Nodes,
    pub defines: Nodes,
    pub is_needed: bool,
    /// For a region or loop, the index just past its body, and what is live until then.
    pub end: usize,
    pub keeps: Vec<NodeId>,
    /// For a region, what its body defines for later instructions.
    pub gives: Vec<NodeId>,
}

pub(super) struct Laid {
    pub items: Vec<Item>,
    pub slots: PerNode<Slot>,
    /// When each value is written and last read.
    lives: PerNode<(usize, usize)>,
    /// The slots below this are those that may hold a lane buffer.
    pub lane_slots: usize,
}

/// When an item reads its operands. It writes its results just after.
fn reads_at(index: usize) -> usize {
    (index << 16) + 1
}

/// When a region or loop closes: after its body, and after any block that ends with it.
fn closes_at(index: usize, block: &Item) -> usize {
    (block.end << 16) - index
}

/// An inner loop's variables that are live, each with its result if that is.
pub(super) fn variables(plan: &Scheduled, level: LevelId) -> Vec<(NodeId, Option<NodeId>)> {
    let level = &plan.draft.graph[level];
    let is_live = |node| level.parents.is_some() || plan.live[node];
    let live = level.variables.iter().filter(|variable| is_live(variable.start));
    live.map(|variable| (variable.start, Some(variable.result).filter(|&result| is_live(result))))
        .collect()
}

/// The widest mask inside `outer` that a node's region could have. What concerns whole rounds is in none.
fn region_of(graph: &Graph, node: NodeId, outer: MaskId) -> Option<MaskId> {
    let inside = graph.ancestry(graph[node].mask).take_while(|&mask| mask != outer);
    let is_of_rounds = matches!(graph[node].op, Op::Fail { .. } | Op::Exit {} | Op::Work { .. });
    inside.filter(|&mask| !graph[mask].is_rest && !is_of_rounds).last()
}

fn lay_nodes(plan: &Scheduled, nodes: &[NodeId], outer: MaskId, items: &mut Vec<Item>) {
    let graph = &plan.draft.graph;
    for run in nodes.chunk_by(|&a, &b| region_of(graph, a, outer) == region_of(graph, b, outer)) {
        match region_of(graph, run[0], outer)
            .filter(|_| run.iter().any(|&node| !graph[node].op.is_light()))
        {
            Some(mask) => {
                let (index, node) = (items.len(), graph[mask].node);
                items.push(Item { mask: Some(node), keeps: vec![node], ..Item::default() });
                lockstep_syntax::deep(|| lay_nodes(plan, run, mask, items));
                items[index].end = items.len();
            }
            None => run.iter().for_each(|&node| lay_node(plan, node, items)),
        }
    }
}

fn lay_node(plan: &Scheduled, id: NodeId, items: &mut Vec<Item>) {
    let (graph, index) = (&plan.draft.graph, items.len());
    let (node, level) = (&graph[id], graph.level_of(id));
    let mask = Some(if node.op.is_light() { ONE } else { graph[node.mask].node });
    let mut item = Item {
        node: Some(id),
        mask,
        reads: node.op.operands(),
        defines: smallvec![id],
        ..Item::default()
    };
    match node.op {
        Op::Loop { level, .. } => {
            // The loop's own node stands for its trip count.
            let (info, variables) = (&graph[level], variables(plan, level));
            item.defines
                .extend([graph[info.mask].node].into_iter().chain(info.round).chain(info.parents));
            item.defines.extend(variables.iter().filter_map(|&(_, result)| result));
            if info.parents.is_none() {
                item.defines.extend(variables.iter().map(|&(start, _)| start));
                item.keeps.extend(variables.iter().map(|&(start, _)| graph.ends(start).1));
                item.keeps.extend(item.reads.first());
            }
            item.keeps.extend(item.defines.iter().copied().chain([graph[info.end].node]));
            item.reads.extend(variables.iter().map(|&(start, _)| graph.ends(start).0));
            items.push(item);
            lay_nodes(plan, &plan.levels[level.index()], info.mask, items);
            return items[index].end = items.len();
        }
        Op::Serial { stage, .. } => {
            let output = |index| {
                graph
                    .ids()
                    .find(|&out| plan.live[out] && graph[out].op == Op::Output { index, stage: id })
            };
            // Those that nothing reads all go to one slot.
            item.defines = (0..plan.draft.stages[stage].outputs)
                .map(|index| output(index).unwrap_or(id))
                .collect();
        }
        Op::Exit {} => {
            let exit = graph[level].exits.binary_search(&id).expect("the loop has this exit");
            let results = variables(plan, level).into_iter().filter_map(|(_, result)| result);
            item.reads.extend(results.map(|result| graph[result].op.operands()[2 + exit]));
        }
        Op::Need { rows, .. } => {
            let is_look_up = matches!(graph[rows].op, Op::Find { .. } | Op::RowAt { .. })
                && graph[rows].mask == node.mask;
            if let Some(last) =
                items.last_mut().filter(|last| is_look_up && last.node == Some(rows))
            {
                return last.is_needed = true;
            }
        }
        _ => {}
    }
    items.push(item);
}

impl Laid {
    pub fn of(plan: &Scheduled) -> Result<Self, Refusal> {
        let graph = &plan.draft.graph;
        let mut items = Vec::with_capacity(graph.nodes.len());
        lay_nodes(plan, &plan.levels[TOP.index()], ALL, &mut items);
        let mut laid = Self {
            items,
            slots: graph.per_node(Slot(0)),
            lives: graph.per_node((0, 0)),
            lane_slots: 0,
        };
        laid.find_lifetimes();
        laid.allocate(plan)?;
        Ok(laid)
    }

    /// Also finds what each region and loop takes in, as the `keeps` written before it, and what each region gives out.
    fn find_lifetimes(&mut self) {
        let (mut uses, mut blocks) = (Vec::with_capacity(4 * self.items.len()), Vec::new());
        for (index, item) in self.items.iter().enumerate() {
            // A loop's own values must not take the slots of those that it reads as it begins.
            let written = reads_at(index) + usize::from(item.end == 0);
            item.defines.iter().for_each(|&node| self.lives[node] = (written, written));
            uses.extend(item.reads.iter().chain(&item.mask).map(|&node| (node, reads_at(index))));
            uses.extend(item.keeps.iter().map(|&node| (node, closes_at(index, item))));
            blocks.extend((item.end > 0).then_some(index));
        }
        for (node, read) in uses {
            let (written, mut last) = (self.lives[node].0, read);
            for &index in &blocks {
                let block = &mut self.items[index];
                let (open, close) = (reads_at(index), closes_at(index, block));
                if written < open && open < read && read <= close {
                    last = last.max(close);
                    block.keeps.push(node);
                } else if block.node.is_none() && open < written && written < close && close < read
                {
                    block.gives.push(node);
                }
            }
            self.lives[node].1 = self.lives[node].1.max(last);
        }
    }

    /// Gives out slots: from 0 up to values that may need a lane buffer, from 255 down to the rest.
    fn allocate(&mut self, plan: &Scheduled) -> Result<(), Refusal> {
        // For each slot of the two sorts, when its value is last read.
        let mut busy_until: [Vec<usize>; 2] = Default::default();
        let defined = self.items.iter().flat_map(|item| item.defines.iter().copied());
        for node in plan.inputs().chain(defined) {
            let ((written, last), is_uniform) =
                (self.lives[node], plan.kinds[node] == Kind::Uniform);
            let sort = &mut busy_until[usize::from(is_uniform)];
            let index = sort.iter().position(|&until| until < written).unwrap_or(sort.len());
            sort.resize(sort.len().max(index + 1), 0);
            // A uniform input keeps its slot, so that one fetch serves many batches.
            sort[index] = if is_uniform && written == 0 { usize::MAX } else { last };
            self.slots[node] = Slot(if is_uniform { u8::MAX - index as u8 } else { index as u8 });
            if busy_until[0].len() + busy_until[1].len() > usize::from(u8::MAX) {
                return Err(Refusal::too_large(plan.draft.graph[node].at));
            }
        }
        self.lane_slots = busy_until[0].len();
        Ok(())
    }

    /// Whether a value is written before an item, and read by it or later.
    pub fn is_live_at(&self, index: usize, node: NodeId) -> bool {
        self.lives[node].0 < reads_at(index) && reads_at(index) <= self.lives[node].1
    }

    pub fn set_of(&self, nodes: impl IntoIterator<Item = NodeId>) -> Box<[Slot]> {
        crate::sets::sorted_set(nodes.into_iter().map(|node| self.slots[node]).collect()).into()
    }

    /// The values with lanes that a block has from outside.
    pub fn takes(&self, index: usize, kinds: &PerNode<Kind>) -> Box<[Slot]> {
        let is_taken =
            |node: &NodeId| kinds[*node] != Kind::Uniform && self.lives[*node].0 < reads_at(index);
        self.set_of(self.items[index].keeps.iter().copied().filter(is_taken))
    }

    /// The most lane buffers in use at once, if no region is packed and if every one is.
    pub fn buffers(&self, plan: &Scheduled) -> [usize; 2] {
        // The ends of the regions and loops around an item, with the buffers that each holds back.
        let (mut around, mut most) = (Vec::<(usize, [usize; 2])>::new(), [0; 2]);
        for (index, item) in self.items.iter().enumerate() {
            around.retain(|&(end, _)| index < end);
            if item.end > 0 {
                let held = buffers_held(self.takes(index, plan.kinds).len());
                around.push((item.end, [if item.node.is_some() { held } else { 0 }, held]));
            }
            let own = match item.node.map(|node| &plan.draft.graph[node].op) {
                Some(Op::Insert { .. } | Op::Exit {} | Op::Serial { .. }) | None => 0,
                Some(_) => {
                    item.reads.iter().filter(|&&node| plan.kinds[node] != Kind::Uniform).count()
                        + item.defines.len()
                        - 1
                }
            };
            for (most, packing) in most.iter_mut().zip(0..) {
                *most =
                    (*most).max(own + around.iter().map(|(_, held)| held[packing]).sum::<usize>());
            }
        }
        most.map(|most| most + self.lane_slots + SCRATCH_BUFFERS)
    }
}
