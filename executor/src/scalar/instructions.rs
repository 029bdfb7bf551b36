//! The scalar instructions, and what each does.
//!
//! An instruction on words has a short form for integers. Its general form gives the same result
//! as the instruction on floats, so a wrong guess at a type costs only time.

use std::hint::select_unpredictable;

use lockstep_syntax::FaultKind;

use super::machine::{
    self, Any, Assembly, Aux, Flow, Held, Instruction, Interpreter, Reads, Stop, Then,
};
use crate::lists::{MISSING, Visit};
use crate::names::ListId;
use crate::number::{self, Range, is_bound, is_whole};
use crate::operator::{Arith, Compare, Function, Logic};
use crate::probe::{Bug, Probe};
use crate::store::WindowId;
use crate::window::Window;
use crate::word::Word;
use crate::world::World;

/// The first of its arguments: what a row may leave out, then the default.
macro_rules! first {
    ({ $($first:tt)* } $($default:tt)*) => { $($first)* };
}

/// Defines [`Kind`], and an [`Instruction`] for each variant. The form after `||` is the general one.
macro_rules! instructions {
    (|$aux:ident, $world:ident| $(
        $(#[$doc:meta])*
        $name:ident($($a:ident: $ta:ty $(, $b:ident: $tb:ty $(, $c:ident: $tc:ty)?)?)?) $(-> $out:ty)?
        $short:block $(|| $general:block)?
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Kind {
            $($(#[$doc])* $name,)*
        }

        mod kinds {
            $(pub struct $name;)*
        }

        $(#[allow(unused_variables, clippy::unit_arg, reason = "few use all that they are given, or have a result")]
        impl Instruction for kinds::$name {
            type A = first!($({ $ta })? { () });
            type B = first!($($({ $tb })?)? { () });
            type C = first!($($($({ $tc })?)?)? { () });
            type Out = first!($({ $out })? { () });

            #[inline(always)]
            fn short<P: Probe>(reads: Reads<Self>, $aux: Aux, $world: &mut World<P>) -> Option<Flow<Self::Out>> {
                let ($($a, $($b, $($c,)?)?)? ..) = reads;
                Some($short)
            }

            #[inline(always)]
            fn general<P: Probe>(reads: Reads<Self>, $aux: Aux, $world: &mut World<P>) -> Flow<Self::Out> {
                let ($($a, $($b, $($c,)?)?)? ..) = reads;
                first!($({ $general })? { unreachable!("its short form always applies") })
            }
        })*

        impl Kind {
            const COUNT: usize = [$(Self::$name),*].len();

            /// For each of its operands and then its result: whether that is a word, if it has one.
            pub fn types(self) -> [Option<bool>; 4] {
                match self { $(Self::$name => types::<kinds::$name>(),)* }
            }
        }

        /// The handlers of single instructions, three to a kind, and then some more.
        macro_rules! handlers {
            ($more:tt) => { handlers_of!([$($name)*] $more) };
        }
    };
}

fn types<K: Instruction>() -> [Option<bool>; 4] {
    [K::A::IS_WORD, K::B::IS_WORD, K::C::IS_WORD, K::Out::IS_WORD]
}

instructions! {
    |aux, world|

    Move(a: f64) -> f64 { On(a) }
    MoveWord(a: Word) -> Word { On(a) }
    ToWord(a: f64) -> Word { On(Word::of(a)) }
    ToFloat(a: Word) -> f64 { On(a.number()) }

    // Any row of the operator table. The commonest have instructions of their own below.
    Arith(a: f64, b: f64) -> f64 { None? } || { arith(Arith::ALL[aux.0 as usize], a, b) }
    Function(a: f64) -> f64 {
        let function = *Function::ALL.get(aux.0 as usize)?;
        On(finite(function.apply(a))?)
    } || {
        fail(Function::ALL[aux.0 as usize].fault().expect("it has faulted"))
    }

    Add(a: f64, b: f64) -> f64 { On(finite(a + b)?) } || { arith(Arith::Add, a, b) }
    Subtract(a: f64, b: f64) -> f64 { On(finite(a - b)?) } || { arith(Arith::Subtract, a, b) }
    Multiply(a: f64, b: f64) -> f64 { On(finite(a * b)?) } || { arith(Arith::Multiply, a, b) }
    Divide(a: f64, b: f64) -> f64 { On(finite(a / b)?) } || { arith(Arith::Divide, a, b) }
    FloorDivide(a: f64, b: f64) -> f64 { On(number::floor_of_one(finite(a / b)?)) } || { arith(Arith::Divide, a, b) }
    Floor(a: f64) -> f64 { On(number::floor_of_one(a)) }
    Min(a: f64, b: f64) -> f64 { On(number::min(a, b)) }
    Max(a: f64, b: f64) -> f64 { On(number::max(a, b)) }

    AddWords(a: Word, b: Word) -> Word { On(a.with(b, i64::wrapping_add)?) } || { on_words(Arith::Add, a, b) }
    SubtractWords(a: Word, b: Word) -> Word { On(a.with(b, i64::wrapping_sub)?) } || { on_words(Arith::Subtract, a, b) }
    MultiplyWords(a: Word, b: Word) -> Word {
        // A zero may need a sign.
        let product = a.raw().checked_mul(b.raw()).filter(|&product| product != 0 || a.raw() | b.raw() >= 0)?;
        On(a.with(b, |_, _| product)?)
    } || {
        on_words(Arith::Multiply, a, b)
    }
    RemainderWords(a: Word, b: Word) -> Word {
        On(a.naturals(b).map(|(a, b)| Word::of_index((a % b) as usize))?)
    } || {
        on_words(Arith::Remainder, a, b)
    }
    FloorDivideWords(a: Word, b: Word) -> Word {
        On(a.naturals(b).map(|(a, b)| Word::of_index((a / b) as usize))?)
    } || {
        on_words(Arith::FloorDivide, a, b)
    }
    MinWords(a: Word, b: Word) -> Word { On(a.both(b).map(|(a, b)| Word(a.min(b)))?) } || { on_words(Arith::Min, a, b) }
    MaxWords(a: Word, b: Word) -> Word { On(a.both(b).map(|(a, b)| Word(a.max(b)))?) } || { on_words(Arith::Max, a, b) }
    /// Is `limit` unless the number is whole; and if `aux` says so, unless it may bound a loop.
    Whole(a: Word) -> Word { On(a.int().map(|_| a)?) } || {
        let x = a.number();
        match if aux.0 == 0 { is_whole(x) } else { is_bound(x) } {
            true if world.probe.planted(Bug::CounterKeepsZeroSign) => On(a),
            true => On(Word::of(x + 0.0)),
            false => fail(FaultKind::Limit),
        }
    }

    /// As `Whole` is in a plan: the number must be exact. Negative zero is refused if `aux` says so.
    Exact(a: Word) -> Word { On(a.int().map(|_| a)?) } || {
        let x = if aux.0 == 0 { a.number() + 0.0 } else { a.number() };
        if Range::of(x).is_exact() { On(Word::of(x)) } else { fail(FaultKind::Limit) }
    }

    Compare(a: f64, b: f64) -> Word { On(outcome(aux, a, b)) }
    CompareWords(a: Word, b: Word) -> Word {
        On(a.both(b).map(|(a, b)| outcome(aux, a, b))?)
    } || {
        On(outcome(aux, a.number(), b.number()))
    }
    Logic(a: Word, b: Word) -> Word { On(Word::small(aux.0 as i32 >> (2 * a.bit() + b.bit()) & 1)) }
    // The test follows the data, so that a branch on it would often miss.
    Select(test: Word, a: f64, b: f64) -> f64 {
        On(f64::from_bits(select_unpredictable(test.bit() == 1, a.to_bits(), b.to_bits())))
    }
    SelectWords(test: Word, a: Word, b: Word) -> Word { On(select_unpredictable(test.bit() == 1, a, b)) }

    Jump() { Flow::Jump(()) }
    JumpLess(a: f64, b: f64) { jump_if(a < b) }
    JumpLessEqual(a: f64, b: f64) { jump_if(a <= b) }
    JumpEqual(a: f64, b: f64) { jump_if(a == b) }
    JumpNotEqual(a: f64, b: f64) { jump_if(a != b) }
    JumpLessWords(a: Word, b: Word) { jump_if(a.both(b).map(|(a, b)| a < b)?) } || { jump_if(a.number() < b.number()) }
    JumpLessEqualWords(a: Word, b: Word) { jump_if(a.both(b).map(|(a, b)| a <= b)?) } || { jump_if(a.number() <= b.number()) }
    JumpEqualWords(a: Word, b: Word) { jump_if(a.both(b).map(|(a, b)| a == b)?) } || { jump_if(a.number() == b.number()) }
    JumpNotEqualWords(a: Word, b: Word) { jump_if(a.both(b).map(|(a, b)| a != b)?) } || { jump_if(a.number() != b.number()) }
    /// Is `not_found` if `aux` says so, and else `limit`.
    Fail() { fail(if aux.0 == 0 { FaultKind::Limit } else { FaultKind::NotFound }) }

    /// The row of a key, or one that is not live.
    Find(key: Word) -> Word { On(row_of(window(world, aux), key)?) } || {
        On(world.lists.find(ListId(aux.0), key.number(), true, &mut world.probe).map_or(Word::small(MISSING), Word::of_index))
    }
    /// The row of a key; `not_found` if there is none.
    Locate(key: Word) -> Word { On(row_of(window(world, aux), key)?) } || { found(locate(world, aux, key)) }
    Present(row: Word) -> Word { On(Word::small(is_live(window(world, aux), row)?.into())) } || {
        On(Word::small((is_live(opened(world, aux), row) == Some(true)).into()))
    }
    Need(row: Word) { On(is_live(window(world, aux), row)?.then_some(())?) } || {
        found(is_live(opened(world, aux), row).and_then(|is_live| is_live.then_some(())))
    }
    Count() -> Word { On(Word::of_index(window(world, aux).count()?)) } || { found(opened(world, aux).count().map(Word::of_index)) }
    /// The row at a position; `not_found` if there is none.
    RowAt(position: Word) -> Word {
        let window = window(world, aux);
        On(window.row(window.position(position.index())?))
    } || {
        found(world.lists.row_at(ListId(aux.0), position.index(), &mut world.probe).map(Word::of_index))
    }
    Position(row: Word) -> Word {
        let window = window(world, aux);
        On(Word::of_index(window.position(window.place_of_row(row))?))
    } || {
        found(world.lists.position(ListId(aux.0), row.index(), &mut world.probe).map(Word::of_index))
    }
    Step(row: Word, places: Word) -> Word {
        let (row, window) = (row.with(places, i64::wrapping_add)?, window(world, aux));
        On(window.position(window.place_of_row(row)).map(|_| row)?)
    } || {
        let (id, lists, probe) = (ListId(aux.0), &mut world.lists, &mut world.probe);
        let last = lists[id].count() as f64 - 1.0;
        let position = lists.position(id, row.index(), probe).map(|at| (at as f64 + places.number()).clamp(0.0, last));
        found(position.and_then(|at| lists.row_at(id, at as usize, probe)).map(Word::of_index))
    }
    KeysBelow(key: f64) -> Word { On(Word::of_index(world.lists.keys_below(ListId(aux.0), key, &mut world.probe))) }
    Settle() { On(world.lists[ListId(aux.0)].ordered_rows().map(drop)?) } || {
        let (rounds, list) = (world.rounds_begun(), &mut world.lists[ListId(aux.0)]);
        On(if aux.1 == 0 { list.settle(Visit::Part, &mut world.probe) } else { list.settle_for_walk(rounds, &mut world.probe) })
    }

    Load(row: Word) -> f64 { On(load(window(world, aux), row, Window::float)?) } || { found(load(opened(world, aux), row, Window::float)) }
    LoadWord(row: Word) -> Word { On(load(window(world, aux), row, Window::word)?) } || { found(load(opened(world, aux), row, Window::word)) }
    /// `Locate` and `Load` in one.
    Get(key: Word) -> f64 {
        let window = window(world, aux);
        On(window.float(window.place_of_key(key)?)?)
    } || {
        found(locate(world, aux, key).and_then(|row| load(opened(world, aux), row, Window::float)))
    }
    GetWord(key: Word) -> Word {
        let window = window(world, aux);
        On(window.word(window.place_of_key(key)?)?)
    } || {
        found(locate(world, aux, key).and_then(|row| load(opened(world, aux), row, Window::word)))
    }
    Store(row: Word, value: f64) {
        let window = world.lists.window(WindowId(aux.1));
        On(window.set_float(window.place_of_row(row), value, &world.probe)?)
    } || {
        store(world, aux, row, value)
    }
    StoreWord(row: Word, value: Word) {
        let window = world.lists.window(WindowId(aux.1));
        On(window.set_word(window.place_of_row(row), value, &world.probe)?)
    } || {
        store(world, aux, row, value.number())
    }
    /// Saves a cell under the running batch's savepoint.
    Save(row: Word) { On(world.lists.journal(world.lists.column_of(ListId(aux.0), WindowId(aux.1)), row.index(), &world.probe)) }
    /// Sets three fields of the next new item, from the one that `aux` gives on.
    Fields(a: f64, b: f64, c: f64) { On(world.fields.get_mut(aux.0 as usize..)?.first_chunk_mut().map(|fields| *fields = [a, b, c])?) }
    Insert() { world.insert(ListId(aux.0)).map_or_else(fail, On) }
    Remove(row: Word) { On(world.remove(ListId(aux.0), row.index())) }

    /// Pauses for batches of a counted loop if they are due. Otherwise it gives the counter's value
    /// at which to ask again, which is at most the loop's end.
    Try(at: Word, end: Word) -> Word {
        let (gate, (at, last)) = (world.gates.get(aux.0 as usize)?, at.both(end)?);
        match gate.resume_at.wrapping_sub(world.clock()) as i64 {
            _ if last < at.saturating_add(gate.least_rounds) => On(end),
            rest @ 1.. => On(Word(last.min(at + rest as u64))),
            _ => Flow::Stop(Stop::Batch),
        }
    } || {
        On(end)
    }
    /// Begins a counted loop's round, with the work that `aux` gives, or jumps out.
    Enter(at: Word, end: Word) {
        if at.both(end).map(|(at, end)| at < end)? { work(world, aux, On(())) } else { Flow::Jump(()) }
    } || {
        if at.number() < end.number() { work(world, aux, On(())) } else { Flow::Jump(()) }
    }
    /// Counts on, and begins the round at its target unless the counter has come to `stop`.
    Next(at: Word, stop: Word) -> Word {
        let (at, stop) = at.both(stop).filter(|(at, stop)| at < stop)?;
        if at + 1 < stop { work(world, aux, Flow::Jump(Word(at + 1))) } else { On(Word(at + 1)) }
    } || {
        let at = at.number() + 1.0;
        if at < stop.number() { work(world, aux, Flow::Jump(Word::of(at))) } else { On(Word::of(at)) }
    }
    /// Pauses for batches of a `while` loop if they are due.
    TryWhile() { if world.is_due(aux.0)? { Flow::Stop(Stop::Batch) } else { On(()) } }
    /// Jumps unless batches of a `while` loop are due.
    Again() { jump_if(!world.is_due(aux.0)?) }
    Work() { work(world, aux, On(())) }

    /// The present lane of the stream that begins where `aux` says.
    Stream() -> f64 { On(*world.streams.get(aux.0 as usize + world.lane)?) }
    StreamWord() -> Word { On(Word::of(*world.streams.get(aux.0 as usize + world.lane)?)) }
    Emit(a: f64) { On(*world.streams.get_mut(aux.0 as usize + world.lane)? = a) }
    EmitWord(a: Word) { On(*world.streams.get_mut(aux.0 as usize + world.lane)? = a.number()) }
    NextLane() {
        world.lane += 1;
        jump_if(world.lane < world.lanes)
    }
}

use Flow::On;

macro_rules! handlers_of {
    ([$($name:ident)*] [$($pairs:expr),*]) => {
        &[$(&[
            machine::handler::<P, Then<kinds::$name, 0, Any>>(),
            machine::handler::<P, Then<kinds::$name, 1, Any>>(),
            machine::handler::<P, Then<kinds::$name, 2, Any>>(),
        ],)* $($pairs),*]
    };
}

/// Gives common pairs of instructions a handler of their own, which spares the branch between them:
/// any on the left of a row, and then any on its right. Each kind comes with its operand that is the
/// latest result, or 0. The first pair that fits is taken.
macro_rules! pairs {
    ($([$($name:ident $last:literal)+] => $then:tt)*) => {
        const PAIRS: &[((Kind, u8), &[(Kind, u8)])] = &[$($(((Kind::$name, $last), pairs!(@kinds $then)),)+)*];

        impl<P: Probe> Interpreter<P> {
            pub(crate) fn new(assembly: &Assembly) -> Self {
                Self::link(assembly, const { handlers!([$($(pairs!(@handlers $name $last $then)),+),*]) })
            }
        }
    };
    (@kinds [$($name:ident $last:literal)+]) => { &[$((Kind::$name, $last)),+] };
    (@handlers $first:ident $own:literal [$($name:ident $last:literal)+]) => {
        &[$(machine::handler::<P, Then<kinds::$first, $own, Then<kinds::$name, $last, Any>>>()),+]
    };
}

pairs! {
    // A key or a row, and its use.
    [AddWords 0 SubtractWords 0] => [Get 1 GetWord 1 Locate 1 Find 1 RowAt 1]
    [Locate 0 RowAt 0 Step 0] => [Load 1 LoadWord 1]
    [Locate 0] => [Store 1 StoreWord 1]
    [MultiplyWords 0] => [AddWords 0 RemainderWords 1]
    // A cell, and its use.
    [Load 0 Get 0] => [Add 1 Add 2 Subtract 1 Subtract 2 Multiply 1 Multiply 2 Load 0 Get 0]
    [Load 0 Get 0] => [JumpLess 1 JumpLess 2 JumpLessEqual 1 JumpLessEqual 2]
    [LoadWord 0 GetWord 0] => [AddWords 0 Locate 1 Get 1 GetWord 0 LoadWord 0 StoreWord 0]
    [LoadWord 0 GetWord 0] => [JumpLessWords 0 JumpLessEqualWords 0 JumpEqualWords 0 JumpNotEqualWords 0]
    // Arithmetic, and its use.
    [Multiply 1 Multiply 2 Multiply 0] => [Add 1 Add 2 Subtract 2]
    [Add 1 Add 2 Add 0] => [Store 2 Next 0]
    [AddWords 0 SubtractWords 0] => [StoreWord 2 AddWords 0 SubtractWords 0 ToFloat 1]
    // The ends of rounds.
    [Store 2 Store 0 StoreWord 0 Insert 0] => [Next 0]
    [AddWords 0 SubtractWords 0 MoveWord 0] => [Again 0 Jump 0]
    [JumpLessWords 0 JumpLessEqualWords 0 JumpEqualWords 0 JumpNotEqualWords 0] => [Work 0 Next 0]
    [JumpLess 0 JumpLessEqual 0] => [Work 0 Next 0]
    [Fields 0] => [Insert 0]
    [Emit 1 EmitWord 0] => [NextLane 0]
    [Try 0] => [Enter 0]
    [Find 0] => [Present 1]
}

/// Which handler runs the first of some instructions, each with its operand that is the latest result.
pub(super) fn handler_of(instrs: &[(Kind, u8)]) -> u16 {
    // An instruction may always take its operands from their registers.
    let is_like =
        |wanted: (Kind, u8), own: (Kind, u8)| wanted.0 == own.0 && [0, own.1].contains(&wanted.1);
    let mut number = 3 * Kind::COUNT;
    for &(first, seconds) in PAIRS.iter().filter(|_| instrs.len() > 1) {
        if is_like(first, instrs[0])
            && let Some(at) = seconds.iter().position(|&second| is_like(second, instrs[1]))
        {
            return (number + at) as u16;
        }
        number += seconds.len();
    }
    3 * instrs[0].0 as u16 + u16::from(instrs[0].1)
}

impl Kind {
    /// An operation's own instruction on floats or on words, if it has one.
    pub fn of_arith(op: Arith, is_word: bool) -> Option<Self> {
        let own = [
            (Arith::Add, [Some(Self::Add), Some(Self::AddWords)]),
            (Arith::Subtract, [Some(Self::Subtract), Some(Self::SubtractWords)]),
            (Arith::Multiply, [Some(Self::Multiply), Some(Self::MultiplyWords)]),
            (Arith::Divide, [Some(Self::Divide), None]),
            (Arith::Remainder, [None, Some(Self::RemainderWords)]),
            (Arith::FloorDivide, [Some(Self::FloorDivide), Some(Self::FloorDivideWords)]),
            (Arith::Min, [Some(Self::Min), Some(Self::MinWords)]),
            (Arith::Max, [Some(Self::Max), Some(Self::MaxWords)]),
        ];
        own.iter().find(|own| own.0 == op)?.1[usize::from(is_word)]
    }

    /// The jump that is taken where a comparison of floats or of words holds.
    pub fn jump_if(compare: Compare, is_word: bool) -> Self {
        (match compare {
            Compare::Less => [Self::JumpLess, Self::JumpLessWords],
            Compare::LessEqual => [Self::JumpLessEqual, Self::JumpLessEqualWords],
            Compare::Equal => [Self::JumpEqual, Self::JumpEqualWords],
            Compare::NotEqual => [Self::JumpNotEqual, Self::JumpNotEqualWords],
        })[usize::from(is_word)]
    }
}

impl Aux {
    /// A comparison's outcomes for `a` below `b`, at it and above it, a bit each.
    pub fn of_compare(op: Compare) -> Self {
        Self((0..3).map(|a| u32::from(op.apply(a, 1)) << a).sum(), 0)
    }

    /// An operation's truth table.
    pub fn of_logic(op: Logic) -> Self {
        Self((0..4).map(|row| (op.apply(row >> 1, row & 1) as u32) << row).sum(), 0)
    }
}

#[inline(always)]
fn outcome<T: PartialOrd>(table: Aux, a: T, b: T) -> Word {
    Word::small(table.0 as i32 >> (i32::from(a >= b) + i32::from(a > b)) & 1)
}

#[inline(always)]
fn fail<T>(kind: FaultKind) -> Flow<T> {
    Flow::Stop(Stop::Fault(kind))
}

#[inline(always)]
fn found<T>(result: Option<T>) -> Flow<T> {
    result.map_or(fail(FaultKind::NotFound), On)
}

#[inline(always)]
#[expect(clippy::eq_op, reason = "x - x is a number just for finite x")]
fn finite(x: f64) -> Option<f64> {
    (!(x - x).is_nan()).then_some(x)
}

/// An operation's result, or its fault. That is `divide` if the divisor is zero.
#[inline(always)]
fn arith(op: Arith, a: f64, b: f64) -> Flow<f64> {
    let fault = if b == 0.0 { FaultKind::Divide } else { FaultKind::Overflow };
    finite(op.apply(a, b)).map_or(fail(fault), On)
}

#[inline(always)]
fn on_words(op: Arith, a: Word, b: Word) -> Flow<Word> {
    match arith(op, a.number(), b.number()) {
        On(x) | Flow::Jump(x) => On(Word::of(x)),
        Flow::Stop(stop) => Flow::Stop(stop),
    }
}

#[inline(always)]
fn jump_if(test: bool) -> Flow<()> {
    if test { Flow::Jump(()) } else { On(()) }
}

#[inline(always)]
fn work<P, T>(world: &mut World<P>, Aux(rounds, _): Aux, then: Flow<T>) -> Flow<T> {
    let Some(left) = world.work_left.checked_sub(rounds.into()) else {
        return fail(FaultKind::Work);
    };
    world.work_left = left;
    then
}

#[inline(always)]
fn window<P>(world: &mut World<P>, aux: Aux) -> &Window {
    world.lists.window(WindowId(aux.1))
}

#[inline(always)]
fn opened<P>(world: &mut World<P>, aux: Aux) -> &Window {
    world.lists.open(ListId(aux.0), WindowId(aux.1))
}

#[inline(always)]
fn row_of(window: &Window, key: Word) -> Option<Word> {
    Some(window.row(window.place_of_key(key)?))
}

#[inline(always)]
fn is_live(window: &Window, row: Word) -> Option<bool> {
    Some(window.place_of_row(row) < window.count()?)
}

#[inline(always)]
fn load<T>(window: &Window, row: Word, read: impl FnOnce(&Window, usize) -> T) -> T {
    read(window, window.place_of_row(row))
}

#[inline(always)]
fn locate<P: Probe>(world: &mut World<P>, aux: Aux, key: Word) -> Option<Word> {
    world.lists.find(ListId(aux.0), key.number(), false, &mut world.probe).map(Word::of_index)
}

/// A serial stage may be given the row of a lane that the batch will not keep, and which is not there.
#[inline(always)]
fn store<P: Probe>(world: &mut World<P>, aux: Aux, row: Word, x: f64) -> Flow<()> {
    let id = world.lists.column_of(ListId(aux.0), WindowId(aux.1));
    let column = &mut world.lists[id];
    if row.index() >= column.cells.len() {
        return fail(FaultKind::NotFound);
    }
    column.admit_with_slack(x, &mut world.probe);
    column.set(row.index(), x, &mut world.probe);
    opened(world, aux);
    On(())
}
