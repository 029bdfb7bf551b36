//! What a probe is shown of a batch and of each of its passes.

use lockstep_syntax::{FieldId, Span};

use crate::number::Range;
use crate::operator::{Arith, Combine, Compare, Function, Logic, Test};
use crate::plan::{Facts, Kind};

/// A batch as it opens.
#[derive(Clone, Copy, Debug)]
pub struct BatchInfo<'a> {
    /// The loop or fold.
    pub at: Span,
    /// The loop variable or the walk's position in its first lane; 0 for a `while`.
    pub first_round: f64,
    /// Its lanes, before any cut.
    pub lanes: usize,
    /// The event's work before it.
    pub work: u64,
    /// What its plan takes from the shape of the loop.
    pub facts: &'a Facts,
}

/// What an instruction does, with its operands in order. A bool or a mask is 0 or 1, and a *row*
/// is where a list keeps an item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operation {
    /// `a, b`, and perhaps what a product is added to, which may hide the sign of its zero.
    Arith(Arith),
    /// `a, b`
    Compare(Compare),
    /// `a, b`
    Logic(Logic),
    /// `a`
    Function(Function),
    /// `test, then, otherwise`
    Select,
    /// `a`, which is whole and below 2^53 in size, with no sign on a zero.
    Exact,
    /// `mask`, none of whose lanes stays in the batch.
    #[default]
    Guard,
    /// `a, b`, where each lane of `a` is the lane of `b` so many before it.
    Trails(u8),
    /// `a`, a line, to what it would have been so many lanes before the first.
    Earlier(u8),
    /// `keys`, to their rows. A key that is not there, or that the lane may not see, has no live row.
    Find,
    /// `Find` and `Need` in one.
    Locate,
    /// `rows`, which are live.
    Need,
    /// `rows`, to whether they are live.
    Present,
    /// `rows, keys`, to whether each key is there once the live lanes before have added theirs.
    Claim,
    /// `positions`, to rows.
    RowAt,
    /// `rows`, to positions.
    Position,
    /// `keys`, to how many of the list's are less.
    KeysBelow,
    /// `rows`, to their cells.
    Load,
    /// `rows, values`
    Store,
    /// `rows, operand, mask` for each step; it reads and writes the cells, lane by lane.
    Tally,
    /// A `Tally` of one step, to what each live lane found in its cell.
    Exchange,
    /// `rows, values, bounds`, to each live lane's outcome as it tests its cell and maybe stores.
    Offer(Test),
    /// Each field of the new items.
    Insert,
    /// `operand, mask` for each step; it takes a variable from `before` to `after`.
    Reduce,
    /// As `Reduce`, but the steps are kept to be taken later in the batch.
    Defer,
    /// `operand, mask` for each step, then the start; to the value as each lane's round begins.
    Scan,
    /// The result of a scan or a chain, to its value as each lane's round ends.
    After,
    /// The starts of a chain's variables, then its inputs.
    Chain,
    /// `mask`, whose lanes leave an inner loop, then their results.
    Exit,
    /// `mask`, whose lanes begin a round of an inner `while`, or an inner loop that is written out.
    Work,
    /// `outer lane, operand, mask` for each step.
    Segment,
}

impl Operation {
    /// Whether it gives each lane a value.
    pub fn has_result(self) -> bool {
        use Operation::*;
        !matches!(
            self,
            Guard
                | Trails(_)
                | Need
                | Store
                | Tally
                | Insert
                | Reduce
                | Defer
                | Chain
                | Exit
                | Work
                | Segment
        )
    }
}

/// How a result is held, and so what the executor takes to be true of all its lanes, dead ones too.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Held {
    /// There is no result.
    #[default]
    Nothing,
    /// As one number.
    Uniform,
    /// As exact numbers on a line.
    Line {
        /// The value at place 0.
        base: f64,
        /// The change from one place to the next.
        stride: f64,
    },
    /// In 4 bytes a lane, within a range.
    Ints(Range),
    /// In 8 bytes a lane, within a range.
    Floats(Range),
}

/// One instruction's run over the lanes. Each list has an entry per lane, after any cut that the
/// instruction made.
#[derive(Clone, Debug)]
pub struct PassInfo {
    /// The source that it comes from.
    pub at: Span,
    /// What it does.
    pub operation: Operation,
    /// What the plan says of its result. An affine one may leave its line where that is not exact,
    /// or where the list that it names rows of is not dense.
    pub kind: Kind,
    /// How wide its lanes or cells are, in words.
    pub width: &'static str,
    /// Whether it is in an inner loop.
    pub is_inner: bool,
    /// Its mask. An operation that cannot fault and reads no list has none, and counts all as live.
    pub live: Vec<bool>,
    /// The batch's lane that each lane works for.
    pub rounds: Vec<usize>,
    /// Each lane's number before any packing.
    pub places: Vec<usize>,
    /// Its steps, if it has any.
    pub steps: Vec<Combine>,
    /// The list that it reads or changes, by number.
    pub list: Option<usize>,
    /// That list's key.
    pub key: Option<FieldId>,
    /// That list's live rows afterwards.
    pub rows: std::ops::Range<usize>,
    /// The field that it reads or writes.
    pub field: Option<FieldId>,
    /// Its result; empty if it has none.
    pub values: Vec<f64>,
    /// How that is held.
    pub held: Held,
    /// How many lanes of the result the executor takes to be set, if it has counted them.
    pub live_count: Option<usize>,
    /// What the list holds afterwards, read plainly; `None` where a row is not live. For a look-up
    /// it is the key or position at each resulting row, and for a load or a store each row's cell.
    /// A tally gives its steps' cells, and an insert its new items' fields, one after another.
    pub stored: Vec<Option<f64>>,
    /// What a store's or a tally's `stored` held before it.
    pub found: Vec<Option<f64>>,
    /// The keys of the live rows, if it asks about keys or positions and the list is not too long.
    pub keys: Vec<f64>,
    /// Whether the plan takes all the runs of a reduction or an insert to come in round order.
    pub is_in_order: bool,
    /// A reduction's variable, by number.
    pub variable: usize,
    /// A reduction's variable before it.
    pub before: f64,
    /// A reduction's variable after it.
    pub after: f64,
    pub(crate) operands: Vec<Vec<f64>>,
    pub(crate) arity: usize,
}

impl Default for PassInfo {
    fn default() -> Self {
        Self {
            at: Span::default(),
            operation: Operation::default(),
            kind: Kind::Lanes,
            width: "",
            is_inner: false,
            live: Vec::new(),
            rounds: Vec::new(),
            places: Vec::new(),
            steps: Vec::new(),
            list: None,
            key: None,
            rows: 0..0,
            field: None,
            values: Vec::new(),
            held: Held::Nothing,
            live_count: None,
            stored: Vec::new(),
            found: Vec::new(),
            keys: Vec::new(),
            is_in_order: false,
            variable: 0,
            before: 0.0,
            after: 0.0,
            operands: Vec::new(),
            arity: 0,
        }
    }
}

impl PassInfo {
    /// Its operands, each with a value per lane.
    pub fn operands(&self) -> &[Vec<f64>] {
        &self.operands[..self.arity]
    }

    /// The same pass over these operands, for testing a probe on passes that no sound executor makes.
    pub fn with_operands(self, operands: Vec<Vec<f64>>) -> Self {
        Self { arity: operands.len(), operands, ..self }
    }

    /// The kernel's name, for people.
    pub fn kernel(&self) -> String {
        match self.operation {
            Operation::Arith(op) => op.name().into(),
            Operation::Compare(op) => op.name().into(),
            Operation::Logic(op) => op.name().into(),
            Operation::Function(function) => function.name().into(),
            Operation::Offer(_) => "offer".into(),
            Operation::Trails(_) => "trails".into(),
            Operation::Earlier(_) => "earlier".into(),
            other => format!("{other:?}").to_lowercase(),
        }
    }
}
