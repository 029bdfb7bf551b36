//! Reads how one value comes from another as a list of steps `x = x op e`, each under a mask.
//!
//! Running the steps in program order, each in the lanes of its mask, gives the value. That is
//! what a reduction, a recurrence and an update of a cell have in common, however they are spelt.

use lockstep_syntax::deep;
use rustc_hash::FxHashMap;

use crate::graph::{self, Graph, MaskId, NodeId, Op, PerNode};
use crate::operator::{Arith, Combine, Logic};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Step {
    pub combine: Combine,
    pub operand: NodeId,
    pub mask: MaskId,
    /// The node whose place in program order it has.
    pub node: NodeId,
}

#[derive(Debug)]
pub(super) struct Steps {
    pub list: Vec<Step>,
    /// The nodes that hold the changing value, from the first to the last.
    pub family: Vec<NodeId>,
}

struct Reader<'a> {
    graph: &'a mut Graph,
    base: NodeId,
    derived: PerNode<bool>,
    read: FxHashMap<NodeId, Vec<Step>>,
    family: Vec<NodeId>,
}

impl Steps {
    /// How `value`, in the lanes of `mask`, comes from `base`.
    pub fn between(graph: &mut Graph, base: NodeId, value: NodeId, mask: MaskId) -> Option<Self> {
        let mut reader = Reader::new(graph, base);
        let list = reader.arm(value, mask, value)?;
        Some(Self { list, family: reader.family })
    }

    /// What one round of an inner loop does to a variable, by whichever way it ends.
    pub fn of_round(graph: &mut Graph, result: NodeId) -> Option<Self> {
        let Op::Result { carried, ref at_exits, .. } = graph[result].op else { return None };
        let level = &graph[graph.level_of(carried)];
        let exits =
            level.exits.iter().zip(at_exits).map(|(&exit, &value)| (value, graph[exit].mask, exit));
        let ends: Vec<_> = exits.chain([(graph.ends(carried).1, level.end, level.node)]).collect();
        let mut reader = Reader::new(graph, carried);
        let arms = ends.iter().map(|&(value, mask, node)| reader.arm(value, mask, node));
        let arms: Vec<_> = arms.collect::<Option<_>>()?;
        let list = reader.union(arms.iter().flatten());
        for (arm, &(value, mask, _)) in arms.iter().zip(&ends) {
            let is_unseen =
                |step: &Step| arm.contains(step) || reader.graph.are_disjoint(step.mask, mask);
            if reader.derived[value] && !list.iter().all(is_unseen) {
                return None;
            }
        }
        reader.family.push(result);
        Some(Self { list, family: reader.family })
    }

    /// Whether no live node but those that `is_exempt` sees the changing value.
    pub fn are_private(
        &self,
        graph: &Graph,
        live: &PerNode<bool>,
        is_exempt: impl Fn(NodeId) -> bool,
    ) -> bool {
        let mut member = graph.per_node(false);
        self.family.iter().for_each(|&node| member[node] = true);
        let sees = |id: NodeId| {
            live[id] && !member[id] && !is_exempt(id) && graph.needs_any(id, |need| member[need])
        };
        !graph.ids().any(sees)
            && self.list.iter().all(|step| !member[step.operand] && !member[graph[step.mask].node])
    }

    /// Leaves the steps' checks to the fold that takes them.
    pub fn cover(&self, graph: &mut Graph) {
        self.family.iter().for_each(|&node| graph[node].is_covered = true);
    }
}

/// Steps as a fold has them, each at `rows` if it has any.
pub(super) fn of_fold(
    graph: &Graph,
    steps: &[Step],
    rows: Option<NodeId>,
) -> Vec<graph::Step<NodeId>> {
    let of = |&Step { combine, operand, mask, .. }| graph::Step {
        combine,
        rows,
        operand,
        mask: graph[mask].node,
    };
    steps.iter().map(of).collect()
}

/// The narrowest mask that one node for all these steps can have.
pub(super) fn common_mask(graph: &Graph, steps: &[Step]) -> MaskId {
    steps.iter().fold(steps[0].mask, |mask, step| graph.common_mask(mask, step.mask))
}

impl<'a> Reader<'a> {
    fn new(graph: &'a mut Graph, base: NodeId) -> Self {
        let derived = graph.computed_from(&[base]);
        Self { graph, base, derived, read: FxHashMap::default(), family: vec![base] }
    }

    /// The steps to a value that the lanes of `mask` take at `node`.
    fn arm(&mut self, value: NodeId, mask: MaskId, node: NodeId) -> Option<Vec<Step>> {
        match self.derived[value] {
            true => self.steps_to(value),
            false => Some(vec![Step { combine: Combine::TAKE, operand: value, mask, node }]),
        }
    }

    fn union<'s>(&self, steps: impl Iterator<Item = &'s Step>) -> Vec<Step> {
        let mut all: Vec<Step> = steps.copied().collect();
        all.sort_by_key(|step| (self.graph[step.node].order, step.node));
        all.dedup();
        all
    }

    fn steps_to(&mut self, value: NodeId) -> Option<Vec<Step>> {
        if value == self.base {
            return Some(Vec::new());
        }
        if !self.read.contains_key(&value) {
            let steps = deep(|| self.read_node(value))?;
            self.family.push(value);
            // A choice may take a step of both its arms twice over, and a chain of choices would double them again and again.
            (steps.len() <= 2 * self.family.len()).then_some(())?;
            self.read.insert(value, steps);
        }
        self.read.get(&value).cloned()
    }

    fn read_node(&mut self, node: NodeId) -> Option<Vec<Step>> {
        let (op, a, b) = match self.graph[node].op {
            Op::Arith { op, a, b } => (op, a, b),
            Op::Logic { op: Logic::And, a, b } => (Arith::Min, a, b),
            Op::Logic { op: Logic::Or, a, b } => (Arith::Max, a, b),
            Op::Select { test, then, otherwise } if !self.derived[test] => {
                return self.read_select(node, test, [then, otherwise]);
            }
            Op::Result { carried, .. } => {
                let first = self.graph.ends(carried).0;
                let mut steps = self.derived[first].then(|| self.steps_to(first))??;
                let inner = Steps::of_round(self.graph, node)?;
                steps.extend(inner.list);
                self.family.extend(inner.family);
                return Some(steps);
            }
            _ => return None,
        };
        let (before, operand, flipped) = match (self.derived[a], self.derived[b]) {
            (true, false) => (a, b, false),
            (false, true) => (b, a, !matches!(op, Arith::Add | Arith::Multiply)),
            _ => return None,
        };
        let mut steps = self.steps_to(before)?;
        steps.push(Step {
            combine: Combine { op, flipped },
            operand,
            mask: self.graph[node].mask,
            node,
        });
        Some(steps)
    }

    fn read_select(
        &mut self,
        node: NodeId,
        test: NodeId,
        [then, otherwise]: [NodeId; 2],
    ) -> Option<Vec<Step>> {
        for (taken, kept, outcome) in [(then, otherwise, true), (otherwise, then, false)] {
            if !self.derived[taken] {
                let mut steps = self.steps_to(kept)?;
                let mask = self.graph.narrow(self.graph[node].mask, test, outcome);
                steps.push(Step { combine: Combine::TAKE, operand: taken, mask, node });
                return Some(steps);
            }
        }
        let (arms, mut steps) = ([self.steps_to(then)?, self.steps_to(otherwise)?], Vec::new());
        let tested =
            self.graph.masks.iter().position(|mask| mask.node == test).map(|at| MaskId(at as u32));
        for (arm, other, outcome) in [(&arms[0], &arms[1], true), (&arms[1], &arms[0], false)] {
            for &step in arm {
                let graph = &mut *self.graph;
                let stays_in_arm = graph.implies(step.mask, test, outcome)
                    || !outcome
                        && tested.is_some_and(|tested| graph.are_disjoint(step.mask, tested));
                // A step that was shared with another arm, or that cannot fault, may be taken in its own arm alone.
                let can_narrow = (step.combine == Combine::TAKE || !step.combine.op.can_fault())
                    && graph[step.mask].level == graph.level_of(node)
                    && graph.is_within(step.mask, graph[node].mask);
                steps.push(match other.contains(&step) || stays_in_arm {
                    true => step,
                    false if can_narrow => {
                        Step { mask: graph.narrow(step.mask, test, outcome), ..step }
                    }
                    false => return None,
                });
            }
        }
        Some(self.union(steps.iter()))
    }
}
