//! Reads how one value comes from another as a list of steps `x = x op e`, each under a mask.
//!
//! Running the steps in program order, each in the lanes of its mask, gives the value. That is
//! what a reduction, a recurrence and an update of a cell have in common, however they are spelt.

use lockstep_syntax::deep;
use rustc_hash::FxHashMap;

use super::graph::{Args, Graph, MaskId, NodeId, PerNode};
use super::op::{Id, Op};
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
    pub fn of_round(graph: &mut Graph, output: NodeId) -> Option<Self> {
        let args = graph[output].args.clone();
        let (level, carried) = (graph[graph.level_of(args[1])].clone(), args[1]);
        let exits =
            level.exits.iter().zip(&args[2..]).map(|(&(exit, mask), &value)| (value, mask, exit));
        let ends: Vec<_> = exits.chain([(graph[carried].args[1], level.end, level.node)]).collect();
        let mut reader = Reader::new(graph, carried);
        let arms: Vec<_> = ends
            .iter()
            .map(|&(value, mask, node)| reader.arm(value, mask, node))
            .collect::<Option<_>>()?;
        let list = reader.union(arms.iter().flatten());
        for (arm, &(value, mask, _)) in arms.iter().zip(&ends) {
            let is_unseen =
                |step: &Step| arm.contains(step) || reader.graph.are_disjoint(step.mask, mask);
            if reader.derived[value] && !list.iter().all(is_unseen) {
                return None;
            }
        }
        reader.family.push(output);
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
            live[id] && !member[id] && !is_exempt(id) && graph.needs(id).any(|need| member[need])
        };
        !graph.ids().any(sees)
            && self.list.iter().all(|step| !member[step.operand] && !member[graph[step.mask].node])
    }

    /// Leaves the steps' checks to whatever runs the steps.
    pub fn cover(&self, graph: &mut Graph) {
        self.family.iter().for_each(|&node| graph[node].is_covered = true);
    }
}

/// Enters steps in the graph. The operands are `rows`, if given, `operand` and `mask` for each.
pub(super) fn encode(graph: &mut Graph, steps: &[Step], rows: Option<NodeId>) -> (Id, Args) {
    let args = steps
        .iter()
        .flat_map(|step| rows.into_iter().chain([step.operand, graph[step.mask].node]))
        .collect();
    (graph.add_steps(steps.iter().map(|step| step.combine)), args)
}

/// The narrowest mask that one node for all these steps can have.
pub(super) fn common_mask(graph: &Graph, steps: &[Step]) -> MaskId {
    let holds_all = |&mask: &MaskId| steps.iter().all(|step| graph.is_within(step.mask, mask));
    graph.ancestry(steps[0].mask).find(holds_all).expect("every mask is within the top one")
}

impl<'a> Reader<'a> {
    fn new(graph: &'a mut Graph, base: NodeId) -> Self {
        let derived = graph.computed_from(&[base]);
        Self { graph, base, derived, read: FxHashMap::default(), family: vec![base] }
    }

    /// The steps to a value that the lanes of `mask` take at `node`.
    fn arm(&mut self, value: NodeId, mask: MaskId, node: NodeId) -> Option<Vec<Step>> {
        if self.derived[value] {
            self.steps_to(value)
        } else {
            Some(vec![Step { combine: Combine::TAKE, operand: value, mask, node }])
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
            self.read.insert(value, steps);
        }
        self.read.get(&value).cloned()
    }

    fn read_node(&mut self, node: NodeId) -> Option<Vec<Step>> {
        let (args, mask) = (self.graph[node].args.clone(), self.graph[node].mask);
        let op = match self.graph[node].op {
            Op::Arith(op) => op,
            Op::Logic(Logic::And) => Arith::Min,
            Op::Logic(Logic::Or) => Arith::Max,
            Op::Select if !self.derived[args[0]] => {
                return self.read_select(node, args[0], args[1], args[2]);
            }
            Op::Output if matches!(self.graph[args[0]].op, Op::Loop(_)) => {
                let first = self.graph[args[1]].args[0];
                let mut steps = self.derived[first].then(|| self.steps_to(first))??;
                let inner = Steps::of_round(self.graph, node)?;
                steps.extend(inner.list);
                self.family.extend(inner.family);
                return Some(steps);
            }
            _ => return None,
        };
        let (before, operand, flipped) = match (self.derived[args[0]], self.derived[args[1]]) {
            (true, false) => (args[0], args[1], false),
            (false, true) => (args[1], args[0], !matches!(op, Arith::Add | Arith::Multiply)),
            _ => return None,
        };
        let mut steps = self.steps_to(before)?;
        steps.push(Step { combine: Combine { op, flipped }, operand, mask, node });
        Some(steps)
    }

    fn read_select(
        &mut self,
        node: NodeId,
        test: NodeId,
        then: NodeId,
        otherwise: NodeId,
    ) -> Option<Vec<Step>> {
        for (taken, kept, outcome) in [(then, otherwise, true), (otherwise, then, false)] {
            if !self.derived[taken] {
                let mut steps = self.steps_to(kept)?;
                let mask = self.graph.narrow(self.graph[node].mask, test, outcome);
                steps.push(Step { combine: Combine::TAKE, operand: taken, mask, node });
                return Some(steps);
            }
        }
        let arms = [self.steps_to(then)?, self.steps_to(otherwise)?];
        let (tested, mut steps) = (self.graph.mask_of(test), Vec::new());
        for (arm, other, outcome) in [(&arms[0], &arms[1], true), (&arms[1], &arms[0], false)] {
            for &step in arm {
                let graph = &mut *self.graph;
                let stays_in_arm = graph.implies(step.mask, test, outcome)
                    || !outcome
                        && tested.is_some_and(|tested| graph.are_disjoint(step.mask, tested));
                // An assignment cannot fault, so it may as well be made in its own arm alone.
                let can_narrow = step.combine == Combine::TAKE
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
