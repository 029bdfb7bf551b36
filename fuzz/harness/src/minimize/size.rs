//! The order in which cases get smaller.

use lockstep_executor::Way;
use lockstep_syntax::{Data, Limits, StmtKind};

use super::data;
use crate::case::Case;
use crate::tree;

/// What makes one case smaller than another, most important first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Size {
    pub tokens: usize,
    lets: usize,
    events: usize,
    rows: usize,
    memory_limits: usize,
    lanes: usize,
    oddness: u128,
}

impl Size {
    pub fn of(case: &Case) -> Self {
        let is_let = |site: &&tree::StmtSite| {
            matches!(site.stmt.kind, StmtKind::Let(..) | StmtKind::LetList(_))
        };
        let fields = case.events.iter().flat_map(|event| &event.message.fields);
        let mut oddness = 0;
        data::edit_numbers(&mut case.clone(), &vec![u64::MAX; case.events.len()], |number| {
            oddness += data::oddness(*number)
        });
        Self {
            tokens: lockstep_syntax::tokens(&lockstep_syntax::print(&case.program)),
            lets: tree::stmts(&case.program).iter().filter(is_let).count(),
            events: case.events.len(),
            rows: fields
                .map(|data| if let Data::Rows(rows) = data { rows.iter().len() } else { 0 })
                .sum(),
            memory_limits: case
                .events
                .iter()
                .filter(|event| event.limits.memory != Limits::default().memory)
                .count(),
            lanes: case.tuning.settings(Way::Batches).lanes,
            oddness,
        }
    }
}
