//! The bodies of the fuzz targets. They know no fuzzing engine, so `cargo test` runs them too.
//!
//! Each panics on a finding, after it has printed the minimised case and saved it under `cases/`
//! beside the fuzzer's artifact. `LOCKSTEP_PLANT=NAME` switches a planted bug on.

use std::fmt;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use arbitrary::{Arbitrary, Unstructured};
use lockstep_executor::Bug;

use crate::artifact::source_case;
use crate::case::{Case, CaseFile, by_name};
use crate::corpus::{Entry, Kind};
use crate::engine::{Engine, Job, Launcher, Subject, Tested};
use crate::generate::{self, Recipe, Seed};
use crate::oracle::{self, Depth, Finding, Oracle};
use crate::report::Reporter;

/// ClusterFuzzLite drops a crash that takes over 30 s to reproduce, minimising included.
const MINIMIZE_TIME: Duration = Duration::from_secs(10);

const INPUT: &str = "the fuzzer's input";

static PLANTED: LazyLock<Option<Bug>> = LazyLock::new(|| {
    let name = std::env::var("LOCKSTEP_PLANT").ok()?;
    Some(
        by_name("a planted bug", &Bug::ALL, Bug::name, &name)
            .unwrap_or_else(|cause| panic!("{cause}")),
    )
});

/// The case that a fuzzer's bytes stand for. Its `Debug` form is the case file.
pub struct Generated(pub Case);

impl<'a> Arbitrary<'a> for Generated {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        Ok(Self(generate::from_bytes(bytes.bytes(bytes.len())?)))
    }
}

impl fmt::Debug for Generated {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

/// Runs a case every way.
pub fn differential(case: Case) {
    let file = CaseFile::of_case(INPUT.to_owned(), case).unwrap_or_else(|error| panic!("{error}"));
    let oracle = PLANTED.map_or_else(Oracle::default, Oracle::planted);
    if let Some(finding) = oracle.judge(&file).finding {
        report(&Launcher::of(Tested::planted(*PLANTED)), "lockstep", &file.case, finding);
    }
}

/// The body of a fuzz target for your own engine: the fuzzer's bytes choose a case within its features.
///
/// # Panics
/// On a finding, once the case has been minimised and printed.
pub fn fuzz(engine: &'static dyn Engine, bytes: &[u8]) {
    let launcher = Launcher::of(Tested::Linked(engine));
    let case = Recipe { features: launcher.features, source: None }.of_bytes(bytes);
    let verdict = launcher.launch().examine(&Job::of_text(case.to_string(), Depth::Own));
    if let Some(finding) = verdict.unwrap_or_else(|error| panic!("{error}")).finding {
        report(&launcher, "YOUR-COMMAND", &case, finding);
    }
}

/// Prints and saves the minimised case, which `program` can run again, and fails.
fn report(launcher: &Launcher, program: &str, case: &Case, finding: Finding) -> ! {
    let entry = Entry {
        warning: None,
        name: INPUT.to_owned(),
        kind: Kind::Artifact,
        subject: Subject::Text(case.to_string()),
    };
    let out = case_folder(std::env::args());
    let reporter = Reporter {
        launcher,
        out: out.as_deref(),
        program,
        time: Some(MINIMIZE_TIME),
        progress: &|_| (),
    };
    let signature = finding.signature.clone();
    match reporter.investigate(&entry, finding) {
        Ok(report) => eprintln!("{}", report.plain()),
        Err(error) => eprintln!("{error}"),
    }
    fail(&signature)
}

/// Takes raw text through the parser, the checker and the printer, and on into the oracle if it is valid.
pub fn source(bytes: &[u8]) {
    let Some(case) = source_case(bytes) else { return };
    fail_on(oracle::judge_printer(&case.program));
    differential(case);
}

/// The text of a mutant of the case in `bytes`, in at most `most` bytes. The same for the same `seed`.
///
/// An input that is no case gives way to a generated one, as now and then does any other, so that
/// the fuzzer can start from nothing.
pub fn mutant(bytes: &[u8], most: usize, seed: u32) -> Option<String> {
    let parent = source_case(bytes).filter(|_| !seed.is_multiple_of(64));
    let id = |index| Seed::from(u64::from(seed)).case(index);
    let mut texts = (0..4).map(|index| {
        let mutant =
            parent.as_ref().and_then(|parent| Recipe::default().mutant(parent, &id(index)));
        mutant.unwrap_or_else(|| Recipe::default().light_draft(&id(index))).case.to_string()
    });
    texts.find(|text| text.len() <= most)
}

/// Holds every kernel at every vector level against scalar code.
pub fn kernels(bytes: &[u8]) {
    fail_on(oracle::judge_kernels(bytes));
}

/// The folder for minimised cases, given libFuzzer's arguments.
///
/// libFuzzer takes the last `-artifact_prefix=`, which may end in the start of a file's name. The
/// cases go one folder further down, since cargo-fuzz shows each new file there as a failing input.
fn case_folder(arguments: impl Iterator<Item = String>) -> Option<PathBuf> {
    let prefixes =
        arguments.filter_map(|word| Some(word.strip_prefix("-artifact_prefix=")?.to_owned()));
    Some(PathBuf::from(prefixes.last()? + "crash").with_file_name("cases"))
}

fn fail_on(finding: Option<Finding>) {
    if let Some(finding) = finding {
        eprintln!("{}", finding.message);
        fail(&finding.signature)
    }
}

fn fail(signature: &str) -> ! {
    // libFuzzer's own minimiser keeps an input only while this line stays the same.
    eprintln!("DEDUP_TOKEN: {signature}");
    panic!("{signature}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_go_below_the_folder_of_the_last_prefix() {
        let folder = |line: &str| case_folder(line.split(' ').map(str::to_owned));
        assert_eq!(folder("-artifact_prefix=a/ -artifact_prefix=b/"), Some("b/cases".into()));
        assert_eq!(folder("-artifact_prefix=out/night-"), Some("out/cases".into()));
        assert_eq!(folder("-runs=1"), None);
    }
}
