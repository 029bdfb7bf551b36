//! The bodies of the fuzz targets. They know no fuzzing engine, so `cargo test` runs them too.
//!
//! Each panics on a finding, after it has printed the minimised case and saved it beside the
//! fuzzer's artifact. `LOCKSTEP_PLANT=NAME` switches a planted bug on.

use std::fmt;
use std::path::PathBuf;
use std::sync::LazyLock;

use arbitrary::{Arbitrary, Unstructured};
use lockstep_executor::Bug;
use lockstep_syntax::{parse, print};

use crate::case::{Case, CaseFile, by_name};
use crate::corpus::{Entry, Kind};
use crate::engine::{Launcher, Subject};
use crate::error::Source;
use crate::generate;
use crate::oracle::{self, Oracle};
use crate::report::Reporter;

/// Raw text sets its own limits, which must not let one input run for long.
const MOST_WORK: u64 = 5000;
const MOST_EVENTS: usize = 8;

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
    let file = CaseFile::of_case("the fuzzer's input".to_owned(), case)
        .unwrap_or_else(|error| panic!("{error}"));
    let Some(finding) = Oracle { bug: *PLANTED, ..Oracle::default() }.judge(&file).finding else {
        return;
    };
    let entry = Entry {
        name: file.source.name,
        kind: Kind::Artifact,
        subject: Subject::Text(file.case.to_string()),
    };
    let out = std::env::args()
        .find_map(|argument| argument.strip_prefix("-artifact_prefix=").map(PathBuf::from));
    let reporter = Reporter {
        launcher: &Launcher::InProcess { bug: *PLANTED },
        out: out.as_deref(),
        program: "lockstep",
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
    let text = print(&case.program);
    assert_eq!(
        parse(&text).as_ref().map(print).ok().as_ref(),
        Some(&text),
        "printed text reads back as itself"
    );
    differential(case);
}

/// Holds every kernel at every vector level against scalar code.
pub fn kernels(bytes: &[u8]) {
    if let Some(finding) = oracle::judge_kernels(bytes).finding {
        eprintln!("{}", finding.message);
        fail(&finding.signature)
    }
}

/// The case in an input of the `source` target, cut down to a short run, if the text is valid.
pub(crate) fn source_case(bytes: &[u8]) -> Option<Case> {
    let text = str::from_utf8(bytes).ok()?.to_owned();
    let mut case = CaseFile::parse(Source { name: "input".to_owned(), text }).ok()?.case;
    case.events.truncate(MOST_EVENTS);
    case.events.iter_mut().for_each(|event| event.limits.work = event.limits.work.min(MOST_WORK));
    Some(case)
}

fn fail(signature: &str) -> ! {
    // libFuzzer's own minimiser keeps an input only while this line stays the same.
    eprintln!("DEDUP_TOKEN: {signature}");
    panic!("{signature}")
}
