//! The minimiser: makes a failing case small while it goes on showing the same bug.
//!
//! It edits the checked tree, the events and the settings. A candidate reaches the engine only if
//! it is well typed, smaller than the best so far and new, because an outside engine may be slow.
//! A detour alone may make the case larger, and is undone unless it ends smaller than it began.
//! The search is deterministic, and its budget counts candidates and their timeouts, never seconds.

mod ample;
mod calls;
mod code;
mod data;
mod declarations;
mod handlers;
mod repeats;
mod size;
mod slice;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use lockstep_executor::{Level, Select};
use lockstep_syntax::Limits;

use self::ample::Ample;
use self::data::Tie;
use self::size::Size;
use crate::case::{Case, LevelChoice, Named, Tuning, stable_hash};
use crate::engine::{Examiner, Job};
use crate::error::{Error, Result};
use crate::oracle::{Check, Depth, Finding};

/// The most candidates that the engine is asked about.
const BUDGET: u32 = 3000;

/// A candidate counts once more against the budget for each so many rounds of the case that it came from.
const ROUNDS_PER_CHARGE: u64 = 4000;

/// How many whole timeouts use up the budget. Without this, a bug that makes many candidates hang could
/// keep a search waiting for an hour.
const MOST_TIMEOUTS: f64 = 15.0;

/// Gives the candidates at one site of a case, best first, or `None` past the last site.
type Pass = fn(&Case, usize) -> Option<Vec<Case>>;

/// Those that remove the most for the fewest candidates come first.
const PASSES: [Pass; 19] = [
    data::scale_down,
    data::drop_events,
    declarations::drop_view,
    declarations::inline_params,
    code::drop_statements,
    data::shrink_lanes,
    code::simplify_statement,
    calls::inline_function,
    calls::drop_parameter,
    code::observe_directly,
    repeats::simplify_copies,
    code::simplify_expression,
    declarations::simplify_state,
    code::fuse_loops,
    declarations::drop_handler,
    declarations::drop_unused,
    data::drop_rows,
    data::simplify_event,
    data::shrink_equal_numbers,
];

/// The place in [`PASSES`] of the first that edits statements.
const FIRST_OF_CODE: usize = 4;

/// These seldom succeed or take many candidates, so they wait until the others remove nothing.
const LATE_PASSES: [Pass; 7] = [
    declarations::list_as_number,
    declarations::merge_declarations,
    handlers::join_events,
    code::bound_by_count,
    data::shrink_number,
    code::borrow_expression,
    repeats::name_copies,
];

/// Gives a case that is no smaller, but from which the passes may get further.
type Detour = fn(&Case) -> Option<Case>;

const DETOURS: [Detour; 2] = [
    |case| {
        let apart = handlers::one_for_each_event(case);
        handlers::faulting_plainly(apart.as_ref().unwrap_or(case))
    },
    handlers::one_for_each_event,
];

/// A program of this many tokens is read at a glance, and is not worth a detour's candidates.
const SMALL: usize = 70;

/// A search that ends above this many tokens is made again from the start, in another order.
/// That doubles its candidates, so it is the last resort.
const LARGE: usize = 125;

/// A case made as small as the search could make it.
#[derive(Clone, Debug)]
pub struct Minimized {
    /// The case.
    pub case: Case,
    /// What the engine does wrong on it.
    pub finding: Finding,
    /// How many candidates the engine was asked about.
    pub candidates: u32,
    /// The other signatures that nearly the same case showed, which are likely to be the same bug.
    pub kin: Vec<String>,
}

/// Minimises `case`, on which `engine` gives `finding`.
///
/// Ctrl-C ends the search with the best case so far. The result is `None` if the finding does not
/// come back when the case is printed afresh and run again.
pub fn minimize(
    engine: &mut dyn Examiner,
    case: &Case,
    finding: &Finding,
) -> Result<Option<Minimized>> {
    let case = case.edited(|case| case.tuning = finding.tuning.or(case.tuning));
    let timeout = engine.timeout().copied();
    let Some(timeout) = timeout.filter(|_| finding.check == Check::Hang) else {
        return Search::run(engine, &case, finding, None);
    };
    // Waiting out every hang would take hours. A short wait can mistake a slow case for a hung one,
    // so the result is confirmed in full, and sought again with more patience if it does not hold.
    let mut found = Ok(None);
    for factor in [5, 50] {
        found = Search::run(engine, &case, finding, Some(Patience { factor, most: timeout }));
        engine.timeout().into_iter().for_each(|current| *current = timeout);
        let Ok(Some(minimized)) = &found else { break };
        match engine.examine(&Job::of_text(minimized.case.to_string(), Depth::Own)) {
            Ok(verdict)
                if !verdict.finding.as_ref().is_some_and(|again| again.is_like(finding)) =>
            {
                found = Ok(None)
            }
            Ok(verdict) => {
                return Ok(verdict
                    .finding
                    .map(|finding| Minimized { finding, ..minimized.clone() }));
            }
            Err(_) => break,
        }
    }
    found
}

/// Whether a finding is one of the wrong answers that a small edit turns into one another.
/// A crash, a panic or a hang is not: it hides whatever else is wrong with the case.
fn is_symptom(finding: &Finding) -> bool {
    matches!(finding.check, Check::Results | Check::Audit)
}

fn runs_out_of_work(case: &Case) -> bool {
    crate::needs::runs_out_of_work(&case.program, &case.events)
}

/// How long a candidate may take before it counts as hung: a multiple of the slowest answer so far.
#[derive(Clone, Copy)]
struct Patience {
    factor: u32,
    most: Duration,
}

/// What is removed from each candidate before the engine sees it. Each kind includes those below it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Cleaning {
    /// Whatever the first state or view that differs does not depend on.
    Bystanders,
    /// Statements that no state or view depends on.
    DeadCode,
    /// Declarations that nothing mentions.
    Declarations,
    Nothing,
}

struct Search<'a> {
    engine: &'a mut dyn Examiner,
    best: Minimized,
    size: Size,
    /// How much of the budget has gone, and what each candidate now takes of it.
    spent: u32,
    charge: u32,
    tie: Option<Tie>,
    /// Set if the bug needs more room than the case's own work. Candidates keep the low limit until the
    /// engine gets them, and one that meets it is never run.
    ample: Option<Ample>,
    /// The hashes of the texts that did not show the bug.
    refuted: HashSet<u64>,
    /// The other symptoms that candidates showed, each with the tokens of its smallest.
    others: BTreeMap<String, usize>,
    patience: Option<Patience>,
    slowest: Duration,
}

impl<'a> Search<'a> {
    fn run(
        engine: &'a mut dyn Examiner,
        case: &Case,
        finding: &Finding,
        patience: Option<Patience>,
    ) -> Result<Option<Minimized>> {
        let Some(case) = case.clone().checked() else { return Ok(None) };
        let (size, slowest) = (Size::of(&case), Duration::from_millis(10));
        let best = Minimized { case, finding: finding.clone(), candidates: 0, kin: Vec::new() };
        let mut search = Self {
            engine,
            best,
            size,
            spent: 0,
            charge: 1,
            tie: None,
            ample: None,
            refuted: HashSet::new(),
            others: BTreeMap::new(),
            patience,
            slowest,
        };
        match search.all_steps() {
            Ok(false) => Ok(None),
            Ok(true) | Err(Error::Interrupted) => {
                let (case, kin) = (search.as_run(&search.best.case), search.kin());
                Ok(Some(Minimized { case, kin, ..search.best }))
            }
            Err(error) => Err(error),
        }
    }

    fn all_steps(&mut self) -> Result<bool> {
        // A case with no events shows how long an answer takes, and a bug at load needs no more.
        if !self.attempt(|case| case.events.clear())? && !self.attempt(|_| ())? {
            return Ok(false);
        }
        let events = self.best.finding.event.map_or(usize::MAX, |event| event + 1);
        self.attempt(|case| case.events.truncate(events))?;
        self.bound_the_work()?;
        self.settle_the_settings()?;
        let start = self.best.case.clone();
        self.descend(&PASSES)?;
        // A wrong result that the audit would catch first shows only in a batch that it skips, and
        // so needs enough code and rounds to use up the audit's budget.
        let best = &self.best;
        if self.size.tokens > SMALL
            && matches!(best.finding.check, Check::Results | Check::Panic)
            && best.finding.tuning != Tuning::default()
        {
            self.go_round_by(best.case.edited(|case| case.tuning.audits_last = true), &PASSES)?;
        }
        for detour in DETOURS {
            if self.size.tokens > SMALL
                && let Some(start) = detour(&self.best.case)
            {
                self.go_round_by(start, &PASSES)?;
            }
        }
        if self.size.tokens > LARGE {
            // What is dropped first decides which of the bug's instances is left to shrink.
            let mut passes = PASSES;
            passes[FIRST_OF_CODE..].rotate_left(2);
            self.go_round_by(start, &passes)?;
        }
        self.attempt(|case| case.tuning.audits_last = false)?;
        self.settle_the_settings()?;
        if self.ample.is_none() && !runs_out_of_work(&self.best.case) {
            let default = Limits::default().work;
            self.attempt(|case| {
                case.events.iter_mut().for_each(|event| event.limits.work = default)
            })?;
        }
        self.attempt(|case| *case = declarations::renamed(case))?;
        Ok(true)
    }

    /// A large candidate has room for a second bug, so only those near the final size count.
    fn kin(&self) -> Vec<String> {
        let near = self.others.iter().filter(|&(_, &tokens)| tokens <= self.size.tokens * 3 / 2);
        near.map(|(signature, _)| signature.clone()).collect()
    }

    /// Runs the passes until none of them shrinks the case.
    fn descend(&mut self, passes: &[Pass]) -> Result<()> {
        for cleaning in [Cleaning::Bystanders, Cleaning::Nothing] {
            while self.round(passes, cleaning)? {}
        }
        Ok(())
    }

    /// Descends from `start` if it shows the bug, and turns back unless that ends with fewer tokens.
    fn go_round_by(&mut self, start: Case, passes: &[Pass]) -> Result<()> {
        let Minimized { case, finding, .. } = self.best.clone();
        if self.spent >= BUDGET || !self.attempt(|case| *case = start)? {
            return Ok(());
        }
        let descended = self.descend(passes);
        if self.size.tokens >= Size::of(&case).tokens {
            self.take(case, finding);
        }
        descended
    }

    /// Lowers work limits that are far above the work done: for good, or if the bug needs them, for
    /// all but the engine.
    fn bound_the_work(&mut self) -> Result<()> {
        let ample = Ample::of(&self.best.case);
        let lowered = self.best.case.edited(|case| ample.lower(case));
        if !self.attempt(|case| ample.lower(case))? && !ample.is_met_by(&lowered) {
            (self.ample, self.size, self.best.case) = (Some(ample), Size::of(&lowered), lowered);
        }
        Ok(())
    }

    /// A candidate as the engine gets it.
    fn as_run(&self, case: &Case) -> Case {
        case.edited(|case| self.ample.iter().for_each(|ample| ample.raise(case)))
    }

    /// Takes the executor as it ships, the lowest vector level and the default selection mode, as far as
    /// the bug shows there too.
    fn settle_the_settings(&mut self) -> Result<()> {
        let drawn: Vec<_> = self.best.case.tuning.switches.iter().collect();
        // All at once, then ever fewer at a time. Few are needed, of what may be a hundred.
        for run in data::runs(drawn.len()) {
            let switches = self.best.case.tuning.switches;
            let kept = switches.iter().filter(|switch| !drawn[run.clone()].contains(switch));
            self.attempt(|case| case.tuning.switches = kept.collect())?;
        }
        let tuning = self.best.case.tuning;
        let Some(current) = tuning.level else { return Ok(()) };
        for level in Level::ALL.into_iter().filter(|&level| level <= current.lowered()) {
            if self.attempt(|case| case.tuning.level = Some(LevelChoice::Exactly(level)))? {
                break;
            }
        }
        for select in Select::ALL {
            if self.attempt(|case| case.tuning.select = Some(select))? {
                break;
            }
        }
        Ok(())
    }

    /// Runs every pass once, and says whether the case shrank.
    fn round(&mut self, passes: &[Pass], cleaning: Cleaning) -> Result<bool> {
        let before = Size::of(&self.best.case);
        for &pass in passes {
            self.pass(pass, cleaning)?;
        }
        for pass in LATE_PASSES {
            if self.size.tokens == before.tokens {
                self.pass(pass, cleaning)?;
            }
        }
        Ok(self.size < before)
    }

    fn pass(&mut self, pass: Pass, mut cleaning: Cleaning) -> Result<()> {
        // A cleaning that loses the bug on the best case would lose it on every candidate.
        for gentler in [Cleaning::DeadCode, Cleaning::Declarations, Cleaning::Nothing] {
            let best = &self.best.case;
            let is_dirty =
                cleaning < gentler && self.cleaned(best.clone(), cleaning).as_ref() != Some(best);
            if is_dirty && !self.offer(best.clone(), cleaning)? {
                cleaning = gentler;
            }
        }
        let mut site = 0;
        'sites: while let Some(candidates) =
            pass(&self.best.case, site).filter(|_| self.spent < BUDGET)
        {
            for candidate in candidates {
                if self.offer(candidate, cleaning)? {
                    continue 'sites;
                }
            }
            site += 1;
        }
        Ok(())
    }

    /// The candidate with real spans and without what `cleaning` removes, if it is well typed.
    fn cleaned(&self, candidate: Case, cleaning: Cleaning) -> Option<Case> {
        let mut case = candidate.checked()?;
        if cleaning <= Cleaning::DeadCode {
            let witness =
                self.best.finding.witness.as_deref().filter(|_| cleaning == Cleaning::Bystanders);
            // A state that the candidate brings in is there to become the witness.
            let is_new = |name| Named::find(&self.best.case.program, name).is_err();
            let is_wanted = |name| witness.is_none_or(|witness| witness == name || is_new(name));
            let program = slice::slice(&case.program, |named| is_wanted(named.name(&case.program)));
            case = Case { program, ..case }.checked()?;
        }
        if cleaning == Cleaning::Nothing {
            Some(case)
        } else {
            declarations::tidied(case).checked()
        }
    }

    /// Takes a candidate if it is smaller and shows the bug.
    fn offer(&mut self, candidate: Case, cleaning: Cleaning) -> Result<bool> {
        crate::interrupt::check()?;
        let Some(case) = self.cleaned(candidate, cleaning) else { return Ok(false) };
        let mut tied = case.clone();
        let tied = self.tie.and_then(|tie| tie.keep(&mut tied)).map(|()| tied);
        for case in tied.into_iter().chain([case]) {
            if self.spent < BUDGET && Size::of(&case) < self.size && self.test(case)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Makes an edit, whatever it does to the size, if the bug still shows.
    fn attempt(&mut self, edit: impl FnOnce(&mut Case)) -> Result<bool> {
        let is_confirmed = self.best.candidates > 1;
        match self.best.case.edited(edit).checked() {
            Some(case) if is_confirmed && case == self.best.case => Ok(true),
            Some(case) => self.test(case),
            None => Ok(false),
        }
    }

    fn test(&mut self, case: Case) -> Result<bool> {
        let text = self.as_run(&case).to_string();
        let hash = stable_hash(&text);
        if self.refuted.contains(&hash) || self.ample.is_some_and(|ample| ample.is_met_by(&case)) {
            return Ok(false);
        }
        self.best.candidates += 1;
        self.spent = self.spent.saturating_add(self.charge);
        let start = Instant::now();
        let finding = self.engine.examine(&Job::of_text(text, Depth::Own))?.finding;
        if finding.as_ref().is_some_and(|finding| finding.check == Check::Hang) {
            let waited = self.patience.zip(self.engine.timeout());
            let share = waited.map_or(1.0, |(patience, now)| now.div_duration_f64(patience.most));
            self.spent =
                self.spent.saturating_add((f64::from(BUDGET) * share / MOST_TIMEOUTS) as u32);
        }
        if let Some(other) = &finding
            && other.signature != self.best.finding.signature
            && [other, &self.best.finding].into_iter().all(is_symptom)
        {
            let least = self.others.entry(other.signature.clone()).or_insert(usize::MAX);
            *least = Size::of(&case).tokens.min(*least);
        }
        let Some(finding) = finding.filter(|finding| finding.is_like(&self.best.finding)) else {
            self.refuted.insert(hash);
            self.slowest = self.slowest.max(start.elapsed());
            if let Some((patience, timeout)) = self.patience.zip(self.engine.timeout()) {
                *timeout = patience.most.min(self.slowest * patience.factor);
            }
            return Ok(false);
        };
        self.take(case, finding);
        Ok(true)
    }

    fn take(&mut self, case: Case, finding: Finding) {
        let work: u64 = data::work_done(&case).into_iter().sum();
        self.charge = 1 + (work / ROUNDS_PER_CHARGE).min(u64::from(BUDGET) / 50) as u32;
        (self.size, self.tie) = (Size::of(&case), Tie::of(&case));
        (self.best.case, self.best.finding) = (case, finding);
    }
}
