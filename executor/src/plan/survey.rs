//! What a loop's body may change, read off its statements before the graph is built.

use lockstep_syntax::{Block, FieldId, ListRef, Span, StmtKind, Var, deep};

use super::Refusal;
use crate::names::Body;

/// The most statements in one plan.
const MAX_STATEMENTS: usize = 1000;

#[derive(Debug, Default)]
pub(super) struct Survey {
    /// The variables from outside the loop that it assigns, each with its first assignment.
    pub assigned: Vec<(Var, Span)>,
    pub stored: Vec<(ListRef, FieldId)>,
    pub grown: Vec<Growth>,
    /// Whether it has a counted loop with a constant end, which a plan may write out.
    pub has_short_loop: bool,
    declared: Vec<Var>,
    statements: usize,
}

#[derive(Debug)]
pub(super) struct Growth {
    pub list: ListRef,
    pub at: Span,
    /// Whether the list has just one `append` or `add`, and that is in no inner loop.
    pub is_direct: bool,
}

/// Whose loop a `break` in a block leaves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    /// The batched loop. A round that leaves it is never in a batch, nor is anything that it does.
    Top,
    Inner,
}

/// Whether every round that enters a block leaves the loop from it.
pub(super) fn always_breaks(block: &Block) -> bool {
    block.iter().any(|stmt| stmt.kind == StmtKind::Break)
}

impl Survey {
    pub fn of(body: Body, depth: Depth, names: &crate::names::Names) -> Result<Self, Refusal> {
        let mut survey = Self::default();
        if let Body::Block(block) = body {
            survey.block(block, depth, names)?;
        }
        Ok(survey)
    }

    pub fn growth(&self, list: ListRef) -> Option<&Growth> {
        self.grown.iter().find(|growth| growth.list == list)
    }

    fn block(
        &mut self,
        block: &Block,
        depth: Depth,
        names: &crate::names::Names,
    ) -> Result<(), Refusal> {
        if depth == Depth::Top && always_breaks(block) {
            return Ok(());
        }
        for stmt in block {
            self.statements += 1;
            if self.statements > MAX_STATEMENTS {
                return Err(Refusal::too_large(stmt.span));
            }
            self.has_short_loop |= matches!(&stmt.kind, StmtKind::Count(_, _, to, _) if super::unroll::is_constant(to));
            match &stmt.kind {
                StmtKind::Let(local, _) => self.declared.push(Var::Local(*local)),
                StmtKind::Assign(var, _) => {
                    if !self.declared.contains(var)
                        && self.assigned.iter().all(|(other, _)| other != var)
                    {
                        self.assigned.push((*var, stmt.span));
                    }
                }
                StmtKind::Store(item, field, _) => {
                    let column = (names.list_of(item), *field);
                    if !self.stored.contains(&column) {
                        self.stored.push(column);
                    }
                }
                StmtKind::Insert(list, _) => {
                    match self.grown.iter_mut().find(|growth| growth.list == *list) {
                        Some(growth) => growth.is_direct = false,
                        None => self.grown.push(Growth {
                            list: *list,
                            at: stmt.span,
                            is_direct: depth == Depth::Top,
                        }),
                    }
                }
                StmtKind::Remove(..) => {
                    return Err(Refusal {
                        at: stmt.span,
                        why: "`remove` moves the items that later rounds use",
                    });
                }
                StmtKind::If(..) => {
                    stmt.blocks().try_for_each(|block| deep(|| self.block(block, depth, names)))?
                }
                _ => stmt
                    .blocks()
                    .try_for_each(|block| deep(|| self.block(block, Depth::Inner, names)))?,
            }
        }
        Ok(())
    }
}
