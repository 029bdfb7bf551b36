//! What an engine is asked to examine, and how the executor does so in this process.

use lockstep_executor::Bug;
use serde::{Deserialize, Serialize};

use crate::artifact::Artifact;
use crate::case::{CaseFile, Tuning};
use crate::error::{Result, Source};
use crate::generate::{CaseId, Recipe};
use crate::oracle::{Depth, Oracle, Starting, Tally, Verdict};

/// What there is to examine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Subject {
    /// A generated case.
    Generated(CaseId, Recipe),
    /// The text of a case file.
    Text(String),
    /// An input of a fuzz target.
    Artifact(Artifact),
}

impl Subject {
    /// The text of the case file, if this is a case.
    pub fn text(&self) -> Option<String> {
        match self {
            Self::Generated(id, recipe) => Some(recipe.draft(id).case.to_string()),
            Self::Text(text) => Some(text.clone()),
            Self::Artifact(artifact) => artifact.case().map(|case| case.to_string()),
        }
    }

    /// The case, read from its text, if this is one.
    pub fn file(&self, name: &str) -> Result<Option<CaseFile>> {
        self.text().map(|text| CaseFile::parse(Source { name: name.to_owned(), text })).transpose()
    }
}

/// One request to an engine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    /// What to examine.
    pub subject: Subject,
    /// Settings that take the place of the case's own.
    pub overrides: Tuning,
    /// How much to do.
    pub depth: Depth,
}

impl Job {
    /// A case's text, under its own settings.
    pub fn of_text(text: String, depth: Depth) -> Self {
        Self { subject: Subject::Text(text), overrides: Tuning::default(), depth }
    }

    /// Does the job on the executor, in this process. `stage` is told whose turn it is.
    pub(super) fn judge(&self, bug: Option<Bug>, stage: &mut dyn FnMut(Stage)) -> Result<Verdict> {
        if let Subject::Artifact(artifact) = &self.subject {
            stage(Stage::Executor(Starting::default()));
            if let Some(finding) = artifact.judge_parts() {
                return Ok(Verdict::new(Tally::one_case(), Some(finding)));
            }
            stage(Stage::Reference);
        }
        let file = match &self.subject {
            Subject::Generated(id, recipe) => {
                Some(CaseFile::of_case(id.to_string(), recipe.draft(id).case)?)
            }
            Subject::Text(_) | Subject::Artifact(_) => self.subject.file("case")?,
        };
        let Some(file) = file else { return Ok(Verdict::new(Tally::one_case(), None)) };
        let oracle = Oracle { bug, overrides: self.overrides, depth: self.depth };
        Ok(oracle.judge_aloud(&file, &mut |starting| stage(Stage::Executor(starting))))
    }
}

/// Whose turn it is in a job, and so whose fault a crash or a hang would be.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[allow(clippy::large_enum_variant, reason = "only one exists at a time")]
pub(super) enum Stage {
    /// The case is made or read, and the reference runs it. Every job starts here.
    Reference,
    /// The executor runs it once.
    Executor(Starting),
    /// An outside engine runs it, in a process of its own and under a watch of its own.
    Outside,
}
