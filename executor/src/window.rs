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
        let mut window = Self { cells: std::ptr::dangling_mut(), ..Self::SHUT };
        window.show_rows(shape);
        window
    }

    /// # Safety
    /// Until the window is shut, the column's cells and marks must stay where they are, and keep their
    /// number unless the window is told.
    #[inline(always)]
    pub unsafe fn on(shape: Shape, column: &mut Column) -> Self {
        let (width, (_, saved)) = (column.cells.width(), column.unsaved());
        let (least, span) = Word::span_of(column.range.within_both(width.range()));
        let (saved, chunks) = (saved.as_ptr(), saved.len() as u32);
        let mut window = Self { least, span, saved, chunks, width, ..Self::SHUT };
        // SAFETY: the caller's promise is the same.
        unsafe { window.follow(shape, column) };
        window
    }

    #[inline(always)]
    fn show_rows(&mut self, shape: Shape) {
        (self.first_row, self.first_key) = (Word::of_index(shape.head), Word::small(shape.first));
        self.count = shape.end - shape.head;
        self.dense = if shape.order == Order::Dense { self.count } else { 0 };
        self.ordered = if shape.order == Order::Loose { 0 } else { self.count };
    }

    /// Shows a list's rows as they are now.
    ///
    /// # Safety
    /// As for [`Self::on`], and the window must have been made on this column.
    #[inline(always)]
    pub unsafe fn follow(&mut self, shape: Shape, column: &mut Column) {
        let (len, capacity) = (column.cells.len(), column.cells.capacity());
        assert!(shape.head <= shape.end && shape.end == len);
        let start: *mut u8 = each_width!(&mut column.cells, cells => cells.as_mut_ptr().cast());
        self.show_rows(shape);
        self.cells = start.wrapping_add(shape.head << self.width as usize);
        self.by_width[self.width as usize] = self.count;
        self.floats =
            if column.range.is_exact() { 0 } else { self.by_width[Width::Eight as usize] };
        self.guarded = column.unsaved().0.saturating_sub(shape.head) as u32;
        // With no rows, it would not show which of its counts are to grow.
        self.room = if self.count == 0 { 0 } else { (capacity - len) as u32 };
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

    /// Gives a column one more cell, unless it must first grow in some way. The list must keep its order. If it gives
    /// `None`, the window must be shut.
    ///
    /// # Safety
    /// The window must be shut, or be on this column.
    #[inline(always)]
    pub unsafe fn push(&mut self, column: &mut Column, x: f64, probe: &impl Probe) -> Option<()> {
        let (place, count) = (self.count, self.count + 1);
        self.room = self.room.checked_sub(1)?;
        (self.count, self.by_width[self.width as usize]) = (count, count);
        for all_or_none in [&mut self.dense, &mut self.ordered, &mut self.floats] {
            *all_or_none += usize::from(*all_or_none > 0);
        }
        self.set_float(place, x, probe)?;
        // SAFETY: there was room for the cell, and it has been set.
        each_width!(&mut column.cells, cells => unsafe { cells.set_len(cells.len() + 1) });
        Some(())
    }
}
