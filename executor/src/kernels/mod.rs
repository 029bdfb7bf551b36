//! The kernels: each is one operation over a batch's lanes, written once as a plain loop.
//!
//! `kernel!` compiles a loop for each vector level and picks one by the [`Cpu`] that it is given.
//! A kernel goes over every lane, live or not, and raises at most one flag for all of them. Its
//! operands may be longer than its result. Use `for` loops: the compiler may leave `for_each` out of
//! line, where it is built for the baseline.

#![allow(unsafe_code)]

macro_rules! kernel {
    ($($(#[$doc:meta])* fn $name:ident$(<$rounds:ident>)?($($arg:ident: $ty:ty),* $(,)?) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub(crate) fn $name(cpu: $crate::kernels::Cpu, $($arg: $ty),*) $(-> $result)? {
            #[inline(always)]
            fn body<const WIDE: bool>($($arg: $ty),*) $(-> $result)? {
                $(let $rounds = WIDE;)?
                $body
            }
            #[inline(never)]
            fn baseline($($arg: $ty),*) $(-> $result)? {
                body::<{ cfg!(target_arch = "aarch64") }>($($arg),*)
            }
            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
            fn avx2($($arg: $ty),*) $(-> $result)? {
                body::<true>($($arg),*)
            }
            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,bmi1,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl")]
            fn avx512($($arg: $ty),*) $(-> $result)? {
                body::<true>($($arg),*)
            }
            match cpu.level() {
                // SAFETY: `Cpu::at_most` found these features on this CPU.
                #[cfg(target_arch = "x86_64")]
                $crate::Level::Avx2 => unsafe { avx2($($arg),*) },
                // SAFETY: as for AVX2.
                #[cfg(target_arch = "x86_64")]
                $crate::Level::Avx512 => unsafe { avx512($($arg),*) },
                _ => baseline($($arg),*),
            }
        }
    )*};
}

/// Evaluates `$body` with each operand named bound to a [`Source`] of its own type.
macro_rules! typed {
    ($body:expr;) => { $body };
    ($body:expr; $name:ident: Ints $(, $($rest:tt)*)?) => {
        match $name {
            Ints::Same($name) => typed!($body; $($($rest)*)?),
            Ints::Each($name) => typed!($body; $($($rest)*)?),
        }
    };
    ($body:expr; $name:ident: Floats $(, $($rest:tt)*)?) => {
        match $name {
            Floats::Same($name) => typed!($body; $($($rest)*)?),
            Floats::Ints($name) => typed!($body; $($($rest)*)?),
            Floats::Each($name) => typed!($body; $($($rest)*)?),
        }
    };
}

/// Evaluates `$body` once for each variant listed, with `$op` a constant there.
macro_rules! specialised {
    ($op:ident: $ty:ident::{$($variant:ident),*} => $body:expr $(, _ => $other:expr)?) => {
        match $op {
            $($ty::$variant => {
                #[allow(non_upper_case_globals, reason = "it stands for the variable of that name")]
                const $op: $ty = $ty::$variant;
                $body
            })*
            $(_ => $other,)?
        }
    };
}

mod arith;
#[cfg(feature = "probe")]
mod check;
mod find;
mod moves;
mod ordered;
mod passes;
mod summaries;
mod tally;

pub(crate) use arith::*;
#[cfg(feature = "probe")]
pub use check::check_kernels;
pub(crate) use find::*;
pub(crate) use moves::*;
pub(crate) use ordered::*;
pub(crate) use passes::{Count, Lane, Operand, Pass, Passes, Summary};
pub(crate) use summaries::*;
pub(crate) use tally::*;

use crate::settings::Level;

/// A vector level that this CPU has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cpu(Level);

impl Cpu {
    pub fn at_most(level: Level) -> Self {
        Self(level.min(Level::best()))
    }

    #[inline(always)]
    pub fn level(self) -> Level {
        self.0
    }
}

/// An operand of 4-byte integers. A mask is one of these with 0 or 1 in each lane.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Ints<'a> {
    Same(i32),
    Each(&'a [i32]),
}

/// An operand of 8-byte numbers, which may come from 4-byte lanes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Floats<'a> {
    Same(f64),
    Ints(&'a [i32]),
    Each(&'a [f64]),
}

impl Ints<'_> {
    #[inline(always)]
    pub fn get(self, lane: usize) -> i32 {
        let this = self;
        typed!(this.at(lane); this: Ints)
    }
}

impl Floats<'_> {
    #[inline(always)]
    pub fn get(self, lane: usize) -> f64 {
        let this = self;
        typed!(this.at(lane); this: Floats)
    }
}

/// An operand of one known shape.
trait Source<T>: Copy {
    fn at(self, lane: usize) -> T;
    /// Its first `lanes` lanes, so that a loop over them needs no bounds check.
    fn first(self, lanes: usize) -> Self;
    fn skip(self, lane: usize) -> Self;
}

macro_rules! sources {
    ($($ty:ty),*; $($from:ty => $to:ty),*) => {
        $(impl Source<$ty> for $ty {
            #[inline(always)]
            fn at(self, _: usize) -> $ty {
                self
            }
            #[inline(always)]
            fn first(self, _: usize) -> Self {
                self
            }
            #[inline(always)]
            fn skip(self, _: usize) -> Self {
                self
            }
        })*
        $(impl Source<$to> for &[$from] {
            #[inline(always)]
            fn at(self, lane: usize) -> $to {
                self[lane].into()
            }
            #[inline(always)]
            fn first(self, lanes: usize) -> Self {
                &self[..lanes]
            }
            #[inline(always)]
            fn skip(self, lane: usize) -> Self {
                &self[lane..]
            }
        })*
    };
}

sources!(i32, f64; i32 => i32, i32 => f64, f64 => f64);

/// Sets each lane of `out` from the same lane of two operands.
#[inline(always)]
fn map2<T, U>(
    a: impl Source<T>,
    b: impl Source<T>,
    out: &mut [U],
    mut lane: impl FnMut(T, T) -> U,
) {
    let lanes = out.len();
    let (a, b) = (a.first(lanes), b.first(lanes));
    #[expect(
        clippy::needless_range_loop,
        reason = "one index for all three spares their bounds checks"
    )]
    for at in 0..lanes {
        out[at] = lane(a.at(at), b.at(at));
    }
}

/// Not zero if `x` is not finite. Unlike `is_finite`, these combine by OR in vector registers.
#[inline(always)]
#[expect(clippy::eq_op, reason = "x - x is zero just for finite x")]
fn trouble(x: f64) -> u64 {
    (x - x).to_bits()
}

/// Keeps the compiler from vectorising the loop that this is in, or joining the tests around it. It makes no code.
#[inline(always)]
fn as_written() {
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
}
