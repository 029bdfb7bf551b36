//! The oracle: runs a case on the reference and in each of the executor's ways, and compares.
//!
//! It is the one judge behind the command line, `cargo test` and `cargo fuzz`. It runs in the
//! caller's process and catches panics; crashes and hangs are left to [`engine`](crate::engine).
//! A faulting event is compared like any other.

mod compare;
pub mod expects;
mod finding;
mod panics;
mod watch;
mod ways;

use lockstep_executor::{Bug, Instance, Loaded, Select, Settings, Way};
use lockstep_reference::Reference;
use serde::{Deserialize, Serialize};

pub use self::compare::compare;
pub use self::finding::{Check, Difference, Finding, Pass, Place, Tally, Verdict, WrongBatch};
pub use self::watch::Mismatch;
use self::watch::{Ration, Watch};
pub use self::ways::{Ending, Observation, Runner};
use crate::case::{CaseFile, Claim, Tuning, stable_hash};
use crate::generate::{self, Seed};
use crate::search;

/// How many drawn settings a saved case runs under, besides its own.
const DRAWS: u64 = 3;

/// How much is done with a case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Depth {
    /// It runs under its own settings.
    #[default]
    Own,
    /// It runs under its own settings, then under drawn ones.
    Drawn,
    /// It runs under its own settings, and a finding is traced to its batch.
    Diagnosed,
}

/// How cases are to be judged.
#[derive(Clone, Copy, Debug, Default)]
pub struct Oracle {
    /// The planted bug to switch on.
    pub bug: Option<Bug>,
    /// Settings that take the place of a case's own and of drawn ones.
    pub overrides: Tuning,
    /// How much to do.
    pub depth: Depth,
}

/// A step's result, or the finding that ends the examination.
type Judged<T> = Result<T, Box<Finding>>;

/// What the reference gives after each event, unless it fails one of the case's `expect`s.
pub fn expected(file: &CaseFile) -> Judged<Vec<Observation>> {
    let program = &file.case.program;
    let mut reference = Reference::new(program);
    let mut observations: Vec<Observation> = Vec::new();
    loop {
        let ending = observations.last().map(|last| last.ending).unwrap_or_default();
        let wrong = expects::false_claims(file, observations.len(), &mut reference, ending);
        if let Some((expect, truth)) = wrong.first() {
            return Err(expects::failure(file, "the reference", expect, Some(truth)).into());
        }
        let Some(event) = file.case.events.get(observations.len()) else { return Ok(observations) };
        observations.push(Observation::of(&mut reference, program, event));
    }
}

/// The tally of one case that the reference has run.
pub fn tally_of(expected: &[Observation]) -> Tally {
    Tally {
        cases: 1,
        rounds: expected.iter().map(|seen| seen.ending.work).sum(),
        ..Tally::default()
    }
}

/// The marks that a case reaches at the executor's default settings.
pub fn marks_of(file: &CaseFile) -> Tally {
    let mut watch = Watch::new(&file.case.program, None);
    let loaded = Loaded::with_probe(&file.case.program, &mut &mut watch);
    let mut instance = Instance::with_probe(&loaded, Settings::default(), &mut watch);
    for event in &file.case.events {
        Observation::of(&mut instance, &file.case.program, event);
    }
    drop(instance);
    Tally { marks: watch.marks, ..Tally::default() }
}

/// Holds every kernel at every vector level against scalar code, on operands made from `bytes`.
pub fn judge_kernels(bytes: &[u8]) -> Verdict {
    let finding = match panics::catch("kernels", || lockstep_executor::check_kernels(bytes)) {
        Ok(Ok(())) => None,
        Ok(Err(message)) => {
            let signature =
                format!("kernels: wrong {}", message.split([' ', ':']).next().unwrap_or_default());
            Some(Finding::new(Check::Kernels, signature, message))
        }
        Err(panic) => Some(*panic),
    };
    Verdict { tally: tally_of(&[]), finding }
}

impl Oracle {
    /// Judges one case.
    pub fn judge(&self, file: &CaseFile) -> Verdict {
        self.judge_aloud(file, &mut |_| ())
    }

    /// Judges one case, and calls `starting` before each run of the executor, for a watchdog.
    pub fn judge_aloud(&self, file: &CaseFile, starting: &mut dyn FnMut(Tuning)) -> Verdict {
        let expected = match expected(file) {
            Ok(expected) => expected,
            Err(finding) => return Verdict { tally: tally_of(&[]), finding: Some(*finding) },
        };
        let mut trial =
            Trial { oracle: self, file, expected: &expected, starting, tally: tally_of(&expected) };
        let finding = trial.all_ways().err().map(|finding| *finding);
        Verdict { tally: trial.tally, finding }
    }

    /// The settings of each run, the case's own first.
    fn runs(&self, file: &CaseFile) -> Vec<Settings> {
        let mut tunings = vec![file.case.tuning];
        if self.depth == Depth::Drawn {
            let seed = Seed::from(stable_hash(&lockstep_syntax::print(&file.case.program)));
            tunings.extend((0..DRAWS).map(|draw| generate::tuning(&seed.case(draw))));
        }
        let mut runs = vec![self.overrides.or(file.case.tuning).settings(Way::Rounds)];
        for tuning in tunings.into_iter().map(|tuning| self.overrides.or(tuning)) {
            for select in Select::ALL
                .into_iter()
                .filter(|&select| tuning.select.is_none_or(|only| only == select))
            {
                let settings = Settings { select, ..tuning.settings(Way::Batches) };
                if !runs.contains(&settings) {
                    runs.push(settings);
                }
            }
        }
        runs
    }
}

/// One case on its way through the executor.
struct Trial<'a> {
    oracle: &'a Oracle,
    file: &'a CaseFile,
    expected: &'a [Observation],
    starting: &'a mut dyn FnMut(Tuning),
    tally: Tally,
}

impl Trial<'_> {
    fn all_ways(&mut self) -> Judged<()> {
        let runs = self.oracle.runs(self.file);
        let mut watch = Watch::new(&self.file.case.program, self.oracle.bug);
        (self.starting)(runs[0].into());
        let loaded =
            panics::catch("load", || Loaded::with_probe(&self.file.case.program, &mut &mut watch));
        let loaded = loaded.and_then(|loaded| mismatch(&mut watch).map(|()| loaded)).map_err(
            |mut finding| {
                finding.tuning = runs[0].into();
                finding
            },
        )?;
        let at_load = Tally { marks: watch.marks.clone(), ..Tally::default() };
        self.tally.add(&at_load);
        let mut at_default = None;
        for (place, &settings) in runs.iter().enumerate() {
            let (endings, reached) = self.counted_run(&loaded, settings, &mut watch)?;
            // The run after `rounds` is the one in the case's own default mode.
            if place == 1 {
                self.tally.batched = endings.iter().map(|ending| ending.batched).sum();
            }
            if settings == Settings::default() {
                at_default = Some((endings, reached));
            }
        }
        let about_paths = |claim: &Claim| matches!(claim, Claim::Mark(_) | Claim::Batched(_));
        if !self.file.expects.iter().any(|expect| about_paths(&expect.claim)) {
            return Ok(());
        }
        let (endings, mut reached) = at_default
            .map_or_else(|| self.counted_run(&loaded, Settings::default(), &mut watch), Ok)?;
        reached.add(&at_load);
        let short = expects::short_shares(self.file, &endings);
        let short = short.iter().map(|(expect, truth)| (*expect, Some(truth)));
        let missed = expects::missed_marks(self.file, &reached).map(|expect| (expect, None));
        match short.chain(missed).next() {
            Some((expect, truth)) => {
                Err(expects::failure(self.file, "batches", expect, truth).into())
            }
            None => Ok(()),
        }
    }

    /// A run whose marks count, and whose finding is traced if that was asked for.
    fn counted_run(
        &mut self,
        loaded: &Loaded,
        settings: Settings,
        watch: &mut Watch,
    ) -> Judged<(Vec<Ending>, Tally)> {
        watch.restart();
        let endings = self.run(loaded, settings, watch);
        let reached = Tally { marks: watch.marks.clone(), ..Tally::default() };
        self.tally.add(&reached);
        endings.map(|endings| (endings, reached)).map_err(|mut finding| {
            finding.tuning = settings.into();
            if self.oracle.depth == Depth::Diagnosed {
                finding.batch = self.first_wrong_batch(loaded, settings, watch.asked);
            }
            finding
        })
    }

    fn run(
        &mut self,
        loaded: &Loaded,
        settings: Settings,
        watch: &mut Watch,
    ) -> Judged<Vec<Ending>> {
        (self.starting)(settings.into());
        let (file, who) =
            (self.file, if settings.way == Way::Rounds { "rounds" } else { "batches" });
        let (mut endings, audits_last) = (Vec::new(), file.case.tuning.audits_last);
        watch.thresholds = file.case.tuning.thresholds;
        let result = panics::catch(who, || {
            let mut instance = Instance::with_probe(loaded, settings, &mut *watch);
            for (place, (event, expected)) in file.case.events.iter().zip(self.expected).enumerate()
            {
                let got = Observation::of(&mut instance, &file.case.program, event);
                if !audits_last {
                    mismatch(instance.probe_mut())?;
                }
                compare(file, place, who, expected, &got)
                    .map_or(Ok(()), |finding| Err(Box::new(finding)))?;
                if let Err(flaw) = instance.verify_lists() {
                    let signature = format!("lists: wrong {}", flaw.part);
                    return Err(Finding::new(Check::Audit, signature, flaw.detail).into());
                }
                endings.push(got.ending);
            }
            Ok(())
        });
        let result = match result {
            Ok(compared) => compared,
            Err(panic) if audits_last => Err(panic),
            // A false fact comes before the panic that it may lead to.
            Err(panic) => mismatch(watch).and(Err(panic)),
        };
        match result {
            Ok(()) => mismatch(watch).map(|()| endings),
            Err(finding) => Err(Finding { event: Some(endings.len()), ..*finding }.into()),
        }
    }

    /// Bisects on how many of the `asked` batches may run, and then on the last one's lanes.
    fn first_wrong_batch(
        &mut self,
        loaded: &Loaded,
        settings: Settings,
        asked: u64,
    ) -> Option<WrongBatch> {
        let mut rationed = |batches, last_lanes| {
            let mut watch = Watch {
                ration: Some(Ration { batches, last_lanes }),
                ..Watch::new(&self.file.case.program, self.oracle.bug)
            };
            (self.run(loaded, settings, &mut watch).is_err(), watch.last)
        };
        let batches = search::first(0..asked, |batches| rationed(batches, usize::MAX).0);
        let batch = rationed(batches, usize::MAX).1?;
        let lanes =
            search::first(2..batch.lanes as u64, |lanes| rationed(batches, lanes as usize).0);
        Some(WrongBatch { lane: (lanes as usize).saturating_sub(1), ..batch })
    }
}

/// The audit's complaint, if it has one.
fn mismatch(watch: &mut Watch) -> Judged<()> {
    let Some(Mismatch { fact, at, description, difference }) = watch.mismatch.take() else {
        return Ok(());
    };
    let finding = Finding::new(Check::Audit, format!("plan: wrong {fact}"), description);
    Err(Finding { at: Some(at.into()), differences: vec![difference], ..finding }.into())
}
