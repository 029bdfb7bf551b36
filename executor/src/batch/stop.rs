//! Why a batch cannot go on as it is.
//!
//! No fault arises in a batch. Where a round would fault, leave the loop, or need what a later lane has
//! already changed, the batch is *cut* before that round.

/// Why a batch must not hold a round, nor those after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// It faults or leaves the loop, and must run by itself.
    Round,
    /// It needs what an earlier lane does, and can begin the next batch.
    Dependence,
    /// As `Dependence`, where scattered rows have happened to meet.
    Collision,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cut {
    pub round: u16,
    pub cause: Cause,
}

/// Its variants all have one field of two bytes or none, so that a result comes back in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    /// A [`Cut`] before a round, for each [`Cause`]. If the batch has had no effect yet, it may run the
    /// instruction again with fewer lanes.
    Round(u16),
    Dependence(u16),
    Collision(u16),
    /// It has no room to note all that it must, and starts again with half its lanes.
    Full,
    /// Its rounds must run one by one, or an inner loop does better with the lanes.
    Failed,
    /// The accesses of this group must be compared row by row.
    NeedsLog(u16),
    /// It is mirrored, and a store is not on a line.
    NeedsUnmirrored,
    /// A reduction in an inner loop needs its steps in round order.
    NeedsOrder,
}

impl Stop {
    pub fn cut(self) -> Option<Cut> {
        match self {
            Self::Round(round) => Some(Cut { round, cause: Cause::Round }),
            Self::Dependence(round) => Some(Cut { round, cause: Cause::Dependence }),
            Self::Collision(round) => Some(Cut { round, cause: Cause::Collision }),
            Self::Full
            | Self::Failed
            | Self::NeedsLog(_)
            | Self::NeedsUnmirrored
            | Self::NeedsOrder => None,
        }
    }
}

pub(super) type Ran<T = ()> = Result<T, Stop>;
