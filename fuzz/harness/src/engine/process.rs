//! A child process under watch: its output as it comes, a deadline, and an end that leaves nothing.
//!
//! The child leads a process group of its own. Ctrl-C therefore reaches only the harness, which can
//! tell it from a crash, and one signal ends the child with all that it started.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::error::Result;
use crate::interrupt;
use crate::oracle::{Check, Finding};

/// How often a wait looks for Ctrl-C.
const GLANCE: Duration = Duration::from_millis(50);
/// How long to wait for the pipes of a dead process, which one that left its group may hold open.
const GRACE: Duration = Duration::from_secs(1);
/// How much of the end of its standard error is kept.
const LAST_WORDS: usize = 1500;

pub(super) enum Output {
    Bytes(Vec<u8>),
    /// The process has ended, and all its output has been delivered.
    Ended,
    Late,
}

enum Notice {
    Bytes(Vec<u8>),
    Closed,
    Exited,
}

pub(super) struct Process {
    child: Child,
    notices: Receiver<Notice>,
    last_words: Receiver<Vec<u8>>,
    is_closed: bool,
    exited: Option<Instant>,
}

/// Hands on what `pipe` gives until it closes or `each` says no.
fn drain(mut pipe: impl Read, mut each: impl FnMut(&[u8]) -> bool) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = pipe.read(&mut buffer) {
        if !each(&buffer[..count]) {
            break;
        }
    }
}

impl Process {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut child =
            command.stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).spawn()?;
        let (stdout, stderr) =
            child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let (notify, notices) = mpsc::sync_channel(64);
        let (confide, last_words) = mpsc::channel();
        let (pid, notify_exit) = (Pid::from_child(&child), notify.clone());
        thread::spawn(move || {
            drain(stdout, |bytes| notify.send(Notice::Bytes(bytes.to_vec())).is_ok());
            notify.send(Notice::Closed)
        });
        thread::spawn(move || {
            let mut tail = VecDeque::new();
            drain(stderr, |bytes| {
                tail.extend(bytes);
                tail.drain(..tail.len().saturating_sub(LAST_WORDS));
                true
            });
            confide.send(tail.into())
        });
        thread::spawn(move || {
            // The child is left unreaped, so that its id stays ours until its group is killed.
            let _ = waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
            notify_exit.send(Notice::Exited)
        });
        Ok(Self { child, notices, last_words, is_closed: false, exited: None })
    }

    pub fn stdin(&mut self) -> &mut Option<ChildStdin> {
        &mut self.child.stdin
    }

    /// The next thing that happens, if it does before `deadline`.
    pub fn next(&mut self, deadline: Option<Instant>) -> Result<Output> {
        loop {
            interrupt::check()?;
            if self.exited.is_some_and(|at| self.is_closed || at.elapsed() > GRACE) {
                return Ok(Output::Ended);
            }
            let left = deadline
                .filter(|_| self.exited.is_none())
                .map(|at| at.saturating_duration_since(Instant::now()));
            match self.notices.recv_timeout(left.map_or(GLANCE, |left| left.min(GLANCE))) {
                Ok(Notice::Bytes(bytes)) => return Ok(Output::Bytes(bytes)),
                Ok(Notice::Closed) => self.is_closed = true,
                Ok(Notice::Exited) => {
                    self.exited = Some(Instant::now());
                    self.kill();
                }
                Err(RecvTimeoutError::Timeout) if left == Some(Duration::ZERO) => {
                    return Ok(Output::Late);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Ok(Output::Ended),
            }
        }
    }

    fn kill(&self) {
        // It fails only if the group is gone already.
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
    }

    /// How a process that has [`Ended`](Output::Ended) did so.
    pub fn status(&mut self) -> io::Result<ExitStatus> {
        self.child.wait()
    }

    /// The finding for a process of `who` that ended with `status`.
    pub fn crash(&self, who: &str, status: ExitStatus) -> Finding {
        let how = match status.signal() {
            // The standard library's text ends in the signal's name: "signal: 11 (SIGSEGV)".
            Some(_) => status.to_string().split(['(', ')']).nth(1).unwrap_or("signal").to_owned(),
            None => "failing exit status".to_owned(),
        };
        let words = self.last_words.recv_timeout(GRACE).unwrap_or_default();
        let words = String::from_utf8_lossy(&words);
        let lines: Vec<&str> = words.lines().filter(|line| !line.trim().is_empty()).collect();
        let mut message = format!("the {who} died ({status})");
        for line in &lines[lines.len().saturating_sub(8)..] {
            message += &format!("\n  {line}");
        }
        Finding::new(Check::Crash, format!("{who}: crash ({how})"), message)
    }
}

/// The finding for a process of `who` that outlasted `timeout`.
pub(super) fn hang(who: &str, timeout: Duration) -> Finding {
    let message =
        format!("the {who} gave no answer within {}", humantime::format_duration(timeout));
    Finding::new(Check::Hang, format!("{who}: hang"), message)
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.exited.is_none() {
            self.kill();
        }
        let _ = self.child.wait();
    }
}
