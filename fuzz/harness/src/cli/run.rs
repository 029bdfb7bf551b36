//! `lockstep run`: one case, one way. It uses the plain executor, or the one that only has paths off.

use std::cell::LazyCell;
use std::io::{self, BufWriter, Write};
use std::time::{Duration, Instant};

use annotate_snippets::Level;
use lockstep_executor::{Instance, Loaded, Off, Settings, Way};
use lockstep_reference::Reference;
use lockstep_syntax::{Data, Fault, FaultKind};
use serde::Serialize;

use super::args::{RunArgs, RunWay};
use super::{Status, output_error, tell};
use crate::case::json::{self, Object, Shown};
use crate::case::{CaseFile, Claim, Expect, Named};
use crate::error::{Error, Lines, Result, Source};
use crate::oracle::{self, expects};
use crate::report::{counted, files};
use crate::ways::{Ending, Runner};

/// The most items of a list that are shown to a person who did not ask for it by name.
const MOST_ITEMS: usize = 10;

/// One line of `run --json`.
#[derive(Serialize)]
struct Line<'a> {
    event: &'a str,
    fault: Option<&'static str>,
    work: u64,
    state: Object<'a, Option<Shown<'a>>>,
    views: Object<'a, Option<Shown<'a>>>,
    #[serde(flatten)]
    stats: Option<Stats>,
}

#[derive(Serialize)]
struct Stats {
    elapsed_ns: u64,
    batched: u64,
    batches: u64,
}

/// One event's result.
struct Step<'a> {
    number: usize,
    input: &'a str,
    ending: Ending,
    elapsed: Duration,
    values: Vec<(Named, Result<Data, Fault>)>,
}

/// The `expect`s that failed, each with what holds in its place, if anything.
type Failures<'a> = Vec<(&'a Expect, Option<Claim>)>;

pub fn run(args: &RunArgs) -> Result<Status> {
    let mut file = super::open(&args.file)?;
    for text in &args.send {
        file.send(&Source { name: "--send".to_owned(), text: text.clone() })?;
    }
    let (file, tuning) = (&file, args.tuning()?.or(file.case.tuning));
    let program = &file.case.program;
    let shown: Vec<Named> = match &args.show {
        None => Named::all(program).collect(),
        Some(names) => {
            let names = names.iter().map(|name| name.trim()).filter(|name| !name.is_empty());
            let asked: Vec<_> = names
                .map(|name| Named::find(program, name))
                .collect::<Result<_, _>>()
                .map_err(Error::usage)?;
            Named::all(program).filter(|named| asked.contains(named)).collect()
        }
    };
    let way = match args.way {
        RunWay::Rounds => Way::Rounds,
        RunWay::Batches if !args.bless => Way::Batches,
        _ => {
            let (_, failures) = play(args, file, &shown, &mut Reference::new(program))?;
            return if args.bless {
                bless(args, file, &failures)
            } else {
                Ok(conclude(file, &failures))
            };
        }
    };
    let settings = tuning.settings(way);
    if !args.off.is_empty() {
        let mut off = Off(args.off.iter().copied().collect());
        let loaded = Loaded::with_probe(program, &mut off);
        let (_, failures) =
            play(args, file, &shown, &mut Instance::with_probe(&loaded, settings, off))?;
        return Ok(conclude(file, &failures));
    }
    let loaded = Loaded::new(program);
    let (endings, mut failures) = play(args, file, &shown, &mut Instance::new(&loaded, settings))?;
    if settings == Settings::default() {
        failures.extend(
            expects::short_shares(file, &endings)
                .into_iter()
                .map(|(expect, truth)| (expect, Some(truth))),
        );
        if file.expects.iter().any(|expect| matches!(expect.claim, Claim::Mark(_))) {
            failures.extend(
                expects::missed_marks(file, &oracle::marks_of(file)).map(|expect| (expect, None)),
            );
        }
    }
    Ok(conclude(file, &failures))
}

/// Sends each event, prints its result and checks the `expect`s after it.
fn play<'a>(
    args: &RunArgs,
    file: &'a CaseFile,
    shown: &[Named],
    runner: &mut dyn Runner,
) -> Result<(Vec<Ending>, Failures<'a>)> {
    let mut out: BufWriter<Box<dyn Write>> = BufWriter::new(if args.json {
        Box::new(io::stdout().lock())
    } else {
        Box::new(anstream::stdout().lock())
    });
    let (mut endings, mut wrong) =
        (Vec::new(), expects::false_claims(file, 0, runner, Ending::default()));
    let lines = LazyCell::new(|| file.source.lines());
    for (event, number) in file.case.events.iter().zip(1..) {
        let start = Instant::now();
        let ending = runner.send(event);
        let elapsed = start.elapsed();
        let input = &file.case.program.inputs[event.message.input.index()].name;
        let values = shown.iter().map(|&named| (named, runner.read(named))).collect();
        let step = Step { number, input, ending, elapsed, values };
        let written = if args.json {
            step.json(args, file, &mut out)
        } else {
            step.text(args, file, &lines, &mut out)
        };
        written.and_then(|()| out.flush()).map_err(output_error)?;
        wrong.extend(expects::false_claims(file, number, runner, ending));
        endings.push(ending);
    }
    if endings.is_empty() && !args.json {
        tell(
            "the program is valid, and has no event to run: add a `#> send` line, or use `--send`\n",
        );
    }
    Ok((endings, wrong.into_iter().map(|(expect, truth)| (expect, Some(truth))).collect()))
}

impl Step<'_> {
    fn json(&self, args: &RunArgs, file: &CaseFile, out: &mut impl Write) -> io::Result<()> {
        let (program, Ending { fault, work, batched, batches }) = (&file.case.program, self.ending);
        let entries = self.values.iter().map(|(named, value)| {
            let shown =
                value.as_ref().ok().map(|data| Shown { data, record: named.record(program) });
            (named.name(program), shown)
        });
        let mut state: Vec<_> = entries.collect();
        let views = state
            .split_off(self.values.partition_point(|(named, _)| matches!(named, Named::State(_))));
        let stats = args.stats.then_some(Stats {
            elapsed_ns: self.elapsed.as_nanos() as u64,
            batched,
            batches,
        });
        let fault = fault.map(|fault| fault.kind.name());
        serde_json::to_writer(
            &mut *out,
            &Line {
                event: self.input,
                fault,
                work,
                state: Object(state),
                views: Object(views),
                stats,
            },
        )?;
        writeln!(out)
    }

    fn text(
        &self,
        args: &RunArgs,
        file: &CaseFile,
        lines: &Lines,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let (program, Ending { fault, work, batched, batches }) = (&file.case.program, self.ending);
        let strong = anstyle::Style::new().bold();
        write!(
            out,
            "{strong}event {}: {}{strong:#}, {}",
            self.number,
            self.input,
            counted(work, "round")
        )?;
        if args.stats {
            write!(out, " ({batched} in lanes; batches: {batches}; {:.1?})", self.elapsed)?;
        }
        writeln!(out)?;
        let point = |fault: Fault, effect: &str| {
            let title = format!("{} ({}); {effect}", fault.kind.name(), meaning(fault.kind));
            lines.point(Level::WARNING.with_name("fault"), &title, fault.at)
        };
        if let Some(fault) = fault {
            writeln!(out, "{}", point(fault, "the event is rolled back"))?;
        }
        for (named, value) in &self.values {
            let name = named.name(program);
            match (value, named.record(program)) {
                (Ok(Data::Rows(rows)), Some(record)) => {
                    let (count, most) = (
                        rows.iter().len(),
                        if args.show.is_some() { usize::MAX } else { MOST_ITEMS },
                    );
                    writeln!(out, "  {name}: {}", counted(count as u64, "item"))?;
                    rows.iter().take(most).try_for_each(|cells| {
                        writeln!(out, "    {}", json::text(&json::Item(record, cells)))
                    })?;
                    if count > most {
                        writeln!(out, "    … `--show {name}` prints them all")?;
                    }
                }
                (Ok(data), _) => writeln!(out, "  {name} = {}", named.text(program, Some(data)))?,
                (Err(fault), _) => writeln!(
                    out,
                    "  {name} = null\n{}",
                    point(*fault, &format!("the view `{name}` has no value"))
                )?,
            }
        }
        Ok(())
    }
}

fn meaning(kind: FaultKind) -> &'static str {
    match kind {
        FaultKind::Divide => "the divisor is zero",
        FaultKind::Overflow => "the result is not finite",
        FaultKind::Limit => "a requirement or a bound does not hold",
        FaultKind::NotFound => "there is no such item",
        FaultKind::Exists => "the key is there already",
        FaultKind::Work => "the work limit is reached",
        FaultKind::Memory => "the memory limit is reached",
    }
}

fn conclude(file: &CaseFile, failures: &Failures) -> Status {
    let lines = LazyCell::new(|| file.source.lines());
    for (expect, truth) in failures {
        let (_, got) = expects::claim_texts(file, expect, truth.as_ref());
        let got: String = got.chars().take(400).collect();
        tell(
            lines.point(Level::ERROR, &format!("this `expect` fails; got: {got}"), expect.at)
                + "\n",
        );
    }
    if failures.is_empty() { Status::Agreed } else { Status::Finding }
}

/// Rewrites the directives that failed, and leaves every other byte of the file alone.
fn bless(args: &RunArgs, file: &CaseFile, failures: &Failures) -> Result<Status> {
    let mut text = file.source.text.clone();
    for (expect, truth) in failures.iter().rev() {
        if let Some(truth) = truth {
            text.replace_range(
                expect.at.start as usize..expect.at.end as usize,
                &truth.directive(&file.case.program),
            );
        }
    }
    if !failures.is_empty() {
        files::replace(&args.file, &text)?;
    }
    tell(format_args!(
        "rewrote {} in {}\n",
        counted(failures.len() as u64, "expected value"),
        file.source.name
    ));
    Ok(Status::Agreed)
}
