//! Binary search over a range of numbers.

use std::ops::Range;

/// The first number of `range` for which `holds` does, or the range's end.
///
/// If `holds` changes more than once, the answer is still a place where it turns true.
pub(crate) fn first(range: Range<u64>, mut holds: impl FnMut(u64) -> bool) -> u64 {
    let Range { mut start, mut end } = range;
    while start < end {
        let middle = start + (end - start) / 2;
        if holds(middle) {
            end = middle;
        } else {
            start = middle + 1;
        }
    }
    end
}
