//! Who is under test, on what terms, and the options that say so on a command line.

use std::time::Duration;

use lockstep_executor::{Bug, Paths};
use strum::VariantArray;

use super::linked::Engine;
use super::worker::Worker;
use super::{Examiner, InProcess, TIMEOUT};
use crate::generate::{Feature, Features};
use crate::oracle::Bugs;

/// What is held against the reference.
#[derive(Clone)]
pub enum Tested {
    /// The executor.
    Executor {
        /// The planted bugs that are on.
        bugs: Bugs,
        /// The paths that are off, whatever a case asks for.
        off: Paths,
    },
    /// A program and its arguments, to which a case's path is added.
    Command(Vec<String>),
    /// A program and its arguments, which reads the paths of cases as lines.
    Server(Vec<String>),
    /// An engine that is part of this program.
    Linked(&'static dyn Engine),
}

impl Tested {
    /// The executor with these bugs, and every path on.
    pub fn planted(bugs: impl IntoIterator<Item = Bug>) -> Self {
        Self::Executor { bugs: bugs.into_iter().collect(), off: Paths::NONE }
    }
}

/// Starts examiners for one engine.
#[derive(Clone)]
pub struct Launcher {
    /// The engine.
    pub tested: Tested,
    /// What cases may use. One that uses more is skipped.
    pub features: Features,
    /// Whether the count of rounds goes uncompared.
    pub ignores_work: bool,
    /// How long one run may take, in a worker process. With `None` it runs in this one, unwatched.
    pub timeout: Option<Duration>,
}

impl Launcher {
    /// An engine on its own terms, in this process.
    pub fn of(tested: Tested) -> Self {
        let (features, counts_work) = match tested {
            Tested::Executor { .. } => (Features::default(), true),
            Tested::Command(_) | Tested::Server(_) => (Features::of_first_release(), true),
            Tested::Linked(engine) => (engine.features(), engine.counts_work()),
        };
        let launcher = Self { tested, features, ignores_work: false, timeout: None };
        if counts_work { launcher } else { launcher.ignoring_work() }
    }

    /// For an engine that counts no rounds, and so can meet no limit on them.
    #[must_use]
    pub fn ignoring_work(self) -> Self {
        Self { ignores_work: true, features: self.features.without(Feature::WorkLimit), ..self }
    }

    /// A new examiner. Its process starts with its first job.
    pub fn launch(&self) -> Box<dyn Examiner> {
        match self.timeout {
            Some(timeout) => Box::new(Worker::new(self.clone(), timeout)),
            None => Box::new(InProcess(self.clone())),
        }
    }

    /// Whether this is the executor, which has settings, paths and marks.
    pub fn is_executor(&self) -> bool {
        matches!(self.tested, Tested::Executor { .. })
    }

    /// The paths that are off in every case.
    pub fn off(&self) -> Paths {
        if let Tested::Executor { off, .. } = self.tested { off } else { Paths::NONE }
    }

    /// The options that choose this engine and these terms, for a worker and for a user to paste.
    pub fn options(&self) -> Vec<String> {
        let mut options: Vec<(&str, String)> = Vec::new();
        match &self.tested {
            Tested::Executor { bugs, off } => {
                options.extend(bugs.iter().map(|bug| ("--plant", bug.name().to_owned())));
                options.extend(off.iter().map(|path| ("--off", path.name().to_owned())));
            }
            Tested::Command(words) => options.push(("--engine", quoted(words))),
            Tested::Server(words) => options.push(("--engine-server", quoted(words))),
            Tested::Linked(_) => {}
        }
        let mut so_far = Self::of(self.tested.clone());
        if self.ignores_work && !so_far.ignores_work {
            options.push(("--ignore", "work".to_owned()));
            so_far = so_far.ignoring_work();
        }
        let mut features = so_far.features;
        for &feature in Feature::VARIANTS {
            let option;
            (option, features) = match (features.has(feature), self.features.has(feature)) {
                (false, true) => ("--with", features.with(feature)),
                (true, false) => ("--without", features.without(feature)),
                (false, false) | (true, true) => continue,
            };
            options.push((option, <&str>::from(feature).to_owned()));
        }
        if let Some(timeout) = self.timeout.filter(|&timeout| timeout != TIMEOUT) {
            options.push(("--timeout", humantime::format_duration(timeout).to_string()));
        }
        options.into_iter().flat_map(|(option, value)| [option.to_owned(), value]).collect()
    }
}

/// Words as a shell would read them.
pub fn quoted(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).expect("arguments and paths hold no NUL")
}
