//! Minimising for a report: with reruns first, progress, a time limit, and blame and diagnosis after.

use std::time::{Duration, Instant};

use lockstep_syntax::tokens;
use serde::{Deserialize, Serialize};

use super::{Report, Reporter, heading};
use crate::case::CaseFile;
use crate::engine::{Examiner, Job, Subject};
use crate::error::{Error, Result};
use crate::interrupt;
use crate::minimize::minimize;
use crate::oracle::{Check, Depth, Finding, Verdict};
use crate::triage::blame;

/// How often a finding is run again, and how often once it has passed one of those runs.
const RERUNS: u32 = 4;
const FLAKY_RERUNS: u32 = 12;

/// What the minimiser did.
#[derive(Clone, Copy, Debug)]
pub struct Shrinkage {
    /// The program's tokens before.
    pub before: usize,
    /// The program's tokens after.
    pub after: usize,
    /// How many candidates it ran.
    pub candidates: u32,
}

/// How often a finding came back when its case was run again.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Reruns {
    /// The runs that showed it.
    pub failed: u32,
    /// All the runs.
    pub of: u32,
}

impl Reruns {
    /// How many runs a candidate gets to show the finding, so that nine in ten of those that can, do.
    fn tries(self) -> u32 {
        if self.failed == self.of { 1 } else { (5 * self.of).div_ceil(2 * self.failed) }
    }
}

/// An engine as the minimiser sees it.
struct Supervised<'a> {
    engine: &'a mut dyn Examiner,
    finding: &'a Finding,
    tries: u32,
    deadline: Option<Instant>,
    so_far: Shrinkage,
    progress: &'a dyn Fn(Shrinkage),
}

impl Supervised<'_> {
    fn shows_it(&self, verdict: &Verdict) -> bool {
        verdict.finding.as_ref().is_some_and(|finding| finding.is_like(self.finding))
    }

    fn is_out_of_time(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    fn rerun(&mut self, job: &Job) -> Result<Reruns> {
        let mut reruns = Reruns::default();
        while reruns.of < if reruns.failed == reruns.of { RERUNS } else { FLAKY_RERUNS }
            && (reruns.of == 0 || !self.is_out_of_time())
        {
            (self.progress)(self.so_far);
            let verdict = self.engine.examine(job)?;
            reruns.failed += u32::from(self.shows_it(&verdict));
            reruns.of += 1;
        }
        Ok(reruns)
    }
}

impl Examiner for Supervised<'_> {
    fn examine(&mut self, job: &Job) -> Result<Verdict> {
        self.so_far.candidates += 1;
        let mut verdict = Verdict::default();
        for _ in 0..self.tries {
            // The minimiser takes this as it takes Ctrl-C, and gives the smallest case so far.
            if self.is_out_of_time() {
                return Err(Error::Interrupted);
            }
            (self.progress)(self.so_far);
            verdict = match self.engine.examine(job) {
                // A candidate that is too much for the reference shows nothing.
                Err(Error::Unjudged(_)) => return Ok(Verdict::default()),
                verdict => verdict?,
            };
            if let (true, Subject::Text(text)) = (self.shows_it(&verdict), &job.subject) {
                self.so_far.after = self.so_far.after.min(tokens(text));
                break;
            }
        }
        Ok(verdict)
    }

    fn timeout(&mut self) -> Option<&mut Duration> {
        self.engine.timeout()
    }
}

impl Reporter<'_> {
    /// Puts a smaller case in the report, or a warning that says why not.
    pub(super) fn shrink(&self, file: &CaseFile, report: &mut Report) -> Result<()> {
        let (mut engine, finding) = (self.launcher.launch(), report.finding.clone());
        let before = tokens(&file.source.text);
        let mut supervised = Supervised {
            engine: &mut *engine,
            finding: &finding,
            tries: 1,
            deadline: self.time.and_then(|time| Instant::now().checked_add(time)),
            so_far: Shrinkage { before, after: before, candidates: 0 },
            progress: self.progress,
        };
        // A hang has been confirmed already, and each rerun would take the whole timeout.
        if finding.check != Check::Hang {
            let reruns = supervised.rerun(&Job::of_text(report.case.text.clone(), Depth::Own))?;
            let Reruns { failed, of } = *report.reruns.insert(reruns);
            if failed < of {
                let so = if failed == 0 { "it is not minimised" } else { "may pass the next one" };
                report.warnings.push(format!("the case failed {failed} of {of} reruns, and {so}"));
            }
            if failed == 0 {
                return Ok(());
            }
            supervised.tries = reruns.tries();
        }
        let small = minimize(&mut supervised, &file.case, &finding)?;
        let is_out_of_time = supervised.is_out_of_time();
        let Some(mut small) = small else {
            let why =
                "the finding did not come back when the case was printed afresh and run again";
            report.warnings.push(format!("not minimised: {why}"));
            return Ok(());
        };
        if self.launcher.is_executor() && supervised.tries == 1 {
            let job = Job::of_text(small.case.to_string(), Depth::Own);
            match blame(supervised.engine, &job, &small.finding) {
                Err(Error::Interrupted) => {}
                needs => small.finding.needs = needs?,
            }
        }
        let mut text = format!("{}{}", heading(&report.id, &small.finding), small.case);
        if small.finding.event.is_some_and(|event| event + 1 == small.case.events.len()) {
            text.extend(small.finding.expects.iter().map(|expect| format!("{expect}\n")));
        }
        // Candidates had a short timeout, and the search was stopped before it tried the full one.
        if is_out_of_time && finding.check == Check::Hang {
            let again = supervised.engine.examine(&Job::of_text(text.clone(), Depth::Own))?;
            if !supervised.shows_it(&again) {
                report.warnings.push("not minimised: out of time".to_owned());
                return Ok(());
            }
        }
        if is_out_of_time || interrupt::check().is_err() {
            let why = if is_out_of_time { "out of time" } else { "interrupted" };
            report.warnings.push(format!("{why}: this is the smallest case so far"));
        }
        report.shrinkage =
            Some(Shrinkage { before, after: tokens(&text), candidates: small.candidates });
        (report.case.text, report.kin) = (text.clone(), small.kin);
        report.finding = Finding { at: None, ..small.finding };
        if self.launcher.is_executor()
            && matches!(finding.check, Check::Results | Check::Audit | Check::Panic)
        {
            match engine.examine(&Job::of_text(text, Depth::Diagnosed)) {
                Ok(Verdict { finding: Some(diagnosed), .. }) => {
                    report.finding = Finding { needs: report.finding.needs.clone(), ..diagnosed }
                }
                Ok(_) | Err(Error::Interrupted | Error::Unjudged(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
