//! A campaign: files and generated cases, spread over engines and merged back in order.
//!
//! Every case has a fixed position. A shard takes every Nth position, jobs take runs of them as they
//! come free, and verdicts are handed on by position. So neither changes any result.

mod aim;
mod shard;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

pub use self::aim::{Aim, Target};
pub use self::shard::Shard;
use crate::case::{Case, Tuning};
use crate::corpus::{Entry, Kind};
use crate::engine::{Examiner, Job, Launcher, Subject};
use crate::error::{Error, Result};
use crate::generate::{self, CaseId, Recipe, Seed};
use crate::oracle::{Depth, Verdict};

/// The seeds of the gate.
pub const GATE_SEEDS: [u64; 5] = [1, 2, 3, 5, 23];
/// How many cases a seed gives unless told otherwise.
pub const CASES: u64 = 10_000;

/// How many generated cases a worker is given at once.
const RUN: usize = 32;

/// What to examine, and how.
#[derive(Clone, Debug)]
pub struct Campaign {
    /// Saved cases, which come first.
    pub files: Vec<Entry>,
    /// Whether the sweep comes next.
    pub sweeps: bool,
    /// The seeds of the generated cases.
    pub seeds: Vec<Seed>,
    /// What those are made from.
    pub recipe: Recipe,
    /// If there are any, the generated cases are mutants of these, in turn.
    pub parents: Vec<Parent>,
    /// If there are any, the generated cases are aimed at these, in turn.
    pub aims: Vec<Aim>,
    /// How many cases each seed gives, if there is a limit.
    pub cases: Option<u64>,
    /// How long generated cases go on. With a time limit, the seeds take turns.
    pub time: Option<Duration>,
    /// The part to run.
    pub shard: Shard,
    /// How many engines run at once.
    pub jobs: NonZeroUsize,
    /// Settings that take the place of each case's own.
    pub overrides: Tuning,
    /// Whether any finding ends it, so that no later case need be begun.
    pub ends_at_a_finding: bool,
}

/// A user's case, to be mutated.
#[derive(Clone, Debug)]
pub struct Parent {
    /// Its path.
    pub name: String,
    /// The case.
    pub case: Case,
}

/// Where a case of a campaign comes from.
#[derive(Clone, Debug)]
pub enum Origin<'a> {
    /// One of its files.
    File(&'a Entry),
    /// The generator.
    Generated(CaseId, Recipe),
    /// The mutator.
    Mutant(CaseId, Recipe, &'a Parent),
    /// A search for cases that hit a target. It has the case's text once that has been found.
    Aimed(CaseId, &'a Aim, String),
}

impl Origin<'_> {
    /// Its path or id.
    pub fn name(&self) -> String {
        self.entry().name
    }

    /// The file, the seed or the parent that it is counted under.
    pub fn source(&self) -> String {
        match self {
            Self::File(entry) => entry.name.clone(),
            Self::Generated(id, _) if id.seed.is_sweep() => "the sweep".to_owned(),
            Self::Generated(id, _) => format!("seed {}", id.seed),
            Self::Mutant(_, _, parent) => format!("mutants of {}", parent.name),
            Self::Aimed(_, aim, _) => format!("aimed at {}", aim.target.name()),
        }
    }

    fn subject(&self) -> Subject {
        match self {
            Self::File(entry) => entry.subject.clone(),
            Self::Generated(id, recipe) => Subject::Generated(id.clone(), *recipe),
            Self::Aimed(.., text) => Subject::Text(text.clone()),
            Self::Mutant(id, recipe, parent) => {
                let mutant = recipe.mutant(&parent.case, id).map(|draft| draft.case);
                Subject::Text(mutant.unwrap_or_default().to_string())
            }
        }
    }

    /// The case as an entry of its own.
    pub fn entry(&self) -> Entry {
        match self {
            Self::File(entry) => (*entry).clone(),
            Self::Generated(id, recipe) => Entry::generated(id.clone(), *recipe),
            Self::Mutant(id, _, parent) => Entry {
                name: format!("{} (mutant {id})", parent.name),
                kind: Kind::Generated,
                subject: self.subject(),
                warning: None,
            },
            Self::Aimed(id, aim, _) => Entry {
                name: format!("{} (aimed {id})", aim.target.name()),
                kind: Kind::Generated,
                subject: self.subject(),
                warning: None,
            },
        }
    }
}

impl Campaign {
    /// How many cases the shard has, unless only time limits it.
    pub fn size(&self) -> Option<u64> {
        let generated = if self.seeds.is_empty() {
            0
        } else {
            self.cases?.saturating_mul(self.seeds.len() as u64)
        };
        let all = generated.saturating_add(self.files.len() as u64 + self.swept());
        Some(all.saturating_sub(self.shard.place).div_ceil(self.shard.count))
    }

    fn swept(&self) -> u64 {
        if self.sweeps { generate::sweep_size() } else { 0 }
    }

    fn origin(&self, position: u64) -> Origin<'_> {
        let Some(place) = position.checked_sub(self.files.len() as u64) else {
            return Origin::File(&self.files[position as usize]);
        };
        let Some(place) = place.checked_sub(self.swept()) else {
            return Origin::Generated(Seed::sweep().case(place), self.recipe);
        };
        let seeds = self.seeds.len() as u64;
        let (seed, index) = match (self.cases, self.time) {
            (Some(cases), None) => (place / cases, place % cases),
            _ => (place % seeds, place / seeds),
        };
        let id = self.seeds[seed as usize].case(index);
        if let Some(aim) = index.checked_rem(self.aims.len() as u64) {
            return Origin::Aimed(id, &self.aims[aim as usize], String::new());
        }
        match index.checked_rem(self.parents.len() as u64) {
            Some(parent) => Origin::Mutant(id, self.recipe, &self.parents[parent as usize]),
            None => Origin::Generated(id, self.recipe),
        }
    }

    /// Finds the aimed cases of a run.
    fn scout(run: &mut [Origin], examiner: &mut dyn Examiner) -> Result<()> {
        for origin in run {
            if let Origin::Aimed(id, aim, text) = origin {
                *text = aim.case(id, examiner)?.to_string();
            }
        }
        Ok(())
    }

    /// The job that examines one of its cases.
    pub fn job(&self, origin: &Origin) -> Job {
        let depth = if matches!(origin, Origin::File(_)) { Depth::Drawn } else { Depth::Own };
        Job { subject: origin.subject(), overrides: self.overrides, depth }
    }

    /// The shard's cases, in numbered runs. A file, an aimed case or an outside engine's is a run alone.
    fn runs<'a>(
        &'a self,
        launcher: &Launcher,
    ) -> impl Iterator<Item = (u64, Vec<Origin<'a>>)> + use<'a> {
        let positions = (0..self.size().unwrap_or(u64::MAX))
            .map_while(|step| step.checked_mul(self.shard.count)?.checked_add(self.shard.place));
        let mut origins = positions.map(|position| self.origin(position));
        let longest = if launcher.is_executor() && self.aims.is_empty() { RUN } else { 1 };
        (0..).zip(std::iter::from_fn(move || {
            let first = origins.next()?;
            let more = if matches!(first, Origin::File(_)) { 0 } else { longest - 1 };
            Some(std::iter::once(first).chain(origins.by_ref().take(more)).collect())
        }))
    }

    /// Runs the campaign, and hands each verdict to `each` in order, until that breaks.
    pub fn run(
        &self,
        launcher: &Launcher,
        mut each: impl FnMut(&Origin, Verdict) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let start = Instant::now();
        let is_over = |run: &[Origin]| {
            !matches!(run[0], Origin::File(_))
                && self.time.is_some_and(|time| start.elapsed() >= time)
        };
        let runs = Mutex::new(self.runs(launcher).take_while(|(_, run)| !is_over(run)).fuse());
        // No run after this one can change the result.
        let last_needed = AtomicU64::new(u64::MAX);
        let (send, done) = mpsc::channel();
        let work = |send: mpsc::Sender<_>| {
            let mut engine = launcher.launch();
            let next = || {
                runs.lock()
                    .ok()?
                    .next()
                    .filter(|(number, _)| *number <= last_needed.load(Ordering::Relaxed))
            };
            while let Some((number, mut run)) = next() {
                let scouted = Self::scout(&mut run, &mut *engine);
                let jobs: Vec<Job> = run.iter().map(|origin| self.job(origin)).collect();
                let mut verdicts = Vec::new();
                let mut note = |verdict: Verdict| {
                    let stops = self.stops_at(&verdict);
                    let was_slow = verdict.finding.is_some() && is_over(&run);
                    verdicts.push(verdict);
                    let last = last_needed
                        .fetch_min(if stops { number } else { u64::MAX }, Ordering::Relaxed);
                    if stops || was_slow || number > last {
                        ControlFlow::Break(())
                    } else {
                        ControlFlow::Continue(())
                    }
                };
                let ended = scouted.and_then(|()| engine.examine_each(&jobs, &mut note));
                if ended.is_err() {
                    last_needed.fetch_min(number, Ordering::Relaxed);
                }
                if send.send((number, (run, verdicts, ended))).is_err() {
                    break;
                }
            }
        };
        std::thread::scope(|scope| {
            for send in vec![send; self.jobs.get()] {
                scope.spawn(|| work(send));
            }
            let (mut early, mut due) = (BTreeMap::new(), 0);
            let merge = || {
                let mut outcome = Ok(());
                for (number, finished) in done {
                    early.insert(number, finished);
                    while let Some((run, verdicts, ended)) = early.remove(&due) {
                        let unanswered = run.get(verdicts.len());
                        for (origin, verdict) in run.iter().zip(verdicts) {
                            let stops = self.stops_at(&verdict);
                            if each(origin, verdict)?.is_break() || stops {
                                return Ok(());
                            }
                        }
                        match (ended, unanswered) {
                            // Later runs may hold findings that came before the interruption.
                            (Err(Error::Interrupted), _) => outcome = Err(Error::Interrupted),
                            (Err(error), Some(origin)) => return Err(error.in_case(&origin.name())),
                            (ended, _) => ended?,
                        }
                        due += 1;
                    }
                }
                outcome
            };
            let merged = merge();
            last_needed.store(0, Ordering::Relaxed);
            merged
        })
    }

    fn stops_at(&self, verdict: &Verdict) -> bool {
        verdict.finding.is_some() && self.ends_at_a_finding
    }
}
