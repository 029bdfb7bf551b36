//! The groups of options that several commands share, and what each comes to.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use lockstep_executor::{Bug, Level, Path, Select};
use strum::VariantArray;

use super::values::{
    one_of, parse_bug, parse_duration, parse_feature, parse_features, parse_jobs, parse_path,
};
use crate::case::{LevelChoice, Tuning, parse_lanes};
use crate::engine::{Launcher, TIMEOUT, Tested};
use crate::error::{Error, Result};
use crate::generate::{Feature, Recipe, Source};
use crate::interrupt::{self, Again};

/// The options that mean nothing to an outside command.
const OF_THE_EXECUTOR: [&str; 6] = ["plant", "off", "in_process", "lanes", "select", "level"];

/// What generated cases are made from. An id names a case only together with these.
#[derive(Args)]
#[command(next_help_heading = "What cases may use")]
pub struct RecipeArgs {
    /// Do without these parts of the language; `list features` names them
    #[arg(long, value_name = "FEATURE", num_args = 1.., value_delimiter = ',', value_parser = parse_feature)]
    without: Vec<Feature>,
    /// Use these too, or `all`. Another engine gets the newer ones only in this way
    #[arg(long, value_name = "FEATURE", num_args = 1.., value_delimiter = ',', value_parser = parse_features)]
    with: Vec<Vec<Feature>>,
    /// `work`, for an engine that counts no rounds: it is not compared, and no case meets its limit
    #[arg(long, value_name = "WHAT", hide_possible_values = true)]
    ignore: Option<Ignored>,
    /// Generate cases from this source alone, of those in `list sources`
    #[arg(long, value_name = "NAME", hide_possible_values = true, value_parser = one_of(Source::VARIANTS, Into::into))]
    source: Option<Source>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Ignored {
    Work,
}

/// Where findings are saved, unless `--out` says otherwise.
pub const FINDINGS: &str = "findings";

#[derive(Args)]
#[command(next_help_heading = "Results")]
pub struct SavingArgs {
    /// Where findings are saved
    #[arg(long, value_name = "DIR", default_value = FINDINGS)]
    pub out: PathBuf,
    /// Minimise each finding for at most this long, and keep the smallest case so far
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, alias = "minimise-time")]
    pub minimize_time: Option<Duration>,
}

#[derive(Args)]
#[command(next_help_heading = "Results")]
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
pub struct Jobs {
    /// How many cases run at once [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = parse_jobs)]
    jobs: Option<NonZeroUsize>,
}

#[derive(Args)]
#[command(next_help_heading = "What is under test")]
pub struct EngineArgs {
    /// Test this command in place of the executor: `CMD FILE` prints the lines of `run --json`
    #[arg(long, value_name = "CMD", conflicts_with_all = OF_THE_EXECUTOR)]
    engine: Option<String>,
    /// The same for one process that reads a case's path from each line, and ends its answer with `done`
    #[arg(long, value_name = "CMD", conflicts_with = "engine", conflicts_with_all = OF_THE_EXECUTOR)]
    engine_server: Option<String>,
    /// Switch on a planted bug, of those in `selftest --list`; may be repeated
    #[arg(long, value_name = "NAME", value_parser = parse_bug)]
    plant: Vec<Bug>,
    /// Switch these paths of the executor off; `list paths` names them
    #[arg(long, value_name = "NAME", num_args = 1.., value_delimiter = ',', value_parser = parse_path)]
    off: Vec<Path>,
    /// How long one run may take before it is a hang [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// Run it in this process, with no watchdog: for debuggers and emulators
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
    pub(super) lanes: Option<usize>,
    /// When live lanes are packed together: once few are left, or at every branch
    #[arg(long, value_name = "MODE", value_parser = one_of(&Select::ALL, Select::name))]
    pub(super) select: Option<Select>,
    /// The vector level
    #[arg(long, value_name = "NAME", value_parser = one_of(&Level::ALL, Level::name))]
    pub(super) level: Option<Level>,
}

impl RecipeArgs {
    /// An engine's own terms, as these options change them.
    pub fn narrow(&self, mut launcher: Launcher) -> Result<Launcher> {
        for &feature in self.with.iter().flatten() {
            launcher.features = launcher.features.with(feature);
        }
        for &feature in &self.without {
            launcher.features = launcher.features.without(feature);
        }
        if self.ignore.is_some() || launcher.ignores_work {
            launcher = launcher.ignoring_work();
        }
        let mut named = self.with.iter().filter(|named| named.len() == 1).flatten();
        match named.find(|&&feature| !launcher.features.has(feature)) {
            Some(&feature) => Err(Error::usage(format!(
                "`--with {}` has no effect, since that feature, or one that it is a part of, is ruled out",
                <&str>::from(feature)
            ))),
            None => Ok(launcher),
        }
    }

    pub fn recipe(&self, launcher: &Launcher) -> Recipe {
        Recipe { source: self.source, features: launcher.features }
    }
}

impl Jobs {
    pub fn count(&self) -> NonZeroUsize {
        self.jobs.or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
    }
}

impl EngineArgs {
    /// The engine that the options name, or else the program's `own`.
    pub fn launcher(&self, recipe: &RecipeArgs, own: Tested) -> Result<Launcher> {
        let words = |option: &str, command: &str| {
            let unread =
                || Error::usage(format!("`{option}` takes a command, with its quotes closed"));
            shlex::split(command).filter(|words| !words.is_empty()).ok_or_else(unread)
        };
        let is_of_executor = !self.plant.is_empty()
            || !self.off.is_empty()
            || self.settings.tuning()? != Tuning::default();
        let tested = match (&self.engine, &self.engine_server, own) {
            (Some(command), ..) => Tested::Command(words("--engine", command)?),
            (_, Some(command), _) => Tested::Server(words("--engine-server", command)?),
            (.., Tested::Linked(_)) if is_of_executor => {
                return Err(Error::usage(
                    "`--plant`, `--off`, `--lanes`, `--select` and `--level` are about lockstep's \
                     executor, not this engine",
                ));
            }
            (.., linked @ Tested::Linked(_)) => linked,
            _ => Tested::Executor {
                bugs: self.plant.iter().copied().collect(),
                off: self.off.iter().copied().collect(),
            },
        };
        // Child processes must be stopped on Ctrl-C. Without any, it may end a hung engine at once.
        if !self.in_process {
            interrupt::defer(Again::Waits)?;
        }
        let timeout = (!self.in_process).then(|| self.timeout.unwrap_or(TIMEOUT));
        recipe.narrow(Launcher { timeout, ..Launcher::of(tested) })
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
