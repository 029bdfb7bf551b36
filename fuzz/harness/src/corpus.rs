//! Cases that exist before a campaign starts: the fixed sources, case files and fuzzers' artifacts.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use lockstep_syntax::{Program, parse};

use crate::case::{CaseFile, read_file};
use crate::engine::Subject;
use crate::error::{Error, Result, Source};
use crate::fuzzing;
use crate::generate::{self, CaseId};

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

/// How libFuzzer starts the names of the inputs that it saves.
const ARTIFACT_PREFIXES: [&str; 6] =
    ["crash-", "timeout-", "oom-", "leak-", "slow-unit-", "minimized-from-"];

/// A case with a name.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Its path or id.
    pub name: String,
    /// What kind of thing it came from.
    pub kind: Kind,
    /// What to examine.
    pub subject: Subject,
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
    pub fn generated(id: CaseId) -> Self {
        Self { name: id.to_string(), kind: Kind::Generated, subject: Subject::Generated(id) }
    }

    /// The fixed sources.
    pub fn fixed_sources() -> impl Iterator<Item = Self> {
        let entry = |(name, text): (&str, &str)| Self {
            name: name.to_owned(),
            kind: Kind::File,
            subject: Subject::Text(text.to_owned()),
        };
        FIXED_SOURCES.into_iter().map(entry)
    }

    /// What a command's argument names: a file if there is one, or else an id.
    pub fn of_argument(argument: &Path) -> Result<Self> {
        match argument
            .to_str()
            .filter(|text| text.contains(':') && !text.contains(['/', '.']) && !argument.exists())
        {
            Some(id) => Ok(Self::generated(id.parse().map_err(Error::usage)?)),
            None => Self::of_file(argument),
        }
    }

    /// A case file, or an input of one of the fuzz targets.
    ///
    /// cargo-fuzz keeps each target's inputs, which have no extension, in a folder named after it.
    pub fn of_file(path: &Path) -> Result<Self> {
        let bytes = read_file(path)?;
        let folder =
            path.canonicalize().ok().and_then(|path| Some(path.parent()?.file_name()?.to_owned()));
        let text = str::from_utf8(&bytes).ok();
        let is_case = |text: &str| {
            text.contains("#>") || parse(text).is_ok_and(|program| program != Program::default())
        };
        let is_text = folder.as_deref() == Some(OsStr::new("source")) || text.is_some_and(is_case);
        let is_bytes = match path.extension() {
            Some(extension) => extension != "aup" && text.is_none(),
            None => !is_text,
        };
        let kind = if is_artifact(path) || is_bytes { Kind::Artifact } else { Kind::File };
        let subject = match kind {
            Kind::Artifact if folder.as_deref() == Some(OsStr::new("kernels")) => {
                Subject::Kernels(bytes)
            }
            // A clean refusal is all that the `source` target asks for bad text.
            Kind::Artifact if is_text => Subject::Text(
                fuzzing::source_case(&bytes).map(|case| case.to_string()).unwrap_or_default(),
            ),
            Kind::Artifact => Subject::Text(generate::from_bytes(&bytes).to_string()),
            _ => Subject::Text(CaseFile::parse(Source::of_file(path, bytes)?)?.source.text),
        };
        Ok(Self { name: path.display().to_string(), kind, subject })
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
            if found.file_type().is_file() && (is_case || is_artifact(found.path())) {
                files.push(found.into_path());
            }
        }
        files.iter().map(|file| Self::of_file(file)).collect()
    }

    /// The case, read, if this is one.
    pub fn file(&self) -> Result<Option<CaseFile>> {
        self.subject
            .text()
            .map(|text| CaseFile::parse(Source { name: self.name.clone(), text }))
            .transpose()
    }
}

fn is_artifact(path: &Path) -> bool {
    let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
    path.extension().is_none() && ARTIFACT_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
