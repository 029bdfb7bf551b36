//! A summary in words: the closing lines for a terminal, and Markdown for a job's page.

use super::{Entry, KnownBug, MarkRule, Summary};
use crate::report::{counted, printable, table};

/// Lists of names are broken into lines of about this length.
const COLUMNS: usize = 100;
/// The most missing shards that are named.
const MOST_SHARDS: usize = 20;

/// Names on indented lines of their own, as many on each as fit.
pub(super) fn listed<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for name in names {
        match lines.last_mut().filter(|line| line.len() + name.len() < COLUMNS) {
            Some(line) => *line += &format!(", {name}"),
            None => lines.push(format!("\n  {name}")),
        }
    }
    lines.join(",")
}

impl Summary {
    /// Why not all the cases were checked, if so.
    pub(super) fn shortfall(&self) -> Option<String> {
        Some(match &self.error {
            Some(error) => format!("unfinished: an error stopped the run\n{error}"),
            None if self.finished => return None,
            None if self.interrupted => "unfinished: the run was interrupted".to_owned(),
            None => "unfinished: the run is still going, or was killed".to_owned(),
        })
    }

    /// Why the rule on marks was not applied, if this is the gate or a part of it.
    pub(super) fn mark_note(&self) -> Option<String> {
        let why = match &self.mark_rule {
            MarkRule::NotTheGate | MarkRule::Applied => return None,
            MarkRule::Skipped(why) => why,
            MarkRule::Deferred if self.missing_shards.is_empty() => "this is one shard",
            MarkRule::Deferred => "shards are missing",
            MarkRule::Due => "the run ended early or had a finding",
        };
        Some(format!(
            "note: the gate's rule that every mark is reached was not applied, since {why}"
        ))
    }

    /// The shards that a merge lacks, if any.
    pub(super) fn shard_note(&self) -> Option<String> {
        let named: Vec<_> =
            self.missing_shards.iter().take(MOST_SHARDS).map(|it| it.to_string()).collect();
        let count = counted(self.missing_shards.len() as u64, "shard");
        let names = listed(named.iter().map(String::as_str));
        (!named.is_empty()).then(|| format!("warning: the merge lacks {count}:{names}"))
    }

    /// The closing lines for a terminal. Marks are named unless it is plain why many were missed:
    /// the cases were only files, or a finding or an error cut them short.
    pub fn text(&self) -> String {
        let is_cut_short = !self.findings.is_empty() || self.error.is_some();
        let names_marks = !self.seeds.is_empty() && !is_cut_short;
        self.closing_lines(names_marks, |why| why.lines().take(1).collect())
    }

    /// The closing lines for a file, which must do without the rest of the output.
    pub(super) fn full_text(&self) -> String {
        self.closing_lines(true, |why| why)
    }

    fn closing_lines(&self, names_marks: bool, trim: fn(String) -> String) -> String {
        let mut lines: Vec<_> =
            self.warnings.iter().map(|text| format!("warning: {text}")).collect();
        lines.extend(self.shard_note());
        if !self.not_reproduced.is_empty() {
            let count = counted(self.not_reproduced.len() as u64, "artifact");
            lines.push(format!("{count} did not reproduce:"));
            lines.extend(self.not_reproduced.iter().map(|name| format!("  {name}")));
        }
        let missed = self.missed_marks();
        if names_marks && !missed.is_empty() {
            lines.push(format!("marks not reached:{}", listed(missed.into_iter())));
        }
        lines.extend(self.mark_note());
        lines.extend(self.work_lines());
        lines.extend(self.known_lines());
        lines.extend(self.findings_text());
        lines.extend(self.findings.iter().flat_map(Entry::parts).filter_map(Entry::others_text));
        let agreed = if self.known > 0 { "ok: no new finding" } else { "ok: all agreed" };
        let agreed = self.findings.is_empty().then(|| agreed.to_owned());
        lines.extend(self.shortfall().map(trim).or(agreed));
        printable(&lines.join("\n")) + "\n"
    }

    fn work_lines(&self) -> Vec<String> {
        let (cases, rounds) = (counted(self.cases, "case"), counted(self.rounds, "round"));
        let mut work = format!("{cases} in {:.1} s: {rounds}", self.time.seconds);
        let mut lines = Vec::new();
        if !self.marks.is_empty() {
            let (all, share) = (self.marks.len(), self.batched as f64 / self.rounds.max(1) as f64);
            work += &format!(", {:.0}% in lanes", 100.0 * share);
            work += &format!("; {} of {all} marks reached", all - self.missed_marks().len());
            let pairs = counted(self.pairs.len() as u64, "pair");
            let pairs = format!("{pairs} of the planner's paths met on one value or list");
            lines.extend((!self.seeds.is_empty()).then_some(pairs));
        }
        lines.push(work);
        if self.unsupported > 0 {
            lines
                .push(format!("{} not supported by the engine", counted(self.unsupported, "case")));
        }
        let skipped =
            |(feature, &count)| format!("{} skipped for using `{feature}`", counted(count, "case"));
        lines.extend(self.skipped.iter().map(skipped));
        lines
    }

    fn known_lines(&self) -> Vec<String> {
        let (mut rows, mut lines) = (Vec::new(), Vec::new());
        for KnownBug { file, signature, cases } in &self.known_bugs {
            match signature {
                Some(it) => {
                    rows.push([it.clone(), counted(cases.len() as u64, "case"), file.clone()])
                }
                None => lines.push(format!("note: the known case {file} now passes")),
            }
        }
        lines.extend((!rows.is_empty()).then(|| format!("known:\n{}", table(&rows))));
        lines
    }

    /// A row for each symptom of each bug, if there are any.
    fn findings_text(&self) -> Option<String> {
        let row = |(place, part): (usize, &Entry)| {
            let mut row = part.row();
            row[0].insert_str(0, if place == 0 { "" } else { "  also as " });
            row
        };
        let rows: Vec<_> =
            self.findings.iter().flat_map(|bug| bug.parts().enumerate().map(row)).collect();
        let count = counted(self.findings.len() as u64, "finding");
        (!rows.is_empty()).then(|| format!("{count}:\n{}", table(&rows)))
    }

    /// Markdown for a CI job's page. All else is in indented code blocks, which no text can close.
    pub fn markdown(&self) -> String {
        let block =
            |text: String| text.lines().map(|line| format!("    {line}\n")).collect::<String>();
        let bugs = &self.findings;
        let verdict = match (bugs.len() as u64, self.finished) {
            (0, true) if self.known > 0 => "no new finding".to_owned(),
            (0, true) => "no finding".to_owned(),
            (0, false) => "unfinished".to_owned(),
            (count, true) => counted(count, "finding"),
            (count, false) => format!("unfinished, with {}", counted(count, "finding")),
        };
        let findings = bugs.iter().zip(1..).map(|(bug, number)| {
            let reports: Vec<_> = bug.parts().map(|part| printable(&part.report)).collect();
            format!("\n### Finding {number}\n\n{}", block(reports.join("\n")))
        });
        let findings: String = findings.collect();
        format!("## lockstep: {verdict}\n\n{}{findings}", block(self.full_text()))
    }
}
