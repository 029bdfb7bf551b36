//! Runs scalar code. Each instruction is a function that ends by calling the next one's.
//!
//! An optimising compiler makes those calls jumps, so that an instruction costs one branch. Nothing
//! rests on that: a jump looks at the stack, and returns to the loop in [`Interpreter::run`] if it has grown.
//!
//! Instructions and registers are read without a bounds check, which is a quarter of an
//! instruction's time. Linking checks every register and jump once, each run checks the frame,
//! and an [`Instruction`] sees only values, so no other module can break that.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use lockstep_syntax::{FaultKind, Span};

use crate::frame::{Frame, Reg};
use crate::names::LoopId;
use crate::probe::Probe;
use crate::word::Word;
use crate::world::World;

/// The bytes of stack that instructions may take between two jumps' looks at it.
const STACK: usize = 16 << 10;

/// The most instructions that one handler runs.
const LONGEST_RUN: usize = 2;

/// How many copies there are of each handler. A jump is predicted far better if it always goes to
/// one place, so the instructions of one kind take the copies in turn.
const COPIES: usize = 4;

/// An instruction's own numbers, such as a list and a field.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Aux(pub u32, pub u32);

/// An instruction. Its handler is a number as it is loaded, and a function once it is linked.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Instr<H> {
    pub handler: H,
    pub to: Reg,
    pub reads: [Reg; 3],
    pub aux: Aux,
    /// How far it may jump: in instructions, and once it is linked in bytes.
    pub target: isize,
}

/// Where some code begins, or goes on, among a program's instructions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Code(usize);

/// All of a program's scalar code, and its registers with their first values.
#[derive(Debug, Default)]
pub(crate) struct Assembly {
    pub frame: Frame,
    /// An instruction with no handler returns.
    instrs: Vec<Instr<Option<u16>>>,
    /// Where each instruction's fault arises.
    spans: Vec<Span>,
}

impl Assembly {
    /// Adds some code, and a return after it.
    pub(super) fn add(&mut self, code: impl Iterator<Item = (Instr<Option<u16>>, Span)>) -> Code {
        let start = Code(self.instrs.len());
        for (instr, at) in code.chain([Default::default()]) {
            self.instrs.push(instr);
            self.spans.push(at);
        }
        start
    }

    pub fn span(&self, Code(index): Code) -> Span {
        self.spans[index]
    }
}

/// An instance's registers, and its program's code linked to the handlers for its probe.
pub(crate) struct Interpreter<P> {
    pub frame: Frame,
    instrs: Box<[Instr<Handler<P>>]>,
    /// How many registers the code needs.
    registers: usize,
}

impl<P: Probe> Interpreter<P> {
    /// # Panics
    /// If a jump leaves the code.
    pub(super) fn link(assembly: &Assembly, handlers: &[&[Handlers<P>]]) -> Self {
        let mut handlers: Vec<_> = handlers.iter().copied().flatten().map(|all| (all, 0)).collect();
        let (ends, mut registers) = ([Instr::default(); LONGEST_RUN], 0);
        let instrs = assembly.instrs.iter().chain(&ends).zip(0..).map(|(instr, index)| {
            let Instr { handler, to, reads, aux, target } = *instr;
            assert!(
                (0..=assembly.instrs.len() as isize).contains(&(index + target)) || target == 0
            );
            registers =
                reads.iter().fold(registers.max(to.index()), |most, reg| most.max(reg.index()));
            let handler = handler.map_or(Handler(|at, _, _| (at.0, Stop::Return)), |number| {
                let (copies, uses) = &mut handlers[usize::from(number)];
                *uses += 1;
                Handler(copies[*uses % COPIES].0)
            });
            Instr {
                handler,
                to,
                reads,
                aux,
                target: target * size_of::<Instr<Handler<P>>>() as isize,
            }
        });
        let (instrs, frame) = (instrs.collect(), assembly.frame.clone());
        Self { frame, instrs, registers: registers + 1 }
    }

    /// Runs code until it ends, faults or wants batches.
    ///
    /// # Panics
    /// If it is another program's, or the frame has been replaced by a smaller one.
    #[inline(always)]
    pub fn run(&mut self, Code(mut index): Code, world: &mut World<P>) -> Pause {
        let first = self.instrs.as_ptr();
        let registers = self.frame.bits_mut()[..self.registers].as_mut_ptr();
        world.stack_floor = stack_top().saturating_sub(STACK);
        loop {
            assert!(index < self.instrs.len());
            let at = Cursor(first.wrapping_add(index), registers);
            let (at, stop) = Any::run(at, world, Last(Word(0), 0.0));
            index = (at.addr() - first.addr()) / size_of::<Instr<Handler<P>>>();
            match stop {
                Stop::Stack => {}
                Stop::Return => return Pause::Done,
                Stop::Batch => {
                    return Pause::Batch(LoopId(self.instrs[index].aux.0), Code(index + 1));
                }
                Stop::Fault(kind) => return Pause::Fault(kind, Code(index)),
            }
        }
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

/// Why control has come back to [`Interpreter::run`].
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
pub(super) struct Cursor<P>(*const Instr<Handler<P>>, *mut u64);

impl<P> Copy for Cursor<P> {}

impl<P> Clone for Cursor<P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P> Cursor<P> {
    #[inline(always)]
    fn instr(&self) -> &Instr<Handler<P>> {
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

type Stopped<P> = (*const Instr<Handler<P>>, Stop);

pub(super) struct Handler<P>(fn(Cursor<P>, &mut World<P>, Last) -> Stopped<P>);

/// The copies of one handler.
pub(super) type Handlers<P> = [Handler<P>; COPIES];

/// The copies of a handler. Under a probe, and in a debug build, they are all one, which builds sooner.
pub(super) const fn handler<P: Probe, R: Run>() -> Handlers<P> {
    assert!(R::LEN > 0 && R::LEN <= LONGEST_RUN);
    if size_of::<P>() > 0 || cfg!(debug_assertions) {
        return [const { Handler(copy::<P, R, 0>) }; COPIES];
    }
    [
        Handler(copy::<P, R, 0>),
        Handler(copy::<P, R, 1>),
        Handler(copy::<P, R, 2>),
        Handler(copy::<P, R, 3>),
    ]
}

fn copy<P: Probe, R: Run, const COPY: u8>(
    at: Cursor<P>,
    world: &mut World<P>,
    last: Last,
) -> Stopped<P> {
    // SAFETY: it is only a comment, which keeps the compiler from merging the copies.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    unsafe {
        std::arch::asm!("/* {} */", const COPY, options(nomem, nostack, preserves_flags))
    };
    R::run(at, world, last)
}

mod sealed {
    pub trait Sealed {}
}

/// Some instructions of known kinds, and all after them.
pub(super) trait Run: sealed::Sealed {
    const LEN: usize;
    fn run<P: Probe>(at: Cursor<P>, world: &mut World<P>, last: Last) -> Stopped<P>;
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
    fn run<P: Probe>(at: Cursor<P>, world: &mut World<P>, last: Last) -> Stopped<P> {
        at.instr().handler.0(at, world, last)
    }
}

impl<K: Instruction, const LAST: u8, R: Run> Run for Then<K, LAST, R> {
    const LEN: usize = 1 + R::LEN;

    #[inline(always)]
    fn run<P: Probe>(at: Cursor<P>, world: &mut World<P>, last: Last) -> Stopped<P> {
        let a = if LAST == 1 { Held::of_last(last) } else { at.read(0) };
        let b = if LAST == 2 { Held::of_last(last) } else { at.read(1) };
        match K::short((a, b, at.read(2)), at.instr().aux, world) {
            Some(flow) => follow::<P, R>(flow, at, world, last),
            None => general::<P, K>(at, world, last),
        }
    }
}

#[inline(never)]
fn general<P: Probe, K: Instruction>(
    at: Cursor<P>,
    world: &mut World<P>,
    last: Last,
) -> Stopped<P> {
    let flow = K::general((at.read(0), at.read(1), at.read(2)), at.instr().aux, world);
    follow::<P, Any>(flow, at, world, last)
}

#[inline(always)]
fn follow<P: Probe, R: Run>(
    flow: Flow<impl Held>,
    at: Cursor<P>,
    world: &mut World<P>,
    last: Last,
) -> Stopped<P> {
    #[cold]
    fn seldom() {}
    let (at, stop) = match flow {
        Flow::On(result) => return R::run(at.next(), world, at.write(result, last)),
        Flow::Jump(result) => match at.write(result, last) {
            last if stack_top() > world.stack_floor => {
                return Any::run(at.jump(), world, last);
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
    Fault(FaultKind, Code),
    /// A loop's rounds are due to run in batches. The code goes on from the instruction given.
    Batch(LoopId, Code),
}
