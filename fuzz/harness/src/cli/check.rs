//! `lockstep check`: chooses the campaign, reports each new finding at once, and sums up.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::time::Instant;

use super::args::CheckArgs;
use super::progress::Progress;
use super::{Status, tell};
use crate::campaign::{CASES, Campaign, GATE_SEEDS, OnFinding, Origin, Shard};
use crate::case::Tuning;
use crate::corpus::{Entry, Kind};
use crate::engine::Launcher;
use crate::error::{Error, Result};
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
        let source = match origin {
            Origin::File(entry) => entry.name.clone(),
            Origin::Generated(id) => format!("seed {}", id.seed),
        };
        let groups = summary.sources.entry(source).or_default();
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
        require_every_mark(summary).map_or(Ok(()), show)?;
    }
    Ok(())
}

fn campaign(args: &CheckArgs) -> Result<Campaign> {
    let (mut files, mut seeds) = (Vec::new(), args.seeds.clone());
    for path in &args.paths {
        let found = Entry::all_at(path)?;
        if found.is_empty() {
            return Err(Error::file(
                "check",
                path,
                "it holds no `.aup` file and no libFuzzer artifact",
            ));
        }
        files.extend(found);
    }
    if files.is_empty() && seeds.is_empty() {
        files.extend(Entry::fixed_sources());
        if Path::new(SAVED_CASES).is_dir() {
            files.extend(Entry::all_at(Path::new(SAVED_CASES))?);
        }
        seeds.extend(GATE_SEEDS.map(Into::into));
    }
    if seeds.is_empty() && (args.cases.is_some() || args.time.is_some()) {
        return Err(Error::usage(
            "`--cases` and `--time` are about generated cases: give a `--seed` with the paths",
        ));
    }
    Ok(Campaign {
        files,
        seeds,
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
    if !args.paths.is_empty() || !args.seeds.is_empty() || !launcher.is_executor() {
        MarkRule::NotTheGate
    } else if campaign.shard != Shard::WHOLE {
        MarkRule::Skipped("this is one shard")
    } else if args.time.is_some() || campaign.cases < Some(CASES) {
        MarkRule::Skipped("`--cases` or `--time` chose the cases")
    } else if campaign.overrides != Tuning::default() {
        MarkRule::Skipped("the settings were given, and not drawn")
    } else {
        MarkRule::Applied
    }
}

/// Adds a finding for the marks that no case reached, if there are any.
fn require_every_mark(summary: &mut Summary) -> Option<&Report> {
    let missed = summary.missed_marks();
    let groups = summary.sources.entry("marks".to_owned()).or_default();
    missed.first()?;
    let message = format!(
        "no case took these paths of the executor, so nothing checks them:\n  {}",
        missed.join("\n  ")
    );
    let finding = Finding::new(Check::Expect, "gate: marks not reached".to_owned(), message);
    groups.push(summary.groups.len());
    let report = Report::of("the gate".to_owned(), finding, String::new());
    summary.groups.push(Group { report, others: Vec::new() });
    summary.groups.last().map(|group| &group.report)
}
