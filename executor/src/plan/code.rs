//! A finished plan: what a batch runs.

use lockstep_syntax::Span;

use super::{Cost, Horizon, Packing, Second, Verdict};
use crate::graph::{Op, Operand, Shared};
use crate::lists::Visit;
use crate::names::{ListId, LoopId};
use crate::probe::{Facts, Kind, SerialStep};
use crate::scalar::Code;

/// Where a batch keeps a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot(pub u8);

impl Operand for Slot {}

#[derive(Debug)]
pub(crate) struct Plan {
    /// No other plan has had this number, and none has 0.
    pub serial: u64,
    pub inputs: Inputs,
    pub code: Box<[Instr]>,
    pub stages: Box<[StageCode]>,
    pub sites: Box<[Site]>,
    /// The groups of sites that only the log can check, a bit each.
    pub always_logged: u64,
    /// The variables that a batch writes.
    pub vars: Box<[Shared]>,
    /// The lists that it changes, and those of them that it inserts in.
    pub changed: Box<[ListId]>,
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
    /// Whether some reduction in an inner loop always needs its steps in round order.
    pub defers_steps: bool,
    /// Whether a guard may leave a batch very few of its lanes.
    pub has_guard: bool,
    /// Whether an inner loop runs before something that the program has first, and that might end the round.
    pub has_early_loop: bool,
    pub horizon: Option<Horizon>,
    /// Whether it does anything in lanes beside its serial stages.
    pub has_lane_work: bool,
    /// Whether it mostly goes down its lists, and does nothing that needs its lanes in round order.
    pub runs_down: bool,
    /// The plan to change to if its guess turns out wrong.
    pub second: Option<(Second, Box<Plan>)>,
    pub cost: Cost,
    /// What a round of its hottest level costs on the scalar path.
    pub scalar_cost: f64,
    pub least_rounds: usize,
    pub facts: Facts,
    pub verdict: Verdict,
}

/// What a batch fetches as it opens.
#[derive(Debug, Default)]
pub(crate) struct Inputs {
    pub constants: Vec<(Slot, f64)>,
    /// Values that stay the same from batch to batch, and the variables that do not.
    pub fixed: Vec<(Slot, Shared)>,
    pub carried: Vec<(Slot, Shared)>,
    pub counts: Vec<(Slot, ListId)>,
    pub counter: Option<Slot>,
    pub lane: Option<Slot>,
}

#[derive(Debug)]
pub(crate) struct Instr {
    pub op: Op<Slot>,
    pub to: Slot,
    pub mask: Slot,
    pub kind: Kind,
    /// Its index among the plan's sites.
    pub site: Option<u8>,
    /// Whether nothing after it can stop the batch, so that its writes need no savepoint.
    pub is_final: bool,
    /// For a look-up, whether it also does the work of a `Need`.
    pub is_needed: bool,
    /// For a load, whether its users take 1- and 2-byte cells as they lie.
    pub may_stay_narrow: bool,
    /// Where it changes a list: the live values, which must stop being cells of that list first.
    pub views: Box<[Slot]>,
    /// A serial stage's outputs, an exit's results, or what a region leaves for later instructions.
    pub outs: Box<[Slot]>,
    pub block: Option<Box<Block>>,
    pub at: Span,
}

/// The body of a region or of an inner loop.
#[derive(Debug)]
pub(crate) struct Block {
    pub body: Box<[Instr]>,
    /// The values from outside that packing must bring along.
    pub takes: Box<[Slot]>,
    /// What packing spares for each lane that it leaves out, and what it costs.
    pub per_lane: f64,
    pub packing: Packing,
    pub inner: Option<InnerLoop>,
}

/// The buffers that a block holds back while its lanes are packed, if it takes so many values.
pub(crate) fn buffers_held(takes: usize) -> usize {
    takes + 3
}

/// A loop inside a batched one.
#[derive(Debug)]
pub(crate) struct InnerLoop {
    pub alive: Slot,
    pub next_alive: Slot,
    pub counted: Option<Counted>,
    /// Where a flattened loop puts each lane's outer lane. Other loops go a round at a time in all lanes.
    pub parents: Option<Slot>,
    pub variables: Box<[VariableSlots]>,
    /// Whether no variable's next value is the present value of one before it.
    pub can_assign_in_turn: bool,
    pub has_exits: bool,
    pub cost: Cost,
    /// The same loop as a batched one in its own right.
    pub own_plan: Option<LoopId>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Counted {
    pub round: Slot,
    pub from: Slot,
    pub to: Slot,
    /// Where the loop keeps `to - from`.
    pub trips: Slot,
    pub is_work: bool,
}

/// A variable of an inner loop. A flattened loop has only `first` and `result`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct VariableSlots {
    pub own: Slot,
    pub first: Slot,
    pub next: Slot,
    pub result: Option<Slot>,
}

/// A serial stage. Its streams are its inputs and then its outputs, and both begin with its variables.
#[derive(Debug)]
pub(crate) struct StageCode {
    pub code: Code,
    pub variables: usize,
    /// For each input, whether it is read once, in the first lane.
    pub is_uniform: Box<[bool]>,
    /// Whether it may change a list or count work.
    pub has_effects: bool,
    /// What it does, for a probe, if that is only arithmetic.
    pub steps: Vec<SerialStep>,
}

/// An access that could meet another lane's.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub group: u8,
    pub watch: Watch,
    pub is_write: bool,
    pub is_looped: bool,
    /// How many sites come before it in a round; all in one inner loop have the same.
    pub rank: u8,
    /// The sites that it could be out of order with, a bit each.
    pub rivals: u64,
    /// The sites that run once, and before it in a round.
    pub once_before: u64,
    /// Whether it runs once, and likely on a line.
    pub is_one_line: bool,
    /// Whether no other site of its group writes, and its own lanes come in round order.
    pub is_only_writer: bool,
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
