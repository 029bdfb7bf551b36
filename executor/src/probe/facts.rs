//! What a plan claims of its loop, for an audit to hold against its own reading.

use lockstep_syntax::{FieldId, ListRef, Span, Var};

named! {
    /// What the plan knows of a result in every batch.
    Kind {
        Uniform = "uniform": "the same in every lane",
        Affine = "affine": "base + stride × lane, as long as that is exact",
        Lanes = "lanes": "a value per lane",
    }
}

named! {
    /// How a variable that a loop assigns gets its value.
    Role {
        Last = "last": "no round reads what an earlier one left; it keeps the last value assigned",
        Reduction = "reduction": "it changes by steps `x = x op e`, and nothing else sees it meanwhile",
        Recurrence = "recurrence": "it changes by such steps or plain assignments, and each lane gets its value",
        Chain = "chain": "it is on a cycle that a serial stage runs, round by round",
        Steady = "steady": "only some rounds assign it, and those never run in a batch",
        Unread = "unread": "nothing reads what the loop leaves in it",
    }
}

named! {
    /// How a batch keeps its writes to a column in round order.
    Writes {
        Unchecked = "unchecked": "one place writes it and no other touches it, or each round touches only its own row",
        Tallied = "tallied": "all that touches it is updates of a cell from itself, done lane by lane",
        Checked = "checked": "each batch checks its accesses against each other",
        Serial = "serial": "all that touches it is in a serial stage",
    }
}

/// What a plan takes from the shape of its loop.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    /// The variables from outside that a round which stays in the loop may change.
    pub variables: Vec<(Var, Role)>,
    /// The columns that such a round may write.
    pub columns: Vec<(ListRef, FieldId, Writes)>,
    /// The lists that it may grow, and whether a batch meets the new items in round order.
    pub grown: Vec<(ListRef, bool)>,
    /// The inner loops that always have the same few rounds, and are written out.
    pub unrolled: Vec<Span>,
}

impl Default for Kind {
    /// The one that claims nothing.
    fn default() -> Self {
        Self::Lanes
    }
}
