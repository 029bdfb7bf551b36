//! `lockstep check`: chooses the campaign, reports each new finding at once, and sums up.

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::args::CheckArgs;
use super::progress::Progress;
use super::{Status, tell};
use crate::campaign::{CASES, Campaign, GATE_SEEDS, OnFinding, Origin, Parent, Shard};
use crate::case::{Case, Tuning};
use crate::corpus::{Entry, Kind};
use crate::engine::Launcher;
use crate::error::{Error, Result};
use crate::generate::forms::Unseen;
use crate::generate::{Recipe, Seed};
use crate::interrupt::{self, Again};
use crate::oracle::{Check, Finding};
use crate::report::summary::{Group, MarkRule, Summary};
use crate::report::{Detail, Report, Reporter, printable};

/// The folder whose cases the gate runs, where there is one.
const SAVED_CASES: &str = "seeds";

pub fn check(args: &CheckArgs) -> Result<Status> {
    args.results.begin();
    let (mut summary, start) = (Summary::default(), Instant::now());
    let ended = panic::catch_unwind(AssertUnwindSafe(|| examine(args, &mut summary)))
        .unwrap_or_else(|_| Err(Error::usage("lockstep itself panicked, which is a bug in it")));
    summary.elapsed = start.elapsed();
    args.results.conclude(&mut summary, ended)
}

/// Runs the campaign. However that ends, `summary` holds what it has found.
fn examine(args: &CheckArgs, summary: &mut Summary) -> Result<()> {
    let launcher = args.engine.launcher()?;
    if matches!(launcher, Launcher::InProcess { .. }) {
        interrupt::defer(Again::Ends)?;
    }
    let campaign = campaign(args)?;
    (summary.has_marks, summary.has_seeds) = (launcher.is_executor(), !campaign.seeds.is_empty());
    let mark_rule = mark_rule(args, &campaign, &launcher);
    if mark_rule != MarkRule::NotTheGate {
        summary.mark_rule = MarkRule::Skipped("the run ended early or had a finding");
    }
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
    campaign.run(&launcher, |origin, verdict| {
        summary.tally.add(&verdict.tally);
        progress.advance(summary.tally.cases);
        summary.warnings.extend(verdict.warning.map(|text| format!("{}: {text}", origin.name())));
        let groups = summary.sources.entry(origin.source()).or_default();
        let Some(finding) = verdict.finding else {
            if let Origin::File(entry @ Entry { kind: Kind::Artifact, .. }) = origin {
                summary.not_reproduced.push(entry.name.clone());
            }
            return Ok(());
        };
        // Two files that fail their own `expect`s have two things to mend, however alike they look.
        let is_same = |group: &Group| {
            finding.check != Check::Expect && group.report.finding.signature == finding.signature
        };
        let entry = origin.entry();
        if let Some(group) = summary.groups.iter().position(is_same) {
            summary.groups[group].others.push(entry.name);
            groups.extend((!groups.contains(&group)).then_some(group));
            return Ok(());
        }
        progress.aside(|| tell(printable(&format!("{}: {}\n", entry.name, finding.signature))));
        // The finding is on record before anything more can go wrong.
        let (group, text) = (summary.groups.len(), entry.subject.text().unwrap_or_default());
        let report = Report::of(entry.name.clone(), finding.clone(), text);
        summary.groups.push(Group { report, others: Vec::new() });
        groups.push(group);
        summary.groups[group].report = reporter.investigate(&entry, finding)?;
        show(&summary.groups[group].report)
    })?;
    if mark_rule != MarkRule::Applied || summary.groups.is_empty() {
        summary.mark_rule = mark_rule;
    }
    if summary.mark_rule == MarkRule::Applied {
        let missed = summary.missed_marks().into_iter().map(str::to_owned).collect();
        let lack = "no case took these paths of the executor";
        require(summary, "marks", "reached", lack, missed).map_or(Ok(()), show)?;
        let lack = "no seed's cases have these forms of the syntax tree";
        require(summary, "forms", "generated", lack, missed_forms(&campaign))
            .map_or(Ok(()), show)?;
    }
    Ok(())
}

/// The cases at each of `paths`, which must have some.
fn entries(paths: &[PathBuf]) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for path in paths {
        let found = Entry::all_at(path)?;
        if found.is_empty() {
            let cause = "it holds no `.aup` file and no libFuzzer artifact";
            return Err(Error::file("check", path, cause));
        }
        entries.extend(found);
    }
    Ok(entries)
}

/// The cases at `paths` that have a statement to edit and an event that runs it. Some must.
fn parents(paths: &[PathBuf], recipe: Recipe) -> Result<Vec<Parent>> {
    let mut parents = Vec::new();
    for entry in entries(paths)? {
        let has_mutants = |case: &Case| recipe.mutant(case, &Seed::from(0).case(0)).is_some();
        match entry.file()?.map(|file| file.case).filter(has_mutants) {
            Some(case) => parents.push(Parent { name: entry.name, case }),
            None => tell(printable(&format!("warning: {} has nothing to mutate\n", entry.name))),
        }
    }
    if parents.is_empty() && !paths.is_empty() {
        return Err(Error::usage("`--mutate` needs a case that sends an event to a handler"));
    }
    Ok(parents)
}

fn campaign(args: &CheckArgs) -> Result<Campaign> {
    let (mut files, mut seeds) = (entries(&args.paths)?, args.seeds.clone());
    let recipe = args.recipe.recipe();
    if args.is_gate() {
        files.extend(Entry::fixed_sources());
        if Path::new(SAVED_CASES).is_dir() {
            files.extend(Entry::all_at(Path::new(SAVED_CASES))?);
        }
        seeds.extend(GATE_SEEDS.map(Into::into));
    } else if seeds.is_empty() && !args.mutate.is_empty() {
        seeds.push(GATE_SEEDS[0].into());
    }
    if seeds.is_empty() && (args.cases.is_some() || args.time.is_some() || recipe.source.is_some())
    {
        return Err(Error::usage(
            "`--cases`, `--time` and `--source` are about generated cases: give a `--seed` with the paths",
        ));
    }
    Ok(Campaign {
        files,
        sweeps: args.is_gate()
            && args.cases.is_none()
            && args.time.is_none()
            && recipe.source.is_none(),
        seeds,
        recipe,
        parents: parents(&args.mutate, recipe)?,
        cases: args.cases.or(args.time.is_none().then_some(CASES)),
        time: args.time,
        shard: args.shard.unwrap_or(Shard::WHOLE),
        jobs: args.jobs.count(),
        overrides: args.engine.settings.tuning()?,
        on_finding: if args.keep_going { OnFinding::KeepGoing } else { OnFinding::Stop },
    })
}

/// Every mark must be reached only if every case of the gate runs, as drawn.
fn mark_rule(args: &CheckArgs, campaign: &Campaign, launcher: &Launcher) -> MarkRule {
    if !args.is_gate() || !launcher.is_executor() {
        MarkRule::NotTheGate
    } else if campaign.shard != Shard::WHOLE {
        MarkRule::Skipped("this is one shard")
    } else if args.time.is_some() || campaign.cases < Some(CASES) {
        MarkRule::Skipped("`--cases` or `--time` chose the cases")
    } else if campaign.recipe != Recipe::default() {
        MarkRule::Skipped("the cases were not the usual mix")
    } else if campaign.overrides != Tuning::default() {
        MarkRule::Skipped("the settings were given, and not drawn")
    } else {
        MarkRule::Applied
    }
}

/// The forms of the syntax tree that none of the seeds' cases has. A few hundred cases have them all.
fn missed_forms(campaign: &Campaign) -> Vec<String> {
    let mut unseen = Unseen::default();
    let ids = (0..CASES).flat_map(|index| campaign.seeds.iter().map(move |seed| seed.case(index)));
    for id in ids {
        unseen.see(&campaign.recipe.draft(&id).case.program);
        if unseen.is_empty() {
            break;
        }
    }
    unseen.names()
}

/// One of the gate's rules on its cases as a whole. It adds a finding if any of `things` were `missed`.
fn require<'a>(
    summary: &'a mut Summary,
    things: &str,
    done: &str,
    lack: &str,
    missed: Vec<String>,
) -> Option<&'a Report> {
    let groups = summary.sources.entry(things.to_owned()).or_default();
    missed.first()?;
    let message = format!("{lack}, so nothing checks them:\n  {}", missed.join("\n  "));
    let finding = Finding::new(Check::Expect, format!("gate: {things} not {done}"), message);
    groups.push(summary.groups.len());
    let report = Report::of("the gate".to_owned(), finding, String::new());
    summary.groups.push(Group { report, others: Vec::new() });
    summary.groups.last().map(|group| &group.report)
}
