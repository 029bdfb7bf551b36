//! The planner: one plan per loop, made at load and read-only afterwards.
//!
//! `build` turns the body into a graph without branches; `carried` finds a way for each variable
//! that passes between rounds; `memory` does the same for lists; `schedule` orders the nodes and
//! `emit` gives them slots. A loop that any of these cannot take has a [`Refusal`] instead.

mod appended;
mod build;
mod carried;
mod choice;
mod code;
mod cost;
mod effects;
mod emit;
mod forward;
mod graph;
mod kinds;
mod likely;
mod memory;
mod nested;
mod offer;
mod op;
mod promote;
mod report;
mod schedule;
mod steps;
mod sums;
mod survey;
mod unroll;
mod values;

pub(crate) use code::*;
pub(crate) use cost::Cost;
pub(crate) use memory::MAX_SITES;
use op::Input;
pub use op::Kind;
pub(crate) use op::{Id, Op, Sees, Sequence};
pub use report::{Facts, LoopReport, Role, Verdict, Writes};

use std::sync::atomic::{AtomicU64, Ordering};

use lockstep_syntax::Span;

use crate::batch::{MAX_BUFFERS, MAX_VARS, Val};
use crate::frame::{Reg, Registers};
use crate::lists::Visit;
use crate::loaded::sorted_set;
use crate::names::{ListId, Loop, Names};
use crate::operator::{Combine, Family};
use crate::probe::{Bug, Decide, Guard, Mark, Path, Probe, Threshold};
use crate::rounds::{ChainCode, LoopId};
use build::Built;
use graph::{LevelId, TOP};
use memory::{Accesses, Ambition};
use survey::{Depth, Survey};

static SERIALS: AtomicU64 = AtomicU64::new(1);

/// A loop and its plan, if it has one.
#[derive(Debug)]
pub(crate) struct Planned {
    pub at: Span,
    pub outcome: Result<Box<Plan>, Refusal>,
}

impl Planned {
    /// A loop whose body is still being compiled.
    pub fn pending() -> Self {
        Self { at: Span::default(), outcome: Err(Refusal { at: Span::default(), why: "" }) }
    }
}

/// Why a loop has no plan.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Refusal {
    at: Span,
    why: &'static str,
}

impl Refusal {
    fn too_large(at: Span) -> Self {
        Self { at, why: "the loop is too large for one plan" }
    }
}

/// A loop to plan, with the registers that its scalar code uses.
#[derive(Clone, Copy)]
pub(crate) struct Root<'a> {
    pub id: LoopId,
    pub the_loop: Loop<'a>,
    pub counter: Reg,
    pub total: Reg,
    pub seen: Reg,
}

/// What the planner needs to know of the code around a loop.
pub(crate) struct Surroundings<'a> {
    pub names: &'a Names<'a>,
    /// Every loop so far; those in this one's body come after it, and are planned.
    pub loops: &'a [Planned],
    pub is_keyed: &'a dyn Fn(ListId) -> bool,
    /// Whether a variable holds a row of a list, which then must not be sorted.
    pub is_held: &'a dyn Fn(ListId) -> bool,
}

pub(crate) fn plan(
    root: Root,
    around: &Surroundings,
    registers: &mut Registers,
    probe: &mut impl Probe,
) -> Result<Box<Plan>, Refusal> {
    let survey = Survey::of(root.the_loop.body, Depth::Top, around.names)?;
    let has_second_plans = probe.allows(Path::SecondPlan, []);
    let mut attempt = |ambition, may_unroll| {
        let built = build::build(root, around.names, &survey, may_unroll, probe)?;
        finish(built, root, around, &survey, ambition, registers, probe)
    };
    let outcome = match attempt(Ambition::Reorder, true) {
        Err(_) if survey.has_short_loop => attempt(Ambition::Reorder, false),
        outcome => outcome,
    };
    match outcome {
        Err(_) if !survey.stored.is_empty() => attempt(Ambition::ProgramOrder, false),
        Ok(mut plan) => {
            if plan.could_swap && has_second_plans {
                plan.other_order =
                    attempt(Ambition::OtherOrder, !plan.facts.unrolled.is_empty()).ok();
                probe.mark(Mark::SecondPlan);
            }
            Ok(plan)
        }
        refusal => refusal,
    }
}

fn finish<P: Probe>(
    Built { mut graph, follows_a_queue, unrolled }: Built,
    root: Root,
    around: &Surroundings,
    survey: &Survey,
    ambition: Ambition,
    registers: &mut Registers,
    probe: &mut P,
) -> Result<Box<Plan>, Refusal> {
    let graph = &mut graph;
    let (mut counters, mut has_guessed) = (Default::default(), false);
    if ambition != Ambition::ProgramOrder {
        let tails = appended::tails(graph, survey, around);
        counters = carried::resolve_counters(graph, probe)?;
        promote::promote(graph, probe);
        forward::forward(graph, probe);
        for tail in tails {
            has_guessed |= tail.hand_on(graph, ambition == Ambition::Reorder, probe);
        }
    }
    let carried = carried::resolve(graph, counters, probe)?;
    let keyed = sorted_set(
        graph
            .nodes
            .iter()
            .filter_map(|node| node.op.list())
            .filter(|&list| (around.is_keyed)(list))
            .collect(),
    );
    if !graph.updates.is_empty() || graph.levels.len() > 1 {
        let kinds = kinds::kinds(graph, probe);
        memory::tally(graph, &kinds, ambition, probe);
        memory::spread(graph, &keyed, &kinds, probe);
    }
    let (kinds, accesses) = (kinds::kinds(graph, probe), Accesses::of(graph, &keyed));
    memory::sequence(graph, &accesses, probe);
    let sites = memory::sites(graph, &accesses, &kinds, probe)?;
    sums::pair_products(graph, &accesses.live, &carried.registers);
    sums::gather_sums(graph, &accesses.live);
    let accesses = Accesses::of(graph, &keyed);
    let live = &accesses.live;
    let (levels, could_swap) = schedule::schedule(graph, live, &accesses, &kinds, ambition, probe)?;
    let mut emitted = emit::emit(graph, live, &kinds, &levels)?;
    let [unpacked, packed] = emitted.buffers;
    if unpacked > MAX_BUFFERS || carried.registers.len() > MAX_VARS {
        return Err(Refusal::too_large(root.the_loop.at));
    }

    let costs = cost::Costs { graph, kinds: &kinds, levels: &levels, sites: &sites };
    let mut is_taken = |chain| {
        probe.takes(Path::PlanChain, [(Guard::ChainLeavesWork, !costs.is_overwhelming(chain))])
    };
    if let Some(&(chain, _)) = carried.chains.iter().find(|(_, chain)| !is_taken(chain)) {
        return Err(Refusal {
            at: graph[chain].at,
            why: "nearly all that a round does needs the round before",
        });
    }
    let (runs_down, mut may_stop) = (costs.runs_down(), false);
    for (node, instr) in emitted.code.iter_mut().rev() {
        let is_region = matches!(instr.op, Op::Region { .. });
        instr.site = sites
            .iter()
            .position(|(site, _)| site == node)
            .filter(|_| !is_region)
            .map(|index| index as u8);
        if let Some((_, site)) = instr.site.map(|index| &sites[usize::from(index)]) {
            (instr.is_on_one_line, instr.rivals) = (
                site.watch != Watch::Keys && !site.is_looped && instr.args.len() <= 3,
                site.rivals,
            );
            let before = sites.iter().map(|(_, other)| !other.is_looped && other.rank < site.rank);
            instr.rivals_before =
                before.zip(0..).map(|(is_before, bit)| u64::from(is_before) << bit).sum();
            let is_writer = |(_, other): &&(_, Site)| {
                other.group == site.group && other.access == Access::Write
            };
            instr.is_only_writer = sites.iter().filter(is_writer).count() == 1
                && graph.is_in_order(graph.level_of(*node));
            if !matches!(instr.likely, Likely::Store(_) | Likely::Cells(..) | Likely::OneCell(_)) {
                instr.likely = Likely::Any;
            }
        }
        instr.is_final = !may_stop
            && graph.level_of(*node) == TOP
            && instr.op.column().is_some()
            && instr.op.changed_list().is_some()
            && probe.takes(Path::FinalStore, []);
        may_stop |= instr.site.is_some()
            || match instr.op {
                // A store of a mirrored batch stops it if its rows are not on a line.
                Op::Store(_) => runs_down,
                Op::Reduce { steps, .. } => {
                    Combine::family_of(&graph.steps[usize::from(steps)]) != Some(Family::Last)
                }
                Op::Guard if probe.planted(Bug::GuardAfterFinalStore) => false,
                op => op.is_essential() || matches!(op, Op::Find(_, Sees::Old)),
            };
    }
    sums::join_sums(graph, &mut emitted.code);

    for index in 0..emitted.code.len() {
        if let Op::Region { len, .. } = emitted.code[index].1.op {
            let body = emitted.code[index + 1..][..len.into()].iter().map(|&(node, _)| node);
            emitted.code[index].1.op = Op::Region { len, is_heavy: costs.is_worth_packing(body) };
        }
    }
    for (index, inner) in emitted.loops.iter_mut().enumerate() {
        let level = LevelId(index as u32 + 1);
        let is_same = |planned: &Planned| {
            planned.outcome.is_ok() && planned.at == graph[graph[level].node].at
        };
        let rival = around.loops[root.id.0 as usize..].iter().position(is_same);
        (inner.cost, inner.rival) =
            (costs.within(level), rival.map(|offset| LoopId(root.id.0 + offset as u32)));
    }
    let mut inputs = Inputs::default();
    for &(slot, input) in &emitted.inputs {
        match input {
            Input::Constant(bits) => {
                inputs.constants.push((slot, Val::uniform(f64::from_bits(bits))))
            }
            Input::Outer(reg) if carried.registers.contains(&reg) => {
                inputs.carried.push((slot, reg))
            }
            Input::Outer(reg) => inputs.fixed.push((slot, reg)),
            Input::Count(list) => inputs.counts.push((slot, list)),
            Input::Counter(reg) => inputs.counter = Some((slot, reg)),
        }
    }
    let ops = || emitted.code.iter().map(|(_, instr)| instr.op);
    let has_guard = ops().any(|op| op == Op::Guard);
    let grown = accesses.grown_lists(graph);
    let settled = keyed
        .iter()
        .filter(|&&list| !(around.is_held)(list) && !grown.contains(&list))
        .map(|&list| {
            let in_order = [Op::RowAt(list), Op::Position(list), Op::KeysBelow(list)];
            (list, if ops().any(|op| in_order.contains(&op)) { Visit::Part } else { Visit::Keys })
        });
    let chains = carried.chains.iter().map(|(node, chain)| {
        let is_streamed = |(at, &arg)| at >= chain.ends.len() && kinds[arg] != Kind::Uniform;
        let is_streamed = graph[*node].args.iter().enumerate().map(is_streamed).collect();
        ChainCode::new(chain, is_streamed, registers, probe)
    });
    let mut plan = Box::new(Plan {
        chains: chains.collect(),
        changed: sorted_set(ops().filter_map(Op::changed_list).collect()).into(),
        settled: settled.collect(),
        shuffled: Box::default(),
        stages: carried.stages,
        could_swap: could_swap || has_guessed,
        has_guard,
        scalar_cost: costs.scalar_with_misses(),
        other_order: None,
        passes: costs.passes(),
        cost: costs.within(TOP),
        least_rounds: costs.least_rounds().min(probe.threshold(Threshold::LeastRounds)),
        runs_down,
        serial: SERIALS.fetch_add(1, Ordering::Relaxed),
        inputs,
        grown: grown.clone().into(),
        code: emitted.code.into_iter().map(|(_, instr)| instr).collect(),
        steps: std::mem::take(&mut graph.steps).into(),

        loops: emitted.loops.into(),
        always_logged: (sites.iter())
            .fold(0, |all, (_, site)| all | u64::from(site.watch == Watch::Keys) << site.group),
        sites: sites.into_iter().map(|(_, site)| site).collect(),
        vars: carried.registers.into(),
        lane_slots: emitted.lane_slots,
        buffers: packed.min(MAX_BUFFERS),
        packing_room: if packed <= MAX_BUFFERS { usize::MAX } else { MAX_BUFFERS - unpacked },
        follows_a_queue,
        facts: Facts { variables: carried.roles, unrolled, ..Facts::default() },
    });
    plan.shuffled = grown.into_iter().filter(|&list| !plan.is_in_order(list)).collect();
    list_facts(&mut plan, survey, around.names);
    if P::WATCHES {
        graph.report_meetings(probe);
    }
    Ok(plan)
}

/// Reads off the finished instructions what they do about each list that the survey saw changed.
fn list_facts(plan: &mut Plan, survey: &Survey, names: &Names) {
    for &(list, field) in &survey.stored {
        let instrs = || {
            plan.code.iter().filter(|instr| instr.op.column() == Some(names.column(list, field)))
        };
        let writes = if instrs().any(|instr| instr.site.is_some()) {
            Writes::Checked
        } else if instrs().any(|instr| instr.op.is_update()) {
            Writes::Tallied
        } else {
            Writes::Unchecked
        };
        if instrs().any(|instr| instr.op.changed_list().is_some()) {
            plan.facts.columns.push((list, field, writes));
        }
    }
    for growth in
        survey.grown.iter().filter(|growth| plan.changed.contains(&names.list(growth.list)))
    {
        plan.facts.grown.push((growth.list, !plan.shuffled.contains(&names.list(growth.list))));
    }
}
