//! `lockstep check`: chooses the campaign, reports each new finding at once, and sums up.

use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Instant, SystemTime};

use super::args::CheckArgs;
use super::ledger::Ledger;
use super::progress::Progress;
use super::{Status, gate, warn};
use crate::campaign::{Aim, CASES, Campaign, GATE_SEEDS, Origin, Parent, Shard, Target};
use crate::case::{Case, Tuning};
use crate::corpus::{Entry, Kind};
use crate::engine::{Launcher, Tested};
use crate::error::{Error, Result};
use crate::generate::{self, Recipe, Seed};
use crate::interrupt::{self, Again};
use crate::oracle::{Skip, Tally};
use crate::report::{Detail, Report, Reporter};
use crate::summary::{MarkRule, Summary};
use crate::triage::Sighting;

/// The folder whose cases the gate runs, where there is one.
const SAVED_CASES: &str = "seeds";

pub fn check(args: &CheckArgs, own: Tested) -> Result<Status> {
    args.results.begin();
    let (mut summary, start) = (Summary::default(), Instant::now());
    summary.time.started = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    (summary.shard, summary.generator) = (args.shard.unwrap_or_default(), generate::VERSION);
    summary.commit = args.results.json.then(commit).flatten();
    let ended = panic::catch_unwind(AssertUnwindSafe(|| examine(args, own, &mut summary)))
        .unwrap_or_else(|_| Err(Error::usage("lockstep itself panicked, which is a bug in it")));
    summary.time.seconds = start.elapsed().as_secs_f64();
    args.results.conclude(&mut summary, ended)
}

/// The commit that is checked out here, if this is a work tree of git.
fn commit() -> Option<String> {
    let git = Command::new("git").args(["rev-parse", "HEAD"]).stdin(Stdio::null()).output().ok()?;
    git.status.success().then(|| String::from_utf8_lossy(&git.stdout).trim().to_owned())
}

/// Runs the campaign. However that ends, `summary` holds what it has found.
fn examine(args: &CheckArgs, own: Tested, summary: &mut Summary) -> Result<()> {
    let launcher = args.engine.launcher(&args.recipe, own)?;
    if launcher.timeout.is_none() {
        interrupt::defer(Again::Ends)?;
    }
    let campaign = campaign(args, &launcher)?;
    summary.seeds = campaign.seeds.iter().map(Seed::to_string).collect();
    summary.options = options(args, &campaign, &launcher);
    summary.mark_rule = mark_rule(args, &campaign, &launcher);
    let progress = Progress::new(campaign.size(), campaign.time);
    let reporter = Reporter {
        launcher: &launcher,
        out: Some(&args.saving.out),
        program: &super::program(),
        time: args.saving.minimize_time,
        progress: &|shrinkage| progress.minimising(shrinkage),
    };
    let show =
        |report: &Report| progress.aside(|| args.results.show(report.render(Detail::Batch) + "\n"));
    let compares = !campaign.ends_at_a_finding || campaign.shard != Shard::WHOLE;
    let (mut ledger, mut tally) = (Ledger::new(&reporter, &progress, compares), Tally::default());
    ledger.learn(&args.known, summary)?;
    let ended = campaign.run(&launcher, |origin, verdict| {
        tally.add(&verdict.tally);
        progress.advance(tally.cases);
        if let Origin::File(entry) = origin {
            summary.warnings.extend(entry.warning.clone());
        }
        summary.warnings.extend(verdict.warning.map(|text| format!("{}: {text}", origin.name())));
        match verdict.skip {
            Some(Skip::Unsupported) => summary.unsupported += 1,
            Some(Skip::Uses(feature)) => *summary.skipped.entry(feature).or_default() += 1,
            None => {
                summary.sources.insert(origin.source());
                if let Some(finding) = &verdict.finding {
                    let sighting =
                        Sighting { job: &campaign.job(origin), finding, tally: &verdict.tally };
                    ledger.enter(summary, origin, &sighting)?.iter().try_for_each(show)?;
                } else if let Origin::File(entry @ Entry { kind: Kind::Artifact, .. }) = origin {
                    summary.not_reproduced.push(entry.name.clone());
                }
            }
        }
        let goes_on = args.keep_going || summary.findings.is_empty();
        Ok(if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    });
    summary.count(&tally, launcher.is_executor());
    ended?;
    if summary.cases > 0 && summary.sources.is_empty() {
        let why = match summary.skipped.keys().next() {
            Some(feature) if summary.unsupported == 0 => {
                format!("they use `{feature}`; see `--with` and `--without`")
            }
            _ => {
                "the engine supported none of them; `--without` leaves out what it lacks".to_owned()
            }
        };
        return Err(Error::usage(format!("no case was checked: {why}")));
    }
    gate::apply_rules(summary).iter().try_for_each(show)
}

/// The cases at each of `paths`, which must have some.
fn entries(paths: &[PathBuf], tested: &Tested) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for path in paths {
        let found = Entry::all_at(path)?;
        if found.is_empty() {
            let cause = "it holds no `.aup` file and no libFuzzer artifact";
            return Err(Error::file("check", path, cause));
        }
        entries.extend(found.into_iter().map(|entry| entry.for_engine(tested)));
    }
    Ok(entries)
}

/// The cases at `paths` that have a statement to edit and an event that runs it. Some must.
fn parents(paths: &[PathBuf], recipe: Recipe, tested: &Tested) -> Result<Vec<Parent>> {
    let mut parents = Vec::new();
    for entry in entries(paths, tested)? {
        entry.warning.as_deref().into_iter().for_each(warn);
        let has_mutants = |case: &Case| recipe.mutant(case, &Seed::from(0).case(0)).is_some();
        match entry.file()?.map(|file| file.case).filter(has_mutants) {
            Some(case) => parents.push(Parent { name: entry.name, case }),
            None => warn(&format!("{} has nothing to mutate", entry.name)),
        }
    }
    if parents.is_empty() && !paths.is_empty() {
        return Err(Error::usage("`--mutate` needs a case that sends an event to a handler"));
    }
    Ok(parents)
}

fn aims(targets: &[Target], recipe: Recipe, seed: &Seed, launcher: &Launcher) -> Result<Vec<Aim>> {
    let mut examiner = launcher.launch();
    let aim = |&target: &Target| {
        let obstacle = match target {
            Target::Mark(_) if !launcher.is_executor() => "only the executor has paths",
            Target::Mark(mark) if mark.path().is_some_and(|it| launcher.off().contains(it)) => {
                "it is off"
            }
            Target::Feature(feature) if !recipe.features.has(feature) => {
                "cases may not use it; see `--with` and `--without`"
            }
            _ => return Aim::take(target, recipe, seed, &mut *examiner),
        };
        Err(Error::usage(format!("cannot aim at `{}`: {obstacle}", target.name())))
    };
    targets.iter().map(aim).collect()
}

fn campaign(args: &CheckArgs, launcher: &Launcher) -> Result<Campaign> {
    let (mut files, mut seeds) = (entries(&args.paths, &launcher.tested)?, args.seeds.clone());
    let recipe = args.recipe.recipe(launcher);
    if args.is_gate() {
        files.extend(Entry::fixed_sources());
        if Path::new(SAVED_CASES).is_dir() {
            files.extend(Entry::all_at(Path::new(SAVED_CASES))?);
        }
        seeds.extend(GATE_SEEDS.map(Into::into));
    } else if seeds.is_empty() && !(args.mutate.is_empty() && args.aim.is_empty()) {
        seeds.push(GATE_SEEDS[0].into());
    }
    if seeds.is_empty() && (args.cases.is_some() || args.time.is_some() || recipe.source.is_some())
    {
        return Err(Error::usage(
            "`--cases`, `--time` and `--source` are about generated cases: give a `--seed` with the paths",
        ));
    }
    let overrides = args.engine.settings.tuning()?;
    Ok(Campaign {
        files,
        sweeps: args.is_gate()
            && args.cases.is_none()
            && args.time.is_none()
            && recipe.source.is_none(),
        aims: seeds
            .first()
            .map_or(Ok(Vec::new()), |seed| aims(&args.aim, recipe, seed, launcher))?,
        seeds,
        recipe,
        parents: parents(&args.mutate, recipe, &launcher.tested)?,
        cases: args.cases.or(args.time.is_none().then_some(CASES)),
        time: args.time,
        shard: args.shard.unwrap_or_default(),
        jobs: args.jobs.count(),
        overrides,
        ends_at_a_finding: !args.keep_going && args.known.is_empty(),
    })
}

/// What shards must have in common, besides their seeds, to be parts of one campaign.
fn options(args: &CheckArgs, campaign: &Campaign, launcher: &Launcher) -> Vec<String> {
    let paths = |option: &str, paths: &[PathBuf]| {
        paths.iter().map(|path| format!("{option}{}", path.display())).collect::<Vec<_>>()
    };
    let mut options = [paths("", &args.paths), paths("--mutate ", &args.mutate)].concat();
    options.extend(args.aim.iter().map(|target| format!("--aim {}", target.name())));
    options.extend(campaign.cases.map(|cases| format!("--cases {cases}")));
    options
        .extend(campaign.time.map(|time| format!("--time {}", humantime::format_duration(time))));
    options
        .extend(campaign.recipe.source.map(|source| format!("--source {}", <&str>::from(source))));
    options
        .extend(campaign.overrides.to_string().split_terminator(' ').map(|it| format!("--{it}")));
    let untimed = Launcher { timeout: None, ..launcher.clone() };
    options.extend(untimed.options().chunks(2).map(|option| option.join(" ")));
    options
}

/// Every mark must be reached only if every case of the gate runs, as drawn.
fn mark_rule(args: &CheckArgs, campaign: &Campaign, launcher: &Launcher) -> MarkRule {
    let why = if !args.is_gate() || !launcher.is_executor() {
        return MarkRule::NotTheGate;
    } else if args.time.is_some() || campaign.cases < Some(CASES) {
        "`--cases` or `--time` chose the cases"
    } else if campaign.recipe != Recipe::default() {
        "the cases were not the usual mix"
    } else if campaign.overrides != Tuning::default() || !launcher.off().is_empty() {
        "the settings were given, and not drawn"
    } else {
        return if campaign.shard == Shard::WHOLE { MarkRule::Due } else { MarkRule::Deferred };
    };
    MarkRule::Skipped(why.to_owned())
}
