//! What the plan knows of each result before any batch runs: its kind, and its linear form.

use lockstep_syntax::deep;
use smallvec::SmallVec;

use crate::graph::{Graph, Input, NodeId, Op, PerNode, Target};
use crate::operator::{Arith, Family};
use crate::probe::{Bug, Kind, Probe};

pub(super) fn kinds(graph: &Graph, probe: &impl Probe) -> PerNode<Kind> {
    let (mut known, mut kinds) = (graph.per_node(None), graph.per_node(Kind::Lanes));
    graph.ids().for_each(|id| kinds[id] = kind(graph, id, &mut known, probe));
    kinds
}

fn kind(graph: &Graph, id: NodeId, known: &mut PerNode<Option<Kind>>, probe: &impl Probe) -> Kind {
    if let Some(kind) = known[id] {
        return kind;
    }
    // What is on a cycle has a value in each lane.
    known[id] = Some(Kind::Lanes);
    let (op, mut kinds) = (&graph[id].op, SmallVec::<[Kind; 4]>::new());
    if !matches!(
        op,
        Op::Carried { .. }
            | Op::Start { .. }
            | Op::Alive { .. }
            | Op::Result { .. }
            | Op::Output { .. }
    ) {
        op.each_operand(|operand| {
            kinds
                .push(known[operand].unwrap_or_else(|| deep(|| kind(graph, operand, known, probe))))
        });
    }
    let widest = kinds.iter().copied().max().unwrap_or(Kind::Lanes);
    let is_flattened = graph[graph.level_of(id)].parents.is_some();
    let line = if is_flattened && widest == Kind::Affine { Kind::Lanes } else { widest };
    let flat = if widest == Kind::Uniform { Kind::Uniform } else { Kind::Lanes };
    let result = match op {
        Op::Input { input: Input::Counter | Input::Lane } => Kind::Affine,
        Op::Input { .. } | Op::Constant { .. } | Op::Earlier { .. } | Op::Trails { .. } => {
            Kind::Uniform
        }
        Op::Round { .. } if is_flattened => Kind::Lanes,
        Op::Arith { op: Arith::Add | Arith::Subtract, .. }
        | Op::Whole { .. }
        | Op::Round { .. } => line,
        Op::After { .. } | Op::Find { .. } | Op::RowAt { .. } | Op::Position { .. } => line,
        Op::Arith { op: Arith::Multiply, .. } | Op::Term { .. } => match (kinds[0], kinds[1]) {
            (Kind::Uniform, Kind::Affine) | (Kind::Affine, Kind::Uniform) if !is_flattened => {
                Kind::Affine
            }
            (Kind::Uniform, Kind::Uniform) => Kind::Uniform,
            _ => Kind::Lanes,
        },
        Op::Select { .. } if probe.planted(Bug::SelectOfUniformsIsUniform) => {
            kinds[1].max(kinds[2])
        }
        Op::Compare { .. } if probe.planted(Bug::CompareOfAffineIsAffine) => widest,
        Op::Present { .. }
        | Op::Need { .. }
        | Op::KeysBelow { .. }
        | Op::Load { .. }
        | Op::Initial { .. } => flat,
        Op::Fold { steps, into: Target::Running { .. } } => {
            let has_even_steps = widest == Kind::Uniform
                || probe.planted(Bug::MaskedCounterIsAffine)
                    && kinds.iter().step_by(2).all(|&kind| kind == Kind::Uniform);
            let is_sum = steps.iter().all(|step| step.combine.family() == Some(Family::Sum));
            if is_sum && has_even_steps { Kind::Affine } else { Kind::Lanes }
        }
        op if op.is_arithmetic() => flat,
        _ => Kind::Lanes,
    };
    known[id] = Some(result);
    result
}

/// `Σ factor × node + constant`. It takes rounding, and lists that are not dense, not to exist, so
/// it may steer choices but proves nothing.
#[derive(Clone, Debug, Default)]
pub(super) struct Linear {
    terms: SmallVec<[(NodeId, f64); 4]>,
    pub offset: f64,
}

impl Linear {
    pub fn of(graph: &Graph, node: NodeId) -> Self {
        Self::default().plus(graph, node, 1.0)
    }

    pub fn difference(graph: &Graph, a: NodeId, b: NodeId) -> Self {
        Self::of(graph, a).plus(graph, b, -1.0)
    }

    fn plus(mut self, graph: &Graph, node: NodeId, factor: f64) -> Self {
        self.add(graph, node, factor, 12);
        self.terms.retain(|term| term.1 != 0.0);
        self
    }

    fn add(&mut self, graph: &Graph, node: NodeId, factor: f64, depth: u32) {
        let mut add = |node, by: f64| self.add(graph, node, factor * by, depth - 1);
        match graph[node].op {
            Op::Constant { bits } => self.offset += factor * f64::from_bits(bits),
            _ if depth == 0 => self.add_term(node, factor),
            Op::Find { keys: a, .. } | Op::RowAt { positions: a, .. } => add(a, 1.0),
            Op::Position { rows: a, .. } | Op::Whole { value: a, .. } => add(a, 1.0),
            // A clamp, as in `item + 1`, changes only the ends.
            Op::Arith { op: Arith::Min | Arith::Max, a, .. } => add(a, 1.0),
            Op::Arith { op: op @ (Arith::Add | Arith::Subtract), a, b } => {
                add(a, 1.0);
                add(b, op.apply(0.0, 1.0));
            }
            Op::Arith { op: Arith::Multiply, a, b } | Op::Term { a, b, .. } => {
                match graph.constant(b) {
                    Some(by) => add(a, by),
                    None => self.add_term(node, factor),
                }
            }
            _ => self.add_term(node, factor),
        }
    }

    fn add_term(&mut self, node: NodeId, factor: f64) {
        match self.terms.iter_mut().find(|term| term.0 == node) {
            Some(term) => term.1 += factor,
            None => self.terms.push((node, factor)),
        }
    }

    pub fn constant(&self) -> Option<f64> {
        self.terms.is_empty().then_some(self.offset)
    }

    pub fn terms(&self) -> impl Iterator<Item = NodeId> {
        self.terms.iter().map(|term| term.0)
    }

    pub fn factors(&self) -> impl Iterator<Item = (NodeId, f64)> {
        self.terms.iter().copied()
    }

    pub fn has(&self, node: NodeId) -> bool {
        self.terms().any(|term| term == node)
    }

    /// The change from each lane to the next, if it is a constant.
    pub fn stride(&self, graph: &Graph, kinds: &PerNode<Kind>) -> Option<f64> {
        let stride = |&(node, factor): &(NodeId, f64)| match graph[node].op {
            _ if kinds[node] == Kind::Uniform => Some(0.0),
            Op::Input { .. } => Some(factor),
            Op::Round { .. } if graph[graph.level_of(node)].parents.is_some() => Some(factor),
            Op::Round { from } => Some(factor * Self::of(graph, from).stride(graph, kinds)?),
            _ => None,
        };
        self.terms.iter().map(stride).sum()
    }

    /// Whether the next lane's cell is this lane's in the next inner round, or the one before.
    pub fn slides(&self, graph: &Graph, kinds: &PerNode<Kind>) -> bool {
        let stride = self.stride(graph, kinds).map(f64::abs);
        self.terms.iter().any(|&(node, factor)| {
            matches!(graph[node].op, Op::Round { .. })
                && kinds[node] == Kind::Uniform
                && Some(factor.abs()) == stride
        })
    }

    /// Its one term that differs from lane to lane, if that has a factor of 1.
    pub fn varying_term(&self, kinds: &PerNode<Kind>) -> Option<NodeId> {
        let mut varying = self.terms.iter().filter(|term| kinds[term.0] != Kind::Uniform);
        let &(node, factor) = varying.next()?;
        (factor == 1.0 && varying.next().is_none()).then_some(node)
    }
}

/// How many rounds after the rows `ahead` are at a cell the rows `behind` are there too. This is the
/// planner's alias analysis; each batch checks what a plan has built on it.
pub(super) fn rounds_behind(
    graph: &Graph,
    kinds: &PerNode<Kind>,
    behind: NodeId,
    ahead: NodeId,
) -> Option<f64> {
    let gap = Linear::difference(graph, ahead, behind).constant()?;
    Some(gap / Linear::of(graph, behind).stride(graph, kinds).filter(|&stride| stride != 0.0)?)
}
