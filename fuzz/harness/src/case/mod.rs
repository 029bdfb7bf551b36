//! Cases: a program, the events to send it, and the executor settings to run it under.
//!
//! A [`Case`] is what the generator makes and the minimiser edits. A [`CaseFile`] is one that was
//! read from text, so its spans are real and it may hold `expect` directives.

pub(crate) mod decode;
mod expect;
pub mod json;
mod read;
mod switches;
mod tuning;

use std::fmt::{self, Display};

use lockstep_syntax::{Limits, Message, Program};

pub use self::expect::{Claim, Expect, Named};
pub use self::read::{CaseFile, directives, read_file};
pub use self::switches::{Switch, Switches, savings};
pub(crate) use self::tuning::by_name;
pub use self::tuning::{LevelChoice, Tuning, parse_lanes};

/// A program and what to do with it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Case {
    /// The program.
    pub program: Program,
    /// Its events, in order.
    pub events: Vec<Event>,
    /// The executor settings that the case asks for.
    pub tuning: Tuning,
}

/// One `send`, with the limits in force at it.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// For the event and the views after it.
    pub limits: Limits,
    /// What is sent.
    pub message: Message,
}

/// The case file. The program comes first, so that its spans are those of the program alone.
impl Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}\n", lockstep_syntax::print(&self.program).trim_end())?;
        if self.tuning != Tuning::default() {
            writeln!(f, "#> settings {}", self.tuning)?;
        }
        let mut in_force = Limits::default();
        for Event { limits, message } in &self.events {
            if limits.work != in_force.work {
                writeln!(f, "#> limit work {}", limits.work)?;
            }
            if limits.memory != in_force.memory {
                writeln!(f, "#> limit memory {}", limits.memory)?;
            }
            in_force = *limits;
            write!(f, "#> send {}", self.program.inputs[message.input.index()].name)?;
            if !message.fields.is_empty() {
                write!(f, " {}", json::message_text(&self.program, message))?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

/// A hash that is the same on every machine and in every version (FNV-1a).
pub fn stable_hash(text: &str) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    text.bytes().fold(0xcbf2_9ce4_8422_2325, step)
}
