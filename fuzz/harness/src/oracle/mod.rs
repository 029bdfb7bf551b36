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
mod outsider;
pub(crate) mod panics;
mod trial;
mod watch;
mod writer;

use std::time::Duration;

use lockstep_executor::{Bug, Instance, Level, Loaded, Settings, Way};
use lockstep_syntax::{Program, parse, print};
use serde::{Deserialize, Serialize};

pub use self::compare::compare;
pub use self::expected::{Expected, expected};
pub(crate) use self::finding::without_values;
pub use self::finding::{
    Cell, Check, Difference, Finding, Pass, Place, Skip, Tally, Verdict, Write, WrongBatch,
};
pub(crate) use self::outsider::{OUTSIDER, judge_outsider, protocol};
use self::trial::Trial;
pub use self::watch::Bugs;
use self::watch::Watch;
use crate::case::{CaseFile, Switches, Tuning};
use crate::ways::Observation;

/// How signatures name the build that ships.
pub(crate) const PLAIN: &str = "plain";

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
    /// It runs once on the executor, for its marks, and nothing is compared.
    Scouted,
}

/// How cases are to be judged.
#[derive(Clone, Copy, Debug, Default)]
pub struct Oracle {
    /// The planted bugs to switch on.
    pub bugs: Bugs,
    /// Settings that take the place of a case's own and of drawn ones.
    pub overrides: Tuning,
    /// Whether the count of rounds goes uncompared.
    pub ignores_work: bool,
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
    marks(file, Bugs::default(), file.case.tuning.switches, Settings::default())
}

fn marks(file: &CaseFile, bugs: Bugs, switches: Switches, settings: Settings) -> Tally {
    let mut watch = Watch { switches, audits: false, ..Watch::new(&file.case.program, bugs) };
    let loaded = Loaded::with_probe(&file.case.program, &mut &mut watch);
    let mut instance = Instance::with_probe(&loaded, settings, &mut watch);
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
    /// The oracle for the executor with one bug.
    pub fn planted(bug: Bug) -> Self {
        Self { bugs: [bug].into_iter().collect(), ..Self::default() }
    }

    /// Judges one case.
    pub fn judge(&self, file: &CaseFile) -> Verdict {
        self.judge_aloud(file, &mut |_| ())
    }

    /// Judges one case, and calls `starting` before each run of the executor, for a watchdog.
    pub fn judge_aloud(&self, file: &CaseFile, starting: &mut dyn FnMut(Starting)) -> Verdict {
        if self.depth == Depth::Scouted {
            starting(Starting::default());
            return self.scout(file);
        }
        let expected = match expected(file) {
            Ok(expected) => expected,
            Err(finding) => return Verdict::new(Tally::one_case(), Some(*finding)),
        };
        let mut trial =
            Trial { oracle: self, file, expected: &expected, starting, tally: expected.tally() };
        let finding = trial.all_ways().err().map(|finding| *finding);
        Verdict::new(trial.tally, finding)
    }

    /// The marks of one run, at the vector level that every CPU has.
    fn scout(&self, file: &CaseFile) -> Verdict {
        let tuning = self.overrides.or(file.case.tuning);
        let settings = Settings { level: Level::Baseline, ..tuning.settings(Way::Batches) };
        match panics::catch("batches", || marks(file, self.bugs, tuning.switches, settings)) {
            Ok(tally) => Verdict::new(tally, None),
            Err(panic) => Verdict::new(Tally::default(), Some(*panic)),
        }
    }
}
