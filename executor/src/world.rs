//! All that running code changes beside its registers: the lists, the budgets, and when each loop is
//! next to run in batches.

use lockstep_syntax::FaultKind;

use crate::lists::{self, Flaw, ensure};
use crate::names::{Layout, ListId};
use crate::probe::{Bug, Probe};
use crate::settings::MAX_LANES;
use crate::store::Store;

/// The numbers in one stream of a serial stage: one for each lane, and one more.
pub(crate) const STREAM_LEN: usize = MAX_LANES + 8;

pub(crate) struct World<P> {
    pub lists: Store,
    pub gates: Box<[Gate]>,
    pub work_limit: u64,
    pub work_left: u64,
    /// What the clock will show if the running event uses up its work.
    pub deadline: u64,
    /// The rounds of the events and views that have ended.
    pub earlier_rounds: u64,
    pub cell_limit: u64,
    pub cells: u64,
    /// The fields of the next item that scalar code inserts.
    pub fields: Box<[f64]>,
    /// The inputs and outputs of the running serial stage, its present lane, and its lanes.
    pub streams: Vec<f64>,
    pub lane: usize,
    pub lanes: usize,
    /// How far down the stack scalar code may go.
    pub stack_floor: usize,
    pub probe: P,
}

/// When scalar code hands a loop over to batches.
#[derive(Clone, Copy)]
pub(crate) struct Gate {
    /// The fewest rounds worth a batch.
    pub least_rounds: u64,
    /// The instance's clock, in rounds, from which batches are tried again.
    pub resume_at: u64,
}

impl Gate {
    pub const SHUT: Self = Self { least_rounds: u64::MAX, resume_at: u64::MAX };
}

impl<P: Probe> World<P> {
    /// A world with empty lists and no budget.
    pub fn new(layout: &Layout, gates: Box<[Gate]>, probe: P) -> Self {
        let widest = layout.lists.iter().map(|list| list.fields.len()).max().unwrap_or(0);
        Self {
            lists: Store::new(layout),
            gates,
            work_limit: 0,
            work_left: 0,
            deadline: 0,
            earlier_rounds: 0,
            cell_limit: 0,
            cells: 0,
            fields: vec![0.0; widest + 2].into(),
            streams: Vec::new(),
            lane: 0,
            lanes: 0,
            stack_floor: 0,
            probe,
        }
    }

    /// The rounds that the instance has ever begun, more or less; loops rest by this clock.
    #[inline(always)]
    pub fn clock(&self) -> u64 {
        self.deadline.wrapping_sub(self.work_left)
    }

    /// Whether a loop has rested long enough to try a batch.
    #[inline(always)]
    pub fn is_due(&self, the_loop: u32) -> Option<bool> {
        Some(self.gates.get(the_loop as usize)?.resume_at <= self.clock())
    }

    /// The rounds that the running event has begun.
    #[inline(always)]
    pub fn work(&self) -> u64 {
        self.work_limit - self.work_left
    }

    /// The rounds that the instance has ever begun.
    #[inline(always)]
    pub fn rounds_begun(&self) -> u64 {
        self.earlier_rounds.saturating_add(self.work())
    }

    /// Holds each list's indexes and undo records, and the count of cells, against the cells.
    pub fn verify_lists(&self) -> Result<(), Flaw> {
        self.lists.iter().try_for_each(|list| lists::verify(list, &self.probe))?;
        let held: usize = self.lists.iter().map(|list| list.count() * list.columns.len()).sum();
        let counted = self.cells;
        ensure!("cell count", counted == held as u64, "{held} cells are counted as {counted}");
        Ok(())
    }

    /// Puts in an item with the fields that are waiting.
    #[inline]
    pub fn insert(&mut self, id: ListId) -> Result<(), FaultKind> {
        let (fields, key) = (&self.fields[..self.lists[id].columns.len()], self.lists[id].key);
        if key.is_some_and(|key| self.lists.find(id, fields[key], true, &mut self.probe).is_some())
        {
            return Err(FaultKind::Exists);
        }
        if self.cells + fields.len() as u64 > self.cell_limit {
            return Err(FaultKind::Memory);
        }
        self.cells += fields.len() as u64;
        self.lists.insert(id, fields, &mut self.probe);
        Ok(())
    }

    #[inline(never)]
    pub fn remove(&mut self, id: ListId, row: usize) {
        self.cells -= if self.probe.planted(Bug::RemoveFreesOneCell) {
            1
        } else {
            self.lists[id].columns.len() as u64
        };
        self.lists.remove(id, row, &mut self.probe);
    }
}
