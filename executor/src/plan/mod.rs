//! The planner: one plan per loop, made at load and read-only afterwards.
//!
//! A loop's part of the graph goes through the passes that [`Planner::attempt`] lists. Where one of
//! them meets a dependence cycle that cannot run in lanes, `serial` makes that cycle a stage of scalar
//! code, and the later passes run again. A loop that gains nothing has a [`Refusal`] instead.

mod cells;
mod code;
mod cost;
mod emit;
mod extract;
mod flatten;
mod horizon;
mod keys;
mod kinds;
mod normal;
mod report;
mod schedule;
mod serial;
mod sites;
mod slots;
mod steps;
mod sums;
mod updates;
mod variables;

pub(crate) use code::*;
pub(crate) use cost::{Cost, Packing};
pub(crate) use horizon::Horizon;
pub(crate) use report::operation;
pub use report::{LoopReport, Verdict};
pub(crate) use sites::MAX_SITES;

use lockstep_syntax::Span;

use crate::graph::{self, Graph, LevelId, NodeId, PerNode};
use crate::names::{Layout, LoopId};
use crate::probe::{Decide, Facts, Mark, Path, Probe};
use crate::scalar::Assembly;
use serial::Stage;

/// The most serial stages in one plan.
const MOST_STAGES: usize = 16;

/// A loop and its plan, if it has one.
#[derive(Debug)]
pub(crate) struct Planned {
    pub at: Span,
    pub outcome: Result<Box<Plan>, Refusal>,
}

/// Why a loop has no plan.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Refusal {
    at: Span,
    why: &'static str,
    /// A node of the cycle that is in the way, if a serial stage could take it.
    cycle: Option<NodeId>,
}

impl Refusal {
    fn new(at: Span, why: &'static str) -> Self {
        Self { at, why, cycle: None }
    }

    fn too_large(at: Span) -> Self {
        Self::new(at, "the loop is too large for one plan")
    }

    fn cycle(graph: &Graph, node: NodeId, why: &'static str) -> Self {
        Self { at: graph[node].at, why, cycle: Some(node) }
    }
}

/// The graph of the handler or view that a loop is in.
pub(crate) struct Source<'a> {
    pub graph: &'a Graph,
    pub live: &'a PerNode<bool>,
    /// The instructions of each level, in program order.
    pub levels: &'a [Vec<NodeId>],
    pub layout: &'a Layout,
    /// The loop of its first inner level; the others follow.
    pub first_loop: LoopId,
}

impl Source<'_> {
    pub fn loop_of(&self, level: LevelId) -> LoopId {
        LoopId(self.first_loop.0 + level.0 - 1)
    }
}

/// What an attempt at a plan may do.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Options {
    unrolls: bool,
    /// Whether accesses may become variables or change places. That can close a cycle.
    moves_accesses: bool,
    /// Whether a serial stage may have more than arithmetic.
    has_full_stages: bool,
    second: Option<Second>,
}

/// How a loop's second plan differs from its first, which rests on a guess that only a batch can test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Second {
    /// Accesses whose distance is unknown change places, and no item is guessed to be the one just appended.
    OtherOrder,
    /// Scattered accesses that could meet go in a serial stage.
    Serial,
}

/// A plan in the making.
#[derive(Clone)]
struct Draft {
    graph: Graph,
    stages: Vec<Stage>,
    facts: Facts,
    follows_a_queue: bool,
    /// The second plan that its guesses call for.
    doubt: Option<Second>,
}

struct Planner<'a, P> {
    source: &'a Source<'a>,
    root: LevelId,
    /// Whether each level of the source has a plan. Those inside the root come first.
    has_plan: &'a [bool],
    shared: &'a mut Vec<NodeId>,
    assembly: &'a mut Assembly,
    probe: &'a mut P,
    /// Whether some attempt has written an inner loop out, and whether one has changed a list.
    has_unrolled: bool,
    has_writes: bool,
}

/// A loop's plan, and the values of the source that it shares with scalar code.
pub(crate) fn plan(
    source: &Source,
    root: LevelId,
    has_plan: &[bool],
    assembly: &mut Assembly,
    probe: &mut impl Probe,
) -> (Planned, Vec<NodeId>) {
    let (mut shared, has_unrolled, has_writes) = Default::default();
    let mut planner = Planner {
        source,
        root,
        has_plan,
        shared: &mut shared,
        assembly,
        probe,
        has_unrolled,
        has_writes,
    };
    let outcome = planner.best();
    (Planned { at: source.graph[source.graph[root].node].at, outcome }, shared)
}

impl<P: Probe> Planner<'_, P> {
    fn best(&mut self) -> Result<Box<Plan>, Refusal> {
        let mut options =
            Options { unrolls: true, moves_accesses: true, has_full_stages: false, second: None };
        let mut outcome = self.attempt(options);
        if outcome.is_err() && self.has_unrolled {
            options.unrolls = false;
            outcome = self.attempt(options);
        }
        if outcome.is_err() && self.has_writes {
            options.moves_accesses = false;
            outcome = self.attempt(options);
        }
        if outcome.as_ref().is_err_and(|refusal| refusal.cycle.is_some()) {
            options = Options {
                unrolls: true,
                moves_accesses: false,
                has_full_stages: true,
                second: None,
            };
            outcome = self.attempt(options).or(outcome);
        }
        let (mut plan, doubt) = outcome?;
        if let Some(second) = doubt.filter(|_| self.probe.allows(Path::SecondPlan, [])) {
            options.has_full_stages |= second == Second::Serial;
            let other = self.attempt(Options { second: doubt, ..options });
            plan.second = other.ok().map(|(other, _)| (second, other));
            self.probe.mark(Mark::SecondPlan);
        }
        Ok(plan)
    }

    fn attempt(&mut self, options: Options) -> Result<(Box<Plan>, Option<Second>), Refusal> {
        let mut draft =
            extract::extract(self.source, self.root, self.shared, options.unrolls, self.probe)?;
        self.has_unrolled |= !draft.facts.unrolled.is_empty();
        self.has_writes |= draft.graph.nodes.iter().any(|node| node.op.changed_list().is_some());
        self.passed("extract", &mut draft.graph);
        normal::counters(&mut draft, self.probe);
        self.passed("counters", &mut draft.graph);
        if options.moves_accesses {
            cells::cells_to_variables(&mut draft, self.source.layout, options, self.probe);
            self.passed("cells", &mut draft.graph);
        }
        loop {
            let refusal = match self.finish(draft.clone(), options) {
                Err(refusal) => refusal,
                planned => return planned,
            };
            let is_old = |cycle: &NodeId| {
                cycle.index() < draft.graph.nodes.len() && draft.stages.len() < MOST_STAGES
            };
            let seed = refusal.cycle.filter(is_old).ok_or(refusal)?;
            serial::split(&mut draft, seed, options.has_full_stages, self.probe).ok_or(refusal)?;
            self.passed("serial", &mut draft.graph);
        }
    }

    /// The passes that may meet a cycle, and all after them.
    fn finish(
        &mut self,
        mut draft: Draft,
        options: Options,
    ) -> Result<(Box<Plan>, Option<Second>), Refusal> {
        let layout = self.source.layout;
        variables::resolve(&mut draft, self.probe)?;
        self.passed("variables", &mut draft.graph);
        keys::claim(&mut draft.graph, layout, self.probe);
        self.passed("keys", &mut draft.graph);
        updates::updates(&mut draft.graph, options.moves_accesses, self.probe);
        self.passed("updates", &mut draft.graph);
        flatten::flatten(&mut draft.graph, layout, self.probe);
        self.passed("flatten", &mut draft.graph);
        sums::sums(&mut draft.graph, self.probe);
        self.passed("sums", &mut draft.graph);
        let kinds = kinds::kinds(&draft.graph, self.probe);
        serial::settle_inputs(&mut draft, &kinds);
        let sites = sites::sites(&mut draft, layout, &kinds, options, self.probe)?;
        let live = draft.graph.live([]);
        let levels = schedule::schedule(&mut draft, &live, &kinds, options, self.probe)?;
        let scheduled = emit::Scheduled {
            draft: &draft,
            layout,
            live: &live,
            kinds: &kinds,
            levels: &levels,
            sites: &sites,
        };
        let plan = emit::emit(
            scheduled,
            (self.source, self.root, self.has_plan),
            self.assembly,
            self.probe,
        )?;
        if P::WATCHES {
            report::meetings(&draft.graph, self.probe);
            let given =
                draft.graph.in_order(&live).into_iter().filter(|&id| draft.graph[id].op.is_given());
            self.show("schedule", &draft.graph, &[given.collect(), levels.concat()].concat());
            for Stage { graph, .. } in &draft.stages {
                self.show("stage", graph, &graph.in_order(&graph.live_in_rounds()));
            }
        }
        Ok((plan, draft.doubt))
    }

    /// Under a probe, verifies and shows what a pass has left.
    fn passed(&mut self, pass: &'static str, graph: &mut Graph) {
        if P::WATCHES && std::mem::take(&mut graph.edits) > 0 {
            graph::verify(graph).unwrap_or_else(|flaw| panic!("after the pass `{pass}`, {flaw}"));
            if self.probe.sees_plans() {
                self.show(pass, graph, &graph.in_order(&graph.live([])));
            }
        }
    }

    fn show(&mut self, pass: &'static str, graph: &Graph, nodes: &[NodeId]) {
        if self.probe.sees_plans() {
            let at = self.source.graph[self.source.graph[self.root].node].at;
            self.probe.planned(at, pass, graph::print(graph, nodes, self.source.layout));
        }
    }
}
