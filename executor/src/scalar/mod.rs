//! Scalar code: a register machine that runs a graph one round at a time.
//!
//! It runs every handler and view, and pauses where a loop's rounds are due to run in batches.
//! Every fault that an event reports arises here; a batch only declines. It also runs the serial
//! stages of batches, over their lanes.
//!
//! `types` puts each value in a float or a `Word`, `compile` chooses instructions, `branches` turns
//! masks back into jumps, `assemble` removes the moves that SSA form leaves, and `machine` runs it.

mod assemble;
mod branches;
mod compile;
mod instructions;
mod machine;
mod types;

pub(crate) use compile::{Entry, Wanted, compile_routine, compile_stage};
pub(crate) use machine::{Assembly, Code, Interpreter, Pause};
