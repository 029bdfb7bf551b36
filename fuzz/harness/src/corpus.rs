//! Cases that exist before a campaign starts: the fixed sources, case files and fuzzers' artifacts.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::artifact::{Artifact, Target, has_artifact_name, is_case_text};
use crate::case::{CaseFile, Tuning, read_file};
use crate::engine::{Job, Launcher, Subject, Tested};
use crate::error::{Error, Result, Source};
use crate::generate::{CaseId, Recipe, StampedId};
use crate::oracle::Depth;

macro_rules! fixed_sources {
    ($($name:literal),*) => {
        [$((concat!("fixed-sources/", $name), include_str!(concat!("../fixed-sources/", $name)))),*]
    };
}

/// One hard case for each loop shape, built in so that the gate runs from any folder.
const FIXED_SOURCES: [(&str, &str); 7] = fixed_sources![
    "batch.aup",
    "nested.aup",
    "recur.aup",
    "append.aup",
    "front.aup",
    "graph.aup",
    "reduce.aup"
];

/// A case with a name.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its path or id.
    pub name: String,
    /// What kind of thing it came from.
    pub kind: Kind,
    /// What to examine.
    pub subject: Subject,
    /// What was passed over in reading it.
    pub warning: Option<String>,
}

/// What an [`Entry`] came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An id.
    Generated,
    /// A case file.
    File,
    /// An input that made a fuzz target fail, and so is expected to fail again.
    Artifact,
}

impl Entry {
    /// The case that an id names.
    pub fn generated(id: CaseId, recipe: Recipe) -> Self {
        let name = id.stamped(&recipe.draft(&id).case).to_string();
        Self { name, kind: Kind::Generated, subject: Subject::Generated(id, recipe), warning: None }
    }

    /// The same, unless the id was reported for another case.
    pub fn stamped(stamped: StampedId, recipe: Recipe) -> Result<Self> {
        stamped.confirm(&recipe.draft(&stamped.id).case).map_err(Error::usage)?;
        Ok(Self::generated(stamped.id, recipe))
    }

    /// The fixed sources.
    pub fn fixed_sources() -> impl Iterator<Item = Self> {
        let entry = |(name, text): (&str, &str)| Self {
            name: name.to_owned(),
            kind: Kind::File,
            subject: Subject::Text(text.to_owned()),
            warning: None,
        };
        FIXED_SOURCES.into_iter().map(entry)
    }

    /// What a command's argument names: a file if there is one, or else an id.
    pub fn of_argument(argument: &Path, recipe: Recipe) -> Result<Self> {
        match argument
            .to_str()
            .filter(|text| text.contains(':') && !text.contains(['/', '.']) && !argument.exists())
        {
            Some(id) => Self::stamped(id.parse().map_err(Error::usage)?, recipe),
            None if recipe.source.is_some() => {
                Err(Error::usage("`--source` is about ids, not files"))
            }
            None => Self::of_file(argument),
        }
    }

    /// A case file, or an input of one of the fuzz targets.
    pub fn of_file(path: &Path) -> Result<Self> {
        let (bytes, target) = (read_file(path)?, Target::of_path(path));
        // A fuzzer's inputs have no extension, but then a case need not have one either.
        let is_input = match path.extension() {
            Some(extension) => extension != "aup" && str::from_utf8(&bytes).is_err(),
            None => {
                has_artifact_name(path) || target != Some(Target::Source) && !is_case_text(&bytes)
            }
        };
        let name = path.display().to_string();
        if is_input {
            let subject = Subject::Artifact(Artifact { target, bytes });
            return Ok(Self { name, kind: Kind::Artifact, subject, warning: None });
        }
        let file = CaseFile::parse(Source::of_file(path, bytes)?)?;
        let warning = file.warning();
        Ok(Self { name, kind: Kind::File, subject: Subject::Text(file.source.text), warning })
    }

    /// The file at `path`, or the case files and artifacts anywhere in that folder, by name.
    pub fn all_at(path: &Path) -> Result<Vec<Self>> {
        if !path.is_dir() {
            return Ok(vec![Self::of_file(path)?]);
        }
        let mut files: Vec<PathBuf> = Vec::new();
        for found in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
            let found = found.map_err(|cause| Error::file("read", path, cause))?;
            let is_case = found.path().extension() == Some(OsStr::new("aup"));
            if found.file_type().is_file() && (is_case || has_artifact_name(found.path())) {
                files.push(found.into_path());
            }
        }
        files.iter().map(|file| Self::of_file(file)).collect()
    }

    /// As an engine takes it. A linked one's fuzz target chose its case within that engine's features.
    #[must_use]
    pub fn for_engine(self, tested: &Tested) -> Self {
        let (Subject::Artifact(artifact), Tested::Linked(_)) = (&self.subject, tested) else {
            return self;
        };
        let recipe = Recipe { features: Launcher::of(tested.clone()).features, source: None };
        Self { subject: Subject::Text(recipe.of_bytes(&artifact.bytes).to_string()), ..self }
    }

    /// The job that runs it again: under its own settings, and drawn ones too if it has none.
    pub fn job(&self, overrides: Tuning) -> Result<Job> {
        let own = self.file()?.map(|file| file.case.tuning).unwrap_or_default();
        let depth = if own == Tuning::default() { Depth::Drawn } else { Depth::Own };
        Ok(Job { subject: self.subject.clone(), overrides, depth })
    }

    /// The case, read, if this is one.
    pub fn file(&self) -> Result<Option<CaseFile>> {
        self.subject.file(&self.name)
    }
}
