//! What a whole campaign came to, for people, scripts (JSON), CI engines (JUnit) and job pages (Markdown).

mod junit;

use std::collections::BTreeMap;
use std::time::Duration;

use lockstep_executor::{Guard, Mark, Path};
use serde_json::json;

use super::{Report, printable};
use crate::error::{Error, Result};
use crate::generate;
use crate::oracle::Tally;

/// The most of a group's other cases that are named for people. The JSON names them all.
const MOST_OTHERS: usize = 20;
/// Lists of names are broken into lines of about this length.
const COLUMNS: usize = 100;

/// The findings that share a signature.
pub struct Group {
    /// The report on the first of them.
    pub report: Report,
    /// The ids or paths of the rest.
    pub others: Vec<String>,
}

/// How a campaign ended.
#[derive(Clone, Default, PartialEq, Eq)]
pub enum End {
    /// It ran its cases, or stopped at a finding as it was told to.
    #[default]
    Finished,
    /// It has not.
    Running,
    /// The user stopped it.
    Interrupted,
    /// An error stopped it.
    Failed(String),
}

/// What became of the rule that the gate reaches every mark.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum MarkRule {
    /// The user chose the cases or the engine, so it has no bearing.
    #[default]
    NotTheGate,
    /// The run is only a part of the gate, for this reason.
    Skipped(&'static str),
    /// A mark that was not reached is a finding.
    Applied,
}

/// A campaign's results so far.
#[derive(Default)]
pub struct Summary {
    /// What its cases exercised.
    pub tally: Tally,
    /// Its findings, in order of first appearance.
    pub groups: Vec<Group>,
    /// For each file and seed, the groups that its cases fell into.
    pub sources: BTreeMap<String, Vec<usize>>,
    /// The artifacts that passed.
    pub not_reproduced: Vec<String>,
    /// What was odd but no finding, each with its case.
    pub warnings: Vec<String>,
    /// Whether the engine has marks and lanes to speak of.
    pub has_marks: bool,
    /// Whether it has generated cases, which are meant to reach every mark.
    pub has_seeds: bool,
    /// Whether it had to reach them.
    pub mark_rule: MarkRule,
    /// How it ended.
    pub end: End,
    /// How long it took.
    pub elapsed: Duration,
}

impl Group {
    fn count(&self) -> u64 {
        1 + self.others.len() as u64
    }

    /// The other cases that it stands for, if there are any.
    fn others_text(&self) -> Option<String> {
        let (named, more) = self.others.split_at(self.others.len().min(MOST_OTHERS));
        let more = (!more.is_empty()).then(|| format!("and {} more", more.len()));
        let names = listed(named.iter().map(String::as_str).chain(more.as_deref()));
        (!named.is_empty()).then(|| format!("`{}` also in:{names}", self.report.finding.signature))
    }

    fn plain(&self) -> String {
        let others = self.others_text().map(|others| format!("\n{}\n", printable(&others)));
        self.report.plain() + &others.unwrap_or_default()
    }
}

impl End {
    /// The end of a campaign that gave `result`.
    pub fn of(result: &Result<()>) -> Self {
        match result {
            Ok(()) => Self::Finished,
            Err(Error::Interrupted) => Self::Interrupted,
            Err(error) => Self::Failed(error.plain()),
        }
    }

    /// Why not all the cases were checked, if so.
    fn shortfall(&self) -> Option<String> {
        Some(match self {
            Self::Finished => return None,
            Self::Running => "unfinished: the run is still going, or was killed".to_owned(),
            Self::Interrupted => "unfinished: the run was interrupted".to_owned(),
            Self::Failed(error) => format!("unfinished: an error stopped the run\n{error}"),
        })
    }
}

impl MarkRule {
    fn note(self) -> Option<String> {
        let Self::Skipped(why) = self else { return None };
        Some(format!(
            "note: the gate's rule that every mark is reached was not applied, since {why}"
        ))
    }
}

/// Names on indented lines of their own, as many on each as fit.
fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for name in names {
        match lines.last_mut().filter(|line| line.len() + name.len() < COLUMNS) {
            Some(line) => *line += &format!(", {name}"),
            None => lines.push(format!("\n  {name}")),
        }
    }
    lines.join(",")
}

/// Rows as indented, aligned columns.
pub fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("  {cell:width$}"));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// `1 case`, `1,000 cases`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

impl Summary {
    /// The names of the marks that no case reached.
    pub fn missed_marks(&self) -> Vec<&'static str> {
        let is_missed = |&mark: &Mark| self.has_marks && self.tally.hits(mark) == 0;
        Mark::ALL.into_iter().filter(is_missed).map(Mark::name).collect()
    }

    /// The groups of each bug, in order of first appearance.
    ///
    /// Two groups are one bug if either's minimised case is a small edit from the other's signature.
    fn bugs(&self) -> Vec<Vec<&Group>> {
        let leads_to = |a: &Group, b: &Group| a.report.kin.contains(&b.report.finding.signature);
        // Each group's bug is known by the place of its first group.
        let mut firsts: Vec<usize> = (0..self.groups.len()).collect();
        for (later, a) in self.groups.iter().enumerate() {
            for (earlier, b) in self.groups[..later].iter().enumerate() {
                if leads_to(a, b) || leads_to(b, a) {
                    let pair = [firsts[earlier], firsts[later]];
                    let joined = firsts.iter_mut().filter(|first| pair.contains(first));
                    joined.for_each(|first| *first = pair[0].min(pair[1]));
                }
            }
        }
        let mut bugs: BTreeMap<usize, Vec<&Group>> = BTreeMap::new();
        for (group, first) in self.groups.iter().zip(firsts) {
            bugs.entry(first).or_default().push(group);
        }
        bugs.into_values().collect()
    }

    /// The closing lines for a terminal. Marks are named unless it is plain why many were missed:
    /// the cases were only files, or a finding or an error cut them short.
    pub fn text(&self) -> String {
        let is_cut_short = !self.groups.is_empty() || matches!(self.end, End::Failed(_));
        self.closing_lines(self.has_seeds && !is_cut_short, |why| why.lines().take(1).collect())
    }

    /// The closing lines for a file, which must do without the rest of the output.
    fn full_text(&self) -> String {
        self.closing_lines(true, |why| why)
    }

    fn closing_lines(&self, names_marks: bool, trim: fn(String) -> String) -> String {
        let Tally { cases, rounds, batched, .. } = self.tally;
        let mut lines: Vec<_> =
            self.warnings.iter().map(|text| format!("warning: {text}")).collect();
        if !self.not_reproduced.is_empty() {
            lines.push(format!(
                "{} did not reproduce:",
                counted(self.not_reproduced.len() as u64, "artifact")
            ));
            lines.extend(self.not_reproduced.iter().map(|name| format!("  {name}")));
        }
        let missed = self.missed_marks();
        if names_marks && !missed.is_empty() {
            lines.push(format!("marks not reached:{}", listed(missed.iter().copied())));
        }
        lines.extend(self.mark_rule.note());
        let mut work = format!(
            "{} in {:.1} s: {}",
            counted(cases, "case"),
            self.elapsed.as_secs_f64(),
            counted(rounds, "round")
        );
        if self.has_marks {
            let all = Mark::ALL.len();
            work += &format!(", {:.0}% in lanes", 100.0 * batched as f64 / rounds.max(1) as f64);
            work += &format!("; {} of {all} marks reached", all - missed.len());
        }
        if self.has_marks && self.has_seeds {
            let pairs = counted(self.tally.pairs.len() as u64, "pair");
            lines.push(format!("{pairs} of the planner's paths met on one value or list"));
        }
        lines.push(work);
        lines.extend(self.findings_text());
        lines.extend(self.groups.iter().filter_map(Group::others_text));
        let agreed = self.groups.is_empty().then(|| "ok: all agreed".to_owned());
        lines.extend(self.end.shortfall().map(trim).or(agreed));
        printable(&lines.join("\n")) + "\n"
    }

    /// A row for each signature, if there are any.
    fn findings_text(&self) -> Option<String> {
        let row = |(place, group): (usize, &Group)| {
            let Report { file, id, finding, .. } = &group.report;
            let file = file.as_ref().map_or_else(|| id.clone(), |file| file.display().to_string());
            let lead = if place == 0 { "" } else { "  also as " };
            [format!("{lead}{}", finding.signature), counted(group.count(), "case"), file]
        };
        let bugs = self.bugs();
        let rows: Vec<_> =
            bugs.iter().flat_map(|bug| bug.iter().copied().enumerate().map(row)).collect();
        (!bugs.is_empty())
            .then(|| format!("{}:\n{}", counted(bugs.len() as u64, "finding"), table(&rows)))
    }

    /// The object of `check --json`.
    pub fn json(&self) -> String {
        let marks = Mark::ALL.into_iter().filter(|_| self.has_marks);
        let marks: BTreeMap<_, _> =
            marks.map(|mark| (mark.name(), self.tally.hits(mark))).collect();
        let refusals = Guard::ALL.into_iter().map(Guard::name).zip(&self.tally.refusals);
        let name = |path: u8| Path::ALL[usize::from(path)].name();
        let pairs: Vec<_> = self.tally.pairs.iter().map(|pair| pair.map(name)).collect();
        let finding = |group @ Group { report, others }: &Group| {
            json!({
                "id": report.id,
                "signature": report.finding.signature,
                "file": report.file.as_ref().map(|file| file.to_string_lossy()),
                "original": report.original.as_ref().map(|file| file.to_string_lossy()),
                "count": group.count(),
                "others": others,
                "message": report.finding.message,
                "settings": report.finding.tuning,
                "command": report.command,
                "case": report.case.text,
                "reruns": report.reruns,
                "warnings": report.warnings,
            })
        };
        let entry = |bug: Vec<&Group>| {
            let mut entry = finding(bug[0]);
            entry["count"] = bug.iter().map(|group| group.count()).sum::<u64>().into();
            entry["also"] = bug[1..].iter().copied().map(finding).collect();
            entry
        };
        let summary = json!({
            "cases": self.tally.cases,
            "rounds": self.tally.rounds,
            "batched": self.tally.batched,
            "marks": marks,
            "refusals": refusals.collect::<BTreeMap<_, _>>(),
            "pairs": pairs,
            "missed_marks": self.missed_marks(),
            "marks_required": self.mark_rule == MarkRule::Applied,
            "findings": self.bugs().into_iter().map(entry).collect::<Vec<_>>(),
            "warnings": self.warnings,
            "not_reproduced": self.not_reproduced,
            "finished": self.end == End::Finished,
            "interrupted": self.end == End::Interrupted,
            "error": if let End::Failed(error) = &self.end { Some(error) } else { None },
            "generator": generate::VERSION,
        });
        format!("{summary}\n")
    }

    /// Markdown for a CI job's page. All else is in indented code blocks, which no text can close.
    pub fn markdown(&self) -> String {
        let block =
            |text: String| text.lines().map(|line| format!("    {line}\n")).collect::<String>();
        let bugs = self.bugs();
        let verdict = match (bugs.len() as u64, self.end == End::Finished) {
            (0, true) => "no finding".to_owned(),
            (0, false) => "unfinished".to_owned(),
            (count, true) => counted(count, "finding"),
            (count, false) => format!("unfinished, with {}", counted(count, "finding")),
        };
        let findings = bugs.iter().zip(1..).map(|(bug, number)| {
            let reports: Vec<_> = bug.iter().map(|group| group.report.plain()).collect();
            format!("\n### Finding {number}\n\n{}", block(reports.join("\n")))
        });
        let findings: String = findings.collect();
        format!("## lockstep: {verdict}\n\n{}{findings}", block(self.full_text()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::oracle::{Check, Finding};

    #[test]
    fn signatures_that_lead_to_each_other_are_one_entry() {
        let group = |signature: &str, kin: &[&str]| {
            let finding = Finding::new(Check::Results, signature.to_owned(), String::new());
            let kin = kin.iter().map(|&signature| signature.to_owned()).collect();
            let report = Report { kin, ..Report::of("id".to_owned(), finding, String::new()) };
            Group { report, others: vec!["other".to_owned()] }
        };
        let groups =
            vec![group("a", &["d"]), group("b", &["unseen"]), group("c", &[]), group("d", &["c"])];
        let summary = Summary { groups, ..Summary::default() };
        let json: serde_json::Value = serde_json::from_str(&summary.json()).unwrap();
        let [first, second] = &json["findings"].as_array().unwrap()[..] else { panic!("{json}") };
        assert_eq!([&first["signature"], &second["signature"]], ["a", "b"]);
        assert_eq!([&first["count"], &second["count"]], [6, 2]);
        assert_eq!([0, 1].map(|at| &first["also"][at]["signature"]), ["c", "d"]);
        assert!(summary.text().contains("2 findings:") && summary.text().contains("also as d"));
    }
}
