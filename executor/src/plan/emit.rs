//! Makes the finished plan: the instructions, and what a batch needs to know about them as a whole.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use super::cost::Costs;
use super::slots::{self, Item, Laid};
use super::{
    Block, Counted, Draft, Horizon, InnerLoop, Inputs, Instr, Packing, Plan, Refusal, Site, Source,
    StageCode, VariableSlots, Watch, report, schedule,
};
use crate::buffers::MAX_BUFFERS;
use crate::graph::{Bounds, Input, LevelId, NodeId, ONE, Op, PerNode, Sees, Sequence, TOP, Target};
use crate::lists::Visit;
use crate::names::Layout;
use crate::operator::{Arith, Combine, Family};
use crate::probe::{Bug, Decide, Guard, Kind, Mark, Path, Probe, Threshold};
use crate::scalar::{self, Assembly};
use crate::sets::sorted_set;

static SERIALS: AtomicU64 = AtomicU64::new(1);

/// A plan's graph, with all that the passes have found out about it.
#[derive(Clone, Copy)]
pub(super) struct Scheduled<'a> {
    pub draft: &'a Draft,
    pub layout: &'a Layout,
    pub live: &'a PerNode<bool>,
    pub kinds: &'a PerNode<Kind>,
    pub levels: &'a [Vec<NodeId>],
    pub sites: &'a [(NodeId, Site)],
}

impl Scheduled<'_> {
    /// What a batch fetches as it opens.
    pub fn inputs(&self) -> impl Iterator<Item = NodeId> {
        let graph = &self.draft.graph;
        graph.ids().filter(|&id| {
            self.live[id] && matches!(graph[id].op, Op::Input { .. } | Op::Constant { .. })
        })
    }

    /// The operations of its instructions.
    pub fn ops(&self) -> impl Iterator<Item = &Op<NodeId>> + Clone {
        self.levels.iter().flatten().map(|&id| &self.draft.graph[id].op)
    }

    /// Those of its serial stages too.
    pub fn all_ops(&self) -> impl Iterator<Item = &Op<NodeId>> + Clone {
        self.ops().chain(
            self.draft.stages.iter().flat_map(|stage| &stage.graph.nodes).map(|node| &node.op),
        )
    }

    pub fn site_of(&self, node: NodeId) -> Option<usize> {
        self.sites.iter().position(|&(site, _)| site == node)
    }
}

struct Emitter<'a> {
    plan: Scheduled<'a>,
    laid: &'a Laid,
    costs: &'a Costs<'a>,
    source: &'a Source<'a>,
    has_plan: &'a [bool],
    is_final: Vec<bool>,
}

pub(super) fn emit(
    plan: Scheduled,
    (source, root, has_plan): (&Source, LevelId, &[bool]),
    assembly: &mut Assembly,
    probe: &mut impl Probe,
) -> Result<Box<Plan>, Refusal> {
    let (graph, laid, costs) = (&plan.draft.graph, Laid::of(&plan)?, Costs(plan));
    let [unpacked, packed] = laid.buffers(&plan);
    if unpacked > MAX_BUFFERS {
        return Err(Refusal::too_large(graph[ONE].at));
    }
    let serial =
        plan.levels[TOP.index()].iter().find(|&&id| matches!(graph[id].op, Op::Serial { .. }));
    if let Some(&serial) =
        serial.filter(|_| !probe.passes(Guard::StageLeavesWork, costs.stages_pay(has_plan)))
    {
        return Err(Refusal::new(
            graph[serial].at,
            "nearly all that a round does needs the round before",
        ));
    }
    let mut stages = Vec::new();
    for stage in &plan.draft.stages {
        let live = stage.graph.live_in_rounds();
        let levels = schedule::schedule_stage(&stage.graph, &live)
            .map_err(|refusal| Refusal { cycle: None, ..refusal })?;
        let (code, variables) = (
            scalar::compile_stage(&stage.graph, (&levels, &live), (source.layout, assembly), probe),
            stage.variables,
        );
        probe.mark(if stage.is_full { Mark::FullStage } else { Mark::SerialStage });
        let steps = if stage.is_full {
            Vec::new()
        } else {
            report::serial_steps(&stage.graph, &levels[TOP.index()])
        };
        stages.push(StageCode {
            code,
            variables,
            is_uniform: stage.is_uniform.clone(),
            has_effects: stage.is_full,
            steps,
        });
    }

    let vars = plan.ops().flat_map(|op| match op {
        Op::Keep { var, .. } | Op::Fold { into: Target::Variable { var, .. }, .. } => {
            std::slice::from_ref(var)
        }
        Op::Fold { into: Target::Sums { vars }, .. } => vars,
        _ => &[],
    });
    let (vars, mut inputs) = (sorted_set(vars.copied().collect()), Inputs::default());
    for (id, slot) in plan.inputs().map(|id| (id, laid.slots[id])) {
        match graph[id].op {
            Op::Input { input: Input::Outer(var) } if vars.contains(&var) => {
                inputs.carried.push((slot, var))
            }
            Op::Input { input: Input::Outer(shared) } => inputs.fixed.push((slot, shared)),
            Op::Input { input: Input::Count(list) } => inputs.counts.push((slot, list)),
            Op::Input { input: Input::Counter } => inputs.counter = Some(slot),
            Op::Input { input: Input::Lane } => inputs.lane = Some(slot),
            _ => inputs.constants.extend(graph.constant(id).map(|x| (slot, x))),
        }
    }
    let lists = |wanted: &dyn Fn(&Op<NodeId>) -> bool| {
        sorted_set(plan.all_ops().filter(|op| wanted(op)).filter_map(Op::list).collect())
    };
    let (grown, ordered) = (lists(&|op| matches!(op, Op::Insert { .. })), lists(&Op::needs_order));
    let mut settled = lists(&|_| true);
    settled.retain(|list| {
        source.layout.is_keyed(*list)
            && !source.graph[root].held.contains(list)
            && !grown.contains(list)
    });
    let settled = settled
        .into_iter()
        .map(|list| (list, if ordered.contains(&list) { Visit::Part } else { Visit::Keys }));
    // A variable with steps at several levels, whose order always matters.
    let shuffled = plan.ops().filter_map(|op| match op {
        Op::Fold { steps, into: Target::Variable { var, sequence: Sequence::Shuffled } } => {
            Some((var, steps))
        }
        _ => None,
    });
    let defers_steps = vars.iter().any(|var| {
        let parts = shuffled.clone().filter(|part| part.0 == var).map(|part| part.1);
        parts.clone().count() > 1
            && matches!(
                Combine::family_of(parts.flatten().map(|step| step.combine)),
                None | Some(Family::Last)
            )
    });
    let runs_down = costs.runs_down();
    let is_final = final_writes(&plan, &laid.items, runs_down, probe);
    let emitter = Emitter { plan, laid: &laid, costs: &costs, source, has_plan, is_final };
    Ok(Box::new(Plan {
        serial: SERIALS.fetch_add(1, Ordering::Relaxed),
        inputs,
        code: emitter.instrs(0..laid.items.len()),
        stages: stages.into(),
        sites: plan.sites.iter().map(|(_, site)| site.clone()).collect(),
        always_logged: plan
            .sites
            .iter()
            .fold(0, |all, (_, site)| all | u64::from(site.watch == Watch::Keys) << site.group),
        vars: vars.into(),
        changed: lists(&|op| op.changed_list().is_some()).into(),
        shuffled: lists(&|op| matches!(op, Op::Insert { sequence: Sequence::Shuffled, .. })).into(),
        settled: settled.collect(),
        grown: grown.into(),
        lane_slots: laid.lane_slots,
        buffers: packed.min(MAX_BUFFERS),
        packing_room: if packed <= MAX_BUFFERS { usize::MAX } else { MAX_BUFFERS - unpacked },
        defers_steps,
        has_guard: plan.ops().any(|op| matches!(op, Op::Fail { .. })),
        has_early_loop: has_early_loop(&plan),
        horizon: Horizon::of(&plan),
        has_lane_work: plan.draft.stages.is_empty() || costs.lane_steps() > 0,
        runs_down,
        second: None,
        cost: costs.within(TOP),
        scalar_cost: costs.scalar_with_misses(),
        least_rounds: costs.least_rounds().min(probe.threshold(Threshold::LeastRounds)),
        facts: report::facts(&plan, source),
        verdict: report::verdict(&plan, costs.passes()),
    }))
}

fn has_early_loop(plan: &Scheduled) -> bool {
    let graph = &plan.draft.graph;
    plan.levels.iter().any(|nodes| {
        // The latest place in program order of the loops that have run.
        let mut latest = None;
        nodes.iter().map(|&id| &graph[id]).any(|node| {
            let is_overtaken = node.op.is_essential() && Some(node.order) < latest;
            latest = latest.max(matches!(node.op, Op::Loop { .. }).then_some(node.order));
            is_overtaken
        })
    })
}

/// For each item, whether it is a write after which nothing can stop the batch.
fn final_writes(
    plan: &Scheduled,
    items: &[Item],
    runs_down: bool,
    probe: &mut impl Probe,
) -> Vec<bool> {
    let (graph, mut is_final) = (&plan.draft.graph, vec![false; items.len()]);
    for (item, is_final) in items.iter().zip(&mut is_final).rev() {
        let Some((id, op)) = item.node.map(|id| (id, &graph[id].op)) else { continue };
        *is_final = graph.level_of(id) == TOP
            && op.column().is_some()
            && op.changed_list().is_some()
            && probe.takes(Path::FinalStore, []);
        let may_stop = match op {
            // A store of a mirrored batch stops it if its rows are not on a line.
            Op::Store { .. } => runs_down,
            Op::Fail { .. } if probe.planted(Bug::GuardAfterFinalStore) => false,
            Op::Find { sees: Sees::Old, .. } => true,
            // A counter's step cannot overflow.
            &Op::Arith { a, .. }
                if matches!(graph[a].op, Op::Whole { .. }) && graph.offset(a, id).is_some() =>
            {
                false
            }
            op => op.is_essential() && !op.takes_last_value(),
        };
        if may_stop || item.is_needed || plan.site_of(id).is_some() {
            break;
        }
    }
    is_final
}

/// Whether an operation takes cells of any width, and never gives back an operand as its result.
fn is_plain_pass(op: &Op<NodeId>) -> bool {
    matches!(
        op,
        Op::Arith { op: Arith::Add | Arith::Subtract | Arith::Multiply, .. }
            | Op::Term { .. }
            | Op::Compare { .. }
    )
}

impl Emitter<'_> {
    fn instrs(&self, mut indices: Range<usize>) -> Box<[Instr]> {
        let mut instrs = Vec::new();
        while let Some(index) = indices.next() {
            indices.start = indices.start.max(self.laid.items[index].end);
            instrs.push(lockstep_syntax::deep(|| self.instr(index)));
        }
        instrs.into()
    }

    fn instr(&self, index: usize) -> Instr {
        let (graph, Laid { items, slots, .. }, item) =
            (&self.plan.draft.graph, self.laid, &self.laid.items[index]);
        let (mask, inside) = (item.mask.unwrap_or(ONE), &items[index..item.end.max(index + 1)]);
        let (id, nodes) =
            (item.node.unwrap_or(mask), || inside.iter().filter_map(|item| item.node));
        let op = match item.node.map(|id| &graph[id].op) {
            // A batch looks for a uniform term in second place.
            Some(&Op::Arith { op: op @ Arith::Add, a, b })
                if self.plan.kinds[a] == Kind::Uniform =>
            {
                Op::Arith { op, a: slots[b], b: slots[a] }
            }
            op => op.map_or(Op::Region {}, |op| op.map(|operand| slots[operand])),
        };
        let changes = |id: NodeId| {
            graph[id].op.changed_list().is_some() || matches!(graph[id].op, Op::Serial { .. })
        };
        // A value may be cells of a column if it is loaded, or may be one of its operands.
        let may_be_view = |&id: &NodeId| {
            self.plan.kinds[id] == Kind::Lanes
                && !is_plain_pass(&graph[id].op)
                && self.laid.is_live_at(index, id)
        };
        let takes_narrow = |user: &Item| {
            let is_used = user.mask == Some(id)
                || user.reads.contains(&id)
                || user.node.is_some() && user.keeps.contains(&id);
            !is_used
                || user.mask != Some(id)
                    && user.node.is_some_and(|user| is_plain_pass(&graph[user].op))
        };
        let block = (item.end > 0).then(|| Block {
            body: self.instrs(index + 1..item.end),
            takes: self.laid.takes(index, self.plan.kinds),
            per_lane: nodes().map(|node| self.costs.per_lane(node)).sum(),
            packing: Packing::of(self.laid.takes(index, self.plan.kinds).len(), item.gives.len()),
            inner: if let Op::Loop { level, .. } = op {
                Some(self.inner_loop(level))
            } else {
                None
            },
        });
        Instr {
            to: slots[id],
            mask: slots[mask],
            kind: self.plan.kinds[id],
            site: item.node.and_then(|id| self.plan.site_of(id)).map(|site| site as u8),
            is_final: self.is_final[index],
            is_needed: item.is_needed,
            may_stay_narrow: matches!(op, Op::Load { .. }) && items.iter().all(takes_narrow),
            views: if nodes().any(changes) {
                self.laid.set_of(graph.ids().filter(may_be_view))
            } else {
                Box::default()
            },
            outs: match op {
                Op::Exit {} => item.reads.iter().map(|&node| slots[node]).collect(),
                Op::Serial { .. } => item.defines.iter().map(|&node| slots[node]).collect(),
                _ => self.laid.set_of(item.gives.iter().copied()),
            },
            block: block.map(Box::new),
            at: graph[id].at,
            op,
        }
    }

    fn inner_loop(&self, level: LevelId) -> InnerLoop {
        let (graph, slots) = (&self.plan.draft.graph, &self.laid.slots);
        let (info, variables) = (&graph[level], slots::variables(&self.plan, level).into_iter());
        let variable = |(start, result): (NodeId, Option<NodeId>)| {
            let (first, next) = graph.ends(start);
            VariableSlots {
                own: slots[start],
                first: slots[first],
                next: slots[next],
                result: result.map(|id| slots[id]),
            }
        };
        let variables: Box<[_]> = variables.map(variable).collect();
        InnerLoop {
            alive: slots[graph[info.mask].node],
            next_alive: slots[graph[info.end].node],
            counted: graph.bounds(level).zip(info.round).map(
                |(Bounds { from, to, is_work }, round)| Counted {
                    round: slots[round],
                    from: slots[from],
                    to: slots[to],
                    trips: slots[info.node],
                    is_work,
                },
            ),
            parents: info.parents.map(|parents| slots[parents]),
            can_assign_in_turn: (0..variables.len())
                .all(|at| variables[..at].iter().all(|before| before.own != variables[at].next)),
            variables,
            has_exits: !info.exits.is_empty(),
            cost: self.costs.within(level),
            own_plan: self.has_plan[info.source.index()].then(|| self.source.loop_of(info.source)),
        }
    }
}
