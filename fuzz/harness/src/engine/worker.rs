//! The harness's side of the pipe to a long-lived worker process, and the watchdog over it.
//!
//! Whose fault a death or a silence is depends on the [`Stage`] that the worker last reported. A
//! quiet worker reports none, so a job that it is lost on is done again aloud.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use humantime::format_duration;

use super::job::{Job, Stage, Subject};
use super::process::{self, Death, Output, Patience, Process};
use super::serve::{Reply, Request, Voice};
use super::{Examiner, Launcher, confirm};
use crate::allocator::OUT_OF_MEMORY;
use crate::case::json;
use crate::error::{Error, Result};
use crate::oracle::{Check, Finding, OUTSIDER, Starting, Tally, Verdict};

/// How many times the timeout the reference may take over a case.
const REFERENCE_TIMEOUTS: u32 = 6;
/// How long a worker gets to end by itself.
const FAREWELL: Duration = Duration::from_secs(5);

pub(super) struct Worker {
    launcher: Launcher,
    timeout: Duration,
    /// It stays as it is while the minimiser shortens the timeout.
    reference_timeout: Duration,
    /// A process that owes no replies.
    idle: Option<Connection>,
}

struct Connection {
    process: Process,
    unread: Vec<u8>,
}

enum Answer {
    Given(Verdict),
    /// The process is of no more use.
    Lost(Finding),
}

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::usage(format!("cannot run a worker process: {cause}"))
}

/// This very program. On Linux that holds even once a rebuild has replaced its file.
fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

impl Worker {
    pub fn new(launcher: Launcher, timeout: Duration) -> Self {
        let reference_timeout = timeout.saturating_mul(REFERENCE_TIMEOUTS);
        Self { launcher, timeout, reference_timeout, idle: None }
    }

    fn request(&mut self, jobs: &[Job], voice: Voice) -> io::Result<Connection> {
        let mut connection = match self.idle.take() {
            Some(connection) => connection,
            None => {
                let mut command = Command::new(own_program()?);
                command.arg0("lockstep").arg("worker").stdin(Stdio::piped());
                command.args(self.launcher.options());
                Connection { process: Process::spawn(&mut command)?, unread: Vec::new() }
            }
        };
        let request = json::text(&Request { jobs, voice, timeout: self.timeout }) + "\n";
        let stdin = connection.process.stdin().as_mut().expect("it is piped");
        // A worker that has died shows how when its answer is awaited.
        let _ = stdin.write_all(request.as_bytes());
        Ok(connection)
    }

    fn limit(&self, stage: Stage) -> Duration {
        match stage {
            Stage::Reference => self.reference_timeout,
            Stage::Executor(Starting { allowance, .. }) | Stage::Linked(allowance) => {
                self.timeout.saturating_add(allowance)
            }
            Stage::Outside => Duration::MAX,
        }
    }

    fn answer(&self, connection: &mut Connection, voice: Voice) -> Result<Answer> {
        let mut stage = match voice {
            Voice::Aloud => Stage::Reference,
            Voice::Quiet => Stage::Executor(Starting::default()),
        };
        let mut patience = Patience::of(self.limit(stage));
        // A worker that is merely silent has no death to tell of.
        let death = loop {
            match connection.reply()? {
                Some(Reply::Done(verdict)) => return verdict.map(Answer::Given),
                Some(Reply::Entering(next)) => {
                    (stage, patience) = (*next, Patience::of(self.limit(*next)));
                }
                None => match connection.process.next(&mut patience)? {
                    Output::Bytes(bytes) => connection.unread.extend(bytes),
                    Output::Late => break None,
                    Output::Ended => break Some(connection.process.death().map_err(broken)?),
                },
            }
        };
        let last_words = death.as_ref().map(Death::description);
        let loss =
            |who| death.map_or_else(|| process::hang(who, self.limit(stage)), |it| it.finding(who));
        match stage {
            Stage::Executor(Starting { tuning, .. }) => {
                Ok(Answer::Lost(Finding { tuning, ..loss("executor") }))
            }
            Stage::Linked(_) => Ok(Answer::Lost(loss(OUTSIDER))),
            Stage::Reference => Err(Error::Unjudged(self.reference_failure(last_words))),
            Stage::Outside => Err(broken(format!("it died {}", last_words.unwrap_or_default()))),
        }
    }

    fn reference_failure(&self, last_words: Option<String>) -> String {
        match last_words {
            None => format!(
                "the reference ran out of time after {}, which is {REFERENCE_TIMEOUTS} times \
                 `--timeout`; raise that, or lower the case's work limit",
                format_duration(self.reference_timeout)
            ),
            Some(words) if words.contains(OUT_OF_MEMORY) => {
                "the reference ran out of memory; lower the case's memory limit".to_owned()
            }
            Some(words) => format!("the reference died, perhaps for lack of memory {words}"),
        }
    }

    /// The verdict on a job that a quiet worker was lost on.
    fn attribute(&mut self, job: &Job, loss: Finding) -> Result<Verdict> {
        let first = lost(loss);
        if first.finding.as_ref().is_some_and(|loss| loss.check == Check::Hang) {
            return confirm(self, job, first);
        }
        // The reference has now come through, so even a crash that does not recur was the executor's.
        let again = self.examine(job)?;
        if again.finding.is_some() { confirm(self, job, again) } else { Ok(first) }
    }
}

fn lost(finding: Finding) -> Verdict {
    Verdict::new(Tally::one_case(), Some(finding))
}

impl Examiner for Worker {
    fn examine(&mut self, job: &Job) -> Result<Verdict> {
        let mut connection =
            self.request(std::slice::from_ref(job), Voice::Aloud).map_err(broken)?;
        Ok(match self.answer(&mut connection, Voice::Aloud)? {
            Answer::Given(verdict) => {
                self.idle = Some(connection);
                verdict
            }
            Answer::Lost(finding) => lost(finding),
        })
    }

    fn examine_each(
        &mut self,
        mut jobs: &[Job],
        each: &mut dyn FnMut(Verdict) -> ControlFlow<()>,
    ) -> Result<()> {
        let is_short = |job: &Job| matches!(job.subject, Subject::Generated(..));
        if !self.launcher.is_executor() || !jobs.iter().all(is_short) {
            return super::examine_one_by_one(self, jobs, each);
        }
        let mut busy = None;
        while let Some((job, rest)) = jobs.split_first() {
            let mut connection =
                busy.take().map_or_else(|| self.request(jobs, Voice::Quiet), Ok).map_err(broken)?;
            let verdict = match self.answer(&mut connection, Voice::Quiet)? {
                Answer::Given(verdict) => {
                    *if rest.is_empty() { &mut self.idle } else { &mut busy } = Some(connection);
                    verdict
                }
                Answer::Lost(finding) => {
                    drop(connection);
                    self.attribute(job, finding)?
                }
            };
            if each(verdict).is_break() {
                break;
            }
            jobs = rest;
        }
        Ok(())
    }

    fn timeout(&mut self) -> Option<&mut Duration> {
        Some(&mut self.timeout)
    }
}

impl Connection {
    /// The next reply, if all of it has come.
    fn reply(&mut self) -> Result<Option<Reply>> {
        let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') else { return Ok(None) };
        let reply = serde_json::from_slice(&self.unread[..end]).map_err(broken)?;
        self.unread.drain(..=end);
        Ok(Some(reply))
    }
}

impl Drop for Connection {
    /// A worker that ends by itself stops its outside engine, and in a coverage build writes its counts.
    fn drop(&mut self) {
        self.process.dismiss(FAREWELL);
    }
}
