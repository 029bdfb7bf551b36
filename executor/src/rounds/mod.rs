//! The scalar path: a register machine that runs one round at a time, and hands a loop's rounds to
//! batches where the loop has a plan. Every fault arises here; a batch only declines.

mod chain;
mod code;
mod compile;
mod expr;
mod ops;
mod thread;

pub(crate) use chain::{ChainCode, Streams};
pub(crate) use code::{Code, Counter, LoopId};
pub(crate) use compile::Compiler;
pub(crate) use thread::run;
