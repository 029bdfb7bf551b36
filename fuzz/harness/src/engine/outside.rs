//! Someone else's engine: a command that takes a case file and prints the lines of `run --json`.
//!
//! It sees only `send` and `limit` directives, so any exit status but 0 is a crash.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use lockstep_syntax::{Fault, FaultKind, Program, Span};
use serde_json::Value as Json;

use super::process::{self, Output, Process};
use super::{Engine, Job};
use crate::case::json::{self, Leeway};
use crate::case::{CaseFile, Event, Named, directives};
use crate::error::{Error, Result, Source};
use crate::oracle::{self, Check, Ending, Finding, Observation, Verdict};

const WHO: &str = "engine";

pub(super) struct Outside {
    pub command: Vec<String>,
    pub timeout: Duration,
}

impl Engine for Outside {
    fn examine(&mut self, job: &Job) -> Result<Verdict> {
        let text = job
            .subject
            .text()
            .ok_or_else(|| Error::usage("an outside engine has no kernels to check"))?;
        let file = CaseFile::parse(Source { name: "case".to_owned(), text })?;
        let mut expected = match oracle::expected(&file) {
            Ok(expected) => expected,
            Err(finding) => {
                return Ok(Verdict { tally: oracle::tally_of(&[]), finding: Some(*finding) });
            }
        };
        expected.iter_mut().for_each(Observation::blind);
        let finding = match self
            .run(&portable(&file.source.text), most_bytes(&file.case.program, &expected))?
        {
            Ok(output) => judge(&file, &expected, &output),
            Err(finding) => Some(*finding),
        };
        Ok(Verdict { tally: oracle::tally_of(&expected), finding })
    }

    fn timeout(&mut self) -> Option<&mut Duration> {
        Some(&mut self.timeout)
    }
}

impl Outside {
    /// What the command prints for a case, or how it failed.
    fn run(&self, case: &str, most_bytes: usize) -> Result<Result<Vec<u8>, Box<Finding>>> {
        let unwritable =
            |cause| Error::usage(format!("cannot write a case for the engine: {cause}"));
        let mut file = tempfile::Builder::new()
            .prefix("lockstep-")
            .suffix(".aup")
            .tempfile()
            .map_err(unwritable)?;
        file.write_all(case.as_bytes()).map_err(unwritable)?;
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).arg(file.path()).stdin(Stdio::null());
        let cannot_start =
            |cause| Error::usage(format!("cannot start the engine `{}`: {cause}", self.command[0]));
        let mut process = Process::spawn(&mut command).map_err(cannot_start)?;
        let (deadline, mut output) = (Instant::now().checked_add(self.timeout), Vec::new());
        let finding = loop {
            match process.next(deadline)? {
                Output::Bytes(_) if output.len() > most_bytes => {
                    break protocol(
                        "flood of output",
                        format!("the engine printed over {most_bytes} bytes"),
                    );
                }
                Output::Bytes(bytes) => output.extend(bytes),
                Output::Late => break process::hang(WHO, self.timeout),
                Output::Ended => {
                    let status = process.status().map_err(cannot_start)?;
                    if status.success() {
                        return Ok(Ok(output));
                    }
                    let crash = process.crash(WHO, status);
                    // These are a shell's or `env`'s way to say that it could not start the program.
                    if matches!(status.code(), Some(126 | 127)) {
                        return Err(cannot_start(std::io::Error::other(crash.message)));
                    }
                    break crash;
                }
            }
        };
        Ok(Err(Box::new(finding)))
    }
}

/// The text without the directives that an outside engine has no use for. Its lines keep their numbers.
fn portable(text: &str) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for (at, directive) in directives(text) {
        if !directive.starts_with("send") && !directive.starts_with("limit") {
            kept += &text[from..at.start as usize];
            from = at.end as usize;
        }
    }
    kept + &text[from..]
}

/// Far more than the right output takes, however its numbers are spelled.
fn most_bytes(program: &Program, expected: &[Observation]) -> usize {
    let values = expected.iter().flat_map(|seen| Named::all(program).zip(&seen.values));
    let right: usize = values
        .map(|(named, value)| {
            named.name(program).len() + named.text(program, value.as_ref().ok()).len()
        })
        .sum();
    (4 << 20) + 16 * (right + 64 * expected.len())
}

fn protocol(symptom: &str, message: String) -> Finding {
    Finding::new(Check::Protocol, format!("{WHO}: {symptom}"), message)
}

fn judge(file: &CaseFile, expected: &[Observation], output: &[u8]) -> Option<Finding> {
    let output = String::from_utf8_lossy(output);
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    for (place, ((event, expected), line)) in
        file.case.events.iter().zip(expected).zip(&lines).enumerate()
    {
        let finding = match read_line(&file.case.program, event, line) {
            Ok(got) => oracle::compare(file, place, WHO, expected, &got),
            Err(cause) => {
                let start: String = line.chars().take(200).collect();
                let message = format!(
                    "the engine's line for event {} is wrong: {cause}\n  {start}",
                    place + 1
                );
                Some(Finding { event: Some(place), ..protocol("unreadable output", message) })
            }
        };
        if finding.is_some() {
            return finding;
        }
    }
    (lines.len() != expected.len()).then(|| {
        let message = format!(
            "events sent: {}; lines that the engine printed: {}",
            expected.len(),
            lines.len()
        );
        protocol(
            if lines.len() < expected.len() { "too few lines" } else { "too many lines" },
            message,
        )
    })
}

fn read_line(program: &Program, event: &Event, line: &str) -> Result<Observation, String> {
    let line: Json =
        serde_json::from_str(line).map_err(|cause| format!("it is not JSON ({cause})"))?;
    let get = |key: &str| line.get(key).ok_or_else(|| format!("it has no `{key}`"));
    let input = &program.inputs[event.message.input.index()].name;
    if get("event")? != input.as_str() {
        return Err(format!("`event` is not \"{input}\""));
    }
    let fault = match get("fault")? {
        Json::Null => None,
        name => {
            let kind = FaultKind::ALL.into_iter().find(|kind| name == kind.name());
            Some(Fault {
                kind: kind.ok_or("`fault` is neither null nor a kind of fault")?,
                at: Span::default(),
            })
        }
    };
    let work = get("work")?
        .as_f64()
        .filter(|&work| (work as u64) as f64 == work)
        .ok_or("`work` is not a count")?;
    let values = Named::all(program).map(|named| {
        let name = named.name(program);
        let group = get(if matches!(named, Named::State(_)) { "state" } else { "views" })?;
        let value = group.get(name).ok_or_else(|| format!("it has no value for `{name}`"))?;
        let value = json::read_value(program, named, value, Leeway::ExtraKeys);
        Ok(value.map_err(|cause| format!("`{name}`: {cause}"))?.ok_or(Observation::NULL))
    });
    let ending = Ending { fault, work: work as u64, ..Ending::default() };
    Ok(Observation { ending, values: values.collect::<Result<_, String>>()? })
}
