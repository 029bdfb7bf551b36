//! The executor's one intermediate form. Scalar code and lane code are both made from it.
//!
//! A graph is in SSA form and has no branches. Each node has a *mask*, the rounds in which it runs,
//! and an `if` leaves two masks and a `Select` for each variable that it assigns. A loop is a
//! *level*. Each read of a list names the write whose *version* of it it sees.
//!
//! ```text
//! for i in 0 .. n {                 v4 = round 0
//!   if xs[i].v > 0 {                v5 = find xs v4;  need xs v5;  v7 = load xs.v v5
//!     s = s + xs[i].v               v8 = less 0 v7
//!   }                               v9 = add v3 v7            if v8
//! }                                 v10 = select v8 v9 v3     (v3 = carried v2 v10)
//! ```
//!
//! Masks form a tree. A node is used only under its own mask or one below it, or by a select that
//! takes it only there; `verify` holds every pass to that. Only the graph keeps node ids from one
//! pass to the next, so [`Graph::replace`] and [`Graph::substitute`] reach every use.

mod dag;
mod lower;
mod op;
mod print;
mod survey;
mod verify;

pub(crate) use dag::{Dag, Form, Memory, written};
pub(crate) use lower::{Routine, lower};
pub(crate) use op::*;
pub(crate) use print::print;
pub(crate) use verify::verify;

use lockstep_syntax::{Span, Var, deep};
use rustc_hash::FxHashMap;

use crate::names::ListId;
use crate::operator::{Arith, Compare, Logic};
use crate::probe::{Bug, Path, Paths, Probe};

macro_rules! ids {
    ($($name:ident => $table:ident: $item:ty),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub(crate) struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::ops::Index<$name> for Graph {
            type Output = $item;
            #[inline]
            fn index(&self, id: $name) -> &$item {
                &self.$table[id.index()]
            }
        }

        impl std::ops::IndexMut<$name> for Graph {
            #[inline]
            fn index_mut(&mut self, id: $name) -> &mut $item {
                &mut self.$table[id.index()]
            }
        }
    )*};
}

ids!(NodeId => nodes: Node, MaskId => masks: Mask, LevelId => levels: Level);

impl Operand for NodeId {}

/// Every round.
pub(crate) const ALL: MaskId = MaskId(0);
/// What is in no loop of the graph: a handler's block, or the body of a plan's own loop.
pub(crate) const TOP: LevelId = LevelId(0);
/// The constant 1, which is also the mask of every lane.
pub(crate) const ONE: NodeId = NodeId(0);
pub(crate) const ZERO: NodeId = NodeId(1);

/// How far up a mask's tests are searched for what they imply. It keeps long chains of `else if` linear.
const MOST_TESTS: usize = 24;

/// Something about each node.
#[derive(Clone, Debug)]
pub(crate) struct PerNode<T>(Vec<T>);

impl<T> PerNode<T> {
    /// Whether it was made before a node was.
    pub fn lacks(&self, id: NodeId) -> bool {
        id.index() >= self.0.len()
    }
}

impl<T> std::ops::Index<NodeId> for PerNode<T> {
    type Output = T;
    #[inline]
    fn index(&self, id: NodeId) -> &T {
        &self.0[id.index()]
    }
}

impl<T> std::ops::IndexMut<NodeId> for PerNode<T> {
    #[inline]
    fn index_mut(&mut self, id: NodeId) -> &mut T {
        &mut self.0[id.index()]
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub op: Op<NodeId>,
    pub mask: MaskId,
    pub at: Span,
    /// Its place in program order. Nodes with one place go by their ids.
    pub order: u32,
    /// The latest write, or the start of a loop that writes, that it comes after in its memory.
    pub version: Option<NodeId>,
    /// Whether another node makes its checks and has its effects, so that only a use keeps it.
    pub is_covered: bool,
    /// The paths that made or changed it.
    pub paths: Paths,
}

#[derive(Clone, Debug)]
pub(crate) struct Mask {
    pub parent: MaskId,
    /// The test that narrows the parent, and how it comes out. A level's own mask has none.
    pub test: Option<(NodeId, bool)>,
    /// In a plan, the node that holds in just its lanes.
    pub node: NodeId,
    pub level: LevelId,
    /// Whether it is what is left of an inner loop's round, which the loop itself packs.
    pub is_rest: bool,
    depth: u32,
    /// An ancestor from which the others are reached in O(log depth) steps.
    skip: MaskId,
}

/// A variable that a loop assigns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Variable {
    /// Its name, unless the executor has made it up.
    pub name: Option<Var>,
    /// Its value as each round begins.
    pub start: NodeId,
    /// The `Result` that gives its value after the loop; at the top of a plan, its `Keep` if it has one.
    pub result: NodeId,
}

#[derive(Clone, Debug)]
pub(crate) struct Level {
    pub parent: LevelId,
    pub mask: MaskId,
    /// In a plan, the mask of the lanes that reach the end of a round.
    pub end: MaskId,
    /// The `Loop` node.
    pub node: NodeId,
    pub round: Option<NodeId>,
    /// The `Parent` node, if the loop is flattened.
    pub parents: Option<NodeId>,
    pub variables: Vec<Variable>,
    pub exits: Vec<NodeId>,
    /// In a plan, the level of the handler's graph that it comes from.
    pub source: LevelId,
    /// The keyed lists of which a variable holds a row as it begins, which must then not be sorted.
    pub held: Vec<ListId>,
    /// Whether it is too large for SSA form, and so keeps its variables in their registers.
    pub is_large: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Graph {
    pub nodes: Vec<Node>,
    pub masks: Vec<Mask>,
    pub levels: Vec<Level>,
    /// The rewrites since it was last verified.
    pub edits: usize,
    narrowed: FxHashMap<(MaskId, NodeId, bool), MaskId>,
}

impl Graph {
    pub fn new(at: Span) -> Self {
        let (nodes, masks) = (Vec::with_capacity(64), Vec::with_capacity(8));
        let mut graph =
            Self { nodes, masks, levels: Vec::new(), edits: 0, narrowed: Default::default() };
        let (test, depth) = (None, 0);
        let all =
            Mask { parent: ALL, test, node: ONE, level: TOP, is_rest: true, depth, skip: ALL };
        graph.masks.push(all);
        graph.push_level(TOP, ALL);
        [1.0, 0.0].into_iter().for_each(|x| _ = graph.add(Op::constant(x), ALL, at));
        graph
    }

    pub fn add(&mut self, op: Op<NodeId>, mask: MaskId, at: Span) -> NodeId {
        self.edits += 1;
        let id = NodeId(self.nodes.len() as u32);
        let (order, paths) = (2 * id.0 + 1, Paths::NONE);
        self.nodes.push(Node { op, mask, at, order, version: None, is_covered: false, paths });
        id
    }

    /// Adds a node just after another in program order.
    pub fn add_after(&mut self, other: NodeId, op: Op<NodeId>, mask: MaskId) -> NodeId {
        let node = self.add(op, mask, self[other].at);
        self[node].order = self[other].order;
        node
    }

    /// Adds a node just before another in program order.
    pub fn add_before(&mut self, other: NodeId, op: Op<NodeId>, mask: MaskId) -> NodeId {
        let node = self.add_after(other, op, mask);
        self[node].order &= !1;
        node
    }

    fn push_level(&mut self, parent: LevelId, mask: MaskId) -> LevelId {
        let (variables, exits, held) = Default::default();
        let (end, node, round, parents, source, is_large) = (mask, ONE, None, None, TOP, false);
        self.levels.push(Level {
            parent,
            mask,
            end,
            node,
            round,
            parents,
            variables,
            exits,
            source,
            held,
            is_large,
        });
        LevelId(self.levels.len() as u32 - 1)
    }

    /// Begins a loop under a mask. [`Self::close_level`] ends it.
    pub fn open_level(&mut self, entry: MaskId, at: Span) -> LevelId {
        let own = self.add_mask(entry, None, ONE);
        let level = self.push_level(self[entry].level, own);
        let alive = self.add(Op::Alive { the_loop: ONE }, own, at);
        (self[own].level, self[own].node, self[own].is_rest) = (level, alive, true);
        level
    }

    /// Adds a level's `Loop` node, and a `Result` for each variable: its name, its `Carried` node, its
    /// next value and its values at the exits.
    pub fn close_level(
        &mut self,
        level: LevelId,
        bounds: Option<Bounds<NodeId>>,
        variables: impl IntoIterator<Item = (Option<Var>, NodeId, NodeId, Vec<NodeId>)>,
    ) {
        let Mask { parent: entry, node: alive, .. } = self[self[level].mask];
        let the_loop = self.add(Op::Loop { level, bounds }, entry, self[alive].at);
        (self[level].node, self[alive].op) = (the_loop, Op::Alive { the_loop });
        for (name, start, next, at_exits) in variables {
            self[start].op = Op::Carried { first: self.ends(start).0, next };
            let result = Op::Result { the_loop, carried: start, at_exits };
            let result = self.add(result, entry, self[alive].at);
            self[level].variables.push(Variable { name, start, result });
        }
    }

    /// Adds a mask. [`Self::narrow`] looks for an equal one first.
    pub fn add_mask(
        &mut self,
        parent: MaskId,
        test: Option<(NodeId, bool)>,
        node: NodeId,
    ) -> MaskId {
        let Mask { level, depth, skip, .. } = self[parent];
        let far = self[skip].skip;
        let is_even = depth - self[skip].depth == self[skip].depth - self[far].depth;
        let (depth, skip) = (depth + 1, if is_even { far } else { parent });
        self.masks.push(Mask { parent, test, node, level, is_rest: false, depth, skip });
        MaskId(self.masks.len() as u32 - 1)
    }

    /// In a plan, the lanes of `parent` in which a test has this outcome.
    pub fn narrow(&mut self, parent: MaskId, test: NodeId, outcome: bool) -> MaskId {
        let (test, outcome) = self.plain_test(test, outcome);
        if let Some(&mask) = self.narrowed.get(&(parent, test, outcome)) {
            return mask;
        }
        let op = if outcome { Logic::And } else { Logic::AndNot };
        let node = match parent == ALL && outcome {
            true => test,
            false => {
                self.add(Op::Logic { op, a: self[parent].node, b: test }, parent, self[test].at)
            }
        };
        let mask = self.add_mask(parent, Some((test, outcome)), node);
        self.narrowed.insert((parent, test, outcome), mask);
        mask
    }

    /// Makes the test of a mask that of its parent, and the other way round. Nothing runs under the parent alone.
    pub fn swap_tests(&mut self, inner: MaskId) {
        let outer = self[inner].parent;
        let tests = [inner, outer].map(|mask| self[mask].test.expect("it has a test"));
        self.narrowed.retain(|&(parent, ..), mask| parent != outer && *mask != outer);
        for (mask, (test, outcome)) in [outer, inner].into_iter().zip(tests) {
            let (op, a) =
                (if outcome { Logic::And } else { Logic::AndNot }, self[self[mask].parent].node);
            self[mask].test = Some((test, outcome));
            self.replace(self[mask].node, Op::Logic { op, a, b: test });
        }
    }

    /// Moves a pure node to a wider mask, and as early as it can run, so that it splits no branch.
    pub fn lift(&mut self, node: NodeId, mask: MaskId) {
        let mut order = self[self[mask].node].order;
        let mut follow = |need: NodeId| {
            order = order.max(if self[need].op.is_given() { 0 } else { self[need].order })
        };
        self[node].op.each_operand(&mut follow);
        self[node].version.into_iter().for_each(follow);
        let is_after_loop = |&operand: &NodeId| matches!(self[operand].op, Op::Result { .. });
        let results = self[node].op.operands().into_iter().filter(is_after_loop);
        (self[node].order, self[node].mask) =
            (results.map(|id| self[id].order).fold(order, u32::max), mask);
    }

    /// Gives a node another operation. All its uses see the new one.
    pub fn replace(&mut self, node: NodeId, op: Op<NodeId>) {
        (self[node].op, self[node].is_covered, self.edits) = (op, false, self.edits + 1);
    }

    /// Has everything that uses one node use another.
    pub fn substitute(&mut self, old: NodeId, new: NodeId) {
        self.credit_all(self[old].paths, new);
        let renamed = |node: NodeId| if node == old { new } else { node };
        for node in self.nodes.iter_mut().filter(|node| node.op.operands().contains(&old)) {
            node.op = node.op.map(renamed);
        }
        for mask in &mut self.masks {
            mask.node = renamed(mask.node);
            mask.test = mask.test.map(|(test, outcome)| (renamed(test), outcome));
        }
        let narrowed = self.narrowed.drain();
        self.narrowed =
            narrowed.map(|(key, mask)| ((key.0, renamed(key.1), key.2), mask)).collect();
    }

    /// Notes that a path has made or changed a node.
    pub fn credit(&mut self, path: Path, node: NodeId) -> NodeId {
        self.credit_all(Paths::NONE.with(path), node)
    }

    pub fn credit_all(&mut self, paths: Paths, node: NodeId) -> NodeId {
        (self[node].paths, self.edits) = (self[node].paths.union(paths), self.edits + 1);
        node
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = NodeId> + Clone + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    /// Whether a node comes after one and before another in program order.
    pub fn is_between(&self, node: NodeId, first: NodeId, last: NodeId) -> bool {
        let [node, first, last] = [node, first, last].map(|id| (self[id].order, id));
        first < node && node < last
    }

    /// The live nodes, in program order.
    pub fn in_order(&self, live: &PerNode<bool>) -> Vec<NodeId> {
        let mut nodes: Vec<_> = self.ids().filter(|&id| live[id]).collect();
        nodes.sort_by_key(|&id| self[id].order);
        nodes
    }

    /// The live nodes that are instructions, level by level and in program order.
    pub fn by_level(&self, live: &PerNode<bool>) -> Vec<Vec<NodeId>> {
        let mut levels = vec![Vec::new(); self.levels.len()];
        for id in self.in_order(live).into_iter().filter(|&id| !self[id].op.is_given()) {
            levels[self.level_of(id).index()].push(id);
        }
        levels
    }

    pub fn inner_levels(&self) -> impl DoubleEndedIterator<Item = LevelId> + use<> {
        (1..self.levels.len() as u32).map(LevelId)
    }

    pub fn per_node<T: Clone>(&self, value: T) -> PerNode<T> {
        PerNode(vec![value; self.nodes.len()])
    }

    #[inline]
    pub fn level_of(&self, node: NodeId) -> LevelId {
        self[self[node].mask].level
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

    /// Whether the lanes of a level come in round order: it is the top, or is flattened in the top.
    pub fn is_in_order(&self, level: LevelId) -> bool {
        level == TOP || self[level].parents.is_some() && self[level].parent == TOP
    }

    pub fn bounds(&self, level: LevelId) -> Option<Bounds<NodeId>> {
        if let Op::Loop { bounds, .. } = self[self[level].node].op { bounds } else { None }
    }

    /// A variable's first value and its next.
    pub fn ends(&self, start: NodeId) -> (NodeId, NodeId) {
        match self[start].op {
            Op::Carried { first, next } | Op::Start { first, next } => (first, next),
            _ => unreachable!("it is a variable"),
        }
    }

    pub fn constant(&self, node: NodeId) -> Option<f64> {
        if let Op::Constant { bits } = self[node].op { Some(f64::from_bits(bits)) } else { None }
    }

    /// The operands, if the node is this arithmetic.
    pub fn arith(&self, node: NodeId, wanted: Arith) -> Option<(NodeId, NodeId)> {
        match self[node].op {
            Op::Arith { op, a, b } if op == wanted => Some((a, b)),
            _ => None,
        }
    }

    /// The constant that takes `from` to `to`, if one add or subtract does.
    pub fn offset(&self, from: NodeId, to: NodeId) -> Option<f64> {
        match self[to].op {
            Op::Arith { op: Arith::Add, a, b } if a == from => self.constant(b),
            Op::Arith { op: Arith::Subtract, a, b } if a == from => Some(-self.constant(b)?),
            _ => None,
        }
    }

    /// The rows of an access to a column.
    pub fn rows(&self, access: NodeId) -> NodeId {
        self[access].op.rows().expect("it is an access")
    }

    /// A test without the `!`s around it.
    pub fn plain_test(&self, mut test: NodeId, mut outcome: bool) -> (NodeId, bool) {
        while let Op::Logic { op: Logic::AndNot, a: ONE, b } = self[test].op {
            (test, outcome) = (b, !outcome);
        }
        (test, outcome)
    }

    /// The `min` or `max` that `if test { then } else { otherwise }` is, down to ties between zeros.
    pub fn extreme(
        &self,
        [test, then, otherwise]: [NodeId; 3],
        probe: &impl Probe,
    ) -> Option<Op<NodeId>> {
        // `if !flag { flag = true }`, and the reverse.
        match (then, otherwise) {
            (flag, ONE) if flag == test => {
                return Some(Op::Arith { op: Arith::Max, a: test, b: ONE });
            }
            (ZERO, flag) if flag == test => {
                return Some(Op::Arith { op: Arith::Min, a: test, b: ZERO });
            }
            _ => {}
        }
        let Op::Compare { op: compare, a: low, b: high } = self[test].op else { return None };
        let op = match (then, otherwise) {
            taken if taken == (high, low) => Arith::Max,
            taken if taken == (low, high) => Arith::Min,
            _ => return None,
        };
        let tie_takes_then = match compare {
            Compare::Less => false,
            Compare::LessEqual => !probe.planted(Bug::TieGoesToFirst),
            Compare::Equal | Compare::NotEqual => return None,
        };
        let (a, b) = if tie_takes_then { (then, otherwise) } else { (otherwise, then) };
        Some(Op::Arith { op, a, b })
    }

    /// A mask and those above it.
    pub fn ancestry(&self, mask: MaskId) -> impl Iterator<Item = MaskId> {
        std::iter::successors(Some(mask), |&mask| (mask != ALL).then(|| self[mask].parent))
    }

    pub fn is_within(&self, mut mask: MaskId, outer: MaskId) -> bool {
        while self[mask].depth > self[outer].depth {
            let Mask { parent, skip, .. } = self[mask];
            mask = if self[skip].depth >= self[outer].depth { skip } else { parent };
        }
        mask == outer
    }

    /// The narrowest mask that has all the rounds of two.
    pub fn common_mask(&self, a: MaskId, b: MaskId) -> MaskId {
        self.ancestry(a).find(|&above| self.is_within(b, above)).unwrap_or(ALL)
    }

    /// The nearest tests that lead to a mask, with their outcomes.
    pub fn tests(&self, mask: MaskId) -> impl Iterator<Item = (NodeId, bool)> {
        self.ancestry(mask).take(MOST_TESTS).filter_map(|above| self[above].test)
    }

    /// Whether a test is known to have this outcome in every round of a mask.
    pub fn implies(&self, mask: MaskId, test: NodeId, outcome: bool) -> bool {
        self.follows(test, outcome, 6, &|test, outcome| {
            let is_own = |above: MaskId| outcome && self[above].node == test;
            self.tests(mask).any(|known| known == (test, outcome))
                || self.ancestry(mask).take(MOST_TESTS).any(is_own)
        })
    }

    /// Whether a test's outcome follows from those that are `known`, by `&&` and `||` so many deep.
    pub fn follows(
        &self,
        test: NodeId,
        outcome: bool,
        depth: u32,
        known: &impl Fn(NodeId, bool) -> bool,
    ) -> bool {
        let (test, outcome) = self.plain_test(test, outcome);
        let part = |test, outcome| deep(|| self.follows(test, outcome, depth - 1, known));
        known(test, outcome)
            || match self[test].op {
                Op::Logic { op, a, b } if depth > 0 => {
                    let second = outcome != (op == Logic::AndNot);
                    match outcome == (op != Logic::Or) {
                        true => part(b, second) && part(a, outcome),
                        false => part(b, second) || part(a, outcome),
                    }
                }
                _ => false,
            }
    }

    /// Whether two masks are known to share no round.
    pub fn are_disjoint(&self, a: MaskId, b: MaskId) -> bool {
        let excludes = |a, b| self.tests(a).any(|(test, outcome)| self.implies(b, test, !outcome));
        excludes(a, b) || excludes(b, a)
    }

    /// Shows `see` what a node needs in lanes: its operands and, unless it is light, its mask.
    #[inline]
    pub fn each_need(&self, id: NodeId, mut see: impl FnMut(NodeId)) {
        let node = &self[id];
        node.op.each_operand(&mut see);
        if let Op::Loop { level, .. } = node.op {
            see(self[self[level].end].node);
            let flattened = self[level].variables.iter().filter(|_| self[level].parents.is_some());
            flattened.for_each(|variable| see(self.ends(variable.start).0));
        }
        if !node.op.is_light() {
            see(self[node.mask].node);
        }
    }

    /// Whether a node needs one that is `wanted`, directly.
    pub fn needs_any(&self, id: NodeId, wanted: impl Fn(NodeId) -> bool) -> bool {
        let mut found = false;
        self.each_need(id, |need| found |= wanted(need));
        found
    }

    /// The nodes that run whether or not they are used.
    pub fn essential(&self) -> impl Iterator<Item = NodeId> {
        self.ids().filter(|&id| self[id].op.is_essential() && !self[id].is_covered)
    }

    /// The nodes that must run in lanes: the essential ones, those `wanted`, and all that they need.
    pub fn live(&self, wanted: impl IntoIterator<Item = NodeId>) -> PerNode<bool> {
        self.needed_by(self.essential().chain(wanted).chain([ONE]))
    }

    /// Some nodes and all that they need in lanes.
    pub fn needed_by(&self, nodes: impl IntoIterator<Item = NodeId>) -> PerNode<bool> {
        self.reach(nodes, |node, found| self.each_need(node, |need| found.push(need)))
    }

    /// As [`Self::needed_by`], without what a variable needs of the round before.
    pub fn needed_within_round(&self, nodes: impl IntoIterator<Item = NodeId>) -> PerNode<bool> {
        self.reach(nodes, |node, found| match self[node].op {
            Op::Start { .. } => {}
            _ => self.each_need(node, |need| found.push(need)),
        })
    }

    /// The nodes that must run one round at a time, where a mask is its tests.
    pub fn live_in_rounds(&self) -> PerNode<bool> {
        let mut is_entered = vec![false; self.masks.len()];
        self.reach(self.essential(), |node, found| {
            self[node].op.each_operand(|operand| found.push(operand));
            let masks = self.ancestry(self[node].mask);
            let new =
                masks.take_while(|mask| !std::mem::replace(&mut is_entered[mask.index()], true));
            found.extend(new.filter_map(|mask| Some(self[mask].test?.0)));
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
        let mut has_grown = true;
        while std::mem::take(&mut has_grown) {
            for id in self.ids() {
                if !found[id] && depends(id, &found) {
                    (found[id], has_grown) = (true, true);
                }
            }
        }
        found
    }

    /// The nodes whose values are computed from any of `sources` within a round.
    pub fn computed_from(&self, sources: &[NodeId]) -> PerNode<bool> {
        self.dependants(sources, |id, found| {
            let (op, mut is_found) = (&self[id].op, false);
            op.each_operand(|operand| is_found |= found[operand]);
            is_found && !matches!(op, Op::Loop { .. } | Op::Alive { .. } | Op::Start { .. })
        })
    }

    /// Whether the graph puts items in a list.
    pub fn grows(&self, list: ListId) -> bool {
        self.nodes.iter().any(|node| matches!(node.op, Op::Insert { list: own, .. } if own == list))
    }

    /// Whether a node may run in more lanes than the program runs it in. In a list that the batch
    /// grows, it would read what later rounds have put there.
    pub fn can_speculate(&self, node: NodeId) -> bool {
        self[node].op.is_pure() && !self[node].op.list().is_some_and(|list| self.grows(list))
    }
}
