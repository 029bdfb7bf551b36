//! The scalar registers: every state, message field, local, constant and temporary of a program.
//!
//! A bool is 0 or 1. Registers are read without a bounds check, which is a quarter of a scalar
//! instruction's time. That is sound because only [`Registers::fresh`] makes a [`Reg`], and an
//! instance runs only the code of the program whose `Registers` made its frame.

use std::ops::{Index, IndexMut};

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
        Frame(&mut self.0)
    }

    pub fn get(&self, reg: Reg) -> f64 {
        self.0[reg.0 as usize]
    }
}

/// The registers, borrowed for running.
pub(crate) struct Frame<'a>(&'a mut [f64]);

impl Frame<'_> {
    #[inline(always)]
    pub fn reborrow(&mut self) -> Frame<'_> {
        Frame(self.0)
    }

    #[inline(always)]
    pub fn run(&self, regs: Regs) -> &[f64] {
        &self.0[regs.first as usize..][..regs.len as usize]
    }
}

impl Index<Reg> for Frame<'_> {
    type Output = f64;

    #[inline(always)]
    fn index(&self, reg: Reg) -> &f64 {
        debug_assert!((reg.0 as usize) < self.0.len());
        // SAFETY: `Registers::fresh` made `reg`, and the frame has a value for each that it made.
        unsafe { self.0.get_unchecked(reg.0 as usize) }
    }
}

impl IndexMut<Reg> for Frame<'_> {
    #[inline(always)]
    fn index_mut(&mut self, reg: Reg) -> &mut f64 {
        debug_assert!((reg.0 as usize) < self.0.len());
        // SAFETY: as for `index`.
        unsafe { self.0.get_unchecked_mut(reg.0 as usize) }
    }
}
