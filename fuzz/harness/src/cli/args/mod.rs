//! The command line's grammar and help.

mod groups;
mod values;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use lockstep_executor::{Bug, Path};

pub use self::groups::{EngineArgs, FINDINGS, RecipeArgs, ResultArgs, lacks};
use self::groups::{Jobs, SavingArgs, SettingsArgs};
use self::values::{parse_bug, parse_duration, parse_path};
use crate::campaign::{Shard, Target};
use crate::case::Tuning;
use crate::error::{Error, Result};
use crate::generate::{Seed, StampedId};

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
  lockstep check --known open-bugs/
  lockstep check --engine 'python3 engine.py' --without lists --seed 1 --cases 200")]
    Check(Box<CheckArgs>),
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
    /// Join the `--json` results of a campaign's shards
    #[command(after_help = "Example:\n  lockstep merge shard-*.json --junit results.xml")]
    Merge(MergeArgs),
    /// Print a generated case, or write a folder of them
    #[command(after_help = "\
Examples:
  lockstep gen 23:417 > case.aup
  lockstep gen --seed 1 --cases 500 --without lists --bless --out suite")]
    Gen(GenArgs),
    /// Name the executor's paths, or the language's features
    List {
        /// What to list
        what: Listed,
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
        /// Also print each plan's operations
        #[arg(long)]
        plan: bool,
        /// Print them after each pass of the planner that changes them
        #[arg(long, conflicts_with = "plan")]
        passes: bool,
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
        #[command(flatten)]
        recipe: RecipeArgs,
        #[command(flatten)]
        engine: EngineArgs,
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
    /// Check cases that take these paths or use these features; `list` names them
    #[arg(long, value_name = "NAME", num_args = 1.., value_delimiter = ',', conflicts_with = "mutate")]
    pub aim: Vec<Target>,
    /// Run only the Kth of N equal parts, from 1
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
    #[command(flatten)]
    pub jobs: Jobs,
    /// Go on after a finding, with one entry for each bug
    #[arg(long)]
    pub keep_going: bool,
    /// Saved findings of bugs that are not fixed yet; cases that show one of them do not fail the run
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub known: Vec<PathBuf>,
    #[command(flatten)]
    pub recipe: RecipeArgs,
    #[command(flatten)]
    pub saving: SavingArgs,
    #[command(flatten)]
    pub results: ResultArgs,
    #[command(flatten)]
    pub engine: EngineArgs,
}

#[derive(Args)]
pub struct MergeArgs {
    /// What `check --json` printed for each shard
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub results: ResultArgs,
}

#[derive(Args)]
pub struct GenArgs {
    /// The id of the case to print
    #[arg(value_name = "SEED:INDEX", required_unless_present = "seeds", conflicts_with_all = ["seeds", "cases", "out"])]
    pub id: Option<StampedId>,
    /// Write the first cases of these seeds
    #[arg(long = "seed", value_name = "SEED", num_args = 1.., value_delimiter = ',', requires = "out")]
    pub seeds: Vec<Seed>,
    /// How many cases each seed gives
    #[arg(long, value_name = "N", default_value_t = 100)]
    pub cases: u64,
    /// Where they are written
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Add the reference's results as `expect`s, and leave out the executor's settings
    #[arg(long)]
    pub bless: bool,
    #[command(flatten)]
    pub recipe: RecipeArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Listed {
    /// The executor's optional paths, for `--off` and `--aim`
    Paths,
    /// Those and its other marks, for `--aim` and `expect mark`
    Marks,
    /// The parts of the language, for `--without`, `--with` and `--aim`
    Features,
    /// The ways to make cases, for `--source`
    Sources,
}

#[derive(Args)]
pub struct ReproArgs {
    /// An id, a case file or a libFuzzer artifact
    #[arg(value_name = "SEED:INDEX|FILE")]
    pub case: PathBuf,
    /// Show the passes of the first wrong batch
    #[arg(long, conflicts_with_all = ["engine", "engine_server"])]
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
    /// Switch these paths of the executor off; `list paths` names them
    #[arg(long, value_name = "NAME", num_args = 1.., value_delimiter = ',', value_parser = parse_path)]
    pub off: Vec<Path>,
    /// Rewrite the file's expected values from the reference
    #[arg(long, conflicts_with_all = ["way", "send", "off", "lanes", "select", "level"])]
    pub bless: bool,
    #[command(flatten)]
    pub settings: SettingsArgs,
}

#[derive(Args)]
pub struct SelftestArgs {
    /// Print the planted bugs' names, one a line
    #[arg(long, conflicts_with_all = ["seeds", "cases", "jobs", "timeout", "out", "json", "source", "with", "without", "ignore"])]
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
    pub jobs: Jobs,
    /// How long one run may take before it is a hang
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "2s")]
    pub timeout: Duration,
    /// Save the minimised cases here; without it only a real bug is saved, under `findings`
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub recipe: RecipeArgs,
}

impl CheckArgs {
    /// Whether no cases were chosen, so that those of the gate run.
    pub fn is_gate(&self) -> bool {
        self.paths.is_empty()
            && self.seeds.is_empty()
            && self.mutate.is_empty()
            && self.aim.is_empty()
    }
}

impl RunArgs {
    /// The settings that were given, if the chosen way has them.
    pub fn tuning(&self) -> Result<Tuning> {
        let SettingsArgs { lanes, select, level } = self.settings;
        let sizes_batches = lanes.is_some() || select.is_some();
        match self.way {
            RunWay::Reference if sizes_batches || level.is_some() || !self.off.is_empty() => {
                Err(Error::usage(
                    "`--off`, `--lanes`, `--select` and `--level` have no effect on `--way reference`",
                ))
            }
            RunWay::Rounds if sizes_batches => {
                Err(Error::usage("`--lanes` and `--select` have no effect on `--way rounds`"))
            }
            _ => self.settings.tuning(),
        }
    }
}
