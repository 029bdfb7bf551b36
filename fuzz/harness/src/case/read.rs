//! Reads case files: the program by the parser, and the `#>` lines that are comments to it.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use lockstep_syntax::{FaultKind, InputId, Limits, MAX_BYTES, Program, Span};

use super::decode::{self, Complaint, Leeway};
use super::tuning::by_name;
use super::{Case, Claim, Event, Expect, Named, Tuning};
use crate::error::{Error, Result, Source};

/// A case that was read from text.
#[derive(Clone, Debug)]
pub struct CaseFile {
    /// The text that its spans point into.
    pub source: Source,
    /// The case.
    pub case: Case,
    /// Its `expect` directives, in order.
    pub expects: Vec<Expect>,
    /// The limits for any further event.
    limits: Limits,
    /// The switches in its settings that name nothing in this executor.
    unknown: Vec<String>,
}

/// The inputs, states and views by name, so that a long file reads in linear time.
struct Names<'a> {
    inputs: HashMap<&'a str, InputId>,
    values: HashMap<&'a str, Named>,
}

enum Directive {
    Send(lockstep_syntax::Message),
    WorkLimit(u64),
    MemoryLimit(u64),
    Expect(Claim),
    Settings(Box<Tuning>, Vec<String>),
}

/// A file's bytes, if there are no more than a source may have.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::file("read", path, cause))?;
    if bytes.len() > MAX_BYTES {
        let cause = format!("it is over the limit of {} MiB", MAX_BYTES >> 20);
        return Err(Error::file("read", path, cause));
    }
    Ok(bytes)
}

/// Where `part`, a slice of `text`, lies in it.
fn span(text: &str, part: &str) -> Span {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    Span { start: start as u32, end: (start + part.len()) as u32 }
}

/// Each directive of a text: its place from `#>` on, and what follows the `#>`.
pub fn directives(text: &str) -> impl Iterator<Item = (Span, &str)> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_ascii);
    lines.filter_map(|line| Some((span(text, line), line.strip_prefix("#>")?.trim_ascii())))
}

impl Source {
    /// The text of a file.
    pub fn of_file(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let name = path.display().to_string();
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Self { name, text }),
            Err(bad) => {
                let start = bad.utf8_error().valid_up_to() as u32;
                let source =
                    Self { name, text: String::from_utf8_lossy(bad.as_bytes()).into_owned() };
                Err(source.error(Span { start, end: start }, "the file is not UTF-8"))
            }
        }
    }
}

impl CaseFile {
    /// Reads the file at `path`.
    pub fn open(path: &Path) -> Result<Self> {
        Self::parse(Source::of_file(path, read_file(path)?)?)
    }

    /// Reads a text.
    pub fn parse(source: Source) -> Result<Self> {
        let program = parse_program(&source)?;
        let names = Names::of(&program);
        let (mut events, mut expects, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
        let (mut limits, mut tuning) = (Limits::default(), Tuning::default());
        for (at, text) in directives(&source.text) {
            let complain = |complaint| complain(&source, at, complaint);
            match directive(&program, &names, text).map_err(complain)? {
                Directive::Send(message) => events.push(Event { limits, message }),
                Directive::WorkLimit(work) => limits.work = work,
                Directive::MemoryLimit(memory) => limits.memory = memory,
                Directive::Settings(settings, passed_over) => {
                    tuning = settings.or(tuning);
                    unknown.extend(passed_over);
                }
                Directive::Expect(Claim::Fault(_) | Claim::Work(_)) if events.is_empty() => {
                    return Err(source.error(at, "no event has been sent yet"));
                }
                Directive::Expect(claim) => expects.push(Expect { after: events.len(), claim, at }),
            }
        }
        Ok(Self { source, case: Case { program, events, tuning }, expects, limits, unknown })
    }

    /// Checks a built tree and gives it spans. The source holds the program without the directives.
    pub fn of_case(name: String, case: Case) -> Result<Self> {
        let source = Source { name, text: lockstep_syntax::print(&case.program) };
        let case = Case { program: parse_program(&source)?, ..case };
        Ok(Self {
            source,
            case,
            expects: Vec::new(),
            limits: Limits::default(),
            unknown: Vec::new(),
        })
    }

    /// Says which of its settings were passed over, if any were.
    pub fn warning(&self) -> Option<String> {
        let why = "the executor has no such path, guard or threshold";
        (!self.unknown.is_empty()).then(|| {
            format!("{}: passed over `{}`: {why}", self.source.name, self.unknown.join("`, `"))
        })
    }

    /// Adds an event, given as the `INPUT JSON` of a `send`.
    pub fn send(&mut self, given: &Source) -> Result<()> {
        let program = &self.case.program;
        let message = send(program, &Names::of(program), given.text.trim_ascii())
            .map_err(|(part, cause)| given.error(span(&given.text, part), cause))?;
        self.case.events.push(Event { limits: self.limits, message });
        Ok(())
    }
}

fn parse_program(source: &Source) -> Result<Program> {
    lockstep_syntax::parse(&source.text).map_err(|error| {
        let mut earlier = directives(&source.text).take_while(|(at, _)| at.end < error.span.start);
        let first = earlier.find_map(|(at, text)| Some(complain(source, at, malformed(text)?)));
        first.unwrap_or_else(|| source.error(error.span, error.message))
    })
}

/// The error for a complaint about the directive at `at`.
fn complain(source: &Source, at: Span, (part, cause): Complaint) -> Error {
    source.error(if part.is_empty() { at } else { span(&source.text, part) }, cause)
}

/// What is wrong with a directive whatever the program is.
fn malformed(text: &str) -> Option<Complaint<'_>> {
    let (verb, rest) = word(text);
    match (verb, word(rest).1) {
        ("send", "") => None,
        ("send", object) => decode::object(object).err(),
        ("expect", claim) if claim.starts_with('=') => decode::whole(&claim[1..]).err(),
        _ => {
            let program = Program::default();
            directive(&program, &Names::of(&program), text).err()
        }
    }
}

impl<'a> Names<'a> {
    fn of(program: &'a Program) -> Self {
        let inputs = program.inputs.iter().zip(0..);
        Self {
            inputs: inputs.map(|(input, id)| (input.name.as_str(), InputId(id))).collect(),
            values: Named::all(program).map(|named| (named.name(program), named)).collect(),
        }
    }
}

/// The name that `text` starts with, and the rest.
fn word(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
    (&text[..end], text[end..].trim_ascii_start())
}

fn digits(text: &str) -> Result<u64, Complaint<'_>> {
    if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err((text, "expected a whole number, in digits".to_owned()));
    }
    // Only overflow is left, and no run can tell a larger count from the largest.
    Ok(text.parse().unwrap_or(u64::MAX))
}

fn directive<'a>(
    program: &Program,
    names: &Names,
    text: &'a str,
) -> Result<Directive, Complaint<'a>> {
    match word(text) {
        ("send", rest) => send(program, names, rest).map(Directive::Send),
        ("limit", rest) => match word(rest) {
            ("work", count) => digits(count).map(Directive::WorkLimit),
            ("memory", count) => digits(count).map(Directive::MemoryLimit),
            (other, _) => Err((other, "expected `limit work N` or `limit memory N`".to_owned())),
        },
        ("expect", rest) => claim(program, names, rest).map(Directive::Expect),
        ("settings", rest) => {
            let (tuning, unknown) = Tuning::read(rest).map_err(|cause| (rest, cause))?;
            Ok(Directive::Settings(Box::new(tuning), unknown))
        }
        (other, _) => {
            let known = "`send`, `limit`, `expect` or `settings`";
            Err((other, format!("unknown directive `{other}`: expected {known}")))
        }
    }
}

fn send<'a>(
    program: &Program,
    names: &Names,
    text: &'a str,
) -> Result<lockstep_syntax::Message, Complaint<'a>> {
    let (name, object) = word(text);
    let input = match names.inputs.get(name) {
        Some(&input) => input,
        None if name.is_empty() => return Err((text, "expected the name of an input".to_owned())),
        None => return Err((name, format!("there is no input called `{name}`"))),
    };
    match object {
        "" => decode::message(program, input, "{}").map_err(|(_, cause)| (name, cause)),
        _ => decode::message(program, input, object),
    }
}

fn claim<'a>(program: &Program, names: &Names, text: &'a str) -> Result<Claim, Complaint<'a>> {
    let (name, rest) = word(text);
    // A state may be called `fault` or `work`, so the `=` decides.
    if let Some(value) = rest.strip_prefix('=').map(str::trim_ascii_start) {
        let named = names.values.get(name).copied().map_or_else(|| Named::find(program, name), Ok);
        let named = named.map_err(|cause| (name, cause))?;
        return Ok(Claim::Value(named, decode::value(program, named, value, Leeway::None)?));
    }
    let claim = match name {
        "fault" if rest == "none" => Ok(Claim::Fault(None)),
        "fault" => by_name("`none` or a fault", &FaultKind::ALL, FaultKind::name, rest)
            .map(|kind| Claim::Fault(Some(kind))),
        "work" => Ok(Claim::Work(digits(rest)?)),
        "mark" if rest.is_empty() || rest.contains(char::is_whitespace) => {
            Err("expected the name of a mark".to_owned())
        }
        "mark" => Ok(Claim::Mark(rest.to_owned())),
        "batched" => {
            let percent = rest.strip_suffix('%').and_then(|number| number.parse().ok());
            let percent = percent.filter(|percent| (0.0..=100.0).contains(percent));
            percent.map(Claim::Batched).ok_or_else(|| "expected a share from 0% to 100%".to_owned())
        }
        _ => {
            let forms = "`NAME = JSON`, `fault KIND`, `work N`, `mark NAME` or `batched N%`";
            return Err((text, format!("expected {forms}")));
        }
    };
    claim.map_err(|cause| (rest, cause))
}
