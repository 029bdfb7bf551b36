//! `lockstep repro` and `minimize`: one case, examined again.

use std::path::Path;

use super::args::{EngineArgs, MinimizeArgs, RecipeArgs, ReproArgs, lacks};
use super::progress::Progress;
use super::{Status, say, warn};
use crate::case::LevelChoice;
use crate::corpus::{Entry, Kind};
use crate::engine::{Job, Launcher, Tested, confirm};
use crate::error::{Error, Result};
use crate::oracle::{Check, Depth, Finding, Skip};
use crate::report::{Detail, Report, Reporter, counted, printable};
use crate::triage::blame;

/// A case that fails.
struct Failure {
    entry: Entry,
    launcher: Launcher,
    finding: Finding,
}

/// Examines the case, and says so if it passes.
fn examine(
    case: &Path,
    recipe: &RecipeArgs,
    args: &EngineArgs,
    own: Tested,
) -> Result<Option<Failure>> {
    let (launcher, overrides) = (args.launcher(recipe, own)?, args.settings.tuning()?);
    let entry = Entry::of_argument(case, recipe.recipe(&launcher))?.for_engine(&launcher.tested);
    let own = entry.file()?.map(|file| file.case.tuning).unwrap_or_default();
    let (mut engine, job) = (launcher.launch(), entry.job(overrides)?);
    let verdict = engine.examine(&job).and_then(|first| confirm(&mut *engine, &job, first));
    let verdict = verdict.map_err(|error| error.in_case(&entry.name))?;
    entry.warning.iter().chain(&verdict.warning).for_each(|warning| warn(warning));
    if let Some(finding) = verdict.finding {
        return Ok(Some(Failure { entry, launcher, finding }));
    }
    if let Some(skip) = verdict.skip {
        let why = match skip {
            Skip::Unsupported => "the engine does not support it".to_owned(),
            Skip::Uses(feature) => format!("it uses `{feature}`; see `--with` and `--without`"),
        };
        return Err(Error::Unjudged(why).in_case(&entry.name));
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

pub fn repro(args: &ReproArgs, own: Tested) -> Result<Status> {
    if args.trace && matches!(own, Tested::Linked(_)) {
        return Err(Error::usage("`--trace` is about lockstep's executor, not this engine"));
    }
    let Some(Failure { entry, launcher, mut finding }) =
        examine(&args.case, &args.recipe, &args.engine, own)?
    else {
        return Ok(Status::Agreed);
    };
    let text = entry.subject.text().unwrap_or_default();
    if launcher.is_executor() {
        let mut examiner = launcher.launch();
        let job = Job { subject: entry.subject, overrides: finding.tuning, depth: Depth::Own };
        let mut comes_back = true;
        if matches!(finding.check, Check::Results | Check::Audit | Check::Panic) {
            let diagnosed = examiner.examine(&Job { depth: Depth::Diagnosed, ..job.clone() });
            let diagnosed = diagnosed.ok().and_then(|verdict| verdict.finding);
            comes_back = diagnosed.is_some();
            finding = diagnosed.unwrap_or(finding);
        }
        if comes_back {
            finding.needs = blame(&mut *examiner, &job, &finding).unwrap_or_default();
        }
    }
    let mut report = Report::of(entry.name, finding, text);
    if args.trace && report.finding.batch.is_none() {
        report.warnings.push("there is no batch to trace: the case fails without any, or the executor did not survive".to_owned());
    }
    say(report.render(if args.trace { Detail::Passes } else { Detail::Batch }))?;
    Ok(Status::Finding)
}

pub fn minimize(args: &MinimizeArgs, own: Tested) -> Result<Status> {
    let Some(Failure { entry, launcher, finding }) =
        examine(&args.case, &args.recipe, &args.engine, own)?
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
