//! Gives each variable that passes from round to round a way to run in lanes.
//!
//! If nothing else sees its changing value, its steps are a *reduction*. Otherwise each lane needs the
//! value that its round begins with, from a *scan* of the steps. A variable that steers its own steps,
//! or that feeds and is fed by others, is on a cycle that is left to a serial stage.
//!
//! ```text
//! v1 = start $0 v3                         v2 = load xs.v …
//! v3 = add v1 v2;  keep $0 v3       →      reduce $0 (add v2 in 1)
//! ```

use super::steps::{self, Step, Steps};
use super::{Draft, Refusal};
use crate::graph::{ALL, Graph, NodeId, ONE, Op, PerNode, Sequence, TOP, Target, Variable, ZERO};
use crate::operator::{Combine, Family};
use crate::probe::{Decide, Guard, Mark, Path, Probe, Role};
use lockstep_syntax::FaultKind;

pub(super) fn resolve(draft: &mut Draft, probe: &mut impl Probe) -> Result<(), Refusal> {
    for variable in draft.graph[TOP].variables.clone() {
        if let Some(role) = reduce(&mut draft.graph, variable, probe) {
            close(draft, variable, role);
        }
    }
    while !draft.graph[TOP].variables.is_empty() {
        let (live, graph) = (draft.graph.live([]), &mut draft.graph);
        let Some(&variable) = graph[TOP].variables.iter().find(|variable| live[variable.start])
        else {
            break;
        };
        if let Some((variable, role)) = recur(graph, variable, probe)? {
            close(draft, variable, role);
        }
    }
    // What is left is assigned in every round before anything reads it.
    for variable in draft.graph[TOP].variables.clone() {
        close(draft, variable, Role::Last);
    }
    Ok(())
}

/// Notes that a variable has its way.
pub(super) fn close(draft: &mut Draft, variable: Variable, role: Role) {
    draft.graph[TOP].variables.retain(|open| open.start != variable.start);
    draft.facts.variables.extend(variable.name.map(|name| (name, role)));
}

fn reduce(
    graph: &mut Graph,
    Variable { start, result: keep, .. }: Variable,
    probe: &mut impl Probe,
) -> Option<Role> {
    let Op::Keep { var, value } = graph[keep].op else { return None };
    let steps = Steps::between(graph, start, value, ALL).filter(|steps| !steps.list.is_empty())?;
    let is_private = steps.are_private(graph, &graph.live([]), |user| user == keep);
    probe.takes(Path::Reduction, [(Guard::NothingSeesVariable, is_private)]).then_some(())?;
    let groups: Vec<_> =
        steps.list.chunk_by(|a, b| graph[a.mask].level == graph[b.mask].level).collect();
    let sequence = if groups.len() > 1 { Sequence::Shuffled } else { Sequence::InOrder };
    for group in groups {
        let fold = Op::Fold {
            steps: steps::of_fold(graph, group, None),
            into: Target::Variable { var, sequence },
        };
        let (mask, last) = (steps::common_mask(graph, group), group[group.len() - 1].node);
        let fold = graph.add_after(last, fold, mask);
        // Taking the last value cannot fail, so it waits until the batch's size is settled.
        if graph[mask].level == TOP && graph[fold].op.takes_last_value() {
            graph[fold].mask = ALL;
        }
        graph.credit(Path::Reduction, fold);
    }
    steps.cover(graph);
    graph[keep].is_covered = true;
    graph.substitute(start, graph.ends(start).0);
    let is_last =
        Combine::family_of(steps.list.iter().map(|step| step.combine)) == Some(Family::Last);
    Some(if is_last { Role::Last } else { Role::Reduction })
}

/// The dependence cycle through a variable.
pub(super) struct Cycle {
    nodes: Vec<NodeId>,
    members: Vec<Variable>,
    /// What depends on the variable, and what is computed from the members' values.
    after: PerNode<bool>,
    derived: PerNode<bool>,
}

impl Cycle {
    pub fn of(graph: &Graph, start: NodeId) -> Self {
        let mask_of = |node: NodeId| graph[graph[node].mask].node;
        let before = graph.reach([graph.ends(start).1], |node, found| {
            graph.each_need(node, |need| found.push(need));
            found.push(mask_of(node));
        });
        let after = graph.dependants(&[start], |node, found| {
            found[mask_of(node)] || graph.needs_any(node, |need| found[need])
        });
        let nodes: Vec<_> = graph.ids().filter(|&id| before[id] && after[id]).collect();
        let members: Vec<_> = graph[TOP]
            .variables
            .iter()
            .copied()
            .filter(|open| nodes.contains(&open.start))
            .collect();
        let derived =
            graph.computed_from(&members.iter().map(|member| member.start).collect::<Vec<_>>());
        Self { nodes, members, after, derived }
    }

    /// Why it is more than arithmetic, if it is.
    fn obstacle(&self, graph: &Graph) -> Option<&'static str> {
        let is_stuck = |&node: &NodeId| match self.derived[node] {
            true => !graph[node].op.is_arithmetic() && !matches!(graph[node].op, Op::Start { .. }),
            false => !graph.can_speculate(node),
        };
        if self
            .nodes
            .iter()
            .any(|&node| graph.level_of(node) != TOP || matches!(graph[node].op, Op::Loop { .. }))
        {
            Some("this value passes from round to round through an inner loop")
        } else {
            self.nodes
                .iter()
                .any(is_stuck)
                .then_some("this value passes from round to round through a list")
        }
    }

    /// Has the operands that its values only steer computed in every lane beforehand. Returns whether there were any.
    pub fn speculate(&self, graph: &mut Graph, probe: &mut impl Probe) -> bool {
        let steered: Vec<_> =
            self.nodes.iter().copied().filter(|&node| !self.derived[node]).collect();
        if steered.is_empty() || self.obstacle(graph).is_some() || !probe.takes(Path::Speculate, [])
        {
            return false;
        }
        for node in steered {
            let is_free =
                |&mask: &_| !graph.ancestry(mask).any(|above| self.after[graph[above].node]);
            let free = graph.ancestry(graph[node].mask).find(is_free);
            graph[node].mask = free.unwrap_or(ALL);
            graph.credit(Path::Speculate, node);
        }
        true
    }
}

/// Takes a step towards a value in each lane for a variable. Returns the one that has its way now, if any has.
fn recur(
    graph: &mut Graph,
    variable: Variable,
    probe: &mut impl Probe,
) -> Result<Option<(Variable, Role)>, Refusal> {
    let (start, (first, next), cycle) =
        (variable.start, graph.ends(variable.start), Cycle::of(graph, variable.start));
    let scan = |graph: &mut Graph, steps: &[Step]| {
        graph.replace(
            start,
            Op::Fold { steps: steps::of_fold(graph, steps, None), into: Target::Running { first } },
        );
        Ok(Some((variable, Role::Recurrence)))
    };
    if cycle.nodes.is_empty() {
        probe.mark(Mark::PlanDelay);
        return scan(
            graph,
            &[Step { combine: Combine::TAKE, operand: next, mask: ALL, node: next }],
        );
    } else if let Some(why) = cycle.obstacle(graph) {
        let steady = cycle.members.iter().find(|&&member| steady(graph, member, probe).is_some());
        return steady
            .map(|&member| Some((member, Role::Steady)))
            .ok_or(Refusal::cycle(graph, start, why));
    } else if cycle.speculate(graph, probe) {
        return Ok(None);
    }
    let is_own = cycle.members.len() == 1 && cycle.nodes.iter().all(|&node| cycle.derived[node]);
    let steps = is_own.then(|| Steps::between(graph, start, next, ALL)).flatten();
    // Reading the steps may have added masks.
    let derived = graph.computed_from(&[start]);
    match steps.filter(|steps| !steps.list.iter().any(|step| derived[graph[step.mask].node])) {
        Some(steps) if steps.list.is_empty() => {
            graph.substitute(start, first);
            Ok(Some((variable, Role::Recurrence)))
        }
        Some(steps) if probe.takes(Path::Scan, []) => {
            steps.cover(graph);
            graph.credit(Path::Scan, start);
            graph.replace(next, Op::After { start });
            scan(graph, &steps.list)
        }
        _ => Err(Refusal::cycle(graph, start, "each round needs what the one before has computed")),
    }
}

/// A way for a variable that only some rounds assign, as `best` in a search for the best item: it
/// is uniform, and a guard keeps those rounds out of the batch.
fn steady(
    graph: &mut Graph,
    Variable { name, start, result }: Variable,
    probe: &mut impl Probe,
) -> Option<()> {
    let (first, next) = graph.ends(start);
    let assigned = name.and_then(|_| assigned(graph, start, next, 16))?;
    probe.takes(Path::Steady, []).then_some(())?;
    let mask = graph.narrow(ALL, assigned, true);
    let guard = graph.add_after(next, Op::Fail { kind: FaultKind::Limit }, mask);
    graph.credit(Path::Steady, guard);
    graph[result].is_covered = true;
    graph.substitute(start, first);
    Some(())
}

/// The mask of the lanes in which `value` is not simply a variable's start, unless that is all.
fn assigned(graph: &mut Graph, start: NodeId, value: NodeId, depth: u32) -> Option<NodeId> {
    if value == start {
        return Some(ZERO);
    }
    let (Op::Select { test, then, otherwise }, 1..) = (graph[value].op.clone(), depth) else {
        return None;
    };
    let arms = [then, otherwise].map(|arm| assigned(graph, start, arm, depth / 2));
    let [then, otherwise] = arms.map(|arm| arm.unwrap_or(ONE));
    (arms != [None, None])
        .then(|| graph.add_after(value, Op::Select { test, then, otherwise }, graph[value].mask))
}
