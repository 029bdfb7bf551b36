//! The executor in a long-lived worker process: both ends of the pipe.
//!
//! Requests and replies are lines of JSON. A run of generated cases is requested at once, so the
//! worker never waits for the harness, and each case is answered alone, so a death names its case.

use std::io::{self, BufRead, Write};
use std::ops::ControlFlow;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use lockstep_executor::Bug;
use serde::{Deserialize, Serialize};

use super::process::{self, Output, Process};
use super::{Engine, Job, Subject};
use crate::case::{Tuning, json};
use crate::error::{Error, Result};
use crate::oracle::{self, Finding, Verdict};

#[derive(Serialize, Deserialize)]
enum Reply {
    /// A run of the executor starts. Generated cases, which are short, do without it.
    Starting(Tuning),
    Done(Box<Verdict>),
    Refused(String),
}

/// The worker's side: answers requests until its input closes.
pub fn serve(bug: Option<Bug>) -> Result<()> {
    let (forward, requests) = mpsc::channel();
    // Reading on a thread of its own ends even a hung worker when the harness dies.
    std::thread::spawn(move || {
        io::stdin()
            .lock()
            .lines()
            .map_while(io::Result::ok)
            .for_each(|line| drop(forward.send(line)));
        std::process::exit(0)
    });
    // If the harness has gone, the thread above is about to end the process.
    let reply = |reply: Reply| drop(io::stdout().write_all((json::text(&reply) + "\n").as_bytes()));
    for request in requests {
        for job in serde_json::from_str::<Vec<Job>>(&request).map_err(Error::usage)? {
            let mut starting = |tuning| {
                if !matches!(job.subject, Subject::Generated(_)) {
                    reply(Reply::Starting(tuning));
                }
            };
            reply(match job.judge(bug, &mut starting) {
                Ok(verdict) => Reply::Done(Box::new(verdict)),
                Err(error) => Reply::Refused(error.to_string()),
            });
        }
    }
    Ok(())
}

/// The harness's side.
pub(super) struct Worker {
    bug: Option<Bug>,
    timeout: Duration,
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
    Error::usage(format!("cannot run a worker process: {cause}; `--in-process` does without one"))
}

impl Worker {
    pub fn new(bug: Option<Bug>, timeout: Duration) -> Self {
        Self { bug, timeout, idle: None }
    }

    fn request(&mut self, jobs: &[Job]) -> io::Result<Connection> {
        let mut connection = match self.idle.take() {
            Some(connection) => connection,
            None => {
                let mut command = Command::new(std::env::current_exe()?);
                command.arg("worker").args(self.bug.map(Bug::name)).stdin(Stdio::piped());
                Connection { process: Process::spawn(&mut command)?, unread: Vec::new() }
            }
        };
        let stdin = connection.process.stdin().as_mut().expect("it is piped");
        stdin.write_all((json::text(&jobs) + "\n").as_bytes())?;
        Ok(connection)
    }
}

impl Connection {
    fn answer(&mut self, job: &Job, timeout: Duration) -> Result<Answer> {
        // The reference is bounded by the work limit, so a file's clock starts with the executor.
        let mut deadline = Instant::now()
            .checked_add(timeout)
            .filter(|_| matches!(job.subject, Subject::Generated(_)));
        let mut tuning = job.overrides;
        let finding = loop {
            if let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                let reply = serde_json::from_slice(&self.unread[..end]).map_err(broken)?;
                self.unread.drain(..=end);
                match reply {
                    Reply::Starting(now) => {
                        (tuning, deadline) = (now, Instant::now().checked_add(timeout))
                    }
                    Reply::Done(verdict) => return Ok(Answer::Given(*verdict)),
                    Reply::Refused(message) => return Err(Error::Usage(message)),
                }
                continue;
            }
            match self.process.next(deadline)? {
                Output::Bytes(bytes) => self.unread.extend(bytes),
                Output::Late => break process::hang("executor", timeout),
                Output::Ended => {
                    let status = self.process.status().map_err(broken)?;
                    break self.process.crash("executor", status);
                }
            }
        };
        Ok(Answer::Lost(Finding { tuning, ..finding }))
    }
}

impl Engine for Worker {
    fn examine(&mut self, job: &Job) -> Result<Verdict> {
        let mut only = Verdict::default();
        self.examine_each(std::slice::from_ref(job), &mut |verdict| {
            only = verdict;
            ControlFlow::Continue(())
        })?;
        Ok(only)
    }

    fn examine_each(
        &mut self,
        mut jobs: &[Job],
        each: &mut dyn FnMut(Verdict) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut busy = None;
        while let Some((job, rest)) = jobs.split_first() {
            let mut connection =
                busy.take().map_or_else(|| self.request(jobs), Ok).map_err(broken)?;
            let verdict = match connection.answer(job, self.timeout)? {
                Answer::Given(verdict) => {
                    *if rest.is_empty() { &mut self.idle } else { &mut busy } = Some(connection);
                    verdict
                }
                Answer::Lost(finding) => {
                    Verdict { tally: oracle::tally_of(&[]), finding: Some(finding) }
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

impl Drop for Worker {
    /// Lets an idle worker exit by itself, so that a coverage build writes its counts.
    fn drop(&mut self) {
        if let Some(Connection { mut process, .. }) = self.idle.take() {
            process.stdin().take();
            let _ = process.next(Some(Instant::now() + Duration::from_secs(5)));
        }
    }
}
