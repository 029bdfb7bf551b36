//! From a finding to its report: the case is saved, minimised, blamed, traced to its batch and saved again.
//!
//! The report is made whatever else goes wrong. After Ctrl-C it holds the smallest case so far, and
//! where nothing can be written it still holds the case's text.

pub mod files;
mod shrink;
mod text;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use self::shrink::{Reruns, Shrinkage};
pub use self::text::{Detail, counted, printable, table};
use crate::case::Tuning;
use crate::corpus::Entry;
use crate::engine::{Launcher, quoted};
use crate::error::{Result, Source};
use crate::generate;
use crate::oracle::{Check, Finding};

/// All that is known about one finding.
#[derive(Clone, Debug)]
pub struct Report {
    /// The id or path of the case that showed it.
    pub id: String,
    /// The finding. Its places point into `case`.
    pub finding: Finding,
    /// The text of the case, minimised if that was possible.
    pub case: Source,
    /// How much minimising helped.
    pub shrinkage: Option<Shrinkage>,
    /// How often the case failed again, if it was run again.
    pub reruns: Option<Reruns>,
    /// The other signatures that nearly the same case showed.
    pub kin: Vec<String>,
    /// The text of the case as it was found, until that is saved.
    found: Option<String>,
    /// Where the case is saved.
    pub file: Option<PathBuf>,
    /// Where the case is saved as it was found, if it has been minimised since.
    pub original: Option<PathBuf>,
    /// What could not be done.
    pub warnings: Vec<String>,
    /// The command that shows the finding again.
    pub command: Option<String>,
}

/// Makes reports for one engine.
#[derive(Clone, Copy)]
pub struct Reporter<'a> {
    /// The engine that gave the findings.
    pub launcher: &'a Launcher,
    /// The folder to save cases in.
    pub out: Option<&'a Path>,
    /// How the user starts this program.
    pub program: &'a str,
    /// How long one finding may be minimised for.
    pub time: Option<Duration>,
    /// Is told how far the minimiser is, before each of its runs.
    pub progress: &'a dyn Fn(Shrinkage),
}

impl Report {
    /// A report on a case as it stands.
    pub fn of(id: String, finding: Finding, text: String) -> Self {
        let case = Source { name: id.clone(), text };
        Self {
            id,
            finding,
            case,
            shrinkage: None,
            reruns: None,
            kin: Vec::new(),
            found: None,
            file: None,
            original: None,
            warnings: Vec::new(),
            command: None,
        }
    }
}

impl Reporter<'_> {
    /// Saves, minimises and diagnoses the case that gave `finding`.
    pub fn investigate(&self, entry: &Entry, finding: Finding) -> Result<Report> {
        let Some(mut file) = entry.file()?.filter(|_| finding.check != Check::Parts) else {
            let command = Some(self.command("repro", &entry.name));
            return Ok(Report {
                command,
                ..Report::of(entry.name.clone(), finding, String::new())
            });
        };
        if !self.launcher.is_executor() {
            file.case.tuning = Tuning::default();
        }
        // It is only added to, so that the finding's places still hold.
        let mut text =
            format!("{}\n\n{}", file.source.text.trim_end(), heading(&entry.name, &finding));
        if finding.tuning != Tuning::default() {
            text += &format!("#> settings {}\n", finding.tuning);
        }
        let mut report = Report::of(entry.name.clone(), finding, text);
        if report.finding.check != Check::Expect {
            report.found = Some(report.case.text.clone());
            self.keep_original(&mut report);
            if let Err(error) = self.shrink(&file, &mut report) {
                report.warnings.push(format!("not minimised: {}", error.plain()));
            }
        }
        self.keep(&mut report);
        Ok(report)
    }

    /// Saves a report's case, if it has one, both as it was found and as it is.
    pub fn keep(&self, report: &mut Report) {
        if report.case.text.is_empty() {
            return;
        }
        self.keep_original(report);
        report.file = self.save(report, "", &report.case.text.clone());
        if let Some(file) = &report.file {
            report.case.name = file.display().to_string();
            report.command = Some(self.command("repro", &report.case.name));
        }
    }

    fn keep_original(&self, report: &mut Report) {
        if let Some(text) = report.found.take_if(|_| self.out.is_some()) {
            report.original = self.save(report, "originals", &text);
        }
    }

    fn save(&self, report: &mut Report, subfolder: &str, text: &str) -> Option<PathBuf> {
        let saved = files::save_case(&self.out?.join(subfolder), &report.finding.signature, text);
        saved.map_err(|cause| report.warnings.push(cause)).ok()
    }

    /// The shell command that runs `verb` on `target` with this engine.
    pub fn command(&self, verb: &str, target: &str) -> String {
        let target =
            if target.starts_with('-') { format!("./{target}") } else { target.to_owned() };
        let mut words = vec![self.program.to_owned(), verb.to_owned(), target];
        words.extend(self.launcher.options());
        quoted(&words)
    }
}

/// The comment that says where a saved case came from.
fn heading(name: &str, finding: &Finding) -> String {
    let [signature, name] =
        [&finding.title(), name].map(|text| text.replace(char::is_control, " "));
    let (version, generator) = (env!("CARGO_PKG_VERSION"), generate::VERSION);
    format!("# {signature}\n# Found in {name} by lockstep {version}, generator {generator}.\n")
}
