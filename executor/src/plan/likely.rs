//! Guesses from kinds at the forms that a batch's values will have.

use super::Likely;
use super::emit::{Emitter, Item};
use super::graph::NodeId;
use super::op::{Kind, Op, Sees};
use crate::lists::Width;
use crate::operator::{Arith, Combine};

/// Whether an operation takes cells of any width, and never gives back an operand as its result.
fn is_plain_pass(op: Op) -> bool {
    matches!(op, Op::Arith(Arith::Add | Arith::Subtract | Arith::Multiply) | Op::Compare(_))
}

impl Emitter<'_> {
    /// Whether a value could be cells of a column: it is loaded, or may be one of its operands.
    pub fn may_be_view(&self, node: NodeId) -> bool {
        let op = self.graph[node].op;
        self.kinds[node] == Kind::Lanes && !is_plain_pass(op) && op != Op::Arith(Arith::Divide)
    }

    pub fn likely(&self, item: &Item) -> Likely {
        use {Arith::*, Kind::*};
        let (graph, kind) = (self.graph, |at: usize| self.kinds[item.args[at]]);
        match item.op {
            Op::Arith(op) => match (op, self.kinds[item.node], kind(0), kind(1)) {
                (Add, Uniform, ..) => Likely::AddUniforms,
                (Subtract, Uniform, ..) => Likely::SubtractUniforms,
                (Multiply, Uniform, ..) => Likely::MultiplyUniforms,
                (_, Uniform, ..) => Likely::Any,
                (Add, Affine, _, Uniform) => Likely::LinePlusUniform,
                (Add, Affine, Uniform, _) => Likely::UniformPlusLine,
                (Subtract, Affine, _, Uniform) => Likely::LineMinusUniform,
                (_, Affine, ..) => Likely::Line,
                (Add, ..) => Likely::Add,
                (Subtract, ..) => Likely::Subtract,
                (Multiply, ..) => Likely::Multiply,
                (Divide, ..) => Likely::Divide,
                (Min | Max, ..) => Likely::Extreme(op),
                _ => Likely::Any,
            },
            Op::Compare(op) => Likely::Compare(op),
            Op::Logic(op) => Likely::Logic(op),
            Op::Locate(list, Sees::Every) => Likely::DenseRows(list),
            Op::RowAt(list) => Likely::OrderedRows(list),
            Op::Load(column) if kind(0) == Uniform => Likely::OneCell(column),
            Op::Load(column) => {
                let level = graph.level_of(item.node);
                let takes_narrow = |user: &Item| {
                    let is_used = user.args.contains(&item.node) || user.keeps.contains(&item.node);
                    let is_pass = is_plain_pass(user.op) && graph.level_of(user.node) == level;
                    user.mask != item.node
                        && (!is_used || is_pass || matches!(user.op, Op::Region { .. }))
                };
                Likely::Cells(
                    column,
                    if self.items.iter().all(takes_narrow) { Width::One } else { Width::Four },
                )
            }
            Op::Select => Likely::Select,
            Op::Store(column) => Likely::Store(column),
            Op::Reduce { var, steps, .. }
                if *graph.steps[usize::from(steps)] == [Combine::ADD] && kind(0) == Uniform =>
            {
                Likely::Count(var)
            }
            Op::Guard | Op::Exit => Likely::Passed,
            Op::Region { .. } | Op::Loop(_) => Likely::Block,
            _ => Likely::Any,
        }
    }
}
