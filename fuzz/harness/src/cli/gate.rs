//! The gate's rules on its cases as a whole: they reach every mark, and have every form of the tree.

use crate::campaign::{CASES, GATE_SEEDS};
use crate::generate::forms::Unseen;
use crate::generate::{self, Seed};
use crate::oracle::{Check, Finding};
use crate::report::Report;
use crate::summary::{Entry, MarkRule, Summary};

/// Applies the rules, if they are due and the cases have all passed. Gives a report on each that fails.
pub fn apply_rules(summary: &mut Summary) -> Vec<Report> {
    if summary.mark_rule != MarkRule::Due || !summary.findings.is_empty() {
        return Vec::new();
    }
    summary.mark_rule = MarkRule::Applied;
    let marks = summary.missed_marks().into_iter().map(str::to_owned).collect();
    let rules = [
        ("marks", "reached", "no case took these paths of the executor", marks),
        (
            "forms",
            "generated",
            "no seed's cases have these forms of the syntax tree",
            missed_forms(),
        ),
    ];
    let mut reports = Vec::new();
    for (things, done, lack, missed) in rules {
        summary.sources.insert(things.to_owned());
        if !missed.is_empty() {
            let message = format!("{lack}, so nothing checks them:\n  {}", missed.join("\n  "));
            let finding =
                Finding::new(Check::Expect, format!("gate: {things} not {done}"), message);
            let report = Report::of("the gate".to_owned(), finding, String::new());
            summary.findings.push(Entry::of(&report, things.to_owned()));
            reports.push(report);
        }
    }
    reports
}

/// The forms that none of the gate's seeds has. A few hundred cases have them all.
fn missed_forms() -> Vec<String> {
    let mut unseen = Unseen::default();
    for id in (0..CASES).flat_map(|index| GATE_SEEDS.map(|seed| Seed::from(seed).case(index))) {
        unseen.see(&generate::from_id(&id).program);
        if unseen.is_empty() {
            break;
        }
    }
    unseen.names()
}
