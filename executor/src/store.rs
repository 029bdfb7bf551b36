//! An instance's lists, with a [`Window`] on each column for scalar code.
//!
//! Whatever borrows a list or a column to change it first shuts the windows on it, and they open again
//! when scalar code next misses them.
#![allow(unsafe_code)]

use std::ops::{Index, IndexMut, Range};

use lockstep_syntax::FieldId;

use crate::lists::{Column, List, Order, Run};
use crate::names::{ColumnId, Layout, ListId};
use crate::number;
use crate::probe::Probe;
use crate::window::Window;

/// Where a window lies among a store's, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct WindowId(pub u32);

impl WindowId {
    /// The window on a column, or on the list if there is no field.
    pub fn of(layout: &Layout, list: ListId, field: Option<FieldId>) -> Self {
        let index = layout.lists[list.index()].first_window + field.map_or(0, |field| field.0);
        Self(index * size_of::<Window>() as u32)
    }

    #[inline(always)]
    fn index(self) -> usize {
        self.0 as usize / size_of::<Window>()
    }
}

struct Stored {
    list: List,
    /// One window for each column, or one for a list that has none.
    windows: Range<usize>,
    /// Whether any of them may be open.
    is_open: bool,
}

pub(crate) struct Store {
    lists: Box<[Stored]>,
    /// They are a power of two in number, and `mask` keeps a [`WindowId`] among them.
    windows: Box<[Window]>,
    mask: usize,
}

// SAFETY: its windows point only into its own lists, and write only while it is borrowed mutably.
unsafe impl Send for Store {}
// SAFETY: as for `Send`.
unsafe impl Sync for Store {}

impl Store {
    pub fn new(layout: &Layout) -> Self {
        let lists = layout.lists.iter().map(|list| {
            let (fields, first) = (list.fields.len(), list.first_window as usize);
            let windows = first..first + fields.max(1);
            Stored { list: List::new(fields, list.key), windows, is_open: false }
        });
        let lists: Box<[_]> = lists.collect();
        let count = lists.last().map_or(0, |last| last.windows.end).next_power_of_two();
        let windows = std::iter::repeat_with(|| Window::SHUT).take(count).collect();
        Self { lists, windows, mask: (count - 1) * size_of::<Window>() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &List> {
        self.lists.iter().map(|stored| &stored.list)
    }

    /// A window as it is, which may be shut.
    #[inline(always)]
    pub fn window(&mut self, id: WindowId) -> &mut Window {
        // SAFETY: the mask leaves the start of one of the windows.
        unsafe { &mut *self.windows.as_mut_ptr().byte_add(id.0 as usize & self.mask) }
    }

    /// One of a list's windows, open.
    #[inline(always)]
    pub fn open(&mut self, list: ListId, id: WindowId) -> &mut Window {
        if !self.window(id).is_open() {
            self.show(list, id.index());
        }
        self.window(id)
    }

    #[inline(never)]
    fn show(&mut self, list: ListId, index: usize) {
        let Stored { list, windows, is_open } = &mut self.lists[list.index()];
        assert!(windows.contains(&index));
        *is_open = true;
        self.windows[index] = match list.columns.get_mut(index - windows.start) {
            // SAFETY: every way to change the column shuts this window first.
            Some(column) => unsafe { Window::on(list.shape, column) },
            None => Window::on_rows(list.shape),
        };
    }

    /// The column that one of a list's windows is on.
    #[inline(always)]
    pub fn column_of(&self, list: ListId, id: WindowId) -> ColumnId {
        ColumnId::new(list, FieldId((id.index() - self.lists[list.index()].windows.start) as u32))
    }

    /// Puts an item in a list, which must not have its key.
    #[inline(always)]
    pub fn insert(&mut self, id: ListId, fields: &[f64], probe: &mut impl Probe) {
        let Stored { list, windows, is_open } = &mut self.lists[id.index()];
        let (windows, order) = (&mut self.windows[windows.clone()], list.shape.order);
        match list.key {
            Some(key) => {
                windows[key].shut();
                list.insert_key(fields[key], probe);
            }
            None => list.shape.end += 1,
        }
        if list.shape.order != order || fields.is_empty() {
            windows.iter_mut().for_each(Window::shut);
        }
        *is_open = true;
        let columns = list.columns.iter_mut().zip(windows).zip(fields).enumerate();
        for (_, ((column, window), &x)) in columns.filter(|&(field, _)| Some(field) != list.key) {
            // SAFETY: it is this column's window, and is shut while the column changes in any other way.
            unsafe {
                if window.push(column, x, probe).is_none() {
                    window.shut();
                    column.admit_with_slack(x, probe);
                    column.push(x, probe);
                    *window = Window::on(list.shape, column);
                }
            }
        }
    }

    /// Takes a live row out of a list.
    pub fn remove(&mut self, id: ListId, row: usize, probe: &mut impl Probe) {
        let Stored { list, windows, .. } = &mut self.lists[id.index()];
        let windows = &mut self.windows[windows.clone()];
        list.remove(row, probe);
        list.columns.is_empty().then(|| windows[0].shut());
        for (column, window) in
            list.columns.iter_mut().zip(windows).filter(|(_, window)| window.is_open())
        {
            // SAFETY: it is this column's window, and a removal leaves the cells and the marks where they are.
            unsafe { window.follow(list.shape, column) };
        }
    }

    /// Changes some of a column's cells where they lie, which leaves its window open. They are first saved
    /// for the event, and maybe for the batch. `change` gives a range that it has stored within, unless it
    /// has done nothing.
    #[inline(always)]
    pub fn change_run(
        &mut self,
        id: ColumnId,
        (rows, journals): (Range<usize>, bool),
        probe: &mut impl Probe,
        change: impl FnOnce(Run) -> Option<number::Range>,
    ) -> Option<()> {
        let column = &mut self.unmoved(id.list()).columns[id.field().index()];
        column.save_run(rows.clone(), journals, probe);
        column.range = column.range.join(change(column.cells.run(rows))?);
        Some(())
    }

    /// Saves a cell under the running batch's savepoint.
    #[inline(always)]
    pub fn journal(&mut self, id: ColumnId, row: usize, probe: &impl Probe) {
        self.unmoved(id.list()).columns[id.field().index()].journal_rows(&[row as i32], probe);
    }

    /// Drops the savepoint of a batch that is kept.
    #[inline(always)]
    pub fn keep_batch(&mut self, id: ListId) {
        self.unmoved(id).keep_batch();
    }

    /// The row of a key. Like the other questions here it may build an index, but moves no cell.
    #[inline(always)]
    pub fn find(
        &mut self,
        id: ListId,
        key: f64,
        may_be_new: bool,
        probe: &mut impl Probe,
    ) -> Option<usize> {
        let list = self.asked(id, Order::Dense);
        if may_be_new { list.find_among_rising(key, probe) } else { list.find(key, probe) }
    }

    #[inline(always)]
    pub fn row_at(&mut self, id: ListId, position: usize, probe: &mut impl Probe) -> Option<usize> {
        let list = self.asked(id, Order::Sorted);
        (position < list.count()).then(|| list.row_at(position, probe))
    }

    #[inline(always)]
    pub fn position(&mut self, id: ListId, row: usize, probe: &mut impl Probe) -> Option<usize> {
        let list = self.asked(id, Order::Sorted);
        list.shape.rows().contains(&row).then(|| list.position(row, probe))
    }

    #[inline(always)]
    pub fn keys_below(&mut self, id: ListId, key: f64, probe: &mut impl Probe) -> usize {
        self.unmoved(id).keys_below(key, probe)
    }

    /// A list that its window has failed to answer for. That opens, if the list is in good enough order.
    #[inline(always)]
    fn asked(&mut self, id: ListId, order: Order) -> &mut List {
        let Stored { list, windows, .. } = &self.lists[id.index()];
        if list.shape.order <= order && !self.windows[windows.start].is_open() {
            self.show(id, windows.start);
        }
        self.unmoved(id)
    }

    /// A list, for something that changes neither its shape nor its cells.
    #[inline(always)]
    fn unmoved(&mut self, id: ListId) -> &mut List {
        &mut self.lists[id.index()].list
    }
}

impl Index<ListId> for Store {
    type Output = List;

    #[inline(always)]
    fn index(&self, id: ListId) -> &List {
        &self.lists[id.index()].list
    }
}

impl IndexMut<ListId> for Store {
    #[inline(always)]
    fn index_mut(&mut self, id: ListId) -> &mut List {
        let Stored { list, windows, is_open } = &mut self.lists[id.index()];
        if std::mem::take(is_open) {
            self.windows[windows.clone()].iter_mut().for_each(Window::shut);
        }
        list
    }
}

impl Index<ColumnId> for Store {
    type Output = Column;

    #[inline(always)]
    fn index(&self, id: ColumnId) -> &Column {
        &self[id.list()].columns[id.field().index()]
    }
}

impl IndexMut<ColumnId> for Store {
    #[inline(always)]
    fn index_mut(&mut self, id: ColumnId) -> &mut Column {
        let (Stored { list, windows, is_open }, field) =
            (&mut self.lists[id.list().index()], id.field().index());
        if *is_open {
            self.windows[windows.start + field].shut();
        }
        &mut list.columns[field]
    }
}
