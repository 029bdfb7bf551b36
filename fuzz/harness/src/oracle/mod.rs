//! The oracle: runs a case on the reference and in each of the executor's ways, and compares.
//!
//! It is the one judge behind the command line, `cargo test` and `cargo fuzz`. It runs in the
//! caller's process and catches panics; crashes and hangs are left to [`engine`](crate::engine).
//! A faulting event is compared like any other.

mod compare;
mod expected;
pub mod expects;
mod finding;
mod list_diff;
mod panics;
mod trial;
mod watch;

use std::time::Duration;

use lockstep_executor::{Bug, Instance, Loaded, Settings};
use lockstep_syntax::{Program, parse, print};
use serde::{Deserialize, Serialize};

pub use self::compare::compare;
pub use self::expected::{Expected, expected};
pub(crate) use self::finding::without_values;
pub use self::finding::{Check, Difference, Finding, Pass, Place, Tally, Verdict, WrongBatch};
use self::trial::Trial;
use self::watch::Watch;
use crate::case::{CaseFile, Tuning};
use crate::ways::Observation;

/// How much is done with a case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Depth {
    /// It runs under its own settings.
    #[default]
    Own,
    /// It runs under its own settings, then under drawn ones.
    Drawn,
    /// It runs under its own settings, and a finding is traced to its batch.
    Diagnosed,
}

/// How cases are to be judged.
#[derive(Clone, Copy, Debug, Default)]
pub struct Oracle {
    /// The planted bug to switch on.
    pub bug: Option<Bug>,
    /// Settings that take the place of a case's own and of drawn ones.
    pub overrides: Tuning,
    /// How much to do.
    pub depth: Depth,
}

/// What a watchdog is told before each run of the executor.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Starting {
    /// The run's settings.
    pub tuning: Tuning,
    /// The time that it may need on top of the timeout, because the case is long.
    pub allowance: Duration,
}

/// A step's result, or the finding that ends the examination.
type Judged<T> = Result<T, Box<Finding>>;

/// The marks that a case reaches at the executor's default settings.
pub fn marks_of(file: &CaseFile) -> Tally {
    let mut watch = Watch::new(&file.case.program, None);
    watch.switches = file.case.tuning.switches;
    let loaded = Loaded::with_probe(&file.case.program, &mut &mut watch);
    let mut instance = Instance::with_probe(&loaded, Settings::default(), &mut watch);
    for event in &file.case.events {
        Observation::of(&mut instance, &file.case.program, event);
    }
    drop(instance);
    watch.tally
}

/// Holds every kernel at every vector level against scalar code, on operands made from `bytes`.
pub fn judge_kernels(bytes: &[u8]) -> Option<Finding> {
    match panics::catch("kernels", || lockstep_executor::check_kernels(bytes)) {
        Ok(Ok(())) => None,
        Ok(Err(message)) => {
            let signature =
                format!("kernels: wrong {}", message.split([' ', ':']).next().unwrap_or_default());
            Some(Finding::new(Check::Parts, signature, message))
        }
        Err(panic) => Some(Finding { check: Check::Parts, ..*panic }),
    }
}

/// Holds that a program's printed text reads back as itself.
pub fn judge_printer(program: &Program) -> Option<Finding> {
    let text = print(program);
    (parse(&text).as_ref().map(print).as_ref() != Ok(&text)).then(|| {
        let message = format!("this printed text does not read back as itself:\n{text}");
        Finding::new(Check::Parts, "printer: wrong text".to_owned(), message)
    })
}

impl Oracle {
    /// Judges one case.
    pub fn judge(&self, file: &CaseFile) -> Verdict {
        self.judge_aloud(file, &mut |_| ())
    }

    /// Judges one case, and calls `starting` before each run of the executor, for a watchdog.
    pub fn judge_aloud(&self, file: &CaseFile, starting: &mut dyn FnMut(Starting)) -> Verdict {
        let expected = match expected(file) {
            Ok(expected) => expected,
            Err(finding) => return Verdict::new(Tally::one_case(), Some(*finding)),
        };
        let mut trial =
            Trial { oracle: self, file, expected: &expected, starting, tally: expected.tally() };
        let finding = trial.all_ways().err().map(|finding| *finding);
        Verdict::new(trial.tally, finding)
    }
}
