//! A child process under watch: its output as it comes, a time limit, and an end that leaves nothing.
//!
//! The child leads a session of its own. Ctrl-C and Ctrl-Z therefore reach only the harness, and one
//! signal ends the child with all that it started.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anstream::adapter::StripBytes;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, setsid, waitid};
use signal_hook::low_level::signal_name;

use crate::error::Result;
use crate::interrupt;
use crate::oracle::{Check, Finding, without_values};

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

/// The time that is left to wait for a process.
///
/// The clock runs on while this process is suspended. So time is spent a glance at a time, and a
/// glance that took far too long counts as a short one.
pub(super) struct Patience {
    left: Duration,
    since: Instant,
}

impl Patience {
    pub fn of(time: Duration) -> Self {
        Self { left: time, since: Instant::now() }
    }

    fn spend(&mut self) {
        let since = std::mem::replace(&mut self.since, Instant::now());
        self.left = self.left.saturating_sub((self.since - since).min(2 * GLANCE));
    }
}

/// How a process ended, and the last lines of its standard error.
pub(super) struct Death {
    pub status: ExitStatus,
    last_words: Vec<String>,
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
    /// Once it has exited, how much longer its output is waited for.
    exited: Option<Patience>,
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
        // A mere process group would not do: a Ctrl-Z that is pending as the child enters it stops
        // the child where `fg` cannot reach, and `spawn` then waits for ever. In a new session the
        // system discards that signal.
        // SAFETY: `setsid` is one system call, which is safe between `fork` and `exec`.
        unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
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
            let (mut tail, mut colourless) = (VecDeque::new(), StripBytes::new());
            drain(stderr, |bytes| {
                tail.extend(colourless.strip_next(bytes).flatten());
                tail.drain(..tail.len().saturating_sub(LAST_WORDS));
                true
            });
            confide.send(tail.into())
        });
        thread::spawn(move || {
            // The child is left unreaped, so that its id stays ours until its group is killed.
            let wait = || waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
            // macOS also reports a child that has only stopped.
            while wait().is_ok_and(|status| status.is_some_and(|status| status.stopped())) {
                thread::sleep(GLANCE);
            }
            notify_exit.send(Notice::Exited)
        });
        Ok(Self { child, notices, last_words, is_closed: false, exited: None })
    }

    pub fn stdin(&mut self) -> &mut Option<ChildStdin> {
        &mut self.child.stdin
    }

    /// The next thing that happens, if it does before `patience` runs out.
    pub fn next(&mut self, patience: &mut Patience) -> Result<Output> {
        loop {
            interrupt::check()?;
            if let Some(output) = self.glance(patience) {
                return Ok(output);
            }
        }
    }

    /// Closes its input and gives it `time` to end, whether or not the user has asked to stop.
    pub fn dismiss(&mut self, time: Duration) {
        self.child.stdin.take();
        let mut patience = Patience::of(time);
        while !matches!(self.glance(&mut patience), Some(Output::Ended | Output::Late)) {}
    }

    /// Waits for a moment. A process is late only if nothing has come after its time ran out.
    fn glance(&mut self, patience: &mut Patience) -> Option<Output> {
        let has_exited = self.exited.is_some();
        if has_exited && self.is_closed {
            return Some(Output::Ended);
        }
        let patience = self.exited.as_mut().unwrap_or(patience);
        patience.spend();
        match self.notices.recv_timeout(patience.left.min(GLANCE)) {
            Ok(Notice::Bytes(bytes)) => return Some(Output::Bytes(bytes)),
            Ok(Notice::Closed) => self.is_closed = true,
            Ok(Notice::Exited) => {
                self.exited = Some(Patience::of(GRACE));
                self.kill();
            }
            Err(RecvTimeoutError::Timeout) if patience.left.is_zero() => {
                return Some(if has_exited { Output::Ended } else { Output::Late });
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Some(Output::Ended),
        }
        None
    }

    fn kill(&self) {
        // It fails only if the group is gone already.
        let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
    }

    /// How a process that has [`Ended`](Output::Ended) did so.
    pub fn death(&mut self) -> io::Result<Death> {
        let status = self.child.wait()?;
        let words = (!status.success()).then(|| self.last_words.recv_timeout(GRACE).ok());
        let words = words.flatten().unwrap_or_default();
        let words = String::from_utf8_lossy(&words);
        let lines = words.lines().filter(|line| !line.trim().is_empty());
        Ok(Death { status, last_words: lines.map(str::to_owned).collect() })
    }
}

impl Death {
    /// Its status, and the end of what it wrote.
    pub fn description(&self) -> String {
        let lines = &self.last_words[self.last_words.len().saturating_sub(8)..];
        let lines: String = lines.iter().map(|line| format!("\n  {line}")).collect();
        format!("({}){lines}", self.status)
    }

    /// The finding for this end of `who`.
    pub fn finding(&self, who: &str) -> Finding {
        let how = match self.status.signal() {
            Some(signal) => signal_name(signal).map_or(format!("signal {signal}"), str::to_owned),
            None => format!("exit status {}", self.status.code().unwrap_or_default()),
        };
        // Every panic of a Rust program ends in the same advice.
        let cause = self.last_words.iter().rfind(|line| !line.contains("RUST_BACKTRACE="));
        let cause = cause.map(|line| format!(": {}", without_values(line))).unwrap_or_default();
        let message = format!("the {who} died {}", self.description());
        Finding::new(Check::Crash, format!("{who}: crash ({how}){cause}"), message)
    }
}

/// The finding for a process of `who` that outlasted `limit`.
pub(super) fn hang(who: &str, limit: Duration) -> Finding {
    let message = format!("the {who} gave no answer within {limit:.1?}");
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
