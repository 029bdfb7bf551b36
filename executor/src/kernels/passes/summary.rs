//! What a pass finds out about its lanes as it writes them.

use crate::lists::Cell;
use crate::number::Range;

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
        word: |[sums, _]| fold(sums, 0, |any, sum| any | crate::kernels::trouble(sum)),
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
