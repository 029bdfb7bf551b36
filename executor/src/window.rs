//! A *window* on a column and its list: all that scalar code would otherwise look up for each access.
//!
//! It says whether the list is dense, where its rows begin and end, how wide the cells are and where
//! they lie, and which rows and numbers may be stored as things stand. A loop so has those checked once.
//! A shut window has no rows, so that every access through it misses.
#![allow(unsafe_code)]

use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

use crate::lists::{Cell, Column, Order, Shape, Width, chunk_rows, each_width};
use crate::number::whole;
use crate::probe::Probe;
use crate::word::Word;

#[repr(align(128))]
pub(crate) struct Window {
    /// The first live row and its key. From there on the list has `count` rows, of which so many have the
    /// keys from `first_key` up, and so many are in the order of their positions: all, or none.
    first_row: Word,
    first_key: Word,
    count: usize,
    dense: usize,
    ordered: usize,
    /// The first live row's cell. The count stands at the cells' width, with 0 at the others, so that
    /// one test covers the row and the width.
    cells: *mut u8,
    by_width: [usize; 4],
    /// The count if the column takes any number. Otherwise it takes `span` integers from `least` on.
    floats: usize,
    least: Word,
    span: u64,
    /// How many of the rows may not change until their chunks are marked in `saved`.
    guarded: u32,
    chunks: u32,
    saved: *const bool,
    /// How many more cells there is room for.
    room: u32,
    width: Width,
}

/// Evaluates `$body` with `$cell` pointing at the cell at a position, trying the widths in the order given.
/// The fences make no code, but keep the compiler from building a jump table, which would cost a
/// second dispatch.
macro_rules! with_cell {
    ($window:ident, $position:ident, $($($width:ident $ty:ty),+ => |$cell:ident| $body:expr;)+) => {
        $($(if $position < $window.by_width[Width::$width as usize] {
            let $cell = $window.cells.cast::<$ty>().wrapping_add($position);
            return Some($body);
        }
        compiler_fence(SeqCst);)+)+
    };
}

impl Window {
    pub const SHUT: Self = Self {
        first_row: Word(0),
        first_key: Word(0),
        count: 0,
        dense: 0,
        ordered: 0,
        cells: std::ptr::null_mut(),
        by_width: [0; 4],
        floats: 0,
        least: Word(0),
        span: 0,
        guarded: 0,
        chunks: 0,
        saved: std::ptr::null(),
        room: 0,
        width: Width::One,
    };

    /// The window on a list that has no column.
    pub fn on_rows(shape: Shape) -> Self {
        let count = shape.rows().len();
        Self {
            first_row: Word::of_index(shape.head),
            first_key: Word::small(shape.first),
            count,
            dense: if shape.order == Order::Dense { count } else { 0 },
            ordered: if shape.order == Order::Loose { 0 } else { count },
            cells: std::ptr::dangling_mut(),
            ..Self::SHUT
        }
    }

    /// # Safety
    /// The column must not be used in any other way, but to read it, until the window has been shut.
    #[inline(always)]
    pub unsafe fn on(shape: Shape, column: &mut Column) -> Self {
        let (rows, width) = (Self::on_rows(shape), column.cells.width());
        let (len, capacity) = (column.cells.len(), column.cells.capacity());
        assert!(shape.head <= shape.end && shape.end == len);
        let (least, span) = Word::span_of(column.range.within_both(width.range()));
        let start: *mut u8 = each_width!(&mut column.cells, cells => cells.as_mut_ptr().cast());
        let (guarded, saved) = column.unsaved();
        let mut by_width = [0; 4];
        by_width[width as usize] = rows.count;
        Self {
            cells: start.wrapping_add(shape.head << width as usize),
            by_width,
            floats: if column.range.is_exact() { 0 } else { by_width[Width::Eight as usize] },
            least,
            span,
            guarded: guarded.saturating_sub(shape.head) as u32,
            chunks: saved.len() as u32,
            saved: saved.as_ptr(),
            room: (capacity - len).min(u32::MAX as usize) as u32,
            width,
            ..rows
        }
    }

    #[inline(always)]
    pub fn is_open(&self) -> bool {
        !self.cells.is_null()
    }

    #[inline(always)]
    pub fn shut(&mut self) {
        if self.is_open() {
            *self = Self::SHUT;
        }
    }

    #[inline(always)]
    pub fn count(&self) -> Option<usize> {
        self.is_open().then_some(self.count)
    }

    /// A row's distance from the first, which is past the count unless the row is live.
    #[inline(always)]
    pub fn place_of_row(&self, row: Word) -> usize {
        row.distance_from(self.first_row)
    }

    #[inline(always)]
    pub fn place_of_key(&self, key: Word) -> Option<usize> {
        Some(key.distance_from(self.first_key)).filter(|&place| place < self.dense)
    }

    #[inline(always)]
    pub fn row(&self, place: usize) -> Word {
        Word(self.first_row.0.wrapping_add(place as u64))
    }

    /// A place, if it is also the position of an item.
    #[inline(always)]
    pub fn position(&self, place: usize) -> Option<usize> {
        (place < self.ordered).then_some(place)
    }

    #[inline(always)]
    pub fn float(&self, place: usize) -> Option<f64> {
        // SAFETY: the window shows that cell, and nothing has moved it since.
        with_cell!(self, place, Eight f64, Four i32, Two i16, One u8 => |cell| unsafe { *cell }.to_number(););
        None
    }

    #[inline(always)]
    pub fn word(&self, place: usize) -> Option<Word> {
        with_cell! { self, place,
            // SAFETY: as for `float`.
            Four i32, One u8, Two i16 => |cell| Word::small(unsafe { *cell }.to_int());
            // SAFETY: as for `float`.
            Eight f64 => |cell| Word::of(unsafe { *cell });
        }
        None
    }

    /// Whether a cell may change without being saved first.
    #[inline(always)]
    fn is_saved(&self, place: usize, probe: &impl Probe) -> bool {
        place >= self.guarded as usize || {
            let chunk = self.row(place).0 as u32 / chunk_rows(probe) as u32;
            // SAFETY: there are so many marks, and nothing has moved them.
            chunk < self.chunks && unsafe { *self.saved.add(chunk as usize) }
        }
    }

    /// Sets a cell, unless it must first be saved or its column's range must grow.
    #[inline(always)]
    pub fn set_float(&mut self, place: usize, x: f64, probe: &impl Probe) -> Option<()> {
        if place >= self.floats {
            // `set_word` refuses whatever is too large for a word.
            return self.set_word(place, Word::unchecked(whole(x)?), probe);
        }
        // SAFETY: as for `float`, and the window is the column's only writer.
        self.is_saved(place, probe).then(|| unsafe { *self.cells.cast::<f64>().add(place) = x })
    }

    #[inline(always)]
    pub fn set_word(&mut self, place: usize, x: Word, probe: &impl Probe) -> Option<()> {
        (x.0.wrapping_sub(self.least.0) < self.span && self.is_saved(place, probe)).then_some(())?;
        with_cell! { self, place,
            // SAFETY: as for `set_float`.
            Four i32, One u8, Two i16 => |cell| unsafe { *cell = Cell::from_int(x.raw() as i32) };
            // SAFETY: as for `set_float`.
            Eight f64 => |cell| unsafe { *cell = x.raw() as f64 };
        }
        None
    }

    /// Gives a plain list's column one more cell, unless it must first grow in some way. If it gives
    /// `None`, the window must be shut.
    ///
    /// # Safety
    /// The window must be shut, or be on this column.
    #[inline(always)]
    pub unsafe fn push(&mut self, column: &mut Column, x: f64, probe: &impl Probe) -> Option<()> {
        let (place, count) = (self.count, self.count + 1);
        self.room = self.room.checked_sub(1)?;
        (self.count, self.dense, self.ordered) = (count, count, count);
        self.by_width[self.width as usize] = count;
        self.floats += usize::from(self.floats > 0);
        self.set_float(place, x, probe)?;
        // SAFETY: there was room for the cell, and it has been set.
        each_width!(&mut column.cells, cells => unsafe { cells.set_len(cells.len() + 1) });
        Some(())
    }
}
