//! What a whole campaign came to, for people, scripts (JSON), CI engines (JUnit) and job pages (Markdown).
//!
//! A [`Summary`] is the JSON object itself, so one that is read back gives the same outputs. It holds
//! names and no numbers of the executor's tables, so any build can merge it.

mod entry;
mod gather;
mod junit;
mod merge;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use lockstep_executor::{Guard, Mark, Path};
use serde::{Deserialize, Serialize};

pub use self::entry::Entry;
use crate::campaign::Shard;
use crate::error::{Error, Result};
use crate::oracle::Tally;

/// What became of the rule that the gate reaches every mark.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MarkRule {
    /// The user chose the cases or the engine, so it has no bearing.
    #[default]
    NotTheGate,
    /// The run is only a part of the gate, for this reason.
    Skipped(String),
    /// The run is some of the gate's shards, and the rule waits for the rest.
    Deferred,
    /// It applies if the run comes to its end with no finding.
    Due,
    /// A mark that was not reached is a finding.
    Applied,
}

/// When a campaign ran.
#[derive(Default, Serialize, Deserialize)]
pub struct Time {
    /// Its start, by RFC 3339.
    pub started: String,
    /// How long it took; for shards, all together.
    pub seconds: f64,
}

/// A saved finding that was given as known.
#[derive(Serialize, Deserialize)]
pub struct KnownBug {
    /// Its path.
    pub file: String,
    /// What it shows; `None` if it now passes.
    pub signature: Option<String>,
    /// The ids or paths of the campaign's cases that show the same bug.
    pub cases: Vec<String>,
}

/// A campaign's results so far. By default it is still running.
#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    /// The seeds of its generated cases.
    pub seeds: Vec<String>,
    /// The part of it that this is.
    pub shard: Shard,
    /// The shards that a merge lacks.
    pub missing_shards: Vec<Shard>,
    /// The commit that was checked out where it ran.
    pub commit: Option<String>,
    /// When it ran.
    pub time: Time,
    /// The generator's version.
    pub generator: u32,
    /// The options that chose its cases and its engine.
    pub options: Vec<String>,
    /// How many cases it had.
    pub cases: u64,
    rounds: u64,
    batched: u64,
    /// Those that the engine said it does not support.
    pub unsupported: u64,
    /// Those that were not run, by the feature that ruled them out.
    pub skipped: BTreeMap<String, u64>,
    /// Those that show a known bug.
    pub known: u64,
    /// The known bugs.
    pub known_bugs: Vec<KnownBug>,
    /// The other bugs, in order of first appearance.
    pub findings: Vec<Entry>,
    /// Its files and seeds.
    pub sources: BTreeSet<String>,
    /// The artifacts that passed.
    pub not_reproduced: Vec<String>,
    /// What was odd but no finding, each with its case.
    pub warnings: Vec<String>,
    /// Empty unless the engine is the executor.
    marks: BTreeMap<String, u64>,
    refusals: BTreeMap<String, u64>,
    pairs: BTreeSet<[String; 2]>,
    /// Whether it had to reach every mark.
    pub mark_rule: MarkRule,
    finished: bool,
    interrupted: bool,
    error: Option<String>,
}

impl Summary {
    /// Takes over what the cases exercised. Only the executor has marks.
    pub fn count(&mut self, tally: &Tally, has_marks: bool) {
        (self.cases, self.rounds, self.batched) = (tally.cases, tally.rounds, tally.batched);
        let marks = Mark::ALL.into_iter().filter(|_| has_marks);
        self.marks = marks.map(|mark| (mark.name().to_owned(), tally.hits(mark))).collect();
        let guards = Guard::ALL.into_iter().map(|guard| guard.name().to_owned());
        self.refusals = guards.zip(tally.refusals.iter().copied()).collect();
        let name = |path: u8| Path::ALL[usize::from(path)].name().to_owned();
        self.pairs = tally.pairs.iter().map(|pair| pair.map(name)).collect();
    }

    /// Notes how it has ended.
    pub fn end(&mut self, ended: &Result<()>) {
        (self.finished, self.interrupted, self.error) = match ended {
            Ok(()) => (true, false, None),
            Err(Error::Interrupted) => (false, true, None),
            Err(error) => (false, false, Some(error.plain())),
        };
    }

    /// How it has ended.
    pub fn ended(&self) -> Result<()> {
        match &self.error {
            Some(error) => Err(Error::Usage(crate::report::printable(error))),
            None if self.finished => Ok(()),
            None => Err(Error::Interrupted),
        }
    }

    /// Whether an error stopped it before it had anything to tell.
    pub fn is_stillborn(&self) -> bool {
        self.cases == 0 && self.error.is_some()
    }

    /// The names of the marks that no case reached.
    pub fn missed_marks(&self) -> Vec<&str> {
        self.marks.iter().filter(|&(_, &hits)| hits == 0).map(|(name, _)| name.as_str()).collect()
    }

    /// The report on each symptom of each bug.
    pub fn reports(&self) -> impl Iterator<Item = String> {
        self.findings.iter().flat_map(Entry::parts).map(Entry::plain)
    }

    /// The object of `check --json`.
    pub fn json(&self) -> String {
        let mut object = serde_json::to_value(self).expect("its keys are strings");
        object["missed_marks"] = self.missed_marks().into();
        object["marks_required"] = (self.mark_rule == MarkRule::Applied).into();
        format!("{object}\n")
    }
}
