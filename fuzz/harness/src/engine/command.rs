//! Runs an outside engine's process on a case's file: one process for each case, or a server for many.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tempfile::NamedTempFile;

use super::process::{self, Output, Patience, Process};
use crate::error::{Error, Result};
use crate::oracle::{Finding, OUTSIDER, protocol};

/// The exit status by which an engine says that it does not support a case.
const UNSUPPORTED: i32 = 77;
/// How long a server gets to end once its input has closed.
const FAREWELL: Duration = Duration::from_millis(500);

/// The server between two cases. The lock is held during one, so that a worker can end with no
/// engine's process and no case's file left.
static IDLE: Mutex<Option<Process>> = Mutex::new(None);

/// What came of a case.
pub(super) enum Ran {
    Printed(Vec<u8>),
    Unsupported,
    Failed(Box<Finding>),
}

/// One case for a command.
pub(super) struct Task<'a> {
    pub words: &'a [String],
    pub case: &'a str,
    pub limit: Duration,
    pub most_bytes: usize,
}

fn idle() -> MutexGuard<'static, Option<Process>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Waits for the running case, and ends the server. No engine starts while the result is held.
pub(super) fn stop() -> impl Sized {
    let mut idle = idle();
    if let Some(mut server) = idle.take() {
        server.dismiss(FAREWELL);
    }
    idle
}

impl Task<'_> {
    /// Runs `CMD FILE`.
    pub fn run(&self) -> Result<Ran> {
        let (_running, file) = (idle(), self.file()?);
        let mut process = self.start(Some(file.path()))?;
        let mut output = Vec::new();
        Ok(self.listen(&mut process, &mut output, |_| None)?.unwrap_or(Ran::Printed(output)))
    }

    /// Hands the file to the server. One that has not answered properly is not asked again.
    pub fn serve(&self) -> Result<Ran> {
        let (mut idle, file) = (idle(), self.file()?);
        loop {
            let is_fresh = idle.is_none();
            let mut server = idle.take().map_or_else(|| self.start(None), Ok)?;
            let line = [file.path().as_os_str().as_encoded_bytes(), b"\n"].concat();
            // A server that has died shows how when its answer is awaited.
            let _ = server.stdin().as_mut().expect("it is piped").write_all(&line);
            let (mut output, mut read, mut is_ready) = (Vec::new(), 0, false);
            let ran = self.listen(&mut server, &mut output, |output| {
                let answer = answer(output, &mut read)?;
                is_ready = !matches!(answer, Ran::Failed(_));
                Some(answer)
            })?;
            *idle = is_ready.then_some(server);
            match ran {
                Some(ran) => return Ok(ran),
                // It has chosen to end after its last case.
                None if !is_fresh && output.trim_ascii().is_empty() => {}
                None => {
                    let message = "the engine exited with status 0 before its line `done`";
                    return Ok(Ran::Failed(protocol("no `done`", message.to_owned()).into()));
                }
            }
        }
    }

    fn file(&self) -> Result<NamedTempFile> {
        let write = || {
            let mut file =
                tempfile::Builder::new().prefix("lockstep-").suffix(".aup").tempfile()?;
            file.write_all(self.case.as_bytes()).map(|()| file)
        };
        write()
            .map_err(|cause| Error::usage(format!("cannot write a case for the engine: {cause}")))
    }

    fn cannot_start(&self, cause: io::Error) -> Error {
        Error::usage(format!("cannot start the engine `{}`: {cause}", self.words[0]))
    }

    fn start(&self, case: Option<&Path>) -> Result<Process> {
        let mut command = Command::new(&self.words[0]);
        let stdin = if case.is_some() { Stdio::null() } else { Stdio::piped() };
        command.args(&self.words[1..]).args(case).stdin(stdin);
        Process::spawn(&mut command).map_err(|cause| self.cannot_start(cause))
    }

    /// Gathers `output` until `answer` finds one in it, or the process fails. `None` is exit status 0.
    fn listen(
        &self,
        process: &mut Process,
        output: &mut Vec<u8>,
        mut answer: impl FnMut(&[u8]) -> Option<Ran>,
    ) -> Result<Option<Ran>> {
        let mut patience = Patience::of(self.limit);
        let finding = loop {
            match process.next(&mut patience)? {
                Output::Bytes(_) if output.len() > self.most_bytes => {
                    let message = format!("the engine printed over {} bytes", self.most_bytes);
                    break protocol("flood of output", message);
                }
                Output::Bytes(bytes) => {
                    output.extend(bytes);
                    if let Some(answer) = answer(output) {
                        return Ok(Some(answer));
                    }
                }
                Output::Late => {
                    let mut hang = process::hang(OUTSIDER, self.limit);
                    if process.stdin().is_some() {
                        hang.message += "; a server must print `done`, and flush its output";
                    }
                    break hang;
                }
                Output::Ended => {
                    let death = process.death().map_err(|cause| self.cannot_start(cause))?;
                    match death.status.code() {
                        Some(0) => return Ok(None),
                        Some(UNSUPPORTED) => return Ok(Some(Ran::Unsupported)),
                        // These are a shell's or `env`'s way to say that it could not start the program.
                        Some(126 | 127) => {
                            return Err(self.cannot_start(io::Error::other(death.description())));
                        }
                        _ => break death.finding(OUTSIDER),
                    }
                }
            }
        };
        Ok(Some(Ran::Failed(finding.into())))
    }
}

/// A server's answer, if `output` holds all of it. The lines before `read` have been looked at.
fn answer(output: &[u8], read: &mut usize) -> Option<Ran> {
    let whole = output[*read..].split_inclusive(|&byte| byte == b'\n');
    for line in whole.take_while(|line| line.ends_with(b"\n")) {
        let (before, after) = (&output[..*read], &output[*read + line.len()..]);
        *read += line.len();
        let answer = match line.trim_ascii() {
            b"done" => Ran::Printed(before.to_vec()),
            b"unsupported" => Ran::Unsupported,
            _ => continue,
        };
        if after.trim_ascii().is_empty() {
            return Some(answer);
        }
        let message = "the engine printed more after it had ended its answer".to_owned();
        return Some(Ran::Failed(protocol("too many lines", message).into()));
    }
    None
}
