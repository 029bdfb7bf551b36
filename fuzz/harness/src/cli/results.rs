//! Where a campaign's summary goes, and the status that it comes to.
//!
//! Each output is tried whatever became of the others, and none of them can hide a finding.

use std::path::Path;

use super::args::ResultArgs;
use super::{Status, say, tell};
use crate::error::{Error, Result};
use crate::report::files;
use crate::summary::Summary;

/// Renders a summary for one of the files.
type Format = fn(&Summary) -> String;

impl ResultArgs {
    fn files(&self) -> impl Iterator<Item = (&Path, Format)> {
        let files: [(_, Format); 2] =
            [(&self.junit, Summary::junit), (&self.markdown, Summary::markdown)];
        files.into_iter().filter_map(|(path, format)| Some((path.as_deref()?, format)))
    }

    /// Writes files which say that the run has not ended. Even SIGKILL then leaves no earlier pass
    /// in their place.
    pub fn begin(&self) {
        let summary = Summary::default();
        for (path, format) in self.files().filter(|(path, _)| files::is_replaceable(path)) {
            // A file that cannot be written is reported at the end.
            let _ = files::replace(path, &format(&summary));
        }
    }

    /// Prints a report, where it does not get in the way of the JSON.
    pub fn show(&self, text: String) -> Result<()> {
        if self.json {
            tell(text);
            return Ok(());
        }
        say(text)
    }

    /// Writes the results of a campaign that has `ended` in this way.
    pub fn conclude(&self, summary: &mut Summary, ended: Result<()>) -> Result<Status> {
        summary.end(&ended);
        let mut outcomes = vec![ended];
        if !summary.is_stillborn() {
            outcomes.push(self.show(summary.text()));
        }
        outcomes.extend(self.json.then(|| say(summary.json())));
        outcomes.extend(self.files().map(|(path, format)| files::replace(path, &format(summary))));
        let mut errors = outcomes.into_iter().filter_map(Result::err);
        let status = if summary.findings.is_empty() {
            errors.next().map_or(Ok(Status::Agreed), Err)
        } else {
            Ok(Status::Finding)
        };
        for error in errors.filter(|error| !matches!(error, Error::Interrupted)) {
            tell(format_args!("{error}\n"));
        }
        status
    }
}
