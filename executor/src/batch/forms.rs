//! A value in the form that a kernel wants: its range, its width, its lanes packed or put back.

use super::machine::Machine;
use super::pool::{Form, Fresh, Lane, Val};
use crate::kernels::{self, Floats, Ints, SLACK};
use crate::number::{Range, low_int};
use crate::operator::Arith;
use crate::probe::{Mark, Probe};

/// Which lanes of a mask are set.
#[derive(Clone, Copy)]
pub(super) enum Live {
    None,
    All,
    /// The mask, and how many are set: not none, and not all.
    Some(&'static [i32], usize),
}

impl<P: Probe> Machine<'_, '_, P> {
    #[inline(always)]
    pub fn fresh<T: Lane>(&mut self) -> Fresh<T> {
        self.pool.take(self.space.lanes)
    }

    /// A value with the range that its lanes really have.
    pub fn measured(&mut self, val: Val) -> Val {
        match val.form() {
            Form::Uniform | Form::Line | Form::Bytes | Form::Shorts => val,
            Form::Ints => {
                val.with_range(kernels::measure_ints(self.cpu, val.lanes(self.space.lanes)))
            }
            Form::Floats => {
                val.with_range(kernels::measure_floats(self.cpu, val.lanes(self.space.lanes)))
            }
        }
    }

    /// A value that fits 4 bytes, in 4-byte lanes.
    #[inline(always)]
    pub fn as_ints(&mut self, val: &Val) -> Val {
        if val.form() == Form::Ints { *val } else { self.convert_to_ints(val) }
    }

    fn convert_to_ints(&mut self, val: &Val) -> Val {
        let mut out = self.fresh();
        if val.is_scalar() {
            kernels::line_ints(
                self.cpu,
                low_int(val.base()),
                val.stride(),
                self.space.packed,
                out.lanes(),
            );
        } else if val.is_narrow() {
            self.widen(val, out.lanes());
        } else {
            self.mark(Mark::Narrow);
            kernels::narrow(self.cpu, val.lanes(self.space.lanes), out.lanes());
        }
        out.into_val(val.range())
    }

    fn widen(&mut self, cells: &Val, out: &mut [i32]) {
        self.mark(Mark::LoadWidened);
        let add = self.passes.ints[Arith::Add as usize].on(cells.operand(), Val::ZERO.operand());
        add.expect("an add takes narrow cells").run(out);
    }

    /// A copy of a value in a buffer of its own, in 8-byte lanes.
    pub fn copy_as_floats(&mut self, val: &Val) -> Val {
        let mut out = self.fresh();
        if val.form() == Form::Line {
            kernels::line_floats(
                self.cpu,
                val.base(),
                val.stride().into(),
                self.space.packed,
                out.lanes(),
            );
        } else {
            kernels::copy_floats(self.cpu, self.floats(val), out.lanes());
        }
        out.into_val(val.range())
    }

    /// A value with lanes, at the narrowest width that it is known to fit.
    pub fn as_lanes(&mut self, val: &Val) -> Val {
        match val.is_scalar() || val.is_narrow() {
            false => *val,
            true if val.range().fits_int() => self.convert_to_ints(val),
            true => self.copy_as_floats(val),
        }
    }

    #[inline(always)]
    pub fn int_lanes(&mut self, val: &Val) -> &'static [i32] {
        if val.form() == Form::Ints {
            val.lanes(self.space.lanes)
        } else {
            self.convert_to_ints(val).lanes(self.space.lanes)
        }
    }

    #[inline(always)]
    pub fn float_lanes(&mut self, val: &Val) -> &'static [f64] {
        if val.form() == Form::Floats {
            val.lanes(self.space.lanes)
        } else {
            self.copy_as_floats(val).lanes(self.space.lanes)
        }
    }

    #[inline(always)]
    pub fn ints(&mut self, val: &Val) -> Ints<'static> {
        if val.is_uniform() {
            Ints::Same(low_int(val.base()))
        } else {
            Ints::Each(self.int_lanes(val))
        }
    }

    #[inline(always)]
    pub fn floats(&mut self, val: &Val) -> Floats<'static> {
        match val.form() {
            Form::Uniform => Floats::Same(val.base()),
            Form::Floats => Floats::Each(val.lanes(self.space.lanes)),
            Form::Ints => Floats::Ints(val.lanes(self.space.lanes)),
            Form::Line | Form::Bytes | Form::Shorts => self.spelt_out(val),
        }
    }

    fn spelt_out(&mut self, val: &Val) -> Floats<'static> {
        let val = self.as_lanes(val);
        self.floats(&val)
    }

    /// One lane's value.
    #[inline]
    pub fn lane(&self, val: &Val, lane: usize) -> f64 {
        match val.form() {
            Form::Uniform => val.base(),
            Form::Line => val.base() + f64::from(val.stride()) * self.space.place(lane) as f64,
            Form::Ints => val.lanes::<i32>(lane + 1)[lane].into(),
            Form::Floats => val.lanes(lane + 1)[lane],
            Form::Bytes => val.lanes::<u8>(lane + 1)[lane].into(),
            Form::Shorts => val.lanes::<i16>(lane + 1)[lane].into(),
        }
    }

    /// A mask that is uniform, or in 4-byte lanes of which some but not all are set, and counted.
    #[inline(always)]
    pub fn counted(&mut self, mask: &Val) -> Val {
        if mask.is_uniform() || mask.ones(self.space.lanes).is_some() {
            *mask
        } else {
            self.count(mask)
        }
    }

    fn count(&mut self, mask: &Val) -> Val {
        let (mask, lanes) = (self.as_ints(mask), self.space.lanes);
        mask.counted(lanes, kernels::sum_small_ints(self.cpu, mask.lanes(lanes)) as usize)
    }

    #[inline(always)]
    pub fn live(&mut self, mask: &Val) -> Live {
        if mask.is_uniform() {
            return if mask.base() == 0.0 { Live::None } else { Live::All };
        }
        let mask = self.counted(mask);
        match mask.ones(self.space.lanes) {
            Some(ones) => Live::Some(mask.lanes(self.space.lanes), ones),
            None if mask.base() == 0.0 => Live::None,
            None => Live::All,
        }
    }

    #[inline(always)]
    pub fn live_count(&mut self, mask: &Val) -> usize {
        match self.live(mask) {
            Live::None => 0,
            Live::All => self.space.lanes,
            Live::Some(_, count) => count,
        }
    }

    pub fn first_live(&mut self, mask: &Val) -> Option<usize> {
        match self.live(mask) {
            Live::None => None,
            Live::All => Some(0),
            Live::Some(mask, _) => Some(kernels::first_live(self.cpu, mask)),
        }
    }

    #[inline]
    pub fn last_live(&mut self, mask: &Val) -> Option<usize> {
        match self.live(mask) {
            Live::None => None,
            Live::All => Some(self.space.lanes - 1),
            Live::Some(mask, _) => kernels::last_live(self.cpu, mask),
        }
    }

    /// The numbers of a mask's live lanes.
    pub fn live_lanes(&mut self, mask: &[i32]) -> Val {
        let mut out = self.pool.take(mask.len() + SLACK);
        let count = kernels::live_lanes(self.cpu, mask, out.lanes());
        out.truncate(count);
        out.into_val(Range { lo: 0.0, hi: (mask.len() - 1) as f64 })
    }

    /// The values at some lanes of a value that is uniform or has lanes.
    pub fn gather(&mut self, val: &Val, lanes: &[i32]) -> Val {
        match val.form() {
            Form::Uniform | Form::Line => *val,
            Form::Ints => {
                let mut out = self.pool.take(lanes.len());
                kernels::gather_ints(self.cpu, val.lanes(val.len()), lanes, out.lanes());
                out.into_val(val.range())
            }
            Form::Floats => {
                let mut out = self.pool.take(lanes.len());
                kernels::gather_floats(self.cpu, val.lanes(val.len()), lanes, out.lanes());
                out.into_val(val.range())
            }
            Form::Bytes | Form::Shorts => self.keeping(|this| {
                let wide = this.copy(val);
                this.gather(&wide, lanes)
            }),
        }
    }

    /// Packed values back in the lanes that they came from, with zero in the others.
    pub fn unpack(&mut self, val: &Val, lanes: &[i32]) -> Val {
        let range = val.range().join(Range::ZERO);
        match val.form() {
            Form::Uniform | Form::Line => *val,
            Form::Ints => {
                let mut out = self.fresh();
                out.lanes().fill(0);
                kernels::scatter_ints(self.cpu, val.lanes(lanes.len()), lanes, out.lanes());
                out.into_val(range)
            }
            Form::Floats => {
                let mut out = self.fresh();
                out.lanes().fill(0.0);
                kernels::scatter_floats(self.cpu, val.lanes(lanes.len()), lanes, out.lanes());
                out.into_val(range)
            }
            Form::Bytes | Form::Shorts => unreachable!("packed lanes load no adjacent cells"),
        }
    }

    /// A copy of a value with lanes, of its own length.
    pub fn copy(&mut self, val: &Val) -> Val {
        fn copy<T: Lane>(val: &Val, mut out: Fresh<T>) -> Val {
            out.lanes().copy_from_slice(val.lanes(val.len()));
            out.into_val(val.range())
        }
        match val.form() {
            Form::Ints => copy::<i32>(val, self.pool.take(val.len())),
            Form::Bytes | Form::Shorts => {
                let mut out = self.pool.take(val.len());
                self.widen(val, out.lanes());
                out.into_val(val.range())
            }
            _ => copy::<f64>(val, self.pool.take(val.len())),
        }
    }

    /// Runs something that needs its buffers only until it returns.
    #[inline(always)]
    pub fn briefly<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let taken = self.pool.taken;
        let result = run(self);
        self.pool.taken = taken;
        result
    }

    /// As [`Self::briefly`], keeping the buffer of the value that it returns.
    #[inline(always)]
    pub fn keeping(&mut self, run: impl FnOnce(&mut Self) -> Val) -> Val {
        let val = self.briefly(run);
        self.pool.taken |= val.buffers();
        val
    }
}
