//! Rough costs, in nanoseconds of a 3 GHz core with 256-bit vectors. They decide how few rounds
//! are worth a batch, and which loop of a nest gets the lanes. No result depends on them.

use super::emit::Scheduled;
use super::kinds::Linear;
use super::{Site, Watch};
use crate::graph::{Graph, LevelId, NodeId, Op, TOP, Target};
use crate::operator::{Combine, Family};
use crate::probe::Kind;

/// Opening and closing a batch.
const BATCH: f64 = 70.0;
/// An instruction that makes a pass over the lanes, before the first lane.
const PASS: f64 = 14.0;
/// An instruction with a uniform or affine result.
const SCALAR_STEP: f64 = 4.0;
/// Logging an access and checking it.
const LOGGING: f64 = 1.5;
/// What a scattered access adds to a round.
const SCATTERED: f64 = 4.0;
/// An operation in rounds.
const ROUND_STEP: f64 = 1.4;
/// The rounds that an inner loop of a serial stage is taken to have.
const INNER_ROUNDS: usize = 4;

/// The cost of a round of some level when `n` run together: `per_lane + fixed / n`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cost {
    pub per_lane: f64,
    pub fixed: f64,
}

impl Cost {
    /// Holding a logged access against others to a cell that may be written.
    pub const COMPARING: f64 = 6.0;
    /// Keeping a step, sorting it by round and taking it.
    pub const DEFERRING: f64 = 7.0;
    /// A load whose cache lines are evicted before the next inner round wants them.
    pub const CLASHING: f64 = 2.5;

    #[inline]
    pub fn per_round(self, lanes: f64) -> f64 {
        self.per_lane + self.fixed / lanes
    }
}

/// What it takes to pack a region's lanes, and to put its results back.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Packing {
    fixed: f64,
    per_lane: f64,
    per_live_lane: f64,
}

impl Packing {
    /// For a region that takes in and gives out so many values.
    pub(super) fn of(takes: usize, gives: usize) -> Self {
        let (takes, gives) = (takes as f64, gives as f64);
        Self {
            fixed: PASS * (4.0 + takes + 2.0 * gives),
            per_lane: 0.1 * (1.0 + gives),
            per_live_lane: 0.4 * (takes + gives),
        }
    }

    #[inline]
    pub fn cost(self, lanes: f64, live: f64) -> f64 {
        self.fixed + self.per_lane * lanes + self.per_live_lane * live
    }
}

pub(super) struct Costs<'a>(pub Scheduled<'a>);

/// Whether scalar code has an instruction for an operation. What keeps masks has no counterpart there.
fn is_scalar_step(op: &Op<NodeId>) -> bool {
    !matches!(
        op,
        Op::Logic { .. } | Op::Exit {} | Op::Fail { .. } | Op::Select { .. } | Op::Need { .. }
    ) && !matches!(
        op,
        Op::Keep { .. }
            | Op::After { .. }
            | Op::Serial { .. }
            | Op::Stream { .. }
            | Op::Emit { .. }
    ) && !op.is_given()
}

/// The instructions that a lane of a serial stage runs: its own, and those that only being a stage adds.
fn stage_steps(stage: &Graph) -> (usize, usize) {
    let (live, mut steps) = (stage.live_in_rounds(), (0, 0));
    for id in stage.ids().filter(|&id| live[id]) {
        let (op, times) = (&stage[id].op, if stage.level_of(id) == TOP { 1 } else { INNER_ROUNDS });
        steps.0 += times * usize::from(is_scalar_step(op) || matches!(op, Op::Select { .. }));
        steps.1 += times
            * match op {
                Op::Stream { is_uniform: false, .. } | Op::Emit { .. } => 1,
                Op::Store { .. } => 3,
                _ => 0,
            };
    }
    steps
}

impl Costs<'_> {
    fn graph(&self) -> &Graph {
        &self.0.draft.graph
    }

    fn nodes(&self, level: LevelId) -> impl Iterator<Item = (NodeId, &Op<NodeId>)> + Clone {
        self.0.levels[level.index()].iter().map(|&id| (id, &self.graph()[id].op))
    }

    /// The level that runs most often within one: its deepest, and of those its largest.
    fn hottest(&self, level: LevelId) -> (usize, usize, LevelId) {
        let inner = self.nodes(level).filter_map(|(_, op)| {
            if let Op::Loop { level, .. } = op { Some(*level) } else { None }
        });
        let deepest = inner.map(|inner| self.hottest(inner)).max();
        deepest.map_or((0, self.nodes(level).count(), level), |(depth, size, hot)| {
            (depth + 1, size, hot)
        })
    }

    /// The cost of a round of the hottest level within one.
    pub fn within(&self, level: LevelId) -> Cost {
        let (.., hot) = self.hottest(level);
        let per_lane = if self.graph()[hot].parents.is_some() { 1.0 } else { 0.0 };
        let mut cost = Cost { per_lane, fixed: if hot == TOP { BATCH } else { PASS } };
        for (id, op) in self.nodes(hot) {
            cost.per_lane += self.per_lane(id);
            if let Some(site) = self.0.site_of(id) {
                cost.per_lane +=
                    if self.0.sites[site].1.watch == Watch::Lines { 0.0 } else { LOGGING };
                cost.fixed += PASS;
            }
            let is_pass =
                self.0.kinds[id] == Kind::Lanes && !matches!(op, Op::Need { .. } | Op::Keep { .. });
            cost.fixed += if is_pass { PASS } else { SCALAR_STEP };
        }
        let rounds = self.rounds_in(hot);
        Cost { per_lane: cost.per_lane / rounds, fixed: cost.fixed / rounds }
    }

    /// The rounds that one of a level stands for, with those of the loops written out in it.
    fn rounds_in(&self, level: LevelId) -> f64 {
        let written_out = self.nodes(level).map(|(_, op)| {
            if let Op::Work { rounds: rounds @ 2.. } = *op { rounds.into() } else { 0.0 }
        });
        written_out.sum::<f64>().max(1.0)
    }

    /// The cost of a round of the hottest level on the scalar path.
    fn scalar(&self) -> f64 {
        let (.., hot) = self.hottest(TOP);
        let steps = |(_, op): (_, &Op<NodeId>)| match op {
            Op::Serial { stage, .. } => stage_steps(&self.0.draft.stages[*stage].graph).0,
            Op::Fold { steps, .. } => steps.len(),
            op => is_scalar_step(op).into(),
        };
        ROUND_STEP * (self.nodes(hot).map(steps).sum::<usize>() + 1) as f64 / self.rounds_in(hot)
    }

    /// As [`Self::scalar`], with what scattered rows cost there in waits and in branches that miss.
    pub fn scalar_with_misses(&self) -> f64 {
        let is_scattered = |(node, site): &&(NodeId, Site)| {
            site.watch != Watch::Lines
                && self.0.kinds[self.graph()[*node].op.operands()[0]] == Kind::Lanes
        };
        self.scalar() + SCATTERED * self.0.sites.iter().filter(is_scattered).count().min(4) as f64
    }

    /// The fewest rounds that a batch does faster than the scalar path.
    pub fn least_rounds(&self) -> usize {
        let (depth, _, hot) = self.hottest(TOP);
        if self.graph()[hot].parents.is_some() {
            return 8;
        }
        let cost = self.within(hot);
        let saved = (self.scalar() - cost.per_lane).max(ROUND_STEP);
        ((cost.fixed / saved).ceil() as usize).max(if depth == 0 { 9 } else { 6 })
    }

    /// The scalar instructions that a round is spared by what runs in lanes.
    pub fn lane_steps(&self) -> usize {
        let graph = self.graph();
        // What only works a stage's results out again spares nothing.
        let is_spared = |&&id: &&NodeId| {
            is_scalar_step(&graph[id].op)
                && self.0.kinds[id] != Kind::Uniform
                && !graph[id].is_covered
        };
        self.0.levels.iter().flatten().filter(is_spared).count()
    }

    /// Whether enough is left in lanes beside the serial stages. A loop that is nearly all one stage
    /// runs faster by itself, where it need not keep each round's values or save what it overwrites.
    pub fn stages_pay(&self, has_plan: &[bool]) -> bool {
        let (stages, spared) = (&self.0.draft.stages, self.lane_steps());
        let (own, added) = stages
            .iter()
            .map(|stage| stage_steps(&stage.graph))
            .fold((0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
        let hides_a_plan = |stage: &Graph| {
            stage.nodes.iter().any(|node| matches!(node.op, Op::Loop { level, .. } if has_plan[stage[level].source.index()]))
        };
        match stages.iter().any(|stage| stage.is_full) {
            true => {
                spared >= added + own / 4 && !stages.iter().any(|stage| hides_a_plan(&stage.graph))
            }
            false => {
                spared > 0 && (self.0.ops().any(|op| op.list().is_some()) || own < spared.max(6))
            }
        }
    }

    /// Whether a batch gains from having its last round in its first lane, and can.
    pub fn runs_down(&self) -> bool {
        let is_unordered = |op: &Op<NodeId>| {
            op.is_pure() || matches!(op, Op::Store { .. } | Op::Fail { .. } | Op::Keep { .. })
        };
        let strides = self.nodes(TOP).filter_map(|(_, op)| self.stride(op.rows()?));
        self.nodes(TOP).all(|(_, op)| is_unordered(op))
            && strides.filter(|stride| stride.abs() == 1.0).sum::<f64>() < 0.0
    }

    /// The instructions that go over the lanes. Adjacent cells are an operand as they lie.
    pub fn passes(&self) -> usize {
        let is_pass = |&&id: &&NodeId| match self.graph()[id].op {
            Op::Load { rows, .. } => self.0.kinds[id] == Kind::Lanes && !self.is_run(rows),
            Op::Loop { .. }
            | Op::After { .. }
            | Op::Work { .. }
            | Op::Fail { .. }
            | Op::Exit {} => false,
            ref op => !op.takes_last_value() && self.per_lane(id) > 0.0,
        };
        self.0.levels.iter().flatten().filter(is_pass).count()
    }

    /// Whether rows are adjacent.
    fn is_run(&self, rows: NodeId) -> bool {
        self.0.kinds[rows] == Kind::Affine
            && self.stride(rows).is_some_and(|stride| stride.abs() <= 1.0)
    }

    fn stride(&self, rows: NodeId) -> Option<f64> {
        Linear::of(self.graph(), rows).stride(self.graph(), self.0.kinds)
    }

    pub fn per_lane(&self, id: NodeId) -> f64 {
        let (graph, kinds) = (self.graph(), self.0.kinds);
        match &graph[id].op {
            _ if kinds[id] != Kind::Lanes => 0.0,
            Op::Need { rows, .. } if kinds[*rows] != Kind::Lanes => 0.0,
            Op::Keep { .. } => 0.0,
            Op::Load { rows, .. } | Op::Store { rows, .. } if self.is_run(*rows) => 0.08,
            // A stride that is not a constant is likely to be long, with a cache line for each lane.
            Op::Load { rows, .. }
                if kinds[*rows] == Kind::Affine && self.stride(*rows).is_none() =>
            {
                0.8
            }
            Op::Load { .. } => 0.5,
            Op::Find { list, .. } if self.0.layout.is_keyed(*list) => 1.0,
            // Each round of an inner loop saves what it overwrites.
            Op::Store { .. } if graph.level_of(id) != TOP => 2.5,
            Op::Store { .. } | Op::Insert { .. } => 1.2,
            Op::Fold { steps, into } => {
                match (into, Combine::family_of(steps.iter().map(|step| step.combine))) {
                    (Target::Cells { .. } | Target::OuterLanes { .. }, _) => 1.2,
                    (Target::Running { .. }, _) => 1.2 * steps.len() as f64,
                    (Target::Sums { vars }, _) => 0.6 * vars.len() as f64,
                    // A count only reads its mask.
                    (Target::Variable { .. }, Some(Family::Sum))
                        if steps.iter().all(|step| graph.constant(step.operand).is_some()) =>
                    {
                        0.0
                    }
                    (Target::Variable { .. }, Some(Family::Sum)) => 0.6,
                    (Target::Variable { .. }, Some(_)) => 0.15,
                    (Target::Variable { .. }, None) => 1.5 * steps.len() as f64,
                }
            }
            Op::Serial { stage, .. } => {
                let (own, added) = stage_steps(&self.0.draft.stages[*stage].graph);
                ROUND_STEP * (own + added) as f64
            }
            Op::Loop { .. } => 6.0,
            Op::Claim { .. } | Op::KeysBelow { .. } | Op::Offer { .. } => 2.0,
            Op::Arith { op, .. } => op.cost(),
            Op::Function { function, .. } => function.cost(),
            _ => 0.1,
        }
    }
}
