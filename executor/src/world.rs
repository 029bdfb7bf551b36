//! All that running code changes beside its registers: the lists, the budgets, and what the
//! instance has learnt of its loops.

use std::ops::{Index, IndexMut};

use lockstep_syntax::FaultKind;

use crate::batch::Pace;
use crate::kernels::{Cpu, Passes};
use crate::lists::{Column, Flaw, List, ensure};
use crate::loaded::Tables;
use crate::names::{ColumnId, ListId};
use crate::plan::Planned;
use crate::probe::{Bug, Probe};
use crate::rounds::Streams;
use crate::settings::Settings;

pub(crate) struct World<'a, P> {
    pub loops: &'a [Planned],
    pub paces: Box<[Pace]>,
    pub lists: Lists,
    pub settings: Settings,
    pub cpu: Cpu,
    pub passes: &'static Passes,
    pub work_limit: u64,
    pub work_left: u64,
    /// What the clock will show if the running event uses up its work.
    pub deadline: u64,
    /// The rounds of the events and views that have ended.
    pub earlier_rounds: u64,
    pub cell_limit: u64,
    pub cells: u64,
    /// Rounds done in two or more lanes, and kept.
    pub batched: u64,
    pub batches: u64,
    /// How far down the stack scalar code may go.
    pub stack_floor: usize,
    pub streams: Streams,
    pub probe: P,
}

/// An instance's lists. Like its registers they are reached without a bounds check, which is sound
/// because only its own program's tables make a [`ListId`], and a [`ColumnId`] is checked when made.
pub(crate) struct Lists(Box<[List]>);

impl Lists {
    pub fn new(tables: &Tables) -> Self {
        Self(tables.lists.iter().map(|list| List::new(list.fields.len(), list.key)).collect())
    }
}

impl Index<ListId> for Lists {
    type Output = List;

    #[inline(always)]
    fn index(&self, id: ListId) -> &List {
        debug_assert!(id.index() < self.0.len());
        // SAFETY: there is a list for each id.
        unsafe { self.0.get_unchecked(id.index()) }
    }
}

impl IndexMut<ListId> for Lists {
    #[inline(always)]
    fn index_mut(&mut self, id: ListId) -> &mut List {
        debug_assert!(id.index() < self.0.len());
        // SAFETY: there is a list for each id.
        unsafe { self.0.get_unchecked_mut(id.index()) }
    }
}

impl Index<ColumnId> for Lists {
    type Output = Column;

    #[inline(always)]
    fn index(&self, id: ColumnId) -> &Column {
        debug_assert!(id.field().index() < self[id.list()].columns.len());
        // SAFETY: a list has a column for each field of its record.
        unsafe { self[id.list()].columns.get_unchecked(id.field().index()) }
    }
}

impl IndexMut<ColumnId> for Lists {
    #[inline(always)]
    fn index_mut(&mut self, id: ColumnId) -> &mut Column {
        debug_assert!(id.field().index() < self[id.list()].columns.len());
        // SAFETY: a list has a column for each field of its record.
        unsafe { self[id.list()].columns.get_unchecked_mut(id.field().index()) }
    }
}

impl<P: Probe> World<'_, P> {
    /// The rounds that the instance has ever begun, more or less; loops rest by this clock.
    #[inline(always)]
    pub fn clock(&self) -> u64 {
        self.deadline.wrapping_sub(self.work_left)
    }

    /// The rounds that the instance has ever begun.
    #[inline(always)]
    pub fn rounds_begun(&self) -> u64 {
        self.earlier_rounds.saturating_add(self.work_limit - self.work_left)
    }

    /// Holds each list's indexes and undo records, and the count of cells, against the cells.
    pub fn verify_lists(&self) -> Result<(), Flaw> {
        self.lists.0.iter().try_for_each(|list| list.verify(&self.probe))?;
        let held: usize = self.lists.0.iter().map(|list| list.count() * list.columns.len()).sum();
        let counted = self.cells;
        ensure!("cell count", counted == held as u64, "{held} cells are counted as {counted}");
        Ok(())
    }

    #[inline]
    pub fn insert(&mut self, id: ListId, fields: &[f64]) -> Result<(), FaultKind> {
        let list = &mut self.lists[id];
        if list.key.is_some_and(|key| list.has(fields[key], &mut self.probe)) {
            return Err(FaultKind::Exists);
        }
        if self.cells + fields.len() as u64 > self.cell_limit {
            return Err(FaultKind::Memory);
        }
        self.cells += fields.len() as u64;
        list.insert(fields, &mut self.probe);
        Ok(())
    }

    #[inline(never)]
    pub fn remove(&mut self, id: ListId, row: usize) {
        let list = &mut self.lists[id];
        self.cells -=
            if self.probe.planted(Bug::RemoveFreesOneCell) { 1 } else { list.columns.len() as u64 };
        list.remove(row, &mut self.probe);
    }
}
