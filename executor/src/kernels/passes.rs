//! The commonest kernels: those that make each lane of a result, or each of some adjacent cells,
//! from the same lane of two operands.
//!
//! A short batch spends more on getting into a kernel and out of it than on its lanes. So each of
//! these is a function of its own for every pair of operand forms, found by a look in a table, and
//! it has no loop for the last few lanes: its last block overlaps the one before.

use std::marker::PhantomData;

use super::{Cpu, as_written, floor};
use crate::lists::Cell;
use crate::number::Range;
use crate::plan::{Arith, Compare, Logic};
use crate::settings::Level;

const BLOCK: usize = 16;

/// How a value is held. Those with lanes in memory have bit 1 set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Form {
    Uniform = 0,
    /// `base + stride × place`, all exact. A lane's place is its number before any packing.
    Line = 1,
    Ints = 2,
    Floats = 3,
    Bytes = 6,
    Shorts = 7,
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

    /// # Safety
    /// If `form` has lanes in memory, `word` is the address of `len` of them, which last for `'a`.
    #[inline(always)]
    pub unsafe fn from_parts(form: Form, len: usize, word: u64) -> Self {
        Self { form, len, word, lanes: PhantomData }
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

/// What a pass finds out about the lanes that it writes, by joining parts from zero on.
pub(crate) trait Summary<T> {
    type Part: Copy + Default;
    type Result;
    /// A lane's part. `is_new` has all its bits set, or none if the lane was taken in before.
    fn part(x: T, is_new: i32) -> Self::Part;
    /// The parts are joined in two ways side by side, for a summary that needs both.
    fn join(a: Self::Part, b: Self::Part, way: usize) -> Self::Part;
    fn word<const N: usize>(joined: [[Self::Part; N]; 2]) -> u64;
    fn result(word: u64) -> Self::Result;
}

macro_rules! summaries {
    ($($(#[$doc:meta])* $name:ident[$($params:tt)*] of $lane:ty: $part:ty => $result:ty {
        part: |$x:pat_param, $is_new:pat_param| $of:expr,
        join: |$a:pat_param, $b:pat_param, $way:pat_param| $join:expr,
        word: |$joined:pat_param| $word:expr,
        result: |$from:pat_param| $back:expr,
    })*) => {$(
        $(#[$doc])*
        pub(crate) struct $name;

        impl<$($params)*> Summary<$lane> for $name {
            type Part = $part;
            type Result = $result;
            #[inline(always)]
            fn part($x: $lane, $is_new: i32) -> $part { $of }
            #[inline(always)]
            fn join($a: $part, $b: $part, $way: usize) -> $part { $join }
            #[inline(always)]
            fn word<const N: usize>($joined: [[$part; N]; 2]) -> u64 { $word }
            #[inline(always)]
            fn result($from: u64) -> $result { $back }
        }
    )*};
}

#[inline(always)]
fn fold<T: Copy, U, const N: usize>(parts: [T; N], mut all: U, join: impl Fn(U, T) -> U) -> U {
    for part in &parts {
        all = join(all, *part);
    }
    all
}

summaries! {
    /// Nothing at all.
    Nothing[T] of T: () => () {
        part: |_, _| (),
        join: |(), (), _| (),
        word: |_| 0,
        result: |_| (),
    }
    /// How many lanes of a mask are set.
    Count[] of i32: i32 => usize {
        part: |x, is_new| x & is_new,
        join: |a, b, _| a.wrapping_add(b),
        word: |[count, _]| (fold(count, 0, i32::wrapping_add) as u32).into(),
        result: |word| word as usize,
    }
    /// Whether the lanes are sure to be finite. It adds them up, so huge ones may leave it unsure.
    Finite[] of f64: f64 => bool {
        part: |x, _| x,
        join: |a, b, _| a + b,
        word: |[sums, _]| fold(sums, 0, |any, sum| any | super::trouble(sum)),
        result: |word| word == 0,
    }
    /// The range of integer cells, with zero.
    Ends[T: Cell + Ord] of T: T => Range {
        part: |x, _| x,
        join: |a, b, way| if way == 0 { a.min(b) } else { a.max(b) },
        word: |[lo, hi]| {
            let (lo, hi) = (fold(lo, lo[0], T::min), fold(hi, hi[0], T::max));
            u64::from(lo.to_int() as u32) | u64::from(hi.to_int() as u32) << 32
        },
        result: |word| Range { lo: (word as i32).into(), hi: ((word >> 32) as i32).into() },
    }
}

/// A type that an operation works in.
trait Number: Lane {
    fn of(cell: impl Cell) -> Self;
}

impl Number for i32 {
    #[inline(always)]
    fn of(cell: impl Cell) -> Self {
        cell.to_int()
    }
}

impl Number for f64 {
    #[inline(always)]
    fn of(cell: impl Cell) -> Self {
        cell.into()
    }
}

/// One form of operand.
trait Held {
    const FORM: Form;
    /// # Safety
    /// `word` is that of an operand of this form with at least `at + N` lanes.
    unsafe fn read<T: Number, const N: usize>(word: u64, at: usize) -> [T; N];
}

struct Same;

impl Held for Same {
    const FORM: Form = Form::Uniform;
    #[inline(always)]
    unsafe fn read<T: Number, const N: usize>(word: u64, _: usize) -> [T; N] {
        [T::of(f64::from_bits(word)); N]
    }
}

impl<L: Lane> Held for L {
    const FORM: Form = L::FORM;
    #[inline(always)]
    unsafe fn read<T: Number, const N: usize>(word: u64, at: usize) -> [T; N] {
        let first = std::ptr::with_exposed_provenance::<L>(word as usize);
        // SAFETY: the caller says that these lanes are there.
        let cells = unsafe { &*first.add(at).cast::<[L; N]>() };
        let mut numbers = [T::default(); N];
        for lane in 0..N {
            numbers[lane] = T::of(cells[lane]);
        }
        numbers
    }
}

/// An operation on one lane. `rounds` is whether the level has an instruction for `floor`.
trait Operation {
    type A: Number;
    type B: Number;
    type Out: Lane;
    type Summary: Summary<Self::Out>;
    const HAS_VECTORS: bool;
    fn lane(a: Self::A, b: Self::B, old: Self::Out, rounds: bool) -> Self::Out;
}

macro_rules! operations {
    ($($name:ident[$($params:tt)*]<$($arg:ident),*>: ($a:ident: $ta:ty, $b:ident: $tb:ty, $old:pat, $rounds:pat) -> $out:ty, $summary:ty $(where ($has_vectors:expr))? $body:block)*) => {$(
        impl<$($params)*> Operation for $name<$($arg),*> {
            type A = $ta;
            type B = $tb;
            type Out = $out;
            type Summary = $summary;
            const HAS_VECTORS: bool = true $(&& $has_vectors)?;
            #[inline(always)]
            fn lane($a: $ta, $b: $tb, $old: $out, $rounds: bool) -> $out $body
        }
    )*};
}

struct InInts<const OP: usize>;
struct InFloats<const OP: usize>;
struct Test<T, const OP: usize>(PhantomData<T>);
struct OnMasks<const OP: usize>;
struct Put<T, C, S>(PhantomData<(T, C, S)>);

operations! {
    InInts[const OP: usize]<OP>: (a: i32, b: i32, _, _) -> i32, Nothing {
        super::int_op(const { Arith::ALL[OP] }, a, b)
    }
    InFloats[const OP: usize]<OP>: (a: f64, b: f64, _, rounds) -> f64, Finite where (OP != Arith::Remainder as usize) {
        match const { Arith::ALL[OP] } {
            Arith::FloorDivide => floor(a / b, rounds),
            Arith::FloorRemainder => a - floor(a / b, rounds) * b,

            op => op.apply(a, b),
        }
    }
    Test[T: Number, const OP: usize]<T, OP>: (a: T, b: T, _, _) -> i32, Count {
        const { Compare::ALL[OP] }.apply(a, b).into()
    }
    OnMasks[const OP: usize]<OP>: (a: i32, b: i32, _, _) -> i32, Count {
        const { Logic::ALL[OP] }.apply(a, b)
    }
    Put[T: Number, C: Lane, S: Summary<C>]<T, C, S>: (value: T, mask: i32, old, _) -> C, S {
        let new = match T::FORM {
            Form::Ints => C::from_int(value.to_int()),
            _ => C::from_number(value.into()),
        };
        std::hint::select_unpredictable(mask != 0, new, old)
    }
}

/// The mask of a store in every lane.
struct Every;

impl Held for Every {
    const FORM: Form = Form::Uniform;
    #[inline(always)]
    unsafe fn read<T: Number, const N: usize>(_: u64, _: usize) -> [T; N] {
        [T::of(1); N]
    }
}

type Part<F> = <<F as Operation>::Summary as Summary<<F as Operation>::Out>>::Part;

/// Does the `N` lanes from `at` on.
///
/// # Safety
/// Both operands and `out` have those lanes.
#[inline(always)]
unsafe fn block<F: Operation, A: Held, B: Held, const N: usize>(
    (a, b, out, rounds): (u64, u64, *mut F::Out, bool),
    at: usize,
    are_new: &[i32; N],
    parts: &mut [[Part<F>; N]; 2],
) {
    // SAFETY: the caller says that the lanes are there.
    let (a, b, out): ([F::A; N], [F::B; N], _) =
        unsafe { (A::read(a, at), B::read(b, at), &mut *out.add(at).cast::<[F::Out; N]>()) };
    for lane in 0..N {
        out[lane] = F::lane(a[lane], b[lane], out[lane], rounds);
        let part = F::Summary::part(out[lane], are_new[lane]);
        parts[0][lane] = F::Summary::join(parts[0][lane], part, 0);
        parts[1][lane] = F::Summary::join(parts[1][lane], part, 1);
    }
}

/// # Safety
/// Both operands and `out` have `lanes` lanes, and `out` shares none with them.
#[inline(always)]
unsafe fn pass<F: Operation, A: Held, B: Held>(
    operands: (u64, u64, *mut F::Out, bool),
    lanes: usize,
) -> u64 {
    static ARE_NEW: [[i32; BLOCK]; 2] = [[0; BLOCK], [-1; BLOCK]];
    let Some(last) = lanes.checked_sub(BLOCK).filter(|_| F::HAS_VECTORS) else {
        let mut parts = [[Part::<F>::default()]; 2];
        for at in 0..lanes {
            as_written();
            // SAFETY: the lane is one of `lanes`.
            unsafe { block::<F, A, B, 1>(operands, at, &[-1], &mut parts) };
        }
        return F::Summary::word(parts);
    };
    let (mut parts, mut at) = ([[Part::<F>::default(); BLOCK]; 2], 0);
    while at < last {
        as_written();
        // SAFETY: the block starts before the last one.
        unsafe { block::<F, A, B, BLOCK>(operands, at, &[-1; BLOCK], &mut parts) };
        at += BLOCK;
    }
    let new = (lanes - 1) % BLOCK + 1;
    let are_new = ARE_NEW.as_flattened()[new..].first_chunk().expect("it has two blocks");
    // SAFETY: the block ends with the lanes.
    unsafe { block::<F, A, B, BLOCK>(operands, last, are_new, &mut parts) };
    F::Summary::word(parts)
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

const fn on_masks<L: Target, F: Operation>() -> Pass<F::Out, F::Summary> {
    pass!(F; Same => i32, i32 => i32)
}

const fn stores<L: Target, F: Operation>() -> Pass<F::Out, F::Summary> {
    pass!(F; Same => Every i32, i32 => Every i32, f64 => Every i32)
}

/// One level's passes. The arrays go by an operation's number.
pub(crate) struct Passes {
    /// Add, subtract, multiply, min and max, where the ranges rule out an overflow.
    pub ints: [Pass<i32, Nothing>; 9],
    pub floats: [Pass<f64, Finite>; 9],
    pub compare_ints: [Pass<i32, Count>; 4],
    pub compare_floats: [Pass<i32, Count>; 4],
    pub logic: [Pass<i32, Count>; 3],
    /// These take values whose live lanes fit the cells, and a mask that is not uniformly empty.
    pub store_bytes: Pass<u8, Ends>,
    pub store_shorts: Pass<i16, Ends>,
    pub store_ints: Pass<i32, Ends>,
    pub store_floats: Pass<f64, Nothing>,
}

impl Passes {
    const fn of<L: Target>() -> Self {
        const NONE: Pass<i32, Nothing> = Pass([[None; 8]; 8], PhantomData);
        macro_rules! each {
            ($table:ident, $op:ident$(<$ty:ty>)?, $($number:literal)*) => {
                each!(@ $table, [$op, $($ty)?], $($number)*)
            };
            (@ $table:ident, $op:tt, $($number:literal)*) => {
                [$(each!(@@ $table, $op, $number)),*]
            };
            (@@ $table:ident, [$op:ident, $($ty:ty)?], $number:literal) => {
                $table::<L, $op<$($ty,)? $number>>()
            };
        }
        let [add, subtract, multiply, min, max] = each!(on_ints, InInts, 0 1 2 7 8);
        Self {
            ints: [add, subtract, multiply, NONE, NONE, NONE, NONE, min, max],
            floats: each!(on_floats, InFloats, 0 1 2 3 4 5 6 7 8),
            compare_ints: each!(on_ints, Test<i32>, 0 1 2 3),
            compare_floats: each!(on_floats, Test<f64>, 0 1 2 3),
            logic: each!(on_masks, OnMasks, 0 1 2),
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
