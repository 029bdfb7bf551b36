//! The command line's grammar and help.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use lockstep_executor::{Bug, Level, Select};
use strum::{EnumMessage, VariantArray};

use crate::campaign::Shard;
use crate::case::{LevelChoice, Tuning, parse_lanes};
use crate::engine::{Launcher, TIMEOUT};
use crate::error::{Error, Result};
use crate::generate::{Recipe, Seed, Source, StampedId};
use crate::interrupt::{self, Again};

/// The most engines that run at once.
const MOST_JOBS: usize = 1024;

/// Holds a batch executor, or any other engine, against a plain reference interpreter.
#[derive(Parser)]
#[command(
    name = "lockstep",
    version,
    after_help = "\
Examples:
  lockstep check                       the gate
  lockstep check --seed 7 --time 10m   a campaign on a fresh seed
  lockstep repro 23:417                one case again
  lockstep run case.aup                a program, with its events

Exit status: 0 all agreed, 1 a finding, 2 bad usage or input."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run cases every way, and minimise any that differ; with no arguments, the gate
    #[command(after_help = "\
Examples:
  lockstep check
  lockstep check seeds/ my-case.aup
  lockstep check --seed \"$(git rev-parse HEAD)\" --time 10m --keep-going
  lockstep check --shard 2/3 --junit results.xml
  lockstep check --engine 'python3 engine.py' --seed 1 --cases 200")]
    Check(CheckArgs),
    /// Run one case again
    #[command(after_help = "\
Examples:
  lockstep repro 23:417
  lockstep repro findings/batches-wrong-value-1a2b3c4d.aup --trace
  gdb --args lockstep repro case.aup --in-process")]
    Repro(ReproArgs),
    /// Make a failing case small
    #[command(
        alias = "minimise",
        after_help = "\
Examples:
  lockstep minimize big.aup
  lockstep minimize big.aup --engine ./my-engine --out small/"
    )]
    Minimize(MinimizeArgs),
    /// Print a generated case
    #[command(after_help = "Example:\n  lockstep gen 23:417 > case.aup")]
    Gen {
        /// The case's id
        #[arg(value_name = "SEED:INDEX")]
        id: StampedId,
        #[command(flatten)]
        recipe: RecipeArgs,
    },
    /// Run a case one way, and print each event's result
    #[command(after_help = "\
Examples:
  lockstep run case.aup
  lockstep run case.aup --json --way reference
  lockstep run case.aup --send 'roll {\"n\": 5, \"sides\": 6}' --show draws --stats
  lockstep run case.aup --bless")]
    Run(RunArgs),
    /// Show each loop's plan, or why it is not batched
    #[command(after_help = "Example:\n  lockstep explain case.aup")]
    Explain {
        /// A program or case file
        file: PathBuf,
    },
    /// Plant each bug in turn, and show that random cases find it and that it is minimised
    #[command(after_help = "\
Examples:
  lockstep selftest
  lockstep selftest --seed 101 102 103 --json
  lockstep selftest --list")]
    Selftest(SelftestArgs),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(lockstep completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    Worker {
        #[arg(value_parser = parse_bug)]
        bug: Option<Bug>,
        #[arg(last = true)]
        engine: Vec<String>,
    },
}

#[derive(Args)]
pub struct CheckArgs {
    /// Check only these case files, libFuzzer artifacts or folders of them
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Check only cases from these seeds: numbers or commit hashes
    #[arg(long = "seed", value_name = "SEED", num_args = 1.., value_delimiter = ',')]
    pub seeds: Vec<Seed>,
    /// How many cases each seed gives [default: 10000, or no limit with --time]
    #[arg(long, value_name = "N")]
    pub cases: Option<u64>,
    /// Generate cases for this long, such as 90s or 10m
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub time: Option<Duration>,
    /// Check mutants and respellings of these cases, or of those in these folders
    #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with = "source")]
    pub mutate: Vec<PathBuf>,
    #[command(flatten)]
    pub recipe: RecipeArgs,
    /// Run only the Kth of N equal parts, from 1
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    #[command(flatten)]
    pub jobs: Jobs,
    /// Go on after a finding, and group findings by signature
    #[arg(long)]
    pub keep_going: bool,
    #[command(flatten)]
    pub saving: SavingArgs,
    #[command(flatten)]
    pub results: ResultArgs,
    #[command(flatten)]
    pub engine: EngineArgs,
}

/// What generated cases are made from. An id names a case only together with these.
#[derive(Args)]
pub struct RecipeArgs {
    /// Generate cases from this source alone
    #[arg(long, value_name = "NAME", value_parser = one_of(Source::VARIANTS, Into::into, about))]
    source: Option<Source>,
}

#[derive(Args)]
pub struct SavingArgs {
    /// Where findings are saved
    #[arg(long, value_name = "DIR", default_value = "findings")]
    pub out: PathBuf,
    /// Minimise each finding for at most this long, and keep the smallest case so far
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, alias = "minimise-time")]
    pub minimize_time: Option<Duration>,
}

#[derive(Args)]
pub struct ResultArgs {
    /// Print one JSON object; reports go to standard error
    #[arg(long)]
    pub json: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Also write the results as Markdown, for a CI job's page
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
}

#[derive(Args)]
pub struct ReproArgs {
    /// An id, a case file or a libFuzzer artifact
    #[arg(value_name = "SEED:INDEX|FILE")]
    pub case: PathBuf,
    /// Show the passes of the first wrong batch
    #[arg(long, conflicts_with = "engine")]
    pub trace: bool,
    #[command(flatten)]
    pub recipe: RecipeArgs,
    #[command(flatten)]
    pub engine: EngineArgs,
}

#[derive(Args)]
pub struct MinimizeArgs {
    /// A case file, a libFuzzer artifact or an id
    #[arg(value_name = "FILE")]
    pub case: PathBuf,
    #[command(flatten)]
    pub recipe: RecipeArgs,
    #[command(flatten)]
    pub saving: SavingArgs,
    #[command(flatten)]
    pub engine: EngineArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum RunWay {
    /// The plain interpreter
    Reference,
    /// The executor's scalar path alone
    Rounds,
    /// The executor, with loops in lanes
    Batches,
}

#[derive(Args)]
pub struct RunArgs {
    /// A case file
    pub file: PathBuf,
    /// Print one line of JSON for each event
    #[arg(long)]
    pub json: bool,
    /// Who runs it
    #[arg(long, value_enum, default_value = "batches")]
    pub way: RunWay,
    /// One more event after the file's own; may be repeated
    #[arg(long, value_name = "INPUT JSON")]
    pub send: Vec<String>,
    /// Print and evaluate only these states and views
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub show: Option<Vec<String>>,
    /// Add each event's time, its rounds in lanes and its batches
    #[arg(long)]
    pub stats: bool,
    /// Rewrite the file's expected values from the reference
    #[arg(long, conflicts_with_all = ["way", "send", "lanes", "select", "level"])]
    pub bless: bool,
    #[command(flatten)]
    pub settings: SettingsArgs,
}

#[derive(Args)]
pub struct SelftestArgs {
    /// Print the planted bugs' names, one a line
    #[arg(long, conflicts_with_all = ["seeds", "cases", "jobs", "timeout", "out", "json", "source"])]
    pub list: bool,
    /// Try only these bugs
    #[arg(long, value_name = "NAME", num_args = 1.., value_parser = parse_bug)]
    pub plant: Vec<Bug>,
    /// Each of these seeds must find each bug
    #[arg(long = "seed", value_name = "SEED", num_args = 1.., value_delimiter = ',', default_value = "1")]
    pub seeds: Vec<Seed>,
    /// Within this many cases
    #[arg(long, value_name = "N", default_value_t = crate::campaign::CASES)]
    pub cases: u64,
    #[command(flatten)]
    pub recipe: RecipeArgs,
    #[command(flatten)]
    pub jobs: Jobs,
    /// How long one run may take before it is a hang
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "2s")]
    pub timeout: Duration,
    /// Save the minimised cases here
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Jobs {
    /// How many cases run at once [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = parse_jobs)]
    jobs: Option<NonZeroUsize>,
}

#[derive(Args)]
pub struct EngineArgs {
    /// Test this command in place of the executor: `CMD FILE` prints the lines of `run --json`
    #[arg(long, value_name = "CMD", conflicts_with_all = ["plant", "in_process", "lanes", "select", "level"])]
    engine: Option<String>,
    /// Switch on one of the planted bugs; `selftest --list` names them
    #[arg(long, value_name = "NAME", value_parser = parse_bug)]
    plant: Option<Bug>,
    /// How long one run may take before it is a hang [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// Run the executor in this process, with no watchdog: for debuggers and emulators
    #[arg(long, conflicts_with = "timeout")]
    in_process: bool,
    #[command(flatten)]
    pub settings: SettingsArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Executor settings, in place of a case's own")]
pub struct SettingsArgs {
    /// The lane limit, from 1 to 1024
    #[arg(long, value_name = "N", value_parser = parse_lanes)]
    lanes: Option<usize>,
    /// When live lanes are packed together
    #[arg(long, value_name = "MODE", value_parser = one_of(&Select::ALL, Select::name, Select::about))]
    select: Option<Select>,
    /// The vector level
    #[arg(long, value_name = "NAME", value_parser = one_of(&Level::ALL, Level::name, Level::about))]
    level: Option<Level>,
}

impl CheckArgs {
    /// Whether no cases were chosen, so that those of the gate run.
    pub fn is_gate(&self) -> bool {
        self.paths.is_empty() && self.seeds.is_empty() && self.mutate.is_empty()
    }
}

impl RecipeArgs {
    pub fn recipe(&self) -> Recipe {
        Recipe { source: self.source, ..Recipe::default() }
    }
}

impl Jobs {
    pub fn count(&self) -> NonZeroUsize {
        self.jobs.or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
    }
}

impl EngineArgs {
    pub fn launcher(&self) -> Result<Launcher> {
        let (bug, timeout) = (self.plant, self.timeout.unwrap_or(TIMEOUT));
        if self.in_process {
            return Ok(Launcher::InProcess { bug });
        }
        // Child processes must be stopped on Ctrl-C. Without any, it may end a hung executor at once.
        interrupt::defer(Again::Waits)?;
        let Some(command) = &self.engine else { return Ok(Launcher::Worker { bug, timeout }) };
        let command = shlex::split(command).filter(|words| !words.is_empty());
        let command = command
            .ok_or_else(|| Error::usage("`--engine` takes a command, with its quotes closed"))?;
        Ok(Launcher::Outside { command, timeout })
    }
}

impl RunArgs {
    /// The settings that were given, if the chosen way has them.
    pub fn tuning(&self) -> Result<Tuning> {
        let SettingsArgs { lanes, select, level } = self.settings;
        let sizes_batches = lanes.is_some() || select.is_some();
        match self.way {
            RunWay::Reference if sizes_batches || level.is_some() => Err(Error::usage(
                "`--lanes`, `--select` and `--level` have no effect on `--way reference`",
            )),
            RunWay::Rounds if sizes_batches => {
                Err(Error::usage("`--lanes` and `--select` have no effect on `--way rounds`"))
            }
            _ => self.settings.tuning(),
        }
    }
}

impl SettingsArgs {
    pub fn tuning(&self) -> Result<Tuning> {
        match self.level {
            Some(level) if !level.is_available() => Err(Error::usage(lacks(level))),
            level => Ok(Tuning {
                lanes: self.lanes,
                select: self.select,
                level: level.map(LevelChoice::Exactly),
                ..Tuning::default()
            }),
        }
    }
}

/// Says that this CPU cannot run `level`.
pub fn lacks(level: Level) -> String {
    format!(
        "this CPU lacks the vector level {}; its best is {}",
        level.name(),
        Level::best().name()
    )
}

fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    name: fn(T) -> &'static str,
    about: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let values = all.iter().map(|&one| PossibleValue::new(name(one)).help(about(one)));
    PossibleValuesParser::new(values)
        .try_map(move |text| crate::case::by_name("known", all, name, &text))
}

/// A variant's doc comment.
fn about(variant: impl EnumMessage) -> &'static str {
    variant.get_documentation().unwrap_or_default()
}

fn parse_bug(text: &str) -> Result<Bug, &'static str> {
    let bug = Bug::ALL.into_iter().find(|bug| bug.name() == text);
    bug.ok_or("no planted bug has this name; `lockstep selftest --list` prints them")
}

fn parse_jobs(text: &str) -> Result<NonZeroUsize, String> {
    let jobs = text.parse().ok().filter(|jobs: &NonZeroUsize| jobs.get() <= MOST_JOBS);
    jobs.ok_or_else(|| format!("expected a number from 1 to {MOST_JOBS}"))
}

/// A duration with its unit, or a number of seconds.
fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).map_err(|cause| cause.to_string())?,
        Err(_) => humantime::parse_duration(text).map_err(|cause| cause.to_string())?,
    };
    if duration.is_zero() { Err("it must be longer than zero".to_owned()) } else { Ok(duration) }
}
