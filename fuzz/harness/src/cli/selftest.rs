//! `lockstep selftest`: measures that random cases alone still find each planted bug.
//!
//! A bug counts as found only if its minimised case fails with the bug and passes without it. A case
//! that fails without it shows a real bug, and is reported and saved like any finding.

use std::ops::ControlFlow;
use std::time::Instant;

use lockstep_executor::{Bug, Path};
use serde::Serialize;
use serde_json::json;

use super::args::{FINDINGS, SelftestArgs};
use super::{Status, say, tell};
use crate::campaign::{Campaign, Shard};
use crate::case::Tuning;
use crate::corpus::Entry;
use crate::engine::{Job, Launcher, Subject, Tested, confirm};
use crate::error::Result;
use crate::generate::Seed;
use crate::interrupt::{self, Again};
use crate::oracle::Depth;
use crate::report::{Detail, Report, Reporter};

/// One bug, sought from one seed.
#[derive(Default, Serialize)]
struct Row {
    bug: &'static str,
    seed: String,
    /// Why the row is a failure.
    problem: Option<String>,
    /// Where the case is saved, if it fails without the bug too.
    real_bug: Option<String>,
    cases: u64,
    seconds_to_find: f64,
    signature: String,
    /// The path that the bug sits in, and those that are blamed.
    path: Option<&'static str>,
    needs: Vec<String>,
    tokens_before: usize,
    tokens_after: usize,
    candidates: u32,
    seconds_to_report: f64,
    case: String,
}

pub fn selftest(args: &SelftestArgs) -> Result<Status> {
    let bugs = if args.plant.is_empty() { &Bug::ALL[..] } else { &args.plant };
    if args.list {
        say(bugs.iter().map(|bug| format!("{}\n", bug.name())).collect::<String>())?;
        return Ok(Status::Agreed);
    }
    interrupt::defer(Again::Waits)?;
    let width = bugs.iter().map(|bug| bug.name().len()).max().unwrap_or(0);
    let print = |line: String| if args.json { Ok(()) } else { say(line + "\n") };
    print(format!(
        "{:width$}  {:>8}  {:>6}  {:>7}  {:>11}  {:>7}  caught as",
        "bug", "seed", "cases", "found", "tokens", "report"
    ))?;
    let mut rows = Vec::new();
    for (&bug, seed) in bugs.iter().flat_map(|bug| args.seeds.iter().map(move |seed| (bug, seed))) {
        let row = seek(args, bug, seed)?;
        let sizes = format!("{:>4} -> {:<3}", row.tokens_before, row.tokens_after);
        let outcome = row
            .problem
            .as_ref()
            .map_or_else(|| row.signature.clone(), |problem| format!("FAILED: {problem}"));
        print(format!(
            "{:width$}  {:>8.8}  {:>6}  {:>6.2}s  {sizes}  {:>6.2}s  {outcome}",
            row.bug, row.seed, row.cases, row.seconds_to_find, row.seconds_to_report
        ))?;
        rows.push(row);
    }
    let found: Vec<&Row> = rows.iter().filter(|row| row.problem.is_none()).collect();
    let spread = |measure: fn(&Row) -> f64| {
        let mut values: Vec<f64> = found.iter().map(|row| measure(row)).collect();
        values.sort_by(f64::total_cmp);
        [values.get(values.len() / 2), values.last()].map(|value| value.copied().unwrap_or(0.0))
    };
    let [cases, tokens, seconds] = [
        spread(|row| row.cases as f64),
        spread(|row| row.tokens_after as f64),
        spread(|row| row.seconds_to_report),
    ];
    print(format!(
        "\n{} of {} found and minimised; median (most): {} ({}) cases, {} ({}) tokens, {:.2} ({:.2}) s to report",
        found.len(),
        rows.len(),
        cases[0],
        cases[1],
        tokens[0],
        tokens[1],
        seconds[0],
        seconds[1]
    ))?;
    if args.json {
        say(format_args!(
            "{}\n",
            json!({ "median_cases": cases[0], "median_tokens": tokens[0], "median_seconds_to_report": seconds[0], "bugs": rows })
        ))?;
    }
    Ok(if found.len() == rows.len() { Status::Agreed } else { Status::Finding })
}

fn seek(args: &SelftestArgs, bug: Bug, seed: &Seed) -> Result<Row> {
    let planted = |bug: Option<Bug>| {
        args.recipe
            .narrow(Launcher { timeout: Some(args.timeout), ..Launcher::of(Tested::planted(bug)) })
    };
    let launcher = planted(Some(bug))?;
    let campaign = Campaign {
        files: Vec::new(),
        sweeps: false,
        seeds: vec![seed.clone()],
        recipe: args.recipe.recipe(&launcher),
        parents: Vec::new(),
        aims: Vec::new(),
        cases: Some(args.cases),
        time: None,
        shard: Shard::WHOLE,
        jobs: args.jobs.count(),
        overrides: Tuning::default(),
        ends_at_a_finding: true,
    };
    let (mut row, mut first) = (
        Row {
            bug: bug.name(),
            path: bug.path().map(Path::name),
            seed: seed.to_string(),
            ..Row::default()
        },
        None,
    );
    let start = Instant::now();
    campaign.run(&launcher, |origin, verdict| {
        row.cases += 1;
        first = verdict.finding.map(|finding| (origin.entry(), finding));
        Ok(ControlFlow::Continue(()))
    })?;
    row.seconds_to_find = start.elapsed().as_secs_f64();
    let Some((entry, finding)) = first else {
        return Ok(Row { problem: Some("not found".to_owned()), ..row });
    };
    let start = Instant::now();
    let reporter = Reporter {
        launcher: &launcher,
        out: args.out.as_deref(),
        program: &super::program(),
        time: None,
        progress: &|_| (),
    };
    let report = reporter.investigate(&entry, finding)?;
    row.seconds_to_report = start.elapsed().as_secs_f64();
    let out = args.out.as_deref().unwrap_or(FINDINGS.as_ref());
    let healthy = Reporter { launcher: &planted(None)?, out: Some(out), ..reporter };
    let real = real_bug(&healthy, &entry, &report.case.text)?;
    match report.shrinkage {
        Some(shrunk) => {
            (row.tokens_before, row.tokens_after, row.candidates) =
                (shrunk.before, shrunk.after, shrunk.candidates)
        }
        None => row.problem = Some(format!("{} was not minimised", entry.name)),
    }
    if let Some(real) = real {
        tell(real.render(Detail::Batch) + "\n");
        let title = real.finding.title();
        row.problem = Some(format!("{} fails without the bug too: {title}", entry.name));
        row.real_bug = real.file.map(|file| file.display().to_string());
    }
    Ok(Row {
        signature: report.finding.title(),
        needs: report.finding.needs,
        case: report.case.text,
        ..row
    })
}

/// Reports `minimised`, which came from `entry`, if it fails on `healthy`'s executor too.
fn real_bug(healthy: &Reporter, entry: &Entry, minimised: &str) -> Result<Option<Report>> {
    let (mut examiner, job) =
        (healthy.launcher.launch(), Job::of_text(minimised.into(), Depth::Own));
    let first = examiner.examine(&job)?;
    let finding = confirm(&mut *examiner, &job, first)?.finding;
    let entry = Entry { subject: Subject::Text(minimised.into()), ..entry.clone() };
    finding.map(|finding| healthy.investigate(&entry, finding)).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generate::Recipe;

    #[test]
    fn a_case_that_fails_without_the_bug_is_saved() {
        let text = "state s = 0; input go = message; on go { for i in 0 .. 99 { s = s + i / 49 } }
                    #> send go";
        let (entry, out) = (
            Entry::generated(Seed::from(1).case(0), Recipe::default()),
            tempfile::tempdir().unwrap(),
        );
        let met = |real: Option<Bug>| {
            let healthy = Reporter {
                launcher: &Launcher::of(Tested::planted(real)),
                out: Some(out.path()),
                program: "lockstep",
                time: None,
                progress: &|_| (),
            };
            real_bug(&healthy, &entry, text).unwrap()
        };
        assert!(met(None).is_none());
        let report = met(Some(Bug::DivisorIsPowerOfTwo)).unwrap();
        assert!(report.shrinkage.is_some());
        assert_eq!(std::fs::read_to_string(report.file.unwrap()).unwrap(), report.case.text);
    }
}
