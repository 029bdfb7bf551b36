//! An instance's lists, and a *window* on each list and column for scalar code.
//!
//! A window holds what an access would otherwise look up again each time: whether the list is dense,
//! where its rows begin and end, and how wide the cells are and where they lie. A loop that only loads
//! and stores so has those checked once. Whatever borrows a list to change it first shuts its windows,
//! and a shut window has no rows, so that no access goes through it until it has been opened again.
#![allow(unsafe_code)]

use std::ops::{Index, IndexMut, Range};
use std::ptr::NonNull;

use lockstep_syntax::FieldId;

use crate::lists::{Cell, Column, List, Order, Width, each_width};
use crate::names::{ColumnId, Layout, ListId};
use crate::probe::Probe;

pub(crate) struct Window {
    /// The first live row. From there on, so many rows have the keys from `first_key` up, and so many
    /// are in the order of their positions.
    head: usize,
    first_key: i64,
    dense: usize,
    ordered: usize,
    /// How many cells it shows, at `cells`; they are `column`'s.
    len: usize,
    width: Width,
    cells: *const u8,
    column: NonNull<Column>,
    id: ColumnId,
}

impl Window {
    fn shut(id: ColumnId) -> Self {
        let (width, cells, column) = (Width::One, std::ptr::null(), NonNull::dangling());
        Self { head: 0, first_key: 0, dense: 0, ordered: 0, len: 0, width, cells, column, id }
    }

    #[inline(always)]
    pub fn row_of(&self, key: i64) -> Option<usize> {
        let position = key.wrapping_sub(self.first_key) as u64;
        (position < self.dense as u64).then(|| self.head + position as usize)
    }

    #[inline(always)]
    pub fn row_at(&self, position: usize) -> Option<usize> {
        (position < self.ordered).then(|| self.head + position)
    }

    #[inline(always)]
    pub fn position(&self, row: usize) -> Option<usize> {
        Some(row.wrapping_sub(self.head)).filter(|&position| position < self.ordered)
    }

    /// What one of two functions makes of a cell, by whether the column holds integers. The widths
    /// are tested one by one, 8 bytes first if `are_floats_likely`: a jump table would cost a second
    /// dispatch. The fences make no code, but keep the compiler from building one.
    #[inline(always)]
    pub fn get<T>(
        &self,
        row: usize,
        are_floats_likely: bool,
        of_int: impl FnOnce(i32) -> T,
        of_float: impl FnOnce(f64) -> T,
    ) -> Option<T> {
        let is = |width| {
            std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
            self.width == width
        };
        (row < self.len).then_some(())?;
        // SAFETY: an open window shows `len` cells of its width, and nothing has moved them since it was opened.
        unsafe {
            let int = match () {
                () if are_floats_likely && is(Width::Eight) => {
                    return Some(of_float(*self.cells.cast::<f64>().add(row)));
                }
                () if is(Width::Four) => *self.cells.cast::<i32>().add(row),
                () if is(Width::One) => (*self.cells.add(row)).to_int(),
                () if are_floats_likely || is(Width::Two) => {
                    (*self.cells.cast::<i16>().add(row)).to_int()
                }
                () => return Some(of_float(*self.cells.cast::<f64>().add(row))),
            };
            Some(of_int(int))
        }
    }

    /// As [`Column::try_set`].
    #[inline(always)]
    pub fn try_set(&mut self, row: usize, x: f64, probe: &impl Probe) -> Option<()> {
        self.column(row)?.try_set(row, x, probe)
    }

    #[inline(always)]
    pub fn try_set_int(&mut self, row: usize, int: i32, probe: &impl Probe) -> Option<()> {
        self.column(row)?.try_set_int(row, int, probe)
    }

    /// Saves a cell under the running batch's savepoint.
    #[inline(always)]
    pub fn try_journal(&mut self, row: usize, probe: &impl Probe) -> Option<()> {
        self.column(row).map(|column| column.journal_rows(&[row as i32], probe))
    }

    /// The column, if the window shows a row of it. The caller must not move its cells.
    #[inline(always)]
    fn column(&mut self, row: usize) -> Option<&mut Column> {
        (row < self.len).then_some(())?;
        // SAFETY: the window is open, so its column is where it was; and it is borrowed from the store.
        Some(unsafe { self.column.as_mut() })
    }
}

struct Stored {
    list: List,
    /// One window for each column, or one for a list that has none.
    windows: Range<usize>,
    is_open: bool,
}

pub(crate) struct Store {
    lists: Box<[Stored]>,
    windows: Box<[Window]>,
}

// SAFETY: its windows point only into its own lists, and write only while it is borrowed mutably.
unsafe impl Send for Store {}
// SAFETY: as for `Send`.
unsafe impl Sync for Store {}

impl Store {
    pub fn new(layout: &Layout) -> Self {
        let mut windows = Vec::new();
        let lists = layout.lists.iter().zip(0..).map(|(list, id)| {
            let (fields, first) = (list.fields.len(), windows.len());
            windows.extend(
                (0..fields.max(1) as u32)
                    .map(|field| Window::shut(ColumnId::new(ListId(id), FieldId(field)))),
            );
            Stored {
                list: List::new(fields, list.key),
                windows: first..windows.len(),
                is_open: false,
            }
        });
        Self { lists: lists.collect(), windows: windows.into() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &List> {
        self.lists.iter().map(|stored| &stored.list)
    }

    #[inline(always)]
    pub fn get(&self, id: ListId) -> Option<&List> {
        Some(&self.lists.get(id.index())?.list)
    }

    /// The window of a column, by [`Layout::window`].
    #[inline(always)]
    pub fn window(&mut self, index: u32) -> Option<&mut Window> {
        self.windows.get_mut(index as usize)
    }

    #[inline(always)]
    pub fn column_of(&self, window: u32) -> ColumnId {
        self.windows[window as usize].id
    }

    /// Opens a list's windows, unless they are open.
    #[inline(always)]
    pub fn open(&mut self, id: ListId) {
        if !self.lists[id.index()].is_open {
            self.set_windows(id, true);
        }
    }

    #[inline(never)]
    fn set_windows(&mut self, id: ListId, is_open: bool) {
        let stored = &mut self.lists[id.index()];
        let (shape, count) = (stored.list.shape, if is_open { stored.list.count() } else { 0 });
        let (dense, ordered) = match shape.order {
            Order::Dense => (count, count),
            Order::Sorted => (0, count),
            Order::Loose => (0, 0),
        };
        let mut columns = stored.list.columns.iter_mut().filter(|_| is_open);
        for window in &mut self.windows[stored.windows.clone()] {
            (window.head, window.first_key, window.dense, window.ordered, window.len) =
                (shape.head, shape.first.into(), dense, ordered, 0);
            if let Some(column) = columns.next() {
                (window.cells, window.len) = each_width!(&mut column.cells, cells => (cells.as_mut_ptr().cast_const().cast(), cells.len()));
                (window.width, window.column) = (column.cells.width(), column.into());
            }
        }
        stored.is_open = is_open;
    }

    /// Changes a list, and then has its windows show it as it is if they were open.
    #[inline(always)]
    pub fn change<T>(&mut self, id: ListId, change: impl FnOnce(&mut List) -> T) -> T {
        /// It does so even if the change panics.
        struct Changing<'a>(&'a mut Store, ListId);
        impl Drop for Changing<'_> {
            #[inline(always)]
            fn drop(&mut self) {
                if self.0.lists[self.1.index()].is_open {
                    self.0.set_windows(self.1, true);
                }
            }
        }
        change(&mut Changing(self, id).0.lists[id.index()].list)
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
        let list = self.opened(id);
        if may_be_new { list.find_among_rising(key, probe) } else { list.find(key, probe) }
    }

    #[inline(always)]
    pub fn row_at(&mut self, id: ListId, position: usize, probe: &mut impl Probe) -> Option<usize> {
        let list = self.opened(id);
        (position < list.count()).then(|| list.row_at(position, probe))
    }

    #[inline(always)]
    pub fn position(&mut self, id: ListId, row: usize, probe: &mut impl Probe) -> Option<usize> {
        let list = self.opened(id);
        list.shape.rows().contains(&row).then(|| list.position(row, probe))
    }

    #[inline(always)]
    fn opened(&mut self, id: ListId) -> &mut List {
        self.open(id);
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
        if self.lists[id.index()].is_open {
            self.set_windows(id, false);
        }
        &mut self.lists[id.index()].list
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
        &mut self[id.list()].columns[id.field().index()]
    }
}
