//! What the audit objects to.

use std::fmt::Display;

use lockstep_syntax::Span;

/// A claim of the plan that the audit found to be false.
pub struct Mismatch {
    /// The kind of fact, for the signature.
    pub fact: &'static str,
    /// The kernel that the fact is about, if it is about a pass; for the signature too.
    pub operation: Option<Box<str>>,
    /// Whether a lane shows it. The minimiser keeps this, so that a report does not lose its lane.
    pub is_in_a_lane: bool,
    /// The operation or loop that the fact is about.
    pub at: Span,
    /// What was audited.
    pub description: String,
    /// What should be so.
    pub expected: String,
    /// What is so.
    pub got: String,
}

impl Mismatch {
    /// A mismatch about a loop as a whole.
    pub fn new(
        fact: &'static str,
        at: Span,
        description: String,
        expected: impl Display,
        got: impl Display,
    ) -> Self {
        let (expected, got) = (expected.to_string(), got.to_string());
        Self { fact, operation: None, is_in_a_lane: false, at, description, expected, got }
    }
}
