//! How large a program may be, and how to walk the deepest one safely.

/// The most bytes in a source text. It is generous because case files carry their data in comments.
pub const MAX_BYTES: usize = 64 << 20;

/// The most names, numbers, punctuation marks and line ends in a program; comments are free.
pub const MAX_TOKENS: usize = 1 << 24;

/// The most blocks, brackets, unary operators and `if` expressions that may be open at once.
pub const MAX_NESTING: usize = 256;

/// The most statements and expressions on a path from a handler or view to a leaf.
///
/// Each operator of a chain such as `a + b + c`, and each `else if`, is one level, so this is also
/// the limit on chains. A call counts as its function's body, below a level for each argument.
/// Dropping a tree this deep fits a 2 MiB stack; other walks need [`deep`].
pub const MAX_DEPTH: usize = 4096;

/// The most expressions that writing its calls out may add to a program, or to one function.
pub const MAX_WRITTEN_OUT: usize = 1 << 20;

/// Runs one level of a recursive walk, on a fresh piece of stack if this one is nearly used up.
#[inline]
pub fn deep<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 2 << 20, level)
}
