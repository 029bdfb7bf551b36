//! Someone else's engine: a command that takes a case file and prints the lines of `run --json`.
//!
//! It sees only `send` and `limit` directives, so any exit status but 0 is a crash.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use anstream::adapter::strip_str;
use lockstep_syntax::{Fault, FaultKind, Program, Span};

use super::job::{Job, Stage};
use super::process::{self, Output, Patience, Process};
use crate::case::decode::{self, Leeway};
use crate::case::{CaseFile, Event, Named, directives};
use crate::error::{Error, Result};
use crate::oracle::{self, Check, Expected, Finding, Tally, Verdict};
use crate::ways::{Ending, Observation};

const WHO: &str = "engine";

/// How many times as long as the reference a sound engine may take, on top of the timeout.
const SLOWNESS: u32 = 50;

/// Held while an engine's process or its case's file exists, so that a worker ends without either.
pub(super) static RUNNING: Mutex<()> = Mutex::new(());

/// Does a job on `command`.
pub(super) fn judge(
    command: &[String],
    timeout: Duration,
    job: &Job,
    stage: &mut dyn FnMut(Stage),
) -> Result<Verdict> {
    let no_case = || Error::Unjudged("it holds no case for an outside engine to run".to_owned());
    let file = job.subject.file("case")?.ok_or_else(no_case)?;
    let expected = match oracle::expected(&file) {
        Ok(expected) => expected,
        Err(finding) => return Ok(Verdict::new(Tally::one_case(), Some(*finding))),
    };
    stage(Stage::Outside);
    let limit = timeout.saturating_add(expected.allowance(SLOWNESS));
    let output = run(command, &portable(&file.source.text), limit, most_bytes(&file, &expected))?;
    let finding = output.and_then(|output| compare(&file, &expected, &output)).err();
    Ok(Verdict::new(expected.tally(), finding.map(|finding| *finding)))
}

/// What the command prints for a case, or how it failed.
fn run(
    words: &[String],
    case: &str,
    limit: Duration,
    most_bytes: usize,
) -> Result<Result<Vec<u8>, Box<Finding>>> {
    let _running = RUNNING.lock();
    let unwritable = |cause| Error::usage(format!("cannot write a case for the engine: {cause}"));
    let mut file = tempfile::Builder::new()
        .prefix("lockstep-")
        .suffix(".aup")
        .tempfile()
        .map_err(unwritable)?;
    file.write_all(case.as_bytes()).map_err(unwritable)?;
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).arg(file.path()).stdin(Stdio::null());
    let cannot_start =
        |cause| Error::usage(format!("cannot start the engine `{}`: {cause}", words[0]));
    let mut process = Process::spawn(&mut command).map_err(cannot_start)?;
    let (mut patience, mut output) = (Patience::of(limit), Vec::new());
    let finding = loop {
        match process.next(&mut patience)? {
            Output::Bytes(_) if output.len() > most_bytes => {
                let message = format!("the engine printed over {most_bytes} bytes");
                break protocol("flood of output", message);
            }
            Output::Bytes(bytes) => output.extend(bytes),
            Output::Late => break process::hang(WHO, limit),
            Output::Ended => {
                let death = process.death().map_err(cannot_start)?;
                match death.status.code() {
                    Some(0) => return Ok(Ok(output)),
                    // These are a shell's or `env`'s way to say that it could not start the program.
                    Some(126 | 127) => {
                        return Err(cannot_start(std::io::Error::other(death.description())));
                    }
                    _ => break death.finding(WHO),
                }
            }
        }
    };
    Ok(Err(Box::new(finding)))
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
fn most_bytes(file: &CaseFile, expected: &Expected) -> usize {
    let program = &file.case.program;
    let fields = program.records.iter().flat_map(|record| &record.fields).map(|field| &*field.name);
    let names = fields.chain(Named::all(program).map(|named| named.name(program)));
    let cell = names.map(str::len).max().unwrap_or(0) + 32;
    (4 << 20) + 8 * (expected.cells() as usize * cell + 128 * file.case.events.len())
}

fn protocol(symptom: &str, message: String) -> Finding {
    Finding::new(Check::Protocol, format!("{WHO}: {symptom}"), message)
}

/// Reads the engine's lines, and has the oracle compare each.
fn compare(file: &CaseFile, expected: &Expected, output: &[u8]) -> Result<(), Box<Finding>> {
    let output = String::from_utf8_lossy(output);
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let events = &file.case.events;
    let miscount = |symptom| {
        let (sent, printed) = (events.len(), lines.len());
        protocol(symptom, format!("events sent: {sent}; lines that the engine printed: {printed}"))
    };
    expected.try_each(|place, expected| {
        let line = lines.get(place).ok_or_else(|| miscount("too few lines"))?;
        let got = read_line(&file.case.program, &events[place], line).map_err(|cause| {
            let start: String = strip_str(line).flat_map(str::chars).take(200).collect();
            let message =
                format!("the engine's line for event {} is wrong: {cause}\n  {start}", place + 1);
            Finding { event: Some(place), ..protocol("unreadable output", message) }
        })?;
        let finding = oracle::compare(file, place, WHO, &expected.blinded(), &got);
        finding.map_or(Ok(()), |finding| Err(Box::new(finding)))
    })?;
    if lines.len() > events.len() { Err(miscount("too many lines").into()) } else { Ok(()) }
}

fn read_line(program: &Program, event: &Event, line: &str) -> Result<Observation, String> {
    let object = |text| decode::object(text).map_err(|(_, cause)| cause);
    let line = object(line)?;
    let get = |key: &str| line.get(key).copied().ok_or_else(|| format!("it has no `{key}`"));
    let input = &program.inputs[event.message.input.index()].name;
    if serde_json::from_str::<String>(get("event")?).ok().as_ref() != Some(input) {
        return Err(format!("`event` is not \"{input}\""));
    }
    let no_fault = "`fault` is neither null nor a kind of fault";
    let fault = match serde_json::from_str::<Option<String>>(get("fault")?).or(Err(no_fault))? {
        None => None,
        Some(name) => {
            let kind = FaultKind::ALL.into_iter().find(|kind| name == kind.name());
            Some(Fault { kind: kind.ok_or(no_fault)?, at: Span::default() })
        }
    };
    let work = serde_json::from_str::<f64>(get("work")?).ok();
    let work = work.filter(|&work| (work as u64) as f64 == work).ok_or("`work` is not a count")?;
    // A program with no states or no views needs no object for them.
    let [states, views] = ["state", "views"].map(|key| get(key).and_then(object));
    let values = Named::all(program).map(|named| {
        let name = named.name(program);
        let group = if matches!(named, Named::State(_)) { &states } else { &views }.as_ref()?;
        let value = group.get(name).ok_or_else(|| format!("it has no value for `{name}`"))?;
        let value = decode::value(program, named, value, Leeway::ExtraKeys);
        Ok(value.map_err(|(_, cause)| format!("`{name}`: {cause}"))?.ok_or(Observation::NULL))
    });
    let ending = Ending { fault, work: work as u64, ..Ending::default() };
    Ok(Observation { ending, values: values.collect::<Result<_, String>>()? })
}
