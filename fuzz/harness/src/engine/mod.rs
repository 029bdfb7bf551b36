//! Engines: whatever is held against the reference, and the process that it runs in.
//!
//! The executor in a worker process, the executor in this process and an outside command all stand
//! behind [`Engine`], so campaigns, the minimiser and reports cannot tell them apart. A crash or a
//! hang of the engine is a verdict like any other; one of the reference is an error.
//!
//! An outside command is the child of a worker. So the reference always runs under the watchdog,
//! and however the harness ends, a process is left that sees it and stops the command.

mod job;
mod outside;
mod process;
mod serve;
mod worker;

use std::ops::ControlFlow;
use std::time::Duration;

use lockstep_executor::Bug;

pub use self::job::{Job, Subject};
pub use self::serve::{Tested, serve};
use self::worker::Worker;
use crate::error::Result;
use crate::interrupt;
use crate::oracle::{Check, Verdict};

/// How long one run may take, unless the user says otherwise.
pub const TIMEOUT: Duration = Duration::from_secs(10);

/// Something that runs cases and is held against the reference.
pub trait Engine {
    /// Examines one job, once.
    fn examine(&mut self, job: &Job) -> Result<Verdict>;

    /// Examines jobs in order, until `each` breaks. Each hang is [confirmed](confirm).
    fn examine_each(
        &mut self,
        jobs: &[Job],
        each: &mut dyn FnMut(Verdict) -> ControlFlow<()>,
    ) -> Result<()> {
        examine_one_by_one(self, jobs, each)
    }

    /// How long a run may take before it is a hang, if there is a watchdog.
    fn timeout(&mut self) -> Option<&mut Duration>;
}

fn examine_one_by_one(
    engine: &mut (impl Engine + ?Sized),
    jobs: &[Job],
    each: &mut dyn FnMut(Verdict) -> ControlFlow<()>,
) -> Result<()> {
    for job in jobs {
        let first = engine.examine(job)?;
        if each(confirm(engine, job, first)?).is_break() {
            break;
        }
    }
    Ok(())
}

/// Does a job again if its `first` verdict is a hang. One that does not come back was a stall of the
/// machine or the engine, and is only a warning.
pub fn confirm(engine: &mut (impl Engine + ?Sized), job: &Job, first: Verdict) -> Result<Verdict> {
    let hang = |verdict: &Verdict| {
        let finding = verdict.finding.as_ref().filter(|finding| finding.check == Check::Hang);
        finding.map(|finding| finding.message.clone())
    };
    let Some(message) = hang(&first) else { return Ok(first) };
    let mut again = engine.examine(job)?;
    if hang(&again).is_none() {
        again.warning = Some(format!("{message}, but the timeout did not come back in a rerun"));
    }
    Ok(again)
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
            Self::Worker { bug, timeout } => Box::new(Worker::new(Tested::Executor(bug), timeout)),
            Self::InProcess { bug } => Box::new(InProcess(bug)),
            Self::Outside { command, timeout } => {
                Box::new(Worker::new(Tested::Command(command), timeout))
            }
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
