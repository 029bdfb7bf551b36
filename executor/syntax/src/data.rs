//! What goes into a running program and what comes out: the vocabulary that every way shares.

use crate::tree::{InputId, Span};

/// A number or a bool. Numbers are finite, and equal only bit for bit: `-0` is not `0`.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    /// A finite binary64.
    Number(f64),
    /// `true` or `false`.
    Bool(bool),
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.to_bits() == b.to_bits(),
            (Self::Bool(a), Self::Bool(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

/// The items of a list in order, each with all its fields in the record's order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rows {
    /// Fields per item; at least 1.
    pub fields: usize,
    /// The first item's fields, then the second's, and so on.
    pub cells: Vec<Value>,
}

impl Rows {
    /// The items, in order.
    pub fn iter(&self) -> std::slice::ChunksExact<'_, Value> {
        self.cells.chunks_exact(self.fields)
    }
}

/// What a state or a message's field holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Data {
    /// A number or a bool.
    Scalar(Value),
    /// A list.
    Rows(Rows),
}

/// One event: a message for one input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// The input that receives it.
    pub input: InputId,
    /// Every field of the input, in the order declared.
    pub fields: Vec<Data>,
}

/// What an event, and each view, may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Rounds of loops and folds.
    pub work: u64,
    /// Cells: items times fields, over all lists but a message's rows.
    pub memory: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { work: 1 << 28, memory: 1 << 25 }
    }
}

/// Why an event was rolled back, or a view has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FaultKind {
    /// `/` or `%` by zero.
    Divide,
    /// A result that is not finite.
    Overflow,
    /// A failed `require`, or a bound or step out of its range.
    Limit,
    /// An item that is not in its list, or the extreme of no values.
    NotFound,
    /// An `add` of a key that is there.
    Exists,
    /// The work limit.
    Work,
    /// The memory limit.
    Memory,
}

impl FaultKind {
    /// Every kind.
    pub const ALL: [Self; 7] = [
        Self::Divide,
        Self::Overflow,
        Self::Limit,
        Self::NotFound,
        Self::Exists,
        Self::Work,
        Self::Memory,
    ];

    /// The name in case files and in `run`'s output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Divide => "divide",
            Self::Overflow => "overflow",
            Self::Limit => "limit",
            Self::NotFound => "not_found",
            Self::Exists => "exists",
            Self::Work => "work",
            Self::Memory => "memory",
        }
    }
}

/// A fault and where it arose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    /// What went wrong.
    pub kind: FaultKind,
    /// The span of the [`Expr`](crate::Expr) or [`Stmt`](crate::Stmt) whose own check failed.
    ///
    /// That is the loop or fold for `work` and for a bad bound, and the statement for a removed
    /// item in `item.f = e`, `..item` or `remove`, and for a missing `remove(number)`.
    pub at: Span,
}
