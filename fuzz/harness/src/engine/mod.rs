//! Engines: whatever is held against the reference, and the process that it runs in.
//!
//! The executor in a worker process, the executor in this process and an outside command all stand
//! behind [`Engine`], so campaigns, the minimiser and reports cannot tell them apart. A crash or a
//! hang is a verdict like any other, and no process outlives its engine.

mod outside;
mod process;
mod worker;

use std::ops::ControlFlow;
use std::time::Duration;

use lockstep_executor::Bug;
use serde::{Deserialize, Serialize};

pub use self::worker::serve;
use crate::case::{CaseFile, Tuning};
use crate::error::{Result, Source};
use crate::generate::{self, CaseId};
use crate::interrupt;
use crate::oracle::{self, Depth, Oracle, Verdict};

/// How long one run may take, unless the user says otherwise.
pub const TIMEOUT: Duration = Duration::from_secs(10);

/// What there is to examine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Subject {
    /// A generated case.
    Generated(CaseId),
    /// The text of a case file.
    Text(String),
    /// An input of the `kernels` fuzz target.
    Kernels(Vec<u8>),
}

impl Subject {
    /// The text of the case file, if this is a case.
    pub fn text(&self) -> Option<String> {
        match self {
            Self::Generated(id) => Some(generate::from_id(id).to_string()),
            Self::Text(text) => Some(text.clone()),
            Self::Kernels(_) => None,
        }
    }
}

/// One request to an engine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// What to examine.
    pub subject: Subject,
    /// Settings that take the place of the case's own.
    pub overrides: Tuning,
    /// How much to do.
    pub depth: Depth,
}

impl Job {
    /// A case's text, under its own settings.
    pub fn of_text(text: String, depth: Depth) -> Self {
        Self { subject: Subject::Text(text), overrides: Tuning::default(), depth }
    }

    /// Does the job in this process.
    fn judge(&self, bug: Option<Bug>, starting: &mut dyn FnMut(Tuning)) -> Result<Verdict> {
        let file = match &self.subject {
            Subject::Generated(id) => CaseFile::of_case(id.to_string(), generate::from_id(id))?,
            Subject::Text(text) => {
                CaseFile::parse(Source { name: "case".to_owned(), text: text.clone() })?
            }
            Subject::Kernels(bytes) => {
                starting(Tuning::default());
                return Ok(oracle::judge_kernels(bytes));
            }
        };
        Ok(Oracle { bug, overrides: self.overrides, depth: self.depth }
            .judge_aloud(&file, starting))
    }
}

/// Something that runs cases and is held against the reference.
pub trait Engine {
    /// Examines one job.
    fn examine(&mut self, job: &Job) -> Result<Verdict>;

    /// Examines jobs in order, until `each` breaks.
    fn examine_each(
        &mut self,
        jobs: &[Job],
        each: &mut dyn FnMut(Verdict) -> ControlFlow<()>,
    ) -> Result<()> {
        for job in jobs {
            if each(self.examine(job)?).is_break() {
                break;
            }
        }
        Ok(())
    }

    /// How long a run may take before it is a hang, if there is a watchdog.
    fn timeout(&mut self) -> Option<&mut Duration>;
}

/// Which engine to start.
#[derive(Clone, Debug)]
pub enum Launcher {
    /// The executor, in a worker process under a watchdog.
    Worker {
        /// The planted bug to switch on.
        bug: Option<Bug>,
        /// How long one run may take.
        timeout: Duration,
    },
    /// The executor, in this process: for debuggers, emulators and fuzzers.
    InProcess {
        /// The planted bug to switch on.
        bug: Option<Bug>,
    },
    /// A command that prints the lines of `run --json`.
    Outside {
        /// The program and its arguments, to which the case's path is added.
        command: Vec<String>,
        /// How long one run may take.
        timeout: Duration,
    },
}

impl Launcher {
    /// A new engine. Its process starts with its first job.
    pub fn launch(&self) -> Box<dyn Engine> {
        match self.clone() {
            Self::Worker { bug, timeout } => Box::new(worker::Worker::new(bug, timeout)),
            Self::InProcess { bug } => Box::new(InProcess(bug)),
            Self::Outside { command, timeout } => Box::new(outside::Outside { command, timeout }),
        }
    }

    /// The planted bug, if any.
    pub fn bug(&self) -> Option<Bug> {
        match *self {
            Self::Worker { bug, .. } | Self::InProcess { bug } => bug,
            Self::Outside { .. } => None,
        }
    }

    /// Whether this is the executor, which has settings and marks.
    pub fn is_executor(&self) -> bool {
        !matches!(self, Self::Outside { .. })
    }
}

struct InProcess(Option<Bug>);

impl Engine for InProcess {
    fn examine(&mut self, job: &Job) -> Result<Verdict> {
        interrupt::check()?;
        job.judge(self.0, &mut |_| ())
    }

    fn timeout(&mut self) -> Option<&mut Duration> {
        None
    }
}
