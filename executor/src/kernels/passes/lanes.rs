//! The loop that every pass is made of, and what it may do in each lane.

use std::marker::PhantomData;

use super::summary::{Count, Finite, Nothing, Summary};
use super::{Form, Lane};
use crate::kernels::as_written;
use crate::lists::Cell;
use crate::number::low_int;
use crate::operator::{Arith, Compare, Function, Logic};

const BLOCK: usize = 16;

/// A type that an operation works in.
pub(super) trait Number: Lane {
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
pub(super) trait Held {
    const FORM: Form;
    /// # Safety
    /// `word` is that of an operand of this form with at least `at + N` lanes.
    unsafe fn read<T: Number, const N: usize>(word: u64, at: usize) -> [T; N];
}

pub(super) struct Same;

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
pub(super) trait Operation {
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

pub(super) struct InInts<const OP: usize>;
pub(super) struct InFloats<const OP: usize>;
pub(super) struct OfInts<const OP: usize>;
pub(super) struct OfFloats<const OP: usize>;
pub(super) struct Test<T, const OP: usize>(PhantomData<T>);
pub(super) struct OnMasks<const OP: usize>;
pub(super) struct Put<T, C, S>(PhantomData<(T, C, S)>);

operations! {
    InInts[const OP: usize]<OP>: (a: i32, b: i32, _, _) -> i32, Nothing {
        const { Arith::ALL[OP] }.on_ints(a, b)
    }
    InFloats[const OP: usize]<OP>: (a: f64, b: f64, _, rounds) -> f64, Finite where (OP != Arith::Remainder as usize) {
        const { Arith::ALL[OP] }.apply_with(a, b, rounds)
    }
    OfInts[const OP: usize]<OP>: (a: f64, _b: f64, _, rounds) -> i32, Nothing {
        low_int(const { Function::ALL[OP] }.apply_with(a, rounds))
    }
    OfFloats[const OP: usize]<OP>: (a: f64, _b: f64, _, rounds) -> f64, Finite {
        const { Function::ALL[OP] }.apply_with(a, rounds)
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
pub(super) struct Every;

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
pub(super) unsafe fn pass<F: Operation, A: Held, B: Held>(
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
