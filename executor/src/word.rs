//! A number that is likely to be whole, held so that whole ones are integers.
//!
//! Whether a key or a counter is whole is known only as the program runs. So a word holds any finite
//! number: an integer from −2^32 to just below 2^53 − 2^32 as itself plus 2^32, and every other
//! number in the bit patterns above those. One test of the top bits covers an operation's operands
//! and its result together.

use crate::number::{Range, max, min, truncated, whole};

const BIAS: i64 = 1 << 32;
const BITS: u32 = 53;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Word(pub u64);

impl Word {
    #[inline(always)]
    pub fn of(x: f64) -> Self {
        whole(x).and_then(Self::of_int).unwrap_or_else(|| Self::of_other(x))
    }

    /// A finite number's exponent is not all ones, so this has a bit set above an integer's.
    #[inline(always)]
    fn of_other(x: f64) -> Self {
        Self(!x.to_bits().rotate_left(1))
    }

    #[inline(always)]
    pub fn of_int(int: i64) -> Option<Self> {
        Some(Self::unchecked(int)).filter(|word| word.0 >> BITS == 0)
    }

    /// An integer's word. If it is too large for one, this is the word of some number that is no integer.
    #[inline(always)]
    pub fn unchecked(int: i64) -> Self {
        Self(int.wrapping_add(BIAS) as u64)
    }

    #[inline(always)]
    pub fn small(int: i32) -> Self {
        Self((i64::from(int) + BIAS) as u64)
    }

    /// A row, a position or a count.
    #[inline(always)]
    pub fn of_index(index: usize) -> Self {
        Self(index as u64 + BIAS as u64)
    }

    /// Its integer. For any other number, this is far from every row and 4-byte key.
    #[inline(always)]
    pub fn raw(self) -> i64 {
        (self.0 as i64).wrapping_sub(BIAS)
    }

    /// Its row or position, or one that no list has.
    #[inline(always)]
    pub fn index(self) -> usize {
        usize::try_from(self.raw() as u64).unwrap_or(usize::MAX)
    }

    #[inline(always)]
    pub fn int(self) -> Option<i64> {
        (self.0 >> BITS == 0).then(|| self.raw())
    }

    /// How far it is above an integer. That is past any count unless it is a greater integer.
    #[inline(always)]
    pub fn distance_from(self, int: Self) -> usize {
        usize::try_from(self.0.wrapping_sub(int.0)).unwrap_or(usize::MAX)
    }

    /// The least integer of a range that has zero in it, and how many it has.
    #[inline(always)]
    pub fn span_of(range: Range) -> (Self, u64) {
        let least = truncated(max(range.lo, -BIAS as f64));
        let most = truncated(min(range.hi, ((1 << BITS) - BIAS - 1) as f64));
        (Self((least + BIAS) as u64), (most - least + 1).max(0) as u64)
    }

    /// Two integers, each plus the same amount, to compare or subtract.
    #[inline(always)]
    pub fn both(self, other: Self) -> Option<(u64, u64)> {
        ((self.0 | other.0) >> BITS == 0).then_some((self.0, other.0))
    }

    /// The result of integer arithmetic on two words, if all three are integers.
    #[inline(always)]
    pub fn with(self, other: Self, op: impl FnOnce(i64, i64) -> i64) -> Option<Self> {
        let result = op(self.raw(), other.raw()).wrapping_add(BIAS) as u64;
        ((self.0 | other.0 | result) >> BITS == 0).then_some(Self(result))
    }

    /// Two integers from 0 to just below 2^52, of which the second is not 0. The floor of their
    /// rounded quotient is the true one.
    #[inline(always)]
    pub fn naturals(self, other: Self) -> Option<(u64, u64)> {
        let (a, b) = (self.raw() as u64, other.raw() as u64);
        ((a | b) >> (BITS - 1) == 0 && b != 0).then_some((a, b))
    }

    #[inline(always)]
    pub fn number(self) -> f64 {
        self.int().map_or_else(|| f64::from_bits((!self.0).rotate_right(1)), |int| int as f64)
    }

    /// A bool's value. Code may read one that no round has set, where the result goes unused.
    #[inline(always)]
    pub fn bit(self) -> i32 {
        self.0 as i32 & 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_holds_any_finite_number() {
        let sizes = [0.0, 5e-324, 0.5, 1.0, 4_294_967_296.0, 4_294_967_297.0, 9e15, 1e16, f64::MAX];
        for x in sizes.into_iter().flat_map(|x| [x, -x]) {
            assert_eq!(Word::of(x).number().to_bits(), x.to_bits(), "{x}");
            assert_eq!(Word::of(x).index() < 1 << 31, x == 1.0 || x.to_bits() == 0, "{x}");
        }
    }
}
