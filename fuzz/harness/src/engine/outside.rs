//! Someone else's engine on one case: it runs the case, and the oracle judges what it gives.
//!
//! A command sees only `send` and `limit` directives, and prints the lines of `run --json`.

use std::time::Duration;

use anstream::adapter::strip_str;
use lockstep_syntax::{Fault, FaultKind, Program, Span};

use super::command::{Ran, Task};
use super::job::Stage;
use super::linked::Engine;
use crate::case::decode::{self, Leeway};
use crate::case::{CaseFile, Event, Named, directives};
use crate::error::Result;
use crate::oracle::{self, Expected, OUTSIDER, Skip, Tally, Verdict, panics};
use crate::ways::{Ending, Observation};

/// How many times as long as the reference a sound engine may take, on top of the timeout.
const SLOWNESS: u32 = 50;

/// A case that the reference has run.
pub(super) struct Trial<'a> {
    pub file: &'a CaseFile,
    pub expected: Expected<'a>,
    pub ignores_work: bool,
}

impl Trial<'_> {
    /// Judges a command, which `run` starts or asks.
    pub fn of_command(
        &self,
        words: &[String],
        run: fn(&Task) -> Result<Ran>,
        timeout: Duration,
        stage: &mut dyn FnMut(Stage),
    ) -> Result<Verdict> {
        stage(Stage::Outside);
        let Self { file, expected, ignores_work } = self;
        let task = Task {
            words,
            case: &portable(&file.source.text),
            limit: timeout.saturating_add(expected.allowance(SLOWNESS)),
            most_bytes: most_bytes(file, expected),
        };
        let output = match run(&task)? {
            Ran::Printed(output) => output,
            Ran::Unsupported => return Ok(Verdict::skipped(Skip::Unsupported)),
            Ran::Failed(finding) => return Ok(Verdict::new(expected.tally(), Some(*finding))),
        };
        let output = String::from_utf8_lossy(&output);
        let lines = output.lines().filter(|line| !line.trim().is_empty());
        Ok(self.verdict("lines", lines.collect(), |event, line| {
            read_line(&file.case.program, event, line, *ignores_work).map_err(|cause| {
                let start: String = strip_str(line).flat_map(str::chars).take(200).collect();
                format!("{cause}\n  {start}")
            })
        }))
    }

    /// Judges an engine in this process.
    pub fn of_linked(&self, engine: &dyn Engine, stage: &mut dyn FnMut(Stage)) -> Verdict {
        stage(Stage::Linked(self.expected.allowance(SLOWNESS)));
        let outcomes = panics::catch(OUTSIDER, || engine.run(self.file));
        stage(Stage::Reference);
        match outcomes {
            Ok(Some(outcomes)) => self.verdict("outcomes", outcomes, |_, outcome| {
                outcome.observation(&self.file.case.program)
            }),
            Ok(None) => Verdict::skipped(Skip::Unsupported),
            Err(panic) => Verdict::new(Tally::one_case(), Some(*panic)),
        }
    }

    fn verdict<T>(
        &self,
        noun: &str,
        results: Vec<T>,
        read: impl Fn(&Event, T) -> Result<Observation, String>,
    ) -> Verdict {
        let Self { file, expected, ignores_work } = self;
        let judged = oracle::judge_outsider(file, expected, *ignores_work, noun, results, read);
        Verdict::new(expected.tally(), judged.err().map(|finding| *finding))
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
fn most_bytes(file: &CaseFile, expected: &Expected) -> usize {
    let program = &file.case.program;
    let fields = program.records.iter().flat_map(|record| &record.fields).map(|field| &*field.name);
    let names = fields.chain(Named::all(program).map(|named| named.name(program)));
    let cell = names.map(str::len).max().unwrap_or(0) + 32;
    (4 << 20) + 8 * (expected.cells() as usize * cell + 128 * file.case.events.len())
}

fn read_line(
    program: &Program,
    event: &Event,
    line: &str,
    ignores_work: bool,
) -> Result<Observation, String> {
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
    let work =
        if ignores_work { Some(0.0) } else { serde_json::from_str::<f64>(get("work")?).ok() };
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
