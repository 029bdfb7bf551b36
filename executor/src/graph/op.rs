//! The operations of a graph. Lane code has the same ones, with slots for operands in place of nodes.
//!
//! A bool or a mask is 0 or 1, and a *row* is where a list keeps an item.

use lockstep_syntax::FaultKind;

use super::LevelId;
use crate::frame::Reg;
use crate::lists::Visit;
use crate::names::{ColumnId, ListId};
use crate::operator::{Arith, Combine, Compare, Function, Logic, Test};

/// An index into the values that a plan shares with the scalar code around its loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Shared(pub u16);

impl Shared {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// What a batch fetches as it opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    Outer(Shared),
    Count(ListId),
    /// The loop variable, or the walk's position.
    Counter,
    /// The round's number within the batch.
    Lane,
}

/// What a whole number is wanted for. That decides which are refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Whole {
    /// A counted loop's bound: at most 2^53 in size. Negative zero becomes zero.
    Bound,
    /// The places of a step: any size.
    Places,
    /// A variable that a plan turns into a counter: exact, and so not negative zero.
    Counter,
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

/// `x = x op operand`, in the lanes of a mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Step<V> {
    pub combine: Combine,
    /// The cell or outer lane that is `x`, if the fold's target has many.
    pub rows: Option<V>,
    pub operand: V,
    pub mask: V,
}

/// What the steps of a fold change.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Target<V> {
    /// A variable that nothing else reads meanwhile: a reduction.
    Variable { var: Shared, sequence: Sequence },
    /// One such variable for each step, so that the steps can run side by side.
    Sums { vars: Vec<Shared> },
    /// A variable whose value as each round begins is the result: a scan.
    Running { first: V },
    /// Cells whose rows may repeat: a scatter-reduce. With one step, the result may be what each
    /// lane found in its cell.
    Cells { column: ColumnId, gives_old: bool },
    /// One of the variables of a flattened inner loop, in each lane's outer lane.
    OuterLanes { variable: usize },
}

/// A counted loop's counter runs from `from` up to just below `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Bounds<V> {
    pub from: V,
    pub to: V,
    /// Whether each round is work as it begins. Otherwise the body has an [`Op::Work`].
    pub is_work: bool,
}

/// Declares [`Op`]. A variant's operands stand in parentheses, after its other fields.
macro_rules! operations {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $ty:ty),* } ($($operand:ident: $shape:ty),*))*) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub(crate) enum Op<V> {
            $($(#[$doc])* $name { $($field: $ty,)* $($operand: $shape,)* },)*
        }

        impl<V: Operand> Op<V> {
            /// The same operation on other operands.
            pub fn map<W>(&self, mut other: impl FnMut(V) -> W) -> Op<W> {
                match self {
                    $(Self::$name { $($field,)* $($operand,)* } => Op::$name {
                        $($field: *$field,)* $($operand: Operands::map($operand, &mut other),)*
                    },)*
                }
            }

            /// Shows each operand to `see`, in the order of the fields.
            #[inline]
            pub fn each_operand(&self, mut see: impl FnMut(V)) {
                match self {
                    $(Self::$name { $($operand,)* .. } => { $(Operands::each($operand, &mut see);)* })*
                }
            }

            pub fn name(&self) -> &'static str {
                match self { $(Self::$name { .. } => stringify!($name),)* }
            }
        }
    };
}

operations! {
    Constant { bits: u64 } ()
    Arith { op: Arith } (a: V, b: V)
    /// `a × b`, which is only added to `addend`. That may hide the sign of its zero.
    Term {} (a: V, b: V, addend: V)
    Function { function: Function } (a: V)
    Compare { op: Compare } (a: V, b: V)
    /// `b` means something only where `a` leaves the result open.
    Logic { op: Logic } (a: V, b: V)
    Select {} (test: V, then: V, otherwise: V)
    /// Its operand, which is `limit` unless it is whole.
    Whole { role: Whole } (value: V)
    /// The rounds of its mask fault. In a plan, the batch ends before the first of them.
    Fail { kind: FaultKind } ()

    Count { list: ListId } ()
    /// The rows of keys; a missing key has no live row. `earlier` found the same keys before an add.
    Find { list: ListId, sees: Sees } (keys: V, earlier: Option<V>)
    /// Whether rows are live.
    Present { list: ListId } (rows: V)
    /// Is `not_found` unless rows are live.
    Need { list: ListId } (rows: V)
    RowAt { list: ListId } (positions: V)
    Position { list: ListId } (rows: V)
    /// How many of the list's keys are less.
    KeysBelow { list: ListId } (keys: V)
    Load { column: ColumnId } (rows: V)
    Store { column: ColumnId } (rows: V, value: V)
    /// A shuffled plain list is put in round order as the batch ends.
    Insert { list: ListId, sequence: Sequence } (fields: Vec<V>)

    /// Runs the nodes of a level again and again.
    Loop { level: LevelId } (bounds: Option<Bounds<V>>)
    /// The lanes that are still in a loop.
    Alive {} (the_loop: V)
    /// A counted loop's counter.
    Round {} (from: V)
    /// A variable as each round of an inner loop begins.
    Carried {} (first: V, next: V)
    /// A variable after its loop, with its value at each of the loop's exits.
    Result {} (the_loop: V, carried: V, at_exits: Vec<V>)
    /// The rounds of its mask leave the innermost loop.
    Exit {} ()
    Work { rounds: u8 } ()

    // Only the graph of a whole handler or view has these.
    Get { reg: Reg } ()
    Set { reg: Reg } (value: V)
    /// The row some places on, or the end that comes first.
    Step { list: ListId } (rows: V, places: V)
    Remove { list: ListId } (rows: V)
    /// Sorts a keyed list's rows, if that has been paid for.
    Settle { list: ListId, visit: Visit } ()

    // Only a plan has these.
    Input { input: Input } ()
    /// A variable as each round of the batched loop begins. The planner replaces it.
    Start {} (first: V, next: V)
    /// Gives a variable its value in the batch's last round.
    Keep { var: Shared } (value: V)
    /// Takes steps in round order, or in any order that gives the same bits.
    Fold {} (steps: Vec<Step<V>>, into: Target<V>)
    /// The value of a scan or of a serial stage's variable as each round ends.
    After {} (start: V)
    /// As `Present`, where each lane that misses goes on to add its key.
    Claim { list: ListId } (rows: V, keys: V)
    /// A conditional update: lane by lane, tests the cell and maybe stores. Gives the outcomes.
    Offer { column: ColumnId, test: Test } (rows: V, value: V, bound: V)
    /// One cell as the batch finds it.
    Initial { column: ColumnId } (rows: V)
    /// The batch ends at once unless two lines are so many lanes apart.
    Trails { rounds: u8 } (behind: V, ahead: V)
    /// What a line would have been so many lanes before the first.
    Earlier { rounds: u8 } (line: V)
    /// The outer lane that each lane of a flattened loop belongs to.
    Parent {} ()
    /// Runs a serial stage, which defines its `Output`s.
    Serial { stage: usize } (inputs: Vec<V>)
    Output { index: usize } (stage: V)

    /// Only lane code has this: it runs some instructions under their mask, not at all, masked or packed.
    Region {} ()

    // Only a serial stage has these.
    /// One of its inputs in the present lane.
    Stream { index: usize, is_uniform: bool } ()
    /// Sets the present lane of one of its outputs.
    Emit { index: usize } (value: V)
}

/// What can stand for an operand: a node, or a slot.
pub(crate) trait Operand: Copy {}

/// A field that holds operands.
trait Operands<V> {
    type With<W>;
    fn map<W>(&self, other: &mut impl FnMut(V) -> W) -> Self::With<W>;
    #[inline]
    fn each(&self, see: &mut impl FnMut(V)) {
        self.map(see);
    }
}

impl<V: Operand> Operands<V> for V {
    type With<W> = W;
    fn map<W>(&self, other: &mut impl FnMut(V) -> W) -> W {
        other(*self)
    }
}

impl<V: Operand> Operands<V> for Option<V> {
    type With<W> = Option<W>;
    fn map<W>(&self, other: &mut impl FnMut(V) -> W) -> Option<W> {
        Option::map(*self, other)
    }
}

impl<V: Operand> Operands<V> for Vec<V> {
    type With<W> = Vec<W>;
    fn map<W>(&self, other: &mut impl FnMut(V) -> W) -> Vec<W> {
        self.iter().copied().map(other).collect()
    }
}

impl<V: Operand> Operands<V> for Option<Bounds<V>> {
    type With<W> = Option<Bounds<W>>;
    fn map<W>(&self, other: &mut impl FnMut(V) -> W) -> Self::With<W> {
        let Bounds { from, to, is_work } = (*self)?;
        Some(Bounds { from: other(from), to: other(to), is_work })
    }
}

impl<V: Operand> Operands<V> for Vec<Step<V>> {
    type With<W> = Vec<Step<W>>;
    fn map<W>(&self, other: &mut impl FnMut(V) -> W) -> Vec<Step<W>> {
        let step = |&Step { combine, rows, operand, mask }| Step {
            combine,
            rows: Option::map(rows, &mut *other),
            operand: other(operand),
            mask: other(mask),
        };
        self.iter().map(step).collect()
    }

    fn each(&self, see: &mut impl FnMut(V)) {
        for step in self {
            step.rows.into_iter().chain([step.operand, step.mask]).for_each(&mut *see);
        }
    }
}

impl<V: Operand> Operands<V> for Target<V> {
    type With<W> = Target<W>;
    fn map<W>(&self, other: &mut impl FnMut(V) -> W) -> Target<W> {
        match *self {
            Self::Variable { var, sequence } => Target::Variable { var, sequence },
            Self::Sums { ref vars } => Target::Sums { vars: vars.clone() },
            Self::Running { first } => Target::Running { first: other(first) },
            Self::Cells { column, gives_old } => Target::Cells { column, gives_old },
            Self::OuterLanes { variable } => Target::OuterLanes { variable },
        }
    }
}

impl<V: Operand> Op<V> {
    pub fn constant(x: f64) -> Self {
        Self::Constant { bits: x.to_bits() }
    }

    pub fn find(list: ListId, keys: V) -> Self {
        Self::Find { list, sees: Sees::Every, keys, earlier: None }
    }

    #[inline]
    pub fn operands(&self) -> smallvec::SmallVec<[V; 4]> {
        let mut all = smallvec::SmallVec::new();
        self.each_operand(|operand| all.push(operand));
        all
    }

    /// Whether it is a function of its operands alone.
    pub fn is_arithmetic(&self) -> bool {
        use Op::*;
        matches!(self, Arith { .. } | Term { .. } | Function { .. })
            || matches!(self, Compare { .. } | Logic { .. } | Select { .. })
    }

    /// Whether it changes nothing, so that it may run in more lanes than it must.
    pub fn is_pure(&self) -> bool {
        use Op::*;
        self.is_arithmetic()
            || matches!(self, Whole { .. } | Count { .. } | Find { .. } | Present { .. })
            || matches!(self, Need { .. } | RowAt { .. } | Position { .. } | Step { .. })
            || matches!(self, KeysBelow { .. } | Load { .. })
    }

    /// Whether it can neither fault nor cost much, and so has no use for its mask in lanes.
    pub fn is_light(&self) -> bool {
        use Op::*;
        match self {
            Constant { .. } | Input { .. } | Stream { .. } | Start { .. } | After { .. } => true,
            Result { .. } | Output { .. } => true,
            _ => self.is_arithmetic() && !self.is_essential(),
        }
    }

    /// Whether it must run even if nothing uses its result.
    pub fn is_essential(&self) -> bool {
        use Op::*;
        match self {
            Arith { op, .. } => op.can_fault(),
            Function { function, .. } => function.fault().is_some(),
            Term { .. } | Whole { .. } | Fail { .. } | Need { .. } | Trails { .. } => true,
            Loop { .. } | Exit {} | Work { .. } | Set { .. } | Settle { .. } => true,
            Keep { .. } | Fold { .. } | Serial { .. } | Emit { .. } => true,
            _ => self.changed_list().is_some(),
        }
    }

    /// Whether its value comes from the batch, a loop or a stage, and not from an instruction.
    pub fn is_given(&self) -> bool {
        use Op::*;
        matches!(self, Constant { .. } | Input { .. } | Alive { .. } | Round { .. } | Parent {})
            || matches!(self, Carried { .. } | Start { .. } | Result { .. } | Output { .. })
    }

    /// The column that it reads or writes.
    #[inline]
    pub fn column(&self) -> Option<ColumnId> {
        use Op::*;
        match *self {
            Load { column, .. } | Initial { column, .. } | Store { column, .. } => Some(column),
            Offer { column, .. } | Fold { into: Target::Cells { column, .. }, .. } => Some(column),
            _ => None,
        }
    }

    /// The rows that it reads or writes in its column; for a fold, those of its first step.
    #[inline]
    pub fn rows(&self) -> Option<V> {
        use Op::*;
        match self {
            Load { rows, .. } | Initial { rows, .. } | Store { rows, .. } | Offer { rows, .. } => {
                Some(*rows)
            }
            Fold { steps, into: Target::Cells { .. } } => steps[0].rows,
            _ => None,
        }
    }

    /// The list that it reads or changes.
    #[inline]
    pub fn list(&self) -> Option<ListId> {
        use Op::*;
        match *self {
            Count { list } | Find { list, .. } | Present { list, .. } => Some(list),
            Need { list, .. } | Claim { list, .. } | RowAt { list, .. } => Some(list),
            Position { list, .. } | KeysBelow { list, .. } | Step { list, .. } => Some(list),
            Insert { list, .. } | Remove { list, .. } | Settle { list, .. } => Some(list),
            _ => self.column().map(ColumnId::list),
        }
    }

    #[inline]
    pub fn changed_list(&self) -> Option<ListId> {
        let changes = matches!(self, Op::Store { .. } | Op::Insert { .. } | Op::Remove { .. });
        self.list().filter(|_| changes || self.is_update())
    }

    /// Whether it reads and writes cells lane by lane.
    #[inline]
    pub fn is_update(&self) -> bool {
        matches!(self, Op::Offer { .. } | Op::Fold { into: Target::Cells { .. }, .. })
    }

    /// Whether one of two operations changes what the other uses.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let changes = |a: &Self, b: &Self| {
            a.changed_list().is_some() && (a.column().is_none() || a.column() == b.column())
        };
        self.list() == other.list() && (changes(self, other) || changes(other, self))
    }

    /// Whether all that it does is leave a variable the value that the last round gives it.
    pub fn takes_last_value(&self) -> bool {
        match self {
            Op::Fold { steps, into: Target::Variable { sequence: Sequence::InOrder, .. } } => {
                steps.iter().all(|step| step.combine == Combine::TAKE)
            }
            _ => matches!(self, Op::Keep { .. }),
        }
    }

    /// Whether it needs a list's items in the order of their keys.
    pub fn needs_order(&self) -> bool {
        use Op::*;
        matches!(self, RowAt { .. } | Position { .. } | KeysBelow { .. } | Step { .. })
    }
}
