//! The language's arithmetic on single numbers, and the ranges that describe many.
//!
//! An operation that faults gives a result that is not finite, so one test covers every fault.
#![allow(unsafe_code)]

/// Whole numbers below this size are exact, and so are their sums while they stay below it.
pub(crate) const EXACT: f64 = 9_007_199_254_740_992.0;

/// Adding 1.5 × 2^52 leaves a small number's nearest integer in the low bits.
const SHIFTER: f64 = 6_755_399_441_055_744.0;

/// `x` if it is a 4-byte integer, else some other one. Unlike `as`, this vectorises.
#[inline(always)]
pub(crate) fn low_int(x: f64) -> i32 {
    (x + SHIFTER).to_bits() as i32
}

/// `x` without its fraction, or any number if that is too large. It is one instruction, but does not
/// vectorise.
#[inline(always)]
pub(crate) fn truncated(x: f64) -> i64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE2.
    return unsafe { std::arch::x86_64::_mm_cvttsd_si64(std::arch::x86_64::_mm_set_sd(x)) };
    #[cfg(not(target_arch = "x86_64"))]
    return x as i64;
}

/// `x` as an integer, if that loses nothing at all.
#[inline(always)]
pub(crate) fn whole(x: f64) -> Option<i64> {
    Some(truncated(x)).filter(|&int| (int as f64).to_bits() == x.to_bits())
}

/// `x` as a 4-byte integer, if that loses nothing but the sign of a zero.
#[inline(always)]
pub(crate) fn as_int(x: f64) -> Option<i32> {
    let int = truncated(x) as i32;
    (f64::from(int) == x).then_some(int)
}

/// `f64::floor` without the library call that it costs on baseline x86-64.
#[inline(always)]
pub(crate) fn floor(x: f64) -> f64 {
    const ALL_WHOLE: f64 = EXACT / 2.0;
    let big = ALL_WHOLE.copysign(x);
    let nearest = (x + big) - big;
    let below = nearest - if nearest > x { 1.0 } else { 0.0 };
    if x.abs() < ALL_WHOLE { below.copysign(x) } else { x }
}

/// [`floor`], by the vector instruction if the caller is compiled for a level that has one.
#[inline(always)]
pub(crate) fn floor_with(x: f64, has_instruction: bool) -> f64 {
    if has_instruction { x.floor() } else { floor(x) }
}

/// [`floor`] where there is only one number to do.
#[inline(always)]
pub(crate) fn floor_of_one(x: f64) -> f64 {
    if x > 0.0 && x < EXACT { truncated(x) as f64 } else { floor(x) }
}

/// Whether `x` has no fraction.
#[inline(always)]
pub(crate) fn is_whole(x: f64) -> bool {
    as_int(x).is_some() || floor(x) == x
}

/// Whether `x` may bound a counted loop.
#[inline(always)]
pub(crate) fn is_bound(x: f64) -> bool {
    as_int(x).is_some() || floor(x) == x && x.abs() <= EXACT
}

/// `a % b`, if both are whole and below 2^62, `a` is not negative and `b` is positive.
#[inline(always)]
pub(crate) fn natural_remainder(a: f64, b: f64) -> Option<f64> {
    let (x, y) = (truncated(a), truncated(b));
    (x as f64 == a && y as f64 == b && (x | y) >> 62 == 0 && y != 0)
        .then(|| (x as u64 % y as u64) as i64 as f64)
}

/// `a % b`, with the sign of `b`.
#[inline(always)]
pub(crate) fn remainder(a: f64, b: f64) -> f64 {
    natural_remainder(a, b).unwrap_or_else(|| general_remainder(a, b))
}

#[inline(never)]
fn general_remainder(a: f64, b: f64) -> f64 {
    // A number that has just left `0..b` wraps by one add, which is exact where it must be.
    if -b <= a && a < 2.0 * b {
        return a + if a < 0.0 {
            b
        } else if a >= b {
            -b
        } else {
            0.0
        };
    }
    // The library's remainder is ten times as slow as that of two integers.
    if let (Some(a), Some(b @ 1..)) = (as_int(a), as_int(b)) {
        return a.rem_euclid(b).into();
    }
    let r = a % b;
    if r == 0.0 {
        0f64.copysign(b)
    } else if (r < 0.0) != (b < 0.0) {
        r + b
    } else {
        r
    }
}

/// `b` if it is less, else `a`: between two zeros the first wins.
#[inline(always)]
pub(crate) fn min(a: f64, b: f64) -> f64 {
    if b < a { b } else { a }
}

/// `b` if it is greater, else `a`: between two zeros the first wins.
#[inline(always)]
pub(crate) fn max(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

/// What is known of some numbers: either nothing, or that they are *exact*, which means whole,
/// less than 2^53 in size and never negative zero, and lie from `lo` to `hi`.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(16))]
pub struct Range {
    /// The least that they can be; minus infinity if nothing is known.
    pub lo: f64,
    /// The most that they can be; infinity if nothing is known.
    pub hi: f64,
}

impl Range {
    pub(crate) const ANY: Self = Self { lo: f64::NEG_INFINITY, hi: f64::INFINITY };
    pub(crate) const ZERO: Self = Self { lo: 0.0, hi: 0.0 };
    pub(crate) const BOOL: Self = Self { lo: 0.0, hi: 1.0 };
    pub(crate) const INT: Self = Self { lo: i32::MIN as f64, hi: i32::MAX as f64 };

    /// The range of whole numbers from `lo` to `hi`, none of them negative zero.
    #[inline(always)]
    pub(crate) fn exact(lo: f64, hi: f64) -> Self {
        if lo > -EXACT && hi < EXACT { Self { lo, hi } } else { Self::ANY }
    }

    #[inline(always)]
    pub(crate) fn of(x: f64) -> Self {
        if f64::from(low_int(x)).to_bits() == x.to_bits() {
            Self { lo: x, hi: x }
        } else if x != 0.0 && floor(x) == x {
            Self::exact(x, x)
        } else {
            Self::ANY
        }
    }

    /// Whether its numbers are exact, and so are their differences.
    #[inline(always)]
    pub(crate) fn is_well_within_exact(self) -> bool {
        self.lo > -EXACT / 2.0 && self.hi < EXACT / 2.0
    }

    /// Whether anything is known.
    #[inline(always)]
    pub fn is_exact(self) -> bool {
        self.hi < EXACT
    }

    #[inline(always)]
    pub(crate) fn within(self, outer: Self) -> bool {
        self.lo >= outer.lo && self.hi <= outer.hi
    }

    #[inline(always)]
    pub(crate) fn fits_int(self) -> bool {
        self.within(Self::INT)
    }

    #[inline(always)]
    pub(crate) fn join(self, other: Self) -> Self {
        Self { lo: min(self.lo, other.lo), hi: max(self.hi, other.hi) }
    }

    /// The least and greatest products.
    #[inline(always)]
    pub(crate) fn times(self, other: Self) -> Self {
        if self.lo >= 0.0 && other.lo >= 0.0 {
            return Self { lo: self.lo * other.lo, hi: self.hi * other.hi };
        }
        let [a, b, c, d] =
            [self.lo * other.lo, self.lo * other.hi, self.hi * other.lo, self.hi * other.hi];
        Self { lo: min(min(a, b), min(c, d)) + 0.0, hi: max(max(a, b), max(c, d)) + 0.0 }
    }

    /// What two ranges of the same numbers say together.
    #[inline(always)]
    pub(crate) fn within_both(self, other: Self) -> Self {
        Self { lo: max(self.lo, other.lo), hi: min(self.hi, other.hi) }
    }

    #[inline(always)]
    pub(crate) fn magnitude(self) -> f64 {
        max(-self.lo, self.hi)
    }

    #[inline(always)]
    pub(crate) fn has_zero(self) -> bool {
        self.lo <= 0.0 && self.hi >= 0.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floor_is_the_standard_one() {
        let sizes = [0.0, 1e-300, 0.5, 1.0, 1.5, 2.5, EXACT / 2.0 - 0.5, EXACT / 2.0 + 1.0, 1e300];
        for x in sizes.into_iter().flat_map(|x| [x, -x]) {
            assert_eq!(
                [floor(x), floor_of_one(x)].map(f64::to_bits),
                [x.floor().to_bits(); 2],
                "{x}"
            );
        }
    }

    #[test]
    fn only_exact_numbers_have_a_range() {
        for x in [-0.0, 0.5, EXACT, -EXACT, 1e300] {
            assert_eq!(Range::of(x), Range::ANY, "{x}");
        }
        for x in [0.0, -1.0, 4_294_967_296.0, EXACT - 1.0] {
            assert_eq!(Range::of(x), Range { lo: x, hi: x });
        }
    }
}
