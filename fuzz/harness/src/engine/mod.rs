//! Engines: whatever is held against the reference, and the process that it runs in.
//!
//! The executor, an outside command and a linked [`Engine`], in a worker process or in this one, all
//! stand behind [`Examiner`], so campaigns, the minimiser and reports cannot tell them apart. A crash
//! or a hang of the engine is a verdict like any other; one of the reference is an error.
//!
//! An outside command is the child of a worker. So the reference always runs under the watchdog,
//! and however the harness ends, a process is left that sees it and stops the command.

mod command;
mod job;
mod launcher;
mod linked;
mod outside;
mod process;
mod serve;
mod worker;

use std::ops::ControlFlow;
use std::time::Duration;

pub use self::job::{Job, Subject};
pub use self::launcher::{Launcher, Tested, quoted};
pub use self::linked::{Engine, Outcome};
pub use self::serve::serve;
use crate::error::Result;
use crate::interrupt;
use crate::oracle::{Check, Verdict};

/// How long one run may take, unless the user says otherwise.
pub const TIMEOUT: Duration = Duration::from_secs(10);

/// An engine together with the oracle that judges it.
pub trait Examiner {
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
    engine: &mut (impl Examiner + ?Sized),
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
pub fn confirm(
    engine: &mut (impl Examiner + ?Sized),
    job: &Job,
    first: Verdict,
) -> Result<Verdict> {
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

struct InProcess(Launcher);

impl Examiner for InProcess {
    fn examine(&mut self, job: &Job) -> Result<Verdict> {
        interrupt::check()?;
        job.judge(&self.0, TIMEOUT, &mut |_| ())
    }

    fn timeout(&mut self) -> Option<&mut Duration> {
        None
    }
}
