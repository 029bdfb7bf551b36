//! Checks a case's `expect` directives: those about results on any way, and those about the
//! executor's paths on a run at its default settings.

use lockstep_executor::Mark;
use lockstep_reference::Reference;

use super::finding::{Check, Difference, Finding, Tally};
use crate::case::{Case, CaseFile, Claim, Expect, Named, Tuning};
use crate::ways::{Ending, Runner};

/// Lists are no longer written out once a blessed case has this many bytes: before its last event,
/// and after it. So it stays well within the size of a file.
const MOST_BYTES: [usize; 2] = [1 << 20, 32 << 20];

/// The text of a case for any engine, with the reference's results as `expect`s after each event.
pub fn blessed(case: &Case, ignores_work: bool) -> String {
    let (program, mut events) = (&case.program, case.events.iter());
    let (mut reference, mut text) = (Reference::new(program), String::new());
    for line in (Case { tuning: Tuning::default(), ..case.clone() }).to_string().lines() {
        text.extend([line, "\n"]);
        let Some(event) = line.starts_with("#> send").then(|| events.next()).flatten() else {
            continue;
        };
        let ending = Runner::send(&mut reference, event);
        let most = MOST_BYTES[usize::from(events.len() == 0)];
        let work = (!ignores_work).then_some(Claim::Work(0));
        let values = Named::all(program).map(|named| Claim::Value(named, None));
        for claim in [Claim::Fault(None)].into_iter().chain(work).chain(values) {
            let is_list =
                matches!(claim, Claim::Value(named, _) if named.record(program).is_some());
            let line = claim.corrected(&mut reference, ending).directive(program);
            if !is_list || text.len() + line.len() <= most {
                text.extend([&line, "\n"]);
            }
        }
    }
    text
}

/// The claims about results that stand after `sent` events and are false, each with the true one.
pub fn false_claims<'a>(
    file: &'a CaseFile,
    sent: usize,
    runner: &mut dyn Runner,
    ending: Ending,
) -> Vec<(&'a Expect, Claim)> {
    let first = file.expects.partition_point(|expect| expect.after < sent);
    let due = file.expects[first..].iter().take_while(|expect| expect.after == sent);
    let corrected = due.map(|expect| (expect, expect.claim.corrected(runner, ending)));
    corrected.filter(|(expect, truth)| expect.claim != *truth).collect()
}

/// The claims about rounds in lanes that these endings fall short of, each with the true one.
pub fn short_shares<'a>(file: &'a CaseFile, endings: &[Ending]) -> Vec<(&'a Expect, Claim)> {
    let (mut short, mut covered) = (Vec::new(), 0..0);
    for expect in &file.expects {
        let Claim::Batched(least) = expect.claim else { continue };
        if expect.after > covered.end {
            covered = covered.end..expect.after;
        }
        let events = if covered.is_empty() { endings } else { &endings[covered.clone()] };
        let kept = || events.iter().filter(|ending| ending.fault.is_none());
        let work: u64 = kept().map(|ending| ending.work).sum();
        let batched: u64 = kept().map(|ending| ending.batched).sum();
        let percent = 100.0 * batched as f64 / work.max(1) as f64;
        if percent < least {
            short.push((expect, Claim::Batched((percent * 10.0).floor() / 10.0)));
        }
    }
    short
}

/// The claims about marks that `tally` has no hit of.
pub fn missed_marks<'a>(file: &'a CaseFile, tally: &Tally) -> impl Iterator<Item = &'a Expect> {
    let is_missed = |name: &str| mark_called(name).is_none_or(|mark| tally.hits(mark) == 0);
    file.expects.iter().filter(move |it| matches!(&it.claim, Claim::Mark(name) if is_missed(name)))
}

fn mark_called(name: &str) -> Option<Mark> {
    Mark::ALL.into_iter().find(|mark| mark.name() == name)
}

/// What an `expect` claims, without its `#> expect`, and what holds in its place. A mark that was
/// missed has no `truth`.
pub fn claim_texts(file: &CaseFile, expect: &Expect, truth: Option<&Claim>) -> (String, String) {
    let text = |claim: &Claim| claim.directive(&file.case.program).replacen("#> expect ", "", 1);
    let got = match (truth, &expect.claim) {
        (Some(truth), _) => text(truth),
        (None, Claim::Mark(name)) if mark_called(name).is_none() => {
            "this executor has no such mark; `lockstep check --json` names those that it has"
                .to_owned()
        }
        (None, _) => "never reached".to_owned(),
    };
    (text(&expect.claim), got)
}

/// The finding for an `expect` that `who` fails. `truth` is what holds in its place, if anything.
pub fn failure(file: &CaseFile, who: &str, expect: &Expect, truth: Option<&Claim>) -> Finding {
    let (expected, got) = claim_texts(file, expect, truth);
    let what = match expect.claim {
        Claim::Value(..) => "a value".to_owned(),
        Claim::Fault(_) => "fault".to_owned(),
        Claim::Work(_) => "work".to_owned(),
        Claim::Mark(_) => expected.clone(),
        Claim::Batched(_) => "batched".to_owned(),
    };
    Finding {
        event: expect.after.checked_sub(1),
        differences: vec![Difference::Changed { expected, got }],
        at: Some(expect.at.into()),
        ..Finding::new(
            Check::Expect,
            format!("{who}: failed expect {what}"),
            format!("an `expect` fails on {who}"),
        )
    }
}
