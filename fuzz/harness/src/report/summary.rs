//! What a whole campaign came to, for people, scripts (JSON), CI engines (JUnit) and job pages (Markdown).

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use lockstep_executor::Mark;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use serde_json::json;

use super::{Report, printable};
use crate::generate;
use crate::oracle::Tally;

/// The findings that share a signature.
pub struct Group {
    /// The report on the first of them.
    pub report: Report,
    /// How many cases showed it.
    pub count: u64,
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
    /// Whether the engine has marks and lanes to speak of.
    pub has_marks: bool,
    /// Whether the user stopped it.
    pub interrupted: bool,
    /// How long it took.
    pub elapsed: Duration,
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
    /// The marks that no case reached.
    pub fn missed_marks(&self) -> Vec<Mark> {
        Mark::ALL.into_iter().filter(|&mark| self.tally.hits(mark) == 0).collect()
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

    /// The closing lines.
    pub fn text(&self) -> String {
        let Tally { cases, rounds, batched, .. } = self.tally;
        let mut lines = Vec::new();
        if !self.not_reproduced.is_empty() {
            lines.push(format!(
                "{} did not reproduce:",
                counted(self.not_reproduced.len() as u64, "artifact")
            ));
            lines.extend(self.not_reproduced.iter().map(|name| format!("  {name}")));
        }
        let mut work = format!(
            "{} in {:.1} s: {}",
            counted(cases, "case"),
            self.elapsed.as_secs_f64(),
            counted(rounds, "round")
        );
        if self.has_marks {
            let all = Mark::ALL.len();
            work += &format!(", {:.0}% in lanes", 100.0 * batched as f64 / rounds.max(1) as f64);
            work += &format!("; {} of {all} marks reached", all - self.missed_marks().len());
        }
        lines.push(work);
        let bugs = self.bugs();
        lines.push(match bugs.len() {
            0 if self.interrupted => "interrupted, with no finding so far".to_owned(),
            0 => "ok: all agreed".to_owned(),
            count => {
                let row = |(place, Group { report, count }): (usize, &Group)| {
                    let file = report
                        .file
                        .as_ref()
                        .map_or_else(|| report.id.clone(), |file| file.display().to_string());
                    let lead = if place == 0 { "" } else { "  also as " };
                    [format!("{lead}{}", report.finding.signature), counted(*count, "case"), file]
                };
                let rows = bugs.iter().flat_map(|bug| bug.iter().copied().enumerate().map(row));
                format!(
                    "{}:\n{}",
                    counted(count as u64, "finding"),
                    table(&rows.collect::<Vec<_>>())
                )
            }
        });
        printable(&lines.join("\n")) + "\n"
    }

    /// The object of `check --json`.
    pub fn json(&self) -> String {
        let marks = Mark::ALL.into_iter().filter(|_| self.has_marks);
        let marks: BTreeMap<_, _> =
            marks.map(|mark| (mark.name(), self.tally.hits(mark))).collect();
        let finding = |Group { report, count }: &Group| {
            json!({
                "id": report.id,
                "signature": report.finding.signature,
                "file": report.file.as_ref().map(|file| file.to_string_lossy()),
                "original": report.original.as_ref().map(|file| file.to_string_lossy()),
                "count": count,
                "message": report.finding.message,
                "settings": report.finding.tuning,
                "command": report.command,
                "case": report.case.text,
            })
        };
        let entry = |bug: Vec<&Group>| {
            let mut entry = finding(bug[0]);
            entry["count"] = bug.iter().map(|group| group.count).sum::<u64>().into();
            entry["also"] = bug[1..].iter().copied().map(finding).collect();
            entry
        };
        let summary = json!({
            "cases": self.tally.cases,
            "rounds": self.tally.rounds,
            "batched": self.tally.batched,
            "marks": marks,
            "findings": self.bugs().into_iter().map(entry).collect::<Vec<_>>(),
            "not_reproduced": self.not_reproduced,
            "interrupted": self.interrupted,
            "generator": generate::VERSION,
        });
        format!("{summary}\n")
    }

    /// JUnit XML with a test for each file and each seed, and one more for each further finding in it.
    pub fn junit(&self) -> io::Result<String> {
        let mut tests = Vec::new();
        for (source, groups) in &self.sources {
            let reports = groups.iter().map(|&group| &self.groups[group].report);
            tests.extend(
                reports.map(|report| {
                    (format!("{source}: {}", report.finding.signature), Some(report))
                }),
            );
            tests.extend(groups.is_empty().then(|| (source.clone(), None)));
        }
        let failures = tests.iter().filter(|(_, report)| report.is_some()).count();
        let [count, failures, time] = [
            tests.len().to_string(),
            failures.to_string(),
            format!("{:.3}", self.elapsed.as_secs_f64()),
        ];
        let totals = [
            ("name", "lockstep"),
            ("tests", &count),
            ("failures", &failures),
            ("errors", "0"),
            ("time", &time),
        ];
        let write_test = |xml: &mut Writer<Vec<u8>>, (name, report): &(String, Option<&Report>)| {
            let name = printable(name);
            let test = xml
                .create_element("testcase")
                .with_attributes([("classname", "lockstep"), ("name", &name)]);
            let Some(report) = report else { return test.write_empty().map(drop) };
            let failure = |xml: &mut Writer<Vec<u8>>| {
                let failure = xml
                    .create_element("failure")
                    .with_attribute(("message", &*printable(&report.finding.signature)));
                failure.write_text_content(BytesText::new(&report.plain())).map(drop)
            };
            test.write_inner_content(failure).map(drop)
        };
        let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
            let suite = xml.create_element("testsuite").with_attributes(totals);
            suite
                .write_inner_content(|xml| tests.iter().try_for_each(|test| write_test(xml, test)))
                .map(drop)
        })?;
        Ok(String::from_utf8_lossy(&xml.into_inner()).into_owned() + "\n")
    }

    /// Markdown for a CI job's page. All else is in indented code blocks, which no text can close.
    pub fn markdown(&self) -> String {
        let block =
            |text: String| text.lines().map(|line| format!("    {line}\n")).collect::<String>();
        let bugs = self.bugs();
        let verdict = if bugs.is_empty() {
            "no finding".to_owned()
        } else {
            counted(bugs.len() as u64, "finding")
        };
        let findings = bugs.iter().zip(1..).map(|(bug, number)| {
            let reports: Vec<_> = bug.iter().map(|group| group.report.plain()).collect();
            format!("\n### Finding {number}\n\n{}", block(reports.join("\n")))
        });
        format!("## lockstep: {verdict}\n\n{}{}", block(self.text()), findings.collect::<String>())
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
            Group { report, count: 2 }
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
