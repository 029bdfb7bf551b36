//! From scheduled nodes to instructions: regions around the runs of nodes under one mask, and a
//! slot for each value while it is live.
//!
//! A value that a region or loop uses from outside keeps its slot until that ends, since packing
//! replaces it for the time being.

use super::graph::{ALL, Args, Graph, LevelId, MaskId, NodeId, ONE, PerNode, TOP};
use super::op::{Id, Input, Kind, Op};
use super::{CarriedSlots, InnerLoop, Instr, Refusal, Slot};

/// Lane buffers that one instruction may need for itself, beside one per operand.
const SCRATCH_BUFFERS: usize = 7;

pub(super) struct Emitted {
    pub inputs: Vec<(Slot, Input)>,
    /// Each instruction with its node. A region has its mask's.
    pub code: Vec<(NodeId, Instr)>,
    pub loops: Vec<InnerLoop>,
    pub lane_slots: usize,
    /// The most lane buffers in use at once, if no region is packed and if every one is.
    pub buffers: [usize; 2],
}

/// An instruction before it has slots.
pub(super) struct Item {
    pub node: NodeId,
    pub op: Op,
    pub mask: NodeId,
    pub args: Args,
    defines: Args,
    /// For a region or loop, the index just past its body. What it keeps is live until then.
    end: usize,
    pub keeps: Vec<NodeId>,
    /// For a region, what its body defines for later instructions.
    outs: Vec<NodeId>,
}

pub(super) struct Emitter<'a> {
    pub graph: &'a Graph,
    live: &'a PerNode<bool>,
    pub kinds: &'a PerNode<Kind>,
    levels: &'a [Vec<NodeId>],
    pub items: Vec<Item>,
}

/// When an item reads its operands. It writes its results just after.
fn reads_at(index: usize) -> usize {
    (index << 16) + 1
}

/// When a region or loop closes: after its body, and after any block that ends with it.
fn closes_at(index: usize, block: &Item) -> usize {
    (block.end << 16) - index
}

pub(super) fn emit(
    graph: &Graph,
    live: &PerNode<bool>,
    kinds: &PerNode<Kind>,
    levels: &[Vec<NodeId>],
) -> Result<Emitted, Refusal> {
    let mut emitter =
        Emitter { graph, live, kinds, levels, items: Vec::with_capacity(graph.nodes.len()) };
    emitter.run_of(&levels[TOP.0 as usize], ALL);
    let lives = emitter.lifetimes();
    let (slots, lane_slots) = emitter.allocate(&lives)?;
    Ok(emitter.finish(&lives, &slots, lane_slots))
}

impl Emitter<'_> {
    /// The widest mask inside `outer` that a node's region could have.
    fn region_of(&self, node: NodeId, outer: MaskId) -> Option<MaskId> {
        let inside = self.graph.ancestry(self.graph[node].mask).take_while(|&mask| mask != outer);
        inside.filter(|&mask| !self.graph[mask].is_rest).last()
    }

    fn run_of(&mut self, nodes: &[NodeId], outer: MaskId) {
        let runs: Vec<_> =
            nodes.chunk_by(|&a, &b| self.region_of(a, outer) == self.region_of(b, outer)).collect();
        for run in runs {
            match self
                .region_of(run[0], outer)
                .filter(|_| run.iter().any(|&node| !self.graph[node].op.is_light()))
            {
                Some(mask) => {
                    let node = self.graph[mask].node;
                    let index = self.push(
                        node,
                        Op::Region { len: 0, is_heavy: false },
                        node,
                        Args::new(),
                        Args::new(),
                    );
                    lockstep_syntax::deep(|| self.run_of(run, mask));
                    self.items[index].end = self.items.len();
                    self.items[index].keeps.push(node);
                }
                None => run.iter().for_each(|&node| self.node(node)),
            }
        }
    }

    fn push(&mut self, node: NodeId, op: Op, mask: NodeId, args: Args, defines: Args) -> usize {
        self.items.push(Item {
            node,
            op,
            mask,
            args,
            defines,
            end: 0,
            keeps: Vec::new(),
            outs: Vec::new(),
        });
        self.items.len() - 1
    }

    /// An inner loop's variables that are live, each with its result if that is.
    fn carried(&self, level: LevelId) -> impl Iterator<Item = (NodeId, Option<NodeId>)> {
        let is_spread = self.graph[level].is_spread();
        let carried = self.graph[level]
            .carried
            .iter()
            .filter(move |&&(carried, _)| is_spread || self.live[carried]);
        carried.map(move |&(carried, output)| {
            (carried, Some(output).filter(|&output| is_spread || self.live[output]))
        })
    }

    fn node(&mut self, id: NodeId) {
        let (graph, node) = (self.graph, &self.graph[id]);
        let mask = if node.op.is_light() { ONE } else { graph[node.mask].node };
        let (mut args, mut defines) = (node.args.clone(), Args::from_slice(&[id]));
        match node.op {
            Op::Loop(index) => return self.inner_loop(id, LevelId(u32::from(index) + 1)),
            Op::Chain(_) => {
                defines = graph
                    .ids()
                    .filter(|&out| graph[out].op == Op::Output && graph[out].args[0] == id)
                    .collect();
            }
            Op::Exit => {
                let level = graph.level_of(id);
                let exit = graph[level]
                    .exits
                    .iter()
                    .position(|&(exit, _)| exit == id)
                    .expect("the loop has this exit");
                args.extend(
                    self.carried(level)
                        .filter_map(|(_, output)| Some(graph[output?].args[2 + exit])),
                );
            }
            Op::Need(list) => {
                if let Some(last) =
                    self.items.last_mut().filter(|last| last.node == args[0] && last.mask == mask)
                    && let Op::Find(_, sees) = last.op
                    && graph[last.node].mask == node.mask
                {
                    return last.op = Op::Locate(list, sees);
                }
            }
            _ => {}
        }
        self.push(id, node.op, mask, args, defines);
    }

    fn inner_loop(&mut self, id: NodeId, level: LevelId) {
        let (graph, info) = (self.graph, &self.graph[level]);
        let carried: Vec<_> = self.carried(level).collect();
        let mut defines = Args::from_slice(&[graph[info.mask].node]);
        defines.extend(info.round.into_iter().chain(info.parents));
        defines.extend(carried.iter().filter_map(|&(_, output)| output));
        let mut keeps = vec![graph[id].args[0]];
        if !info.is_spread() {
            defines.extend(carried.iter().map(|&(carried, _)| carried));
            keeps.extend(carried.iter().map(|&(carried, _)| graph[carried].args[1]));
            keeps.extend(&graph[id].args[1..]);
        }
        keeps.extend(&defines);
        let firsts = carried.iter().map(|&(carried, _)| graph[carried].args[0]);
        let args = graph[id].args[1..].iter().copied().chain(firsts).collect();
        let index = self.push(id, graph[id].op, graph[graph[id].mask].node, args, defines);
        self.run_of(&self.levels[level.0 as usize], info.mask);
        (self.items[index].end, self.items[index].keeps) = (self.items.len(), keeps);
    }

    /// When each value is written and last read. Also finds what each region and loop takes in,
    /// as the `keeps` written before it, and what each region gives out.
    fn lifetimes(&mut self) -> PerNode<(usize, usize)> {
        let mut lives = self.graph.per_node((0, 0));
        for (index, item) in self.items.iter().enumerate() {
            // A loop's own values must not take the slots of those that it reads as it begins.
            let written = reads_at(index) + usize::from(!matches!(item.op, Op::Loop(_)));
            item.defines.iter().for_each(|&node| lives[node] = (written, written));
        }
        let blocks: Vec<_> =
            (0..self.items.len()).filter(|&index| self.items[index].end > 0).collect();
        let mut uses = Vec::with_capacity(4 * self.items.len());
        for (index, item) in self.items.iter().enumerate() {
            uses.extend(item.args.iter().map(|&node| (node, reads_at(index))));
            // Arithmetic looks at its mask after it has set its result.
            uses.push((
                item.mask,
                reads_at(index) + usize::from(matches!(item.op, Op::Arith(_) | Op::Function(_))),
            ));
            uses.extend(item.keeps.iter().map(|&node| (node, closes_at(index, item))));
        }
        for (node, mut time) in uses {
            let (written, read) = (lives[node].0, time);
            for &index in &blocks {
                let block = &mut self.items[index];
                let (open, close) = (reads_at(index), closes_at(index, block));
                if written < open && open < read && read <= close {
                    time = time.max(close);
                    block.keeps.push(node);
                } else if matches!(block.op, Op::Region { .. })
                    && open < written
                    && written < close
                    && close < read
                {
                    block.outs.push(node);
                }
            }
            lives[node].1 = lives[node].1.max(time);
        }
        lives
    }

    fn inputs(&self) -> impl Iterator<Item = (NodeId, Input)> {
        self.graph.ids().filter(|&id| self.live[id]).filter_map(|id| match self.graph[id].op {
            Op::Input(input) => Some((id, input)),
            _ => None,
        })
    }

    /// Gives out slots: from 0 up to values that may need a lane buffer, from 255 down to the rest.
    fn allocate(&self, lives: &PerNode<(usize, usize)>) -> Result<(PerNode<Slot>, usize), Refusal> {
        let mut slots = self.graph.per_node(0);
        // For each slot of the two sorts, when its value is last read.
        let mut busy_until: [Vec<usize>; 2] = Default::default();
        let defined = self.items.iter().flat_map(|item| item.defines.iter().copied());
        for node in self.inputs().map(|(node, _)| node).chain(defined) {
            let (written, last) = lives[node];
            let is_uniform = self.kinds[node] == Kind::Uniform;
            let sort = &mut busy_until[usize::from(is_uniform)];
            let index = sort.iter().position(|&until| until < written).unwrap_or(sort.len());
            sort.resize(sort.len().max(index + 1), 0);
            // A uniform input keeps its slot, so that one fetch serves many batches.
            sort[index] = if is_uniform && written == 0 { usize::MAX } else { last };
            slots[node] = if is_uniform { Slot::MAX - index as Slot } else { index as Slot };
            if busy_until[0].len() + busy_until[1].len() > usize::from(Slot::MAX) {
                return Err(Refusal::too_large(self.graph[node].at));
            }
        }
        Ok((slots, busy_until[0].len()))
    }

    fn finish(
        &self,
        lives: &PerNode<(usize, usize)>,
        slots: &PerNode<Slot>,
        lane_slots: usize,
    ) -> Emitted {
        let graph = self.graph;
        let is_lanes = |node: NodeId| self.kinds[node] != Kind::Uniform;
        let set = |nodes: &mut dyn Iterator<Item = NodeId>| -> Box<[Slot]> {
            crate::loaded::sorted_set(nodes.map(|node| slots[node]).collect()).into()
        };
        let has_loads = self.items.iter().any(|item| matches!(item.op, Op::Load(_)));
        let (mut code, mut loops) =
            (Vec::with_capacity(self.items.len()), vec![None; graph.levels.len() - 1]);
        // The ends of the regions and loops around an item, with the buffers that each holds back.
        let (mut around, mut buffers) = (Vec::<(usize, [usize; 2])>::new(), [0; 2]);
        for (index, item) in self.items.iter().enumerate() {
            let now = reads_at(index);
            let mut instr = Instr {
                op: item.op,
                kind: self.kinds[item.node],
                to: item.defines.first().map_or(0, |&node| slots[node]),
                mask: slots[item.mask],
                first_args: std::array::from_fn(|at| {
                    item.args.get(at).map_or(0, |&node| slots[node])
                }),
                site: None,
                is_final: false,
                joins_next: false,
                is_on_one_line: false,
                rivals: 0,
                is_only_writer: false,
                rivals_before: 0,
                likely: self.likely(item),
                args: item.args.iter().map(|&node| slots[node]).collect(),
                outs: item.outs.iter().chain(&item.defines).map(|&node| slots[node]).collect(),
                views: Box::default(),
                at: graph[item.node].at,
            };
            if has_loads
                && self.items[index..item.end.max(index + 1)]
                    .iter()
                    .any(|item| item.op.changed_list().is_some())
            {
                instr.views = set(&mut graph
                    .ids()
                    .filter(|&id| self.may_be_view(id) && lives[id].0 < now && now <= lives[id].1));
            }
            around.retain(|&(end, _)| index < end);
            if item.end > 0 {
                instr.args = set(&mut item
                    .keeps
                    .iter()
                    .copied()
                    .filter(|&node| is_lanes(node) && lives[node].0 < now));
                instr.outs = set(&mut item.outs.iter().copied());
                let held = instr.buffers_held();
                around.push((
                    item.end,
                    [if matches!(item.op, Op::Loop(_)) { held } else { 0 }, held],
                ));
                let len = (item.end - index - 1) as Id;
                match item.op {
                    Op::Loop(id) => {
                        loops[usize::from(id)] =
                            Some(self.loop_slots(item.node, LevelId(u32::from(id) + 1), len, slots))
                    }
                    _ => instr.op = Op::Region { len, is_heavy: false },
                }
            }
            let own = match item.op {
                Op::Insert(..) | Op::Exit => 0,
                _ => {
                    item.args.iter().filter(|&&node| is_lanes(node)).count() + item.defines.len()
                        - usize::from(item.end == 0)
                }
            };
            for (most, packing) in buffers.iter_mut().zip(0..) {
                *most =
                    (*most).max(own + around.iter().map(|(_, held)| held[packing]).sum::<usize>());
            }
            code.push((item.node, instr));
        }
        Emitted {
            inputs: self.inputs().map(|(node, input)| (slots[node], input)).collect(),
            code,
            loops: loops.into_iter().map(|inner| inner.expect("every loop is emitted")).collect(),
            lane_slots,
            buffers: buffers.map(|most| most + lane_slots + SCRATCH_BUFFERS),
        }
    }

    fn loop_slots(
        &self,
        node: NodeId,
        level: LevelId,
        len: Id,
        slots: &PerNode<Slot>,
    ) -> InnerLoop {
        let (graph, info, args) = (self.graph, &self.graph[level], &self.graph[node].args);
        let carried = self.carried(level).map(|(carried, output)| CarriedSlots {
            own: slots[carried],
            first: slots[graph[carried].args[0]],
            next: slots[graph[carried].args[1]],
            result: output.map(|output| slots[output]),
        });
        let carried: Box<[_]> = carried.collect();
        InnerLoop {
            len,
            can_assign_in_turn: (0..carried.len())
                .all(|at| carried[..at].iter().all(|before| before.own != carried[at].next)),
            alive: slots[graph[info.mask].node],
            next_alive: slots[args[0]],
            counted: info.round.map(|round| super::Counted {
                round: slots[round],
                from: slots[args[1]],
                trips: slots[args[2]],
            }),
            parents: info.parents.map(|parents| slots[parents]),
            carried,
            has_exits: !info.exits.is_empty(),
            cost: super::Cost::default(),
            rival: None,
        }
    }
}
