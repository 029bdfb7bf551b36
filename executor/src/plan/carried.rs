//! Gives each variable that passes from round to round a way to run in lanes.
//!
//! If nothing else sees its changing value, its steps are a *reduction*. Otherwise each lane needs
//! the value that its round begins with: from a *scan* of the steps, or, where the value steers its
//! own steps or several variables feed each other, from a *chain* of scalar operations.

use lockstep_syntax::Var;

use super::graph::{ALL, Args, Carry, Graph, Node, NodeId, ONE, PerNode, TOP, Variable, ZERO};
use super::kinds::Linear;
use super::op::{Id, Input, Op, Sequence};
use super::steps::{Step, Steps, common_mask, encode};
use super::{Chain, ChainStep, Refusal, Role};
use crate::frame::Reg;
use crate::operator::{Arith, Combine, Family};
use crate::probe::{Decide, Guard, Mark, Path, Probe};

/// What becomes of the variables that a loop assigns.
#[derive(Debug, Default)]
pub(super) struct Carried {
    /// The registers that a batch writes.
    pub registers: Vec<Reg>,
    pub roles: Vec<(Var, Role)>,
    pub chains: Vec<(NodeId, Chain)>,
    /// Whether some variable has steps at several levels whose order always matters.
    pub stages: bool,
}

struct Resolver<'a, P> {
    graph: &'a mut Graph,
    probe: &'a mut P,

    done: Carried,
}

/// Whether a loop looks up items in a list that it grows.
fn is_read(graph: &Graph, count: Carry) -> bool {
    let Op::Input(Input::Count(list)) = graph[count.first].op else { return false };
    graph.nodes.iter().any(|node| matches!(node.op, Op::Find(other, _) if other == list))
}

/// Resolves the variables that every round moves by a constant, whose keys are then on lines.
pub(super) fn resolve_counters(
    graph: &mut Graph,

    probe: &mut impl Probe,
) -> Result<Carried, Refusal> {
    let mut resolver = Resolver { graph, probe, done: Carried::default() };
    for start in resolver.starts() {
        let Some(carry) = resolver.open(start) else { continue };
        let graph = &*resolver.graph;
        let steps =
            [Arith::Add, Arith::Subtract].map(|op| graph.operands(carry.end, Op::Arith(op)));
        let is_counter = steps
            .into_iter()
            .flatten()
            .any(|(from, by)| from == carry.start && graph.constant(by).is_some());
        let is_key = |node: &Node| {
            matches!(node.op, Op::Find(..)) && Linear::of(graph, node.args[0]).has(carry.start)
        };
        let is_wanted = || is_read(graph, carry) || graph.nodes.iter().any(is_key);
        if is_counter
            && graph[carry.end].mask == ALL
            && is_wanted()
            && resolver.probe.takes(Path::Counter, [])
        {
            resolver.graph.credit(Path::Counter, start);
            resolver.recur(carry)?;
        }
    }

    Ok(resolver.done)
}

pub(super) fn resolve(
    graph: &mut Graph,

    done: Carried,
    probe: &mut impl Probe,
) -> Result<Carried, Refusal> {
    let mut resolver = Resolver { graph, probe, done };
    for start in resolver.starts() {
        if resolver.open(start).is_some_and(|carry| resolver.reduce(carry)) {
            resolver.graph.carries.retain(|open| open.start != start);
        }
    }
    loop {
        let live = resolver.live();
        let is_due = |carry: &&Carry| live[carry.start] || carry.variable.has_register();
        let Some(&carry) = resolver.graph.carries.iter().find(is_due) else {
            return Ok(resolver.done);
        };
        resolver.recur(carry)?;
    }
}

impl<P: Probe> Resolver<'_, P> {
    /// The open variables, by the nodes that name them whatever is rewritten meanwhile.
    fn starts(&self) -> Vec<NodeId> {
        self.graph.carries.iter().map(|carry| carry.start).collect()
    }

    fn open(&self, start: NodeId) -> Option<Carry> {
        self.graph.carries.iter().copied().find(|carry| carry.start == start)
    }

    /// The variables' last values that are still to be written back.
    fn wanted(&self) -> impl Iterator<Item = &Carry> {
        self.graph.carries.iter().filter(|carry| carry.variable.has_register())
    }

    fn live(&self) -> PerNode<bool> {
        self.graph.live(self.wanted().map(|carry| carry.end))
    }

    /// Notes a variable's role, and returns its number if a batch writes it back.
    fn enrol(&mut self, carry: Carry, role: Role) -> Option<Id> {
        if let Variable::Named(var) = carry.variable {
            self.done.roles.push((var, role));
        }
        let Op::Input(Input::Outer(reg)) = self.graph[carry.first].op else { return None };
        self.done.registers.push(reg);
        Some(self.done.registers.len() as Id - 1)
    }

    fn reduce(&mut self, carry: Carry) -> bool {
        if !carry.variable.has_register() {
            return false;
        }
        let Some(steps) = Steps::between(self.graph, carry.start, carry.end, ALL) else {
            return false;
        };
        let feeds_another = self
            .wanted()
            .any(|other| other.start != carry.start && steps.family.contains(&other.end));
        let is_private = steps.are_private(self.graph, &self.live(), |_| false);
        if steps.list.is_empty()
            || !self.probe.takes(
                Path::Reduction,
                [
                    (Guard::NothingSeesVariable, is_private),
                    (Guard::FeedsNoVariable, !feeds_another),
                ],
            )
        {
            return false;
        }

        let groups: Vec<_> = steps
            .list
            .chunk_by(|a, b| self.graph[a.mask].level == self.graph[b.mask].level)
            .collect();
        let combines: Vec<_> = steps.list.iter().map(|step| step.combine).collect();

        self.done.stages |=
            groups.len() > 1 && matches!(Combine::family_of(&combines), None | Some(Family::Last));
        let is_last = Combine::family_of(&combines) == Some(Family::Last);
        let var = self
            .enrol(carry, if is_last { Role::Last } else { Role::Reduction })
            .expect("it has a register");
        let sequence = if groups.len() > 1 { Sequence::Shuffled } else { Sequence::InOrder };
        for group in groups {
            let node = self.add_reduction(var, group, sequence);
            self.graph.credit(Path::Reduction, node);
        }
        steps.cover(self.graph);
        self.graph[carry.start].op = self.graph[carry.first].op;
        true
    }

    fn add_reduction(&mut self, var: Id, group: &[Step], sequence: Sequence) -> NodeId {
        let (steps, args) = encode(self.graph, group, None);
        let (mask, last) = (common_mask(self.graph, group), group[group.len() - 1].node);
        let node = self.graph.add_beside(last, Op::Reduce { var, steps, sequence }, &args, mask);
        // Taking the last value cannot fail, so it waits until the batch's size is settled.
        if self.graph[mask].level == TOP
            && sequence == Sequence::InOrder
            && group.iter().all(|step| step.combine == Combine::TAKE)
        {
            (self.graph[node].order, self.graph[node].mask) = (u32::MAX, ALL);
        }
        node
    }

    /// Ends a variable's turn: it keeps what the last lane has in `last`.
    fn write_back(&mut self, carry: Carry, role: Role, last: NodeId) {
        self.graph.carries.retain(|open| open.start != carry.start);
        if let Some(var) = self.enrol(carry, role) {
            let step = Step { combine: Combine::TAKE, operand: last, mask: ALL, node: carry.start };
            self.add_reduction(var, &[step], Sequence::InOrder);
        }
    }

    /// The nodes that depend on a variable's start and that its end depends on, across rounds too;
    /// and all the nodes that depend on its start.
    fn cycle(&self, carry: Carry) -> (Vec<NodeId>, PerNode<bool>) {
        let graph = &*self.graph;
        let edges = |node: NodeId| {
            let end =
                self.graph.carries.iter().find(|open| open.start == node).map(|open| open.end);
            graph[node].args.iter().copied().chain([graph[graph[node].mask].node]).chain(end)
        };
        let before = graph.reach([carry.end], |node, found| found.extend(edges(node)));
        let after =
            graph.dependants(&[carry.start], |node, found| edges(node).any(|edge| found[edge]));
        (graph.ids().filter(|&id| before[id] && after[id]).collect(), after)
    }

    fn recur(&mut self, carry: Carry) -> Result<(), Refusal> {
        let (cycle, after) = self.cycle(carry);
        if cycle.is_empty() {
            self.probe.mark(Mark::PlanDelay);
            let step =
                Step { combine: Combine::TAKE, operand: carry.end, mask: ALL, node: carry.end };
            self.scan(carry, &[step]);
            self.write_back(carry, Role::Recurrence, carry.end);
            return Ok(());
        }
        let members: Vec<_> =
            self.graph.carries.iter().copied().filter(|open| cycle.contains(&open.start)).collect();
        let starts: Vec<_> = members.iter().map(|member| member.start).collect();
        let derived = self.graph.computed_from(&starts);

        if cycle.iter().any(|&node| {
            self.graph.level_of(node) != TOP || matches!(self.graph[node].op, Op::Loop(_))
        }) {
            return self
                .steady(&members, "this value passes from round to round through an inner loop");
        }
        let is_stuck = |&node: &NodeId| {
            let op = self.graph[node].op;
            !(if derived[node] {
                op.is_scalar() || op == Op::Start
            } else {
                self.graph.can_speculate(node)
            })
        };
        if cycle.iter().any(is_stuck) {
            return self.steady(&members, "this value passes from round to round through a list");
        }
        // An operand that is only steered by the value can be computed in every lane beforehand.
        let steered: Vec<_> = cycle.iter().copied().filter(|&node| !derived[node]).collect();
        if !steered.is_empty() {
            if !self.probe.takes(Path::Speculate, []) {
                return self.steady(&members, "this value steers what it is computed from");
            }
            for node in steered {
                let is_free = |&mask: &_| {
                    !self.graph.ancestry(mask).any(|above| after[self.graph[above].node])
                };
                let free = self.graph.ancestry(self.graph[node].mask).find(is_free).unwrap_or(ALL);
                self.graph[node].mask = free;
                self.graph.credit(Path::Speculate, node);
            }
            return Ok(());
        }
        let steps =
            (members.len() == 1).then(|| Steps::between(self.graph, carry.start, carry.end, ALL));
        // Reading the steps may have added masks.
        let derived = self.graph.computed_from(&starts);
        if let Some(steps) = steps.flatten() {
            if steps.list.is_empty() {
                self.graph.substitute(carry.start, carry.first);
                self.graph.carries.retain(|open| open.start != carry.start);
                return Ok(());
            }
            let is_steered = steps.list.iter().any(|step| derived[self.graph[step.mask].node]);
            if !is_steered && self.probe.takes(Path::Scan, []) {
                self.graph.credit(Path::Scan, carry.start);
                self.scan(carry, &steps.list);
                steps.cover(self.graph);
                self.graph.replace(carry.end, Op::After, &[carry.start]);
                self.write_back(carry, Role::Recurrence, carry.end);
                return Ok(());
            }
        }
        self.chain(&members, &derived)
    }

    /// The last resort for a variable that only some rounds assign, as `best` in a search for the
    /// best item: it is uniform, and a guard keeps those rounds out of the batch.
    fn steady(&mut self, members: &[Carry], why: &'static str) -> Result<(), Refusal> {
        for &carry in members {
            let Variable::Named(var) = carry.variable else { continue };
            let Some(assigned) = self.assigned(carry, carry.end, 16) else { continue };
            if !self.probe.takes(Path::Steady, []) {
                break;
            }
            self.graph.credit(Path::Steady, carry.start);
            self.graph.add_beside(carry.end, Op::Guard, &[assigned], ALL);
            self.graph[carry.start].op = self.graph[carry.first].op;
            self.done.roles.push((var, Role::Steady));
            self.graph.carries.retain(|open| open.start != carry.start);
            return Ok(());
        }
        Err(Refusal { at: self.graph[members[0].start].at, why })
    }

    /// The mask of the lanes in which `value` is not simply a variable's start, unless that is all.
    fn assigned(&mut self, carry: Carry, value: NodeId, depth: u32) -> Option<NodeId> {
        if value == carry.start {
            return Some(ZERO);
        }
        let node = self.graph[value].clone();
        let (Op::Select, 1..) = (node.op, depth) else { return None };
        let arms = [node.args[1], node.args[2]].map(|arm| self.assigned(carry, arm, depth / 2));
        let [then, otherwise] = arms.map(|arm| arm.unwrap_or(ONE));
        (arms != [None, None]).then(|| {
            self.graph.add_beside(value, Op::Select, &[node.args[0], then, otherwise], node.mask)
        })
    }

    fn scan(&mut self, carry: Carry, steps: &[Step]) {
        let (steps, mut args) = encode(self.graph, steps, None);
        args.push(carry.first);
        self.graph.replace(carry.start, Op::Scan(steps), &args);
    }

    fn chain(&mut self, members: &[Carry], derived: &PerNode<bool>) -> Result<(), Refusal> {
        let graph = &mut *self.graph;
        let is_member = |node: NodeId| members.iter().any(|member| member.start == node);
        let ends = members.iter().map(|member| member.end);
        let used = graph.reach(ends, |node, found| {
            if derived[node] && !is_member(node) {
                found.extend(&graph[node].args);
            }
        });
        let inputs: Vec<_> = graph.ids().filter(|&id| used[id] && !derived[id]).collect();
        let body: Vec<_> =
            graph.ids().filter(|&id| used[id] && derived[id] && !is_member(id)).collect();
        let starts = members.iter().map(|member| member.start);
        let registers: Vec<_> =
            starts.chain(inputs.iter().copied()).chain(body.iter().copied()).collect();
        let at = graph[members[0].start].at;
        if registers.len() > usize::from(u8::MAX) {
            return Err(Refusal::too_large(at));
        }
        let register = |node: NodeId| {
            registers.iter().position(|&other| other == node).expect("it is used") as u8
        };
        let steps = body.iter().map(|&node| {
            let args = &graph[node].args;
            ChainStep {
                op: graph[node].op,
                to: register(node),
                args: std::array::from_fn(|at| register(args[at.min(args.len() - 1)])),
                is_checked: graph[node].mask == ALL,
            }
        });
        let chain = Chain {
            steps: steps.collect(),
            ends: members.iter().map(|member| register(member.end)).collect(),
        };
        for &node in &body {
            graph[node].is_covered |= graph[node].mask == ALL;
        }
        let args: Args = members.iter().map(|member| member.first).chain(inputs).collect();
        let node =
            graph.add_beside(members[0].start, Op::Chain(self.done.chains.len() as Id), &args, ALL);
        self.done.chains.push((node, chain));
        for &member in members {
            self.graph.replace(member.start, Op::Output, &[node]);
            self.graph.credit(Path::PlanChain, member.start);
            let last = self.graph.add_beside(member.start, Op::After, &[member.start], ALL);
            if body.contains(&member.end) {
                self.graph.replace(member.end, Op::After, &[member.start]);
            }
            self.write_back(member, Role::Chain, last);
        }
        Ok(())
    }
}
