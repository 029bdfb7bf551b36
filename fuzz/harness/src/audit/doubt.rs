//! A claim that the tree speaks against, and what would show it to be false.
//!
//! The round on symbols may see a use that a planner has rightly dropped: a test that guards nothing,
//! or a load of the cell just stored. No list of such equalities is ever complete. So an objection
//! that rests on a use counts only once a batch is seen to make that use.

use lockstep_executor::{Operation, PassInfo};
use lockstep_syntax::Span;

use super::Mismatch;

pub(super) struct Doubt {
    pub mismatch: Mismatch,
    pub proof: Proof,
}

/// What turns a doubt into a finding.
#[derive(PartialEq)]
pub(super) enum Proof {
    /// The tree alone settles it.
    Tree,
    /// Any pass that comes from within one of these places, or from just one of those of some arithmetic.
    /// That may be a step whose result is overwritten, and its other operand has passes all the same.
    Pass { within: Vec<Span>, arithmetic: Vec<Span> },
    /// A load or a store that comes from just one of these places.
    AccessAt(Vec<Span>),
    /// A batch that is kept.
    KeptBatch,
    /// A batch that is kept, with no guard among all its passes.
    KeptUnguarded,
}

impl Proof {
    pub fn is_given_by(&self, pass: &PassInfo) -> bool {
        match self {
            // A reduction's step may be shared with the same arithmetic at another place.
            Self::Pass { .. } if matches!(pass.operation, Operation::Reduce | Operation::Defer) => {
                false
            }
            Self::Pass { within, arithmetic } => {
                arithmetic.contains(&pass.at)
                    || within
                        .iter()
                        .any(|place| place.start <= pass.at.start && pass.at.end <= place.end)
            }
            Self::AccessAt(places) => {
                matches!(pass.operation, Operation::Load | Operation::Store)
                    && places.contains(&pass.at)
            }
            Self::Tree | Self::KeptBatch | Self::KeptUnguarded => false,
        }
    }
}
