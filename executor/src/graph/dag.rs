//! Adds nodes to a graph in program order, and simplifies them on the way.
//!
//! Constants are folded, a choice between a test's own operands becomes `min` or `max`, and an
//! operation that has already run on the same operands and the same version of its memory is shared.
//! A load of what was just stored is that value. So a `let` leaves no trace.

use lockstep_syntax::Span;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{ALL, Graph, MaskId, NodeId, ONE, Op, ZERO};
use crate::frame::Reg;
use crate::names::{ColumnId, Layout, ListId};
use crate::number::Range;
use crate::operator::{Arith, Compare, Logic};
use crate::probe::{Bug, Decide, Guard, Path, Probe, Threshold};

/// What a write makes stale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Memory {
    Register(Reg),
    Cells(ColumnId),
    /// Which items a list has.
    Keys(ListId),
    /// Which rows its items are in, and so all its cells.
    Rows(ListId),
    /// The rows of every keyed list, any of which may be sorted as a loop begins.
    Sorted,
    Everything,
}

/// What a graph is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// Faults must arise in program order.
    Rounds,
    /// A fault only ends a batch, so operations may move as long as they run in the same lanes.
    Lanes,
}

type Known = SmallVec<[(NodeId, MaskId); 2]>;

pub(crate) struct Dag<'a, P> {
    pub graph: Graph,
    pub probe: &'a mut P,
    pub layout: &'a Layout,
    /// Where new nodes go.
    pub mask: MaskId,
    form: Form,
    /// The nodes for each operation and version, each with the rounds in which it has that value.
    known: FxHashMap<(Op<NodeId>, Option<NodeId>), Known>,
    writes: FxHashMap<Memory, Vec<NodeId>>,
}

impl<'a, P: Probe> Dag<'a, P> {
    pub fn new(form: Form, at: Span, layout: &'a Layout, probe: &'a mut P) -> Self {
        let mut known = FxHashMap::with_capacity_and_hasher(56, Default::default());
        known.extend(
            [(1.0, ONE), (0.0, ZERO)]
                .map(|(x, id)| ((Op::constant(x), None), smallvec![(id, ALL)])),
        );
        let (graph, writes) = (Graph::new(at), Default::default());
        Self { graph, probe, layout, mask: ALL, form, known, writes }
    }

    /// A node with no operand, which is the same everywhere.
    pub fn leaf(&mut self, op: Op<NodeId>) -> NodeId {
        let (graph, at) = (&mut self.graph, Span::default());
        self.known
            .entry((op.clone(), None))
            .or_insert_with(|| smallvec![(graph.add(op, ALL, at), ALL)])[0]
            .0
    }

    pub fn constant(&mut self, x: f64) -> NodeId {
        self.leaf(Op::constant(x))
    }

    pub fn arith(&mut self, op: Arith, a: NodeId, b: NodeId, at: Span) -> NodeId {
        self.node(Op::Arith { op, a, b }, at)
    }

    /// The node of a pure operation, under the present mask.
    pub fn node(&mut self, op: Op<NodeId>, at: Span) -> NodeId {
        self.node_under(self.mask, op, at)
    }

    pub fn node_under(&mut self, mask: MaskId, op: Op<NodeId>, at: Span) -> NodeId {
        if let Some(simpler) = self.simplified(&op, mask, at) {
            return simpler;
        }
        let op = self.ordered(op);
        let version = self.version(&op);
        if let Some(value) = self.stored(&op, version).or_else(|| self.shared(&op, version, mask)) {
            return self.graph.credit(Path::Share, value);
        }
        let node = self.graph.add(op.clone(), mask, at);
        self.graph[node].version = version;
        self.known.entry((op, version)).or_default().push((node, mask));
        node
    }

    /// The node that already has an operation's value in every round of the present mask.
    pub fn recall(&self, op: Op<NodeId>) -> Option<NodeId> {
        let version = self.version(&op);
        let (node, mask) = self.nearest(self.ordered(op), version, self.mask)?;
        self.graph.is_within(self.mask, mask).then_some(node)
    }

    /// A recent node for an operation in all the rounds of a mask, or failing that the latest in any.
    fn nearest(
        &self,
        op: Op<NodeId>,
        version: Option<NodeId>,
        mask: MaskId,
    ) -> Option<(NodeId, MaskId)> {
        let known = self.known.get(&(op, version))?;
        let mut recent = known.iter().rev().take(self.probe.threshold(Threshold::LookBack));
        recent.find(|&&(_, own)| self.graph.is_within(mask, own)).or(known.last()).copied()
    }

    /// Notes that a node has an operation's value under the present mask.
    pub fn remember(&mut self, op: Op<NodeId>, node: NodeId) {
        let version = self.version(&op);
        self.known.entry((op, version)).or_default().push((node, self.mask));
    }

    /// Adds an operation that has an effect.
    pub fn effect(&mut self, op: Op<NodeId>, at: Span) -> NodeId {
        let (version, written) = (self.version(&op), written(&op));
        let node = self.graph.add(op, self.mask, at);
        self.graph[node].version = version;
        for memory in written {
            if !(matches!(memory, Memory::Cells(_)) && self.probe.planted(Bug::LoadOutlivesStore)) {
                self.write(memory, node);
            }
        }
        node
    }

    /// Has later reads of some memory see a new version.
    pub fn write(&mut self, memory: Memory, version: NodeId) {
        self.writes.entry(memory).or_default().push(version);
    }

    /// Begins a loop that may write this memory: each round sees what the one before has left.
    pub fn write_in_loop(&mut self, memories: impl IntoIterator<Item = Memory>) {
        let alive = self.graph[self.mask].node;
        for memory in memories {
            if !(matches!(memory, Memory::Cells(_))
                && self.probe.planted(Bug::LoadOutlivesInnerLoop))
            {
                self.write(memory, alive);
            }
        }
    }

    /// The latest write that an operation under the present mask could see.
    pub fn version(&self, op: &Op<NodeId>) -> Option<NodeId> {
        let (own, wider) = match (op, op.column(), op.list()) {
            (Op::Get { reg } | Op::Set { reg, .. }, ..) => (Memory::Register(*reg), None),
            (_, Some(column), _) => (Memory::Cells(column), Some(Memory::Rows(column.list()))),
            (_, _, Some(list)) => {
                (Memory::Keys(list), self.layout.is_keyed(list).then_some(Memory::Sorted))
            }
            _ => return None,
        };
        let latest = |memory| self.writes.get(&memory)?.last().copied();
        let mut writes = self.writes.get(&own).into_iter().flatten().rev().zip(0..);
        // What one arm stores, the other does not see. The lanes that add a key do add it for all.
        let is_seen = |&(&write, back): &(&NodeId, usize)| {
            back >= self.probe.threshold(Threshold::LookBack)
                || matches!(own, Memory::Keys(_))
                || !self.graph.are_disjoint(self.graph[write].mask, self.mask)
        };
        let own = writes.find(is_seen).map(|(&write, _)| write);
        own.max(wider.and_then(latest)).max(latest(Memory::Everything))
    }

    /// What a read finds, if its version is a write to just that place in all its rounds.
    fn stored(&mut self, read: &Op<NodeId>, version: Option<NodeId>) -> Option<NodeId> {
        let write = &self.graph[version?];
        let value = match (read, &write.op) {
            (Op::Get { .. }, Op::Set { value, .. }) => *value,
            (Op::Load { rows, .. }, Op::Store { rows: own, value, .. }) if rows == own => *value,
            _ => return None,
        };
        let is_sure = self.graph.is_within(self.mask, write.mask);
        (is_sure && self.probe.takes(Path::Share, [])).then_some(value)
    }

    /// An earlier node that can stand for this one.
    fn shared(&mut self, op: &Op<NodeId>, version: Option<NodeId>, mask: MaskId) -> Option<NodeId> {
        let (node, own) = self.nearest(op.clone(), version, mask)?;
        let graph = &mut self.graph;
        let is_within = graph.is_within(mask, own);
        if !is_within && graph[own].level != graph[mask].level {
            return None;
        }
        // The earlier node may move out to a mask that has just its rounds and these.
        let (earlier, later) = (&graph[own], &graph[mask]);
        let are_arms = earlier.parent == later.parent
            && earlier.test.is_some_and(|(test, outcome)| later.test == Some((test, !outcome)));
        let wider = if are_arms { later.parent } else { mask };
        if !is_within
            && self.form == Form::Lanes
            && (op.is_arithmetic() || version.is_none())
            && (graph[node].op == *op && graph[node].mask == own && graph.is_within(own, wider))
            && op.operands().iter().all(|&operand| graph.is_within(wider, graph[operand].mask))
            && self.probe.takes(Path::ShareBetweenArms, [])
        {
            graph.lift(node, wider);
            self.known.entry((op.clone(), version)).or_default().push((node, wider));
            return Some(graph.credit(Path::ShareBetweenArms, node));
        }
        self.probe.takes(Path::Share, [(Guard::MaskIsWithin, is_within)]).then_some(node)
    }

    /// One order for operands that may change places: a constant last, and else the earlier node first.
    fn ordered(&self, op: Op<NodeId>) -> Op<NodeId> {
        let rank = |node: NodeId| (self.graph.constant(node).is_some(), node);
        match op {
            Op::Arith { op: op @ (Arith::Add | Arith::Multiply), a, b } if rank(b) < rank(a) => {
                Op::Arith { op, a: b, b: a }
            }
            Op::Compare { op: op @ (Compare::Equal | Compare::NotEqual), a, b }
                if rank(b) < rank(a) =>
            {
                Op::Compare { op, a: b, b: a }
            }
            op => op,
        }
    }

    fn simplified(&mut self, op: &Op<NodeId>, mask: MaskId, at: Span) -> Option<NodeId> {
        let constant = |node| self.graph.constant(node);
        let folded = match *op {
            Op::Arith { op, a, b } => op.apply(constant(a)?, constant(b)?),
            Op::Function { function, a } => function.apply(constant(a)?),
            Op::Whole { value, .. } => return self.is_exact(value).then_some(value),
            Op::Select { test, then, otherwise } => {
                return self.simpler_choice([test, then, otherwise], mask, at);
            }
            Op::Position { list, rows } => match self.graph[rows].op {
                Op::RowAt { list: own, positions } if own == list => {
                    return (self.graph[rows].version == self.version(op)).then_some(positions);
                }
                _ => return None,
            },
            _ => return None,
        };
        (folded.is_finite() && self.probe.takes(Path::FoldConstants, []))
            .then(|| self.constant(folded))
    }

    /// Whether a node is sure to be whole, within 2^53 and not negative zero.
    fn is_exact(&self, node: NodeId) -> bool {
        use super::Input::{Count, Counter, Lane};
        match self.graph[node].op {
            Op::Constant { bits } => Range::of(f64::from_bits(bits)).is_exact(),
            Op::Input { input: Count(_) | Counter | Lane } | Op::Round { .. } => true,
            Op::Count { .. } | Op::KeysBelow { .. } => true,
            _ => false,
        }
    }

    fn simpler_choice(
        &mut self,
        [test, then, otherwise]: [NodeId; 3],
        mask: MaskId,
        at: Span,
    ) -> Option<NodeId> {
        if then == otherwise {
            return Some(then);
        }
        if let (test, false) = self.graph.plain_test(test, true) {
            return Some(self.node_under(
                mask,
                Op::Select { test, then: otherwise, otherwise: then },
                at,
            ));
        }
        let (first, last) = match self.graph[test].op {
            Op::Logic { op: Logic::And, a, b } if self.form == Form::Lanes => (Some(a), b),
            _ => (None, test),
        };
        let whole = self.graph.extreme([test, then, otherwise], self.probe).map(|op| (None, op));
        let part = || Some((first, self.graph.extreme([last, then, otherwise], self.probe)?));
        let (first, extreme) = whole.or_else(part)?;
        self.probe.takes(Path::IfAsExtreme, []).then_some(())?;
        // With `a && b`, the extreme is of `b` alone, in the rounds that pass `a`.
        let passed = first.map_or(mask, |first| self.graph.narrow(mask, first, true));
        let then = self.node_under(passed, extreme, at);
        self.graph.credit(Path::IfAsExtreme, then);
        Some(
            first.map_or(then, |test| {
                self.graph.add(Op::Select { test, then, otherwise }, mask, at)
            }),
        )
    }
}

/// The memory that an operation writes.
pub(crate) fn written(op: &Op<NodeId>) -> impl Iterator<Item = Memory> + use<> {
    let memories = match *op {
        Op::Set { reg, .. } => [Some(Memory::Register(reg)), None],
        Op::Store { column, .. } => [Some(Memory::Cells(column)), None],
        Op::Insert { list, .. } => [Some(Memory::Keys(list)), None],
        Op::Remove { list, .. } => [Some(Memory::Keys(list)), Some(Memory::Rows(list))],
        _ => [None; 2],
    };
    memories.into_iter().flatten()
}
