//! `lockstep gen`, `repro` and `minimize`: one case, made or examined again.

use std::path::Path;

use super::args::{EngineArgs, MinimizeArgs, ReproArgs, lacks};
use super::progress::Progress;
use super::{Status, say, tell};
use crate::case::{LevelChoice, Tuning};
use crate::corpus::{Entry, Kind};
use crate::engine::{Job, Launcher, confirm};
use crate::error::{Error, Result};
use crate::generate::{Draft, Recipe, StampedId};
use crate::oracle::{Check, Depth, Finding};
use crate::report::summary::counted;
use crate::report::{Detail, Report, Reporter, printable};

/// A case that fails.
struct Failure {
    entry: Entry,
    launcher: Launcher,
    finding: Finding,
}

/// Examines the case, and says so if it passes.
fn examine(case: &Path, recipe: Recipe, args: &EngineArgs) -> Result<Option<Failure>> {
    let (entry, overrides) = (Entry::of_argument(case, recipe)?, args.settings.tuning()?);
    let launcher = args.launcher()?;
    let own = entry.file()?.map(|file| file.case.tuning).unwrap_or_default();
    let depth = if own == Tuning::default() { Depth::Drawn } else { Depth::Own };
    let (mut engine, job) =
        (launcher.launch(), Job { subject: entry.subject.clone(), overrides, depth });
    let verdict = engine.examine(&job).and_then(|first| confirm(&mut *engine, &job, first));
    let verdict = verdict.map_err(|error| error.in_case(&entry.name))?;
    verdict.warning.iter().for_each(|warning| tell(format_args!("warning: {warning}\n")));
    if let Some(finding) = verdict.finding {
        return Ok(Some(Failure { entry, launcher, finding }));
    }
    let read_as = if entry.kind == Kind::Artifact { ", read as a fuzzer's artifact," } else { "" };
    let (name, rounds) = (printable(&entry.name) + read_as, counted(verdict.tally.rounds, "round"));
    match overrides
        .or(own)
        .level
        .filter(|level| launcher.is_executor() && !level.asked().is_available())
    {
        Some(LevelChoice::Exactly(level)) => {
            return Err(Error::usage(format!(
                "cannot tell whether {name} still fails: {}, where the case passes",
                lacks(level)
            )));
        }
        Some(LevelChoice::AtMost(level)) => say(format_args!(
            "{name} agrees over {rounds}, but not at the level drawn for it: {}.\n\
             This says nothing about a finding at {}.\n",
            lacks(level),
            level.name()
        ))?,
        None => say(format_args!("ok: {name} agrees over {rounds}\n"))?,
    }
    Ok(None)
}

pub fn generate(stamped: &StampedId, recipe: Recipe) -> Result<()> {
    let Draft { case, steps } = recipe.draft(&stamped.id);
    stamped.confirm(&case).map_err(Error::usage)?;
    say(format_args!(
        "# Case {}\n# Made by: {}\n{case}",
        stamped.id.stamped(&case),
        steps.join(", ")
    ))
}

pub fn repro(args: &ReproArgs) -> Result<Status> {
    let Some(Failure { entry, launcher, mut finding }) =
        examine(&args.case, args.recipe.recipe(), &args.engine)?
    else {
        return Ok(Status::Agreed);
    };
    let text = entry.subject.text().unwrap_or_default();
    if launcher.is_executor()
        && matches!(finding.check, Check::Results | Check::Audit | Check::Panic)
    {
        let job =
            Job { subject: entry.subject, overrides: finding.tuning, depth: Depth::Diagnosed };
        let diagnosed = launcher.launch().examine(&job);
        finding = diagnosed.ok().and_then(|verdict| verdict.finding).unwrap_or(finding);
    }
    let mut report = Report::of(entry.name, finding, text);
    if args.trace && report.finding.batch.is_none() {
        report.warnings.push("there is no batch to trace: the case fails without any, or the executor did not survive".to_owned());
    }
    say(report.render(if args.trace { Detail::Passes } else { Detail::Batch }))?;
    Ok(Status::Finding)
}

pub fn minimize(args: &MinimizeArgs) -> Result<Status> {
    let Some(Failure { entry, launcher, finding }) =
        examine(&args.case, args.recipe.recipe(), &args.engine)?
    else {
        return Ok(Status::Agreed);
    };
    let progress = Progress::new(None, None);
    let reporter = Reporter {
        launcher: &launcher,
        out: Some(&args.saving.out),
        program: &super::program(),
        time: args.saving.minimize_time,
        progress: &|shrinkage| progress.minimising(shrinkage),
    };
    let report = reporter.investigate(&entry, finding)?;
    drop(progress);
    say(report.render(Detail::Batch))?;
    Ok(Status::Finding)
}
