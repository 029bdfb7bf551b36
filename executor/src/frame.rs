//! The scalar registers: every state, message field, local, constant and temporary of a program.
//!
//! A variable's register holds a float, with 0 or 1 for a bool. Scalar code knows the types of the others.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Reg(u32);

impl Reg {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A program's registers with their first values, or an instance's copy of them.
#[derive(Clone, Debug)]
pub(crate) struct Frame(Vec<u64>);

impl Default for Frame {
    /// The first register stands where an instruction has no operand.
    fn default() -> Self {
        Self(vec![0])
    }
}

impl Frame {
    pub fn fresh(&mut self, bits: u64) -> Reg {
        self.0.push(bits);
        Reg(self.0.len() as u32 - 1)
    }

    #[inline(always)]
    pub fn bits(&self, reg: Reg) -> u64 {
        self.0[reg.index()]
    }

    #[inline(always)]
    pub fn bits_mut(&mut self) -> &mut [u64] {
        &mut self.0
    }

    #[inline(always)]
    pub fn get(&self, reg: Reg) -> f64 {
        f64::from_bits(self.bits(reg))
    }

    #[inline(always)]
    pub fn set(&mut self, reg: Reg, x: f64) {
        self.0[reg.index()] = x.to_bits();
    }
}
