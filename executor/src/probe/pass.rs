//! What a probe is shown of a batch and of each of its passes.

use lockstep_syntax::{FieldId, Span};

use super::{Facts, Kind};
use crate::number::Range;
use crate::operator::{Arith, Combine, Compare, Function, Logic, Test};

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
    /// None of its live lanes stays in the batch.
    #[default]
    Guard,
    /// `a, b`, where each lane of `a` is the lane of `b` so many before it.
    Trails(u8),
    /// `a`, a line, to what it would have been so many lanes before the first.
    Earlier(u8),
    /// `keys`, to their rows. A key that is not there, or that the lane may not see, has no live row.
    Find,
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
    /// `row`, to its cell as the batch found it.
    Initial,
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
    /// `operand, mask` for each step; it changes one variable, or one for each step.
    Reduce,
    /// As `Reduce`, but the steps are kept to be taken later in the batch.
    Defer,
    /// `operand, mask` for each step, then the start; to the value as each lane's round begins.
    Scan,
    /// `value`, which a variable takes from the last round.
    Keep,
    /// The result of a scan or a serial stage, to its value as each lane's round ends.
    After,
    /// The first values of a serial stage's variables, then its other inputs. Its `values` are each
    /// variable's in turn: in each lane, and then after the last.
    Serial,
    /// Values that go on in only the live lanes. Its `values` are each of those in turn, and then the lanes' places.
    Pack,
    /// The results with which its live lanes leave an inner loop.
    Exit,
    /// The results of an inner loop that its live lanes have run in step.
    Ended,
    /// Its live lanes begin a round of an inner `while`, or an inner loop that is written out.
    Work,
    /// `outer lane, operand, mask` for each step.
    Segment,
}

impl Operation {
    /// Whether it gives each lane a value.
    pub fn has_result(self) -> bool {
        use Operation::*;
        !matches!(self, Guard | Trails(_) | Need | Store | Tally | Insert | Reduce | Defer | Keep)
            && !matches!(self, Serial | Pack | Exit | Ended | Work | Segment)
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

/// An operation of a serial stage. The last ones are a `Keep` of each variable's next value.
#[derive(Clone, Debug, PartialEq)]
pub struct SerialStep {
    /// What it does.
    pub operation: Operation,
    /// What it does that to.
    pub operands: Vec<SerialValue>,
}

/// An operand of a [`SerialStep`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SerialValue {
    /// A number.
    Constant(f64),
    /// One of the pass's operands, in the present lane.
    Input(usize),
    /// A variable as the lane's round begins.
    Variable(usize),
    /// The result of an earlier step.
    Step(usize),
}

/// One instruction's run over the lanes. Each list has an entry per lane.
#[derive(Clone, Debug, Default)]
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
    /// How many inner loops it is in.
    pub depth: usize,
    /// For a look-up, whether it is a `Need` too.
    pub is_needed: bool,
    /// What a serial stage does in each lane, if that is only arithmetic.
    pub serial: Vec<SerialStep>,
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
    /// The variables that it changes: each one's number, and its value before and after.
    pub variables: Vec<(usize, f64, f64)>,
    operands: Vec<Vec<f64>>,
    arity: usize,
}

impl PassInfo {
    /// Makes it the default again, but for the room in its lists.
    pub(crate) fn clear(&mut self) {
        use std::mem::take;
        fn emptied<T>(list: &mut Vec<T>) -> Vec<T> {
            list.clear();
            take(list)
        }
        *self = Self {
            width: "none",
            live: emptied(&mut self.live),
            rounds: emptied(&mut self.rounds),
            places: emptied(&mut self.places),
            steps: emptied(&mut self.steps),
            values: emptied(&mut self.values),
            keys: emptied(&mut self.keys),
            variables: emptied(&mut self.variables),
            operands: take(&mut self.operands),
            ..Self::default()
        };
    }

    /// An empty list for the lanes of one more operand.
    pub(crate) fn add_operand(&mut self) -> &mut Vec<f64> {
        self.arity += 1;
        self.operands.resize_with(self.operands.len().max(self.arity), Vec::new);
        let lanes = &mut self.operands[self.arity - 1];
        lanes.clear();
        lanes
    }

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
