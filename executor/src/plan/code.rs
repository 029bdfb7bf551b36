//! A finished plan: what a batch runs.

use lockstep_syntax::Span;

use super::{Cost, Facts, Id, Kind, Op};
use crate::batch::Val;
use crate::frame::Reg;
use crate::lists::{Visit, Width};
use crate::names::{ColumnId, ListId};
use crate::operator::{Arith, Combine, Compare, Logic};
use crate::rounds::{ChainCode, LoopId};

/// Where a batch keeps a value.
pub(crate) type Slot = u8;

#[derive(Debug)]
pub(crate) struct Plan {
    /// No other plan has had this number, and none has 0.
    pub serial: u64,
    pub inputs: Inputs,
    pub code: Box<[Instr]>,
    pub steps: Box<[Box<[Combine]>]>,
    pub chains: Box<[ChainCode]>,
    pub loops: Box<[InnerLoop]>,
    pub sites: Box<[Site]>,
    /// The groups of sites that only the log can check, a bit each.
    pub always_logged: u64,
    /// The registers that a batch writes.
    pub vars: Box<[Reg]>,
    /// The lists that it changes.
    pub changed: Box<[ListId]>,
    /// Those of them that it inserts in.
    pub grown: Box<[ListId]>,
    /// The plain lists whose new items it must put in round order.
    pub shuffled: Box<[ListId]>,
    /// The keyed lists that may be sorted as it opens.
    pub settled: Box<[(ListId, Visit)]>,
    /// The slots below this are those that may hold a lane buffer.
    pub lane_slots: usize,
    /// The most lane buffers in use at once.
    pub buffers: usize,
    /// How many of those its packed regions may hold back. A region that finds no room is masked.
    pub packing_room: usize,
    /// Whether its reductions in inner loops always need their steps in round order.
    pub stages: bool,
    /// Whether a guard may leave a batch very few of its lanes.
    pub has_guard: bool,
    /// What a round of its hottest level costs on the scalar path.
    pub scalar_cost: f64,
    /// Whether it rests on a guess that only a batch can test, such as which way round two accesses go.
    pub(super) could_swap: bool,
    /// The plan that guesses otherwise.
    pub other_order: Option<Box<Plan>>,
    /// Its instructions that go over the lanes.
    pub(super) passes: usize,
    pub cost: Cost,
    pub least_rounds: usize,
    /// Whether it mostly goes down its lists, and does nothing that needs its lanes in round order.
    pub runs_down: bool,
    pub follows_a_queue: bool,
    pub facts: Facts,
}

/// What a batch fetches as it opens.
#[derive(Debug, Default)]
pub(crate) struct Inputs {
    pub constants: Vec<(Slot, Val)>,
    /// Variables that stay the same from batch to batch.
    pub fixed: Vec<(Slot, Reg)>,
    pub carried: Vec<(Slot, Reg)>,
    pub counts: Vec<(Slot, ListId)>,
    pub counter: Option<(Slot, Reg)>,
}

/// The form that an instruction is likely to have, from its operation and its operands' kinds. A
/// batch tries the short way for that form first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Likely {
    AddUniforms,
    SubtractUniforms,
    MultiplyUniforms,
    LinePlusUniform,
    UniformPlusLine,
    LineMinusUniform,
    /// Any other arithmetic that gives a line.
    Line,
    Add,
    Subtract,
    Multiply,
    Divide,
    Extreme(Arith),
    Compare(Compare),
    Logic(Logic),
    DenseRows(ListId),
    OrderedRows(ListId),
    OneCell(ColumnId),
    /// Adjacent cells, and the narrowest that all their users take as they lie.
    Cells(ColumnId, Width),

    Select,
    Store(ColumnId),
    /// `x = x + e` for a uniform `e`.
    Count(Id),
    /// A guard or an exit, which most batches pass.
    Passed,
    Block,
    Any,
}

#[derive(Debug)]
pub(crate) struct Instr {
    pub op: Op,
    pub likely: Likely,
    pub kind: Kind,
    pub to: Slot,
    pub mask: Slot,
    /// The first of `args`, to hand.
    pub first_args: [Slot; 3],
    /// Its index among the plan's sites.
    pub site: Option<u8>,
    /// Whether that site runs once, and likely on a line.
    pub is_on_one_line: bool,
    /// The sites that it could be out of order with, a bit each.
    pub rivals: u64,
    /// Whether no other site of its group writes, and its own lanes come in round order.
    pub is_only_writer: bool,
    /// Those of them that run once, and before it in a round.
    pub rivals_before: u64,
    /// Whether nothing after it can stop the batch, so that its writes need no savepoint.
    pub is_final: bool,
    /// Whether it and the next instruction are sums, which may then go through the lanes together.
    pub joins_next: bool,

    /// The operands; for a region or loop, the values from outside that packing must bring along.
    pub args: Box<[Slot]>,
    /// A chain's results, or the values that a region leaves for later instructions.
    pub outs: Box<[Slot]>,
    /// Where it changes a list: the live values, which must stop pointing into columns first.
    pub views: Box<[Slot]>,
    pub at: Span,
}

impl Instr {
    /// The buffers that a region or loop holds back while its lanes are packed.
    pub fn buffers_held(&self) -> usize {
        self.args.len() + 3
    }
}

/// A loop inside a batched one. Its body is the `len` instructions after it.
#[derive(Clone, Debug)]
pub(crate) struct InnerLoop {
    pub len: Id,
    pub alive: Slot,
    pub next_alive: Slot,
    pub counted: Option<Counted>,
    /// Where a spread puts each lane's outer lane. Other loops go a round at a time in all lanes.
    pub parents: Option<Slot>,
    pub carried: Box<[CarriedSlots]>,
    /// Whether no variable's next value is the present value of one before it.
    pub can_assign_in_turn: bool,
    pub has_exits: bool,
    pub cost: Cost,
    /// The same loop as a batched one in its own right.
    pub rival: Option<LoopId>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Counted {
    pub round: Slot,
    pub from: Slot,
    pub trips: Slot,
}

/// A variable of an inner loop. A spread has only `first` and `result`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CarriedSlots {
    pub own: Slot,
    pub first: Slot,
    pub next: Slot,
    pub result: Option<Slot>,
}

/// Scalar operations run once per lane. Its registers are its variables, then its inputs, then
/// its steps' results.
#[derive(Debug)]
pub(crate) struct Chain {
    pub steps: Box<[ChainStep]>,
    /// The register of each variable's next value.
    pub ends: Box<[u8]>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ChainStep {
    pub op: Op,
    pub to: u8,
    pub args: [u8; 3],
    /// Whether every round takes this step, so that the chain must find its faults.
    pub is_checked: bool,
}

/// An access that could meet another lane's.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub group: u8,
    /// The sites that it could be out of order with, a bit each.
    pub rivals: u64,
    pub watch: Watch,
    pub access: Access,
    /// How many sites come before it in a round; all in one inner loop have the same.
    pub rank: u8,
    pub is_looped: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// What a group's sites are compared by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Watch {
    /// The lines that their rows are on, as long as they are.
    Lines,
    /// Rows that are unlikely to be on lines.
    Rows,
    /// The keys that they look up or add.
    Keys,
}
