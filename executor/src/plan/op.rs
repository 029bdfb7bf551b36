//! The operations of a plan. The planner's graph and the finished instructions share them.
//!
//! Every operation has a mask. Its result means something only in the mask's lanes, and only those
//! lanes may stop the batch; the other lanes hold some finite number within the result's range.

use crate::frame::Reg;
use crate::names::{ColumnId, ListId};
use crate::operator::{Arith, Compare, Function, Logic, Test};

/// An index into a plan's step lists, variables, chains or inner loops.
pub(crate) type Id = u16;

/// A value that is the same for a whole batch, fetched as it opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    Constant(u64),
    Outer(Reg),
    Count(ListId),
    /// The loop variable, or the walk's position.
    Counter(Reg),
}

/// Which rows a look-up may find in a list that the batch grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sees {
    Every,
    /// Only those from before the batch; a later lane may have added any other.
    Old,
}

/// Whether an operation meets its lanes in round order, across all its runs in a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sequence {
    InOrder,
    Shuffled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub(crate) enum Op {
    Input(Input),
    /// A product may have a third operand: what its only user adds it to.
    Arith(Arith),
    Compare(Compare),
    Logic(Logic),
    Function(Function),
    /// `test, then, otherwise`
    Select,
    /// Its operand as an exact number. The batch ends before a lane where it is not one.
    Exact,
    /// The batch ends before the first lane of its operand, a mask.
    Guard,

    /// The batch ends at once unless two lines are so many lanes apart, the first behind.
    Trails(u8),
    /// What a line would have been so many lanes before the first.
    Earlier(u8),

    /// The rows of keys. A row outside the live ones is a missing key. A second operand is an
    /// earlier look-up of the same keys.
    Find(ListId, Sees),
    /// Whether rows are live.
    Present(ListId),
    /// The batch ends before the first row that is not live.
    Need(ListId),
    /// `Find`, then `Need`.
    Locate(ListId, Sees),
    /// `rows, keys`: like `Present`, where each lane that misses goes on to add its key.
    Claim(ListId),
    RowAt(ListId),
    Position(ListId),
    KeysBelow(ListId),
    Load(ColumnId),
    /// `rows, values`
    Store(ColumnId),
    /// `rows, operand, mask` for each step: changes cells in round order.
    Tally(ColumnId, Id),
    /// A `Tally` of one step that gives each lane what its cell held before.
    Exchange(ColumnId, Id),
    /// `rows, values, bounds`: lane by lane, tests the cell and maybe stores. Gives the outcomes.
    Offer(ColumnId, Test),
    /// One operand per field. A shuffled plain list is put in round order as the batch ends.
    Insert(ListId, Sequence),

    /// A variable's value as each round begins. The planner replaces it.
    Start,
    /// `operand, mask` for each step: folds them into a variable.
    Reduce {
        var: Id,
        steps: Id,
        sequence: Sequence,
    },
    /// `operand, mask` for each step, then the start: the value as each round begins.
    Scan(Id),
    /// The value of a `Scan` or a chain's variable as each round ends.
    After,
    /// Runs a scalar step list, and defines its `Output`s.
    Chain(Id),
    /// A result of the `Chain` or `Loop` that is its first operand.
    Output,

    /// An inner loop: the mask of its next round and, if it is counted, its start and trip count.
    Loop(Id),
    /// The lanes that are still in an inner loop.
    Alive,
    /// An inner loop's counter.
    Round,
    /// The outer lane that each lane of a spread belongs to.
    Parent,
    /// `first, next`: a variable as each inner round begins.
    Carried,
    /// The lanes of its first operand leave the inner loop, with the rest as their results.
    Exit,
    /// Counts so many inner rounds for each lane of its operand.
    Work(u8),
    /// `parents, operand, mask` for each step: folds a spread's lanes into one of its results.
    Segment {
        result: Id,
        steps: Id,
    },
    /// The next `len` instructions run under the mask: not at all, masked, or packed. A heavy
    /// region costs enough per lane to be worth packing.
    Region {
        len: Id,
        is_heavy: bool,
    },
}

impl Op {
    /// Whether it can neither stop a batch nor cost much, and so has no use for its mask.
    pub fn is_light(self) -> bool {
        match self {
            Self::Arith(op) => !op.can_fault(),
            Self::Function(function) => function.fault().is_none(),
            Self::Input(_) | Self::Compare(_) | Self::Logic(_) | Self::Select => true,
            Self::After | Self::Start | Self::Output => true,
            _ => false,
        }
    }

    /// Whether it is a function of its operands alone.
    pub fn is_scalar(self) -> bool {
        matches!(
            self,
            Self::Arith(_) | Self::Compare(_) | Self::Logic(_) | Self::Function(_) | Self::Select
        )
    }

    /// Whether it changes nothing, so that it may run in more lanes than it must.
    pub fn is_pure(self) -> bool {
        self.is_scalar()
            || matches!(
                self,
                Self::Exact
                    | Self::Find(..)
                    | Self::Present(_)
                    | Self::Need(_)
                    | Self::RowAt(_)
                    | Self::Position(_)
                    | Self::KeysBelow(_)
                    | Self::Load(_)
            )
    }

    /// Whether it must run even if nothing uses its result.
    pub fn is_essential(self) -> bool {
        match self {
            Self::Arith(_) | Self::Function(_) => !self.is_light(),
            Self::Exact | Self::Guard | Self::Trails(_) | Self::Need(_) | Self::Locate(..) => true,
            Self::Reduce { .. } | Self::Scan(_) | Self::Chain(_) | Self::Segment { .. } => true,
            Self::Loop(_) | Self::Exit | Self::Work(_) => true,
            _ => self.changed_list().is_some(),
        }
    }

    /// The column that it reads or writes.
    pub fn column(self) -> Option<ColumnId> {
        match self {
            Self::Load(column)
            | Self::Store(column)
            | Self::Tally(column, _)
            | Self::Offer(column, _)
            | Self::Exchange(column, _) => Some(column),
            _ => None,
        }
    }

    /// The list that it reads or changes.
    pub fn list(self) -> Option<ListId> {
        match self {
            Self::Find(list, _) | Self::Locate(list, _) | Self::Insert(list, _) => Some(list),
            Self::Present(list) | Self::Need(list) | Self::Claim(list) => Some(list),
            Self::RowAt(list) | Self::Position(list) | Self::KeysBelow(list) => Some(list),
            _ => self.column().map(|column| column.list()),
        }
    }

    pub fn changed_list(self) -> Option<ListId> {
        self.list()
            .filter(|_| self.is_update() || matches!(self, Self::Store(_) | Self::Insert(..)))
    }

    /// Whether it reads and writes cells lane by lane.
    pub fn is_update(self) -> bool {
        matches!(self, Self::Tally(..) | Self::Exchange(..) | Self::Offer(..))
    }
}

named! {
    /// What the plan knows of a result in every batch.
    Kind {
        Uniform = "uniform": "the same in every lane",
        Affine = "affine": "base + stride × lane, as long as that is exact",
        Lanes = "lanes": "a value per lane",
    }
}
