//! Runs scalar code. Each instruction is a function that ends by calling the next one's.
//!
//! An optimising compiler makes those calls jumps, so that an instruction costs one branch. Nothing
//! rests on that: a jump looks at the stack, and returns to the loop in [`run`] if it has grown.

use lockstep_syntax::{Fault, FaultKind};

use super::code::{Code, Cursor, Target};
use super::ops::Handlers;
use crate::frame::Frame;
use crate::probe::Probe;
use crate::world::World;

/// The bytes of stack that instructions may take between two jumps' looks at it.
const STACK: usize = 16 << 10;

/// Why control has come back to [`run`].
#[derive(Clone, Copy)]
pub(super) enum Pause {
    Stack,
    Return,
    Fault(FaultKind),
}

/// What follows an instruction.
pub(super) enum Flow {
    /// The next one, which may use this last result.
    On(f64),
    Jump(Target),
    Stop(Pause),
    /// Nothing has changed, and the instruction's general form must run.
    General,
}

/// Takes the place, the registers, the world, and the last result.
pub(super) type Handler<P> = fn(Cursor, Frame, &mut World<P>, f64) -> (Cursor, Pause);

/// One kind of instruction. Its short form makes no call, and so saves no machine register.
pub(super) trait Kind {
    fn short<P: Probe>(at: Cursor, regs: Frame, world: &mut World<P>, last: f64) -> Flow;
    fn general<P: Probe>(at: Cursor, regs: Frame, world: &mut World<P>, last: f64) -> Flow;
}

/// The instruction at a place, and all after it.
pub(super) trait Rest {
    fn run<P: Probe>(at: Cursor, regs: Frame, world: &mut World<P>, last: f64) -> (Cursor, Pause);
}

/// An instruction of any kind.
pub(super) struct Any;

impl Rest for Any {
    #[inline(always)]
    fn run<P: Probe>(at: Cursor, regs: Frame, world: &mut World<P>, last: f64) -> (Cursor, Pause) {
        at.handler(&Handlers::<P>::ALL)(at, regs, world, last)
    }
}

impl<K: Kind, R: Rest> Rest for (K, R) {
    #[inline(always)]
    fn run<P: Probe>(
        at: Cursor,
        mut regs: Frame,
        world: &mut World<P>,
        last: f64,
    ) -> (Cursor, Pause) {
        match K::short(at, regs.reborrow(), world, last) {
            Flow::General => general::<P, K>(at, regs, world, last),
            flow => follow::<P, R>(flow, at, regs, world),
        }
    }
}

#[inline(never)]
fn general<P: Probe, K: Kind>(
    at: Cursor,
    mut regs: Frame,
    world: &mut World<P>,
    last: f64,
) -> (Cursor, Pause) {
    let flow = K::general(at, regs.reborrow(), world, last);
    follow::<P, Any>(flow, at, regs, world)
}

#[inline(always)]
fn follow<P: Probe, R: Rest>(
    flow: Flow,
    at: Cursor,
    regs: Frame,
    world: &mut World<P>,
) -> (Cursor, Pause) {
    match flow {
        Flow::On(last) => R::run(at.next(), regs, world, last),
        Flow::Jump(target) if stack_top() > world.stack_floor => {
            Any::run(at.jump(target), regs, world, 0.0)
        }
        Flow::Jump(target) => pause(at.jump(target), Pause::Stack),
        Flow::Stop(why) => pause(at, why),
        Flow::General => unreachable!("a general form always applies"),
    }
}

#[inline(always)]
fn pause(at: Cursor, why: Pause) -> (Cursor, Pause) {
    #[cold]
    fn seldom() {}
    seldom();
    (at, why)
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

/// Runs a handler, a view or a chain to its end or its fault.
pub(crate) fn run<P: Probe>(
    code: &Code,
    mut regs: Frame,
    world: &mut World<P>,
) -> Result<(), Fault> {
    let mut at = code.start();
    world.stack_floor = stack_top().saturating_sub(STACK);
    loop {
        let why;
        (at, why) = Any::run(at, regs.reborrow(), world, 0.0);
        match why {
            Pause::Stack => {}
            Pause::Return => return Ok(()),
            Pause::Fault(kind) => return Err(code.fault(at, kind)),
        }
    }
}
