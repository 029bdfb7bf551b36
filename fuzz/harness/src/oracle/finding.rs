//! What examining a case gives: counts, and perhaps a finding. All of it can cross a pipe.

use std::collections::BTreeSet;

use lockstep_syntax::Span;
use serde::{Deserialize, Serialize};

use crate::case::Tuning;

/// The result of examining one case.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Verdict {
    /// What it exercised.
    pub tally: Tally,
    /// The first thing that was wrong.
    pub finding: Option<Finding>,
    /// What was odd, but is no finding.
    pub warning: Option<String>,
    /// Why the engine did not run it, if so.
    pub skip: Option<Skip>,
}

/// Why an engine did not run a case.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Skip {
    /// It said that it does not support the case.
    Unsupported,
    /// The case uses this feature, which was ruled out.
    Uses(String),
}

impl Verdict {
    /// A verdict with no warning.
    pub fn new(tally: Tally, finding: Option<Finding>) -> Self {
        Self { tally, finding, warning: None, skip: None }
    }

    /// The verdict on a case that was not run.
    pub fn skipped(skip: Skip) -> Self {
        Self { skip: Some(skip), ..Self::new(Tally::one_case(), None) }
    }
}

/// What some cases exercised.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// How many there were.
    pub cases: u64,
    /// Their work, counted once.
    pub rounds: u64,
    /// The part of it that was done in lanes, in the default selection mode.
    pub batched: u64,
    /// The hits of each mark, by its number. It may be cut short where the rest are 0.
    pub marks: Vec<u64>,
    /// How often each guard alone refused its path, likewise.
    pub refusals: Vec<u64>,
    /// The pairs of the planner's paths that met on one value or list, by their numbers.
    pub pairs: BTreeSet<[u8; 2]>,
}

impl Tally {
    /// One case, of which nothing more is known.
    pub fn one_case() -> Self {
        Self { cases: 1, ..Self::default() }
    }

    /// Adds the counts of more cases.
    pub fn add(&mut self, other: &Self) {
        self.cases += other.cases;
        self.rounds += other.rounds;
        self.batched += other.batched;
        for (own, more) in [(&mut self.marks, &other.marks), (&mut self.refusals, &other.refusals)]
        {
            own.resize(own.len().max(more.len()), 0);
            own.iter_mut().zip(more).for_each(|(hits, more)| *hits += more);
        }
        self.pairs.extend(&other.pairs);
    }

    /// How often `mark` was reached.
    pub fn hits(&self, mark: lockstep_executor::Mark) -> u64 {
        self.marks.get(mark as usize).copied().unwrap_or(0)
    }
}

/// Which check caught a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Check {
    /// A result differs from the reference's.
    Results,
    /// The audit disagrees with the plan.
    Audit,
    /// An `expect` failed, on the reference or about the executor's paths.
    Expect,
    /// A kernel or the printer is wrong on its own, with no case to minimise.
    Parts,
    /// The executor panicked.
    Panic,
    /// The process died.
    Crash,
    /// The process did not answer in time.
    Hang,
    /// An outside engine printed something other than the lines of `run --json`.
    Protocol,
}

/// Something that is wrong, in one case.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    /// Which check caught it.
    pub check: Check,
    /// Names the symptom. It holds no line numbers or values, so it lasts across cases and commits.
    pub signature: String,
    /// The executor's paths without any one of which the case passes, if they have been sought.
    pub needs: Vec<String>,
    /// What else the minimiser keeps the same, though it would split one bug's entries in a report.
    pub variety: String,
    /// What happened, in this case's own terms.
    pub message: String,
    /// The event at which it happened, from 0.
    pub event: Option<usize>,
    /// The settings under which it happened.
    pub tuning: Tuning,
    /// The first state or view that differs.
    pub witness: Option<String>,
    /// Its first cell that differs, if it is a list.
    pub cell: Option<Cell>,
    /// The last write to that state or cell, if one was looked for and found.
    pub write: Option<Write>,
    /// The first few things that differ.
    pub differences: Vec<Difference>,
    /// Directives that hold on the reference after that event, and fail here.
    pub expects: Vec<String>,
    /// The place in the source that it is about.
    pub at: Option<Place>,
    /// The first batch that went wrong, if one was looked for and found.
    pub batch: Option<WrongBatch>,
}

impl Finding {
    /// A finding with nothing more known about it.
    pub fn new(check: Check, signature: String, message: String) -> Self {
        Self {
            check,
            signature,
            needs: Vec::new(),
            variety: String::new(),
            message,
            event: None,
            tuning: Tuning::default(),
            witness: None,
            cell: None,
            write: None,
            differences: Vec::new(),
            expects: Vec::new(),
            at: None,
            batch: None,
        }
    }

    /// The symptom and the paths that it needs, which name the bug in a report.
    pub fn title(&self) -> String {
        match &self.needs[..] {
            [] => self.signature.clone(),
            [only] => format!("{}; needs {only}", self.signature),
            [most @ .., last] => {
                format!("{}; needs {} and {last}", self.signature, most.join(", "))
            }
        }
    }

    /// Whether `other` shows the same bug, as far as can be told.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.signature, &self.variety) == (&other.signature, &other.variety)
    }
}

/// The most words of a message that go into a signature.
const SIGNATURE_WORDS: usize = 12;

/// The first line of a message as part of a signature: `PATH` for each path, and `N` for each
/// number or name with a digit in it.
pub(crate) fn without_values(message: &str) -> String {
    let is_boundary = |c: char| !c.is_alphanumeric() && !matches!(c, '.' | '_' | '+' | '-');
    let piece = |piece: &str| {
        let name = piece.trim_end_matches(is_boundary);
        let has_digit = name.contains(|c: char| c.is_ascii_digit());
        format!("{}{}", if has_digit { "N" } else { name }, &piece[name.len()..])
    };
    let word = |word: &str| {
        if word.contains(".aup") || word.contains('/') && word.contains(char::is_alphabetic) {
            "PATH".to_owned()
        } else {
            word.split_inclusive(is_boundary).map(piece).collect()
        }
    };
    let words = message.lines().next().unwrap_or_default().split_whitespace();
    words.take(SIGNATURE_WORDS).map(word).collect::<Vec<_>>().join(" ")
}

/// A [`Span`] that can cross a pipe.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Place(u32, u32);

impl From<Span> for Place {
    fn from(span: Span) -> Self {
        Self(span.start, span.end)
    }
}

impl From<Place> for Span {
    fn from(Place(start, end): Place) -> Self {
        Self { start, end }
    }
}

/// A cell of a list.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cell {
    /// Its item's position.
    pub item: usize,
    /// Its field's place in the record.
    pub field: usize,
}

/// A statement's run.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Write {
    /// The statement.
    pub at: Place,
    /// The event, from 0.
    pub event: usize,
}

/// One thing that differs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Difference {
    /// Both sides have it.
    Changed {
        /// On the reference, or by the audit.
        expected: String,
        /// On the engine under test.
        got: String,
    },
    /// An item that only the reference has.
    Missing(String),
    /// An item that only the engine under test has.
    Extra(String),
    /// What stands beside a difference.
    Context(String),
}

/// The first batch without which, and those after it, the case passes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WrongBatch {
    /// Its loop.
    pub at: Place,
    /// Its event, from 0.
    pub event: usize,
    /// Whether it stopped and was undone, to start again or to leave its rounds to the scalar path.
    pub is_undone: bool,
    /// The loop variable or the walk's position in its first lane; 0 for a `while`.
    pub first_round: f64,
    /// How many lanes it had.
    pub lanes: usize,
    /// The first lane without which, and those after it, the case passes. A batch has two at least.
    pub lane: usize,
    /// Its passes, in order.
    pub passes: Vec<Pass>,
}

/// One kernel's run over a batch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pass {
    /// The operation in the source.
    pub at: Place,
    /// The kernel's name.
    pub kernel: String,
    /// The width of its result.
    pub width: String,
    /// The bits of each live lane's value, which need not be finite.
    pub lanes: Vec<Option<u64>>,
}
