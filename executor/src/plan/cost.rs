//! Rough costs, in nanoseconds of a 3 GHz core with 256-bit vectors. They decide how few rounds
//! are worth a batch, and which loop of a nest gets the lanes. No result depends on them.

use super::graph::{Graph, LevelId, NodeId, PerNode};
use super::kinds::Linear;
use super::op::{Kind, Op};
use super::{Chain, Site, Watch};
use crate::operator::{Combine, Family};

/// Opening and closing a batch.
const BATCH: f64 = 70.0;
/// An instruction that makes a pass over the lanes, before the first lane.
const PASS: f64 = 14.0;
/// An instruction with a uniform or affine result.
const SCALAR_STEP: f64 = 4.0;
/// Packing, for each lane before it.
const PACKING: f64 = 0.45;
/// Logging an access and checking it.
const LOGGING: f64 = 1.5;
/// What a scattered access adds to a round.
const SCATTERED: f64 = 4.0;
/// An operation in rounds.
const ROUND_STEP: f64 = 1.2;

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
    pub const STAGING: f64 = 7.0;
    /// A load whose cache lines are evicted before the next inner round wants them.
    pub const CLASHING: f64 = 2.5;

    #[inline]
    pub fn per_round(self, lanes: f64) -> f64 {
        self.per_lane + self.fixed / lanes
    }
}

pub(super) struct Costs<'a> {
    pub graph: &'a Graph,
    pub kinds: &'a PerNode<Kind>,
    pub levels: &'a [Vec<NodeId>],
    pub sites: &'a [(NodeId, Site)],
}

impl Costs<'_> {
    /// The level that runs most often within one: its deepest, and of those its largest.
    fn hottest(&self, level: LevelId) -> (usize, usize, LevelId) {
        let inner = self.graph.inner_levels().filter(|&inner| self.graph[inner].parent == level);
        let deepest = inner.map(|inner| self.hottest(inner)).max();
        deepest.map_or((0, self.levels[level.0 as usize].len(), level), |(depth, size, hot)| {
            (depth + 1, size, hot)
        })
    }

    /// The cost of a round of the hottest level within one.
    pub fn within(&self, level: LevelId) -> Cost {
        let (.., hot) = self.hottest(level);
        let mut cost = Cost { per_lane: 0.0, fixed: if hot.0 == 0 { BATCH } else { PASS } };
        if self.graph[hot].is_spread() {
            cost.per_lane = 1.0;
        }
        for &node in &self.levels[hot.0 as usize] {
            cost.per_lane += self.per_lane(node);
            if let Some((_, site)) = self.sites.iter().find(|(other, _)| *other == node) {
                cost.per_lane += if site.watch == Watch::Lines { 0.0 } else { LOGGING };
                cost.fixed += PASS;
            }
            cost.fixed += match (self.kinds[node], self.graph[node].op) {
                (Kind::Lanes, op) if !matches!(op, Op::Need(_)) => PASS,
                _ => SCALAR_STEP,
            };
        }
        let rounds = self.rounds_in(hot);
        Cost { per_lane: cost.per_lane / rounds, fixed: cost.fixed / rounds }
    }

    /// The rounds that one of a level stands for, with those of the loops written out in it.
    fn rounds_in(&self, level: LevelId) -> f64 {
        let written_out = self.levels[level.0 as usize].iter().map(|&id| match self.graph[id].op {
            Op::Work(rounds @ 2..) => f64::from(rounds),
            _ => 0.0,
        });
        written_out.sum::<f64>().max(1.0)
    }

    /// The cost of a round of the hottest level on the scalar path.
    pub fn scalar(&self) -> f64 {
        // What keeps masks has no counterpart there.
        let is_step = |&&id: &&NodeId| {
            !matches!(self.graph[id].op, Op::Logic(_) | Op::Exit | Op::Guard | Op::Select)
        };
        let (.., hot) = self.hottest(super::graph::TOP);
        ROUND_STEP * (self.levels[hot.0 as usize].iter().filter(is_step).count() + 1) as f64
            / self.rounds_in(hot)
    }

    /// As [`Self::scalar`], with what scattered rows cost there in waits and in branches that miss.
    pub fn scalar_with_misses(&self) -> f64 {
        let is_scattered = |(node, site): &&(NodeId, Site)| {
            site.watch != Watch::Lines && self.kinds[self.graph[*node].args[0]] == Kind::Lanes
        };
        self.scalar() + SCATTERED * self.sites.iter().filter(is_scattered).count().min(4) as f64
    }

    /// The fewest rounds that a batch does faster than the scalar path.
    pub fn least_rounds(&self) -> usize {
        let (depth, _, hot) = self.hottest(super::graph::TOP);
        if self.graph[hot].is_spread() {
            return 8;
        }
        let cost = self.within(hot);
        let saved = (self.scalar() - cost.per_lane).max(ROUND_STEP);
        ((cost.fixed / saved).ceil() as usize).max(if depth == 0 { 9 } else { 6 })
    }

    /// Whether a chain is long, and most of a loop which uses no list. Such a loop runs faster by itself,
    /// where it need not keep each round's values, nor take both arms of a branch.
    pub fn is_overwhelming(&self, chain: &Chain) -> bool {
        let ops = || self.levels.iter().flatten().map(|&id| self.graph[id].op);
        let uses_cells = ops().any(|op| op.column().is_some() || op.changed_list().is_some());
        let others = ops().filter(|op| op.is_scalar()).count();
        !uses_cells && chain.steps.len() >= others.max(6)
    }

    /// Whether a batch gains from having its last round in its first lane, and can.
    pub fn runs_down(&self) -> bool {
        let (graph, nodes) = (self.graph, &self.levels[0]);
        let is_unordered = |op: Op| op.is_pure() || matches!(op, Op::Store(_) | Op::Guard);
        if !nodes.iter().all(|&node| is_unordered(graph[node].op)) {
            return false;
        }
        let accesses = nodes.iter().filter(|&&node| graph[node].op.column().is_some());
        let strides = accesses
            .filter_map(|&node| Linear::of(graph, graph[node].args[0]).stride(graph, self.kinds));
        strides.filter(|stride| stride.abs() == 1.0).sum::<f64>() < 0.0
    }

    /// The instructions that go over the lanes. Adjacent cells are an operand as they lie.
    pub fn passes(&self) -> usize {
        let is_pass = |&&id: &&NodeId| match self.graph[id].op {
            Op::Load(_) => self.kinds[id] == Kind::Lanes && !self.is_run(id),
            Op::Reduce { steps, .. } => *self.graph.steps[usize::from(steps)] != [Combine::TAKE],
            Op::Loop(_) | Op::After | Op::Work(_) | Op::Guard | Op::Exit => false,
            _ => self.per_lane(id) > 0.0,
        };
        self.levels.iter().flatten().filter(is_pass).count()
    }

    /// Whether an access goes through adjacent cells.
    fn is_run(&self, access: NodeId) -> bool {
        self.kinds[self.graph[access].args[0]] == Kind::Affine
            && self.stride(access).is_some_and(|stride| stride.abs() <= 1.0)
    }

    fn stride(&self, access: NodeId) -> Option<f64> {
        Linear::of(self.graph, self.graph[access].args[0]).stride(self.graph, self.kinds)
    }

    pub fn is_worth_packing(&self, body: impl Iterator<Item = NodeId>) -> bool {
        body.map(|node| self.per_lane(node)).sum::<f64>() > PACKING
    }

    fn per_lane(&self, id: NodeId) -> f64 {
        let (graph, node) = (self.graph, &self.graph[id]);
        let steps = |id: u16| &graph.steps[usize::from(id)];
        match node.op {
            _ if self.kinds[id] != Kind::Lanes => 0.0,
            Op::Need(_) if self.kinds[node.args[0]] != Kind::Lanes => 0.0,
            Op::Load(_) | Op::Store(_) if self.is_run(id) => 0.08,
            // A stride that is not a constant is likely to be long, with a cache line for each lane.
            Op::Load(_)
                if self.kinds[node.args[0]] == Kind::Affine && self.stride(id).is_none() =>
            {
                0.8
            }
            Op::Load(_) => 0.5,
            // Each round of an inner loop saves what it overwrites.
            Op::Store(_) if graph.level_of(id) != super::graph::TOP => 2.5,
            Op::Store(_)
            | Op::Tally(..)
            | Op::Exchange(..)
            | Op::Insert(..)
            | Op::Segment { .. } => 1.2,
            Op::Reduce { steps: id, .. } => match Combine::family_of(steps(id)) {
                Some(Family::Sum) => 0.6,
                Some(_) => 0.15,
                None => 1.5 * steps(id).len() as f64,
            },
            Op::Scan(id) => 1.2 * steps(id).len() as f64,
            Op::Chain(_) | Op::Loop(_) => 6.0,
            Op::Claim(_) | Op::KeysBelow(_) | Op::Offer(..) => 2.0,
            Op::Arith(op) => op.cost(),
            Op::Function(function) => function.cost(),
            _ => 0.1,
        }
    }
}
