//! Runs scalar code. Each instruction is a function that ends by calling the next one's.
//!
//! An optimising compiler makes those calls jumps, so that an instruction costs one branch. Nothing
//! rests on that: a jump looks at the stack, and returns to the loop in [`run`] if it has grown.
//!
//! Instructions and registers are read without a bounds check, which is a quarter of an
//! instruction's time. [`Code::new`] checks every register and jump once, [`run`] checks the frame,
//! and an [`Instruction`] sees only values, so no other module can break that.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use lockstep_syntax::{Fault, FaultKind, Span};

use super::word::Word;
use crate::frame::{Frame, Reg};
use crate::names::LoopId;
use crate::probe::Probe;
use crate::world::World;

/// The bytes of stack that instructions may take between two jumps' looks at it.
const STACK: usize = 16 << 10;

/// The most instructions that one handler runs.
const LONGEST_RUN: usize = 2;

/// The most handlers. The last is that of the instructions which [`Code::new`] puts at the end.
const HANDLERS: usize = 384;
const RETURN: u16 = HANDLERS as u16 - 1;

/// How many copies there are of each handler. A jump is predicted far better if it always goes to
/// one place, so the instructions of one kind take the copies in turn.
const COPIES: usize = 4;

/// An instruction's own numbers, such as a list and a field.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Aux(pub u32, pub u32);

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Instr {
    /// Its handler; in finished code, plus [`HANDLERS`] times the copy.
    pub handler: u16,
    pub to: Reg,
    pub reads: [Reg; 3],
    pub aux: Aux,
    /// The index of the instruction that it may jump to; in finished code, the bytes from it to that.
    pub target: isize,
}

#[derive(Debug)]
pub(crate) struct Code {
    instrs: Box<[Instr]>,
    /// Where each instruction's fault arises.
    spans: Box<[Span]>,
    /// How many registers its frame must have.
    registers: usize,
}

impl Code {
    /// # Panics
    /// If a jump goes further than just past the instructions.
    pub(super) fn new(mut instrs: Vec<Instr>, spans: Vec<Span>) -> Self {
        let (end, mut uses) = (instrs.len() as isize, [0; HANDLERS]);
        for (instr, index) in instrs.iter_mut().zip(0..) {
            assert!((0..=end).contains(&instr.target));
            let uses = &mut uses[usize::from(instr.handler)];
            (instr.handler, *uses) =
                (instr.handler + HANDLERS as u16 * *uses, (*uses + 1) % COPIES as u16);
            instr.target = (instr.target - index) * size_of::<Instr>() as isize;
        }
        instrs.extend([Instr { handler: RETURN, ..Instr::default() }; LONGEST_RUN]);
        let registers = instrs.iter().flat_map(|instr| instr.reads.into_iter().chain([instr.to]));
        let registers = registers.map(Reg::index).max().unwrap_or(0) + 1;
        Self { instrs: instrs.into(), spans: spans.into(), registers }
    }
}

/// The latest result of each type. An instruction that takes it from here need not wait for its store.
#[derive(Clone, Copy)]
pub(super) struct Last(Word, f64);

/// What a register holds; `()` stands for no operand or no result.
pub(super) trait Held: Copy {
    const IS_WORD: Option<bool>;
    fn of_bits(bits: u64) -> Self;
    fn of_last(last: Last) -> Self;
    /// Its bits, if it has any, and the latest results with it among them.
    fn kept(self, last: Last) -> (Option<u64>, Last);
}

macro_rules! held {
    ($($ty:ty: $is_word:expr, |$bits:pat_param| $of_bits:expr, |$x:pat_param, $last:pat_param| $of_last:expr => $kept:expr;)*) => {$(
        #[allow(unused_variables, clippy::unused_unit, reason = "one pattern serves every row")]
        impl Held for $ty {
            const IS_WORD: Option<bool> = $is_word;
            #[inline(always)]
            fn of_bits($bits: u64) -> Self { $of_bits }
            #[inline(always)]
            fn of_last($last: Last) -> Self { $of_last }
            #[inline(always)]
            fn kept(self, $last: Last) -> (Option<u64>, Last) { let $x = self; $kept }
        }
    )*};
}

held! {
    (): None, |_| (), |(), last| () => (None, last);
    Word: Some(true), |bits| Word(bits), |x, last| last.0 => (Some(x.0), Last(x, last.1));
    f64: Some(false), |bits| f64::from_bits(bits), |x, last| last.1 => (Some(x.to_bits()), Last(last.0, x));
}

/// What follows an instruction.
pub(super) enum Flow<T> {
    /// The next one, once this is in the result's register.
    On(T),
    /// Likewise the one at its target.
    Jump(T),
    Stop(Stop),
}

/// Why control has come back to [`run`].
#[derive(Clone, Copy)]
pub(super) enum Stop {
    Stack,
    Return,
    Batch,
    Fault(FaultKind),
}

/// One kind of instruction.
pub(super) trait Instruction {
    type A: Held;
    type B: Held;
    type C: Held;
    type Out: Held;
    /// The usual case. It makes no call, and so saves no machine register. If it gives `None`, it
    /// has changed nothing and the general form runs.
    fn short<P: Probe>(
        reads: Reads<Self>,
        aux: Aux,
        world: &mut World<P>,
    ) -> Option<Flow<Self::Out>>;
    fn general<P: Probe>(reads: Reads<Self>, aux: Aux, world: &mut World<P>) -> Flow<Self::Out>;
}

pub(super) type Reads<K> = (<K as Instruction>::A, <K as Instruction>::B, <K as Instruction>::C);

/// An instruction of checked code, and the first of enough registers for that code.
#[derive(Clone, Copy)]
pub(super) struct Cursor(*const Instr, *mut u64);

impl Cursor {
    #[inline(always)]
    fn instr(&self) -> &Instr {
        // SAFETY: a cursor starts in checked code and moves only by `next` and `jump`. Jumps stay
        // inside, and the code ends with more returns than one handler can run past.
        unsafe { &*self.0 }
    }

    #[inline(always)]
    fn next(self) -> Self {
        Self(self.0.wrapping_add(1), self.1)
    }

    #[inline(always)]
    fn jump(self) -> Self {
        Self(self.0.wrapping_byte_offset(self.instr().target), self.1)
    }

    #[inline(always)]
    fn read<T: Held>(self, operand: usize) -> T {
        // SAFETY: the frame has every register that the code names.
        T::of_bits(unsafe { *self.1.add(self.instr().reads[operand].index()) })
    }

    #[inline(always)]
    fn write(self, result: impl Held, last: Last) -> Last {
        let (bits, last) = result.kept(last);
        if let Some(bits) = bits {
            // SAFETY: as for `read`, and `run` has borrowed the frame for itself alone.
            unsafe { *self.1.add(self.instr().to.index()) = bits };
        }
        last
    }
}

type Stopped = (*const Instr, Stop);

pub(super) struct Handler<P>(fn(Cursor, &mut World<P>, Last) -> Stopped);

/// The handlers that an instruction's number chooses among.
pub(super) trait Handlers<P>: Sized {
    /// Made by [`table`].
    const TABLE: Table<P>;
}

pub(super) struct Table<P>([Handler<P>; HANDLERS * COPIES]);

/// The table of some groups of handlers, which are numbered right through.
pub(super) const fn table<P>(mut groups: &[&[[Handler<P>; COPIES]]]) -> Table<P> {
    let (mut all, mut first) =
        ([const { Handler(|at, _, _| (at.0, Stop::Return)) }; HANDLERS * COPIES], 0);
    while let [group, rest @ ..] = groups {
        assert!(first + group.len() <= RETURN as usize);
        let mut at = 0;
        while at < group.len() * COPIES {
            all[first + at / COPIES + at % COPIES * HANDLERS] =
                Handler(group[at / COPIES][at % COPIES].0);
            at += 1;
        }
        (groups, first) = (rest, first + group.len());
    }
    Table(all)
}

/// The copies of a handler. Under a probe, and in a debug build, they are all one, which builds sooner.
pub(super) const fn handler<P: Probe, H: Handlers<P>, R: Run>() -> [Handler<P>; COPIES] {
    assert!(R::LEN > 0 && R::LEN <= LONGEST_RUN);
    if size_of::<P>() > 0 || cfg!(debug_assertions) {
        return [const { Handler(copy::<P, H, R, 0>) }; COPIES];
    }
    [
        Handler(copy::<P, H, R, 0>),
        Handler(copy::<P, H, R, 1>),
        Handler(copy::<P, H, R, 2>),
        Handler(copy::<P, H, R, 3>),
    ]
}

fn copy<P: Probe, H: Handlers<P>, R: Run, const COPY: u8>(
    at: Cursor,
    world: &mut World<P>,
    last: Last,
) -> Stopped {
    // SAFETY: it is only a comment, which keeps the compiler from merging the copies.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    unsafe {
        std::arch::asm!("/* {} */", const COPY, options(nomem, nostack, preserves_flags))
    };
    R::run::<P, H>(at, world, last)
}

mod sealed {
    pub trait Sealed {}
}

/// Some instructions of known kinds, and all after them.
pub(super) trait Run: sealed::Sealed {
    const LEN: usize;
    fn run<P: Probe, H: Handlers<P>>(at: Cursor, world: &mut World<P>, last: Last) -> Stopped;
}

/// An instruction of any kind.
pub(super) struct Any;

/// An instruction whose operand number `LAST`, from 1, is the latest result; then `R`.
pub(super) struct Then<K, const LAST: u8, R>(PhantomData<(K, R)>);

impl sealed::Sealed for Any {}
impl<K, const LAST: u8, R> sealed::Sealed for Then<K, LAST, R> {}

impl Run for Any {
    const LEN: usize = 0;

    #[inline(always)]
    fn run<P: Probe, H: Handlers<P>>(at: Cursor, world: &mut World<P>, last: Last) -> Stopped {
        let table: &Table<P> = const { &H::TABLE };
        // SAFETY: `Code::new` has made it less than the handlers times their copies.
        unsafe { table.0.get_unchecked(usize::from(at.instr().handler)) }.0(at, world, last)
    }
}

impl<K: Instruction, const LAST: u8, R: Run> Run for Then<K, LAST, R> {
    const LEN: usize = 1 + R::LEN;

    #[inline(always)]
    fn run<P: Probe, H: Handlers<P>>(at: Cursor, world: &mut World<P>, last: Last) -> Stopped {
        let a = if LAST == 1 { Held::of_last(last) } else { at.read(0) };
        let b = if LAST == 2 { Held::of_last(last) } else { at.read(1) };
        match K::short((a, b, at.read(2)), at.instr().aux, world) {
            Some(flow) => follow::<P, H, R>(flow, at, world, last),
            None => general::<P, H, K>(at, world, last),
        }
    }
}

#[inline(never)]
fn general<P: Probe, H: Handlers<P>, K: Instruction>(
    at: Cursor,
    world: &mut World<P>,
    last: Last,
) -> Stopped {
    let flow = K::general((at.read(0), at.read(1), at.read(2)), at.instr().aux, world);
    follow::<P, H, Any>(flow, at, world, last)
}

#[inline(always)]
fn follow<P: Probe, H: Handlers<P>, R: Run>(
    flow: Flow<impl Held>,
    at: Cursor,
    world: &mut World<P>,
    last: Last,
) -> Stopped {
    #[cold]
    fn seldom() {}
    let (at, stop) = match flow {
        Flow::On(result) => return R::run::<P, H>(at.next(), world, at.write(result, last)),
        Flow::Jump(result) => match at.write(result, last) {
            last if stack_top() > world.stack_floor => {
                return Any::run::<P, H>(at.jump(), world, last);
            }
            _ => (at.jump(), Stop::Stack),
        },
        Flow::Stop(stop) => (at, stop),
    };
    seldom();
    (at.0, stop)
}

/// Where the stack has come down to. It is 0 on other machines, where every jump then returns.
#[inline(always)]
fn stack_top() -> usize {
    let top;
    // SAFETY: it only reads a register.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("mov {}, rsp", out(reg) top, options(nomem, nostack, preserves_flags))
    };
    // SAFETY: it only reads a register.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("mov {}, sp", out(reg) top, options(nomem, nostack, preserves_flags))
    };
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    (top = 0);
    top
}

/// Why code has stopped running.
pub(crate) enum Pause {
    Done,
    Fault(Fault),
    /// A loop's rounds are due to run in batches. The code goes on from the instruction given.
    Batch(LoopId, usize),
}

/// Runs code from one of its instructions on.
///
/// # Panics
/// If the code has no such instruction, or the frame lacks one of its registers.
#[inline(always)]
pub(super) fn run<P: Probe, H: Handlers<P>>(
    code: &Code,
    mut index: usize,
    frame: &mut Frame,
    world: &mut World<P>,
) -> Pause {
    let (first, registers) =
        (code.instrs.as_ptr(), frame.bits_mut()[..code.registers].as_mut_ptr());
    world.stack_floor = stack_top().saturating_sub(STACK);
    loop {
        assert!(index <= code.instrs.len() - LONGEST_RUN);
        let at = Cursor(first.wrapping_add(index), registers);
        let (at, stop) = Any::run::<P, H>(at, world, Last(Word(0), 0.0));
        index = (at.addr() - first.addr()) / size_of::<Instr>();
        match stop {
            Stop::Stack => {}
            Stop::Return => return Pause::Done,
            Stop::Batch => return Pause::Batch(LoopId(code.instrs[index].aux.0), index + 1),
            Stop::Fault(kind) => return Pause::Fault(Fault { kind, at: code.spans[index] }),
        }
    }
}
