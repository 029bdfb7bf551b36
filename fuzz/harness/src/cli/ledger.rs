//! Puts each failing case of a campaign down to a bug: a known one, one that the campaign has found
//! already, or a new one.
//!
//! Most cases are placed as they stand. The rest are minimised, and placed by their own profiles.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::progress::Progress;
use super::tell;
use crate::campaign::Origin;
use crate::corpus;
use crate::engine::confirm;
use crate::error::{Error, Result};
use crate::oracle::{Check, Finding};
use crate::report::{Report, Reporter, printable};
use crate::summary::{Entry, KnownBug, Summary};
use crate::triage::{Likeness, Profile, Sighting, Student};

/// Another engine's cases say little about their cause as they stand, so they are minimised until their
/// bug has this many profiles.
const OUTSIDE_PROFILES: usize = 4;

pub struct Ledger<'a> {
    reporter: &'a Reporter<'a>,
    progress: &'a Progress,
    /// `None` if no two findings will ever be compared.
    student: Option<Student>,
    /// For each of the summary's known bugs that still fails, its case's text and its profiles.
    known: BTreeMap<usize, (Option<String>, Vec<Profile>)>,
}

/// A bug, by its place in the summary.
#[derive(Clone, Copy)]
enum Bug {
    Known(usize),
    Found(usize),
}

impl<'a> Ledger<'a> {
    /// Findings get profiles only if the campaign `compares` them, or a merge may.
    pub fn new(reporter: &'a Reporter, progress: &'a Progress, compares: bool) -> Self {
        let student = compares.then(|| Student::new(reporter.launcher));
        Self { reporter, progress, student, known: BTreeMap::new() }
    }

    /// Runs the saved findings at `paths`, and learns the bugs that they still show.
    pub fn learn(&mut self, paths: &[PathBuf], summary: &mut Summary) -> Result<()> {
        let mut examiner = self.reporter.launcher.launch();
        for path in paths {
            for entry in corpus::Entry::all_at(path)? {
                let entry = entry.for_engine(&self.reporter.launcher.tested);
                summary.warnings.extend(entry.warning.clone());
                let job = entry.job(Default::default())?;
                let first = examiner.examine(&job);
                let verdict = first.and_then(|first| confirm(&mut *examiner, &job, first));
                let verdict = verdict.map_err(|error| error.in_case(&entry.name))?;
                if verdict.skip.is_some() {
                    let why = "the engine does not run it, so it stands for no bug";
                    summary.warnings.push(format!("{}: {why}", entry.name));
                    continue;
                }
                let report =
                    verdict.finding.map(|finding| self.study(&entry, finding)).transpose()?;
                if let Some(report) = &report {
                    let profiles = self.profile(report)?.into_iter().collect();
                    self.known.insert(summary.known_bugs.len(), (entry.subject.text(), profiles));
                }
                let signature = report.map(|report| report.finding.title());
                summary.known_bugs.push(KnownBug {
                    file: entry.name,
                    signature,
                    cases: Vec::new(),
                });
            }
        }
        Ok(())
    }

    /// Enters a failing case in the summary. Gives its report if that has something new.
    pub fn enter(
        &mut self,
        summary: &mut Summary,
        origin: &Origin,
        sighting: &Sighting,
    ) -> Result<Option<Report>> {
        let (entry, finding) = (origin.entry(), sighting.finding.clone());
        let symptom = &sighting.finding.signature;
        let count = |summary: &mut Summary, bug| match bug {
            Bug::Known(place) => {
                summary.known += 1;
                summary.known_bugs[place].cases.push(entry.name.clone());
            }
            Bug::Found(place) => {
                summary.findings[place].add_case(entry.name.clone(), symptom, origin.source())
            }
        };
        let is_told = |summary: &Summary, bug: &Bug| match *bug {
            Bug::Known(_) => true,
            Bug::Found(place) => summary.findings[place].shows(symptom),
        };
        if let Some(bug) = self.suspect(summary, sighting)?.filter(|bug| is_told(summary, bug)) {
            count(summary, bug);
            return Ok(None);
        }
        // The finding is on record before anything more can go wrong.
        let text = entry.subject.text().unwrap_or_default();
        let stand_in = Report::of(entry.name.clone(), finding.clone(), text);
        let is_first = summary.findings.is_empty() && self.known.is_empty();
        summary.findings.push(Entry::of(&stand_in, origin.source()));
        let mut report = if is_first {
            self.progress.aside(|| tell(printable(&format!("{}: {symptom}\n", entry.name))));
            self.reporter.investigate(&entry, finding)?
        } else {
            self.study(&entry, finding)?
        };
        let profile = self.profile(&report)?;
        summary.findings.pop();
        let bug = profile.clone().and_then(|profile| self.place(summary, profile));
        if let Some(bug) = bug.filter(|bug| is_told(summary, bug)) {
            count(summary, bug);
            return Ok(None);
        }
        if !is_first {
            self.reporter.keep(&mut report);
        }
        let new = Entry::of(&report, origin.source());
        match bug {
            Some(Bug::Found(place)) => summary.findings[place].join(new),
            _ => summary.findings.push(new.with(profile)),
        }
        Ok(Some(report))
    }

    /// Minimises a case, and saves nothing.
    fn study(&self, entry: &corpus::Entry, finding: Finding) -> Result<Report> {
        Reporter { out: None, ..*self.reporter }.investigate(entry, finding)
    }

    /// Two files that fail their own `expect`s have two things to mend, however alike they look.
    fn profile(&mut self, report: &Report) -> Result<Option<Profile>> {
        let Some(student) = self.student.as_mut().filter(|_| report.finding.check != Check::Expect)
        else {
            return Ok(None);
        };
        match student.profile(&report.case.text, &report.finding, &report.kin) {
            Err(Error::Interrupted | Error::Unjudged(_)) => Ok(None),
            profile => profile.map(Some),
        }
    }

    /// The bug that a case shows, if that is plain without minimising it.
    fn suspect(&mut self, summary: &Summary, sighting: &Sighting) -> Result<Option<Bug>> {
        let text = (!self.known.is_empty()).then(|| sighting.job.subject.text()).flatten();
        if let Some((&place, _)) =
            self.known.iter().find(|(_, (own, _))| text.is_some() && *own == text)
        {
            return Ok(Some(Bug::Known(place)));
        }
        let student = self.student.as_mut().filter(|_| sighting.finding.check != Check::Expect);
        let Some(student) = student else { return Ok(None) };
        let known = self.known.iter().map(|(&place, (_, profiles))| (Bug::Known(place), profiles));
        let found = (0..).map(Bug::Found).zip(summary.findings.iter().map(|entry| &entry.profiles));
        let least = if self.reporter.launcher.is_executor() { 1 } else { OUTSIDE_PROFILES };
        for (bug, profiles) in known.chain(found) {
            if profiles.len() >= least && student.recognises(profiles, sighting)? {
                return Ok(Some(bug));
            }
        }
        Ok(None)
    }

    /// Adds a profile to the bug that it is most like, if there is one. Known bugs come first.
    fn place(&mut self, summary: &mut Summary, profile: Profile) -> Option<Bug> {
        let new = std::slice::from_ref(&profile);
        let known = self.known.iter_mut().filter_map(|(&place, (_, profiles))| {
            Likeness::of(profiles, new).map(|likeness| ((Bug::Known(place), profiles), likeness))
        });
        let (bug, profiles) = match Likeness::best(known) {
            Some(known) => known,
            None => {
                let place = summary.gather(new)?;
                (Bug::Found(place), &mut summary.findings[place].profiles)
            }
        };
        profiles.push(profile);
        Some(bug)
    }
}
