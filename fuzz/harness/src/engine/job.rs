//! What an engine is asked to examine, and how that is done in this process.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::launcher::{Launcher, Tested};
use super::outside::Trial;
use crate::artifact::Artifact;
use crate::case::{CaseFile, Tuning};
use crate::error::{Error, Result, Source};
use crate::generate::{CaseId, Recipe};
use crate::oracle::{self, Depth, Oracle, Skip, Starting, Tally, Verdict};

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

    /// Does the job in this process. `stage` is told whose turn it is, and `timeout` is a command's.
    pub(super) fn judge(
        &self,
        launcher: &Launcher,
        timeout: Duration,
        stage: &mut dyn FnMut(Stage),
    ) -> Result<Verdict> {
        let Launcher { ref tested, features, ignores_work, .. } = *launcher;
        if let (Subject::Artifact(artifact), true) = (&self.subject, launcher.is_executor()) {
            stage(Stage::Executor(Starting::default()));
            if let Some(finding) = artifact.judge_parts() {
                return Ok(Verdict::new(Tally::one_case(), Some(finding)));
            }
            stage(Stage::Reference);
        }
        let file = match &self.subject {
            Subject::Generated(id, recipe) if launcher.is_executor() => {
                Some(CaseFile::of_case(id.to_string(), recipe.draft(id).case)?)
            }
            subject => subject.file("case")?,
        };
        let file = match file {
            Some(file) => file,
            None if launcher.is_executor() => return Ok(Verdict::new(Tally::one_case(), None)),
            None => {
                return Err(Error::Unjudged("it holds no case for an engine to run".to_owned()));
            }
        };
        let is_made_to_fit =
            matches!(self.subject, Subject::Generated(_, recipe) if recipe.features == features);
        if !is_made_to_fit && let Some(feature) = features.first_exceeded_by(&file.case) {
            return Ok(Verdict::skipped(Skip::Uses(<&str>::from(feature).to_owned())));
        }
        let trial = || {
            oracle::expected(&file).map(|expected| Trial { file: &file, expected, ignores_work })
        };
        let verdict = match *tested {
            Tested::Executor { bugs, off } => {
                let overrides = self.overrides.or(Tuning::with_off(off));
                let oracle = Oracle { bugs, overrides, ignores_work, depth: self.depth };
                Ok(Ok(oracle.judge_aloud(&file, &mut |starting| stage(Stage::Executor(starting)))))
            }
            Tested::Command(ref words) => {
                trial().map(|trial| trial.of_command(words, |task| task.run(), timeout, stage))
            }
            Tested::Server(ref words) => {
                trial().map(|trial| trial.of_command(words, |task| task.serve(), timeout, stage))
            }
            Tested::Linked(engine) => trial().map(|trial| Ok(trial.of_linked(engine, stage))),
        };
        verdict.unwrap_or_else(|expect| Ok(Verdict::new(Tally::one_case(), Some(*expect))))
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
    /// A linked engine runs it, and may need this long on top of the timeout.
    Linked(Duration),
    /// An outside engine runs it, in a process of its own and under a watch of its own.
    Outside,
}
