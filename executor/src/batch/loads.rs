//! Reading columns in lanes: from rows to cells.

use super::machine::{Machine, Stopped};
use super::pool::{Form, Val};
use super::reads::number;
use crate::kernels::{self, Rows, Stride};
use crate::lists::{Cell, Cells, Order, Width};
use crate::names::ColumnId;
use crate::number::{low_int, truncated};
use crate::plan::Instr;
use crate::probe::{Decide, Mark, Path, Probe};

/// The bytes of a second-level cache.
const SECOND_CACHE: usize = 512 << 10;

impl<P: Probe> Machine<'_, '_, P> {
    /// Rows as a kernel wants them, for a column of `len` cells.
    #[inline(always)]
    pub fn rows(&mut self, rows: &Val, len: usize) -> Rows<'static> {
        if rows.form() == Form::Line
            && self.space.packed.is_none()
            && self.are_within(rows, &(0..len))
        {
            Rows::Line(Stride {
                first: low_int(rows.base()) as usize,
                stride: rows.stride() as isize,
            })
        } else {
            Rows::Each(self.int_lanes(rows))
        }
    }

    #[inline(always)]
    pub fn load_one(&self, id: ColumnId, row: &Val) -> Val {
        let (column, row) = (&self.world.lists[id], low_int(row.base()) as u32 as usize);
        let cell = column.cells.try_get(row).unwrap_or(0.0);
        if column.range.is_exact() { Val::exact(cell) } else { Val::uniform(cell) }
    }

    /// Adjacent cells as they lie, if the rows are a run that the column has.
    #[inline(always)]
    pub fn view(&self, id: ColumnId, rows: &Val, narrowest: Width) -> Option<Val> {
        let (run, list) = (self.run_of(rows)?, self.list(id.list()));
        let column = &self.world.lists[id];
        let is_line = list.key == Some(id.field().index()) && list.shape.order == Order::Dense;
        if is_line || column.cells.width() < narrowest {
            return None;
        }
        Val::of_cells(&column.cells, run.start, self.space.lanes as u16, column.range)
    }

    /// The rows of the lanes, if each follows the one before. They may not exist.
    #[inline(always)]
    pub fn run_of(&self, rows: &Val) -> Option<std::ops::Range<usize>> {
        let first = truncated(rows.base()) as u32 as usize;
        (rows.is_run() && self.space.packed.is_none())
            .then(|| first..first + usize::from(self.space.lanes as u16))
    }

    #[inline(never)]
    pub fn load_step(&mut self, instr: &Instr, id: ColumnId) -> Result<(), Stopped> {
        self.pool.taken = 0;
        self.note(instr, self.operand(instr, 0), self.pool.peek(instr.mask))?;
        let cells = self.load(id, self.operand(instr, 0));
        self.pool.set_unshared(instr.to, cells);
        Ok(())
    }

    #[inline(always)]
    pub fn load(&mut self, id: ColumnId, rows: &Val) -> Val {
        if rows.is_uniform() {
            return self.load_one(id, rows);
        }
        if let Some(view) = self.view(id, rows, Width::Four)
            && self.takes(Path::LoadInPlace, [])
        {
            return view;
        }
        let (lanes, len) = (self.space.lanes, self.world.lists[id].cells.len());
        if len == 0 {
            return Val::ZERO;
        }
        // Dead lanes may take a run past an end of the column. The others still lie side by side.
        let mut inside = 0..lanes;
        if rows.is_run() && self.space.packed.is_none() {
            let lane = |row: usize| {
                (row as i64 - i64::from(low_int(rows.base()))).clamp(0, lanes as i64) as usize
            };
            inside = lane(0)..lane(len);
        }
        let places = if inside.len() < lanes {
            self.mark(Mark::LoadPastEnd);
            Rows::Line(Stride { first: (low_int(rows.base()).max(0) as usize).min(len), stride: 1 })
        } else {
            self.rows(rows, len)
        };
        let list = &self.world.lists[id.list()];
        let column = &self.world.lists[id];
        if let Rows::Line(_) = places
            && inside.len() == lanes
            && list.shape.order == Order::Dense
            && list.key == Some(id.field().index())
            && let Some(keys) = Val::line(
                rows.base() + f64::from(list.shape.first) - number(list.shape.head),
                rows.stride().into(),
                self.space.last_place,
            )
            && self.world.probe.takes(Path::LoadKeysAsLine, [])
        {
            return keys;
        }
        if let Rows::Line(Stride { stride, .. }) = places {
            // Lines that are a power of two apart share a part of the cache, down to a page's worth of sets.
            let alignment = (stride.trailing_zeros() + column.cells.width() as u32).min(12);
            self.scratch.inner.clashes |= lanes << alignment >= SECOND_CACHE;
        }
        self.world.probe.mark(match places {
            Rows::Line(Stride { stride: 1, .. }) => Mark::LoadWidened,
            Rows::Line(Stride { stride: -1, .. }) => Mark::LoadReversed,
            Rows::Line(_) => Mark::LoadStrided,
            Rows::Each(_) => Mark::LoadGathered,
        });
        if let Cells::Eight(cells) = &column.cells {
            let mut out = self.pool.take(lanes);
            kernels::load_floats(self.cpu, cells, places, zeroed_around(out.lanes(), inside));
            out.into_val(column.range)
        } else {
            let mut out = self.pool.take(lanes);
            kernels::load_ints(self.cpu, &column.cells, places, zeroed_around(out.lanes(), inside));
            out.into_val(column.range)
        }
    }
}

/// Some of the lanes, once the others are zero.
#[inline(always)]
fn zeroed_around<T: Cell>(lanes: &mut [T], inside: std::ops::Range<usize>) -> &mut [T] {
    if inside.len() < lanes.len() {
        lanes[..inside.start].fill(T::default());
        lanes[inside.end..].fill(T::default());
    }
    &mut lanes[inside]
}
