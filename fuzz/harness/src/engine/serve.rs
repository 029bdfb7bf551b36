//! The worker's side of the pipe: a process that does jobs until its input closes.
//!
//! Requests and replies are lines of JSON. Many jobs are requested at once, so the worker never
//! waits for the harness, and each is answered alone, so a death names its case.

use std::fs::File;
use std::io::{self, BufRead, Write};
use std::os::fd::AsFd;
use std::sync::mpsc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::job::{Job, Stage};
use super::{Launcher, command};
use crate::case::json;
use crate::error::{Error, Result};
use crate::interrupt;
use crate::oracle::Verdict;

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
///
/// The caller has deferred signals, so that one to every process of a job is no crash.
pub fn serve(launcher: &Launcher) -> Result<()> {
    // Process lists would show it as `exe`, after the path that it was started by.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::set_name(c"lockstep");
    let replies = own_output().map_err(Error::usage)?;
    let (forward, requests) = mpsc::channel();
    // Reading on a thread of its own ends even a hung worker.
    std::thread::spawn(move || {
        let lines = io::stdin().lock().lines().map_while(io::Result::ok);
        lines.for_each(|line| drop(forward.send(line)));
        interrupt::raise();
        let _no_engine_runs = command::stop();
        std::process::exit(0)
    });
    // If the harness has gone, the thread above is about to end the process.
    let reply = |reply: Reply| drop((&replies).write_all((json::text(&reply) + "\n").as_bytes()));
    for line in requests {
        let request: Request<Vec<Job>> = serde_json::from_str(&line).map_err(Error::usage)?;
        drop(line);
        let mut stage = |stage| {
            if request.voice == Voice::Aloud {
                reply(Reply::Entering(Box::new(stage)));
            }
        };
        for job in &request.jobs {
            let verdict =
                interrupt::check().and_then(|()| job.judge(launcher, request.timeout, &mut stage));
            reply(Reply::Done(Box::new(verdict)));
        }
    }
    Ok(())
}

/// Takes standard output for the replies alone. What an engine prints goes to standard error.
fn own_output() -> io::Result<File> {
    let replies = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(replies.into())
}
