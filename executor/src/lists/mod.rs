//! Lists, stored by column.
//!
//! An item lives in a *row*. The rows from `head` to `end` are live, so taking the first item
//! moves nothing. An insert always takes the next row, whatever its key; rows move only in
//! `remove` and in `settle`, which sorts them. The index, the ranks and the directory are derived
//! from the key column: each is built when first worth its cost, and may be dropped at any time.

mod cells;
mod column;
mod directory;
pub(crate) mod index;
mod integrity;
mod keys;
mod order;
mod pages;
mod ranks;
mod saved;
mod undo;

pub(crate) use cells::{Cell, Cells, Width, each_width};
pub(crate) use column::Column;
pub(crate) use directory::Directory;
pub(crate) use index::{Index, MISSING};
pub use integrity::Flaw;
pub(crate) use integrity::ensure;
pub(crate) use order::Visit;
pub(crate) use pages::prefetch;

use crate::number::as_int;
use crate::probe::{Bug, Mark, Probe, Threshold};

use ranks::Ranks;

/// The most cells that lists may hold, whatever the memory limit, so that a row fits 4 bytes.
pub const MAX_CELLS: u64 = 1 << 29;

/// How keys relate to rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    /// The keys are `first`, `first + 1` and so on. A plain list's keys are its positions.
    Dense,
    /// The keys rise with the rows.
    Sorted,
    /// The rows are in no order.
    Loose,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub head: usize,
    pub end: usize,
    pub order: Order,
    /// The least key of a dense list.
    pub first: i32,
}

impl Shape {
    const EMPTY: Self = Self { head: 0, end: 0, order: Order::Dense, first: 0 };

    #[inline(always)]
    pub fn rows(&self) -> std::ops::Range<usize> {
        self.head..self.end
    }
}

#[derive(Debug)]
pub(crate) struct List {
    pub columns: Box<[Column]>,
    /// The key's column, if the list is keyed.
    pub key: Option<usize>,
    pub shape: Shape,
    /// The shape that the event found.
    before_event: Shape,
    /// The shape that the running batch found, if it inserts.
    before_batch: Shape,
    index: Option<Index>,
    ranks: Option<Ranks>,
    directory: Option<Directory>,
    /// Binary searches since the index or directory that would spare them was last dropped.
    searches: usize,
    /// Operations that paid for disorder since the rows were last sorted.
    disorder: usize,
    /// The count of the instance's rounds at which they have paid for the last sort that a walk asked for.
    sort_repaid_at: u64,
}

impl List {
    pub fn new(fields: usize, key: Option<usize>) -> Self {
        Self {
            columns: (0..fields).map(|_| Column::new()).collect(),
            key,
            shape: Shape::EMPTY,
            before_event: Shape::EMPTY,
            before_batch: Shape::EMPTY,
            index: None,
            ranks: None,
            directory: None,
            searches: 0,
            disorder: 0,
            sort_repaid_at: 0,
        }
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.shape.end - self.shape.head
    }

    /// The key column of a list that is not dense.
    #[inline]
    pub fn keys(&self) -> &Cells {
        key_cells(&self.columns, self.key)
    }

    /// The row of a key, or of a plain list's position.
    #[inline(always)]
    pub fn find(&mut self, key: f64, probe: &mut impl Probe) -> Option<usize> {
        if self.shape.order == Order::Dense {
            self.dense_row(key)
        } else {
            self.look_up(key, probe)
        }
    }

    /// The row of a key, if the list is dense and has it.
    #[inline(always)]
    pub fn dense_row(&self, key: f64) -> Option<usize> {
        let row = (as_int(key)?.wrapping_sub(self.shape.first) as u32 as usize) + self.shape.head;
        (self.shape.order == Order::Dense && row < self.shape.end).then_some(row)
    }

    /// The live rows, if they are in the order of their positions.
    #[inline(always)]
    pub fn ordered_rows(&self) -> Option<std::ops::Range<usize>> {
        (!self.order_is_loose()).then(|| self.shape.rows())
    }

    #[inline(never)]
    fn look_up(&mut self, key: f64, probe: &mut impl Probe) -> Option<usize> {
        self.expect_look_ups(1, probe);
        if let Some(index) = &self.index {
            return usize::try_from(index.find(key + 0.0, self.keys(), probe)).ok();
        }
        probe.mark(Mark::FindBySearch);
        let row = directory::search(self.keys(), self.shape.rows(), key);
        (row < self.shape.end && self.keys().get(row) == key).then_some(row)
    }

    /// Builds the index of a list that is not dense, unless searching is still the cheaper way.
    #[inline]
    pub fn expect_look_ups(&mut self, count: usize, probe: &mut impl Probe) {
        if self.index.is_none() && (self.order_is_loose() || self.has_searched_enough(count, probe))
        {
            self.index = Some(Index::build(self.keys(), self.shape.rows(), probe));
        }
    }

    #[inline]
    pub fn index(&self) -> Option<&Index> {
        self.index.as_ref()
    }

    #[inline]
    fn order_is_loose(&self) -> bool {
        self.shape.order == Order::Loose
    }

    /// Counts binary searches, and says when they have cost as much as a pass over the keys.
    fn has_searched_enough(&mut self, more: usize, probe: &impl Probe) -> bool {
        self.searches += more;
        let enough = self.searches * probe.threshold(Threshold::SearchCost) > self.count();
        if enough {
            self.searches = 0;
        }
        enough
    }

    /// Whether a keyed list has `key`, found without an index when keys come in rising order.
    #[inline]
    pub fn has(&mut self, key: f64, probe: &mut impl Probe) -> bool {
        let beyond = self.shape.order == Order::Sorted && self.is_beyond_last(key);
        !beyond && self.find(key, probe).is_some()
    }

    #[inline]
    fn is_beyond_last(&self, key: f64) -> bool {
        self.count() == 0 || key > self.keys().get(self.shape.end - 1)
    }

    /// Puts in an item with these fields. A keyed list must not have its key.
    #[inline]
    pub fn insert(&mut self, fields: &[f64], probe: &mut impl Probe) {
        if let Some(key) = self.key {
            self.insert_key(fields[key], probe);
        } else {
            self.shape.end += 1;
        }
        for (field, (column, &x)) in self.columns.iter_mut().zip(fields).enumerate() {
            if Some(field) != self.key {
                column.push(x, probe);
            }
        }
    }

    /// Gives a new key the next row. The caller brings the other columns up to it.
    #[inline]
    fn insert_key(&mut self, key: f64, probe: &mut impl Probe) {
        let key = if probe.planted(Bug::KeyKeepsZeroSign) { key } else { key + 0.0 };
        let row = self.shape.end;
        if !as_int(key).is_some_and(|key| self.goes_on_densely_with(key))
            && self.shape.order == Order::Dense
        {
            probe.mark(Mark::KeysTurnSparse);
            self.shape.order = Order::Sorted;
        }
        if self.shape.order == Order::Sorted && !self.is_beyond_last(key) {
            probe.mark(Mark::KeysTurnLoose);
            self.shape.order = Order::Loose;
        }
        self.disorder += usize::from(self.order_is_loose());
        self.columns[self.key.expect("the list is keyed")].push(key, probe);
        self.shape.end += 1;
        let had_index = self.index.is_some();
        self.enter(row, key, probe);
        // An index built later, after a roll-back, would again have no room for this key.
        if had_index && self.order_is_loose() {
            self.expect_look_ups(0, probe);
        }
    }

    /// Whether the list stays dense if `key` is its next. An empty list starts there.
    pub fn goes_on_densely_with(&mut self, key: i32) -> bool {
        if self.count() == 0 {
            (self.shape.first, self.shape.order) = (key, Order::Dense);
        }
        self.shape.order == Order::Dense && index::offset(key, self.shape.first) == self.count()
    }

    /// Takes in `count` rows that the caller has pushed on every column, of a plain list or of a
    /// dense one whose keys they continue.
    pub fn extend_dense(&mut self, count: usize, probe: &impl Probe) {
        let rows = self.shape.end..self.shape.end + count;
        self.shape.end = rows.end;
        if self.index.is_some() || self.ranks.is_some() {
            rows.for_each(|row| self.enter(row, self.keys().get(row), probe));
        }
        self.directory = None;
    }

    /// Tells the derived structures of a new key.
    #[inline]
    fn enter(&mut self, row: usize, key: f64, probe: &impl Probe) {
        if self.index.as_mut().is_some_and(|index| !index.insert(key, row, probe)) {
            self.index = None;
        }
        if let Some(ranks) = &mut self.ranks {
            ranks.insert(key, probe.threshold(Threshold::RankNode));
        }
        self.directory = None;
    }

    /// Tells the derived structures that a row's key is going.
    fn withdraw(&mut self, row: usize, probe: &mut impl Probe) {
        let key = self.keys().get(row);
        if let Some(index) = &mut self.index {
            index.remove(key, row, probe);
        }
        if let Some(ranks) = &mut self.ranks {
            ranks.remove(key);
        }
        self.directory = None;
    }

    fn drop_derived(&mut self) {
        (self.index, self.ranks, self.directory) = (None, None, None);
    }

    pub fn remove(&mut self, row: usize, probe: &mut impl Probe) {
        let (head, last) = (self.shape.head, self.shape.end - 1);
        if self.key.is_some() {
            self.withdraw(row, probe);
        }
        if row == last {
            probe.mark(Mark::RemoveLast);
            self.truncate(last, probe);
        } else if row == head {
            probe.mark(Mark::RemoveFirst);
            if self.key.is_some() && !probe.planted(Bug::RemoveFirstKeepsLeastKey) {
                self.shape.first = self.shape.first.wrapping_add(1);
            }
            self.advance_head(probe);
        } else if self.key.is_some() {
            probe.mark(Mark::RemoveBySwap);
            self.shape.order = Order::Loose;
            let moved = self.keys().get(last);
            if let Some(index) = &mut self.index {
                index.set_row(moved, last, row, probe);
            }
            self.move_rows(last..last + 1, row, probe);
            self.truncate(last, probe);
        } else if row - head < last - row {
            probe.mark(Mark::RemoveByShift);
            self.move_rows(head..row, head + 1, probe);
            self.advance_head(probe);
        } else {
            probe.mark(Mark::RemoveByShift);
            self.move_rows(row + 1..last + 1, row, probe);
            self.truncate(last, probe);
        }
    }

    fn move_rows(&mut self, from: std::ops::Range<usize>, to: usize, probe: &impl Probe) {
        self.columns.iter_mut().for_each(|column| column.copy_within(from.clone(), to, probe));
    }

    fn truncate(&mut self, end: usize, probe: &impl Probe) {
        self.columns.iter_mut().for_each(|column| column.truncate(end, probe));
        self.shape.end = end;
    }

    fn advance_head(&mut self, probe: &mut impl Probe) {
        self.shape.head += 1;
        // Only this event's own removals pay for a compaction, which its roll-back would undo.
        self.compact_past(self.before_event.head, probe);
    }

    /// Moves the live rows down to row 0, once more have gone since `paid_from` than are left.
    fn compact_past(&mut self, paid_from: usize, probe: &mut impl Probe) {
        let count = self.count();
        if self.shape.head > paid_from + count + probe.threshold(Threshold::CompactSlack) {
            probe.mark(Mark::Compact);
            self.move_rows(self.shape.rows(), 0, probe);
            self.truncate(count, probe);
            self.shape.head = 0;
            self.drop_derived();
        }
    }

    /// Empties a list that lasts for one event.
    pub fn clear(&mut self, probe: &impl Probe) {
        self.columns.iter_mut().for_each(|column| column.clear(probe));
        self.shape = Shape::EMPTY;
        self.drop_derived();
        (self.searches, self.disorder, self.sort_repaid_at) = (0, 0, 0);
    }
}

#[inline(always)]
fn key_cells(columns: &[Column], key: Option<usize>) -> &Cells {
    &columns[key.expect("a plain list is dense")].cells
}
