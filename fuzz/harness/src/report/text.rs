//! A report as a person reads it: the case, what differs, where, and how to see it again.

use annotate_snippets::Level;
use anstyle::{AnsiColor, Style};
use lockstep_syntax::Span;

use super::{Report, Shrinkage};
use crate::case::Tuning;
use crate::oracle::{Check, Difference, Finding, Pass, WrongBatch};

const ALARM: Style = AnsiColor::Red.on_default().bold();
const EXPECTED: Style = AnsiColor::Green.on_default();
const GOT: Style = AnsiColor::Red.on_default();
const STRONG: Style = Style::new().bold();

/// The most lines of a case that are shown when it is also in a file.
const MOST_LINES: usize = 40;
/// The most characters of one such line.
const MOST_COLUMNS: usize = 200;
/// How many lanes of a mask a trace shows.
const MASK_LANES: usize = 16;

/// How much a report says about the first wrong batch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Its loop, rounds and settings.
    Batch,
    /// Its passes too.
    Passes,
}

/// Text from a user or an engine, without the characters that would steer a terminal or break XML.
pub fn printable(text: &str) -> String {
    let is_unsafe = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t')) || matches!(c, '\u{fffe}' | '\u{ffff}')
    };
    text.replace("\r\n", "\n").replace(is_unsafe, "\u{fffd}")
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

fn clipped(line: &str) -> String {
    match line.char_indices().nth(MOST_COLUMNS) {
        Some((end, _)) => format!("{} …", &line[..end]),
        None => line.to_owned(),
    }
}

fn lines_of(difference: &Difference) -> String {
    let line = |style: Style, label: &str, text: &str| {
        format!("\n{style}{label:12}{}{style:#}", clipped(text))
    };
    match difference {
        Difference::Changed { expected, got } => {
            line(EXPECTED, "- expected", expected) + &line(GOT, "+ got", got)
        }
        Difference::Missing(item) => line(EXPECTED, "- missing", item),
        Difference::Extra(item) => line(GOT, "+ extra", item),
        Difference::Context(item) => line(Style::new(), "", item),
    }
}

impl Report {
    /// The report, in colour.
    pub fn render(&self, detail: Detail) -> String {
        let finding = &self.finding;
        let mut title =
            format!("{ALARM}finding{ALARM:#}: {STRONG}{}{STRONG:#}", printable(&finding.title()));
        title += &format!("\n  in {}", printable(&self.id));
        if let Some(Shrinkage { before, after, candidates }) = self.shrinkage {
            title += &format!(", minimised from {before} to {after} tokens in {candidates} runs");
        }
        let mut what = printable(&finding.message);
        if finding.tuning != Tuning::default() && finding.batch.is_none() {
            what += &format!("\n  at {}", finding.tuning);
        }
        what.extend(finding.differences.iter().map(lines_of));
        let mut parts = vec![title, self.listing(), what];
        parts.extend(finding.at.map(|at| {
            let title = if finding.check == Check::Audit {
                "the fact is about this"
            } else {
                "this does not hold"
            };
            self.case.lines().point(Level::NOTE, title, at.into())
        }));
        parts.extend(finding.batch.iter().map(|batch| self.batch(batch, detail)));
        parts.extend(self.last_write());
        let paths = [("saved as", &self.file), ("original", &self.original)];
        let paths = paths
            .into_iter()
            .filter_map(|(label, path)| Some(format!("{label}  {}", path.as_ref()?.display())));
        let warnings = self.warnings.iter().map(|warning| format!("warning: {warning}"));
        let command = self.command.iter().map(|command| format!("to reproduce it:\n  {command}"));
        let needs = finding.needs.iter().map(|path| format!("--off {path}")).collect::<Vec<_>>();
        let avoid = (!needs.is_empty())
            .then(|| format!("the case passes with {}", needs.join(", or with ")));
        parts.extend(avoid.map(|text| printable(&text)));
        parts.push(printable(&warnings.chain(paths).chain(command).collect::<Vec<_>>().join("\n")));
        parts.retain(|part| !part.is_empty());
        parts.join("\n\n") + "\n"
    }

    /// The report, without colour.
    pub fn plain(&self) -> String {
        printable(&anstream::adapter::strip_str(&self.render(Detail::Batch)).to_string())
    }

    /// The case. One that is kept nowhere else is shown whole, however long it is.
    fn listing(&self) -> String {
        let is_kept = self.file.is_some() || (self.shrinkage.is_none() && self.warnings.is_empty());
        if is_kept && self.finding.check == Check::Expect {
            return String::new();
        }
        let text = printable(&self.case.text);
        let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("# "));
        let mut lines: Vec<String> = lines
            .map(|line| format!("    {}", if is_kept { clipped(line) } else { line.to_owned() }))
            .collect();
        if is_kept && lines.len() > MOST_LINES {
            let more = lines.drain(MOST_LINES..).count();
            lines.push(format!("    … and {more} more lines"));
        }
        lines.join("\n")
    }

    /// Points at the last write of the wrong value, unless that is in the first wrong batch's own
    /// loop and event, where the reader is looking already.
    fn last_write(&self) -> Option<String> {
        let Finding { write, batch, witness, cell, event, .. } = &self.finding;
        let (write, witness) = (write.as_ref()?, witness.as_ref()?);
        let is_other_loop = batch.as_ref().is_some_and(|batch| {
            let [a, b] = [batch.at, write.at].map(Span::from);
            a.end <= b.start || b.end <= a.start
        });
        let is_other_event =
            batch.as_ref().map(|batch| batch.event).or(*event) != Some(write.event);
        let by = match (is_other_loop, is_other_event) {
            (false, false) => return None,
            (true, false) => "outside that loop".to_owned(),
            (false, true) => format!("by another event, number {}", write.event + 1),
            (true, true) => {
                format!("outside that loop and by another event, number {}", write.event + 1)
            }
        };
        let what = cell.map_or(format!("`{witness}`"), |cell| {
            format!("the wrong cell of item {} of `{witness}`", cell.item)
        });
        let title = format!("{what} was last written here, {by}");
        Some(self.case.lines().point(Level::NOTE, &title, write.at.into()))
    }

    fn batch(&self, batch: &WrongBatch, detail: Detail) -> String {
        let (first, last) = (batch.first_round, batch.first_round + (batch.lanes as f64 - 1.0));
        let mut title = format!(
            "the first wrong batch is rounds {first} to {last} of this loop, at {}",
            self.finding.tuning
        );
        if self.finding.event.is_some_and(|event| event != batch.event) {
            title +=
                &format!("\nit ran in event {}, and its harm shows only later", batch.event + 1);
        }
        if batch.is_undone {
            title += "\nit was undone, so look at what it saved and put back";
        }
        let mut text = self.case.lines().point(Level::NOTE, &title, batch.at.into());
        if detail == Detail::Passes {
            // No batch has fewer than two lanes, so the search cannot tell those two apart.
            let lanes = if batch.lane <= 1 { 0..=1 } else { batch.lane..=batch.lane };
            let which = if batch.lane <= 1 {
                "lane 0 or 1".to_owned()
            } else {
                format!("lane {}", batch.lane)
            };
            let window = batch.lane / MASK_LANES * MASK_LANES;
            text += &format!(
                "\n\nit goes wrong in {which}; its passes, with masks from lane {window}:\n"
            );
            let heading = ["kernel", "width", "mask", "value", "source"].map(str::to_owned);
            let rows = batch.passes.iter().map(|pass| self.pass(pass, window, lanes.clone()));
            text += &table(&std::iter::once(heading).chain(rows).collect::<Vec<_>>());
        }
        text
    }

    fn pass(&self, pass: &Pass, window: usize, lanes: impl Iterator<Item = usize>) -> [String; 5] {
        let mask =
            pass.lanes.iter().skip(window).take(MASK_LANES).map(|lane| lane.map_or('.', |_| '1'));
        let value = |lane: usize| match pass.lanes.get(lane) {
            Some(&Some(bits)) => lockstep_syntax::Value::Number(f64::from_bits(bits)).to_string(),
            _ => "-".to_owned(),
        };
        let at = Span::from(pass.at);
        let source = self
            .case
            .text
            .get(at.start as usize..at.end as usize)
            .and_then(|text| text.lines().next());
        let source = format!("{}: {}", self.case.line(at), source.unwrap_or_default());
        [
            pass.kernel.clone(),
            pass.width.clone(),
            mask.collect(),
            lanes.map(value).collect::<Vec<_>>().join(", "),
            source,
        ]
    }
}
