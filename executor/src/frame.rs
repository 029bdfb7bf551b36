//! The scalar registers: every state, message field, local, constant and temporary of a program.
//!
//! A bool is 0 or 1. Registers are read without a bounds check, which is a quarter of a scalar
//! instruction's time. That is sound because only [`Registers::fresh`] makes a [`Reg`], and an
//! instance runs only the code of the program whose `Registers` made its frame.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::ptr::NonNull;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Reg(u32);

/// Registers that lie side by side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Regs {
    first: u32,
    len: u32,
}

impl Regs {
    pub fn get(self, at: usize) -> Reg {
        assert!(at < self.len as usize);
        Reg(self.first + at as u32)
    }
}

/// The registers handed out so far, with their first values.
#[derive(Debug, Default)]
pub(crate) struct Registers(Vec<f64>);

impl Registers {
    pub fn fresh(&mut self, value: f64) -> Reg {
        self.fresh_run([value]).get(0)
    }

    pub fn fresh_run(&mut self, values: impl IntoIterator<Item = f64>) -> Regs {
        let first = self.0.len() as u32;
        self.0.extend(values);
        Regs { first, len: self.0.len() as u32 - first }
    }

    pub fn values(&self) -> Values {
        Values(self.0.as_slice().into())
    }
}

/// One instance's registers.
#[derive(Debug)]
pub(crate) struct Values(Box<[f64]>);

impl Values {
    #[inline(always)]
    pub fn frame(&mut self) -> Frame<'_> {
        Frame {
            #[cfg(debug_assertions)]
            len: self.0.len(),
            first: NonNull::from(&mut *self.0).cast(),
            values: PhantomData,
        }
    }

    pub fn get(&self, reg: Reg) -> f64 {
        self.0[reg.0 as usize]
    }
}

/// The registers, borrowed for running. Unless assertions want their number, it is one pointer.
pub(crate) struct Frame<'a> {
    first: NonNull<f64>,
    #[cfg(debug_assertions)]
    len: usize,
    values: PhantomData<&'a mut [f64]>,
}

impl Frame<'_> {
    #[inline(always)]
    pub fn reborrow(&mut self) -> Frame<'_> {
        Frame { ..*self }
    }

    #[inline(always)]
    fn at(
        &self,
        first: u32,
        #[cfg_attr(not(debug_assertions), expect(unused))] len: u32,
    ) -> NonNull<f64> {
        #[cfg(debug_assertions)]
        assert!((first + len) as usize <= self.len);
        // SAFETY: `Registers` made these registers, and the frame has a value for each that it made.
        unsafe { self.first.add(first as usize) }
    }

    #[inline(always)]
    pub fn run(&self, regs: Regs) -> &[f64] {
        // SAFETY: the frame has borrowed the values.
        unsafe {
            NonNull::slice_from_raw_parts(self.at(regs.first, regs.len), regs.len as usize).as_ref()
        }
    }
}

impl Index<Reg> for Frame<'_> {
    type Output = f64;

    #[inline(always)]
    fn index(&self, reg: Reg) -> &f64 {
        // SAFETY: the frame has borrowed the values.
        unsafe { self.at(reg.0, 1).as_ref() }
    }
}

impl IndexMut<Reg> for Frame<'_> {
    #[inline(always)]
    fn index_mut(&mut self, reg: Reg) -> &mut f64 {
        // SAFETY: the frame has borrowed the values, for itself alone.
        unsafe { self.at(reg.0, 1).as_mut() }
    }
}
