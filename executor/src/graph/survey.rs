//! What a loop's body may change, read off its statements before its nodes are made.

use lockstep_syntax::{Block, StmtKind, Var, deep};

use super::Memory;
use crate::names::{Body, Names};
use crate::probe::{Probe, Threshold};

/// The most blocks around all a loop's assignments together, each of which may cost a `Select`.
const MOST_JOINS: usize = 20_000;

#[derive(Default)]
pub(super) struct Survey {
    /// The variables from outside the loop that it assigns.
    pub assigned: Vec<Var>,
    pub written: Vec<Memory>,
    pub may_break: bool,
    declared: Vec<Var>,
    statements_left: usize,
    joins: usize,
}

impl Survey {
    /// `None` if the loop is too large for SSA form.
    pub fn of(body: Body, names: &Names, probe: &impl Probe) -> Option<Self> {
        let mut survey =
            Self { statements_left: probe.threshold(Threshold::SsaStatements), ..Self::default() };
        if let Body::Block(block) = body {
            survey.block(block, 1, names)?;
        }
        survey.written = crate::sets::sorted_set(survey.written);
        Some(survey)
    }

    fn block(&mut self, block: &Block, depth: usize, names: &Names) -> Option<()> {
        for stmt in block {
            match &stmt.kind {
                StmtKind::Let(local, _) => self.declared.push(Var::Local(*local)),
                StmtKind::Assign(var, _) => {
                    self.joins += depth;
                    if !self.declared.contains(var) && !self.assigned.contains(var) {
                        self.assigned.push(*var);
                    }
                }
                StmtKind::Store(item, field, _) => {
                    self.written.push(Memory::Cells(names.column(names.list_of(item), *field)));
                }
                StmtKind::Insert(list, _) => self.written.push(Memory::Keys(names.list(*list))),
                StmtKind::Remove(list, _) => {
                    self.written
                        .extend([Memory::Keys, Memory::Rows].map(|of| of(names.list(*list))));
                }
                StmtKind::Break => self.may_break = true,
                StmtKind::LetList(_) | StmtKind::Require(_) | StmtKind::If(..) => {}
                StmtKind::Count(..) | StmtKind::Walk(..) | StmtKind::While(..) => {}
            }
            self.statements_left = self.statements_left.checked_sub(1)?;
            (self.joins <= MOST_JOINS).then_some(())?;
            stmt.blocks().try_for_each(|inner| deep(|| self.block(inner, depth + 1, names)))?;
        }
        Some(())
    }
}
