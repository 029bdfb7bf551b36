//! One list: look-ups, inserts and removals; positions; and keeping or taking back its changes.
//!
//! Dense and sorted lists give positions by arithmetic or a search. A loose list gives them from its
//! ranks, until enough operations have paid for its disorder that sorting the rows is cheaper.
//!
//! In a roll-back, columns restore the cells. What is derived from the keys is mended row by row, so
//! that it costs in proportion to the rows changed.

use super::directory::{self, Directory};
use super::ranks::Ranks;
use super::{Cells, Column, Index, Order, Shape, Visit, index, rows_in_order};
use crate::number::{as_int, floor, max, min};
use crate::probe::{Bug, Decide, Guard, Mark, Path, Probe, Threshold};
use crate::sets::sorted_set;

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
    pub(super) index: Option<Index>,
    pub(super) ranks: Option<Ranks>,
    pub(super) directory: Option<Directory>,
    /// Binary searches since the index or directory that would spare them was last dropped.
    searches: usize,
    /// Operations that paid for disorder since the rows were last sorted.
    pub(super) disorder: usize,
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
            let position = index::offset(as_int(key)?, self.shape.first);
            (position < self.count()).then(|| self.shape.head + position)
        } else {
            self.look_up(key, probe)
        }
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
    pub(super) fn order_is_loose(&self) -> bool {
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

    /// As [`Self::find`] for a key that may well be new. It needs no index while keys come in rising order.
    #[inline]
    pub fn find_among_rising(&mut self, key: f64, probe: &mut impl Probe) -> Option<usize> {
        let is_beyond = self.shape.order == Order::Sorted && self.is_beyond_last(key);
        if is_beyond { None } else { self.find(key, probe) }
    }

    #[inline]
    fn is_beyond_last(&self, key: f64) -> bool {
        self.count() == 0 || key > self.keys().get(self.shape.end - 1)
    }

    /// Gives a new key the next row. The caller brings the other columns up to it.
    #[inline]
    pub fn insert_key(&mut self, key: f64, probe: &mut impl Probe) {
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

    /// The row at a position that exists.
    #[inline(always)]
    pub fn row_at(&mut self, position: usize, probe: &mut impl Probe) -> usize {
        if self.order_is_loose() {
            self.ranked_row(position, probe)
        } else {
            self.shape.head + position
        }
    }

    #[inline(never)]
    fn ranked_row(&mut self, position: usize, probe: &mut impl Probe) -> usize {
        let key = self.ranks(probe).key_at(position);
        self.look_up(key, probe).expect("a ranked key is in the list")
    }

    /// The position of a live row.
    #[inline]
    pub fn position(&mut self, row: usize, probe: &mut impl Probe) -> usize {
        if self.order_is_loose() {
            let key = self.keys().get(row);
            self.ranks(probe).rank(key)
        } else {
            row - self.shape.head
        }
    }

    /// How many keys are less than `key`.
    #[inline]
    pub fn keys_below(&mut self, key: f64, probe: &mut impl Probe) -> usize {
        match self.shape.order {
            Order::Dense => {
                let ceiling =
                    if probe.planted(Bug::SliceRoundsDown) { floor(key) } else { -floor(-key) };
                min(max(ceiling - f64::from(self.shape.first), 0.0), self.count() as f64) as usize
            }
            Order::Sorted => {
                self.expect_bounds(1, probe);
                let row = match &self.directory {
                    Some(directory) => directory.first_from(self.keys(), key),
                    None => directory::search(self.keys(), self.shape.rows(), key),
                };
                row - self.shape.head
            }
            Order::Loose => self.ranks(probe).rank(key),
        }
    }

    /// The directory of a sorted list, if so many more bounds make it worth having.
    pub fn directory_for(
        &mut self,
        bounds: usize,
        probe: &mut impl Probe,
    ) -> Option<(&Directory, &Cells)> {
        if self.shape.order != Order::Sorted {
            return None;
        }
        self.expect_bounds(bounds, probe);
        Some((self.directory.as_ref()?, self.keys()))
    }

    #[inline]
    fn expect_bounds(&mut self, count: usize, probe: &mut impl Probe) {
        if self.directory.is_none()
            && self.count() > 0
            && self.has_searched_enough(count, probe)
            && probe.takes(Path::Directory, [])
        {
            let per_bucket = probe.threshold(Threshold::BucketKeys);
            self.directory = Some(Directory::build(self.keys(), self.shape.rows(), per_bucket));
        }
    }

    fn ranks(&mut self, probe: &mut impl Probe) -> &Ranks {
        self.disorder += 1;
        if self.ranks.is_none() {
            probe.mark(Mark::Ranks);
            let keys = rows_in_order(self).into_iter().map(|row| self.keys().get(row as usize));
            let full = probe.threshold(Threshold::RankNode);
            self.ranks = Some(Ranks::from_sorted(&keys.collect::<Vec<_>>(), full));
        }
        self.ranks.as_ref().expect("the ranks were just built")
    }

    /// Sorts the rows of a loose list if that is paid for. The caller must hold no row of it.
    #[inline]
    pub fn settle(&mut self, visit: Visit, probe: &mut impl Probe) {
        if self.order_is_loose() && self.disorder * 2 >= self.count() {
            self.sort(visit, probe);
        }
    }

    /// As [`Self::settle`], before a walk of every item, when the instance has begun so many `rounds`.
    ///
    /// The walk will pay for a sort, unless it faults early. So the list sorts on credit, and only if
    /// the rounds since have repaid the last such sort.
    #[inline]
    pub fn settle_for_walk(&mut self, rounds: u64, probe: &mut impl Probe) {
        if !self.order_is_loose() {
            return;
        }
        if rounds >= self.sort_repaid_at {
            self.sort_repaid_at = rounds.saturating_add(self.count() as u64 / 2);
            self.sort(Visit::Whole, probe);
        } else {
            probe.mark(Mark::SortNotRepaid);
            self.settle(Visit::Whole, probe);
        }
    }

    #[inline(never)]
    fn sort(&mut self, visit: Visit, probe: &mut impl Probe) {
        let count = self.count();
        if visit == Visit::Keys {
            let range = self.columns[self.key.expect("the list is keyed")].range;
            if range.hi - range.lo > count as f64 {
                return;
            }
        }
        if !probe.takes(Path::Sort, []) {
            return;
        }
        // If the event has not changed the list there is nothing to undo, and may be no commit.
        let is_unchanged = self.is_unchanged();
        if is_unchanged {
            self.columns.iter_mut().for_each(|column| column.release(probe));
        }
        self.ranks = None;
        self.index.take_if(|index| !matches!(index, Index::Direct { .. }));
        let order = rows_in_order(self);
        self.drop_derived();
        self.columns.iter_mut().for_each(|column| column.rearrange(&order, probe));
        (self.shape.head, self.shape.end, self.disorder) = (0, count, 0);
        let keys = self.keys();
        let first = (count > 0).then(|| as_int(keys.get(0))).flatten().filter(|&first| {
            let follows = |row: usize| {
                as_int(keys.get(row)).map(|key| super::index::offset(key, first)) == Some(row)
            };
            follows(count - 1)
                && probe
                    .takes(Path::SortToDense, [(Guard::EveryKeyFollows, (0..count).all(follows))])
        });
        self.shape.order = if first.is_some() { Order::Dense } else { Order::Sorted };
        self.shape.first = first.unwrap_or(0);
        if is_unchanged {
            self.guard(probe);
        }
    }

    /// Puts the rows from `start` on, of a plain list, in the order given.
    pub fn rearrange_tail(&mut self, start: usize, order: &[u32]) {
        self.columns.iter_mut().for_each(|column| column.rearrange_tail(start, order));
    }

    /// Ends an event that succeeded. `visit` is the most that the program needs of the order.
    pub fn commit(&mut self, visit: Visit, probe: &mut impl Probe) {
        self.columns.iter_mut().for_each(|column| column.release(probe));
        if self.ranks.is_none() {
            self.settle(visit, probe);
        }
        self.compact_past(0, probe);
        // An event that has built much of the list can afford the directory that slices will want.
        if visit == Visit::Slices && self.shape.order == Order::Sorted {
            self.expect_bounds(
                self.count().saturating_sub(self.before_event.rows().len()) / 8,
                probe,
            );
        }
        self.guard(probe);
        self.give_back_room(probe);
    }

    /// Makes the list as it stands the one that a roll-back returns to.
    fn guard(&mut self, probe: &impl Probe) {
        self.columns.iter_mut().for_each(|column| column.commit(probe));
        self.before_event = self.shape;
    }

    /// Keeps the memory that a list holds between events in proportion to its items.
    fn give_back_room(&mut self, probe: &mut impl Probe) {
        self.columns.iter_mut().for_each(|column| column.give_back_room(probe));
        let count = self.count();
        self.index.take_if(|index| index.is_too_large_for(count, probe));
    }

    fn is_unchanged(&self) -> bool {
        self.shape.rows() == self.before_event.rows()
            && self.columns.iter().all(|c| c.touched_count() == 0)
    }

    pub fn roll_back(&mut self, probe: &mut impl Probe) {
        let (before, now) = (self.before_event, self.shape);
        let mut changed = Vec::new();
        if self.key.is_some_and(|key| self.columns[key].touched_count() > 0)
            || before.rows() != now.rows()
        {
            self.directory = None;
        }
        if let Some(key) = self.key.filter(|_| self.index.is_some() || self.ranks.is_some()) {
            let keys = &self.columns[key];
            let between = |a: usize, b: usize| a.min(b)..a.max(b);
            let (front, back) = (between(before.head, now.head), between(before.end, now.end));
            let worth_mending = self.count() / 4 + probe.threshold(Threshold::MendSlack);
            let are_few = keys.touched_count() + front.len() + back.len() <= worth_mending;
            if !probe.takes(Path::RollBackIndex, [(Guard::FewRowsChanged, are_few)]) {
                self.drop_derived();
            } else {
                changed = sorted_set(keys.changed().chain(front).chain(back).collect());
                for &row in changed.iter().filter(|row| now.rows().contains(row)) {
                    self.withdraw(row, probe);
                }
            }
        }
        self.columns.iter_mut().for_each(|column| column.roll_back(probe));
        self.shape = before;
        if probe.planted(Bug::RollBackKeepsLeastKey) {
            self.shape.first = now.first;
        }
        for row in changed.into_iter().filter(|row| before.rows().contains(row)) {
            self.enter(row, self.keys().get(row), probe);
        }
        self.give_back_room(probe);
    }

    /// Sets the savepoint of a batch that may insert in the list.
    #[inline]
    pub fn open_batch(&mut self) {
        self.before_batch = self.shape;
    }

    /// The row after the last that the running batch found.
    #[inline]
    pub fn end_before_batch(&self) -> usize {
        self.before_batch.end
    }

    #[inline]
    pub fn keep_batch(&mut self) {
        self.columns.iter_mut().for_each(Column::keep_batch);
    }

    pub fn undo_stores(&mut self) {
        self.columns.iter_mut().for_each(Column::undo_batch);
    }

    pub fn undo_inserts(&mut self, probe: &mut impl Probe) {
        if self.key.is_some() && !probe.planted(Bug::UndoneBatchStaysIndexed) {
            (self.before_batch.end..self.shape.end).for_each(|row| self.withdraw(row, probe));
        }
        self.truncate(self.before_batch.end, probe);
        self.shape = self.before_batch;
    }
}

#[inline(always)]
fn key_cells(columns: &[Column], key: Option<usize>) -> &Cells {
    &columns[key.expect("a plain list is dense")].cells
}
