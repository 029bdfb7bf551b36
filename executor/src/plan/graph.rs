//! A loop's body as a graph of operations without branches: an `if` becomes masks and selects.
//!
//! Masks form a tree. A node is used only under its own mask or one below it, or by a select that
//! takes it only there.

use lockstep_syntax::{ListRef, Span, Var};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::op::{Id, Input, Op};
use crate::names::ListId;
use crate::operator::{Arith, Combine, Logic};
use crate::probe::{Path, Paths, Probe};

macro_rules! ids {
    ($($name:ident => $table:ident: $item:ty),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub(super) struct $name(pub u32);

        impl std::ops::Index<$name> for Graph {
            type Output = $item;
            fn index(&self, id: $name) -> &$item {
                &self.$table[id.0 as usize]
            }
        }

        impl std::ops::IndexMut<$name> for Graph {
            fn index_mut(&mut self, id: $name) -> &mut $item {
                &mut self.$table[id.0 as usize]
            }
        }
    )*};
}

ids!(NodeId => nodes: Node, MaskId => masks: Mask, LevelId => levels: Level);

/// Every lane of the batch.
pub(super) const ALL: MaskId = MaskId(0);
/// The batched loop's own body.
pub(super) const TOP: LevelId = LevelId(0);
/// The constant 1, which is also the mask of every lane.
pub(super) const ONE: NodeId = NodeId(0);
pub(super) const ZERO: NodeId = NodeId(1);

pub(super) type Args = SmallVec<[NodeId; 4]>;

/// Something about each node.
#[derive(Clone, Debug)]
pub(super) struct PerNode<T>(Vec<T>);

impl<T> std::ops::Index<NodeId> for PerNode<T> {
    type Output = T;
    fn index(&self, id: NodeId) -> &T {
        &self.0[id.0 as usize]
    }
}

impl<T> std::ops::IndexMut<NodeId> for PerNode<T> {
    fn index_mut(&mut self, id: NodeId) -> &mut T {
        &mut self.0[id.0 as usize]
    }
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub op: Op,
    pub args: Args,
    pub mask: MaskId,
    pub at: Span,
    /// Its place in program order.
    pub order: u32,
    /// Whether another node makes its checks for it.
    pub is_covered: bool,
    /// The paths that made or changed it.
    pub paths: Paths,
}

#[derive(Clone, Debug)]
pub(super) struct Mask {
    pub parent: MaskId,
    /// The test that narrows the parent, and how it comes out. A level's own mask has none.
    pub test: Option<(NodeId, bool)>,
    pub node: NodeId,
    pub level: LevelId,
    /// Whether it is what is left of an inner loop's round, which the loop itself packs.
    pub is_rest: bool,
}

/// The batched loop, or a loop inside it.
#[derive(Clone, Debug)]
pub(super) struct Level {
    pub parent: LevelId,
    pub mask: MaskId,
    /// The mask of the lanes that reach the end of a round.
    pub end: MaskId,
    /// The `Loop` node.
    pub node: NodeId,
    pub round: Option<NodeId>,
    pub parents: Option<NodeId>,
    /// Each `Carried` node with its `Output`, whose operands are the loop, the `Carried` node and
    /// the variable's value at each exit.
    pub carried: Vec<(NodeId, NodeId)>,
    pub exits: Vec<(NodeId, MaskId)>,
}

impl Level {
    pub fn is_spread(&self) -> bool {
        self.parents.is_some()
    }
}

/// Something that a round may assign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Variable {
    Named(Var),
    /// The count of a list that the loop grows.
    Count(ListRef),
    /// What a round leaves in the cell that it stores to.
    Cell,
    /// The innermost fold's result so far.
    Total,
    /// Whether the innermost fold has had a value.
    Seen,
}

impl Variable {
    /// Whether a batch must write its last value back. A list keeps its own count and cells.
    pub fn has_register(self) -> bool {
        !matches!(self, Self::Count(_) | Self::Cell)
    }
}

/// A variable from outside that the loop assigns.
#[derive(Clone, Copy, Debug)]
pub(super) struct Carry {
    pub variable: Variable,
    /// Its value as the batch opens.
    pub first: NodeId,
    /// Its value as a round begins, and as the round ends.
    pub start: NodeId,
    pub end: NodeId,
}

/// A store that comes after a load of the same cells.
#[derive(Clone, Copy, Debug)]
pub(super) struct Update {
    pub store: NodeId,
    pub load: NodeId,
    /// For `if e > cell { cell = e }`, the `max` that it could store whatever the test's outcome.
    pub extreme: Option<(Arith, [NodeId; 2])>,
}

/// Every node id that outlives a rewrite is kept in here, where [`Graph::substitute`] can find it.
#[derive(Clone, Debug)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub masks: Vec<Mask>,
    pub levels: Vec<Level>,
    pub steps: Vec<Box<[Combine]>>,
    /// The variables that have no way to run in lanes yet.
    pub carries: Vec<Carry>,
    pub updates: Vec<Update>,
    narrowed: FxHashMap<(MaskId, NodeId, bool), MaskId>,
}

impl Graph {
    pub fn new(at: Span) -> Self {
        let mut graph = Self {
            nodes: Vec::with_capacity(64),
            masks: vec![Mask { parent: ALL, test: None, node: ONE, level: TOP, is_rest: true }],
            levels: Vec::new(),
            steps: Vec::new(),
            carries: Vec::new(),
            updates: Vec::new(),
            narrowed: FxHashMap::default(),
        };
        graph.add_level(TOP, ALL);
        for constant in [1f64, 0.0] {
            graph.add(Op::Input(Input::Constant(constant.to_bits())), &[], ALL, at);
        }
        graph
    }

    pub fn add(&mut self, op: Op, args: &[NodeId], mask: MaskId, at: Span) -> NodeId {
        let order = self.nodes.len() as u32;
        self.nodes.push(Node {
            op,
            args: args.into(),
            mask,
            at,
            order,
            is_covered: false,
            paths: Paths::NONE,
        });
        NodeId(order)
    }

    /// Adds a node that takes another's place in program order.
    pub fn add_beside(&mut self, other: NodeId, op: Op, args: &[NodeId], mask: MaskId) -> NodeId {
        let node = self.add(op, args, mask, self[other].at);
        self[node].order = self[other].order;
        node
    }

    pub fn add_level(&mut self, parent: LevelId, mask: MaskId) -> LevelId {
        let (carried, exits) = Default::default();
        self.levels.push(Level {
            parent,
            mask,
            end: mask,
            node: ONE,
            round: None,
            parents: None,
            carried,
            exits,
        });
        LevelId(self.levels.len() as u32 - 1)
    }

    pub fn add_steps(&mut self, steps: impl IntoIterator<Item = Combine>) -> Id {
        self.steps.push(steps.into_iter().collect());
        (self.steps.len() - 1) as Id
    }

    pub fn replace(&mut self, node: NodeId, op: Op, args: &[NodeId]) {
        (self[node].op, self[node].args, self[node].is_covered) = (op, args.into(), false);
    }

    /// Notes that a path has made or changed a node.
    pub fn credit(&mut self, path: Path, node: NodeId) -> NodeId {
        self[node].paths = self[node].paths.with(path);
        node
    }

    /// Tells a probe which paths have met: on a node and its operands, or on the accesses to a list.
    pub fn report_meetings(&self, probe: &mut impl Probe) {
        let mut lists = FxHashMap::<ListId, Paths>::default();
        let mut partners = [Paths::NONE; Path::ALL.len()];
        let mut meet = |paths: Paths| {
            paths
                .iter()
                .for_each(|path| partners[path as usize] = partners[path as usize].union(paths))
        };
        for node in &self.nodes {
            // All sorts of values share a constant.
            let operands = node.args.iter().filter(|&&arg| self.constant(arg).is_none());
            meet(operands.fold(node.paths, |paths, &arg| paths.union(self[arg].paths)));
            if let Some(list) = node.op.list() {
                let paths = lists.entry(list).or_default();
                *paths = paths.union(node.paths);
            }
        }
        lists.into_values().for_each(meet);
        for (first, partners) in Path::ALL.into_iter().zip(partners) {
            partners
                .iter()
                .filter(|&second| first < second)
                .for_each(|second| probe.met(first, second));
        }
    }

    /// Has everything that uses one node use another.
    pub fn substitute(&mut self, old: NodeId, new: NodeId) {
        self[new].paths = self[new].paths.union(self[old].paths);
        let args = self.nodes.iter_mut().flat_map(|node| &mut node.args);
        let masks = self
            .masks
            .iter_mut()
            .flat_map(|mask| [Some(&mut mask.node), mask.test.as_mut().map(|test| &mut test.0)]);
        let carried = self.carries.iter_mut().flat_map(|carry| [&mut carry.first, &mut carry.end]);
        let extremes = self.updates.iter_mut().flat_map(|update| &mut update.extreme);
        let uses = args.chain(masks.flatten()).chain(carried);
        let uses = uses.chain(extremes.flat_map(|(_, operands)| operands));
        uses.filter(|node| **node == old).for_each(|node| *node = new);
        let renamed = |((parent, test, outcome), mask)| {
            ((parent, if test == old { new } else { test }, outcome), mask)
        };
        self.narrowed = self.narrowed.drain().map(renamed).collect();
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + Clone + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    pub fn inner_levels(&self) -> impl DoubleEndedIterator<Item = LevelId> + use<> {
        (1..self.levels.len() as u32).map(LevelId)
    }

    pub fn per_node<T: Clone>(&self, value: T) -> PerNode<T> {
        PerNode(vec![value; self.nodes.len()])
    }

    pub fn level_of(&self, node: NodeId) -> LevelId {
        self[self[node].mask].level
    }

    pub fn constant(&self, node: NodeId) -> Option<f64> {
        match self[node].op {
            Op::Input(Input::Constant(bits)) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    /// The operands, if the node is this operation on two.
    pub fn operands(&self, node: NodeId, op: Op) -> Option<(NodeId, NodeId)> {
        (self[node].op == op).then(|| (self[node].args[0], self[node].args[1]))
    }

    /// A test without the `!`s around it.
    pub fn plain_test(&self, mut test: NodeId, mut outcome: bool) -> (NodeId, bool) {
        while let Some((ONE, inner)) = self.operands(test, Op::Logic(Logic::AndNot)) {
            (test, outcome) = (inner, !outcome);
        }
        (test, outcome)
    }

    /// The lanes of `parent` in which a test has this outcome.
    pub fn narrow(&mut self, parent: MaskId, test: NodeId, outcome: bool) -> MaskId {
        let (test, outcome) = self.plain_test(test, outcome);
        if let Some(&mask) = self.narrowed.get(&(parent, test, outcome)) {
            return mask;
        }
        let node = if parent == ALL && outcome {
            test
        } else {
            let op = Op::Logic(if outcome { Logic::And } else { Logic::AndNot });
            self.add(op, &[self[parent].node, test], parent, self[test].at)
        };
        let level = self[parent].level;
        self.masks.push(Mask { parent, test: Some((test, outcome)), node, level, is_rest: false });
        let mask = MaskId(self.masks.len() as u32 - 1);
        self.narrowed.insert((parent, test, outcome), mask);
        mask
    }

    /// The mask that holds in just the lanes where a node does, if there is one.
    pub fn mask_of(&self, node: NodeId) -> Option<MaskId> {
        self.masks.iter().position(|mask| mask.node == node).map(|at| MaskId(at as u32))
    }

    /// A mask and those above it.
    pub fn ancestry(&self, mask: MaskId) -> impl Iterator<Item = MaskId> {
        std::iter::successors(Some(mask), |&mask| (mask != ALL).then(|| self[mask].parent))
    }

    pub fn is_within(&self, mask: MaskId, outer: MaskId) -> bool {
        self.ancestry(mask).any(|above| above == outer)
    }

    /// Whether the loop puts items in a list.
    pub fn grows(&self, list: ListId) -> bool {
        self.nodes.iter().any(|node| matches!(node.op, Op::Insert(other, _) if other == list))
    }

    /// Whether a node may run in more lanes than the program runs it in. In a list that the batch
    /// grows, it would read what later rounds have put there.
    pub fn can_speculate(&self, node: NodeId) -> bool {
        let op = self[node].op;
        op.is_pure() && !op.list().is_some_and(|list| self.grows(list))
    }

    /// Whether a test is known to have this outcome in every lane of a mask.
    pub fn implies(&self, mask: MaskId, test: NodeId, outcome: bool) -> bool {
        let (test, outcome) = self.plain_test(test, outcome);
        let is_stated = |above: MaskId| {
            self[above].test == Some((test, outcome)) || outcome && self[above].node == test
        };
        self.ancestry(mask).any(is_stated)
            || self.operands(test, Op::Logic(Logic::And)).is_some_and(|(a, b)| {
                lockstep_syntax::deep(|| match outcome {
                    true => self.implies(mask, b, true) && self.implies(mask, a, true),
                    false => self.implies(mask, b, false) || self.implies(mask, a, false),
                })
            })
    }

    /// Whether two masks are known to share no lane.
    pub fn are_disjoint(&self, a: MaskId, b: MaskId) -> bool {
        let excludes = |a, b| {
            self.ancestry(a)
                .filter_map(|above| self[above].test)
                .any(|(test, outcome)| self.implies(b, test, !outcome))
        };
        excludes(a, b) || excludes(b, a)
    }

    /// What a node needs: its operands and, unless it is light, its mask.
    pub fn needs(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let node = &self[node];
        node.args.iter().copied().chain((!node.op.is_light()).then(|| self[node.mask].node))
    }

    /// The nodes that must run: the essential ones, those in `wanted`, and all that they need.
    pub fn live(&self, wanted: impl IntoIterator<Item = NodeId>) -> PerNode<bool> {
        let essential = self.ids().filter(|&id| self[id].op.is_essential() && !self[id].is_covered);
        self.reach(essential.chain(wanted).chain([ONE]), |node, found| {
            found.extend(self.needs(node))
        })
    }

    /// The nodes reached from `from` by the edges that `next` gives.
    pub fn reach(
        &self,
        from: impl IntoIterator<Item = NodeId>,
        mut next: impl FnMut(NodeId, &mut Vec<NodeId>),
    ) -> PerNode<bool> {
        let mut reached = self.per_node(false);
        let mut stack = Vec::with_capacity(2 * self.nodes.len());
        stack.extend(from);
        while let Some(node) = stack.pop() {
            if !std::mem::replace(&mut reached[node], true) {
                next(node, &mut stack);
            }
        }
        reached
    }

    /// The nodes that depend on any of `sources`, by the edges that `depends` tests.
    pub fn dependants(
        &self,
        sources: &[NodeId],
        depends: impl Fn(NodeId, &PerNode<bool>) -> bool,
    ) -> PerNode<bool> {
        let mut found = self.per_node(false);
        sources.iter().for_each(|&source| found[source] = true);
        loop {
            let mut grew = false;
            for id in self.ids() {
                if !found[id] && depends(id, &found) {
                    (found[id], grew) = (true, true);
                }
            }
            if !grew {
                return found;
            }
        }
    }

    /// The nodes whose values are computed from any of `sources`.
    pub fn computed_from(&self, sources: &[NodeId]) -> PerNode<bool> {
        self.dependants(sources, |id, found| {
            !matches!(self[id].op, Op::Loop(_) | Op::Alive)
                && self[id].args.iter().any(|&arg| found[arg])
        })
    }

    /// Whether the lanes of a level come in round order: it is the top, or a spread in the top.
    pub fn is_in_order(&self, level: LevelId) -> bool {
        level == TOP || self[level].is_spread() && self[level].parent == TOP
    }

    /// The node of `level` that is `node` or the loop around it; `None` if it lies outside.
    pub fn unit_in(&self, level: LevelId, mut node: NodeId) -> Option<NodeId> {
        loop {
            match self.level_of(node) {
                own if own == level => return Some(node),
                TOP => return None,
                own => node = self[own].node,
            }
        }
    }
}
