//! A bug's entry in a summary: its first case's report, and the other cases that it stands for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::text::listed;
use crate::report::{Report, Reruns, printable};
use crate::triage::Profile;

/// The most of an entry's other cases that are named for people. The JSON names them all.
const MOST_OTHERS: usize = 20;

/// The cases that show one bug by one symptom.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    id: String,
    pub(super) signature: String,
    symptom: String,
    needs: Vec<String>,
    file: Option<String>,
    original: Option<String>,
    /// With those of `also`.
    count: u64,
    others: Vec<String>,
    message: String,
    settings: String,
    command: Option<String>,
    case: String,
    reruns: Option<Reruns>,
    warnings: Vec<String>,
    /// The report, as it is printed.
    pub(super) report: String,
    /// The files and seeds that its cases came from.
    pub(super) sources: BTreeSet<String>,
    /// What tells the bug from others; none for a finding that stands alone.
    pub profiles: Vec<Profile>,
    /// The bug's other symptoms.
    also: Vec<Entry>,
}

impl Entry {
    /// The entry for one case from `source`.
    pub fn of(report: &Report, source: String) -> Self {
        let path = |path: &Option<std::path::PathBuf>| Some(path.as_ref()?.display().to_string());
        let finding = &report.finding;
        Self {
            id: report.id.clone(),
            signature: finding.title(),
            symptom: finding.signature.clone(),
            needs: finding.needs.clone(),
            file: path(&report.file),
            original: path(&report.original),
            count: 1,
            others: Vec::new(),
            message: finding.message.clone(),
            settings: finding.tuning.to_string(),
            command: report.command.clone(),
            case: report.case.text.clone(),
            reruns: report.reruns,
            warnings: report.warnings.clone(),
            report: report.plain(),
            sources: [source].into(),
            profiles: Vec::new(),
            also: Vec::new(),
        }
    }

    /// With what tells its bug from others.
    #[must_use]
    pub fn with(self, profile: Option<Profile>) -> Self {
        Self { profiles: profile.into_iter().collect(), ..self }
    }

    /// Itself, then the bug's other symptoms.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.also)
    }

    /// Whether it has a report on this symptom.
    pub fn shows(&self, symptom: &str) -> bool {
        self.parts().any(|part| part.symptom == symptom)
    }

    /// Counts one more case, under its symptom if that has a report.
    pub fn add_case(&mut self, id: String, symptom: &str, source: String) {
        let (symptom, sources) = (symptom.to_owned(), [source].into());
        self.fold(Self { id, symptom, sources, count: 1, ..Self::default() });
    }

    /// Takes in another entry for the same bug. Only a new symptom keeps its report.
    pub fn join(&mut self, mut other: Self) {
        self.profiles.append(&mut other.profiles);
        let also = std::mem::take(&mut other.also);
        other.count = other.own_count();
        for part in std::iter::once(other).chain(also) {
            if self.shows(&part.symptom) {
                self.fold(part);
            } else {
                self.count += part.count;
                self.also.push(part);
            }
        }
    }

    fn fold(&mut self, other: Self) {
        self.count += other.count;
        let part = match self.also.iter().position(|part| part.symptom == other.symptom) {
            Some(place) => {
                self.also[place].count += other.count;
                &mut self.also[place]
            }
            None => self,
        };
        part.others.extend(std::iter::once(other.id).chain(other.others));
        part.sources.extend(other.sources);
    }

    fn own_count(&self) -> u64 {
        1 + self.others.len() as u64
    }

    /// Its signature, its count, and where its case is.
    pub(super) fn row(&self) -> [String; 3] {
        let count = crate::report::counted(self.own_count(), "case");
        [self.signature.clone(), count, self.file.as_ref().unwrap_or(&self.id).clone()]
    }

    /// The other cases that it stands for, if there are any.
    pub(super) fn others_text(&self) -> Option<String> {
        let (named, more) = self.others.split_at(self.others.len().min(MOST_OTHERS));
        let more = (!more.is_empty()).then(|| format!("and {} more", more.len()));
        let names = listed(named.iter().map(String::as_str).chain(more.as_deref()));
        (!named.is_empty()).then(|| format!("`{}` also in:{names}", self.signature))
    }

    /// Its report, and its other cases.
    pub(super) fn plain(&self) -> String {
        let others = self.others_text().map(|others| format!("\n{others}\n"));
        printable(&(self.report.clone() + &others.unwrap_or_default()))
    }
}
