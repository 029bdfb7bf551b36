//! `lockstep check`: chooses the campaign, reports each new finding at once, and sums up.

use std::path::Path;
use std::time::Instant;

use super::args::CheckArgs;
use super::progress::Progress;
use super::{Status, say, tell};
use crate::campaign::{CASES, Campaign, GATE_SEEDS, OnFinding, Origin, Shard};
use crate::case::Tuning;
use crate::corpus::{Entry, Kind};
use crate::engine::Launcher;
use crate::error::{Error, Result};
use crate::oracle::{Check, Finding};
use crate::report::summary::{Group, Summary};
use crate::report::{Detail, Report, Reporter, files, printable};

/// The folder whose cases the gate runs, where there is one.
const SAVED_CASES: &str = "seeds";

pub fn check(args: &CheckArgs) -> Result<Status> {
    let (campaign, launcher) = (campaign(args)?, args.engine.launcher()?);
    let reporter =
        Reporter { launcher: &launcher, out: Some(&args.out), program: &super::program() };
    let show = |report: &Report| {
        let text = report.render(Detail::Batch) + "\n";
        if args.json {
            tell(text);
            return Ok(());
        }
        say(text)
    };
    let mut summary = Summary { has_marks: launcher.is_executor(), ..Summary::default() };
    let (mut progress, start) = (Progress::new(campaign.size(), campaign.time), Instant::now());
    let ended = campaign.run(&launcher, |origin, verdict| {
        summary.tally.add(&verdict.tally);
        progress.advance(summary.tally.cases);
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
        let group = summary.groups.iter().position(is_same).unwrap_or(summary.groups.len());
        if group == summary.groups.len() {
            let entry = origin.entry();
            progress.aside(|| tell(printable(&format!("{}: {}\n", entry.name, finding.signature))));
            let report = reporter.investigate(&entry, finding)?;
            progress.aside(|| show(&report))?;
            summary.groups.push(Group { report, count: 0 });
        }
        summary.groups[group].count += 1;
        if !groups.contains(&group) {
            groups.push(group);
        }
        Ok(())
    });
    drop(progress);
    summary.elapsed = start.elapsed();
    match ended {
        Err(Error::Interrupted) => summary.interrupted = true,
        ended => ended?,
    }
    if is_whole_gate(args, &campaign, &launcher)
        && summary.groups.is_empty()
        && !summary.interrupted
    {
        require_every_mark(&mut summary).map_or(Ok(()), show)?;
    }
    conclude(args, &summary)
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

/// Whether every case of the gate ran, as drawn. Only then must every mark be reached.
fn is_whole_gate(args: &CheckArgs, campaign: &Campaign, launcher: &Launcher) -> bool {
    let is_chosen = !args.paths.is_empty() || !args.seeds.is_empty() || args.time.is_some();
    let is_cut = campaign.shard != Shard::WHOLE || campaign.cases < Some(CASES);
    !is_chosen && !is_cut && campaign.overrides == Tuning::default() && launcher.is_executor()
}

/// Adds a finding for the marks that no case reached, if there are any.
fn require_every_mark(summary: &mut Summary) -> Option<&Report> {
    let lines: Vec<_> =
        summary.missed_marks().iter().map(|mark| format!("\n  {}", mark.name())).collect();
    lines.first()?;
    let message = format!(
        "no case took these paths of the executor, so nothing checks them:{}",
        lines.concat()
    );
    let finding = Finding::new(Check::Expect, "gate: marks not reached".to_owned(), message);
    summary.sources.insert("marks".to_owned(), vec![summary.groups.len()]);
    summary.groups.push(Group {
        report: Report::of("the gate".to_owned(), finding, String::new()),
        count: summary.tally.cases,
    });
    summary.groups.last().map(|group| &group.report)
}

fn conclude(args: &CheckArgs, summary: &Summary) -> Result<Status> {
    if args.json {
        tell(summary.text());
    }
    say(if args.json { summary.json() } else { summary.text() })?;
    if let Some(path) = &args.junit {
        files::replace(path, &summary.junit().map_err(Error::usage)?)?;
    }
    if let Some(path) = &args.markdown {
        files::replace(path, &summary.markdown())?;
    }
    match summary.groups.len() {
        0 if summary.interrupted => Err(Error::Interrupted),
        0 => Ok(Status::Agreed),
        _ => Ok(Status::Finding),
    }
}
