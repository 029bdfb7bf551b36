//! Inputs of the fuzz targets: whose they are, and what each stands for.

use std::ffi::OsStr;
use std::path::Path;

use lockstep_syntax::{Program, parse};
use serde::{Deserialize, Serialize};

use crate::case::{Case, CaseFile};
use crate::error::Source;
use crate::generate;
use crate::oracle::{self, Finding};

/// Raw text sets its own limits, which must not let one input run for long.
const MOST_WORK: u64 = 5000;
const MOST_EVENTS: usize = 8;

/// How libFuzzer starts the names of the inputs that it saves.
const PREFIXES: [&str; 6] =
    ["crash-", "timeout-", "oom-", "leak-", "slow-unit-", "minimized-from-"];

/// The folders that ClusterFuzzLite puts between a target's and its artifacts.
const SANITIZERS: [&str; 5] = ["address", "memory", "undefined", "coverage", "none"];

/// A fuzz target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Target {
    /// Its input is the generator's choices.
    Differential,
    /// Its input is the text of a case, as is that of `mutants`.
    Source,
    /// Its input is operands for the kernels.
    Kernels,
}

impl Target {
    /// The target whose folder holds `path`. cargo-fuzz writes `TARGET/FILE`. ClusterFuzzLite writes
    /// `TARGET/SANITIZER/FILE`, and uploads that folder as `crashes-TARGET`.
    pub fn of_path(path: &Path) -> Option<Self> {
        let path = path.canonicalize().ok()?;
        let mut folders = path.ancestors().skip(1).map_while(|at| at.file_name()?.to_str());
        let folder = folders.find(|name| !SANITIZERS.contains(name))?;
        match folder.strip_prefix("crashes-").unwrap_or(folder) {
            "differential" => Some(Self::Differential),
            "source" | "mutants" => Some(Self::Source),
            "kernels" => Some(Self::Kernels),
            _ => None,
        }
    }
}

/// An input of a fuzz target.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Artifact {
    /// Whose it is. One that has been moved out of its target's folder is tried as each one's.
    pub target: Option<Target>,
    /// The input.
    pub bytes: Vec<u8>,
}

impl Artifact {
    /// The case that it stands for. Kernels have none, nor has text that is rightly refused.
    pub fn case(&self) -> Option<Case> {
        let as_text = || is_case_text(&self.bytes).then(|| source_case(&self.bytes)).flatten();
        match self.target {
            Some(Target::Kernels) => None,
            Some(Target::Source) => source_case(&self.bytes),
            Some(Target::Differential) => Some(generate::from_bytes(&self.bytes)),
            None => Some(as_text().unwrap_or_else(|| generate::from_bytes(&self.bytes))),
        }
    }

    /// Makes the checks of its target that come before, or in place of, running a case.
    pub fn judge_parts(&self) -> Option<Finding> {
        let kernels = || oracle::judge_kernels(&self.bytes);
        let printer = || oracle::judge_printer(&source_case(&self.bytes)?.program);
        match self.target {
            Some(Target::Kernels) => kernels(),
            Some(Target::Source) => printer(),
            Some(Target::Differential) => None,
            None => kernels().or_else(printer),
        }
    }
}

/// Whether libFuzzer may have given a file its name.
pub fn has_artifact_name(path: &Path) -> bool {
    let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
    path.extension().is_none() && PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Whether bytes look like a case file, valid or not.
pub fn is_case_text(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok_and(|text| {
        text.contains("#>") || parse(text).is_ok_and(|program| program != Program::default())
    })
}

/// The case in an input of the `source` target, cut down to a short run, if the text is valid.
pub(crate) fn source_case(bytes: &[u8]) -> Option<Case> {
    let text = str::from_utf8(bytes).ok()?.to_owned();
    let mut case = CaseFile::parse(Source { name: "input".to_owned(), text }).ok()?.case;
    case.events.truncate(MOST_EVENTS);
    case.events.iter_mut().for_each(|event| event.limits.work = event.limits.work.min(MOST_WORK));
    Some(case)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_names_the_target() {
        let root = tempfile::tempdir().unwrap();
        for (folder, target) in [
            ("artifacts/kernels", Some(Target::Kernels)),
            ("kernels/address", Some(Target::Kernels)),
            ("crashes-source/address", Some(Target::Source)),
            ("crashes-differential", Some(Target::Differential)),
            ("source/project", None),
            ("address", None),
        ] {
            let path = root.path().join(folder).join("crash-1");
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, "").unwrap();
            assert_eq!(Target::of_path(&path), target, "{folder}");
        }
    }
}
