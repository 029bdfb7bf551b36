//! What the plan knows of each result before any batch runs: its kind, and its linear form.

use lockstep_syntax::deep;
use smallvec::SmallVec;

use super::graph::{Graph, NodeId, ONE, PerNode};
use super::op::{Input, Kind, Op};
use crate::operator::{Arith, Family};
use crate::probe::{Bug, Probe};

pub(super) fn kinds(graph: &Graph, probe: &impl Probe) -> PerNode<Kind> {
    let mut known = graph.per_node(None);
    let mut kinds = graph.per_node(Kind::Lanes);
    for id in graph.ids() {
        kinds[id] = kind(graph, id, &mut known, probe);
    }
    kinds
}

fn kind(graph: &Graph, id: NodeId, known: &mut PerNode<Option<Kind>>, probe: &impl Probe) -> Kind {
    if let Some(kind) = known[id] {
        return kind;
    }
    // A cycle has no plan, which the scheduler will find.
    known[id] = Some(Kind::Lanes);
    let node = &graph[id];
    let mut of =
        |arg: NodeId| known[arg].unwrap_or_else(|| deep(|| kind(graph, arg, known, probe)));
    let kinds: SmallVec<[Kind; 4]> = match node.op {
        Op::Carried | Op::Alive | Op::Output | Op::Loop(_) => SmallVec::new(),
        _ => node.args.iter().map(|&arg| of(arg)).collect(),
    };
    let widest = kinds.iter().copied().max().unwrap_or(Kind::Lanes);
    let is_spread = graph[graph.level_of(id)].is_spread();
    let line = if is_spread && widest == Kind::Affine { Kind::Lanes } else { widest };
    let flat = if widest == Kind::Uniform { Kind::Uniform } else { Kind::Lanes };
    let result = match node.op {
        Op::Input(Input::Counter(_)) => Kind::Affine,
        Op::Input(_) | Op::Earlier(_) | Op::Trails(_) => Kind::Uniform,
        Op::Round if is_spread => Kind::Lanes,
        Op::Arith(Arith::Add | Arith::Subtract) | Op::Exact | Op::Round | Op::After => line,
        Op::Find(..) | Op::RowAt(_) | Op::Position(_) => line,
        Op::Arith(Arith::Multiply) if kinds.contains(&Kind::Uniform) => line,
        Op::Select if probe.planted(Bug::SelectOfUniformsIsUniform) => kinds[1].max(kinds[2]),
        Op::Compare(_) if probe.planted(Bug::CompareOfAffineIsAffine) => widest,
        Op::Present(_) | Op::Need(_) | Op::KeysBelow(_) | Op::Load(_) | Op::Guard => flat,
        Op::Scan(steps) => {
            let is_counter = graph.steps[usize::from(steps)]
                .iter()
                .all(|step| step.family() == Some(Family::Sum))
                && (probe.planted(Bug::MaskedCounterIsAffine)
                    && kinds.iter().step_by(2).all(|&kind| kind == Kind::Uniform)
                    || widest == Kind::Uniform);
            if is_counter { Kind::Affine } else { Kind::Lanes }
        }
        op if op.is_scalar() => flat,
        _ => Kind::Lanes,
    };
    known[id] = Some(result);
    result
}

/// `Σ factor × node + constant`. It takes rounding, and lists that are not dense, not to exist, so
/// it may steer choices but proves nothing.
#[derive(Clone, Debug)]
pub(super) struct Linear {
    terms: SmallVec<[(NodeId, f64); 4]>,
    constant: f64,
}

impl Linear {
    pub fn of(graph: &Graph, node: NodeId) -> Self {
        let mut linear = Self { terms: SmallVec::new(), constant: 0.0 };
        linear.add(graph, node, 1.0, 8);
        linear.terms.retain(|term| term.1 != 0.0);
        linear
    }

    pub fn difference(graph: &Graph, a: NodeId, b: NodeId) -> Self {
        let mut linear = Self::of(graph, a);
        linear.add(graph, b, -1.0, 8);
        linear.terms.retain(|term| term.1 != 0.0);
        linear
    }

    fn add(&mut self, graph: &Graph, node: NodeId, factor: f64, depth: u32) {
        let args = &graph[node].args;
        let mut add = |node, by: f64| self.add(graph, node, factor * by, depth - 1);
        match (graph[node].op, depth) {
            (Op::Input(Input::Constant(bits)), _) => {
                return self.constant += factor * f64::from_bits(bits);
            }
            (_, 0) => {}
            (Op::Find(..) | Op::RowAt(_) | Op::Position(_) | Op::Exact, _) => {
                return add(args[0], 1.0);
            }
            (Op::Arith(op @ (Arith::Add | Arith::Subtract)), _) => {
                add(args[0], 1.0);
                return add(args[1], if op == Arith::Add { 1.0 } else { -1.0 });
            }
            (Op::Arith(Arith::Multiply), _) => {
                match (graph.constant(args[0]), graph.constant(args[1])) {
                    (Some(by), _) => return add(args[1], by),
                    (_, Some(by)) => return add(args[0], by),
                    _ => {}
                }
            }
            // A clamp, as in `item + 1`, changes only the ends.
            (Op::Arith(Arith::Min | Arith::Max), _) => return add(args[0], 1.0),
            (Op::After, _) => {
                if let Some(step) = counter_step(graph, args[0]) {
                    add(args[0], 1.0);
                    return self.constant += factor * step;
                }
            }
            _ => {}
        }
        match self.terms.iter_mut().find(|term| are_twins(graph, term.0, node, 4)) {
            Some(term) => term.1 += factor,
            None => self.terms.push((node, factor)),
        }
    }

    pub fn constant(&self) -> Option<f64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn has(&self, node: NodeId) -> bool {
        self.terms.iter().any(|term| term.0 == node)
    }

    /// The change from each lane to the next, if it is a constant.
    pub fn stride(&self, graph: &Graph, kinds: &PerNode<Kind>) -> Option<f64> {
        let stride = |&(node, factor): &(NodeId, f64)| match graph[node].op {
            _ if kinds[node] == Kind::Uniform => Some(0.0),
            Op::Input(_) => Some(factor),
            Op::Round if graph[graph.level_of(node)].is_spread() => Some(factor),
            Op::Round => Some(factor * Self::of(graph, graph[node].args[0]).stride(graph, kinds)?),
            _ => Some(factor * counter_step(graph, node)?),
        };
        self.terms.iter().map(stride).sum()
    }

    /// Whether the next lane's cell is this lane's in the next inner round, or the one before.
    pub fn slides(&self, graph: &Graph, kinds: &PerNode<Kind>) -> bool {
        let stride = self.stride(graph, kinds).map(f64::abs);
        self.terms.iter().any(|&(node, factor)| {
            graph[node].op == Op::Round
                && kinds[node] == Kind::Uniform
                && Some(factor.abs()) == stride
        })
    }

    /// How many rounds after `other` is at a cell this is there too.
    pub fn rounds_behind(&self, other: &Self, graph: &Graph, kinds: &PerNode<Kind>) -> Option<f64> {
        let is_shared = |&(node, factor): &(NodeId, f64)| {
            other.terms.iter().any(|term| term.1 == factor && are_twins(graph, term.0, node, 4))
        };
        let are_alike = self.terms.len() == other.terms.len() && self.terms.iter().all(is_shared);
        let stride = self.stride(graph, kinds).filter(|&stride| stride != 0.0 && are_alike)?;
        Some((other.constant - self.constant) / stride)
    }

    /// Its one term that differs from lane to lane, if that has a factor of 1.
    pub fn varying_term(&self, kinds: &PerNode<Kind>) -> Option<NodeId> {
        let mut varying = self.terms.iter().filter(|term| kinds[term.0] != Kind::Uniform);
        let &(node, factor) = varying.next()?;
        (factor == 1.0 && varying.next().is_none()).then_some(node)
    }
}

/// Whether two nodes are the same arithmetic, as each arm of a branch has a copy of its own.
fn are_twins(graph: &Graph, a: NodeId, b: NodeId, depth: u32) -> bool {
    let mut args = graph[a].args.iter().zip(&graph[b].args);
    a == b
        || depth > 0
            && graph[a].op == graph[b].op
            && graph[a].op.is_scalar()
            && args.all(|(&a, &b)| are_twins(graph, a, b, depth - 1))
}

/// What each round adds to a scan, if that is a constant.
fn counter_step(graph: &Graph, node: NodeId) -> Option<f64> {
    let Op::Scan(steps) = graph[node].op else { return None };
    let steps = graph.steps[usize::from(steps)].iter().zip(graph[node].args.as_chunks::<2>().0);
    let amount = |(step, args): (&crate::operator::Combine, &[NodeId; 2])| {
        graph
            .constant(args[0])
            .filter(|_| step.family() == Some(Family::Sum) && args[1] == ONE)
            .map(|e| step.apply(0.0, e))
    };
    steps.map(amount).sum()
}
