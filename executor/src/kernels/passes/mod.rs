//! The commonest kernels: those that make each lane of a result, or each of some adjacent cells,
//! from the same lane of two operands.
//!
//! A short batch spends more on getting into a kernel and out of it than on its lanes. So each of
//! these is a function of its own for every pair of operand forms, found by a look in a table, and
//! it has no loop for the last few lanes: its last block overlaps the one before.

mod lanes;
mod summary;

pub(crate) use summary::{Count, Finite, Summary};

use std::marker::PhantomData;

use super::Cpu;
use crate::lists::{Cell, Cells, each_width};
use crate::operator::{
    Arith, Compare, Function, Logic, each_arith, each_compare, each_function, each_logic,
};
#[cfg(target_arch = "x86_64")]
use crate::settings::Level;
use lanes::{
    Every, Held, InFloats, InInts, OfFloats, OfInts, OnMasks, Operation, Put, Same, Test, pass,
};
use summary::{Ends, Nothing};

/// How an operand is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Form {
    Bytes,
    Shorts,
    Ints,
    Floats,
    Uniform,
}

/// A type that lanes are held as.
pub(crate) trait Lane: Cell + 'static {
    const FORM: Form;
}

macro_rules! lanes {
    ($($ty:ty: $form:ident),*) => {$(
        impl Lane for $ty {
            const FORM: Form = Form::$form;
        }
    )*};
}

lanes!(u8: Bytes, i16: Shorts, i32: Ints, f64: Floats);

/// A value as a pass takes it.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    form: Form,
    len: usize,
    /// The address of the lanes, or the bits of the one number.
    word: u64,
    lanes: PhantomData<&'a ()>,
}

impl<'a> Operand<'a> {
    #[inline(always)]
    pub fn uniform(x: f64) -> Self {
        Self { form: Form::Uniform, len: usize::MAX, word: x.to_bits(), lanes: PhantomData }
    }

    #[inline(always)]
    pub fn each<T: Lane>(lanes: &'a [T]) -> Self {
        let word = lanes.as_ptr().expose_provenance() as u64;
        Self { form: T::FORM, len: lanes.len(), word, lanes: PhantomData }
    }

    /// A column's cells from a row on, if it has that many.
    #[inline(always)]
    pub fn of_cells(cells: &'a Cells, first: usize) -> Option<Self> {
        const FORMS: [Form; 4] = [Form::Bytes, Form::Shorts, Form::Ints, Form::Floats];
        let (width, len) = (cells.width() as usize, cells.len().checked_sub(first)?);
        let start = each_width!(cells, cells => cells.as_ptr().expose_provenance());
        Some(Self {
            form: FORMS[width],
            len,
            word: (start + (first << width)) as u64,
            lanes: PhantomData,
        })
    }
}

type Kernel<T> = unsafe fn(u64, u64, *mut T, usize) -> u64;

/// One operation's kernels, by the forms of its operands. They write lanes of `T`, and sum them up
/// as `S` does.
pub(crate) struct Pass<T, S>([[Option<Kernel<T>>; 8]; 8], PhantomData<fn() -> S>);

/// A kernel with its operands.
pub(crate) struct Call<'a, T, S> {
    kernel: Kernel<T>,
    operands: [Operand<'a>; 2],
    summary: PhantomData<S>,
}

impl<T, S: Summary<T>> Pass<T, S> {
    /// The kernel for these operands, if their forms have one.
    #[inline(always)]
    pub fn on<'a>(&self, a: Operand<'a>, b: Operand<'a>) -> Option<Call<'a, T, S>> {
        let kernel = self.0[a.form as usize][b.form as usize]?;
        Some(Call { kernel, operands: [a, b], summary: PhantomData })
    }
}

impl<T, S: Summary<T>> Call<'_, T, S> {
    #[inline(always)]
    pub fn run(self, out: &mut [T]) -> S::Result {
        let [a, b] = self.operands;
        assert!(out.len() <= a.len && out.len() <= b.len);
        // SAFETY: the kernel is the one for these forms, both operands have the lanes, and only a
        // `Cpu` that has a level gives out that level's tables.
        S::result(unsafe { (self.kernel)(a.word, b.word, out.as_mut_ptr(), out.len()) })
    }
}

/// A vector level.
trait Target {
    /// # Safety
    /// As for [`pass`], on a CPU that has the level.
    unsafe fn pass<F: Operation, A: Held, B: Held>(
        a: u64,
        b: u64,
        out: *mut F::Out,
        lanes: usize,
    ) -> u64;
}

macro_rules! targets {
    ($($(#[$cfg:meta])? $name:ident: $rounds:expr $(, $features:literal)?;)*) => {$(
        $(#[$cfg])?
        struct $name;

        $(#[$cfg])?
        impl Target for $name {
            $(#[target_feature(enable = $features)])?
            unsafe fn pass<F: Operation, A: Held, B: Held>(a: u64, b: u64, out: *mut F::Out, lanes: usize) -> u64 {
                // SAFETY: the caller's promises are the same.
                unsafe { pass::<F, A, B>((a, b, out, $rounds), lanes) }
            }
        }
    )*};
}

targets! {
    Baseline: cfg!(target_arch = "aarch64");
    #[cfg(target_arch = "x86_64")]
    Avx2: true, "avx2,bmi1,bmi2,popcnt";
    #[cfg(target_arch = "x86_64")]
    Avx512: true, "avx2,bmi1,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl";
}

/// A [`Pass`] with a kernel for each first form with each of its second forms.
macro_rules! pass {
    ($op:ty; $($a:ty => $($b:ty)*),*) => {{
        let mut kernels = [[None; 8]; 8];
        $($(kernels[<$a as Held>::FORM as usize][<$b as Held>::FORM as usize] =
            Some(L::pass::<$op, $a, $b> as Kernel<_>);)*)*
        Pass(kernels, PhantomData)
    }};
}

const fn on_ints<L: Target, F: Operation>() -> Pass<F::Out, F::Summary> {
    pass!(F; Same => u8 i16 i32, u8 => Same u8 i16 i32, i16 => Same u8 i16 i32, i32 => Same u8 i16 i32)
}

const fn on_floats<L: Target, F: Operation>() -> Pass<F::Out, F::Summary> {
    pass!(F; Same => i32 f64, i32 => Same i32 f64, f64 => Same i32 f64)
}

/// A function has one operand. Any uniform value stands in for the second.
const fn on_one<L: Target, F: Operation>() -> Pass<F::Out, F::Summary> {
    pass!(F; i32 => Same, f64 => Same)
}

const fn on_masks<L: Target, F: Operation>() -> Pass<F::Out, F::Summary> {
    pass!(F; Same => i32, i32 => i32)
}

const fn stores<L: Target, F: Operation>() -> Pass<F::Out, F::Summary> {
    pass!(F; Same => Every i32, i32 => Every i32, f64 => Every i32)
}

/// One level's passes. The arrays go by an operation's number.
pub(crate) struct Passes {
    /// For the operations that have an integer form, where the ranges rule out an overflow.
    pub ints: [Pass<i32, Nothing>; Arith::ALL.len()],
    pub floats: [Pass<f64, Finite>; Arith::ALL.len()],
    /// For results that are known to be exact, and to fit.
    pub function_ints: [Pass<i32, Nothing>; Function::ALL.len()],
    pub function_floats: [Pass<f64, Finite>; Function::ALL.len()],
    pub compare_ints: [Pass<i32, Count>; Compare::ALL.len()],
    pub compare_floats: [Pass<i32, Count>; Compare::ALL.len()],
    pub logic: [Pass<i32, Count>; Logic::ALL.len()],
    /// These take values whose live lanes fit the cells, and a mask that is not uniformly empty.
    pub store_bytes: Pass<u8, Ends>,
    pub store_shorts: Pass<i16, Ends>,
    pub store_ints: Pass<i32, Ends>,
    pub store_floats: Pass<f64, Nothing>,
}

impl Passes {
    const fn of<L: Target>() -> Self {
        macro_rules! table {
            ($each:ident, |$op:ident| $entry:ty, $forms:ident $(if $is_wanted:expr)?) => {{
                const fn entry<L: Target, const $op: usize>() -> Pass<<$entry as Operation>::Out, <$entry as Operation>::Summary> {
                    $(if !$is_wanted {
                        return Pass([[None; 8]; 8], PhantomData);
                    })?
                    $forms::<L, $entry>()
                }
                $each!(entry, L)
            }};
        }
        Self {
            ints: table!(each_arith, |OP| InInts<OP>, on_ints if Arith::ALL[OP].has_int_form()),
            floats: table!(each_arith, |OP| InFloats<OP>, on_floats),
            function_ints: table!(each_function, |OP| OfInts<OP>, on_one),
            function_floats: table!(each_function, |OP| OfFloats<OP>, on_one),
            compare_ints: table!(each_compare, |OP| Test<i32, OP>, on_ints),
            compare_floats: table!(each_compare, |OP| Test<f64, OP>, on_floats),
            logic: table!(each_logic, |OP| OnMasks<OP>, on_masks),
            store_bytes: stores::<L, Put<i32, u8, _>>(),
            store_shorts: stores::<L, Put<i32, i16, _>>(),
            store_ints: stores::<L, Put<i32, i32, _>>(),
            store_floats: stores::<L, Put<f64, f64, _>>(),
        }
    }
}

impl Cpu {
    pub fn passes(self) -> &'static Passes {
        match self.level() {
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => const { &Passes::of::<Avx2>() },
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => const { &Passes::of::<Avx512>() },
            _ => const { &Passes::of::<Baseline>() },
        }
    }
}
