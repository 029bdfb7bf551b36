//! The worker's side of the pipe: a process that does jobs until its input closes.
//!
//! Requests and replies are lines of JSON. Many jobs are requested at once, so the worker never
//! waits for the harness, and each is answered alone, so a death names its case.

use std::io::{self, BufRead, Write};
use std::sync::mpsc;
use std::time::Duration;

use lockstep_executor::Bug;
use serde::{Deserialize, Serialize};

use super::job::{Job, Stage};
use super::outside;
use crate::case::json;
use crate::error::{Error, Result};
use crate::interrupt::{self, Again};
use crate::oracle::Verdict;

/// What a worker holds against the reference.
#[derive(Clone, Debug)]
pub enum Tested {
    /// The executor, perhaps with a planted bug.
    Executor(Option<Bug>),
    /// A program and its arguments, to which a case's path is added.
    Command(Vec<String>),
}

/// Whether a worker reports each [`Stage`].
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Voice {
    Aloud,
    /// For short cases in bulk, where the reports would take a good part of the time.
    Quiet,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Request<Jobs> {
    pub jobs: Jobs,
    pub voice: Voice,
    pub timeout: Duration,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Entering(Box<Stage>),
    Done(Box<Result<Verdict>>),
}

/// Answers requests until the input closes, which it does however the harness ends.
pub fn serve(tested: &Tested) -> Result<()> {
    // Process lists would show it as `exe`, after the path that it was started by.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::set_name(c"lockstep");
    // A signal to every process of a job is then no crash.
    interrupt::defer(Again::Waits)?;
    let (forward, requests) = mpsc::channel();
    // Reading on a thread of its own ends even a hung worker.
    std::thread::spawn(move || {
        let lines = io::stdin().lock().lines().map_while(io::Result::ok);
        lines.for_each(|line| drop(forward.send(line)));
        interrupt::raise();
        let _no_engine_runs = outside::RUNNING.lock();
        std::process::exit(0)
    });
    // If the harness has gone, the thread above is about to end the process.
    let reply = |reply: Reply| drop(io::stdout().write_all((json::text(&reply) + "\n").as_bytes()));
    for line in requests {
        let request: Request<Vec<Job>> = serde_json::from_str(&line).map_err(Error::usage)?;
        drop(line);
        let mut stage = |stage| {
            if request.voice == Voice::Aloud {
                reply(Reply::Entering(Box::new(stage)));
            }
        };
        for job in &request.jobs {
            let verdict = interrupt::check().and_then(|()| match tested {
                Tested::Executor(bug) => job.judge(*bug, &mut stage),
                Tested::Command(command) => {
                    outside::judge(command, request.timeout, job, &mut stage)
                }
            });
            reply(Reply::Done(Box::new(verdict)));
        }
    }
    Ok(())
}
